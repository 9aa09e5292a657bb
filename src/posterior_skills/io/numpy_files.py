"""Arrays in npy and npz files, and the references to them that documents hold."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats
from posterior_skills.arrays import to_floats
from posterior_skills.errors import InputError
from posterior_skills.io.files import open_bytes, reading

LARGEST_ARRAYS = 16 << 30
_FITS_IN_ANY_MEMORY = 1 << 28  # A smaller file that exhausts the memory has a damaged header.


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
                size = sum(member.file_size for member in content.zip.infolist())
                _require_size(size, path)
                return {name: np.asarray(content[name]) for name in content.files}
        except InputError:
            raise
        except Exception as error:  # A damaged file can raise any kind, even by promising more than it holds.
            if isinstance(error, MemoryError) and size > _FITS_IN_ANY_MEMORY:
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
        array = to_floats(value, field)
        return array.copy() if hasattr(value, "__array__") else array  # A caller's own array is not kept.
    content = read_numpy(folder / value["file"], value.get("sha256"))
    if isinstance(content, dict):
        message = f"{field} names {value['file']}, which is an npz archive."
        raise InputError("malformed_array_file", message, "Save the one array with numpy.save.")
    return to_floats(content, field)
