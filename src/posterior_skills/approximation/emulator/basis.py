"""Functions of one parameter that are orthonormal over the simulations."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from posterior_skills.aliases import Floats

# Polynomials suit smooth dependence. Beyond this degree cosines follow, which resolve the range evenly.
MAX_DEGREE = 12
FIRST_COSINE = 7  # In half-periods over the range. The polynomials span the slower ones.
# Standard deviations. A uniform parameter spans 3.5; one that spans more has tails, which the cosines skip.
TAILED_RANGE, TAIL_SOFTENING = 5.0, 2.0
# A function is left out if those before it leave under this share of its mean square. That ends the
# polynomials of a parameter with few values.
MIN_NEW_SHARE = 1e-7


@dataclass(frozen=True)
class AxisBasis:
    """Combinations of Legendre polynomials and cosines on a range. The first is the constant one.

    Attributes
    ----------
    ends
        The least and greatest simulated value. The functions are constant beyond them.
    combinations
        Shape (functions, polynomials and cosines).
    """

    ends: Floats
    combinations: Floats

    def __call__(self, values: Floats) -> Floats:
        """Every function at values (n,), as float32 (functions, n)."""
        if len(self) == 1:
            return np.ones((1, len(values)), np.float32)
        elementary = _elementary(values, self.ends, self.combinations.shape[1])
        return (self.combinations @ elementary).astype(np.float32)

    def __len__(self) -> int:
        return len(self.combinations)

    def rotated(self, rotation: Floats) -> "AxisBasis":
        """The basis with the first functions after the constant replaced by these mixtures of them."""
        combinations, mixed = self.combinations.copy(), slice(1, 1 + len(rotation))
        combinations[mixed] = rotation @ combinations[mixed]
        return replace(self, combinations=combinations)

    def truncated(self, count: int) -> "AxisBasis":
        """The first so many functions, which are then quicker to evaluate."""
        combinations = self.combinations[:count]
        needed = np.flatnonzero(combinations.any(axis=0))[-1] + 1
        return replace(self, combinations=combinations[:, :needed])


def fit_basis(values: Floats, size: int) -> AxisBasis:
    """Orthonormalise the first `size` elementary functions in turn, so a larger basis extends this one."""
    ends = np.array([values.min(), values.max()], float)
    if ends[0] == ends[1]:
        return AxisBasis(ends + np.array([-1, 1]), np.ones((1, 1)))
    elementary = _elementary(values, ends, size)
    products = elementary @ elementary.T / len(values)
    combinations = np.empty((0, size))
    for index, function in enumerate(np.eye(size)):
        for _ in range(2):  # Gram-Schmidt is exact to rounding if it is done twice.
            function = function - (combinations @ (products @ function)) @ combinations
        mean_square = function @ products @ function
        if mean_square > MIN_NEW_SHARE * products[index, index]:
            combinations = np.vstack([combinations, function / mean_square**0.5])
    return AxisBasis(ends, combinations)


@cache
def _legendre(degree: int) -> Floats:
    """Each polynomial's coefficients. Powers themselves are too alike to be orthonormalised."""
    coefficients = np.eye(degree + 1)
    for order in range(2, degree + 1):  # Bonnet's recursion.
        raised = np.roll(coefficients[order - 1], 1)
        coefficients[order] = ((2 * order - 1) * raised - (order - 1) * coefficients[order - 2]) / order
    return coefficients


def _elementary(values: Floats, ends: Floats, size: int) -> Floats:
    low, high = ends
    values = np.minimum(np.maximum(values, low, dtype=float), high)
    functions, degree = np.ones((size, len(values))), min(size - 1, MAX_DEGREE)
    centred = (values - (low + high) / 2) * (2 / (high - low))
    for power in range(degree):
        np.multiply(functions[power], centred, out=functions[power + 1])
    functions[: degree + 1] = _legendre(degree) @ functions[: degree + 1]
    if size > degree + 1:
        if high - low > TAILED_RANGE:
            values, (low, high) = np.tanh(values / TAIL_SOFTENING), np.tanh(ends / TAIL_SOFTENING)
        angles = np.pi * (values - low) / (high - low)
        # cos (k + 1)a = 2 cos a cos ka − cos (k − 1)a, which is quicker than a cosine for each.
        step, previous = 2 * np.cos(angles), np.cos((FIRST_COSINE - 1) * angles)
        functions[degree + 1] = np.cos(FIRST_COSINE * angles)
        for row in range(degree + 1, size - 1):
            np.subtract(step * functions[row], previous, out=functions[row + 1])
            previous = functions[row]
    return functions
