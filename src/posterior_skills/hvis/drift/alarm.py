"""The alarm as a reference has set it, and the evidence that it finds in records.

It follows many *series*, each with one value for a block: first the share of each indicator, and then, for
dependent records, the mean level and the mean roughness of each channel of the control chart.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.drift.chart import (
    PER_BLOCK,
    STEP_LAG,
    SUBGROUP,
    TESTS_PER_CHANNEL,
    ControlChart,
    Subgroups,
)
from posterior_skills.hvis.drift.cycle import MAX_PHASE_BLOCKS, Cycle
from posterior_skills.hvis.drift.indicators import Indicators, WatchedQuantities, watched_quantities
from posterior_skills.hvis.drift.sequential_test import (
    FALSE_ALARM_LEVEL,
    LOOK_INTERVAL,
    WINDOW_BLOCKS,
    ShareTest,
    critical_values,
)
from posterior_skills.hvis.drift.summary import ReferenceSummary
from posterior_skills.hvis.drift.times import TimedRecords, is_other_spacing
from posterior_skills.hvis.model.mixture import FieldMixture

_GAP_STEPS = 10  # Of the usual length. Records that come at random leave such a gap once in a thousand.


class Observation(NamedTuple):
    """What the alarm sees in whole blocks of records from position `start` on, with any cycle taken out.

    `raw` has the records as they arrived.
    """

    start: int
    raw: Floats
    watched: WatchedQuantities
    flags: Booleans
    subgroups: Subgroups

    def block_sums(self) -> Floats:
        """The indicators' counts and the chart's means, of shape (blocks, series)."""
        blocks = len(self.flags) // LOOK_INTERVAL
        counts = self.flags.view(np.uint8).reshape(blocks, LOOK_INTERVAL, -1).sum(axis=1, dtype=np.uint8)
        charted = self._charted
        return np.hstack([counts, charted.reshape(blocks, PER_BLOCK, charted.shape[1]).mean(axis=1)])

    def by_record(self, series: int) -> Floats:
        """One series for each record. Those of the chart repeat within a subgroup."""
        if series < self.flags.shape[1]:
            return self.flags[:, series].astype(float)
        is_roughness, channel = divmod(series - self.flags.shape[1], self.subgroups.level.shape[1])
        statistic = self.subgroups.roughness if is_roughness else self.subgroups.level
        return np.repeat(statistic[:, channel], SUBGROUP)

    @property
    def _charted(self) -> Floats:
        return np.hstack([self.subgroups.level, self.subgroups.roughness])


class SuddenEvidence(NamedTuple):
    """The evidence of single subgroups: the most in each block, of shape (blocks, channels).

    `step_away` is of those steps alone that end further from the reference's mean than they began.
    """

    level: Floats
    step: Floats
    step_away: Floats


@dataclass(frozen=True, eq=False)
class Alarm:
    """All that a reference decides about the tests. `spacing` is its usual step in time, or 0."""

    indicators: Indicators
    shares: ShareTest
    chart: ControlChart | None
    cycle: Cycle | None
    summary: ReferenceSummary
    spacing: float = 0.0

    @property
    def indicator_count(self) -> int:
        """The number of series that are shares."""
        return len(self.shares.min_counts)

    @property
    def channel_count(self) -> int:
        """The number of the chart's channels."""
        return 0 if self.chart is None else len(self.chart.channels.first)

    @property
    def level_series(self) -> slice:
        """The series that are the channels' levels."""
        return slice(self.indicator_count, self.indicator_count + self.channel_count)

    @cached_property
    def quantities(self) -> Integers:
        """What each series is about, numbered as by `QuantityOffsets`. The chart has the first few pairs."""
        if self.chart is None:
            return self.indicators.quantities
        channels = self.chart.channels
        is_pair = channels.first != channels.second
        charted = np.where(is_pair, self.indicators.offsets.pairs + is_pair.cumsum() - 1, channels.first)
        return np.concatenate([self.indicators.quantities, charted, charted])

    @cached_property
    def ordinary(self) -> Floats:
        """Each series' mean in the reference."""
        return np.append(self.shares.shares, np.zeros(2 * self.channel_count))

    @cached_property
    def records_per_sum(self) -> Floats:
        """What divides each of `block_sums` to give the series' mean."""
        return np.repeat([LOOK_INTERVAL, 1.0], [self.indicator_count, 2 * self.channel_count])

    def block_noise(self, series: Integers, changed: Floats) -> Floats:
        """The long-run standard deviation of some series' blocks; for a share, the larger of then and now."""
        before = self.ordinary[series]
        binomial = np.maximum(np.maximum(before * (1 - before), changed * (1 - changed)), 1 / LOOK_INTERVAL)
        return np.sqrt(self._long_run[series] * np.where(series < self.indicator_count, binomial, 1.0))

    @cached_property
    def _long_run(self) -> Floats:
        effects = self.shares.design_effects
        of_shares = (effects[-1].window if effects else np.ones(self.indicator_count)) / LOOK_INTERVAL
        return (
            of_shares
            if self.chart is None
            else np.append(of_shares, self.chart.windows[-1].window / PER_BLOCK)
        )

    def observe(self, model: FieldMixture, feed: TimedRecords, start: int, stop: int) -> Observation:
        """Look at the blocks between two positions. `feed` begins with a block, and gives their context."""
        context = start if self.chart is None else max(start - LOOK_INTERVAL, feed.start)
        records = self.adjusted(feed, context, stop)
        new = records[start - context :]
        watched = watched_quantities(model, model.score(new)) if self.cycle is None else without_model(new)
        if self.chart is None:
            subgroups = Subgroups(*np.empty((3, len(new) // SUBGROUP, 0)))
        else:
            found = self._where_evenly_spaced(self.chart.deviations(records), feed.between(context, stop))
            subgroups = Subgroups(*(part[(start - context) // SUBGROUP :] for part in found))
        raw = feed.between(start, stop).records
        return Observation(start, raw, watched, self.indicators.evaluate(watched), subgroups)

    def _where_evenly_spaced(self, subgroups: Subgroups, feed: TimedRecords) -> Subgroups:
        """Steps and roughness grow with the time between records, so they count only at the usual spacing."""
        if not self.spacing:
            return subgroups
        steps = np.diff(feed.times.reshape(-1, LOOK_INTERVAL))
        differs = np.repeat(is_other_spacing(np.median(steps, axis=1), self.spacing), PER_BLOCK)
        longest = np.abs(np.diff(feed.times, prepend=feed.times[0])).reshape(-1, SUBGROUP).max(axis=1)
        follows_gap = np.convolve(longest > _GAP_STEPS * self.spacing, np.ones(STEP_LAG + 1))[:-STEP_LAG] > 0
        return subgroups._replace(
            step=np.where((differs | follows_gap)[:, None], 0.0, subgroups.step),
            roughness=np.where(differs[:, None], 0.0, subgroups.roughness),
        )

    def period_in_records(self) -> float:
        """That of the shortest cycle, or 0 if there is none."""
        if self.cycle is None:
            return 0.0
        period = self.cycle.profiles[0].period
        if not self.cycle.follows_clock:
            return period
        return period * self.cycle.ticks_per_second / self.spacing if self.spacing else 0.0

    def adjusted(self, feed: TimedRecords, start: int, stop: int) -> Floats:
        """The records of the blocks between two positions, with any cycle taken out."""
        if self.cycle is None:
            return feed.between(start, stop).records
        memory = 0 if self.cycle.follows_clock else LOOK_INTERVAL * (MAX_PHASE_BLOCKS - 1)
        series = feed.between(start - memory, stop)
        return (series.records - self.cycle.expected(series))[start - series.start :]

    def window_evidence(self, block_sums: Floats, look_numbers: Integers) -> Floats:
        """That of the strongest window at the looks after the last few blocks, of shape (looks, series)."""
        counts, means = np.hsplit(block_sums, [self.indicator_count])
        critical = critical_values(look_numbers, len(WINDOW_BLOCKS) * self.indicator_count, self._level)
        evidence = self.shares.neg_log_p(counts, len(look_numbers)) / critical
        if self.chart is None:
            return evidence
        charted = self.chart.window_neg_log_p(means, len(look_numbers)) / self._chart_critical(look_numbers)
        return np.hstack([evidence, charted])

    def sudden_evidence(self, subgroups: Subgroups, look_numbers: Integers) -> SuddenEvidence:
        """That of the subgroups of one block for each look."""
        if self.chart is None:
            return SuddenEvidence(*np.empty((3, len(look_numbers), 0)))
        level, step, _ = subgroups
        away = np.where(np.abs(level) > np.abs(level - step), step, 0.0)
        tests = (level, self.chart.level), (step, self.chart.step), (away, self.chart.step)
        largest = [
            (np.abs(part).reshape(len(look_numbers), PER_BLOCK, -1).max(axis=1), by) for part, by in tests
        ]
        critical = self._chart_critical(look_numbers)
        return SuddenEvidence(
            *(self.chart.neg_log_p(part, variance) / critical for part, variance in largest)
        )

    @property
    def _level(self) -> float:
        """The shares and the chart each get this much."""
        return FALSE_ALARM_LEVEL if self.chart is None else FALSE_ALARM_LEVEL / 2

    def _chart_critical(self, look_numbers: Integers) -> Floats:
        return critical_values(look_numbers, TESTS_PER_CHANNEL * self.channel_count, self._level)


def without_model(records: Floats) -> WatchedQuantities:
    """The quantities of records that the model does not describe, since their cycle has been taken out."""
    return WatchedQuantities(
        records, np.zeros_like(records), np.zeros(len(records)), np.zeros(len(records), int)
    )
