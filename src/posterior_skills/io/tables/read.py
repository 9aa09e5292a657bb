"""Telling a table's format from its content, and reading it whole or in chunks."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from posterior_skills.errors import InputError, Notice
from posterior_skills.io.files import reading
from posterior_skills.io.tables.cells import Types
from posterior_skills.io.tables.streams import first_bytes
from posterior_skills.io.tables.table import Table, require_size, stacked

HDF5 = b"\x89HDF"
NUMPY = (b"\x93NUMPY", b"PK\x03\x04")
FITS = b"SIMPLE  ="
_FOREIGN = {
    HDF5: "an HDF5 file",
    b"CDF\x01": "a classic netCDF file",
    b"CDF\x02": "a classic netCDF file",
    b"PAR1": "a Parquet file",
    b"ARROW1": "an Arrow file",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"\x80": "a pickle, which is never loaded because it can run code",
    b"BZh9": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xff\xfe": "UTF-16 text",
    b"\xfe\xff": "UTF-16 text",
}


def read_table(
    path: Path, *, text: Collection[str] = (), numbers: Collection[str] = (), delimiter: str | None = None
) -> Table:
    """Read a whole table. An empty file gives no rows, and rows with no content are left out.

    Parameters
    ----------
    path
        Delimited text, JSON Lines, JSON, npy, npz or FITS, gzipped or not.
    text, numbers
        Columns that must be of that type, if the file has them, named in any case. Any other column is text
        if at least half of its cells are; in a column of numbers, a cell that is no number is an error.
    delimiter
        The character between cells, if it is not to be told from the file.
    """
    parts, rows = [], 0
    for part in _pieces(path, Types(text, numbers), delimiter):
        parts.append(part)
        rows += len(part)
        require_size(rows, len(part.columns), path)
    table = stacked(parts or [Table({})])
    # Spreadsheets pad a table with columns that have neither a name nor content.
    kept = {
        name: column
        for name, column in table.columns.items()
        if not (name.startswith("Unnamed: ") and column.dtype.kind == "f" and np.isnan(column).all())
    }
    return replace(table, columns=kept, notices=_once(table.notices, set()))


def iter_table(
    path: Path,
    rows: int = 65536,
    *,
    text: Collection[str] = (),
    numbers: Collection[str] = (),
    delimiter: str | None = None,
) -> Iterator[Table]:
    """Read a table as `read_table` does, in chunks of `rows` rows and a last one of fewer.

    There is always one chunk, which may be empty. Text and npy files are never in memory whole. A column
    keeps its type from the first chunk where it has content; before that it is NaN, unless it is in `text`.
    """
    waiting: list[Table] = []
    count, given, seen = 0, False, set[str]()
    for part in _pieces(path, Types(text, numbers), delimiter):
        waiting.append(part)
        count += len(part)
        if count >= rows:
            table = stacked(waiting)
            for start in range(0, count - rows + 1, rows):
                yield replace(table.rows(slice(start, start + rows)), notices=_once(table.notices, seen))
            waiting, count, given = [table.rows(slice(count - count % rows, None))], count % rows, True
    table = stacked(waiting or [Table({})])
    notices = _once(table.notices, seen)
    if count or notices or not given:
        yield replace(table, notices=notices)


def _once(notices: Collection[Notice], seen: set[str]) -> tuple[Notice, ...]:
    fresh = {notice.code: notice for notice in reversed(list(notices)) if notice.code not in seen}
    seen.update(fresh)
    return tuple(reversed(fresh.values()))


def _pieces(path: Path, types: Types, delimiter: str | None) -> Iterator[Table]:
    with reading(path):
        head = first_bytes(path)
        refuse_foreign(path, head)
        if head.startswith((*NUMPY, FITS)):
            from posterior_skills.io.tables import arrays

            yield from (
                [arrays.read_fits(path, types)] if head.startswith(FITS) else arrays.iter_numpy(path, types)
            )
        elif is_json(path, head):
            from posterior_skills.io.tables import records

            if is_json_lines(path, head):
                yield from records.iter_json_lines(path, types)
            else:
                yield records.json_table(records.load_json(path), path, types)
        else:
            from posterior_skills.io.tables.delimited import iter_delimited

            yield from iter_delimited(path, types, delimiter)


def refuse_foreign(path: Path, head: bytes) -> None:
    """Name a format that is recognised but not read as a table."""
    what = next((what for magic, what in _FOREIGN.items() if head.startswith(magic)), None)
    if head.startswith(b"PK\x03\x04") and b".npy" not in head[:1024]:
        what = "a spreadsheet or a zip archive"
    if what:
        hint = "Save the table as UTF-8 CSV, JSON Lines, npy, npz or FITS. Of compressors, only gzip is read."
        raise InputError("unsupported_format", f"{path} is {what}.", hint)


def is_json(path: Path, head: bytes) -> bool:
    """Whether a file holds JSON or JSON Lines. A CSV header may start with a bracket, as in [Fe/H]."""
    start = b"".join(head[:200].removeprefix(b"\xef\xbb\xbf").split())
    by_name = not {".json", ".jsonl", ".ndjson"}.isdisjoint(path.suffixes[-2:]) and bool(start)
    return by_name or start.startswith((b'{"', b"[{", b"[["))


def is_json_lines(path: Path, head: bytes) -> bool:
    """Whether JSON has a value on each line, rather than one in all."""
    lines = [line.strip() for line in head.removeprefix(b"\xef\xbb\xbf").splitlines() if line.strip()]
    if len(lines) > 1 and lines[0].endswith((b"}", b"]")) and lines[1].startswith((b"{", b"[")):
        return True
    return (
        not {".jsonl", ".ndjson"}.isdisjoint(path.suffixes[-2:])
        and lines[0] != b"["
        and lines[0][:2] != b"[{"
    )
