"""A frozen atlas: landmarks with fixed coordinates, in which arrivals are placed."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.hvis.atlas.landmarks import MIN_CHUNK_RECORDS, LandmarkSet
from posterior_skills.hvis.atlas.neighbours import neighbour_count
from posterior_skills.hvis.atlas.perplexity import calibrate
from posterior_skills.hvis.atlas.placement import NEIGHBOURS_PER_CHUNK, PlacementOptions, Placer
from posterior_skills.hvis.atlas.spline import spline_coefficients
from posterior_skills.hvis.model.mixture import ScoredRecords


class AtlasPositions(NamedTuple):
    """Coordinates (n, d), and whether the affinity could not tell each record's best landmarks apart."""

    coordinates: Floats
    tied: Booleans


@dataclass(frozen=True, eq=False)
class FrozenAtlas:
    """Landmarks, their coordinates, and what `freeze` precomputes to place records quickly.

    Attributes
    ----------
    coordinates
        Of shape (L, d).
    spline
        The coefficients of the spline through log Z, or None if it is summed exactly.
    shortlist
        How many of the nearest landmarks are scored for an arrival, or None for all.
    """

    landmarks: LandmarkSet
    coordinates: Floats
    spline: Floats | None
    shortlist: int | None

    def place(self, scored: ScoredRecords, options: PlacementOptions) -> AtlasPositions:
        """Place one of the `chunks`."""
        best = self.landmarks.best_for(scored, self._neighbour_count, self.shortlist)
        probabilities, tied = calibrate(best.scores, self.landmarks.placement_perplexity)
        return AtlasPositions(self._placer.place(best.indices, probabilities, options), tied)

    def chunks(self, records: Floats) -> Iterator[Floats]:
        """The records, as many at a time as `place` should be given."""
        size = max(NEIGHBOURS_PER_CHUNK // self._neighbour_count, MIN_CHUNK_RECORDS)
        return (records[start : start + size] for start in range(0, len(records), size))

    @property
    def _neighbour_count(self) -> int:
        return neighbour_count(self.landmarks.placement_perplexity, len(self.landmarks))

    @cached_property
    def _placer(self) -> Placer:
        return Placer(self.coordinates, self.landmarks.settings.alpha, self.spline)


def freeze(landmarks: LandmarkSet, coordinates: Floats) -> FrozenAtlas:
    """Fix the landmarks at a read-only copy of these coordinates."""
    coordinates = np.array(coordinates, order="C")
    coordinates.flags.writeable = False
    spline = spline_coefficients(coordinates, landmarks.settings.alpha)
    return FrozenAtlas(
        landmarks, coordinates, spline, landmarks.shortlist_size(landmarks.placement_perplexity)
    )
