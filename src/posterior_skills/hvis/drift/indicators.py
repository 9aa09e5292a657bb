"""Indicators: yes-or-no properties of a record, such as "size is at most 3".

Drift is a change in the share of records that have one. Counting needs no assumption about a distribution,
and a single outlier moves each count by at most one.
"""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.model.fields import CategoricalField
from posterior_skills.hvis.model.mixture import FieldMixture, ScoredRecords

MAX_WATCHED_LEVELS = 20

# Where the indicators cut, chosen empirically. One-sided ones see a shift, and central ones a change of
# spread or a value outside the reference's range.
_LOWER_QUANTILES = (0.15, 0.35)
_UPPER_QUANTILES = (0.65, 0.85)
_CENTRAL_TAILS = (0.0, 0.1, 0.3)
_EXTRA_DENSITY_QUANTILES = (0.02, 0.1, 0.9)
_RESIDUAL_RANGES = ((-np.inf, -0.5), (0.5, np.inf), (-1.0, 1.0))
# A category is rare if the reference should have at most this many of it, and it is at most this share.
_RARE_COUNT, _RARE_SHARE = 10, 0.1
_ROUNDING = 1e-9


class IndicatorKind(StrEnum):
    """What an indicator is about."""

    VALUE = "value"
    CATEGORY = "category"
    MISSING = "missing"
    RESIDUAL = "residual"
    COMPONENT = "component"
    DENSITY = "density"


class WatchedQuantities(NamedTuple):
    """All that indicators ask about n records.

    Attributes
    ----------
    records
        The encoded records, of shape (n, columns).
    residuals
        Each value's distance from its component's mean, in that component's standard deviations. For a
        category, its overall probability instead.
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
    for field in model.categorical_fields:
        residuals[:, field.column] = field.look_up(model.weights @ field.probabilities, records, np.nan)
    return WatchedQuantities(records, residuals, scored.adjusted_log_density, component)


class _QuantityOffsets(NamedTuple):
    """Where each group starts when a record's quantities stand in one row. Stored indicators use these."""

    values: int
    residuals: int
    missing: int
    density: int
    component: int

    @classmethod
    def for_columns(cls, count: int) -> "_QuantityOffsets":
        return cls(values=0, residuals=count, missing=2 * count, density=3 * count, component=3 * count + 1)


class IndicatorDescription(NamedTuple):
    """An indicator's kind, its field's name or component's number, and its condition in words."""

    kind: IndicatorKind
    subject: str
    condition: str


class Indicators(NamedTuple):
    """Indicator i holds if quantity number ``quantity[i]`` is from ``low[i]`` to ``high[i]``, inclusive."""

    quantity: Integers
    low: Floats
    high: Floats

    def evaluate(self, watched: WatchedQuantities) -> Booleans:
        """Whether each record has each indicator, of shape (n, indicators)."""
        missing = np.isnan(watched.records)
        in_one_row = np.column_stack(
            [watched.records, watched.residuals, missing, watched.adjusted_log_density, watched.component]
        )
        values = in_one_row.take(self.quantity, axis=1)
        return (values >= self.low) & (values <= self.high)

    def describe(self, index: int, model: FieldMixture) -> IndicatorDescription:
        """One indicator in words."""
        names, levels = model.columns.names, model.columns.levels
        offsets = _QuantityOffsets.for_columns(len(names))
        quantity, low, high = int(self.quantity[index]), float(self.low[index]), float(self.high[index])
        if quantity == offsets.component:
            return IndicatorDescription(IndicatorKind.COMPONENT, str(int(low)), f"in component {int(low)}")
        span = _range_in_words(low, high)
        if quantity == offsets.density:
            return IndicatorDescription(IndicatorKind.DENSITY, "log_density", f"log density {span}")
        name = names[quantity % len(names)]
        if quantity >= offsets.missing:
            return IndicatorDescription(IndicatorKind.MISSING, name, f"{name} missing")
        is_residual = quantity >= offsets.residuals
        if name in levels:
            is_named = not is_residual and low > 0
            level = repr(levels[name][int(low) - 1]) if is_named else "a rare or new category"
            return IndicatorDescription(IndicatorKind.CATEGORY, name, f"{name} is {level}")
        if is_residual:
            condition = f"{name} {span} sd from its component's mean"
            return IndicatorDescription(IndicatorKind.RESIDUAL, name, condition)
        return IndicatorDescription(IndicatorKind.VALUE, name, f"{name} {span}")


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


def choose_indicators(model: FieldMixture, records: Floats, adjusted_log_density: Floats) -> Indicators:
    """Indicators of each component, of the density, and of each column's gaps, level and spread."""
    width = records.shape[1]
    offsets = _QuantityOffsets.for_columns(width)
    chosen = [_Indicator(offsets.component, index, index) for index in range(len(model.weights))]
    chosen += [_Indicator(offsets.missing + column, 1, 1) for column in range(width)]
    chosen += _at_quantiles(offsets.density, adjusted_log_density, _EXTRA_DENSITY_QUANTILES)
    for column in model.numeric_columns.tolist():
        chosen += _at_quantiles(offsets.values + column, records[:, column])
        chosen += [_Indicator(offsets.residuals + column, low, high) for low, high in _RESIDUAL_RANGES]
    for field in model.categorical_fields:
        chosen += _of_categories(field, model.weights, offsets, len(records))
    distinct = list(dict.fromkeys(chosen))
    return Indicators(
        quantity=np.array([indicator.quantity for indicator in distinct]),
        low=np.array([indicator.low for indicator in distinct], dtype=float),
        high=np.array([indicator.high for indicator in distinct], dtype=float),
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


def _of_categories(
    field: CategoricalField, weights: Floats, offsets: _QuantityOffsets, reference_size: int
) -> list[_Indicator]:
    """One for each common category, and one for the rare and new, since in a long tail new is ordinary."""
    shares = weights @ field.probabilities
    first_unwatched = np.sort(shares)[-MAX_WATCHED_LEVELS - 1]
    rare = max(first_unwatched, min(_RARE_COUNT / reference_size, _RARE_SHARE)) + _ROUNDING
    common = np.flatnonzero(shares > rare).tolist()
    named = [_Indicator(offsets.values + field.column, code, code) for code in common]
    return [*named, _Indicator(offsets.residuals + field.column, -np.inf, rare)]
