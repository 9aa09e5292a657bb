"""A stream as an immutable value, and how arrivals and further landmarks lead to the next one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.atlas.frozen import FrozenAtlas, freeze
from posterior_skills.hvis.atlas.placement import PlacementOptions
from posterior_skills.hvis.drift.findings import DriftFinding, drift_findings
from posterior_skills.hvis.drift.history import DriftHistory
from posterior_skills.hvis.drift.indicators import watched_quantities
from posterior_skills.hvis.drift.monitor import DriftMonitor
from posterior_skills.hvis.drift.reference import DriftReference
from posterior_skills.hvis.model.columns import ColumnArrays, RecordColumns
from posterior_skills.hvis.model.mixture import FieldMixture, ScoredRecords, component_counts

MAX_RECENT = 2000
"""How many of the latest arrivals are kept, for a refresh to take a new reference from."""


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
    novel_field
        The name of the field that made a record novel, and "" for any other record.
    """

    coordinates: Floats
    component: Integers
    log_density: Floats
    p_value: Floats
    novel: Booleans
    tied: Booleans
    novel_field: NDArray[Any]


def joined_placements(parts: Sequence[Placements], dimensions: int) -> Placements:
    """The placements of successive chunks of records, of which there may be none."""
    nothing = Placements(
        coordinates=np.empty((0, dimensions)),
        component=np.empty(0, int),
        log_density=np.empty(0),
        p_value=np.empty(0),
        novel=np.empty(0, bool),
        tied=np.empty(0, bool),
        novel_field=np.empty(0, object),
    )
    return Placements(*(np.concatenate(arrays) for arrays in zip(nothing, *parts, strict=True)))


@dataclass(frozen=True, kw_only=True, eq=False)
class Stream:
    """An atlas, its reference, and what has arrived.

    Attributes
    ----------
    learns
        Whether a refresh learns from the arrivals, by incremental EM.
    threshold_nats
        The drift score above which the stream has drifted, or None for the calibrated alarm.
    columns
        The model's columns, with any categories that have arrived since it was fitted.
    seen_count, novel_count
        Records added, and how many of them were novel.
    recent
        The latest records, encoded, in order and without gaps. See `recent_positions`.
    pending_statistics
        The sufficient statistics of the records since the last M-step.
    """

    atlas: FrozenAtlas
    reference: DriftReference
    learns: bool
    threshold_nats: float | None
    columns: RecordColumns
    monitor: DriftMonitor
    history: DriftHistory
    seen_count: int
    novel_count: int
    recent: Floats
    pending_statistics: Floats

    @classmethod
    def start(
        cls, atlas: FrozenAtlas, reference: DriftReference, *, learns: bool, threshold_nats: float | None
    ) -> "Stream":
        """A stream that nothing has arrived in."""
        model = atlas.landmarks.model
        return cls(
            atlas=atlas,
            reference=reference,
            learns=learns,
            threshold_nats=threshold_nats,
            columns=model.columns,
            monitor=DriftMonitor.start(reference),
            history=DriftHistory.empty(),
            seen_count=0,
            novel_count=0,
            recent=np.empty((0, len(model.columns.names))),
            pending_statistics=model.no_statistics(),
        )

    @property
    def model(self) -> FieldMixture:
        """The current model."""
        return self.atlas.landmarks.model

    @property
    def dimensions(self) -> int:
        """Those of the map."""
        return int(self.atlas.coordinates.shape[1])

    @property
    def recent_positions(self) -> Integers:
        """Where each of the `recent` records stands in the stream: how many had arrived before it."""
        return np.arange(self.seen_count - len(self.recent), self.seen_count)

    @property
    def pending_count(self) -> int:
        """Records that the next M-step will learn from."""
        return round(float(component_counts(self.pending_statistics).sum()))

    @property
    def drift_score(self) -> float:
        """Nats by which the latest records' log density lies below the reference's."""
        return self.monitor.score(self.reference)

    @property
    def drifted(self) -> bool:
        """Whether the alarm stands."""
        if self.threshold_nats is None:
            return self.monitor.alarm_at is not None
        return self.drift_score > self.threshold_nats

    @property
    def drift_ongoing(self) -> bool:
        """Whether the latest records still show drift."""
        return self.monitor.drift_ongoing if self.threshold_nats is None else self.drifted

    @property
    def first_alarm_at(self) -> int | None:
        """How many records had been seen when the calibrated alarm rose."""
        if self.monitor.alarm_at is None:
            return None
        return self.seen_count - self.monitor.watched + self.monitor.alarm_at

    def findings(self) -> list[DriftFinding]:
        """What moved, strongest first."""
        return drift_findings(self.monitor, self.reference, self.model)

    def place(self, records: Floats) -> Placements:
        """Place encoded records without counting them."""
        chunks = self.atlas.chunks(records)
        parts = [self._place_chunk(self.model.score(chunk), PlacementOptions()) for chunk in chunks]
        return joined_placements(parts, self.dimensions)

    def added(self, arrivals: ColumnArrays, options: PlacementOptions) -> tuple["Stream", Placements]:
        """Place records and count them."""
        stream = replace(self, columns=self.columns.with_new_levels(arrivals))
        parts = []
        for chunk in self.atlas.chunks(stream.columns.encode(arrivals)):
            scored = self.model.score(chunk)
            placed = self._place_chunk(scored, options)
            stream = stream._counted(scored, int(placed.novel.sum()))
            parts.append(placed)
        return stream, joined_placements(parts, self.dimensions)

    def extended(self, landmarks: ColumnArrays, coordinates: Floats | None = None) -> "Stream":
        """Append landmarks, by default where they land. They are not arrivals, so nothing counts them."""
        columns = self.columns.with_new_levels(landmarks)
        records = columns.encode(landmarks)
        if not len(records):
            return self
        old = self.atlas
        grown = replace(old.landmarks, records=np.vstack([old.landmarks.records, records]))
        if coordinates is None:
            coordinates = self.place(records).coordinates
        return replace(self, columns=columns, atlas=freeze(grown, np.vstack([old.coordinates, coordinates])))

    def _place_chunk(self, scored: ScoredRecords, options: PlacementOptions) -> Placements:
        coordinates, tied = self.atlas.place(scored, options)
        p_value, novel, field = self.reference.novelty.judge(scored)
        return Placements(coordinates, scored.component, scored.log_density, p_value, novel, tied, field)

    def _counted(self, scored: ScoredRecords, novel_count: int) -> "Stream":
        monitor, looks = self.monitor.after(self.reference, watched_quantities(self.model, scored))
        pending = self.pending_statistics
        if self.learns:
            pending = pending + self.model.statistics(scored.records)
        return replace(
            self,
            monitor=monitor,
            history=self.history.followed_by(looks, self.seen_count),
            seen_count=self.seen_count + len(scored.records),
            novel_count=self.novel_count + novel_count,
            recent=np.vstack([self.recent, scored.records])[-MAX_RECENT:],
            pending_statistics=pending,
        )
