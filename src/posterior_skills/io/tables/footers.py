"""The rows of totals and statistics that people add under a table in a spreadsheet."""

import re
from pathlib import Path

from posterior_skills.errors import InputError
from posterior_skills.io.tables.numbers import to_number
from posterior_skills.io.tables.table import Column, Table

MAX_FOOTER_ROWS = 12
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


def refuse_footer(table: Table, path: Path) -> None:
    """Refuse a table whose last rows are labelled as statistics of those above."""
    for name, column in table.columns.items():
        if column.dtype.kind != "f" and len(column) > 2 and (label := _footer_label(column)):
            message = f"A row at the end of {path} has {label!r} in column {name!r}, as totals do."
            raise InputError("totals_row", message, "Delete such rows, or if they are data, move them up.")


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
