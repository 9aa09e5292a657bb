"""Records as one float matrix: numbers as they are, categories as codes, NaN for missing."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, MissingNameError, listing
from posterior_skills.posterior.names import made_up_names

Cells: TypeAlias = NDArray[Any]
"""One column: floats with NaN for missing, or text with "" for missing."""

INFINITE = 1e100
"""What stands for an infinity, so that its square is finite."""
MOST_LEVELS = 255
"""Categories that one field can name. Code 0 stands for every other one."""


@dataclass(frozen=True)
class Columns:
    """The modelled columns, in order.

    Attributes
    ----------
    names
        Each column's name.
    levels
        The categories of each categorical column. The first has code 1.
    """

    names: tuple[str, ...]
    levels: Mapping[str, tuple[str, ...]]

    def select(self, data: Any) -> dict[str, Cells]:
        """Take these columns from records: by name if they have names, and otherwise by position."""
        found, named = split_columns(data)
        if not any(len(cells) for cells in found.values()):
            return {name: np.empty(0, str if name in self.levels else float) for name in self.names}
        if not named or (
            self.names == tuple(made_up_names(len(self.names))) and not found.keys() & set(self.names)
        ):
            if len(found) != len(self.names):
                raise InputError(
                    "wrong_width",
                    f"The records have {len(found)} values each, for {len(self.names)} columns.",
                    f"Give one value for each of {listing(self.names)}, in that order.",
                )
            found = dict(zip(self.names, found.values(), strict=True))
        if absent := [name for name in self.names if name not in found]:
            raise MissingNameError(
                "missing_column",
                f"The records have no column {listing(absent)}; they have {listing(found)}.",
                "Rename the column, or add it with empty cells if its values are not known.",
            )
        return {
            name: as_text(found[name]) if name in self.levels else as_numbers(found[name], name)
            for name in self.names
        }

    def encode(self, cells: Mapping[str, Cells]) -> Floats:
        """Turn the result of `select` into a matrix of shape (n, columns)."""
        return np.column_stack(
            [
                _codes(cells[name], self.levels[name]) if name in self.levels else cells[name]
                for name in self.names
            ]
        )

    def decode(self, records: Floats) -> dict[str, Cells]:
        """Undo `encode`. A category without a code of its own comes back as "(other)"."""
        cells: dict[str, Cells] = dict(zip(self.names, records.T, strict=True))
        for name, levels in self.levels.items():
            cells[name] = np.array(["(other)", *levels, ""])[np.nan_to_num(cells[name], nan=-1).astype(int)]
        return cells

    def widened(self, cells: Mapping[str, Cells]) -> "Columns":
        """Give codes to new categories in order of arrival, while there is room. Old codes stay."""
        levels = {}
        for name, known in self.levels.items():
            seen = dict.fromkeys([*known, *cells[name].tolist()])
            levels[name] = tuple(level for level in seen if level)[:MOST_LEVELS]
        return Columns(self.names, levels)


def infer_columns(data: Any, categorical: Collection[str] = ()) -> Columns:
    """Name the columns of records, and list the commonest categories of those that hold text."""
    found, _ = split_columns(data)
    levels = {}
    for name, cells in found.items():
        if name in categorical or _holds_text(cells):
            counts = Counter(level for level in as_text(cells).tolist() if level)
            levels[name] = tuple(sorted(level for level, _ in counts.most_common(MOST_LEVELS)))
    return Columns(tuple(found), levels)


def split_columns(data: Any) -> tuple[dict[str, Cells], bool]:
    """Split an array, a data frame, a mapping of columns or a list of records; say if it had names."""
    if isinstance(data, np.ndarray) and data.dtype.names:
        data = {name: data[name] for name in data.dtype.names}
    if hasattr(data, "keys"):
        found = {str(name): _as_cells(data[name]) for name in data.keys()}  # noqa: SIM118
        if len({cells.shape for cells in found.values()}) > 1 or any(c.ndim != 1 for c in found.values()):
            raise _ragged("The columns are not lists of one length.")
        return found, any(isinstance(name, str) for name in data.keys())  # noqa: SIM118
    if not isinstance(data, np.ndarray):
        data = list(data)
        if data and isinstance(data[0], Mapping):
            names = dict.fromkeys(name for record in data for name in record)
            return {str(name): _as_cells([record.get(name) for record in data]) for name in names}, True
        data = _rows_as_array(data)
    matrix = data[:, None] if data.ndim == 1 else data
    if matrix.ndim != 2:
        raise _ragged(f"The records have shape {data.shape}.")
    return dict(zip(made_up_names(matrix.shape[1]), matrix.T, strict=True)), False


def _rows_as_array(rows: list[Any]) -> Cells:
    flat = [list(_leaves(row)) for row in rows]
    if len(widths := {len(row) for row in flat}) > 1:
        raise _ragged(f"The records have different lengths: {listing(sorted(widths))}.")
    return np.array(flat, dtype=object)


def _leaves(value: Any) -> Iterator[Any]:
    if not isinstance(value, list | tuple | np.ndarray):
        yield value
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield from value.ravel().tolist()
    else:
        for part in value:
            yield from _leaves(part)


def _as_cells(values: Any) -> Cells:
    if hasattr(values, "to_numpy") and not isinstance(getattr(values, "dtype", None), np.dtype):
        return np.asarray(values.to_numpy(dtype=object, na_value=None))
    return np.asarray(values, dtype=None if hasattr(values, "dtype") else object)


def _ragged(message: str) -> InputError:
    return InputError(
        "wrong_shape", message, "Give a table: one row per record, with None for a missing value."
    )


def _holds_text(cells: Cells) -> bool:
    if cells.dtype == object:
        return any(isinstance(cell, str | bool | np.bool_) and cell != "" for cell in cells)
    return cells.dtype.kind in "USTb"


def as_text(cells: Cells) -> Cells:
    """Spell each cell as a category, so that 3, 3.0 and "3" are the same one."""
    if cells.dtype.kind in "UT":
        return cells
    return np.array([_spell(cell) for cell in cells.tolist()], dtype=str)


def _spell(cell: Any) -> str:
    if cell is None or cell != cell:
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def as_numbers(cells: Cells, name: str) -> Floats:
    """Read a column as floats. Infinities become huge numbers, so that they are flagged and not refused."""
    try:
        filled = cells if cells.dtype.kind in "fiub" else [None if c == "" else c for c in cells.tolist()]
        numbers = np.asarray(filled, float)
    except (TypeError, ValueError) as error:
        raise InputError(
            "not_a_number",
            f"Column {name!r} is numeric, but: {error}.",
            "Correct the value, or leave it empty if it is not known.",
        ) from None
    return np.asarray(np.clip(numbers, -INFINITE, INFINITE))


def _codes(cells: Cells, levels: tuple[str, ...]) -> Floats:
    code = {"": np.nan} | {level: float(index) for index, level in enumerate(levels, 1)}
    return np.array([code.get(cell, 0.0) for cell in cells.tolist()], dtype=float)
