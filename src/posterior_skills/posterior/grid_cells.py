"""How a quantity changes from one cell of a grid to the next."""

from collections.abc import Iterator, Sequence

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.posterior.samples import SamplePosterior

_DIGITS = 10  # Derived values that agree to so many are the same but for rounding.


def boundary_share(
    grid: SamplePosterior, outcomes: Floats, inputs: Sequence[Floats], shares: Floats
) -> float:
    """The share of the cells on both sides of where a condition of these inputs turns from 0 to 1."""
    nodes, cell = _own_cells(grid) or _cells(inputs)
    outcome_of = np.empty(nodes.shape[1])
    outcome_of[cell] = outcomes
    at_boundary = np.zeros(len(outcome_of), dtype=bool)
    for lower, upper in _neighbours(nodes):
        differ = np.abs(outcome_of[upper] - outcome_of[lower]) == 1
        at_boundary[lower[differ]] = at_boundary[upper[differ]] = True
    return float(shares[at_boundary[cell]].sum())


def widths_in_cells(grid: SamplePosterior, values: Floats) -> Floats:
    """In each row, the width of a uniform distribution with a derived quantity's variance in that cell.

    Along each axis the lesser change to a neighbour counts, so a quantity that moves in jumps has no width.
    """
    own = _own_cells(grid)
    if own is None and (values == np.round(values)).all():
        return np.zeros(len(values))  # Without the grid's axes, only whole numbers show that it jumps.
    nodes, cell = own or _cells([values])
    value_of, squares = np.empty(nodes.shape[1]), np.zeros(nodes.shape[1])
    value_of[cell] = values
    for lower, upper in _neighbours(nodes):
        changes = np.full((2, len(value_of)), np.nan)
        changes[0, lower] = changes[1, upper] = np.abs(value_of[upper] - value_of[lower])
        squares += np.nan_to_num(np.fmin(*changes)) ** 2
    return np.asarray(np.sqrt(squares)[cell])


def _own_cells(grid: SamplePosterior) -> tuple[Floats, Integers] | None:
    """The cells that the grid's axes span; None if one of those has been marginalised."""
    spanning = [values for axis, values in zip(grid.axes, grid.samples.T, strict=True) if not axis.derived]
    if not spanning:
        return None
    nodes, cell = _cells(spanning)
    return (nodes, cell) if nodes.shape[1] == len(cell) else None


def _cells(columns: Sequence[Floats]) -> tuple[Floats, Integers]:
    """The distinct points of these columns, (columns, cells), and the cell of each row."""
    points = np.nan_to_num(columns, nan=np.inf, posinf=np.inf, neginf=-np.inf)
    scales = np.abs(points).max(axis=1, keepdims=True, where=np.isfinite(points), initial=0)
    points = np.round(points / np.where(scales > 0, scales, 1), _DIGITS)
    order = np.lexsort(points)
    is_new = np.append(True, (points[:, order[1:]] != points[:, order[:-1]]).any(axis=0))
    cell = np.empty(len(order), dtype=np.intp)
    cell[order] = np.cumsum(is_new) - 1
    return points[:, order[is_new]], cell


def _neighbours(nodes: Floats) -> Iterator[tuple[Integers, Integers]]:
    """For each axis, the cells that have a next one along it, and those."""
    for index, along in enumerate(nodes):
        others = np.delete(nodes, index, axis=0)
        order = np.lexsort([along, *others])
        are_in_line = (others[:, order[1:]] == others[:, order[:-1]]).all(axis=0)
        yield order[:-1][are_in_line], order[1:][are_in_line]
