"""The marginals of draws that are no single continuum: discrete, coarsely rounded, mixed or infinite."""

import math
from collections.abc import Sequence

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.posterior.statements import describe, hdi
from posterior_skills.posterior.statements.distributions import cell_edges
from posterior_skills.posterior.statements.marginal import (
    LIMIT_LEVEL,
    BinnedDensity,
    Marginal,
    MarginalStatus,
    PointMass,
    ProbabilityLevels,
    Steps,
    even_edges,
)
from posterior_skills.posterior.statements.sampled import KeyQuantiles, SampledAxis
from posterior_skills.posterior.statements.shapes import status_of
from posterior_skills.posterior.statements.ties import DiscreteValues, discrete_values, point_masses
from posterior_skills.stats.quantiles import EmpiricalDistribution

# Relative: a constant that was computed anew in each row varies in its last digits.
_CONSTANT_TOLERANCE = 1e-14
MAX_LISTED_VALUES = 6  # In one statement. More are stated as an interval,
_MIN_VALUES_IN_INTERVAL = 3  # unless that would hold fewer than this.
_SPIKE_WIDTH = 0.02  # Of the range: the bar that stands for a point mass in a density. Chosen by eye.


def is_constant(draws: EmpiricalDistribution) -> bool:
    """Whether the draws are all the same."""
    lowest, highest = float(draws.values[0]), float(draws.values[-1])
    if math.isinf(lowest) or math.isinf(highest):
        return lowest == highest
    return highest - lowest <= _CONSTANT_TOLERANCE * max(abs(lowest), abs(highest))


def of_unresolved(sampled: SampledAxis, levels: ProbabilityLevels) -> Marginal:
    """The marginal of draws that show roughly where the parameter is, but not its spread."""
    quantiles = KeyQuantiles.of(sampled.draws, levels)
    return Marginal(
        MarginalStatus.UNRESOLVED,
        quantiles.percentiles,
        quantiles.median,
        unresolved=sampled.axis.unresolved,
        **sampled.marginal_fields(levels),
    )


def of_tied_draws(sampled: SampledAxis, levels: ProbabilityLevels) -> Marginal | None:
    """The marginal where single values have a probability of their own; None for one continuum."""
    values = sampled.draws.values
    if math.isinf(values[0]) or math.isinf(values[-1]):
        return _with_infinities(sampled, levels)
    if discrete := discrete_values(sampled):
        return _of_discrete(sampled, discrete, levels)
    if masses := point_masses(sampled):
        return _of_mixture(sampled, masses, levels)
    return None


def _of_part(sampled: SampledAxis, mass: float, limit_level: float = LIMIT_LEVEL) -> Marginal:
    """The marginal of some of a parameter's finite draws, with intervals of probability `mass`."""
    levels = ProbabilityLevels(np.empty(0), mass, limit_level)
    if is_constant(sampled.draws):
        return describe.fixed_at(float(sampled.draws.values[0]), levels)
    return of_tied_draws(sampled, levels) or describe.of_continuous([sampled], levels)[0]


def _of_discrete(sampled: SampledAxis, discrete: DiscreteValues, levels: ProbabilityLevels) -> Marginal:
    values, probabilities, step = discrete
    width = step or float(np.diff(values).min())
    low, high = float(values[0]) - width / 2, float(values[-1]) + width / 2
    bars = _bars(values, probabilities, width, even_edges(low, high))
    density = BinnedDensity(low, high, bars, bars)
    regions = _likeliest_runs(discrete, sampled.effective_size, levels.interval_mass)
    is_inside = np.any([(values >= start) & (values <= end) for start, end in regions], axis=0)
    fields = sampled.marginal_fields(levels) | {"steps": Steps(step, float(probabilities[is_inside].sum()))}
    status = MarginalStatus.TWO_SIDED
    if len(values) <= MAX_LISTED_VALUES or is_inside.sum() < _MIN_VALUES_IN_INTERVAL:
        status, fields["modes"] = MarginalStatus.DISCRETE, 1
    elif step and not discrete.are_counts:
        status = status_of(density, regions, sampled.axis, max_gap=step)
    fields["point_masses"] = tuple(map(PointMass, values.tolist(), probabilities.tolist()))
    return KeyQuantiles.of(sampled.draws, levels).marginal(status, regions, density, **fields)


def _bars(values: Floats, probabilities: Floats, width: float, edges: Floats) -> Floats:
    """The probability between the edges, with that of each value spread over a bar of this width."""
    corners = np.add.outer(values, [-width / 2, width / 2]).ravel()
    cumulative = np.repeat(np.concatenate([[0], np.cumsum(probabilities)]), 2)[1:-1]
    below = np.interp(edges, np.maximum.accumulate(corners), cumulative)
    below[0], below[-1] = 0, cumulative[-1]
    return np.asarray(np.diff(below))


def _likeliest_runs(discrete: DiscreteValues, effective_size: float, mass: float) -> hdi.Intervals:
    """Runs of neighbouring values, parted only where the values between are significantly rarer."""
    values, probabilities, step = discrete
    if step:  # Values that never occur are cells too.
        cells = np.round((values - values[0]) / step).astype(int)
        widths = np.ones(cells[-1] + 1)
    elif len(values) <= MAX_LISTED_VALUES:  # Nothing lies between these, so an empty cell parts them.
        cells = 2 * np.arange(len(values))
        widths = np.ones(cells[-1] + 1)
    else:  # Rounding to significant digits gives cells of several widths.
        cells, widths = np.arange(len(values)), np.diff(cell_edges(values))
    masses = np.asarray(np.bincount(cells, probabilities), dtype=float)
    noise = np.sqrt((masses + 1 / effective_size) / effective_size)
    runs, _ = hdi.densest_runs(masses, masses / widths, noise / widths, mass)
    members = (values[(cells >= start) & (cells < stop)] for start, stop in runs)
    return [(float(run[0]), float(run[-1])) for run in members if run.size]


def _of_mixture(sampled: SampledAxis, masses: list[PointMass], levels: ProbabilityLevels) -> Marginal:
    """Point masses beside a continuum. They are denser than any of it, so the HDI takes them first."""
    rest = sampled.part(~np.isin(sampled.draws.values, [mass.value for mass in masses]))
    remainder = _of_part(rest, levels.interval_mass, levels.limit_level)
    regions, needed = [], levels.interval_mass
    for value, probability in sorted(masses, key=lambda mass: -mass.probability):
        if needed > 0:
            regions.append((value, value))
            needed -= probability
    rest_share = 1 - sum(mass.probability for mass in masses)
    if needed > 0:
        regions += _of_part(rest, needed / rest_share).hdi
    return KeyQuantiles.of(sampled.draws, levels).marginal(
        MarginalStatus.DISCRETE,
        hdi.merged(regions),
        _with_spikes(remainder.density.scaled(rest_share), masses) if remainder.density else None,
        point_masses=tuple(masses),
        remainder=remainder,
        modes=1,
        **sampled.marginal_fields(levels),
    )


def _with_spikes(density: BinnedDensity, masses: Sequence[PointMass]) -> BinnedDensity:
    values, probabilities = np.array(masses).T
    low, high = min(density.low, float(values[0])), max(density.high, float(values[-1]))
    edges = even_edges(low, high)
    spikes = _bars(values, probabilities, _SPIKE_WIDTH * (high - low), edges)

    def rebinned(bins: Floats) -> Floats:
        below = np.interp(edges, density.edges(), np.concatenate([[0], np.cumsum(bins)]))
        return np.asarray(np.diff(below))

    return BinnedDensity(low, high, rebinned(density.counted) + spikes, rebinned(density.smoothed) + spikes)


def _with_infinities(sampled: SampledAxis, levels: ProbabilityLevels) -> Marginal:
    """Infinite draws count in every quantile. The density is that of the others, and holds their share."""
    values, weights = sampled.draws.values, np.diff(sampled.draws.cumulative)
    masses = [PointMass(end, float(weights[values == end].sum())) for end in (-math.inf, math.inf)]
    masses = [mass for mass in masses if mass.probability > 0]
    quantiles, fields = KeyQuantiles.of(sampled.draws, levels), sampled.marginal_fields(levels)
    is_finite = np.isfinite(values)
    share = float(weights[is_finite].sum())
    if not share:
        return quantiles.marginal(MarginalStatus.DISCRETE, [], None, point_masses=tuple(masses), **fields)
    part = sampled.part(is_finite)
    finite = _of_part(part, levels.interval_mass, levels.limit_level)
    has_hdi = share > levels.interval_mass
    densest = _of_part(part, levels.interval_mass / share) if has_hdi else None
    status = MarginalStatus.TWO_SIDED
    if finite.status is MarginalStatus.FIXED:
        status, masses = MarginalStatus.DISCRETE, [*masses, PointMass(finite.median, share)]
    elif finite.status is MarginalStatus.DISCRETE:
        status, fields["remainder"] = MarginalStatus.DISCRETE, finite.remainder
    masses += [PointMass(value, probability * share) for value, probability in finite.point_masses]
    return quantiles.marginal(
        status,
        list(densest.hdi) if densest else [],
        finite.density.scaled(share) if finite.density else None,
        point_masses=tuple(sorted(masses)),
        modes=densest.modes if densest else 1,
        **fields,
    )
