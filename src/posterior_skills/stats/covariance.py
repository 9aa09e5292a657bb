"""Checking and factoring covariance matrices, always on the correlation scale so that units cannot matter."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, listing

# What six significant digits of text, or float32, can do to a correlation.
ROUNDING = 1e-5
_NEGLIGIBLE_REPAIR = 1e-12  # What computing a covariance in double precision does to it.
_MAIN_COMPONENT = 0.2  # Of a direction's largest.
_EPSILON = float(np.finfo(np.float64).eps)


class CheckedCovariance(NamedTuple):
    """A valid covariance, and the largest change to a correlation that it took to make it so."""

    cov: Floats
    repair: float


def standardise(cov: Floats) -> tuple[Floats, Floats]:
    """The standard deviations and the correlation matrix. A fixed axis has a row of zeros."""
    std = np.sqrt(np.diagonal(cov))
    inverse = 1 / np.where(std > 0, std, 1.0)
    with np.errstate(over="ignore"):
        correlation = cov * inverse
        correlation *= inverse[:, None]
    return std, correlation


def check_covariance(cov: Floats, names: Sequence[str]) -> CheckedCovariance:
    """Refuse a finite square matrix that is no covariance; mend, in a copy, what is only rounding."""
    _check_variances(cov, names)
    std, correlation = standardise(cov)
    _check_pairs(correlation, names)
    difference = correlation - correlation.T
    repair = float(difference.max())
    if repair > ROUNDING:
        row, column = divmod(int(difference.argmax()), len(cov))
        message = (
            f"cov is not symmetric: it has {cov[row, column]:.9g} for {names[row]!r} with "
            f"{names[column]!r}, and {cov[column, row]:.9g} the other way round."
        )
        raise InputError(
            "invalid_covariance", message, "Give the whole symmetric matrix, not a factor of it."
        )
    if repair > 0:
        cov, correlation = cov / 2 + cov.T / 2, correlation - difference / 2
    if not is_semidefinite(correlation):
        mended = _nearest_semidefinite(correlation, names)
        repair = max(repair, float(np.abs(mended - correlation).max()))
        cov = mended * np.outer(std, std)
    return CheckedCovariance(cov, repair if repair > _NEGLIGIBLE_REPAIR else 0.0)


def _check_variances(cov: Floats, names: Sequence[str]) -> None:
    variances = np.diagonal(cov)
    if negative := [names[index] for index in np.flatnonzero(variances < 0).tolist()]:
        message = f"cov gives {listing(negative)} a negative variance."
        raise InputError("invalid_covariance", message, "The diagonal must hold squared standard deviations.")
    fixed = np.flatnonzero(variances == 0).tolist()
    if varying := [names[index] for index in fixed if cov[index].any() or cov[:, index].any()]:
        message = f"cov is not positive semidefinite: {listing(varying)} has no variance, but covaries."
        raise InputError("invalid_covariance", message, "Give it its variance, or zero its row and column.")


def _check_pairs(correlation: Floats, names: Sequence[str]) -> None:
    if max(correlation.max(), -correlation.min()) > 1 + ROUNDING:
        row, column = divmod(int(np.abs(correlation).argmax()), len(correlation))
        message = (
            f"cov is not positive semidefinite: it gives {names[row]!r} and {names[column]!r} "
            f"a correlation of {correlation[row, column]:.6g}."
        )
        raise InputError(
            "invalid_covariance", message, "Check that the diagonal holds variances, not errors."
        )


def is_semidefinite(correlation: Floats) -> bool:
    """Whether no eigenvalue is below −100·d·ε. Cholesky decides it several times faster than eigenvalues."""
    shifted = correlation.copy()
    shifted.flat[:: len(shifted) + 1] += 100 * len(shifted) * _EPSILON
    try:
        np.linalg.cholesky(shifted.T)
    except np.linalg.LinAlgError:
        return False
    return True


def _nearest_semidefinite(correlation: Floats, names: Sequence[str]) -> Floats:
    values, vectors = np.linalg.eigh(correlation)
    if values[0] < -ROUNDING:
        message = (
            f"cov is not positive semidefinite: the correlations of {main_axes(vectors[:, 0], names)} "
            f"contradict each other (least eigenvalue {values[0]:.3g})."
        )
        raise InputError(
            "invalid_covariance", message, "Check those entries, and give them with more digits."
        )
    factor = vectors * np.sqrt(np.maximum(values, 0))
    return standardise(factor @ factor.T)[1]


def main_axes(direction: Floats, names: Sequence[str]) -> str:
    """Name, for a message, the axes that make up most of a direction."""
    large = np.abs(direction) > _MAIN_COMPONENT * np.abs(direction).max()
    return listing(name for name, involved in zip(names, large, strict=True) if involved)


def square_root(cov: Floats) -> Floats:
    """A matrix A with A Aᵀ = cov, accurate in every axis however their scales differ."""
    std, correlation = standardise(cov)
    try:
        factor = np.linalg.cholesky(correlation)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(correlation)
        factor = vectors * np.sqrt(np.maximum(values, 0))
    return np.asarray(factor * std[:, None])
