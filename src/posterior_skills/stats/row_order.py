"""What the order of a table's rows shows: serial dependence, walkers, or that it was sorted.

A flattened ensemble looks like one excellent chain, because neighbouring rows come from different walkers.
Every function takes `columns`, (d, n), and looks at a bounded part of them, so it costs little on any size.
"""

import math

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.stats.density_fit import density_agreement
from posterior_skills.stats.quantiles import chi_square_quantile

_FEW_COLUMNS = 6  # Enough for what shows in every parameter at once.
_MAX_ROWS = 2**15
_MAX_NUMBERS, _FEWEST_ROWS = 2**18, 2**12  # Of a wide table, fewer rows are looked at, down to these.
_MIN_ROWS = 32
_MIN_STEPS = 4  # Of each walker, for it to be seen at all.
_SIGNIFICANCE = 6.0  # Standard errors. Thousands of lags are tried, and a false find changes the diagnostics.
_MIN_CORRELATION = 0.05  # Less than this between neighbours costs under a tenth of the effective size.
_MIN_TIME_AXIS = 16  # So short an axis is of chains, even if they are alike.
_CORNER = 256
_CLIP = 1.5  # Times the range from the 10th to the 90th percentile, which is 3.8σ of a normal.
_BLOCKS = 16
_FALSE_ALARM = 1e-6
_MIN_LOG_RATIO = 14.0  # Exceeded by chance for about one in a million of the lengths that are tried.
_ROUNDING = 1e-5  # Of a sum of squares in single precision.
_IN_BULK, _FAR_OUT = 1.5, 2.5  # In ranges from the 10th to the 90th percentile: 4σ and 6σ of a normal.
_MIN_CHAIN_ROWS = 40
_FAR_LAG = 16
_SMOOTH_PATH = 0.5  # The mean squared step over that at a far lag. It is 1 for independent draws.
# Half the mean squared step over the variance, which is also 1 for them. Order by density lowers it to a half
# for a parameter that peaks at its bound.
_MIN_INDEPENDENT_STEP = 0.35
# The width of the densest quarter of a posterior over that of the whole is 0.4 for two normal parameters, 0.1
# for two distant modes, and nearer 1 the more parameters there are.
_MIN_LATE_WIDTH, _MAX_LATE_WIDTH = 0.04, 0.9
_MAX_SHRINKAGE, _MAX_VOLUME_COLUMNS = 1.3, 20
_MIN_CLIMB = 0.25  # The rank correlation of row and density in each half. For a chain it is 0 ± 0.1 at most.


def bounded_scores(columns: Floats, most: int | None = _FEW_COLUMNS) -> Floats:
    """At `most` so many of the columns that vary, with zero mean, unit variance and no outliers or NaN."""
    centre, span = _centres_and_spans(columns)
    varied = np.flatnonzero((span > 0) & np.isfinite(span))
    chosen = varied if most is None else varied[:: math.ceil(len(varied) / most) or 1]
    with np.errstate(invalid="ignore", over="ignore"):
        scaled = (columns[chosen] - centre[chosen]) / span[chosen]
        scores = np.nan_to_num(np.clip(scaled, -_CLIP, _CLIP).astype(np.float32), copy=False)
    scores -= scores.mean(axis=1, keepdims=True)
    return np.asarray(scores / scores.std(axis=1, keepdims=True))


def _centres_and_spans(columns: Floats) -> tuple[Floats, Floats]:
    """Roughly the medians, and the ranges from the 10th to the 90th percentile, as (d, 1)."""
    sample = np.sort(columns[:, :: max(columns.shape[1] // 256, 1)], axis=1)
    low, centre, high = (sample[:, int(level * sample.shape[1]), None] for level in (0.1, 0.5, 0.9))
    with np.errstate(invalid="ignore", over="ignore"):
        return centre, high - low


def _row_budget(columns: Floats) -> int:
    return min(max(_MAX_NUMBERS // len(columns), _FEWEST_ROWS), _MAX_ROWS)


def interleaved_walkers(columns: Floats) -> int | None:
    """The number of walkers if rows cycle through them, as ``get_chain(flat=True)`` writes them.

    Rows are then more alike at that lag than at the lags beside it, or than their neighbours are.

    >>> steps = np.random.default_rng(0).standard_normal((100, 8)).cumsum(axis=0)
    >>> interleaved_walkers(steps.reshape(1, -1)), interleaved_walkers(steps.T.reshape(1, -1))
    (8, None)
    """
    scores = bounded_scores(columns[:, -_row_budget(columns) :], most=None)
    size = scores.shape[1]
    if not len(scores) or size < _MIN_ROWS:
        return None
    differences = _variograms(scores, size // _MIN_STEPS + 1)
    # An antithetic chain is like itself two steps on, but no more so than it is unlike its neighbour.
    neighbour = 1 - np.abs(1 - differences[:, 1:2])
    beside = np.minimum(np.minimum(differences[:, 1:-2], differences[:, 3:]), neighbour)
    with np.errstate(invalid="ignore", divide="ignore"):
        by_column = np.nan_to_num(1 - differences[:, 2:-1] / beside, neginf=0.0)
    likeness = by_column[by_column.max(axis=1).argmax()]  # They may show in one parameter only.
    least = max(_SIGNIFICANCE / math.sqrt(size), _MIN_CORRELATION)
    best = int(likeness.argmax()) + 2
    if likeness[best - 2] < least:
        return None
    # Walkers that hardly move are as alike at every multiple of their number.
    threshold = max(least, likeness[best - 2] / 2)
    return next(lag for lag in range(2, best + 1) if best % lag == 0 and likeness[lag - 2] >= threshold)


def _variograms(scores: Floats, max_lag: int) -> Floats:
    """Half the mean squared difference of each column's rows, at each lag from 0."""
    size, lags = scores.shape[1], np.arange(max_lag + 1)
    length = 2 ** (size + max_lag).bit_length()
    products = np.fft.irfft(np.square(np.abs(np.fft.rfft(scores, length))), length)[:, : max_lag + 1]
    squares = np.pad(np.cumsum(np.square(scores), axis=1, dtype=float), ((0, 0), (1, 0)))
    totals = squares[:, size - lags] + squares[:, size, None] - squares[:, lags] - 2 * products
    return np.asarray(np.maximum(totals, _ROUNDING * size) / (2 * (size - lags)))


def concatenated_walkers(columns: Floats) -> int | None:
    """The number of equally long chains if one follows another, told by the jumps where they meet.

    The share of all moves that are as long as a given one is uniform by chance, and small at each join.
    Rejected proposals are left out of that share, since they may come at regular rows.

    >>> steps = np.random.default_rng(0).standard_normal((8, 200)).cumsum(axis=1)
    >>> concatenated_walkers(steps.reshape(1, -1)), concatenated_walkers(steps.reshape(1, -1).cumsum(axis=1))
    (8, None)
    """
    size = columns.shape[1]
    counts = [count for count in _divisors(size) if count > 2 and size // count >= 2 * _MIN_STEPS]
    if not counts or size < _MIN_ROWS:
        return None
    # An odd stride, so that the usual steps are not all at joins.
    usual = np.arange(1, size, (size // _MAX_ROWS) | 1)
    joins = [np.arange(1, count)[: _MAX_ROWS // len(counts)] * (size // count) for count in counts]
    rows = np.concatenate([usual, *joins])
    scores = bounded_scores(np.concatenate([columns[:, rows], columns[:, rows - 1]], axis=1))
    jumps = np.square(scores[:, : len(rows)] - scores[:, len(rows) :]).sum(axis=0)
    ordered = np.sort(jumps[: len(usual)])
    ordered = ordered[ordered > 0]
    as_long = len(ordered) - np.searchsorted(ordered, jumps[len(usual) :]) + 1
    neg_log_p = np.log((len(ordered) + 1) / as_long)
    ratios = []
    for part in np.split(neg_log_p, np.cumsum(list(map(len, joins)))[:-1]):
        mean = max(float(part.mean()), 1.0)  # Each is exponential with mean 1 by chance.
        ratios.append(len(part) * (mean - 1 - math.log(mean)))
    return counts[int(np.argmax(ratios))] if max(ratios) > _MIN_LOG_RATIO else None


def restarts(columns: Floats) -> Integers:
    """The rows at which chains of any length begin after the first, if all start far out and come back.

    >>> chain = 30 * 0.8 ** np.arange(100) + np.random.default_rng(0).standard_normal(100)
    >>> restarts(np.concatenate([chain, chain[:70], chain])[None])
    array([100, 170])
    """
    centre, span = _centres_and_spans(columns)
    with np.errstate(invalid="ignore", over="ignore"):
        watched = np.flatnonzero((span > 0) & (np.abs(columns[:, :1] - centre) > _FAR_OUT * span))
        if not watched.size:
            return np.empty(0, dtype=np.intp)
        distance = (np.abs(columns[watched] - centre[watched]) / span[watched]).max(axis=0)
    # A lone draw from a heavy tail is followed by one in the bulk.
    leaves = (distance[:-2] < _IN_BULK) & (distance[1:-1] > _FAR_OUT) & (distance[2:] > _IN_BULK)
    rows = np.flatnonzero(leaves) + 1
    return rows if np.diff(rows, prepend=0, append=len(distance)).min() >= _MIN_CHAIN_ROWS else rows[:0]


def _divisors(number: int) -> list[int]:
    small = [divisor for divisor in range(1, math.isqrt(number) + 1) if number % divisor == 0]
    return sorted({*small, *(number // divisor for divisor in small)})


def is_serially_dependent(columns: Floats) -> bool:
    """Whether neighbouring rows are alike, or the level changes along the table."""
    size = columns.shape[1]
    if size < _MIN_ROWS:
        return False
    late = bounded_scores(columns[:, -_row_budget(columns) :], most=None)
    correlations = (late[:, 1:] * late[:, :-1]).mean(axis=1)
    if (correlations > max(_SIGNIFICANCE / math.sqrt(late.shape[1]), _MIN_CORRELATION)).any():
        return True
    spread = bounded_scores(columns[:, :: math.ceil(size / _row_budget(columns))], most=None)
    length = spread.shape[1] // _BLOCKS
    means = spread[:, : length * _BLOCKS].reshape(len(spread), _BLOCKS, length).mean(axis=2)
    statistics = length * np.square(means).sum(axis=1)
    return bool((statistics > chi_square_quantile(1 - _FALSE_ALARM, _BLOCKS - 1)).any())


def is_smooth_path(columns: Floats) -> bool:
    """Whether every column takes small steps, as a Markov chain or an optimiser does.

    A step is compared with the distance gone in several, since a trend alone makes steps small beside the
    whole range.
    """
    scores = bounded_scores(columns[:, -_MAX_ROWS:])
    if not len(scores) or scores.shape[1] < _MIN_ROWS:
        return False
    return bool((_mean_square_step(scores, 1) < _SMOOTH_PATH * _mean_square_step(scores, _FAR_LAG)).all())


def _mean_square_step(scores: Floats, lag: int) -> Floats:
    return np.asarray(np.square(scores[:, lag:] - scores[:, :-lag]).mean(axis=1))


def closes_in_on_peak(columns: Floats) -> bool:
    """Whether independent rows lie ever nearer the peak of their own density, as nested samplers order them.

    A chain does so only during its burn-in, or in small steps. An optimiser's population shrinks to a point.
    """
    if columns.shape[1] < 4 * _MIN_ROWS:
        return False
    columns = columns[:, :: math.ceil(columns.shape[1] / _MAX_ROWS)]
    scores, size = bounded_scores(columns), columns.shape[1]
    if not len(scores) or (_mean_square_step(scores, 1) / 2 < _MIN_INDEPENDENT_STEP).any():
        return False
    if not _MIN_LATE_WIDTH < scores[:, -size // 4 :].std(axis=1).min() < _MAX_LATE_WIDTH:
        return False
    halves = np.array_split(columns, 2, axis=1)
    found = (density_agreement(half, np.arange(half.shape[1], dtype=float)) for half in halves)
    return all(each is not None and each[0] > _MIN_CLIMB for each in found)


def shrinks_like_dead_points(columns: Floats) -> bool:
    """Whether rows in order of likelihood fill a volume that shrinks too fast for equally weighted draws.

    From the densest three quarters of a normal posterior to the densest quarter, the log volume falls by
    about √d, and by up to twice that for a funnel or two modes. Dead points lose a fixed share at each row.
    """
    scores = bounded_scores(columns[:, :: math.ceil(columns.shape[1] / _MAX_ROWS)], most=_MAX_VOLUME_COLUMNS)
    count, quarter = len(scores), scores.shape[1] // 4
    if not count or quarter < 4 * count:
        return False
    # Either end may be the peak. A floor keeps a column that follows from the others out of the volume.
    floor = _ROUNDING * np.eye(count)
    parts = (scores[:, quarter:], scores[:, -quarter:], scores[:, :-quarter], scores[:, :quarter])
    late, last, early, first = (np.linalg.slogdet(np.cov(part) + floor)[1] / 2 for part in parts)
    return bool(max(late - last, early - first) > 1 + _MAX_SHRINKAGE * math.sqrt(count))


def is_sorted(values: Floats) -> bool:
    """Whether values that mostly differ never fall, or never rise."""
    ends = values[:: max(len(values) // 64, 1)]
    if len(values) < _MIN_ROWS or not ((ends[1:] >= ends[:-1]).all() or (ends[1:] <= ends[:-1]).all()):
        return False
    is_monotonic = (values[1:] >= values[:-1]).all() or (values[1:] <= values[:-1]).all()
    return bool(is_monotonic and 2 * len(np.unique(ends)) > len(ends))


def time_axis(draws: Floats) -> int | None:
    """Which of the first two axes of (a, b, d) draws is the steps of chains; None if neither shows it."""
    if min(draws.shape[:2]) < _MIN_TIME_AXIS:
        return None
    corner = draws[:_CORNER, :_CORNER, :: max(draws.shape[2] // _FEW_COLUMNS, 1)]
    scores = bounded_scores(corner.reshape(-1, corner.shape[2]).T)
    if not len(scores):
        return None
    scores = scores.reshape(len(scores), *corner.shape[:2])
    along_first, along_second = (float(np.square(np.diff(scores, axis=axis)).mean()) for axis in (1, 2))
    likeness = 1 - min(along_first, along_second) / max(along_first, along_second)
    if likeness < max(_SIGNIFICANCE / math.sqrt(scores[0].size), _MIN_CORRELATION):
        return None
    return 0 if along_first < along_second else 1


def repeated_share(columns: Floats) -> float:
    """The share of rows that repeat the one before."""
    late = columns[:, -_MAX_ROWS:]
    return float((late[:, 1:] == late[:, :-1]).all(axis=0).mean()) if late.shape[1] > 1 else 0.0


def walker_labels(size: int, count: int, interleaved: bool) -> Integers:
    """The walker of each of `size` rows."""
    rows = np.arange(size, dtype=np.int32)
    return rows % count if interleaved else rows // (size // count)
