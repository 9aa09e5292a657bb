"""A number of sigma: exact for normals, and otherwise from a tail's mass and its Monte Carlo error.

With Δ the difference of a draw from each posterior, p is the probability of a Δ whose density is below that
at Δ = 0. Sigma is where the two tails of a normal hold p.
"""

import math
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.shared.draws import BLOCKS, Frame
from posterior_skills.stats.significance import log_p_of_chi_square, sigma_of_log_p, sigma_per_log_p

_MAX_RELATIVE_ERROR = 0.5  # A tail that is known less well rests on under four draws.
_MIN_TAIL = 1e-11  # Smaller masses are lost in the rounding of a Fourier transform.
_ERRORS_IN_LIMIT = 2


class Significance(NamedTuple):
    """A number of sigma.

    Attributes
    ----------
    error
        Its Monte Carlo error: zero if it is exact, and NaN for a limit.
    is_lower_limit
        Whether the draws do not reach as far as Δ = 0, so that the true number is larger.
    """

    sigma: float
    error: float = 0.0
    is_lower_limit: bool = False

    def statement(self) -> str | None:
        """As it is to be quoted. A limit is rounded down, and an error up.

        >>> Significance(2.345, 0.121).statement(), Significance(4.38, math.nan, True).statement()
        ('2.3 ± 0.2 sigma', '> 4.3 sigma')
        """
        if math.isnan(self.sigma):
            return None
        if self.is_lower_limit:
            return f"> {math.floor(10 * self.sigma) / 10:.1f} sigma"
        if not self.error:
            return f"{self.sigma:.2f} sigma"
        decimals = 1 if self.error > 0.09 else 2
        error = math.ceil(self.error * 10**decimals) / 10**decimals
        return f"{self.sigma:.{decimals}f} ± {error:.{decimals}f} sigma"


def normal_sigma(mean: Floats, cov: Floats) -> float:
    """The exact number of sigma for a difference that is normal.

    >>> round(normal_sigma(np.array([3.0]), np.array([[4.0]])), 12)
    1.5
    """
    chi_square = float(np.square(Frame.of(mean, cov).whitened(np.zeros((len(mean), 1)))).sum())
    if len(mean) == 1:
        return math.sqrt(chi_square)
    return sigma_of_log_p(log_p_of_chi_square(chi_square, len(mean)))


def jackknife_error(replicates: Floats, inflation: float) -> Floats:
    """The standard error, from an estimate made without each of the blocks in turn, (`BLOCKS`, ...)."""
    return np.asarray(np.sqrt(inflation * (BLOCKS - 1) * replicates.var(axis=0)))


def is_within_reach(tail: Floats | float, error: Floats | float) -> np.ndarray:
    """Whether enough draws lie in a tail to measure it."""
    return np.asarray((tail > _MIN_TAIL) & (error <= _MAX_RELATIVE_ERROR * tail))


def measured(tail: float, error: float) -> Significance:
    """The number of sigma of a tail that is within reach."""
    sigma = sigma_of_log_p(math.log(tail))
    return Significance(sigma, error / tail * sigma_per_log_p(sigma))


def lower_limit(tails: Floats, errors: Floats, at_zero: float) -> Significance:
    """What the smallest measurable of ever larger tails allows, given that the one at Δ = 0 is not."""
    usable = np.flatnonzero(is_within_reach(tails, errors) & (tails >= at_zero))
    largest = tails[usable[0]] + _ERRORS_IN_LIMIT * errors[usable[0]] if usable.size else 1.0
    return Significance(sigma_of_log_p(math.log(largest)), math.nan, is_lower_limit=True)


def least_error(sigma: float, shares: Floats, sizes: Floats) -> float:
    """The error for normal draws, from their means and widths. Each side has a share of Δ's variance."""
    return float(np.sqrt(((shares + np.square(sigma * shares) / 2) / sizes).sum()))
