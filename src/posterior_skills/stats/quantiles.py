"""Quantiles."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.stats.ordering import sort_rows

_LEVEL_ROUNDING = 1e-12  # A level this near a step of the distribution function counts as on it.


def normal_quantiles(levels: Iterable[float]) -> Floats:
    """Those of the standard normal distribution, infinite at 0 and 1. This spares the import of SciPy.

    >>> normal_quantiles([0, 0.5, 0.975]).round(2).tolist()
    [-inf, 0.0, 1.96]
    """
    from statistics import NormalDist

    inverse = NormalDist().inv_cdf
    return np.array([inverse(p) if 0 < p < 1 else math.copysign(math.inf, p - 0.5) for p in levels])


def weighted_quantiles(values: Floats, weights: Floats | None, levels: Sequence[float] | Floats) -> Floats:
    """The quantiles of the values that are not NaN, as `EmpiricalDistribution.quantiles` defines them.

    >>> weighted_quantiles(np.array([3.0, 1.0, 2.0]), None, [0, 0.5, 2 / 3])
    array([1. , 2. , 2.5])
    """
    (distribution,) = empirical_distributions(values[None], weights)
    return distribution.quantiles(np.asarray(levels, dtype=float))


class EmpiricalDistribution(NamedTuple):
    """The distribution of n weighted draws.

    Attributes
    ----------
    values
        The draws in ascending order, (n,).
    cumulative
        The probability of the first i of them, (n + 1,).
    positions
        Where each was before sorting, (n,).
    """

    values: Floats
    cumulative: Floats
    positions: Integers

    def quantiles(self, levels: Floats) -> Floats:
        """The inverse of the distribution function, averaged where that is flat.

        Scaling the weights changes nothing, and a weight of three is the same as three equal draws.
        """
        first, last = self._ranks(levels)
        lower, upper = self.values[first], self.values[last]
        if np.isfinite(self.values[0]) and np.isfinite(self.values[-1]):
            return np.asarray(lower + (upper - lower) / 2)
        return np.asarray(lower / 2 + np.where(np.isinf(lower), lower, upper) / 2)

    def quantile_positions(self, levels: Floats) -> Integers:
        """Where the draw at each quantile was before sorting; the lower one, if it lies between two."""
        first, _ = self._ranks(levels)
        return self.positions[first]

    def _ranks(self, levels: Floats) -> tuple[Integers, Integers]:
        """The first and the last draw that each quantile could be."""
        steps = self.cumulative[1:-1]
        first = steps.searchsorted(levels - _LEVEL_ROUNDING)
        last = steps.searchsorted(levels + _LEVEL_ROUNDING)
        first[levels >= 1] = len(steps)
        last[levels <= 0] = 0
        return first, last

    def masses(self, edges: Floats) -> Floats:
        """The probability between neighbouring edges, the outer two included."""
        counts = self.values.searchsorted(edges)
        counts[-1] = self.values.searchsorted(edges[-1], side="right")
        below = self.cumulative[counts]
        return below[1:] - below[:-1]

    def distinct_values(self) -> tuple[Floats, Floats]:
        """The distinct values and their probabilities."""
        starts = np.flatnonzero(np.diff(self.values, prepend=-np.inf))
        return self.values[starts], np.diff(self.cumulative[starts], append=1.0)


def empirical_distributions(columns: Floats, weights: Floats | None) -> list[EmpiricalDistribution]:
    """The distribution of each of d quantities, (d, n), over the draws where it is not NaN."""
    size = columns.shape[1]
    even_steps = np.arange(size + 1) / size if weights is None else None
    distributions = []
    for index, (ascending, flat_positions) in enumerate(zip(*sort_rows(columns), strict=True)):
        present = int(ascending.searchsorted(np.nan))
        positions = flat_positions[:present]
        if index:
            positions -= index * size
        if even_steps is not None and present == size:
            cumulative = even_steps
        else:
            cumulative = np.zeros(present + 1)
            np.cumsum(np.ones(present) if weights is None else weights.take(positions), out=cumulative[1:])
            cumulative /= cumulative[-1] or 1.0
        distributions.append(EmpiricalDistribution(ascending[:present], cumulative, positions))
    return distributions


def chi_square_quantile(level: float, degrees: float) -> float:
    """By Wilson and Hilferty's approximation, that the cube root of χ² is normal.

    >>> round(chi_square_quantile(0.99, 7), 1)
    18.5
    """
    variance = 2 / (9 * degrees)
    return float(degrees * (1 - variance + normal_quantiles([level])[0] * math.sqrt(variance)) ** 3)
