"""Moments of a normal vector with some entries exponentiated, and back.

With (μ, Σ) the normal's moments, (m, C) those after exponentiating the set A, i, j ∈ A and k ∉ A::

    m_i = exp(μ_i + Σ_ii/2)      C_ij = m_i m_j (exp Σ_ij − 1)      C_ik = m_i Σ_ik
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import InputError, listing
from posterior_skills.stats.covariance import is_semidefinite, main_axes, standardise

_TINY = float(np.finfo(np.float64).tiny)
_NO_SUCH_DISTRIBUTION = "Adapt the draws instead of their moments, or leave the axis in linear space."


class Moments(NamedTuple):
    """A mean (d,) and a covariance (d, d)."""

    mean: Floats
    cov: Floats


def exponentiate(normal: Moments, chosen: Integers, names: Sequence[str]) -> Moments:
    """The exact moments once the `chosen` axes of a normal are exponentiated."""
    mean, cov = normal.mean.copy(), normal.cov.copy()
    block, scale = np.ix_(chosen, chosen), np.ones(len(mean))
    with np.errstate(over="ignore", under="ignore", invalid="ignore"):
        mean[chosen] = scale[chosen] = np.exp(mean[chosen] + cov[chosen, chosen] / 2)
        cov[block] = np.expm1(cov[block])
        cov *= np.outer(scale, scale)
    variance, varied = cov[chosen, chosen], normal.cov[chosen, chosen] > 0
    overflow = ~(np.isfinite(mean[chosen]) & np.isfinite(variance))
    underflow = (mean[chosen] < _TINY) | (varied & (variance < _TINY))
    for code, lost in (("overflow", overflow), ("underflow", underflow)):
        if lost.any():
            culprits = listing(names[index] for index in chosen[lost])
            message = f"In linear space, the mean or variance of {culprits} would {code} a finite float."
            raise InputError(code, message, "Keep it in log space, or convert it to a unit nearer its size.")
    return Moments(mean, cov)


def take_logarithm(moments: Moments, chosen: Integers, names: Sequence[str]) -> Moments:
    """The normal whose `chosen` axes, exponentiated, have these moments; refused if there is none."""
    mean, scale = moments.mean.copy(), np.ones(len(moments.mean))
    if (mean[chosen] <= 0).any():
        culprits = {names[index]: float(mean[index]) for index in chosen if mean[index] <= 0}
        message = f"A log-normal axis needs a positive mean, but we have {listing(culprits.items())}."
        raise InputError("infeasible_moments", message, "Leave the axis in linear space.")
    block = np.ix_(chosen, chosen)
    scale[chosen] = mean[chosen]
    with np.errstate(over="ignore", divide="ignore", invalid="ignore"):
        cov = moments.cov / scale
        cov /= scale[:, None]
        cov[block] = np.log1p(cov[block])
        cov = cov / 2 + cov.T / 2
    if huge := [names[index] for index in chosen if not np.isfinite(cov[index, index])]:
        message = f"The ratio of standard deviation to mean of {listing(huge)} would overflow a finite float."
        raise InputError("overflow", message, _NO_SUCH_DISTRIBUTION)
    correlation = standardise(cov)[1]
    if not np.isfinite(correlation).all() or not is_semidefinite(correlation):
        raise InputError(
            "infeasible_moments", _why_infeasible(moments, cov, chosen, names), _NO_SUCH_DISTRIBUTION
        )
    mean[chosen] = np.log(mean[chosen]) - cov[chosen, chosen] / 2
    return Moments(mean, cov)


def _why_infeasible(moments: Moments, log_cov: Floats, chosen: Integers, names: Sequence[str]) -> str:
    """Name the pair whose correlation no log-normal attains, with the range that one can."""
    std, correlation = standardise(log_cov)
    excess = np.nan_to_num(np.abs(correlation), nan=np.inf)
    np.fill_diagonal(excess, 0)
    if excess.max() <= 1:
        involved = main_axes(np.linalg.eigh(correlation)[1][:, 0], names)
        return (
            f"No joint log-normal has these moments: the correlations of {involved} are each attainable, "
            "but not together (the covariance of the logs is not positive semidefinite)."
        )
    pair = np.array(np.unravel_index(excess.argmax(), excess.shape))
    logged = np.isin(pair, chosen)
    product = np.array([-1, 1]) * std[pair].prod()
    spreads = np.where(logged, np.sqrt(np.expm1(np.where(logged, std[pair] ** 2, 0))), std[pair])
    low, high = (np.expm1(product) if logged.all() else product) / spreads.prod()
    found = standardise(moments.cov)[1][pair[0], pair[1]]
    return (
        f"No joint log-normal has these moments: {names[pair[0]]!r} and {names[pair[1]]!r} have a "
        f"correlation of {found:.4g}, and at their widths only {low:.4g} to {high:.4g} is attainable."
    )
