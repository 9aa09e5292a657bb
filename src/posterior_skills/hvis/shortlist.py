"""The fast form of the balanced affinity: only the nearest landmarks are scored, and from a table.

Scoring every field of every landmark exactly costs fields × components × landmarks for each record.
`neighbours.shortlist_size` allows this form only where it reproduces the exact rows.
"""

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.hvis.mixture import Mixture

KNOTS = 126


class Lattice:
    """Finds the nearest of L fixed points, on a grid about a millionth of their extent.

    A matrix product gives L × (squared distance + constant) + index for each point. Its entries are whole
    numbers and its sums stay below 2⁵³, so it is exact however BLAS orders it, and the same in any batch.
    """

    def __init__(self, points: Floats) -> None:
        count = len(points)
        self._radius = max(4 * float(np.sqrt((points**2).sum(axis=1).max())), 1e-100)
        self._unit = self._radius / np.sqrt(2.0**52 / count)
        whole = np.rint(points / self._unit)
        self._table = np.vstack([-2 * count * whole.T, count * (whole**2).sum(axis=1) + np.arange(count)])

    def nearest(self, points: Floats, size: int) -> tuple[Integers, Floats]:
        """The ``size`` nearest to each point, and their squared distances less the least of them."""
        lengths = np.sqrt((points**2).sum(axis=1, keepdims=True))
        whole = np.rint(points * (np.minimum(1, self._radius / np.maximum(lengths, 1e-100)) / self._unit))
        keys = np.hstack([whole, np.ones((len(points), 1))]) @ self._table
        keys.partition(size - 1, axis=1)
        squares, indices = np.divmod(np.sort(keys[:, :size], axis=1).astype(np.int64), keys.shape[1])
        return indices, (squares - squares[:, :1]) * self._unit**2


class Knots:
    """A grid of values for each scalar field, over its landmarks' range, and one more for a missing value.

    Categories and whole numbers with a small range each get a knot of their own.
    """

    def __init__(self, model: Mixture, landmarks: Floats) -> None:
        tamed = model.tamed(landmarks)
        tamed = np.where(np.isnan(tamed).all(axis=0), 0.0, tamed)
        low, high = np.nanmin(tamed, axis=0), np.nanmax(tamed, axis=0)
        self.count = max([KNOTS, *(len(levels) + 2 for levels in model.columns.levels.values())])
        whole = (np.nan_to_num(tamed) % 1 == 0).all(axis=0)
        span = np.where(high > low, 1.2 * (high - low), 1.0)
        self._step = span / (self.count - 1)
        self._step = np.where(whole & (self._step <= 1), 1 / np.maximum(1 // self._step, 1), self._step)
        self._first = low - self._step * (self.count // 12)
        for field in model.categorical:
            self._first[field.columns], self._step[field.columns] = 0.0, 1.0

    def records(self) -> Floats:
        """A record for each knot, and a last one with every value missing."""
        return np.asarray(self._first + self._step * np.append(np.arange(self.count), np.nan)[:, None])

    def codes(self, records: Floats) -> Integers:
        """The nearest knot to each value."""
        places = np.clip(np.rint((records - self._first) / self._step), 0, self.count - 1)
        return np.where(np.isnan(places), self.count, places).astype(np.intp)
