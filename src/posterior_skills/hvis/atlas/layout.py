"""Lay out landmarks by t-SNE with exact repulsion."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.hvis.atlas.settings import AtlasSettings
from posterior_skills.hvis.model.fields import TINY

# t-SNE's usual optimiser: momentum, with a gain for each coordinate that grows while its direction holds.
_EARLY_MOMENTUM = 0.5
_GAIN_INCREASE, _GAIN_DECAY, _MIN_GAIN = 0.2, 0.8, 0.01
_MAX_STEP = 5.0  # In units of the map. It keeps a point from being flung out.
_EARLY_ONE_IN = 5  # The first fifth of the steps are exaggerated.
_STEPS_PER_CHECK = 50

# The start, chosen empirically: much smaller than the kernel, with jitter to part identical records.
_SMOOTHING_STEPS = 15
_START_SCALE, _START_JITTER = 1e-2, 1e-4

_TILE = 256  # Pairs are taken in squares of this side, which stay in the cache.
_MAX_SINGLE_PRECISION_SQUARE = 3e4  # Up to this ‖y‖², float32 gives 1 + d² to a few parts in a thousand.


class NeighbourGraph(NamedTuple):
    """Each landmark's best others, and its probabilities p_j|i over them. Both have shape (L, width)."""

    indices: Integers
    probabilities: Floats


class _PairTile(NamedTuple):
    """A square of the upper triangle of pairs, with the flat positions and values of P's entries in it."""

    rows: slice
    columns: slice
    positions: Integers
    joint_probabilities: Floats


def lay_out(graph: NeighbourGraph, start: Floats, settings: AtlasSettings, *, exaggerate: bool) -> Floats:
    """Minimise KL(P‖Q), with P_ij = (p_j|i + p_i|j) / 2L and Q_ij ∝ w_ij = (1 + ‖y_i − y_j‖²/α)^(−(α+1)/2).

    Parameters
    ----------
    start
        Coordinates to start from, of shape (L, d).
    exaggerate
        Whether to begin with strong attraction, as a start from noise needs.
    """
    alpha, tiles = settings.alpha, list(_tiles(graph))
    points = start - start.mean(axis=0)
    velocity, gains = np.zeros_like(points), np.ones_like(points)
    early_steps = settings.max_its // _EARLY_ONE_IN if exaggerate else 0
    _, kernel_total = _forces(points, tiles, alpha, attraction=0.0)
    loss = np.inf
    for step in range(settings.max_its):
        exaggeration = settings.early_exaggeration if step < early_steps else 1.0
        momentum = _EARLY_MOMENTUM if step < early_steps else settings.momentum
        # With the previous step's Σw, one pass over the pairs gives both attraction and repulsion.
        previous_total = kernel_total
        forces, kernel_total = _forces(points, tiles, alpha, exaggeration * previous_total)
        gradient = 2 * (alpha + 1) / alpha * forces / previous_total

        still_descending = gradient * velocity < 0
        gains = np.maximum(np.where(still_descending, gains + _GAIN_INCREASE, gains * _GAIN_DECAY), _MIN_GAIN)
        rate = settings.eta or _default_rate(len(points), exaggeration, alpha)
        velocity = momentum * velocity - rate * gains * gradient
        velocity *= _MAX_STEP / np.maximum(np.linalg.norm(velocity, axis=1, keepdims=True), _MAX_STEP)
        points = points + velocity - velocity.mean(axis=0)

        if step > early_steps and step % _STEPS_PER_CHECK == 0:
            previous_loss, loss = loss, _cross_entropy(points, graph, alpha, kernel_total)
            if abs(previous_loss - loss) <= settings.tol * abs(loss):
                break
    return np.asarray(points)


def _default_rate(count: int, exaggeration: float, alpha: float) -> float:
    """L / exaggeration, over the factor 4 in t-SNE's gradient; less where α < 1 makes that factor larger."""
    return count / (4 * exaggeration) * min(2 * alpha / (alpha + 1), 1)


def smoothed_start(graph: NeighbourGraph, dimensions: int, rng: np.random.Generator) -> Floats:
    """Small noise, smoothed over the neighbour graph so that clusters start whole."""
    points = rng.normal(size=(len(graph.indices), dimensions))
    for _ in range(_SMOOTHING_STEPS):
        points = np.einsum("ln,lnd->ld", graph.probabilities, points[graph.indices])
        points = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), TINY)
    return np.asarray(_START_SCALE * points + _START_JITTER * rng.normal(size=points.shape))


def _tiles(graph: NeighbourGraph) -> Iterator[_PairTile]:
    count = len(graph.indices)
    own = np.arange(count)[:, None]
    pair_keys = np.minimum(own, graph.indices) * count + np.maximum(own, graph.indices)
    distinct_keys, pair_of_edge = np.unique(pair_keys, return_inverse=True)
    joint = np.bincount(pair_of_edge.ravel(), graph.probabilities.ravel()) / (2 * count)
    pair_rows, pair_columns = np.divmod(distinct_keys, count)
    for top in range(0, count, _TILE):
        first, stop = np.searchsorted(pair_rows, [top, top + _TILE])
        for left in range(top, count, _TILE):
            inside = first + np.flatnonzero(pair_columns[first:stop] // _TILE == left // _TILE)
            tile_width = min(_TILE, count - left)
            positions = (pair_rows[inside] - top) * tile_width + pair_columns[inside] - left
            # A tile on the diagonal holds each pair twice and is counted half, but P is in only one triangle.
            values = 2 * joint[inside] if top == left else joint[inside]
            rows, columns = slice(top, top + _TILE), slice(left, left + _TILE)
            yield _PairTile(rows, columns, positions, values.astype(np.float32))


def _forces(points: Floats, tiles: list[_PairTile], alpha: float, attraction: float) -> tuple[Floats, float]:
    """Σ_j (attraction × P_ij − w_ij) u_ij (y_i − y_j) for each point, and Σ w_ij; u = 1 / (1 + d²/α)."""
    scaled = points / np.sqrt(alpha)
    squares, ones = (scaled**2).sum(axis=1, keepdims=True), np.ones((len(points), 1))
    # Single precision halves the time, but loses the distance between near points far from the origin.
    dtype: Any = np.float32 if squares.max() < _MAX_SINGLE_PRECISION_SQUARE else np.float64
    # A row of `left` times a row of `right` is 1 + d²/α.
    left = np.hstack([-2 * scaled, 1 + squares, ones]).astype(dtype)
    right = np.hstack([scaled, ones, squares]).astype(dtype)
    # With c_ij = (w_ij − attraction × P_ij) u_ij, one product with this gives Σ_j c_ij y_j and Σ_j c_ij.
    points_and_one = np.hstack([points, ones]).astype(dtype)
    sums, kernel_total, row_of_ones = np.zeros(points_and_one.shape), 0.0, np.ones(_TILE, dtype)
    for tile in tiles:
        on_diagonal = tile.rows == tile.columns
        tile_weight = 0.5 if on_diagonal else 1.0
        closeness = left[tile.rows] @ right[tile.columns].T
        np.divide(1, closeness, out=closeness)
        if on_diagonal:
            np.fill_diagonal(closeness, 0)
        kernel = closeness if alpha == 1 else closeness ** ((alpha + 1) / 2)
        kernel_total += 2 * tile_weight * float((kernel @ row_of_ones[: kernel.shape[1]]).sum())
        attractive = closeness.take(tile.positions) * tile.joint_probabilities * attraction
        coefficients = np.multiply(closeness, kernel, out=closeness)
        coefficients.ravel()[tile.positions] -= attractive
        sums[tile.rows] += tile_weight * (coefficients @ points_and_one[tile.columns])
        sums[tile.columns] += tile_weight * (coefficients.T @ points_and_one[tile.rows])
    weighted_points, weight_totals = sums[:, :-1], sums[:, -1:]
    return weighted_points - weight_totals * points, kernel_total


def _cross_entropy(points: Floats, graph: NeighbourGraph, alpha: float, kernel_total: float) -> float:
    """KL(P‖Q) plus the entropy of P, which is constant."""
    squares = ((points[graph.indices] - points[:, None]) ** 2).sum(axis=2)
    attraction = (alpha + 1) / 2 * (graph.probabilities * np.log1p(squares / alpha)).sum() / len(points)
    return float(attraction + np.log(kernel_total))
