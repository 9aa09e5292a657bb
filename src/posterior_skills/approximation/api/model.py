"""A fitted model with its verdict, and the judged posterior that it gives for an observation."""

from dataclasses import dataclass, field, replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.affine.estimator import AffineEstimator
from posterior_skills.approximation.api.layout import OutputLayout
from posterior_skills.approximation.api.requests import ModelName
from posterior_skills.approximation.diagnostics.assessment import Assessment
from posterior_skills.approximation.diagnostics.calibration import marginal_information
from posterior_skills.approximation.diagnostics.new_gaps import HeldOutPairs, held_out_pairs, refit_for_gaps
from posterior_skills.approximation.diagnostics.outliers import (
    OutlierTest,
    Resemblance,
    fit_outlier_test,
    measure_misfit,
)
from posterior_skills.approximation.diagnostics.parameters import judge_cut
from posterior_skills.approximation.diagnostics.verdicts import judge_misfit, judge_observation, judge_sampler
from posterior_skills.approximation.neural.estimator import NeuralEstimator, PosteriorDraws
from posterior_skills.approximation.priors.prior import Prior
from posterior_skills.approximation.priors.simulations import TrainingData
from posterior_skills.errors import InputError
from posterior_skills.posterior.axes import AxisSpec, DeclaredPrior
from posterior_skills.posterior.provenance import Provenance, source_id
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import Trust, worst
from posterior_skills.stats.smc import Sampler, SamplerReport, sample_density

PRIOR_DOMINATED_NATS = 0.05  # About what narrowing a normal by a fifth gains.
MIN_JUDGED_DRAWS = 500  # The verdict and `prior_dominated` rest on so many, however few are asked for.
MAX_KEPT_PATTERNS = 4096  # Of gaps, for each of which the powers were fitted again.
MAX_DRAWN_NUMBERS = 50_000_000
DRAWS_PER_PRIOR_BIN, MIN_PRIOR_BINS, MAX_PRIOR_BINS = 50, 4, 32


@dataclass(frozen=True, eq=False)
class FittedModel:
    """Everything that `sample_posterior` needs.

    Attributes
    ----------
    axes
        The parameters, with the bounds that draws keep to.
    layout
        The shape of an observation, and the names of its entries.
    prior_quantiles
        Evenly spaced inner quantiles of each axis's prior, (d, k).
    trust
        The verdict on the training, before any observation is seen.
    held_out
        For observations with new gaps. The model ``affine`` and those of version 1 have none.
    """

    axes: tuple[AxisSpec, ...]
    layout: OutputLayout
    estimator: NeuralEstimator | AffineEstimator
    outlier_test: OutlierTest
    prior_quantiles: Floats
    trust: Trust
    n_simulations: int
    held_out: HeldOutPairs | None = None
    _by_gaps: "dict[bytes, FittedModel]" = field(default_factory=dict, init=False)

    def with_gaps(self, x: Floats) -> Floats:
        """Rows of x (n, dx), with NaN for any values that stand for a missing one."""
        return self.estimator.features.with_gaps(x) if isinstance(self.estimator, NeuralEstimator) else x

    def serving(self, observation: Floats) -> "FittedModel":
        """The model to draw from for one observation: this one, or one refitted for gaps that are new."""
        gaps, estimator = np.isnan(self.with_gaps(observation[None])[0]), self.estimator
        if not gaps.any() or not isinstance(estimator, NeuralEstimator):
            return self
        if estimator.features.gaps.cover(gaps & np.isin(np.arange(self.columns), estimator.columns_read)):
            return self
        if self.held_out is None:
            message = "The observation has missing entries, which a model saved by 0.1.0 cannot use."
            raise InputError("not_finite", message, "Fit the model again.")
        if (key := np.packbits(gaps).tobytes()) not in self._by_gaps:
            refitted, trust = refit_for_gaps(
                estimator, self.held_out, gaps, [axis.name for axis in self.axes]
            )
            if len(self._by_gaps) == MAX_KEPT_PATTERNS:
                self._by_gaps.clear()
            self._by_gaps[key] = replace(self, estimator=refitted, trust=worst([self.trust, trust]))
        return self._by_gaps[key]

    @property
    def columns(self) -> int:
        """The number of entries in an observation."""
        return self.layout.size

    @property
    def name(self) -> ModelName:
        """The value of ``--model`` that fits it."""
        return "auto" if isinstance(self.estimator, NeuralEstimator) else "affine"

    def __repr__(self) -> str:
        return f"<FittedModel {self.name!r} of {len(self.axes)} parameters, trust {self.trust.verdict}>"


@dataclass(frozen=True, eq=False)
class JudgedPosterior:
    """The posterior for one observation, and what its verdict rests on.

    Attributes
    ----------
    information
        Each axis's divergence from its prior, in nats.
    """

    posterior: SamplePosterior
    trust: Trust
    information: Floats
    resemblance: Resemblance
    sampler: SamplerReport


def build_model(
    data: TrainingData,
    estimator: NeuralEstimator | AffineEstimator,
    assessment: Assessment,
    layout: OutputLayout,
) -> FittedModel:
    """Add to an estimator what is needed to judge an observation."""
    axes = tuple(
        replace(axis, bounds=(float(low), float(high)), link=None, prior=prior)
        for axis, low, high, prior in zip(
            data.axes, assessment.low, assessment.high, _declared_priors(data, estimator), strict=True
        )
    )
    bins = int(np.clip(len(assessment.prior_draws) // DRAWS_PER_PRIOR_BIN, MIN_PRIOR_BINS, MAX_PRIOR_BINS))
    quantiles = np.quantile(assessment.prior_draws, np.arange(1, bins) / bins, axis=0).T
    earlier = data.stated_prior.earlier
    x, held_out = data.x, None
    if isinstance(estimator, NeuralEstimator):
        x, held_out = estimator.features.with_gaps(x), held_out_pairs(data)
    return FittedModel(
        axes=axes,
        layout=layout,
        estimator=estimator,
        outlier_test=fit_outlier_test(assessment.scaling, x, data.split.training),
        prior_quantiles=quantiles if earlier is None else earlier.prior_quantiles,
        trust=assessment.trust,
        n_simulations=len(data.x),
        held_out=held_out,
    )


def _declared_priors(
    data: TrainingData, estimator: NeuralEstimator | AffineEstimator
) -> list[DeclaredPrior | None]:
    """Each axis's prior, if it is a factor of the whole prior. Failed simulations are a further factor."""
    prior = estimator.proposal.prior if isinstance(estimator, NeuralEstimator) else None
    if prior is None or data.n_failed or prior.conditionals or prior.constraints or prior.tilt:
        return [None] * len(data.axes)
    correlated = np.flatnonzero(prior.normal)[np.count_nonzero(prior.correlation, axis=0) > 1]
    return [None if row in correlated else _declared_prior(prior, row) for row in range(len(data.axes))]


def _declared_prior(prior: Prior, row: int) -> DeclaredPrior | None:
    low, high = (float(end) if np.isfinite(end) else None for end in (prior.low[row], prior.high[row]))
    if margin := prior.margins.get(row):
        if margin.family != "gaussian" or margin.link is None:
            return None
        # A truncated normal is held as a table of its log density, which is a parabola in the scores.
        curvature, slope, _ = np.polyfit(margin.table.knots, margin.table.log_heights, 2)
        mean, above = margin.link.inverse(-slope / (2 * curvature) + np.array([0, (-2 * curvature) ** -0.5]))
        return DeclaredPrior("normal", low, high, float(mean), float(above - mean))
    if not prior.normal[row]:
        return DeclaredPrior("log_uniform" if prior.logarithmic[row] else "uniform", low, high)
    if prior.logarithmic[row]:
        return None
    return DeclaredPrior("normal", low, high, float(prior.centre[row]), float(prior.scale[row]))


def require_room(draws: int, dimension: int) -> None:
    """Refuse a request for more than `MAX_DRAWN_NUMBERS`."""
    if draws * dimension > MAX_DRAWN_NUMBERS:
        message = (
            f"{draws:,} draws of {dimension} parameters are over the limit of {MAX_DRAWN_NUMBERS:,} numbers."
        )
        raise InputError(
            "too_large", message, "Lower the sample count; for many observations, add --catalog."
        )


def draw(
    model: FittedModel,
    observation: Floats,
    count: int,
    seed: int,
    index: int = 0,
    sampler: Sampler = sample_density,
) -> PosteriorDraws:
    """At least `count` draws for the observation at this place in a list, each place with its own stream."""
    rng = np.random.default_rng([seed, index])
    return model.serving(observation).estimator.sample(
        observation, max(count, MIN_JUDGED_DRAWS), rng, sampler
    )


def judge_draws(
    model: FittedModel, observation: Floats, draws: PosteriorDraws, count: int, operation: str
) -> JudgedPosterior:
    """Judge all the draws for an observation, and make the first `count` a posterior."""
    model = model.serving(observation)
    resemblance = model.outlier_test.resemblance(model.with_gaps(observation[None])[0])
    trust = worst(
        [model.trust, *judge_observation(resemblance, model.layout.names), *judge_sampler(draws.report)]
    )
    if isinstance(model.estimator, NeuralEstimator):
        trust = worst([trust, *judge_cut(model.estimator.proposal.base, draws.theta)])
        if misfit := measure_misfit(model.estimator, observation, draws.theta):
            trust = worst([trust, *judge_misfit(misfit)])
    information = marginal_information(draws.theta, model.prior_quantiles)
    # k quantiles that are known from n draws are off by k / 2n nats on average. Three times that is allowed.
    by_chance = 3 * model.prior_quantiles.shape[1] / (2 * model.n_simulations)
    axes = tuple(
        replace(axis, prior_dominated=bool(nats < PRIOR_DOMINATED_NATS + by_chance))
        for axis, nats in zip(model.axes, information, strict=True)
    )
    receipt = {"operation": operation, "model": model.name, "simulations": model.n_simulations}
    # The data are the source: two fits for one observation are not independent evidence.
    lineage = (source_id([axis.name for axis in axes], observation),)
    posterior = SamplePosterior(
        axes,
        draws.theta[:count],
        logpost=None if draws.log_density is None else draws.log_density[:count],
        provenance=Provenance(trust, (receipt,), lineage),
    )
    return JudgedPosterior(posterior, trust, information, resemblance, draws.report)
