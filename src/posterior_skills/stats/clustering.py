"""Starting points for fitting a mixture."""

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.stats.weights import normalised_weights

_SMALLEST_SQUARE = 1e-12  # Keeps the odds positive when every point is already a centre.


def kmeans_plus_plus(
    points: Floats, count: int, rng: np.random.Generator, weights: Floats | None = None, trials: int = 4
) -> Integers:
    """The cluster of each of the standardised points, (n, d), among `count` centres that are spread out.

    Each centre is the best of `trials` points, drawn in proportion to their weight and to their squared
    distance from the centres so far (greedy k-means++; Arthur and Vassilvitskii, 2007).
    """
    shares, norms = normalised_weights(weights, len(points)), np.square(points).sum(axis=1)
    nearest, cluster = np.full(len(points), np.inf), np.zeros(len(points), dtype=int)
    for index in range(count):
        odds = shares * nearest if index else shares
        tried = rng.choice(len(points), trials, p=odds / odds.sum())
        squares = np.maximum(norms[tried, None] + norms - 2 * points[tried] @ points.T, _SMALLEST_SQUARE)
        best = squares[(np.minimum(squares, nearest) @ shares).argmin()]
        cluster[best < nearest] = index
        nearest = np.minimum(nearest, best)
    return cluster
