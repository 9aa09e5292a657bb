"""The cycle of a feed, which is taken out of its numeric fields before they are tested.

With timestamps, a day or a week gives each record's phase. Any other period is counted in records, and its
phase is followed from the records themselves: a stream need not begin where its reference ended.
"""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.drift.sequential_test import LOOK_INTERVAL, WINDOW_BLOCKS
from posterior_skills.hvis.drift.times import TimedRecords, usual_spacing
from posterior_skills.stats.cycles import (
    MIN_CYCLES,
    ProfileFit,
    fit_profile,
    likeliest_period,
    profile_at,
    tracked_phases,
)
from posterior_skills.stats.serial import autocorrelation

DAY, WEEK = 86_400.0, 604_800.0
MAX_PHASE_BLOCKS = max(WINDOW_BLOCKS) - 1
"""A phase is fitted to a whole cycle where it can be, since a change of level then does not move it."""

_MIN_PHASE_BLOCKS = 4
_MAX_FITTED = 25_000  # Records; bounds the time of a fit. Two weeks of minutes fit.
# A search finds chance periods in wandering records. They explain more the fewer cycles there are, and the
# more fields are searched. So with k cycles and d fields, one must have (1.6 + ¼ log d)/k of its variance
# explained: 80% for one field and two cycles. Chosen so that simulated autoregressions seldom pass.
_MIN_EXPLAINED, _PER_LOG_FIELD = 1.6, 0.25
_MAX_SEASONAL_CORRELATION = 0.3  # Several standard errors, for the few hundred records of a short reference.
_MAX_MULTIPLE, _MAX_LEFT = 4, 0.8  # Such as a day with two peaks; it must remove a fifth of what is left.
_MAX_JITTER = 0.01
_FAR_QUANTILES = (0.01, 0.99)


class Profile(NamedTuple):
    """A period, and every column's coefficients for `profile_at`."""

    period: float
    coefficients: Floats


class Cycle(NamedTuple):
    """The sum of some profiles, each with a mean of about zero.

    Attributes
    ----------
    ticks_per_second
        Of the records' times, if the periods are in seconds. It is 0 if the one period is in records.
    noise
        Each column's standard deviation about the cycle.
    spacing
        For a period in records, the time between them if that was even. Missing rows then keep the phase.
    """

    profiles: tuple[Profile, ...]
    ticks_per_second: float
    noise: Floats
    spacing: float = 0.0

    @property
    def follows_clock(self) -> bool:
        """Whether phases come from timestamps."""
        return self.ticks_per_second > 0

    @property
    def is_cyclic(self) -> Booleans:
        """Which columns have the cycle."""
        return np.asarray(np.any([profile.coefficients.any(axis=0) for profile in self.profiles], axis=0))

    @property
    def coefficient_count(self) -> int:
        """The most that any column's profile has."""
        return max(len(profile.coefficients) for profile in self.profiles)

    def applies_to(self, series: TimedRecords) -> bool:
        """Whether these records fill a block, and have the times that the cycle needs."""
        has_times = not self.follows_clock or bool(np.isfinite(series.times).all())
        return has_times and len(series.records) >= LOOK_INTERVAL

    def can_be_learned_from(self, series: TimedRecords) -> bool:
        """Whether these records span enough of the longest period to fit it anew."""
        span = np.ptp(series.times) / self.ticks_per_second if self.follows_clock else len(series.records)
        return bool(span >= MIN_CYCLES * self.profiles[-1].period)

    def expected(self, series: TimedRecords) -> Floats:
        """The cycle's part of each value. Without a clock, `series` must be whole blocks."""
        if self.follows_clock:
            return self.at_times(series.times)
        (period, coefficients), cyclic = self.profiles[0], self.is_cyclic
        memory = int(np.clip(round(period / LOOK_INTERVAL), _MIN_PHASE_BLOCKS, MAX_PHASE_BLOCKS))
        # The first coefficient is the level. Values far from any phase are no guide to it.
        level, reach = coefficients[0], np.abs(coefficients[1:]).sum(axis=0) + 3 * self.noise
        waves = np.vstack([np.zeros_like(level), coefficients[1:]])
        values = np.clip(series.records - level, -reach, reach)
        is_timed = self.spacing and np.isfinite(series.times).all()
        steps = series.times / self.spacing if is_timed else np.arange(series.start, series.stop)
        phases = tracked_phases(
            values[:, cyclic] / self.noise[cyclic],
            steps / period,
            waves[:, cyclic] / self.noise[cyclic],
            LOOK_INTERVAL,
            memory,
        )
        return profile_at(phases, waves)

    def at_times(self, times: Floats) -> Floats:
        """The part of each column that a cycle with a clock explains."""
        seconds = times / self.ticks_per_second
        return np.asarray(sum(profile_at(seconds / period, part) for period, part in self.profiles))


class FoundCycle(NamedTuple):
    """A cycle, and successive records of the reference with the cycle taken out."""

    cycle: Cycle
    adjusted: Floats


def find_cycle(series: TimedRecords, numeric: Integers, ticks_per_second: float) -> FoundCycle | None:
    """A daily or weekly cycle if the records have times, or else one of any length in records."""
    if not len(numeric):
        return None
    has_clock = ticks_per_second > 0 and bool(np.isfinite(series.times).all())
    by_clock = _clock_cycle(series, numeric, ticks_per_second) if has_clock else None
    return by_clock or _counted_cycle(series.latest(_MAX_FITTED), numeric)


def _clock_cycle(series: TimedRecords, numeric: Integers, ticks_per_second: float) -> FoundCycle | None:
    stride = -(-len(series.records) // _MAX_FITTED)
    seconds, records = series.times[::stride] / ticks_per_second, series.records[::stride]
    steps = np.diff(np.unique(seconds))
    if not len(steps):
        return None
    step, values = float(np.median(steps)), _centred(records, numeric)
    profiles, left, out_of_fold = [], values, np.zeros_like(values)
    for period in (DAY, WEEK):
        if np.ptp(seconds) + 1.5 * step < MIN_CYCLES * period:  # The last record stands for a step too.
            continue
        fit = fit_profile(seconds / period, left, int(period / step / 2))
        if fit.is_cyclic.any():
            profiles.append(Profile(period, fit.coefficients))
            # A daily fit to two weeks has no optimism to speak of, so only the longest cycle's counts.
            out_of_fold[:, fit.is_cyclic] = (values - fit.residuals)[:, fit.is_cyclic]
            left = left - profile_at(seconds / period, fit.coefficients)
    if not profiles:
        return None
    cycle = Cycle(tuple(profiles), ticks_per_second, left.std(axis=0))
    if stride == 1:
        return FoundCycle(cycle, records - out_of_fold)
    latest = series.latest(_MAX_FITTED)  # So many records leave a fit no optimism to speak of.
    return FoundCycle(cycle, latest.records - cycle.expected(latest))


def _counted_cycle(series: TimedRecords, numeric: Integers) -> FoundCycle | None:
    """The strongest period, or a multiple of it that predicts plainly better: it may be a harmonic."""
    values = _centred(series.records, numeric)
    period, steps = likeliest_period(values), np.arange(len(values))
    fit = fit_profile(steps / period, values, int(period / 2))
    for longer in (period * np.arange(2, _MAX_MULTIPLE + 1)).tolist():
        if not fit.is_cyclic.any() or MIN_CYCLES * longer > len(values):
            break
        other = fit_profile(steps / longer, values, int(longer / 2))
        if (other.residuals.var(axis=0) < _MAX_LEFT * fit.residuals.var(axis=0))[fit.is_cyclic].any():
            period, fit = longer, other
    share = (_MIN_EXPLAINED + _PER_LOG_FIELD * np.log(len(numeric))) * period / len(values)
    explains = fit.residuals.var(axis=0) < (1 - share) * values.var(axis=0)
    return (
        _followed(series, values, period, fit)
        if _is_steady(fit.residuals[:, explains], period).any()
        else None
    )


def _followed(series: TimedRecords, values: Floats, period: float, fit: ProfileFit) -> FoundCycle:
    coefficients, cyclic = fit.coefficients.copy(), fit.is_cyclic
    coefficients[0, cyclic] += np.nanmedian(series.records[:, cyclic] - values[:, cyclic], axis=0)
    spacing = usual_spacing(series.times)
    is_even = np.allclose(np.diff(series.times), spacing, rtol=_MAX_JITTER, atol=0)
    cycle = Cycle(
        (Profile(period, coefficients),), 0.0, fit.residuals.std(axis=0), spacing if is_even else 0.0
    )
    whole = series.latest(len(values) // LOOK_INTERVAL * LOOK_INTERVAL)
    return FoundCycle(cycle, whole.records - cycle.expected(whole))


def _is_steady(residuals: Floats, period: float) -> Booleans:
    """Whether a profile holds from cycle to cycle. That of interleaved sources, such as walkers, does not.

    Each source wanders on its own, so a residual is more like one some periods ago than like the next.
    """
    correlation = autocorrelation(residuals)
    seasonal = correlation[round(period) - 1 :].max(axis=0)
    return np.asarray(seasonal - np.maximum(correlation[1], 0) < _MAX_SEASONAL_CORRELATION)


def _centred(records: Floats, numeric: Integers) -> Floats:
    """The numeric columns about their means, with far outliers drawn in. Gaps and other columns are 0."""
    centred = np.zeros_like(records)
    for column in numeric.tolist():
        present = ~np.isnan(records[:, column])
        if present.any():
            low, high = np.quantile(records[present, column], _FAR_QUANTILES)
            clipped = np.clip(records[present, column], 2 * low - high, 2 * high - low)
            centred[present, column] = clipped - clipped.mean() if high > low else 0.0
    return centred
