"""Whether rows are in order of their density, and then whether they can be equally weighted draws."""

import math

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.density_fit import density_agreement
from posterior_skills.stats.order.scores import (
    MAX_ROWS,
    MIN_ROWS,
    SINGLE_ROUNDING,
    bounded_scores,
    mean_square_step,
)
from posterior_skills.stats.quantiles import chi_square_quantile

_ROWS_AT_A_GLANCE = 64
# Half the mean squared step over the variance, which is 1 for independent draws. Order by density lowers it
# to a half for a parameter that peaks at its bound.
_MIN_INDEPENDENT_STEP = 0.35
# The width of the densest quarter of a posterior over that of the whole is 0.4 for two normal parameters, 0.1
# for two distant modes, and nearer 1 the more parameters there are.
_MIN_LATE_WIDTH, _MAX_LATE_WIDTH = 0.04, 0.9
_MIN_CLIMB = 0.25  # The rank correlation of row and density in each half. For a chain it is 0 ± 0.1 at most.
_MAX_SHRINKAGE, _MAX_VOLUME_COLUMNS = 1.3, 20
_MAX_TAIL_RATIO = 3.0  # A funnel has 1.5, and the dead points of two normal parameters have 7 or more.
_NORMAL_95TH_PERCENTILE = 1.645


def is_sorted(values: Floats) -> bool:
    """Whether values that mostly differ never fall, or never rise."""
    ends = values[:: max(len(values) // _ROWS_AT_A_GLANCE, 1)]
    if len(values) < MIN_ROWS or not ((ends[1:] >= ends[:-1]).all() or (ends[1:] <= ends[:-1]).all()):
        return False
    is_monotonic = (values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all()
    return bool(is_monotonic and 2 * len(set(ends.tolist())) > len(ends))


def closes_in_on_peak(columns: Floats) -> bool:
    """Whether independent rows lie ever nearer the peak of their own density, as nested samplers order them.

    A chain does so only during its burn-in, or in small steps. An optimiser's population shrinks to a point.
    """
    if columns.shape[1] < 4 * MIN_ROWS:
        return False
    columns = columns[:, :: math.ceil(columns.shape[1] / MAX_ROWS)]
    scores, size = bounded_scores(columns), columns.shape[1]
    if not len(scores) or (mean_square_step(scores, 1) / 2 < _MIN_INDEPENDENT_STEP).any():
        return False
    late_widths = scores[:, -size // 4 :].std(axis=1)
    if late_widths.min() < _MIN_LATE_WIDTH or late_widths.mean() > _MAX_LATE_WIDTH:
        return False
    halves = np.array_split(columns, 2, axis=1)
    found = (density_agreement(half, np.arange(half.shape[1], dtype=float)) for half in halves)
    return all(each is not None and each[0] > _MIN_CLIMB for each in found)


def shrinks_like_dead_points(columns: Floats) -> bool:
    """Whether rows in order of likelihood fill a volume that shrinks too fast for equally weighted draws.

    From the densest three quarters of a normal posterior to the densest quarter, the log volume falls by
    about √d, and by up to twice that for a funnel or two modes. Dead points lose a fixed share at each row.
    """
    scores = bounded_scores(columns[:, :: math.ceil(columns.shape[1] / MAX_ROWS)], most=_MAX_VOLUME_COLUMNS)
    count, quarter = len(scores), scores.shape[1] // 4
    if not count or quarter < 4 * count:
        return False
    # Either end may be the peak. A floor keeps a column that follows from the others out of the volume.
    floor = SINGLE_ROUNDING * np.eye(count)
    parts = (scores[:, quarter:], scores[:, -quarter:], scores[:, :-quarter], scores[:, :quarter])
    late, last, early, first = (np.linalg.slogdet(np.cov(part) + floor)[1] / 2 for part in parts)
    return bool(max(late - last, early - first) > 1 + _MAX_SHRINKAGE * math.sqrt(count))


def spreads_like_dead_points(log_density: Floats, dimension: int) -> bool:
    """Whether log densities reach too far down for equally weighted draws, whose −2 ln p is about a χ².

    The upper half tells the degrees of freedom, since the table may not hold every parameter.
    """
    low, median, high = np.quantile(np.nan_to_num(log_density), [0.05, 0.5, 0.95])
    with np.errstate(over="ignore"):
        freedom = max(dimension, 2 * np.square((high - median) / _NORMAL_95TH_PERCENTILE))
    if not math.isfinite(freedom):
        return True
    expected = (chi_square_quantile(0.95, freedom) - chi_square_quantile(0.5, freedom)) / 2
    return bool(median - low > _MAX_TAIL_RATIO * expected)
