"""Turning weighted draws into equally weighted ones."""

from __future__ import annotations  # Naming np.random in a signature would import it.

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.stats.weights import normalised_weights


def systematic_rows(weights: Floats, count: int, rng: np.random.Generator) -> Integers:
    """`count` rows in ascending order, each within one copy of its share of the weight.

    >>> systematic_rows(np.array([3.0, 0.0, 1.0]), 4, np.random.default_rng(0))
    array([0, 0, 0, 2])
    """
    cumulative = np.cumsum(normalised_weights(weights, len(weights)), dtype=np.float64)
    positions = (np.arange(count) + rng.random()) / count * cumulative[-1]
    last_with_weight = np.searchsorted(cumulative, cumulative[-1])
    return np.asarray(np.minimum(np.searchsorted(cumulative, positions, side="right"), last_with_weight))


def resampled_rows(weights: Floats | None, size: int, count: int, rng: np.random.Generator) -> Integers:
    """`count` of `size` rows in random order, each within one copy of its share of the weight."""
    # Shuffled first: a stride through rows in their own order could fall in step with a cycle of walkers.
    order = rng.permutation(size)
    if weights is None and count <= size:
        return order[:count]
    shuffled = np.ones(size) if weights is None else weights[order]
    return rng.permutation(order[systematic_rows(shuffled, count, rng)])
