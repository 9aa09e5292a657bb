"""Loading a table from a file or a Python object, whole or in chunks."""

from collections.abc import Collection, Generator, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.errors import InputError, Notice
from posterior_skills.io.files import is_path, reading
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.signatures import FITS, NUMPY, is_json, is_json_lines, is_parquet, refuse_foreign
from posterior_skills.io.tables.cells import COUNT_MARK, ColumnTypes
from posterior_skills.io.tables.streams import first_bytes
from posterior_skills.io.tables.table import Column, Table, require_size, stacked


def load_table(
    source: Any,
    *,
    text: Collection[str] = (),
    numbers: Collection[str] = (),
    delimiter: str | None = None,
    mixed: bool = False,
    ragged: bool = False,
) -> Table:
    """Load a whole table. Empty, null and masked cells are missing values.

    Parameters
    ----------
    source
        The path of delimited text, JSON Lines, JSON, Parquet, npy, npz or FITS, gzipped or not. Or an array
        (plain, structured or masked), a data frame, an Astropy or Arrow table, a dict of columns, or a list
        of rows or of dicts.
    text, numbers
        Columns that must be of that type, if the table has them, named in any case. Any other column of a
        file is text if at least half of its cells are. In a column of numbers, text is an error.
    delimiter
        The character between the cells of a text file, if it is not to be told from the file.
    mixed
        Whether a column of numbers that also holds text is returned as text, for the caller to judge.
    ragged
        Whether cells may hold lists of any length, which are padded with missing values; truth values and
        complex numbers then become numbers too. With `mixed`, no row is refused or left out for its length:
        columns whose names end in `COUNT_MARK` say how many entries each list or uneven line had.

    Examples
    --------
    >>> table = load_table([{"mass": 1.5, "kind": "star"}, {"kind": "planet"}])
    >>> table.numbers("mass").tolist(), table.columns["kind"].tolist()
    ([1.5, nan], ['star', 'planet'])
    """
    parts, rows = [], 0
    types, origin = ColumnTypes(text, numbers, mixed, ragged), str(source) if is_path(source) else "The table"
    for part in _pieces(source, types, delimiter):
        parts.append(part)
        rows += len(part)
        require_size(rows, len(part.columns), origin)
    has_grown = ragged and any(part.columns.keys() - parts[0].columns.keys() - {COUNT_MARK} for part in parts)
    table = stacked(parts or [Table({})])
    if ragged:
        from posterior_skills.io.tables.ragged import in_index_order, with_parsed_text

        table = with_parsed_text(in_index_order(table) if has_grown else table, types, origin)
    kept = {name: column for name, column in table.columns.items() if not _is_padding(name, column)}
    return replace(table, columns=kept, notices=_unseen(table.notices, set()))


def iter_table(
    source: Any,
    rows: int = 65536,
    *,
    text: Collection[str] = (),
    numbers: Collection[str] = (),
    delimiter: str | None = None,
    mixed: bool = False,
) -> Generator[Table, None, None]:
    """Load a table as `load_table` does, in chunks of `rows` rows and a last one of fewer.

    There is always one chunk, which may be empty. Text and npy files are never in memory whole. A column
    keeps its type from the first chunk where it has content; before that it is NaN, unless it is in `text`.
    With `mixed`, a column of numbers is text in each chunk where it holds some.
    Empty columns without a name are kept, since a later chunk may fill them.
    """
    waiting: list[Table] = []
    count, has_yielded, seen = 0, False, set[str]()
    for part in _pieces(source, ColumnTypes(text, numbers, mixed), delimiter):
        waiting.append(part)
        count += len(part)
        if count >= rows:
            table, whole_chunks_end = stacked(waiting), count - count % rows
            for start in range(0, whole_chunks_end, rows):
                yield replace(table.rows(slice(start, start + rows)), notices=_unseen(table.notices, seen))
            waiting, count, has_yielded = [table.rows(slice(whole_chunks_end, None))], count % rows, True
    table = stacked(waiting or [Table({})])
    notices = _unseen(table.notices, seen)
    if count or notices or not has_yielded:
        yield replace(table, notices=notices)


def _is_padding(name: str, column: Column) -> bool:
    """Spreadsheets pad a table with columns that have neither a name nor content."""
    return name.startswith("Unnamed: ") and column.dtype.kind == "f" and bool(np.isnan(column).all())


def _unseen(notices: Collection[Notice], seen: set[str]) -> tuple[Notice, ...]:
    """The first notice of each code that is not yet in `seen`, to which those codes are added."""
    fresh = []
    for notice in notices:
        if notice.code not in seen:
            seen.add(notice.code)
            fresh.append(notice)
    return tuple(fresh)


def _pieces(source: Any, types: ColumnTypes, delimiter: str | None) -> Iterator[Table]:
    if is_path(source):
        yield from _file_pieces(Path(source), types, delimiter)
    else:
        from posterior_skills.io.tables.objects import object_table

        refuse_delimiter(delimiter, "the table is not a file")
        yield object_table(source, types)


def _file_pieces(path: Path, types: ColumnTypes, delimiter: str | None) -> Iterator[Table]:
    with reading(path):
        head = first_bytes(path)
        refuse_foreign(path, head)
        if not head.startswith((*NUMPY, FITS)) and not is_parquet(head) and not is_json(path, head):
            from posterior_skills.io.tables.delimited import iter_delimited

            yield from iter_delimited(path, types, checked_delimiter(delimiter))
            return
        refuse_delimiter(delimiter, f"{path} is not delimited text")
        if head.startswith(NUMPY):
            from posterior_skills.io.tables.arrays import iter_numpy

            yield from iter_numpy(path, types)
        elif is_parquet(head):
            from posterior_skills.io.tables.parquet import iter_parquet

            yield from iter_parquet(path, types)
        elif head.startswith(FITS):
            from posterior_skills.io.tables.arrays import read_fits

            yield read_fits(path, types)
        else:
            from posterior_skills.io.tables.records import iter_json_lines, json_table

            if is_json_lines(path, head):
                yield from iter_json_lines(path, types)
            else:
                yield json_table(read_json(path), path, types)


def checked_delimiter(delimiter: str | None) -> str | None:
    """Refuse a delimiter that is not one character."""
    if delimiter is not None and (not isinstance(delimiter, str) or len(delimiter) != 1):
        message = f"The delimiter is {delimiter!r}."
        raise InputError("invalid_option", message, "Give one character, or leave it out.")
    return delimiter


def refuse_delimiter(delimiter: str | None, why: str) -> None:
    """Refuse a delimiter that could have no effect."""
    if delimiter is not None:
        message = f"The delimiter {delimiter!r} was given, but {why}."
        raise InputError("invalid_option", message, "Leave it out.")
