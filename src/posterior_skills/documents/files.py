"""Reading input files. Every read passes through `reading`, so no receipt can miss an input."""

import hashlib
import stat
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Generic, TypeVar

from posterior_skills.errors import InputError

T = TypeVar("T")

_record: ContextVar[dict[Path, str] | None] = ContextVar("record", default=None)
_roots: ContextVar[Sequence[Path] | None] = ContextVar("roots", default=None)


class Background(Generic[T]):
    """A call that runs on another core. Worth it for hashing and array work, which release the GIL."""

    def __init__(self, call: Callable[[], T]) -> None:
        self._values: list[T] = []
        self._errors: list[Exception] = []
        self._thread = threading.Thread(target=self._run, args=(call,), daemon=True)
        self._thread.start()

    def _run(self, call: Callable[[], T]) -> None:
        try:
            self._values.append(call())
        except Exception as error:
            self._errors.append(error)

    def result(self) -> T:
        """Wait for the call, and return or raise as it did."""
        self._thread.join()
        if self._errors:
            raise self._errors[0]
        return self._values[0]


def file_sha256(path: Path) -> str:
    """The SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def anchored(path: Path | str) -> Path:
    """An absolute path that keeps its last name even if that is a link, since side files go by that name."""
    path = Path(path)
    return path.resolve() if path.name in ("", "..") else path.parent.resolve() / path.name


@contextmanager
def recording() -> Iterator[dict[Path, str]]:
    """Collect the SHA-256 of each file that is read inside the block."""
    hashes: dict[Path, str] = {}
    token = _record.set(hashes)
    try:
        yield hashes
    finally:
        _record.reset(token)


@contextmanager
def confined(roots: Sequence[Path]) -> Iterator[None]:
    """Refuse, inside the block, to read any file outside these folders."""
    token = _roots.set([root.resolve() for root in roots])
    try:
        yield
    finally:
        _roots.reset(token)


@contextmanager
def reading(path: Path, sha256: str | None = None) -> Iterator[None]:
    """Wrap any read of a user's file: explain a failure, and hash the file meanwhile if that is wanted.

    Parameters
    ----------
    path
        The file that the block reads, with whichever library.
    sha256
        The hash that the file must have.
    """
    record = _record.get()
    try:
        _require_file(path)
        wanted = sha256 is not None or (record is not None and anchored(path) not in record)
        hashing = Background(lambda: file_sha256(path)) if wanted else None
        yield
        found = hashing.result() if hashing else None
    except FileNotFoundError:
        hint = f"Check the path. A relative one starts from the working directory, {Path.cwd()}."
        raise InputError("file_not_found", f"{path} does not exist.", hint) from None
    except OSError as error:
        message = f"{path} cannot be read: {error.strerror or error}."
        raise InputError("unreadable_file", message, "Check the file and its permissions.") from None
    if sha256 is not None and found != sha256:
        message = f"{path} has changed since its SHA-256 was recorded."
        raise InputError("hash_mismatch", message, "Restore the file, or repeat the run that wrote it.")
    if record is not None and found:
        record[anchored(path)] = found


def _require_file(path: Path) -> None:
    roots = _roots.get()
    if roots is not None and not any(path.resolve().is_relative_to(root) for root in roots):
        hint = "Move the file inside, or widen --root."
        raise InputError("outside_root", f"{path} lies outside the folders that may be read.", hint)
    if not stat.S_ISREG(path.stat().st_mode):
        what = "a folder" if path.is_dir() else "a pipe or device"
        raise InputError("not_a_file", f"{path} is {what}, not a file.", "Give the path of a regular file.")


def read_bytes(path: Path) -> bytes:
    """The content of a user's file."""
    with reading(path):
        return path.read_bytes()
