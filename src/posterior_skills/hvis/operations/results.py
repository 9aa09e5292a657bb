"""What the operations return. The attributes have the names of the fields of the commands' replies."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import Notice
from posterior_skills.hvis.drift.findings import DriftFinding, fields_of
from posterior_skills.hvis.drift.incidents import Incident
from posterior_skills.hvis.drift.indicators import IndicatorKind
from posterior_skills.hvis.drift.trust import Doubt, ReferenceReport
from posterior_skills.hvis.operations.folder import ATLAS_FILE, SavedStream
from posterior_skills.hvis.state.refresh_report import RefreshReport
from posterior_skills.hvis.state.stream import Placements
from posterior_skills.io.tables import Table
from posterior_skills.posterior.trust import VERDICTS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from posterior_skills.posterior.base import Posterior


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StreamStatus:
    """How a stream stands after a call.

    Attributes
    ----------
    drifted
        The verdict: whether the alarm stands.
    drift_ongoing
        Whether the latest records still show drift.
    drift_score
        Nats by which the latest 250 records fit worse than the reference.
    drift_rule
        "calibrated", or "nats" for a threshold on the score.
    first_alarm_at
        `n_seen` when the calibrated alarm rose, or None.
    findings, drifted_fields, drifted_components
        What moved in the latest incident, strongest first.
    incidents
        The latest 100, in order.
    alarm_trust, alarm_doubts
        How far the alarm can be relied on: "ok", "doubtful" or "unreliable"; and the warnings that say why.
    dependence
        What the order of the reference showed.
    time_column
        The column that times are taken from, or None.
    n_seen, n_novel
        Records added since the start, and how many were novel.
    n_pending, n_watched
        Records that the next refresh will learn from, and records since the reference was set.
    n_landmarks, n_reference, n_components
        The sizes of the atlas, the reference and the model.
    generation, step, atlas_sha256
        Where the state folder stands.
    oldest_step
        Runs that started from this step or a later one can still be replayed, and so can init.
    input_trust
        The worst verdict of any posterior that this call took records from, or None.
    warnings
        What to know before relying on the map or the alarm.
    files
        What was written to `out`, by kind.
    """

    drifted: bool
    drift_ongoing: bool
    drift_score: float
    drift_rule: str
    first_alarm_at: int | None
    findings: tuple[DriftFinding, ...]
    incidents: tuple[Incident, ...]
    alarm_trust: str
    alarm_doubts: tuple[Doubt, ...]
    dependence: ReferenceReport
    time_column: str | None
    n_seen: int
    n_novel: int
    n_pending: int
    n_watched: int
    n_landmarks: int
    n_reference: int
    n_components: int
    generation: int
    step: int
    oldest_step: int
    atlas_sha256: str
    input_trust: str | None = None
    warnings: tuple[Notice, ...] = ()
    files: Mapping[str, Path] = field(default_factory=dict)

    @classmethod
    def of(cls, saved: SavedStream, **own_fields: Any) -> Self:
        """The status of a saved stream, with the fields that a subclass adds."""
        stream, step = saved
        trust = stream.trust()
        return cls(
            drifted=stream.drifted,
            drift_ongoing=stream.drift_ongoing,
            drift_score=stream.drift_score,
            drift_rule="calibrated" if stream.threshold_nats is None else "nats",
            first_alarm_at=stream.monitor.alarm_at,
            findings=tuple(stream.findings()),
            incidents=tuple(stream.incidents()),
            alarm_trust=trust.verdict,
            alarm_doubts=trust.doubts,
            dependence=trust.reference,
            time_column=None if stream.time_column is None else stream.time_column.name,
            n_seen=stream.seen_count,
            n_novel=stream.novel_count,
            n_pending=stream.pending_count,
            n_watched=stream.watched_count,
            n_landmarks=len(stream.atlas.landmarks),
            n_reference=len(stream.reference.records),
            n_components=len(stream.model.weights),
            generation=step.generation,
            step=step.number,
            oldest_step=step.retention.oldest_step,
            atlas_sha256=step.sha256[ATLAS_FILE],
            **own_fields,
        )

    def __repr__(self) -> str:
        verdict = f"drifted in {self.drifted_fields}" if self.drifted else "no alarm"
        counts = f"{self.n_seen} seen, {self.n_novel} novel"
        return f"<{type(self).__name__} at step {self.step}: {counts}, {verdict}>"

    @property
    def drifted_fields(self) -> list[str]:
        """The names of the fields that moved."""
        return list(fields_of(self.findings))

    @property
    def drifted_components(self) -> list[int]:
        """The components whose share moved."""
        return [int(finding.subject) for finding in self.findings if finding.kind == IndicatorKind.COMPONENT]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StatusWithAtlas(StreamStatus):
    """The status after a call that makes an atlas.

    Attributes
    ----------
    atlas, landmark_components
        Each landmark's coordinates, of shape (L, emb_dim), and its most probable component.
    """

    atlas: Floats
    landmark_components: Integers

    @classmethod
    def of(cls, saved: SavedStream, **own_fields: Any) -> Self:
        """The status and the atlas of a saved stream, with the fields that a subclass adds."""
        atlas = saved.stream.atlas
        components = saved.stream.model.score(atlas.landmarks.records).component
        return super().of(saved, atlas=atlas.coordinates, landmark_components=components, **own_fields)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StartedStream(StatusWithAtlas):
    """The result of `init_stream`.

    Attributes
    ----------
    n_records, landmark_rows
        The records in the table, and which of them are the landmarks.
    fields
        The kind of each modelled column.
    carried
        Why each other column is not modelled.
    """

    n_records: int
    landmark_rows: Integers
    fields: Mapping[str, str]
    carried: Mapping[str, str]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class AddedBatch(StreamStatus):
    """The result of `add_to_stream`.

    Attributes
    ----------
    placements
        Each record's coordinates, component, log density, p-value and flags, in input order.
    carried
        The batch's columns that are not modelled, as text.
    duplicate
        Whether the batch had been counted before, and so was only placed.
    """

    placements: Placements
    carried: Table
    duplicate: bool


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ExtendedStream(StatusWithAtlas):
    """The result of `extend_stream`. The last `n_added` landmarks are the new ones."""

    n_added: int


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RefreshedStream(StatusWithAtlas, RefreshReport):
    """The result of `refresh_stream`: the status, and the attributes of `RefreshReport`."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PlottedStream(StreamStatus):
    """The result of `plot_stream`: two matplotlib figures, and how many arrivals the first shows."""

    n_plotted: int
    atlas_figure: "Figure"
    drift_figure: "Figure"


def worst_verdict(posteriors: Iterable["Posterior | None"]) -> str | None:
    """The `input_trust` of a call that took records from these, of which any may be no posterior."""
    verdicts = [posterior.trust for posterior in posteriors if posterior is not None and posterior.trust]
    return max(verdicts, key=VERDICTS.index, default=None)
