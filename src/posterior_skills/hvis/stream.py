"""A stream as an immutable value, and the steps that lead from one value to the next."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.atlas import Atlas, Reservoir, freeze
from posterior_skills.hvis.columns import Cells, Columns
from posterior_skills.hvis.drift import Monitor, extend_history
from posterior_skills.hvis.mixture import Mixture
from posterior_skills.hvis.placement import Descent
from posterior_skills.hvis.reference import NOVEL_BELOW, Reference
from posterior_skills.hvis.traits import scored_from

RECENT = 2000


class Placements(NamedTuple):
    """Where n records landed, and what the model says of each.

    Attributes
    ----------
    coordinates
        Shape (n, emb_dim).
    component, log_density
        The most probable component, and log p(x) of the values that are present.
    p_value, novel
        The chance that an ordinary record fits as badly, and whether that is at most 1%.
    tied
        Whether the affinity could not tell the record's best landmarks apart.
    """

    coordinates: Floats
    component: Integers
    log_density: Floats
    p_value: Floats
    novel: Booleans
    tied: Booleans


@dataclass(frozen=True)
class Stream:
    """An atlas, its reference, and what has arrived.

    Attributes
    ----------
    estimator
        Whether arrivals are learned from.
    threshold
        Nats for the plain drift rule, or None for the calibrated alarm.
    columns
        The model's columns, with any categories that have arrived since.
    seen, novel
        Records added, and how many were novel.
    recent
        The latest records, encoded.
    pending
        Sufficient statistics of the records since the last M-step.
    history
        Rows of records seen, drift score, evidence and looks merged.
    """

    atlas: Atlas
    reference: Reference
    estimator: bool
    threshold: float | None
    columns: Columns
    monitor: Monitor
    seen: int
    novel: int
    recent: Floats
    pending: Floats
    history: Floats

    @classmethod
    def start(cls, atlas: Atlas, reference: Reference, estimator: bool, threshold: float | None) -> "Stream":
        """A stream that nothing has arrived in."""
        model, nothing = atlas.reservoir.model, atlas.reservoir.records[:0]
        empty = nothing, model.statistics(nothing), np.empty((0, 4))
        return cls(
            atlas, reference, estimator, threshold, model.columns, Monitor.start(reference), 0, 0, *empty
        )

    @property
    def model(self) -> Mixture:
        """The current model."""
        return self.atlas.reservoir.model

    @property
    def drift_score(self) -> float:
        """See `Monitor.score`."""
        return self.monitor.score(self.reference)

    @property
    def drifted(self) -> bool:
        """Whether the alarm stands."""
        return self.monitor.alarm_at > 0 if self.threshold is None else self.drift_score > self.threshold

    @property
    def pending_count(self) -> int:
        """Records that the next M-step will learn from."""
        return round(float(self.pending[:, 0].sum()))

    def added(self, cells: Mapping[str, Cells], descent: Descent) -> tuple["Stream", Placements]:
        """Place records and count them."""
        stream = replace(self, columns=self.columns.widened(cells))
        records, step = stream.columns.encode(cells), self.atlas.chunk
        parts = [no_placements(self.atlas.coordinates.shape[1])]
        for start in range(0, len(records), step):
            stream, placed = stream._added(records[start : start + step], descent)
            parts.append(placed)
        return stream, Placements(*map(np.concatenate, zip(*parts, strict=True)))

    def _added(self, records: Floats, descent: Descent) -> tuple["Stream", Placements]:
        coordinates, rows = self.atlas.place(records, descent)
        scored = scored_from(self.model, records, rows.posterior, rows.fit)
        chance = self.reference.novelty(self.model, records, rows.fit)
        novel = chance <= NOVEL_BELOW
        monitor, looks = self.monitor.after(self.reference, self.reference.traits.of(scored), rows.fit)
        stream = replace(
            self,
            monitor=monitor,
            seen=self.seen + len(records),
            novel=self.novel + int(novel.sum()),
            recent=np.vstack([self.recent, records])[-RECENT:],
            pending=self.pending + self.model.statistics(records) if self.estimator else self.pending,
            history=extend_history(self.history, looks + np.array([self.seen, 0, 0])),
        )
        return stream, Placements(coordinates, scored.component, rows.log_density, chance, novel, rows.tied)

    def extended(self, cells: Mapping[str, Cells], coordinates: Floats | None) -> "Stream":
        """Append landmarks. They are not arrivals: no counter, window or statistic changes."""
        columns = self.columns.widened(cells)
        records, atlas = columns.encode(cells), self.atlas
        if not len(records):
            return self
        reservoir = Reservoir(
            self.model, np.vstack([atlas.reservoir.records, records]), atlas.reservoir.settings
        )
        if coordinates is None:
            parts = np.split(records, range(atlas.chunk, len(records), atlas.chunk))
            coordinates = np.vstack([atlas.place(part, Descent())[0] for part in parts])
        return replace(
            self, columns=columns, atlas=freeze(reservoir, np.vstack([atlas.coordinates, coordinates]))
        )


def no_placements(dimensions: int) -> Placements:
    """The placements of no records."""
    return Placements(
        np.empty((0, dimensions)), *(np.empty(0, kind) for kind in (int, float, float, bool, bool))
    )
