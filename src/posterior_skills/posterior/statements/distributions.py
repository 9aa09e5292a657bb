"""The distribution of one parameter where it is known exactly: on a grid, or as a normal or log-normal."""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.posterior.axes import LogNormal
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.stats.quantiles import EmpiricalDistribution, normal_quantiles

_BISECTIONS = 60  # Enough to exhaust the digits of a float.
_MAX_SCORE = 10  # No probability that a float can tell from 1 needs a wider interval.


def normal_cdf(score: float) -> float:
    """The distribution function of the standard normal."""
    return (1 + math.erf(score / math.sqrt(2))) / 2


def cell_edges(nodes: Floats) -> Floats:
    """The borders of the cells round a grid's nodes. The outer nodes lie in the middle of theirs.

    >>> cell_edges(np.array([0.0, 1.0, 3.0]))
    array([-0.5,  0.5,  2. ,  4. ])
    """
    middles = (nodes[1:] + nodes[:-1]) / 2
    return np.concatenate([[2 * nodes[0] - middles[0]], middles, [2 * nodes[-1] - middles[-1]]])


class GridDistribution(NamedTuple):
    """The nodes of a grid, each with the probability of the cell around it."""

    nodes: Floats
    probabilities: Floats

    @property
    def densities(self) -> Floats:
        """The density at each node."""
        return self.probabilities / np.diff(cell_edges(self.nodes))

    def _distribution_function(self) -> tuple[Floats, Floats]:
        edges = np.clip(cell_edges(self.nodes), self.nodes[0], self.nodes[-1])
        return edges, np.concatenate([[0], np.cumsum(self.probabilities)])

    def quantiles(self, levels: Floats) -> Floats:
        """Quantiles, with each cell's probability spread evenly over it."""
        edges, cumulative = self._distribution_function()
        return np.asarray(np.interp(levels, cumulative, edges))

    def masses(self, edges: Floats) -> Floats:
        """The probability between neighbouring edges."""
        return np.diff(np.interp(edges, *self._distribution_function()))


SampledDistribution: TypeAlias = EmpiricalDistribution | GridDistribution


class NormalDistribution(NamedTuple):
    """A normal, or with a link, the exponential of one."""

    mean: float
    std: float
    link: LogNormal | None = None

    @classmethod
    def of_axis(cls, posterior: GaussianPosterior, column: int) -> "NormalDistribution":
        """The distribution of one axis of a Gaussian posterior."""
        mean, cov = posterior.normal
        return cls(float(mean[column]), float(cov[column, column]) ** 0.5, posterior.axes[column].link)

    def at_scores(self, scores: Floats) -> Floats:
        """The values at these standard scores."""
        underlying = self.mean + self.std * scores
        return np.exp(underlying) + self.link.offset if self.link else underlying

    def scores(self, values: Floats) -> Floats:
        """The standard scores of these values."""
        with np.errstate(divide="ignore"):
            underlying = np.log(np.maximum(values - self.link.offset, 0)) if self.link else values
        return np.asarray((underlying - self.mean) / self.std)

    def values_per_score(self, values: Floats) -> Floats:
        """The derivative of the value by its standard score."""
        return self.std * (values - self.link.offset if self.link else np.ones(len(values)))

    def quantiles(self, levels: Floats) -> Floats:
        """Exact quantiles."""
        return self.at_scores(normal_quantiles(levels.tolist()))

    def masses(self, edges: Floats) -> Floats:
        """The probability between neighbouring edges."""
        return np.diff([math.erf(score / math.sqrt(2)) / 2 for score in self.scores(edges).tolist()])

    def shortest_interval(self, mass: float) -> tuple[float, float]:
        """Its ends have equal density, so their scores are equally far from the mode's, which is 0 or −σ."""
        mode = -self.std if self.link else 0.0
        too_short, long_enough = 0.0, _MAX_SCORE + abs(mode)
        for _ in range(_BISECTIONS):
            half_width = (too_short + long_enough) / 2
            if normal_cdf(mode + half_width) - normal_cdf(mode - half_width) < mass:
                too_short = half_width
            else:
                long_enough = half_width
        low, high = self.at_scores(mode + np.array([-long_enough, long_enough])).tolist()
        return low, high
