"""``hvis add``: place a batch, and count it unless it has been counted before."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.operation import Outcome
from posterior_skills.errors import InputError, Notice
from posterior_skills.hvis.atlas.placement import PlacementOptions
from posterior_skills.hvis.model.columns import as_text
from posterior_skills.hvis.operations.batches import counted_batch
from posterior_skills.hvis.operations.folder import (
    ATLAS_FILE,
    SavedStream,
    batch_change,
    current_step,
    has_step,
    load_stream,
)
from posterior_skills.hvis.operations.products import StreamProduct, outcome_of, placements_table
from posterior_skills.hvis.operations.records import RecordSource, content_sha256, distinct_notices
from posterior_skills.hvis.operations.requests import AddRequest
from posterior_skills.hvis.operations.results import AddedBatch, worst_verdict
from posterior_skills.hvis.operations.tables import modelled_arrays, other_columns
from posterior_skills.hvis.operations.times import arrival_times
from posterior_skills.hvis.report import (
    duplicate_notice,
    new_category_notices,
    new_column_notices,
    tie_notices,
)
from posterior_skills.hvis.state.stored import BatchIdentity, counters_of
from posterior_skills.hvis.state.stream import Placements, Stream, joined_placements
from posterior_skills.io.files import add_to_record, is_path, recording
from posterior_skills.io.tables import Column, Table
from posterior_skills.parallel import one_blas_thread

_COUNTERS_VERSION = 1


class _PlacedBatch(NamedTuple):
    """A batch, the stream once it has counted it, and what reading it found."""

    stream: Stream
    placements: Placements
    carried: Table
    identity: BatchIdentity | None
    trust: str | None
    notices: tuple[Notice, ...]


@one_blas_thread()
def compute_add(request: AddRequest) -> Outcome[StreamProduct[AddedBatch]]:
    """A batch that was counted before lands as it did, if the step before that is still kept."""
    current = load_stream(request.folder, request.at_step, with_recent=True)
    counted_at = _counted_at(request, current)
    start = current
    if counted_at is not None and has_step(request.folder, counted_at - 1):
        start = load_stream(request.folder, counted_at - 1)
    batch = _place_batch(start, request)
    notices = (*batch.notices, *new_category_notices(start.stream.columns, batch.stream.columns))
    resolved = {"at_step": current.step.number}
    if counted_at is None:
        change = batch_change(current, batch.stream, batch.identity, request.keep_steps)
        after = change.saved
    else:
        _require_same_batch(request, counted_at, batch.identity)
        change, after = None, current
        resolved["counted_at"] = counted_at
        notices += (duplicate_notice(counted_at, lands_as_before=start is not current),)
    result = AddedBatch.of(
        after,
        placements=batch.placements,
        carried=batch.carried,
        duplicate=counted_at is not None,
        input_trust=batch.trust,
        warnings=(*notices, *tie_notices(int(batch.placements.tied.sum()))),
    )
    counters = {
        "schema_version": _COUNTERS_VERSION,
        "layout": start.step.layout,
        "before": _counters(current),
        "after": _counters(after),
    }
    tables = {"placements": placements_table(batch.placements, batch.carried.columns)}
    return outcome_of(StreamProduct(result, change, tables, {"counters": counters}), **resolved)


def _counted_at(request: AddRequest, current: SavedStream) -> int | None:
    """The step that has counted this batch already, if any."""
    if request.batch_id is None or request.counted_at is not None:
        return request.counted_at
    if request.at_step is not None and request.at_step != current_step(request.folder):
        return None  # A replay of the call that counted it; any other call from a past step is refused.
    counted = counted_batch(request.folder, request.batch_id, current.step.number)
    return None if counted is None else counted.step


def _place_batch(start: SavedStream, request: AddRequest) -> _PlacedBatch:
    stream, options = start.stream, PlacementOptions(request.max_its, request.eta)
    placed, carried, notices, hashes = [], [], list[Notice](), []
    with recording() as files_read:
        source = RecordSource(request.table, request.read_as, column_roles=request.column_roles)
        for chunk in source.chunks(stream.columns, start.step.carried):
            others = other_columns(chunk, stream.columns)
            times, time_notices = arrival_times(chunk, stream)
            stream, placements = stream.added(modelled_arrays(chunk, stream.columns), options, times)
            placed.append(placements)
            carried.append({name: as_text(cells) for name, cells in others.items()})
            notices += [*chunk.notices, *time_notices, *new_column_notices(others, start.step.carried)]
            if request.batch_id is not None and not is_path(request.table):
                hashes.append(content_sha256(chunk))
    add_to_record(files_read)
    identity = None
    if request.batch_id is not None:
        identity = BatchIdentity(request.batch_id, tuple(hashes or sorted(files_read.values())))
    return _PlacedBatch(
        stream,
        joined_placements(placed, stream.dimensions),
        _joined_text(carried, [len(part.novel) for part in placed]),
        identity,
        worst_verdict([source.posterior]),
        distinct_notices(notices),
    )


def _joined_text(chunks: list[dict[str, Column]], lengths: list[int]) -> Table:
    """JSON records may leave a key out of a whole chunk, and it is empty there."""
    columns = {}
    for name in dict.fromkeys(name for chunk in chunks for name in chunk):
        pieces = [chunk.get(name, np.full(length, "")) for chunk, length in zip(chunks, lengths, strict=True)]
        columns[name] = np.concatenate(pieces)
    return Table(columns)


def _require_same_batch(request: AddRequest, counted_at: int, batch: BatchIdentity | None) -> None:
    counted = None if batch is None else counted_batch(request.folder, batch.name, counted_at)
    if batch is None or counted is None or counted.step != counted_at or not counted.has_content_of(batch):
        message = f"This batch id was counted at step {counted_at}, for a different file."
        raise InputError("batch_id_reused", message, "Give each batch an id of its own.")


def _counters(saved: SavedStream) -> JsonObject:
    step = saved.step
    identity = {"step": step.number, "generation": step.generation, "atlas_sha256": step.sha256[ATLAS_FILE]}
    return identity | counters_of(saved.stream)
