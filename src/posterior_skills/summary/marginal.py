"""One parameter's quantiles, intervals, limits and density."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.documents.axes import AxisSpec
from posterior_skills.summary import hdi, kde
from posterior_skills.summary.laws import Cells, Empirical, Normal

LIMIT_LEVEL = 0.95
BINS = 1024
# A normal's density at the ends of its 95% interval, relative to its peak. Higher than this at a bound, the
# posterior has no tail on that side.
_NO_TAIL = 0.1465
_RANGE_LEVELS = np.array([1e-4, 0.01, 0.25, 0.75, 0.99, 1 - 1e-4])
_MOST_ATOMS = 200

Law = Empirical | Cells | Normal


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
        return np.linspace(self.low, self.high, bins + 1)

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


def without_values(status: str, levels: Floats) -> Marginal:
    """A marginal of which nothing is known."""
    return Marginal(status, np.full(len(levels), np.nan))


def fixed_at(value: float, levels: Floats) -> Marginal:
    """The marginal of a parameter that does not vary."""
    return Marginal("fixed", np.full(len(levels), value), value, (value, value), ((value, value),))


def of_normal(law: Normal, levels: Floats, mass: float) -> Marginal:
    """The exact marginal of a Gaussian posterior's axis."""
    low, high = _range(law, AxisSpec("any"))[0]
    if not low < high:
        return fixed_at(float(law.at(np.zeros(1))[0]), levels)
    masses = law.masses(np.linspace(low, high, BINS + 1))
    return _marginal(law, levels, mass, [law.shortest_interval(mass)], Density(low, high, masses, masses))


def of_grid(draws: Empirical, axis: AxisSpec, levels: Floats, mass: float) -> Marginal:
    """The marginal along an axis of a grid, whose cells are exact and need no smoothing."""
    law = Cells(*draws.atoms())
    density = _cell_density(law, float(law.nodes[0]), float(law.nodes[-1]))
    regions = hdi.densest_cells(density.edges(), density.counted, density.smoothed, np.zeros(BINS), mass)
    return _with_limits(
        _marginal(law, levels, mass, regions, density), law, axis, float(np.diff(law.nodes).max())
    )


def _cell_density(law: Cells, low: float, high: float) -> Density:
    edges = np.linspace(low, high, BINS + 1)
    smoothed = np.interp((edges[1:] + edges[:-1]) / 2, law.nodes, law.heights)
    return Density(low, high, law.masses(edges), smoothed / smoothed.sum())


def of_draws(law: Empirical, axis: AxisSpec, size: float, levels: Floats, mass: float) -> Marginal:
    """The marginal of draws that are worth `size` independent ones."""
    (low, high), quartiles = _range(law, axis)
    if _is_discrete(law):
        values, probabilities = law.atoms()
        low, high = float(values[0]) - 0.5, float(values[-1]) + 0.5
        below = np.concatenate([[0], np.cumsum(np.bincount((values - values[0]).astype(int), probabilities))])
        masses = np.diff(np.interp(np.linspace(0, high - low, BINS + 1), np.arange(len(below)), below))
        return _marginal(
            law, levels, mass, hdi.of_atoms(values, probabilities, mass), Density(low, high, masses, masses)
        )
    periodic = axis.period is not None and high - low > 0.8 * axis.period
    if axis.period and periodic:
        middle = float(law.values[0] + law.values[-1]) / 2
        low, high = middle - axis.period / 2, middle + axis.period / 2
    edges, step = np.linspace(low, high, BINS + 1), (high - low) / BINS
    masses = law.masses(edges)
    width = kde.bandwidth(masses, size, quartiles / 1.349 / step)
    density = Density(low, high, masses, kde.smooth(masses, width, periodic), width * step, periodic)
    if masses.max() > 0.03 + 5 / size or masses.sum() < mass:
        regions = hdi.from_spacings(law, size, mass)
    else:
        noise = np.sqrt((density.smoothed + 1 / (size * width)) * 0.41 / (size * width))
        regions = hdi.densest_cells(edges, masses, density.smoothed, noise, mass)
    marginal = _with_limits(_marginal(law, levels, mass, regions, density), law, axis)
    if marginal.status != "two_sided" or axis.period or axis.derived or size < 500:
        return marginal
    return replace(
        marginal, undeclared_edge=bool(density.smoothed[[0, -1]].max() > 0.4 * density.smoothed.max())
    )


def _is_discrete(law: Empirical) -> bool:
    values = law.values
    span, probe = values[-1] - values[0], values[:: max(len(values) // 16, 1)]
    whole = span <= min(_MOST_ATOMS, len(values) / 5) and (probe == np.round(probe)).all()
    return bool(whole and (values == np.round(values)).all())


def _range(law: Law, axis: AxisSpec) -> tuple[tuple[float, float], float]:
    """A range with nearly all the probability, out to any bound near it; and the interquartile range."""
    least, low, lower, upper, high, most = law.quantile(_RANGE_LEVELS).tolist()
    if low < high:  # Heavy tails would leave the peak no bins.
        least, most = max(least, low - (high - low) / 2), min(most, high + (high - low) / 2)
    elif isinstance(law, Empirical):
        least, most = float(law.values[0]), float(law.values[-1])
    reach, (floor, ceiling) = 0.1 * (most - least), (-math.inf, math.inf) if axis.period else axis.bounds
    return (
        floor if least - floor <= reach else least,
        ceiling if ceiling - most <= reach else most,
    ), upper - lower


def _marginal(law: Law, levels: Floats, mass: float, regions: hdi.Intervals, density: Density) -> Marginal:
    values = law.quantile(np.concatenate([[(1 - mass) / 2, 0.5, (1 + mass) / 2], levels]))
    low, median, high = values[:3].tolist()
    return Marginal("two_sided", values[3:], median, (low, high), tuple(regions), density=density)


def _with_limits(marginal: Marginal, law: Law, axis: AxisSpec, slack: float = 0.0) -> Marginal:
    """Where the posterior runs into a bound, that side has a prior's edge and no measured limit."""
    density = marginal.density
    if density is None:
        return marginal
    tall = density.smoothed > _NO_TAIL * density.smoothed.max()
    if axis.period:
        open_low = open_high = density.periodic and bool(tall.all())
    else:
        open_low = bool(tall[0]) and density.low - axis.bounds[0] <= slack
        open_high = bool(tall[-1]) and axis.bounds[1] - density.high <= slack
    if open_low == open_high:
        return replace(marginal, status="unconstrained") if open_low else marginal
    limit = float(law.quantile(np.array([LIMIT_LEVEL if open_low else 1 - LIMIT_LEVEL]))[0])
    return replace(marginal, status="upper_limit" if open_low else "lower_limit", limit=limit)
