"""What an axis's bounds cut off. A Gaussian with bounds is a truncated one."""

import numpy as np

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.composition.shared.angles import is_arc
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.statements.distributions import normal_cdf

_MAX_MASS_OUTSIDE = 0.002  # Cutting off more would narrow a normal by over 1%.


def is_within_bounds(values: Floats, axis: AxisSpec) -> Booleans:
    """Which values an axis's bounds allow. An angle may be given in any turn."""
    low, high = axis.bounds
    if not axis.period:
        return (low <= values) & (values <= high)
    if not is_arc(axis.bounds, axis.period):
        return np.ones(len(values), bool)
    return (values - low) % axis.period <= high - low


def is_cut(mean: float, std: float, axis: AxisSpec) -> bool:
    """Whether the bounds change the shape of a normal."""
    low, high = axis.bounds
    if axis.period:
        if not is_arc(axis.bounds, axis.period):
            return False
        mean -= axis.period * round((mean - (low + high) / 2) / axis.period)
    if not std:
        return not low <= mean <= high
    return normal_cdf((low - mean) / std) + normal_cdf((mean - high) / std) > _MAX_MASS_OUTSIDE
