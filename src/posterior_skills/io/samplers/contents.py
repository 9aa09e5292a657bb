"""Whether what a column holds fits the role that its name suggests."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.io.samplers.roles import DENSITY_ROLES, Role, is_short_logarithm, usual_roles
from posterior_skills.io.samplers.settings import settings_of
from posterior_skills.io.tables.cells import MISSING, is_missing
from posterior_skills.io.tables.table import Column, Table
from posterior_skills.stats.weights import are_whole, kish_size

MIN_ROWS_TO_JUDGE = 20  # Fewer numbers can look like anything.
# The limits on weights were chosen empirically. They hold for samplers' weights, and for few parameters.
_NORMALISATION_ERROR = 0.01  # Of a sum or a largest weight of 1, after printing.
_MIN_ROWS_TO_SUM, _SUM_ERROR = 100, 1e-5  # For a column whose name says nothing: six printed digits.
_RATIO_ERROR = 0.1  # Ratios of two normalised densities have a mean of about 1.
_MAX_EFFECTIVE_SHARE = 0.55  # Exponential weights have 0.5, and a half-normal parameter has 0.64.
_VANISHING_WEIGHT = 1e-3  # Of the median. A hundredth of a half-normal lies under 0.02 of it.
_MIN_MEASUREMENT = 5.0  # The median of a measured weight, such as 70 kg. Its least is over a tenth of that.
_MAX_CHANCE_CORRELATION = 4.0  # In standard errors.


def flags(column: Column) -> Booleans:
    """A column of 0 and 1, or of false and true."""
    if column.dtype.kind == "f":
        return np.asarray(column > 0)
    return np.isin(np.char.lower(column.astype(str)), ("true", "t"))


def with_flags_as_numbers(table: Table) -> Table:
    """Draws of a yes-or-no quantity are zeros and ones, whose mean is its probability."""
    converted = {}
    for name, column in table.columns.items():
        if column.dtype.kind != "U":
            continue
        if next((cell.lower() for cell in column if not is_missing(cell)), "") in ("true", "false"):
            words = np.char.lower(column)
            missing = np.isin(words, list(MISSING))
            if np.isin(words[~missing], ("true", "false")).all():
                converted[name] = np.where(missing, np.nan, words == "true")
    return replace(table, columns=table.columns | converted)


def group_numbers(columns: Iterable[Column], size: int) -> Integers:
    """Each row's combination of values in these columns, numbered from 0 in sorted order."""
    groups = np.zeros(size, dtype=np.int64)
    for index, column in enumerate(columns):
        values, codes = np.unique(column, return_inverse=True)
        groups = np.unique(groups * len(values) + codes, return_inverse=True)[1] if index else codes
    return groups


def fits_role(column: Column, role: Role) -> bool:
    """Whether a column can have this role at all."""
    if column.dtype.kind != "f":
        return role not in (Role.STEP, Role.LOG_TARGET, Role.ACCEPTANCE)
    if role in (Role.CHAIN, Role.WALKER, Role.IDENTIFIER):
        return are_whole(column)
    if role is Role.STEP:
        return bool(np.isfinite(column).all()) and are_whole(column)
    if role in (Role.DIVERGENT, Role.WARMUP):
        return bool(np.isin(column[np.isfinite(column)], (0, 1)).all())
    if role is Role.LOG_EVIDENCE:
        return not (np.diff(column[np.isfinite(column)]) < 0).any()
    return True


def are_normalised(column: Floats) -> bool:
    """Whether numbers sum to 1, or to less, as weights do once rows have been cut or thinned."""
    return bool(np.nansum(column) < 1 + _NORMALISATION_ERROR)


def normalised_weight_role(column: Floats) -> Role | None:
    """The role of numbers that sum to 1, or whose exponentials do, more nearly than a parameter's could."""
    if len(column) < _MIN_ROWS_TO_SUM:
        return None
    if 0 <= column[0] < 1 and abs(column.sum() - 1) < _SUM_ERROR and 0 <= column.min() < column.max():
        return Role.WEIGHT
    if column[0] < 0 and column.min() < column.max() < 0 and abs(np.exp(column).sum() - 1) < _SUM_ERROR:
        return Role.LOG_WEIGHT
    return None


def are_typical_weights(column: Floats) -> bool:
    """Whether numbers are equal, normalised, counts of repeats or very uneven, as samplers' weights are."""
    values = column[np.isfinite(column)]
    if len(values) < MIN_ROWS_TO_JUDGE or values.min() == values.max():
        return True
    if values.min() < 0:
        return False
    if are_whole(values):
        return bool(values.min() <= 1)
    is_normalised = are_normalised(values) or abs(values.max() - 1) < _NORMALISATION_ERROR
    is_uneven = kish_size(values) < _MAX_EFFECTIVE_SHARE * len(values)
    nearly_vanish = np.quantile(values, 0.01) < _VANISHING_WEIGHT * np.median(values)
    return bool(is_normalised or is_uneven or nearly_vanish or abs(values.mean() - 1) < _RATIO_ERROR)


def is_measurement(column: Floats) -> bool:
    """Whether numbers that are not typical weights keep far from both 0 and 1, as 70 ± 10 does."""
    values = column[np.isfinite(column)]
    median = np.median(values)
    return bool(median > _MIN_MEASUREMENT and np.quantile(values, 0.01) > median / 10)


def weighting_matters(weights: Floats, parameters: Iterable[Floats]) -> bool:
    """Whether weights move any parameter's mean or variance by more than unrelated weights would."""
    for values in parameters:
        known = np.isfinite(weights) & np.isfinite(values)
        if known.sum() < MIN_ROWS_TO_JUDGE:
            continue
        centred = values[known] - values[known].mean()
        with np.errstate(all="ignore"):  # A constant has no correlation.
            correlations = np.corrcoef([weights[known], centred, centred**2])[0, 1:]
        if (np.abs(correlations) > _MAX_CHANCE_CORRELATION / math.sqrt(known.sum())).any():
            return True
    return False


def has_sampler_columns(table: Table) -> bool:
    """Whether a table has columns that only a sampler writes, so that its rows are draws and not records.

    Everyday words do not count alone: a feed may well have a ``weight``, a ``chain`` or a count of ``post``.
    """
    numeric = {name: column for name, column in table.columns.items() if column.dtype.kind == "f"}
    roles = {usual.role: name for name, usual in usual_roles(numeric).items() if not is_short_logarithm(name)}
    if "sampler" in settings_of(table.meta) or any(name.endswith("__") for name in numeric):
        return True
    if roles.get(Role.WEIGHT) in table.index_names or roles.keys() >= {Role.WEIGHT, Role.LIVE_POINTS}:
        return True
    logarithms = [roles[role] for role in (*DENSITY_ROLES, Role.LOG_WEIGHT) if role in roles]
    if any(not are_whole(numeric[name]) for name in logarithms):
        return True
    return bool(roles.keys() & {Role.WEIGHT, Role.STEP} and roles.keys() & {Role.CHAIN, Role.WALKER})
