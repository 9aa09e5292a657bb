"""A control chart for dependent records, which weighs how far a value has moved.

A share cannot pass 1, so when a window is worth only a few independent records, no count can be evidence. The
chart follows *channels*: each numeric field, and the difference of each closely correlated pair, which is
steady even where both wander. Of each *subgroup* of five records it takes the median, so that a lone spike
does not count, and tests three things by Student's t:

- the level, in one subgroup and in each window;
- the step from the last subgroup but one, which shows a jump in a field whose level says little;
- the roughness, √|x_t − x_{t−1}|, which shows new noise or a stuck sensor.
"""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.hvis.drift.sequential_test import LOOK_INTERVAL, WINDOW_BLOCKS, windows_at_looks
from posterior_skills.hvis.drift.summary import without_strays
from posterior_skills.stats.serial import (
    MeanVariance,
    batch_lengths,
    mean_variance,
    present_mean,
    student_neg_log_p,
    tail_degrees,
)

SUBGROUP = 5
PER_BLOCK = LOOK_INTERVAL // SUBGROUP
STEP_LAG = 2
"""In subgroups. A jump lies wholly between one subgroup and the next but one."""
TESTS_PER_CHANNEL = 2 * PER_BLOCK + 2 * len(WINDOW_BLOCKS)

_MAX_SCORE = 1e6  # Keeps the sums of a window precise after an absurd value has left it.


class Channels(NamedTuple):
    """Channel i is ``(x[first] − weight × x[second] − centre) / scale``. A single field has a weight of 0."""

    first: Integers
    second: Integers
    weight: Floats
    centre: Floats
    scale: Floats

    def scores(self, records: Floats) -> Floats:
        """Of shape (n, channels), with NaN for a gap."""
        values = records[:, self.first] - self.weight * records[:, self.second] - self.centre
        return np.asarray(np.clip(values, -_MAX_SCORE * self.scale, _MAX_SCORE * self.scale) / self.scale)


class Subgroups(NamedTuple):
    """The chart's three statistics, each of shape (subgroups, channels)."""

    level: Floats
    step: Floats
    roughness: Floats


class ControlChart(NamedTuple):
    """The channels, and how their statistics behave in the reference.

    Attributes
    ----------
    means
        The mean level of each channel, and then the mean roughness of each.
    size
        The number of subgroups in the reference.
    level, step
        The variances for one subgroup.
    windows
        Those of the levels and roughnesses side by side, for each window.
    """

    channels: Channels
    means: Floats
    size: int
    level: MeanVariance
    step: MeanVariance
    windows: tuple[MeanVariance, ...]

    def deviations(self, records: Floats) -> Subgroups:
        """How far the subgroups of whole blocks are from the reference's means. A gap is not far at all."""
        level, step, roughness = _subgroups(self.channels.scores(records))
        mean_level, mean_roughness = np.split(self.means, 2)
        return Subgroups(*map(np.nan_to_num, (level - mean_level, step, roughness - mean_roughness)))

    def window_neg_log_p(self, block_means: Floats, look_count: int) -> Floats:
        """The strongest window's one-sided −log p at each of the latest looks: (looks, 2 × channels)."""
        windows = zip(windows_at_looks(block_means, look_count), self.windows, strict=True)
        tests = [
            self.neg_log_p(sums / blocks, variance, PER_BLOCK * blocks)
            for (sums, blocks), variance in windows
        ]
        return np.asarray(np.max(tests, axis=0))

    def neg_log_p(self, deviations: Floats, variance: MeanVariance, subgroups: Integers | int = 1) -> Floats:
        """The one-sided −log p of means over so many subgroups."""
        error = np.sqrt(variance.window / subgroups + variance.whole / self.size)
        return student_neg_log_p(deviations / error, variance.degrees)


def choose_channels(records: Floats, fields: Integers, pairs: Integers, slopes: Floats) -> Channels:
    """Those of some fields, and of pairs of shape (pairs, 2), the first regressed on the second."""
    first, second = np.append(fields, pairs[:, 0]), np.append(fields, pairs[:, 1])
    weight = np.append(np.zeros(len(fields)), slopes)
    values = _without_strays(records[:, first] - weight * records[:, second])
    centre = present_mean(values)
    scale = np.sqrt(present_mean((values - centre) ** 2))
    return Channels(first, second, weight, centre, np.where(scale > 0, scale, 1.0))


def fit_chart(records: Floats, channels: Channels) -> ControlChart:
    """Learn how each statistic varies in the reference."""
    scores = channels.scores(records[len(records) % SUBGROUP :])
    level, step, roughness = _subgroups(scores)
    both = np.hstack([level, roughness])
    means, count = present_mean(both), scores.shape[1]
    both = np.nan_to_num(both - means)
    # No subgroup is taken to be steadier than the mean of five independent records. Medians can be: those
    # of a coarsely rounded field may never vary.
    increments = np.diff(_without_strays(scores), axis=0)
    floors = np.append(np.ones(count), _variance(np.sqrt(np.abs(increments)))) / SUBGROUP
    tail = tail_degrees(scores)
    batches = (1, max(round(batch_lengths(len(records))[1] / SUBGROUP), 1))

    def variance(series: Floats, subgroups: int, floor: Floats, tail: Floats) -> MeanVariance:
        found = mean_variance(series, subgroups, batches, floor)
        return found._replace(degrees=np.minimum(found.degrees, tail))

    # A shock that decays slowly shows more plainly in the increments than in the values.
    sudden_tail = np.minimum(tail, tail_degrees(increments))
    return ControlChart(
        channels=channels,
        means=means,
        size=len(level),
        level=variance(both[:, :count], 1, floors[:count], sudden_tail),
        step=variance(np.nan_to_num(step[STEP_LAG:]), 1, _variance(increments) / SUBGROUP, sudden_tail),
        windows=tuple(
            variance(both, PER_BLOCK * blocks, floors, np.tile(tail, 2)) for blocks in WINDOW_BLOCKS
        ),
    )


def _subgroups(scores: Floats) -> Subgroups:
    level = _medians(scores)
    step = np.full_like(level, np.nan)
    step[STEP_LAG:] = level[STEP_LAG:] - level[:-STEP_LAG]
    increments = np.diff(scores, axis=0, prepend=np.nan)
    return Subgroups(level, step, np.sqrt(_medians(np.abs(increments))))


def _medians(values: Floats) -> Floats:
    """The median of each subgroup, or NaN unless most of its values are present."""
    ordered = np.sort(values.reshape(-1, SUBGROUP, values.shape[1]), axis=1)  # NaN comes last.
    present = SUBGROUP - np.isnan(ordered).sum(axis=1, keepdims=True)
    lower, upper = (np.take_along_axis(ordered, rank, axis=1) for rank in ((present - 1) // 2, present // 2))
    return np.asarray(np.where(present > SUBGROUP // 2, (lower + upper) / 2, np.nan)[:, 0])


def _without_strays(values: Floats) -> Floats:
    return np.column_stack([without_strays(column) for column in values.T])


def _variance(values: Floats) -> Floats:
    """Of the values that are present. With none or no spread it is 1, that of a channel."""
    variance = present_mean((values - present_mean(values)) ** 2)
    return np.where(variance > 1 / _MAX_SCORE**2, variance, 1.0)
