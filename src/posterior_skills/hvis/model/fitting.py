"""Fit a mixture to records, choosing the number of components and the kind of each field."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Mapping

import numpy as np

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.errors import InputError, MissingNameError, listing
from posterior_skills.hvis.model.columns import MAX_LEVELS, MAX_MAGNITUDE, RecordColumns
from posterior_skills.hvis.model.em import (
    FINAL_TOLERANCE,
    MIN_RECORDS_PER_COMPONENT,
    run_em,
    select_components,
)
from posterior_skills.hvis.model.fields import CategoricalField, CountFields, FieldBlock, GaussianFields
from posterior_skills.hvis.model.mixture import FieldMixture

FIELD_KINDS = ("numeric", "count", "categorical")

# These were chosen empirically.
_SEARCH_RECORDS = 2500  # The search for the components runs on a sample of this size...
_SEARCH_RECORDS_PER_COMPONENT = 20  # ...or a larger one, if many components are asked for.
_FINAL_STEPS = 50
_POISSON_MARGIN = 0.2  # Nats a record. A Poisson that is this close to the normal gets a search of its own.
_SENTINEL_WIDTHS = 10  # How far beyond the central 98% of a column a sentinel lies, in widths of that range.
_MIN_SENTINEL_COUNT = 50  # In a column of small counts, a jump of less than this is real.
_CONSTANT_RESOLUTION = 1e-3  # The relative step to which a constant column is taken to be rounded.
_MIN_VARIANCE_RATIO = 1e-9  # Of a component to its column. Below this, sums of squares cancel badly.
_MAX_USUAL_SIZE = (
    MAX_MAGNITUDE / 1e3
)  # Leaves room for a column's tails below the size at which it is clipped.
_MAX_EXACT_COUNT = 1e15  # About where floats stop holding every whole number.


def fit_records(
    columns: RecordColumns,
    records: Floats,
    components: int | None,
    kinds: Mapping[str, str],
    rng: np.random.Generator,
) -> FieldMixture:
    """Fit a mixture to encoded records.

    Parameters
    ----------
    components
        How many to fit. None selects the count by BIC.
    kinds
        One of `FIELD_KINDS` for some columns, by name. Any other column of whole numbers is a count if that
        gives the better BIC.
    """
    _require_enough_data(columns, records, components)
    _require_possible_kinds(columns, records, kinds)
    is_numeric = np.array([name not in columns.levels for name in columns.names])
    records = _without_sentinels(records, is_numeric)
    sample_size = max(_SEARCH_RECORDS, _SEARCH_RECORDS_PER_COMPONENT * (components or 0))
    sample = records[rng.permutation(len(records))[:sample_size]]

    is_count = np.array([kinds.get(name) == "count" for name in columns.names])
    best = select_components(_unfitted(columns, records, is_count), sample, components, rng)
    is_undeclared = np.array([name not in kinds for name in columns.names])
    may_be_count = is_numeric & is_undeclared & _holds_counts(records)
    if may_be_count.any():
        may_be_count &= _poisson_is_close(best.model, sample)
    if may_be_count.any():
        with_counts = _unfitted(columns, records, is_count | may_be_count)
        alternative = select_components(with_counts, sample, components, rng)
        if alternative.log_evidence > best.log_evidence:
            best = alternative
    return _refitted_largest_first(best.model, records)


def _refitted_largest_first(model: FieldMixture, records: Floats) -> FieldMixture:
    """Run EM on all the records, with the components in order of weight."""
    order = np.argsort(-model.weights, kind="stable")
    features = model.features(records)
    model = model.m_step(features, model.e_step(features).responsibilities[order])
    return run_em(model, features, _FINAL_STEPS, FINAL_TOLERANCE).model


def _require_enough_data(columns: RecordColumns, records: Floats, components: int | None) -> None:
    if components is not None and components < 1:
        raise InputError("invalid_option", f"components is {components}.", "Give 1 or more.")
    if len(records) < max(MIN_RECORDS_PER_COMPONENT, components or 0):
        raise InputError(
            "too_few_records",
            f"{len(records)} records cannot fit a mixture of {components or 'any'} components.",
            f"Give at least {MIN_RECORDS_PER_COMPONENT} records, and no fewer than there are components.",
        )
    has_values = (np.abs(records) < MAX_MAGNITUDE).any(axis=0)
    if empty := [columns.names[column] for column in np.flatnonzero(~has_values)]:
        raise InputError("empty_column", f"Column {listing(empty)} has no finite values.", "Leave it out.")


def require_usable_scale(name: str, values: Floats) -> None:
    """Refuse a numeric column, before it is encoded, if the squares of its usual values are beyond floats."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes):
        return
    usual = float(np.quantile(sizes, 0.5, method="lower"))
    if usual >= _MAX_USUAL_SIZE or sizes.max() <= 1 / _MAX_USUAL_SIZE:
        message = f"Column {name!r} has values of about {usual:.0e}, which is beyond what can be modelled."
        limits = f"{1 / _MAX_USUAL_SIZE:g} and {_MAX_USUAL_SIZE:g}"
        hint = f"Rescale it to lie between {limits}, or take its logarithm."
        raise InputError("extreme_scale", message, hint)


def _require_possible_kinds(columns: RecordColumns, records: Floats, kinds: Mapping[str, str]) -> None:
    for name, kind in kinds.items():
        if name not in columns.names:
            message = f"Column {name!r} is to be {kind}, but is not modelled."
            raise MissingNameError("missing_column", message, f"Use {listing(columns.names)}.")
        if kind not in FIELD_KINDS or (kind != "categorical" and name in columns.levels):
            hint = f"Use one of {listing(FIELD_KINDS)}; text is categorical."
            raise InputError("bad_kind", f"Column {name!r} cannot be {kind!r}.", hint)
        if kind == "count" and not _holds_counts(records[:, columns.names.index(name)]):
            message = f"Column {name!r} has negative or fractional values."
            raise InputError("bad_kind", message, "Model it as 'numeric'.")


def _holds_counts(records: Floats) -> Booleans:
    """Whether each column has only whole numbers from zero up."""
    values = np.nan_to_num(records)
    return np.asarray(((values >= 0) & (values == np.round(values))).all(axis=0))


def _without_sentinels(records: Floats, is_numeric: Booleans) -> Floats:
    """Make infinite and far-out values missing. There is no model yet, so quantiles say what is far."""
    records = np.where(np.abs(records) < MAX_MAGNITUDE, records, np.nan)
    quantile = np.nanquantile if np.isnan(records).any() else np.quantile  # The second is much faster.
    low = quantile(records, 0.01, axis=0, method="higher")
    high = quantile(records, 0.99, axis=0, method="lower")
    margin = np.where(is_numeric & (high > low), _SENTINEL_WIDTHS * (high - low), np.inf)
    margin = np.where(_holds_counts(records), np.maximum(margin, _MIN_SENTINEL_COUNT), margin)
    return np.where((records < low - margin) | (records > high + margin), np.nan, records)


def _unfitted(columns: RecordColumns, records: Floats, is_count: Booleans) -> FieldMixture:
    """A model with the right blocks, whose parameters the first M-step sets."""
    is_categorical = np.array([name in columns.levels for name in columns.names])
    normal = np.flatnonzero(~is_categorical & ~is_count)
    blocks: list[FieldBlock] = []
    if normal.size:
        values = records[:, normal]
        mean, variance = np.nanmean(values, axis=0), np.nanvar(values, axis=0)
        blocks.append(GaussianFields(normal, mean[None], variance[None], mean, _variance_floor(values)))
    if is_count.any():
        blocks.append(CountFields(np.flatnonzero(is_count), np.ones((1, is_count.sum()))))
    for column in np.flatnonzero(is_categorical):
        blocks.append(CategoricalField(np.array([column]), np.zeros((1, MAX_LEVELS + 1)), 1.0))
    return FieldMixture(columns, np.ones(1), tuple(blocks))


def _variance_floor(values: Floats) -> Floats:
    """(step/2)² for values rounded to a step. A narrower normal would give them more than probability 1."""
    gaps = np.diff(np.sort(values, axis=0), axis=0)
    smallest_gap = np.where(gaps > 0, gaps, np.inf).min(axis=0)
    is_whole = _holds_counts(np.abs(values))
    step_if_constant = np.where(is_whole, 1.0, _CONSTANT_RESOLUTION * np.nanmax(np.abs(values), axis=0))
    step = np.where(np.isinf(smallest_gap), step_if_constant, smallest_gap)
    return np.asarray(np.maximum(step**2 / 4, _MIN_VARIANCE_RATIO * np.nanvar(values, axis=0)))


def _poisson_is_close(model: FieldMixture, records: Floats) -> Booleans:
    """Which normal columns a Poisson fits nearly as well, or better, under the same components."""
    responsibilities = model.score(records).responsibilities
    normal = next(block for block in model.blocks if isinstance(block, GaussianFields))
    values = np.minimum(records[:, normal.columns], _MAX_EXACT_COUNT)
    as_normal = normal.best_log_likelihoods(values, responsibilities)
    as_poisson = CountFields(normal.columns, normal.means).best_log_likelihoods(values, responsibilities)
    is_close = np.zeros(records.shape[1], bool)
    is_close[normal.columns] = as_poisson > as_normal - _POISSON_MARGIN * len(records)
    return is_close
