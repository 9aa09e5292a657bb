"""ArviZ's Zarr stores, of version 2 or 3. Files are read here, so that receipts have them, then decoded."""

import base64
import json
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.errors import InputError
from posterior_skills.io.files import anchored, decoding, reading
from posterior_skills.io.samplers.approximate import refuse_other_draws
from posterior_skills.io.samplers.layouts import ZARR_METADATA
from posterior_skills.io.samplers.stored import (
    StoredArray,
    StoredGroup,
    refuse_without_posterior,
    run_of_groups,
)
from posterior_skills.io.tables.table import require_size
from posterior_skills.posterior.samples import SamplePosterior


def read_zarr(folder: Path) -> SamplePosterior:
    """The posterior group of a store, or the store itself if it is such a dataset."""
    try:
        import zarr  # noqa: F401
    except ImportError:
        message = f"{folder} is a Zarr store, and the package zarr is not installed."
        hint = "Install posterior-skills[zarr], or save the draws with to_netcdf."
        raise InputError("unsupported_format", message, hint) from None
    parent = anchored(folder).parent
    if any((parent / name).is_file() for name in ZARR_METADATA):  # The folder is one group of a store.
        refuse_other_draws(anchored(folder).name, parent)
        folder = parent if anchored(folder).name == "posterior" else folder
    with decoding(folder, "Zarr"):
        groups = _children(folder, "group")
        refuse_without_posterior(groups, folder)
        statistics = _group(groups["sample_stats"]) if "sample_stats" in groups else None
        return run_of_groups(_group(groups.get("posterior", folder)), statistics, groups, str(folder))


def _content(path: Path) -> bytes:
    with reading(path):
        return path.read_bytes()


def _metadata(path: Path) -> Any:
    return json.loads(_content(path)) if path.is_file() else {}


def _children(folder: Path, kind: str) -> dict[str, Path]:
    """The folders in a group that are each a ``"group"``, or each an ``"array"``."""
    return {
        child.name: child
        for child in sorted(folder.iterdir())
        if (child / f".z{kind}").is_file() or _metadata(child / "zarr.json").get("node_type") == kind
    }


def _group(folder: Path) -> StoredGroup:
    attributes = _metadata(folder / ".zattrs") or _metadata(folder / "zarr.json").get("attributes", {})
    arrays = {name: partial(_array, child) for name, child in _children(folder, "array").items()}
    return StoredGroup(attributes, arrays)


def _open_array(files: dict[str, bytes], folder: Path) -> Any:
    import zarr

    if not zarr.__version__.startswith("2."):
        from zarr.core.buffer.cpu import Buffer

        buffers: dict[str, Any] = {name: Buffer.from_bytes(content) for name, content in files.items()}
        return zarr.open_array(zarr.storage.MemoryStore(buffers, read_only=True), mode="r")
    # ArviZ before 1.0 writes only with Zarr 2, so its users have that installed.
    if ".zarray" not in files:
        message = f"{folder} is in version 3 of Zarr, but the package zarr {zarr.__version__} is installed."
        raise InputError("unsupported_format", message, "Install posterior-skills[zarr].")
    store: Any = files
    return zarr.open_array(store, mode="r")


def _array(folder: Path) -> StoredArray:
    metadata = _metadata(folder / ".zarray") or _metadata(folder / "zarr.json")
    if "pickle" in str([metadata.get(key) for key in ("codecs", "compressor", "filters")]).lower():
        message = f"{folder} is stored as a pickle, which is never loaded because it can run code."
        raise InputError("unsupported_format", message, "Save it as numbers or text.")
    files = {
        path.relative_to(folder).as_posix(): _content(path) for path in folder.rglob("*") if path.is_file()
    }
    array = _open_array(files, folder)
    require_size(array.size, 1, folder)
    attributes: dict[str, Any] = dict(array.attrs)
    if metadata["zarr_format"] == 2:
        dimensions = attributes.get("_ARRAY_DIMENSIONS", ())
        # xarray keeps its mark of a missing value there. Zero is Zarr's own default, and no such mark.
        if metadata.get("fill_value"):
            attributes["_FillValue"] = array.fill_value
    else:
        dimensions = metadata.get("dimension_names") or ()
        if isinstance(attributes.get("_FillValue"), str):  # xarray writes a float's bytes in base 64.
            attributes["_FillValue"] = np.frombuffer(base64.b64decode(attributes["_FillValue"]), "<f8")
    return StoredArray(dimensions, attributes, np.asarray(array[...]))
