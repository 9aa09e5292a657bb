"""From the distribution of one parameter to its `Marginal`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec
from posterior_skills.posterior.statements import hdi, kde
from posterior_skills.posterior.statements.distributions import GridDistribution, NormalDistribution
from posterior_skills.posterior.statements.marginal import (
    DENSITY_BINS,
    LIMIT_LEVEL,
    BinnedDensity,
    Marginal,
    MarginalStatus,
    ProbabilityLevels,
    even_edges,
)
from posterior_skills.stats.quantiles import EmpiricalDistribution

# A normal's density at the ends of its 95% interval, relative to its peak: exp(−1.96² / 2). Higher than this
# at a bound, the posterior has no tail on that side.
_MAX_TAIL_HEIGHT = 0.1465
_NORMAL_QUARTILE_RANGE = 1.349  # In standard deviations.

# The rest were chosen empirically.
_NEAR_BOUND = 0.1  # Of a density's range, which is extended to a bound that is this near.
_WHOLE_TURN = 0.8  # An angle whose draws span this much of a turn gets a density that wraps round.
_MAX_COUNT_RANGE = 200  # Whole numbers are a count if they span at most this,
_MIN_DRAWS_PER_COUNT = 5  # and each has this many draws on average.
_MAX_BIN_MASS = 0.03  # A bin that holds more than this,
_BIN_MASS_NOISE = 5  # plus this many effective draws, hides the shape of a peak.
_ABRUPT_EDGE_HEIGHT = 0.4  # Of the peak. A density that ends higher is probably cut by a prior.
_MIN_SIZE_FOR_EDGE = 500  # With fewer effective draws, the ends of a density are too noisy to tell.


class SampledAxis(NamedTuple):
    """The draws of a parameter, and how many independent ones they are worth."""

    draws: EmpiricalDistribution
    axis: AxisSpec
    effective_size: float

    def marginal_fields(self, levels: ProbabilityLevels) -> dict[str, Any]:
        """The fields of a `Marginal` that only draws have."""
        rows = self.draws.quantile_positions(levels.percentiles)
        return {"effective_size": self.effective_size, "percentile_rows": rows}


class _KeyQuantiles(NamedTuple):
    """All the quantiles that a marginal needs, found in one search."""

    far_low: float
    low_tail: float
    lower_quartile: float
    upper_quartile: float
    high_tail: float
    far_high: float
    interval_low: float
    median: float
    interval_high: float
    lower_limit: float
    upper_limit: float
    percentiles: Floats

    @classmethod
    def of(
        cls,
        distribution: EmpiricalDistribution | GridDistribution | NormalDistribution,
        levels: ProbabilityLevels,
    ) -> "_KeyQuantiles":
        fixed = {
            "far_low": 1e-4,
            "low_tail": 0.01,
            "lower_quartile": 0.25,
            "upper_quartile": 0.75,
            "high_tail": 0.99,
            "far_high": 1 - 1e-4,
            "interval_low": (1 - levels.interval_mass) / 2,
            "median": 0.5,
            "interval_high": (1 + levels.interval_mass) / 2,
            "lower_limit": 1 - LIMIT_LEVEL,
            "upper_limit": LIMIT_LEVEL,
        }
        values = distribution.quantiles(np.concatenate([list(fixed.values()), levels.percentiles]))
        named = dict(zip(fixed, values[: len(fixed)].tolist(), strict=True))
        return cls(**named, percentiles=values[len(fixed) :])

    def density_range(
        self, bounds: tuple[float, float], extremes: tuple[float, float]
    ) -> tuple[float, float]:
        """A range with nearly all the probability, out to any bound near it."""
        if self.low_tail < self.high_tail:
            margin = (self.high_tail - self.low_tail) / 2  # Heavier tails would leave the peak no bins.
            low, high = max(self.far_low, self.low_tail - margin), min(self.far_high, self.high_tail + margin)
        else:  # Nearly all the draws are equal.
            low, high = extremes
        near, (lower_bound, upper_bound) = _NEAR_BOUND * (high - low), bounds
        if low - lower_bound <= near:
            low = lower_bound
        if upper_bound - high <= near:
            high = upper_bound
        return low, high

    def marginal(
        self, status: MarginalStatus, regions: hdi.Intervals, density: BinnedDensity, **fields: Any
    ) -> Marginal:
        limit = None
        if status is MarginalStatus.LOWER_LIMIT:
            limit = self.lower_limit
        elif status is MarginalStatus.UPPER_LIMIT:
            limit = self.upper_limit
        interval = (self.interval_low, self.interval_high)
        return Marginal(
            status, self.percentiles, self.median, interval, tuple(regions), limit, density, **fields
        )


def without_values(status: MarginalStatus, levels: ProbabilityLevels) -> Marginal:
    """A marginal of which nothing is known."""
    return Marginal(status, np.full(len(levels.percentiles), np.nan))


def fixed_at(value: float, levels: ProbabilityLevels, **fields: Any) -> Marginal:
    """The marginal of a parameter that does not vary."""
    percentiles, interval = np.full(len(levels.percentiles), value), (value, value)
    return Marginal(MarginalStatus.FIXED, percentiles, value, interval, (interval,), **fields)


def of_normal(normal: NormalDistribution, levels: ProbabilityLevels) -> Marginal:
    """The exact marginal of a Gaussian posterior's axis."""
    median, one_sigma_above = normal.at_scores(np.array([0.0, 1.0])).tolist()
    if not one_sigma_above > median:
        return fixed_at(median, levels)
    quantiles = _KeyQuantiles.of(normal, levels)
    low, high = quantiles.density_range(UNBOUNDED, (quantiles.far_low, quantiles.far_high))
    masses = normal.masses(even_edges(low, high))
    regions = [normal.shortest_interval(levels.interval_mass)]
    return quantiles.marginal(MarginalStatus.TWO_SIDED, regions, BinnedDensity(low, high, masses, masses))


def of_grid(sampled: SampledAxis, levels: ProbabilityLevels) -> Marginal:
    """The marginal along an axis of a grid, whose cells are exact and need no smoothing."""
    grid = GridDistribution(*sampled.draws.distinct_values())
    low, high = float(grid.nodes[0]), float(grid.nodes[-1])
    edges = even_edges(low, high)
    heights = np.interp((edges[1:] + edges[:-1]) / 2, grid.nodes, grid.densities)
    density = BinnedDensity(low, high, grid.masses(edges), heights / heights.sum())
    no_noise = np.zeros(DENSITY_BINS)
    regions = hdi.from_density(edges, density.counted, density.smoothed, no_noise, levels.interval_mass)
    status = _status(density, sampled.axis, max_gap=float(np.diff(grid.nodes).max()))
    return _KeyQuantiles.of(grid, levels).marginal(
        status, regions, density, **sampled.marginal_fields(levels)
    )


def is_count(draws: EmpiricalDistribution) -> bool:
    """Whether the draws are a few whole numbers, many times over."""
    values = draws.values
    if not float(values[0]).is_integer():
        return False
    if values[-1] - values[0] > min(_MAX_COUNT_RANGE, len(values) / _MIN_DRAWS_PER_COUNT):
        return False
    return bool((values == np.round(values)).all())


def of_count(sampled: SampledAxis, levels: ProbabilityLevels) -> Marginal:
    """The marginal of whole numbers, each drawn as a bar of width 1."""
    values, probabilities = sampled.draws.distinct_values()
    low, high = float(values[0]) - 0.5, float(values[-1]) + 0.5
    bars = np.bincount((values - values[0]).astype(int), probabilities)
    cumulative = np.concatenate([[0], np.cumsum(bars)])
    masses = np.diff(np.interp(even_edges(0, high - low), np.arange(len(cumulative)), cumulative))
    return _KeyQuantiles.of(sampled.draws, levels).marginal(
        MarginalStatus.TWO_SIDED,
        hdi.of_whole_numbers(values, probabilities, levels.interval_mass),
        BinnedDensity(low, high, masses, masses),
        **sampled.marginal_fields(levels),
    )


def of_continuous(batch: Sequence[SampledAxis], levels: ProbabilityLevels) -> list[Marginal]:
    """The marginals of continuous parameters, which are quicker to smooth together."""
    if not batch:
        return []
    quantiles = [_KeyQuantiles.of(sampled.draws, levels) for sampled in batch]
    histograms = list(map(_histogram, batch, quantiles))
    masses = np.array([histogram.counted for histogram in histograms])
    bin_widths = np.array([histogram.bin_width() for histogram in histograms])
    quartile_ranges = np.array([each.upper_quartile - each.lower_quartile for each in quantiles])
    spreads = np.minimum(quartile_ranges / _NORMAL_QUARTILE_RANGE / bin_widths, DENSITY_BINS)
    widths = kde.bandwidths(masses, np.array([sampled.effective_size for sampled in batch]), spreads)
    curves = kde.smooth(masses, widths, [histogram.periodic for histogram in histograms])
    densities = [
        histogram._replace(smoothed=curve, bandwidth=bandwidth)
        for histogram, curve, bandwidth in zip(
            histograms, curves, (widths * bin_widths).tolist(), strict=True
        )
    ]
    return [_continuous_marginal(*parts, levels) for parts in zip(batch, quantiles, densities, strict=True)]


def _histogram(sampled: SampledAxis, quantiles: _KeyQuantiles) -> BinnedDensity:
    values, period = sampled.draws.values, sampled.axis.period
    lowest, highest = float(values[0]), float(values[-1])
    low, high = quantiles.density_range(UNBOUNDED if period else sampled.axis.bounds, (lowest, highest))
    periodic = False
    if period and high - low > _WHOLE_TURN * period:
        middle = (lowest + highest) / 2
        low, high, periodic = middle - period / 2, middle + period / 2, True
    masses = sampled.draws.masses(even_edges(low, high))
    return BinnedDensity(low, high, masses, masses, periodic=periodic)


def _continuous_marginal(
    sampled: SampledAxis, quantiles: _KeyQuantiles, density: BinnedDensity, levels: ProbabilityLevels
) -> Marginal:
    status = _status(density, sampled.axis)
    return quantiles.marginal(
        status,
        _densest_regions(sampled, density, levels.interval_mass),
        density,
        undeclared_edge=status is MarginalStatus.TWO_SIDED and _ends_abruptly(sampled, density),
        **sampled.marginal_fields(levels),
    )


def _densest_regions(sampled: SampledAxis, density: BinnedDensity, mass: float) -> hdi.Intervals:
    size = sampled.effective_size
    has_unresolved_peak = density.counted.max() > _MAX_BIN_MASS + _BIN_MASS_NOISE / size
    if has_unresolved_peak or density.counted.sum() < mass:
        return hdi.from_spacings(sampled.draws, size, mass)
    noise = kde.standard_errors(density.smoothed, density.bandwidth / density.bin_width(), size)
    return hdi.from_density(density.edges(), density.counted, density.smoothed, noise, mass)


def _ends_abruptly(sampled: SampledAxis, density: BinnedDensity) -> bool:
    """An angle has no ends, and a derived parameter has no prior of its own."""
    if sampled.axis.period or sampled.axis.derived or sampled.effective_size < _MIN_SIZE_FOR_EDGE:
        return False
    heights = density.smoothed
    return bool(max(heights[0], heights[-1]) > _ABRUPT_EDGE_HEIGHT * heights.max())


def _status(density: BinnedDensity, axis: AxisSpec, max_gap: float = 0.0) -> MarginalStatus:
    """Where the posterior runs into a bound, or to within `max_gap` of it, that side has no limit."""
    heights = density.smoothed
    tail_height = _MAX_TAIL_HEIGHT * heights.max()
    if axis.period:
        is_everywhere = density.periodic and heights.min() > tail_height
        return MarginalStatus.UNCONSTRAINED if is_everywhere else MarginalStatus.TWO_SIDED
    lower_bound, upper_bound = axis.bounds
    at_lower_bound = heights[0] > tail_height and density.low - lower_bound <= max_gap
    at_upper_bound = heights[-1] > tail_height and upper_bound - density.high <= max_gap
    if at_lower_bound and at_upper_bound:
        return MarginalStatus.UNCONSTRAINED
    if at_lower_bound:
        return MarginalStatus.UPPER_LIMIT
    if at_upper_bound:
        return MarginalStatus.LOWER_LIMIT
    return MarginalStatus.TWO_SIDED
