"""Standard normal numbers to put beside weighted draws, with as little Monte Carlo error as can be had."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Sequence

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.moments import covariance
from posterior_skills.stats.weights import kish_size

# Moment matching takes a degree of freedom for each column, and distorts the shape unless it has many times
# as many effective rows. The factor was chosen empirically.
_MIN_ROWS_PER_COLUMN = 20
_MIN_EIGENVALUE = 1e-10  # Relative. Below it, a column only repeats others, as a derived one may.


def standard_noise(width: int, beside: Sequence[Floats], weights: Floats, rng: np.random.Generator) -> Floats:
    """Normal numbers, (n, width), for rows with these normalised weights and these other columns.

    Given rows enough, they have exactly zero mean, unit covariance and no correlation with the other
    columns, so that joining leaves a Gaussian's moments as they were.
    """
    noise = rng.standard_normal((len(weights), width))
    if kish_size(weights) < _MIN_ROWS_PER_COLUMN * _column_count(width, beside):
        return noise
    return _moment_matched(noise, _regressors(beside, weights), weights)


def _column_count(width: int, beside: Sequence[Floats]) -> int:
    """The noise, the other columns, and a constant for the mean."""
    return width + sum(columns.shape[1] for columns in beside) + 1


def _regressors(beside: Sequence[Floats], weights: Floats) -> Floats:
    """A constant, and the columns centred and scaled to at most 1. One with missing values becomes zero."""
    # Each column is contiguous in memory, which makes its extremes several times quicker to find.
    regressors = np.ones((len(weights), _column_count(0, beside)), order="F")
    start = 1
    for columns in beside:
        stop = start + columns.shape[1]
        np.subtract(columns, weights @ columns, out=regressors[:, start:stop])
        start = stop
    largest = np.maximum(regressors.max(axis=0), -regressors.min(axis=0))
    regressors /= np.maximum(largest, np.finfo(float).tiny)
    regressors[:, ~np.isfinite(largest)] = 0
    return regressors


def _moment_matched(noise: Floats, regressors: Floats, weights: Floats) -> Floats:
    """The residuals of the noise's weighted regression on the regressors, whitened."""
    products = covariance(regressors, weights, mean=np.zeros(regressors.shape[1]))
    std, correlation = standardise(products)
    inverse_std = 1 / np.where(std > 0, std, np.inf)[:, None]
    inverse_correlation = np.linalg.pinv(correlation, rcond=_MIN_EIGENVALUE, hermitian=True)
    with_noise = regressors.T @ (noise * weights[:, None])
    coefficients = inverse_std * (inverse_correlation @ (inverse_std * with_noise))
    residuals = noise - regressors @ coefficients
    factor = np.linalg.cholesky((residuals.T * weights) @ residuals)
    return np.asarray(residuals @ np.linalg.inv(factor).T)
