"""Nested lists of any lengths as one array. Plain numbers are read without loading the code for tables."""

import math
from collections.abc import Sequence
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats
from posterior_skills.arrays import to_floats
from posterior_skills.errors import InputError


def padded(value: Any, name: str) -> Floats:
    """An array or nested lists as float64, with NaN where a list is short or an entry is null or masked.

    True and false are 1 and 0. Complex numbers get a last axis of their real and imaginary parts. An array of
    float64 is not copied.

    >>> padded([[1, 2], [3], None], "x").tolist(), padded([1 + 2j], "x").tolist()
    ([[1.0, 2.0], [3.0, nan], [nan, nan]], [[1.0, 2.0]])
    """
    return real_parts(dense(value, name))


def real_parts(array: NDArray[Any]) -> Floats:
    """As float64 in row-major order, with a last axis for the two parts of complex numbers."""
    if array.dtype.kind == "c":
        parts = np.stack([array.real, array.imag], axis=-1, dtype=np.float64)
        parts[np.isnan(array)] = np.nan
        return parts
    return array.astype(np.float64, order="C", copy=False)


def dense(value: Any, name: str) -> NDArray[Any]:
    """As `padded`, but in whichever numeric type the value has."""
    if not isinstance(value, list | tuple):
        array = np.asarray(value) if type(value) in (np.ndarray, float, int) else _unmasked(value, name)
        if array.dtype.kind in "fiubc":
            return array
        if array.dtype.kind != "O" or not array.ndim:
            raise _not_numeric(array.ravel()[:1].tolist(), name)
        value = array.tolist()
    kinds = set(map(type, value))
    if kinds <= {list, float, int, type(None)}:
        try:
            return to_floats(value, name)
        except (InputError, TypeError):  # They are uneven, or hold more than plain numbers.
            pass
    if all(issubclass(kind, Number | np.bool_) for kind in kinds):
        return np.array(value) if kinds - {int, float} else to_floats(value, name)
    return padded_stack([dense(item, name) for item in value], name)


def _unmasked(value: Any, name: str) -> NDArray[Any]:
    from posterior_skills.io.tables.columns import as_array, is_null

    return np.array(np.nan) if is_null(value) else as_array(value, name, name)


def _not_numeric(found: list[Any], name: str) -> InputError:
    message = f"{name} holds {found[0] if found else 'text'!r:.60}, which is not a number."
    return InputError("not_numeric", message, "Give plain numbers, without quotes, and null for a gap.")


def padded_stack(parts: Sequence[NDArray[Any]], name: str) -> NDArray[Any]:
    """The arrays along a new first axis, each filled up with NaN to the shape of the largest."""
    from posterior_skills.io.tables.table import require_size

    shapes = {part.shape for part in parts}
    if len(shapes) == 1:
        return np.array(parts)
    depth = max(map(len, shapes))
    if not all(part.ndim == depth or np.isnan(part).all() for part in parts):
        message = f"{name} mixes numbers with lists, or lists of different depths."
        raise InputError("wrong_shape", message, "Nest every entry equally deep.")
    shape = tuple(map(max, zip(*(each for each in shapes if len(each) == depth), strict=True)))
    require_size(len(parts), math.prod(shape), name)
    whole = np.full((len(parts), *shape), np.nan, np.result_type(float, *{part.dtype for part in parts}))
    for row, part in zip(whole, parts, strict=True):
        if part.ndim == depth:
            row[tuple(map(slice, part.shape))] = part
    return whole
