"""Markov chains among the rows of a table, and the transient at their start."""

import math

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers

MIN_STEPS = 4  # Split R-hat needs two steps in each half of a chain.

# These were chosen empirically, so that a chain in equilibrium loses nothing.
_MIN_STEPS_FOR_TRANSIENT = 40
_FAR_START = 1.5  # Times the farthest that the second half gets from its median.
_LONG_STAY = 2  # Times the longest that the second half stays on one side of its median.
_MIN_LONG_STAY = 16  # Steps.
_FEW_SERIES = 20  # Those limits are for up to this many series.
_LOG_RARITY = 6  # About one series in e⁶ passes them by chance.

_STEPS_FOR_MEDIAN = 2000  # The second half is thinned to about this many.
_STEPS_FOR_ORDER = 64  # A series is looked at in full only if this many, evenly spaced, are in order.


def chain_rows(chain: Integers | None, size: int) -> list[Integers]:
    """The rows of each chain, in order. Without labels, all `size` rows are one chain."""
    if chain is None:
        return [np.arange(size)]
    order = np.argsort(chain, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(chain[order])) + 1)


def transient_steps(series: Floats, total: int) -> int:
    """The step by which each of (series, steps) with an unusual start has crossed its late median.

    The second half stands for equilibrium. A start is unusual if it lies farther from that half's median
    than the half ever does, or stays on one side of it for longer than the half ever does. Among more series
    there are rarer starts, so it takes more to be unusual the larger the `total` that are examined.
    """
    if series.shape[1] < _MIN_STEPS_FOR_TRANSIENT:
        return 0
    late = series[:, series.shape[1] // 2 :]
    # The chance of a stay falls exponentially with its length, and that of a distance as a normal's tail.
    rarity = 1 + max(math.log(total / _FEW_SERIES), 0) / _LOG_RARITY
    with np.errstate(invalid="ignore", over="ignore"):
        low, high = late.min(axis=1), late.max(axis=1)
        usable = np.isfinite(high - low) & (high > low)
        if _is_any_sorted(series, usable):
            return 0
        thinned = np.sort(late[:, :: max(late.shape[1] // _STEPS_FOR_MEDIAN, 1)])
        median = thinned[:, thinned.shape[1] // 2]
        offset = series[:, 0] - median
        starts_far = np.abs(offset) > _FAR_START * math.sqrt(rarity) * np.maximum(high - median, median - low)
    longest = 0
    for index in np.flatnonzero(usable & (np.abs(offset) > 0)):
        crossed = series[index] >= median[index] if offset[index] < 0 else series[index] <= median[index]
        first = int(crossed.argmax())
        if first > longest and (
            starts_far[index] or _is_long_stay(first / rarity, crossed[-late.shape[1] :])
        ):
            longest = first
    return longest


def _is_long_stay(steps: float, late_side: Booleans) -> bool:
    if steps <= _MIN_LONG_STAY:
        return False
    changes = np.flatnonzero(late_side[1:] != late_side[:-1])
    longest_late_stay = np.diff(changes, prepend=-1, append=len(late_side) - 1).max()
    return bool(steps > _LONG_STAY * longest_late_stay)


def _is_any_sorted(series: Floats, usable: Booleans) -> bool:
    """A table sorted by a column has lost its order in time, and its first rows are no transient."""
    coarse = np.diff(series[:, :: max(series.shape[1] // _STEPS_FOR_ORDER, 1)])
    suspects = usable & ((coarse > 0).all(axis=1) | (coarse < 0).all(axis=1))
    return any((steps >= 0).all() or (steps <= 0).all() for steps in np.diff(series[suspects]))
