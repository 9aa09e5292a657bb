"""The distribution of one parameter: of draws, of the cells of a grid, or exactly normal or log-normal."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.posterior.axes import LogNormal
from posterior_skills.stats.ordering import sort_rows


class Empirical(NamedTuple):
    """Weighted draws in ascending order; ``below[i]`` is the probability of the first i."""

    values: Floats
    below: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats | None) -> "Empirical":
        """The law of the values that are not NaN."""
        return cls.of_rows(values[None], weights)[0][0]

    @classmethod
    def of_rows(cls, rows: Floats, weights: Floats | None) -> list[tuple["Empirical", Integers]]:
        """The same for each row, with the position of each of the law's values."""
        found, even = [], np.arange(rows.shape[1] + 1) / rows.shape[1] if weights is None else None
        for number, (ascending, order) in enumerate(zip(*sort_rows(rows), strict=True)):
            size = int(ascending.searchsorted(np.nan))
            order = order[:size] - number * rows.shape[1] if number else order[:size]
            if even is not None and size == rows.shape[1]:
                below = even
            else:
                below = np.zeros(size + 1)
                np.cumsum(np.ones(size) if weights is None else weights.take(order), out=below[1:])
                below /= below[-1] or 1.0
            found.append((cls(ascending[:size], below), order))
        return found

    def positions(self, levels: Floats) -> tuple[Integers, Integers]:
        """The first and the last draw that each quantile could be."""
        inner = self.below[1:-1]
        first, last = inner.searchsorted(levels - 1e-12), inner.searchsorted(levels + 1e-12)
        first[levels >= 1], last[levels <= 0] = len(inner), 0
        return first, last

    def quantile(self, levels: Floats) -> Floats:
        """The inverse of the distribution function, averaged where that is flat.

        Scaling the weights changes nothing, and a weight of three is the same as three equal draws.

        >>> Empirical.of(np.array([3.0, 1.0, 2.0]), None).quantile(np.array([0, 0.5, 2 / 3]))
        array([1. , 2. , 2.5])
        """
        first, last = self.positions(levels)
        return np.asarray(self.values[first] + (self.values[last] - self.values[first]) / 2)

    def masses(self, edges: Floats) -> Floats:
        """The probability between neighbouring edges, the outer two included."""
        counts = self.values.searchsorted(edges)
        counts[-1] = self.values.searchsorted(edges[-1], side="right")
        below = self.below[counts]
        return below[1:] - below[:-1]

    def atoms(self) -> tuple[Floats, Floats]:
        """The distinct values and their probabilities."""
        starts = np.flatnonzero(np.diff(self.values, prepend=-np.inf))
        return self.values[starts], np.diff(self.below[starts], append=1.0)


class Cells(NamedTuple):
    """The nodes of a grid, each standing for the cell around it."""

    nodes: Floats
    probabilities: Floats

    @property
    def edges(self) -> Floats:
        """The borders of the cells."""
        middles = (self.nodes[1:] + self.nodes[:-1]) / 2
        return np.concatenate([[2 * self.nodes[0] - middles[0]], middles, [2 * self.nodes[-1] - middles[-1]]])

    @property
    def heights(self) -> Floats:
        """The density at each node."""
        return self.probabilities / np.diff(self.edges)

    def _distribution(self) -> tuple[Floats, Floats]:
        edges = np.clip(self.edges, self.nodes[0], self.nodes[-1])
        return edges, np.concatenate([[0], np.cumsum(self.probabilities)])

    def quantile(self, levels: Floats) -> Floats:
        """Quantiles, with each cell's probability spread evenly over it."""
        edges, below = self._distribution()
        return np.asarray(np.interp(levels, below, edges))

    def masses(self, edges: Floats) -> Floats:
        """The probability between neighbouring edges."""
        return np.diff(np.interp(edges, *self._distribution()))


class Normal(NamedTuple):
    """A normal, or with a link, the exponential of one."""

    mean: float
    std: float
    link: LogNormal | None

    def at(self, scores: Floats) -> Floats:
        """The values at these standard scores."""
        underlying = self.mean + self.std * scores
        return np.exp(underlying) + self.link.offset if self.link else underlying

    def scores(self, values: Floats) -> Floats:
        """The standard scores of these values."""
        with np.errstate(divide="ignore"):
            underlying = np.log(np.maximum(values - self.link.offset, 0)) if self.link else values
        return np.asarray((underlying - self.mean) / self.std)

    def quantile(self, levels: Floats) -> Floats:
        """Exact quantiles."""
        scores = [NormalDist().inv_cdf(p) if 0 < p < 1 else math.inf * (p - 0.5) for p in levels.tolist()]
        return self.at(np.array(scores))

    def masses(self, edges: Floats) -> Floats:
        """The probability between neighbouring edges."""
        return np.diff([math.erf(score / math.sqrt(2)) / 2 for score in self.scores(edges).tolist()])

    def shortest_interval(self, mass: float) -> tuple[float, float]:
        """Its ends have equal density, so their scores lie either side of the mode's, 0 or −σ."""
        mode, cdf = -self.std if self.link else 0.0, NormalDist().cdf
        near, far = 0.0, 10 + abs(mode)
        for _ in range(60):
            reach = (near + far) / 2
            near, far = (reach, far) if cdf(mode + reach) - cdf(mode - reach) < mass else (near, reach)
        low, high = self.at(mode + np.array([-far, far])).tolist()
        return low, high
