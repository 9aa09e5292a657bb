"""What the alarm remembers of a stream, and the drift score."""

import math
from dataclasses import dataclass, replace

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.drift.history import DriftHistory
from posterior_skills.hvis.drift.indicators import WatchedQuantities
from posterior_skills.hvis.drift.reference import DriftReference
from posterior_skills.hvis.drift.sequential_test import (
    ALARM_EVIDENCE,
    LOOK_INTERVAL,
    WINDOW_BLOCKS,
    WindowEvidence,
    evidence_at_looks,
)

SCORE_WINDOW = 250
"""The drift score is taken over this many of the latest records."""
_WINSORISE_ONE_IN = 50  # One record in so many is raised; see `_winsorised_mean`.
_MIN_WINSORISED_RECORDS = 5


@dataclass(frozen=True, eq=False)
class DriftMonitor:
    """All that the alarm remembers. Its size has a bound, and it does not depend on how records were batched.

    Attributes
    ----------
    watched
        Records since the reference was set.
    block_counts
        The indicators' counts in each of the latest whole blocks, of shape (blocks, indicators).
    open_block_counts
        Their counts in the records since the latest look.
    latest_evidence
        Each indicator's evidence at the latest look.
    peak
        Each indicator's strongest test so far.
    alarm_at
        The value of `watched` at the first alarm, or None.
    recent_log_densities
        The adjusted log densities of the latest `SCORE_WINDOW` records.
    """

    watched: int
    block_counts: Integers
    open_block_counts: Integers
    latest_evidence: Floats
    peak: WindowEvidence
    alarm_at: int | None
    recent_log_densities: Floats

    @classmethod
    def start(cls, reference: DriftReference) -> "DriftMonitor":
        """A monitor that has seen nothing."""
        count = len(reference.max_counts)
        return cls(
            watched=0,
            block_counts=np.zeros((0, count), int),
            open_block_counts=np.zeros(count, int),
            latest_evidence=np.zeros(count),
            peak=WindowEvidence.none(count),
            alarm_at=None,
            recent_log_densities=np.empty(0),
        )

    @property
    def still_alarming(self) -> Booleans:
        """Which indicators were beyond the critical value at the latest look."""
        return self.latest_evidence > ALARM_EVIDENCE

    @property
    def drift_ongoing(self) -> bool:
        """Whether the latest look shows drift."""
        return bool(self.still_alarming.any())

    def score(self, reference: DriftReference) -> float:
        """Nats by which the latest records' log density lies below the reference's; 0 before any."""
        if not len(self.recent_log_densities):
            return 0.0
        return _winsorised_mean(reference.log_densities) - _winsorised_mean(self.recent_log_densities)

    def without_past_alarms(self) -> "DriftMonitor":
        """Restart the score, and forget each alarm that the latest look does not support."""
        return replace(
            self,
            peak=self.peak.where(self.still_alarming, WindowEvidence.none(len(self.latest_evidence))),
            alarm_at=self.alarm_at if self.drift_ongoing else None,
            recent_log_densities=np.empty(0),
        )

    def after(
        self, reference: DriftReference, arrivals: WatchedQuantities
    ) -> tuple["DriftMonitor", DriftHistory]:
        """Take in at least one record. Also returns the looks made, with records counted from this batch."""
        count = len(arrivals.records)
        look_rows = np.arange(LOOK_INTERVAL - self.watched % LOOK_INTERVAL, count + 1, LOOK_INTERVAL)
        new_counts = _counts_between(reference.indicators.evaluate(arrivals), look_rows)
        new_counts[0] += self.open_block_counts
        whole_blocks = np.vstack([self.block_counts, new_counts[:-1]])
        densities = np.concatenate([self.recent_log_densities, arrivals.adjusted_log_density])
        monitor = replace(
            self,
            watched=self.watched + count,
            block_counts=whole_blocks[-max(WINDOW_BLOCKS) :],
            open_block_counts=new_counts[-1],
            recent_log_densities=densities[-SCORE_WINDOW:],
        )
        if not len(look_rows):
            return monitor, DriftHistory.empty()
        watched_at_looks = self.watched + look_rows
        tests = evidence_at_looks(reference, whole_blocks, watched_at_looks // LOOK_INTERVAL)
        looks = DriftHistory(
            records_seen=look_rows.astype(float),
            score=_scores_at(reference, densities, len(self.recent_log_densities) + look_rows),
            evidence=tests.evidence.max(axis=1),
            looks=np.ones(len(look_rows)),
        )
        return monitor._with_tests(tests, watched_at_looks), looks

    def _with_tests(self, tests: WindowEvidence, watched_at_looks: Integers) -> "DriftMonitor":
        alarm_at = self.alarm_at
        alarms = watched_at_looks[(tests.evidence > ALARM_EVIDENCE).any(axis=1)]
        if alarm_at is None and len(alarms):
            alarm_at = int(alarms[0])
        peak = self.peak.stronger(tests.at_strongest_look())
        return replace(self, latest_evidence=tests.evidence[-1], peak=peak, alarm_at=alarm_at)


def _counts_between(flags: Booleans, cuts: Integers) -> Integers:
    """Column sums of the rows before the first cut, between each two, and after the last."""
    # `reduceat` cannot start at the end, so an empty last part needs a blank row.
    padded = np.vstack([flags, np.zeros_like(flags[:1])])
    return np.asarray(np.add.reduceat(padded, np.append(0, cuts), dtype=int))


def _scores_at(reference: DriftReference, log_densities: Floats, ends: Integers) -> Floats:
    ordinary = _winsorised_mean(reference.log_densities)
    return np.array([ordinary - _winsorised_mean(log_densities[:end][-SCORE_WINDOW:]) for end in ends])


def _winsorised_mean(values: Floats) -> float:
    """The mean with the lowest 2% raised to the next value, so that a stray sentinel does not decide it."""
    raised = math.ceil(len(values) / _WINSORISE_ONE_IN) if len(values) >= _MIN_WINSORISED_RECORDS else 0
    floor = np.partition(values, raised)[raised]
    return float(np.maximum(values, floor).sum() / len(values))
