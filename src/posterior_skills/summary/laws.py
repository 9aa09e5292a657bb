"""The distribution of one parameter: of draws, of the cells of a grid, or exactly normal or log-normal."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.documents.axes import LogNormal
from posterior_skills.documents.ordering import sort_rows


class Empirical(NamedTuple):
    """Weighted draws in ascending order; ``below[i]`` is the probability of the first i."""

    values: Floats
    below: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats | None) -> tuple["Empirical", Integers]:
        """The law of the values that are not NaN, and the rows that it holds, in its order."""
        (ascending,), (order,) = sort_rows(values[None])
        size = int(np.searchsorted(ascending, np.nan))
        if weights is None:
            below = np.arange(size + 1.0)
        else:
            below = np.zeros(size + 1)
            np.cumsum(weights.take(order[:size]), out=below[1:])
        below /= below[-1] or 1.0
        return cls(ascending[:size], below), order[:size]

    def positions(self, levels: Floats) -> tuple[Integers, Integers]:
        """The first and the last draw that each quantile could be."""
        first, last = (np.searchsorted(self.below[1:-1], levels + slack) for slack in (-1e-12, 1e-12))
        return np.where(levels >= 1, last, first), np.where(levels <= 0, first, last)

    def quantile(self, levels: Floats) -> Floats:
        """The inverse of the distribution function, averaged where that is flat.

        Scaling the weights changes nothing, and a weight of three is the same as three equal draws.

        >>> Empirical.of(np.array([3.0, 1.0, 2.0]), None)[0].quantile(np.array([0, 0.5, 2 / 3]))
        array([1. , 2. , 2.5])
        """
        first, last = self.positions(levels)
        return np.asarray(self.values[first] + (self.values[last] - self.values[first]) / 2)

    def masses(self, edges: Floats) -> Floats:
        """The probability between neighbouring edges, the outer two included."""
        counts = np.searchsorted(self.values, edges)
        counts[-1] = np.searchsorted(self.values, edges[-1], side="right")
        return np.diff(self.below[counts])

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
