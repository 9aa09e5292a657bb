"""Choosing the terms of an expansion: they are added for as long as the residuals call for them."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.emulator.basis import MAX_DEGREE, AxisBasis, fit_basis
from posterior_skills.approximation.emulator.expansion import (
    BLOCK_CELLS,
    Expansion,
    basis_table,
    factor_rows,
    products,
)
from posterior_skills.approximation.emulator.least_squares import LeastSquares
from posterior_skills.approximation.emulator.rotation import NO_ROTATION, principal_functions

Term: TypeAlias = tuple[int, ...]  # The index of its basis function on each axis.

MAX_BASIS_SIZE, ROWS_PER_BASIS_FUNCTION = 420, 20
MAX_ROUNDS, MAX_CANDIDATES = 16, 1500
MIN_GROWTH = 60  # A round adds at most this many terms, or as many as there are.
SIGNIFICANT_ERRORS, SIGNIFICANT_EXCESS = 3.5, 8  # A chi-square on k degrees must pass k + 3.5 √2k + 8.
RETEST_BELOW = 0.7  # A rejected term is tested again once the residuals' spread has fallen to this share.
CORRELATION_ROWS = 2000
MIN_TERMS_TO_ROTATE, MAX_FIRST_TERMS = 40, 500


class _Search:
    """Forward selection of terms for standardised points (d, n) and outputs (m, n)."""

    def __init__(self, points: Floats, outputs: Floats, rotations: Sequence[Floats]) -> None:
        self._points, self._rotations = points, rotations
        self._sizes = [0] * len(points)
        self._bases = [self._basis(axis, MAX_DEGREE + 1) for axis in range(len(points))]
        self._table = basis_table(self._bases, points)
        self._rejected: dict[Term, float] = {}
        self.terms: list[Term] = [(0,) * len(points)]
        self.filled = False  # Whether it ran out of room, and not out of significant terms.
        self.fit = LeastSquares(outputs)
        self.fit.add(self._design(self.terms))

    def _basis(self, axis: int, size: int) -> AxisBasis:
        self._sizes[axis] = size
        return fit_basis(self._points[axis], size).rotated(self._rotations[axis])

    def _design(self, terms: Sequence[Term]) -> Floats:
        return products(self._table, factor_rows(np.array(terms), self._bases))

    def grow(self, max_terms: int) -> None:
        """Add terms until none is significant, and then drop those that later ones made needless."""
        for _ in range(MAX_ROUNDS):
            self._extend_bases()
            level = float(np.exp(np.log(self.fit.spreads).mean()))
            candidates = self._candidates(level)
            room = min(max_terms - len(self.terms), max(MIN_GROWTH, len(self.terms)))
            if not candidates or room <= 0:
                break
            scores = self._significance(candidates)
            self._rejected |= {candidates[index]: level for index in np.flatnonzero(scores <= 1)}
            chosen = [candidates[index] for index in np.argsort(-scores)[:room] if scores[index] > 1]
            if chosen:
                self.terms += chosen
                self.fit.add(self._design(chosen))
            elif len(candidates) < MAX_CANDIDATES:
                break
        self.filled = len(self.terms) >= max_terms
        needed = self.fit.chi_squares() > _threshold(len(self.fit.residuals), SIGNIFICANT_ERRORS / 2, 0)
        needed[0] = True
        self.terms = [self.terms[index] for index in np.flatnonzero(needed)]
        self.fit.keep(np.flatnonzero(needed))

    def _extend_bases(self) -> None:
        """Double the basis of any axis whose terms near its end."""
        limit = min(MAX_BASIS_SIZE, self._points.shape[1] // ROWS_PER_BASIS_FUNCTION)
        for axis, highest in enumerate(np.max(self.terms, axis=0)):
            if 1.5 * highest > self._sizes[axis] and self._sizes[axis] < limit:
                self._bases[axis] = self._basis(axis, min(2 * self._sizes[axis], limit))
        if len(self._table) != sum(map(len, self._bases)):
            self._table = basis_table(self._bases, self._points)

    def _candidates(self, level: float) -> list[Term]:
        """Terms that differ on one axis from a chosen one, starting from the strongest of those.

        They reach to twice its index and a little more, since a dependence may skip some functions.
        """
        found: dict[Term, None] = {}
        chosen, reached = set(self.terms), dict[tuple[int, Term], int]()
        for index in [0, *np.argsort(-self.fit.chi_squares())]:
            term = self.terms[index]
            for axis, basis in enumerate(self._bases):
                before, after = term[:axis], term[axis + 1 :]
                start = reached.get((axis, before + after), 0)
                stop = min(2 * term[axis] + 3 if index else MAX_DEGREE, len(basis))
                reached[axis, before + after] = max(start, stop)
                for function in range(start, stop):
                    candidate = (*before, function, *after)
                    if candidate not in chosen and level < RETEST_BELOW * self._rejected.get(
                        candidate, np.inf
                    ):
                        found[candidate] = None
            if len(found) >= MAX_CANDIDATES:
                break
        return list(found)

    def _significance(self, candidates: Sequence[Term]) -> Floats:
        """Each candidate's chi-square over the threshold; robust to noise that is uneven or correlated."""
        residuals = self.fit.residuals / self.fit.spreads[:, None]
        row_squares = np.einsum("ij,ij->j", residuals, residuals)
        sample = residuals[:, :CORRELATION_ROWS]
        covariance = (sample @ sample.T).astype(float) + 1e-30
        freedom = np.trace(covariance) ** 2 / (covariance**2).sum()  # Satterthwaite's.
        factors = factor_rows(np.array(candidates), self._bases)
        projections = np.zeros((len(candidates), len(residuals)), np.float32)
        by_chance = np.full(len(candidates), 1e-30)
        size = max(BLOCK_CELLS // len(candidates), 256)
        for first in range(0, len(row_squares), size):
            block = slice(first, first + size)
            design = products(np.ascontiguousarray(self._table[:, block]), factors)
            projections += design @ residuals[:, block].T
            by_chance += np.square(design, out=design) @ row_squares[block]
        chi_squares: Floats = freedom * (projections.astype(float) ** 2).sum(axis=1) / by_chance
        return chi_squares / _threshold(freedom, SIGNIFICANT_ERRORS, SIGNIFICANT_EXCESS)

    def expansion(self) -> Expansion:
        terms = np.array(self.terms)
        bases = [
            basis.truncated(highest + 1)
            for basis, highest in zip(self._bases, terms.max(axis=0), strict=True)
        ]
        return Expansion(tuple(bases), terms, self.fit.coefficients)

    def log_error(self) -> float:
        """The mean log spread of the error on new simulations, by generalised cross-validation."""
        return float(np.log(self.fit.spreads).mean() - np.log1p(-len(self.terms) / self._points.shape[1]))


def _threshold(freedom: float, errors: float, excess: float) -> float:
    return float(freedom + errors * (2 * freedom) ** 0.5 + excess)


def fit_expansion(
    points: Floats, outputs: Floats, max_terms: int, rotate: bool = False
) -> tuple[Expansion, LeastSquares]:
    """Regress float32 outputs (m, n), of about unit spread and NaN where missing, on points (d, n).

    With `rotate`, a search that takes many terms is repeated on each axis's principal functions, of which
    far fewer products may be needed. The fit that should predict better is kept.
    """
    search = _Search(points, outputs, [NO_ROTATION] * len(points))
    search.grow(min(max_terms, MAX_FIRST_TERMS) if rotate else max_terms)
    terms = np.array(search.terms)
    if rotate and len(terms) >= MIN_TERMS_TO_ROTATE:
        coefficients = search.fit.coefficients / search.fit.spreads[:, None]
        rotations = [principal_functions(points, terms, coefficients, axis) for axis in range(len(points))]
        if any(map(len, rotations)):
            second = _Search(points, outputs, rotations)
            second.grow(max_terms)
            search = min(second, search, key=_Search.log_error)
        elif max_terms > MAX_FIRST_TERMS and search.filled:
            search.grow(max_terms)
    return search.expansion(), search.fit
