"""Whether draws came from a stated normal density, within Monte Carlo error."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.covariance import standardise

FALSE_ALARM = 1e-6
_LEVELS = np.linspace(0.01, 0.99, 99)


class Departure(NamedTuple):
    """How far one feature of the draws is from what it should be, and how far chance could take it."""

    feature: str
    size: float
    limit: float


def worst_departure(draws: Floats, mean: Floats, cov: Floats) -> Departure:
    """The feature of draws (n, d) that fits N(mean, cov) worst. Each has the risk `FALSE_ALARM`."""
    std, correlation = standardise(cov)
    values, vectors = np.linalg.eigh(np.where(np.outer(std, std) > 0, correlation, 0.0))
    # A spread below the rounding of the mean cannot be seen in the draws.
    scale = np.maximum(std, 1e-13 * np.abs(mean) + 1e-300)
    rotated, free = ((draws - mean) / scale).clip(-1e100, 1e100) @ vectors, values > 1e-10
    stray = float(np.abs(rotated[:, ~free]).max(initial=0))
    departures = [Departure("spread where there should be none", stray, 0.1)]
    if free.any() and ((scale == std) | (std == 0)).all():
        departures += _departures(rotated[:, free] / np.sqrt(values[free]))
    else:
        departures.append(Departure("farthest draw", float(np.abs(rotated).max()), 10.0 * len(mean)))
    return max(departures, key=lambda departure: departure.size / departure.limit)


def _departures(scores: Floats) -> list[Departure]:
    """Of scores (n, k) from the standard normal."""
    count, size = scores.shape

    def limit(tests: float) -> float:
        return -NormalDist().inv_cdf(FALSE_ALARM / (2 * tests))

    squares = (scores**2).sum(axis=0)
    # The cube root of a chi-square is close to normal (Wilson and Hilferty 1931).
    spread = (np.cbrt(squares / count) - 1 + 2 / (9 * count)) / math.sqrt(2 / (9 * count))
    norms = np.sqrt(squares) + 1e-150
    correlations = np.triu(scores.T @ scores / np.outer(norms, norms), 1) * math.sqrt(count)
    quantiles = [NormalDist().inv_cdf(level) for level in _LEVELS]
    below = np.array([np.searchsorted(column, quantiles) for column in np.sort(scores.T)]) / count
    # The Dvoretzky–Kiefer–Wolfowitz bound on the empirical distribution function.
    gap = math.sqrt(math.log(2 * size / FALSE_ALARM) / (2 * count))
    return [
        Departure("mean", float(np.abs(scores.sum(axis=0)).max()) / math.sqrt(count), limit(size)),
        Departure("variance", float(np.abs(spread).max()), limit(size)),
        Departure("correlation", float(np.abs(correlations).max()), limit(size**2 / 2)),
        Departure("farthest draw", float(np.abs(scores).max()), limit(scores.size)),
        Departure("shape", float(np.abs(below - _LEVELS).max()), gap),
    ]
