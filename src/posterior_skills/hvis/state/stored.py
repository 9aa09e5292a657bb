"""A stream to and from the plain dicts and arrays that a state folder holds.

Every key and array layout of the format is spelled out here, so that renaming an attribute cannot change it.
A *generation* is what only init, extend and refresh change: the model, the atlas and the reference. A *step*
is the rest, as it stands after one call.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.hvis.atlas.frozen import FrozenAtlas
from posterior_skills.hvis.atlas.landmarks import LandmarkSet
from posterior_skills.hvis.atlas.settings import AtlasSettings
from posterior_skills.hvis.drift.history import DriftHistory
from posterior_skills.hvis.drift.indicators import Indicators
from posterior_skills.hvis.drift.monitor import DriftMonitor
from posterior_skills.hvis.drift.reference import DriftReference
from posterior_skills.hvis.drift.sequential_test import WindowEvidence
from posterior_skills.hvis.model.columns import RecordColumns, category_key
from posterior_skills.hvis.model.document import mixture_document, mixture_from_document
from posterior_skills.hvis.model.mixture import FieldMixture
from posterior_skills.hvis.novelty.scoring import NoveltyScale
from posterior_skills.hvis.state.retention import Retention
from posterior_skills.hvis.state.stream import Stream

FORMAT_VERSION = 1
NamedArrays: TypeAlias = dict[str, NDArray[Any]]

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
        "init", "add", "extend" or "refresh".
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
    settings = atlas.landmarks.settings
    document = {
        "schema_version": FORMAT_VERSION,
        "settings": {key: getattr(settings, name) for key, name in _ATTRIBUTE_OF_SETTING.items()},
        "estimator": stream.learns,
        "drift_threshold_nats": stream.threshold_nats,
        "shortlist": atlas.shortlist or 0,
    }
    arrays: NamedArrays = {
        "landmarks": atlas.landmarks.records,
        "learned": np.asarray(stream.model.training_statistics),
        "reference": reference.records,
        "fits": reference.log_densities,
        "fewest": reference.min_counts,
        "most": reference.max_counts,
        "quantity": reference.indicators.quantity,
        "low": reference.indicators.low,
        "high": reference.indicators.high,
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
    monitor, history = stream.monitor, stream.history
    document = {
        "schema_version": FORMAT_VERSION,
        "step": step.number,
        "operation": step.operation,
        "generation": step.generation,
        "sha256": dict(step.sha256),
        "layout": step.layout,
        "counters": counters_of(stream),
        "watched": monitor.watched,
        "alarm_at": monitor.alarm_at or 0,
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
        "latest": monitor.latest_evidence,
        "peaks": np.array([monitor.peak.evidence, monitor.peak.share, monitor.peak.length]),
        "fits": monitor.recent_log_densities,
        "recent": stream.recent,
        "pending": stream.pending_statistics,
        "history": np.column_stack([history.records_seen, history.score, history.evidence, history.looks]),
        "blocks": np.vstack([monitor.block_counts, monitor.open_block_counts]).astype(np.uint8),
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


def recent_records(step_arrays: NamedArrays) -> Floats:
    """The records that a step holds: its batch's, or all the recent ones. See `holds_all_recent`."""
    return step_arrays["recent"]


def stream_from_stored(generation: StoredGeneration, step: StoredStep) -> Stream:
    """The stream after a step, without its recent records, which are spread over several steps."""
    atlas = _atlas(generation)
    learned = atlas.landmarks.model.columns.levels
    levels = {name: _levels(known, learned[name]) for name, known in step.document["levels"].items()}
    records_seen, score, evidence, looks = step.arrays["history"].T
    return Stream(
        atlas=atlas,
        reference=_reference(generation.arrays, atlas.landmarks.model),
        learns=generation.document["estimator"],
        threshold_nats=generation.document["drift_threshold_nats"],
        columns=RecordColumns(atlas.landmarks.model.columns.names, levels),
        monitor=_monitor(step),
        history=DriftHistory(records_seen=records_seen, score=score, evidence=evidence, looks=looks),
        seen_count=step.document["counters"]["n_seen"],
        novel_count=step.document["counters"]["n_novel"],
        recent=atlas.landmarks.records[:0],
        pending_statistics=step.arrays["pending"],
    )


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


def _reference(arrays: NamedArrays, model: FieldMixture) -> DriftReference:
    return DriftReference(
        records=arrays["reference"],
        log_densities=arrays["fits"],
        indicators=Indicators(quantity=arrays["quantity"], low=arrays["low"], high=arrays["high"]),
        min_counts=arrays["fewest"],
        max_counts=arrays["most"],
        novelty=NoveltyScale(
            model=model,
            records=arrays["reference"],
            log_densities=arrays["fits"],
            extremes=arrays.get("extremes"),
            distances=arrays.get("distances"),
            run_length=float(arrays.get("run_length", 1.0)),
        ),
    )


def _monitor(step: StoredStep) -> DriftMonitor:
    blocks = step.arrays["blocks"].astype(int)
    evidence, share, length = step.arrays["peaks"]
    return DriftMonitor(
        watched=step.document["watched"],
        block_counts=blocks[:-1],
        open_block_counts=blocks[-1],
        latest_evidence=step.arrays["latest"],
        peak=WindowEvidence(evidence=evidence, share=share, length=length),
        alarm_at=step.document["alarm_at"] or None,
        recent_log_densities=step.arrays["fits"],
    )
