"""Changes that are no single step to a new level: those that come and go, and those with several levels."""

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.change_points import best_cut

_MIN_RECORDS = 10
# What is left of a field after its cycle is that cycle again if the swing has grown, shrunk or stopped.
_MIN_CYCLE_CORRELATION, _MIN_CYCLE_SPREAD = 0.5, 1.3
# In the reference's standard deviations. A shift, or mere noise, spreads less than spikes do.
_SPIKE, _MIN_SPIKE_SPREAD = 6.0, 4.0
_PAUSE_FACTOR = 2  # Times the longest pause so far.
_MIN_LEVEL_RECORDS = 25
_MIN_LEVEL_DISTANCE = 3.0  # In a level's standard deviations. A normal cut at its median gives 2.7.


def changes_cycle(raw: Floats, adjusted: Floats, sd: float) -> bool:
    """Whether a field departs from its cycle in step with it. `sd` is the reference's about the cycle."""
    present = ~np.isnan(adjusted)
    left, cycle = adjusted[present], (raw - adjusted)[present]
    if len(left) < _MIN_RECORDS or not np.ptp(cycle) or left.std() <= _MIN_CYCLE_SPREAD * sd:
        return False
    return bool(abs(np.corrcoef(left, cycle)[0, 1]) > _MIN_CYCLE_CORRELATION)


def spikes_continue(deviations: Floats, sd: float) -> bool:
    """Whether far values have come and gone, and have not yet stayed away for unusually long.

    >>> spikes = np.tile([50.0] + [0.0] * 19, 10)
    >>> spikes_continue(spikes, 1), spikes_continue(np.append(spikes, np.zeros(50)), 1)
    (True, False)
    """
    rows = np.flatnonzero(np.abs(deviations) > _SPIKE * sd)
    if len(rows) < 2 or np.nanstd(deviations[rows[0] : rows[-1] + 1]) <= _MIN_SPIKE_SPREAD * sd:
        return False
    return bool(len(deviations) - rows[-1] <= _PAUSE_FACTOR * np.diff(rows).max())


def start_of_last_level(values: Floats, sd: float) -> int:
    """The row from which values have kept their present level, by binary segmentation.

    >>> start_of_last_level(np.repeat([40.0, 0, 7], 100), 1), start_of_last_level(np.arange(100) % 5.0, 1)
    (200, 0)
    """
    rows = np.flatnonzero(~np.isnan(values))
    while len(rows) >= 2 * _MIN_LEVEL_RECORDS:
        _, cut = best_cut(values[rows, None], _MIN_LEVEL_RECORDS)
        before, after = np.split(values[rows], [cut])
        # Either side may hold further levels, so the steadier one gives the scatter.
        scatter = max(min(before.std(), after.std()), sd)
        if abs(after.mean() - before.mean()) <= _MIN_LEVEL_DISTANCE * scatter:
            break
        rows = rows[cut:]
    is_cut = len(rows) < np.count_nonzero(~np.isnan(values))
    return int(rows[0]) if is_cut else 0
