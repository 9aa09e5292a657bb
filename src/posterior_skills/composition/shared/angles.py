"""Densities and differences over axes of which some are angles. Points are columns, (d, n)."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec
from posterior_skills.stats.logspace import log_sum_exp

# A normal with a standard deviation under this share of a turn has 6e-5 of its mass beyond half a turn.
NARROW_SHARE_OF_TURN = 1 / 8
_WHOLE_TURN = 0.999  # Of a period, since a range may be written with few digits.
_MAX_WRAPPED_AXES = 4  # Each triples the work.


def periods_of(axes: Sequence[AxisSpec]) -> Floats:
    """Each axis's period, (d,); infinite if it is no angle."""
    return np.array([axis.period or np.inf for axis in axes])


def nearest_turn(points: Floats, centre: Floats, periods: Floats) -> Floats:
    """The points with each angle moved by whole turns to within half a turn of the centre.

    >>> nearest_turn(np.array([[350.0], [350.0]]), np.zeros(2), np.array([360, np.inf])).ravel().tolist()
    [-10.0, 350.0]
    """
    angles = np.flatnonzero(np.isfinite(periods))
    if not angles.size:
        return points
    moved, turn = points.copy(), periods[angles, None]
    moved[angles] -= turn * np.round((points[angles] - centre[angles, None]) / turn)
    return moved


def wrapped_log_density(
    log_density: Callable[[Floats], Floats], points: Floats, centre: Floats, std: Floats, periods: Floats
) -> Floats:
    """A log density on the line, of this centre and width, wrapped round the circle along each angle."""
    points = nearest_turn(points, centre, periods)
    widest = np.argsort(-std / periods)[:_MAX_WRAPPED_AXES]
    wide = widest[(std / periods)[widest] > NARROW_SHARE_OF_TURN]
    if not wide.size:
        return log_density(points)
    images = []
    for turns in product((-1, 0, 1), repeat=len(wide)):
        shift = np.zeros(len(points))
        shift[wide] = np.array(turns) * periods[wide]
        images.append(log_density(points + shift[:, None]))
    return log_sum_exp(np.array(images))


def within_range(values: Floats, axis: AxisSpec) -> Floats:
    """An angle's values moved by whole turns into its bounds. Those of another axis are as they were."""
    low, high = axis.bounds
    if not axis.period or axis.bounds == UNBOUNDED:
        return values
    start = low if np.isfinite(low) else high - axis.period
    # A range that was written as 6.283 falls just short of a turn.
    return np.clip(start + (values - start) % axis.period, low, high)


def is_arc(bounds: tuple[float, float], period: float) -> bool:
    """Whether an angle's bounds leave out a part of the circle."""
    return bounds[1] - bounds[0] < _WHOLE_TURN * period
