"""How heavy the tail of a set of importance weights is.

The diagnostic is that of Vehtari, Simpson, Gelman, Yao and Gabry, "Pareto smoothed importance sampling".
Weights of shape k have 1/k moments, and above 0.7 no practical number of draws gives a reliable average.
"""

import math

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.logspace import softmax

_MIN_TAIL = 5
_PRIOR_DRAWS, _PRIOR_SHAPE = 10, 0.5  # The paper's weak prior, which steadies the estimate from a short tail.
_MAX_SHAPE = 0.7


def tail_length(size: int) -> int:
    """How many of the largest weights the paper fits."""
    return math.ceil(min(size / 5, 3 * math.sqrt(size)))


def shape_limit(size: int) -> float:
    """The largest k that this many draws can cope with."""
    return min(1 - 1 / math.log10(max(size, 11)), _MAX_SHAPE)


def pareto_shape(weights: Floats, length: int | None = None) -> float:
    """The shape k of a generalised Pareto distribution fitted to the `length` largest weights.

    It is NaN if too few of them differ.

    >>> weights = np.random.default_rng(0).pareto(2.0, 100_000)
    >>> round(pareto_shape(weights), 1)
    0.5
    """
    length = min(length or tail_length(len(weights)), len(weights) - 1)
    if length < _MIN_TAIL:
        return math.nan
    largest = np.sort(np.partition(weights, -length - 1)[-length - 1 :])
    excess = (largest[1:] - largest[0]) / largest[-1]
    excess = excess[excess > 0]
    if len(excess) < _MIN_TAIL:
        return math.nan
    return (len(excess) * _fitted_shape(excess) + _PRIOR_DRAWS * _PRIOR_SHAPE) / (len(excess) + _PRIOR_DRAWS)


def _fitted_shape(excess: Floats) -> float:
    """Zhang and Stephens's (2009) estimate: θ = −k/σ averaged over their grid, by its profile likelihood."""
    size = len(excess)
    nodes = 30 + math.isqrt(size)
    quartile = max(excess[int(size / 4 + 0.5) - 1], np.finfo(float).tiny ** 0.5)
    thetas = 1 / excess[-1] + (1 - np.sqrt(nodes / (np.arange(1, nodes + 1) - 0.5))) / (3 * quartile)
    with np.errstate(all="ignore"):
        shapes = np.log1p(-thetas[:, None] * excess).mean(axis=1)
        log_likelihood = np.nan_to_num(size * (np.log(-thetas / shapes) - shapes - 1), nan=-np.inf)
    theta = softmax(log_likelihood).shares @ thetas
    return float(np.log1p(-theta * excess).mean())
