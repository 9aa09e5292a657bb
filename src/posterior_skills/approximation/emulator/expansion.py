"""A sum of products of basis functions, one for each parameter."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.emulator.basis import AxisBasis

BLOCK_CELLS = 200_000  # Of terms × points at once, which stay in the processor's cache.


@dataclass(frozen=True)
class Expansion:
    """f(u) = Σₜ coefficientsₜ ∏ₐ basisₐ[termsₜₐ](uₐ), with terms (t, d) and coefficients (outputs, t)."""

    bases: tuple[AxisBasis, ...]
    terms: Integers
    coefficients: Floats

    @cached_property
    def _factors(self) -> Integers:
        return factor_rows(self.terms, self.bases)

    def zero(self) -> "Expansion":
        """One output that is zero for the same points."""
        return Expansion(self.bases, np.zeros_like(self.terms[:1]), np.zeros((1, 1), np.float32))

    def design(self, points: Floats) -> Floats:
        """Every term at points (d, n); shape (t, n)."""
        return products(basis_table(self.bases, points), self._factors)

    def __call__(self, points: Floats) -> Floats:
        """The outputs at points (d, n); shape (outputs, n)."""
        size = max(BLOCK_CELLS // len(self.terms), 512)
        blocks = [points[:, first : first + size] for first in range(0, points.shape[1], size)]
        return np.concatenate([self.coefficients @ self.design(block) for block in blocks], axis=1)


def basis_table(bases: Sequence[AxisBasis], points: Floats) -> Floats:
    """All the functions of all the axes at points (d, n), one axis after another."""
    return np.concatenate([basis(values) for basis, values in zip(bases, points, strict=True)])


def factor_rows(terms: Integers, bases: Sequence[AxisBasis]) -> Integers:
    """For each term, the rows of the table that it multiplies. Row zero, a constant, fills spare places."""
    offsets = np.cumsum([0, *map(len, bases[:-1])])
    rows = np.sort(np.where(terms > 0, terms + offsets, 0), axis=1)
    order = max(int((terms > 0).sum(axis=1).max()), 1)
    return rows[:, -order:].T


def products(table: Floats, factors: Integers) -> Floats:
    """Each term, from the rows of the table that are its factors."""
    terms: Floats = table.take(factors[0], axis=0)
    for rows in factors[1:]:
        terms *= table.take(rows, axis=0)
    return terms
