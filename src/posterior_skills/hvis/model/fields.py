"""The distributions that a mixture's components give their fields.

A field is a part of a record that is independent of the others within a component. Each class holds a
block of fields of one kind, so that they are computed together.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, Self

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.model.columns import MAX_LEVELS

LOG_TWO_PI = math.log(math.tau)
PRIOR_RECORDS = 3.0
"""A variance is pulled towards the pooled one as if by this many records (chosen empirically), which keeps a
small component from collapsing."""
TINY_COUNT = 1e-9
"""Added to a count of records before dividing by it, since a component may have none."""
TINY = 1e-300
"""Stands in for zero under a logarithm or a division."""

_LOG_FACTORIALS = np.array([math.lgamma(count + 1) for count in range(256)])
_NEGATIVE_COUNT_PENALTY = 50.0  # Nats: enough to make any record novel.
_MIN_POOLED_RATE = 1e-3  # For a column that is always zero.
_MIN_CATEGORY_PROBABILITY = 1e-30  # For a category that only other components have.
_MISSING_CODE = MAX_LEVELS + 1


class ColumnMoments(NamedTuple):
    """Each component's mean and variance of each column, of shape (K, columns)."""

    means: Floats
    variances: Floats


class FieldBlock(Protocol):
    """Some columns of a record, under each of K components. `values` holds just those columns."""

    @property
    def columns(self) -> Integers:
        """Where the columns stand in a record."""

    def field_log_likelihoods(self, values: Floats) -> Floats:
        """log p_kf(x_f), of shape (K, n, fields); 0 where the value is missing."""

    def features(self, values: Floats) -> Floats:
        """The part of the work that does not depend on the parameters, so that EM does it once."""

    def log_likelihood(self, features: Floats) -> Floats:
        """The sum of `field_log_likelihoods` over fields, of shape (K, n)."""

    def statistics(self, features: Floats, responsibilities: Floats) -> Floats:
        """Sufficient statistics, of shape (K, statistics). Their layout is part of the stored state."""

    def maximised(self, statistics: Floats) -> Self:
        """The M-step."""

    def moments(self) -> ColumnMoments:
        """Means and variances."""

    def entropy(self) -> Floats:
        """Minus the expected log likelihood of each column, of shape (K, columns)."""


@dataclass(frozen=True, eq=False)
class GaussianFields:
    """Independent normal fields. Features and statistics are 1, x − origin and (x − origin)², side by side.

    Attributes
    ----------
    means, variances
        Of shape (K, fields).
    origin
        The value about which statistics are taken, so that a large offset costs no precision.
    variance_floor
        No variance is fitted below this.
    """

    columns: Integers
    means: Floats
    variances: Floats
    origin: Floats
    variance_floor: Floats

    def field_log_likelihoods(self, values: Floats) -> Floats:
        logs = values - self.means[:, None]
        logs *= logs
        logs *= -0.5 / self.variances[:, None]
        logs -= 0.5 * (LOG_TWO_PI + np.log(self.variances[:, None]))
        logs[:, np.isnan(values)] = 0.0
        return logs

    def features(self, values: Floats) -> Floats:
        missing = np.isnan(values)
        centred = np.where(missing, 0.0, values - self.origin)
        return np.hstack([~missing, centred, centred**2])

    def log_likelihood(self, features: Floats) -> Floats:
        means, precisions = self.means - self.origin, 1 / self.variances
        constant = -0.5 * (LOG_TWO_PI + np.log(self.variances) + means**2 * precisions)
        return np.hstack([constant, means * precisions, -0.5 * precisions]) @ features.T

    def statistics(self, features: Floats, responsibilities: Floats) -> Floats:
        return responsibilities @ features

    def maximised(self, statistics: Floats) -> Self:
        counts, sums, squares = np.hsplit(statistics, 3)
        means = (sums + TINY_COUNT * _pooled(sums, counts)) / (counts + TINY_COUNT)
        scatter = np.maximum(squares - 2 * means * sums + counts * means**2, 0.0)
        variances = (scatter + PRIOR_RECORDS * _pooled(scatter, counts)) / (counts + PRIOR_RECORDS)
        return replace(self, means=means + self.origin, variances=np.maximum(variances, self.variance_floor))

    def best_log_likelihoods(self, values: Floats, responsibilities: Floats) -> Floats:
        """Each column's expected log likelihood, after an M-step with these responsibilities."""
        statistics = self.statistics(self.features(values), responsibilities)
        fitted = self.maximised(statistics)
        counts, sums, squares = np.hsplit(statistics, 3)
        means, variances = fitted.means - self.origin, fitted.variances
        scatter = squares - 2 * means * sums + counts * means**2
        return np.asarray(-0.5 * (scatter / variances + counts * np.log(math.tau * variances)).sum(axis=0))

    def moments(self) -> ColumnMoments:
        return ColumnMoments(self.means, self.variances)

    def entropy(self) -> Floats:
        return 0.5 * (1 + LOG_TWO_PI + np.log(self.variances))


@dataclass(frozen=True, eq=False)
class CountFields:
    """Independent Poisson fields, with rates of shape (K, fields).

    Features are 1, x and −log x!, side by side, and statistics are the first two. A value that no count can
    take is scored, not refused: the factorial is continued to fractions, and a negative value is penalised.
    """

    columns: Integers
    rates: Floats

    def field_log_likelihoods(self, values: Floats) -> Floats:
        present, events, log_base = np.hsplit(self.features(values), 3)
        return np.asarray(events * np.log(self.rates[:, None]) - present * self.rates[:, None] + log_base)

    def features(self, values: Floats) -> Floats:
        present = values >= 0
        events = np.where(present, values, 0.0)
        log_base = np.where(values < 0, values - _NEGATIVE_COUNT_PENALTY, -_log_factorials(events))
        return np.hstack([present, events, log_base])

    def log_likelihood(self, features: Floats) -> Floats:
        coefficients: Floats = np.hstack([-self.rates, np.log(self.rates), np.ones_like(self.rates)])
        return coefficients @ features.T

    def statistics(self, features: Floats, responsibilities: Floats) -> Floats:
        return responsibilities @ features[:, : 2 * len(self.columns)]

    def maximised(self, statistics: Floats) -> Self:
        counts, sums = np.hsplit(statistics, 2)
        pooled_rate = np.maximum(_pooled(sums, counts), _MIN_POOLED_RATE)
        # At most half a record and half an event are added, so a component without events keeps a rate.
        prior_records = np.minimum(0.5 / pooled_rate, 0.5)
        return replace(self, rates=(sums + prior_records * pooled_rate) / (counts + prior_records))

    def best_log_likelihoods(self, values: Floats, responsibilities: Floats) -> Floats:
        """Each column's expected log likelihood, after an M-step with these responsibilities."""
        features = self.features(values)
        statistics = self.statistics(features, responsibilities)
        rates = self.maximised(statistics).rates
        counts, sums = np.hsplit(statistics, 2)
        _, _, log_base = np.hsplit(features, 3)
        return np.asarray((sums * np.log(rates) - counts * rates).sum(axis=0) + log_base.sum(axis=0))

    def moments(self) -> ColumnMoments:
        return ColumnMoments(self.rates, self.rates)

    def entropy(self) -> Floats:
        # The normal approximation ½ log(2πeλ), with 1 added inside so that it vanishes with the rate.
        return np.asarray(0.5 * np.log1p(math.tau * math.e * self.rates))


@dataclass(frozen=True, eq=False)
class CategoricalField:
    """One categorical field. Its feature is the code, and its statistics are the count of each code.

    Attributes
    ----------
    probabilities
        Of shape (K, MAX_LEVELS + 1), by code.
    unseen_probability
        That of a category which no component has. It is the same under all of them, so such a category
        lowers the density and says nothing of the component.
    """

    columns: Integers
    probabilities: Floats
    unseen_probability: float

    @property
    def column(self) -> int:
        """Where the column stands in a record."""
        return int(self.columns[0])

    @property
    def known_codes(self) -> Integers:
        """The codes to which some component gives a probability."""
        return np.flatnonzero(self.probabilities.any(axis=0))

    def look_up(self, by_code: Floats, records: Floats, missing: float) -> Floats:
        """For each whole record, the entry of `by_code` for its category, or `missing` if it has none."""
        return np.append(by_code, missing).take(self.features(records[:, self.column]).astype(int))

    def is_unseen(self, records: Floats) -> Booleans:
        """Whether each whole record has a category that no component has."""
        return np.asarray(self.look_up(self.probabilities.sum(axis=0), records, missing=1.0) == 0)

    def field_log_likelihoods(self, values: Floats) -> Floats:
        return self.log_likelihood(self.features(values))[:, :, None]

    def features(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), _MISSING_CODE, values)

    def log_likelihood(self, features: Floats) -> Floats:
        known = self.probabilities.any(axis=0)
        floored = np.maximum(self.probabilities, _MIN_CATEGORY_PROBABILITY)
        logs = np.log(np.where(known, floored, self.unseen_probability))
        with_missing = np.hstack([logs, np.zeros((len(logs), 1))])
        return with_missing.take(features[:, 0].astype(int), axis=1)

    def statistics(self, features: Floats, responsibilities: Floats) -> Floats:
        codes = features[:, 0].astype(int)
        counts = [np.bincount(codes, weights, minlength=_MISSING_CODE + 1) for weights in responsibilities]
        return np.array(counts, dtype=float)[:, :_MISSING_CODE]

    def maximised(self, statistics: Floats) -> Self:
        overall = statistics.sum(axis=0)
        # Good and Turing: the share of records whose category was met once estimates the chance of a new one.
        singletons = np.count_nonzero(np.isclose(overall, 1.0))
        unseen = (singletons + 0.5) / (overall.sum() + 1)
        # Each component gets more records, spread over the categories in their overall proportions: one, or
        # about as many as it has categories that it met once, since it will then meet others. Counts are
        # fractional, and 2c·exp(−c) is a smooth stand-in for c = 1.
        added = np.maximum(2 * (statistics * np.exp(-statistics)).sum(axis=1, keepdims=True), 1.0)
        smoothed = statistics + added * overall / max(overall.sum(), 1.0)
        probabilities = smoothed / np.maximum(smoothed.sum(axis=1, keepdims=True), TINY)
        return replace(self, probabilities=probabilities, unseen_probability=float(unseen))

    def moments(self) -> ColumnMoments:
        """Placeholders, since codes have no moments."""
        shape = len(self.probabilities), 1
        return ColumnMoments(np.zeros(shape), np.ones(shape))

    def entropy(self) -> Floats:
        logs = np.log(np.maximum(self.probabilities, TINY))
        return np.asarray(-(self.probabilities * logs).sum(axis=1, keepdims=True))


def _pooled(sums: Floats, counts: Floats) -> Floats:
    """The mean over all components together."""
    return np.asarray(sums.sum(axis=0) / np.maximum(counts.sum(axis=0), TINY_COUNT))


def _log_factorials(values: Floats) -> Floats:
    """log Γ(x + 1), from a table for small whole numbers."""
    nearest_entry = np.minimum(values, len(_LOG_FACTORIALS) - 1).astype(np.intp)
    logs = _LOG_FACTORIALS.take(nearest_entry)
    not_tabled = nearest_entry != values
    logs[not_tabled] = [math.lgamma(value + 1) for value in values[not_tabled].tolist()]
    return logs
