"""A stream as an immutable value, and how arrivals and further landmarks lead to the next one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.atlas.frozen import FrozenAtlas, freeze
from posterior_skills.hvis.atlas.placement import PlacementOptions
from posterior_skills.hvis.drift.findings import DriftFinding
from posterior_skills.hvis.drift.history import DriftHistory, Refreshes, block_ranges
from posterior_skills.hvis.drift.incidents import MAX_INCIDENTS, Incident
from posterior_skills.hvis.drift.looks import LooksMade, look_at
from posterior_skills.hvis.drift.monitor import DriftMonitor
from posterior_skills.hvis.drift.reference import DriftReference
from posterior_skills.hvis.drift.score import SCORE_WINDOW, drift_scores
from posterior_skills.hvis.drift.sequential_test import LOOK_INTERVAL
from posterior_skills.hvis.drift.times import TimeColumn, TimedRecords
from posterior_skills.hvis.drift.trust import AlarmTrust, alarm_trust
from posterior_skills.hvis.model.columns import ColumnArrays, RecordColumns
from posterior_skills.hvis.model.mixture import FieldMixture, ScoredRecords
from posterior_skills.hvis.state.pending import Pending

MAX_RECENT = 2000
"""How many of the latest arrivals are kept, to date a change and for a refresh to take a reference from."""
_CELLS_PER_PASS = 100_000  # The alarm takes so many values at a time, which bounds its memory.
_MIN_RECORDS_PER_PASS = MAX_RECENT // 2  # Each pass copies the recent records, so a short one is wasteful.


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
    time_column
        The column that holds the records' times, if any.
    recent, recent_log_densities
        The latest records, in order and without gaps, and the densities behind the drift score.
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
    time_column: TimeColumn | None
    recent: TimedRecords
    recent_log_densities: Floats
    refreshes: Refreshes
    pending: Pending

    @classmethod
    def start(
        cls,
        atlas: FrozenAtlas,
        reference: DriftReference,
        *,
        learns: bool,
        threshold_nats: float | None,
        time_column: TimeColumn | None = None,
    ) -> "Stream":
        """A stream that nothing has arrived in."""
        model, width = atlas.landmarks.model, reference.records.shape[1]
        return cls(
            atlas=atlas,
            reference=reference,
            learns=learns,
            threshold_nats=threshold_nats,
            columns=model.columns,
            monitor=DriftMonitor.new(reference.alarm),
            history=DriftHistory.empty(width),
            seen_count=0,
            novel_count=0,
            time_column=time_column,
            recent=TimedRecords.of(np.empty((0, width))),
            recent_log_densities=np.empty(0),
            refreshes=Refreshes.none(width),
            pending=Pending.none(model, 0),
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
    def watched_count(self) -> int:
        """Records since the reference was set."""
        return self.seen_count - self.monitor.start

    @property
    def pending_count(self) -> int:
        """Records that the next M-step will learn from."""
        return self.pending.record_count(self.monitor, self.seen_count) if self.learns else 0

    @property
    def drift_score(self) -> float:
        """Nats by which the latest records' log density lies below the reference's; 0 before any."""
        densities = self.recent_log_densities
        if not len(densities):
            return 0.0
        return float(drift_scores(self.reference.score_level, densities, np.array([len(densities)]))[0])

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

    def findings(self) -> list[DriftFinding]:
        """What moved in the latest incident, strongest first, for as long as it holds the alarm up."""
        if self.monitor.alarm_at is None:
            return []
        return [each._replace(began_time=self._spelled(each.began_time)) for each in self.monitor.findings]

    def incidents(self) -> list[Incident]:
        """The latest incidents, in order."""
        return [
            each._replace(
                began_time=self._spelled(each.began_time),
                alarm_time=self._spelled(each.alarm_time),
                ended_time=self._spelled(each.ended_time),
            )
            for each in self.monitor.named_incidents()
        ]

    def trust(self) -> AlarmTrust:
        """How far the alarm can be relied on."""
        times = self.recent.latest(self.watched_count).times
        return alarm_trust(self.reference.alarm, self.model, times, is_calibrated=self.threshold_nats is None)

    def acknowledged(self) -> "Stream":
        """Let the alarm fall once no incident lasts. Nothing is learned."""
        return replace(self, monitor=self.monitor.acknowledged())

    def place(self, records: Floats) -> Placements:
        """Place encoded records without counting them."""
        chunks = self.atlas.chunks(records)
        parts = [self._place_chunk(self.model.score(chunk), PlacementOptions()) for chunk in chunks]
        return joined_placements(parts, self.dimensions)

    def added(
        self, arrivals: ColumnArrays, options: PlacementOptions, times: Floats | None = None
    ) -> tuple["Stream", Placements]:
        """Place records and count them."""
        stream = replace(self, columns=self.columns.with_new_levels(arrivals))
        records = stream.columns.encode(arrivals)
        parts, densities = [], list[Floats]()
        for chunk in self.atlas.chunks(records):
            scored = self.model.score(chunk)
            parts.append(self._place_chunk(scored, options))
            densities.append(scored.adjusted_log_density)
        placed, log_densities = joined_placements(parts, self.dimensions), np.concatenate([[], *densities])
        timed = TimedRecords.of(records, times)
        step = max(_CELLS_PER_PASS // records.shape[1], _MIN_RECORDS_PER_PASS)
        for start in range(0, len(records), step):
            stream = stream._counted(timed.between(start, start + step), log_densities[start : start + step])
        return replace(stream, novel_count=self.novel_count + int(placed.novel.sum())), placed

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

    def _spelled(self, time: str | float | None) -> str | float | None:
        return None if self.time_column is None else self.time_column.spell(time)

    def _counted(self, arrivals: TimedRecords, log_densities: Floats) -> "Stream":
        feed = self.recent.followed_by(arrivals)
        monitor, looks = look_at(self.monitor, self.reference.alarm, self.model, feed, len(log_densities))
        densities = np.append(self.recent_log_densities, log_densities)
        pending = self.pending
        if not monitor.drift_ongoing or monitor.steady_from != self.monitor.steady_from:
            pending = pending.without_changed()
        if self.learns:
            pending = pending.summed(self.model, monitor, feed, feed.stop - MAX_RECENT)
        return replace(
            self,
            monitor=replace(monitor, incidents=monitor.incidents[-MAX_INCIDENTS:]),
            history=self.history.followed_by(self._entries(looks, feed, densities)),
            seen_count=feed.stop,
            recent=feed.latest(MAX_RECENT),
            recent_log_densities=densities[-SCORE_WINDOW:],
            pending=pending,
        )

    def _entries(self, looks: LooksMade, feed: TimedRecords, densities: Floats) -> DriftHistory:
        """Those of some looks. `densities` are of the last records of `feed`."""
        positions = looks.positions
        low, high = block_ranges(looks.records.reshape(len(positions), LOOK_INTERVAL, feed.records.shape[1]))
        return DriftHistory(
            records_seen=positions.astype(float),
            time=feed.times[positions - 1 - feed.start],
            score=drift_scores(self.reference.score_level, densities, positions - feed.stop + len(densities)),
            evidence=looks.evidence,
            looks=np.ones(len(positions)),
            low=low,
            high=high,
        )
