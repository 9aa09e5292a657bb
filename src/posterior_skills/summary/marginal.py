"""What can be said of one parameter: its quantiles, intervals, limits and density."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats

LIMIT_LEVEL = 0.95
BINS = 1024


def even_edges(low: float, high: float, bins: int = BINS) -> Floats:
    """The borders of equal bins, the last exactly `high`."""
    edges = low + np.arange(bins + 1) * ((high - low) / bins)
    edges[-1] = high
    return edges


class Density(NamedTuple):
    """The probability in each of `BINS` equal bins from `low` to `high`: as counted, and smoothed.

    `bandwidth` is the kernel's width in the parameter's own numbers, or 0 if there is no kernel.
    """

    low: float
    high: float
    counted: Floats
    smoothed: Floats
    bandwidth: float = 0.0
    periodic: bool = False

    def edges(self, bins: int = BINS) -> Floats:
        """The borders of that many equal bins over the same range."""
        return even_edges(self.low, self.high, bins)

    def centres(self, bins: int = BINS) -> Floats:
        """Their centres."""
        return self.low + (np.arange(bins) + 0.5) * ((self.high - self.low) / bins)

    def pdf(self, bins: int, smoothed: bool) -> Floats:
        """The mean density in each of that many bins."""
        below = np.concatenate([[0], np.cumsum(self.smoothed if smoothed else self.counted)])
        coarse = np.interp(np.arange(bins + 1) * (BINS / bins), np.arange(BINS + 1), below)
        return np.asarray(np.diff(coarse) * (bins / (self.high - self.low)))


@dataclass(frozen=True, eq=False)
class Marginal:
    """What can be said of one parameter.

    Attributes
    ----------
    status
        ``two_sided``, ``upper_limit``, ``lower_limit`` or ``unconstrained``; or, with no density, ``fixed``,
        ``missing`` (it has no values) or ``point`` (there is no posterior sample).
    percentiles
        The values at the requested levels.
    interval, hdi
        The equal-tailed interval and the highest-density region, of the same probability.
    limit
        The one-sided limit at `LIMIT_LEVEL`, where the status calls for one.
    undeclared_edge
        Whether the density is high at an end of its range where no bound is known.
    """

    status: str
    percentiles: Floats
    median: float = math.nan
    interval: tuple[float, float] = (math.nan, math.nan)
    hdi: tuple[tuple[float, float], ...] = ()
    limit: float | None = None
    density: Density | None = None
    undeclared_edge: bool = False
