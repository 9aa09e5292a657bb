"""Numbers from outside, checked with NumPy: JSON Schema is too slow for them, and lets NaN through."""

from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError, listing


def to_floats(value: Any, field: str) -> Floats:
    """Nested lists or an array as float64, without a copy where possible. Null becomes NaN.

    So does a masked entry. Booleans and strings are refused, though NumPy would convert them.
    """
    if isinstance(value, list | tuple) or not hasattr(value, "__array__"):
        _require_numbers(value, field)
    elif (dtype := np.asarray(value).dtype).kind not in "fiu":
        raise InputError("not_numeric", f"{field} holds {dtype} values.", "Give real numbers.")
    elif isinstance(mask := getattr(value, "mask", None), np.ndarray):
        value = np.where(mask, np.nan, np.asarray(getattr(value, "unmasked", value)))
    try:
        return np.asarray(value, dtype=np.float64)
    except OverflowError:
        raise InputError("not_finite", f"{field} holds a number beyond 1e308.", "Rescale it.") from None
    except ValueError:
        raise InputError("wrong_shape", _ragged(value, field), "Give every row the same length.") from None


def _require_numbers(value: Any, field: str) -> None:
    level = [value]
    while level:
        kinds = set(map(type, level))
        nested = {kind for kind in kinds if issubclass(kind, list | tuple | np.ndarray)}
        for kind in kinds - nested - {type(None)}:
            if kind is bool or not issubclass(kind, Real):
                found = next(item for item in level if type(item) is kind)
                message = f"{field} holds {found!r:.60}, which is not a number."
                raise InputError("not_numeric", message, "Give plain numbers, without quotes.")
        level = list(chain.from_iterable(row for row in level if type(row) in nested)) if nested else []


def _ragged(rows: Any, field: str) -> str:
    lengths = [len(row) if hasattr(row, "__len__") else 1 for row in rows]
    odd = next((index for index, length in enumerate(lengths) if length != lengths[0]), None)
    if odd is None:
        return f"{field} is not rectangular."
    return f"{field}[{odd}] has {lengths[odd]} entries, but {field}[0] has {lengths[0]}."


def require_shape(array: NDArray[Any], shape: tuple[int | None, ...], field: str, hint: str) -> None:
    """Refuse an array of another shape. None stands for any length but zero."""
    fits = array.ndim == len(shape) and all(
        found > 0 if wanted is None else found == wanted
        for found, wanted in zip(array.shape, shape, strict=True)
    )
    if not fits:
        wanted = str(shape).replace("None", "n")
        raise InputError("wrong_shape", f"{field} has shape {array.shape}, not {wanted}.", hint)


def require_finite(array: NDArray[Any], field: str) -> None:
    """Refuse NaN, null and infinities, naming the entries."""
    if not np.isfinite(array).all():
        entries = listing(np.argwhere(~np.isfinite(np.atleast_1d(array))).tolist(), most=5)
        message = f"{field} must be finite, but has NaN, null or infinity at {entries}."
        raise InputError("not_finite", message, "Replace those entries with numbers.")


def require_weights(weights: Floats) -> None:
    """Refuse weights that are not finite, are negative or are all zero."""
    require_finite(weights, "weights")
    if weights.min() < 0:
        message = f"Weight {int(weights.argmin())} is {weights.min():g}."
        raise InputError("invalid_weights", message, "Weights cannot be negative; exponentiate log weights.")
    if weights.max() == 0:
        raise InputError("invalid_weights", "All weights are zero.", "Give some draw a positive weight.")
