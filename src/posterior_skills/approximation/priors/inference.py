"""Which prior a set of draws came from, and whether they could have come from a given one."""

import math
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.priors.prior import REFERENCE_DRAWS, UNIFORM_WIDTH, Prior, log_transformed
from posterior_skills.stats.distances import ks_from_uniform
from posterior_skills.stats.logspace import HALF_LOG_TWO_PI

# Uniform draws stop more than k mean spacings short of an edge with probability exp(−k).
MAX_SPACINGS_TO_EDGE = 12
# A normal counts as cut if it expects this many draws beyond the last one; chance does that in exp(−7).
MIN_MISSING_TAIL_DRAWS = 7
LOGARITHM_PENALTY = 2  # Nats over all draws. A narrow range fits alike with or without the logarithm.
MIN_CORRELATION_ERRORS = 4  # Standard errors. If no correlation is as large, all are taken to be zero.
# In standard errors. Together they give about one false alarm in a thousand calls.
MAX_KS_DISTANCE, MAX_MOMENT_DIFFERENCE = 2.3, 5.5
MIN_REFERENCE_DRAWS = 100


class _AxisFit(NamedTuple):
    """One family fitted to one axis. `loss` is the mean negative log likelihood of the draws."""

    loss: float
    logarithmic: bool
    normal: bool
    centre: float
    scale: float
    low: float
    high: float


def infer_prior(theta: Floats, low: Floats | None = None, high: Floats | None = None) -> Prior:
    """The prior that best describes draws (n, d), which lie within any bounds that are given."""
    low = np.full(theta.shape[1], -np.inf) if low is None else low
    high = np.full(theta.shape[1], np.inf) if high is None else high
    fits = [
        _likeliest_family(theta[:, axis].astype(float), low[axis], high[axis]) for axis in range(len(low))
    ]
    logarithmic, normal = np.array([fit.logarithmic for fit in fits]), np.array([fit.normal for fit in fits])
    centre, scale = np.array([fit.centre for fit in fits]), np.array([fit.scale for fit in fits])
    scores = (log_transformed(theta[:REFERENCE_DRAWS], logarithmic) - centre) / scale
    low, high = np.array([fit.low for fit in fits]), np.array([fit.high for fit in fits])
    return Prior(logarithmic, normal, centre, scale, low, high, _correlation(scores[:, normal]))


def _correlation(scores: Floats) -> Floats:
    correlation, identity = scores.T @ scores / len(scores), np.eye(scores.shape[1])
    largest = np.abs(correlation[identity == 0]).max(initial=0)
    if largest < MIN_CORRELATION_ERRORS / len(scores) ** 0.5:
        correlation = identity
    return correlation + 1e-9 * identity  # Positive definite even if two axes are copies.


def _likeliest_family(draws: Floats, low: float, high: float) -> _AxisFit:
    fits = _uniform_and_normal(draws, low, high, logarithmic=False)
    if draws.min() > 0:
        fits += _uniform_and_normal(draws, low, high, logarithmic=True)
    return min(fits, key=lambda fit: fit.loss)


def _uniform_and_normal(draws: Floats, low: float, high: float, logarithmic: bool) -> list[_AxisFit]:
    """Both families, fitted to the draws or to their logarithms, within the stated bounds."""
    count, least, most = len(draws), float(draws.min()), float(draws.max())
    transform = np.log if logarithmic else np.asarray
    values, domain_start = transform(draws), 0.0 if logarithmic else -np.inf
    jacobian_loss = values.mean() + LOGARITHM_PENALTY / count if logarithmic else 0.0

    # A stated bound is the uniform's edge only if the draws reach it; else their own extreme is.
    reach = MAX_SPACINGS_TO_EDGE * np.ptp(values) / count
    reaches_low = low > domain_start and values.min() - transform(low) < reach
    reaches_high = transform(high) - values.max() < reach
    left, right = low if reaches_low else least, high if reaches_high else most
    width = float(transform(right) - transform(left))
    centre = float(transform(left)) + width / 2
    loss = jacobian_loss + math.log(width)
    uniform = _AxisFit(loss, logarithmic, False, centre, width / UNIFORM_WIDTH, left, right)

    # The normal ends where the uniform does if the draws stop sharply there, and else at the stated bound.
    mean, sd = float(values.mean()), float(values.std())
    if count * _normal_tail((mean - values.min()) / sd) <= MIN_MISSING_TAIL_DRAWS:
        left = max(low, domain_start)
    if count * _normal_tail((values.max() - mean) / sd) <= MIN_MISSING_TAIL_DRAWS:
        right = high
    loss = jacobian_loss + math.log(sd) + HALF_LOG_TWO_PI + 0.5
    return [uniform, _AxisFit(loss, logarithmic, True, mean, sd, left, right)]


def _normal_tail(score: float) -> float:
    return math.erfc(abs(score) / 2**0.5) / 2


def describes(prior: Prior, theta: Floats, rng: np.random.Generator) -> bool:
    """Whether draws (n, d) could come from the prior.

    Each margin faces a Kolmogorov-Smirnov test, and each pair of axes a test of its rank moments. No more
    than `REFERENCE_DRAWS` are used, so that differences too small to matter pass.
    """
    reference, points = prior.sample(REFERENCE_DRAWS, rng).points, prior.to_points(theta[:REFERENCE_DRAWS])
    if reference.shape[1] < MIN_REFERENCE_DRAWS or not prior.contains(points).all():
        return False
    standard_error = (1 / points.shape[1] + 1 / reference.shape[1]) ** 0.5
    for ours, theirs in zip(np.sort(points, axis=1), np.sort(reference, axis=1), strict=True):
        if ks_from_uniform(np.searchsorted(theirs, ours) / len(theirs)) >= MAX_KS_DISTANCE * standard_error:
            return False
    difference = np.abs(_rank_moments(points) - _rank_moments(reference)).max()
    return bool(difference < MAX_MOMENT_DIFFERENCE * standard_error)


def _rank_moments(points: Floats) -> Floats:
    """Correlations among the first two Legendre polynomials of each axis's ranks, (2d, 2d)."""
    count = points.shape[1]
    ranks = points.argsort(axis=1).argsort(axis=1) * (2 / (count - 1)) - 1
    polynomials = np.concatenate([3**0.5 * ranks, 5**0.5 * (1.5 * ranks**2 - 0.5)])
    moments: Floats = polynomials @ polynomials.T / count
    return moments
