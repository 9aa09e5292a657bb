"""Finding the chains or walkers of a flattened run.

A flattened ensemble looks like one excellent chain, because neighbouring rows come from different walkers.
"""

import math

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.stats.order.scores import (
    FEW_COLUMNS,
    MAX_ROWS,
    MIN_ROWS,
    SINGLE_ROUNDING,
    bounded_scores,
    centres_and_spans,
    least_correlation,
    row_budget,
)

_MIN_STEPS = 4  # Of each walker, for it to be seen at all.
_MIN_LOG_RATIO = 14.0  # Exceeded by chance for about one in a million of the lengths that are tried.
_IN_BULK, _FAR_OUT = 1.5, 2.5  # In ranges from the 10th to the 90th percentile: 4σ and 6σ of a normal.
_START_ROWS = 3
_MIN_CHAIN_ROWS = 40  # No burn-in is cut from a shorter chain.
_MIN_TIME_AXIS = 16  # So short an axis is of chains, even if they are alike.
_CORNER = 256  # The steps and walkers of a stack that are looked at.


def interleaved_walkers(columns: Floats) -> int | None:
    """The number of walkers if rows cycle through them, as ``get_chain(flat=True)`` writes them.

    Rows are then more alike at that lag than at the lags beside it, or than their neighbours are.

    >>> steps = np.random.default_rng(0).standard_normal((100, 8)).cumsum(axis=0)
    >>> interleaved_walkers(steps.reshape(1, -1)), interleaved_walkers(steps.T.reshape(1, -1))
    (8, None)
    """
    scores = bounded_scores(columns[:, -row_budget(columns) :], most=None)
    size = scores.shape[1]
    if not len(scores) or size < MIN_ROWS:
        return None
    differences = _variograms(scores, size // _MIN_STEPS + 1)
    # An antithetic chain is like itself two steps on, but no more so than it is unlike its neighbour.
    neighbour = 1 - np.abs(1 - differences[:, 1:2])
    beside = np.minimum(np.minimum(differences[:, 1:-2], differences[:, 3:]), neighbour)
    with np.errstate(invalid="ignore", divide="ignore"):
        by_column = np.nan_to_num(1 - differences[:, 2:-1] / beside, neginf=0.0)
    # Where the scatter changes along the table, fewer rows count, and chance gives larger peaks.
    by_column /= np.sqrt(np.maximum(np.square(scores[:, 1:] * scores[:, :-1]).mean(axis=1, keepdims=True), 1))
    likeness = by_column[by_column.max(axis=1).argmax()]  # They may show in one parameter only.
    likeness = np.concatenate([[0, 0], likeness])  # By lag, of which 0 and 1 are no candidates.
    least = least_correlation(size)
    best = int(likeness.argmax())
    if likeness[best] < least:
        return None
    # Walkers that hardly move are as alike at every multiple of their number.
    threshold = max(least, likeness[best] / 2)
    return next(lag for lag in range(2, best + 1) if best % lag == 0 and likeness[lag] >= threshold)


def _variograms(scores: Floats, max_lag: int) -> Floats:
    """Half the mean squared difference of each column's rows, at each lag from 0."""
    size, lags = scores.shape[1], np.arange(max_lag + 1)
    length = 2 ** (size + max_lag).bit_length()
    products = np.fft.irfft(np.square(np.abs(np.fft.rfft(scores, length))), length)[:, : max_lag + 1]
    squares = np.pad(np.cumsum(np.square(scores), axis=1, dtype=float), ((0, 0), (1, 0)))
    totals = squares[:, size - lags] + squares[:, size, None] - squares[:, lags] - 2 * products
    return np.asarray(np.maximum(totals, SINGLE_ROUNDING * size) / (2 * (size - lags)))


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
    if not counts or size < MIN_ROWS:
        return None
    # An odd stride, so that the usual steps are not all at joins.
    usual = np.arange(1, size, (size // MAX_ROWS) | 1)
    joins = [np.arange(1, count)[: MAX_ROWS // len(counts)] * (size // count) for count in counts]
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


def _divisors(number: int) -> list[int]:
    small = [divisor for divisor in range(1, math.isqrt(number) + 1) if number % divisor == 0]
    return sorted({*small, *(number // divisor for divisor in small)})


def restarts(columns: Floats) -> Integers:
    """The rows at which chains of any length begin after the first, if all start far out and come back.

    >>> chain = 30 * 0.8 ** np.arange(100) + np.random.default_rng(0).standard_normal(100)
    >>> restarts(np.concatenate([chain, chain[:70], chain])[None])
    array([100, 170])
    """
    centre, span = centres_and_spans(columns)
    if columns.shape[1] < 2 * _MIN_CHAIN_ROWS:
        return np.empty(0, dtype=np.intp)
    with np.errstate(all="ignore"):
        watched = np.flatnonzero(_starts_far_out((columns[:, :_START_ROWS] - centre) / span) & (span > 0))
        if not watched.size:
            return watched
        scaled = (columns[watched] - centre[watched]) / span[watched]
    is_in_bulk = (np.abs(scaled[:, :-_START_ROWS]) < _IN_BULK).all(axis=0)
    rows = np.flatnonzero(is_in_bulk & _starts_far_out(scaled[:, 1:]).any(axis=0)) + 1
    return rows if np.diff(rows, prepend=0, append=columns.shape[1]).min() >= _MIN_CHAIN_ROWS else rows[:0]


def _starts_far_out(scaled: Floats) -> Booleans:
    """For each row but the last few, whether the next stay out on its side, unlike those of a heavy tail."""
    runs = np.lib.stride_tricks.sliding_window_view(scaled, _START_ROWS, axis=1)
    first = runs[..., 0]
    return np.asarray((np.abs(first) > _FAR_OUT) & (runs * np.sign(first)[..., None] > _IN_BULK).all(axis=2))


def time_axis(draws: Floats) -> int | None:
    """Which of the first two axes of (a, b, d) draws is the steps of chains; None if neither shows it."""
    if min(draws.shape[:2]) < _MIN_TIME_AXIS:
        return None
    corner = draws[:_CORNER, :_CORNER, :: max(draws.shape[2] // FEW_COLUMNS, 1)]
    scores = bounded_scores(corner.reshape(-1, corner.shape[2]).T)
    if not len(scores):
        return None
    scores = scores.reshape(len(scores), *corner.shape[:2])
    along_first, along_second = (float(np.square(np.diff(scores, axis=axis)).mean()) for axis in (1, 2))
    likeness = 1 - min(along_first, along_second) / max(along_first, along_second)
    if likeness < least_correlation(scores[0].size):
        return None
    return 0 if along_first < along_second else 1


def walker_labels(size: int, count: int, interleaved: bool) -> Integers:
    """The walker of each of `size` rows."""
    rows = np.arange(size, dtype=np.int32)
    return rows % count if interleaved else rows // (size // count)
