"""Standard normal numbers to put beside weighted draws, with as little Monte Carlo error as can be had."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Sequence

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.distances import ks_from_uniform
from posterior_skills.stats.moments import covariance
from posterior_skills.stats.weights import kish_size

# Moment matching takes a degree of freedom for each column, and distorts the shape unless it has many times
# as many effective rows. Stratified numbers need only a slight correction. Both were chosen empirically.
_MIN_ROWS_PER_COLUMN = 20
_MIN_STRATIFIED_ROWS_PER_COLUMN = 5
_STRATIFIED_ATTEMPTS = 200  # Random orders to choose from. They are cheap, since the rows are few.
# The mean Kolmogorov-Smirnov distance, 0.87/√n, of the 400 independent draws that a verdict of ok asks for.
_MAX_STRATIFIED_DISTANCE = 0.87 / 400**0.5
_MIN_LEVEL = 1e-15  # Keeps the normal quantile of a row of negligible weight finite.
_MIN_EIGENVALUE = 1e-10  # Relative. Below it, a column only repeats others, as a derived one may.


def standard_noise(width: int, beside: Sequence[Floats], shares: Floats, rng: np.random.Generator) -> Floats:
    """Normal numbers, (n, width), for rows that have these shares of the weight and these other columns.

    Given rows enough, they have exactly zero mean, unit covariance and no correlation with the other
    columns, so that joining leaves a Gaussian's moments as they were.
    """
    noise = rng.standard_normal((len(shares), width))
    if kish_size(shares) < _MIN_ROWS_PER_COLUMN * _column_count(width, beside):
        return noise
    return _moment_matched(noise, _regressors(beside, shares), shares)


def stratified_noise(
    width: int, beside: Sequence[Floats], shares: Floats, rng: np.random.Generator
) -> Floats | None:
    """As `standard_noise`, for the few rows of a grid; None if they cannot carry a normal distribution.

    As in a Latin hypercube, each column gives every row its own slice of the probability, in the order that
    correlates least with the columns before. The result is then tested against the normal distribution.
    """
    from scipy.special import ndtr

    if kish_size(shares) < _MIN_STRATIFIED_ROWS_PER_COLUMN * _column_count(width, beside):
        return None
    columns: list[Floats] = []
    for _ in range(width):
        earlier = _regressors([*beside, *(column[:, None] for column in columns)], shares)
        earlier /= np.sqrt(np.maximum(shares @ np.square(earlier), np.finfo(float).tiny))
        attempts = (_stratified_column(shares, rng) for _ in range(_STRATIFIED_ATTEMPTS))
        columns.append(min(attempts, key=lambda column: np.abs((shares * column) @ earlier).max()))
    noise = _moment_matched(np.column_stack(columns), _regressors(beside, shares), shares)
    distance = max(ks_from_uniform(ndtr(column), shares) for column in noise.T)
    return noise if distance <= _MAX_STRATIFIED_DISTANCE else None


def _stratified_column(shares: Floats, rng: np.random.Generator) -> Floats:
    from scipy.special import ndtri

    order, levels = rng.permutation(len(shares)), np.empty(len(shares))
    levels[order] = np.cumsum(shares[order]) - shares[order] / 2
    return np.asarray(ndtri(np.clip(levels, _MIN_LEVEL, 1 - _MIN_LEVEL)))


def _column_count(width: int, beside: Sequence[Floats]) -> int:
    """The noise, the other columns, and a constant for the mean."""
    return width + sum(columns.shape[1] for columns in beside) + 1


def _regressors(beside: Sequence[Floats], shares: Floats) -> Floats:
    """A constant, and the columns centred and scaled to at most 1. One with missing values becomes zero."""
    # Each column is in one piece, which makes its extremes several times quicker to find.
    regressors = np.ones((len(shares), _column_count(0, beside)), order="F")
    start = 1
    for columns in beside:
        stop = start + columns.shape[1]
        np.subtract(columns, shares @ columns, out=regressors[:, start:stop])
        start = stop
    largest = np.maximum(regressors.max(axis=0), -regressors.min(axis=0))
    regressors /= np.maximum(largest, np.finfo(float).tiny)
    regressors[:, np.isnan(largest)] = 0
    return regressors


def _moment_matched(noise: Floats, regressors: Floats, shares: Floats) -> Floats:
    """The residuals of the noise's weighted regression on the regressors, whitened."""
    products = covariance(regressors, shares, mean=np.zeros(regressors.shape[1]))
    std, correlation = standardise(products)
    inverse_std = 1 / np.where(std > 0, std, np.inf)[:, None]
    inverse_correlation = np.linalg.pinv(correlation, rcond=_MIN_EIGENVALUE, hermitian=True)
    with_noise = regressors.T @ (noise * shares[:, None])
    coefficients = inverse_std * (inverse_correlation @ (inverse_std * with_noise))
    residuals = noise - regressors @ coefficients
    factor = np.linalg.cholesky((residuals.T * shares) @ residuals)
    return np.asarray(residuals @ np.linalg.inv(factor).T)
