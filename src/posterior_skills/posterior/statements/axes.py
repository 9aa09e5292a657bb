"""The `Marginal` of each axis of a posterior, by the method that suits it."""

from collections.abc import Sequence

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.parallel import map_threads
from posterior_skills.posterior.axes import unwrapped
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.statements import describe, discrete
from posterior_skills.posterior.statements.declared import compared_with_prior, in_declared_range, with_scale
from posterior_skills.posterior.statements.distributions import NormalDistribution
from posterior_skills.posterior.statements.marginal import (
    DEFAULT_INTERVAL_MASS,
    Marginal,
    MarginalStatus,
    ProbabilityLevels,
    limit_level_for,
)
from posterior_skills.posterior.statements.sampled import NO_POSITIONS, SampledAxis
from posterior_skills.posterior.statements.spread import spread_over_cells
from posterior_skills.stats.quantiles import EmpiricalDistribution, empirical_distributions
from posterior_skills.stats.weights import kish_size, normalised_weights

# Axes are sorted and smoothed in batches whose working arrays stay in the cache.
_NUMBERS_PER_BATCH = 200_000
_MAX_AXES_PER_BATCH = 64
_MIN_ROWS_FOR_THREADS = 10_000
_AMPLE_SIZE = 100_000  # If every axis is worth this many draws, each one's own size is not worth finding.
_MIN_SMOOTHING_SIZE = 100  # So that a chain that has not mixed still shows its modes.


def describe_axes(
    posterior: AnyPosterior,
    columns: Sequence[int] | None = None,
    interval_mass: float = DEFAULT_INTERVAL_MASS,
    percentiles: Sequence[float] = (),
    exact_densities: bool = True,
    limit_level: float | None = None,
) -> list[Marginal]:
    """The marginals of the axes at these positions, by default of all.

    A Gaussian's statements need no densities, and `exact_densities` false saves tabulating them.

    Examples
    --------
    >>> from posterior_skills.posterior.axes import AxisSpec
    >>> (marginal,) = describe_axes(GaussianPosterior.checked([AxisSpec("x")], [1.0], [[4.0]]), None, 0.95)
    >>> np.round(marginal.interval, 2).tolist()
    [-2.92, 4.92]
    """
    chosen = list(range(len(posterior.axes)) if columns is None else columns)
    levels = ProbabilityLevels(
        np.array(percentiles, dtype=float), interval_mass, limit_level_for(interval_mass, limit_level)
    )
    if isinstance(posterior, GaussianPosterior):
        normals = (NormalDistribution.of_axis(posterior, column) for column in chosen)
        marginals = [describe.of_normal(normal, levels, exact_densities) for normal in normals]
    elif posterior.sampling is Sampling.POINTS:
        marginals = [describe.without_values(MarginalStatus.POINT, levels) for _ in chosen]
    else:
        marginals = _describe_draws(posterior, chosen, levels)
    return [
        in_declared_range(with_scale(marginal, posterior, column), posterior, column)
        for column, marginal in zip(chosen, marginals, strict=True)
    ]


def is_grid_axis(posterior: SamplePosterior, column: int) -> bool:
    """Whether the axis is one of those that span a grid."""
    return posterior.sampling is Sampling.GRID and not posterior.axes[column].derived


def _describe_draws(
    posterior: SamplePosterior, columns: list[int], levels: ProbabilityLevels
) -> list[Marginal]:
    rows = len(posterior.samples)
    weights = None if posterior.weights is None else normalised_weights(posterior.weights, rows)
    sizes = _smoothing_sizes(posterior)
    # Each column is copied to be sorted, so `posterior.columns` would only double the memory.
    values = unwrapped(posterior.axes, posterior.samples, posterior.weights).T
    needs_rows = weights is not None or levels.percentiles.size > 0
    even_steps = None if needs_rows else np.arange(rows + 1) / rows

    def describe_batch(batch: list[int]) -> list[Marginal]:
        if even_steps is None:
            distributions = empirical_distributions(values[batch], weights)
        else:
            distributions = [_of_equal_weights(values[column], even_steps) for column in batch]
        marginals: dict[int, Marginal] = {}
        continuous: dict[int, SampledAxis] = {}
        for column, draws in zip(batch, distributions, strict=True):
            sampled = SampledAxis(
                draws, posterior.axes[column], float(sizes[column]), values[column], posterior.chain
            )
            if posterior.sampling is Sampling.GRID and sampled.axis.derived:
                sampled = spread_over_cells(posterior, sampled)
            if marginal := _without_smoothing(posterior, column, sampled, levels):
                marginals[column] = marginal
            else:
                continuous[column] = sampled
        smoothed = describe.of_continuous(list(continuous.values()), levels)
        for (column, sampled), marginal in zip(continuous.items(), smoothed, strict=True):
            marginals[column] = compared_with_prior(marginal, sampled)
        return [marginals[column] for column in batch]

    width = max(min(_NUMBERS_PER_BATCH // rows, _MAX_AXES_PER_BATCH), 1)
    batches = [columns[start : start + width] for start in range(0, len(columns), width)]
    described = map_threads(describe_batch, batches, worthwhile=rows > _MIN_ROWS_FOR_THREADS)
    return [marginal for batch in described for marginal in batch]


def _of_equal_weights(column: Floats, even_steps: Floats) -> EmpiricalDistribution:
    """Sorting the values alone is several times quicker than keeping track of their rows."""
    values = np.sort(column)
    present = int(values.searchsorted(np.nan))
    cumulative = even_steps if present == len(values) else np.linspace(0, 1, present + 1)
    return EmpiricalDistribution(values[:present], cumulative, NO_POSITIONS)


def _smoothing_sizes(posterior: SamplePosterior) -> Floats:
    """The effective number of draws to smooth each axis for."""
    by_weight = len(posterior.samples) if posterior.weights is None else kish_size(posterior.weights)
    # Resampled draws are worth no more than their source.
    if posterior.chain is None or (posterior.ess or 0) >= _AMPLE_SIZE:
        sizes = np.full(len(posterior.axes), posterior.effective_size())
    else:
        sizes = np.fmin(by_weight, posterior.diagnostics.ess_bulk)
    return np.asarray(np.maximum(sizes, min(by_weight, _MIN_SMOOTHING_SIZE)))


def _without_smoothing(
    posterior: SamplePosterior, column: int, sampled: SampledAxis, levels: ProbabilityLevels
) -> Marginal | None:
    """The marginal of an axis that is anything but one continuum; None if it is that."""
    if not sampled.draws.values.size:
        return describe.without_values(MarginalStatus.MISSING, levels)
    if sampled.axis.unresolved:
        return discrete.of_unresolved(sampled, levels)
    if discrete.is_constant(sampled.draws):
        return describe.fixed_at(float(posterior.mean[column]), levels, **sampled.marginal_fields(levels))
    if is_grid_axis(posterior, column):
        return describe.of_grid(sampled, levels)
    return discrete.of_tied_draws(sampled, levels)
