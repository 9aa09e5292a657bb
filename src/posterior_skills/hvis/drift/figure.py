"""The picture of a stream's drift: each field that moved against time, and the alarm's evidence."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats
from posterior_skills.figures import COLOURS, WARNING_COLOUR, literal, new_figure
from posterior_skills.hvis.drift.alarm import Alarm, without_model
from posterior_skills.hvis.drift.findings import WITHOUT_CYCLE, DriftFinding
from posterior_skills.hvis.drift.history import DriftHistory, Refreshes
from posterior_skills.hvis.drift.monitor import DriftMonitor
from posterior_skills.hvis.drift.sequential_test import ALARM_EVIDENCE, LOOK_INTERVAL
from posterior_skills.hvis.drift.summary import without_strays
from posterior_skills.hvis.drift.times import TimeColumn, TimedRecords
from posterior_skills.hvis.model.mixture import FieldMixture

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_FIELD_PANELS = 6
_MAX_MARKED_ENTRIES = 60  # With more, the dots would hide the line.
_MAX_LINEAR_SCORE = 100  # Nats. Beyond this, a linear axis would flatten all the rest.
_RUNNING_RECORDS = 4 * LOOK_INTERVAL  # For a correlation or a share.
_BAND_COLOUR, _LINE_COLOUR = COLOURS[2], COLOURS[0]


class PlottedDrift(NamedTuple):
    """What the picture is drawn from."""

    alarm: Alarm
    model: FieldMixture
    monitor: DriftMonitor
    history: DriftHistory
    refreshes: Refreshes
    recent: TimedRecords
    time_column: TimeColumn | None
    threshold_nats: float | None


class _Timeline(NamedTuple):
    """The horizontal axis: times where they are known and rise, and else the records seen."""

    label: str
    positions: Floats
    times: Floats
    ticks_per_second: float = 0.0

    @classmethod
    def of(cls, drift: PlottedDrift) -> "_Timeline":
        history, recent = drift.history, drift.recent
        older = history.records_seen <= recent.start
        positions = np.append(history.records_seen[older] - 1, np.arange(recent.start, recent.stop)).astype(
            float
        )
        times = np.append(history.time[older], recent.times)
        if (
            drift.time_column is None
            or len(times) < 2
            or not (np.diff(times) >= 0).all()
            or not np.ptp(times)
        ):
            ends = np.array([0, max(recent.stop, 1)], dtype=float)
            return cls("Records seen", ends, ends)
        if positions[0] > 0:  # The first record's own time is no longer kept.
            first = times[0] - positions[0] * (times[1] - times[0]) / (positions[1] - positions[0])
            positions, times = np.append(0, positions), np.append(first, times)
        return cls(literal(drift.time_column.name), positions, times, drift.time_column.ticks_per_second)

    def at(self, positions: Any) -> NDArray[Any]:
        times = np.interp(positions, self.positions, self.times)
        if not self.ticks_per_second:
            return np.asarray(times)
        return np.asarray(np.round(1000 * times / self.ticks_per_second).astype("datetime64[ms]"))


def drift_figure(drift: PlottedDrift, title: str) -> "Figure":
    """A panel for each field of the incidents, latest first; then the drift score and the evidence."""
    findings, timeline = drift.monitor.findings, _Timeline.of(drift)
    subjects = dict.fromkeys(finding.fields for finding in findings if finding.fields)
    shown = {name for fields in subjects for name in fields}
    numeric = {drift.model.columns.names[column] for column in drift.model.numeric_columns}
    for incident in reversed(drift.monitor.incidents):
        names = [name for name in incident.fields if name in numeric - shown]
        subjects |= dict.fromkeys((name,) for name in names)
    if len(subjects) > MAX_FIELD_PANELS:
        title += f" (the first {MAX_FIELD_PANELS} of {len(subjects)} changes)"
    chosen = list(subjects)[:MAX_FIELD_PANELS]

    figure = new_figure(9, 3.6 + 1.5 * len(chosen))
    panels = figure.subplots(len(chosen) + 2, sharex=True, height_ratios=[1.3] * len(chosen) + [1, 1])
    for panel, fields in zip(panels, chosen, strict=False):
        finding = next((found for found in findings if found.fields == fields), None)
        _draw_subject(panel, drift, timeline, fields, finding)
    _draw_score(panels[-2], drift, timeline)
    _draw_evidence(panels[-1], drift.history, timeline)
    for panel in panels:
        _draw_events(panel, drift, timeline)
    _finish(figure, panels[-1], timeline, title)
    return figure


def _finish(figure: "Figure", bottom: "Axes", timeline: _Timeline, title: str) -> None:
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    bottom.set_xlabel(timeline.label)
    if timeline.ticks_per_second:
        bottom.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]
    entries: dict[str, Any] = {}
    for panel in figure.axes:
        handles, labels = panel.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    figure.legend(handles=entries.values(), loc="outside lower center", ncols=len(entries), frameon=False)
    figure.suptitle(title)


def _draw_subject(
    panel: "Axes",
    drift: PlottedDrift,
    timeline: _Timeline,
    fields: tuple[str, ...],
    finding: DriftFinding | None,
) -> None:
    columns, series = [drift.model.columns.names.index(name) for name in fields], _adjusted_recent(drift)
    values, name = series.records[:, columns], literal(" and ".join(fields))
    times = timeline.at(np.arange(series.start, series.stop))
    if finding is not None:
        change = f"{finding.measure} {finding.before:.5g} → {finding.after:.5g} ± {finding.error:.2g}"
        name += f": {change}"
    if finding is None or finding.measure in ("mean", "sd"):
        _draw_past_and_band(panel, drift, timeline, columns[0], series.start)
        course = without_strays(values[:, 0])
    else:
        panel.axhline(finding.before, color=_BAND_COLOUR, label="reference")
        if finding.measure == "share":
            course, name = (
                _share_course(drift, series.records, finding),
                f"{literal(finding.trait)}: {change}",
            )
        else:
            course = _pair_course(drift.alarm, columns, values, finding.measure)
    if drift.alarm.cycle is not None and drift.alarm.cycle.is_cyclic[columns].any():
        name += WITHOUT_CYCLE
    panel.plot(times, course, color=_LINE_COLOUR, linewidth=0.6)
    panel.set_title(name, loc="left", fontsize="medium")


def _adjusted_recent(drift: PlottedDrift) -> TimedRecords:
    """The recent records with the cycle taken out. Without a clock, only those of whole blocks can be."""
    cycle, series = drift.alarm.cycle, drift.recent
    if cycle is not None and not cycle.follows_clock:
        series = drift.monitor.whole_blocks(series)
    if cycle is None or not len(series.records):
        return series
    return series._replace(records=series.records - cycle.expected(series))


def _draw_past_and_band(
    panel: "Axes", drift: PlottedDrift, timeline: _Timeline, column: int, until: int
) -> None:
    """The band of each reference in its time, and the range of the records that are no longer kept."""
    refreshes, summary, history = drift.refreshes, drift.alarm.summary, drift.history
    edges = timeline.at([0, *refreshes.records_seen, drift.recent.stop])
    low = [*refreshes.low[:, column], summary.low[column], summary.low[column]]
    high = [*refreshes.high[:, column], summary.high[column], summary.high[column]]
    panel.fill_between(
        edges, low, high, step="post", color=_BAND_COLOUR, alpha=0.3, lw=0, label="95% of the reference"
    )
    if until > 0 and len(history):
        count = int(history.records_seen.searchsorted(until)) + 1
        ends = np.minimum(np.append(0, history.records_seen[:count]), until)
        least, most = (
            np.append(part[0, column], part[:count, column]) for part in (history.low, history.high)
        )
        panel.fill_between(timeline.at(ends), least, most, step="pre", color=_LINE_COLOUR, alpha=0.6, lw=0)


def _share_course(drift: PlottedDrift, records: Floats, finding: DriftFinding) -> Floats:
    """The running share of the records that have a finding's trait."""
    indicators = drift.alarm.indicators
    traits = (
        indicators.describe(index, drift.model).condition for index in range(drift.alarm.indicator_count)
    )
    matching = [trait == finding.trait.removesuffix(WITHOUT_CYCLE) for trait in traits]
    return _running_mean(indicators.evaluate(without_model(records))[:, matching].any(axis=1).astype(float))


def _pair_course(alarm: Alarm, columns: list[int], values: Floats, measure: str) -> Floats:
    """A pair's offset in each record, or its running correlation."""
    summary = alarm.summary
    standard = (values - summary.mean[columns]) / summary.sd[columns]
    if measure == "offset":
        pair = np.flatnonzero((alarm.indicators.pairs == columns).all(axis=1))[0]
        return np.asarray(values[:, 0] - summary.correlations[pair] * summary.sd[columns[0]] * standard[:, 1])
    first, second = (part - _running_mean(part) for part in np.nan_to_num(standard).T)
    spread = np.sqrt(_running_mean(first * first) * _running_mean(second * second))
    return np.asarray(_running_mean(first * second) / np.where(spread > 0, spread, np.nan))


def _running_mean(values: Floats) -> Floats:
    totals, rows = np.append(0, values.cumsum()), np.arange(len(values))
    starts, stops = (
        np.maximum(rows - _RUNNING_RECORDS // 2, 0),
        np.minimum(rows + _RUNNING_RECORDS // 2, len(values)),
    )
    return np.asarray((totals[stops] - totals[starts]) / (stops - starts))


def _draw_score(panel: "Axes", drift: PlottedDrift, timeline: _Timeline) -> None:
    history = drift.history
    panel.plot(timeline.at(history.records_seen), history.score, color="0.25", marker=_marker(history))
    panel.axhline(0, color="0.6", linewidth=0.8)
    if drift.threshold_nats is not None:
        panel.axhline(drift.threshold_nats, color=WARNING_COLOUR, linestyle="--", linewidth=1)
    if np.abs(history.score).max(initial=0) > _MAX_LINEAR_SCORE:
        panel.set_yscale("symlog", linthresh=_MAX_LINEAR_SCORE / 10)
        panel.set_ylim(min(2 * history.score.min(), -1), max(2 * history.score.max(), 1))
        panel.yaxis.get_major_locator().set_params(numticks=4)  # type: ignore[call-arg]
    panel.set_title("Drift score (nats)", loc="left", fontsize="medium")


def _draw_evidence(panel: "Axes", history: DriftHistory, timeline: _Timeline) -> None:
    panel.plot(timeline.at(history.records_seen), history.evidence, color="0.25", marker=_marker(history))
    panel.axhline(ALARM_EVIDENCE, color=WARNING_COLOUR, linestyle="--", linewidth=1, label="threshold")
    panel.set_ylim(0, 1.1 * history.evidence.max(initial=1.2 * ALARM_EVIDENCE))
    panel.set_title("Evidence of drift", loc="left", fontsize="medium")


def _marker(history: DriftHistory) -> str | None:
    return "." if len(history) < _MAX_MARKED_ENTRIES else None


def _draw_events(panel: "Axes", drift: PlottedDrift, timeline: _Timeline) -> None:
    for incident in drift.monitor.incidents:
        began, alarm, ended = timeline.at(
            [incident.began_at, incident.alarm_at, incident.ended_at or drift.recent.stop]
        )
        panel.axvspan(began, ended, color=WARNING_COLOUR, alpha=0.1, lw=0, label="incident")
        panel.axvline(alarm, color=WARNING_COLOUR, linewidth=0.8, label="alarm")
    for time in timeline.at(drift.refreshes.records_seen):
        panel.axvline(time, color="black", linestyle=":", label="refresh")
