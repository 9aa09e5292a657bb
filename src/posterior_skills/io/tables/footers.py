"""The rows of totals and statistics that people add under a table in a spreadsheet."""

import re
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError
from posterior_skills.io.tables.numbers import to_number
from posterior_skills.io.tables.table import Column, Table

MAX_FOOTER_ROWS = 12
_RECENT_ROWS = 1000
_PRINTING_ERROR = 1e-3
_HINT = "Delete such rows, or if they are data, move them up."
_SUMMARY = re.compile(
    r"(?:(?:grand |sub)?totals?|sums?|means?|averages?|avg|median|variance|minimum|maximum"
    r"|st(?:an)?d(?:ard)?[. _]*(?:dev(?:iation)?|err(?:or)?)?(?:\.?[sp])?)[.:]?",
    re.IGNORECASE,
)
# These may as well be names or categories, so they count only in a column that has no other words.
_SHORT_SUMMARY = re.compile(
    r"(?:min|max|count|n|sd|se|sem|var|mode|range|sigma|q[1-3]|\d+%)[.:]?", re.IGNORECASE
)


def is_summary_label(cell: str) -> bool:
    """Whether a cell among numbers is the label of a statistic."""
    return bool(_SUMMARY.fullmatch(cell.strip()) or _SHORT_SUMMARY.fullmatch(cell.strip()))


def refuse_footer(table: Table, origin: object) -> None:
    """Refuse a table whose last rows are labelled as statistics of those above."""
    for name, column in table.columns.items():
        if column.dtype.kind != "f" and len(column) > 2 and (label := _footer_label(column)):
            message = f"A row at the end of {origin} has {label!r} in column {name!r}, as totals do."
            raise InputError("totals_row", message, _HINT)


def refuse_frame_footer(source: Any, origin: str) -> None:
    """Refuse a data frame that had rows such as ``frame.loc["mean"]`` added."""
    index = getattr(source, "index", None) if hasattr(source, "iloc") else None
    if index is not None and index.nlevels == 1 and index.dtype.kind == "O":
        refuse_footer(Table({"index": np.array(list(map(str, index)), dtype=object)}), origin)


def refuse_unlabelled_footer(rows: Floats, origin: object) -> None:
    """Refuse numbers, (n, d), that end in the sum, count or standard deviation of those above."""
    start = len(rows) - MAX_FOOTER_ROWS
    if start < MAX_FOOTER_ROWS:
        return
    with np.errstate(all="ignore"):
        recent = rows[max(start - _RECENT_ROWS, 0) : start]
        low, high = recent.min(axis=0), recent.max(axis=0)
        is_outlier = (np.abs(rows[start:] - (low + high) / 2) > high - low).any(axis=1)
        for row in (start + np.flatnonzero(is_outlier)).tolist():
            # Rows of means and the like may stand between the data and this one.
            for data in (rows[:end] for end in range(start, row + 1)):
                statistics = {"sum": data.sum(axis=0), "count": len(data), "spread": data.std(axis=0, ddof=1)}
                for name, value in statistics.items():
                    if np.allclose(rows[row], value, rtol=_PRINTING_ERROR, atol=0):
                        message = f"Row {row + 1} of {origin} is the {name} of the rows above it."
                        raise InputError("totals_row", message, _HINT)


def _footer_label(column: Column) -> str | None:
    """The first label in the last cells that no cell above it has."""
    start = max(len(column) - MAX_FOOTER_ROWS, 2)
    for row in range(start, len(column)):
        label = str(column[row])
        if not is_summary_label(label) or label in column[:row]:
            continue
        if all(not cell or to_number(cell) is not None for cell in column[:row]):
            return label
        is_last_block = all(not cell or is_summary_label(cell) for cell in column[row:])
        if _SUMMARY.fullmatch(label) and is_last_block:
            return label
    return None
