"""Expressions of at most the second degree, for which a Gaussian has exact answers."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.posterior.expressions.terms import Formula, FormulaTerm

_POLYNOMIAL_FUNCTIONS = frozenset(
    ["+", "-", "*", "/", "^", "negative", "square", "sum", "mean", "normal_logpdf"]
)
# Beyond these, drawing is quicker than multiplying out.
_MAX_STEPS, _MAX_PRODUCTS = 5000, 400


class QuadraticForm(NamedTuple):
    """c + bᵀz + zᵀAz, where z is the distance of some columns from a centre. A is None if it is zero."""

    constant: float
    gradient: Floats
    matrix: Floats | None


class _Polynomial:
    """Coefficients by the sorted columns of each product. What leaves the second degree is a TypeError."""

    __array_ufunc__ = None  # So that NumPy's numbers leave their arithmetic with it to this class.

    def __init__(self, coefficients: dict[tuple[int, ...], float]) -> None:
        self.coefficients = coefficients

    @staticmethod
    def of(value: _Polynomial | float) -> _Polynomial:
        return value if isinstance(value, _Polynomial) else _Polynomial({(): value})

    def __add__(self, other: _Polynomial | float) -> _Polynomial:
        total = dict(self.coefficients)
        for columns, coefficient in self.of(other).coefficients.items():
            total[columns] = total.get(columns, 0.0) + coefficient
        if len(total) > _MAX_PRODUCTS:
            raise TypeError("There are too many products.")
        return _Polynomial(total)

    def __mul__(self, other: _Polynomial | float) -> _Polynomial:
        factors = self.coefficients, self.of(other).coefficients
        if (
            sum(max(map(len, each)) for each in factors) > 2
            or len(factors[0]) * len(factors[1]) > _MAX_PRODUCTS
        ):
            raise TypeError("The degree is over 2, or there are too many products.")
        product: dict[tuple[int, ...], float] = defaultdict(float)
        for left, a in factors[0].items():
            for right, b in factors[1].items():
                product[tuple(sorted(left + right))] += a * b
        return _Polynomial(product)

    __radd__, __rmul__ = __add__, __mul__

    def __neg__(self) -> _Polynomial:
        return self * -1.0

    def __sub__(self, other: _Polynomial | float) -> _Polynomial:
        return self + -other

    def __rsub__(self, other: float) -> _Polynomial:
        return -self + other

    def __truediv__(self, divisor: float) -> _Polynomial:
        return self * (1 / divisor)

    def __pow__(self, exponent: float) -> _Polynomial:
        if exponent not in (1, 2):
            raise TypeError("The degree is not 1 or 2.")
        return self if exponent == 1 else self * self


def quadratic_forms(
    terms: Sequence[FormulaTerm], columns: Sequence[int], centre: Floats
) -> list[QuadraticForm] | None:
    """The terms in these columns, about a centre that has all the axes; None unless all are such forms."""
    formula = Formula(terms)
    functions = {term.function for term in formula.steps if term.function}
    if not functions <= _POLYNOMIAL_FUNCTIONS or len(formula.steps) > _MAX_STEPS:
        return None
    places = {column: place for place, column in enumerate(columns)}
    try:
        values = formula.values_of_steps(
            lambda column: _Polynomial({(): centre[column], (places[column],): 1})
        )
    except TypeError:
        return None
    polynomials = [_Polynomial.of(values[term]) for term in terms]
    if not all(np.isfinite(list(each.coefficients.values())).all() for each in polynomials):
        return None
    return [_form(each, len(columns)) for each in polynomials]


def _form(polynomial: _Polynomial, size: int) -> QuadraticForm:
    gradient, matrix = np.zeros(size), None
    for places, coefficient in polynomial.coefficients.items():
        if len(places) == 1:
            gradient[places] = coefficient
        elif len(places) == 2 and coefficient:
            matrix = np.zeros((size, size)) if matrix is None else matrix
            matrix[places] += coefficient / 2
            matrix[places[::-1]] += coefficient / 2
    return QuadraticForm(float(polynomial.coefficients[()]), gradient, matrix)
