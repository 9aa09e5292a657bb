"""What the HDF5 formats share: opening a file, and taking only what lies inside it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py

from posterior_skills.errors import InputError, listing
from posterior_skills.io.files import decoding, open_bytes, reading
from posterior_skills.io.tables.table import require_size


@contextmanager
def open_hdf5(path: Path) -> Iterator[Any]:
    """An HDF5 file. It is opened as a stream, which takes no lock that a running sampler would trip over."""
    with reading(path), open_bytes(path) as stream, decoding(path, "HDF5"), h5py.File(stream, "r") as file:
        yield file


def members(group: Any) -> dict[str, Any]:
    """The groups and datasets in a group, without links, which may lead to files that no receipt records."""
    if not isinstance(group, h5py.Group):
        return {}
    return {name: group[name] for name in group if isinstance(group.get(name, getlink=True), h5py.HardLink)}


def content(dataset: Any, path: Path, rows: int | None = None) -> Any:
    """A dataset, or its first rows."""
    if dataset.is_virtual or dataset.external:
        message = f"{path} keeps {dataset.name} in other files."
        raise InputError("unsupported_format", message, "Save a copy that holds its own data.")
    if not dataset.shape:
        return dataset[()]
    require_size((dataset.shape[0] if rows is None else rows) * math.prod(dataset.shape[1:]), 1, path)
    return dataset[:rows]


def text(value: Any) -> str:
    """An attribute or a label, which may be stored as bytes."""
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def emcee_groups(file: Any) -> dict[str, Any]:
    """The groups that emcee's backend wrote."""
    return {
        name: item
        for name, item in members(file).items()
        if "iteration" in item.attrs and "chain" in members(item)
    }


def hdf5_format(path: Path) -> str:
    """Which program wrote an HDF5 file."""
    with open_hdf5(path) as file:
        top = members(file)
        if "search_parameter_keys" in top:
            return "bilby"
        if "posterior" in top or {"chain", "draw"} <= top.keys():
            return "arviz"
        if emcee_groups(file):
            return "emcee"
    message = f"{path} is HDF5, but not from ArviZ, emcee or bilby: it holds {listing(top) or 'nothing'}."
    raise InputError("unsupported_format", message, "Save the draws as a CSV, npz or FITS table.")
