"""Whether a burn-in holds a mode of the posterior, rather than the way to it.

A chain that starts in one mode and ends in another looks as if it had a transient. With that cut off, the
chains agree, and the mode is lost.
"""

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.quantiles import weighted_quantiles

_FAR = 3.0  # Interquartile ranges from the median, which is 4σ of a normal.
_MIN_SHARE = 0.05  # Of the burn-in, for a stay rather than a passage.
_MIN_EXCESS = 3.0  # A heavy tail is as common in the draws that are kept.
_MIN_RETURNS = 3
_LOW_DENSITY = 0.05  # The quantile of the kept draws' log density that a mode has to pass.


def abandoned_modes(cut: Floats, kept: Floats, log_densities: tuple[Floats, Floats] | None) -> list[int]:
    """The parameters whose burn-in holds a mode, given the cut and the kept draws, each (d, n)."""
    with np.errstate(invalid="ignore", over="ignore"):  # What is not finite is never far.
        centre, spread = kept.mean(axis=1, keepdims=True), kept.std(axis=1, keepdims=True)
        suspects = np.flatnonzero((np.abs(cut - centre) > _FAR * spread).mean(axis=1) > _MIN_SHARE)
    return [index for index in suspects.tolist() if _holds_mode(cut[index], kept[index], log_densities)]


def _holds_mode(cut: Floats, kept: Floats, log_densities: tuple[Floats, Floats] | None) -> bool:
    """Whether one parameter's values in the burn-in stay at a distant place that is probable too.

    That is shown by the `log_densities` of the cut and the kept draws, or else by a chain's return there.
    """
    low, centre, high = weighted_quantiles(kept, None, [0.25, 0.5, 0.75])
    for side in (-1, 1):
        is_far, is_far_in_kept = (side * (values - centre) > _FAR * (high - low) for values in (cut, kept))
        if log_densities is not None:
            is_far &= log_densities[0] > weighted_quantiles(log_densities[1], None, [_LOW_DENSITY])
        is_stay = high > low and is_far.mean() > max(_MIN_SHARE, _MIN_EXCESS * is_far_in_kept.mean())
        if is_stay and (log_densities is not None or _is_revisited(cut[is_far], kept, centre)):
            return True
    return False


def _is_revisited(place: Floats, kept: Floats, centre: float) -> bool:
    """More draws lie there than half-way there, as they would not in a tail."""
    start, end = weighted_quantiles(place, None, [0.25, 0.75])
    middle, reach = (start + end) / 2, (end - start) / 2
    there, half_way = (np.sum(np.abs(kept - point) <= reach) for point in (middle, (middle + centre) / 2))
    return bool(there >= _MIN_RETURNS and there > half_way)
