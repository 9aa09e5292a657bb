"""The fast path for samplers' text files: rows of numbers, with ``#`` comments anywhere among them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.tables.numbers import from_fortran, parse_block
from posterior_skills.io.tables.streams import next_block, open_text
from posterior_skills.io.tables.table import Table, require_size, require_unique
from posterior_skills.io.tables.unfinished import cut_off_notice, is_cut_off

# A spreadsheet's error value at the start of a row must not pass for a comment.
_COMMENTS = re.compile(r"((?:^[ \t]*#(?!DIV/0!|N/A|VALUE!|REF!|NUM!|NAME\?).*\n)+)", re.MULTILINE)
_REMARK_OR_QUOTE = re.compile(r'\s#\s.*|"')


class Comment(NamedTuple):
    """A comment line without its first ``#``, and the number of rows above it."""

    row: int
    text: str


@dataclass
class NumericText:
    """The content of a sampler's text file. `header` is its row of names, if it has one outside comments."""

    values: Floats = field(default_factory=lambda: np.empty((0, 0)))
    header: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    notices: tuple[Notice, ...] = ()

    def table(self, names: Sequence[str], path: Path, hint: str) -> Table:
        """The numbers under these names. `hint` says where the format keeps them."""
        if len(names) != self.values.shape[1]:
            message = f"{path} names {len(names)} columns, but its rows have {self.values.shape[1]}."
            raise InputError("names_disagree", message, hint)
        require_unique(names, path)
        return Table(dict(zip(names, self.values.T, strict=True)), notices=self.notices)


def read_numeric_text(path: Path, delimiter: str | None = None, *, has_header: bool = False) -> NumericText:
    """Read a file of numbers that are split by `delimiter`, or by blanks. It must have at least one row."""
    content = NumericText()
    numbers = bytearray()  # It grows in place, where joining blocks would double the peak of memory.
    width, count, previous = 0, 0, ""
    for offset, text, is_comment in _stretches(path):
        if is_comment:
            content.comments += [Comment(count, line.strip()[1:]) for line in text[:-1].split("\n")]
            continue
        if text.isspace():
            continue
        if not width:
            first, _, rest = text.lstrip().partition("\n")
            delimiter, cells = _first_cells(first, delimiter)
            width = len(cells)
            if has_header:
                content.header = [cell.strip().strip('"') for cell in cells]
                offset, text = offset + len(text) - len(rest), rest
        if not text.endswith("\n") and text.strip():
            if is_cut_off(text, previous, width, delimiter):
                content.notices = (cut_off_notice(path),)
                break
            text += "\n"
        block = parse_block(text, width, delimiter)
        if block is None:
            block = _parse_slowly(text, width, delimiter, path, offset)
        if len(block):
            count, previous = count + len(block), text
            require_size(count, width, path)
            numbers += block.data.cast("B")
    if not count:
        raise InputError("no_rows", f"{path} holds no rows of numbers.", "Check that the sampler has run.")
    content.values = np.frombuffer(numbers).reshape(count, width)
    return content


def _first_cells(line: str, delimiter: str | None) -> tuple[str | None, list[str]]:
    """The delimiter that a file really has, which a spreadsheet may have changed, and its first cells."""
    if delimiter and delimiter not in line:
        delimiter = next((mark for mark in ";\t" if mark in line), delimiter)
    return delimiter, line.rstrip(delimiter).split(delimiter)


def _stretches(path: Path) -> Iterator[tuple[int, str, bool]]:
    """Runs of comments or of other lines, each with its offset. A last line with no newline comes alone."""
    offset = 0
    # Comments quote users' own files in any encoding, and a replaced character can never pass for a digit.
    with open_text(path, errors="replace") as stream:
        while block := next_block(stream, path):
            end = block.rfind("\n") + 1
            whole, last = block[:end], block[end:]
            # Splitting at a group gives the other lines and the comments in turn.
            for index, text in enumerate(_COMMENTS.split(whole) if "#" in whole else [whole]):
                if text:
                    yield offset, text, index % 2 == 1
                    offset += len(text)
            if last:
                is_comment = last.lstrip().startswith("#")
                yield offset, f"{last}\n" if is_comment else last, is_comment
                return


def _parse_slowly(text: str, width: int, delimiter: str | None, path: Path, offset: int) -> Floats:
    """Respell remarks, quotes and Fortran's exponents, or else say which line is at fault."""
    lines = [
        from_fortran(_REMARK_OR_QUOTE.sub("", line).replace("−", "-")).strip() for line in text.split("\n")
    ]
    lines = [line.rstrip(delimiter) for line in lines]
    block = parse_block("".join(f"{line}\n" for line in lines if line), width, delimiter)
    if block is not None:
        return block
    index = next(i for i, line in enumerate(lines) if parse_block(f"{line}\n", width, delimiter) is None)
    with open_text(path, errors="replace") as stream:
        lines_before = stream.read(offset).count("\n")
    where = f"Line {lines_before + index + 1} of {path}"
    cells = lines[index].split(delimiter)
    if len(cells) != width:
        message = f"{where} has {len(cells)} values, but the first row has {width}."
        raise InputError(
            "ragged_row", message, "Mend or delete that line; two runs may have shared the file."
        )
    odd = next((cell for cell in cells if not cell or parse_block(f"{cell}\n", 1, None) is None), cells[0])
    hint = "Mend that line. Sampler files have decimal points, and comments that start with #."
    raise InputError("not_numeric", f"{where} holds {odd!r:.60}, which is not a number.", hint)
