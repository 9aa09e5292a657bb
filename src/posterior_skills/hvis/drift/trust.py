"""How far the alarm can be relied on, given its reference."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.hvis.drift.alarm import Alarm
from posterior_skills.hvis.drift.score import SCORE_WINDOW
from posterior_skills.hvis.drift.sequential_test import LOOK_INTERVAL
from posterior_skills.hvis.drift.summary import RecordOrder
from posterior_skills.hvis.drift.times import is_other_spacing, usual_spacing
from posterior_skills.hvis.model.mixture import FieldMixture

SMALL_REFERENCE = 200
"""With fewer records than this, only large drift is caught."""
MIN_EFFECTIVE_SIZE = 30
"""A field that is worth fewer independent records has a spread that is known only to an eighth or worse."""


class Doubt(StrEnum):
    """What counts against an alarm. Each is also the code of a warning."""

    SMALL = "small_reference"
    SHORT = "short_reference"
    DRIFTING = "drifting_reference"
    HEAVY_TAILS = "heavy_tails"
    UNORDERED = "reference_order_unknown"
    SPACING = "spacing_changed"
    UNCALIBRATED = "uncalibrated_threshold"


class ReferenceReport(NamedTuple):
    """What the order of the reference showed.

    Attributes
    ----------
    order
        "independent" or "dependent", once any cycle is taken out; or "unknown" for a stream that 0.1.0 began.
    effective_size
        How many independent records the slowest field is worth.
    periods, period_unit, cyclic_fields
        The cycles that are taken out, in "seconds" or "records" (None without any), and their fields.
    short_fields
        Those that are worth too few independent records, slowest first, unless they are drifting.
    drifting_fields
        Those that trend, or wander too slowly for the reference to show their range.
    heavy_tailed_fields
        Those whose bursts may raise more false alarms than the level allows.
    """

    order: str
    effective_size: float
    periods: tuple[float, ...]
    period_unit: str | None
    cyclic_fields: tuple[str, ...]
    short_fields: tuple[str, ...]
    drifting_fields: tuple[str, ...]
    heavy_tailed_fields: tuple[str, ...]


def _report(alarm: Alarm, model: FieldMixture) -> ReferenceReport:
    summary, cycle, names = alarm.summary, alarm.cycle, np.array(model.columns.names, dtype=object)
    sizes = summary.effective_sizes
    slowest_first = np.argsort(sizes, kind="stable")
    is_short = (sizes < MIN_EFFECTIVE_SIZE) & (summary.design_effect > 1) & ~summary.is_drifting
    unit = None
    if cycle is not None:
        unit = "seconds" if cycle.follows_clock else "records"
    return ReferenceReport(
        order=summary.order.value,
        effective_size=float(sizes.min()),
        periods=() if cycle is None else tuple(profile.period for profile in cycle.profiles),
        period_unit=unit,
        cyclic_fields=() if cycle is None else tuple(names[cycle.is_cyclic]),
        short_fields=tuple(names[slowest_first[is_short[slowest_first]]]),
        drifting_fields=tuple(names[summary.is_drifting]),
        heavy_tailed_fields=tuple(names[summary.is_heavy_tailed]),
    )


class AlarmTrust(NamedTuple):
    """A verdict, what counts against the alarm, and what its reference showed."""

    verdict: str
    doubts: tuple[Doubt, ...]
    reference: ReferenceReport


def alarm_trust(alarm: Alarm, model: FieldMixture, times: Floats, *, is_calibrated: bool) -> AlarmTrust:
    """It is "unreliable" if no field has a level that it could be held to, and "doubtful" on any doubt.

    `times` are those of the latest arrivals.
    """
    report = _report(alarm, model)
    spacing = usual_spacing(times[-SCORE_WINDOW:]) if len(times) >= LOOK_INTERVAL else 0.0
    depends_on_spacing = alarm.chart is not None and alarm.spacing > 0 and spacing > 0
    holds = {
        Doubt.UNCALIBRATED: not is_calibrated,
        Doubt.SMALL: alarm.summary.size < SMALL_REFERENCE,
        Doubt.SHORT: bool(report.short_fields),
        Doubt.DRIFTING: bool(report.drifting_fields),
        Doubt.HEAVY_TAILS: bool(report.heavy_tailed_fields),
        Doubt.SPACING: depends_on_spacing and bool(is_other_spacing(np.array(spacing), alarm.spacing)),
        Doubt.UNORDERED: report.order == RecordOrder.UNKNOWN,
    }
    doubts = tuple(doubt for doubt, found in holds.items() if found)
    if alarm.summary.is_drifting.all():
        return AlarmTrust("unreliable", doubts, report)
    return AlarmTrust("doubtful" if doubts else "ok", doubts, report)
