"""A derived quantity of a grid, which is known at the nodes but takes every value between them."""

import math

import numpy as np

from posterior_skills.posterior.grid_cells import widths_in_cells
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.statements.sampled import SampledAxis
from posterior_skills.stats.quantiles import empirical_distributions
from posterior_skills.stats.weights import normalised_weights

_FINE_PROBABILITY = 0.002  # If no value has more, a 68% interval's ends are right to 0.5% of σ as they are.
_MIN_POINTS = 20_000
_GOLDEN_RATIO = (1 + math.sqrt(5)) / 2  # Its multiples fill the unit interval evenly, and never repeat.


def spread_over_cells(grid: SamplePosterior, sampled: SampledAxis) -> SampledAxis:
    """The quantity with each node's probability spread over its cell, as that of the grid's own axes is."""
    draws = sampled.draws
    if len(draws.values) < 2 or np.isinf(draws.values).any():
        return sampled
    if draws.distinct_values()[1].max() < _FINE_PROBABILITY:
        return sampled
    values, widths = sampled.column, widths_in_cells(grid, sampled.column)
    if not widths.any():
        return sampled
    low, high = np.clip([values - widths / 2, values + widths / 2], draws.values[0], draws.values[-1])
    per_cell = math.ceil(_MIN_POINTS / len(values))
    offsets = np.arange(len(values)) * _GOLDEN_RATIO % 1
    points = (low + (high - low) * (np.arange(per_cell)[:, None] + offsets) / per_cell).ravel()
    weights = np.tile(normalised_weights(grid.weights, len(values)) / per_cell, per_cell)
    (spread,) = empirical_distributions(points[None], weights)
    return sampled._replace(draws=spread._replace(positions=spread.positions % len(values)), column=points)
