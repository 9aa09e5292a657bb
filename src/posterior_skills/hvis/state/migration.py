"""The alarm of a state in format 1, which release 0.1.0 wrote, in today's terms.

That release shuffled its reference, so the alarm goes on taking records for independent, and says so. It knew
of one alarm and not of its end: that becomes one incident, from the block that raised it.
"""

from dataclasses import replace

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.hvis.drift.alarm import Alarm
from posterior_skills.hvis.drift.findings import DriftFinding, Examination, fields_of
from posterior_skills.hvis.drift.incidents import Incident
from posterior_skills.hvis.drift.indicators import Indicators
from posterior_skills.hvis.drift.monitor import DriftMonitor
from posterior_skills.hvis.drift.sequential_test import ALARM_EVIDENCE, LOOK_INTERVAL, ShareTest
from posterior_skills.hvis.drift.signals import Onset, Signals
from posterior_skills.hvis.drift.summary import RecordOrder, summarise
from posterior_skills.hvis.drift.times import TimedRecords
from posterior_skills.hvis.model.columns import MAX_LEVELS
from posterior_skills.hvis.model.mixture import FieldMixture
from posterior_skills.hvis.state.pending import Pending
from posterior_skills.hvis.state.stored_alarm import NamedArrays


def migrated_alarm(arrays: NamedArrays, model: FieldMixture) -> Alarm:
    """From a generation's arrays. A category's frequency was its probability under the model."""
    records, fields = arrays["reference"], model.categorical_fields
    indicators = Indicators(
        quantity=arrays["quantity"],
        low=arrays["low"],
        high=arrays["high"],
        categorical=np.array([field.column for field in fields], dtype=int),
        frequencies=np.reshape(
            [model.weights @ field.probabilities for field in fields], (-1, MAX_LEVELS + 1)
        ),
        pairs=np.empty((0, 2), int),
        medians=np.zeros(records.shape[1]),
    )
    summary = summarise(records, model.numeric_columns, RecordOrder.UNKNOWN)
    return Alarm(indicators, ShareTest(arrays["fewest"], arrays["most"], len(records)), None, None, summary)


def migrated_monitor(
    document: JsonObject, arrays: NamedArrays, alarm: Alarm, model: FieldMixture, recent: TimedRecords
) -> DriftMonitor:
    """From a step. The counts of its last, open block are found again from the `recent` records."""
    start = document["counters"]["n_seen"] - document["watched"]
    monitor = replace(DriftMonitor.new(alarm, start), block_sums=arrays["blocks"][:-1].astype(float))
    if not document["alarm_at"]:
        return monitor
    alarm_at, blocks = start + document["alarm_at"], monitor.whole_blocks(recent)
    began_at, (evidence, shares, _) = alarm_at - LOOK_INTERVAL, arrays["peaks"]
    series = np.flatnonzero(evidence > ALARM_EVIDENCE)
    onsets = [Onset(began_at, alarm.ordinary[index], shares[index]) for index in series.tolist()]
    alarmed = Signals.raised(series, evidence[series], alarm_at, onsets, recent)
    signals = alarmed.only(arrays["latest"][series] > ALARM_EVIDENCE)
    ended_at = None if len(signals.series) else recent.stop - document["watched"] % LOOK_INTERVAL
    findings: tuple[DriftFinding, ...] = ()
    if len(blocks.records):
        examination = Examination(alarm, model, alarm.observe(model, blocks, blocks.start, blocks.stop))
        findings = examination.findings(signals if ended_at is None else alarmed)
    return replace(
        monitor,
        signals=signals,
        incidents=(Incident(began_at, None, alarm_at, None, ended_at, None, fields_of(findings)),),
        findings=tuple(finding._replace(ongoing=ended_at is None) for finding in findings),
        block_sums=monitor.block_sums if ended_at is None else monitor.block_sums[:0],
        steady_from=began_at,
    )


def migrated_pending(arrays: NamedArrays, monitor: DriftMonitor, seen_count: int) -> Pending:
    """The statistics were one sum. After an alarm they hold the incident's records, and share their fate."""
    statistics, none = arrays["pending"], np.zeros_like(arrays["pending"])
    return (
        Pending(none, statistics, seen_count) if monitor.incidents else Pending(statistics, none, seen_count)
    )
