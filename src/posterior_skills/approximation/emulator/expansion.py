"""Least squares on products of basis functions, which are added for as long as the residuals call for them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.emulator.basis import MAX_DEGREE, AxisBasis, fit_basis

Term: TypeAlias = tuple[int, ...]  # The index of its basis function on each axis.

BLOCK_CELLS = 200_000  # Of terms × points at once, which stay in the processor's cache.
MAX_BASIS_SIZE, ROWS_PER_BASIS_FUNCTION = 420, 20
MAX_ROUNDS, MAX_CANDIDATES = 16, 1500
MIN_GROWTH = 60  # A round adds at most this many terms, or as many as there are.
SIGNIFICANT_ERRORS, SIGNIFICANT_EXCESS = 3.5, 8  # A chi-square on k degrees must pass k + 3.5 √2k + 8.
RETEST_BELOW = 0.7  # A rejected term is tested again once the residuals' spread has fallen to this share.
MIN_SPREAD = 1e-5  # Of a residual, relative to its output. float32 resolves little more.
RIDGE = 1e-6  # Per simulation. Dependent parameters make some terms redundant.
# A correction for an output with gaps is enlarged by the inverse of its observed share, up to a stable limit.
MAX_RELAXATION, REFINEMENTS_WITH_GAPS = 1.6, 4


@dataclass(frozen=True)
class Expansion:
    """f(u) = Σₜ coefficientsₜ ∏ₐ basisₐ[termsₜₐ](uₐ), with terms (t, d) and coefficients (outputs, t)."""

    bases: tuple[AxisBasis, ...]
    terms: Integers
    coefficients: Floats

    @cached_property
    def _factors(self) -> Integers:
        return _factor_rows(self.terms, self.bases)

    def design(self, points: Floats) -> Floats:
        """Every term at points (d, n); shape (t, n)."""
        return _products(_table(self.bases, points), self._factors)

    def __call__(self, points: Floats) -> Floats:
        """The outputs at points (d, n); shape (outputs, n)."""
        size = max(BLOCK_CELLS // len(self.terms), 512)
        blocks = [points[:, first : first + size] for first in range(0, points.shape[1], size)]
        return np.concatenate([self.coefficients @ self.design(block) for block in blocks], axis=1)


def _table(bases: Sequence[AxisBasis], points: Floats) -> Floats:
    return np.concatenate([basis(values) for basis, values in zip(bases, points, strict=True)])


def _factor_rows(terms: Integers, bases: Sequence[AxisBasis]) -> Integers:
    """For each term, the rows of the table that it multiplies. Row zero, a constant, fills the spare places."""
    offsets = np.cumsum([0, *map(len, bases[:-1])])
    rows = np.sort(np.where(terms > 0, terms + offsets, 0), axis=1)
    order = max(int((terms > 0).sum(axis=1).max()), 1)
    return rows[:, -order:].T


def _products(table: Floats, factors: Integers) -> Floats:
    products: Floats = table.take(factors[0], axis=0)
    for rows in factors[1:]:
        products *= table.take(rows, axis=0)
    return products


class LeastSquares:
    """A regression of standardised outputs (m, n), NaN where missing, on a design (t, n) that may change.

    Each solution corrects the last from its residuals. That skips the gaps, and recovers the digits that
    float32 loses in the normal equations.
    """

    def __init__(self, outputs: Floats) -> None:
        self._outputs, self._gaps = outputs, np.isnan(outputs)
        self._observed = np.maximum(outputs.shape[1] - self._gaps.sum(axis=1), 1)
        self._has_gaps = bool(self._gaps.any())
        self.design = np.empty((0, outputs.shape[1]), np.float32)
        self.coefficients = np.empty((len(outputs), 0), np.float32)
        self._gram = np.empty((0, 0))
        self.residuals = np.nan_to_num(outputs)

    @property
    def spreads(self) -> Floats:
        """The root mean square of each output's residuals."""
        squares = np.einsum("ij,ij->i", self.residuals, self.residuals)
        spreads: Floats = np.sqrt(squares / self._observed).clip(MIN_SPREAD, None).astype(np.float32)
        return spreads

    def add(self, design: Floats) -> None:
        """Take in more terms, and solve again."""
        cross = design @ self.design.T
        self._gram = np.block([[self._gram, cross.T], [cross, design @ design.T]])
        self.design = np.concatenate([self.design, design])
        self.coefficients = np.pad(self.coefficients, ((0, 0), (0, len(design))))
        self._solve()

    def keep(self, terms: Integers) -> None:
        """Drop all other terms, and solve again."""
        self.design, self.coefficients = self.design[terms], self.coefficients[:, terms]
        self._gram = self._gram[np.ix_(terms, terms)]
        self._update_residuals()
        self._solve()

    def chi_squares(self) -> Floats:
        """How much each term explains, in units of the residuals' variance and summed over the outputs."""
        chi_squares: Floats = ((self.coefficients / self.spreads[:, None]) ** 2).sum(axis=0)
        return chi_squares * self._gram.diagonal()

    def _solve(self) -> None:
        count = self.design.shape[1]
        system = self._gram + RIDGE * count * np.eye(len(self._gram))
        relaxation = np.minimum(count / self._observed, MAX_RELAXATION)
        for _ in range(REFINEMENTS_WITH_GAPS if self._has_gaps else 1):
            self.coefficients += (np.linalg.solve(system, self.design @ self.residuals.T) * relaxation).T
            self._update_residuals()

    def _update_residuals(self) -> None:
        np.matmul(self.coefficients, self.design, out=self.residuals)
        np.subtract(self._outputs, self.residuals, out=self.residuals)
        if self._has_gaps:
            self.residuals[self._gaps] = 0


class _Search:
    """Forward selection of terms for standardised points (d, n) and outputs (m, n)."""

    def __init__(self, points: Floats, outputs: Floats, rotations: Sequence[Floats]) -> None:
        self._points, self._rotations = points, rotations
        self._sizes = [0] * len(points)
        self._bases = [self._basis(axis, MAX_DEGREE + 1) for axis in range(len(points))]
        self._table = _table(self._bases, points)
        self._rejected: dict[Term, float] = {}
        self.terms: list[Term] = [(0,) * len(points)]
        self.fit = LeastSquares(outputs)
        self.fit.add(self._design(self.terms))

    def _basis(self, axis: int, size: int) -> AxisBasis:
        self._sizes[axis] = size
        return fit_basis(self._points[axis], size).rotated(self._rotations[axis])

    def _design(self, terms: Sequence[Term]) -> Floats:
        return _products(self._table, _factor_rows(np.array(terms), self._bases))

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
            self._table = _table(self._bases, self._points)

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
                    if candidate not in chosen and level < RETEST_BELOW * self._rejected.get(candidate, np.inf):
                        found[candidate] = None
            if len(found) >= MAX_CANDIDATES:
                break
        return list(found)

    def _significance(self, candidates: Sequence[Term]) -> Floats:
        """Each candidate's chi-square over the threshold; robust to noise that is uneven or correlated."""
        residuals = self.fit.residuals / self.fit.spreads[:, None]
        row_squares = np.einsum("ij,ij->j", residuals, residuals)
        sample = residuals[:, :2000]
        covariance = (sample @ sample.T).astype(float) + 1e-30
        freedom = np.trace(covariance) ** 2 / (covariance**2).sum()  # Satterthwaite's.
        factors = _factor_rows(np.array(candidates), self._bases)
        projections = np.zeros((len(candidates), len(residuals)), np.float32)
        by_chance = np.full(len(candidates), 1e-30)
        size = max(BLOCK_CELLS // len(candidates), 256)
        for first in range(0, len(row_squares), size):
            block = slice(first, first + size)
            design = _products(np.ascontiguousarray(self._table[:, block]), factors)
            projections += design @ residuals[:, block].T
            by_chance += np.square(design, out=design) @ row_squares[block]
        chi_squares: Floats = freedom * (projections.astype(float) ** 2).sum(axis=1) / by_chance
        return chi_squares / _threshold(freedom, SIGNIFICANT_ERRORS, SIGNIFICANT_EXCESS)

    def expansion(self) -> Expansion:
        terms = np.array(self.terms)
        bases = [basis.truncated(highest + 1) for basis, highest in zip(self._bases, terms.max(axis=0), strict=True)]
        return Expansion(tuple(bases), terms, self.fit.coefficients)

    def log_error(self) -> float:
        """The mean log spread of the error on new simulations, by generalised cross-validation."""
        return float(np.log(self.fit.spreads).mean() - np.log1p(-len(self.terms) / self._points.shape[1]))


def _threshold(freedom: float, errors: float, excess: float) -> float:
    return float(freedom + errors * (2 * freedom) ** 0.5 + excess)


MIN_TERMS_TO_ROTATE, MAX_FIRST_TERMS = 150, 500


def fit_expansion(points: Floats, outputs: Floats, max_terms: int) -> tuple[Expansion, LeastSquares]:
    """Regress float32 outputs (m, n), of about unit spread and NaN where missing, on points (d, n).

    If that takes many terms, the search starts again on each axis's principal functions, such as the sine and
    cosine of a phase, of which far fewer products are needed (the higher-order SVD of the coefficients).
    """
    search = _Search(points, outputs, [np.empty((0, 0))] * len(points))
    search.grow(min(max_terms, MAX_FIRST_TERMS))
    if len(search.terms) >= MIN_TERMS_TO_ROTATE:
        terms, coefficients = np.array(search.terms), search.fit.coefficients / search.fit.spreads[:, None]
        rotations = [_principal_functions(terms, coefficients, axis) for axis in range(len(points))]
        search = _Search(points, outputs, rotations)
        search.grow(max_terms)
    return search.expansion(), search.fit


def _principal_functions(terms: Integers, coefficients: Floats, axis: int) -> Floats:
    """The rotation of an axis's polynomials that puts the most into the first; none if cosines are in use."""
    highest = terms[:, axis].max()
    if not 1 < highest <= MAX_DEGREE:
        return np.empty((0, 0))
    _, others = np.unique(np.delete(terms, axis, axis=1), axis=0, return_inverse=True)
    unfolded = np.zeros((highest + 1, others.max() + 1, len(coefficients)))
    unfolded[terms[:, axis], others.ravel()] = coefficients.T
    varying = unfolded[1:].reshape(highest, -1)
    return np.linalg.eigh(varying @ varying.T).eigenvectors.T[::-1]
