"""Deciding whether a column of cells holds numbers or text, and keeping to that."""

import re
from collections.abc import Callable, Collection, Sequence

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError
from posterior_skills.io.tables.footers import is_summary_label
from posterior_skills.io.tables.numbers import from_fortran, json_numbers, to_number
from posterior_skills.io.tables.table import Column, folded

MISSING = frozenset(("", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "missing", "-", "--", "?", "."))
DECIMAL_COMMA = re.compile(r"[-+−]?\d*,\d+(?:[eE][-+]?\d+)?")
_FORMATTED = re.compile(
    r"\(?[-+−]?[$€£]?\s?[-+−]?(?:\d{1,3}(?:[,.'’\s]\d{3})+|\d+)(?:[.,]\d+)?(?:[eE][-+]?\d+)?\s?[%€-]?\)?"
)
_SWAP_MARKS = str.maketrans(",.", ".,")
_LONG_CELL = 64
# After a column's name, or alone for whole rows, it names a column of counts. No file can hold it in a name.
COUNT_MARK = "\0count"


def is_missing(cell: str) -> bool:
    """Whether a cell says that it has no number."""
    return cell.strip().lower() in MISSING


def is_numberlike(cell: str) -> bool:
    """Whether a cell was meant as a number, even if in a form that we do not read."""
    return to_number(_respelled(cell)) is not None or _FORMATTED.fullmatch(cell.strip()) is not None


def cell_number(cell: str) -> float | None:
    """The number in a cell: NaN if it is missing, and None if it holds anything else."""
    return np.nan if is_missing(cell) else to_number(_respelled(cell))


def _respelled(cell: str) -> str:
    return from_fortran(cell.replace("−", "-")) if "." in cell or "−" in cell else cell


def text_column(cells: Sequence[str]) -> Column:
    """Cells as text. One long cell would widen every cell of a fixed-width array, so that gets objects."""
    stripped = [cell.strip() for cell in cells]
    return np.array(stripped, dtype=str if max(map(len, stripped), default=0) <= _LONG_CELL else object)


class ColumnTypes:
    """The type of each column of one file: forced by the caller, or fixed by its first cells with content."""

    def __init__(
        self,
        text: Collection[str] = (),
        numbers: Collection[str] = (),
        mixed: bool = False,
        ragged: bool = False,
    ) -> None:
        self._allows_mixed = mixed
        self.ragged, self.counts_cells = ragged, ragged and mixed
        text, numbers = ([names] if isinstance(names, str) else names for names in (text, numbers))
        self._forced_by_folded_name = {folded(name): False for name in numbers} | {
            folded(name): True for name in text
        }
        self._by_name = dict.fromkeys(numbers, False) | dict.fromkeys(text, True)

    @property
    def forces(self) -> bool:
        """Whether the caller fixed the type of any column."""
        return bool(self._forced_by_folded_name)

    def is_text(self, name: str) -> bool | None:
        """Whether the column holds text. None while that is open."""
        if name in self._by_name:
            return self._by_name[name]
        return self._forced_by_folded_name.get(folded(name)) if self.forces else None

    def is_forced_text(self, name: str) -> bool:
        """Whether the caller asked for this column as text."""
        return self._forced_by_folded_name.get(folded(name), False)

    def keep_numbers(self, name: str, values: Floats) -> Floats:
        """Note that a column was read as numbers."""
        if name not in self._by_name and not np.isnan(values).all():
            self._by_name[name] = False
        return values

    def convert(
        self, name: str, cells: Sequence[str], place: Callable[[int], str], decimal_comma: bool = False
    ) -> Column:
        """The next cells of a column. `place` says where the cell of a given index stands in the file."""
        is_text = self.is_text(name)
        if is_text:
            return text_column(cells)
        spelled = [cell.translate(_SWAP_MARKS) for cell in cells] if decimal_comma else cells
        values = _plain_numbers(spelled)
        if values is not None:
            return self.keep_numbers(name, values)
        found = [cell_number(cell) for cell in map(str, spelled)]
        if None not in found:
            return self.keep_numbers(name, np.array(found, dtype=np.float64))
        filled = [cell for cell in cells if not is_missing(cell)]
        if is_text is None and 2 * sum(map(is_numberlike, filled)) <= len(filled):
            self._by_name[name] = True
            return text_column(cells)
        error = _not_a_number(name, cells[found.index(None)], place(found.index(None)), decimal_comma)
        if not self._allows_mixed or error.code == "totals_row":
            raise error
        pairs = zip(cells, spelled, strict=True)
        return text_column([with_point if is_numberlike(cell) else cell for cell, with_point in pairs])


def _plain_numbers(cells: Sequence[str]) -> Floats | None:
    joined = ",".join(cells)
    if joined.count(",") != len(cells) - 1 or "_" in joined:
        return None
    values = json_numbers(f"[{joined}]".encode(errors="replace"), len(cells))
    if values is not None:
        return values
    try:
        return np.array([cell or "nan" for cell in cells], dtype=np.float64)
    except ValueError:
        return None


def _not_a_number(name: str, cell: str, place: str, decimal_comma: bool) -> InputError:
    message = f"{place} holds {cell!r:.60} in column {name!r}, which is a column of numbers."
    if is_summary_label(cell) and not is_numberlike(cell):
        return InputError("totals_row", message, "Delete the rows of totals and statistics.")
    if is_numberlike(cell):
        mark = "comma" if decimal_comma else "point"
        hint = (
            f"That form is ambiguous in a file read with a decimal {mark}. Write plain numbers, with one "
            "kind of decimal mark and no thousands separator, percent sign or currency."
        )
    else:
        hint = "Mend the cell or empty it, and delete any row of units, totals or notes."
    return InputError("not_numeric", message, hint)
