"""Tables from Python objects. Other packages' types are known by what they offer, and never imported."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from posterior_skills.errors import InputError, InputTypeError, Notice, listing
from posterior_skills.io.tables.cells import ColumnTypes
from posterior_skills.io.tables.columns import as_array, column_units, require_aligned, table_columns
from posterior_skills.io.tables.ragged import ragged_arrays
from posterior_skills.io.tables.table import LABEL_LEVEL, Column, Table, require_size, require_unique
from posterior_skills.posterior.names import made_up_names


def object_table(source: Any, types: ColumnTypes, origin: str = "The table") -> Table:
    """The table in an object. Columns of float64 share its memory."""
    if isinstance(source, Table):
        return (
            replace(source, columns=table_columns(source.columns, types, origin)) if types.forces else source
        )
    if hasattr(type(source), "colnames"):  # Astropy
        return _named_table({name: source[name] for name in source.colnames}, source.meta, types, origin)
    if hasattr(source, "iloc"):  # pandas
        return _frame_table(source if source.ndim == 2 else source.to_frame(), types, origin)
    if hasattr(source, "to_dataframe") and hasattr(source, "data_vars"):  # xarray
        return _frame_table(source.to_dataframe(), types, origin)
    if (names := _column_names(source)) is not None:
        return _named_table({name: source[name] for name in names}, {}, types, origin)
    if hasattr(source, "__array__"):
        return _unnamed_table(source, types, origin)
    if isinstance(source, Iterable) and not isinstance(source, bytes | set | frozenset):
        return _rows_table(list(source), types, origin)
    hint = "Give a path, an array, a data frame, an Astropy table, a dict of columns or a list of rows."
    raise InputTypeError("not_a_table", f"{origin} is a {type(source).__name__}.", hint)


def _column_names(source: Any) -> Any:
    """Of a mapping, a structured array, an Arrow table or a Polars frame."""
    if isinstance(source, Mapping):
        return list(source)
    if isinstance(source, np.ndarray):
        return source.dtype.names
    if not hasattr(source, "shape"):  # A lazy frame has names, but no rows yet.
        return None
    return getattr(source, "column_names", getattr(source, "columns", None))


def _named_table(items: Mapping[Any, Any], meta: Mapping[str, Any], types: ColumnTypes, origin: str) -> Table:
    """Scalars among the items become metadata. Keys 0, 1, 2, ... are no names."""
    named = list(items) != list(range(len(items))) or not items
    names = [str(key) for key in items] if named else made_up_names(len(items))
    require_unique(names, origin)
    given = dict(zip(names, items.values(), strict=True))
    require_aligned(given)
    if given and all(isinstance(item, Mapping) for item in given.values()):
        hint = "Give a list or an array for each column, as DataFrame.to_dict('list') does."
        raise InputError("not_a_table", f"{origin} holds dicts in place of columns.", hint)
    if types.ragged:
        arrays = ragged_arrays(given, types, origin)
    else:
        arrays = {name: as_array(item, name, origin) for name, item in given.items()}
    scalars = {name: array.item() for name, array in arrays.items() if not array.ndim}
    columns = table_columns({name: array for name, array in arrays.items() if array.ndim}, types, origin)
    return Table(
        columns,
        named=named,
        meta={**meta, **scalars},
        units=_units_in(meta) | column_units(given, columns),
        notices=_notices_in(meta),
    )


def _units_in(meta: Mapping[str, Any]) -> dict[str, str]:
    units = meta.get("units")
    return {str(name): str(unit) for name, unit in units.items()} if isinstance(units, Mapping) else {}


def _notices_in(meta: Mapping[str, Any]) -> tuple[Notice, ...]:
    """`read_results_file` leaves a file's warnings in the metadata, so that they still count here."""
    entries = meta.get("notices")
    if not isinstance(entries, list):
        return ()
    whole = [
        entry for entry in entries if isinstance(entry, list | tuple) and len(entry) == len(Notice._fields)
    ]
    return tuple(Notice(*map(str, entry)) for entry in whole)


def with_named_index(source: Any) -> Any:
    """A frame with its unnamed row numbers named, if shuffling or joining has left them out of order."""
    index = getattr(source, "index", None) if hasattr(source, "iloc") else None
    if index is None or any(index.names):
        return source
    if index.nlevels == 2:  # pandas.concat with keys puts those before the row numbers.
        return source.rename_axis(["Unnamed: key", "Unnamed: index"])
    is_telling = index.dtype.kind in "iu" and not (index.is_monotonic_increasing and index.is_unique)
    return source.rename_axis("Unnamed: index") if is_telling else source


def _frame_table(frame: Any, types: ColumnTypes, origin: str) -> Table:
    """A pandas frame. The levels of its index that have names become its first columns."""
    keys, labels = list(frame.columns), {}
    if LABEL_LEVEL in frame.columns.names and frame.columns.nlevels > 1:
        keys = list(frame.columns.droplevel(LABEL_LEVEL))
        latex = frame.columns.get_level_values(LABEL_LEVEL)
        labels = {str(key): label for key, label in zip(keys, latex, strict=True) if isinstance(label, str)}
    require_unique(map(str, keys), origin)
    items = {key: column for key, (_, column) in zip(keys, frame.items(), strict=True)}
    table = _named_table(items, frame.attrs, types, origin)
    levels = {
        str(name): as_array(frame.index.get_level_values(position), str(name), origin)
        for position, name in enumerate(frame.index.names)
        if name is not None and str(name) not in table.columns
    }
    columns = table_columns(levels, types, origin) | table.columns
    return replace(table, columns=columns, labels=labels, index_names=tuple(levels))


def _unnamed_table(source: Any, types: ColumnTypes, origin: str) -> Table:
    array = as_array(source, "the array", origin)
    if array.ndim not in (1, 2):
        hint = "Give (rows, columns), with one row for each draw or record."
        raise InputError("wrong_shape", f"{origin} holds an array of shape {array.shape}.", hint)
    matrix = array[:, None] if array.ndim == 1 else array
    require_size(len(matrix), matrix.shape[1], origin)
    columns: dict[str, Column] = dict(zip(made_up_names(matrix.shape[1]), matrix.T, strict=True))
    units = dict.fromkeys(columns, str(source.unit)) if getattr(source, "unit", None) is not None else {}
    return Table(table_columns(columns, types, origin), named=False, units=units)


def _rows_table(rows: list[Any], types: ColumnTypes, origin: str) -> Table:
    """Rows that are dicts, of which any may leave a key out, or sequences, which may be nested."""
    if not rows:
        return Table({})
    if all(isinstance(row, Mapping) for row in rows):
        keys = dict.fromkeys(key for row in rows for key in row)
        return _named_table({key: [row.get(key) for row in rows] for key in keys}, {}, types, origin)
    flat = [list(_cells(row)) for row in rows]
    if len(widths := {len(row) for row in flat}) > 1:
        message = f"{origin} has rows of different lengths: {listing(sorted(widths))}."
        raise InputError("wrong_shape", message, "Give every row a cell for each column, None where missing.")
    return _unnamed_table(np.array(flat, dtype=object), types, origin)


def _cells(value: Any) -> Iterator[Any]:
    if isinstance(value, np.ndarray):
        value = value.tolist()  # A masked cell becomes None.
    if not isinstance(value, list | tuple):
        yield value
    elif set(map(type, value)) <= {float, int, str}:
        yield from value
    else:
        for part in value:
            yield from _cells(part)
