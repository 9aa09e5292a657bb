"""A fitted model with what is known of its worth, and the posterior that it gives for an observation."""

from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.affine_posterior import AffinePosterior
from posterior_skills.approximation.calibration import marginal_information
from posterior_skills.approximation.estimator import Draws, Estimator
from posterior_skills.approximation.neighbourhood import Neighbourhood
from posterior_skills.approximation.verdicts import judge_observation, judge_sampler
from posterior_skills.errors import InputError
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.provenance import Provenance, source_id
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, trust_to_json, worst
from posterior_skills.stats.moments import mean_and_std

PRIOR_DOMINATED = 0.05  # Nats: what narrowing a normal by a fifth gains.
FEWEST_DRAWS = 500  # The verdict and `prior_dominated` rest on at least so many, however few are asked for.
MOST_CELLS = 50_000_000


@dataclass(frozen=True)
class Model:
    """Everything that `sample` needs.

    Attributes
    ----------
    axes
        The parameters, with the bounds that draws keep to.
    columns
        The length of an observation.
    prior_quantiles
        Evenly spaced quantiles of each axis's prior, (d, k).
    trust
        The verdict on the training, before any observation is seen.
    """

    axes: tuple[AxisSpec, ...]
    columns: int
    posterior: Estimator | AffinePosterior
    neighbourhood: Neighbourhood
    prior_quantiles: Floats
    trust: Trust
    n_simulations: int

    @property
    def name(self) -> str:
        """The value of ``--model`` that fits it."""
        return "auto" if isinstance(self.posterior, Estimator) else "affine"


class Conditioned(NamedTuple):
    """The draws for one observation, and what a result says of them."""

    posterior: SamplePosterior
    trust: Trust
    report: JsonObject


def require_room(draws: int, dimension: int) -> None:
    """Refuse a request for more numbers than `MOST_CELLS`."""
    if draws * dimension > MOST_CELLS:
        message = f"{draws:,} draws of {dimension} parameters are over the limit of {MOST_CELLS:,} numbers."
        raise InputError(
            "too_large", message, "Lower the sample count, or give fewer observations in a call."
        )


def draw(model: Model, observation: Floats, count: int, seed: int, index: int = 0) -> Draws:
    """At least `count` draws for the observation at this place in a list, each place with its own stream."""
    return model.posterior.sample(observation, max(count, FEWEST_DRAWS), np.random.default_rng([seed, index]))


def condition(model: Model, observation: Floats, draws: Draws, count: int, operation: str) -> Conditioned:
    """Judge the draws for an observation, and make the first `count` a posterior."""
    resemblance = model.neighbourhood.compare(observation)
    trust = worst([model.trust, *judge_observation(resemblance), *judge_sampler(draws.report)])
    information = marginal_information(draws.theta, model.prior_quantiles)
    # A prior that is known from few draws differs from the real one by chance.
    noise = 3 * model.prior_quantiles.shape[1] / (2 * model.n_simulations)
    axes = tuple(
        replace(axis, prior_dominated=bool(nats < PRIOR_DOMINATED + noise))
        for axis, nats in zip(model.axes, information, strict=True)
    )
    receipt = {"operation": operation, "model": model.name, "simulations": model.n_simulations}
    # The data are the source: two fits for one observation are not independent evidence.
    provenance = Provenance(trust, (receipt,), (source_id([axis.name for axis in axes], observation),))
    theta, logpost = draws.theta[:count], None if draws.log_density is None else draws.log_density[:count]
    lower, median, upper = np.quantile(theta, [0.05, 0.5, 0.95], axis=0)
    mean, std = mean_and_std(theta, None)
    columns = {"mean": mean, "std": std, "q05": lower, "median": median, "q95": upper}
    parameters = [
        {"name": axis.name, **{key: values[index] for key, values in columns.items()}}
        | {"information_nats": information[index], "prior_dominated": axis.prior_dominated}
        for index, axis in enumerate(axes)
    ]
    report = {
        **trust_to_json(trust),
        "parameters": parameters,
        "resemblance": {"p_value": resemblance.p_value, "isolation": resemblance.isolation},
        "sampler": asdict(draws.report),
    }
    return Conditioned(SamplePosterior(axes, theta, logpost=logpost, provenance=provenance), trust, report)
