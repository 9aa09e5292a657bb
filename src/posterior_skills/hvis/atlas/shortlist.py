"""The fast form of the balanced affinity: only the nearest landmarks are scored, and from a table.

Exact scoring costs fields × components × landmarks for each record. `neighbours.shortlist_size` allows this
form only where it reproduces the exact probabilities. All sums here are of whole numbers, so they do not
depend on the order in which the BLAS takes them, and a record gets the same scores in any batch.
"""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.hvis.atlas.overlap import root_responsibilities
from posterior_skills.hvis.model.mixture import FieldMixture

_GRID_POINTS = 126  # A column's table of 32-bit entries then fits in 64 KiB.
_GRID_SPAN = 1.2  # The grid reaches a tenth of the landmarks' range beyond each end...
_POINTS_BELOW_ONE_IN = 12  # ...so a twelfth of its points lie below the lowest landmark.
_TABLE_RANGE = 2.0**30  # The sum of a record's table entries stays within a 32-bit integer.
_EXACT_RANGE = 2.0**52  # Doubles hold every whole number up to twice this.
_MAX_QUERY_RADII = 4  # A point further out than this many radii of the fixed points is pulled in.
_MIN_LENGTH = 1e-100


class ScoredLandmarks(NamedTuple):
    """For each of n records, some landmarks and its affinity to each. Both have shape (n, width)."""

    indices: Integers
    scores: Floats

    def take(self, positions: Integers) -> "ScoredLandmarks":
        """The entries at these positions of each row."""
        return ScoredLandmarks(
            np.take_along_axis(self.indices, positions, axis=1),
            np.take_along_axis(self.scores, positions, axis=1),
        )


class NearestPoints:
    """Finds the nearest of L fixed points, with coordinates rounded to about a millionth of their extent.

    One matrix product gives the key L × (squared distance + constant) + index for each fixed point, so a
    partition of the keys alone finds both the distances and the indices.
    """

    def __init__(self, points: Floats) -> None:
        count = len(points)
        self._radius = max(_MAX_QUERY_RADII * float(np.sqrt((points**2).sum(axis=1).max())), _MIN_LENGTH)
        self._unit = self._radius / np.sqrt(_EXACT_RANGE / count)
        rounded = np.rint(points / self._unit)
        offsets = count * (rounded**2).sum(axis=1) + np.arange(count)
        self._key_matrix = np.vstack([-2 * count * rounded.T, offsets])

    def nearest(self, points: Floats, size: int) -> tuple[Integers, Floats]:
        """The `size` nearest to each point, and their squared distances less the least of them."""
        lengths = np.sqrt((points**2).sum(axis=1, keepdims=True))
        shrinkage = np.minimum(1, self._radius / np.maximum(lengths, _MIN_LENGTH))
        rounded = np.rint(points * (shrinkage / self._unit))
        keys = np.hstack([rounded, np.ones((len(points), 1))]) @ self._key_matrix
        keys.partition(size - 1, axis=1)
        smallest_keys = np.sort(keys[:, :size], axis=1).astype(np.int64)
        squares, indices = np.divmod(smallest_keys, keys.shape[1])
        return indices, (squares - squares[:, :1]) * self._unit**2


class ValueGrid:
    """Evenly spaced values over the landmarks' range in each column, and one more point for a missing value.

    Categories, and whole numbers with a small range, each fall on a point of their own.
    """

    def __init__(self, model: FieldMixture, landmarks: Floats) -> None:
        values = model.without_sentinels(landmarks)
        values = np.where(np.isnan(values).all(axis=0), 0.0, values)
        low, high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)
        # A categorical column needs a point for each level, for the other levels, and for a new one.
        self._count = max([_GRID_POINTS, *(len(levels) + 2 for levels in model.columns.levels.values())])
        step = np.where(high > low, _GRID_SPAN * (high - low), 1.0) / (self._count - 1)
        is_whole = (np.nan_to_num(values) % 1 == 0).all(axis=0)
        step_dividing_one = 1 / np.maximum(1 // step, 1)
        self._step = np.where(is_whole & (step <= 1), step_dividing_one, step)
        self._first = low - self._step * (self._count // _POINTS_BELOW_ONE_IN)
        for field in model.categorical_fields:
            self._first[field.column], self._step[field.column] = 0.0, 1.0

    def __len__(self) -> int:
        return self._count + 1

    def records(self) -> Floats:
        """A record for each point. In the last, every value is missing."""
        return np.asarray(self._first + self._step * np.append(np.arange(self._count), np.nan)[:, None])

    def nearest(self, records: Floats) -> Integers:
        """The nearest point to each value."""
        points = np.clip(np.rint((records - self._first) / self._step), 0, self._count - 1)
        return np.where(np.isnan(points), self._count, points).astype(np.intp)


class OverlapTable:
    """Each column's weighted and capped log overlap between any two points of a `ValueGrid`."""

    def __init__(
        self, model: FieldMixture, landmarks: Floats, field_weights: Floats, min_overlap: float
    ) -> None:
        self._grid = ValueGrid(model, landmarks)
        self._unit = float(-np.log(min_overlap) * field_weights.sum() / _TABLE_RANGE)
        size, fields = len(self._grid), model.field_of_column
        roots = root_responsibilities(model, self._grid.records())
        table = np.empty((len(fields), size, size), np.int32)
        for column, field in enumerate(fields):
            overlap = np.maximum(roots[:, field] @ roots[:, field].T, min_overlap)
            table[column] = np.rint(np.log(overlap) * (field_weights[field] / self._unit))
        # table[column, record's point, landmark's point] is read flat. This is all but the record's part.
        self._landmark_offsets = size * size * np.arange(len(fields)) + self._grid.nearest(landmarks)
        self._flat_table = table.ravel()

    def log_overlaps(self, records: Floats, landmarks: Integers) -> Floats:
        """The sum over columns, between each of n records and its (n, m) landmarks."""
        offsets = self._landmark_offsets.take(landmarks, axis=0)
        offsets += (self._grid.nearest(records) * len(self._grid))[:, None]
        return np.asarray(np.einsum("nmc->nm", self._flat_table.take(offsets)) * self._unit)
