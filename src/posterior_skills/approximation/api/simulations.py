"""Simulator pairs and an observation, as callers give them."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.arrays import require_finite, require_shape, to_floats
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.jsonio import inline_or_file, plain, read_json
from posterior_skills.io.numpy_files import read_array, read_numpy
from posterior_skills.io.schemas import check_schema
from posterior_skills.posterior.axes import AxisSpec, axis_from_json, require_distinct

LARGEST = 1e150  # Its square must exist.


class Simulations(NamedTuple):
    """Parameters `theta` (n, d), all finite, and outputs `x` (n, dx), not finite where one failed."""

    axes: tuple[AxisSpec, ...]
    theta: Floats
    x: Floats

    def succeeded(self) -> "Simulations":
        """The pairs whose output is finite."""
        valid = np.isfinite(self.x).all(axis=1)
        if not valid.any():
            message = f"All {len(self.x)} simulations have NaN or infinity in x."
            raise InputError("no_valid_simulations", message, "Drop the columns that always fail.")
        return self if valid.all() else self._replace(theta=self.theta[valid], x=self.x[valid])


def read_simulations(source: str | Path | Mapping[str, Any]) -> Simulations:
    """Pairs from an npz file, a JSON file or a mapping, as the schema ``simulations`` describes them."""
    source = str(source) if isinstance(source, Path) else source
    folder = Path(source).parent if isinstance(source, str) else Path()
    if isinstance(source, str) and source.lower().endswith((".npz", ".npy")):
        arrays = read_numpy(Path(source))
        content, origin = arrays if isinstance(arrays, dict) else {}, source
    else:
        content, origin = inline_or_file(source, "simulations")
    if not isinstance(content, Mapping) or not {"theta", "x"} <= content.keys():
        found = (
            f"has {listing(content) or 'no named arrays'}" if isinstance(content, Mapping) else "is no object"
        )
        hint = "Give the arrays 'theta' and 'x', each with a row per simulation."
        raise InputError("invalid_document", f"{origin} {found}.", hint)
    described: dict[str, Any] = {
        key: [] if key in ("theta", "x") and not isinstance(value, dict) else plain(value)
        for key, value in content.items()
        if key in ("theta", "x", "axes", "names", "units")
    }
    check_schema(described, "simulations", origin)
    theta, x = (_rows(read_array(content[name], name, folder), name) for name in ("theta", "x"))
    require_shape(x, (len(theta), None), "x", f"Give one row for each of the {len(theta)} rows of theta.")
    require_finite(theta, "theta")
    if max(-theta.min(), theta.max()) > LARGEST:
        message = f"theta holds numbers beyond {LARGEST:g}."
        raise InputError("too_large", message, "Rescale it, or take logarithms.")
    return Simulations(_axes(described, theta.shape[1]), theta, x)


def _rows(array: Floats, name: str) -> Floats:
    array = array[:, None] if array.ndim == 1 else array
    require_shape(array, (None, None), name, "Give a row of numbers per simulation; flatten deeper arrays.")
    return array


def _axes(content: Mapping[str, Any], size: int) -> tuple[AxisSpec, ...]:
    for field in ("axes", "names", "units"):
        if field in content and len(content[field]) != size:
            message = f"{field} has {len(content[field])} entries, but theta has {size} columns."
            raise InputError("wrong_shape", message, "Give one for each column of theta.")
    names = content.get("names", [f"theta_{index}" for index in range(size)])
    if "axes" in content:
        axes = tuple(
            axis_from_json({"name": axis} if isinstance(axis, str) else axis) for axis in content["axes"]
        )
    else:
        axes = tuple(map(AxisSpec, names, content.get("units", [""] * size)))
    require_distinct(axes)
    return axes


def _observed(source: Any) -> tuple[Any, tuple[Notice, ...]]:
    """The content of a file, or the value itself; and any warnings."""
    if not isinstance(source, str | Path):
        return source, ()
    path = Path(source)
    if path.suffix.lower() in (".npy", ".npz"):
        return read_numpy(path), ()
    if path.suffix.lower() == ".json":
        return read_json(path), ()
    from posterior_skills.io.tables import load_table

    table = load_table(path)
    message = f"The columns {listing(table.numeric_names)} were taken as those of x by position, not by name."
    by_position = Notice("columns_by_position", message, "Check that they are in the order of x's columns.")
    return table.matrix(), table.notices + ((by_position,) if table.named else ())


def read_observations(source: Any, size: int, single: bool = False) -> tuple[Floats, tuple[Notice, ...]]:
    """Observations (n, size) from lists or a JSON, NumPy or table file, and any warnings."""
    content, notices = _observed(source)
    if isinstance(content, dict):
        key = next((key for key in ("observation", "observations") if key in content), None)
        if key is None:
            message = f"The observation's file or object has {listing(content) or 'nothing'}."
            raise InputError("invalid_document", message, "Give a plain list, or name it 'observation'.")
        content = content[key]
    given = np.atleast_1d(to_floats(content, "observation"))
    rows = given[None] if given.ndim == 1 else given
    if rows.shape[1:] != (size,) or not len(rows) or (single and len(rows) > 1):
        message = f"The observation has shape {given.shape}, but a row of x has shape ({size},)."
        several = "; `sample` takes several." if single else ", or a list of such rows."
        raise InputError("wrong_shape", message, f"Give one observation of {size} numbers{several}")
    require_finite(rows[0] if len(rows) == 1 else rows, "observation")
    return rows, notices
