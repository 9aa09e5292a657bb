"""Columns that count rows or steps, whatever their names, as opposed to the axes of a grid."""

from collections.abc import Sequence

import numpy as np

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.io.samplers.contents import MIN_ROWS_TO_JUDGE
from posterior_skills.io.tables.table import Table
from posterior_skills.stats.grids import Grid, find_grid
from posterior_skills.stats.weights import are_whole

_FIRST_ROWS = 8  # Enough to pass over nearly every column of continuous draws.
_MIN_REGULAR_SHARE = 0.9  # A counter may start at 1 before 100, 200, ..., or have lost some rows.
_STRIDE_ERROR = 1e-3  # Of a stride that is not whole, after printing.
# Draws turn between rising and falling in about half of their moves, or more; a smooth curve hardly does.
_MAX_TURNING_SHARE = 0.25


def counts(column: Floats) -> bool:
    """Whether whole numbers run through a range: once or once for each chain, in order or shuffled.

    >>> steps = np.arange(0.0, 5000, 100)
    >>> counts(steps), counts(np.tile(steps, 4)), counts(steps**2 % 7)
    (True, True, False)
    """
    if not np.isfinite(column).all() or np.ptp(column) < MIN_ROWS_TO_JUDGE - 1 or not are_whole(column):
        return False
    changes = np.diff(column)
    if (changes > 0).all():
        return len(column) >= MIN_ROWS_TO_JUDGE
    values, repeats = np.unique(column, return_counts=True)
    if len(values) < MIN_ROWS_TO_JUDGE:
        return False
    strides = np.diff(values)
    stride = np.median(strides)
    if np.mean(strides == stride) < _MIN_REGULAR_SHARE:
        return False
    # Every chain has each step until it ends. The draws of a discrete parameter repeat irregularly.
    is_in_every_chain = np.mean(np.diff(repeats) == 0) >= _MIN_REGULAR_SHARE
    return bool(is_in_every_chain or np.mean(changes == stride) >= _MIN_REGULAR_SHARE)


def find_counters(table: Table, names: Sequence[str], density: Floats | None) -> list[str]:
    """Those of these columns that count. `density` is the table's log density or weights, if it has any."""
    if len(table) < MIN_ROWS_TO_JUDGE or len(names) < 2:
        return []
    first = np.array([table.columns[name][:_FIRST_ROWS] for name in names])
    is_whole, is_even = (first == np.rint(first)).all(axis=1), _rise_evenly(first)
    found = []
    for index in np.flatnonzero(is_whole | is_even).tolist():
        column = table.columns[names[index]]
        # Fractions such as elapsed times matter only where they could be mistaken for a grid.
        if counts(column) or (density is not None and _rise_evenly(column[None])[0]):
            found.append(names[index])
    if found and density is not None and (axes := _grid_axes(table, names, found[0], density)):
        # On a grid, what is derived from the axes may count too.
        found = [name for name in found if name not in axes and _numbers_the_rows(table.columns[name])]
    return found if len(found) < len(names) else []


def _rise_evenly(rows: Floats) -> Booleans:
    with np.errstate(all="ignore"):
        strides = np.diff(rows, axis=1)
        return np.asarray(np.ptp(strides, axis=1) < _STRIDE_ERROR * strides.mean(axis=1))


def _grid_axes(table: Table, names: Sequence[str], counter: str, density: Floats) -> list[str]:
    """The columns that span a true grid. A counter spans a lattice too, but has draws along it."""
    values = table.matrix(names)
    grid = find_grid(values)
    if grid is None:  # A derived column of few values can hide a line.
        if len(np.unique(table.columns[counter])) < len(table):
            return []
        grid = Grid([names.index(counter)], None)
    if len(grid.axes) == 1 and _numbers_the_rows(values[:, grid.axes[0]]):
        others = [name for name in names if name != names[grid.axes[0]]]
        if (line := find_grid(table.matrix(others))) and line.log_volumes is None:
            return [others[index] for index in line.axes]
    longest_last = sorted(grid.axes, key=lambda index: len(np.unique(values[:, index])))
    order = np.lexsort(values[:, longest_last[::-1]].T)
    is_rough = any(_is_rough(values[order, index]) for index in range(len(names)) if index not in grid.axes)
    # A derived value may be rough on a grid. The density then still has a peak, unlike that of sorted draws.
    with np.errstate(invalid="ignore"):
        changes = np.diff(density[order])
    has_peak = not _is_rough(density[order]) and (changes > 0).any() and (changes < 0).any()
    is_weight = bool((density >= 0).all())  # A nested run's weights rise and fall smoothly too.
    return [names[index] for index in grid.axes] if not is_rough or (has_peak and not is_weight) else []


def _numbers_the_rows(column: Floats) -> bool:
    return column.min() in (0, 1) and np.array_equal(np.sort(column), column.min() + np.arange(len(column)))


def _is_rough(values: Floats) -> bool:
    """Whether values go up and down as draws do."""
    changes = np.diff(values[np.isfinite(values)])
    rises = changes[changes != 0] > 0
    return len(rises) > 2 and bool(np.mean(rises[1:] != rises[:-1]) > _MAX_TURNING_SHARE)
