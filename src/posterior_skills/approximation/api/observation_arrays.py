"""Observations without names, whose entries are those of x by position: in x's shape or flat."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.api.layout import OutputLayout
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.containers import length
from posterior_skills.io.padding import padded

_PADDED = Notice(
    "padded_observation",
    "An observation is shorter than the longest simulation, and its last entries were taken as missing.",
    "If others are missing instead, give the whole length, with null for them.",
)


class Observations(NamedTuple):
    """Observations in the order of their source.

    Attributes
    ----------
    values
        Flattened as x is, (m, dx), with NaN where an entry is missing.
    faults
        Why a row cannot be used, by its position.
    carried
        The source's other columns, such as identifiers, as text.
    """

    values: Floats
    faults: Mapping[int, Notice] = MappingProxyType({})
    carried: Mapping[str, Sequence[str]] = MappingProxyType({})
    notices: tuple[Notice, ...] = ()

    def carried_by(self, row: int) -> dict[str, str]:
        """One observation's cells in the carried columns."""
        return {name: cells[row] for name, cells in self.carried.items()}


def array_observations(value: Any, layout: OutputLayout, numbers_are_rows: bool = False) -> Observations:
    """One observation or a row for each of many, from an array or nested lists.

    If `numbers_are_rows` and x is a single number, a vector is that many observations.
    """
    if numbers_are_rows and layout.size == 1 and length(value):
        value = [[row] if length(row) is None else row for row in value]
    rows = _entries(value)
    if rows is None or not _is_list_of_observations(rows, layout):
        return _from_array(padded(value, "The observation"), layout, may_be_several=rows is None)
    found = [_one_of_many(row, layout) for row in rows]
    faults = {place: row.faults[0] for place, row in enumerate(found) if row.faults}
    if len(faults) == len(rows) and len(set(faults.values())) == 1 and faults[0].code == "wrong_shape":
        raise wrong_shape(padded(rows, "The observation").shape, layout)
    notices = dict.fromkeys(notice for row in found for notice in row.notices)
    return Observations(np.concatenate([row.values for row in found]), faults, notices=tuple(notices))


def _is_list_of_observations(rows: Sequence[Any], layout: OutputLayout) -> bool:
    """Lists as deep as x are one observation, unless they hold flat ones."""
    depth = max(map(_depth, rows), default=0) + 1
    if depth == len(layout.shape) == 2:
        return any(length(row) == layout.size for row in rows)
    return depth > len(layout.shape) or (depth == 2 and len(_without_ones(layout.shape)) != 2)


def _depth(value: Any) -> int:
    if not length(value):
        return 0
    return 1 + _depth(next(iter(value)))


def _one_of_many(row: Any, layout: OutputLayout) -> Observations:
    try:
        return _from_array(padded(row, "The observation"), layout, may_be_several=False)
    except InputError as error:
        return Observations(np.full((1, layout.size), np.nan), {0: error.notice})


def _from_array(array: Floats, layout: OutputLayout, may_be_several: bool) -> Observations:
    for may_pad in (False, True):
        for stack in (array[None], array) if may_be_several else (array[None],):
            if (values := _placed(stack, layout, may_pad)) is not None:
                return Observations(values, notices=(_PADDED,) if may_pad else ())
    raise wrong_shape(array.shape, layout)


def wrong_shape(shape: tuple[int, ...], layout: OutputLayout) -> InputError:
    """The error for an observation of this shape."""
    longest = "at most " if layout.ragged_axes else ""
    message = f"The observation has shape {shape}, but a row of x has {longest}shape {layout.shape}."
    form = "" if len(layout.shape) == 1 else ", in that shape or flat"
    hint = f"Give {layout.size} numbers{form}, with null for a gap. `sample` also takes a row each for many."
    return InputError("wrong_shape", message, hint)


def _placed(stack: Floats, layout: OutputLayout, may_pad: bool) -> Floats | None:
    """Observations along the first axis as (m, dx); None if they have not the shape of x."""
    shape = stack.shape[1:]
    if not stack.ndim or not stack.size:
        return None
    if not may_pad:
        is_flat = shape == (layout.size,) or (shape == () and len(stack) == layout.size == 1)
        is_shaped = shape == layout.shape or (len(shape) > 1 and shape == _without_ones(layout.shape))
        return stack.reshape(len(stack), -1).copy() if is_flat or is_shaped else None
    # Several quantities in one flat row have no one end at which to pad.
    if len(shape) != len(layout.shape) or not (len(shape) > 1 or layout.is_one_array):
        return None
    for axis, (size, full) in enumerate(zip(shape, layout.shape, strict=True)):
        if size > full or (size < full and axis not in layout.ragged_axes):
            return None
    values = np.full((len(stack), *layout.shape), np.nan)
    values[tuple(map(slice, stack.shape))] = stack
    return values.reshape(len(stack), -1)


def _without_ones(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(size for size in shape if size > 1)


def _entries(value: Any) -> Sequence[Any] | None:
    """Those of a list or of an array of objects, which unlike an array's rows may differ."""
    if isinstance(value, list | tuple):
        return value
    return (
        list(value) if getattr(getattr(value, "dtype", None), "kind", "") == "O" and length(value) else None
    )
