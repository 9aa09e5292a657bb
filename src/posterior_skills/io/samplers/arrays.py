"""Draws that come as arrays, from a file or Python: one matrix, a stack of chains, or several by name."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from posterior_skills.errors import Notice, listing
from posterior_skills.io.samplers.roles import Role, role_of, usual_roles
from posterior_skills.io.tables.cells import ColumnTypes
from posterior_skills.io.tables.columns import NAME_KEYS, as_array, column_units, require_aligned
from posterior_skills.io.tables.objects import object_table
from posterior_skills.io.tables.table import Column, Table
from posterior_skills.posterior.names import made_up_names
from posterior_skills.stats.order.walkers import time_axis

_NAMED_DRAWS_KEYS = ("samples", "chain", "chains", "draws", "posterior", "points")
_DRAWS_KEYS = (*_NAMED_DRAWS_KEYS, "arr_0")  # NumPy's key for an array that was saved without one.
_MAX_CHAINS = 64  # Arrays that all have more rows than this are (draws, elements), not (chains, draws).


def holds_matrix_of_draws(content: Mapping[Any, Any]) -> bool:
    """Whether a mapping holds all its parameters in one array, under a key that says so."""
    return any(_has_rows(content[key]) for key in _NAMED_DRAWS_KEYS if key in content)


def holds_arrays(content: Mapping[Any, Any]) -> bool:
    """Whether any entry of a mapping has more than one dimension."""
    return any(map(_has_rows, content.values()))


def _has_rows(item: Any) -> bool:
    if isinstance(item, list | tuple):
        return bool(item) and isinstance(item[0], list | tuple | np.ndarray)
    return getattr(item, "ndim", 0) > 1


def table_of_arrays(content: Any, origin: str) -> Table:
    """An array of draws, or a mapping of arrays, as a table. An axis of chains becomes a column."""
    if not isinstance(content, Mapping):
        array = as_array(content, "the draws", origin)
        if array.ndim < 3:
            return _matrix_table(content if hasattr(content, "unit") else array, origin)
        content = {"samples": content if hasattr(content, "unit") else array}
    items = dict(content)
    require_aligned(items)
    if items and all(isinstance(item, Mapping) for item in items.values()):
        return object_table(items, ColumnTypes(), origin)  # It says what is wrong.
    items = _without_ignored(items)
    arrays = {key: as_array(item, str(key), origin) for key, item in items.items()}
    notices = []
    if unrelated := _unrelated(arrays):
        message = f"In {origin}, {listing(unrelated)} do not have a row for each draw, and were left out."
        notices.append(Notice("other_arrays", message, "If they belong to the draws, correct their shapes."))
        arrays = {key: array for key, array in arrays.items() if key not in unrelated}
    if shape := _chains_shape(arrays):
        arrays, layout = _as_rows(arrays, shape)
        hint = "If that is wrong, give a table with a column named chain or walker."
        notices.append(Notice("array_layout", f"{origin} was read as {layout}.", hint))
    table = object_table(arrays, ColumnTypes(), origin)
    # The column of chains that an axis became is no guess from a name.
    index_names = tuple(name for name in ("chain", "walker") if shape and name in table.columns)
    units = column_units(items, table.columns)
    return _with_numbered_draws(replace(table, units=units, notices=tuple(notices), index_names=index_names))


def _without_ignored(items: dict[Any, Any]) -> dict[Any, Any]:
    """Some of what a sampler keeps beside its draws is no array of numbers, or has no row for each draw."""
    if not any(key in items for key in _DRAWS_KEYS):
        return items
    ignored = [
        name for name, usual in usual_roles(list(map(str, items))).items() if usual.role is Role.IGNORE
    ]
    # dynesty's other names count only beside one of its own, so samples_u stays until the roles are given.
    return {key: item for key, item in items.items() if key not in ignored or key == "samples_u"}


def _matrix_table(array: Column, origin: str) -> Table:
    table = object_table(array, ColumnTypes(), origin)
    if len(table) >= len(table.columns) or not len(table):
        return table
    message = f"{origin} was read as {len(table)} draws of {len(table.columns)} parameters."
    hint = "If its rows are parameters, transpose it. If they are chains, add a last axis of length 1."
    return replace(table, notices=(Notice("array_layout", message, hint),))


def _unrelated(arrays: Mapping[Any, Column]) -> list[Any]:
    """What lies beside a matrix of draws with another length, such as the observation or the true values."""
    matrix = next((arrays[key] for key in _DRAWS_KEYS if key in arrays and arrays[key].ndim > 1), None)
    if matrix is None:
        return []
    return [
        key
        for key, array in arrays.items()
        if array.ndim
        and len(array) != len(matrix)
        and key not in NAME_KEYS
        and role_of(str(key)) in (None, Role.IDENTIFIER)
    ]


def _numeric(arrays: Mapping[Any, Column]) -> dict[Any, Column]:
    return {key: array for key, array in arrays.items() if array.ndim and array.dtype.kind in "fiub"}


def _chains_shape(arrays: Mapping[Any, Column]) -> tuple[int, ...] | None:
    """The first two axes, if all the arrays share them and they are (chains, draws) or (steps, walkers)."""
    numeric = _numeric(arrays)
    shapes = {array.shape[:2] for array in numeric.values()}
    if len(shapes) != 1 or len(shape := shapes.pop()) != 2 or not all(shape):
        return None
    matrix = next((array for key, array in numeric.items() if key in _DRAWS_KEYS), None)
    if matrix is not None:
        return shape if matrix.ndim > 2 else None
    has_vectors = len({array.ndim for array in numeric.values()}) > 1  # Then the others are scalars.
    is_few_chains = shape[0] < shape[1] and shape[0] <= _MAX_CHAINS
    return shape if is_few_chains or (has_vectors and min(shape) >= _MAX_CHAINS) else None


def _as_rows(arrays: Mapping[Any, Column], shape: tuple[int, ...]) -> tuple[dict[Any, Column], str]:
    """The arrays with their first two axes as one, and how those were read.

    The steps are the axis along which the draws are alike. If neither shows that, they are the longer.
    """
    numeric = _numeric(arrays)
    rows = {key: array for key, array in arrays.items() if key not in numeric}
    for key, array in numeric.items():
        # emcee calls its draws the chain, which is also the name of the column that is added here.
        rows["samples" if key in ("chain", "chains") else key] = array.reshape(
            shape[0] * shape[1], *array.shape[2:]
        )
    first, second = np.indices(shape).reshape(2, -1)
    widest = max(numeric.values(), key=lambda array: array.size)
    steps_axis = time_axis(widest.reshape(*shape, -1).astype(float, copy=False)) if widest.size else None
    if steps_axis == 1 or (steps_axis is None and shape[0] < shape[1]):
        return rows | {"chain": first}, f"{shape[0]} chains of {shape[1]} draws"
    return rows | {"walker": second}, f"{shape[0]} steps of {shape[1]} walkers"


def _with_numbered_draws(table: Table) -> Table:
    """The columns ``samples[0]``, ``samples[1]``, ... named as those of a bare matrix are."""
    elements = [name for name in table.columns if "[" in name and name.partition("[")[0] in _DRAWS_KEYS]
    names = dict(zip(elements, made_up_names(len(elements)), strict=True))
    if not table.columns.keys().isdisjoint(names.values()):
        return table
    return table.renamed(names)
