"""Quantiles."""

import math
from collections.abc import Iterable

import numpy as np

from posterior_skills.aliases import Floats


def normal_quantiles(levels: Iterable[float]) -> Floats:
    """Those of the standard normal distribution, infinite at 0 and 1. This spares the import of SciPy.

    >>> normal_quantiles([0, 0.5, 0.975]).round(2).tolist()
    [-inf, 0.0, 1.96]
    """
    from statistics import NormalDist

    inverse = NormalDist().inv_cdf
    return np.array([inverse(p) if 0 < p < 1 else math.copysign(math.inf, p - 0.5) for p in levels])
