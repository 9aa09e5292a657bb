"""What the order of a table's rows means: nothing, a sorting, or the time of a feed.

The next records of a feed may go where it has not been, so a stretch of it must be judged without its
neighbours. The next records of a sorted table come from any part of it, and no part may be left out.
"""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.stats.autocorrelation import effective_size
from posterior_skills.stats.change_points import best_cut
from posterior_skills.stats.serial import centred_ranks

_FOLDS = 10
_MAX_GAP_SHARE = 0.2  # With this much left out on each side of a fold, half of the records remain.
_MIN_RECORDS = 30  # Fewer cannot show a correlation.
_FALSE_DEPENDENCE = 0.01  # The chance that independent records are taken for dependent ones.
_MAX_COLUMNS = 32  # The search for classes uses the most correlated columns, which bounds its time.
_MAX_CLASSES, _MIN_CLASS_RECORDS = 100, 5
_MIN_MEAN_CLASS_RECORDS = 30  # In shorter segments, any series seems independent about their means.
# Steps of about 1.3 noise deviations follow a trend so closely that the rest seems independent.
_MIN_JUMP_SDS = 2.0
# Classes that are long enough to measure it may keep some correlation, as from being collected in order. At
# this much, random folds flag 1.2% of an AR(1) series.
_LONG_CLASS_RECORDS, _MAX_CLASS_CORRELATION = 50, 0.5
# Over a few records, a change of class makes all the difference between the means on its two sides. A trend
# makes little of it, or about half where the cut has been chosen to suit the noise.
_JUMP_RECORDS, _MIN_JUMP_SHARE = 10, 0.8
_MIN_KEY_SHARE = 0.1  # With fewer distinct values for each row, a column that only rises may be a setting.


def has_order(records: Floats) -> bool:
    """Whether neighbouring records are more alike than others, for whatever reason."""
    return len(records) >= _MIN_RECORDS and bool(_is_correlated(centred_ranks(records)).any())


def dependence_time(records: Floats) -> float:
    """The longest autocorrelation time of any column; 1 if the records are independent, or just sorted."""
    if not has_order(records) or _has_sort_key(records):
        return 1.0
    ranks = centred_ranks(records)
    ranks = ranks[:, _is_correlated(ranks)]
    most_correlated = np.argsort(-_lag_one(ranks), kind="stable")[:_MAX_COLUMNS]
    if _is_sorted_by_class(ranks[:, most_correlated]):
        return 1.0
    return longest_autocorrelation_time(ranks)


def dependence_gap(records: Floats) -> int:
    """How many rows on each side of a record to leave out with it; 0 unless the records are a feed."""
    time = dependence_time(records)
    return int(np.ceil(min(time, _MAX_GAP_SHARE * len(records)))) if time > 1 else 0


def folds(count: int, gap: int, rng: np.random.Generator) -> Iterator[tuple[Integers, Integers]]:
    """For each fold of a cross-validation, the rows to score and the rows to leave out of the fit.

    A feed's folds are stretches of it, with `gap` more rows left out on each side (hv-block
    cross-validation). Other folds are random, so that none takes a whole class out of a sorted table.
    """
    order = np.arange(count) if gap else rng.permutation(count)
    for rows in np.array_split(order, min(_FOLDS, count)):
        yield rows, order[max(rows[0] - gap, 0) : rows[-1] + gap + 1] if gap else rows


def longest_autocorrelation_time(series: Floats) -> float:
    """That of any column, and at least 1. Its two halves count as chains, so that a trend shows in full."""
    half = len(series) // 2
    halves = np.ascontiguousarray(series[: 2 * half].T).reshape(-1, 2, half)
    return max(float(2 * half / effective_size(halves).min()), 1.0)


def _lag_one(centred: Floats) -> Floats:
    squares = (centred**2).sum(axis=0)
    return np.asarray((centred[1:] * centred[:-1]).sum(axis=0) / np.where(squares > 0, squares, 1.0))


def _is_correlated(centred: Floats) -> Booleans:
    """Without dependence, √n times the correlation is standard normal, and exceeds z at most exp(−z²/2)."""
    count, width = centred.shape
    return np.asarray(_lag_one(centred) > np.sqrt(2 * np.log(width / _FALSE_DEPENDENCE) / count))


def _has_sort_key(records: Floats) -> bool:
    steps = np.diff(records, axis=0)
    rises, falls = (steps > 0).mean(axis=0), (steps < 0).mean(axis=0)
    return bool(((np.minimum(rises, falls) == 0) & (rises + falls > _MIN_KEY_SHARE)).any())


def _is_sorted_by_class(ranks: Floats) -> bool:
    """Whether binary segmentation finds abrupt changes, between which records are hardly correlated."""
    ranks = ranks / ranks.std(axis=0)
    residuals, edges = ranks.copy(), [0, len(ranks)]
    cuts = {_best_cut(ranks, 0, len(ranks))}
    while len(edges) <= min(_MAX_CLASSES, len(ranks) / _MIN_MEAN_CLASS_RECORDS):
        gain, row = max(cuts)
        if gain <= 0:
            break
        cuts.remove((gain, row))
        edges = sorted([*edges, row])
        position = edges.index(row)
        for start, end in pairwise(edges[position - 1 : position + 2]):
            # Rounded, or what is left of a column that is constant in each class would seem correlated.
            residuals[start:end] = np.round(ranks[start:end] - ranks[start:end].mean(axis=0), 9)
            cuts.add(_best_cut(ranks, start, end))
        is_independent = not _is_correlated(residuals).any()
        are_long = len(ranks) >= _LONG_CLASS_RECORDS * (len(edges) - 1)
        if is_independent or (are_long and _lag_one(residuals).max() <= _MAX_CLASS_CORRELATION):
            if _are_abrupt(ranks, residuals.std(axis=0), edges):
                return True
            if is_independent:
                break
    return False


def _best_cut(values: Floats, start: int, end: int) -> tuple[float, int]:
    """The gain of a segment's best cut, and the row of the table that it comes before."""
    gain, row = best_cut(values[start:end], _MIN_CLASS_RECORDS)
    return gain, start + row


def _are_abrupt(values: Floats, noise: Floats, edges: list[int]) -> bool:
    """Whether neighbouring segments differ by well over the noise, and do so right at their edges."""
    sizes, at_edges, overall = [], 0.0, 0.0
    for before, after in pairwise(np.split(values, edges[1:-1])):
        difference = after.mean(axis=0) - before.mean(axis=0)
        jump = after[:_JUMP_RECORDS].mean(axis=0) - before[-_JUMP_RECORDS:].mean(axis=0)
        sizes.append(np.max(np.abs(difference) - _MIN_JUMP_SDS * noise))
        at_edges += jump @ difference
        overall += difference @ difference
    return bool(np.median(sizes) > 0 and at_edges >= _MIN_JUMP_SHARE * overall)
