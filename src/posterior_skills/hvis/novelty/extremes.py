"""How far out a record's most extreme value lies.

A gross value in one column hardly moves the density of a wide record, nor that of a feed whose combinations
of values wander. This test sees it.
"""

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.hvis.model.mixture import DENSITY_DECIMALS
from posterior_skills.hvis.novelty.order import folds


def column_moments(values: Floats) -> tuple[Floats, Floats]:
    """Each column's mean, and its standard deviation with gaps at the mean: exactly 0 if it is constant."""
    missing = np.isnan(values)
    mean = np.nansum(values, axis=0) / np.maximum((~missing).sum(axis=0), 1)
    varies = np.fmax.reduce(values, axis=0) > np.fmin.reduce(values, axis=0)
    return mean, np.where(varies, np.where(missing, mean, values).std(axis=0), 0.0)


def deviations(values: Floats, mean: Floats, spread: Floats) -> Floats:
    """Each value's distance from the mean in standard deviations; 0 if missing or in a constant column."""
    scale = np.where(spread > 0, spread, np.inf)
    return np.asarray(np.round(np.nan_to_num(np.abs(values - mean) / scale), DENSITY_DECIMALS))


def held_out_extremes(values: Floats, gap: int) -> Floats:
    """Each reference record's largest deviation, by the moments of the other folds."""
    extremes = np.empty(len(values))
    for rows, left_out in folds(len(values), gap, np.random.default_rng(0)):
        others = np.delete(values, left_out, axis=0)
        extremes[rows] = deviations(values[rows], *column_moments(others)).max(axis=1)
    return extremes
