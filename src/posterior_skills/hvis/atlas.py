"""A frozen atlas: a model, its landmarks and their coordinates."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.errors import InputError
from posterior_skills.hvis.affinity import Affinity, build_affinity
from posterior_skills.hvis.layout import lay_out, smoothed_start
from posterior_skills.hvis.mixture import Mixture, Reading
from posterior_skills.hvis.neighbours import best_landmarks, calibrate, row_width, shortlist_size, without_own
from posterior_skills.hvis.normaliser import spline_coefficients
from posterior_skills.hvis.placement import Descent, Placer
from posterior_skills.hvis.settings import Settings

FEWEST_LANDMARKS, MOST_LANDMARKS = 4, 20_000
PROBES = 32


class Rows(NamedTuple):
    """n records' best landmarks and probabilities, each (n, width), and the model's reading of each."""

    neighbours: Integers
    shares: Floats
    tied: Booleans
    posterior: Floats
    log_density: Floats
    fit: Floats


@dataclass(frozen=True)
class Reservoir:
    """Landmarks as encoded records, of shape (L, columns), and how other records are compared with them."""

    model: Mixture
    records: Floats
    settings: Settings

    def __post_init__(self) -> None:
        if not FEWEST_LANDMARKS <= len(self.records) <= MOST_LANDMARKS:
            raise InputError(
                "landmark_count",
                f"There would be {len(self.records)} landmarks.",
                f"Use from {FEWEST_LANDMARKS} to {MOST_LANDMARKS}; one or two thousand suit most tables.",
            )

    @cached_property
    def affinity(self) -> Affinity:
        """The affinity against these landmarks."""
        return build_affinity(self.model, self.model.read(self.records), self.settings)

    @property
    def perplexity(self) -> float | None:
        """The setting, lowered to a third of the other landmarks if there are few."""
        wanted = self.settings.perplexity
        return None if wanted is None else min(wanted, (len(self.records) - 1) / 3)

    @property
    def placement_perplexity(self) -> float | None:
        """The perplexity of an arrival's row."""
        return None if self.perplexity is None else min(self.perplexity, self.settings.placement_perplexity)

    def shortlist(self, perplexity: float | None) -> int:
        """How many of the nearest landmarks must be scored for a row of this perplexity; 0 for all."""
        count = len(self.records)
        own = np.linspace(0, count - 1, min(PROBES, count)).astype(int)
        return shortlist_size(self.affinity, self.model.read(self.records[own]), own, perplexity, count)

    def rows(self, records: Floats, shortlist: int) -> Rows:
        """The rows of arrivals."""
        width, parts = row_width(self.placement_perplexity, len(self.records)), []
        for reading in self._readings(records):
            best = best_landmarks(self.affinity, reading, width, shortlist)
            parts.append((*best, reading.posterior.T, reading.log_density, reading.fit))
        neighbours, scores, posterior, log_density, fit = map(np.concatenate, zip(*parts, strict=True))
        return Rows(neighbours, *calibrate(scores, self.placement_perplexity), posterior.T, log_density, fit)

    def embed(self, rng: np.random.Generator, start: Floats | None = None) -> Floats:
        """Lay out the landmarks, from noise or from ``start``."""
        count = len(self.records)
        width = row_width(self.perplexity or 30.0, count - 1)
        shortlist = self.shortlist(self.perplexity or 30.0)
        parts = [
            best_landmarks(self.affinity, part, width + 1, shortlist) for part in self._readings(self.records)
        ]
        neighbours, scores = map(np.concatenate, zip(*parts, strict=True))
        neighbours, scores = without_own(neighbours, scores, np.arange(count))
        shares = calibrate(scores, self.perplexity)[0]
        first = smoothed_start(neighbours, shares, self.settings.emb_dim, rng) if start is None else start
        return lay_out(neighbours, shares, first, self.settings, exaggerate=start is None)

    def _readings(self, records: Floats) -> Iterator[Reading]:
        step = max(160_000 // max(40 * records.shape[1], len(self.records)), 8)
        return (self.model.read(records[start : start + step]) for start in range(0, len(records), step))


@dataclass(frozen=True)
class Atlas:
    """A reservoir with read-only coordinates, and what `freeze` precomputes to place records in it."""

    reservoir: Reservoir
    coordinates: Floats
    spline: Floats | None
    shortlist: int

    def place(self, records: Floats, descent: Descent) -> tuple[Floats, Rows]:
        """Coordinates for at least one encoded record, and the rows that they come from."""
        rows = self.reservoir.rows(records, self.shortlist)
        return self._placer.place(rows.neighbours, rows.shares, descent), rows

    @property
    def chunk(self) -> int:
        """How many records to give `place` at a time, so that its arrays stay small."""
        return max(30_000 // row_width(self.reservoir.placement_perplexity, len(self.coordinates)), 8)

    @cached_property
    def _placer(self) -> Placer:
        return Placer(self.coordinates, self.reservoir.settings.alpha, self.spline)


def freeze(reservoir: Reservoir, coordinates: Floats) -> Atlas:
    """Fix the coordinates of a reservoir."""
    coordinates = np.array(coordinates, order="C")
    coordinates.flags.writeable = False
    spline = spline_coefficients(coordinates, reservoir.settings.alpha)
    return Atlas(reservoir, coordinates, spline, reservoir.shortlist(reservoir.placement_perplexity))
