"""Simulator pairs and observations, as callers give them.

Plain arrays and lists are taken as they are. Whatever may have names or a mask goes through `load_table`,
which makes a masked cell NaN: in x that marks a failed simulation, and elsewhere it is refused.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.priors.simulations import MAX_MAGNITUDE, Simulations
from posterior_skills.arrays import require_finite, require_shape, to_floats
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.files import is_path
from posterior_skills.io.jsonio import plain, read_json
from posterior_skills.io.numpy_files import read_array, read_numpy
from posterior_skills.io.schemas import check_schema
from posterior_skills.posterior.axes import AxisSpec, axis_from_json, require_distinct
from posterior_skills.posterior.names import AxisLookup, are_unnamed

if TYPE_CHECKING:
    from posterior_skills.io.tables.table import Table

NUMPY_SUFFIXES = (".npy", ".npz")
TABLE_SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".pq", ".fits", ".fit")
OBSERVATION_KEYS = ("observation", "observations")
AXIS_FIELDS = ("axes", "names", "units")


class _Numbers(NamedTuple):
    """theta or x with a row per simulation, and the table that it was, if it was one."""

    matrix: Floats
    table: "Table | None"


def load_simulations(source: Any) -> tuple[Simulations, tuple[Notice, ...]]:
    """Pairs from a document or from one table with columns for theta and x; and any warnings."""
    if is_path(source):
        is_table = Path(source).name.lower().removesuffix(".gz").endswith(TABLE_SUFFIXES)
    else:
        is_table = not isinstance(source, Mapping)
    return _simulations_in(_table(source)) if is_table else (read_simulations(source), ())


def read_simulations(source: str | Path | Mapping[str, Any]) -> Simulations:
    """Pairs from an npz file, a JSON file or a mapping, as the schema ``simulations`` describes them."""
    content: Any = source
    origin, folder = "simulations", None
    if not isinstance(source, Mapping):
        path = Path(source)
        origin, folder = str(path), path.parent
        content = read_numpy(path) if path.suffix.lower() in NUMPY_SUFFIXES else read_json(path)
    _require_both(content if isinstance(content, Mapping) else {}, origin)
    description = {field: plain(content[field]) for field in AXIS_FIELDS if field in content}
    # The schema sees a reference to a file, but no array: NumPy checks those far faster.
    stand_ins: JsonObject = {"theta": [], "x": []}
    for name in stand_ins:
        if _is_reference(content[name]) or (folder is not None and isinstance(content[name], dict)):
            stand_ins[name] = content[name]
    check_schema(description | stand_ins, "simulations", origin)
    theta, x = (_numbers(content[name], name, folder) for name in ("theta", "x"))
    if theta.table is not None and x.table is not None:
        from posterior_skills.io.tables.columns import require_aligned

        require_aligned({"theta": content["theta"], "x": content["x"]})
    axes = _axes(description, _column_axes(theta))
    return _checked(axes, theta.matrix, x.matrix)


def _require_both(content: Mapping[str, Any], origin: str) -> None:
    if "theta" not in content or "x" not in content:
        hint = "Give the arrays 'theta' and 'x', each with a row per simulation."
        raise InputError("invalid_document", f"{origin} has {listing(content) or 'no named arrays'}.", hint)


def _is_reference(value: Any) -> bool:
    return isinstance(value, dict) and "file" in value


def _simulations_in(table: "Table") -> tuple[Simulations, tuple[Notice, ...]]:
    """theta and x are each one column, or a vector of them such as ``x[0]``, ``x[1]`` or ``x_0``, ``x_1``."""
    columns = table.data_names
    lookup = AxisLookup(columns, ignore_case=False)
    theta_columns, x_columns = ([columns[index] for index in lookup.find(name)] for name in ("theta", "x"))
    if not theta_columns or not x_columns:
        hint = "Name the columns theta_0, theta_1, ... and x_0, x_1, ..., or give the arrays 'theta' and 'x'."
        raise InputError("invalid_document", f"The simulations have the columns {listing(columns)}.", hint)
    notices, used = table.notices, {*theta_columns, *x_columns}
    if unused := [name for name in columns if name not in used]:
        message = f"The columns {listing(unused)} are part of neither theta nor x, and were not used."
        notices += (Notice("unused_columns", message, "If they are outputs, name them x_0, x_1, ..."),)
    axes = tuple(AxisSpec(name, table.units.get(name, "")) for name in theta_columns)
    return _checked(axes, _matrix(table, theta_columns), _matrix(table, x_columns)), notices


def _checked(axes: tuple[AxisSpec, ...], theta: Floats, x: Floats) -> Simulations:
    require_distinct(axes)
    require_shape(x, (len(theta), None), "x", f"Give one row for each of the {len(theta)} rows of theta.")
    require_finite(theta, "theta")
    if max(-theta.min(), theta.max()) > MAX_MAGNITUDE:
        message = f"theta holds numbers beyond {MAX_MAGNITUDE:g}."
        raise InputError("too_large", message, "Rescale it, or take logarithms.")
    return Simulations(axes, theta, x, x.shape[1:])


def _column_axes(theta: _Numbers) -> tuple[AxisSpec, ...]:
    """The names and units of theta's columns. Those that have no names are numbered."""
    numbered = [f"theta_{index}" for index in range(theta.matrix.shape[1])]
    if theta.table is None:
        return tuple(map(AxisSpec, numbered))
    columns = theta.table.data_names
    units = [theta.table.units.get(column, "") for column in columns]
    return tuple(map(AxisSpec, columns if theta.table.named else numbered, units))


def _axes(description: JsonObject, own: tuple[AxisSpec, ...]) -> tuple[AxisSpec, ...]:
    """The axes as they are described, and otherwise as theta's `own` columns have them."""
    axes = _described_axes(description, own)
    own_names = [axis.name for axis in own]
    moved = [axis.name for axis, name in zip(axes, own_names, strict=True) if axis.name != name]
    if not are_unnamed(own_names) and not set(moved).isdisjoint(own_names):
        message = f"theta has the columns {listing(own_names)}, but the names given are in another order."
        raise InputError("invalid_document", message, "Put the columns in the order of the names.")
    return axes


def _described_axes(description: JsonObject, own: tuple[AxisSpec, ...]) -> tuple[AxisSpec, ...]:
    size = len(own)
    for field, entries in description.items():
        if len(entries) != size:
            message = f"{field} has {len(entries)} entries, but theta has {size} columns."
            raise InputError("wrong_shape", message, "Give one for each column of theta.")
    if "axes" not in description:
        names = description.get("names", [axis.name for axis in own])
        return tuple(map(AxisSpec, names, description.get("units", [axis.unit for axis in own])))
    axes = tuple(
        axis_from_json({"name": axis} if isinstance(axis, str) else axis) for axis in description["axes"]
    )
    names, units = [axis.name for axis in axes], [axis.unit for axis in axes]
    if description.get("names", names) != names or description.get("units", units) != units:
        message = "The simulations have axes, and also names or units that differ from the axes' own."
        raise InputError("invalid_document", message, "Put each name and unit in its axis, or give no axes.")
    return axes


def _numbers(value: Any, name: str, folder: Path | None) -> _Numbers:
    """theta or x. `folder` is that of its file, if it has one; a file's arrays have no names and no mask."""
    if folder is not None or _is_reference(value) or not _needs_table(value):
        array, table = read_array(value, name, folder or Path()), None
    else:
        table = _table(value)
        array = _matrix(table)
    if array.ndim == 1:
        array = array[:, None]
    require_shape(array, (None, None), name, "Give a row of numbers per simulation; flatten deeper arrays.")
    return _Numbers(array, table)


def _needs_table(value: Any) -> bool:
    """Whether a value may have named columns or a mask, which a plain conversion to an array would lose."""
    if isinstance(value, list | tuple):
        cells = chain.from_iterable(row for row in value if isinstance(row, list | tuple))
        kinds = {*map(type, value), *map(type, cells)}
        return any(issubclass(kind, Mapping) or hasattr(kind, "mask") for kind in kinds)
    has_fields = bool(getattr(getattr(value, "dtype", None), "names", None))
    return isinstance(value, Mapping) or has_fields or hasattr(value, "mask") or hasattr(value, "columns")


def _table(source: Any) -> "Table":
    from posterior_skills.io.tables import load_table

    return load_table(source)


def _matrix(table: "Table", columns: Sequence[str] | None = None) -> Floats:
    """These columns, or all but an index; row-major, so that sums round as they do for a plain array."""
    return np.ascontiguousarray(table.matrix(table.data_names if columns is None else columns))


def load_observations(source: Any, size: int, single: bool = False) -> tuple[Floats, tuple[Notice, ...]]:
    """Observations (n, size) from numbers, a table or a file, and any warnings. `single` allows only one."""
    given, notices = _observed_numbers(source)
    given = np.atleast_1d(given)
    rows = given[None] if given.ndim == 1 else given
    if rows.shape[1:] != (size,) or not len(rows) or (single and len(rows) > 1):
        message = f"The observation has shape {given.shape}, but a row of x has shape ({size},)."
        several = "; `sample` takes several." if single else ", or a list of such rows."
        raise InputError("wrong_shape", message, f"Give one observation of {size} numbers{several}")
    return rows, notices


def _observed_content(source: Any) -> Any:
    """What a NumPy or JSON file holds, or a dict has under its key. Anything else is left as it is."""
    content, suffix = source, Path(source).suffix.lower() if is_path(source) else None
    if suffix in NUMPY_SUFFIXES:
        content = read_numpy(Path(source))
    elif suffix == ".json":
        content = read_json(Path(source))
    if isinstance(content, dict):
        keys = [key for key in OBSERVATION_KEYS if key in content]
        if keys:
            content = content[keys[0]]
        elif content is not source:
            message = f"{source} has {listing(content) or 'nothing'}."
            raise InputError("invalid_document", message, "Give a plain list, or name it 'observation'.")
    if isinstance(content, str) and content is not source:  # It is not to be taken for another file's name.
        raise InputError("not_numeric", "The observation is text.", "Give a list of numbers.")
    return content


def _observed_numbers(source: Any) -> tuple[Floats, tuple[Notice, ...]]:
    content = _observed_content(source)
    if not is_path(content) and not _needs_table(content):
        return to_floats(content, "observation"), ()
    table = _table(content)
    if _is_vector(content, table):
        return _matrix(table)[:, 0], table.notices
    notices = table.notices
    if table.named:
        columns = listing(table.numeric_names)
        message = f"The columns {columns} were taken as those of x by position, not by name."
        hint = "Check that they are in the order of x's columns."
        notices += (Notice("columns_by_position", message, hint),)
    return _matrix(table, table.numeric_names), notices  # Text, such as an identifier, is no part of x.


def _is_vector(content: Any, table: "Table") -> bool:
    """A vector is one observation, though a table makes it one column."""
    if isinstance(content, list | tuple):
        return len(table.columns) == 1 and not table.named and np.ndim(content[0]) == 0
    return getattr(content, "ndim", None) == 1 and not getattr(content.dtype, "names", None)
