"""Angles, whose moments and ranks mean something only once they are laid out on a line."""

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.weights import normalised_weights

_SEAM_SLACK = 1e-9  # Of a turn. A centre at the start of the range must not be rounded to its end.


def unwrap(values: Floats, weights: Floats | None, period: float, start: float = -np.inf) -> Floats:
    """Angles laid out as one turn about their circular mean.

    That mean is taken in the turn from `start`. Without one, it is the turn about zero if any angle is
    negative, and otherwise the turn from zero.

    >>> unwrap(np.array([358.0, 359, 1, 2]), None, 360)
    array([-2., -1.,  1.,  2.])
    """
    if not np.isfinite(start):
        start = -period / 2 if (values < 0).any() else 0.0
    start -= _SEAM_SLACK * period
    phases = np.exp(2j * np.pi * (values % period / period)) * normalised_weights(weights, len(values))
    centre = np.angle(np.nansum(phases)) * period / (2 * np.pi)
    centre = start + (centre - start) % period
    turned = centre + (values % period - centre + period / 2) % period - period / 2
    return np.where(np.abs(values - centre) > period / 2, turned, values)
