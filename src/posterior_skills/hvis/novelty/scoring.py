"""A record's p-value against the reference, and the field that made it small."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.model.mixture import FieldMixture, ScoredRecords
from posterior_skills.hvis.novelty.attribution import least_likely_columns
from posterior_skills.hvis.novelty.extremes import column_moments, deviations, held_out_extremes
from posterior_skills.hvis.novelty.neighbours import MIN_WIDE_COLUMNS, NEIGHBOURS, NeighbourIndex
from posterior_skills.hvis.novelty.order import longest_autocorrelation_time

NOVELTY_LEVEL = 0.01
"""A record is novel if its p-value is at most this."""

_MIN_TAIL_RECORDS = 3
_MIN_DENSITY_SCALE = 1.0  # Nats: the scale of the tail of a normal's log density.
_MIN_EXTREME_SCALE = 0.3  # Standard deviations: the scale of a normal's tail, three of them out.
_MIN_DISTANCE_SCALE = 0.02  # Of the largest distance, for a reference whose largest ones tie.
_MIN_DISTANCE = 1e-9  # Less is rounding.
_MIN_LOG_P = -690  # Keeps a p-value above 1e-300 or so.
_POOR_FIT_SHARE = 0.05  # Runs are measured in this share of the reference. The worst 1% are too few.


class Novelty(NamedTuple):
    """Each record's p-value, whether it is novel, and if so the name of the field that made it so."""

    p_value: Floats
    novel: Booleans
    field: NDArray[Any]


class _Test(NamedTuple):
    """One test's p-values, and the function that gives the column at fault in each record that fails it."""

    p_value: Floats
    columns_at_fault: Callable[[Floats], Integers]


@dataclass(frozen=True, kw_only=True, eq=False)
class NoveltyScale:
    """How ordinary records score, which an arrival's scores are ranked among.

    Attributes
    ----------
    model, records
        The model, and the reference's encoded records.
    log_densities
        Their held-out adjusted log densities, in ascending order.
    extremes
        For a feed or wide records, how far out each one's most extreme value lies, in ascending order.
    distances
        For wide records, their distances to their nearest others, in ascending order.
    run_length
        How many poorly fitting records come together, and so count as one. It is 1 for independent records.
    """

    model: FieldMixture
    records: Floats
    log_densities: Floats
    extremes: Floats | None = None
    distances: Floats | None = None
    run_length: float = 1.0

    @classmethod
    def of(cls, model: FieldMixture, records: Floats, log_densities: Floats, gap: int) -> "NoveltyScale":
        """From records and their densities, in order. Those over `gap` rows apart are independent."""
        run_length = 1.0
        if gap:
            fits_poorly = log_densities <= np.quantile(log_densities, _POOR_FIT_SHARE)
            run_length = longest_autocorrelation_time(fits_poorly[:, None].astype(float))
        scale = cls(model=model, records=records, log_densities=np.sort(log_densities), run_length=run_length)
        values, is_wide = scale._ordinary_values, len(model.numeric_columns) >= MIN_WIDE_COLUMNS
        # With one column, the density already is the test of extremes.
        if is_wide or (gap and values.size and records.shape[1] > 1):
            scale = replace(scale, extremes=np.sort(held_out_extremes(values, gap)))
        if is_wide and len(records) > NEIGHBOURS + 2 * gap:
            scale = replace(scale, distances=np.sort(scale._neighbours.own_distances(values, gap)))
        return scale

    def judge(self, scored: ScoredRecords) -> Novelty:
        """The chance that an ordinary record is as strange by any of the tests.

        For a category that the model has never seen, it is at most the chance of meeting a new one.
        """
        records, tests = scored.records, list(self._tests(scored))
        by_test = np.array([test.p_value for test in tests])
        p_value = by_test.min(axis=0)
        # Šidák's 1 − (1 − p)^k for the best of k tests, in a form that is exact for small p.
        p_value = np.minimum(p_value * sum((1 - p_value) ** power for power in range(len(tests))), 1.0)
        column = np.full(len(records), -1)
        for field in self.model.categorical_fields:
            is_capped = field.is_unseen(records) & (p_value > field.unseen_probability)
            p_value[is_capped], column[is_capped] = field.unseen_probability, field.column

        novel = p_value <= NOVELTY_LEVEL
        for test in tests:
            if (rows := novel & (column < 0) & (test.p_value <= NOVELTY_LEVEL)).any():
                column[rows] = test.columns_at_fault(records[rows])
        names = np.array(self.model.columns.names, dtype=object)
        return Novelty(p_value, novel, np.where(novel, names[column], ""))

    def _tests(self, scored: ScoredRecords) -> Iterator[_Test]:
        """Of the tests that find a record novel, the first names its field."""
        numeric = self.model.numeric_columns
        if self.extremes is not None:
            largest = deviations(scored.records[:, numeric], *self._moments).max(axis=1)
            yield _Test(
                self._rank_p_values(-largest, -self.extremes[::-1], _MIN_EXTREME_SCALE),
                lambda records: numeric[deviations(records[:, numeric], *self._moments).argmax(axis=1)],
            )
        yield _Test(
            self._rank_p_values(scored.adjusted_log_density, self.log_densities, _MIN_DENSITY_SCALE),
            lambda records: least_likely_columns(self.model, records),
        )
        if self.distances is not None:
            distances = self._neighbours.distances(scored.records[:, numeric])
            min_scale = _MIN_DISTANCE_SCALE * max(float(self.distances[-1]), _MIN_DISTANCE)
            yield _Test(
                self._rank_p_values(-distances, -self.distances[::-1], min_scale),
                lambda records: numeric[self._neighbours.farthest_columns(records[:, numeric])],
            )

    @cached_property
    def _ordinary_values(self) -> Floats:
        return self.model.without_sentinels(self.records)[:, self.model.numeric_columns]

    @cached_property
    def _moments(self) -> tuple[Floats, Floats]:
        return column_moments(self._ordinary_values)

    @cached_property
    def _neighbours(self) -> NeighbourIndex:
        return NeighbourIndex.of(self._ordinary_values)

    def _rank_p_values(self, scores: Floats, ordinary: Floats, min_scale: float) -> Floats:
        """The conformal (rank + 1)/(n + 1) of low scores, falling off exponentially below the lowest.

        In runs of c, the reference is n/c records, and a score lies halfway through its run on average. That
        makes it (rank + (c + 1)/2)/(n + c).
        """
        scale = max(_tail_scale(ordinary), min_scale)
        tail_factor = np.exp(np.clip((scores - ordinary[0]) / scale, _MIN_LOG_P, 0))
        rank, run = np.searchsorted(ordinary, scores, side="right"), self.run_length
        return np.asarray(tail_factor * (rank + (run + 1) / 2) / (len(ordinary) + run))


def _tail_scale(ascending: Floats) -> float:
    """The scale of an exponential with the same median as the lowest tenth of the scores."""
    tail = ascending[: max(len(ascending) // 10, _MIN_TAIL_RECORDS)]
    return float((tail[-1] - tail[(len(tail) - 1) // 2]) / np.log(2))
