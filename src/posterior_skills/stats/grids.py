"""Recognising the cells of a grid among rows of numbers."""

import math
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats

_EVEN = 0.02  # of a step, which allows for coordinates that were printed with few digits
_ROWS_FOR_REPEATS, _ROWS_FOR_AXIS = 200, 1000  # How many rows the quick looks take.
_MAX_DISTINCT_SHARE = 0.9
_MAX_CELLS_PER_ROW = 50  # Sparser than this, rows that share some values are not a grid with cells left out.
_MIN_LOGARITHMIC_NODES = 6  # Fewer could be even in the logarithm by chance.


class Grid(NamedTuple):
    """The columns that span a grid, and the log volume of each row's cell if the cells differ."""

    axes: list[int]
    log_volumes: Floats | None


def find_grid(values: Floats) -> Grid | None:
    """The grid that the rows form, in any order and perhaps with cells left out, or None.

    >>> find_grid(np.array([[0, 5, 5], [0, 7, 7], [1, 5, 6], [1, 7, 8.0]])).axes
    [0, 1]
    """
    count, start = len(values), values[:_ROWS_FOR_REPEATS]
    if count < 3 or (start[1:] == start[:-1]).all(axis=1).any():  # A chain that stays put is no grid.
        return None
    levels = [np.unique(column) if _may_be_axis(column) else None for column in values.T]
    nodes, distinct_rows = _spanning_columns(values, levels)
    if distinct_rows < count:
        return None if nodes else _line(values, levels)
    cells = math.prod(map(len, nodes.values()))
    uneven = [index for index, level in nodes.items() if not _is_even(level)]
    if cells != count and (uneven or cells > _MAX_CELLS_PER_ROW * count):
        return None
    log_widths = [np.log(np.gradient(nodes[i]))[np.searchsorted(nodes[i], values[:, i])] for i in uneven]
    return Grid(list(nodes), np.sum(log_widths, axis=0) if uneven else None)


def _spanning_columns(values: Floats, levels: list[Floats | None]) -> tuple[dict[int, Floats], int]:
    """The nodes of each column that tells more rows apart than those before it, and how many they all do."""
    count, nodes = len(values), {}
    cell, distinct = np.zeros(count, dtype=np.int64), 1
    for index, level in enumerate(levels):
        if level is not None and 2 * len(level) <= count and np.isfinite(level).all():
            found, finer = np.unique(
                cell * count + np.searchsorted(level, values[:, index]), return_inverse=True
            )
            if len(found) > distinct:  # Otherwise it is fixed, or derived from earlier axes.
                nodes[index], cell, distinct = level, finer, len(found)
    return nodes, distinct


def _may_be_axis(column: Floats) -> bool:
    """A cheap way to pass over continuous draws: a grid axis repeats its values, or its steps."""
    start = column[:_ROWS_FOR_AXIS]
    if len(column) <= _ROWS_FOR_AXIS or len(np.unique(start)) <= _MAX_DISTINCT_SHARE * len(start):
        return True
    return _line_widths(np.sort(start)) is not None or len(np.unique(column)) <= len(column) // 2


def _is_even(level: Floats) -> bool:
    with np.errstate(all="ignore"):
        steps = np.diff(level)
        return bool(np.ptp(steps) <= 2 * _EVEN * steps.mean() < math.inf)


def _line_widths(level: Floats) -> Floats | None:
    """The widths of cells that are even in a coordinate, or in its logarithm."""
    if np.isfinite(level).all() and (
        _is_even(level) or (level[0] > 0 and len(level) >= _MIN_LOGARITHMIC_NODES and _is_even(np.log(level)))
    ):
        return np.asarray(np.gradient(level))
    return None


def _line(values: Floats, levels: list[Floats | None]) -> Grid | None:
    """A grid of one dimension, along the first column that varies."""
    index = next((i for i, level in enumerate(levels) if level is None or len(level) > 1), 0)
    level = levels[index]
    if level is None or len(level) < len(values) or (widths := _line_widths(level)) is None:
        return None
    return Grid(
        [index], None if _is_even(level) else np.log(widths)[np.searchsorted(level, values[:, index])]
    )
