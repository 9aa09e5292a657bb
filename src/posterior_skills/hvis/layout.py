"""Lay out landmarks by t-SNE with exact repulsion, and align one layout onto another."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.hvis.settings import Settings

TILE = 256


class _Tile(NamedTuple):
    """A square of the upper triangle of pairs, with the flat positions and values of P inside it."""

    rows: slice
    columns: slice
    positions: Integers
    joint: Floats


def lay_out(
    neighbours: Integers, rows: Floats, start: Floats, settings: Settings, exaggerate: bool
) -> Floats:
    """Minimise KL(P‖Q), with P_ij = (p_j|i + p_i|j) / 2L and Q_ij ∝ (1 + ‖y_i − y_j‖²/α)^(−(α+1)/2).

    Parameters
    ----------
    neighbours, rows
        Each landmark's best others and their probabilities, of shape (L, width).
    start
        Coordinates to start from, of shape (L, d).
    exaggerate
        Whether to begin with strong attraction, as a start from noise needs.
    """
    tiles, points = list(_tiles(neighbours, rows)), start - start.mean(axis=0)
    velocity, gains = np.zeros_like(points), np.ones_like(points)
    early = settings.max_its // 5 if exaggerate else 0
    total = _forces(points, tiles, settings.alpha, 0.0)[1]
    loss = np.inf
    for step in range(settings.max_its):
        exaggeration, momentum = (
            (settings.early_exaggeration, 0.5) if step < early else (1.0, settings.momentum)
        )
        forces, new_total = _forces(points, tiles, settings.alpha, exaggeration * total)
        gradient = 2 * (settings.alpha + 1) / settings.alpha * forces / total
        total = new_total
        gains = np.maximum(np.where(gradient * velocity < 0, gains + 0.2, gains * 0.8), 0.01)
        rate = settings.eta or len(points) / (4 * exaggeration) * min(
            2 * settings.alpha / (settings.alpha + 1), 1
        )
        velocity = momentum * velocity - rate * gains * gradient
        velocity *= 5 / np.maximum(np.linalg.norm(velocity, axis=1, keepdims=True), 5)
        points = points + velocity - velocity.mean(axis=0)
        if step > early and step % 50 == 0:
            before, loss = loss, _loss(points, neighbours, rows, settings.alpha, total)
            if abs(before - loss) <= settings.tol * abs(loss):
                break
    return np.asarray(points)


def smoothed_start(neighbours: Integers, rows: Floats, dimensions: int, rng: np.random.Generator) -> Floats:
    """Small noise, smoothed over the neighbour graph so that clusters start whole."""
    points = rng.normal(size=(len(rows), dimensions))
    for _ in range(15):
        points = np.einsum("ln,lnd->ld", rows, points[neighbours])
        points = (points - points.mean(axis=0)) / np.maximum(points.std(axis=0), 1e-300)
    return np.asarray(1e-2 * points + 1e-4 * rng.normal(size=points.shape))


def _tiles(neighbours: Integers, rows: Floats) -> Iterator[_Tile]:
    count = len(rows)
    own = np.arange(count)[:, None]
    pairs, where = np.unique(
        np.minimum(own, neighbours) * count + np.maximum(own, neighbours), return_inverse=True
    )
    joint = np.bincount(where.ravel(), rows.ravel()) / (2 * count)
    first, second = np.divmod(pairs, count)
    for top in range(0, count, TILE):
        band = slice(*np.searchsorted(first, [top, top + TILE]))
        for left in range(top, count, TILE):
            inside = band.start + np.flatnonzero(second[band] // TILE == left // TILE)
            positions = (first[inside] - top) * min(TILE, count - left) + second[inside] - left
            # A tile on the diagonal holds each pair twice and is counted half, but P is in only one triangle.
            weights = joint[inside] * (2 if top == left else 1)
            yield _Tile(
                slice(top, top + TILE), slice(left, left + TILE), positions, weights.astype(np.float32)
            )


def _forces(points: Floats, tiles: list[_Tile], alpha: float, attraction: float) -> tuple[Floats, float]:
    """Σ_j (attraction × P_ij − w_ij) u_ij (y_i − y_j) for each point, and Σ w_ij.

    The caller passes the last step's Σ w in ``attraction``, so one pass over the pairs gives both forces.
    """
    scaled = points / np.sqrt(alpha)
    norms, ones = (scaled**2).sum(axis=1, keepdims=True), np.ones((len(points), 1))
    # Single precision halves the time, but loses the distance between near points far from the origin.
    dtype: Any = np.float32 if norms.max() < 3e4 else np.float64
    left = np.hstack([-2 * scaled, 1 + norms, ones]).astype(dtype)
    right = np.hstack([scaled, ones, norms]).astype(dtype)
    padded, unit = np.hstack([points, ones]).astype(dtype), np.ones(TILE, dtype)
    sums, total = np.zeros(padded.shape), 0.0
    for rows, columns, positions, joint in tiles:
        near = left[rows] @ right[columns].T
        np.divide(1, near, out=near)
        share = 0.5 if rows == columns else 1.0
        if rows == columns:
            np.fill_diagonal(near, 0)
        kernel = near if alpha == 1 else near ** ((alpha + 1) / 2)
        total += 2 * share * float((kernel @ unit[: near.shape[1]]).sum())
        pull = near.take(positions) * joint * attraction
        near *= kernel
        near.ravel()[positions] -= pull
        sums[rows] += share * (near @ padded[columns])
        sums[columns] += share * (near.T @ padded[rows])
    return sums[:, :-1] - sums[:, -1:] * points, total


def _loss(points: Floats, neighbours: Integers, rows: Floats, alpha: float, total: float) -> float:
    """KL(P‖Q) plus the entropy of P."""
    squares = ((points[neighbours] - points[:, None]) ** 2).sum(axis=2)
    return float((alpha + 1) / 2 * (rows * np.log1p(squares / alpha)).sum() / len(rows) + np.log(total))


class Alignment(NamedTuple):
    """A layout moved onto an older one, the factor it was scaled by, and the RMS distance that remains."""

    points: Floats
    scale: float
    residual: float


def align(new: Floats, old: Floats) -> Alignment:
    """Rotate, reflect, scale and shift ``new`` as near to ``old`` as it goes (similarity Procrustes).

    >>> old = np.array([[0.0, 0.0], [2.0, 0.0], [0.0, 1.0]])
    >>> moved = align(4 * old[:, ::-1] + 7, old)
    >>> round(moved.scale, 9), round(moved.residual, 9)
    (0.25, 0.0)
    """
    centred = new - new.mean(axis=0)
    left, singular, right = np.linalg.svd(centred.T @ (old - old.mean(axis=0)))
    scale = float(singular.sum() / max((centred**2).sum(), 1e-300))
    points = scale * centred @ left @ right + old.mean(axis=0)
    return Alignment(points, scale, float(np.sqrt(((points - old) ** 2).sum(axis=1).mean())))
