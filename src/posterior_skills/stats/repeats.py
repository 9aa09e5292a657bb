"""Rows that repeat because the draws were resampled, and so say nothing new."""

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.weights import kish_size

_ROWS_TO_LOOK_AT = 2048  # If none of these repeat, there are over a million distinct rows, or no repeats.
_MAX_COLUMNS = 8
_MAX_POINT_MASSES, _MIN_CONTINUUM = 3, 100  # Resampling repeats many rows, not a few among many single ones.
_MIN_TELLING_SHARE = 0.9  # Of the distinct rows, that one continuous column must tell apart.
_OFF_LATTICE = 0.1  # Of a step. Rounded values lie on a lattice.
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ over the golden ratio, the usual multiplier for hashing.


def distinct_size(columns: Floats, weights: Floats | None, is_chain: bool = True) -> float:
    """Kish's effective size once equal rows of (d, n) are merged; infinite if they were not resampled.

    A Markov chain repeats only the row before, which its autocorrelation allows for. Discrete and rounded
    parameters repeat by nature, and so does a point mass.

    >>> points = np.random.default_rng(0).standard_normal((2, 20))
    >>> round(distinct_size(np.tile(points, 50), None)), distinct_size(np.tile(points.round(), 50), None)
    (20, inf)
    """
    columns = columns[:: max(len(columns) // _MAX_COLUMNS, 1)]
    sample = columns[:, :: max(columns.shape[1] // _ROWS_TO_LOOK_AT, 1)]
    keys = _row_keys(sample)
    moves = keys[np.concatenate([[True], keys[1:] != keys[:-1]])] if is_chain else keys
    visits = np.unique(moves, return_counts=True)[1]
    recurring = np.count_nonzero(visits > 1)
    are_point_masses = recurring <= _MAX_POINT_MASSES and len(visits) > _MIN_CONTINUUM
    if not recurring or are_point_masses or not _are_continuous(sample, len(visits)):
        return np.inf
    row = np.unique(_row_keys(columns), return_inverse=True)[1]
    return kish_size(np.bincount(row, weights).astype(float))


def _row_keys(columns: Floats) -> np.ndarray[tuple[int, ...], np.dtype[np.uint64]]:
    keys = np.zeros(columns.shape[1], dtype=np.uint64)
    for column in columns:
        keys = keys * _MIXER + column.astype(np.float64).view(np.uint64)
    return keys


def _are_continuous(sample: Floats, distinct_rows: int) -> bool:
    """Whether the rows are points of a continuum, of which one coordinate is enough to tell which."""
    levels = [np.unique(column[np.isfinite(column)]) for column in sample]
    telling = [
        each
        for each in levels
        if len(each) > max(_MIN_TELLING_SHARE * distinct_rows, _MAX_POINT_MASSES) and (each % 1).any()
    ]
    if len(telling) != 1:
        return bool(telling)
    steps = np.diff(telling[0])
    multiples = steps / steps.min()
    return bool(np.abs(multiples - np.rint(multiples)).max() > _OFF_LATTICE)
