"""ArviZ's files: netCDF-4, which is HDF5, classic netCDF, and Zarr."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.io.files import decoding, open_bytes
from posterior_skills.io.samplers.labelled import SAMPLE_DIMENSIONS
from posterior_skills.io.samplers.layouts import ZARR_METADATA
from posterior_skills.io.samplers.stored import (
    StoredArray,
    StoredGroup,
    refuse_without_posterior,
    run_of_groups,
    text,
)
from posterior_skills.io.signatures import CLASSIC_NETCDF
from posterior_skills.io.tables.streams import first_bytes
from posterior_skills.posterior.samples import SamplePosterior


def read(path: Path) -> SamplePosterior:
    """The posterior group of a file, or the file itself if it is such a dataset."""
    if path.name in ZARR_METADATA:
        from posterior_skills.io.samplers.zarr_store import read_zarr

        return read_zarr(path.parent)
    if first_bytes(path, 4) in CLASSIC_NETCDF:
        return _read_classic(path)
    from posterior_skills.io.samplers.hdf5 import members, open_hdf5

    with open_hdf5(path) as file:
        groups = {name: item for name, item in members(file).items() if not hasattr(item, "dtype")}
        if "draw" not in file:
            refuse_without_posterior(groups, path)
        posterior = _hdf5_group(groups.get("posterior", file), path)
        statistics = _hdf5_group(groups["sample_stats"], path) if "sample_stats" in groups else None
        return run_of_groups(posterior, statistics, groups, str(path))


def _hdf5_group(group: Any, path: Path) -> StoredGroup:
    from posterior_skills.io.samplers.hdf5 import content, members

    items = members(group)
    name_of = {item.id: name for name, item in items.items()}

    def load(dataset: Any) -> StoredArray:
        return StoredArray(_dimensions(dataset, name_of), dataset.attrs, np.asarray(content(dataset, path)))

    arrays = {
        name: partial(load, item)
        for name, item in items.items()
        # A dimension without coordinates is stored as an empty dataset that says so.
        if hasattr(item, "dtype") and "not a netCDF variable" not in text(item.attrs.get("NAME", ""))
    }
    return StoredGroup(group.attrs, arrays)


def _dimensions(dataset: Any, name_of: dict[Any, str]) -> list[str]:
    """The names of a dataset's dimension scales. Without any, it is taken to start with (chain, draw)."""
    if dataset.is_scale:
        return [dataset.name.rpartition("/")[2]]
    # HDF5 searches the whole file for the name of a scale, so that is left for those of another group.
    scales = [each[0] if len(each) else None for each in dataset.dims]
    names = ["" if each is None else name_of.get(each.id) or each.name.rpartition("/")[2] for each in scales]
    if any(names):
        return names
    return [*SAMPLE_DIMENSIONS, *names[2:]][: len(names)]


def _read_classic(path: Path) -> SamplePosterior:
    """This format has no groups, so the file is the posterior alone."""
    from scipy.io import netcdf_file

    with open_bytes(path) as stream, decoding(path, "netCDF"), netcdf_file(stream, mmap=False) as file:
        # SciPy lists attributes only in this field.
        arrays = {
            name: partial(StoredArray, variable.dimensions, variable._attributes, variable.data)
            for name, variable in file.variables.items()
        }
        return run_of_groups(StoredGroup(file._attributes, arrays), None, (), str(path))
