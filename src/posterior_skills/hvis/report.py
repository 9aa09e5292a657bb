"""What the operations say about a stream, and the CSV files that they write."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.contract.environment import numerical_environment
from posterior_skills.errors import Notice, listing
from posterior_skills.hvis.columns import Cells, as_text
from posterior_skills.hvis.drift import LOOK, findings
from posterior_skills.hvis.refreshing import SMALL_REFERENCE
from posterior_skills.hvis.store import counters_of
from posterior_skills.hvis.stream import Stream
from posterior_skills.io.spreadsheet import write_csv


def status_of(stream: Stream, step: JsonObject) -> JsonObject:
    """The part of the result that every operation has."""
    monitor, found = stream.monitor, findings(stream.monitor, stream.reference, stream.model)
    return {
        "drifted": stream.drifted,
        "drift_score": stream.drift_score,
        "drift_rule": "calibrated" if stream.threshold is None else "nats",
        "drift_ongoing": bool((monitor.latest > 1).any()) if stream.threshold is None else stream.drifted,
        "first_alarm_at": stream.seen - monitor.watched + monitor.alarm_at if monitor.alarm_at else None,
        "drifted_fields": [item.subject for item in found if item.kind not in ("component", "density")],
        "drifted_components": [int(item.subject) for item in found if item.kind == "component"],
        "findings": [item._asdict() for item in found],
        **counters_of(stream),
        "n_watched": monitor.watched,
        "n_reference": len(stream.reference.records),
        "n_components": len(stream.model.weights),
        "generation": step["generation"],
        "step": step["step"],
        "atlas_sha256": step["sha256"]["atlas.npy"],
        "environment": environment(),
    }


def warnings_of(stream: Stream, status: JsonObject) -> tuple[Notice, ...]:
    """What to know before relying on the map or the alarm."""
    notices = []
    if stream.drifted:
        moved = status["drifted_fields"] or [f"component {k}" for k in status["drifted_components"]]
        message = f"The stream has drifted from the reference in {listing(moved or ['log density'])}."
        hint = (
            "Read `findings`. If the change is real and lasting, `extend` with recent records and `refresh`."
        )
        notices.append(Notice("drifted", message, hint))
    if 0 < stream.monitor.watched < LOOK and stream.threshold is None:
        message = f"The alarm first looks after {LOOK} records, and has had {stream.monitor.watched}."
        notices.append(Notice("too_early", message, "Until then, go by each record's `novel` flag."))
    if len(stream.reference.records) < SMALL_REFERENCE:
        message = (
            f"The reference has only {len(stream.reference.records)} records, so small drift will be missed."
        )
        notices.append(Notice("small_reference", message, "Give more with `refresh --reference FILE`."))
    return tuple(notices)


def environment() -> str:
    """A fingerprint of what decides the last bits of the arithmetic."""
    return hashlib.sha256(str(numerical_environment()).encode()).hexdigest()[:16]


def axis_columns(coordinates: Floats) -> dict[str, Cells]:
    """Coordinates by column name: x, y, z, then axis4 and so on."""
    return {"xyz"[axis] if axis < 3 else f"axis{axis + 1}": cells for axis, cells in enumerate(coordinates.T)}


def with_carried(ours: Mapping[str, Cells], carried: Mapping[str, Cells]) -> dict[str, Cells]:
    """Our columns, then the user's. One of theirs with a name of ours gets the prefix ``input_``."""
    columns = dict(ours)
    for name, cells in carried.items():
        while name in columns:
            name = f"input_{name}"
        columns[name] = as_text(cells)
    return columns


def write_columns(path: Path, parts: Sequence[Mapping[str, Cells]]) -> None:
    """Write chunks of columns as one CSV file. A column that a chunk lacks is empty there."""
    header = list(dict.fromkeys(name for part in parts for name in part))

    def rows() -> Iterator[tuple[object, ...]]:
        for part in parts:
            blank = np.full(len(part["row"]), "")
            yield from zip(*(part.get(name, blank).tolist() for name in header), strict=True)

    write_csv(path, header, rows())
