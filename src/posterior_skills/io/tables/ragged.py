"""Cells that hold more than one real number: lists of any length, records, and complex numbers."""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Number
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError
from posterior_skills.io.padding import dense, padded, padded_stack, real_parts
from posterior_skills.io.tables.cells import COUNT_MARK, ColumnTypes, cell_number, is_missing
from posterior_skills.io.tables.columns import as_array, is_null, table_columns
from posterior_skills.io.tables.table import Column, Table

UNREADABLE = -1  # The count of a cell that is no array of numbers.
_LIST_TOKEN = re.compile(r"[\[\]]|[^\s,\[\]]+")
_COMPLEX = re.compile(r"\(?[-+\d.eE]*\d[\d.]*j\)?")
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}


def ragged_arrays(items: Mapping[str, Any], types: ColumnTypes, origin: str) -> dict[str, Column]:
    """Each column as a plain array, with an axis more for each level of lists in its cells.

    Records become columns such as ``trials.time``.
    """
    arrays = {}
    for name, item in (field for key, column in items.items() for field in _fields(key, column)):
        cells = _cells(item)
        if cells is None:
            array = as_array(item, name, origin)
            arrays[name] = (
                real_parts(array) if array.dtype.kind in "bc" and not types.is_forced_text(name) else array
            )
        elif types.counts_cells:
            arrays[name], arrays[name + COUNT_MARK] = _counted(cells, name)
        else:
            arrays[name] = padded(cells, f"Column {name!r} of {origin}")
    return arrays


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0


def _objects(item: Any) -> Sequence[Any]:
    """The entries of a list or of an array of objects; none for anything else."""
    if isinstance(item, list | tuple):
        return item
    holds_objects = getattr(getattr(item, "dtype", None), "kind", None) == "O" and _is_sequence(item)
    return list(item) if holds_objects else ()


def _cells(item: Any) -> Sequence[Any] | None:
    """The cells of a column, if they are lists or complex numbers."""
    cells = _objects(item)
    return cells if any(_is_sequence(cell) or isinstance(cell, complex) for cell in cells) else None


def _fields(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    keys = dict.fromkeys(_record_keys(value))
    if not keys:
        yield name, value
    for key in keys:
        yield from _fields(f"{name}.{key}", _picked(value, key))


def _record_keys(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping):
        yield from value
    for item in _objects(value):
        if isinstance(item, Number | str):  # Then there are no records in this list.
            return
        yield from _record_keys(item)


def _picked(value: Any, key: Any) -> Any:
    if isinstance(value, Mapping):
        return value.get(key)
    return [_picked(item, key) for item in value] if _is_sequence(value) else None


def _counted(cells: Sequence[Any], name: str) -> tuple[Floats, Floats]:
    """The cells padded, and how many numbers each had. One that is unlike the others is left empty."""
    parts = [_dense_or_none(cell, name) for cell in cells]
    depth = np.bincount([part.ndim for part in parts if part is not None], minlength=1).argmax()
    kept, counts = [], []
    for cell, part in zip(cells, parts, strict=True):
        if part is not None and part.ndim == depth:
            kept.append(part)
            counts.append(part.size)
        else:
            kept.append(np.array(np.nan))
            counts.append(0 if is_null(cell) else UNREADABLE)
    whole, sizes = padded_stack(kept, name), np.array(counts, dtype=float)
    if whole.dtype.kind == "c":
        sizes[sizes > 0] *= 2
    return real_parts(whole), sizes


def _dense_or_none(cell: Any, name: str) -> Column | None:
    try:
        return None if is_null(cell) else dense(cell, name)
    except InputError:
        return None


def with_parsed_text(table: Table, types: ColumnTypes, origin: str) -> Table:
    """The table with numbers for each column of text that spells lists, complex numbers or truth values."""
    columns = {}
    for name, column in table.columns.items():
        cells = None if column.dtype.kind == "f" or types.is_forced_text(name) else _parsed(column.tolist())
        if cells is None:
            columns[name] = column
        else:
            columns |= table_columns(ragged_arrays({name: cells}, types, origin), ColumnTypes(), origin)
    return replace(table, columns=columns)


def _parsed(cells: list[str]) -> list[Any] | None:
    filled = [cell for cell in cells if not is_missing(cell)]
    if not filled:
        return None
    if all(cell.lower() in _TRUTH_VALUES for cell in filled):
        return [_TRUTH_VALUES.get(cell.lower(), math.nan) for cell in cells]
    if all(map(_COMPLEX.fullmatch, filled)):
        return [None if is_missing(cell) else complex(cell) for cell in cells]
    lists = [cell for cell in filled if cell.startswith("[") and cell.endswith("]")]
    words = (word for cell in lists for word in _LIST_TOKEN.findall(cell))
    if 2 * len(lists) < len(filled) or all(cell_number(word) is None for word in words):
        return None
    return [None if is_missing(cell) else _spelt_list(cell) for cell in cells]


def _spelt_list(cell: str) -> Any:
    """The list that Python or NumPy prints so. What is no number stays text.

    >>> _spelt_list("[[1. 2.] [nan, ...]]")
    [[1.0, 2.0], [nan, '...']]
    """
    open_lists: list[list[Any]] = [[]]
    for word in _LIST_TOKEN.findall(cell):
        if word == "[":
            open_lists.append([])
        elif word == "]" and len(open_lists) > 1:
            finished = open_lists.pop()
            open_lists[-1].append(finished)
        else:
            number = _TRUTH_VALUES.get(word.lower(), cell_number(word))
            open_lists[-1].append(word if number is None else number)
    outermost, *unclosed = open_lists
    return outermost[0] if len(outermost) == 1 and not unclosed else cell


def in_index_order(table: Table) -> Table:
    """The table with each array's elements together and in order, which longer rows in later pieces upset."""
    first_places: dict[str, int] = {}
    for place, name in enumerate(table.columns):
        first_places.setdefault(name.partition("[")[0], place)

    def rank(name: str) -> tuple[int, list[int]]:
        array, _, indices = name.partition("[")
        return first_places[array], [int(index) for index in re.findall(r"\d+", indices)]

    return replace(table, columns={name: table.columns[name] for name in sorted(table.columns, key=rank)})
