"""The landmarks: the records that an atlas is laid out over, and that arrivals are compared with."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import InputError
from posterior_skills.hvis.atlas.affinity import Affinity, build_affinity
from posterior_skills.hvis.atlas.layout import NeighbourGraph, lay_out, smoothed_start
from posterior_skills.hvis.atlas.neighbours import (
    best_landmarks,
    joined,
    neighbour_count,
    shortlist_size,
    without_self,
)
from posterior_skills.hvis.atlas.perplexity import calibrate
from posterior_skills.hvis.atlas.settings import AtlasSettings
from posterior_skills.hvis.atlas.shortlist import ScoredLandmarks
from posterior_skills.hvis.model.mixture import FieldMixture, ScoredRecords

MIN_LANDMARKS, MAX_LANDMARKS = 4, 20_000
MIN_CHUNK_RECORDS = 8
_SHORTLIST_PROBES = 32
_NOMINAL_PERPLEXITY = 30.0  # Sets how many neighbours the layout keeps when affinities are not calibrated.
# A record's largest temporary has an entry for each landmark, or about this many for each column.
_ENTRIES_PER_COLUMN, _ENTRIES_PER_CHUNK = 40, 160_000
# A component gets this many landmarks however rare it is, while such quotas take at most a quarter of all.
_QUOTA, _QUOTAS_ONE_IN = 15, 4


@dataclass(frozen=True, eq=False)
class LandmarkSet:
    """Landmarks as encoded records, of shape (L, columns), and how other records are compared with them."""

    model: FieldMixture
    records: Floats
    settings: AtlasSettings

    def __post_init__(self) -> None:
        if not MIN_LANDMARKS <= len(self) <= MAX_LANDMARKS:
            raise InputError(
                "landmark_count",
                f"There would be {len(self)} landmarks.",
                f"Use from {MIN_LANDMARKS} to {MAX_LANDMARKS}; one or two thousand suit most tables.",
            )

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def affinity(self) -> Affinity:
        """The affinity against these landmarks."""
        return build_affinity(self.model, self.model.score(self.records), self.settings)

    @property
    def perplexity(self) -> float | None:
        """The setting, lowered to a third of the other landmarks if there are few."""
        wanted = self.settings.perplexity
        return None if wanted is None else min(wanted, (len(self) - 1) / 3)

    @property
    def placement_perplexity(self) -> float | None:
        """The perplexity of an arrival."""
        return None if self.perplexity is None else min(self.perplexity, self.settings.placement_perplexity)

    def shortlist_size(self, perplexity: float | None) -> int | None:
        """How many of the nearest landmarks must be scored at this perplexity; None for all."""
        probes = np.linspace(0, len(self) - 1, min(_SHORTLIST_PROBES, len(self))).astype(int)
        return shortlist_size(
            self.affinity, self.model.score(self.records[probes]), probes, perplexity, len(self)
        )

    def best_for(self, scored: ScoredRecords, width: int, shortlist: int | None) -> ScoredLandmarks:
        """The `width` best landmarks of each of at least one record, best first."""
        return joined(
            [best_landmarks(self.affinity, chunk, width, shortlist) for chunk in self._chunks(scored)]
        )

    def lay_out(self, rng: np.random.Generator, start: Floats | None = None) -> Floats:
        """Coordinates for the landmarks, from noise or from `start`."""
        perplexity = self.perplexity or _NOMINAL_PERPLEXITY
        width = neighbour_count(perplexity, len(self) - 1)
        with_self = self.best_for(self.model.score(self.records), width + 1, self.shortlist_size(perplexity))
        best = without_self(with_self, np.arange(len(self)))
        graph = NeighbourGraph(best.indices, calibrate(best.scores, self.perplexity).probabilities)
        if start is not None:
            return lay_out(graph, start, self.settings, exaggerate=False)
        noise = smoothed_start(graph, self.settings.emb_dim, rng)
        return lay_out(graph, noise, self.settings, exaggerate=True)

    def _chunks(self, scored: ScoredRecords) -> Iterator[ScoredRecords]:
        """Few enough records at a time that the affinity's temporaries stay in the cache."""
        count, columns = scored.records.shape
        entries_per_record = max(_ENTRIES_PER_COLUMN * columns, len(self))
        size = max(_ENTRIES_PER_CHUNK // entries_per_record, MIN_CHUNK_RECORDS)
        return (scored.rows(slice(start, start + size)) for start in range(0, count, size))


def choose_landmarks(model: FieldMixture, shuffled: Floats, count: int) -> Integers:
    """Rows of shuffled records: each component in proportion, but a rare one enough to show.

    Records with a sentinel are taken only when there are no others.
    """
    component = model.score(shuffled).component
    quota = min(_QUOTA, count // (_QUOTAS_ONE_IN * len(model.weights)))
    # Lower goes first: 0 inside a quota, then the record's place within its component as a fraction.
    priority = np.empty(len(shuffled))
    for index in range(len(model.weights)):
        members = np.flatnonzero(component == index)
        ranks = np.arange(len(members))
        priority[members] = np.where(ranks < quota, 0.0, (ranks + 0.5) / max(len(members), 1))
    priority[model.sentinels(shuffled).any(axis=1)] += 1
    return np.argsort(priority, kind="stable")[:count]
