"""Where to simulate next for an observation, and the prior of that round."""

import math
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.api.model import FittedModel, draw, judge_draws, require_room
from posterior_skills.approximation.api.model_file import read_model
from posterior_skills.approximation.api.observations import load_observations
from posterior_skills.approximation.api.requests import ProposeRequest
from posterior_skills.approximation.api.results import FitResult
from posterior_skills.approximation.api.round_file import RoundPrior, round_json
from posterior_skills.approximation.diagnostics.parameters import region_doubts
from posterior_skills.approximation.neural.estimator import NeuralEstimator, PosteriorDraws
from posterior_skills.approximation.priors.prior import Prior
from posterior_skills.approximation.priors.rounds import MASS_DRAWS, cut_prior
from posterior_skills.approximation.priors.stated import EarlierRounds
from posterior_skills.approximation.report import environment
from posterior_skills.contract.requests import python_request
from posterior_skills.errors import InputError, Notice
from posterior_skills.parallel import one_blas_thread
from posterior_skills.posterior.axes import unwrapped
from posterior_skills.posterior.trust import Trust, trust_to_json

THETA_NAME, PRIOR_NAME = "theta.npy", "prior.json"
POSTERIOR_DRAWS = 10_000  # Enough to place the outermost thousandth.
USEFUL_CUT = 0.5  # A region that keeps more of the last one gains less than doubling the simulations would.


@dataclass(frozen=True, eq=False, kw_only=True)
class ProposeResult:
    """The next round.

    Attributes
    ----------
    theta
        Where to simulate, (count, d), in the order of the fit's parameters.
    prior
        What to give the next fit as its prior.
    trust
        The verdict on the posterior that the region was drawn about.
    result, warnings
        What ``propose`` prints.
    """

    theta: Floats = field(repr=False)
    prior: JsonObject = field(repr=False)
    trust: Trust
    result: JsonObject = field(repr=False)
    warnings: tuple[Notice, ...]


class Groundwork(NamedTuple):
    """A fit, its prior, and its judged draws for the observation."""

    model: FittedModel
    prior: Prior
    draws: PosteriorDraws
    trust: Trust
    notices: tuple[Notice, ...]


def propose_simulations(
    model: FittedModel | FitResult | Path | str,
    observation: Any,
    count: int = 5000,
    margin: float = 1.5,
    seed: int = 0,
) -> ProposeResult:
    """Do what ``propose`` does, but write nothing: say where to simulate next for one observation.

    Parameters
    ----------
    model
        What `fit_posterior` or `read_model` returned, the folder of a fit, or its ``model.json``.
    observation
        As `fit_posterior` takes it.
    count
        How many thetas to propose.
    margin
        The factor by which the region is wider than the part that holds 99.9% of the posterior.
    seed
        The seed of all randomness.

    Returns
    -------
    ProposeResult
        With the `theta` to simulate, the `prior` for the next `fit_posterior`, and the `trust`.
    """
    options = {"count": count, "margin": margin, "seed": seed}
    return run_propose(
        python_request(ProposeRequest, "propose.input", model=model, observation=observation, **options)
    )


@one_blas_thread()
def run_propose(request: ProposeRequest) -> ProposeResult:
    """Draw, cut the prior, and draw from that. The command and the function both call this."""
    groundwork = lay_groundwork(request)
    rng = np.random.default_rng([request.seed, 0, 1])  # Apart from the stream of the posterior's draws.
    posterior_draws, log_density, _ = groundwork.draws
    assert log_density is not None
    prior = cut_prior(groundwork.prior, posterior_draws, log_density, request.margin, rng)
    # Spare draws replace any that rounding takes across the edge, which the next fit would set aside.
    theta = prior.to_theta(prior.sample(request.count + MASS_DRAWS, rng).points)
    theta = theta[prior.admits(theta)][: request.count]
    if len(theta) < request.count:
        message = "The prior has next to no mass where the fitted posterior lies."
        raise InputError(
            "prior_mismatch", message, "Check the observation, and the verdict of `sample` on it."
        )
    return propose_result(groundwork, prior, theta)


def lay_groundwork(request: ProposeRequest) -> Groundwork:
    """Read the model and the observation, and draw from the posterior as ``sample`` would."""
    model = request.model.model if isinstance(request.model, FitResult) else request.model
    model = model if isinstance(model, FittedModel) else read_model(model)
    if not isinstance(model.estimator, NeuralEstimator):
        message = "The model is affine, and holds no prior to draw from."
        raise InputError("invalid_request", message, "Fit the model 'auto' first.")
    proposal = model.estimator.proposal
    if proposal.prior.tilt is not None and proposal.prior.circular != proposal.base.circular:
        message = (
            "The prior was learned from angles over a whole turn, but its bounds keep only a part of it."
        )
        raise InputError("prior_mismatch", message, "Fit again with bounds that all the draws keep to.")
    found = load_observations(request.observation, model.layout, model.name, single=True)
    observation, notices = found.values[0], found.notices
    require_room(request.count, len(model.axes))
    draws = draw(model, observation, POSTERIOR_DRAWS, request.seed)
    trust = judge_draws(model, observation, draws, POSTERIOR_DRAWS, "propose").trust
    return Groundwork(model, proposal.prior, draws, trust, notices)


def propose_result(groundwork: Groundwork, prior: Prior, theta: Floats) -> ProposeResult:
    """All that follows from a cut prior and its draws. A check of a past run gives it the stored ones."""
    model, earlier_prior, draws, trust, notices = groundwork
    axes = tuple(
        replace(axis, bounds=(float(low), float(high)))
        for axis, low, high in zip(model.axes, prior.low, prior.high, strict=True)
    )
    round_prior = RoundPrior(axes, prior, EarlierRounds(model.prior_quantiles, region_doubts(trust)))
    kept = _share_kept(earlier_prior, prior)
    if kept > USEFUL_CUT:
        message = f"The region keeps {kept:.0%} of the last round's prior, so a round gains little."
        notices += (
            Notice("little_gain", message, "Fit to the new simulations together with the earlier ones."),
        )
    laid_out = unwrapped(axes, theta, None)
    result = {
        **trust_to_json(trust),
        "round": round_prior.number,
        "count": len(theta),
        "prior_share": kept,
        "posterior_share": float(prior.admits(draws.theta).mean()),
        "parameters": [
            {"name": axis.name, "low": column[line.argmin()], "high": column[line.argmax()]}
            for axis, column, line in zip(axes, theta.T, laid_out.T, strict=True)
        ],
        "environment": environment(),
    }
    prior_json = round_json(round_prior)
    return ProposeResult(
        theta=theta, prior=prior_json, trust=trust, result=result, warnings=trust.reasons + notices
    )


def _share_kept(earlier: Prior, cut: Prior) -> float:
    assert cut.region is not None
    if earlier.region is not None:
        return min(1.0, math.exp(cut.region.log_mass - earlier.region.log_mass))
    mass = earlier.sample(MASS_DRAWS, np.random.default_rng(0)).mass_in_box
    return min(1.0, math.exp(cut.region.log_mass) / mass) if mass else 1.0
