"""What can be said of one parameter: its quantiles, intervals, limits and density."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.posterior.axes import DeclaredPrior

DEFAULT_INTERVAL_MASS = 0.68
LIMIT_LEVEL = 0.95
DENSITY_BINS = 1024
_TURN_ROUNDING = 1e-9  # Of a turn. An angle at one end of its range must not be rounded to the other.


class MarginalStatus(StrEnum):
    """What kind of statement a marginal supports. The last four have no intervals."""

    TWO_SIDED = "two_sided"
    UPPER_LIMIT = "upper_limit"  # it runs into its lower bound
    LOWER_LIMIT = "lower_limit"  # it runs into its upper bound
    UNCONSTRAINED = "unconstrained"  # it may be anywhere between its bounds, or anywhere in a turn
    DISCRETE = "discrete"  # a few values hold much or all of the probability
    UNRESOLVED = "unresolved"  # it never moved, or its digits were lost
    FIXED = "fixed"  # it does not vary
    MISSING = "missing"  # it has no values
    POINT = "point"  # the rows are no posterior sample


STATUSES_WITHOUT_INTERVALS = frozenset(
    [MarginalStatus.UNRESOLVED, MarginalStatus.FIXED, MarginalStatus.MISSING, MarginalStatus.POINT]
)


class PointMass(NamedTuple):
    """One value, which may be infinite, and its probability."""

    value: float
    probability: float


class Steps(NamedTuple):
    """How coarse the values of a count or a rounded parameter are.

    Attributes
    ----------
    size
        The distance between neighbouring values, or 0 if they are uneven.
    hdi_mass
        The probability in the HDI, which holds whole values and so more than was asked for.
    """

    size: float
    hdi_mass: float


class Turn(NamedTuple):
    """The range in which an angle is given."""

    start: float
    period: float

    def wrapped(self, value: float) -> float:
        """The same angle within this range, both ends included."""
        end, slack = self.start + self.period, _TURN_ROUNDING * self.period
        if self.start - slack <= value <= end + slack:
            return min(max(value, self.start), end)
        return self.start + (value - self.start) % self.period

    def named(self, value: float) -> float:
        """As `wrapped`, but the seam is called by the start of the range: hour 0, not 24."""
        wrapped = self.wrapped(value)
        return self.start if wrapped == self.start + self.period else wrapped


class ProbabilityLevels(NamedTuple):
    """The levels of the percentiles, and the probability in each interval and limit; all as fractions."""

    percentiles: Floats
    interval_mass: float
    limit_level: float = LIMIT_LEVEL


def limit_level_for(interval_mass: float, limit_level: float | None = None) -> float:
    """Unless it is given, limits hold what intervals do, but 95% beside the customary 68% intervals."""
    if limit_level is not None:
        return limit_level
    return LIMIT_LEVEL if interval_mass == DEFAULT_INTERVAL_MASS else interval_mass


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

    def scaled(self, share: float) -> "BinnedDensity":
        """The density of a part of the posterior that has this probability."""
        return self._replace(counted=self.counted * share, smoothed=self.smoothed * share)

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
        The equal-tailed interval and the highest-density region, of the same probability. For an angle that
        crosses the end of its declared range, the first has its ends in descending order, and the second is
        cut in two there.
    limit, limit_level
        The one-sided limit, where the status calls for one, and the probability within it.
    undeclared_edge
        Whether the density is high at an end of its range where no bound is known.
    effective_size
        The number of independent draws that any smoothing allows for.
    percentile_rows
        The row of the draw at each percentile; None if there are no draws.
    has_minor_mode
        Whether a mode of some weight lies outside the HDI.
    point_masses
        The values that have a probability of their own, in ascending order.
    remainder
        The marginal of the other draws, where those form a continuum beside finite point masses.
    steps
        Set for a count, and for values that were coarsely rounded.
    modes
        The number of separate peaks in the HDI.
    matched_prior
        The declared prior, if the draws cannot be told from it.
    unresolved, prior_limited_by
        As in `AxisSpec`.
    power
        The quantity is these numbers times 10 to this power. Statements include that factor.
    turn, unwrapped
        For an angle: its range, and the marginal laid out on a line, as the density is.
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
    point_masses: tuple[PointMass, ...] = ()
    remainder: "Marginal | None" = None
    steps: Steps | None = None
    modes: int = 1
    has_minor_mode: bool = False
    matched_prior: DeclaredPrior | None = None
    unresolved: str | None = None
    power: int = 0
    turn: Turn | None = None
    unwrapped: "Marginal | None" = None
    limit_level: float = LIMIT_LEVEL
    prior_limited_by: tuple[str, ...] = ()

    @property
    def has_intervals(self) -> bool:
        """Whether the spread is known, and is not zero."""
        return self.status not in STATUSES_WITHOUT_INTERVALS

    @property
    def on_line(self) -> "Marginal":
        """The marginal with its numbers in the range of its density, which differs only for an angle."""
        return self.unwrapped or self

    @property
    def infinite_share(self) -> float:
        """The probability of the infinite values."""
        if self.status is MarginalStatus.FIXED:
            return float(math.isinf(self.median))
        return sum(mass.probability for mass in self.point_masses if math.isinf(mass.value))

    def in_range(self, value: float) -> float:
        """A value of this parameter as it is given: an angle within its range, and any other as it is."""
        return self.turn.wrapped(value) if self.turn else value

    @property
    def is_prior_bounded(self) -> bool:
        """Whether the prior's bounds, and not the data, end the posterior on either side."""
        return self.limit is not None or self.status is MarginalStatus.UNCONSTRAINED
