"""Derived columns that a table does not mark. Integrating over one puts log Z off by several nats.

Only exact relations of the commonest kinds are found: a monotonic function of one column, a linear
combination, and a product of powers.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import listing
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.moments import covariance, mean_and_std
from posterior_skills.stats.quantiles import weighted_quantiles
from posterior_skills.summary.evidence.averages import unsupported

_MAX_SORTED_DRAWS = 2000
_MIN_DISTINCT_VALUES = 30  # Fewer could be in the same order by chance, under a tight correlation.
_MAX_RIDGE_VARIANCE = 1e-6  # Of standardised columns: about what printing four or five digits leaves.
# In nats, from the inner half of the draws across a ridge to the outer half. A normal falls by 0.86, and
# heavier tails by more. Across the rounding errors of a derived column, the density does not fall.
_MIN_FALL = 0.4
_MIN_LOADING = 0.01  # Of the largest. A column with less takes no part in a relation.


class _Direction(NamedTuple):
    """The variance of standardised draws along it, each column's part in it, and each draw's distance."""

    variance: float
    loadings: Floats
    offsets: Floats


def refuse_derived_columns(names: Sequence[str], points: Floats, logpost: Floats, weights: Floats) -> None:
    """Refuse continuous draws, (n, d), of which one column follows from others."""
    if len(names) < 2:
        return
    if related := _monotonic_pair(points) or _flat_ridge(points, logpost, weights):
        cause = f"one of {listing([names[index] for index in related])} is derived from the rest"
        raise unsupported(cause, "Leave the derived column out, as with --column-roles 'NAME=ignore'.")


def _monotonic_pair(points: Floats) -> list[int]:
    """Two columns of which one never falls, or never rises, as the other rises; none if there are none."""
    points = points[:: max(len(points) // _MAX_SORTED_DRAWS, 1)]
    for column, values in enumerate(points.T):
        changes = np.diff(points[np.unique(values, return_index=True)[1]], axis=0)
        is_monotonic = (changes >= 0).all(axis=0) | (changes <= 0).all(axis=0)
        follows = is_monotonic & (np.count_nonzero(changes, axis=0) >= _MIN_DISTINCT_VALUES)
        follows[column] = False
        if follows.any():
            return [column, int(follows.argmax())]
    return []


def _flat_ridge(points: Floats, logpost: Floats, weights: Floats) -> list[int]:
    """The columns in a linear relation, as they are or as logarithms, that the density takes no note of."""
    columns: Integers = np.arange(points.shape[1])
    thinnest = _thinnest_direction(points, weights)
    magnitudes = np.abs(points)
    has_logarithm = np.flatnonzero((magnitudes.min(axis=0) > 0) & (np.ptp(magnitudes, axis=0) > 0))
    if len(has_logarithm) > 1:
        of_logarithms = _thinnest_direction(np.log(magnitudes[:, has_logarithm]), weights)
        if of_logarithms.variance < thinnest.variance:
            columns, thinnest = has_logarithm, of_logarithms
    if thinnest.variance > _MAX_RIDGE_VARIANCE or _falls_across(thinnest.offsets, logpost, weights):
        return []
    return list(columns[thinnest.loadings > _MIN_LOADING * thinnest.loadings.max()])


def _thinnest_direction(points: Floats, weights: Floats) -> _Direction:
    centre = mean_and_std(points, weights)[0]
    std, correlation = standardise(covariance(points, weights, centre))
    variances, directions = np.linalg.eigh(correlation)
    scores = (points - centre) / np.where(std > 0, std, 1)
    return _Direction(float(variances[0]), np.abs(directions[:, 0]), np.abs(scores @ directions[:, 0]))


def _falls_across(offsets: Floats, logpost: Floats, weights: Floats) -> bool:
    is_outer = offsets > weighted_quantiles(offsets, weights, [0.5])
    if not weights[is_outer].any():
        return False
    inner, outer = (np.average(logpost[rows], weights=weights[rows]) for rows in (~is_outer, is_outer))
    return bool(inner - outer > _MIN_FALL)
