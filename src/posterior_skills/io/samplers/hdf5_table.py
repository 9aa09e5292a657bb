"""HDF5 that no known program wrote: its datasets are read as the arrays of an npz file are."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.samplers.approximate import refuse_other_draws
from posterior_skills.io.samplers.arrays import table_of_arrays
from posterior_skills.io.samplers.hdf5 import ambiguous_group, content, member_at, members, open_hdf5
from posterior_skills.io.samplers.layouts import split_group
from posterior_skills.io.samplers.options import ColumnOptions
from posterior_skills.io.samplers.stored import text, unpacked
from posterior_skills.io.samplers.tabular import run_from_table
from posterior_skills.io.tables import Table, load_table
from posterior_skills.io.tables.load import refuse_delimiter
from posterior_skills.posterior.samples import SamplePosterior

_PACKING = ("scale_factor", "add_offset", "_FillValue", "missing_value")


def read(path: Path, delimiter: str | None, columns: ColumnOptions) -> SamplePosterior:
    """The run in the file's datasets, or in the group or dataset that the path names."""
    return run_from_table(load(path, delimiter), columns)


def load(path: Path, delimiter: str | None = None) -> Table:
    """The columns. Where the file holds several sets of them, the path must name one."""
    refuse_delimiter(delimiter, f"{path} is HDF5")
    path, name = split_group(path)
    with open_hdf5(path) as file:
        item = _only_table(member_at(file, name, path), path)
        refuse_other_draws(item.name.strip("/"), path)
        if hasattr(item, "dtype"):
            read, array = [item.name], dataset_values(item, path)
            table = load_table(array) if array.dtype.names else table_of_arrays(array, path.name)
        else:
            arrays = {key: dataset_values(dataset, path) for key, dataset in members(item).items()}
            read, table = list(arrays), table_of_arrays(arrays, path.name)
    message = f"No known sampler wrote {path.name}, so {listing(read)} were taken as plain draws."
    hint = "Check that they are parameter values after warm-up, and that any weights are among them."
    return replace(table, notices=(*table.notices, Notice("assumed_format", message, hint)))


def _only_table(item: Any, path: Path) -> Any:
    """The one dataset with named fields, or the one group of plain datasets, at or below `item`."""
    if hasattr(item, "dtype"):
        return item
    inside = members(item)
    if not inside:
        raise InputError("no_rows", f"{path} holds no datasets.", "Give a file that holds draws.")
    tables = [each for each in inside.values() if not hasattr(each, "dtype") or each.dtype.names]
    if not tables:
        return item
    if len(inside) == 1:
        return _only_table(tables[0], path)
    raise ambiguous_group(path, [each.name.strip("/") for each in inside.values()], "groups or datasets")


def dataset_values(dataset: Any, path: Path) -> Any:
    """A dataset as an array: text decoded, packed numbers unpacked, and rows of any length as objects."""
    values = np.asarray(content(dataset, path))
    if values.dtype.kind in "OS" and not all(isinstance(entry, np.ndarray) for entry in values.ravel()):
        return np.array([text(entry) for entry in values.ravel()]).reshape(values.shape)
    is_packed = values.dtype.kind in "fiu" and any(key in dataset.attrs for key in _PACKING)
    return unpacked(values, dataset.attrs) if is_packed else values
