"""From the distribution of one parameter to its `Marginal`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from posterior_skills.posterior.axes import UNBOUNDED
from posterior_skills.posterior.statements import hdi, kde
from posterior_skills.posterior.statements.distributions import (
    GridDistribution,
    NormalDistribution,
    SampledDistribution,
)
from posterior_skills.posterior.statements.marginal import (
    DENSITY_BINS,
    BinnedDensity,
    Marginal,
    MarginalStatus,
    ProbabilityLevels,
    even_edges,
)
from posterior_skills.posterior.statements.sampled import KeyQuantiles, SampledAxis
from posterior_skills.posterior.statements.shapes import ends_abruptly, status_of
from posterior_skills.posterior.statements.ties import mostly_repeats
from posterior_skills.stats.quantiles import EmpiricalDistribution

_NORMAL_QUARTILE_RANGE = 1.349  # In standard deviations.

# The rest were chosen empirically.
# An equal-tailed interval that is so much longer than the HDI may reach to a mode that the HDI leaves out.
_MAX_EXCESS, _MASS_FOR_MINOR_MODES = 1.5, 0.95
_WHOLE_TURN = 0.8  # An angle whose draws span this much of a turn gets a density that wraps round.
_MAX_BIN_MASS = 0.03  # A bin that holds more than this,
_BIN_MASS_NOISE = 5  # plus this many effective draws, hides the shape of a peak.


def without_values(status: MarginalStatus, levels: ProbabilityLevels) -> Marginal:
    """A marginal of which nothing is known."""
    return Marginal(status, np.full(len(levels.percentiles), np.nan))


def fixed_at(value: float, levels: ProbabilityLevels, **fields: Any) -> Marginal:
    """The marginal of a parameter that does not vary."""
    percentiles, interval = np.full(len(levels.percentiles), value), (value, value)
    return Marginal(MarginalStatus.FIXED, percentiles, value, interval, (interval,), **fields)


def of_normal(normal: NormalDistribution, levels: ProbabilityLevels, with_density: bool) -> Marginal:
    """The exact marginal of a Gaussian posterior's axis."""
    median, one_sigma_above = normal.at_scores(np.array([0.0, 1.0])).tolist()
    if not one_sigma_above > median:
        return fixed_at(median, levels)
    quantiles, density = KeyQuantiles.of(normal, levels), None
    if with_density:
        low, high = quantiles.density_range(UNBOUNDED, (quantiles.far_low, quantiles.far_high))
        masses = normal.masses(even_edges(low, high))
        density = BinnedDensity(low, high, masses, masses)
    region = (quantiles.interval_low, quantiles.interval_high)
    if normal.link:
        region = normal.shortest_interval(levels.interval_mass)
    return quantiles.marginal(MarginalStatus.TWO_SIDED, [region], density)


def of_grid(sampled: SampledAxis, levels: ProbabilityLevels) -> Marginal:
    """The marginal along an axis of a grid, whose cells are exact and need no smoothing."""
    grid = GridDistribution(*sampled.draws.distinct_values())
    low, high = float(grid.nodes[0]), float(grid.nodes[-1])
    edges = even_edges(low, high)
    heights = np.interp((edges[1:] + edges[:-1]) / 2, grid.nodes, grid.densities)
    density = BinnedDensity(low, high, grid.masses(edges), heights / heights.sum())
    no_noise = np.zeros(DENSITY_BINS)
    regions = hdi.from_density(edges, density.counted, density.smoothed, no_noise, levels.interval_mass)
    status = status_of(density, regions, sampled.axis, max_gap=float(np.diff(grid.nodes).max()))
    return KeyQuantiles.of(grid, levels).marginal(status, regions, density, **sampled.marginal_fields(levels))


def of_continuous(batch: Sequence[SampledAxis], levels: ProbabilityLevels) -> list[Marginal]:
    """The marginals of continuous parameters, which are quicker to smooth together."""
    if not batch:
        return []
    quantiles = [KeyQuantiles.of(sampled.draws, levels) for sampled in batch]
    distributions = [_unrounded(sampled.draws) for sampled in batch]
    histograms = list(map(_histogram, batch, distributions, quantiles))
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
    parts = zip(batch, distributions, quantiles, densities, strict=True)
    return [_continuous_marginal(*each, levels) for each in parts]


def _unrounded(draws: EmpiricalDistribution) -> SampledDistribution:
    """Rounded values are spread over the cells that they stand for, or each would be a peak of its own."""
    return GridDistribution(*draws.distinct_values()) if mostly_repeats(draws) else draws


def _histogram(
    sampled: SampledAxis, distribution: SampledDistribution, quantiles: KeyQuantiles
) -> BinnedDensity:
    values, period = sampled.draws.values, sampled.axis.period
    lowest, highest = float(values[0]), float(values[-1])
    low, high = quantiles.density_range(UNBOUNDED if period else sampled.axis.bounds, (lowest, highest))
    periodic = False
    if period and high - low > _WHOLE_TURN * period:
        middle = (lowest + highest) / 2
        low, high, periodic = middle - period / 2, middle + period / 2, True
    masses = distribution.masses(even_edges(low, high))
    return BinnedDensity(low, high, masses, masses, periodic=periodic)


def _continuous_marginal(
    sampled: SampledAxis,
    distribution: SampledDistribution,
    quantiles: KeyQuantiles,
    density: BinnedDensity,
    levels: ProbabilityLevels,
) -> Marginal:
    regions = _densest_regions(distribution, sampled.effective_size, density, levels.interval_mass)
    status = status_of(density, regions, sampled.axis)
    is_cut = status is MarginalStatus.TWO_SIDED and ends_abruptly(sampled, density)
    reaches_far = quantiles.interval_high - quantiles.interval_low > _MAX_EXCESS * np.ptp(regions)
    has_minor_mode = bool(reaches_far) and (
        len(_densest_regions(distribution, sampled.effective_size, density, _MASS_FOR_MINOR_MODES)) > 1
    )
    fields = sampled.marginal_fields(levels)
    return quantiles.marginal(
        status, regions, density, undeclared_edge=is_cut, has_minor_mode=has_minor_mode, **fields
    )


def _densest_regions(
    distribution: SampledDistribution, size: float, density: BinnedDensity, mass: float
) -> hdi.Intervals:
    has_unresolved_peak = density.counted.max() > _MAX_BIN_MASS + _BIN_MASS_NOISE / size
    if has_unresolved_peak or density.counted.sum() < mass:
        return hdi.from_spacings(distribution, size, mass)
    noise = kde.standard_errors(density.smoothed, density.bandwidth / density.bin_width(), size)
    return hdi.from_density(density.edges(), density.counted, density.smoothed, noise, mass)
