"""A bicubic B-spline through log Z on a flat atlas. Its cost does not depend on the number of landmarks.

The coefficients are stored with a stream, so the grid that they stand on cannot change.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.hvis.atlas.normaliser import SecondOrder, bounding_box

MAX_SPLINE_ERROR = 0.01
"""In log Z. It was measured for this spacing of the knots, and holds over this range of α."""
_SPACING = 0.4  # In units of the kernel's width.
_MIN_ALPHA, _MAX_ALPHA = 0.3, 3

_KNOTS_BEFORE, _EXTRA_KNOTS = 2, 6  # Outside the bounding box: before its low corner, and in all.
_MAX_KNOTS, _MAX_KNOTS_PER_AXIS = 1_000_000, 2000  # Beyond these, fitting takes longer than it saves.
_PAIRS_PER_CHUNK = 100_000  # Of a knot and a landmark, so that temporaries stay in the cache.


class _Cubic(NamedTuple):
    """A segment's value and its first two derivatives, in units of the knots' spacing."""

    value: Floats
    slope: Floats
    curvature: Floats


@dataclass(frozen=True, eq=False)
class SplineNormaliser:
    """The result of `spline_coefficients`, and the low corner of the atlas's bounding box."""

    corner: Floats
    alpha: float
    coefficients: Floats

    def value(self, points: Floats) -> Floats:
        patch, (x, y) = self._patch(points)
        return _cubic(_cubic(patch, x).value, y).value

    def expand(self, points: Floats) -> SecondOrder:
        patch, (x, y) = self._patch(points)
        along_x = _cubic(patch, x)
        # Interpolating each along y gives its derivatives in y too.
        level, x_slope, x_curvature = (_cubic(part, y) for part in along_x)
        spacing = _knot_spacing(self.alpha)
        gradient = np.array([x_slope.value, level.slope]) / spacing
        hessian = np.array([[x_curvature.value, x_slope.slope], [x_slope.slope, level.curvature]])
        return SecondOrder(level.value, gradient, hessian / spacing**2)

    def _patch(self, points: Floats) -> tuple[Floats, Floats]:
        """The (4, 4, n) coefficients around each point, and its (2, n) position within its cell."""
        in_knots = (points - self.corner) / _knot_spacing(self.alpha) + _KNOTS_BEFORE
        cells = in_knots.astype(int)
        row, column = cells
        width, around = self.coefficients.shape[1], np.arange(-1, 3)
        flat_offsets = around[:, None, None] * width + around[:, None]
        patch = self.coefficients.take(row * width + column + flat_offsets)
        return patch.astype(float), in_knots - cells


def spline_coefficients(atlas: Floats, alpha: float) -> Floats | None:
    """Fit the spline, or return None for an atlas that is not flat, or is too wide for the kernel."""
    if atlas.shape[1] != 2 or not _MIN_ALPHA <= alpha <= _MAX_ALPHA:
        return None
    box, spacing = bounding_box(atlas), _knot_spacing(alpha)
    counts = np.ceil((box.high - box.low)[:, 0] / spacing) + _EXTRA_KNOTS
    if counts.prod() > _MAX_KNOTS or counts.max() > _MAX_KNOTS_PER_AXIS:
        return None
    x_knots, y_knots = (
        box.low[axis] + spacing * (np.arange(counts[axis]) - _KNOTS_BEFORE) for axis in (0, 1)
    )
    log_totals = np.log(_kernel_totals(x_knots, y_knots, atlas, alpha))
    return np.ascontiguousarray(_interpolating(_interpolating(log_totals).T).T, np.float32)


def _kernel_totals(x_knots: Floats, y_knots: Floats, atlas: Floats, alpha: float) -> Floats:
    """Z at each knot of the grid."""
    # 1 + d²/α is split into a term for each axis, with half of the 1 in each.
    x_terms = (0.5 + (x_knots[:, None] - atlas[:, 0]) ** 2 / alpha).astype(np.float32)
    y_terms = (0.5 + (y_knots[:, None] - atlas[:, 1]) ** 2 / alpha).astype(np.float32)
    totals, ones = np.empty((len(x_knots), len(y_knots))), np.ones(len(atlas), np.float32)
    chunk_size = max(_PAIRS_PER_CHUNK // len(atlas), 1)
    for start in range(0, len(y_knots), chunk_size):
        chunk = slice(start, start + chunk_size)
        for row, x_term in enumerate(x_terms):
            base = y_terms[chunk] + x_term
            kernel = np.divide(1, base, out=base) if alpha == 1 else base ** (-(alpha + 1) / 2)
            totals[row, chunk] = kernel @ ones
    return totals


def _knot_spacing(alpha: float) -> float:
    """The kernel's peak has the width √α for heavy tails, and tends to a Gaussian's as α grows."""
    squared_width = 2 * alpha / (alpha + 1) if alpha > 1 else alpha
    return float(_SPACING * np.sqrt(squared_width))


def _interpolating(values: Floats) -> Floats:
    """B-spline coefficients that interpolate along the first axis, with no curvature at the ends."""
    count = len(values)
    system = (4 * np.eye(count) + np.eye(count, k=1) + np.eye(count, k=-1)) / 6
    system[[0, -1]] = np.eye(count)[[0, -1]]
    return np.linalg.solve(system, values)


def _cubic(coefficients: Floats, fraction: Floats) -> _Cubic:
    """A uniform B-spline segment, from four coefficients along the first axis, as a Taylor series."""
    before, left, right, after = coefficients
    slope, curvature = (right - before) / 2, before - 2 * left + right
    curvature_change = (after - 2 * right + left - curvature) * fraction
    return _Cubic(
        value=left + curvature / 6 + fraction * (slope + fraction * (curvature / 2 + curvature_change / 6)),
        slope=slope + fraction * (curvature + curvature_change / 2),
        curvature=curvature + curvature_change,
    )
