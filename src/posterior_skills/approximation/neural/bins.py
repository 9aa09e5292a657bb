"""Values as the intervals that they stand for, singly or as the steps of a series."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.neural.scaling import Scaling

MIN_BIN_WIDTH = 2e-3  # In standard deviations: it bounds the likelihood of a value that repeats exactly.
OPEN_EDGE = 300.0  # In standard deviations: as good as infinite.
SERIES_TRANSIENT = 8  # The steps for which a series may still remember its start.


class SeriesSteps(NamedTuple):
    """Each step of a series as a target, and the context from which it is predicted."""

    low_edge: Floats
    high_edge: Floats
    previous: Floats
    before_previous: Floats
    position: Floats
    nearness_to_start: Floats


def bin_edges(scaling: Scaling, x: Floats) -> Floats:
    """The interval that each value stands for. A grid's first and last are open, and a gap is any value."""
    values, half_step, on_grid = x[:, scaling.kept], scaling.grid_step / 2, scaling.grid_step > 0
    low, high = scaling.scale_kept(values - half_step), scaling.scale_kept(values + half_step)
    padding = np.maximum(MIN_BIN_WIDTH - (high - low), 0) / 2
    low, high = low - padding, high + padding
    low[(on_grid & (values <= scaling.minimum)).T] = -OPEN_EDGE
    high[(on_grid & (values >= scaling.maximum)).T] = OPEN_EDGE
    return np.stack([np.nan_to_num(low, nan=-OPEN_EDGE), np.nan_to_num(high, nan=OPEN_EDGE)])


def series_steps(scaling: Scaling, x: Floats) -> SeriesSteps:
    """Each step of the rows of x (n, dx), with the steps before it."""
    columns = np.nan_to_num(scaling(x))
    low_edge, high_edge = bin_edges(scaling, x)
    previous, before_previous = np.zeros_like(columns), np.zeros_like(columns)
    previous[1:], before_previous[2:] = columns[:-1], columns[:-2]
    index = np.arange(len(columns))[:, None]
    position = 3 * index / (len(columns) - 1) - 1.5  # About unit spread, like every input.
    # A spike that dies away, by which a network can treat the first steps apart.
    nearness = np.where(index < SERIES_TRANSIENT, 2 / (1 + index) ** 2, 0)
    position, nearness = np.broadcast_to(position, columns.shape), np.broadcast_to(nearness, columns.shape)
    return SeriesSteps(low_edge, high_edge, previous, before_previous, position, nearness)


def continuous_bins(values: Floats) -> Floats:
    """The narrowest intervals about standardised values (m, n); shape (2, m, n)."""
    return np.stack([values - MIN_BIN_WIDTH / 2, values + MIN_BIN_WIDTH / 2])
