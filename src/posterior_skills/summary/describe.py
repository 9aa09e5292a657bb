"""From a parameter's law to its marginal."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec
from posterior_skills.summary import hdi, kde
from posterior_skills.summary.laws import Cells, Empirical, Normal
from posterior_skills.summary.marginal import BINS, LIMIT_LEVEL, Density, Marginal, even_edges

# A normal's density at the ends of its 95% interval, relative to its peak. Higher than this at a bound, the
# posterior has no tail on that side.
_NO_TAIL = 0.1465
_MOST_ATOMS = 200


class Wanted(NamedTuple):
    """The levels of the percentiles, and the probability of the intervals."""

    levels: Floats
    mass: float


class Sampled(NamedTuple):
    """The draws of a parameter that varies, and how many independent ones they are worth."""

    law: Empirical
    axis: AxisSpec
    size: float


class _Quantiles(NamedTuple):
    """All the quantiles of a law that are needed, found in one pass."""

    outline: list[float]
    interval: list[float]
    limits: list[float]
    percentiles: Floats

    @classmethod
    def of(cls, law: Empirical | Cells | Normal, wanted: Wanted) -> "_Quantiles":
        outline, interval = (
            [1e-4, 0.01, 0.25, 0.75, 0.99, 1 - 1e-4],
            [(1 - wanted.mass) / 2, 0.5, (1 + wanted.mass) / 2],
        )
        values = law.quantile(
            np.concatenate([[*outline, *interval, 1 - LIMIT_LEVEL, LIMIT_LEVEL], wanted.levels])
        )
        return cls(values[:6].tolist(), values[6:9].tolist(), values[9:11].tolist(), values[11:])

    def span(self, bounds: tuple[float, float], extremes: Sequence[float]) -> tuple[float, float]:
        """A range with nearly all the probability, out to any bound near it."""
        least, low, _, _, high, most = self.outline
        if low < high:  # Heavy tails would leave the peak no bins.
            least, most = max(least, low - (high - low) / 2), min(most, high + (high - low) / 2)
        else:
            least, most = map(float, extremes)
        reach, (floor, ceiling) = 0.1 * (most - least), bounds
        return floor if least - floor <= reach else least, ceiling if ceiling - most <= reach else most

    def marginal(self, regions: hdi.Intervals, density: Density, status: str = "two_sided") -> Marginal:
        low, median, high = self.interval
        limit = dict(zip(("lower_limit", "upper_limit"), self.limits, strict=True)).get(status)
        return Marginal(status, self.percentiles, median, (low, high), tuple(regions), limit, density)


def without_values(status: str, wanted: Wanted) -> Marginal:
    """A marginal of which nothing is known."""
    return Marginal(status, np.full(len(wanted.levels), np.nan))


def fixed_at(value: float, wanted: Wanted) -> Marginal:
    """The marginal of a parameter that does not vary."""
    return Marginal("fixed", np.full(len(wanted.levels), value), value, (value, value), ((value, value),))


def of_normal(law: Normal, wanted: Wanted) -> Marginal:
    """The exact marginal of a Gaussian posterior's axis."""
    median = float(law.at(np.zeros(1))[0])
    if not law.at(np.ones(1))[0] > median:
        return fixed_at(median, wanted)
    quantiles = _Quantiles.of(law, wanted)
    low, high = quantiles.span(UNBOUNDED, quantiles.outline[::5])
    masses = law.masses(even_edges(low, high))
    return quantiles.marginal([law.shortest_interval(wanted.mass)], Density(low, high, masses, masses))


def of_grid(draws: Empirical, axis: AxisSpec, wanted: Wanted) -> Marginal:
    """The marginal along an axis of a grid, whose cells are exact and need no smoothing."""
    law = Cells(*draws.atoms())
    low, high = law.nodes[[0, -1]].tolist()
    edges = even_edges(low, high)
    heights = np.interp((edges[1:] + edges[:-1]) / 2, law.nodes, law.heights)
    density = Density(low, high, law.masses(edges), heights / heights.sum())
    regions = hdi.densest_cells(edges, density.counted, density.smoothed, np.zeros(BINS), wanted.mass)
    return _Quantiles.of(law, wanted).marginal(
        regions, density, _status(density, axis, float(np.diff(law.nodes).max()))
    )


def is_count(law: Empirical) -> bool:
    """Whether the draws are a few whole numbers, many times over."""
    values = law.values
    if not (float(values[0]).is_integer() and values[-1] - values[0] <= min(_MOST_ATOMS, len(values) / 5)):
        return False
    return bool((values == np.round(values)).all())


def of_count(law: Empirical, wanted: Wanted) -> Marginal:
    """The marginal of whole numbers, each drawn as a bar of width 1."""
    values, probabilities = law.atoms()
    low, high = float(values[0]) - 0.5, float(values[-1]) + 0.5
    below = np.concatenate([[0], np.cumsum(np.bincount((values - values[0]).astype(int), probabilities))])
    masses = np.diff(np.interp(even_edges(0, high - low), np.arange(len(below)), below))
    regions = hdi.of_atoms(values, probabilities, wanted.mass)
    return _Quantiles.of(law, wanted).marginal(regions, Density(low, high, masses, masses))


def of_draws(batch: Sequence[Sampled], wanted: Wanted) -> list[Marginal]:
    """The marginals of continuous parameters, which are smoothed together."""
    if not batch:
        return []
    quantiles = [_Quantiles.of(each.law, wanted) for each in batch]
    histograms = list(map(_histogram, batch, quantiles))
    masses = np.array([each.counted for each in histograms])
    steps = np.array([(each.high - each.low) / BINS for each in histograms])
    spreads = np.array([each.outline[3] - each.outline[2] for each in quantiles]) / 1.349 / steps
    widths = kde.bandwidths(masses, np.array([each.size for each in batch]), np.minimum(spreads, BINS))
    smoothed = kde.smooth(masses, widths, [each.periodic for each in histograms])
    densities = (
        each._replace(smoothed=curve, bandwidth=width)
        for each, curve, width in zip(histograms, smoothed, (widths * steps).tolist(), strict=True)
    )
    return [_continuous(*parts, wanted.mass) for parts in zip(batch, quantiles, densities, strict=True)]


def _histogram(sampled: Sampled, quantiles: _Quantiles) -> Density:
    law, period = sampled.law, sampled.axis.period
    low, high = quantiles.span(UNBOUNDED if period else sampled.axis.bounds, (law.values[0], law.values[-1]))
    periodic = period is not None and high - low > 0.8 * period
    if period and periodic:
        middle = float(law.values[0] + law.values[-1]) / 2
        low, high = middle - period / 2, middle + period / 2
    masses = law.masses(even_edges(low, high))
    return Density(low, high, masses, masses, periodic=periodic)


def _continuous(sampled: Sampled, quantiles: _Quantiles, density: Density, mass: float) -> Marginal:
    (law, axis, size), masses, heights = sampled, density.counted, density.smoothed
    if masses.max() > 0.03 + 5 / size or masses.sum() < mass:
        regions = hdi.from_spacings(law, size, mass)
    else:
        per_width = size * density.bandwidth * BINS / (density.high - density.low)
        noise = np.sqrt((heights + 1 / per_width) * (0.41 / per_width))
        regions = hdi.densest_cells(density.edges(), masses, heights, noise, mass)
    marginal = quantiles.marginal(regions, density, _status(density, axis))
    if marginal.status != "two_sided" or axis.period or axis.derived or size < 500:
        return marginal
    return (
        replace(marginal, undeclared_edge=True)
        if max(heights[0], heights[-1]) > 0.4 * heights.max()
        else marginal
    )


def _status(density: Density, axis: AxisSpec, slack: float = 0.0) -> str:
    """Where the posterior runs into a bound, that side has a prior's edge and no measured limit."""
    heights, tail = density.smoothed, _NO_TAIL * density.smoothed.max()
    if axis.period:
        return "unconstrained" if density.periodic and heights.min() > tail else "two_sided"
    open_low = heights[0] > tail and density.low - axis.bounds[0] <= slack
    open_high = heights[-1] > tail and axis.bounds[1] - density.high <= slack
    if open_low and open_high:
        return "unconstrained"
    return "upper_limit" if open_low else "lower_limit" if open_high else "two_sided"
