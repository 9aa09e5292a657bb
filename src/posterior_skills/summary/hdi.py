"""Highest-density regions, in several pieces only where a valley is deeper than noise could make it."""

from itertools import pairwise

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.summary.laws import Empirical

Intervals = list[tuple[float, float]]

_SIGNIFICANCE = 4.0
_CELLS = 400


def densest_cells(edges: Floats, masses: Floats, heights: Floats, noise: Floats, mass: float) -> Intervals:
    """The runs of highest cells that hold `mass`.

    The heights, with their errors `noise`, only rank the cells. The draws' own `masses` say when to stop, so
    smoothing cannot widen the region.
    """
    heights = heights.copy()
    for _ in range(len(heights)):
        order = np.argsort(-heights, kind="stable")
        inside = np.zeros(len(heights) + 2, dtype=bool)
        inside[1 + order[: np.searchsorted(np.cumsum(masses[order]), mass - 1e-9) + 1]] = True
        runs = np.flatnonzero(inside[1:] != inside[:-1]).reshape(-1, 2)
        if not sum(_fill_valley(heights, noise, left, right) for left, right in pairwise(runs)):
            break
    ends, cells = edges[runs], runs - np.arange(2)
    run, side = divmod(int(heights[cells].argmin()), 2)  # The lowest outer cell is needed only in part.
    cell, excess = cells[run, side], masses[inside[1:-1]].sum() - mass
    if 0 < excess < masses[cell]:
        ends[run, side] += (1 - 2 * side) * (edges[cell + 1] - edges[cell]) * excess / masses[cell]
    return [(low, high) for low, high in ends.tolist()]


def _fill_valley(heights: Floats, noise: Floats, left: Integers, right: Integers) -> bool:
    """Raise the valley between two runs to the lower peak if it is not significant."""
    start, end = (first + int(heights[first:past].argmax()) for first, past in (left, right))
    valley = left[1] + int(heights[left[1] : right[0]].argmin())
    lower = start if heights[start] < heights[end] else end
    if heights[lower] - heights[valley] > _SIGNIFICANCE * np.hypot(noise[lower], noise[valley]):
        return False
    ramp = np.linspace(0, 1e-9, end - start + 1)[:: 1 if lower == start else -1]
    np.maximum(heights[start : end + 1], heights[lower] * (1 + ramp), out=heights[start : end + 1])
    return True


def from_spacings(law: Empirical, size: float, mass: float) -> Intervals:
    """The region from the spacing of quantiles, for a law whose scales no single grid resolves."""
    edges = law.quantile(np.linspace(0, 1, _CELLS + 1))
    reach = max(round(0.5 * _CELLS * size ** (-1 / 3)), 2)
    cells = np.arange(_CELLS)
    first, past = np.maximum(cells - reach, 0), np.minimum(cells + 1 + reach, _CELLS)
    lengths = (edges[past] - edges[first]) / (edges[-1] - edges[0])
    heights = (past - first) / np.maximum(lengths, 1e-100)
    noise = heights / np.sqrt(np.maximum(size * (past - first) / _CELLS, 1))
    return densest_cells(edges, np.full(_CELLS, 1 / _CELLS), heights, noise, mass)


def of_atoms(values: Floats, probabilities: Floats, mass: float) -> Intervals:
    """The likeliest values of a discrete parameter, as runs of neighbours."""
    chosen = np.argsort(-probabilities, kind="stable")
    kept = np.sort(values[chosen[: np.searchsorted(np.cumsum(probabilities[chosen]), mass - 1e-9) + 1]])
    return [(float(run[0]), float(run[-1])) for run in np.split(kept, np.flatnonzero(np.diff(kept) > 1) + 1)]
