"""The alarm and its monitor, to and from the plain dicts and arrays of a state folder.

A group of arrays is stored under one prefix, with the keys that are listed here in the order of its fields.
"""

from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import JsonObject
from posterior_skills.hvis.drift.alarm import Alarm
from posterior_skills.hvis.drift.chart import Channels, ControlChart
from posterior_skills.hvis.drift.cycle import Cycle, Profile
from posterior_skills.hvis.drift.findings import DriftFinding
from posterior_skills.hvis.drift.incidents import Incident
from posterior_skills.hvis.drift.indicators import Indicators
from posterior_skills.hvis.drift.monitor import DriftMonitor
from posterior_skills.hvis.drift.sequential_test import ShareTest
from posterior_skills.hvis.drift.signals import Signals
from posterior_skills.hvis.drift.summary import RecordOrder, ReferenceSummary
from posterior_skills.stats.serial import MeanVariance

NamedArrays: TypeAlias = dict[str, NDArray[Any]]

_INDICATORS = ("quantity", "low", "high", "categorical", "frequencies", "pairs", "medians")
_SUMMARY = ("mean", "sd", "low", "high", "design_effect", "is_drifting", "is_heavy_tailed", "correlations")
_CHANNELS = ("first", "second", "weight", "centre", "scale")
_SIGNALS = (  # The last two are `excursion_total` and `excursion_blocks`.
    *("series", "evidence", "began_at", "began_time", "raised_at", "before", "is_step"),
    *("total", "blocks", "cusum", "doubtful_total", "doubtful_blocks"),
)
_INCIDENT = (
    *("began_at", "began_time", "alarm_at", "alarm_time", "ended_at", "ended_time"),
    *("fields", "acknowledged", "accepted"),
)
_FINDING = (
    *("kind", "subject", "trait", "expected", "observed", "window", "evidence", "ongoing", "fields"),
    *("measure", "direction", "before", "after", "error", "began_at", "began_time"),
)


def alarm_to_stored(alarm: Alarm) -> tuple[JsonObject, NamedArrays]:
    """Its part of a generation's document, and of its arrays."""
    summary, shares, chart, cycle = alarm.summary, alarm.shares, alarm.chart, alarm.cycle
    document: JsonObject = {"order": summary.order.value, "size": summary.size, "compared": shares.size}
    arrays = _group("indicator_", _INDICATORS, alarm.indicators) | _group("summary_", _SUMMARY, summary[2:])
    arrays |= {"fewest": shares.min_counts, "most": shares.max_counts}
    if alarm.spacing:
        document["spacing"] = alarm.spacing
    if shares.design_effects:
        arrays["design_effects"] = np.array(shares.design_effects)
    if chart is not None:
        document["subgroups"] = chart.size
        arrays |= _group("channel_", _CHANNELS, chart.channels)
        arrays |= {
            "chart_means": chart.means,
            "chart_subgroup": np.array([chart.level, chart.step]),
            "chart_windows": np.array(chart.windows),
        }
    if cycle is not None:
        document["periods"] = [profile.period for profile in cycle.profiles]
        document["ticks_per_second"] = cycle.ticks_per_second
        document["cycle_spacing"] = cycle.spacing
        arrays["cycle_noise"] = cycle.noise
        arrays |= {f"cycle_{index}": profile.coefficients for index, profile in enumerate(cycle.profiles)}
    return document, arrays


def alarm_from_stored(document: JsonObject, arrays: NamedArrays) -> Alarm:
    """Undo `alarm_to_stored`."""
    chart, cycle = None, None
    if "subgroups" in document:
        level, step = _variances(arrays["chart_subgroup"])
        channels = Channels(*_ungroup("channel_", _CHANNELS, arrays))
        windows = _variances(arrays["chart_windows"])
        chart = ControlChart(channels, arrays["chart_means"], document["subgroups"], level, step, windows)
    if "periods" in document:
        profiles = (
            Profile(period, arrays[f"cycle_{index}"]) for index, period in enumerate(document["periods"])
        )
        cycle = Cycle(
            tuple(profiles), document["ticks_per_second"], arrays["cycle_noise"], document["cycle_spacing"]
        )
    effects = _variances(arrays.get("design_effects", ()))
    return Alarm(
        Indicators(*_ungroup("indicator_", _INDICATORS, arrays)),
        ShareTest(arrays["fewest"], arrays["most"], document["compared"], effects),
        chart,
        cycle,
        ReferenceSummary(
            RecordOrder(document["order"]), document["size"], *_ungroup("summary_", _SUMMARY, arrays)
        ),
        document.get("spacing", 0.0),
    )


def monitor_to_stored(monitor: DriftMonitor, alarm: Alarm) -> tuple[JsonObject, NamedArrays]:
    """Its part of a step's document, and of its arrays."""
    document = {
        "start": monitor.start,
        "steady_from": monitor.steady_from,
        "incidents": _objects(_INCIDENT, monitor.incidents),
        "findings": _objects(_FINDING, monitor.findings),
        "past_findings": _objects(_FINDING, monitor.past_findings if monitor.drift_ongoing else ()),
    }
    counts, means = np.hsplit(monitor.block_sums, [alarm.indicator_count])
    arrays: NamedArrays = {"block_counts": counts.astype(np.uint8), "block_means": means}
    if monitor.drift_ongoing:
        arrays |= _group("signal_", _SIGNALS, monitor.signals)
    return document, arrays


def monitor_from_stored(document: JsonObject, arrays: NamedArrays) -> DriftMonitor:
    """Undo `monitor_to_stored`."""
    is_ongoing = "signal_series" in arrays
    past = document["past_findings" if is_ongoing else "findings"]
    return DriftMonitor(
        start=document["start"],
        block_sums=np.hstack([arrays["block_counts"], arrays["block_means"]]),
        signals=Signals(*_ungroup("signal_", _SIGNALS, arrays)) if is_ongoing else Signals.none(),
        incidents=tuple(Incident(*_values(_INCIDENT, each)) for each in document["incidents"]),
        findings=tuple(DriftFinding(*_values(_FINDING, each)) for each in document["findings"]),
        past_findings=tuple(DriftFinding(*_values(_FINDING, each)) for each in past),
        steady_from=document["steady_from"],
    )


def _group(prefix: str, keys: Sequence[str], parts: Iterable[Any]) -> NamedArrays:
    return {prefix + key: part for key, part in zip(keys, parts, strict=True)}


def _ungroup(prefix: str, keys: Sequence[str], arrays: NamedArrays) -> list[Any]:
    return [arrays[prefix + key] for key in keys]


def _variances(stacked: Iterable[Any]) -> tuple[MeanVariance, ...]:
    return tuple(MeanVariance(window, whole, degrees) for window, whole, degrees in stacked)


def _objects(keys: Sequence[str], rows: Iterable[Iterable[Any]]) -> list[JsonObject]:
    return [dict(zip(keys, row, strict=True)) for row in rows]


def _values(keys: Sequence[str], stored: JsonObject) -> list[Any]:
    return [tuple(stored[key]) if key == "fields" else stored[key] for key in keys]
