"""Whether draws came from a stated normal density, within Monte Carlo error."""

import math
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.distances import ks_from_uniform
from posterior_skills.stats.quantiles import normal_quantiles

FALSE_ALARM_RATE = 1e-6  # Of each feature, on honest draws.
_MIN_RELATIVE_STD = 1e-13  # A spread below this share of the mean is lost in the rounding of the draws.
_MIN_EIGENVALUE = 1e-10  # Of the correlation matrix. Along a direction below it, the density has no width.
# Loose limits, in standard deviations, for where rounding rules out a statistical test.
_MAX_SPREAD_WITHOUT_WIDTH = 0.1
_MAX_DISTANCE_PER_AXIS = 10.0
_MAX_SCORE = 1e100  # Scores are clipped here, so that their squares stay finite.


class Departure(NamedTuple):
    """How far one feature of the draws is from what it should be, and how far chance could take it."""

    feature: str
    size: float
    limit: float


def worst_departure(draws: Floats, mean: Floats, cov: Floats) -> Departure:
    """The feature of draws (n, d) that fits N(mean, cov) worst. The covariance may be singular."""
    std, correlation = standardise(cov)
    variances, directions = np.linalg.eigh(np.where(np.outer(std, std) > 0, correlation, 0.0))
    resolution = _MIN_RELATIVE_STD * np.abs(mean) + 1e-300  # Never zero, since it divides.
    standardised = np.clip((draws - mean) / np.maximum(std, resolution), -_MAX_SCORE, _MAX_SCORE)
    components = standardised @ directions
    has_width = variances > _MIN_EIGENVALUE
    spread = float(np.abs(components[:, ~has_width]).max(initial=0))
    departures = [Departure("spread where there should be none", spread, _MAX_SPREAD_WITHOUT_WIDTH)]
    widths_are_resolved = ((std >= resolution) | (std == 0)).all()
    if has_width.any() and widths_are_resolved:
        departures += _departures(components[:, has_width] / np.sqrt(variances[has_width]))
    else:
        farthest = float(np.abs(components).max())
        departures.append(Departure("farthest draw", farthest, _MAX_DISTANCE_PER_AXIS * len(mean)))
    return max(departures, key=lambda departure: departure.size / departure.limit)


def _departures(scores: Floats) -> list[Departure]:
    """Those of scores (n, k) from the standard normal. All but the shape are z-scores."""
    count, size = scores.shape
    mean_z = scores.sum(axis=0) / math.sqrt(count)
    squares = (scores**2).sum(axis=0)
    # The cube root of a chi-square is close to normal (Wilson and Hilferty 1931).
    variance_z = (np.cbrt(squares / count) - 1 + 2 / (9 * count)) / math.sqrt(2 / (9 * count))
    norms = np.maximum(np.sqrt(squares), 1e-150)  # A column of zeros must not divide by zero.
    correlation_z = np.triu(scores.T @ scores / np.outer(norms, norms), 1) * math.sqrt(count)
    ks_distance = max(ks_from_uniform(_normal_cdf(column)) for column in scores.T)
    # The Dvoretzky–Kiefer–Wolfowitz bound on the empirical distribution function.
    ks_limit = math.sqrt(math.log(2 * size / FALSE_ALARM_RATE) / (2 * count))
    return [
        _largest("mean", mean_z, n_tests=size),
        _largest("variance", variance_z, n_tests=size),
        _largest("correlation", correlation_z, n_tests=size**2 / 2),
        _largest("farthest draw", scores, n_tests=scores.size),
        Departure("shape", ks_distance, ks_limit),
    ]


def _largest(feature: str, z_scores: Floats, n_tests: float) -> Departure:
    """The largest z-score, against a two-sided limit with Bonferroni's correction."""
    (lower_limit,) = normal_quantiles([FALSE_ALARM_RATE / (2 * n_tests)])
    return Departure(feature, float(np.abs(z_scores).max()), -float(lower_limit))


def _normal_cdf(scores: Floats) -> Floats:
    """This spares the import of SciPy, which takes longer than checking an attempt."""
    return np.array([math.erfc(value) / 2 for value in (-scores / math.sqrt(2)).tolist()])
