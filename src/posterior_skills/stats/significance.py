"""Tail probabilities as numbers of sigma, in logarithms so that none underflows, and without SciPy."""

import math
from collections.abc import Sequence

import numpy as np

from posterior_skills.stats.logspace import HALF_LOG_TWO_PI, log_sum_exp

_MAX_SIGMA_FOR_ERFC = 35  # Beyond about 38, erfc underflows.
_NEWTON_STEPS, _NEWTON_TOLERANCE = 50, 1e-14


def log_p_of_sigma(sigma: float) -> float:
    """The log probability that a standard normal lies farther than `sigma` from zero, on either side.

    >>> round(math.exp(log_p_of_sigma(2.0)), 4)
    0.0455
    """
    if sigma < _MAX_SIGMA_FOR_ERFC:
        return math.log(math.erfc(sigma / math.sqrt(2)))
    # The asymptotic series of Mills's ratio.
    series = 1 - sigma**-2 + 3 * sigma**-4 - 15 * sigma**-6
    return math.log(2 * series / sigma) - sigma**2 / 2 - HALF_LOG_TWO_PI


def sigma_of_log_p(log_p: float) -> float:
    """The inverse of `log_p_of_sigma`.

    >>> round(sigma_of_log_p(log_p_of_sigma(100.0)), 9)
    100.0
    """
    if log_p >= 0:
        return 0.0
    # This start is above the root, from where Newton's method descends a concave function monotonically.
    sigma = math.sqrt(-2 * log_p)
    for _ in range(_NEWTON_STEPS):
        step = (log_p_of_sigma(sigma) - log_p) * sigma_per_log_p(sigma)
        sigma += step
        if abs(step) <= _NEWTON_TOLERANCE * sigma:
            break
    return max(sigma, 0.0)


def sigma_per_log_p(sigma: float) -> float:
    """How fast sigma falls as log p rises: Mills's ratio. It turns p's relative error into sigma's."""
    if sigma >= _MAX_SIGMA_FOR_ERFC:
        return sigma / (sigma**2 + 1)
    return math.exp(log_p_of_sigma(sigma) + sigma**2 / 2 + HALF_LOG_TWO_PI) / 2


def log_p_of_chi_square(value: float, degrees: int) -> float:
    """The log probability that χ² exceeds a value, by the finite sums for whole degrees of freedom.

    >>> round(math.exp(log_p_of_chi_square(7.815, 3)), 4), log_p_of_chi_square(10.0, 2)
    (0.05, -5.0)
    """
    if value <= 0 or not degrees:
        return 0.0
    half = value / 2
    powers = [index + degrees % 2 / 2 for index in range(degrees // 2)]
    terms = [power * math.log(half) - half - math.lgamma(power + 1) for power in powers]
    if degrees % 2:
        terms.append(log_p_of_sigma(math.sqrt(value)))
    return min(float(log_sum_exp(np.array(terms))), 0.0)


def pooled_sigma(sigmas: Sequence[float]) -> float:
    """The significance of several independent tests together, by Fisher's method."""
    total = -2 * sum(map(log_p_of_sigma, sigmas))
    return sigma_of_log_p(log_p_of_chi_square(total, 2 * len(sigmas)))


def sigma_after_trials(sigma: float, trials: int) -> float:
    """What the largest of so many tests is worth, by Bonferroni's correction."""
    return sigma_of_log_p(log_p_of_sigma(sigma) + math.log(trials))
