"""The mixture p(x) = Σ_k π_k Π_f p_kf(x_f): what it says of a record, and the two halves of an EM step."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.hvis.columns import Columns
from posterior_skills.hvis.fields import Block, CategoricalField
from posterior_skills.hvis.vector_field import VectorField

WILD_SDS = 50.0
"""A value this many overall standard deviations from the mean is taken for a sentinel, and not learned."""


class Reading(NamedTuple):
    """What a model says of n records.

    Attributes
    ----------
    records
        The encoded records, of shape (n, columns).
    posterior
        z_k(x), of shape (K, n).
    log_density
        log p(x) of the values that are present.
    fit
        The log density with each missing value at its expected evidence. Unlike the log density, it
        can be compared between records with different gaps.
    """

    records: Floats
    posterior: Floats
    log_density: Floats
    fit: Floats


@dataclass(frozen=True)
class Mixture:
    """A mixture over named columns.

    Attributes
    ----------
    columns
        The columns, and their categories.
    weights
        π, of shape (K,).
    blocks
        The components' distributions. Each column is in one block.
    learned
        The sufficient statistics behind the parameters, if known. Incremental EM adds to them.
    """

    columns: Columns
    weights: Floats
    blocks: tuple[Block, ...]
    learned: Floats | None = None

    def encode(self, data: Any) -> Floats:
        """Turn records into the matrix that the other methods take."""
        return self.columns.encode(self.columns.select(data))

    def log_density(self, data: Any) -> Floats:
        """log p(x) of each record, with missing values integrated out."""
        return self.read(self.encode(data)).log_density

    def predict(self, data: Any) -> Integers:
        """The most probable component of each record."""
        return np.asarray(self.read(self.encode(data)).posterior.argmax(axis=0))

    def read(self, records: Floats) -> Reading:
        """Score encoded records."""
        posterior, log_density = self.expect(self.design(records))
        return Reading(records, posterior, log_density, self._fit(records, posterior, log_density))

    def evidence(self, records: Floats) -> Floats:
        """log p_kf(x_f), of shape (K, n, fields)."""
        parts = [block.evidence(records.take(block.columns, axis=1)) for block in self.blocks]
        return np.concatenate(parts, axis=2)

    def _fit(self, records: Floats, posterior: Floats, log_density: Floats) -> Floats:
        """See `Reading.fit`. It is rounded, so that equal records tie whatever the order of the sums."""
        gaps = np.isnan(records)
        if gaps.any():
            log_density = log_density - (posterior * (self._entropy @ gaps.T)).sum(axis=0)
        return np.round(log_density, 6)

    def design(self, records: Floats) -> list[Floats]:
        """Prepare encoded records for `expect` and `totals`."""
        return [block.design(records.take(block.columns, axis=1)) for block in self.blocks]

    def expect(self, design: list[Floats]) -> tuple[Floats, Floats]:
        """The E-step: the (K, n) posterior, and each record's log density."""
        joint = sum(block.joint(part) for block, part in zip(self.blocks, design, strict=True))
        return softmax(joint + np.log(self.weights)[:, None])

    def totals(self, design: list[Floats], posterior: Floats) -> list[Floats]:
        """Each component's count of records, and then each block's sufficient statistics."""
        parts = (block.totals(part, posterior) for block, part in zip(self.blocks, design, strict=True))
        return [posterior.sum(axis=1, keepdims=True), *parts]

    def statistics(self, records: Floats) -> Floats:
        """The sufficient statistics of encoded records as one matrix, leaving out wild values."""
        design = self.design(self.tamed(records))
        return np.hstack(self.totals(design, self.expect(design)[0]))

    def maximised(self, totals: list[Floats]) -> "Mixture":
        """The M-step."""
        counts = totals[0][:, 0] + 1e-6
        blocks = tuple(block.fitted(part) for block, part in zip(self.blocks, totals[1:], strict=True))
        return replace(self, weights=counts / counts.sum(), blocks=blocks, learned=np.hstack(totals))

    def from_statistics(self, statistics: Floats) -> "Mixture":
        """The M-step, from a sum of results of `statistics`."""
        nothing = self.totals(
            self.design(np.empty((0, len(self.columns.names)))), self.weights[:, None][:, :0]
        )
        return self.maximised(np.hsplit(statistics, np.cumsum([part.shape[1] for part in nothing[:-1]])))

    def tamed(self, records: Floats) -> Floats:
        """The records with wild values made missing."""
        means, variances = self.moments
        centre = self.weights @ means
        reach = WILD_SDS * np.sqrt(self.weights @ (variances + (means - centre) ** 2))
        reach = np.maximum(reach, (np.abs(means - centre) + WILD_SDS * np.sqrt(variances)).max(axis=0))
        reach[[field.columns[0] for field in self.categorical]] = np.inf
        return np.where(np.abs(records - centre) > reach, np.nan, records)

    def filled(self, records: Floats, posterior: Floats) -> Floats:
        """The numeric columns, with each missing value at its posterior mean."""
        values = records.take(self.numeric, axis=1)
        gaps = np.isnan(values)
        return (
            np.where(gaps, posterior.T @ self.moments[0][:, self.numeric], values) if gaps.any() else values
        )

    @cached_property
    def categorical(self) -> tuple[CategoricalField, ...]:
        """The categorical fields."""
        return tuple(block for block in self.blocks if isinstance(block, CategoricalField))

    @cached_property
    def numeric(self) -> Integers:
        """The positions of the columns that hold numbers."""
        return np.flatnonzero([name not in self.columns.levels for name in self.columns.names])

    @cached_property
    def field_of_column(self) -> Integers:
        """For each column, its field's position in `evidence`."""
        fields, count = np.zeros(len(self.columns.names), int), 0
        for block in self.blocks:
            fields[block.columns] = count + (
                0 if isinstance(block, VectorField) else np.arange(len(block.columns))
            )
            count = fields[block.columns[-1]] + 1
        return fields

    @cached_property
    def moments(self) -> tuple[Floats, Floats]:
        """Each component's mean and variance of each column."""
        means, variances = zip(*(block.moments() for block in self.blocks), strict=True)
        return self._by_column(list(means)), self._by_column(list(variances))

    @cached_property
    def _entropy(self) -> Floats:
        return self._by_column([block.entropy() for block in self.blocks])

    def _by_column(self, parts: list[Floats]) -> Floats:
        return np.hstack(parts)[:, np.argsort(np.concatenate([block.columns for block in self.blocks]))]


def softmax(logs: Floats) -> tuple[Floats, Floats]:
    """Normalise over the first axis; also return the log of the sum."""
    peak = logs.max(axis=0)
    # The floor keeps later products clear of subnormal numbers, which are slow.
    shares = np.exp(np.maximum(logs - peak, -300.0))
    total = shares.sum(axis=0)
    return shares / total, peak + np.log(total)
