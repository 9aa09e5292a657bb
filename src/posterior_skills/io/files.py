"""Reading input files. Every read passes through `reading`, so no receipt can miss an input."""

import gzip
import hashlib
import os
import stat
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, cast

from posterior_skills.errors import InputError, SkillError
from posterior_skills.parallel import in_background

LARGEST_TEXT = 1 << 30
LARGE_FILE = 1 << 20  # From here on, hashing is worth a thread.
_GZIP = b"\x1f\x8b"

_record: ContextVar[dict[Path, str] | None] = ContextVar("record", default=None)
_roots: ContextVar[frozenset[Path] | None] = ContextVar("roots", default=None)


def file_sha256(path: Path) -> str:
    """The SHA-256 of a file, in hexadecimal."""
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def anchored(path: Path | str) -> Path:
    """An absolute path that keeps its last name even if that is a link, since side files go by that name."""
    folder, name = os.path.split(path)
    return Path(os.path.realpath(path)) if name in ("", ".", "..") else Path(os.path.realpath(folder), name)


@contextmanager
def recording() -> Iterator[dict[Path, str]]:
    """Collect the SHA-256 of each file that is read inside the block."""
    hashes: dict[Path, str] = {}
    token = _record.set(hashes)
    try:
        yield hashes
    finally:
        _record.reset(token)


def add_to_record(hashes: dict[Path, str]) -> None:
    """Count files as read here that another process, or an inner `recording`, read for us."""
    if (record := _record.get()) is not None:
        record.update(hashes)


@contextmanager
def confined(roots: Sequence[Path]) -> Iterator[None]:
    """Refuse, inside the block, to read any file outside these folders."""
    token = _roots.set(frozenset(root.resolve() for root in roots))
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
    try:
        with _hashing(path, _require_file(path), sha256):
            yield
    except FileNotFoundError:
        hint = f"Check the path. A relative one starts from the working directory, {Path.cwd()}."
        raise InputError("file_not_found", f"{path} does not exist.", hint) from None
    except OSError as error:
        message = f"{path} cannot be read: {error.strerror or error}."
        raise InputError("unreadable_file", message, "Check the file and its permissions.") from None


@contextmanager
def _hashing(path: Path, size: int, expected: str | None) -> Iterator[None]:
    """Hash a file while the block reads it, if it is still to be recorded or must have a given hash."""
    recorded = _record.get()
    record, key = ({}, path) if recorded is None else (recorded, anchored(path))
    if expected is None and (recorded is None or key in record):
        yield
        return
    background = in_background(lambda: file_sha256(path)) if size > LARGE_FILE else None
    record.setdefault(key, "")  # So that a read nested in this one does not hash again.
    try:
        yield
        found = background.result() if background else file_sha256(path)
    finally:
        record.pop(key, None)
    record[key] = found
    if expected not in (None, found):
        message = f"{path} has changed since its SHA-256 was recorded."
        raise InputError("hash_mismatch", message, "Restore the file, or repeat the run that wrote it.")


def _require_file(path: Path) -> int:
    """The size of a file that may be read."""
    roots = _roots.get()
    if roots is not None and roots.isdisjoint((real := path.resolve(), *real.parents)):
        hint = "Move the file inside, or widen --root."
        raise InputError("outside_root", f"{path} lies outside the folders that may be read.", hint)
    if not stat.S_ISREG((status := path.stat()).st_mode):
        what = "a folder" if path.is_dir() else "a pipe or device"
        raise InputError("not_a_file", f"{path} is {what}, not a file.", "Give the path of a regular file.")
    return status.st_size


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The content of a file, unpacked if it is gzipped."""
    with reading(path), path.open("rb") as stream:
        try:
            packed = stream.peek(2).startswith(_GZIP)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=stream)) if packed else stream
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            message = f"{path} is not a whole gzip file: {error}."
            raise InputError("malformed_gzip", message, "Copy or compress it again.") from None


def read_bytes(path: Path) -> bytes:
    """The content of a user's file, unpacked if it is gzipped, and at most `LARGEST_TEXT` bytes of it."""
    with open_bytes(path) as stream:
        parts = []
        size = (
            0 if isinstance(stream, gzip.GzipFile) else path.stat().st_size
        )  # A packed file's is not known.
        while size <= LARGEST_TEXT and (part := stream.read(max(size, LARGE_FILE))):
            parts.append(part)
            size = stream.tell()
    if size > LARGEST_TEXT:
        message = f"{path} has more than {LARGEST_TEXT:,} bytes, the limit for a file of this kind."
        raise InputError("too_large", message, "Keep large arrays in npy or npz files.")
    return b"".join(parts)


@contextmanager
def decoding(path: Path, kind: str) -> Iterator[None]:
    """Explain a library's failure on a damaged binary file, which can be an exception of any type."""
    try:
        yield
    except (SkillError, ImportError):
        raise
    except Exception as error:
        message = f"{path} cannot be read as {kind}: {str(error).rstrip('.')[:200]}."
        raise InputError("malformed_file", message, "Copy or write the file again.") from None


def is_path(source: object) -> bool:
    """Whether a source names a file, rather than being the data itself."""
    return isinstance(source, str | os.PathLike)
