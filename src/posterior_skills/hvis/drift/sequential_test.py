"""The sequential test behind the alarm.

A *look*, as in group-sequential trials, is a point at which the stream is tested. There is one after every
block of `LOOK_INTERVAL` records. At each look, each indicator's count in each of several windows is compared
with the reference's by Fisher's exact test, two-sided. `FALSE_ALARM_LEVEL` is divided among the indicators,
the windows and all future looks, so it bounds the chance that an unchanged stream of any length ever alarms.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.drift.reference import MAX_REFERENCE, DriftReference
from posterior_skills.hvis.model.fields import TINY

FALSE_ALARM_LEVEL = 0.02
LOOK_INTERVAL = 25
WINDOW_BLOCKS = (1, 4, 11, 40)
"""The windows' lengths, chosen empirically. Short ones catch a large change soon; long, a small one."""
ALARM_EVIDENCE = 1.0
"""Evidence is −log p over that look's critical value, so more than this is an alarm."""

_SPENDING_LOOKS = 10  # The first looks, about this many, get similar shares of the level.
_MIN_CHI_SQUARE = 2.0  # A count nearer to the reference is far from an alarm, and is not tested.


class WindowEvidence(NamedTuple):
    """The test of each indicator in one window. The three arrays have the same shape.

    Attributes
    ----------
    evidence
        −log p over the critical value.
    share, length
        The share of the window's records that have the indicator, and how many records it holds.
    """

    evidence: Floats
    share: Floats
    length: Floats

    @classmethod
    def none(cls, *shape: int) -> "WindowEvidence":
        """No evidence."""
        return cls(np.zeros(shape), np.zeros(shape), np.zeros(shape))

    def where(self, condition: Booleans, otherwise: "WindowEvidence") -> "WindowEvidence":
        """These results where `condition` holds, and the others elsewhere."""
        return WindowEvidence(
            np.where(condition, self.evidence, otherwise.evidence),
            np.where(condition, self.share, otherwise.share),
            np.where(condition, self.length, otherwise.length),
        )

    def stronger(self, other: "WindowEvidence") -> "WindowEvidence":
        """Whichever has more evidence, entry by entry; this one in a tie."""
        return other.where(other.evidence > self.evidence, self)

    def at_strongest_look(self) -> "WindowEvidence":
        """From shape (looks, indicators), each indicator's strongest look."""
        place = self.evidence.argmax(axis=0), np.arange(self.evidence.shape[1])
        return WindowEvidence(self.evidence[place], self.share[place], self.length[place])


def evidence_at_looks(reference: DriftReference, blocks: Integers, look_numbers: Integers) -> WindowEvidence:
    """The strongest window at each of the latest looks, of shape (looks, indicators).

    Parameters
    ----------
    blocks
        The indicators' counts in successive whole blocks, of shape (blocks, indicators).
    look_numbers
        The numbers, from 1, of the looks that follow the last few blocks.
    """
    indicator_count = blocks.shape[1]
    running_totals = np.vstack([np.zeros_like(blocks[:1]), blocks.cumsum(axis=0)])
    stops = np.arange(len(blocks) - len(look_numbers), len(blocks)) + 1
    tests_per_look = 2 * len(WINDOW_BLOCKS) * indicator_count
    critical = np.log(tests_per_look / (FALSE_ALARM_LEVEL * share_of_level(look_numbers)))[:, None]
    best = WindowEvidence.none(len(look_numbers), indicator_count)
    for window in WINDOW_BLOCKS:
        starts = np.maximum(stops - window, 0)
        counts = running_totals[stops] - running_totals[starts]
        lengths = LOOK_INTERVAL * (stops - starts)[:, None]
        evidence = _one_sided_neg_log_p(reference, counts, lengths) / critical
        best = best.stronger(WindowEvidence(evidence, counts / lengths, lengths.astype(float)))
    return best


def share_of_level(look_numbers: Integers) -> Floats:
    """The alpha-spending function. After look t, the share √(c / (c + t)) of the level is left."""
    after = look_numbers + float(_SPENDING_LOOKS)
    return np.asarray(np.sqrt(_SPENDING_LOOKS) * ((after - 1) ** -0.5 - after**-0.5))


def _one_sided_neg_log_p(reference: DriftReference, counts: Integers, lengths: Integers) -> Floats:
    """Test (looks, indicators) counts in windows of (looks, 1) lengths, each in the direction it moved."""
    size = len(reference.records)
    rose = counts * size > reference.max_counts * lengths
    reference_counts = np.where(rose, reference.max_counts, reference.min_counts)
    excess = (counts * size - reference_counts * lengths).astype(float)
    fell = excess < 0
    # Pearson's χ² of the 2 × 2 table, as a fraction. Screening by it spares most of the exact tests.
    total, with_indicator = size + lengths, counts + reference_counts
    numerator = excess * excess * total
    denominator = float(size) * lengths * with_indicator * (total - with_indicator)
    tested = np.nonzero((numerator > _MIN_CHI_SQUARE * denominator) & (rose | fell))

    # A fall in the records that have an indicator is a rise in those that lack it.
    length = np.broadcast_to(lengths, counts.shape)[tested]
    count = np.where(rose[tested], counts[tested], length - counts[tested])
    reference_count = np.where(rose[tested], reference_counts[tested], size - reference_counts[tested])
    neg_log_p = np.zeros(counts.shape)
    neg_log_p[tested] = fisher_neg_log_p(count, length, reference_count, size)
    return neg_log_p


def fisher_neg_log_p(count: Integers, length: Integers, reference_count: Integers, size: int) -> Floats:
    """A lower bound on −log p of Fisher's exact test that count/length exceeds reference_count/size.

    The hypergeometric terms fall faster than a geometric series, so the tail is at most the first term over
    one minus the ratio of the second to the first.
    """
    log_factorial, total = _log_factorials(), count + reference_count
    log_first = log_factorial[length] + log_factorial[size] - log_factorial[length + size]
    log_first = log_first + log_factorial[total] + log_factorial[length + size - total]
    log_first -= (
        log_factorial[count]
        + log_factorial[length - count]
        + log_factorial[reference_count]
        + log_factorial[size - reference_count]
    )
    ratio = (length - count) * reference_count / ((count + 1) * (size - reference_count + 1))
    return np.asarray(np.maximum(np.log(np.maximum(1 - ratio, TINY)) - log_first, 0))


@cache
def _log_factorials() -> Floats:
    largest = MAX_REFERENCE + LOOK_INTERVAL * max(WINDOW_BLOCKS)
    return np.append(0.0, np.log(np.arange(1, largest + 1)).cumsum())
