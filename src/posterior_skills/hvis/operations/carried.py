"""Which columns of a first table are modelled, and which are only carried into the output."""

import re
from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.hvis.drift.times import as_time_column
from posterior_skills.hvis.model.columns import MAX_LEVELS, MAX_MAGNITUDE
from posterior_skills.io.tables import Column, Table
from posterior_skills.io.tables.table import folded
from posterior_skills.posterior.names import select_axes

_BOOKKEEPING_NAME = re.compile(
    r"id|.*[_.]id|uuid|index|row|draw|labels?|class|target|timestamp|datetime|date|unnamed:_\d+|.*[_.]label"
)
_CAMEL_CASE_ID = re.compile("[a-z]I[dD]$")
# Text is free, and no category, if over half of its cells differ; but see these limits on that count.
_ALWAYS_CATEGORIES, _NEVER_CATEGORIES = 8, 4 * MAX_LEVELS
_TEXT_SAMPLE = 20_000
_MIN_COUNTER_ROWS = 10  # Ten independent values are in rising order once in 3.6 million times.
_EVEN_SPACING = 1e-6


class CarryReason(StrEnum):
    """Why a column is not modelled, in the words of the reply."""

    ASKED = "as asked"
    NOT_IN_MODEL = "the model does not have it"
    INDEX = "it indexes the rows"
    NAME = "its name marks an id, a label or a time"
    EMPTY = "it is empty"
    FREE_TEXT = "it has too many different texts"
    TIMES = "it holds times"
    COUNTER = "it counts up like a row number or a clock"

    @property
    def is_guess(self) -> bool:
        """Whether we inferred it, so that the user should check."""
        return self not in (CarryReason.ASKED, CarryReason.NOT_IN_MODEL, CarryReason.INDEX)


def select_columns(wanted: Sequence[str] | None, table: Table) -> list[str]:
    """The columns that an option names: as `select_axes` takes them, or with other case and spacing."""
    names, chosen = list(table.columns), []
    for name in wanted or ():
        if [folded(column) for column in names].count(folded(name)) == 1:
            chosen.append(table.find(name))
        else:
            chosen += [names[position] for position in select_axes([name], names)]
    return list(dict.fromkeys(chosen))


def guess_carry_reason(name: str, cells: Column) -> CarryReason | None:
    """Why a column of plain records seems not to be data, if it does."""
    if _BOOKKEEPING_NAME.fullmatch(folded(name)) or _CAMEL_CASE_ID.search(name):
        return CarryReason.NAME
    is_numeric = cells.dtype.kind == "f"
    present = cells[~np.isnan(cells)] if is_numeric else cells[cells != ""]
    if not len(present):
        return CarryReason.EMPTY
    if is_numeric:
        return CarryReason.COUNTER if _counts_up(name, present) else None
    if (column := as_time_column(name, present)) is not None and column.is_text:
        return CarryReason.TIMES
    distinct = len(set(present[:_TEXT_SAMPLE].tolist()))
    limit = min(max(len(present) // 2, _ALWAYS_CATEGORIES), _NEVER_CATEGORIES)
    return CarryReason.FREE_TEXT if distinct > limit else None


def _counts_up(name: str, values: Floats) -> bool:
    if len(values) < _MIN_COUNTER_ROWS:
        return False
    steps = np.diff(np.clip(values, -MAX_MAGNITUDE, MAX_MAGNITUDE))
    if "time" in folded(name) and (steps >= 0).all():
        return True
    if not (steps > 0).all():
        return False
    return bool((values == np.round(values)).all() or np.ptp(steps) < _EVEN_SPACING * steps[0])
