"""Users' files as records: which columns to model, which to carry along, and how to match them by name."""

import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.hvis.columns import MOST_LEVELS, Cells, Columns, as_text
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.tables import Table, iter_table, load_table
from posterior_skills.io.tables.table import folded, stacked

CHUNK = 16_384
_NOT_DATA = re.compile(
    r"id|.*[_.]id|uuid|index|row|draw|labels?|class|target|timestamp|datetime|date|unnamed:_\d+|.*[_.]label"
)


class Batch(NamedTuple):
    """Some records: the modelled columns in the model's order, the others, and what to tell the user."""

    cells: dict[str, Cells]
    carried: dict[str, Cells]
    notices: tuple[Notice, ...]


def whole_table(path: Path, text: Collection[str] = ()) -> Table:
    """A table, or the draws of a posterior document."""
    draws = _draws(path)
    return load_table(path, text=text) if draws is None else draws


def batches(path: Path, columns: Columns, carried: Collection[str]) -> Iterator[Batch]:
    """A file's records in chunks, matched to the model's columns."""
    # Categories that are all numbers are read as numbers, so that 3 and 3.0 are the same one.
    text = [name for name, levels in columns.levels.items() if not all(map(_is_plain_number, levels))]
    numbers = [name for name in columns.names if name not in columns.levels]
    draws = _draws(path)
    tables = iter_table(path, CHUNK, text=[*text, *carried], numbers=numbers) if draws is None else [draws]
    sparse = not {".jsonl", ".ndjson", ".json"}.isdisjoint(path.suffixes) and draws is None
    return (_matched(table, columns, carried, sparse) for table in tables)


def all_records(path: Path, columns: Columns, carried: Collection[str] = ()) -> Batch:
    """A whole file as one batch."""
    parts = list(batches(path, columns, carried))
    cells, rest = (
        stacked([Table(side) for side in sides]).columns for sides in list(zip(*parts, strict=True))[:2]
    )
    return Batch(cells, rest, tuple(dict.fromkeys(notice for part in parts for notice in part.notices)))


def _is_plain_number(level: str) -> bool:
    return bool(re.fullmatch(r"0|-?[1-9]\d{0,14}|-?\d+\.\d*[1-9]", level))


def _matched(table: Table, columns: Columns, known: Collection[str], sparse: bool) -> Batch:
    """JSON records may leave a key out. A table with a header must have every column."""
    if not table.named and table.columns.keys() != {*columns.names, *known}:
        return Batch(columns.select(dict(enumerate(table.columns.values()))), {}, table.notices)
    present = set(map(folded, table.columns))
    renamed = {table.find(name): name for name in columns.names if folded(name) in present}
    found = {renamed.get(name, name): cells for name, cells in table.columns.items()}
    notices, absent = table.notices, [name for name in columns.names if name not in found]
    if sparse and 0 < len(absent) < len(columns.names):
        found |= dict.fromkeys(absent, np.full(len(table), np.nan))
        message = f"No record has {listing(absent)}, so those values are missing."
        notices += (Notice("absent_field", message, "Check the spelling of the keys."),)
    # With no name in common, `select` can only go by position, and then no column is left to carry.
    carried = {name: cells for name, cells in found.items() if renamed and name not in columns.names}
    return Batch(columns.select(found), carried, notices)


def not_data(table: Table) -> dict[str, str]:
    """The columns that should not be modelled, each with the reason."""
    reasons = {name: _why_not_data(name, cells) for name, cells in table.columns.items()}
    return {name: reason for name, reason in reasons.items() if reason}


def _why_not_data(name: str, cells: Cells) -> str:
    present = cells[~np.isnan(cells)] if cells.dtype.kind == "f" else cells[cells != ""]
    if _NOT_DATA.fullmatch(folded(name)) or re.search("[a-z]I[dD]$", name):
        return "its name marks an id, a label or a time"
    if not len(present):
        return "it is empty"
    if cells.dtype.kind != "f":
        distinct = len(set(as_text(present[:20_000]).tolist()))
        return "it has too many different texts" * (
            distinct > min(max(len(present) // 2, 8), 4 * MOST_LEVELS)
        )
    steps = np.diff(np.clip(present, -1e100, 1e100))
    rising = len(steps) >= 9 and (steps > 0).all()
    counts_up = rising and ((present == np.round(present)).all() or np.ptp(steps) < 1e-6 * steps[0])
    is_clock = len(steps) >= 9 and "time" in folded(name) and (steps >= 0).all()
    return "it counts up like a row number or a clock" * bool(counts_up or is_clock)


def _draws(path: Path) -> Table | None:
    """The draws of a posterior document, with equal weights; None for any other file."""
    path = path / "posterior.json" if (path / "posterior.json").is_file() else path
    try:
        content = read_json(path) if path.suffix.lower() == ".json" else None
    except InputError:
        return None  # It may be JSON Lines. If not, the table reader says what is wrong.
    if not isinstance(content, dict) or not {"axes", "kind"} <= content.keys():
        return None
    from posterior_skills.hvis.draws import draws_table

    return draws_table(content, path)
