"""The mixture p(x) = Σ_k π_k Π_f p_kf(x_f): what it says of a record, and the two halves of an EM step."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.model.columns import RecordColumns
from posterior_skills.hvis.model.fields import CategoricalField, ColumnMoments, FieldBlock
from posterior_skills.hvis.model.vector_field import VectorField
from posterior_skills.stats.logspace import softmax

SENTINEL_SDS = 50.0
"""A value this many standard deviations out is taken for a sentinel such as -9999, and is not learned."""
DENSITY_DECIMALS = 6
"""Adjusted log densities are rounded, so that equal records tie whatever the order of the sums."""
_MIN_COMPONENT_COUNT = 1e-6  # Keeps the logarithm of an empty component's weight finite.


class ScoredRecords(NamedTuple):
    """n records, and what a model says of them.

    Attributes
    ----------
    records
        The encoded records, of shape (n, columns).
    responsibilities
        z_k(x), the probability of each component given the record, of shape (K, n).
    log_density
        log p(x) of the values that are present.
    adjusted_log_density
        The same, plus the expected log likelihood of each missing value. It can be compared between records
        that lack different values.
    """

    records: Floats
    responsibilities: Floats
    log_density: Floats
    adjusted_log_density: Floats

    @property
    def component(self) -> Integers:
        """The most probable component of each record."""
        return np.asarray(self.responsibilities.argmax(axis=0))

    def rows(self, which: slice) -> "ScoredRecords":
        """Some of the records."""
        return ScoredRecords(
            self.records[which],
            self.responsibilities[:, which],
            self.log_density[which],
            self.adjusted_log_density[which],
        )


class Expectation(NamedTuple):
    """The result of an E-step: the (K, n) responsibilities, and each record's log density."""

    responsibilities: Floats
    log_density: Floats


@dataclass(frozen=True, eq=False)
class FieldMixture:
    """A mixture over named columns, whose fields are independent within a component.

    Attributes
    ----------
    columns
        The columns, and their categories.
    weights
        π, of shape (K,).
    blocks
        The components' distributions. Each column is in one block.
    training_statistics
        The sufficient statistics behind the parameters, if known. Incremental EM adds to them. Row k holds
        component k's count of records, and then the statistics of each block in turn.
    """

    columns: RecordColumns
    weights: Floats
    blocks: tuple[FieldBlock, ...]
    training_statistics: Floats | None = None

    def score(self, records: Floats) -> ScoredRecords:
        """Score encoded records."""
        responsibilities, log_density = self.e_step(self.features(records))
        adjusted, missing = log_density, np.isnan(records)
        if missing.any():
            adjusted = log_density - (responsibilities * (self._entropy @ missing.T)).sum(axis=0)
        return ScoredRecords(records, responsibilities, log_density, np.round(adjusted, DENSITY_DECIMALS))

    def field_log_likelihoods(self, records: Floats) -> Floats:
        """log p_kf(x_f), of shape (K, n, fields)."""
        parts = [block.field_log_likelihoods(records.take(block.columns, axis=1)) for block in self.blocks]
        return np.concatenate(parts, axis=2)

    def features(self, records: Floats) -> list[Floats]:
        """Each block's features of encoded records, for `e_step` and `m_step`."""
        return [block.features(records.take(block.columns, axis=1)) for block in self.blocks]

    def e_step(self, features: list[Floats]) -> Expectation:
        """Share each record among the components."""
        parts = (block.log_likelihood(part) for block, part in zip(self.blocks, features, strict=True))
        log_joint = sum(parts) + np.log(self.weights)[:, None]
        log_density, responsibilities = softmax(log_joint)
        return Expectation(responsibilities, log_density)

    def m_step(self, features: list[Floats], responsibilities: Floats) -> "FieldMixture":
        """The best parameters, with one component for each row of `responsibilities`."""
        return self._maximised(responsibilities.sum(axis=1), self._by_block(features, responsibilities))

    def statistics(self, records: Floats) -> Floats:
        """The sufficient statistics of encoded records without their sentinels, as `training_statistics`."""
        features = self.features(self.without_sentinels(records))
        responsibilities = self.e_step(features).responsibilities
        return np.column_stack([responsibilities.sum(axis=1), *self._by_block(features, responsibilities)])

    def no_statistics(self) -> Floats:
        """The sufficient statistics of no records."""
        return self.statistics(np.empty((0, len(self.columns.names))))

    def from_statistics(self, statistics: Floats) -> "FieldMixture":
        """The M-step, from a sum of results of `statistics`."""
        no_features = self.features(np.empty((0, len(self.columns.names))))
        widths = [part.shape[1] for part in self._by_block(no_features, np.empty((len(self.weights), 0)))]
        _, *by_block = np.hsplit(statistics, np.cumsum([1, *widths[:-1]]))
        return self._maximised(component_counts(statistics), by_block)

    def with_training_statistics(self, records: Floats) -> "FieldMixture":
        """A model that incremental EM can add to. One from outside is taken to be fitted to `records`."""
        if self.training_statistics is not None:
            return self
        return replace(self, training_statistics=self.statistics(records))

    def sentinels(self, records: Floats) -> Booleans:
        """Which values lie `SENTINEL_SDS` out, both from the whole mixture and from every component."""
        means, variances = self.moments
        centre = self.weights @ means
        overall_limit = SENTINEL_SDS * np.sqrt(self.weights @ (variances + (means - centre) ** 2))
        component_limits = np.abs(means - centre) + SENTINEL_SDS * np.sqrt(variances)
        limit = np.maximum(overall_limit, component_limits.max(axis=0))
        limit[[field.column for field in self.categorical_fields]] = np.inf
        return np.asarray(np.abs(records - centre) > limit)

    def without_sentinels(self, records: Floats) -> Floats:
        """The records with their sentinels made missing."""
        return np.where(self.sentinels(records), np.nan, records)

    def imputed(self, records: Floats, responsibilities: Floats) -> Floats:
        """The numeric columns, with each missing value at its posterior mean."""
        values = records.take(self.numeric_columns, axis=1)
        missing = np.isnan(values)
        if not missing.any():
            return values
        return np.where(missing, responsibilities.T @ self.numeric_moments.means, values)

    @cached_property
    def categorical_fields(self) -> tuple[CategoricalField, ...]:
        """The blocks that are categorical."""
        return tuple(block for block in self.blocks if isinstance(block, CategoricalField))

    @cached_property
    def numeric_columns(self) -> Integers:
        """The positions of the columns that hold numbers."""
        return np.flatnonzero([name not in self.columns.levels for name in self.columns.names])

    @cached_property
    def field_of_column(self) -> Integers:
        """For each column, its field's position in `field_log_likelihoods`."""
        fields = np.zeros(len(self.columns.names), int)
        next_field = 0
        for block in self.blocks:
            if isinstance(block, VectorField):
                fields[block.columns] = next_field
                next_field += 1
            else:
                fields[block.columns] = next_field + np.arange(len(block.columns))
                next_field += len(block.columns)
        return fields

    @property
    def field_count(self) -> int:
        """The number of fields. All the columns of a vector field count as one."""
        return int(self.field_of_column.max()) + 1

    @cached_property
    def moments(self) -> ColumnMoments:
        """Each component's mean and variance of each column."""
        parts = [block.moments() for block in self.blocks]
        return ColumnMoments(
            self._in_column_order([part.means for part in parts]),
            self._in_column_order([part.variances for part in parts]),
        )

    @property
    def numeric_moments(self) -> ColumnMoments:
        """Those of the numeric columns alone."""
        means, variances = self.moments
        return ColumnMoments(means[:, self.numeric_columns], variances[:, self.numeric_columns])

    @cached_property
    def _entropy(self) -> Floats:
        return self._in_column_order([block.entropy() for block in self.blocks])

    def _in_column_order(self, parts: list[Floats]) -> Floats:
        positions = np.concatenate([block.columns for block in self.blocks])
        return np.hstack(parts)[:, np.argsort(positions)]

    def _by_block(self, features: list[Floats], responsibilities: Floats) -> list[Floats]:
        pairs = zip(self.blocks, features, strict=True)
        return [block.statistics(part, responsibilities) for block, part in pairs]

    def _maximised(self, counts: Floats, by_block: list[Floats]) -> "FieldMixture":
        padded = counts + _MIN_COMPONENT_COUNT
        blocks = tuple(block.maximised(part) for block, part in zip(self.blocks, by_block, strict=True))
        return FieldMixture(self.columns, padded / padded.sum(), blocks, np.column_stack([counts, *by_block]))


def component_counts(statistics: Floats) -> Floats:
    """How many records each component has in a mixture's sufficient statistics."""
    return statistics[:, 0]
