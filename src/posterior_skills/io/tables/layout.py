"""How a delimited text file is laid out, told from its first lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple

from posterior_skills.errors import InputError
from posterior_skills.io.tables.cells import DECIMAL_COMMA, is_missing, is_numberlike
from posterior_skills.io.tables.numbers import to_number
from posterior_skills.io.tables.table import LABEL_LEVEL, require_size, require_unique
from posterior_skills.posterior.names import made_up_names

DELIMITERS = ("\t", ";", "|", ",", None)  # Ties go to the first, so that decimal commas never split a cell.
_SAMPLE_ROWS = 50
_SAMPLE_COLUMNS = 40
_ENOUGH_SPLIT_ROWS = 3  # A delimiter that splits fewer, and under half, may only occur in a title.
_ROWS_FOR_LONE_COLUMN = 1000
_MIN_FRACTIONS = 10  # So many after one whole part are decimals: a column that never changes is rarer.
_LONE_NUMBER = re.compile(r"[-+−]?\d+(?:,\d+(?:[eE][-+]?\d+)?)?")
_SPACED_DECIMALS = re.compile(rf"{_LONE_NUMBER.pattern}(?: +{_LONE_NUMBER.pattern})+")  # 0,13 5,85
_SPREADSHEET_ERRORS = ("#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[,.]\d{3}")


class Record(NamedTuple):
    """The cells of one row, and the lines that it spans, counted from 0."""

    cells: list[str]
    start: int
    stop: int


class TextLayout(NamedTuple):
    """The form of a file. A `delimiter` of None stands for runs of blanks."""

    delimiter: str | None
    names: list[str]
    named: bool
    skipped_lines: int
    decimal_comma: bool
    comments: list[str]
    labels: tuple[str, ...] = ()


def is_comment(line: str, delimiter: str | None, width: int) -> bool:
    """Whether a line is a comment, rather than a row whose first cell is like ``#N/A`` or ``#ff0000``."""
    line = line.lstrip(" ")
    if not line.startswith("#") or line.startswith(_SPREADSHEET_ERRORS):
        return False
    return not (delimiter and line[1:2].strip() and line.count(delimiter) == width - 1 > 0)


def records(
    lines: Sequence[str], delimiter: str | None, width: int, strict: bool = False
) -> Iterator[Record]:
    """The rows in these lines, without comments and blank lines."""
    start = stop = 0

    def content() -> Iterator[str]:
        nonlocal start, stop
        for line in lines:
            stop += 1
            if stop == start + 1 and (not line.strip() or is_comment(line, delimiter, width)):
                start = stop  # Only between rows: inside quotes, such a line belongs to its cell.
            else:
                yield (line if delimiter else line.replace("\t", " ").strip()) + "\n"

    for cells in csv.reader(content(), delimiter=delimiter or " ", skipinitialspace=True, strict=strict):
        yield Record(cells, start, stop)
        start = stop


def find_layout(
    lines: list[str], path: Path, delimiter: str | None = None, uneven: bool = False
) -> TextLayout:
    """Work out the delimiter, header and decimal mark. If rows may be `uneven`, the first is no measure."""
    if lines and re.fullmatch(r"sep=[\t;|,]", lines[0]):  # Excel's own declaration
        delimiter, lines = delimiter or lines[0][-1], ["", *lines[1:]]
    delimiter = None if delimiter == " " else delimiter or _delimiter(lines)
    sample = _sample(lines, delimiter)
    top = lines[: sample[0].start] if sample else lines
    comments = [line.strip()[1:] for line in top if line.strip().startswith("#")]
    if not sample:
        return TextLayout(delimiter, [], False, len(lines), False, comments)
    if levels := _column_levels(sample):
        require_unique(levels.names, path)
        return TextLayout(delimiter, levels.names, True, levels.stop, False, comments, levels.labels)
    header = _header_index(sample)
    body = sample if header is None else sample[header + 1 :]
    if header is None:
        names, skipped = _commented_names(comments, delimiter, len(sample[0].cells)), sample[0].start
    else:
        is_odd = uneven and any(len(record.cells) == len(sample[header].cells) for record in body)
        names, skipped = _names(sample[header], [] if is_odd else body, delimiter, path), sample[header].stop
        if body and _is_rule(body[0].cells):
            skipped = body[0].stop
    named = bool(names) and not _counts_from_zero(names)
    if not named:
        widest = max((record.cells for record in (sample if uneven else sample[:1])), key=len)
        names = made_up_names(len(names or widest))
    require_size(0, len(names), path)
    require_unique(names, path)
    return TextLayout(delimiter, names, named, skipped, _has_decimal_comma(body, delimiter), comments)


class _Levels(NamedTuple):
    """The names and LaTeX labels in a header of several rows, and the line after it."""

    names: list[str]
    labels: tuple[str, ...]
    stop: int


def _column_levels(sample: Sequence[Record]) -> _Levels | None:
    """The header that anesthetic writes: names, then labels, then the names of the index."""
    if len(sample) < 3 or sample[0].cells[0] or sample[1].cells[0] != LABEL_LEVEL:
        return None
    names, labels, index_names = (record.cells for record in sample[:3])
    if not len(names) == len(labels) == len(index_names):
        return None
    shown = tuple(label if name else "" for name, label in zip(names, labels, strict=True))
    if any(name and cell for name, cell in zip(names, index_names, strict=True)):  # The index has no names.
        return _Levels(_with_blanks_named(names), shown, sample[1].stop)
    merged = [name or cell for name, cell in zip(names, index_names, strict=True)]
    return _Levels(_with_blanks_named(merged), shown, sample[2].stop)


def _with_blanks_named(names: Sequence[str]) -> list[str]:
    """As pandas names them. A frame that it saved twice has the first such name already."""
    taken, filled = set(names), []
    for index, name in enumerate(names):
        stand_in = f"Unnamed: {index}"
        while stand_in in taken:
            stand_in += ".1"
        filled.append(name or stand_in)
    return filled


def _is_rule(row: Sequence[str]) -> bool:
    """A row of dashes under the header, which may also say that there are no units."""
    return {cell.strip() for cell in row if cell.strip()} == {"-"}


def _counts_from_zero(cells: Sequence[str]) -> bool:
    """As the header that pandas writes for columns without names."""
    return list(cells) == [str(index) for index in range(len(cells))]


def _sample(lines: Sequence[str], delimiter: str | None) -> list[Record]:
    sample = []
    for record in records(lines, delimiter, width=0):
        if any(map(str.strip, record.cells)):
            sample.append(record)
            if len(sample) == _SAMPLE_ROWS:
                break
    return sample


def _delimiter(lines: Sequence[str]) -> str | None:
    """The one that splits the most rows into equally many cells."""
    if _is_one_column_of_decimals(lines):
        return "\t"  # Any that the lines do not hold.
    rows = [line.strip() for line in lines[:_SAMPLE_ROWS] if line.strip()]
    if 2 * sum("," in row and bool(_SPACED_DECIMALS.fullmatch(row)) for row in rows) > len(rows):
        return None
    best: str | None = ","
    best_share = 0.0
    for delimiter in DELIMITERS:
        share = _share_of_even_rows(lines, delimiter)
        if share > best_share:
            best, best_share = delimiter, share
        if share == 1:
            break
    return best


def _is_one_column_of_decimals(lines: Sequence[str]) -> bool:
    """Whether lines such as ``1,41`` are numbers with a decimal comma, rather than two whole numbers."""
    rows = [
        line.strip() for line in lines[:_ROWS_FOR_LONE_COLUMN] if line.strip() and not line.startswith("#")
    ]
    start = next((index for index, row in enumerate(rows) if is_numberlike(row)), len(rows))
    heading, numbers = rows[:start], [row for row in rows[start:] if not is_missing(row)]
    if not numbers or not all(map(_LONE_NUMBER.fullmatch, numbers)):
        return False
    if heading:
        return "," not in heading[-1]
    parts = [row.partition(",") for row in numbers]
    wholes, fractions = {part[0] for part in parts}, {part[2] for part in parts}
    # No one writes a whole number as -0 or 05, or leaves out the second of two.
    if "-0" in wholes or any(not digits or re.match(r"0\d", digits) for digits in fractions):
        return True
    return len(wholes) == 1 and len(fractions) >= _MIN_FRACTIONS


def _share_of_even_rows(lines: Sequence[str], delimiter: str | None) -> float:
    """The share of the first rows that a delimiter splits into the commonest number of cells."""
    try:
        rows = [record.cells for record in _sample(lines, delimiter)]
    except csv.Error:  # A wide row is one overlong cell under the wrong delimiter.
        return 0.0
    widths = Counter(len(row) for row in rows if len(row) > 1)
    if not widths or widths.total() < min(len(rows) / 2, _ENOUGH_SPLIT_ROWS):
        return 0.0
    if delimiter is None and not any(map(_has_number, rows)):  # Blanks between words are prose.
        return 0.0
    if delimiter == "\t" and _is_spaced_numbers(rows[-1]):
        return 0.0
    return max(widths.values()) / len(rows)


def _is_spaced_numbers(row: Sequence[str]) -> bool:
    words = " ".join(row).split()
    return len(words) > len(row) and all(to_number(word) is not None for word in words)


def _has_number(row: Sequence[str]) -> bool:
    return any(is_numberlike(cell) for cell in row[:_SAMPLE_COLUMNS])


def _is_word(cell: str) -> bool:
    return not is_missing(cell) and not is_numberlike(cell)


def _filled(row: Sequence[str]) -> int:
    """How many cells have content. The blank corner above an index counts."""
    count = sum(1 for cell in row if cell.strip())
    has_blank_corner = len(row) > 1 and not row[0] and bool(row[1])
    return count + 1 if has_blank_corner else count


def _header_index(sample: Sequence[Record]) -> int | None:
    """Which record names the columns, below any title. None if the first is already data."""
    rows = [record.cells for record in sample]
    usual = median(map(_filled, rows[len(rows) // 2 :]))
    index = 0
    while index + 1 < len(rows) and _is_title(sample[index], sample[index + 1], usual):
        index += 1
    if _is_header(rows[index], rows[index + 1 :]):
        return index
    # What looked like a title is the header after all, and `_names` judges whether it fits.
    return index - 1 if index else None


def _is_title(record: Record, following: Record, usual: float) -> bool:
    size, next_size = _filled(record.cells), _filled(following.cells)
    if not _is_word(next(cell for cell in record.cells if cell.strip())):
        return False
    if 2 * size <= usual:
        return True
    apart = following.start > record.stop
    return not _has_number(following.cells) and (size < next_size or (apart and size == next_size))


def _is_header(row: Sequence[str], below: Sequence[Sequence[str]]) -> bool:
    if not _has_number(row):
        return any(map(_is_word, row))
    has_index = row[0] == ""
    names = row[1:] if has_index else row
    if (len(names) > 1 or has_index) and _counts_from_zero(names):
        return has_index or any("." in cell for other in below for cell in other)
    for index, cell in enumerate(row[:_SAMPLE_COLUMNS]):
        under = [other[index] for other in below if index < len(other) and not is_missing(other[index])]
        if _is_word(cell) and under and all(map(is_numberlike, under)):
            return True
    return _is_word(row[0]) and row[0].lower() in ("id", "name", "label", "sample", "index")


def _names(header: Record, body: Sequence[Record], delimiter: str | None, path: Path) -> list[str]:
    names = [cell.strip() for cell in header.cells]
    if body and len(body[0].cells) == len(names) + 1 and body[0].cells[-1].strip():
        if delimiter == "," or [record.cells[0] for record in body[:3]] != ["1", "2", "3"]:
            message = (
                f"Line {header.start + 1} of {path} has {len(names)} names, "
                f"but line {body[0].start + 1} has {len(names) + 1} cells."
            )
            hint = "Name every column. Decimal commas need semicolons or tabs between cells, or quotes."
            raise InputError("ragged_row", message, hint)
        names.insert(0, "")  # R writes no name above its row numbers.
    return _with_blanks_named(names)


def _commented_names(comments: Sequence[str], delimiter: str | None, width: int) -> list[str]:
    """The names in a comment, as ``numpy.savetxt`` writes a header."""
    for comment in reversed(comments):
        for split in (delimiter, ",", None):
            names = [name.strip().strip('"') for name in comment.strip().split(split)]
            is_prose = comment.startswith("#") or "=" in comment or ": " in comment
            if len(names) == width and not is_prose and all(names) and not _has_number(names):
                return names
    return []


def _has_decimal_comma(body: Sequence[Record], delimiter: str | None) -> bool:
    """Whether commas are decimal marks. With no proof, cells like 1,234 are refused when they are read."""
    cells = [cell.strip() for record in body for cell in record.cells if "," in cell]
    commas = [cell for cell in cells if DECIMAL_COMMA.fullmatch(cell)]
    return any(delimiter == ";" or not _THOUSANDS.fullmatch(cell) for cell in commas)
