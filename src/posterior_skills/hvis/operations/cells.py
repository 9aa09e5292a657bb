"""Text in the columns of a batch that should hold numbers."""

from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import InputError, Notice
from posterior_skills.hvis.model.columns import TRUTH_VALUES, RecordColumns, as_text
from posterior_skills.io.tables import Column, Table
from posterior_skills.io.tables.cells import cell_number, is_numberlike, text_column

_MAX_NAMED_CELLS = 5


def with_numbers(matched: Table, columns: RecordColumns, first_row: int) -> Table:
    """A chunk of records with numbers in every numeric column, and a notice of each cell that held none.

    Such a cell is missing. `first_row` is the chunk's first row in its batch.
    """
    converted, bad_cells = dict(matched.columns), []
    for name in columns.names:
        cells = matched.columns[name]
        if name not in columns.levels and cells.dtype.kind != "f":
            converted[name], rows = _numbers(name, cells, first_row)
            bad_cells += [(first_row + row, name, str(cells[row])) for row in rows.tolist()]
    notices = (_bad_cells_notice(bad_cells),) if bad_cells else ()
    return replace(matched, columns=converted, notices=(*matched.notices, *notices))


def spelled_as_numbers(cells: Column) -> Column:
    """Codes that are mostly numbers, with each number spelled as it would be in a column of numbers alone."""
    if cells.dtype.kind == "f":
        return cells
    values = [cell_number(cell) for cell in cells.tolist()]
    spelled = as_text(np.array(values, dtype=float)).tolist()
    triples = zip(cells.tolist(), values, spelled, strict=True)
    return text_column([cell if value is None else number for cell, value, number in triples])


def _numbers(name: str, cells: Column, first_row: int) -> tuple[Floats, Integers]:
    """A column's numbers, and the rows without one. A whole column in another form is no accident."""
    values = [_number(cell) for cell in cells.tolist()]
    rows = np.flatnonzero([value is None for value in values])
    in_other_form = [row for row in rows.tolist() if is_numberlike(cells[row])]
    if len(in_other_form) > 1:
        row = in_other_form[0]
        hint = "Write plain numbers, without thousands separators, percent or currency."
    elif len(rows) > max(len(cells) / 2, 1):
        row, hint = rows[0], "Check the order and the names of the columns, or empty the cells."
    else:
        return np.array(values, dtype=float), rows
    message = (
        f"Column {name!r} is numeric, but {len(rows)} of its cells are not, such as "
        f"{str(cells[row])!r:.60} in row {first_row + row} (from 0)."
    )
    raise InputError("not_numeric", message, hint)


def _number(cell: str) -> float | None:
    return TRUTH_VALUES.get(cell.lower(), cell_number(cell))


def _bad_cells_notice(bad_cells: list[tuple[int, str, str]]) -> Notice:
    named = [f"{cell!r:.40} in row {row} of {name!r}" for row, name, cell in sorted(bad_cells)]
    if len(named) > _MAX_NAMED_CELLS:
        named[_MAX_NAMED_CELLS:] = [f"and {len(named) - _MAX_NAMED_CELLS} more"]
    message = f"Cells that hold no number were taken as missing: {', '.join(named)}."
    return Notice("bad_cells", message, "Rows count from 0. Their other values were used; check the source.")
