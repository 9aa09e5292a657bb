"""Simulations as one table: which columns are theta, which are x, and which are neither."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.approximation.api.identifiers import counters, declared_identifiers
from posterior_skills.approximation.api.layout import array_names
from posterior_skills.errors import InputError, MissingNameError, Notice, listing
from posterior_skills.io.containers import aligned_arrays, length, without_groups
from posterior_skills.io.tables import Table, load_table
from posterior_skills.io.tables.columns import NAME_KEYS
from posterior_skills.posterior.names import AxisLookup, select_axes

_PARAMETER_KEYS = ("theta", "params", "parameters")


class SimulationColumns(NamedTuple):
    """A table, the columns of theta and of x, and what the user should know of the choice."""

    table: Table
    theta: list[str]
    x: list[str]
    notices: tuple[Notice, ...]


def simulation_columns(
    content: Any, parameters: Sequence[str] | None, outputs: Sequence[str] | None
) -> SimulationColumns:
    """Load a table or named arrays, and divide the columns.

    Without `parameters`, theta is the vector of that name, and so is x if there is one. Otherwise x is by
    default every other column of numbers that does not identify or count the rows.
    """
    unaligned: list[str] = []
    if isinstance(content, Mapping):
        content, parameters = _with_listed_names(without_groups(content), parameters)
        aligned = aligned_arrays(content, _rows_of_theta(content, parameters))
        unaligned = [str(key) for key, value in content.items() if key not in aligned and length(value)]
        content = aligned
    table = load_table(content, ragged=True)
    if not len(table):
        raise InputError("too_few_simulations", "The table of simulations has no rows.", "Simulate some.")
    names = list(table.columns)
    theta = [names[place] for place in _theta_places(names, parameters)]
    # The rest of an array of parameters are parameters too, and no observation would have them.
    arrays = {name.partition("[")[0] for name in theta if "[" in name}
    nuisance = [
        name for name in names if name not in theta and name.partition("[")[0] in arrays and not outputs
    ]
    others = [name for name in names if name not in theta and name not in nuisance]
    if outputs is None and parameters is None and AxisLookup(others, ignore_case=False).find("x"):
        outputs = ["x"]
    x, left_out = _default_outputs(table, others) if outputs is None else _named_outputs(others, outputs)
    left_out |= {"its other parameters": nuisance, "without a row for each simulation": unaligned}
    said = "; ".join(f"{listing(array_names(found))} ({why})" for why, found in left_out.items() if found)
    if not x:
        message = f"No column is left for x beside the parameters. Left out: {said or 'none'}."
        raise InputError(
            "invalid_document", message, "Add the simulator's outputs, or name them in --outputs."
        )
    hint = "If any is an output, name all the outputs in --outputs; text must first be coded as numbers."
    notice = Notice("unused_columns", f"Left out of theta and x: {said}.", hint)
    return SimulationColumns(table, theta, x, (*table.notices, notice) if said else table.notices)


def _rows_of_theta(content: Mapping[Any, Any], parameters: Sequence[str] | None) -> int | None:
    lengths = {
        str(name): length(value)
        for key, value in content.items()
        for name in getattr(getattr(value, "dtype", None), "names", None) or [key]
    }
    names = list(lengths)
    found = AxisLookup(names).find((parameters or ["theta"])[0].partition("[")[0])
    # If there is none, the longest arrays are loaded, so that the error can list their columns.
    return lengths[names[found[0]]] if found else max(filter(None, lengths.values()), default=None)


def _with_listed_names(
    content: Mapping[Any, Any], parameters: Sequence[str] | None
) -> tuple[dict[Any, Any], Sequence[str] | None]:
    """Split a matrix into columns by a list of names beside it. Its own key stands for them all."""
    lists = {key: np.asarray(content[key]) for key in NAME_KEYS if key in content}
    key = next((key for key, names in lists.items() if names.dtype.kind in "US" and names.ndim == 1), None)
    if key is None:
        return dict(content), parameters
    names, arrays = (
        lists[key].astype(str).tolist(),
        {other: content[other] for other in content if other != key},
    )
    fitting = [other for other, value in arrays.items() if length(value) and _is_row_of(value, len(names))]
    if len(fitting) > 1:
        meant = [other for other in fitting if other in (*(parameters or ()), *_PARAMETER_KEYS)]
        if len(meant) != 1:
            message = f"{key!r} could name the columns of {listing(fitting)}."
            raise InputError("invalid_document", message, "Give the key of theta's array in --parameters.")
        fitting = meant
    if not fitting or not arrays.keys().isdisjoint(names):
        return dict(content), parameters
    (matrix,) = fitting
    columns = dict(zip(names, np.asanyarray(arrays.pop(matrix)).T, strict=True))
    wanted = [name for each in parameters or ["theta"] for name in (names if each == matrix else [each])]
    return columns | arrays, None if wanted == ["theta"] else wanted


def _is_row_of(matrix: Any, width: int) -> bool:
    first = next(iter(matrix))
    return length(first) == width and length(first[0]) is None


def _theta_places(names: Sequence[str], parameters: Sequence[str] | None) -> list[int]:
    if parameters is not None:
        return select_axes(parameters, names)
    if places := AxisLookup(names).find("theta"):
        return places
    hint = "Name theta's columns, as in --parameters a,b. The other columns of numbers are then x."
    found = listing(array_names(names), most=12) or "no columns"
    raise InputError("invalid_document", f"The simulations have {found}, but no 'theta'.", hint)


def _named_outputs(names: Sequence[str], outputs: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    lookup = AxisLookup(names)
    if absent := [name for name in outputs if not lookup.find(name)]:
        hint = f"Beside theta, the columns are {listing(array_names(names), most=20)}."
        raise MissingNameError("missing_column", f"The simulations have no output {listing(absent)}.", hint)
    x = dict.fromkeys(names[place] for name in outputs for place in lookup.find(name))
    return list(x), {"not named as outputs": [name for name in names if name not in x]}


def _default_outputs(table: Table, names: Sequence[str]) -> tuple[list[str], dict[str, list[str]]]:
    text = [name for name in names if table.columns[name].dtype.kind != "f"]
    numbers = [name for name in names if table.columns[name].dtype.kind == "f"]
    identifiers = dict.fromkeys([*declared_identifiers(table, numbers), *counters(table, numbers)])
    # A column that is empty throughout, such as one for notes, would make every simulation a partial one.
    empty = [name for name in numbers if "[" not in name and np.isnan(table.columns[name]).all()]
    dropped = {*identifiers, *empty}
    left_out = {
        "text": text,
        "index, identifier or seed": [name for name in identifiers if name not in empty],
        "empty": empty,
    }
    return [name for name in numbers if name not in dropped], left_out
