"""Opening a user's file, gzipped or not, and taking its text in blocks of whole lines."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from posterior_skills.errors import InputError
from posterior_skills.io.files import open_bytes
from posterior_skills.io.signatures import HEAD_BYTES

MAX_LINE = 2**25
BLOCK = 2**17  # characters; the parser's working arrays then fit in the cache

_SAVE_AS_UTF8 = "Save it as UTF-8 text; in a spreadsheet, choose 'CSV UTF-8'."


def first_bytes(path: Path, count: int = HEAD_BYTES) -> bytes:
    """The start of a file's content, by which its format is told."""
    with open_bytes(path) as stream:
        return stream.read(count)


@contextmanager
def open_text(path: Path, errors: str = "strict") -> Iterator[TextIO]:
    """A UTF-8 file, whatever its line ends and with or without a byte-order mark."""
    with open_bytes(path) as stream, io.TextIOWrapper(stream, encoding="utf-8-sig", errors=errors) as text:
        try:
            yield text
        except UnicodeDecodeError as error:
            near = error.object[max(error.start - 20, 0) : error.end + 10]
            raise InputError("not_utf8", f"{path} is not UTF-8, at {near!r}.", _SAVE_AS_UTF8) from None


def next_block(stream: TextIO, path: Path, size: int = BLOCK) -> str:
    """About `size` characters of whole lines. Only the file's last line can lack its newline."""
    block, rest = stream.read(size), stream.readline(MAX_LINE)
    if len(rest) == MAX_LINE:
        message = f"{path} has a line of more than {MAX_LINE:,} characters."
        raise InputError("too_large", message, "Give a table with one row on each line.")
    block += rest
    if "\0" in block:
        message = f"{path} holds zero bytes, so it is UTF-16, a binary file, or damaged."
        raise InputError("not_utf8", message, _SAVE_AS_UTF8)
    return block
