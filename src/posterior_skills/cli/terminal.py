"""A reply as a person at a terminal reads it."""

import shutil
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from posterior_skills.aliases import JsonObject

_WIDEST_CELL = 48
_MOST_ROWS = 60


def render(envelope: JsonObject) -> str:
    """Fields as lines, lists of records as tables, then the files, warnings and errors."""
    # A verdict's reasons are among the warnings.
    result = {key: value for key, value in envelope["result"].items() if key != "trust_reasons"}
    lines = [*_fields(result, ""), *(f"wrote {path}" for path in envelope["files"].values())]
    for kind in ("warning", "error"):
        for notice in envelope[f"{kind}s"]:
            lines += [f"{kind} ({notice['code']}): {notice['message']}", f"  {notice['hint']}"]
    # Names come from users' files, and must not be able to steer the terminal.
    return "\n".join("".join(char if char.isprintable() else "?" for char in line) for line in lines)


def _fields(record: JsonObject, indent: str) -> Iterator[str]:
    for key, value in record.items():
        if isinstance(value, dict) and value:
            yield f"{indent}{key}:"
            yield from _fields(value, indent + "  ")
        elif isinstance(value, list) and value and all(isinstance(item, dict) for item in value):
            yield f"{indent}{key}:"
            yield from (f"{indent}  {row}" for row in _table(value))
        elif value not in (None, [], {}):
            yield f"{indent}{key}: {_cell(value)}"


def _table(records: list[JsonObject]) -> Iterator[str]:
    shown = records[:_MOST_ROWS]
    columns = dict.fromkeys(key for record in shown for key, value in record.items() if _cell(value))
    rows = [list(columns), *([_cell(record.get(key)) for key in columns] for record in shown)]
    widths = [min(max(map(len, column)), _WIDEST_CELL) for column in zip(*rows, strict=True)]
    room = max(shutil.get_terminal_size().columns, 80) - 2
    fitting = max(sum(end <= room for end in accumulate(width + 2 for width in widths)), 3)
    for row in rows:
        yield "  ".join(
            cell.ljust(width) for cell, width in zip(row[:fitting], widths, strict=False)
        ).rstrip()
    if hidden := rows[0][fitting:]:
        yield f"(a wider terminal, or --json, also shows {', '.join(hidden)})"
    if len(records) > len(shown):
        yield f"... and {len(records) - len(shown)} more; --json --full prints them all"


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, list):
        rest = f", ... ({len(value)} in all)" if len(value) > _MOST_ROWS else ""
        return f"[{', '.join(_cell(item) or '-' for item in value[:_MOST_ROWS])}{rest}]" if value else ""
    if isinstance(value, dict):
        return ", ".join(f"{key}={_cell(item)}" for key, item in value.items() if _cell(item))
    return "" if value is None else str(value)
