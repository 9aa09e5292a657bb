"""The drift alarm: exact two-sample tests of each trait, over several windows, at fixed points in the stream.

Every `LOOK` records, each trait's count in each window is compared with the reference's by Fisher's
exact test, two-sided. The level `FALSE_ALARM` is divided among traits, windows and all looks that will ever
be made, so it bounds the chance that an unchanged stream of any length alarms at all.
"""

from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.mixture import Mixture
from posterior_skills.hvis.reference import Reference

FALSE_ALARM = 0.02
LOOK = 25
WINDOWS = np.array([1, 4, 11, 40])
"""In looks."""
SCORE_WINDOW = 250
MOST_HISTORY = 1024


@dataclass(frozen=True)
class Monitor:
    """All that the alarm remembers. Its size has a bound, and it does not depend on how records were batched.

    Attributes
    ----------
    watched
        Records since the reference was set.
    blocks
        Trait counts of the latest whole blocks of `LOOK` records, and then of the unfinished one.
    latest
        Each trait's evidence at the latest look: −log p over its threshold, so above 1 is an alarm.
    peaks
        Shape (3, traits): the most evidence so far, and the window's rate and length at that look.
    alarm_at
        The value of ``watched`` at the first alarm, or 0.
    fits
        The latest records' fits.
    """

    watched: int
    blocks: Integers
    latest: Floats
    peaks: Floats
    alarm_at: int
    fits: Floats

    @classmethod
    def start(cls, reference: Reference) -> "Monitor":
        """A monitor that has seen nothing."""
        count = len(reference.most)
        return cls(0, np.zeros((1, count), int), np.zeros(count), np.zeros((3, count)), 0, np.empty(0))

    def acknowledged(self) -> "Monitor":
        """Restart the score, and forget each alarm that the latest look no longer supports."""
        ongoing = self.latest > 1
        alarm_at = self.alarm_at if ongoing.any() else 0
        return replace(self, peaks=self.peaks * ongoing, alarm_at=alarm_at, fits=np.empty(0))

    def after(self, reference: Reference, answers: Booleans, fits: Floats) -> tuple["Monitor", Floats]:
        """Take in n ≥ 1 records. Also returns a row per look: records into this batch, score, evidence."""
        ends = np.arange(LOOK - self.watched % LOOK, len(fits) + 1, LOOK)
        sums = np.add.reduceat(np.vstack([answers, answers[:1] & False]), np.append(0, ends), dtype=int)
        sums[0] += self.blocks[-1]
        blocks, joined = np.vstack([self.blocks[:-1], sums]), np.concatenate([self.fits, fits])
        monitor = replace(
            self,
            watched=self.watched + len(fits),
            blocks=blocks[-WINDOWS[-1] - 1 :],
            fits=joined[-SCORE_WINDOW:],
        )
        if not len(ends):
            return monitor, np.empty((0, 3))
        looks = _look(reference, blocks[:-1], (self.watched + ends) // LOOK)
        best = np.take_along_axis(looks, looks[0].argmax(axis=0)[None, None], axis=1)[:, 0]
        strongest = looks[0].max(axis=1)
        alarms = self.watched + ends[strongest > 1]
        monitor = replace(
            monitor,
            latest=looks[0, -1],
            peaks=np.where(best[0] > self.peaks[0], best, self.peaks),
            alarm_at=self.alarm_at or (int(alarms[0]) if len(alarms) else 0),
        )
        level = robust_mean(reference.fits)
        scores = [level - robust_mean(joined[:end][-SCORE_WINDOW:]) for end in len(self.fits) + ends]
        return monitor, np.column_stack([ends, scores, strongest])

    def score(self, reference: Reference) -> float:
        """Nats by which the latest 250 records fit worse than the reference; 0 before any."""
        return robust_mean(reference.fits) - robust_mean(self.fits) if len(self.fits) else 0.0


def robust_mean(fits: Floats) -> float:
    """The mean with the lowest 2% raised to the next value, so that a stray sentinel does not decide it."""
    rank = -(-len(fits) // 50) if len(fits) >= 5 else 0
    return float(np.maximum(fits, np.partition(fits, rank)[rank]).sum() / len(fits))


def _look(reference: Reference, blocks: Integers, numbers: Integers) -> Floats:
    """Shape (3, looks, traits): the evidence, rate and length of the best window at the last looks."""
    totals = np.vstack([np.zeros_like(blocks[:1]), blocks.cumsum(axis=0)])
    stops = np.arange(len(blocks) - len(numbers), len(blocks)) + 1
    # Look t gets the share √10 [(t + 9)^−½ − (t + 10)^−½] of the level. These sum to 1.
    shares = np.sqrt(10) * ((numbers + 9.0) ** -0.5 - (numbers + 10.0) ** -0.5)
    threshold = np.log(2 * len(WINDOWS) * blocks.shape[1] / (FALSE_ALARM * shares))
    best, size = np.zeros((3, len(numbers), blocks.shape[1])), len(reference.records)
    for window in WINDOWS:
        starts = np.maximum(stops - window, 0)
        counts, lengths = totals[stops] - totals[starts], LOOK * (stops - starts)[:, None]
        more = counts * size > reference.most * lengths
        theirs = np.where(more, reference.most, reference.fewest)
        gap, total = (counts * size - theirs * lengths).astype(float), counts + theirs
        # A trait with Pearson's χ² under 2 is nowhere near an alarm, and most are.
        apart = gap * gap * (size + lengths) > 2.0 * size * lengths * total * (size + lengths - total)
        at = np.nonzero(apart & (more | (gap < 0)))
        count, length, other, up = counts[at], lengths[at[0], 0], theirs[at], more[at]
        tail = surprise(np.where(up, count, length - count), length, np.where(up, other, size - other), size)
        found, known = np.array([tail / threshold[at[0]], count / length, length]), best[:, at[0], at[1]]
        best[:, at[0], at[1]] = np.where(found[0] > known[0], found, known)
    return best


def surprise(count: Integers, length: Integers, other: Integers, size: int) -> Floats:
    """A lower bound on −log P(X ≥ count), when count + other successes fall at random among length + size.

    The hypergeometric terms fall faster than a geometric series, which bounds the tail.
    """
    logs, total = _log_factorials(), count + other
    term = logs[length] + logs[size] - logs[length + size] + logs[total] + logs[length + size - total]
    term -= logs[count] + logs[length - count] + logs[other] + logs[size - other]
    ratio = (length - count) * other / ((count + 1) * (size - other + 1))
    return np.asarray(np.maximum(np.log(np.maximum(1 - ratio, 1e-300)) - term, 0))


@cache
def _log_factorials() -> Floats:
    return np.append(0.0, np.log(np.arange(1, 12_000)).cumsum())


class Finding(NamedTuple):
    """Something that moved.

    Attributes
    ----------
    kind
        "value", "category", "missing" or "residual" for a field; "component"; or "density".
    subject
        The field's name, or the component's number.
    trait, expected, observed, window
        What was counted; its share of the reference; and its share of that many records in a row.
    evidence
        −log p over the alarm's threshold.
    ongoing
        Whether the latest look still shows it.
    """

    kind: str
    subject: str
    trait: str
    expected: float
    observed: float
    window: int
    evidence: float
    ongoing: bool


def findings(monitor: Monitor, reference: Reference, model: Mixture) -> list[Finding]:
    """The strongest finding about each subject, strongest first.

    When one field moves, records change component and the residuals of other fields move with them. So a
    residual counts only with at least half the evidence of the strongest field.
    """
    evidence, rates, lengths = monitor.peaks
    found: dict[tuple[bool, str], Finding] = {}
    strongest_field = 0.0
    for index in np.argsort(-evidence, kind="stable")[: np.count_nonzero(evidence > 1)].tolist():
        kind, subject, trait = reference.traits.describe(index, model)
        is_field = kind not in ("component", "density")
        strongest_field = max(strongest_field, evidence[index] * is_field)
        if kind == "residual" and evidence[index] < strongest_field / 2:
            continue
        expected = (reference.fewest[index] + reference.most[index]) / (2 * len(reference.records))
        numbers = float(expected), float(rates[index]), int(lengths[index]), float(evidence[index])
        first = found.setdefault((is_field, subject), Finding(kind, subject, trait, *numbers, False))
        found[is_field, subject] = first._replace(ongoing=first.ongoing or bool(monitor.latest[index] > 1))
    return list(found.values())


def extend_history(history: Floats, looks: Floats) -> Floats:
    """Append rows of (records seen, score, evidence, looks merged), merging old neighbours to keep few."""
    history = np.vstack([history, np.column_stack([looks, np.ones(len(looks))])])
    while len(history) > MOST_HISTORY:
        span = 2 ** np.ceil(np.log2(history[-1, 0] / (MOST_HISTORY / 2)))
        starts = np.flatnonzero(np.diff((history[:, 0] - 1) // span, prepend=-1))
        merged = np.add.reduceat(history[:, 3], starts)
        score = np.add.reduceat(history[:, 1] * history[:, 3], starts) / merged
        seen, evidence = np.maximum.reduceat(history[:, [0, 2]], starts).T
        history = np.column_stack([seen, score, evidence, merged])
    return history
