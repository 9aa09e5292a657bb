"""Nested sampling: the weights and evidence of a run, and how to recognise one."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.weights import are_whole

# These were chosen empirically, on real nested runs and Markov chains.
_MIN_ROWS = 10
_START = 0.02  # The share of the rows that count as the start of a run.
_LIGHT_START = 1e-3  # Their mean weight, relative to that of all rows.
_MIN_CLIMB, _MIN_CLIMB_AFTER_LIGHT_START = 0.95, 0.5  # Rank correlations of the likelihood with the row.


class NestedWeights(NamedTuple):
    """Weights that sum to 1, and the log evidence with its standard error."""

    weights: Floats
    log_z: float
    log_z_error: float


def weigh_dead_points(deaths: Floats, births: Floats) -> NestedWeights:
    """Weigh points by their log likelihoods at death, in ascending order, and at birth.

    With n live points, a death shrinks the prior volume X by n/(n+1), and the weight is L·ΔX by the trapezoid
    rule (Skilling 2006). The error carries the variance 1/n² of each log shrinkage through to ln Z.
    """
    born = np.maximum(np.searchsorted(np.sort(births), deaths, side="left"), np.isneginf(births).sum())
    return weigh_by_live_counts(deaths, np.maximum(born - np.arange(len(deaths)), 1))


def weigh_by_live_counts(deaths: Floats, live: Floats) -> NestedWeights:
    """As `weigh_dead_points`, given the number of live points at each death."""
    log_volume = np.concatenate([[0.0], np.cumsum(np.log(live / (live + 1))), [-np.inf]])
    log_width = log_volume[:-2] + np.log(-np.expm1(log_volume[2:] - log_volume[:-2]) / 2)
    log_mass = deaths + log_width
    with np.errstate(over="ignore"):
        weights = np.exp(log_mass - log_mass.max())
        log_z = float(log_mass.max() + np.log(weights.sum()))
        weights /= weights.sum()
        sensitivity = (1 - np.cumsum(weights)) - np.exp(deaths + log_volume[1:-1] - log_z)
    return NestedWeights(weights, log_z, float(np.sqrt(np.sum((sensitivity / live) ** 2))))


def look_nested(weights: Floats, log_density: Floats | None) -> bool:
    """Whether rows are in the order of a nested run, whose `log_density` climbs from first to last.

    A Markov chain climbs only during burn-in, and its weights do not start from next to nothing.
    """
    if len(weights) < _MIN_ROWS or are_whole(weights):
        return False
    weights = np.nan_to_num(weights, nan=0.0, posinf=0.0)
    weights = weights / max(weights.max(), np.finfo(float).tiny)
    starts_light = bool(weights[: max(int(_START * len(weights)), 1)].mean() < _LIGHT_START * weights.mean())
    if log_density is None:
        return starts_light
    mostly_repeats = 2 * len(np.unique(log_density)) <= len(log_density)
    if mostly_repeats or not np.ptp(weights):
        return False
    # The sorting permutation and its inverse, the ranks, correlate equally with the row number.
    climb = np.corrcoef(np.argsort(log_density), np.arange(len(log_density)))[0, 1]
    return bool(climb > (_MIN_CLIMB_AFTER_LIGHT_START if starts_light else _MIN_CLIMB))


def shrinkage_errors(terms: Floats, shares: Floats, dimension: int) -> Floats:
    """The errors of weighted means that come from each prior volume being known only on average.

    The log of each shrinkage has the variance 1/n² for n live points, and scales the weights of all later
    rows (Higson and others 2018). That matters for whatever varies with the likelihood. Few files record n,
    so it is taken from Kish's size, which is n times the width of a normal posterior in log volume.

    Parameters
    ----------
    terms
        The quantities less their means, (k, rows), in order of likelihood.
    shares
        The weights of those rows, which sum to 1.
    dimension
        The number of sampled parameters.
    """
    live = 1 / (shares @ shares) / np.sqrt(2 * np.pi * (dimension + 1))
    return np.asarray(np.sqrt(np.square(np.cumsum(terms * shares, axis=1)).sum(axis=1)) / live)
