"""Weighted least squares on polynomials of a few whitened variables."""

import math
from itertools import combinations_with_replacement

import numpy as np

from posterior_skills.aliases import Floats

MAX_TERMS = 220  # A quartic in six variables, or a quadratic in nineteen.
_RIDGE = 1e-13  # Relative. Terms may repeat each other, as the powers of a variable with two values do.


def term_count(variables: int, degree: int) -> int:
    """How many terms a polynomial has."""
    return math.comb(variables + degree, degree)


def polynomial_terms(points: Floats, degree: int) -> Floats:
    """Every product of up to `degree` variables, (terms, n), the lower degrees first.

    >>> polynomial_terms(np.array([[2.0], [3.0]]), 2).ravel().tolist()
    [1.0, 2.0, 3.0, 4.0, 6.0, 9.0]
    """
    terms: dict[tuple[int, ...], Floats] = {(): np.ones(points.shape[1])}
    for order in range(1, degree + 1):
        for factors in combinations_with_replacement(range(len(points)), order):
            terms[factors] = terms[factors[:-1]] * points[factors[-1]]
    return np.array(list(terms.values()))


def least_squares(terms: Floats, targets: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The coefficients, (m, terms), that fit targets, (m, n), and the mean squared residual of each."""
    weighted = terms * weights
    products = weighted @ terms.T
    products[np.diag_indices_from(products)] *= 1 + _RIDGE
    products[np.diag_indices_from(products)] += np.finfo(float).tiny
    coefficients = np.linalg.solve(products, weighted @ targets.T).T
    return coefficients, np.square(targets - coefficients @ terms) @ weights
