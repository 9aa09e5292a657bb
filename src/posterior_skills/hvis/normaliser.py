"""log Z(y) = log Σ_j w(y, a_j) over the atlas, with its gradient and Hessian: exactly, or from a spline.

Points are stored one axis to a row, as (d, n), so that NumPy's inner loops are long.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats

SPACING = 0.4
"""Between the spline's knots, in units of the kernel's width. It keeps the error in log Z below 0.01."""
MOST_KNOTS = 1_000_000


class Taylor(NamedTuple):
    """A function at n points: values (n,), gradients (d, n) and Hessians (d, d, n)."""

    value: Floats
    gradient: Floats
    hessian: Floats


def bounds(atlas: Floats) -> tuple[Floats, Floats]:
    """The box, a little larger than an (L, d) atlas, that no placed point leaves. Each has shape (d, 1)."""
    low, high = atlas.min(axis=0)[:, None], atlas.max(axis=0)[:, None]
    margin = 0.03 * (high - low).max()
    return low - margin, high + margin


def squared_lengths(vectors: Floats) -> Floats:
    """Sum squares over the first axis, in an order that does not depend on the other axes."""
    total: Floats = vectors[0] * vectors[0]
    for part in vectors[1:]:
        total += part * part
    return total


def kernel_sums(
    gaps: Floats, near: Floats, weights: Floats, pull: float, bend: float
) -> tuple[Floats, Floats]:
    """pull Σ c u r and pull Σ c u (I − bend u r rᵀ), for (d, n, m) gaps r, u = near, c = weights."""
    first = weights * near
    bent = gaps * (first * near)
    hessian = np.empty((len(gaps), len(gaps), len(near)))
    diagonal = first.sum(axis=1)
    for row in range(len(gaps)):
        for column in range(row + 1):
            hessian[row, column] = hessian[column, row] = -bend * np.vecdot(bent[row], gaps[column])
        hessian[row, row] += diagonal
    return pull * np.vecdot(gaps, first), pull * hessian


@dataclass(frozen=True)
class ExactNormaliser:
    """Sums over all of an (L, d) atlas for each point."""

    atlas: Floats
    alpha: float

    def value(self, points: Floats) -> Floats:
        """log Z alone."""
        return np.concatenate([self._terms(part)[3] for part in self._parts(points)])

    def __call__(self, points: Floats) -> Taylor:
        parts = zip(*map(self._expand, self._parts(points)), strict=True)
        return Taylor(*(np.concatenate(part, axis=-1) for part in parts))

    def _parts(self, points: Floats) -> list[Floats]:
        return np.array_split(points, 1 + points.shape[1] * len(self.atlas) // 16_000, axis=1)

    def _terms(self, points: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        gaps = points[:, :, None] - np.ascontiguousarray(self.atlas.T)[:, None]
        near = self.alpha / (self.alpha + squared_lengths(gaps))
        peak = near.max(axis=1, keepdims=True)
        kernel = near / peak if self.alpha == 1 else (near / peak) ** ((self.alpha + 1) / 2)
        total = kernel.sum(axis=1, keepdims=True)
        return gaps, near, kernel / total, (np.log(total) + (self.alpha + 1) / 2 * np.log(peak))[:, 0]

    def _expand(self, points: Floats) -> Taylor:
        gaps, near, shares, value = self._terms(points)
        alpha = self.alpha
        gradient, hessian = kernel_sums(gaps, near, shares, -(alpha + 1) / alpha, (alpha + 3) / alpha)
        return Taylor(value, gradient, hessian - gradient * gradient[:, None])


@dataclass(frozen=True)
class SplineNormaliser:
    """A bicubic spline through log Z, for a flat atlas. Its cost does not depend on the landmarks."""

    corner: Floats
    alpha: float
    coefficients: Floats

    def value(self, points: Floats) -> Floats:
        """log Z alone."""
        patch, fractions = self._patch(points)
        return _cubic(_cubic(patch, fractions[0])[0], fractions[1])[0]

    def __call__(self, points: Floats) -> Taylor:
        patch, fractions = self._patch(points)
        flat, sloped, curved = (_cubic(along, fractions[1]) for along in _cubic(patch, fractions[0]))
        step = _step(self.alpha)
        hessian = np.array([[curved[0], sloped[1]], [sloped[1], flat[2]]]) / step**2
        return Taylor(flat[0], np.array([sloped[0], flat[1]]) / step, hessian)

    def _patch(self, points: Floats) -> tuple[Floats, Floats]:
        """The 4 × 4 coefficients around each point, and its place in its cell."""
        places = (points - self.corner) / _step(self.alpha) + 2
        cells = places.astype(int)
        width = self.coefficients.shape[1]
        offsets = np.arange(-1, 3)[:, None, None] * width + np.arange(-1, 3)[:, None]
        return self.coefficients.take(cells[0] * width + cells[1] + offsets).astype(float), places - cells


def spline_coefficients(atlas: Floats, alpha: float) -> Floats | None:
    """Fit the spline, or return None for an atlas that is not flat, or too wide for the kernel."""
    low, high = bounds(atlas)
    step = _step(alpha)
    counts = np.ceil((high - low)[:, 0] / step) + 6
    if atlas.shape[1] != 2 or counts.prod() > MOST_KNOTS or counts.max() > 2000 or not 0.3 <= alpha <= 3:
        return None
    across, down = (
        (
            0.5 + (low[axis] + step * (np.arange(counts[axis])[:, None] - 2) - atlas[:, axis]) ** 2 / alpha
        ).astype(np.float32)
        for axis in range(2)
    )
    sums, ones = np.empty((len(across), len(down))), np.ones(len(atlas), np.float32)
    band = max(100_000 // len(atlas), 1)
    for start in range(0, len(down), band):
        for row, squares in enumerate(across):
            near = down[start : start + band] + squares
            kernel = np.divide(1, near, out=near) if alpha == 1 else near ** (-(alpha + 1) / 2)
            sums[row, start : start + band] = kernel @ ones
    return np.ascontiguousarray(_through(_through(np.log(sums)).T).T, np.float32)


def _step(alpha: float) -> float:
    return float(SPACING * np.sqrt(2 * alpha / (alpha + 1) if alpha > 1 else alpha))


def _through(values: Floats) -> Floats:
    """B-spline coefficients that interpolate along the first axis, with no curvature at the ends."""
    count = len(values)
    system = (4 * np.eye(count) + np.eye(count, k=1) + np.eye(count, k=-1)) / 6
    system[[0, -1]] = np.eye(count)[[0, -1]]
    return np.linalg.solve(system, values)


def _cubic(knots: Floats, fraction: Floats) -> tuple[Floats, Floats, Floats]:
    """A B-spline segment and its two derivatives, from four coefficients along the first axis."""
    before, left, right, after = knots
    slope, curve = (right - before) / 2, before - 2 * left + right
    change = (after - 2 * right + left - curve) * fraction
    value = left + curve / 6 + fraction * (slope + fraction * (curve / 2 + change / 6))
    return value, slope + fraction * (curve + change / 2), curve + change
