"""Arrays of any type and shape as the columns of a table: float64 or text, with what is masked missing."""

import math
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np

from posterior_skills.errors import InputError, listing
from posterior_skills.io.tables.cells import ColumnTypes, is_missing, text_column
from posterior_skills.io.tables.numbers import to_number
from posterior_skills.io.tables.table import Column, number_text, require_size, require_unique

# The keys under which an archive or a mapping may list the names of a matrix's columns.
NAME_KEYS = ("names", "columns", "labels", "param_names", "parameter_names", "paramnames")
_EXACT_FLOATS = 2**53
_MISSING_TYPES = frozenset(("NoneType", "NAType", "NaTType", "MaskedConstant"))  # Python, pandas and NumPy


def is_null(item: Any) -> bool:
    """Whether a value is some package's mark for a missing one."""
    return type(item).__name__ in _MISSING_TYPES


def as_array(item: Any, name: str, origin: str) -> Column:
    """Any package's column or matrix as a plain array, with NaN or None wherever it is masked."""
    if isinstance(item, list | tuple):
        return _list_array(item, name, origin)
    if hasattr(item, "isna") and not isinstance(
        item.dtype, np.dtype
    ):  # pandas's nullable and other own types
        # Whole numbers stay objects, since long ids would lose digits as floats.
        is_float = item.dtype.kind == "f"
        return np.asarray(item.to_numpy(float, na_value=np.nan) if is_float else item.astype(object))
    array = np.asarray(getattr(item, "unmasked", item))
    mask = getattr(item, "mask", None)
    if not isinstance(mask, np.ndarray | np.bool_):
        return array
    if array.dtype.names:
        return np.ma.array(array, mask=mask)  # Each field is unmasked when it becomes a column.
    if not mask.any():
        return array
    if array.dtype.kind == "f" or (
        array.dtype.kind in "iu" and abs(array.astype(float)).max() < _EXACT_FLOATS
    ):
        return np.where(mask, np.nan, array)
    cells = _time_text(array) if array.dtype.kind == "M" else array
    return np.where(mask, np.array(None), cells.astype(object))


def require_aligned(items: Mapping[Any, Any]) -> None:
    """Refuse pandas objects that hold the same rows in different orders. Here rows are paired by position."""
    indexed = {
        name: item.index for name, item in items.items() if hasattr(item, "iloc") and hasattr(item, "index")
    }
    for (name, index), (other_name, other) in pairwise(indexed.items()):
        if len(index) == len(other) and not index.equals(other) and index.isin(other).all():
            message = f"{name!r} and {other_name!r} have the same index in different orders."
            hint = "Put them in one order with reindex, or give plain arrays to pair them by position."
            raise InputError("wrong_shape", message, hint)


def _list_array(items: list[Any] | tuple[Any, ...], name: str, origin: str) -> Column:
    """NumPy alone would drop the masks of rows, and turn numbers and NaN beside text into text."""
    kinds = set(map(type, items))
    if any(issubclass(kind, np.ma.MaskedArray) for kind in kinds):
        items = [item.tolist() if isinstance(item, np.ndarray) else item for item in items]
    try:
        array = np.asarray(items)
    except ValueError:
        message = f"{origin} has rows of different lengths in {name!r}."
        raise InputError("wrong_shape", message, "Give one value for each row.") from None
    is_mixed_text = array.dtype.kind in "US" and not all(issubclass(kind, str | bytes) for kind in kinds)
    return np.array(items, dtype=object) if is_mixed_text else array


def table_columns(arrays: Mapping[str, Column], types: ColumnTypes, origin: str) -> dict[str, Column]:
    """Arrays with one entry for each row as typed columns. An entry of several numbers gives several."""
    pairs = list(_flat_columns(arrays, origin))
    require_unique((name for name, _ in pairs), origin)
    if len({len(column) for _, column in pairs}) > 1:
        shapes = listing(f"{name}: {array.shape}" for name, array in arrays.items())
        message = f"{origin} has columns of different lengths: {shapes}."
        raise InputError("wrong_shape", message, "Give every array one entry for each row.")
    return {name: _typed(name, column, types, origin) for name, column in pairs}


def column_units(items: Mapping[str, Any], names: Iterable[str]) -> dict[str, str]:
    """The unit of each column that is a quantity among the items, or an element of one."""
    units = {key: str(item.unit) for key, item in items.items() if getattr(item, "unit", None) is not None}
    found = {name: units.get(name) or units.get(name.partition("[")[0]) for name in names} if units else {}
    return {name: unit for name, unit in found.items() if unit}


def _flat_columns(arrays: Mapping[str, Column], origin: str) -> Iterator[tuple[str, Column]]:
    """Split arrays of several dimensions into columns, named by any list of names beside them."""
    names_key, named_matrix = _named_matrix(arrays)
    for name, array in arrays.items():
        require_size(len(array), math.prod(array.shape[1:]), origin)
        if name == names_key:
            continue
        if array.dtype.names:
            fields = {field: as_array(array[field], field, origin) for field in array.dtype.names}
            yield from _flat_columns(fields, origin)
        elif names_key and name == named_matrix:
            yield from zip(arrays[names_key].astype(str).tolist(), array.T, strict=True)
        elif array.ndim == 1:
            yield name, array
        else:
            if array.dtype.kind == "f":  # Converted at once, so that `Table.row_major` needs no second copy.
                with np.errstate(invalid="ignore", over="ignore"):
                    array = array.astype(np.float64, copy=False)
            for index in np.ndindex(array.shape[1:]):
                yield f"{name}[{','.join(map(str, index))}]", array[(slice(None), *index)]


def _named_matrix(arrays: Mapping[str, Column]) -> tuple[str | None, str | None]:
    """The key of a list of names, and that of the first matrix with as many columns."""
    for key in NAME_KEYS:
        if key in arrays and arrays[key].dtype.kind in "US" and arrays[key].ndim == 1:
            for name, array in arrays.items():
                if array.shape[1:] == arrays[key].shape:
                    return key, name
    return None, None


def _typed(name: str, column: Column, types: ColumnTypes, origin: str) -> Column:
    if column.dtype.kind == "c":
        hint = "Give its real and imaginary parts as two columns."
        raise InputError("not_numeric", f"{origin} has complex numbers in {name!r}.", hint)
    if column.dtype.kind == "m":
        column = column / np.timedelta64(1, "s")
    if column.dtype.kind in "fiu" and not types.is_text(name):
        with np.errstate(invalid="ignore", over="ignore"):
            return column.astype(np.float64, copy=False)
    items = (_time_text(column) if column.dtype.kind == "M" else column).tolist()
    kinds = {kind for kind in set(map(type, items)) if kind.__name__ not in _MISSING_TYPES}
    if kinds <= {bool, np.bool_} and types.is_text(name) is False:
        return np.array([np.nan if _cell(item) == "" else float(item) for item in items])
    if kinds <= {float} and types.is_text(name) is not True:
        return np.array([item if type(item) is float else np.nan for item in items], dtype=np.float64)
    cells = [_cell(item) for item in items]
    is_text = any(isinstance(item, str | bytes) for item in items) and all(
        isinstance(item, str | bytes) or not cell for item, cell in zip(items, cells, strict=True)
    )
    if is_text and types.is_text(name) is None and not _are_measurements(cells):
        return text_column(cells)
    return types.convert(name, cells, lambda row: f"Row {row + 1} of {origin}")


def _time_text(times: Column) -> Column:
    return np.where(np.isnat(times), "", times.astype(str))


def _are_measurements(cells: list[str]) -> bool:
    """Whether text is really numbers. Text of digits alone is taken for codes, and stays text."""
    if not any("." in cell and to_number(cell) is not None for cell in cells):
        return False
    return all(is_missing(cell) or to_number(cell) is not None for cell in cells)


def _cell(item: Any) -> str:
    """A value as a text file would hold it."""
    if type(item) is str:
        return item
    if isinstance(item, bytes):
        return item.decode(errors="replace")
    if isinstance(item, float | np.floating):
        return number_text(float(item))
    return "" if is_null(item) else str(item)
