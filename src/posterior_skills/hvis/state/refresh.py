"""Answer drift: update the model, lay the landmarks out again, and report how far the map moved."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.hvis.atlas.alignment import align
from posterior_skills.hvis.atlas.frozen import freeze
from posterior_skills.hvis.atlas.landmarks import LandmarkSet
from posterior_skills.hvis.drift.monitor import DriftMonitor
from posterior_skills.hvis.drift.reference import (
    SMALL_REFERENCE,
    DriftReference,
    cross_fitted_reference,
    held_out_reference,
)
from posterior_skills.hvis.drift.sequential_test import LOOK_INTERVAL
from posterior_skills.hvis.model.columns import ColumnArrays, RecordColumns
from posterior_skills.hvis.model.document import mixture_document
from posterior_skills.hvis.model.matching import match_columns, require_all
from posterior_skills.hvis.model.mixture import FieldMixture
from posterior_skills.hvis.state.stream import Stream

ModelUpdate: TypeAlias = Literal["explicit", "stream_em"]
ReferenceSource: TypeAlias = Literal["unchanged", "rescored", "recent_arrivals", "supplied"]


@dataclass(frozen=True, kw_only=True, eq=False)
class RefreshReport:
    """What a refresh did.

    Attributes
    ----------
    alignment_residual_rms, alignment_scale
        How far the landmarks lie from where they were once the new layout is aligned, and its scale factor.
    atlas_spread
        The standard deviation of the old coordinates, to judge that distance by.
    model_updated
        "explicit" for a supplied model, "stream_em" for an M-step, or None.
    n_stream_obs_consumed
        The arrivals that the M-step took in.
    reference
        Where the reference came from: "unchanged", "rescored", "recent_arrivals" or "supplied".
    """

    alignment_residual_rms: float
    alignment_scale: float
    atlas_spread: float
    model_updated: ModelUpdate | None
    n_stream_obs_consumed: float
    reference: ReferenceSource


def refreshed(
    stream: Stream, supplied: FieldMixture | None, held_out: ColumnArrays | None, rng: np.random.Generator
) -> tuple[Stream, RefreshReport]:
    """The stream after a refresh. `held_out` records, in the new model's columns, become its reference."""
    old = stream.atlas
    model, update = _next_model(stream, supplied)
    landmarks = LandmarkSet(model, _recoded(old.landmarks.records, stream, model), old.landmarks.settings)
    aligned = align(landmarks.lay_out(rng, start=old.coordinates), old.coordinates)
    reference, source = _next_reference(stream, model, held_out, rng)
    monitor = stream.monitor.without_past_alarms() if source == "unchanged" else DriftMonitor.start(reference)
    after = replace(
        stream,
        atlas=freeze(landmarks, aligned.points),
        reference=reference,
        columns=model.columns,
        monitor=monitor,
        recent=_recoded(stream.recent, stream, model),
        pending_statistics=model.no_statistics(),
    )
    return after, RefreshReport(
        alignment_residual_rms=aligned.residual,
        alignment_scale=aligned.scale,
        atlas_spread=float(old.coordinates.std()),
        model_updated=update,
        n_stream_obs_consumed=float(stream.pending_count) if update == "stream_em" else 0.0,
        reference=source,
    )


def _next_model(stream: Stream, supplied: FieldMixture | None) -> tuple[FieldMixture, ModelUpdate | None]:
    if supplied is not None:
        return _adopted(stream, supplied), "explicit"
    model = _with_arrived_levels(stream)
    if not stream.pending_count or model.training_statistics is None:
        return model, None
    return model.from_statistics(model.training_statistics + stream.pending_statistics), "stream_em"


def _with_arrived_levels(stream: Stream) -> FieldMixture:
    return replace(stream.model, columns=stream.columns)


def _adopted(stream: Stream, supplied: FieldMixture) -> FieldMixture:
    """A supplied model, with codes for the stream's categories and statistics for incremental EM."""
    landmarks = stream.atlas.landmarks.records
    known = _decoded_for(supplied.columns, np.vstack([landmarks, stream.recent]), stream.columns)
    model = replace(supplied, columns=supplied.columns.with_new_levels(known))
    # The statistics of old records would pull a model of new ones back, so use those that are current.
    current = _since_alarm(stream) if stream.monitor.drift_ongoing else landmarks
    return model.with_training_statistics(_recoded(current, stream, model))


def _next_reference(
    stream: Stream, model: FieldMixture, held_out: ColumnArrays | None, rng: np.random.Generator
) -> tuple[DriftReference, ReferenceSource]:
    """Drift that a new model has answered becomes the reference. Otherwise the same records stay it."""
    if held_out is not None:
        return held_out_reference(model, model.columns.encode(held_out)), "supplied"
    if mixture_document(model) == mixture_document(_with_arrived_levels(stream)):
        return stream.reference, "unchanged"
    if stream.monitor.drift_ongoing:
        records = _recoded(_since_alarm(stream), stream, model)
        return cross_fitted_reference(model, records, rng), "recent_arrivals"
    records = stream.reference.records
    if len(records) < SMALL_REFERENCE and stream.monitor.alarm_at is None:
        first_watched = max(len(stream.recent) - stream.monitor.watched, 0)
        records = np.vstack([records, stream.recent[first_watched:]])
    return cross_fitted_reference(model, _recoded(records, stream, model), rng), "rescored"


def _since_alarm(stream: Stream) -> Floats:
    """The recent records, from the block that raised the alarm on."""
    monitor = stream.monitor
    after_alarm = monitor.watched - (monitor.alarm_at or 0)
    return stream.recent[-(after_alarm + LOOK_INTERVAL) :]


def _recoded(records: Floats, stream: Stream, model: FieldMixture) -> Floats:
    """A stream's records, encoded for a model that may have other columns or categories."""
    if model.columns == stream.columns:
        return records
    return model.columns.encode(_decoded_for(model.columns, records, stream.columns))


def _decoded_for(wanted: RecordColumns, records: Floats, encoding: RecordColumns) -> ColumnArrays:
    arrays = encoding.decode(records)
    if set(wanted.names).isdisjoint(encoding.names) and len(wanted.names) == len(arrays):
        return arrays  # The model renames every column.
    match = match_columns(wanted.names, encoding.names)
    require_all(match, encoding.names)
    return [arrays[match.positions[name]] for name in wanted.names]
