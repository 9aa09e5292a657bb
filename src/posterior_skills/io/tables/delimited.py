"""CSV and other delimited text, a block at a time."""

import csv
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.tables.cells import COUNT_MARK, ColumnTypes
from posterior_skills.io.tables.footers import MAX_FOOTER_ROWS, refuse_footer
from posterior_skills.io.tables.layout import TextLayout, find_layout, records
from posterior_skills.io.tables.numbers import parse_block
from posterior_skills.io.tables.streams import BLOCK, next_block, open_text
from posterior_skills.io.tables.table import Table, stacked
from posterior_skills.io.tables.unfinished import cut_off_notice, is_cut_off

_HEAD_LINES = 8
_MAX_HEAD = 2**25
# Each block costs some work for each column, so a wide table is read in larger ones.
_CHARACTERS_PER_COLUMN, _MAX_BLOCK = 2**11, 2**24
_MAX_LINES_IN_CELL = 1000


def iter_delimited(path: Path, types: ColumnTypes, delimiter: str | None = None) -> Iterator[Table]:
    """Successive pieces of a file: at least one, which may have no rows."""
    line = 0
    with open_text(path) as stream:
        try:
            lines = _head(stream, path).split("\n")
            # An unfinished last line is no witness to the layout, unless there is little else.
            layout = find_layout(lines[:-1] if len(lines) > 2 else lines, path, delimiter, types.counts_cells)
            line, block, previous = layout.skipped_lines, "\n".join(lines[layout.skipped_lines :]), ""
            size = min(max(BLOCK, _CHARACTERS_PER_COLUMN * len(layout.names)), _MAX_BLOCK)
            earlier: list[Table] = []
            while True:
                block, notices = _whole_lines(block, previous, layout, path)
                table = _parse(block, layout, types, path, line)
                following = _close_quotes(next_block(stream, path, size), stream, path)
                if not following:
                    refuse_footer(stacked([*earlier, table]) if len(table) < MAX_FOOTER_ROWS else table, path)
                yield replace(table, notices=table.notices + notices)
                if not following:
                    return
                earlier = [table]
                line, previous, block = line + block.count("\n"), block, following
        except csv.Error as error:
            message = f"{path} cannot be split into cells, at or after line {line + 1}: {error}."
            hint = 'Close every quote, and write a quote inside a quoted cell twice: "5"" disk".'
            raise InputError("malformed_table", message, hint) from None


def _head(stream: TextIO, path: Path) -> str:
    head, rows = "", 0
    while rows < _HEAD_LINES and len(head) < _MAX_HEAD and (block := next_block(stream, path)):
        head += block
        rows += sum(1 for line in block.split("\n") if line.strip() and not line.startswith("#"))
    return _close_quotes(head, stream, path)


def _close_quotes(block: str, stream: TextIO, path: Path) -> str:
    """Extend a block that may end inside a quoted cell. A stray quote costs only some more lines."""
    quotes, more = block.count('"') if '"' in block else 0, list[str]()
    while quotes % 2 and len(more) < _MAX_LINES_IN_CELL and (line := next_block(stream, path, 0)):
        more.append(line)
        quotes += line.count('"')
    return block + "".join(more)


def _whole_lines(block: str, previous: str, layout: TextLayout, path: Path) -> tuple[str, tuple[Notice, ...]]:
    if not block or block.endswith("\n"):
        return block, ()
    end = block.rfind("\n") + 1
    whole, last = block[:end], block[end:]
    is_row = last.strip() and not last.startswith("#") and '"' not in last
    if is_row and is_cut_off(last, previous + whole, len(layout.names), layout.delimiter):
        return whole, (cut_off_notice(path),)
    return block + "\n", ()


def _parse(block: str, layout: TextLayout, types: ColumnTypes, path: Path, line: int) -> Table:
    names, notices = layout.names, list[Notice]()
    matrix = _as_numbers(block, layout) if names and not any(map(types.is_text, names)) else None
    if matrix is not None:
        by_column = np.ascontiguousarray(matrix.T)
        columns = {name: types.keep_numbers(name, by_column[index]) for index, name in enumerate(names)}
    else:
        if types.counts_cells:
            cells, starts, counts = _split_and_count(block, layout)
        else:
            cells, starts = _split(block, layout, lambda index: f"Line {line + index + 1} of {path}", notices)

        def place(row: int) -> str:
            return f"Line {line + starts[row] + 1} of {path}"

        columns = {
            name: types.convert(name, cells[index :: len(names)], place, layout.decimal_comma)
            for index, name in enumerate(names)
        }
        if types.counts_cells and not np.isnan(counts).all():
            columns[COUNT_MARK] = counts
    labels = {name: label for name, label in zip(names, layout.labels, strict=False) if label}
    return Table(columns, layout.named, {"comments": layout.comments}, notices=tuple(notices), labels=labels)


def _as_numbers(block: str, layout: TextLayout) -> Floats | None:
    """The fast path, for a block that holds nothing but plain numbers."""
    if layout.decimal_comma:
        if layout.delimiter == "," or "." in block:
            return None
        block = block.replace(",", ".")
    return parse_block(block, len(layout.names), layout.delimiter)


def _split(
    block: str, layout: TextLayout, place: Callable[[int], str], notices: list[Notice]
) -> tuple[list[str], Sequence[int]]:
    """All cells, row after row, and the line on which each row starts."""
    width, delimiter, lines = len(layout.names), layout.delimiter, block.split("\n")[:-1]
    if delimiter and lines and '"' not in block and "#" not in block:
        blanks = delimiter + " "
        if all(line.count(delimiter) == width - 1 and line.strip(blanks) for line in lines):
            return delimiter.join(lines).split(delimiter), range(len(lines))
    cells, starts, empty = list[str](), list[int](), list[int]()
    for row, start, _ in records(lines, delimiter, width, strict=True):
        if not any(map(str.strip, row)):
            empty.append(start)
            continue
        if len(row) < width or any(map(str.strip, row[width:])):
            message = f"{place(start)} has {len(row)} cells, but the table has {width} columns."
            hint = "Give every row a cell for each column, quote cells that hold the separator, delete notes."
            raise InputError("ragged_row", message, hint)
        cells += row[:width]
        starts.append(start)
    if empty and starts and empty[0] < starts[-1]:
        message = f"{place(empty[0])} has only empty cells. Such rows are left out."
        notices.append(Notice("empty_rows", message, "Row numbers in results do not count them."))
    return cells, starts


def _split_and_count(block: str, layout: TextLayout) -> tuple[list[str], Sequence[int], Floats]:
    """As `_split`, but every row is cut or padded to fit. The count of its cells is NaN if it did fit."""
    width, cells, starts, counts = len(layout.names), list[str](), list[int](), list[float]()
    for row, start, _ in records(block.split("\n")[:-1], layout.delimiter, width, strict=True):
        is_uneven = len(row) < width or any(map(str.strip, row[width:]))
        cells += row[:width] + [""] * (width - len(row))
        starts.append(start)
        counts.append(len(row) if is_uneven else np.nan)
    return cells, starts, np.array(counts)
