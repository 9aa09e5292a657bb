"""Finding the column of a table that holds its times, and reading a batch's."""

from collections.abc import Collection

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, Notice
from posterior_skills.hvis.drift.times import TimeColumn, as_time_column
from posterior_skills.hvis.state.stream import Stream
from posterior_skills.io.tables import Table
from posterior_skills.io.tables.table import folded

_MIN_RISING_SHARE = 0.9  # Dates that go up and down, such as of birth, are not the records' times.
_FORMATS = "Write times as 2024-01-31 12:00:00 (ISO 8601), or as numbers."


def find_time_column(table: Table, carried: Collection[str], declared: str | None) -> TimeColumn | None:
    """The declared one, or else the first carried column of rising times. Calendar times come first."""
    if declared is not None:
        found = as_time_column(declared, table.columns[declared], is_declared=True)
        if found is None:
            raise InputError("bad_times", f"Column {declared!r} does not hold times.", _FORMATS)
        return found
    rising = []
    for name, cells in table.columns.items():
        if name in carried and (found := as_time_column(name, cells)):
            times = found.read(cells)
            steps = np.diff(times[~np.isnan(times)])
            if steps.any() and (steps >= 0).mean() >= _MIN_RISING_SHARE:
                rising.append((not found.ticks_per_second, -np.count_nonzero(steps), found))
    return min(rising, key=lambda ranked: ranked[:2])[2] if rising else None


def times_of(table: Table, column: TimeColumn | None) -> Floats | None:
    """A table's times, with NaN for any that cannot be read; or None if it has no such column."""
    if column is None or folded(column.name) not in map(folded, table.columns):
        return None
    return column.read(table.columns[table.find(column.name)])


def arrival_times(table: Table, stream: Stream) -> tuple[Floats | None, tuple[Notice, ...]]:
    """A batch's times. It is refused without them if the alarm needs them for a cycle."""
    column, cycle = stream.time_column, stream.reference.alarm.cycle
    times = times_of(table, column)
    if column is None or not len(table):
        return None, ()
    unread = len(table) if times is None else int(np.isnan(times).sum())
    if not unread:
        return times, ()
    if unread == len(table) and cycle is not None and cycle.follows_clock:
        message = f"The batch has no times in {column.name!r}, which the alarm needs for the feed's cycle."
        raise InputError("bad_times", message, _FORMATS)
    if times is None:
        return None, ()
    outcome = "are left unknown" if unread == len(table) else "are taken from the records around"
    message = f"{unread} of the times in {column.name!r} cannot be read, and {outcome}."
    return times, (Notice("unreadable_times", message, _FORMATS),)
