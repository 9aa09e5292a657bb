"""A reply as a person at a terminal reads it."""

import shutil
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from posterior_skills.aliases import JsonObject

_MAX_COLUMN_WIDTH = 48  # A longer cell is printed whole, but does not widen its column.
_MAX_ENTRIES = 60  # Of a table or a list.
_MIN_COLUMNS = 3
_MIN_TERMINAL_WIDTH = 80
_INDENT = _GAP = "  "


def render(envelope: JsonObject) -> str:
    """Fields as lines, lists of records as tables, then the files, warnings and errors."""
    # A verdict's reasons are among the warnings.
    result = {key: value for key, value in envelope["result"].items() if key != "trust_reasons"}
    lines = list(_field_lines(result))
    lines += [f"wrote {path}" for path in envelope["files"].values()]
    for kind, notices in (("warning", envelope["warnings"]), ("error", envelope["errors"])):
        for notice in notices:
            lines += [f"{kind} ({notice['code']}): {notice['message']}", _INDENT + notice["hint"]]
    return "\n".join(map(_printable, lines))


def _printable(line: str) -> str:
    """Names come from users' files, and must not be able to steer the terminal."""
    return "".join(character if character.isprintable() else "?" for character in line)


def _field_lines(record: JsonObject) -> Iterator[str]:
    for key, value in record.items():
        if value in (None, [], {}):
            continue
        if isinstance(value, dict):
            yield f"{key}:"
            yield from (_INDENT + line for line in _field_lines(value))
        elif isinstance(value, list) and all(isinstance(item, dict) for item in value):
            yield f"{key}:"
            yield from (_INDENT + line for line in _table_lines(value))
        else:
            yield f"{key}: {_cell(value)}"


def _table_lines(records: list[JsonObject]) -> Iterator[str]:
    shown = records[:_MAX_ENTRIES]
    # In order of first appearance, and without those that are empty in every row.
    header = list(dict.fromkeys(key for record in shown for key, value in record.items() if _cell(value)))
    rows = [header, *([_cell(record.get(key)) for key in header] for record in shown)]
    widths = [min(max(map(len, column)), _MAX_COLUMN_WIDTH) for column in zip(*rows, strict=True)]
    count = _columns_that_fit(widths)
    for row in rows:
        yield _GAP.join(cell.ljust(width) for cell, width in zip(row[:count], widths, strict=False)).rstrip()
    if hidden := header[count:]:
        yield f"(a wider terminal, or --json, also shows {', '.join(hidden)})"
    if len(records) > len(shown):
        yield f"... and {len(records) - len(shown)} more; --json --full prints them all"


def _columns_that_fit(widths: list[int]) -> int:
    available = max(shutil.get_terminal_size().columns, _MIN_TERMINAL_WIDTH) - len(_INDENT)
    right_edges = accumulate(width + len(_GAP) for width in widths)
    return max(sum(edge <= available for edge in right_edges), _MIN_COLUMNS)


def _cell(value: Any) -> str:
    """A value on one line; "" if it is null or empty."""
    if value in (None, []):
        return ""
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, list):
        entries = [_cell(item) or "-" for item in value[:_MAX_ENTRIES]]
        if len(value) > _MAX_ENTRIES:
            entries.append(f"... ({len(value)} in all)")
        return f"[{', '.join(entries)}]"
    if isinstance(value, dict):
        return ", ".join(f"{key}={_cell(item)}" for key, item in value.items() if _cell(item))
    return str(value)
