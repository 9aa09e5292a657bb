"""Ridge regression whose penalty is chosen by generalised cross-validation."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats

PENALTIES = np.logspace(-7, 2, 28)  # Per simulation; three to a decade.
# Counting each fitted parameter a little over once guards against too small a penalty.
FREEDOM_INFLATION = 1.2
MAX_LEVERAGE = 0.9  # Keeps a lone outlier's leave-one-out residual finite.
MAX_REWEIGHTINGS, CONVERGED_SPREAD = 6, 0.9  # They end once no spread falls below this share of the last.
T_FREEDOM = 2
FAR_BETTER = 0.5
LINE_ROWS, MIN_LINE_CORRELATION, MAX_LINES, INPUTS_PER_LINE = 400, 0.6, 12, 4
NORMAL_MEDIAN_MAGNITUDE = 0.6745
MIN_SPREAD_SHARE = 0.002  # Of the plain standard deviation. Most residuals of a discrete value may vanish.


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


def ridge(inputs: Floats, values: Floats, weights: Floats | None = None) -> RidgeFit:
    """Regress values (d, n) on standardised inputs (m, n), with one penalty for all the values.

    Any weights (n,) have a mean of one.
    """
    count = inputs.shape[1]
    weights = np.ones(count) if weights is None else weights
    input_means, value_means = inputs @ weights / count, values @ weights / count
    roots = np.sqrt(weights)
    inputs, values = (inputs - input_means[:, None]) * roots, (values - value_means[:, None]) * roots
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
    leverage = np.minimum(weights / count + inverse @ components**2, MAX_LEVERAGE)
    coefficients = np.column_stack([slopes, value_means - slopes @ input_means])
    return RidgeFit(coefficients, (values - slopes @ inputs) / (roots * (1 - leverage)))


def robust_ridge(inputs: Floats, values: Floats) -> RidgeFit:
    """The same for errors that follow a multivariate t, so that it fits the many and ignores the few.

    That matters where an input, such as the place of a peak, is nearly exact but sometimes wholly wrong.
    """
    fit, single = ridge(inputs, values), single_input_residuals(inputs, values)
    # Least squares may ignore such an input altogether, and the weights would then never find it.
    far_better = robust_spreads(single) < FAR_BETTER * robust_spreads(fit.residuals)
    fit.residuals[far_better] = single[far_better]
    for reweighting in range(MAX_REWEIGHTINGS):
        spreads = robust_spreads(fit.residuals)
        fit = ridge(inputs, values, inlier_weights(fit.residuals))
        if (robust_spreads(fit.residuals) / spreads).min() > CONVERGED_SPREAD and (
            reweighting or not far_better.any()
        ):
            break
    return fit


def single_input_residuals(inputs: Floats, values: Floats) -> Floats:
    """Each value's residuals (d, n) from the best robust line through one input; else from its mean."""
    inputs, values = (each - each.mean(axis=1, keepdims=True, dtype=float) for each in (inputs, values))
    x, y = inputs[:, :LINE_ROWS], values[:, :LINE_ROWS]
    correlations = np.abs(y @ x.T) / (np.outer(np.linalg.norm(y, axis=1), np.linalg.norm(x, axis=1)) + 1e-30)
    residuals: Floats = values.copy()
    for row in np.flatnonzero(correlations.max(axis=1) > MIN_LINE_CORRELATION)[:MAX_LINES]:
        tried = np.argsort(-correlations[row])[:INPUTS_PER_LINE]
        candidates, weights = x[tried], np.ones((len(tried), x.shape[1]))
        for _ in range(MAX_REWEIGHTINGS):
            weights /= weights.sum(axis=1, keepdims=True)
            centres, levels = np.vecdot(weights, candidates)[:, None], (weights @ y[row])[:, None]
            weighted = weights * (candidates - centres)
            slopes = (weighted @ y[row] / (np.vecdot(weighted, candidates) + 1e-30))[:, None]
            errors = y[row] - levels - slopes * (candidates - centres)
            spreads = robust_spreads(errors)
            weights = 1 / (T_FREEDOM + (errors / spreads[:, None]) ** 2)
        best = spreads.argmin()
        residuals[row] -= levels[best] + slopes[best] * (inputs[tried[best]] - centres[best])
    return residuals


def robust_spreads(residuals: Floats) -> Floats:
    """The standard deviation of a normal with the median magnitude of each row of residuals (d, n)."""
    spreads: Floats = np.median(np.abs(residuals), axis=1) / NORMAL_MEDIAN_MAGNITUDE
    return spreads.clip(MIN_SPREAD_SHARE * residuals.std(axis=1) + 1e-12, None)


def inlier_weights(residuals: Floats) -> Floats:
    """The weight of each simulation under a multivariate t, scaled to a mean of one."""
    squares = ((residuals / robust_spreads(residuals)[:, None]) ** 2).sum(axis=0)
    weights = 1 / (T_FREEDOM + np.maximum(squares, 2 * len(residuals)))
    scaled: Floats = weights / weights.mean()
    return scaled
