"""Counts of repeated trials in cells. They cost a likelihood network the same for any number of trials."""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.neural.scaling import MAX_SCALED

CELLS_BY_CHANNELS = {1: 96, 2: 200, 3: 250, 4: 260}  # With more channels, the cells would be too coarse.
MAX_DIVISIONS = 64  # Of one channel among several.
TAIL_REFINEMENT = 0.85  # The outermost cells hold about this much less than an even share.
MAX_TRIALS = 200_000
SPAN = 4 * MAX_SCALED  # Each cell's values are moved to an interval of their own, so one search serves all.


@dataclass(frozen=True)
class Histogram:
    """Each channel in turn divides the cells that those before it made, at quantiles within each.

    Attributes
    ----------
    channels
        The order in which they do so.
    edges
        For each of them, the boundaries of all the cells so far, with each earlier cell `SPAN` further on.
    """

    channels: Integers
    edges: tuple[Floats, ...]

    def __call__(self, trials: Floats) -> Floats:
        """From scaled trials (n, channels, length) to counts (cells, n), without trials that have a gap."""
        if trials.shape[1] == 1:  # Sorted values are found several times as fast.
            trials = np.sort(trials, axis=2)
        rows, places = np.nonzero(~np.isnan(trials.sum(axis=1)))
        cells, size = np.zeros(len(rows), int), len(self.edges[-1]) + 1
        for channel, edges in zip(self.channels, self.edges, strict=True):
            cells = np.searchsorted(edges, trials[rows, channel, places] + SPAN * cells)
        counts = np.bincount(cells * len(trials) + rows, minlength=size * len(trials))
        return counts.reshape(size, len(trials)).astype(np.float32)


def fit_histogram(trials: Floats) -> Histogram | None:
    """Cells for scaled trials (n, channels, length); None if they have too many channels."""
    values = trials.swapaxes(0, 1).reshape(trials.shape[1], -1)
    values = values[:, ~np.isnan(values.sum(axis=0))][:, :MAX_TRIALS].astype(float)
    if len(values) not in CELLS_BY_CHANNELS or not values.size:
        return None
    # Channels with few values go first, and leave their share of the cells to the others.
    channels = np.argsort([len(np.unique(channel)) for channel in values], kind="stable")
    cells, count, levels = np.zeros(values.shape[1], int), 1, []
    for done, channel in enumerate(channels):
        divisions = round((CELLS_BY_CHANNELS[len(values)] / count) ** (1 / (len(values) - done)))
        divisions = min(divisions, MAX_DIVISIONS) if len(values) > 1 else divisions
        inner = [
            _boundaries(values[channel, cells == cell], divisions) + SPAN * cell for cell in range(count)
        ]
        levels.append(np.sort(np.concatenate([*inner, SPAN * (np.arange(1, count) - 0.5)])))
        cells, count = np.searchsorted(levels[-1], values[channel] + SPAN * cells), len(levels[-1]) + 1
    return Histogram(channels, tuple(levels))


def _boundaries(values: Floats, divisions: int) -> Floats:
    """Midway between distinct values, so that no cell is empty and a value that repeats is not split."""
    distinct, repeats = np.unique(values, return_counts=True)
    midpoints: Floats = (distinct[1:] + distinct[:-1]) / 2
    if len(distinct) <= divisions:
        return midpoints
    even = np.arange(1, divisions) / divisions
    shares = even - TAIL_REFINEMENT * np.sin(2 * np.pi * even) / (2 * np.pi)
    cuts = np.searchsorted(repeats.cumsum(), shares * len(values)).clip(0, len(midpoints) - 1)
    return midpoints.take(np.unique(cuts))
