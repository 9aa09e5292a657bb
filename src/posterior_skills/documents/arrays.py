"""Numbers from outside, checked with NumPy: JSON Schema is too slow for them, and lets NaN through."""

from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats
from posterior_skills.documents.files import open_bytes, reading
from posterior_skills.errors import InputError, listing

LARGEST_ARRAYS = 16 << 30


def to_floats(value: Any, field: str) -> Floats:
    """Nested lists or an array as float64, without a copy where possible. Null becomes NaN.

    Booleans and strings are refused, though NumPy would convert them.
    """
    if isinstance(value, list | tuple) or not hasattr(value, "__array__"):
        _require_numbers(value, field)
    elif (dtype := np.asarray(value).dtype).kind not in "fiu":
        raise InputError("not_numeric", f"{field} holds {dtype} values.", "Give real numbers.")
    try:
        return np.asarray(value, dtype=np.float64)
    except OverflowError:
        raise InputError("not_finite", f"{field} holds a number beyond 1e308.", "Rescale it.") from None
    except ValueError:
        raise InputError("wrong_shape", _ragged(value, field), "Give every row the same length.") from None


def _require_numbers(value: Any, field: str) -> None:
    level = [value]
    while level:
        kinds = set(map(type, level))
        nested = {kind for kind in kinds if issubclass(kind, list | tuple | np.ndarray)}
        for kind in kinds - nested - {type(None)}:
            if kind is bool or not issubclass(kind, Real):
                found = next(item for item in level if type(item) is kind)
                message = f"{field} holds {found!r:.60}, which is not a number."
                raise InputError("not_numeric", message, "Give plain numbers, without quotes.")
        level = list(chain.from_iterable(row for row in level if type(row) in nested)) if nested else []


def _ragged(rows: Any, field: str) -> str:
    lengths = [len(row) if hasattr(row, "__len__") else 1 for row in rows]
    odd = next((index for index, length in enumerate(lengths) if length != lengths[0]), None)
    if odd is None:
        return f"{field} is not rectangular."
    return f"{field}[{odd}] has {lengths[odd]} entries, but {field}[0] has {lengths[0]}."


def require_shape(array: NDArray[Any], shape: tuple[int | None, ...], field: str, hint: str) -> None:
    """Refuse an array of another shape. None stands for any length but zero."""
    fits = array.ndim == len(shape) and all(
        found > 0 if wanted is None else found == wanted
        for found, wanted in zip(array.shape, shape, strict=True)
    )
    if not fits:
        wanted = str(shape).replace("None", "n")
        raise InputError("wrong_shape", f"{field} has shape {array.shape}, not {wanted}.", hint)


def require_finite(array: Floats, field: str) -> None:
    """Refuse NaN, null and infinities, naming the entries."""
    if not np.isfinite(array).all():
        entries = listing(np.argwhere(~np.isfinite(np.atleast_1d(array))).tolist(), most=5)
        message = f"{field} must be finite, but has NaN, null or infinity at {entries}."
        raise InputError("not_finite", message, "Replace those entries with numbers.")


def read_numpy(path: Path, sha256: str | None = None) -> NDArray[Any] | dict[str, NDArray[Any]]:
    """The array in an npy file, or the arrays in an npz file. Pickles are never loaded."""
    with reading(path, sha256), open_bytes(path) as stream:
        size = path.stat().st_size
        try:
            if stream.read(6) == b"\x93NUMPY":
                _require_size(size, path)
            stream.seek(0)
            content = np.load(stream, allow_pickle=False)
            if isinstance(content, np.ndarray):
                return content
            with content:
                _require_size(size := sum(member.file_size for member in content.zip.infolist()), path)
                return {name: np.asarray(content[name]) for name in content.files}
        except InputError:
            raise
        except Exception as error:  # A damaged file can raise any kind, even by promising more than it holds.
            if isinstance(error, MemoryError) and size > 1 << 28:
                raise
            message = f"{path} is not a whole npy or npz file of plain arrays."
            hint = "Write numeric arrays with numpy.save or numpy.savez; object arrays are never unpickled."
            raise InputError("malformed_array_file", message, hint) from None


def _require_size(size: int, path: Path) -> None:
    if size > LARGEST_ARRAYS:
        message = f"{path} holds {size:,} bytes of arrays, over the limit of {LARGEST_ARRAYS:,}."
        raise InputError("too_large", message, "Thin the rows, or split the file.")


def read_array(value: Any, field: str, folder: Path) -> Floats:
    """An array in a document: nested lists, or ``{"file": ..., "sha256": ...}`` relative to `folder`."""
    if not isinstance(value, dict):
        return to_floats(value, field)
    content = read_numpy(folder / value["file"], value.get("sha256"))
    if isinstance(content, dict):
        message = f"{field} names {value['file']}, which is an npz archive."
        raise InputError("malformed_array_file", message, "Save the one array with numpy.save.")
    return to_floats(content, field)
