"""Highest-density regions, in several pieces only where a valley is deeper than noise could make it."""

from collections.abc import Iterable
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.posterior.statements.distributions import SampledDistribution

Intervals: TypeAlias = list[tuple[float, float]]

_MIN_VALLEY_DEPTH = 4.0  # Standard errors. The deepest of many valleys is tested, so 2 or 3 would be common.
_QUANTILE_CELLS = 400
_MASS_ROUNDING = 1e-9
# A filled valley rises by this share towards the higher peak, so that it stays in one piece.
_TIE_BREAK = 1e-9
_MIN_RELATIVE_LENGTH = 1e-100  # Keeps the density finite where many draws are equal.


def from_density(edges: Floats, masses: Floats, heights: Floats, noise: Floats, mass: float) -> Intervals:
    """The runs of highest cells that hold `mass`.

    The heights, with their standard errors `noise`, only rank the cells. The draws' own `masses` say when to
    stop, so smoothing cannot widen the region.
    """
    runs, heights = densest_runs(masses, heights, noise, mass)
    held = sum(masses[start:stop].sum() for start, stop in runs)
    return _without_excess(runs, edges, masses, heights, excess=held - mass)


def densest_runs(masses: Floats, heights: Floats, noise: Floats, mass: float) -> tuple[Integers, Floats]:
    """The start and stop of each run of whole cells, and the heights with their shallow valleys filled.

    >>> masses = np.array([0.3, 0.3, 0.1, 0.3])
    >>> densest_runs(masses, masses, np.zeros(4), 0.9)[0].tolist()
    [[0, 2], [3, 4]]
    """
    heights = heights.copy()
    for _ in range(len(heights)):
        cells = _highest_cells(heights, masses, mass)
        runs = _runs(cells, len(heights))
        filled = [_fill_if_shallow(heights, noise, left, right) for left, right in pairwise(runs)]
        if not any(filled):
            break
    return runs, heights


def _highest_cells(heights: Floats, masses: Floats, mass: float) -> Integers:
    """The fewest of the highest cells that hold `mass` together."""
    order = np.argsort(-heights, kind="stable")
    return order[: np.searchsorted(np.cumsum(masses[order]), mass - _MASS_ROUNDING) + 1]


def _runs(cells: Integers, count: int) -> Integers:
    """The start and the stop of each run of neighbours among some of `count` cells, (runs, 2)."""
    is_inside = np.zeros(count + 2, dtype=bool)  # With an empty cell at each end.
    is_inside[cells + 1] = True
    return np.flatnonzero(is_inside[1:] != is_inside[:-1]).reshape(-1, 2)


def _fill_if_shallow(heights: Floats, noise: Floats, left_run: Integers, right_run: Integers) -> bool:
    """Raise the valley between two runs to the lower peak, unless it is significant. Say if it was raised."""
    (left_start, left_stop), (right_start, right_stop) = left_run, right_run
    left_peak = left_start + int(heights[left_start:left_stop].argmax())
    right_peak = right_start + int(heights[right_start:right_stop].argmax())
    valley = left_stop + int(heights[left_stop:right_start].argmin())
    lower_peak = left_peak if heights[left_peak] < heights[right_peak] else right_peak
    depth = heights[lower_peak] - heights[valley]
    if depth > _MIN_VALLEY_DEPTH * np.hypot(noise[lower_peak], noise[valley]):
        return False
    between = heights[left_peak : right_peak + 1]
    ramp = np.linspace(0, _TIE_BREAK, len(between))
    if lower_peak == right_peak:
        ramp = ramp[::-1]
    np.maximum(between, heights[lower_peak] * (1 + ramp), out=between)
    return True


def _without_excess(
    runs: Integers, edges: Floats, masses: Floats, heights: Floats, excess: float
) -> Intervals:
    """The runs as intervals. Whole cells hold too much, so the lowest outer cell is included only in part."""
    ends = edges[runs]
    outer_cells = runs - np.array([0, 1])  # The first and the last cell of each run.
    run, is_upper_end = divmod(int(heights[outer_cells].argmin()), 2)
    cell = outer_cells[run, is_upper_end]
    if 0 < excess < masses[cell]:
        shift = (edges[cell + 1] - edges[cell]) * excess / masses[cell]
        ends[run, is_upper_end] += -shift if is_upper_end else shift
    return [(low, high) for low, high in ends.tolist()]


def from_spacings(draws: SampledDistribution, effective_size: float, mass: float) -> Intervals:
    """The region from the spacing of quantiles, for draws whose scales no single grid resolves.

    The cells have equal probability. The density of each is that of a window of its neighbours, which holds
    a share n^(−1/3) of the n effective draws and has their Poisson noise.
    """
    edges = draws.quantiles(np.linspace(0, 1, _QUANTILE_CELLS + 1))
    half_window = max(round(0.5 * _QUANTILE_CELLS * effective_size ** (-1 / 3)), 2)
    cells = np.arange(_QUANTILE_CELLS)
    start = np.maximum(cells - half_window, 0)
    stop = np.minimum(cells + 1 + half_window, _QUANTILE_CELLS)
    lengths = (edges[stop] - edges[start]) / (edges[-1] - edges[0])
    heights = (stop - start) / np.maximum(lengths, _MIN_RELATIVE_LENGTH)
    draws_in_window = np.maximum(effective_size * (stop - start) / _QUANTILE_CELLS, 1)
    masses = np.full(_QUANTILE_CELLS, 1 / _QUANTILE_CELLS)
    return from_density(edges, masses, heights, heights / np.sqrt(draws_in_window), mass)


def merged(regions: Iterable[tuple[float, float]], gap: float = 0.0) -> Intervals:
    """The union of some intervals, in ascending order. Those within `gap` of each other become one.

    >>> merged([(2.0, 3.0), (0.0, 1.0), (0.5, 0.5), (3.0, 4.0)])
    [(0.0, 1.0), (2.0, 4.0)]
    """
    union: Intervals = []
    for low, high in sorted(regions):
        if union and low - union[-1][1] <= gap:
            union[-1] = (union[-1][0], max(high, union[-1][1]))
        else:
            union.append((low, high))
    return union
