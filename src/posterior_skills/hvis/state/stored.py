"""A stream to and from the plain dicts and arrays that a state folder holds.

Every key and array layout of the format is spelled out here, so that renaming an attribute cannot change it.
A *generation* is what only init, extend and refresh change: the model, the atlas and the reference. A *step*
is the rest, as it stands after one call.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.hvis.atlas.frozen import FrozenAtlas
from posterior_skills.hvis.atlas.landmarks import LandmarkSet
from posterior_skills.hvis.atlas.settings import AtlasSettings
from posterior_skills.hvis.drift.history import DriftHistory, Refreshes
from posterior_skills.hvis.drift.reference import DriftReference
from posterior_skills.hvis.drift.score import winsorised_mean
from posterior_skills.hvis.drift.times import TimeColumn, TimedRecords
from posterior_skills.hvis.model.columns import RecordColumns, category_key
from posterior_skills.hvis.model.document import mixture_document, mixture_from_document
from posterior_skills.hvis.model.mixture import FieldMixture
from posterior_skills.hvis.novelty.scoring import NoveltyScale
from posterior_skills.hvis.state.migration import migrated_alarm, migrated_monitor, migrated_pending
from posterior_skills.hvis.state.pending import Pending
from posterior_skills.hvis.state.retention import Retention
from posterior_skills.hvis.state.stored_alarm import (
    NamedArrays,
    alarm_from_stored,
    alarm_to_stored,
    monitor_from_stored,
    monitor_to_stored,
)
from posterior_skills.hvis.state.stream import Stream

FORMAT_VERSION = 2
"""Of generations and steps. Format 1 is read too; see `migration`."""

_ATTRIBUTE_OF_SETTING = {
    "affinity": "affinity",
    "evidence_cap": "evidence_cap",
    "field_weights": "field_weights",
    "within_weight": "within_weight",
    "perplexity": "perplexity",
    "placement_perplexity": "placement_perplexity",
    "alpha": "alpha",
    "emb_dim": "emb_dim",
    "max_its": "max_its",
    "early_exaggeration": "early_exaggeration",
    "eta": "eta",
    "momentum": "momentum",
    "tol": "tol",
}


class StoredGeneration(NamedTuple):
    """The content of ``generation.json``, ``model.json``, ``atlas.npy`` and ``arrays.npz``."""

    document: JsonObject
    model: JsonObject
    coordinates: Floats
    arrays: NamedArrays


class StoredStep(NamedTuple):
    """The content of a step's JSON file and of its npz file."""

    document: JsonObject
    arrays: NamedArrays


class BatchIdentity(NamedTuple):
    """The name that the user gave a batch, and the hashes of its content."""

    name: str
    sha256: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class StreamStep:
    """What a state folder knows of one call, besides the stream.

    Attributes
    ----------
    number, generation
        Both count from 0.
    operation
        "init", "add", "acknowledge", "extend" or "refresh".
    sha256
        The hash of each of the generation's files.
    layout
        The hash of the atlas that the last init or refresh made. Placements with the same one share a map.
    carried
        The columns that init left out of the model.
    retention
        Which steps the folder keeps.
    batch
        That of an add, if it was named.
    """

    number: int
    operation: str
    generation: int
    sha256: Mapping[str, str]
    layout: str
    carried: tuple[str, ...]
    retention: Retention
    batch: BatchIdentity | None = None

    @property
    def holds_all_recent(self) -> bool:
        """Whether it stores all the recent records, and not just its own batch's."""
        return self.operation != "add" or self.retention.is_checkpoint(self.number)


def counters_of(stream: Stream) -> JsonObject:
    """A step's counters."""
    return {
        "n_seen": stream.seen_count,
        "n_novel": stream.novel_count,
        "n_pending": stream.pending_count,
        "n_landmarks": len(stream.atlas.landmarks),
    }


def generation_to_stored(stream: Stream) -> StoredGeneration:
    """The part of a stream that an add leaves alone."""
    atlas, reference = stream.atlas, stream.reference
    settings, (alarm_document, alarm_arrays) = atlas.landmarks.settings, alarm_to_stored(reference.alarm)
    document = {
        "schema_version": FORMAT_VERSION,
        "settings": {key: getattr(settings, name) for key, name in _ATTRIBUTE_OF_SETTING.items()},
        "estimator": stream.learns,
        "drift_threshold_nats": stream.threshold_nats,
        "shortlist": atlas.shortlist or 0,
        "alarm": alarm_document,
    }
    if stream.time_column is not None:
        name, is_text, ticks_per_second, utc_offset = stream.time_column
        document["time"] = {
            "name": name,
            "is_text": is_text,
            "ticks_per_second": ticks_per_second,
            "utc_offset": utc_offset,
        }
    arrays: NamedArrays = {
        "landmarks": atlas.landmarks.records,
        "learned": np.asarray(stream.model.training_statistics),
        "reference": reference.records,
        "fits": reference.log_densities,
        "score_level": np.array(reference.score_level),
        **alarm_arrays,
    }
    if reference.novelty.extremes is not None:
        arrays["extremes"] = reference.novelty.extremes
    if reference.novelty.distances is not None:
        arrays["distances"] = reference.novelty.distances
    if reference.novelty.run_length > 1:
        arrays["run_length"] = np.array(reference.novelty.run_length)
    if atlas.spline is not None:
        arrays["spline"] = atlas.spline
    return StoredGeneration(document, mixture_document(stream.model), atlas.coordinates, arrays)


def step_to_stored(step: StreamStep, stream: Stream) -> StoredStep:
    """The rest of a stream, with what is known of the call that led to it."""
    monitor_document, monitor_arrays = monitor_to_stored(stream.monitor, stream.reference.alarm)
    history, refreshes = stream.history, stream.refreshes
    document = {
        "schema_version": FORMAT_VERSION,
        "step": step.number,
        "operation": step.operation,
        "generation": step.generation,
        "sha256": dict(step.sha256),
        "layout": step.layout,
        "counters": counters_of(stream),
        "monitor": monitor_document,
        "pending_through": stream.pending.through,
        "levels": {name: list(levels) for name, levels in stream.columns.levels.items()},
        "carried": list(step.carried),
        "retention": {
            "keep_steps": step.retention.keep_steps,
            "oldest_step": step.retention.oldest_step,
            "checkpoints_from": step.retention.checkpoints_from,
        },
    }
    if step.batch is not None:
        document |= {"batch_id": step.batch.name, "batch_sha256": list(step.batch.sha256)}
    arrays: NamedArrays = {
        "fits": stream.recent_log_densities,
        "recent": stream.recent.records,
        "recent_times": stream.recent.times,
        "pending": np.array([stream.pending.ordinary, stream.pending.changed]),
        "history": np.column_stack(
            [history.records_seen, history.score, history.evidence, history.looks, history.time]
        ),
        "ranges": np.array([history.low, history.high]),
        "refreshes": np.column_stack([refreshes.records_seen, refreshes.low, refreshes.high]),
        **monitor_arrays,
    }
    return StoredStep(document, arrays)


def step_from_stored(document: JsonObject) -> StreamStep:
    """What a step's checked JSON says of its call."""
    return StreamStep(
        number=document["step"],
        operation=document["operation"],
        generation=document["generation"],
        sha256=document["sha256"],
        layout=document["layout"],
        carried=tuple(document["carried"]),
        retention=_retention(document),
        batch=batch_from_stored(document),
    )


def batch_from_stored(document: JsonObject) -> BatchIdentity | None:
    """The named batch that a step counted, if any."""
    if "batch_id" not in document:
        return None
    return BatchIdentity(document["batch_id"], tuple(document.get("batch_sha256", ())))


def _retention(document: JsonObject) -> Retention:
    if "retention" not in document:  # A step of 0.1.0.
        return Retention(checkpoints_from=document["step"] + 1)
    stored = document["retention"]
    return Retention(
        keep_steps=stored["keep_steps"],
        oldest_step=stored["oldest_step"],
        checkpoints_from=stored["checkpoints_from"],
    )


def recent_records(step_arrays: NamedArrays) -> TimedRecords:
    """The records that a step holds: its batch's, or all the recent ones. See `holds_all_recent`."""
    records = step_arrays["recent"]
    return TimedRecords(records, step_arrays.get("recent_times", np.full(len(records), np.nan)))


def needs_recent(document: JsonObject) -> bool:
    """Whether a step cannot be read without the recent records: format 1 did not store its findings."""
    return bool(document.get("alarm_at"))


def stream_from_stored(generation: StoredGeneration, step: StoredStep, recent: TimedRecords | None) -> Stream:
    """The stream after a step. Its `recent` records are spread over several steps, and may be left out."""
    atlas, document, seen_count = _atlas(generation), step.document, step.document["counters"]["n_seen"]
    model, time = atlas.landmarks.model, generation.document.get("time")
    reference = _reference(generation.document, generation.arrays, model)
    levels = {name: _levels(known, model.columns.levels[name]) for name, known in document["levels"].items()}
    if recent is None:
        recent = TimedRecords.of(atlas.landmarks.records[:0])
    recent = recent._replace(start=seen_count - len(recent.records))
    if "monitor" in document:
        monitor = monitor_from_stored(document["monitor"], step.arrays)
        pending = Pending(step.arrays["pending"][0], step.arrays["pending"][1], document["pending_through"])
    else:
        monitor = migrated_monitor(document, step.arrays, reference.alarm, model, recent)
        pending = migrated_pending(step.arrays, monitor, seen_count)
    history, refreshes = _history(step.arrays, len(model.columns.names))
    return Stream(
        atlas=atlas,
        reference=reference,
        learns=generation.document["estimator"],
        threshold_nats=generation.document["drift_threshold_nats"],
        columns=RecordColumns(model.columns.names, levels),
        monitor=monitor,
        history=history,
        seen_count=seen_count,
        novel_count=document["counters"]["n_novel"],
        time_column=None
        if time is None
        else TimeColumn(time["name"], time["is_text"], time["ticks_per_second"], time["utc_offset"]),
        recent=recent,
        recent_log_densities=step.arrays["fits"],
        refreshes=refreshes,
        pending=pending,
    )


def _history(arrays: NamedArrays, width: int) -> tuple[DriftHistory, Refreshes]:
    records_seen, score, evidence, looks, *later = arrays["history"].T
    history = DriftHistory.without_fields(records_seen, score, evidence, looks, width)
    if not later:  # Format 1.
        return history, Refreshes.none(width)
    refreshed_at, low, high = np.hsplit(arrays["refreshes"], [1, 1 + width])
    history = replace(history, time=later[0], low=arrays["ranges"][0], high=arrays["ranges"][1])
    return history, Refreshes(refreshed_at[:, 0], low, high)


def _levels(stored: list[str], learned: tuple[str, ...]) -> tuple[str, ...]:
    """0.1.0 gave a new code to another spelling of a learned category. Retire it, so that none takes it."""
    keys = set(map(category_key, learned))
    arrived = [
        f"{level} (old spelling)" if category_key(level) in keys else level
        for level in stored[len(learned) :]
    ]
    return (*stored[: len(learned)], *arrived)


def _atlas(generation: StoredGeneration) -> FrozenAtlas:
    document, arrays = generation.document, generation.arrays
    model = replace(mixture_from_document(generation.model), training_statistics=arrays["learned"])
    settings = AtlasSettings(
        **{name: document["settings"][key] for key, name in _ATTRIBUTE_OF_SETTING.items()}
    )
    return FrozenAtlas(
        LandmarkSet(model, arrays["landmarks"], settings),
        generation.coordinates,
        spline=arrays.get("spline"),
        shortlist=document["shortlist"] or None,
    )


def _reference(document: JsonObject, arrays: NamedArrays, model: FieldMixture) -> DriftReference:
    return DriftReference(
        records=arrays["reference"],
        log_densities=arrays["fits"],
        score_level=float(arrays.get("score_level", winsorised_mean(arrays["fits"]))),
        alarm=alarm_from_stored(document["alarm"], arrays)
        if "alarm" in document
        else migrated_alarm(arrays, model),
        novelty=NoveltyScale(
            model=model,
            records=arrays["reference"],
            log_densities=arrays["fits"],
            extremes=arrays.get("extremes"),
            distances=arrays.get("distances"),
            run_length=float(arrays.get("run_length", 1.0)),
        ),
    )
