"""Writing a run's files so that a failure leaves none of them, and earlier ones whole."""

import hashlib
import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterior_skills.errors import InputError
from posterior_skills.io.files import LARGE_FILE, anchored, file_sha256
from posterior_skills.io.jsonio import dump_json
from posterior_skills.parallel import in_background

LARGEST_INLINE_ARRAY = 10_000


class Outputs:
    """Files staged under temporary names, which `staged` then moves into place together.

    A name is relative to `folder`; a `Path` is taken as it is. A `key` lists the file in the reply.

    Attributes
    ----------
    folder
        Where named files go, or None if the caller asked for none.
    files
        The paths that were given a key.
    """

    def __init__(self, folder: Path | None, inputs: Iterable[Path] = ()) -> None:
        self.folder = folder
        self.files: dict[str, Path] = {}
        self._inputs = {os.path.realpath(path) for path in inputs}
        self._temporary: dict[Path, Path] = {}
        self._hashes: dict[Path, str] = {}
        self._new_folders: list[Path] = []
        self._commits: list[Callable[[], object]] = []

    def path(self, name: str | Path, key: str | None = None) -> Path:
        """A temporary path, with the same suffix, for another library to write this file to."""
        target = self._target(name)
        final = anchored(target)
        if os.path.realpath(target) in self._inputs:
            message = f"{target} is an input of this run, and would be overwritten."
            raise InputError("output_is_input", message, "Choose another output folder.")
        if final in self._temporary or target.is_dir():
            message = f"{target} is {'a folder' if target.is_dir() else 'asked for twice'}."
            raise InputError("unwritable_output", message, "Give each output file a path of its own.")
        self._make_folder(final.parent)
        self._temporary[final] = final.with_name(f".partial-{os.urandom(6).hex()}{final.suffix}")
        if key:
            self.files[key] = target
        return self._temporary[final]

    def write(self, name: str | Path, *parts: bytes | memoryview, key: str | None = None) -> str:
        """Stage a file of these bytes, and return its SHA-256."""
        is_large = sum(memoryview(part).nbytes for part in parts) > LARGE_FILE
        hashing = in_background(lambda: _sha256(parts)) if is_large else None
        with self.path(name, key).open("xb") as stream:
            stream.writelines(parts)
        digest = hashing.result() if hashing else _sha256(parts)
        self._hashes[anchored(self._target(name))] = digest
        return digest

    def json(self, name: str | Path, value: Any, key: str | None = None) -> str:
        """Stage a JSON file, and return its SHA-256."""
        return self.write(name, dump_json(value), key=key)

    def array(self, name: str, array: NDArray[Any]) -> Any:
        """What stands for an array in a document: itself if small, else a reference to a staged npy file."""
        if array.size <= LARGEST_INLINE_ARRAY and not np.isinf(array).any():  # JSON has no infinity.
            return array
        array = array if array.flags.forc else np.ascontiguousarray(array)
        header = io.BytesIO()
        np.lib.format.write_array_header_1_0(header, np.lib.format.header_data_from_array_1_0(array))
        return {"file": name, "sha256": self.write(name, header.getvalue(), array.ravel(order="K").data)}

    def on_commit(self, action: Callable[[], object]) -> None:
        """Run `action` once every file is staged, just before they move into place."""
        self._commits.append(action)

    def hashes(self) -> dict[Path, str]:
        """The SHA-256 of each file staged so far, by its final path."""
        for final, temporary in self._temporary.items():
            if final not in self._hashes:
                self._hashes[final] = file_sha256(temporary)
        return {final: self._hashes[final] for final in self._temporary}

    def _target(self, name: str | Path) -> Path:
        if isinstance(name, Path):
            return name
        if self.folder is None or Path(name).is_absolute() or ".." in Path(name).parts:
            raise RuntimeError(f"{name!r} is not a name inside an output folder")
        return self.folder / name

    def _make_folder(self, folder: Path) -> None:
        if not folder.is_dir():
            self._make_folder(folder.parent)
            folder.mkdir(exist_ok=True)
            self._new_folders.append(folder)

    def _publish(self) -> None:
        for action in self._commits:
            action()
        try:
            for final, temporary in self._temporary.items():
                temporary.replace(final)
        except KeyboardInterrupt:  # Stopping here would mix new files with old ones.
            for final, temporary in self._temporary.items():
                with suppress(FileNotFoundError):
                    temporary.replace(final)
            raise

    def _discard(self) -> None:
        for temporary in self._temporary.values():
            with suppress(OSError):
                temporary.unlink()
        for folder in reversed(self._new_folders):
            with suppress(OSError):
                folder.rmdir()


def _sha256(parts: Iterable[bytes | memoryview]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


@contextmanager
def staged(folder: Path | None = None, inputs: Iterable[Path] = ()) -> Iterator[Outputs]:
    """Collect files, and publish them only if the block succeeds. None may replace one of `inputs`."""
    outputs = Outputs(folder, inputs)
    try:
        yield outputs
        outputs._publish()
    except BaseException as error:
        outputs._discard()
        if not isinstance(error, OSError):
            raise
        message = f"Cannot write to {folder or error.filename}: {error.strerror or error}."
        hint = "Choose a folder that you may write to and that has free space."
        raise InputError("unwritable_output", message, hint) from None
