"""Text to float64, fast.

Most numbers that programs write are valid JSON, and orjson rounds them correctly in a third of the time of
``numpy.loadtxt``, which takes the blocks that hold any other spelling.
"""

import math
import re
import struct

import numpy as np
import orjson

from posterior_skills.aliases import Floats

# Fortran writes 1.0D+00, and leaves out the letter before an exponent of three digits.
_FORTRAN_EXPONENT = re.compile(r"(?<=\d)[dD](?=[-+]\d)|(?<=\d{4})(?=[-+]\d{3}\b)|(?<=\.\d\d)(?=[-+]\d{3}\b)")
_NEWLINE, _SPACE, _COMMA = b"\n ,"


def parse_block(text: str, width: int, delimiter: str | None) -> Floats | None:
    r"""Whole lines as (rows, width), or None unless every line holds `width` numbers.

    >>> parse_block("1 2e3\n nan -.5\n", 2, None).tolist()
    [[1.0, 2000.0], [nan, -0.5]]
    """
    if not text or text.isspace():
        return np.empty((0, width))
    values = _as_json(text, width, delimiter)
    if values is not None:
        return values
    try:
        values = np.loadtxt(text.split("\n"), delimiter=delimiter, comments=None, ndmin=2)
    except ValueError:
        return None
    return values if values.shape[1] == width else None


def _as_json(text: str, width: int, delimiter: str | None) -> Floats | None:
    """Turn the lines into one JSON list, by writing a comma over the character that ends each cell."""
    document = bytearray(f"[{text}", "utf-8")
    codes = np.frombuffer(document, np.uint8)[1:]
    is_newline = codes == _NEWLINE
    if delimiter is None:
        blank = codes <= _SPACE
        ends = np.flatnonzero(blank[1:] & ~blank[:-1]) + 1
    else:
        ends = np.flatnonzero(is_newline | (codes == ord(delimiter)))
    newlines = np.flatnonzero(is_newline)
    cells_so_far = np.searchsorted(ends, newlines, side="right")
    if not len(ends) or not np.array_equal(cells_so_far, np.arange(1, len(newlines) + 1) * width):
        return None
    codes[ends] = _COMMA
    codes[ends[-1]] = ord("]")
    values = json_numbers(document, len(newlines) * width)
    return None if values is None else values.reshape(-1, width)


def json_numbers(document: bytes | bytearray, count: int) -> Floats | None:
    """A JSON list of exactly `count` numbers as an array, or None."""
    if b"t" in document or b"f" in document:  # true and false would pack as 1 and 0
        return None
    try:
        return np.frombuffer(bytearray(struct.Struct(f"{count}d").pack(*orjson.loads(document))))
    except (orjson.JSONDecodeError, struct.error):
        return None


def from_fortran(text: str) -> str:
    """Respell Fortran's exponents.

    >>> from_fortran("0.69-309 1.5D+02")
    '0.69e-309 1.5e+02'
    """
    return _FORTRAN_EXPONENT.sub("e", text)


def to_number(cell: str) -> float | None:
    """The number in a cell, or None. Python's digit grouping, as in ``1_2``, is no number here."""
    try:
        return None if "_" in cell else float(cell)
    except ValueError:
        return None


def finite_number(value: object) -> float | None:
    """The finite number that a setting is or spells, or None."""
    number = to_number(str(value))
    return number if number is not None and math.isfinite(number) else None
