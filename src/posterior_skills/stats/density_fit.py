"""Whether a column of log densities belongs to its rows: it must be high where the draws are dense."""

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.quantiles import weighted_quantiles
from posterior_skills.stats.resampling import resampled_rows
from posterior_skills.stats.weights import kish_size

_MAX_ROWS, _MIN_ROWS = 600, 100
_MAX_COLUMNS = 200
_NEIGHBOUR = 8
_CLEAR_FIT = 0.3  # A rank correlation that needs no second look.
# Half the interquartile range, in nats. One normal parameter gives 0.3; far less is a nearly flat posterior.
_MIN_DEVIATION = 0.12
_RESAMPLED_ROWS = 20_000
_LACKING_SLOPE = -0.25  # It is 0 or −1 but for noise, and to drop a good density is the lesser harm.


def density_agreement(columns: Floats, log_density: Floats) -> tuple[float, int] | None:
    """The rank correlation of log densities with how crowded equally weighted draws, (d, n), are.

    It is near 1 for the right column, near −1 for its negative and near 0 for one that is out of step. The
    number of rows that it rests on comes with it; None if they are too few, or the density hardly varies.
    """
    rows = np.arange(0, len(log_density), max(len(log_density) // _MAX_ROWS, 1))
    points, heights = columns[:, rows], log_density[rows]
    points = points[np.isfinite(points).all(axis=1)]
    points = points[points.min(axis=1) < points.max(axis=1)]
    if not 0 < len(points) <= _MAX_COLUMNS or not np.isfinite(heights).all():
        return None
    # A chain that stays put would seem crowded there. Two coordinates are enough to tell rows apart.
    first_of_each = np.unique(points[0] + points[-1], return_index=True)[1]
    points, heights = points[:, first_of_each], heights[first_of_each]
    if len(heights) < max(_MIN_ROWS, 3 * len(points)):
        return None
    low, high = weighted_quantiles(heights, None, [0.25, 0.75])
    if (high - low) / 2 < _MIN_DEVIATION:
        return None
    white = _whitened(points)
    norms = np.square(white).sum(axis=0)
    agreement = _rank_correlation(-norms, heights)
    if agreement < _CLEAR_FIT:  # Several modes, or a curved ridge, need a local measure of crowding.
        distances = norms[:, None] + norms - 2 * white.T @ white
        agreement = _rank_correlation(-np.partition(distances, _NEIGHBOUR, axis=1)[:, _NEIGHBOUR], heights)
    return agreement, len(heights)


def lacks_factor(columns: Floats, weights: Floats, log_density: Floats, log_factor: Floats) -> bool | None:
    """Whether the density of weighted draws, (d, n), is this one times a factor. None if they cannot tell.

    The log density less that of a normal with the draws' moments is regressed on the factor's logarithm.
    The slope is near 0 if the density holds the factor already, and near −1 if it lacks it.
    """
    rows = resampled_rows(weights, len(weights), _RESAMPLED_ROWS, np.random.default_rng(0))
    rows = rows[np.isfinite(log_density[rows]) & np.isfinite(log_factor[rows])]
    if not 0 < len(columns) <= _MAX_COLUMNS or len(rows) < _MIN_ROWS:
        return None
    points, factor = columns[:, rows], log_factor[rows] - log_factor[rows].mean()
    points = points[points.min(axis=1) < points.max(axis=1)]
    if not len(points) or kish_size(weights) < max(_MIN_ROWS, 3 * len(points)) or not factor.any():
        return None
    residuals = log_density[rows] + np.square(_whitened(points)).sum(axis=0) / 2
    return bool((residuals - residuals.mean()) @ factor < _LACKING_SLOPE * (factor @ factor))


def _whitened(points: Floats) -> Floats:
    scaled = points - points.mean(axis=1, keepdims=True)
    scaled /= np.abs(scaled).max(axis=1, keepdims=True)
    scaled /= scaled.std(axis=1, keepdims=True)
    variances, directions = np.linalg.eigh(scaled @ scaled.T / scaled.shape[1])
    kept = variances > 1e-10  # A column may be a linear function of the others.
    return np.asarray((directions[:, kept] / np.sqrt(variances[kept])).T @ scaled)


def _rank_correlation(first: Floats, second: Floats) -> float:
    return float(np.corrcoef(first.argsort().argsort(), second.argsort().argsort())[0, 1])
