"""Ridge regression whose penalty is chosen by generalised cross-validation."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats

PENALTIES = np.logspace(-7, 2, 28)  # Per simulation; three to a decade.
# Counting each fitted parameter a little over once guards against too small a penalty.
FREEDOM_INFLATION = 1.2
MAX_LEVERAGE = 0.9  # Keeps a lone outlier's leave-one-out residual finite.


class RidgeFit(NamedTuple):
    """A linear regression of d values on m inputs.

    Attributes
    ----------
    coefficients
        Shape (d, m + 1), the intercept last.
    residuals
        Shape (d, n). Each is the error of the fit made without that simulation, so it is not flattered.
    """

    coefficients: Floats
    residuals: Floats


def ridge(inputs: Floats, values: Floats) -> RidgeFit:
    """Regress values (d, n) on standardised inputs (m, n), with one penalty for all the values."""
    count = inputs.shape[1]
    input_means, value_means = inputs.mean(axis=1, dtype=float), values.mean(axis=1, dtype=float)
    inputs, values = inputs - input_means[:, None], values - value_means[:, None]
    # In the inputs' principal components, a penalty only rescales each coefficient.
    eigenvalues, eigenvectors = np.linalg.eigh(inputs @ inputs.T)
    components = eigenvectors.T @ inputs
    cross_products = values @ components.T
    inverses = 1 / (np.maximum(eigenvalues, 0) + count * PENALTIES[:, None])

    # The criterion is the residual sum of squares over the squared degrees of freedom that are left (Golub,
    # Heath and Wahba 1979). There is a row for each penalty; the floors keep an exact fit's logarithm finite.
    total_squares = (values**2).sum(axis=1)
    explained = (2 * inverses - eigenvalues * inverses**2) @ cross_products.T**2
    residual_squares = np.maximum(total_squares - explained, 1e-9 * total_squares + 1e-30)
    freedom = np.maximum(count - 1 - FREEDOM_INFLATION * (eigenvalues * inverses).sum(axis=1), 1e-9)
    log_criteria = np.log(residual_squares).mean(axis=1) - 2 * np.log(freedom)
    inverse = inverses[np.argmin(log_criteria)]

    slopes = (cross_products * inverse) @ eigenvectors.T
    leverage = np.minimum(1 / count + inverse @ components**2, MAX_LEVERAGE)
    coefficients = np.column_stack([slopes, value_means - slopes @ input_means])
    return RidgeFit(coefficients, (values - slopes @ inputs) / (1 - leverage))
