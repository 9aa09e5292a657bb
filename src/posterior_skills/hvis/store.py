"""The state folder. Only ``state.json`` ever changes: it names the current step, and is replaced last.

::

    state.json
    generations/N/{generation.json, model.json, atlas.npy, arrays.npz}
    steps/N.json, steps/N.npz
    batches/<hash of a batch id>.json
"""

import hashlib
import io
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.errors import InputError
from posterior_skills.hvis.atlas import Atlas, Reservoir
from posterior_skills.hvis.columns import Columns
from posterior_skills.hvis.drift import Monitor
from posterior_skills.hvis.model_json import as_mixture, mixture_to_json
from posterior_skills.hvis.reference import Reference
from posterior_skills.hvis.settings import Settings
from posterior_skills.hvis.stream import RECENT, Stream
from posterior_skills.hvis.traits import Traits
from posterior_skills.io.files import reading, recording
from posterior_skills.io.jsonio import dump_json, parse_json, read_json
from posterior_skills.io.numpy_files import read_numpy
from posterior_skills.io.outputs import Outputs
from posterior_skills.io.schemas import check_schema

HEAD = "state.json"
LOCK_SECONDS = 600


class Saved(NamedTuple):
    """A stream as it stood after one step, with that step's JSON."""

    stream: Stream
    step: JsonObject


class Change(NamedTuple):
    """The next step's JSON, and the files that make it, by their paths in the state folder."""

    step: JsonObject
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


def head(folder: Path) -> int:
    """The number of the current step. It is no input of a run, since it changes."""
    if not (folder / HEAD).is_file():
        raise InputError("no_state", f"{folder} holds no stream.", "Check --state, or make one with `init`.")
    with recording():
        content = read_json(folder / HEAD)
    check_schema(content, "hvis-state", str(folder / HEAD))
    return int(content["step"])


def require_vacant(folder: Path) -> None:
    """Refuse to start a stream over another."""
    if (folder / HEAD).exists() or folder.is_file():
        hint = "Choose another --state, or delete this one if it is no longer wanted."
        raise InputError("state_exists", f"{folder} is already in use.", hint)


def step_name(number: int, suffix: str = "json") -> str:
    """A step's file, relative to the state folder."""
    return f"steps/{number:08d}.{suffix}"


def read_step(folder: Path, number: int) -> JsonObject:
    """The JSON of one step."""
    step: JsonObject = read_json(folder / step_name(number))
    check_schema(step, "hvis-step", str(folder / step_name(number)))
    return step


def step_of_batch(folder: Path, batch_id: str, current: int) -> int | None:
    """The step that counted this batch, if any. A marker left by a killed call points to no such step."""
    marker = folder / _marker_name(batch_id)
    with recording():
        number = read_json(marker)["step"] if marker.is_file() else current + 1
        return number if number <= current and read_step(folder, number).get("batch_id") == batch_id else None


def load(folder: Path, number: int, with_recent: bool = False) -> Saved:
    """The stream after a step. Its recent records are gathered from earlier steps only if asked for."""
    step = read_step(folder, number)
    atlas, reference, about = _load_generation(folder / f"generations/{step['generation']}", step["sha256"])
    arrays = _arrays(folder / step_name(number, "npz"))
    blocks, counters = arrays["blocks"].astype(int), step["counters"]
    monitor = Monitor(
        step["watched"], blocks, arrays["latest"], arrays["peaks"], step["alarm_at"], arrays["fits"]
    )
    levels = {name: tuple(known) for name, known in step["levels"].items()}
    stream = Stream(
        atlas,
        reference,
        about["estimator"],
        about["drift_threshold_nats"],
        Columns(atlas.reservoir.model.columns.names, levels),
        monitor,
        counters["n_seen"],
        counters["n_novel"],
        _recent(folder, number) if with_recent else arrays["recent"][:0],
        arrays["pending"],
        arrays["history"],
    )
    return Saved(stream, step)


def _recent(folder: Path, number: int) -> Floats:
    """An `add` step holds only its own records, and any other all the recent ones. Old steps may be gone."""
    parts = [_arrays(folder / step_name(number, "npz"))["recent"]]
    while sum(map(len, parts)) < RECENT and read_json(folder / step_name(number))["operation"] == "add":
        number -= 1
        if not (folder / step_name(number)).exists():
            break
        parts.append(_arrays(folder / step_name(number, "npz"))["recent"])
    return np.vstack(parts[::-1])[-RECENT:]


def _load_generation(folder: Path, hashes: Mapping[str, str]) -> tuple[Atlas, Reference, JsonObject]:
    about, model_json = (_json(folder / name, hashes[name]) for name in ("generation.json", "model.json"))
    check_schema(about, "hvis-generation", str(folder / "generation.json"))
    arrays = _arrays(folder / "arrays.npz", hashes["arrays.npz"])
    coordinates = np.asarray(read_numpy(folder / "atlas.npy", hashes["atlas.npy"]))
    model = replace(as_mixture(model_json), learned=arrays["learned"])
    reservoir = Reservoir(model, arrays["landmarks"], Settings(**about["settings"]))
    traits = Traits(*(arrays[name] for name in Traits._fields))
    reference = Reference(arrays["reference"], arrays["fits"], traits, arrays["fewest"], arrays["most"])
    return Atlas(reservoir, coordinates, arrays.get("spline"), about["shortlist"]), reference, about


def _json(path: Path, sha256: str) -> Any:
    with reading(path, sha256):
        content = path.read_bytes()
    return parse_json(content, str(path))


def _arrays(path: Path, sha256: str | None = None) -> dict[str, Any]:
    return dict(read_numpy(path, sha256))


def counters_of(stream: Stream) -> JsonObject:
    """What a step counts."""
    return {
        "n_seen": stream.seen,
        "n_novel": stream.novel,
        "n_pending": stream.pending_count,
        "n_landmarks": len(stream.atlas.coordinates),
    }


def change(operation: str, before: JsonObject | None, stream: Stream, **facts: Any) -> Change:
    """The step after ``before``. Every operation but `add` also makes a new generation."""
    before = before or {"step": -1, "generation": -1}
    number, generation = before["step"] + 1, before["generation"] + (operation != "add")
    fresh = {} if operation == "add" else _generation_files(stream)
    hashes = {name: hashlib.sha256(part).hexdigest() for name, part in fresh.items()} or before["sha256"]
    monitor = stream.monitor
    step = {
        "schema_version": 1,
        "step": number,
        "operation": operation,
        "generation": generation,
        "sha256": hashes,
        "layout": hashes["atlas.npy"] if operation in ("init", "refresh") else before["layout"],
        "counters": counters_of(stream),
        "watched": monitor.watched,
        "alarm_at": monitor.alarm_at,
        "levels": dict(stream.columns.levels),
        "carried": before.get("carried", []),
        **facts,
    }
    arrays = {name: getattr(monitor, name) for name in ("latest", "peaks", "fits")}
    arrays |= {name: getattr(stream, name) for name in ("recent", "pending", "history")}
    files = {f"generations/{generation}/{name}": content for name, content in fresh.items()}
    files[step_name(number, "npz")] = _packed(arrays | {"blocks": monitor.blocks.astype(np.uint8)})
    return Change(step, files | {step_name(number): dump_json(step)})


def _generation_files(stream: Stream) -> dict[str, bytes]:
    atlas, reference = stream.atlas, stream.reference
    about = {
        "schema_version": 1,
        "settings": asdict(atlas.reservoir.settings),
        "estimator": stream.estimator,
        "drift_threshold_nats": stream.threshold,
        "shortlist": atlas.shortlist,
    }
    arrays: dict[str, Any] = {
        "landmarks": atlas.reservoir.records,
        "learned": stream.model.learned,
        "reference": reference.records,
    }
    arrays |= {"fits": reference.fits, "fewest": reference.fewest, "most": reference.most}
    arrays |= reference.traits._asdict() | ({} if atlas.spline is None else {"spline": atlas.spline})
    coordinates = io.BytesIO()
    np.save(coordinates, atlas.coordinates)
    return {
        "generation.json": dump_json(about),
        "model.json": dump_json(mixture_to_json(stream.model)),
        "atlas.npy": coordinates.getvalue(),
        "arrays.npz": _packed(arrays),
    }


def _packed(arrays: Mapping[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def stage(folder: Path, made: Change, outputs: Outputs) -> None:
    """List the new files among a run's outputs, and make the step current once all outputs are staged."""
    if outputs.folder is not None:
        for name, content in made.files.items():
            outputs.write(folder / name, content)
    outputs.on_commit(lambda: _commit(folder, made))


def _commit(folder: Path, made: Change) -> None:
    number = made.step["step"]
    if number == 0:
        folder.mkdir(parents=True, exist_ok=True)
        with locked(folder):
            require_vacant(folder)
            _write_step(folder, made)
    elif head(folder) == number - 1:
        _write_step(folder, made)
    else:
        raise InputError("stale_step", f"Step {number - 1} is not the current one.", "Leave out --at-step.")


def _write_step(folder: Path, made: Change) -> None:
    pointer = dump_json({"schema_version": 1, "step": made.step["step"]})
    marker = {_marker_name(made.step["batch_id"]): pointer} if "batch_id" in made.step else {}
    for name, content in {**made.files, **marker, HEAD: pointer}.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with (folder / "partial").open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        (folder / "partial").replace(path)


def _marker_name(batch_id: str) -> str:
    return f"batches/{hashlib.sha256(batch_id.encode(errors='backslashreplace')).hexdigest()}.json"
