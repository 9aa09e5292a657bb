"""Whether the draws of an attempt come from the normal posterior that its affine fit gives."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.affine.descent import draw_normal
from posterior_skills.arrays import require_finite, require_shape, to_floats
from posterior_skills.contract.checks import Check, close, failed, passed, skipped
from posterior_skills.stats.covariance import check_covariance, standardise
from posterior_skills.validation.harness.affine import MAX_COLUMNS, TOLERANCE, ClaimedFit
from posterior_skills.validation.harness.normality import worst_departure

# A correlation matrix with a smaller eigenvalue is too near singular for its square root to be reproducible.
_MIN_EIGENVALUE = 1e-6
_DRAW_TOLERANCE = 1e-6  # In standard deviations.
# Draws follow a stream if most numbers are the stream's, or if all of many lie near them. An unrelated number
# lies within half a standard deviation with probability 0.28, so thirty do with probability below 1e-16.
_MIN_IDENTICAL_SHARE = 0.7
_MAX_NEAR_DISTANCE = 0.5
_MIN_NUMBERS_NEAR = 30


def check_conditioned_mean(fit: ClaimedFit, observation: Floats) -> Iterator[Check]:
    """Check the posterior mean, if the trace gives it."""
    if "conditioned_mean" in fit.fields:
        # The terms of the sum may cancel, so its rounding goes by their size and not by its own.
        terms = np.abs(fit.after.weights) @ np.abs(observation) + np.abs(fit.after.bias)
        claimed, found = fit.fields["conditioned_mean"], fit.after(observation)
        yield close("conditioned_mean", claimed, found, atol=TOLERANCE * terms, level="recomputed")


def check_draws(fit: ClaimedFit, observation: Floats, draws: Floats, seeds: Sequence[int]) -> Iterator[Check]:
    """Test draws (n, d) against the fitted density, and against the random streams of any recorded seeds."""
    mean = fit.after(observation)
    if "sample_variance" not in fit.fields or len(mean) > MAX_COLUMNS:
        yield skipped("samples", f"It takes a sample_variance, and up to {MAX_COLUMNS} axes.", "recomputed")
        return
    variance = to_floats(fit.fields["sample_variance"], "sample_variance") * np.ones(len(mean))
    cov = _covariance(fit.fields, variance)
    yield close("sample_variance", variance, np.diagonal(cov), rtol=1e-6, level="recomputed")
    yield _check_density(draws, mean, cov)
    _, correlation = standardise(cov)
    if not seeds or not variance.all() or np.linalg.eigvalsh(correlation)[0] <= _MIN_EIGENVALUE:
        return
    tolerance = _DRAW_TOLERANCE * np.sqrt(variance) + TOLERANCE * np.abs(mean)
    streams = _streams(mean, cov, len(draws), seeds)
    # Another program's seed names no generator, so its draws are held only to a stream that they follow.
    if not (fit.made_by_our_fit and fit.fields.get("seed") is not None):
        streams = (each for each in streams if _follow(draws, each, np.sqrt(variance), tolerance))
    if (stream := next(streams, None)) is not None:
        yield close("replay_samples", draws, stream, atol=tolerance, level="replayed")


def _covariance(fields: JsonObject, variance: Floats) -> Floats:
    size = len(variance)
    cov = to_floats(fields.get("sample_covariance", np.diag(variance)), "sample_covariance")
    require_shape(cov, (size, size), "sample_covariance", "It must fit the samples.")
    require_finite(cov, "sample_variance")
    return check_covariance(cov, [f"theta_{index}" for index in range(size)])[0]


def _check_density(draws: Floats, mean: Floats, cov: Floats) -> Check:
    feature, size, limit = worst_departure(draws, mean, cov)
    if size <= limit:
        detail = f"Their worst feature, the {feature}, is off by {size:.3g}; chance allows {limit:.3g}."
        return passed("samples", detail, "recomputed")
    why = f"The samples do not fit the density: their {feature} is off by {size:.3g}, over {limit:.3g}."
    return failed("samples", why, "recomputed")


def _streams(mean: Floats, cov: Floats, count: int, seeds: Sequence[int]) -> Iterator[Floats]:
    """For each seed, the draws that ``fit`` would make, and then those of Python's `random.gauss`."""
    for seed in dict.fromkeys(seeds):
        yield draw_normal(mean, cov, count, np.random.default_rng([seed, 0]))
        generator = random.Random(seed)
        scores = np.reshape([generator.gauss() for _ in range(count * len(mean))], (count, len(mean)))
        yield mean + np.sqrt(np.diagonal(cov)) * scores


def _follow(draws: Floats, stream: Floats, std: Floats, tolerance: Floats) -> bool:
    """Whether the draws came from this stream, though they may have been edited since."""
    gaps = np.abs(draws - stream)
    if (gaps <= tolerance).mean() > _MIN_IDENTICAL_SHARE:
        return True
    return draws.size >= _MIN_NUMBERS_NEAR and bool((gaps <= _MAX_NEAR_DISTANCE * std).all())
