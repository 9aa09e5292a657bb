"""Answer drift: update the model, lay the landmarks out again, and report how far the map moved."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.hvis.atlas.alignment import align
from posterior_skills.hvis.atlas.frozen import freeze
from posterior_skills.hvis.atlas.landmarks import LandmarkSet
from posterior_skills.hvis.drift.calibration import ReferenceContext
from posterior_skills.hvis.drift.history import Refreshes
from posterior_skills.hvis.drift.incidents import MARGIN
from posterior_skills.hvis.drift.looks import is_recovering
from posterior_skills.hvis.drift.monitor import DriftMonitor
from posterior_skills.hvis.drift.reference import DriftReference, cross_fitted_reference
from posterior_skills.hvis.drift.sequential_test import LOOK_INTERVAL
from posterior_skills.hvis.drift.summary import RecordOrder
from posterior_skills.hvis.drift.times import TimedRecords, ticks_per_second_of
from posterior_skills.hvis.drift.trust import SMALL_REFERENCE
from posterior_skills.hvis.model.columns import ColumnArrays, RecordColumns
from posterior_skills.hvis.model.document import mixture_document
from posterior_skills.hvis.model.growth import of_another_kind, with_new_component
from posterior_skills.hvis.model.matching import match_columns, require_all
from posterior_skills.hvis.model.mixture import FieldMixture, component_counts
from posterior_skills.hvis.state.baseline import NO_TIMES, ReferenceTimes, supplied_reference
from posterior_skills.hvis.state.pending import Pending
from posterior_skills.hvis.state.refresh_report import ModelUpdate, ReferenceSource, RefreshReport
from posterior_skills.hvis.state.stream import Stream


class _NextModel(NamedTuple):
    model: FieldMixture
    update: ModelUpdate | None
    learned_count: float = 0.0


def refreshed(
    stream: Stream,
    supplied: FieldMixture | None,
    held_out: ColumnArrays | None,
    rng: np.random.Generator,
    times: ReferenceTimes = NO_TIMES,
) -> tuple[Stream, RefreshReport]:
    """The stream after a refresh. `held_out` records, in the new model's columns, become its reference.

    Without them, a change that still lasts is accepted: a new model learns it, and it becomes the reference.
    """
    old = stream.atlas
    changed = _changed_records(stream)
    accepted = changed if held_out is None else None
    if supplied is None:
        following = _stepped(stream, accepted)
    else:
        following = _adopted(stream, supplied, changed, held_out)
    model = following.model
    landmarks = LandmarkSet(model, _recoded(old.landmarks.records, stream, model), old.landmarks.settings)
    aligned = align(landmarks.lay_out(rng, start=old.coordinates), old.coordinates)
    source: ReferenceSource = "supplied"
    if held_out is None:
        reference, source = _next_reference(stream, model, accepted, rng)
    else:
        reference = supplied_reference(model, held_out, times)
    after = replace(
        _with_refresh_noted(stream, model),
        atlas=freeze(landmarks, aligned.points),
        reference=reference,
        columns=model.columns,
        monitor=_next_monitor(stream, reference, source),
        recent=stream.recent._replace(records=_recoded(stream.recent.records, stream, model)),
        recent_log_densities=np.empty(0),
        pending=Pending.none(model, stream.seen_count),
    )
    return after, RefreshReport(
        alignment_residual_rms=aligned.residual,
        alignment_scale=aligned.scale,
        atlas_spread=float(old.coordinates.std()),
        model_updated=following.update,
        n_stream_obs_consumed=following.learned_count,
        reference=source,
    )


def _changed_records(stream: Stream) -> TimedRecords | None:
    """If a change lasts, the recent records since it has been as it is, and at least a block of them."""
    monitor = stream.monitor
    if not monitor.drift_ongoing or is_recovering(
        monitor, stream.reference.alarm, stream.model, stream.recent
    ):
        return None
    # One incident can begin before another has ended.
    ends = [each.ended_at + MARGIN for each in monitor.incidents if each.ended_at and not each.accepted]
    start = max([monitor.steady_from, *ends])
    return stream.recent.latest(max(stream.seen_count - start, LOOK_INTERVAL))


def _stepped(stream: Stream, accepted: TimedRecords | None) -> _NextModel:
    """One M-step over all that is pending. An incident's records count only if they are `accepted`."""
    model = _with_arrived_levels(stream)
    if not stream.learns or model.training_statistics is None:
        return _NextModel(model, None)
    pending = stream.pending.summed(model, stream.monitor, stream.recent, stream.seen_count)
    ordinary_count = round(component_counts(pending.ordinary).sum())
    if accepted is None:
        pending = pending.without_changed()
    elif (is_far := of_another_kind(model, accepted.records, stream.reference.log_densities)) is not None:
        # The incident's sums were shared among the old components, so only its recent records can be used.
        grown = with_new_component(
            model, model.training_statistics + pending.ordinary, accepted.records, is_far
        )
        return _NextModel(grown, "stream_em", float(ordinary_count + len(is_far)))
    count = ordinary_count + round(component_counts(pending.changed).sum())
    if not count:
        return _NextModel(model, None)
    statistics = model.training_statistics + pending.ordinary + pending.changed
    return _NextModel(model.from_statistics(statistics), "stream_em", float(count))


def _with_arrived_levels(stream: Stream) -> FieldMixture:
    return replace(stream.model, columns=stream.columns)


def _adopted(
    stream: Stream, supplied: FieldMixture, changed: TimedRecords | None, held_out: ColumnArrays | None
) -> _NextModel:
    """A supplied model, with codes for the stream's categories and statistics for incremental EM.

    After a change, the statistics of old records would pull a model of new ones back, so those of the new
    reference are used. The `changed` records are used only if they become that: a later M-step learns them.
    """
    landmarks = stream.atlas.landmarks.records
    known = _decoded_for(supplied.columns, np.vstack([landmarks, stream.recent.records]), stream.columns)
    model = replace(supplied, columns=supplied.columns.with_new_levels(known))
    if changed is None or _is_current(stream, model):
        training = _recoded(landmarks, stream, model)
    elif held_out is None:
        training = _recoded(changed.records, stream, model)
    else:
        training = model.columns.encode(held_out)
    return _NextModel(model.with_training_statistics(training), "explicit")


def _is_current(stream: Stream, model: FieldMixture) -> bool:
    """Whether a model is the one that the stream has."""
    return mixture_document(model) == mixture_document(_with_arrived_levels(stream))


def _next_reference(
    stream: Stream, model: FieldMixture, accepted: TimedRecords | None, rng: np.random.Generator
) -> tuple[DriftReference, ReferenceSource]:
    """Drift that a new model has answered becomes the reference. Otherwise the same records stay it."""
    if _is_current(stream, model):
        return stream.reference, "unchanged"
    if accepted is None:
        return _rescored(stream, model, rng), "rescored"
    series = accepted._replace(records=_recoded(accepted.records, stream, model))
    earlier = stream.reference.alarm if _has_same_fields(stream, model) else None
    context = ReferenceContext(series, ticks_per_second_of(stream.time_column), earlier)
    return cross_fitted_reference(model, series.records, context, rng), "recent_arrivals"


def _rescored(stream: Stream, model: FieldMixture, rng: np.random.Generator) -> DriftReference:
    """The same records under a new model. Too few are topped up, if no incident has come since them."""
    records, alarm, monitor = stream.reference.records, stream.reference.alarm, stream.monitor
    if len(records) < SMALL_REFERENCE and all(each.alarm_at <= monitor.start for each in monitor.incidents):
        records = np.vstack([records, stream.recent.latest(stream.watched_count).records])
    reference = cross_fitted_reference(model, _recoded(records, stream, model), ReferenceContext(), rng)
    if alarm.cycle is not None and _has_same_fields(stream, model):
        # This alarm does not rest on the model, and fitting it again would need the records' times.
        return replace(reference, alarm=alarm)
    summary = reference.alarm.summary
    if alarm.summary.order == RecordOrder.UNKNOWN:
        summary = summary._replace(order=RecordOrder.UNKNOWN)
    return replace(reference, alarm=replace(reference.alarm, summary=summary, spacing=alarm.spacing))


def _has_same_fields(stream: Stream, model: FieldMixture) -> bool:
    """Whether a model encodes the stream's records as they are."""
    old, new = stream.columns, model.columns
    if old.names != new.names or old.levels.keys() != new.levels.keys():
        return False
    return all(new.levels[name][: len(levels)] == levels for name, levels in old.levels.items())


def _next_monitor(stream: Stream, reference: DriftReference, source: ReferenceSource) -> DriftMonitor:
    if source == "unchanged":
        return stream.monitor.without_past_alarms()
    time = stream.recent.time_at(stream.seen_count - 1)
    closed = stream.monitor.closed(stream.seen_count, time, accepted=source == "recent_arrivals")
    return DriftMonitor.new(reference.alarm, stream.seen_count, closed.acknowledged().incidents)


def _with_refresh_noted(stream: Stream, model: FieldMixture) -> Stream:
    """Keep the reference's band until now, for the picture. Other columns have no past to show."""
    if model.columns.names == stream.columns.names:
        summary = stream.reference.alarm.summary
        return replace(
            stream, refreshes=stream.refreshes.with_another(stream.seen_count, summary.low, summary.high)
        )
    unknown = np.full(len(model.columns.names), np.nan)
    refreshes = Refreshes.none(len(unknown)).with_another(stream.seen_count, unknown, unknown)
    return replace(stream, history=stream.history.for_other_columns(len(unknown)), refreshes=refreshes)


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
