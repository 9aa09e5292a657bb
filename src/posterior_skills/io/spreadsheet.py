"""Writing CSV that a spreadsheet opens as data."""

import csv
import math
from collections.abc import Iterable, Sequence
from pathlib import Path


def inert(cell: object) -> object:
    """A cell as it is written: NaN as nothing, and text that would start a formula behind an apostrophe.

    >>> [inert(cell) for cell in ("=1+1", "-3", -3.5, math.nan)]
    ["'=1+1", '-3', -3.5, '']
    """
    if isinstance(cell, float):
        return "" if math.isnan(cell) else cell
    if not isinstance(cell, str) or not cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r", "\n")):
        return cell
    is_signed_number = cell[0] in "+-" and cell[1:].replace(".", "", 1).isdigit()
    return cell if is_signed_number else f"'{cell}"


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write a header and rows as UTF-8."""
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(map(inert, header))
        writer.writerows(map(inert, row) for row in rows)
