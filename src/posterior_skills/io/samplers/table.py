"""Plain tables of draws: delimited text, JSON, npy, npz and FITS."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from posterior_skills.errors import InputError, Notice
from posterior_skills.io.numpy_files import read_numpy
from posterior_skills.io.samplers.names import with_cosmosis_names
from posterior_skills.io.samplers.tabular import run_from_table
from posterior_skills.io.tables import Column, Table, read_table
from posterior_skills.io.tables.arrays import as_table
from posterior_skills.io.tables.read import NUMPY, refuse_foreign
from posterior_skills.io.tables.streams import first_bytes
from posterior_skills.io.tables.table import made_up_names
from posterior_skills.posterior.run import SamplerRun

_IDENTIFIERS = ("id", "name", "label")
_DRAWS = ("samples", "chain", "chains", "draws", "posterior", "arr_0")
_MOST_CHAINS = 64


def read(path: Path) -> SamplerRun:
    """The run in a plain table."""
    table = load(path)
    if not len(table):
        raise InputError("no_rows", f"{path} holds no rows.", "Check that the sampler has written its draws.")
    run = run_from_table(table)
    if table.named or path.suffix == ".npy":
        return run
    message = f"{path.name} has no header, so every column was taken as a parameter, and rows weigh the same."
    hint = "Add a header. If the first columns are weight and minus log posterior, give the format 'getdist'."
    return replace(run, notices=(*run.notices, Notice("no_names", message, hint)))


def load(path: Path, delimiter: str | None = None) -> Table:
    """The columns of a plain table. Arrays with an axis of chains get a column for it."""
    head = first_bytes(path, 2**10)
    refuse_foreign(path, head)
    if not head.startswith(NUMPY):
        return with_cosmosis_names(read_table(path, text=_IDENTIFIERS, delimiter=delimiter))
    content = read_numpy(path)
    if isinstance(content, np.ndarray) and content.ndim < 3:
        return with_cosmosis_names(as_table(content, str(path)))
    arrays = content if isinstance(content, dict) else {"samples": content}
    arrays, notices = _flattened(arrays, path)
    table = as_table(arrays, str(path))
    unnamed = [name for name in table.columns if name.partition("[")[0] in _DRAWS and "[" in name]
    names = dict(zip(unnamed, made_up_names(len(unnamed)), strict=True))
    if table.columns.keys().isdisjoint(names.values()):
        table = replace(table, columns={names.get(name, name): item for name, item in table.columns.items()})
    return with_cosmosis_names(replace(table, notices=notices))


def _flattened(arrays: dict[str, Column], path: Path) -> tuple[dict[str, Column], tuple[Notice, ...]]:
    """Arrays that all start with the axes (chains, draws) or (steps, walkers), as rows."""
    numeric = {name: array for name, array in arrays.items() if array.ndim and array.dtype.kind in "fiub"}
    shapes = {array.shape[:2] for array in numeric.values()}
    if len(shapes) != 1 or len(shape := shapes.pop()) != 2 or not all(shape):
        return arrays, ()
    draws = [array for name, array in numeric.items() if name in _DRAWS]
    by_chain = shape[0] < shape[1]
    if not (draws[0].ndim > 2 if draws else by_chain and shape[0] <= _MOST_CHAINS):
        return arrays, ()
    rows = {
        "samples" if name in ("chain", "chains") else name: array.reshape(
            shape[0] * shape[1], *array.shape[2:]
        )
        for name, array in numeric.items()
    }
    rows["chain" if by_chain else "walker"] = np.indices(shape)[0 if by_chain else 1].ravel()
    layout = (
        f"{shape[0]} chains of {shape[1]} draws" if by_chain else f"{shape[0]} steps of {shape[1]} walkers"
    )
    hint = "If that is wrong, save a table with a column named chain or walker."
    others = {name: array for name, array in arrays.items() if name not in numeric}
    return others | rows, (Notice("array_layout", f"{path.name} was read as {layout}.", hint),)
