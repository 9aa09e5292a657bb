"""Set the alarm from an ordered reference: find its cycle and its dependence, and choose what to test."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.drift.alarm import Alarm, without_model
from posterior_skills.hvis.drift.chart import choose_channels, fit_chart
from posterior_skills.hvis.drift.cycle import FoundCycle, find_cycle
from posterior_skills.hvis.drift.indicators import (
    Indicators,
    WatchedQuantities,
    choose_indicators,
    with_rare_widened,
)
from posterior_skills.hvis.drift.sequential_test import LOOK_INTERVAL, MAX_COMPARED, WINDOW_BLOCKS, ShareTest
from posterior_skills.hvis.drift.summary import RecordOrder, ReferenceSummary, summarise
from posterior_skills.hvis.drift.times import TimedRecords, usual_spacing
from posterior_skills.hvis.model.fields import TINY
from posterior_skills.hvis.model.mixture import FieldMixture
from posterior_skills.stats.serial import (
    MIN_STEPS,
    MeanVariance,
    batch_lengths,
    batch_means,
    dependent_columns,
    mean_variance,
    tail_degrees,
)

MAX_PAIRS = 300
"""All the pairs of 25 fields. Of more fields, the most correlated pairs are watched."""

_CLOSE_CORRELATION = 0.5**0.5  # One field then explains half of the other's variance.
_MAX_CORRELATION = 1 - 1e-9  # Beyond it, one field is a copy of the other and their difference is rounding.
_MAX_DEVIATION = 5.0  # In standard deviations. Further values would decide a correlation.


class ReferenceContext(NamedTuple):
    """What is known of a reference besides its own records.

    Attributes
    ----------
    series
        All the records that it was taken from, with their times. A long cycle may need them.
    ticks_per_second
        Of those times, or 0 if they are not calendar times.
    earlier
        The alarm that the same feed had before. A short reference inherits its cycle and its dependence.
    """

    series: TimedRecords | None = None
    ticks_per_second: float = 0.0
    earlier: Alarm | None = None


def calibrate(
    model: FieldMixture, scorings: list[WatchedQuantities], log_densities: Floats, context: ReferenceContext
) -> Alarm:
    """`scorings` are the reference's records, in order, under each guess at what the model has seen."""
    records = scorings[0].records
    is_dependent = bool(dependent_columns(records).any())
    found = _cycle(model, context.series or TimedRecords.of(records), context, is_dependent)
    if found is not None:
        records = found.adjusted[-MAX_COMPARED:]
        scorings = [without_model(records)]
        # Following a phase leaves errors that last, however small.
        is_dependent = bool(dependent_columns(records).any()) or not found.cycle.follows_clock
    if context.earlier is not None and context.earlier.summary.order == RecordOrder.DEPENDENT:
        is_dependent |= len(records) < context.earlier.summary.size

    order = RecordOrder.DEPENDENT if is_dependent else RecordOrder.INDEPENDENT
    summary = summarise(records, model.numeric_columns, order)
    pairs = _choose_pairs(records, summary)
    summary = summary._replace(correlations=pairs.correlations)
    indicators = choose_indicators(
        model, records, None if found else log_densities, pairs.columns, _medians(records)
    )
    flags = [indicators.evaluate(scoring) for scoring in scorings]
    counts = [part.sum(axis=0) for part in flags]
    if len(indicators.categorical):
        counts.append(with_rare_widened(indicators).evaluate(scorings[0]).sum(axis=0))
    shares, chart = ShareTest(np.min(counts, axis=0), np.max(counts, axis=0), len(records)), None
    if found is not None:  # Residuals have lost a degree of freedom to each coefficient, up to half of them.
        shares = shares.reduced_to(max(len(records) - found.cycle.coefficient_count, len(records) // 2))
    if is_dependent:
        shares = shares._replace(design_effects=_design_effects(indicators, flags[0]))
        summary = _with_categories(summary, indicators, shares.design_effects[-1])
        varied = np.flatnonzero(summary.sd > 0)
        if len(varied) and len(records) >= MIN_STEPS:
            close = pairs.columns[: pairs.close_count]
            slopes = pairs.correlations[: len(close)] * summary.sd[close[:, 0]] / summary.sd[close[:, 1]]
            chart = fit_chart(records, choose_channels(records, varied, close, slopes))
    spacing = 0.0 if context.series is None else usual_spacing(context.series.times)
    return Alarm(indicators, shares, chart, None if found is None else found.cycle, summary, spacing)


def _cycle(
    model: FieldMixture, series: TimedRecords, context: ReferenceContext, is_dependent: bool
) -> FoundCycle | None:
    """The series' own cycle, or the feed's earlier one if the series is too short to show that."""
    earlier = None if context.earlier is None else context.earlier.cycle
    if earlier is not None and earlier.applies_to(series) and not earlier.can_be_learned_from(series):
        whole = series.latest(len(series.records) // LOOK_INTERVAL * LOOK_INTERVAL)
        return FoundCycle(earlier, whole.records - earlier.expected(whole))
    return find_cycle(series, model.numeric_columns, context.ticks_per_second) if is_dependent else None


class _Pairs(NamedTuple):
    """Pairs of columns and their correlations. The first `close_count` are for the chart too."""

    columns: Integers
    correlations: Floats
    close_count: int


def _choose_pairs(records: Floats, summary: ReferenceSummary) -> _Pairs:
    """Each field with its closest partner if they are close, and then the other pairs by correlation."""
    varied = np.flatnonzero(summary.sd > 0)
    if len(varied) < 2:
        return _Pairs(np.empty((0, 2), int), np.empty(0), 0)
    standard = (records[:, varied] - summary.mean[varied]) / summary.sd[varied]
    standard = np.clip(np.nan_to_num(standard), -_MAX_DEVIATION, _MAX_DEVIATION)
    standard -= standard.mean(axis=0)
    standard /= np.maximum(np.linalg.norm(standard, axis=0), TINY)
    matrix = standard.T @ standard
    strength = np.where(np.abs(matrix) < _MAX_CORRELATION, np.abs(matrix), 0.0)
    is_closest = (strength == strength.max(axis=0)) & (strength > _CLOSE_CORRELATION)
    first, second = np.triu_indices(len(varied), 1)
    is_close = (is_closest | is_closest.T)[first, second]
    chosen = np.argsort(-(strength[first, second] + is_close), kind="stable")[:MAX_PAIRS]
    first, second = first[chosen], second[chosen]
    return _Pairs(
        varied[np.column_stack([first, second])], matrix[first, second], int(is_close[chosen].sum())
    )


def _medians(records: Floats) -> Floats:
    """Where each column divides most evenly. A tied median goes to whichever side has fewer values."""
    medians = np.zeros(records.shape[1])
    for column, values in enumerate(records.T):
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        if len(distinct):
            medians[column] = distinct[np.abs(counts.cumsum() - counts.sum() / 2).argmin()]
    return medians


def _design_effects(indicators: Indicators, flags: Booleans) -> tuple[MeanVariance, ...]:
    """The indicators of one quantity share one estimate, in which each counts by its variance.

    One that is rare in the reference shows little of its runs, and one that never occurs shows nothing. For
    the same reason, a pair gets no less than the steadier of its fields, and what rests on the model no less
    than any field.
    """
    quantities, offsets = indicators.quantities, indicators.offsets
    shares = flags.mean(axis=0)
    binomial = np.maximum(shares * (1 - shares), TINY)
    groups = quantities.copy()
    is_frequency = np.isin(quantities, offsets.residuals + indicators.categorical)
    groups[is_frequency] -= offsets.residuals
    is_residual = (groups >= offsets.residuals) & (groups < offsets.missing)
    of_model = is_residual | np.isin(groups, [offsets.density, offsets.component])

    def pooled(values: Floats) -> Floats:
        totals = np.bincount(groups, binomial, offsets.pairs)
        by_group = np.bincount(groups, binomial * values, offsets.pairs) / np.maximum(totals, TINY)
        found = by_group[groups]
        found[of_model] = np.maximum(found[of_model], by_group[: offsets.residuals].max())
        of_pairs = found[len(indicators.quantity) :]
        np.maximum(of_pairs, by_group[indicators.pairs].min(axis=1), out=of_pairs)
        return found

    effects = []
    is_gap = (groups >= offsets.missing) & (groups < offsets.density)
    is_charted = ~(is_gap | np.isin(groups, indicators.categorical))
    for blocks in WINDOW_BLOCKS:
        window, whole, degrees = _share_variance(flags, LOOK_INTERVAL * blocks, binomial, is_charted)
        # Of the two means, the harmonic one is the cautious one.
        degrees = np.where(is_charted, 1 / pooled(1 / degrees), pooled(degrees))
        effects.append(MeanVariance(pooled(window / binomial), pooled(whole / binomial), degrees))
    return tuple(effects)


def _share_variance(flags: Booleans, window: int, binomial: Floats, is_charted: Booleans) -> MeanVariance:
    """Where the chart watches the same fields, caution costs little. Categories and gaps have no other test.

    The cautious degrees of freedom are those of long batches alone, since the noise of yes-or-no series hides
    a slow part from short ones; or fewer, if rare and long episodes give the blocks' shares heavy tails.
    """
    batches = batch_lengths(len(flags))
    found = mean_variance(flags, window, batches, binomial)
    cautious = mean_variance(flags, window, (batches[1], batches[1]), binomial).degrees
    cautious = np.minimum(cautious, tail_degrees(batch_means(flags, min(LOOK_INTERVAL, len(flags)))))
    return found._replace(degrees=np.where(is_charted, cautious, found.degrees))


def _with_categories(
    summary: ReferenceSummary, indicators: Indicators, effect: MeanVariance
) -> ReferenceSummary:
    """A categorical column is worth what its indicators are."""
    design_effect = summary.design_effect.copy()
    for column in indicators.categorical.tolist():
        own = effect.whole[indicators.quantities == indicators.offsets.residuals + column]
        design_effect[column] = min(own[0], summary.size)
    return summary._replace(design_effect=design_effect)
