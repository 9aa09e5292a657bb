"""How the entries of x are arranged: as trials, series or images, each with one or more channels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.neural.scaling import varying_columns
from posterior_skills.approximation.neural.screening import are_repeated_trials

# An axis counts channels if it is no longer than the first, or than the second and much the shortest.
MAX_CHANNELS, MAX_CHANNELS_IF_NARROW, NARROW_RATIO = 6, 32, 4
MIN_TRIALS = 8  # For a flat x to be split into channels.
MIN_PADDED_SHARE, MAX_STRAY_PADDING = 0.02, 0.002  # Of the simulations, and of the entries that are kept.
ROWS, CORRELATION_CELLS = 2000, 300_000
MIN_SIDE = 8  # Of an image that is given flat.
# A flat x is an image if entries a row apart correlate this much more than those half a row apart.
MIN_ROW_CORRELATION = 0.02


@dataclass(frozen=True)
class Layout:
    """An arrangement of x.

    Attributes
    ----------
    index
        The column of x at each place: (channels, length), or (channels, height, width).
    exchangeable
        Whether all places along the length have the same distribution at each theta, as repeated trials
        and the steps of a stationary series do.
    padding
        The value that fills the end of a simulation with fewer trials than others; NaN if there is none.
    """

    index: Integers
    exchangeable: bool = False
    padding: float = math.nan

    def unpadded(self, x: Floats) -> Floats:
        """Rows of x (n, dx), with NaN in place of the padding."""
        if math.isnan(self.padding):
            return x
        is_padding = (x[:, self.index] == self.padding).all(axis=1)
        trailing = np.logical_and.accumulate(is_padding[:, ::-1], axis=1)[:, ::-1]
        x = x.copy()
        x[:, self.index] = np.where(trailing[:, None], np.nan, x[:, self.index])
        return x


def find_layout(points: Floats, x: Floats, shape: tuple[int, ...]) -> Layout:
    """The layout of x (n, dx), from the shape in which it was given, or else from the data."""
    points, x = points[:, :ROWS], x[:ROWS]
    index = np.arange(x.shape[1]).reshape([side for side in shape if side > 1] or [1])
    for candidate in _trial_arrangements(index):
        layout = _with_padding(_varying_channels(candidate, x), x)
        trials = layout.unpadded(x)[:, layout.index]
        if len(layout.index) and all(
            are_repeated_trials(points, channel.T) for channel in trials.swapaxes(0, 1)
        ):
            return Layout(layout.index, True, layout.padding)
    if index.ndim == 1:
        index = index.reshape(-1, _row_length(x)).squeeze()
    return Layout(_varying_channels(_channels_first(np.atleast_1d(index)), x))


def _channels_first(index: Integers) -> Integers:
    if index.ndim == 1:
        return index[None]
    if index.ndim > 3:
        return index.reshape(-1, *index.shape[-2:])
    shortest = int(np.argmin(index.shape))
    side = index.shape[shortest]
    is_narrow = side <= MAX_CHANNELS_IF_NARROW and NARROW_RATIO * side <= max(index.shape)
    if index.ndim == 3 or side <= MAX_CHANNELS or is_narrow:
        return np.moveaxis(index, shortest, 0)
    return index[None]


def _trial_arrangements(index: Integers) -> Iterator[Integers]:
    """The ways in which x might be trials of one or several numbers, as (channels, trials)."""
    if index.ndim == 1:
        yield index[None]
        for channels in range(2, MAX_CHANNELS + 1):
            if len(index) % channels == 0 and len(index) >= MIN_TRIALS * channels:
                yield index.reshape(channels, -1)
                yield index.reshape(-1, channels).T
    elif _channels_first(index).ndim == 2:
        yield _channels_first(index)


def _varying_channels(index: Integers, x: Floats) -> Integers:
    return index[np.isin(index, varying_columns(x)).reshape(len(index), -1).any(axis=1)]


def _with_padding(index: Integers, x: Floats) -> Layout:
    """Padding is a value that many simulations end with, and that hardly occurs before their end."""
    last = x[:, index[:, -1]]
    values, repeats = np.unique(last[~np.isnan(last)], return_counts=True)
    if not len(values) or repeats.max() < MIN_PADDED_SHARE * last.size:
        return Layout(index)
    padded = Layout(index, padding=float(values[repeats.argmax()]))
    stray = (padded.unpadded(x)[:, index] == padded.padding).all(axis=1)
    return padded if stray.mean() <= MAX_STRAY_PADDING else Layout(index)


def _row_length(x: Floats) -> int:
    """The width of the image that a flat x seems to be; else its length."""
    size: int = x.shape[1]
    widths = [width for width in range(MIN_SIDE, size // MIN_SIDE + 1) if size % width == 0]
    if not widths:
        return size
    x = np.nan_to_num(x[: max(100, CORRELATION_CELLS // size)])
    ranks = x.argsort(axis=0, kind="stable").argsort(axis=0) / len(x) - 0.5
    ranks -= ranks.mean(axis=1, keepdims=True)
    power = (np.abs(np.fft.rfft(ranks, 2 * size)) ** 2).sum(axis=0)
    covariances = np.fft.irfft(power)[:size] / np.arange(size, 0, -1)
    correlations = covariances / (covariances[0] + 1e-30)
    # Pixels a row apart are alike, those half a row apart less so; and unlike a cycle, the likeness fades.
    excess = np.array([correlations[width] - correlations[width // 2] for width in widths])
    width = widths[int(excess.argmax())]
    fades = correlations[size // width // 2 * width] < correlations[width] / 2
    return (
        width
        if excess.max() > MIN_ROW_CORRELATION and fades and correlations[width] > correlations[1] / 3
        else size
    )
