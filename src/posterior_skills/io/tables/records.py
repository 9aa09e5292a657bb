"""JSON Lines, and JSON that holds a list of rows or an object of columns."""

import json
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from posterior_skills.errors import InputError
from posterior_skills.io.tables.cells import ColumnTypes
from posterior_skills.io.tables.objects import object_table
from posterior_skills.io.tables.streams import BLOCK, next_block, open_text
from posterior_skills.io.tables.table import Column, Table, require_size, require_unique
from posterior_skills.io.tables.unfinished import cut_off_notice
from posterior_skills.posterior.names import made_up_names

MAX_DEPTH = 32
_SHAPES = "Give one object or list on each line, a list of such rows, or an object of equally long lists."


def loads(text: str) -> Any:
    """Parse JSON, with the NaN and Infinity that Python writes and only its own parser takes."""
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        return json.loads(text)


def json_table(content: Any, path: Path, types: ColumnTypes) -> Table:
    """The table in a whole JSON document."""
    if isinstance(content, dict) and content and all(isinstance(item, list) for item in content.values()):
        if len({len(item) for item in content.values()}) > 1:
            raise InputError("wrong_shape", f"The lists in {path} differ in length.", _SHAPES)
        content = [dict(zip(content, row, strict=True)) for row in zip(*content.values(), strict=True)]
    if not isinstance(content, list):
        raise InputError("not_a_table", f"{path} holds JSON that is not a table.", _SHAPES)
    return _table(content, {}, types, lambda row: f"Row {row + 1} of {path}")


def iter_json_lines(path: Path, types: ColumnTypes) -> Iterator[Table]:
    """Successive pieces of a file. A key that first appears in a later piece adds a column from there on."""
    names: dict[str, None] = {}
    first = 1
    with open_text(path) as stream:
        while block := next_block(stream, path, 4 * BLOCK):
            rows, numbers, lines, cut = [], [], block.split("\n"), False
            for number, line in enumerate(lines, first):
                try:
                    if line.strip():
                        rows.append(loads(line))
                        numbers.append(number)
                except (ValueError, RecursionError) as error:
                    # Only the file's last line can lack its newline, and so be the last of a block.
                    cut = number == first + len(lines) - 1 and number > 1
                    if not cut:
                        message = (
                            f"Line {number} of {path} is not valid JSON: {getattr(error, 'msg', error)}."
                        )
                        raise InputError("malformed_json", message, _SHAPES) from None
            table = _table(rows, names, types, partial(_line, path, numbers))
            yield Table(table.columns, table.named, notices=(cut_off_notice(path),) if cut else ())
            first += len(lines) - 1


def _line(path: Path, numbers: Sequence[int], row: int) -> str:
    return f"Line {numbers[row]} of {path}"


def _table(
    rows: Sequence[Any], names: dict[str, None], types: ColumnTypes, place: Callable[[int], str]
) -> Table:
    if types.ragged and (table := _ragged_table(rows, types, place)):
        return table
    flat = []
    for index, row in enumerate(rows):
        if isinstance(row, list) and isinstance(rows[0], list) and len(row) == len(rows[0]):
            row = dict(zip(made_up_names(len(row)), row, strict=True))
        elif not isinstance(row, dict) or not isinstance(rows[0], dict):
            raise InputError(
                "not_a_table", f"{place(index)} is not a row like the first: {row!r:.60}.", _SHAPES
            )
        if not {dict, list}.isdisjoint(map(type, row.values())):
            pairs = list(_flattened(row, "", 0, place(index)))
            row = dict(pairs)
            if len(row) < len(pairs):
                require_unique((name for name, _ in pairs), place(index))
        if not row.keys() <= names.keys():
            names.update(dict.fromkeys(row))
            require_size(len(rows), len(names), place(index))
        flat.append(row)
    columns = {name: _column(name, [row.get(name) for row in flat], types, place) for name in names}
    return Table(columns, named=not rows or isinstance(rows[0], dict))


def _ragged_table(rows: Sequence[Any], types: ColumnTypes, place: Callable[[int], str]) -> Table | None:
    """The table of rows that hold lists, or that are lists whose entries are to be counted."""
    if all(isinstance(row, dict) for row in rows):
        holds_lists = any(list in map(type, row.values()) for row in rows)
        return object_table(rows, types, f"{place(0)} and on") if holds_lists else None
    return object_table({"x": rows}, types, f"{place(0)} and on") if types.counts_cells else None


def _flattened(value: Any, name: str, depth: int, place: str) -> Iterator[tuple[str, Any]]:
    if depth > MAX_DEPTH:
        raise InputError("too_large", f"{place} is nested more than {MAX_DEPTH} deep.", "Flatten it.")
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flattened(item, f"{name}.{key}" if depth else key, depth + 1, place)
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _flattened(item, f"{name}[{index}]", depth + 1, place)
    else:
        yield name, value


def _column(name: str, values: list[Any], types: ColumnTypes, place: Callable[[int], str]) -> Column:
    if not types.is_text(name) and set(map(type, values)) <= {float, int, type(None)}:
        try:
            return types.keep_numbers(name, np.array(values, dtype=np.float64))
        except OverflowError:
            pass  # Read from its digits below, such an integer becomes infinite as it does in a CSV file.
    return types.convert(name, list(map(_cell, values)), place)


def _cell(value: Any) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)
