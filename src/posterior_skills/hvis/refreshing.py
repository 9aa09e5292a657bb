"""Answer drift: update the model, lay the landmarks out again, and report how far the map moved."""

from dataclasses import replace
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.hvis.atlas import Reservoir, freeze
from posterior_skills.hvis.columns import Columns
from posterior_skills.hvis.drift import LOOK, Monitor
from posterior_skills.hvis.layout import align
from posterior_skills.hvis.mixture import Mixture
from posterior_skills.hvis.model_json import mixture_to_json
from posterior_skills.hvis.reference import Reference, cross_fitted_reference, held_out_reference
from posterior_skills.hvis.stream import Stream

SMALL_REFERENCE = 200


def refreshed(
    stream: Stream, explicit: Mixture | None, reference_data: Any, rng: np.random.Generator
) -> tuple[Stream, JsonObject]:
    """The stream after a refresh, and the report. See `StreamingHvis.refresh`."""
    old = stream.atlas
    model, updated = _next_model(stream, explicit)
    current = replace(stream.model, columns=stream.columns)
    changed = updated is not None and mixture_to_json(model) != mixture_to_json(current)
    landmarks = _recoded(old.reservoir.records, stream.columns, model.columns)
    reservoir = Reservoir(model, landmarks, old.reservoir.settings)
    moved = align(reservoir.embed(rng, start=old.coordinates), old.coordinates)
    reference, source = _next_reference(stream, model, changed, reference_data, rng)
    after = replace(
        stream,
        atlas=freeze(reservoir, moved.points),
        reference=reference,
        columns=model.columns,
        monitor=stream.monitor.acknowledged() if reference is stream.reference else Monitor.start(reference),
        recent=_recoded(stream.recent, stream.columns, model.columns),
        pending=model.statistics(landmarks[:0]),
    )
    return after, {
        "alignment_residual_rms": moved.residual,
        "alignment_scale": moved.scale,
        "atlas_spread": float(old.coordinates.std()),
        "n_landmarks": len(landmarks),
        "model_updated": updated,
        "n_stream_obs_consumed": float(stream.pending_count if updated == "stream_em" else 0),
        "reference": source,
    }


def with_memory(model: Mixture, records: Floats) -> Mixture:
    """A model for incremental EM to add to. One from outside is taken to have learned from these records."""
    return model if model.learned is not None else replace(model, learned=model.statistics(records))


def _next_model(stream: Stream, explicit: Mixture | None) -> tuple[Mixture, str | None]:
    if explicit is not None:
        known = np.vstack([stream.atlas.reservoir.records, stream.recent])
        cells = explicit.columns.select(_cells_for(known, stream.columns, explicit.columns))
        model = replace(explicit, columns=explicit.columns.widened(cells))
        if model.learned is None:
            # Statistics of old records would pull a model of new ones back, so use those that are current.
            current = _since_alarm(stream) if _ongoing(stream) else stream.atlas.reservoir.records
            model = with_memory(model, _recoded(current, stream.columns, model.columns))
        return model, "explicit"
    model = replace(stream.model, columns=stream.columns)
    if not stream.pending_count or model.learned is None:
        return model, None
    return model.from_statistics(model.learned + stream.pending), "stream_em"


def _next_reference(
    stream: Stream, model: Mixture, changed: bool, data: Any, rng: np.random.Generator
) -> tuple[Reference, str]:
    """Drift that a new model has answered becomes the ordinary. Otherwise the ordinary stays what it was."""
    if data is not None:
        return held_out_reference(model, model.encode(data)), "supplied"
    if not changed:
        return stream.reference, "unchanged"
    records, source = stream.reference.records, "rescored"
    if _ongoing(stream):
        records, source = _since_alarm(stream), "recent_arrivals"
    elif len(records) < SMALL_REFERENCE and not stream.monitor.alarm_at:
        records = np.vstack([records, stream.recent[max(len(stream.recent) - stream.monitor.watched, 0) :]])
    return cross_fitted_reference(model, _recoded(records, stream.columns, model.columns), rng), source


def _ongoing(stream: Stream) -> bool:
    return bool((stream.monitor.latest > 1).any())


def _since_alarm(stream: Stream) -> Floats:
    return stream.recent[-(stream.monitor.watched - stream.monitor.alarm_at + LOOK) :]


def _cells_for(records: Floats, old: Columns, new: Columns) -> Any:
    """Decoded records: by name, or by position if the two models share no name."""
    cells = old.decode(records)
    return cells if cells.keys() & set(new.names) else dict(enumerate(cells.values()))


def _recoded(records: Floats, old: Columns, new: Columns) -> Floats:
    return records if old == new else new.encode(new.select(_cells_for(records, old, new)))
