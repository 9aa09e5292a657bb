"""Whether draws follow a distribution: Kolmogorov-Smirnov distances, and a test of counts."""

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.stats.weights import normalised_weights

_MAX_DEVIATE = 3.3  # A normal exceeds it once in two thousand times.


def ks_from_uniform(levels: Floats, weights: Floats | None = None) -> float:
    """The distance of values in [0, 1] from the uniform distribution.

    To test draws against a continuous distribution, give its distribution function at each draw.

    >>> ks_from_uniform(np.array([0.25, 0.75]))
    0.25
    """
    order = np.argsort(levels)
    shares = normalised_weights(weights, len(levels))[order]
    gap_after_step = np.cumsum(shares) - levels[order]
    return float(max(gap_after_step.max(), (shares - gap_after_step).max()))


def ks_distances(first: Floats, second: Floats) -> Floats:
    """For each column, the distance between two sets of draws, (n, d) and (m, d).

    >>> ks_distances(np.array([[0.0], [1.0]]), np.array([[1.0], [2.0]])).tolist()
    [0.5]
    """
    distances = []
    for ours, theirs in zip(np.sort(first.T), np.sort(second.T), strict=True):
        steps = np.concatenate([ours, theirs])
        below_ours = np.searchsorted(ours, steps, side="right") / len(ours)
        below_theirs = np.searchsorted(theirs, steps, side="right") / len(theirs)
        distances.append(np.abs(below_ours - below_theirs).max())
    return np.array(distances)


def counts_agree(counts: Integers, probabilities: Floats) -> bool:
    """Whether counts could come from cells of these probabilities, by a G-test with few false alarms.

    >>> counts_agree(np.array([48, 52]), np.full(2, 0.5)), counts_agree(np.array([20, 80]), np.full(2, 0.5))
    (True, False)
    """
    seen, expected = counts > 0, counts.sum() * probabilities / probabilities.sum()
    statistic = 2 * counts[seen] @ np.log(counts[seen] / expected[seen].clip(np.finfo(float).tiny, None))
    return bool(statistic < chi_square_at(_MAX_DEVIATE, len(counts) - 1))


def chi_square_at(deviate: float, freedom: int) -> float:
    """The chi-square that is about as rare as this normal deviate (Wilson and Hilferty 1931).

    >>> round(chi_square_at(1.645, 10), 1)
    18.3
    """
    variance = 2 / (9 * freedom)
    return float(freedom * (1 - variance + deviate * variance**0.5) ** 3)
