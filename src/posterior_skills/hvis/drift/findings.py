"""What moved, by how much and since when, from the series that have alarmed."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.drift.alarm import Alarm, Observation
from posterior_skills.hvis.drift.changes import (
    Change,
    field_change,
    pair_change,
    residual_change,
    share_change,
    swing_change,
)
from posterior_skills.hvis.drift.indicators import IndicatorDescription, IndicatorKind
from posterior_skills.hvis.drift.sequential_test import LOOK_INTERVAL, divergence
from posterior_skills.hvis.drift.shapes import changes_cycle, spikes_continue, start_of_last_level
from posterior_skills.hvis.drift.signals import Signals
from posterior_skills.hvis.drift.summary import without_strays
from posterior_skills.hvis.model.mixture import FieldMixture

WITHOUT_CYCLE = ", with the cycle taken out"

_MIN_RESIDUAL_EVIDENCE = 0.5  # As a share of the strongest field's. Chosen empirically.
_PLAIN_CHANGE = 4.0  # Standard errors. Chance gives a field that one time in 10,000 or so.
_MAX_PAUSE_RECORDS = 500  # The examined records must still hold some of the change.
_MAX_SHARE = 1 - 1e-4  # What a reference has never shown is taken to be this rare.


class DriftFinding(NamedTuple):
    """Something that moved.

    Attributes
    ----------
    kind
        "value", "category", "missing" or "residual" for a field; "correlation" for a pair; "component"; or
        "density".
    subject
        The field's name, the two names of a pair, or the component's number.
    trait
        The indicator that moved most, in words, such as "valve is 'closed'".
    expected, observed, window
        Its share of the reference, and its share of the `window` changed records that were measured.
    evidence
        −log p over the alarm's critical value.
    ongoing
        Whether the change still lasts.
    fields
        The names of the fields that it is about.
    measure, direction, before, after, error
        A field's "mean" or "sd" in its own units, with any cycle taken out unless that changed itself; a
        pair's "correlation", or its "offset", the first field's mean at a given value of the second; or else
        the trait's "share". It went "up" or "down", and `error` is the standard error of the difference.
    began_at, began_time
        How many records had arrived before the change, and the time of the first changed one, or None.
    """

    kind: str
    subject: str
    trait: str
    expected: float
    observed: float
    window: int
    evidence: float
    ongoing: bool
    fields: tuple[str, ...]
    measure: str
    direction: str
    before: float
    after: float
    error: float
    began_at: int
    began_time: str | float | None

    @property
    def is_about_a_field(self) -> bool:
        """Whether `subject` names one field."""
        return len(self.fields) == 1


def fields_of(findings: Iterable[DriftFinding]) -> tuple[str, ...]:
    """The fields that some findings name, each once."""
    return tuple(dict.fromkeys(name for finding in findings for name in finding.fields))


def strongest_of_each_subject(findings: Iterable[DriftFinding]) -> tuple[DriftFinding, ...]:
    """Those about fields first, by strength. Gaps lower a field's other shares, so they speak for it."""
    by_subject: dict[tuple[tuple[str, ...], str], DriftFinding] = {}
    for found in sorted(findings, key=lambda found: (found.kind != IndicatorKind.MISSING, -found.evidence)):
        by_subject.setdefault((found.fields, found.subject), found)
    return tuple(sorted(by_subject.values(), key=lambda found: (not found.fields, -found.evidence)))


class _AlarmedSubject(NamedTuple):
    """The indicators of something that has alarmed, its evidence, and the rows of its changed records."""

    indicators: Integers
    evidence: float
    began_at: int
    began_time: float
    rows: slice


class Examination(NamedTuple):
    """The latest records, as the alarm sees them, and what is needed to put them into words."""

    alarm: Alarm
    model: FieldMixture
    seen: Observation

    def findings(self, signals: Signals, ended_at: int | None = None) -> tuple[DriftFinding, ...]:
        """One finding for each subject that has itself moved, strongest first.

        When one field moves, so do its pairs, and the residuals of other fields as records change component.
        When a correlation does, so do the residuals of its fields.
        """
        alarmed = self._alarmed_subjects(signals, ended_at)
        if ended_at is None:
            alarmed = list(map(self._at_present_level, alarmed))
        found = [self._finding(subject) for subject in alarmed]
        moved = set(fields_of(f for f in found if f.is_about_a_field and f.kind != IndicatorKind.RESIDUAL))
        kept = []
        for subject, finding in zip(alarmed, found, strict=True):
            if finding.kind == IndicatorKind.RESIDUAL and finding.measure == "share":
                continue  # The field itself shows no such change.
            if finding.kind != IndicatorKind.CORRELATION:
                kept.append(finding)
            elif moved.isdisjoint(finding.fields):
                kept += self._fields_behind(subject) or [finding]
        paired = fields_of(finding for finding in kept if finding.kind == IndicatorKind.CORRELATION)
        least = _MIN_RESIDUAL_EVIDENCE * max(
            (finding.evidence for finding in kept if finding.fields), default=0
        )
        return strongest_of_each_subject(
            finding
            for finding in kept
            if finding.kind != IndicatorKind.RESIDUAL
            or (finding.evidence >= least and finding.subject not in paired)
        )

    def _alarmed_subjects(self, signals: Signals, ended_at: int | None) -> list[_AlarmedSubject]:
        subjects = subjects_of(self.alarm)
        alarmed = []
        for subject in np.unique(subjects[signals.series]).tolist():
            own = signals.only(subjects[signals.series] == subject)
            first, strongest = np.lexsort((-own.evidence, own.raised_at))[0], own.evidence.argmax()
            began_at = int(own.began_at[first])
            stop = len(self.seen.flags) - LOOK_INTERVAL * int(own.excursion_blocks[strongest])
            if ended_at is not None:
                stop = ended_at - self.seen.start
            start = max(began_at - self.seen.start, 0)
            alarmed.append(
                _AlarmedSubject(
                    indicators=np.flatnonzero(subjects[: self.alarm.indicator_count] == subject),
                    evidence=float(own.evidence[strongest]),
                    began_at=began_at,
                    began_time=float(own.began_time[first]),
                    rows=slice(start, max(stop, start + 1)),
                )
            )
        return alarmed

    def _fields_behind(self, pair: _AlarmedSubject) -> list[DriftFinding]:
        """A pair may alarm before the field that moved does. These are those of its two that plainly did."""
        quantities = self.alarm.indicators.quantities
        columns = self.alarm.indicators.describe(int(pair.indicators[0]), self.model).columns
        own = [
            self._finding(pair._replace(indicators=np.flatnonzero(quantities == column)))
            for column in columns
        ]
        return [found for found in own if abs(found.after - found.before) > _PLAIN_CHANGE * found.error]

    def recurs(self, signals: Signals) -> Booleans:
        """Which signals are of a field whose change comes and goes, and so may only have paused."""
        summary, quantities = self.alarm.summary, self.alarm.quantities[signals.series]
        columns = np.where(
            quantities < self.alarm.indicators.offsets.missing, quantities % len(summary.sd), -1
        )
        period = min(self.alarm.period_in_records(), _MAX_PAUSE_RECORDS)
        found = np.zeros(len(columns), bool)
        for column in set(columns.tolist()).intersection(self.model.numeric_columns.tolist()):
            own = signals.only(columns == column)
            start = max(int(own.began_at.min()) - self.seen.start, 0)
            quiet = LOOK_INTERVAL * int(own.excursion_blocks[own.evidence.argmax()])
            deviations = self.seen.watched.records[start:, column] - summary.mean[column]
            changed = slice(start, max(len(self.seen.raw) - quiet, start))
            found[columns == column] = spikes_continue(deviations, float(summary.sd[column])) or (
                quiet < period and self._changes_cycle(column, changed)
            )
        return found

    def _changes_cycle(self, column: int, rows: slice) -> bool:
        raw, adjusted = self.seen.raw[rows, column], self.seen.watched.records[rows, column]
        return changes_cycle(raw, adjusted, float(self.alarm.summary.sd[column]))

    def _at_present_level(self, subject: _AlarmedSubject) -> _AlarmedSubject:
        """The subject with only the rows of its latest level, if it is a numeric field."""
        column = int(self.alarm.indicators.quantities[subject.indicators[0]])
        if column not in self.model.numeric_columns or self._changes_cycle(column, subject.rows):
            return subject
        values = without_strays(self.seen.watched.records[subject.rows, column])
        start = subject.rows.start + start_of_last_level(values, float(self.alarm.summary.sd[column]))
        return subject._replace(rows=slice(start, subject.rows.stop))

    def _finding(self, subject: _AlarmedSubject) -> DriftFinding:
        flags = self.seen.flags[subject.rows, subject.indicators]
        expected, observed = self.alarm.shares.shares[subject.indicators], flags.mean(axis=0)
        most = int(divergence(observed, np.clip(expected, 1 - _MAX_SHARE, _MAX_SHARE)).argmax())
        index = int(subject.indicators[most])
        description = self.alarm.indicators.describe(index, self.model)
        change = self._change(description, index, subject.rows) or share_change(
            self.alarm, index, flags[:, most]
        )
        has_cycle = (
            self.alarm.cycle is not None and self.alarm.cycle.is_cyclic[list(description.columns)].any()
        )
        is_adjusted = has_cycle and description.kind != IndicatorKind.MISSING
        return DriftFinding(
            kind=description.kind.value,
            subject=description.subject,
            trait=description.condition + (WITHOUT_CYCLE if is_adjusted else ""),
            expected=float(expected[most]),
            observed=float(observed[most]),
            window=len(flags),
            evidence=subject.evidence,
            ongoing=True,
            fields=tuple(self.model.columns.names[column] for column in description.columns),
            measure=change.measure,
            direction="up" if change.after > change.before else "down",
            before=change.before,
            after=change.after,
            error=change.error,
            began_at=subject.began_at,
            began_time=None if math.isnan(subject.began_time) else subject.began_time,
        )

    def _change(self, description: IndicatorDescription, index: int, rows: slice) -> Change | None:
        """In the field's own units, if it has any and has values."""
        watched, summary = self.seen.watched, self.alarm.summary
        if description.kind == IndicatorKind.CORRELATION:
            return pair_change(self.alarm, index - len(self.alarm.indicators.quantity), watched.records[rows])
        if description.kind not in (IndicatorKind.VALUE, IndicatorKind.RESIDUAL):
            return None
        column = description.columns[0]
        values: Floats = watched.records[rows, column]
        if self._changes_cycle(column, rows) and (
            change := swing_change(summary, column, self.seen.raw[rows, column], values)
        ):
            return change
        change = field_change(summary, column, values)
        is_plain = change is None or abs(change.after - change.before) > _PLAIN_CHANGE * change.error
        if description.kind == IndicatorKind.VALUE or is_plain:
            return change
        return residual_change(summary, self.model, column, values, watched.component[rows])


def subjects_of(alarm: Alarm) -> Integers:
    """A number for what each series is about: its quantity, except that each component is its own subject."""
    indicators, subjects = alarm.indicators, alarm.quantities.copy()
    of_components = np.flatnonzero(indicators.quantity == indicators.offsets.component)
    subjects[of_components] = -1 - of_components
    return subjects
