"""Weights, and what their pattern says about how the rows came about."""

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError
from posterior_skills.stats.weights import are_whole


def checked(weights: Floats, origin: str) -> Floats:
    """A copy of weights, none of which may be negative."""
    if (negative := np.flatnonzero(weights < 0)).size:
        message = f"{origin} has the negative weight {weights[negative[0]]:g} in row {negative[0] + 1}."
        hint = "Weights cannot be negative. If these are logarithms, name the column log_weight."
        raise InputError("negative_weight", message, hint)
    return np.array(weights, dtype=np.float64)


def look_nested(weights: Floats, height: Floats | None) -> bool:
    """Whether rows are in the order of a nested run, which climbs in `height` from its first row to its last.

    A Markov chain climbs only during burn-in, and its weights do not start from next to nothing.
    """
    if len(weights) < 10 or are_whole(weights):
        return False
    weights = np.nan_to_num(weights, nan=0.0, posinf=0.0)
    weights = weights / max(weights.max(), np.finfo(float).tiny)
    starts_light = bool(weights[: max(len(weights) // 50, 1)].mean() < 1e-3 * weights.mean())
    if height is None:
        return starts_light
    if not np.ptp(weights) or 2 * len(np.unique(height)) <= len(height):
        return False
    climb = np.corrcoef(np.argsort(height), np.arange(len(height)))[0, 1]  # Spearman's, with the row number
    return bool(climb > (0.5 if starts_light else 0.95))
