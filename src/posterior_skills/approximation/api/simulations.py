"""Simulator pairs as callers give them: a document of the arrays theta and x, or one table.

An empty, null or masked entry becomes NaN, which only x may hold. x is made float64 with at most one copy, so
it may be the caller's own array.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.api.layout import OutputLayout, shape_of
from posterior_skills.approximation.priors.simulations import MAX_MAGNITUDE, Simulations
from posterior_skills.arrays import require_shape
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.containers import has_named_columns, length, read_content
from posterior_skills.io.files import is_path
from posterior_skills.io.jsonio import plain
from posterior_skills.io.numpy_files import read_array
from posterior_skills.io.padding import dense, real_parts
from posterior_skills.io.schemas import check_schema
from posterior_skills.posterior.axes import AxisSpec, axis_from_json, require_distinct
from posterior_skills.posterior.names import AxisLookup, are_unnamed, select_axes

if TYPE_CHECKING:
    from posterior_skills.io.tables import Table

AXIS_FIELDS = ("axes", "names", "units")
_GIVE_ROWS = "Give a row of numbers per simulation."


class LoadedSimulations(NamedTuple):
    """The pairs, the layout of an output, and what the user should know of how they were read."""

    pairs: Simulations
    layout: OutputLayout
    notices: tuple[Notice, ...]


class _Numbers(NamedTuple):
    """theta or x with a row per simulation, the shape of a row, and any names and units of its columns."""

    matrix: Floats
    shape: tuple[int, ...]
    names: Sequence[str] | None = None
    units: Mapping[str, str] | None = None


def load_simulations(
    source: Any, parameters: Sequence[str] | None = None, outputs: Sequence[str] | None = None
) -> LoadedSimulations:
    """Pairs from a file or an object. `parameters` and `outputs` name the columns of theta and of x."""
    content = read_content(source) if is_path(source) else source
    if _is_document(content, parameters) and outputs is None:
        loaded = _from_document(content, Path(source) if is_path(source) else None, parameters)
    else:
        loaded = _from_table(content, parameters, outputs)
    if is_path(source):
        return loaded
    x = loaded.pairs.x.view()
    x.flags.writeable = False  # It may be the caller's.
    return loaded._replace(pairs=loaded.pairs._replace(x=x))


def _is_document(content: Any, parameters: Sequence[str] | None) -> bool:
    """Whether it has the arrays theta and x, and any `parameters` only choose among theta's columns."""
    if not isinstance(content, Mapping) or "theta" not in content or "x" not in content:
        return False
    if parameters is None or content.keys() <= {"theta", "x", *AXIS_FIELDS}:
        return True
    return not any(AxisLookup(list(map(str, content))).find(name) for name in parameters)


def _from_document(
    content: Mapping[str, Any], path: Path | None, parameters: Sequence[str] | None
) -> LoadedSimulations:
    """Pairs as the schema ``simulations`` describes them."""
    description = {field: _plain_text(content[field]) for field in AXIS_FIELDS if field in content}
    # The schema sees a reference to a file, but no array: NumPy checks those far faster.
    stand_ins: JsonObject = {
        name: content[name] if _is_reference(content[name]) else [] for name in ("theta", "x")
    }
    check_schema(description | stand_ins, "simulations", str(path or "simulations"))
    if hasattr(content["theta"], "iloc"):
        from posterior_skills.io.tables.columns import require_aligned

        require_aligned({"theta": content["theta"], "x": content["x"]})
    theta, x = (_numbers(content[name], name, path.parent if path else Path()) for name in ("theta", "x"))
    require_shape(theta.matrix.reshape(-1, *theta.shape), (None, None), "theta", "Give a row per simulation.")
    axes = _axes(description, _column_axes(theta))
    if parameters is not None and list(parameters) != ["theta"]:
        chosen = select_axes(parameters, [axis.name for axis in axes])
        axes, theta = tuple(axes[place] for place in chosen), theta._replace(matrix=theta.matrix[:, chosen])
    known, notices = {"theta", "x", *AXIS_FIELDS}, []
    if unused := [key for key in content if key not in known and length(content[key]) == len(theta.matrix)]:
        hint = "To use them as outputs too, add --parameters theta."
        notices.append(Notice("unused_columns", f"Left out of theta and x: {listing(unused)}.", hint))
    return _checked(axes, theta.matrix, x, tuple(notices))


def _plain_text(value: Any) -> Any:
    """A list of names or axes as JSON. HDF5 and old archives store names as bytes."""
    return plain(value.astype(str) if isinstance(value, np.ndarray) and value.dtype.kind == "S" else value)


def _is_reference(value: Any) -> bool:
    return isinstance(value, dict) and "file" in value


def _from_table(
    content: Any, parameters: Sequence[str] | None, outputs: Sequence[str] | None
) -> LoadedSimulations:
    from posterior_skills.approximation.api.simulation_tables import simulation_columns

    table, theta_columns, x_columns, notices = simulation_columns(content, parameters, outputs)
    theta = _columns(table, theta_columns)
    return _checked(_column_axes(theta), theta.matrix, _columns(table, x_columns), notices)


def _columns(table: "Table", names: Sequence[str]) -> _Numbers:
    return _Numbers(table.row_major(names), shape_of(names), names if table.named else None, table.units)


def _numbers(value: Any, name: str, folder: Path) -> _Numbers:
    """The array theta or x of a document. `folder` holds any file that it refers to."""
    if _is_reference(value):
        array = read_array(value, name, folder)
    elif has_named_columns(value):
        from posterior_skills.io.tables import load_table

        table = load_table(value, ragged=True)
        require_shape(np.empty((len(table), len(table.data_names)), bool), (None, None), name, _GIVE_ROWS)
        return _columns(table, table.data_names)
    else:
        array = dense(value, name)
        if name == "theta" and array.dtype.kind == "c":
            raise InputError("not_numeric", "theta is complex.", "Give its parts as two parameters.")
        array = real_parts(array)
    if not array.ndim or not array.size:
        raise InputError("wrong_shape", f"{name} has shape {array.shape}.", _GIVE_ROWS)
    return _Numbers(array.reshape(len(array), -1), array.shape[1:] or (1,))


def _checked(
    axes: tuple[AxisSpec, ...], theta: Floats, x: _Numbers, notices: tuple[Notice, ...]
) -> LoadedSimulations:
    require_distinct(axes)
    hint = f"Give one row for each of the {len(theta)} rows of theta."
    require_shape(x.matrix, (len(theta), None), "x", hint)
    for axis, column in zip(axes, theta.T, strict=True):
        if rows := np.flatnonzero(~np.isfinite(column)).tolist():
            message = (
                f"theta must be finite, but {axis.name!r} is missing or infinite in rows {listing(rows, 5)}."
            )
            raise InputError("not_finite", message, "Mend or drop those rows, which are counted from 0.")
    if max(-theta.min(), theta.max()) > MAX_MAGNITUDE:
        message = f"theta holds numbers beyond {MAX_MAGNITUDE:g}."
        raise InputError("too_large", message, "Rescale it, or take logarithms.")
    pairs = Simulations(axes, np.array(theta, order="C"), x.matrix, x.shape)
    return LoadedSimulations(pairs, OutputLayout.of(x.matrix, x.shape, x.names), notices)


def _column_axes(theta: _Numbers) -> tuple[AxisSpec, ...]:
    """The names and units of theta's columns. Those that have no names are numbered."""
    count, units = theta.matrix.shape[1], theta.units or {}
    if theta.names is not None:
        return tuple(AxisSpec(name, units.get(name, "")) for name in theta.names)
    unit = next(iter(units.values()), "")  # An array without names has one unit, if any.
    return tuple(AxisSpec(f"theta_{index}", unit) for index in range(count))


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
