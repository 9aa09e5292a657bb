"""Observations in a table: matched to x by name where both have names, and otherwise by position."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.api.identifiers import counters, declared_identifiers
from posterior_skills.approximation.api.layout import OutputLayout, array_names, shape_of
from posterior_skills.approximation.api.observation_arrays import Observations, array_observations
from posterior_skills.approximation.api.observation_forms import (
    holds_numbers,
    own_names,
    require_one_subject,
    tables_in,
)
from posterior_skills.approximation.api.observation_names import (
    OutputMatch,
    are_stand_ins,
    match_columns,
    missing_names,
)
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.tables import Column, Table
from posterior_skills.io.tables.cells import COUNT_MARK, cell_number, is_missing
from posterior_skills.io.tables.ragged import UNREADABLE
from posterior_skills.io.tables.table import number_text

_MEND_LENGTH = "Give an entry for each of x's, with an empty cell or null for any that is missing."


def table_observations(source: Any, layout: OutputLayout, keep_empty_rows: bool) -> Observations:
    """The observations in a file, a table, a list of records or a dict."""
    form, table, match = _best_form(source, layout)
    if not len(table):
        raise InputError("wrong_shape", "The table of observations has no rows.", "Give at least one.")
    used = list(match.found.values()) if match else _data_columns(table, layout)
    found = _by_name(table, match, layout) if match else _by_position(table, used, layout)
    notices = table.notices + found.notices
    if len(found.values) != len(table):  # The rows were the entries of one observation.
        require_one_subject(table)
        return found._replace(notices=notices)
    taken = {*used, *(match.surplus if match else ())}
    others = [name for name in own_names(table) if name not in taken]
    scalars = [name for name in others if not name.endswith("]")]
    if any(table.columns[name].dtype.kind == "f" for name in scalars):
        # Read again, since as numbers long identifiers lose digits, and others their leading zeros.
        as_text = next(islice(tables_in(source, layout, text=scalars), form, None))
    else:
        as_text = table
    carried = {name: _as_text(as_text.columns[name]) for name in scalars}
    found = found._replace(carried=carried, notices=notices + _unused_numbers(table, others))
    return found if keep_empty_rows else _without_empty_rows(found)


def _best_form(source: Any, layout: OutputLayout) -> tuple[int, Table, OutputMatch | None]:
    """Which of the source's forms to read, that table, and its match; None to read it by position."""
    tried = []
    for form, table in enumerate(tables_in(source, layout)):
        match = match_columns(layout, own_names(table) if table.named else ())
        if match.is_complete:
            return form, table, match
        tried.append((table, match))
    table, match = max(tried, key=lambda each: len(each[1].found))
    first, _ = tried[0]
    data = _data_columns(first, layout)
    if match.found and layout.names:
        raise missing_names(match, layout, own_names(table))
    # A lone column or array is one observation or holds them all, whatever it is called.
    is_lone = len(array_names(data)) == 1 and layout.size > 1 and len(array_names(layout.entry_names)) > 1
    if first.named and data and not (layout.is_one_array or are_stand_ins(data) or is_lone):
        raise missing_names(match, layout, own_names(table))
    return 0, first, None


def _data_columns(table: Table, layout: OutputLayout) -> list[str]:
    """The columns that stand for x by position."""
    names = own_names(table)
    identifiers = set(declared_identifiers(table, names))
    data = [name for name in names if name not in identifiers and holds_numbers(table.columns[name])]
    if len(data) <= layout.size and not any("[" in name for name in data):
        return data
    elements = [name for name in data if "[" in name]
    if len(data) != layout.size and len(array_names(elements)) == 1:
        return elements
    if len(data) > layout.size:
        spare = {*counters(table, data), *(name for name in data[layout.size :] if _is_empty(table, name))}
        return [name for name in data if name not in spare]
    return data


def _is_empty(table: Table, name: str) -> bool:
    column = table.columns[name]
    return column.dtype.kind == "f" and bool(np.isnan(column).all())


def _numbers(table: Table, names: Sequence[str]) -> tuple[Floats, dict[int, Notice]]:
    """These columns as a matrix, and the fault of each row that has text in them."""
    matrix, faults = np.empty((len(table), len(names))), dict[int, Notice]()
    for place, name in enumerate(names):
        column = table.columns[name]
        if column.dtype.kind == "f":
            matrix[:, place] = column
            continue
        cells = column.tolist()
        numbers = list(map(cell_number, cells))
        matrix[:, place] = np.array(numbers, dtype=float)
        for row in (row for row, number in enumerate(numbers) if number is None):
            message = f"The observation holds {cells[row]!r:.60} in column {name!r}."
            hint = "Give a plain number there, or empty the cell if it is missing."
            faults.setdefault(row, Notice("not_numeric", message, hint))
    return matrix, faults


def _by_name(table: Table, match: OutputMatch, layout: OutputLayout) -> Observations:
    used = list(match.found.values())
    matrix, faults = _numbers(table, used)
    values = np.full((len(table), layout.size), np.nan)
    values[:, list(match.found)] = matrix
    beyond, _ = _numbers(table, match.surplus)
    for row in np.flatnonzero(~np.isnan(beyond).all(axis=1)).tolist():
        name = match.surplus[int(np.isnan(beyond[row]).argmin())]
        message = f"The observation goes on to {name!r}, and is longer than any simulation."
        faults[row] = Notice("wrong_shape", message, "Cut it, or fit to simulations that are as long.")
    return Observations(values, faults | _length_faults(table, used, may_be_short=bool(layout.ragged_axes)))


def _counts(table: Table, used: Sequence[str]) -> list[tuple[str, Floats, int]]:
    """For the lines of a file and for each array in use: what it is, its counts, and its full count."""
    found = []
    for key in (name for name in table.columns if name.endswith(COUNT_MARK)):
        array = key.removesuffix(COUNT_MARK)
        full = sum(name.startswith(f"{array}[") for name in used) if array else len(own_names(table))
        if full:
            found.append((repr(array) if array else "The row", table.columns[key], full))
    return found


def _length_faults(table: Table, used: Sequence[str], may_be_short: bool) -> dict[int, Notice]:
    faults = {}
    for subject, counts, full in _counts(table, used):
        is_wrong = (counts > full) | ((counts > 0) & (counts < full) & (not may_be_short))
        for row in np.flatnonzero(is_wrong).tolist():
            message = f"{subject} has {counts[row]:.0f} entries, not {full}."
            faults[row] = Notice("wrong_shape", message, _MEND_LENGTH)
        for row in np.flatnonzero(counts == UNREADABLE).tolist():
            faults[row] = Notice("not_numeric", f"{subject} is not a list of numbers.", _MEND_LENGTH)
    return faults


def _by_position(table: Table, names: Sequence[str], layout: OutputLayout) -> Observations:
    matrix, faults = _numbers(table, names)
    is_array = len(array_names(names)) == 1 and "[" in names[0]
    rows: Any = matrix.reshape(len(matrix), *shape_of(names)) if is_array else matrix
    counts = _counts(table, names)
    if len(names) == 1 and layout.size > 1:
        rows = matrix[:, 0]
    elif rows.ndim == 2 and len(counts) == 1 and (counts[0][1] < counts[0][2]).any():
        # Each row is judged by its own length, since the longest one set the table's.
        ((_, own, full),) = counts
        lengths = np.where(own > 0, len(names) - full + own, np.where(own <= 0, layout.size, len(names)))
        lengths = lengths.clip(1, len(names)).astype(int)
        rows = [row[:length] for row, length in zip(matrix, lengths, strict=True)]
    faults |= _length_faults(table, names, may_be_short=isinstance(rows, list) or bool(layout.ragged_axes))
    found = array_observations(rows, layout)
    if faults and len(found.values) != len(table):
        faults = {0: faults[min(faults)]}
    return found._replace(
        faults={**found.faults, **faults}, notices=found.notices + _order_notice(table, names, layout)
    )


def _order_notice(table: Table, names: Sequence[str], layout: OutputLayout) -> tuple[Notice, ...]:
    has_names = table.named and len(array_names(names)) > 1 and not are_stand_ins(names)
    if not has_names and layout.is_one_array:
        return ()
    if has_names:
        message = (
            f"The columns {listing(array_names(names))} were taken as those of x by position, not by name."
        )
    else:
        message = f"The columns have no names, and were taken as {listing(array_names(layout.entry_names))}."
    return (Notice("columns_by_position", message, "Check that they are in the order of x's columns."),)


def _as_text(column: Column) -> list[str]:
    return list(map(number_text, column.tolist())) if column.dtype.kind == "f" else list(column.tolist())


def _unused_numbers(table: Table, names: Sequence[str]) -> tuple[Notice, ...]:
    identifiers = set(declared_identifiers(table, names))
    unused = [name for name in names if name not in identifiers and table.columns[name].dtype.kind == "f"]
    if not unused:
        return ()
    message = f"The observations' columns {listing(array_names(unused))} are no part of x, and were not used."
    return (Notice("unused_columns", message, "To use them, fit to simulations that have them."),)


def _without_empty_rows(found: Observations) -> Observations:
    """Spreadsheets leave rows of empty cells, which are no observations."""
    is_empty = np.asarray(np.isnan(found.values).all(axis=1))
    is_empty[list(found.faults)] = False
    for cells in found.carried.values():
        is_empty &= list(map(is_missing, cells))
    kept = np.flatnonzero(~is_empty).tolist()
    if len(kept) in (0, len(is_empty)):
        return found
    faults = {new: found.faults[old] for new, old in enumerate(kept) if old in found.faults}
    carried: Mapping[str, list[str]] = {
        name: [cells[row] for row in kept] for name, cells in found.carried.items()
    }
    notices = found.notices
    if is_empty[: kept[-1]].any():
        message = f"Row {int(is_empty.argmax()) + 1} has only empty cells. Such rows are left out."
        notices += (Notice("empty_rows", message, "Row numbers in results do not count them."),)
    return Observations(found.values[kept], faults, carried, notices)
