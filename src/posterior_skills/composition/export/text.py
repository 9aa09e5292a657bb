"""Rows of numbers as text, with the fewest digits that give each number back exactly."""

import numpy as np

from posterior_skills.aliases import Floats

_NUMBERS_PER_BLOCK = 1 << 16  # A block and its text stay in the cache.


def text_rows(columns: list[Floats], delimiter: bytes, whole_columns: int = 0) -> list[bytes]:
    r"""The pieces of a file with a line for each row. `columns` are vectors or matrices of equal length.

    The first `whole_columns` are counts, and are written without a decimal point.

    >>> b"".join(text_rows([np.arange(2), np.array([[0.1, np.nan], [-np.inf, 2e-9]])], b",", 1))
    b'0,0.1,nan\n1,-inf,2e-9\n'
    """
    width = sum(column[:1].size for column in columns)
    step = max(_NUMBERS_PER_BLOCK // width, 1)
    pieces = []
    for start in range(0, len(columns[0]), step):
        block = [column[start : start + step] for column in columns]
        lines = _lines(np.column_stack(block[whole_columns:]).astype(np.float64, copy=False))
        if whole_columns:
            counts = _lines(np.column_stack(block[:whole_columns]).astype(np.int64))
            lines = list(map(b",".join, zip(counts, lines, strict=True)))
        text = b"\n".join([*lines, b""])
        pieces.append(text if delimiter == b"," else text.replace(b",", delimiter))
    return pieces


def _lines(matrix: Floats) -> list[bytes]:
    """Each row with commas between its numbers. orjson prints them ten times as fast as `numpy.savetxt`."""
    import orjson

    text = orjson.dumps(np.ascontiguousarray(matrix), option=orjson.OPT_SERIALIZE_NUMPY)
    if (not_finite := matrix[~np.isfinite(matrix)]).size:  # JSON has only null for them.
        text = text.replace(b"null", b"%r") % tuple(not_finite.tolist())
    return text[2:-2].split(b"],[")
