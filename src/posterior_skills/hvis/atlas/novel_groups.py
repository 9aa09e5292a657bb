"""Novel records, counted by where they land. Those of one new kind often land on a single point."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats

# Records are first counted on a grid, so that the time does not grow with their square.
_CELLS_PER_RADIUS = 4


class NovelGroup(NamedTuple):
    """The mean position and the number of some novel records, and their share of all the arrivals there."""

    centre: Floats
    size: int
    share: float


def novel_groups(points: Floats, novel: Booleans, radius: float) -> list[NovelGroup]:
    """Put each novel record of a flat map in one group, largest first.

    The cell with the most novel records takes all within `radius`, then the fullest of the rest, and so on.
    """
    # A cell is a complex number, so that `unique` and `abs` treat its two coordinates as one.
    cells = np.round(points * (_CELLS_PER_RADIUS / radius)) @ np.array([1, 1j])
    places, cell_of = np.unique(cells, return_inverse=True)
    arrivals, novelties = np.bincount(cell_of), np.bincount(cell_of[novel], minlength=len(places))
    sums = np.column_stack([np.bincount(cell_of[novel], axis, len(places)) for axis in points[novel].T])
    groups, is_free = [], np.ones(len(places), bool)
    while (free_novelties := novelties * is_free).any():
        near = is_free & (np.abs(places - places[free_novelties.argmax()]) <= _CELLS_PER_RADIUS)
        size = int(novelties[near].sum())
        groups.append(NovelGroup(sums[near].sum(axis=0) / size, size, float(size / arrivals[near].sum())))
        is_free &= ~near
    return sorted(groups, key=lambda group: -group.size)
