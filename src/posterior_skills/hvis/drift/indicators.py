"""Indicators: yes-or-no properties of a record, such as "size is at most 3".

Drift is a change in the share of records that have one. Counting needs no assumption about a distribution,
and a single outlier moves each count by at most one.
"""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.model.columns import MAX_LEVELS, OTHER_CODE
from posterior_skills.hvis.model.mixture import FieldMixture, ScoredRecords

# Where the indicators cut, chosen empirically. One-sided ones see a shift, and central ones a change of
# spread or a value outside the reference's range.
_LOWER_QUANTILES = (0.15, 0.35)
_UPPER_QUANTILES = (0.65, 0.85)
_CENTRAL_TAILS = (0.0, 0.1, 0.3)
_EXTRA_DENSITY_QUANTILES = (0.02, 0.1, 0.9)
_RESIDUAL_RANGES = ((-np.inf, -0.5), (0.5, np.inf), (-1.0, 1.0))
# A category is rare if the reference has at most this many of it, and it is at most this share.
_RARE_COUNT, _RARE_SHARE = 10, 0.1
_ROWS_PER_PASS = 1000  # Keeps the quantities of one pass in the processor's cache.


class IndicatorKind(StrEnum):
    """What an indicator is about."""

    VALUE = "value"
    CATEGORY = "category"
    MISSING = "missing"
    RESIDUAL = "residual"
    COMPONENT = "component"
    DENSITY = "density"
    CORRELATION = "correlation"


class WatchedQuantities(NamedTuple):
    """All that indicators ask about n records.

    Attributes
    ----------
    records
        The encoded records, of shape (n, columns).
    residuals
        Each value's distance from its component's mean, in that component's standard deviations.
    adjusted_log_density, component
        As in `ScoredRecords`.
    """

    records: Floats
    residuals: Floats
    adjusted_log_density: Floats
    component: Integers


def watched_quantities(model: FieldMixture, scored: ScoredRecords) -> WatchedQuantities:
    """Add the residuals to what the model has said of some records."""
    records, component = scored.records, scored.component
    means, variances = model.moments
    residuals = (records - means[component]) / np.sqrt(variances)[component]
    return WatchedQuantities(records, residuals, scored.adjusted_log_density, component)


class QuantityOffsets(NamedTuple):
    """Where each group starts when a record's quantities stand in one row. Stored indicators use these.

    In place of a residual, a category has its frequency.
    """

    values: int
    residuals: int
    missing: int
    density: int
    component: int
    pairs: int

    @classmethod
    def for_columns(cls, count: int) -> "QuantityOffsets":
        """The offsets for records of so many columns."""
        return cls(0, count, 2 * count, 3 * count, 3 * count + 1, 3 * count + 2)


class IndicatorDescription(NamedTuple):
    """An indicator's kind, its subject and its condition in words, and the columns that it is about."""

    kind: IndicatorKind
    subject: str
    condition: str
    columns: tuple[int, ...] = ()


class Indicators(NamedTuple):
    """First the indicators of ranges, and then one for each pair of fields.

    Attributes
    ----------
    quantity, low, high
        Indicator i holds if quantity number ``quantity[i]`` is from ``low[i]`` to ``high[i]``, inclusive.
    categorical, frequencies
        The categorical columns, and for each the frequency of every code.
    pairs, medians
        The indicator of a pair of columns holds if both or neither are above their medians. Its share
        follows their correlation.
    """

    quantity: Integers
    low: Floats
    high: Floats
    categorical: Integers
    frequencies: Floats
    pairs: Integers
    medians: Floats

    @property
    def quantities(self) -> Integers:
        """The quantity of each indicator, those of pairs included."""
        return np.append(self.quantity, self.offsets.pairs + np.arange(len(self.pairs)))

    @property
    def offsets(self) -> QuantityOffsets:
        """How the quantities are numbered."""
        return QuantityOffsets.for_columns(len(self.medians))

    def evaluate(self, watched: WatchedQuantities) -> Booleans:
        """Whether each record has each indicator, of shape (n, indicators)."""
        records, ranges = watched.records, len(self.quantity)
        missing, residuals = np.isnan(records), watched.residuals.copy()
        for column, by_code in zip(self.categorical.tolist(), self.frequencies, strict=True):
            codes = np.nan_to_num(records[:, column]).astype(int)
            residuals[:, column] = np.where(missing[:, column], np.nan, by_code[codes])
        rows = np.column_stack([records, residuals, missing, watched.adjusted_log_density, watched.component])
        flags = np.empty((len(records), ranges + len(self.pairs)), bool)
        for start in range(0, len(records), _ROWS_PER_PASS):
            values = rows[start : start + _ROWS_PER_PASS].take(self.quantity, axis=1)
            flags[start : start + _ROWS_PER_PASS, :ranges] = (values >= self.low) & (values <= self.high)
        sides = np.ascontiguousarray((records > self.medians).astype(np.int8).T - (records <= self.medians).T)
        flags[:, ranges:] = (sides[self.pairs[:, 0]] * sides[self.pairs[:, 1]] > 0).T
        return flags

    def describe(self, index: int, model: FieldMixture) -> IndicatorDescription:
        """One indicator in words."""
        names, levels, offsets = model.columns.names, model.columns.levels, self.offsets
        if index >= len(self.quantity):
            first, second = self.pairs[index - len(self.quantity)].tolist()
            subject = f"{names[first]} and {names[second]}"
            condition = f"{subject} on the same side of their medians"
            return IndicatorDescription(IndicatorKind.CORRELATION, subject, condition, (first, second))
        quantity, low, high = int(self.quantity[index]), float(self.low[index]), float(self.high[index])
        if quantity == offsets.component:
            return IndicatorDescription(IndicatorKind.COMPONENT, str(int(low)), f"in component {int(low)}")
        span = _range_in_words(low, high)
        if quantity == offsets.density:
            return IndicatorDescription(IndicatorKind.DENSITY, "log_density", f"log density {span}")
        column = quantity % len(names)
        name, is_residual = names[column], quantity >= offsets.residuals
        if quantity >= offsets.missing:
            kind, condition = IndicatorKind.MISSING, "missing"
        elif name in levels:
            is_named = not is_residual and low > 0
            level = repr(levels[name][int(low) - 1]) if is_named else "a rare or new category"
            kind, condition = IndicatorKind.CATEGORY, f"is {level}"
        elif is_residual:
            kind, condition = IndicatorKind.RESIDUAL, f"{span} sd from its component's mean"
        else:
            kind, condition = IndicatorKind.VALUE, span
        return IndicatorDescription(kind, name, f"{name} {condition}", (column,))


def _range_in_words(low: float, high: float) -> str:
    if high == np.inf:
        return f"at least {low:.6g}"
    if low == -np.inf:
        return f"at most {high:.6g}"
    return f"from {low:.6g} to {high:.6g}"


class _Indicator(NamedTuple):
    quantity: int
    low: float
    high: float


def choose_indicators(
    model: FieldMixture, records: Floats, log_densities: Floats | None, pairs: Integers, medians: Floats
) -> Indicators:
    """Indicators of each column's gaps, level and spread, of each category, and of some pairs.

    With the records' `log_densities` there are also some that rest on the model: of each component, of the
    density, and of the residuals.
    """
    width = records.shape[1]
    offsets = QuantityOffsets.for_columns(width)
    chosen = [_Indicator(offsets.missing + column, 1, 1) for column in range(width)]
    for column in model.numeric_columns.tolist():
        chosen += _at_quantiles(offsets.values + column, records[:, column])
    if log_densities is not None:
        for column in model.numeric_columns.tolist():
            chosen += [_Indicator(offsets.residuals + column, low, high) for low, high in _RESIDUAL_RANGES]
    categorical = np.array([field.column for field in model.categorical_fields], dtype=int)
    frequencies = np.zeros((len(categorical), MAX_LEVELS + 1))
    for counts, column in zip(frequencies, categorical.tolist(), strict=True):
        codes = records[:, column]
        counts[:] = np.bincount(codes[~np.isnan(codes)].astype(int), minlength=len(counts))
        chosen += _of_categories(column, counts, offsets)
    # Where some categories have no code, the reference has more of those with one than arrivals will. It
    # helped to choose them, and no fold undoes that. Its densities and components are then no fair standard.
    if log_densities is not None and not frequencies[:, OTHER_CODE].any():
        chosen += [_Indicator(offsets.component, index, index) for index in range(len(model.weights))]
        chosen += _at_quantiles(offsets.density, log_densities, _EXTRA_DENSITY_QUANTILES)
    frequencies[:, OTHER_CODE] = 0  # It stands for many categories, each of them rare.
    distinct = list(dict.fromkeys(chosen))
    return Indicators(
        quantity=np.array([indicator.quantity for indicator in distinct]),
        low=np.array([indicator.low for indicator in distinct], dtype=float),
        high=np.array([indicator.high for indicator in distinct], dtype=float),
        categorical=categorical,
        frequencies=frequencies,
        pairs=pairs,
        medians=medians,
    )


def _at_quantiles(quantity: int, values: Floats, extra_lower: tuple[float, ...] = ()) -> list[_Indicator]:
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered):
        return []

    def quantile(level: float) -> float:
        return float(ordered[round(level * (len(ordered) - 1))])

    below = [_Indicator(quantity, -np.inf, quantile(level)) for level in (*_LOWER_QUANTILES, *extra_lower)]
    above = [_Indicator(quantity, quantile(level), np.inf) for level in _UPPER_QUANTILES]
    central = [_Indicator(quantity, quantile(tail), quantile(1 - tail)) for tail in _CENTRAL_TAILS]
    return below + above + central


def _of_categories(column: int, counts: Floats, offsets: QuantityOffsets) -> list[_Indicator]:
    """One for each category with a code, and one for the rare and new: in a long tail, new is ordinary."""
    named = np.flatnonzero(counts[1:]) + 1
    rare = min(_RARE_COUNT, _RARE_SHARE * counts.sum())
    if counts[OTHER_CODE] and len(named):
        # Codes went to the categories that happened to be commonest. The limit must be well above that cut.
        rare = np.median(counts[named])
    chosen = [_Indicator(offsets.values + column, code, code) for code in named.tolist()]
    if not counts[OTHER_CODE]:  # Where most categories are rare, a new one hardly adds to their share.
        chosen.append(_Indicator(offsets.residuals + column, -np.inf, 0))
    return [*chosen, _Indicator(offsets.residuals + column, -np.inf, rare)]


def with_rare_widened(indicators: Indicators) -> Indicators:
    """The indicators that give an upper bound on how many reference records are of rare categories.

    A reference record counts towards its own category's frequency, and an arrival does not. So its category
    is as rare with one more (Good and Turing's argument). Whole categories cross that limit together, which
    makes the count vary more than a binomial one, and a second step of one allows for that.
    """
    is_frequency = np.isin(indicators.quantity, indicators.offsets.residuals + indicators.categorical)
    return indicators._replace(high=indicators.high + 2 * is_frequency)
