"""What the operations say: their results as JSON, and their warnings."""

import hashlib
from collections.abc import Callable, Iterable, Mapping

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.environment import numerical_environment
from posterior_skills.errors import Notice, listing
from posterior_skills.hvis.drift.cycle import DAY, WEEK
from posterior_skills.hvis.drift.sequential_test import LOOK_INTERVAL
from posterior_skills.hvis.drift.trust import MIN_EFFECTIVE_SIZE, Doubt
from posterior_skills.hvis.model.columns import RecordColumns
from posterior_skills.hvis.operations.results import (
    AddedBatch,
    ExtendedStream,
    PlottedStream,
    RefreshedStream,
    StartedStream,
    StreamStatus,
)
from posterior_skills.hvis.state.refresh_report import RefreshReport
from posterior_skills.hvis.state.stream import Placements
from posterior_skills.io.tables.table import folded

_MAX_NOVEL_ROWS = 10
_MAX_NAMED_COLUMNS = 8
_MAX_CATEGORY_LENGTH = 40
_MAX_CONTINUOUS_RESIDUAL = 0.25  # As a share of the atlas's spread. Chosen empirically.


def result_json(result: StreamStatus) -> JsonObject:
    """The ``result`` of any operation's reply."""
    fields = status_json(result) | {"environment": environment_fingerprint()} | _own_fields(result)
    if result.input_trust is not None:
        fields["input_trust"] = result.input_trust
    return fields


def status_json(status: StreamStatus) -> JsonObject:
    """The part of a result that follows from the stored stream."""
    return {
        "drifted": status.drifted,
        "drift_score": status.drift_score,
        "drift_rule": status.drift_rule,
        "drift_ongoing": status.drift_ongoing,
        "first_alarm_at": status.first_alarm_at,
        "drifted_fields": status.drifted_fields,
        "drifted_components": status.drifted_components,
        "findings": [finding._asdict() for finding in status.findings],
        "incidents": [incident._asdict() | {"ongoing": incident.ongoing} for incident in status.incidents],
        "alarm_trust": status.alarm_trust,
        "alarm_doubts": [doubt.value for doubt in status.alarm_doubts],
        "dependence": status.dependence._asdict(),
        "time_column": status.time_column,
        "n_seen": status.n_seen,
        "n_novel": status.n_novel,
        "n_pending": status.n_pending,
        "n_landmarks": status.n_landmarks,
        "n_watched": status.n_watched,
        "n_reference": status.n_reference,
        "n_components": status.n_components,
        "generation": status.generation,
        "step": status.step,
        "oldest_step": status.oldest_step,
        "atlas_sha256": status.atlas_sha256,
    }


def refresh_json(report: RefreshReport) -> JsonObject:
    """What a refresh did."""
    return {
        "alignment_residual_rms": report.alignment_residual_rms,
        "alignment_scale": report.alignment_scale,
        "atlas_spread": report.atlas_spread,
        "model_updated": report.model_updated,
        "n_stream_obs_consumed": report.n_stream_obs_consumed,
        "reference": report.reference,
    }


def environment_fingerprint() -> str:
    """A hash of what decides the last bits of the arithmetic."""
    return hashlib.sha256(str(numerical_environment()).encode()).hexdigest()[:16]


def _own_fields(result: StreamStatus) -> JsonObject:
    if isinstance(result, StartedStream):
        return {
            "n_records": result.n_records,
            "fields": [{"name": name, "kind": kind} for name, kind in result.fields.items()],
            "carried": [{"name": name, "reason": reason} for name, reason in result.carried.items()],
        }
    if isinstance(result, AddedBatch):
        return {"duplicate": result.duplicate, "batch": _batch_json(result.placements)}
    if isinstance(result, ExtendedStream):
        return {"n_added": result.n_added}
    if isinstance(result, RefreshedStream):
        return refresh_json(result)
    if isinstance(result, PlottedStream):
        return {"n_plotted": result.n_plotted}
    return {}


def _batch_json(placed: Placements) -> JsonObject:
    novel_rows = np.flatnonzero(placed.novel)
    most_novel_first = novel_rows[np.argsort(placed.p_value[novel_rows], kind="stable")][:_MAX_NOVEL_ROWS]
    return {
        "n_records": len(placed.novel),
        "n_novel": len(novel_rows),
        "n_tied": int(placed.tied.sum()),
        "most_novel_rows": most_novel_first.tolist(),
        "most_novel_fields": placed.novel_field[most_novel_first].tolist(),
    }


def status_notices(status: StreamStatus) -> tuple[Notice, ...]:
    """What to know before relying on the map or the alarm."""
    notices = [_drift_notice(status)] if status.drifted else []
    if 0 < status.n_watched < LOOK_INTERVAL and status.drift_rule == "calibrated":
        message = f"The alarm first looks after {LOOK_INTERVAL} records, and has had {status.n_watched}."
        notices.append(Notice("too_early", message, "Until then, go by each record's `novel` flag."))
    notices += [Notice(doubt.value, *_DOUBT_IN_WORDS[doubt](status)) for doubt in status.alarm_doubts]
    if isinstance(status, StartedStream) and status.dependence.periods == (DAY,):
        message = (
            "A daily cycle is part of the baseline, and no weekly one. A weekend that differs will alarm."
        )
        hint = (
            f"A weekly cycle is learned from {2 * WEEK / DAY:.0f} days of records or more, if there is one."
        )
        notices.append(Notice("daily_cycle_only", message, hint))
    return tuple(notices)


def _drift_notice(status: StreamStatus) -> Notice:
    components = [f"component {number}" for number in status.drifted_components]
    moved = listing(status.drifted_fields or components or ["log density"])
    if status.drift_ongoing:
        hint = "Read `findings`. Only if the change is real and here to stay, `refresh` to accept it."
        return Notice("drifted", f"The stream has drifted from the reference in {moved}.", hint)
    message = f"The stream drifted from the reference in {moved}, and that has ended."
    return Notice("drifted", message, "Read `findings` and `incidents`, and then `acknowledge` the alarm.")


_LONGER_REFERENCE = "Give a longer run of ordinary records with `refresh --reference FILE`."
_DOUBT_IN_WORDS: Mapping[Doubt, Callable[[StreamStatus], tuple[str, str]]] = {
    Doubt.SMALL: lambda status: (
        f"The reference has only {status.n_reference} records, so small drift will be missed.",
        _LONGER_REFERENCE,
    ),
    Doubt.SHORT: lambda status: (
        f"The reference is too short for {listing(status.dependence.short_fields)}: it is worth under "
        f"{MIN_EFFECTIVE_SIZE} independent records there, so only a large or sudden change will be caught.",
        _LONGER_REFERENCE,
    ),
    Doubt.DRIFTING: lambda status: (
        f"The reference is itself drifting in {listing(status.dependence.drifting_fields)}, or is too short "
        "to show how far that wanders. A slow change there will be missed; a sudden one is still caught.",
        f"{_LONGER_REFERENCE} If the rows were only sorted, shuffle them.",
    ),
    Doubt.HEAVY_TAILS: lambda status: (
        f"The reference has heavy tails in {listing(status.dependence.heavy_tailed_fields)}. An ordinary "
        "burst there may raise a brief false alarm, and a change must be larger to be caught.",
        "If the field is positive, such as a count or a delay, watch its logarithm.",
    ),
    Doubt.SPACING: lambda status: (
        "Records now come at another rate than the reference's. Steps and noise are not tested, and a faster "
        "rate can raise false alarms.",
        "Give ordinary records at this rate with `refresh --reference FILE`.",
    ),
    Doubt.UNORDERED: lambda status: (
        "Release 0.1.0 kept this reference without its order, so the alarm takes records for independent. "
        "If they depend on the ones before, it will rise falsely.",
        "Give ordinary records in their order with `refresh --reference FILE`.",
    ),
    Doubt.UNCALIBRATED: lambda status: (
        "`drifted` follows a threshold on the drift score, whose rate of false alarms is not known.",
        "For the calibrated alarm, `init` a stream without --drift-threshold-nats.",
    ),
}


def carried_notices(guessed: Mapping[str, str]) -> tuple[Notice, ...]:
    """Point out the columns that were taken not to be data, each with the reason."""
    if not guessed:
        return ()
    named = [f"{name!r} ({reason})" for name, reason in guessed.items()][:_MAX_NAMED_COLUMNS]
    message = f"These columns are carried along, not modelled or watched: {', '.join(named)}."
    return (Notice("columns_carried", message, "To choose for yourself, start again with --columns."),)


def new_category_notices(before: RecordColumns, after: RecordColumns) -> tuple[Notice, ...]:
    """Point out the categories that a batch brought."""
    new = []
    for name, known in before.levels.items():
        new += [f"{name}={level[:_MAX_CATEGORY_LENGTH]}" for level in after.levels[name][len(known) :]]
    if not new:
        return ()
    hint = "Case matters. If these are other spellings of known ones, correct the source."
    return (Notice("new_categories", f"First seen in this batch: {listing(new)}.", hint),)


def new_column_notices(names: Iterable[str], carried: Iterable[str] = ()) -> tuple[Notice, ...]:
    """Point out a batch's columns that the stream was not started with, unless they have no name."""
    known = set(map(folded, carried))
    new = [name for name in names if folded(name) not in known and not name.startswith("Unnamed: ")]
    if not new:
        return ()
    message = f"The stream was started without {listing(new)}, so that is not modelled or watched."
    return (
        Notice("new_columns", message, "To watch a new column, `init` a stream from a table that has it."),
    )


def tie_notices(count: int) -> tuple[Notice, ...]:
    """Point out records whose positions mean little."""
    if not count:
        return ()
    message = (
        f"For {count} records the affinity cannot tell the best landmarks apart, so they share positions."
    )
    hint = "Such records are marked `tied`. Unless they are duplicates, use `balanced` with a within weight."
    return (Notice("tied_records", message, hint),)


def duplicate_notice(counted_at: int, *, lands_as_before: bool) -> Notice:
    """Say that a batch was a retry."""
    message = f"This batch was counted at step {counted_at}. It is placed again, not counted."
    if not lands_as_before:
        message += " The state no longer reaches back that far, so the current atlas and model were used."
    return Notice("duplicate_batch", message, "Nothing needs doing.")


CHANGE_NOT_ACCEPTED = Notice(
    "change_not_accepted",
    "The latest records look ordinary, so the incident was taken to have ended, and was not learned.",
    "If the alarm returns and the change is here to stay, `refresh` again, or give --reference FILE.",
)


def refresh_notices(report: RefreshReport) -> tuple[Notice, ...]:
    """Point out what a refresh changed that the user may not expect."""
    notices = []
    if report.alignment_residual_rms > _MAX_CONTINUOUS_RESIDUAL * report.atlas_spread:
        message = "The new atlas differs from the old by over a quarter of its spread, even after alignment."
        notices.append(Notice("geometry_changed", message, "Do not draw earlier placements on it."))
    if report.reference == "recent_arrivals":
        message = (
            "The arrivals since the change are now the reference, so what had drifted counts as ordinary."
        )
        notices.append(Notice("reference_replaced", message, "To choose it yourself, give --reference FILE."))
    return tuple(notices)
