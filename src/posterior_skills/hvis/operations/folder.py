"""The state folder. ``state.json`` names the current step, and is replaced last. No step ever changes.

::

    state.json
    generations/N/{generation.json, model.json, atlas.npy, arrays.npz}
    steps/N.json, steps/N.npz
    batches/<hash of a batch id>.json, batches/earlier.npz

A change is first prepared in memory, and written only when a run's outputs are committed. The validator's
replay never commits, so it writes nothing here and takes no lock.
"""

import hashlib
import io
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputError
from posterior_skills.hvis.drift.times import TimedRecords
from posterior_skills.hvis.operations.batches import marker_name
from posterior_skills.hvis.operations.files import npz_bytes, step_name, write_whole
from posterior_skills.hvis.operations.pruning import prune
from posterior_skills.hvis.state.retention import Retention
from posterior_skills.hvis.state.stored import (
    BatchIdentity,
    StoredGeneration,
    StoredStep,
    StreamStep,
    generation_to_stored,
    needs_recent,
    recent_records,
    step_from_stored,
    step_to_stored,
    stream_from_stored,
)
from posterior_skills.hvis.state.stored_alarm import NamedArrays
from posterior_skills.hvis.state.stream import MAX_RECENT, Stream
from posterior_skills.io.files import reading, recording
from posterior_skills.io.jsonio import dump_json, parse_json, read_json
from posterior_skills.io.numpy_files import read_numpy
from posterior_skills.io.outputs import Outputs
from posterior_skills.io.schemas import check_schema

ATLAS_FILE = "atlas.npy"
LOCK_SECONDS = 600
_POINTER_FILE, _POINTER_VERSION = "state.json", 1


class SavedStream(NamedTuple):
    """A stream, and the step after which it stood so."""

    stream: Stream
    step: StreamStep


class StateChange(NamedTuple):
    """The next step, and the files that make it, by their paths in the state folder."""

    saved: SavedStream
    files: Mapping[str, bytes]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other writers out. The system frees the lock if this process dies."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / "lock", timeout=LOCK_SECONDS)
    try:
        lock.acquire()
    except Timeout:
        message = f"Another call has held {folder} for {LOCK_SECONDS} s."
        raise InputError("state_busy", message, "Try again when it has finished.") from None
    except OSError as error:
        message = f"Cannot lock {folder}: {error.strerror}."
        raise InputError("unwritable_output", message, "Check that you may write to it.") from None
    try:
        yield
    finally:
        lock.release()


def require_vacant(folder: Path) -> None:
    """Refuse to start a stream over another."""
    if (folder / _POINTER_FILE).exists() or folder.is_file():
        hint = "Choose another --state, or delete this one if it is no longer wanted."
        raise InputError("state_exists", f"{folder} is already in use.", hint)


def current_step(folder: Path) -> int:
    """The number of the current step."""
    pointer = folder / _POINTER_FILE
    if not pointer.is_file():
        raise InputError("no_state", f"{folder} holds no stream.", "Check --state, or make one with `init`.")
    with recording():  # A record of its own keeps this file, which changes, out of the run's receipt.
        content = read_json(pointer)
    check_schema(content, "hvis-state", str(pointer))
    return int(content["step"])


def current_retention(folder: Path) -> Retention:
    """Which steps are kept now. That changes, so what says it stays out of the run's receipt."""
    with recording():
        return step_from_stored(_checked_step(folder, current_step(folder))).retention


def read_step(folder: Path, number: int) -> JsonObject:
    """The checked JSON of one step."""
    if not has_step(folder, number) and not (retention := current_retention(folder)).keeps(number):
        message = f"Step {number} has been pruned: {folder} keeps those from {retention.oldest_step} on."
        raise InputError("step_pruned", message, "Use a later step. To keep more, give `add` --keep-steps.")
    return _checked_step(folder, number)


def has_step(folder: Path, number: int) -> bool:
    """Whether a step is still in the folder."""
    return (folder / step_name(number, "json")).is_file()


def _checked_step(folder: Path, number: int) -> JsonObject:
    path = folder / step_name(number, "json")
    document: JsonObject = read_json(path)
    check_schema(document, "hvis-step", str(path))
    return document


def load_stream(folder: Path, number: int | None, *, with_recent: bool = False) -> SavedStream:
    """The stream after a step, by default the current one. Its recent records are read only if asked for."""
    number = current_step(folder) if number is None else number
    document = read_step(folder, number)
    step = step_from_stored(document)
    generation = _read_generation(folder / f"generations/{step.generation}", step.sha256)
    stored = StoredStep(document, _step_arrays(folder, number))
    recent = _gather_recent(folder, step, stored.arrays) if with_recent or needs_recent(document) else None
    return SavedStream(stream_from_stored(generation, stored, recent), step)


def _gather_recent(folder: Path, step: StreamStep, arrays: NamedArrays) -> TimedRecords:
    """Go back over the adds, as far as is needed and as old steps have not been deleted by hand."""
    recent = recent_records(arrays)
    while (
        len(recent.records) < MAX_RECENT and not step.holds_all_recent and has_step(folder, step.number - 1)
    ):
        step = step_from_stored(read_json(folder / step_name(step.number - 1, "json")))
        recent = recent_records(_step_arrays(folder, step.number)).followed_by(recent)
    return recent.latest(MAX_RECENT)


def _step_arrays(folder: Path, number: int) -> NamedArrays:
    return dict(read_numpy(folder / step_name(number, "npz")))


def _read_generation(folder: Path, sha256: Mapping[str, str]) -> StoredGeneration:
    def checked_json(name: str, schema: str) -> Any:
        path = folder / name
        with reading(path, sha256[name]):
            content = path.read_bytes()
        document = parse_json(content, str(path))
        check_schema(document, schema, str(path))
        return document

    return StoredGeneration(
        document=checked_json("generation.json", "hvis-generation"),
        model=checked_json("model.json", "hvis-model"),
        arrays=dict(read_numpy(folder / "arrays.npz", sha256["arrays.npz"])),
        coordinates=np.asarray(read_numpy(folder / ATLAS_FILE, sha256[ATLAS_FILE])),
    )


def first_change(stream: Stream, carried: tuple[str, ...], keep_steps: int) -> StateChange:
    """Step 0, which init makes."""
    files = _generation_files(stream)
    hashes = _hashes(files)
    step = StreamStep(
        number=0,
        operation="init",
        generation=0,
        sha256=hashes,
        layout=hashes[ATLAS_FILE],
        carried=carried,
        retention=Retention(keep_steps=keep_steps),
    )
    return _change(SavedStream(stream, step), files)


def batch_change(
    before: SavedStream, stream: Stream, batch: BatchIdentity | None, keep_steps: int | None
) -> StateChange:
    """The step that an add makes, within the same generation."""
    number, retention = before.step.number + 1, before.step.retention
    retention = replace(retention, keep_steps=keep_steps or retention.keep_steps).at_step(number)
    step = replace(before.step, number=number, operation="add", retention=retention, batch=batch)
    if not step.holds_all_recent:
        stream = replace(stream, recent=stream.recent.latest(stream.seen_count - before.stream.seen_count))
    return _change(SavedStream(stream, step), {})


def acknowledgement_change(before: StreamStep, stream: Stream) -> StateChange:
    """The step that an acknowledgement makes, within the same generation."""
    number = before.number + 1
    retention = before.retention.at_step(number)
    step = replace(before, number=number, operation="acknowledge", retention=retention, batch=None)
    return _change(SavedStream(stream, step), {})


def generation_change(before: StreamStep, stream: Stream, operation: str) -> StateChange:
    """The step and generation that "extend" or "refresh" makes. Only the first keeps the layout."""
    files = _generation_files(stream)
    hashes = _hashes(files)
    step = StreamStep(
        number=before.number + 1,
        operation=operation,
        generation=before.generation + 1,
        sha256=hashes,
        layout=before.layout if operation == "extend" else hashes[ATLAS_FILE],
        carried=before.carried,
        retention=before.retention.at_step(before.number + 1),
    )
    return _change(SavedStream(stream, step), files)


def _change(saved: SavedStream, generation_files: Mapping[str, bytes]) -> StateChange:
    step = saved.step
    stored = step_to_stored(step, saved.stream)
    files = {f"generations/{step.generation}/{name}": content for name, content in generation_files.items()}
    files[step_name(step.number, "npz")] = npz_bytes(stored.arrays)
    files[step_name(step.number, "json")] = dump_json(stored.document)
    return StateChange(saved, files)


def _generation_files(stream: Stream) -> dict[str, bytes]:
    stored, coordinates = generation_to_stored(stream), io.BytesIO()
    np.save(coordinates, stored.coordinates)
    return {
        "generation.json": dump_json(stored.document),
        "model.json": dump_json(stored.model),
        ATLAS_FILE: coordinates.getvalue(),
        "arrays.npz": npz_bytes(stored.arrays),
    }


def _hashes(files: Mapping[str, bytes]) -> dict[str, str]:
    return {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}


def stage_change(folder: Path, change: StateChange, outputs: Outputs) -> None:
    """Make the step current once all of a run's outputs are staged."""
    if outputs.folder is not None:  # The run's receipt should vouch for the new files too.
        for name, content in change.files.items():
            outputs.write(folder / name, content)
    outputs.on_commit(lambda: _commit(folder, change))


def _commit(folder: Path, change: StateChange) -> None:
    number = change.saved.step.number
    if number == 0:  # Until now there was no folder to lock. Any other call already holds the lock.
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            require_vacant(folder)
            _write_change(folder, change)
    elif current_step(folder) == number - 1:
        _write_change(folder, change)
        oldest_step = change.saved.step.retention.oldest_step
        if oldest_step > 1 and has_step(folder, oldest_step - 1):
            prune(folder, oldest_step)
    else:
        raise InputError("stale_step", f"Step {number - 1} is not the current one.", "Leave out --at-step.")


def _write_change(folder: Path, change: StateChange) -> None:
    step = change.saved.step
    pointer = dump_json({"schema_version": _POINTER_VERSION, "step": step.number})
    for name, content in change.files.items():
        write_whole(folder, name, content)
    if step.batch is not None:
        write_whole(folder, marker_name(step.batch.name), pointer)
    write_whole(folder, _POINTER_FILE, pointer)
