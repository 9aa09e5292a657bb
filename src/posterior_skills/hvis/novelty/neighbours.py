"""The distance from a wide record to its nearest reference records.

Over hundreds of columns, a mixture's density mostly measures a record's length. An embedding's meaning is in
its direction, so the distance is the cosine's.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.hvis.model.fields import TINY
from posterior_skills.hvis.model.mixture import DENSITY_DECIMALS
from posterior_skills.hvis.novelty.extremes import column_moments

MIN_WIDE_COLUMNS = 32
"""Records with this many numeric columns are wide. Few embeddings are narrower."""
NEIGHBOURS = 5
"""The distance is the mean to this many, since that to the nearest alone is noisy."""
_MAX_SCALE_RATIO = 3.0  # Columns whose spreads mostly agree within this factor are taken to share a unit.
_PAIRS_PER_CHUNK = 2**21  # 16 MB of cosines.


@dataclass(frozen=True, eq=False)
class NeighbourIndex:
    """Reference records as unit vectors, of shape (n, columns), and the map from values to such vectors."""

    directions: Floats
    origin: Floats
    scale: Floats

    @classmethod
    def of(cls, values: Floats) -> "NeighbourIndex":
        """Columns in one unit, as an embedding's are, stay as they are. Any others are standardised."""
        mean, spread = column_moments(values)
        filled = np.where(np.isnan(values), mean, values)
        narrow, typical, wide = np.quantile(spread, [0.1, 0.5, 0.9])
        if wide <= _MAX_SCALE_RATIO * narrow and spread.max() <= _MAX_SCALE_RATIO**2 * typical:
            origin, scale = np.zeros_like(mean), np.ones_like(mean)
        else:  # A constant column is left to the density.
            origin, scale = mean, np.where(spread > 0, spread, np.inf)
        return cls(_unit((filled - origin) / scale), origin, scale)

    def distances(self, values: Floats) -> Floats:
        """1 − the mean cosine to the nearest reference records, over the values that are present."""
        return np.concatenate([np.empty(0), *map(_distance, self._cosines(values))])

    def own_distances(self, values: Floats, gap: int) -> Floats:
        """Those of the reference's own `values`, each without the records within `gap` rows of it."""
        parts, first = [], 0
        for cosines in self._cosines(values):
            for row, of_row in enumerate(cosines, start=first):
                of_row[max(row - gap, 0) : row + gap + 1] = -1.0
            parts.append(_distance(cosines))
            first += len(cosines)
        return np.concatenate(parts)

    def farthest_columns(self, values: Floats) -> Integers:
        """For each of at least one record, the column in which it differs most from its nearest neighbour."""
        nearest = np.concatenate([cosines.argmax(axis=1) for cosines in self._cosines(values)])
        differences = np.abs(self._directions_of(values) - self.directions[nearest])
        return np.asarray(np.where(np.isnan(values), -1.0, differences).argmax(axis=1))

    def _directions_of(self, values: Floats) -> Floats:
        return _unit(np.nan_to_num((values - self.origin) / self.scale))

    def _cosines(self, values: Floats) -> Iterator[Floats]:
        rows = max(_PAIRS_PER_CHUNK // len(self.directions), 1)
        for start in range(0, len(values), rows):
            chunk = values[start : start + rows]
            directions, present = self._directions_of(chunk), ~np.isnan(chunk)
            cosines = directions @ self.directions.T
            if (has_gaps := ~present.all(axis=1)).any():
                cosines[has_gaps] /= np.sqrt(np.maximum(present[has_gaps] @ self.directions.T**2, TINY))
            cosines[~directions.any(axis=1)] = 1.0  # Without a direction, it is left to the density.
            yield cosines


def _unit(vectors: Floats) -> Floats:
    vectors = vectors / np.maximum(np.abs(vectors).max(axis=1, keepdims=True), TINY)  # Against overflow.
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), TINY))


def _distance(cosines: Floats) -> Floats:
    """Rounded, so that a record's distance does not depend on its batch."""
    count = min(NEIGHBOURS, cosines.shape[1])
    nearest = np.partition(cosines, -count, axis=1)[:, -count:]
    return np.asarray(np.round(1 - nearest.mean(axis=1), 2 * DENSITY_DECIMALS))
