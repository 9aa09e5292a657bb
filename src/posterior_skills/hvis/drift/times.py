"""Timestamps as numbers, and records with their times and their places in a stream."""

import re
import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Booleans, Floats

_DATE = re.compile(
    r"(\d{4})[-/](\d\d)[-/](\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))?\s*(?:Z|UTC|[-+][\d:]+)?"
)
_TIME_NAME = re.compile(r"time|date|epoch|^(t|ts|m?jd)$", re.IGNORECASE)
_MIN_READABLE_SHARE = 0.9
_SAMPLE = 1000
_MAX_SPACING_RATIO = 1.5
_SUMMER_TIME = 3600.0  # Seconds.
_OFFSET = re.compile(r":\d\d(?:\.\d+)?\s*(?:Z|UTC|(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?)$")
# Unix times from 1990 to 2100, in seconds. No two of the units below can both give one.
_EARLIEST, _LATEST = 6.3e8, 4.1e9
_TICKS_PER_SECOND = (1.0, 1e3, 1e6, 1e9)


class TimeColumn(NamedTuple):
    """The column that holds the records' times.

    Attributes
    ----------
    is_text
        Whether it holds dates. They are read as the clock showed them, since daily cycles follow the local
        clock.
    ticks_per_second
        How many of its units make a second, or 0 if that is not known.
    utc_offset
        That of the reference's dates in seconds, if they state one. Dates of another zone are moved to it.
    """

    name: str
    is_text: bool
    ticks_per_second: float
    utc_offset: float | None = None

    def read(self, cells: NDArray[Any]) -> Floats:
        """Each cell as a number, which for a date is seconds since 1970. One that cannot be read is NaN."""
        if self.is_text:
            return np.full(len(cells), np.nan) if cells.dtype.kind == "f" else self._read_dates(cells)
        if cells.dtype.kind != "f":
            cells = np.array([_number(cell) for cell in cells.tolist()], dtype=float)
        numbers = np.where(np.isfinite(cells), cells, np.nan)
        unit = _unix_unit(numbers) if self.ticks_per_second else 0.0
        return numbers * (self.ticks_per_second / unit) if unit else numbers

    def _read_dates(self, cells: NDArray[Any]) -> Floats:
        seconds = _seconds_of_dates(cells)
        if self.utc_offset is None:
            return seconds
        ahead = np.array([_utc_offset(text) for text in cells.tolist()], dtype=float) - self.utc_offset
        return seconds - np.where(np.abs(ahead) > _SUMMER_TIME, ahead, 0.0)

    def spell(self, time: str | float | None) -> str | float | None:
        """A time in the column's own terms, or None if it is not known."""
        if not self.is_text or not isinstance(time, float):
            return time
        return str(np.datetime64(round(1000 * time), "ms")).removesuffix(".000")


def usual_spacing(times: Floats) -> float:
    """The median step, or 0 if the times are not known or mostly repeat."""
    return max(float(np.nan_to_num(np.median(np.diff(times)))), 0.0) if len(times) > 1 else 0.0


def is_other_spacing(steps: Floats, usual: float) -> Booleans:
    """Which steps in time are plainly longer or shorter than usual. One that is not known is neither."""
    return (steps > _MAX_SPACING_RATIO * usual) | (steps < usual / _MAX_SPACING_RATIO)


def ticks_per_second_of(column: TimeColumn | None) -> float:
    """That of a time column, or 0 if there is none."""
    return 0.0 if column is None else column.ticks_per_second


def as_time_column(name: str, cells: NDArray[Any], *, is_declared: bool = False) -> TimeColumn | None:
    """Dates are times whatever they are called. Numbers need to be declared, or a name that says so."""
    sample = cells[:: max(len(cells) // _SAMPLE, 1)]
    dates, numbers = TimeColumn(name, True, 1.0), TimeColumn(name, False, 0.0)
    if not len(sample):
        return None
    if np.isfinite(dates.read(sample)).mean() >= _MIN_READABLE_SHARE:
        return dates._replace(utc_offset=_utc_offset(str(sample[-1])))
    times = numbers.read(sample)
    if np.isfinite(times).mean() < _MIN_READABLE_SHARE or not (is_declared or _TIME_NAME.search(name)):
        return None
    return numbers._replace(ticks_per_second=_unix_unit(times))


def _unix_unit(times: Floats) -> float:
    """The ticks per second that make these Unix times, or 0 if none do."""
    known = times[~np.isnan(times)]
    typical = np.median(known) if len(known) else 0.0
    return next((ticks for ticks in _TICKS_PER_SECOND if _EARLIEST < typical / ticks < _LATEST), 0.0)


def _utc_offset(text: str) -> float | None:
    """In seconds, if the date states one."""
    found = _OFFSET.search(text.strip())
    if found is None:
        return None
    size = 3600.0 * int(found["hours"] or 0) + 60 * int(found["minutes"] or 0)
    return -size if found["sign"] == "-" else size


def _seconds_of_dates(cells: NDArray[Any]) -> Floats:
    texts = cells.tolist()
    moments = _plain_dates(texts)
    if moments is None:
        moments = np.array([_date(text) for text in texts], dtype="datetime64[ms]")
    return np.asarray((moments - np.datetime64(0, "ms")) / np.timedelta64(1, "s"))


def _plain_dates(texts: list[str]) -> NDArray[np.datetime64] | None:
    """The quick way, if every cell is written like the first, without an offset from UTC."""
    if len(set(map(len, texts))) != 1 or not _DATE.fullmatch(texts[0]):
        return None
    with warnings.catch_warnings(action="error"):  # NumPy warns of an offset from UTC, and applies it.
        try:
            return np.array(texts, dtype="datetime64[ms]")
        except (ValueError, Warning):
            return None


def _date(text: str) -> np.datetime64:
    if found := _DATE.fullmatch(text.strip()):
        year, month, day, clock = found.groups()
        try:
            return np.datetime64(f"{year}-{month}-{day}T{clock or '00:00'}", "ms")
        except ValueError:
            pass
    return np.datetime64("NaT", "ms")


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _filled(times: Floats) -> Floats:
    """Interpolate gaps. Beyond the known times, go on at the usual step, so that a cycle keeps its phase."""
    rows, known = np.arange(len(times)), np.flatnonzero(~np.isnan(times))
    step = np.median(np.diff(times[known]) / np.diff(known)) if len(known) > 1 else 0.0
    rows_beyond = rows - np.clip(rows, known[0], known[-1])
    return np.asarray(np.interp(rows, known, times[known]) + step * rows_beyond)


class TimedRecords(NamedTuple):
    """Successive encoded records and their times, which may be NaN. `start` records came before them."""

    records: Floats
    times: Floats
    start: int = 0

    @classmethod
    def of(cls, records: Floats, times: Floats | None = None, start: int = 0) -> "TimedRecords":
        """Records that may have no times. If only some are NaN, they are filled in from the rest."""
        if times is None or np.isnan(times).all():
            return cls(records, np.full(len(records), np.nan), start)
        return cls(records, _filled(times), start)

    @property
    def stop(self) -> int:
        """The position after the last record."""
        return self.start + len(self.records)

    def between(self, start: int, stop: int) -> "TimedRecords":
        """Those that are held of the records from position `start` up to `stop`."""
        start = min(max(start, self.start), self.stop)
        rows = slice(start - self.start, max(stop, start) - self.start)
        return TimedRecords(self.records[rows], self.times[rows], start)

    def latest(self, count: int) -> "TimedRecords":
        """At most this many of the last records."""
        return self.between(self.stop - count, self.stop)

    def followed_by(self, later: "TimedRecords") -> "TimedRecords":
        """With more records at the end."""
        return TimedRecords(
            np.vstack([self.records, later.records]), np.append(self.times, later.times), self.start
        )

    def time_at(self, position: int) -> float | None:
        """The time of one record, if it is held and has one."""
        is_known = self.start <= position < self.stop and np.isfinite(self.times[position - self.start])
        return float(self.times[position - self.start]) if is_known else None
