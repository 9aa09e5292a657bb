"""Checks of a stored posterior against the model that it is said to come from."""

from collections.abc import Iterator

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.api.model import FittedModel
from posterior_skills.approximation.checks.claims import LEVEL, check_json
from posterior_skills.approximation.neural.estimator import NeuralEstimator, PosteriorDraws
from posterior_skills.approximation.report import sampler_json
from posterior_skills.contract.checks import Check, close, equal, failed
from posterior_skills.posterior.axes import axis_to_json
from posterior_skills.posterior.base import Posterior
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.trust import trust_to_json
from posterior_skills.stats.distances import ks_distances
from posterior_skills.stats.smc import MAX_PARTICLES, SamplerReport

# How far two honest runs of the sampler may differ. Chosen empirically.
SAMPLER_TOLERANCES = {
    "support_acceptance": 0.1,
    "move_acceptance": 0.2,
    "stages": 3,
    "sweeps": 10,
    "distinct": 0.05,
}
MAX_KS_ERRORS = 3.5  # Far beyond chance for independent draws, since the particles are not quite that.
DIRECT_DRAW_TOLERANCE = 1e-6  # Standard deviations.
LOG_DENSITY_TOLERANCE, LOG_NORMALISER_TOLERANCE = 0.02, 0.5  # Nats: float32, and Monte Carlo error.


def check_draws(
    model: FittedModel,
    observation: Floats,
    stored: Posterior,
    sampler: JsonObject,
    fresh: PosteriorDraws,
    count: int,
) -> tuple[PosteriorDraws, list[Check]]:
    """Test `count` stored draws and their sampler's report against fresh ones from the same seed.

    With the same BLAS the two are identical. Otherwise one changed Metropolis decision parts them, so they
    are compared within Monte Carlo error, and each stored draw with its stored log density.

    Returns
    -------
    draws
        Those that the run must have had: the stored ones, and fresh ones for any that it only judged.
    checks
    """
    if not isinstance(stored, SamplePosterior) or stored.samples.shape != fresh.theta[:count].shape:
        return fresh, [failed("draws", f"The posterior does not hold {count} draws.", LEVEL)]
    checks = list(_check_sampler(sampler, fresh.report))
    max_distance = MAX_KS_ERRORS * (1 / count + 1 / min(len(fresh.theta), MAX_PARTICLES)) ** 0.5
    if fresh.report.stages == 0:  # Drawn directly from a normal, so rounding cannot part them.
        allowed = DIRECT_DRAW_TOLERANCE * fresh.theta.std(axis=0)
        checks.append(close("draws", stored.samples, fresh.theta[:count], atol=allowed, level=LEVEL))
    else:
        distance = ks_distances(stored.samples, fresh.theta).max()
        checks.append(close("draws", distance, 0, atol=max_distance, level=LEVEL))
    if isinstance(estimator := model.serving(observation).estimator, NeuralEstimator):
        checks += _check_log_density(estimator, observation, stored, fresh, max_distance)
    theta = np.vstack([stored.samples, fresh.theta[count:]])
    return PosteriorDraws(theta, fresh.log_density, SamplerReport(**sampler)), checks


def _check_sampler(claimed: JsonObject, fresh: SamplerReport) -> Iterator[Check]:
    found = sampler_json(fresh)
    for key, allowed in SAMPLER_TOLERANCES.items():
        yield close(f"sampler.{key}", claimed[key], found[key], atol=allowed, level=LEVEL)
    yield equal("sampler.converged", claimed["converged"], fresh.converged, LEVEL)


def _check_log_density(
    estimator: NeuralEstimator,
    observation: Floats,
    stored: SamplePosterior,
    fresh: PosteriorDraws,
    max_distance: float,
) -> Iterator[Check]:
    """Each draw has the log density stored with it, and they are as high as those of fresh draws."""
    # One fresh draw, whose normalised density is known, gives the constant for the stored ones.
    unnormalised = estimator.log_density(np.vstack([fresh.theta[:1], stored.samples]), observation)
    if stored.logpost is None or fresh.log_density is None or not np.isfinite(unnormalised).all():
        yield failed("logpost", "A draw has no log density, or is outside the support.", LEVEL)
        return
    found = unnormalised[1:] - unnormalised[0] + fresh.log_density[0]
    offset, allowed = np.median(found - stored.logpost), LOG_DENSITY_TOLERANCE
    if np.abs(found - offset - stored.logpost).max() > allowed:
        # float32 blurs a very narrow density by more. The fresh draws, which are honest, show by how much.
        allowed += 2 * np.ptp(estimator.log_density(fresh.theta, observation) - fresh.log_density)
    yield close("logpost", stored.logpost, found - offset, atol=allowed, level=LEVEL)
    yield close("logpost_normalised", offset, 0, atol=LOG_NORMALISER_TOLERANCE, level=LEVEL)
    (distance,) = ks_distances(found[:, None], fresh.log_density[:, None])
    yield close("logpost_spread", distance, 0, atol=max_distance, level=LEVEL)


def check_posterior(stored: Posterior, expected: Posterior) -> Check:
    """Compare all of a posterior document but its draws."""
    return check_json("posterior", _description(stored), _description(expected))


def _description(posterior: Posterior) -> JsonObject:
    provenance = posterior.provenance
    return {
        "axes": [axis_to_json(axis) for axis in posterior.axes],
        **trust_to_json(provenance.trust),
        "receipts": provenance.receipts,
        "lineage": provenance.lineage,
        **{
            name: getattr(posterior, name, None) is not None
            for name in ("weights", "logpost", "chain", "ess")
        },
    }
