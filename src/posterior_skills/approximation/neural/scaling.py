"""Bringing columns of any scale, skew or tail to about unit spread."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers

MAX_SCALED = 50.0  # Standard deviations. Farther values are clipped, so that no network overflows.
SKEW_RATIO = 2  # A column is skewed if its upper tail is this many times as long as its lower one.
HEAVY_TAIL_RATIO = 12  # Of the central 98% to the interquartile range. A normal has 3.4, a Cauchy 32.
OUTLIER_RATIO = 5  # Of the whole range to the central 98%.
LINEAR_SOFTENING = 100  # A softening of so many ranges leaves asinh a straight line.
MAX_DISTINCT_SHARE = 0.7  # The values on a grid must repeat.
MAX_GRID_GAP, GRID_TOLERANCE = 100, 0.02  # In grid steps. Larger gaps are too inexact to test.


@dataclass(frozen=True)
class Scaling:
    """Each kept column becomes (asinh((x − origin) / softening) − mean) / sd.

    A small softening makes that a logarithm and a large one a straight line, and it is defined for any x.

    Attributes
    ----------
    kept
        Indices of the columns in use. Every other array has one entry for each.
    grid_step
        The spacing of a column that takes evenly spaced values, such as counts; else 0.
    minimum, maximum
        The extremes among the rows that it was fitted to.
    """

    kept: Integers
    origin: Floats
    softening: Floats
    mean: Floats
    sd: Floats
    grid_step: Floats
    minimum: Floats
    maximum: Floats

    def __call__(self, x: Floats) -> Floats:
        """From whole rows of x (n, dx) to their kept columns, scaled, (m, n)."""
        return self.scale_kept(x[:, self.kept])

    def scale_kept(self, values: Floats) -> Floats:
        """From values of the kept columns (n, m) to float32 (m, n)."""
        return np.ascontiguousarray(self.scale_rows(values).T)

    def scale_rows(self, values: Floats) -> Floats:
        """The same, but still in rows, (n, m). Gaps stay NaN."""
        with np.errstate(over="ignore"):
            scaled = values - self.origin
            scaled /= self.softening
            np.arcsinh(scaled, out=scaled)
            scaled -= self.mean
            scaled /= self.sd
        return scaled.clip(-MAX_SCALED, MAX_SCALED, out=scaled).astype(np.float32)


class _ColumnScaling(NamedTuple):
    origin: float
    softening: float
    mean: float
    sd: float
    grid_step: float
    minimum: float
    maximum: float


def varying_columns(x: Floats) -> Integers:
    """The indices of the columns of x (n, dx) that are not constant, gaps aside."""
    return np.flatnonzero(np.fmin.reduce(x, axis=0) < np.fmax.reduce(x, axis=0))


def fit_scaling(x: Floats, kept: Integers, shared: bool = False) -> Scaling:
    """Fit to the kept columns of x (n, dx), none constant; if `shared`, one scaling for them all."""
    if shared:
        columns = [_fit_column(x[:, kept])] * len(kept)
    else:
        columns = [_fit_column(x[:, index]) for index in kept]
    arrays = {
        name: np.array([getattr(column, name) for column in columns], float)
        for name in _ColumnScaling._fields
    }
    return Scaling(kept, **arrays)


def joined(scalings: Sequence[Scaling]) -> Scaling:
    """One scaling for the columns of several, in their order."""
    names = [field.name for field in fields(Scaling)]
    return Scaling(**{name: np.concatenate([getattr(part, name) for part in scalings]) for name in names})


def _fit_column(values: Floats) -> _ColumnScaling:
    ordered = np.sort(values[~np.isnan(values)]).astype(float)
    origin, softening = _origin_and_softening(ordered)
    limit = 1e200 * softening  # So that the division cannot overflow.
    transformed = np.arcsinh((ordered - origin).clip(-limit, limit) / softening)
    mean, sd = transformed.mean(), transformed.std()
    return _ColumnScaling(origin, softening, mean, sd, _grid_step(ordered), ordered[0], ordered[-1])


def _origin_and_softening(ordered: Floats) -> tuple[float, float]:
    """For a sorted column: a logarithm if it is skewed, compressed tails if heavy, else a straight line."""
    ranks = (np.array([0, 0.01, 0.25, 0.5, 0.75, 0.99, 1]) * (len(ordered) - 1)).round().astype(int)
    minimum, q01, q25, median, q75, q99, maximum = ordered[ranks]

    is_skewed = q99 - median > SKEW_RATIO * (median - q01)
    starts_near_zero = 0 <= minimum < 0.5 * max(median, q99 / 10)  # Else a logarithm would change little.
    if is_skewed and starts_near_zero:
        # Exact zeros then lie about as far below the smallest positive value as the next count above it.
        softening = minimum if minimum > 0 else 2 * ordered[ordered > 0][0]
        return 0.0, max(softening, 1e-12 * q99)

    spread = q75 - q25
    if spread == 0:  # Most values are the same.
        spread = np.median(np.abs(ordered[ordered != median] - median))
    central_range = q99 - q01
    if central_range > HEAVY_TAIL_RATIO * spread:
        return median, spread
    width = central_range if central_range > 0 else spread
    has_outliers = maximum - minimum > OUTLIER_RATIO * central_range
    return median, width if has_outliers else LINEAR_SOFTENING * width


def _grid_step(ordered: Floats) -> float:
    """The spacing of a sorted column's values if they lie on a grid and repeat, else 0."""
    gaps = np.diff(ordered)
    gaps = gaps[gaps > 0]
    step = float(gaps.min())
    multiples = gaps[gaps < MAX_GRID_GAP * step] / step
    repeats = len(gaps) < MAX_DISTINCT_SHARE * len(ordered)
    mostly_testable = len(multiples) > 0.5 * len(gaps)
    whole = np.abs(multiples - multiples.round()).max() < GRID_TOLERANCE
    return step if repeats and mostly_testable and whole else 0.0
