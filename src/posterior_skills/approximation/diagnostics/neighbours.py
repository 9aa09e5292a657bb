"""The simulations that are nearest to an observation, and the form in which each part of x is best shown."""

import warnings
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers

NEAREST = 20
MAX_SEARCHED_CELLS, BACKGROUND_ROWS, ROWS_AT_ONCE = 20_000_000, 1000, 500
MAX_SINGLE_NUMBERS = 8  # A longer vector is a series or repeated trials.
MAX_CHANNELS = 6  # An array with a side no longer than this is so many vectors, and no image.
MAX_SCORE = 5.0  # No one entry, such as a stand-in for a failure, decides a distance.
MIN_SHARED = 0.5  # Of the observation's entries, which a simulation should have too.
TRIAL_LEVELS = np.linspace(0.025, 0.975, 20)
MIN_BINNED_SIZE, BIN_WIDTHS = 128, {1: 4, 2: 2}  # The widths are by the number of axes.
MAX_ORDER_Z, FAR_LAG = 4.0, 7


class OutputBlock(NamedTuple):
    """An array within x: its name, the column of x at each of its places, and the names of those."""

    label: str
    columns: Integers
    names: Sequence[str]


class PartKind(Enum):
    """What a part of x is."""

    NUMBER = auto()
    TRIALS = auto()
    SERIES = auto()
    IMAGE = auto()


class OutputPart(NamedTuple):
    """What one panel or row of images shows, and its columns of x in its own shape."""

    kind: PartKind
    label: str
    columns: Integers


class Neighbours(NamedTuple):
    """The observation (dx,), the nearest simulations with the nearest first, and a sample of all of them."""

    parts: list[OutputPart]
    observation: Floats
    nearest: Floats
    background: Floats


def find_neighbours(x: Floats, observation: Floats, blocks: Sequence[OutputBlock]) -> Neighbours:
    """Compare entries in units of their spread, and trials by their quantiles. Gaps are passed over."""
    x = x[:: 1 + x.size // (MAX_SEARCHED_CELLS + 1)]
    background = x[:: 1 + (len(x) - 1) // BACKGROUND_ROWS]
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore", RuntimeWarning)  # A column or a row may be all gaps.
        parts = [part for block in blocks for part in _parts(block, background)]
        target, sample = _features(observation[None], parts), _features(background, parts)
        scale = np.nanmedian(np.abs(sample - np.nanmedian(sample, axis=0)), axis=0)
        scale = np.where(scale > 0, scale, np.nanstd(sample, axis=0))
        distances = [
            _distances(_features(x[start : start + ROWS_AT_ONCE], parts), target, scale)
            for start in range(0, len(x), ROWS_AT_ONCE)
        ]
    nearest = np.argsort(np.concatenate(distances), kind="stable")[:NEAREST]
    return Neighbours(parts, observation, x[nearest], background)


def _distances(features: Floats, target: Floats, scale: Floats) -> Floats:
    squares = np.square(((features - target) / scale).clip(-MAX_SCORE, MAX_SCORE))
    is_comparable = np.isfinite(squares).sum(axis=1) >= MIN_SHARED * np.isfinite(target / scale).sum()
    return np.asarray(np.nanmean(squares, axis=1) + np.where(is_comparable, 0, MAX_SCORE**2))


def _features(x: Floats, parts: Sequence[OutputPart]) -> Floats:
    features = []
    for part in parts:
        values = x[:, part.columns.ravel()]
        if part.kind is PartKind.TRIALS:
            ranks = TRIAL_LEVELS * np.isfinite(values).sum(axis=1, keepdims=True)
            values = np.take_along_axis(np.sort(values, axis=1), ranks.astype(int), axis=1)  # Gaps sort last.
        elif part.columns.size >= MIN_BINNED_SIZE:
            values = _binned(x[:, part.columns])
        features.append(values)
    return np.hstack(features)


def _binned(arrays: Floats) -> Floats:
    """The means of a few neighbouring entries of series or images (n, ...), as rows. Noise weighs less so."""
    width = BIN_WIDTHS[arrays.ndim - 1]
    sums, counts = np.nan_to_num(arrays), np.isfinite(arrays).astype(float)
    for axis in range(1, arrays.ndim):
        starts = np.arange(0, arrays.shape[axis], width)
        sums, counts = np.add.reduceat(sums, starts, axis), np.add.reduceat(counts, starts, axis)
    return np.asarray(sums / counts).reshape(len(arrays), -1)


def _parts(block: OutputBlock, sample: Floats) -> Iterator[OutputPart]:
    columns = np.atleast_1d(block.columns.squeeze())
    if columns.size <= MAX_SINGLE_NUMBERS:
        for name, column in zip(block.names, columns.ravel(), strict=True):
            yield OutputPart(PartKind.NUMBER, name, np.array([column]))
    elif columns.ndim == 1:
        yield _vector(block.label, columns, sample)
    else:
        # The longest sides are the length, or the height and width. The others count channels.
        is_image = sorted(columns.shape)[-2] > MAX_CHANNELS
        sides = sorted(np.argsort(columns.shape, kind="stable")[-2 if is_image else -1 :].tolist())
        channels = [side for side in range(columns.ndim) if side not in sides]
        for index in np.ndindex(*(columns.shape[side] for side in channels)):
            at = dict(zip(channels, map(str, index), strict=True))
            label = f"{block.label}[{', '.join(at.get(side, ':') for side in range(columns.ndim))}]"
            own = columns.transpose(*channels, *sides)[index]
            if is_image:
                yield OutputPart(PartKind.IMAGE, label if channels else block.label, own)
            else:
                yield _vector(label, own, sample)


def _vector(label: str, columns: Integers, sample: Floats) -> OutputPart:
    return OutputPart(PartKind.SERIES if _is_ordered(sample[:, columns]) else PartKind.TRIALS, label, columns)


def _is_ordered(values: Floats) -> bool:
    """Whether the places of vectors (n, m) matter: they differ in level, or neighbours are related."""
    ranks = np.where(np.isnan(values), np.nan, np.searchsorted(np.sort(values, axis=None), values))
    centred = ranks - np.nanmean(ranks, axis=1, keepdims=True)
    levels = np.nansum(centred, axis=0) / np.sqrt(np.nansum(centred**2, axis=0))
    # Without order these are standard normal, so their mean square is 1 ± √(2 / m).
    level_z = (np.nanmean(levels**2) - 1) / np.sqrt(2 / len(levels))
    # Neighbours may be alike in some simulations and unlike in others, so correlations are squared. Those of
    # distant entries show what chance gives.
    near, far = (
        np.square(np.nansum(centred[:, lag:] * centred[:, :-lag], axis=1) / np.nansum(centred**2, axis=1))
        / np.isfinite(centred[:, lag:] + centred[:, :-lag]).sum(axis=1)
        for lag in (1, FAR_LAG)
    )
    excess = (near - far)[np.isfinite(near - far)]
    return bool(level_z > MAX_ORDER_Z or excess.sum() > MAX_ORDER_Z * np.sqrt(np.square(excess).sum()))
