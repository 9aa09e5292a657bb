"""Choosing the terms of an expansion: they are added for as long as the residuals call for them."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.emulator.basis import MAX_DEGREE, AxisBasis, fit_basis
from posterior_skills.approximation.emulator.candidates import Term, nearby_terms, simplest_terms
from posterior_skills.approximation.emulator.expansion import (
    BLOCK_CELLS,
    Expansion,
    basis_table,
    factor_rows,
    products,
)
from posterior_skills.approximation.emulator.least_squares import LeastSquares
from posterior_skills.approximation.emulator.rotation import NO_ROTATION, principal_functions

MAX_BASIS_SIZE, ROWS_PER_BASIS_FUNCTION = 420, 20
MAX_ROUNDS, MAX_CANDIDATES = 24, 1500
MIN_GROWTH = 60  # A round adds at most this many terms, or as many as there are.
SIGNIFICANT_ERRORS, SIGNIFICANT_EXCESS = 3.5, 8  # A chi-square on k degrees must pass k + 3.5 √2k + 8.
# A rejected term is tested again once the residuals' spread has fallen to this share. All are, at the end,
# if the terms have grown by this factor since that was last done.
RETEST_BELOW, RETEST_GROWTH = 0.8, 1.15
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
        at_last_retest = len(self.terms)
        for _ in range(MAX_ROUNDS):
            if len(self.terms) >= max_terms:
                break
            if not self._add_terms(min(max_terms - len(self.terms), max(MIN_GROWTH, len(self.terms)))):
                if len(self.terms) < RETEST_GROWTH * at_last_retest:
                    break
                self._rejected, at_last_retest = {}, len(self.terms)
        self.filled = len(self.terms) >= max_terms
        needed = self._strengths() > 1
        needed[0] = True
        self.terms = [self.terms[index] for index in np.flatnonzero(needed)]
        self.fit.keep(np.flatnonzero(needed))

    def _add_terms(self, room: int) -> bool:
        """Test some candidates and add the best. False if nothing is left to gain or to test."""
        self._extend_bases()
        level = float(np.exp(self.fit.log_spread()))
        if not (candidates := self._candidates(level)):
            return False
        scores = self._significance(candidates)
        self._rejected |= {candidates[index]: level for index in np.flatnonzero(scores <= 1)}
        if chosen := [candidates[index] for index in np.argsort(-scores)[:room] if scores[index] > 1]:
            self.terms += chosen
            self.fit.add(self._design(chosen))
        return bool(chosen) or len(candidates) == MAX_CANDIDATES

    def _strengths(self) -> Floats:
        """Each chosen term's chi-square, over a lower threshold than that at which it was chosen."""
        strengths = [
            self.fit.chi_squares(whitening) / _threshold(len(whitening), SIGNIFICANT_ERRORS / 2, 0)
            for whitening in self.fit.whitenings()
        ]
        best: Floats = np.max(strengths, axis=0)
        return best

    def _extend_bases(self) -> None:
        """Double the basis of any axis whose terms near its end."""
        limit = min(MAX_BASIS_SIZE, self._points.shape[1] // ROWS_PER_BASIS_FUNCTION)
        for axis, highest in enumerate(np.max(self.terms, axis=0)):
            if 1.5 * highest > self._sizes[axis] and self._sizes[axis] < limit:
                self._bases[axis] = self._basis(axis, min(2 * self._sizes[axis], limit))
        if len(self._table) != sum(map(len, self._bases)):
            self._table = basis_table(self._bases, self._points)

    def _candidates(self, level: float) -> list[Term]:
        """Terms that are not chosen or lately rejected: the simplest, and then those near the strongest."""
        found: dict[Term, None] = {}
        chosen, sizes = set(self.terms), [len(basis) for basis in self._bases]
        strongest = [self.terms[index] for index in np.argsort(-self._strengths())]
        for term in chain(simplest_terms(sizes), nearby_terms(strongest, sizes)):
            if term not in chosen and level < RETEST_BELOW * self._rejected.get(term, np.inf):
                found[term] = None
                if len(found) == MAX_CANDIDATES:
                    break
        return list(found)

    def _significance(self, candidates: Sequence[Term]) -> Floats:
        """Each candidate's chi-square over the threshold, under the whitening that gives it most."""
        residuals, whitenings = self.fit.residuals, self.fit.whitenings()
        whitened = [whitening @ residuals for whitening in whitenings]
        row_squares = np.stack([np.einsum("ij,ij->j", each, each) for each in whitened], axis=1)
        factors = factor_rows(np.array(candidates), self._bases)
        projections = np.zeros((len(candidates), len(residuals)), np.float32)
        by_chance = np.full((len(candidates), len(whitenings)), 1e-30)  # It allows for uneven noise.
        size = max(BLOCK_CELLS // len(candidates), 256)
        for first in range(0, len(row_squares), size):
            block = slice(first, first + size)
            design = products(np.ascontiguousarray(self._table[:, block]), factors)
            projections += design @ residuals[:, block].T
            by_chance += np.square(design, out=design) @ row_squares[block]
        scores = []
        for whitening, each, expected in zip(whitenings, whitened, by_chance.T, strict=True):
            freedom = _freedom(each[:, -CORRELATION_ROWS:])
            chi_squares = freedom * ((projections @ whitening.T).astype(float) ** 2).sum(axis=1) / expected
            scores.append(chi_squares / _threshold(freedom, SIGNIFICANT_ERRORS, SIGNIFICANT_EXCESS))
        best: Floats = np.max(scores, axis=0)
        return best

    def expansion(self) -> Expansion:
        terms = np.array(self.terms)
        bases = [
            basis.truncated(highest + 1)
            for basis, highest in zip(self._bases, terms.max(axis=0), strict=True)
        ]
        return Expansion(tuple(bases), terms, self.fit.coefficients)

    def log_error(self) -> float:
        """The mean log spread of the error on new simulations, by generalised cross-validation."""
        return float(self.fit.log_spread() - np.log1p(-len(self.terms) / self._points.shape[1]))


def _freedom(residuals: Floats) -> float:
    """Satterthwaite's degrees of freedom for a sum of squares of correlated residuals (m, n)."""
    covariance = (residuals @ residuals.T).astype(float) + 1e-30
    return float(np.trace(covariance) ** 2 / (covariance**2).sum())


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
        whitenings = search.fit.whitenings()
        coefficients = whitenings[min(1, len(whitenings) - 1)] @ search.fit.coefficients
        rotations = [principal_functions(points, terms, coefficients, axis) for axis in range(len(points))]
        if any(map(len, rotations)):
            second = _Search(points, outputs, rotations)
            second.grow(max_terms)
            search = min(second, search, key=_Search.log_error)
        elif max_terms > MAX_FIRST_TERMS and search.filled:
            search.grow(max_terms)
    return search.expansion(), search.fit
