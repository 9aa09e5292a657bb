"""What can be said of one parameter: its quantiles, intervals, limits and density."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers

LIMIT_LEVEL = 0.95
DENSITY_BINS = 1024


class MarginalStatus(StrEnum):
    """What kind of statement a marginal supports. The last three have no density."""

    TWO_SIDED = "two_sided"
    UPPER_LIMIT = "upper_limit"  # it runs into its lower bound
    LOWER_LIMIT = "lower_limit"  # it runs into its upper bound
    UNCONSTRAINED = "unconstrained"  # it runs into both, or is an angle that may be anywhere
    FIXED = "fixed"  # it does not vary
    MISSING = "missing"  # it has no values
    POINT = "point"  # the rows are no posterior sample


class ProbabilityLevels(NamedTuple):
    """The levels of the percentiles to give, and the probability in each interval; all as fractions."""

    percentiles: Floats
    interval_mass: float


def even_edges(low: float, high: float, bins: int = DENSITY_BINS) -> Floats:
    """The borders of equal bins, the last exactly `high`."""
    edges = low + np.arange(bins + 1) * ((high - low) / bins)
    edges[-1] = high
    return edges


class BinnedDensity(NamedTuple):
    """A density over `DENSITY_BINS` equal bins.

    Attributes
    ----------
    low, high
        The range, which may leave out the far tails.
    counted, smoothed
        The probability in each bin: as a histogram, and as a smooth estimate.
    bandwidth
        The kernel's standard deviation in the parameter's own numbers, or 0 if there is no kernel.
    periodic
        Whether the range is one whole turn of an angle.
    """

    low: float
    high: float
    counted: Floats
    smoothed: Floats
    bandwidth: float = 0.0
    periodic: bool = False

    def bin_width(self, bins: int = DENSITY_BINS) -> float:
        """The width of each of that many equal bins over the same range."""
        return (self.high - self.low) / bins

    def edges(self, bins: int = DENSITY_BINS) -> Floats:
        """Their borders."""
        return even_edges(self.low, self.high, bins)

    def centres(self, bins: int = DENSITY_BINS) -> Floats:
        """Their centres."""
        return self.low + (np.arange(bins) + 0.5) * self.bin_width(bins)

    def pdf(self, bins: int, smoothed: bool) -> Floats:
        """The mean density in each of them."""
        cumulative = np.concatenate([[0], np.cumsum(self.smoothed if smoothed else self.counted)])
        edges_in_own_bins = np.arange(bins + 1) * (DENSITY_BINS / bins)
        at_edges = np.interp(edges_in_own_bins, np.arange(DENSITY_BINS + 1), cumulative)
        return np.asarray(np.diff(at_edges) * (bins / (self.high - self.low)))


@dataclass(frozen=True, eq=False)
class Marginal:
    """What can be said of one parameter.

    Attributes
    ----------
    status
        The kind of statement that it supports, which compares equal to its name in lower case.
    percentiles
        The values at the requested levels.
    interval, hdi
        The equal-tailed interval and the highest-density region, of the same probability.
    limit
        The one-sided limit at `LIMIT_LEVEL`, where the status calls for one.
    undeclared_edge
        Whether the density is high at an end of its range where no bound is known.
    effective_size
        The number of independent draws that any smoothing allows for.
    percentile_rows
        The row of the draw at each percentile; None if there are no draws.
    """

    status: MarginalStatus
    percentiles: Floats
    median: float = math.nan
    interval: tuple[float, float] = (math.nan, math.nan)
    hdi: tuple[tuple[float, float], ...] = ()
    limit: float | None = None
    density: BinnedDensity | None = None
    undeclared_edge: bool = False
    effective_size: float = math.inf
    percentile_rows: Integers | None = None

    @property
    def is_prior_bounded(self) -> bool:
        """Whether the prior's bounds, and not the data, end the posterior on either side."""
        return self.limit is not None or self.status is MarginalStatus.UNCONSTRAINED
