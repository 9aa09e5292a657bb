"""The looks and windows of the alarm, and its test of the indicators' shares.

A *look*, as in group-sequential trials, is a point at which the stream is tested. There is one after every
block of `LOOK_INTERVAL` records, and it compares each of several windows with the reference. The
`FALSE_ALARM_LEVEL` is divided among the tests and all future looks, so it covers a stream of any length.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.hvis.model.fields import TINY
from posterior_skills.stats.serial import MeanVariance, student_neg_log_p

FALSE_ALARM_LEVEL = 0.02
LOOK_INTERVAL = 25
WINDOW_BLOCKS = (1, 4, 11, 40)
"""The windows' lengths, chosen empirically. Short ones catch a large change soon; long, a small one."""
ALARM_EVIDENCE = 1.0
"""Evidence is −log p over that look's critical value, so more than this is an alarm."""
MAX_COMPARED = 25_000
"""The most reference records that a window is compared with."""

_SPENDING_LOOKS = 10  # The first looks, about this many, get similar shares of the level.
_MIN_CHI_SQUARE = 2.0  # A count nearer to the reference is far from an alarm, and is not tested.


class Window(NamedTuple):
    """One window at each of some looks: its sums of shape (looks, series), and its blocks, (looks, 1)."""

    sums: Floats
    blocks: Integers


def windows_at_looks(blocks: Floats, look_count: int) -> Iterator[Window]:
    """Each of `WINDOW_BLOCKS` at the looks that follow the last few rows of `blocks`."""
    totals = np.vstack([np.zeros_like(blocks[:1]), blocks.cumsum(axis=0)])
    stops = np.arange(len(blocks) - look_count, len(blocks)) + 1
    for length in WINDOW_BLOCKS:
        starts = np.maximum(stops - length, 0)
        yield Window(totals[stops] - totals[starts], (stops - starts)[:, None])


def share_of_level(look_numbers: Integers) -> Floats:
    """The alpha-spending function. After look t, the share √(c / (c + t)) of the level is left."""
    after = look_numbers + float(_SPENDING_LOOKS)
    return np.asarray(np.sqrt(_SPENDING_LOOKS) * ((after - 1) ** -0.5 - after**-0.5))


def critical_values(look_numbers: Integers, test_count: int, level: float) -> Floats:
    """The −log p at which one of so many two-sided tests alarms, of shape (looks, 1). Looks count from 1."""
    return np.asarray(np.log(2 * test_count / (level * share_of_level(look_numbers)))[:, None])


class ShareTest(NamedTuple):
    """Whether each indicator's share of a window is its share of the reference.

    Attributes
    ----------
    min_counts, max_counts, size
        How many reference records have each indicator, of how many. The two counts differ where the indicator
        was chosen or fitted on those records, and a window is then tested against whichever is nearer.
    design_effects
        For each window, how many times more a share varies than among independent records. For independent
        records there are none, and the test is Fisher's exact one.
    """

    min_counts: Integers
    max_counts: Integers
    size: int
    design_effects: tuple[MeanVariance, ...] = ()

    @property
    def shares(self) -> Floats:
        """Each indicator's share of the reference."""
        return np.asarray((self.min_counts + self.max_counts) / (2 * self.size))

    def reduced_to(self, size: int) -> "ShareTest":
        """The same shares, as if from fewer records."""
        fewest, most = self.min_counts * size // self.size, -(-self.max_counts * size // self.size)
        return self._replace(min_counts=fewest, max_counts=most, size=size)

    def neg_log_p(self, block_counts: Floats, look_count: int) -> Floats:
        """The strongest window's one-sided −log p at each of the latest looks: (looks, indicators)."""
        strongest = np.zeros((look_count, len(self.min_counts)))
        for index, (counts, blocks) in enumerate(windows_at_looks(block_counts, look_count)):
            lengths = LOOK_INTERVAL * blocks
            if self.design_effects:
                found = self._dependent(counts / lengths, lengths, self.design_effects[index])
            else:
                found = self._exact(counts, lengths)
            np.maximum(strongest, found, out=strongest)
        return strongest

    def _dependent(self, shares: Floats, lengths: Integers, effect: MeanVariance) -> Floats:
        """The G test on effective counts. Its root is taken for Student's t, as the effects are estimates."""
        ordinary = np.clip(shares, self.min_counts / self.size, self.max_counts / self.size)
        in_window, in_reference = lengths / effect.window, self.size / effect.whole
        pooled = (in_window * shares + in_reference * ordinary) / (in_window + in_reference)
        half_g = in_window * divergence(shares, pooled) + in_reference * divergence(ordinary, pooled)
        return student_neg_log_p(np.sqrt(2 * np.maximum(half_g, 0)), effect.degrees)

    def _exact(self, counts: Floats, lengths: Integers) -> Floats:
        size = self.size
        scaled = counts * size
        rose = scaled > self.max_counts * lengths
        nearer = np.where(rose, self.max_counts, self.min_counts)
        excess = scaled - nearer * lengths
        # Pearson's χ² of the 2 × 2 table, as a fraction. Screening by it spares most of the exact tests.
        total, with_indicator = size + lengths, counts + nearer
        denominator = float(size) * lengths * with_indicator * (total - with_indicator)
        tested = np.nonzero((excess * excess * total > _MIN_CHI_SQUARE * denominator) & (rose | (excess < 0)))

        # A fall in the records that have an indicator is a rise in those that lack it.
        length = lengths[tested[0], 0]
        count = np.where(rose[tested], counts[tested], length - counts[tested]).astype(int)
        reference_count = np.where(rose[tested], nearer[tested], size - nearer[tested])
        neg_log_p = np.zeros(counts.shape)
        neg_log_p[tested] = fisher_neg_log_p(count, length, reference_count, size)
        return neg_log_p


def divergence(share: Floats, other: Floats) -> Floats:
    """The Kullback–Leibler divergence of one yes-or-no distribution from another."""
    yes = share * np.log(np.maximum(share, TINY) / np.maximum(other, TINY))
    no = (1 - share) * np.log(np.maximum(1 - share, TINY) / np.maximum(1 - other, TINY))
    return np.asarray(yes + no)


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
    largest = MAX_COMPARED + LOOK_INTERVAL * max(WINDOW_BLOCKS)
    return np.append(0.0, np.log(np.arange(1, largest + 1)).cumsum())
