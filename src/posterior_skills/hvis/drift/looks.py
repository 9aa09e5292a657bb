"""How each look changes what the alarm remembers: signals rise and return, and incidents begin and end."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.drift.alarm import Alarm, Observation
from posterior_skills.hvis.drift.findings import (
    Examination,
    fields_of,
    strongest_of_each_subject,
    subjects_of,
)
from posterior_skills.hvis.drift.incidents import Incident
from posterior_skills.hvis.drift.monitor import DriftMonitor
from posterior_skills.hvis.drift.sequential_test import ALARM_EVIDENCE, LOOK_INTERVAL, WINDOW_BLOCKS
from posterior_skills.hvis.drift.signals import MAX_SIZE, Onset, Signals, likeliest_onset, step_onset
from posterior_skills.hvis.drift.times import TimedRecords
from posterior_skills.hvis.model.mixture import FieldMixture

MAX_EXAMINED = LOOK_INTERVAL * (max(WINDOW_BLOCKS) - 1)
"""A change is dated and measured from at most this many of the latest records."""

_LONGEST = max(WINDOW_BLOCKS)
_MAX_PAUSE = 4 * LOOK_INTERVAL  # Two blocks establish a return, and a small change needs as many to show.
_MIN_LARGE_SIZE = MAX_SIZE / 2  # In a block's standard deviations: a change that a single block shows.
_STILL_CHANGED = -2.0  # The log ratio for a return below which a signal outlives the one that led it.


class LooksMade(NamedTuple):
    """The position and the most evidence of each look, and its block's records with any cycle taken out."""

    positions: Integers
    evidence: Floats
    records: Floats


def look_at(
    monitor: DriftMonitor, alarm: Alarm, model: FieldMixture, feed: TimedRecords, count: int
) -> tuple[DriftMonitor, LooksMade]:
    """Take in the last `count` records of `feed`, which has some before them if any have arrived."""
    blocks, known = monitor.whole_blocks(feed), feed.stop - count
    first = max(known - (known - monitor.start) % LOOK_INTERVAL, blocks.start)
    if blocks.stop <= first:
        return monitor, LooksMade(np.empty(0, int), np.empty(0), feed.records[:0])
    looks = _Looks(monitor, alarm, model, blocks, first)
    return looks.run(), LooksMade(looks.positions, looks.most_evidence, looks.records)


def is_recovering(monitor: DriftMonitor, alarm: Alarm, model: FieldMixture, recent: TimedRecords) -> bool:
    """Whether the largest change of an ongoing incident is absent from the latest records.

    Up to a block of them has arrived since the last look, so the last block's worth is tested as well.
    """
    signals = monitor.signals
    sizes = signals.sizes(alarm)
    largest = sizes == sizes.max()  # Sizes have a limit, which several series of one large change reach.
    if signals.is_returning[largest].any():
        return True
    feed = recent.latest(len(recent.records) // LOOK_INTERVAL * LOOK_INTERVAL)
    look_count, unexamined = divmod(recent.stop - monitor.start, LOOK_INTERVAL)
    if not unexamined or not len(feed.records):
        return False
    seen = alarm.observe(model, feed, feed.stop - LOOK_INTERVAL, feed.stop)
    means = seen.block_sums()[0] / alarm.records_per_sum
    sudden = alarm.sudden_evidence(seen.subgroups, np.array([look_count + 1]))
    # That block overlaps the last one, so its CUSUM starts afresh.
    restarted = signals._replace(cusum=np.zeros_like(signals.cusum))
    after = restarted.after(alarm, means, np.zeros_like(means), _disturbed(alarm, sudden.level[0]))
    return bool(after.is_returning[largest].any())


def _disturbed(alarm: Alarm, level_evidence: Floats) -> Booleans:
    """Which series had a subgroup that alarmed, given each channel's evidence in one block."""
    is_disturbed = np.zeros(len(alarm.ordinary), bool)
    is_disturbed[alarm.level_series] = level_evidence > ALARM_EVIDENCE
    return is_disturbed


class _Looks:
    """The looks at some new blocks. Their evidence is found at once, and again where the windows restart."""

    def __init__(
        self, monitor: DriftMonitor, alarm: Alarm, model: FieldMixture, feed: TimedRecords, first: int
    ) -> None:
        self.monitor, self.alarm, self.model, self.feed = monitor, alarm, model, feed
        self.positions = np.arange(first, feed.stop, LOOK_INTERVAL) + LOOK_INTERVAL
        self.numbers = (self.positions - monitor.start) // LOOK_INTERVAL
        seen = alarm.observe(model, feed, first, feed.stop)
        self.records = seen.watched.records
        self.sums = np.vstack([monitor.block_sums, seen.block_sums()])
        self.earlier = len(monitor.block_sums)  # Look i follows row `earlier + i` of `sums`.
        self.restart = 0  # No window reaches before this row.
        self.windows = alarm.window_evidence(self.sums, self.numbers)
        self.sudden = alarm.sudden_evidence(seen.subgroups, self.numbers)
        self.most_sudden = np.maximum(self.sudden.level, self.sudden.step).max(axis=1, initial=0)
        self.most_evidence = np.maximum(self.windows.max(axis=1), self.most_sudden)

    def run(self) -> DriftMonitor:
        for look in range(len(self.positions)):
            if self.monitor.drift_ongoing:
                self._follow_signals(look)
            if self.most_evidence[look] > ALARM_EVIDENCE:
                self._raise_signals(look)
        if self.monitor.drift_ongoing:
            findings = self._examination(len(self.positions) - 1).findings(self.monitor.signals)
            self.monitor = replace(self.monitor, findings=findings)
        return replace(self.monitor, block_sums=self.sums[self.restart :][-_LONGEST:])

    def _evidence(self, look: int) -> tuple[Floats, Booleans]:
        """That of each series, and whether only a step has any. In an incident, a step back is a repair."""
        evidence, levels = self.windows[look].copy(), self.alarm.level_series
        steps = (self.sudden.step_away if self.monitor.drift_ongoing else self.sudden.step)[look]
        evidence[levels] = np.maximum(evidence[levels], self.sudden.level[look])
        is_step = evidence <= ALARM_EVIDENCE
        evidence[levels] = np.maximum(evidence[levels], steps)
        return evidence, is_step

    def _examination(self, look: int) -> Examination:
        """Of the records before a look, back to where the first signal began."""
        stop = int(self.positions[look])
        began_at = int(self.monitor.signals.began_at.min())
        start = max(began_at - (began_at - stop) % LOOK_INTERVAL, stop - MAX_EXAMINED, self.feed.start)
        return Examination(self.alarm, self.model, self.alarm.observe(self.model, self.feed, start, stop))

    @property
    def _restart_position(self) -> int:
        return int(self.positions[0]) + LOOK_INTERVAL * (self.restart - self.earlier - 1)

    def _raise_signals(self, look: int) -> None:
        monitor, position = self.monitor, int(self.positions[look])
        evidence, is_step = self._evidence(look)
        is_new = evidence > ALARM_EVIDENCE
        is_new[monitor.signals.series] = False
        if not is_new.any():
            return
        series = np.flatnonzero(is_new)
        start = max(self._restart_position, position - MAX_EXAMINED, self.feed.start)
        seen = self.alarm.observe(self.model, self.feed, start, position)
        onsets = [self._onset(seen, index, is_step=is_step[index]) for index in series.tolist()]
        raised = Signals.raised(series, evidence[series], position, onsets, self.feed)
        self.monitor = replace(monitor, signals=monitor.signals.joined(raised))
        if not monitor.drift_ongoing:
            self._open(look)
        elif monitor.incidents[-1].acknowledged and self._names_another_field(look, monitor.signals):
            *ended, last = monitor.incidents
            self.monitor = replace(self.monitor, incidents=(*ended, last._replace(acknowledged=False)))

    def _names_another_field(self, look: int, earlier: Signals) -> bool:
        examination = self._examination(look)
        before, now = (fields_of(examination.findings(each)) for each in (earlier, self.monitor.signals))
        return not set(now) <= set(before)

    def _onset(self, seen: Observation, series: int, *, is_step: bool) -> Onset:
        if not is_step:
            return likeliest_onset(self.alarm, seen, series)
        is_drifting, quantity = self.alarm.summary.is_drifting, self.alarm.quantities[series]
        channel = series - self.alarm.indicator_count
        return step_onset(seen, channel, is_drifting=quantity >= len(is_drifting) or is_drifting[quantity])

    def _open(self, look: int) -> None:
        """Begin an incident, or take the last one up again if one of its fields had only paused."""
        monitor, signals = self.monitor, self.monitor.signals
        first = np.lexsort((-signals.evidence, signals.raised_at))[0]
        began_at, alarm_at = int(signals.began_at[first]), int(signals.raised_at[first])
        if self._resumes(look, began_at):
            *ended, last = monitor.incidents
            signals = signals._replace(
                began_at=np.full_like(signals.began_at, last.began_at),
                began_time=np.full(len(signals.series), last.began_time, dtype=float),
            )
            incidents = (*ended, last._replace(ended_at=None, ended_time=None))
            self.monitor = replace(monitor, incidents=incidents, signals=signals, steady_from=began_at)
            return
        incident = Incident(began_at, self.feed.time_at(began_at), alarm_at, self.feed.time_at(alarm_at - 1))
        self.monitor = replace(
            monitor, incidents=(*monitor.incidents, incident), past_findings=(), steady_from=began_at
        )

    def _resumes(self, look: int, began_at: int) -> bool:
        if not self.monitor.incidents:
            return False
        last = self.monitor.incidents[-1]
        if last.acknowledged or began_at > (last.ended_at or 0) + _MAX_PAUSE:
            return False
        fields = fields_of(self._examination(look).findings(self.monitor.signals))
        return not fields or not last.fields or not set(fields).isdisjoint(last.fields)

    def _follow_signals(self, look: int) -> None:
        means = self.sums[self.earlier + look] / self.alarm.records_per_sum
        is_disturbed = _disturbed(self.alarm, self.sudden.level[look])
        signals = self.monitor.signals.after(self.alarm, means, self._evidence(look)[0], is_disturbed)
        self.monitor = replace(self.monitor, signals=signals)
        if signals.has_returned.any():
            recurs = self._examination(look).recurs(signals)
            self.monitor = replace(self.monitor, signals=signals.held(recurs))
            if self.monitor.signals.has_returned.any():
                self._clear_signals(look, recurs)

    def _clear_signals(self, look: int, recurs: Booleans) -> None:
        """Drop the signals that have returned and their weaker side effects, and restart the windows."""
        signals, row = self.monitor.signals, self.earlier + look
        sizes = signals.sizes(self.alarm)
        lead = int(np.lexsort((signals.evidence, sizes, signals.has_returned))[-1])
        blocks = int(min(signals.excursion_blocks[lead], row + 1 - self.restart, _LONGEST - 2))
        position = int(self.positions[look])
        start = max(position - LOOK_INTERVAL * (blocks + 1), self.feed.start)
        ended_at = signals.return_position(lead, self.alarm.observe(self.model, self.feed, start, position))
        ended_at = int(np.clip(ended_at, signals.began_at[lead] + 1, position - 1))

        # The block in which the change ended may hold some of it.
        first_row = min(row + 2 - blocks, row)
        since = self.sums[first_row : row + 1, signals.series] / self.alarm.records_per_sum[signals.series]
        self._restart_windows(look, first_row)
        lasts = signals.log_ratios(self.alarm, since).sum(axis=0) < _STILL_CHANGED
        if is_large := bool(sizes[lead] >= _MIN_LARGE_SIZE):
            # A repaired field is seldom just as it was. What is left must be enough for an alarm.
            subjects = subjects_of(self.alarm)[signals.series]
            lasts &= (subjects != subjects[lead]) | (self._evidence(look)[0][signals.series] > ALARM_EVIDENCE)
        follows = (signals.raised_at >= signals.began_at[lead]) & (sizes <= sizes[lead])
        self._record_return(
            look, signals.has_returned | (follows & ~lasts & ~recurs), ended_at, is_large=is_large
        )

    def _record_return(self, look: int, cleared: Booleans, ended_at: int, *, is_large: bool) -> None:
        """Note what has returned. If all that is left began only as that ended, it is another incident."""
        monitor, signals = self.monitor, self.monitor.signals
        subjects, remaining = subjects_of(self.alarm)[signals.series], signals.only(~cleared)
        if np.isin(subjects[cleared], subjects[~cleared]).all():  # Other series still show those changes.
            self.monitor = replace(monitor, signals=remaining)
            return
        is_later = (signals.began_at >= ended_at - LOOK_INTERVAL) & (signals.raised_at > ended_at) & ~cleared
        # A low density or a component's share may pass from one fault to the next without a break.
        offsets = self.alarm.indicators.offsets
        passes_on = np.isin(self.alarm.quantities[signals.series], [offsets.density, offsets.component])
        is_over = bool((cleared | is_later | (passes_on & is_later.any())).all())
        examination = self._examination(look)
        lasting = set() if is_over else {each.subject for each in examination.findings(remaining)}
        found = examination.findings(signals.only(~is_later), ended_at)
        gone = [each._replace(ongoing=False) for each in found if each.subject not in lasting]
        past = strongest_of_each_subject([*monitor.past_findings, *gone])
        incident = monitor.incidents[-1]._replace(fields=fields_of(past))
        if is_over:
            incident = incident._replace(ended_at=ended_at, ended_time=self.feed.time_at(ended_at))
            remaining = signals.only(is_later)
        incidents = (*monitor.incidents[:-1], incident)
        self.monitor = replace(
            monitor, signals=remaining, incidents=incidents, findings=past, past_findings=past
        )
        if is_large and fields_of(gone):
            self.monitor = replace(self.monitor, steady_from=max(monitor.steady_from, ended_at))
        if is_over and is_later.any():
            self._open(look)

    def _restart_windows(self, look: int, first_row: int) -> None:
        self.restart = first_row
        affected = slice(look, min(look + _LONGEST, len(self.positions)))
        sums = self.sums[first_row : self.earlier + affected.stop]
        self.windows[affected] = self.alarm.window_evidence(sums, self.numbers[affected])
        self.most_evidence[affected] = np.maximum(
            self.windows[affected].max(axis=1), self.most_sudden[affected]
        )
