"""Files of named arrays, which need not have one length or be a table: npz, HDF5, FITS images and JSON."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.io.files import decoding, open_bytes, reading
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.numpy_files import read_numpy
from posterior_skills.io.signatures import (
    FITS,
    HDF5,
    HEAD_BYTES,
    NUMPY,
    is_json,
    is_json_lines,
    refuse_foreign,
)

_JSON_NUMBERS = re.compile(rb"\s*\[\s*(?:[-\d]|null|NaN)[^\]]*\]\s*")
_MIN_GROUPS_AS_ROWS = 10  # Fewer groups with the same datasets are taken for tables, such as train and test.
_NAME_ATTRIBUTES = ("names", "columns", "labels")
_PANDAS_BLOCK = re.compile(r"(.*block\d+)_items")


def read_content(source: Path | str) -> Any:
    """What a file holds, gzipped or not and whatever its name: an array, a dict of arrays, or JSON.

    A file that can only be a table is left for `load_table`, and its path is returned. A path such as
    ``runs.h5/train`` names a group.
    """
    path, group = Path(source), None
    if not path.exists():
        from posterior_skills.io.samplers.layouts import split_group

        path, group = split_group(path)
    with reading(path):
        with open_bytes(path) as stream:
            head = stream.read(HEAD_BYTES)
        if head.startswith(HDF5):
            return _hdf5_content(path, group)
        if group:
            return Path(source)
        refuse_foreign(path, head)
        if head.startswith(NUMPY):
            return read_numpy(path)
        if head.startswith(FITS):
            return _fits_images(path) or path
        if (is_json(path, head) and not is_json_lines(path, head)) or _JSON_NUMBERS.fullmatch(head):
            content = read_json(path)
            return [content] if isinstance(content, str) else content  # It must not pass for a file's name.
    return path


def length(value: Any) -> int | None:
    """The rows of an array or list; None for anything else."""
    is_rows = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
    return len(value) if is_rows else None


def aligned_arrays(content: Mapping[Any, Any], rows: int | None) -> dict[Any, Any]:
    """The arrays of so many rows, without such others as a grid of wavelengths. None leaves them all."""
    return {
        key: value
        for key, value in content.items()
        if rows is None or length(value) == rows or isinstance(value, Mapping)
    }


def without_groups(content: Mapping[Any, Any]) -> dict[Any, Any]:
    """The entries of a dict, with those of any dict of arrays in it brought up, as HDF5's datasets are."""
    flat = {}
    for key, value in content.items():
        if isinstance(value, Mapping) and any(map(length, value.values())):
            flat.update({f"{key}/{inner}": array for inner, array in value.items()})
        else:
            flat[key] = value
    return flat if flat.keys() == content.keys() else _by_short_names({str(key): flat[key] for key in flat})


def has_named_columns(value: Any) -> bool:
    """Whether an object is a table or a list of records, as opposed to an array or nested lists."""
    if isinstance(value, list | tuple):
        return any(isinstance(item, Mapping) for item in value)
    has_fields = bool(getattr(getattr(value, "dtype", None), "names", None))
    return isinstance(value, Mapping) or has_fields or hasattr(value, "columns")


def _fits_images(path: Path) -> dict[str, Any]:
    """The images of a file that has no table, by their names."""
    from astropy.io import fits

    with open_bytes(path) as stream, decoding(path, "FITS"), fits.open(stream, memmap=False) as units:
        if not all(unit.is_image for unit in units):
            return {}
        return {
            unit.name.lower() or f"image_{index}": unit.data for index, unit in enumerate(units) if unit.size
        }


def _hdf5_content(path: Path, group: str | None) -> Any:
    """The datasets by their paths below the first group that has several members; a lone one by its name."""
    from posterior_skills.io.samplers.hdf5 import member_at, members, open_hdf5

    with open_hdf5(path) as file:
        item = member_at(file, group, path)
        while len(inside := list(members(item).values())) == 1 and members(inside[0]):
            (item,) = inside
        groups = members(item)
        if _are_rows(groups):
            names = sorted(groups, key=lambda name: ([int(part) for part in re.findall(r"\d+", name)], name))
            rows = [dict(_datasets(groups[name], "", path)) | dict(groups[name].attrs) for name in names]
            return {key: [row.get(key) for row in rows] for key in rows[0]}
        arrays = dict(_datasets(item, "" if groups else item.name.rpartition("/")[2], path))
    return _frame_columns(arrays) or _by_short_names(arrays)


def _are_rows(groups: dict[str, Any]) -> bool:
    """Whether there is a group for each simulation or observation."""
    from posterior_skills.io.samplers.hdf5 import members

    if len(groups) < _MIN_GROUPS_AS_ROWS:
        return False
    contents = {tuple(members(group)) for group in groups.values()}
    return len(contents) == 1 and contents != {()}


def _datasets(item: Any, name: str, path: Path) -> Iterator[tuple[str, Any]]:
    from posterior_skills.io.samplers.hdf5 import members
    from posterior_skills.io.samplers.hdf5_table import dataset_values

    if not hasattr(item, "dtype"):
        for key, member in members(item).items():
            yield from _datasets(member, f"{name}/{key}" if name else key, path)
        return
    values = dataset_values(item, path)
    listed = [np.asarray(item.attrs[key]) for key in _NAME_ATTRIBUTES if key in item.attrs]
    if listed and values.ndim == 2 and listed[0].shape == values.shape[1:]:
        values = np.rec.fromarrays(list(values.T), names=listed[0].astype(str).tolist())
    yield name, values


def _frame_columns(arrays: dict[str, Any]) -> dict[str, Any]:
    """The columns of a frame in the fixed format of pandas, which stores a block for each type."""
    columns: dict[str, Any] = {}
    for block in filter(None, map(_PANDAS_BLOCK.fullmatch, arrays)):
        values = arrays.get(f"{block[1]}_values", np.empty(0))
        if values.shape[1:] == arrays[block[0]].shape:  # A block of objects is a pickle, and is never loaded.
            columns.update(zip(map(str, arrays[block[0]]), values.T, strict=True))
    return {name: columns[name] for name in map(str, arrays.get("axis0", ())) if name in columns}


def _by_short_names(arrays: dict[str, Any]) -> dict[str, Any]:
    """``mass`` for ``parameters/mass``, unless that would make two the same."""
    short = {key: key.rpartition("/")[2] for key in arrays}
    uses = Counter(short.values())
    return {short[key] if uses[short[key]] == 1 else key: array for key, array in arrays.items()}
