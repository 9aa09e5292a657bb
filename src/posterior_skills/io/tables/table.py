"""Named columns of numbers or text."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, MissingNameError, Notice, listing

Column: TypeAlias = NDArray[Any]

MAX_COLUMNS = 200_000
MAX_CELLS = 500_000_000
LABEL_LEVEL = "labels"  # The level of a frame's column index in which anesthetic keeps LaTeX.
_ROWS_IN_CACHE = 2048


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Columns of one length, in the order of their file.

    Attributes
    ----------
    columns
        Each is float64 with NaN where missing, or text with "" where missing.
    named
        False if the file has no names, and they were made up as ``x0``, ``x1``, ...
    meta
        A FITS header, an archive's scalars, or ``"comments"``. It may name people, so do not export it.
    units
        The unit of each column that declares one.
    notices
        What the user should know about the file.
    labels
        The LaTeX label of each column that has one.
    index_names
        The columns that were the index of a data frame. They identify its rows, and are not measurements.
    """

    columns: dict[str, Column]
    named: bool = True
    meta: Mapping[str, Any] = field(default_factory=dict)
    units: Mapping[str, str] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()
    labels: Mapping[str, str] = field(default_factory=dict)
    index_names: tuple[str, ...] = ()

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __repr__(self) -> str:
        return f"<Table of {len(self)} rows: {listing(self.columns)}>"

    @property
    def data_names(self) -> list[str]:
        """The columns apart from an index."""
        return [name for name in self.columns if name not in self.index_names]

    @property
    def numeric_names(self) -> list[str]:
        """The columns that hold numbers, apart from an index."""
        return [
            name
            for name, column in self.columns.items()
            if column.dtype.kind == "f" and name not in self.index_names
        ]

    def find(self, name: str) -> str:
        """The column of this name, or the only one that differs from it just in case and spacing."""
        if name in self.columns:
            return name
        alike = [other for other in self.columns if folded(other) == folded(str(name))]
        if len(alike) != 1:
            hint = f"The columns are {listing(self.columns, most=20)}."
            raise MissingNameError("missing_column", f"The table has no column {name!r}.", hint)
        return alike[0]

    def numbers(self, name: str) -> Floats:
        """One column, which must hold numbers."""
        column = self.columns[self.find(name)]
        if column.dtype.kind != "f":
            message = f"Column {name!r} holds text, such as {listing(column[column != ''][:3].tolist())}."
            raise InputError("not_numeric", message, "Give numbers there, or leave the column out.")
        return column

    def matrix(self, names: Sequence[str] | None = None, order: Literal["C", "F"] = "F") -> Floats:
        """A copy of these columns, by default all that hold numbers, as (rows, columns)."""
        columns = [self.numbers(name) for name in (self.numeric_names if names is None else names)]
        matrix = np.empty((len(self), len(columns)), order=order)
        # Columns are often views of one row-major array, which is faster to transpose a block at a time.
        for start in range(0, len(self), _ROWS_IN_CACHE):
            block = slice(start, start + _ROWS_IN_CACHE)
            for index, column in enumerate(columns):
                matrix[block, index] = column[block]
        return matrix

    def row_major(self, names: Sequence[str]) -> Floats:
        """These columns as (rows, columns) in C order. The whole of one array is not copied."""
        columns = [self.numbers(name) for name in names]
        first, width = columns[0], len(columns)
        row_bytes, start = width * first.itemsize, first.ctypes.data
        is_one_array = all(
            column.base is first.base
            and column.strides == (row_bytes,)
            and column.ctypes.data == start + place * first.itemsize
            for place, column in enumerate(columns)
        )
        if not is_one_array:
            return self.matrix(names, "C")
        return np.lib.stride_tricks.as_strided(first, (len(first), width), (row_bytes, first.itemsize))

    def renamed(self, names: Mapping[str, str]) -> "Table":
        """The table with these new names for some of its columns."""
        return replace(
            self,
            columns={names.get(name, name): column for name, column in self.columns.items()},
            units={names.get(name, name): unit for name, unit in self.units.items()},
            labels={names.get(name, name): label for name, label in self.labels.items()},
            index_names=tuple(names.get(name, name) for name in self.index_names),
        )

    def rows(self, which: slice | Column) -> "Table":
        """Some of the rows."""
        return replace(self, columns={name: column[which] for name, column in self.columns.items()})


def folded(name: str) -> str:
    """A name without its case and spacing.

    >>> folded(" Log  Weight")
    'log_weight'
    """
    return "_".join(name.casefold().split())


def number_text(value: float) -> str:
    """A number as a text file would hold it, so that 3 and 3.0 are spelt alike. NaN is an empty cell."""
    return "" if math.isnan(value) else repr(value).removesuffix(".0")


def require_unique(names: Iterable[str], origin: object) -> None:
    """Refuse a name that stands for two columns."""
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        message = f"{origin} has more than one column named {listing(repeated)}."
        raise InputError("duplicate_column", message, "Give each column a name of its own.")


def require_size(rows: int, columns: int, origin: object) -> None:
    """Refuse a table beyond the stated limits, before memory runs out."""
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        message = f"{origin} has {columns:,} columns and at least {rows:,} rows."
        hint = f"The limits are {MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells. Thin it, or drop columns."
        raise InputError("too_large", message, hint)


def stacked(parts: Sequence[Table]) -> Table:
    """Successive pieces of one file as a single table. A column that a piece lacks is missing there."""
    if len(parts) == 1:
        return parts[0]
    names = dict.fromkeys(name for part in parts for name in part.columns)
    columns = {name: _stacked_column(name, parts) for name in names}
    return replace(parts[0], columns=columns, notices=tuple(each for part in parts for each in part.notices))


def _stacked_column(name: str, parts: Sequence[Table]) -> Column:
    is_text = any(name in part.columns and part.columns[name].dtype.kind != "f" for part in parts)
    pieces = []
    for part in parts:
        piece = part.columns.get(name)
        if piece is None:
            piece = np.full(len(part), "" if is_text else np.nan)
        elif is_text and piece.dtype.kind == "f":  # It was empty so far, or is mixed.
            piece = np.array([number_text(value) for value in piece.tolist()], dtype=str)
        pieces.append(piece)
    return np.concatenate(pieces)
