"""The series that have alarmed: when each change began, and whether it has been undone.

A long window remembers a change long after its repair, so the end has a test of its own. It is Page's CUSUM
of the log likelihood ratio for "as before" against "as changed", summed over blocks.
"""

from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.drift.alarm import Alarm, Observation
from posterior_skills.hvis.drift.chart import STEP_LAG, SUBGROUP
from posterior_skills.hvis.drift.sequential_test import LOOK_INTERVAL
from posterior_skills.hvis.drift.times import TimedRecords

# A lasting change is then taken for undone about once in 10,000 blocks.
_END_LOG_RATIO = float(np.log(1e4))
_MAX_BLOCK_LOG_RATIO = 0.6 * _END_LOG_RATIO  # So that one block alone never ends an incident.
MAX_SIZE = 6.0
"""In a block's standard deviations. A larger change counts as this large, so that halving it is no repair."""
_MAX_LEFT_OVER = 0.25  # However large a change, it has been undone once less than this share is left.


class Signals(NamedTuple):
    """One entry for each series that has alarmed and not yet returned.

    Attributes
    ----------
    series, evidence
        Which it is, and the most evidence that it has shown.
    began_at, began_time, raised_at
        The position and the time of the first changed record, and the position of the look that found it.
    before
        The series' mean before the change.
    is_step
        Whether only a sudden step showed it, so that the series' usual noise is no guide to its size.
    total, blocks
        The sum of its means over so many changed blocks.
    cusum, excursion_total, excursion_blocks
        The test for its return, and the same sums over its excursion: the blocks since it was last zero.
    """

    series: Integers
    evidence: Floats
    began_at: Integers
    began_time: Floats
    raised_at: Integers
    before: Floats
    is_step: Booleans
    total: Floats
    blocks: Floats
    cusum: Floats
    excursion_total: Floats
    excursion_blocks: Integers

    @classmethod
    def raised(
        cls, series: Integers, evidence: Floats, raised_at: int, onsets: list["Onset"], feed: TimedRecords
    ) -> "Signals":
        """Signals that one look has raised, of which there may be none."""
        began_at = np.array([onset.position for onset in onsets], dtype=int)
        blocks = (raised_at - began_at) / LOOK_INTERVAL
        return cls(
            series=series,
            evidence=evidence,
            began_at=began_at,
            began_time=np.array([feed.time_at(onset.position) for onset in onsets], dtype=float),
            raised_at=np.full(len(series), raised_at),
            before=np.array([onset.before for onset in onsets], dtype=float),
            is_step=np.array([onset.is_step for onset in onsets], dtype=bool),
            total=blocks * np.array([onset.after for onset in onsets], dtype=float),
            blocks=blocks,
            cusum=np.zeros(len(series)),
            excursion_total=np.zeros(len(series)),
            excursion_blocks=np.zeros(len(series), int),
        )

    @classmethod
    def none(cls) -> "Signals":
        """No signals."""
        return cls.raised(np.empty(0, int), np.empty(0), 0, [], TimedRecords.of(np.empty((0, 0))))

    @property
    def has_returned(self) -> Booleans:
        """Which changes have been undone."""
        return self.cusum > _END_LOG_RATIO

    @property
    def is_returning(self) -> Booleans:
        """Which changes one more ordinary block could end."""
        return self.cusum >= _MAX_BLOCK_LOG_RATIO

    def only(self, chosen: Booleans) -> "Signals":
        """Some of them."""
        parts: list[Any] = [np.asarray(part)[chosen] for part in self]
        return Signals(*parts)

    def held(self, chosen: Booleans) -> "Signals":
        """With some of them kept just short of a return."""
        return self._replace(cusum=np.where(chosen, np.minimum(self.cusum, _END_LOG_RATIO), self.cusum))

    def joined(self, more: "Signals") -> "Signals":
        """These and some more."""
        parts: list[Any] = [np.append(*both) for both in zip(self, more, strict=True)]
        return Signals(*parts)

    def sizes(self, alarm: Alarm) -> Floats:
        """Each change in its blocks' standard deviations, up to `MAX_SIZE`."""
        return np.abs(self._scale(alarm)[0])

    def log_ratios(self, alarm: Alarm, means: Floats) -> Floats:
        """How much likelier the signals' `means` over a block are as before than as changed."""
        size, noise = self._scale(alarm)
        return np.asarray(size * (size / 2 - (means - self.before) / noise))

    def after(self, alarm: Alarm, means: Floats, evidence: Floats, is_disturbed: Booleans) -> "Signals":
        """Take in one block: every series' mean and evidence, and whether one of its subgroups alarmed.

        Such a block is no sign of a return, even if it swings about the right mean.
        """
        own = means[self.series]
        cusum = np.maximum(self.cusum + np.minimum(self.log_ratios(alarm, own), _MAX_BLOCK_LOG_RATIO), 0)
        total, blocks, in_excursion = self.excursion_total + own, self.excursion_blocks + 1, cusum > 0
        is_changed = ~in_excursion
        in_excursion &= ~is_disturbed[self.series]
        return self._replace(
            evidence=np.maximum(self.evidence, evidence[self.series]),
            total=self.total + total * is_changed,
            blocks=self.blocks + blocks * is_changed,
            cusum=cusum * in_excursion,
            excursion_total=total * in_excursion,
            excursion_blocks=blocks * in_excursion,
        )

    def return_position(self, index: int, seen: Observation) -> int:
        """The position from which one signal's records are nearer to what they were than to the change."""
        before, changed = self.before[index], self.total[index] / self.blocks[index]
        nearness = np.sign(changed - before) * (
            seen.by_record(int(self.series[index])) - (before + changed) / 2
        )
        return seen.start + int(np.append(0, nearness.cumsum()).argmax())

    def _scale(self, alarm: Alarm) -> tuple[Floats, Floats]:
        changed = self.total / self.blocks
        noise = alarm.block_noise(self.series, changed)
        shift = changed - self.before
        noise = np.maximum(noise, 2 * _MAX_LEFT_OVER * np.abs(shift) / MAX_SIZE)
        noise = np.where(self.is_step & (shift != 0), np.abs(shift) / MAX_SIZE, noise)
        return np.clip(shift / noise, -MAX_SIZE, MAX_SIZE), noise


class Onset(NamedTuple):
    """Where a series changed, its mean before and since, and whether only a step showed it."""

    position: int
    before: float
    after: float
    is_step: bool = False


def likeliest_onset(alarm: Alarm, seen: Observation, series: int) -> Onset:
    """The most likely point from which the mean has differed from the reference's."""
    ordinary = float(alarm.ordinary[series])
    sums = (seen.by_record(series) - ordinary)[::-1].cumsum()
    lengths = np.arange(1, len(sums) + 1)
    length = int((sums * sums / lengths).argmax()) + 1
    return Onset(seen.start + len(sums) - length, ordinary, ordinary + sums[length - 1] / length)


def step_onset(seen: Observation, channel: int, *, is_drifting: bool) -> Onset:
    """The largest step in the last block. It is undone at the reference's level, if that means anything."""
    level, step = seen.subgroups.level[:, channel], seen.subgroups.step[:, channel]
    first = len(step) - LOOK_INTERVAL // SUBGROUP
    last = first + int(np.abs(step[first:]).argmax())
    after, before = float(level[last]), float(level[last] - step[last])
    # The subgroup between the step's two ends may be on either side of it.
    is_late = last == 0 or abs(level[last - STEP_LAG + 1] - before) < abs(step[last]) / 2
    position = seen.start + SUBGROUP * (last if is_late else last - 1)
    leaves_the_mean = abs(after) > abs(before) and after * step[last] > 0
    return Onset(position, 0.0 if leaves_the_mean and not is_drifting else before, after, is_step=True)
