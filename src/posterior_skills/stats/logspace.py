"""Sums of numbers that are known by their logarithms."""

import math
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats

HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)

# Terms this far below the largest cannot change the sum. Smaller shares would become subnormal numbers in
# later products, which are slow.
_LOWEST_SINGLE, _LOWEST_DOUBLE = -40.0, -300.0


class Softmax(NamedTuple):
    """log Σ exp(terms), and each term's share of that sum."""

    log_total: Floats
    shares: Floats


def softmax(terms: Floats, axis: int = 0) -> Softmax:
    """Normalise log terms along an axis. At least one must be finite, and no share is exactly zero.

    >>> softmax(np.log([1.0, 3.0])).shares.round(2).tolist()
    [0.25, 0.75]
    """
    peak = terms.max(axis=axis, keepdims=True)
    shares = terms - peak
    np.maximum(shares, _LOWEST_SINGLE if shares.dtype == np.float32 else _LOWEST_DOUBLE, out=shares)
    np.exp(shares, out=shares)
    total = shares.sum(axis=axis, keepdims=True)
    shares /= total
    return Softmax((peak + np.log(total)).squeeze(axis), shares)


def log_sum_exp(terms: Floats, axis: int = 0) -> Floats:
    """log Σ exp(terms) along an axis; −∞ where all the terms are.

    >>> log_sum_exp(np.array([[0.0, -np.inf], [-np.inf, -np.inf]])).tolist()
    [0.0, -inf]
    """
    with np.errstate(invalid="ignore"):
        total = softmax(terms, axis).log_total
    return np.where(np.isneginf(terms.max(axis=axis)), -np.inf, total)
