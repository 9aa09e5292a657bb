"""Where a claimed value differs from a recomputed one, by more than another machine's rounding could."""

import re
from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats
from posterior_skills.arrays import to_floats
from posterior_skills.contract.checks import Check, failed, identical, passed
from posterior_skills.errors import InputError

# The relative error that another order of summation leaves after a long calculation in each precision.
# Both are empirical.
DOUBLE_PRECISION = 1e-7
SINGLE_PRECISION = 1e-4
CANCELLATION = 1e-12  # What is left of a difference that should be zero, relative to its terms.
_LONG_COLUMN = 50  # Enough numbers for their median to give the column's scale.
# Text that was printed to this many significant digits may round the other way in the last.
_MANY_DIGITS = 6
_MANY_DIGITS_IF_LOOSE = 4  # Where the tolerance is looser than that of double precision.
_ANY_FOLDER = "\0"  # Marks the place of a folder in a text. No path holds this character.
_NUMBER = re.compile(r"((?<![\w.])[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?!\w))")
# Convergence diagnostics are computed in float32, and these figures follow from them.
_DIAGNOSTIC = re.compile(
    r"(.*_)?(r-?hat|ess|mcse|autocorrelation_time|effective_sample_size|logz_?err)(_.*)?", re.IGNORECASE
)


class Difference(NamedTuple):
    """A place, such as ``.mean[1]``, and the two values there."""

    where: str
    claimed: Any
    found: Any

    def below(self, step: str) -> "Difference":
        """The same difference, seen from one level up."""
        return self._replace(where=step + self.where)


class Tolerance(NamedTuple):
    """What may differ between a claimed value and a recomputed one.

    Attributes
    ----------
    relative, absolute
        The error allowed in a number: a share of its size, plus a fixed amount.
    by_field
        More error for all that lies under a field of this name; absolute below 1 and relative above.
    ignored
        Fields whose values are not compared, at any depth.
    figures_in_messages
        Whether the numbers in a field named ``message`` are compared, or only its words.
    folders
        Where the recomputed files lie. Text may name another folder in place of one of these.
    scale
        The size of the numbers beside a value, of which it may be the rounding noise.
    """

    relative: float = DOUBLE_PRECISION
    absolute: float = 0.0
    by_field: Mapping[str, float] = MappingProxyType({})
    ignored: Collection[str] = ()
    figures_in_messages: bool = True
    folders: Sequence[str] = ()
    scale: float = 0.0

    def of(self, field: str) -> "Tolerance":
        """The tolerance for what a field or column holds."""
        allowed = self.by_field.get(field, 0.0)
        relative = max(self.relative, allowed, SINGLE_PRECISION if _DIAGNOSTIC.fullmatch(field) else 0.0)
        return self._replace(relative=relative, absolute=max(self.absolute, allowed))


def agrees(name: str, claimed: Any, found: Any, tolerance: Tolerance, level: str) -> Check:
    """One check on two whole values, which names their first difference.

    >>> agrees("result", {"mean": [1.0, 2.5]}, {"mean": [1.0, 2.0]}, Tolerance(), "recomputed").detail
    'result.mean[1] is 2.5, but should be 2.0.'
    """
    unequal = difference(claimed, found, tolerance)
    if unequal is None:
        return passed(name, "", level)
    place = f"{name}{unequal.where:.200}"
    why = f"{place} is {unequal.claimed!r:.120}, but should be {unequal.found!r:.120}."
    return failed(name, why, level).comparing(unequal.claimed, unequal.found, place)


def document_difference(claimed: Any, found: Any, tolerance: Tolerance) -> Difference | None:
    """As `difference`, but the machine that a whole document records is not one of its results."""
    if isinstance(claimed, dict) and isinstance(found, dict) and "environment" in claimed.keys() & found:
        claimed = claimed | {"environment": found["environment"]}
    return difference(claimed, found, tolerance)


def difference(claimed: Any, found: Any, tolerance: Tolerance) -> Difference | None:
    """The first difference between two values made of dicts, lists, arrays, numbers and text.

    >>> difference({"mean": [1, 2.1]}, {"mean": [1 + 1e-12, 2.0]}, Tolerance())
    Difference(where='.mean[1]', claimed=2.1, found=2.0)
    """
    if isinstance(found, np.ndarray) and isinstance(claimed, np.ndarray):
        return _array_difference(claimed, found, tolerance)
    if isinstance(found, dict) and isinstance(claimed, dict):
        return _dict_difference(claimed, found, tolerance)
    if isinstance(found, list) and isinstance(claimed, list):
        return _list_difference(claimed, found, tolerance)
    if isinstance(found, str) and isinstance(claimed, str):
        return None if same_text(claimed, found, tolerance) else Difference("", claimed, found)
    if identical(claimed, found):
        return None
    if type(found) is float and type(claimed) in (int, float):
        return _array_difference(to_floats(claimed, "A number"), np.array(found), tolerance)
    return Difference("", claimed, found)


def _dict_difference(
    claimed: dict[str, Any], found: dict[str, Any], tolerance: Tolerance
) -> Difference | None:
    if claimed.keys() != found.keys():
        only_claimed, only_found = sorted(claimed.keys() - found), sorted(found.keys() - claimed)
        return Difference(" (the fields that the other side lacks)", only_claimed, only_found)
    sizes = [abs(value) for value in found.values() if type(value) is float]
    tolerance = tolerance._replace(scale=max(sizes, default=0.0))
    for key, found_value in found.items():
        if key in tolerance.ignored or _is_timing(key, found_value):
            continue
        claimed_value = claimed[key]
        if key == "message" and not tolerance.figures_in_messages:
            claimed_value = _NUMBER.sub("#", str(claimed_value))
            found_value = _NUMBER.sub("#", str(found_value))
        if unequal := difference(claimed_value, found_value, tolerance.of(key)):
            return unequal.below(f".{key}")
    return None


def _is_timing(key: str, value: Any) -> bool:
    return type(value) is float and (key == "seconds" or key.endswith("_seconds"))


def _list_difference(claimed: list[Any], found: list[Any], tolerance: Tolerance) -> Difference | None:
    if len(claimed) != len(found):
        return Difference(" (its length)", len(claimed), len(found))
    first_entry: Any = found
    while isinstance(first_entry, list) and first_entry:
        first_entry = first_entry[0]
    if type(first_entry) is float:
        try:
            return _array_difference(to_floats(claimed, "claimed"), to_floats(found, "found"), tolerance)
        except InputError:
            pass  # Ragged or mixed, so go entry by entry.
    for index, (claimed_entry, found_entry) in enumerate(zip(claimed, found, strict=True)):
        if unequal := difference(claimed_entry, found_entry, tolerance):
            return unequal.below(f"[{index}]")
    return None


def _array_difference(claimed: NDArray[Any], found: NDArray[Any], tolerance: Tolerance) -> Difference | None:
    if claimed.shape != found.shape:
        return Difference(" (its shape)", claimed.shape, found.shape)
    if claimed.dtype.kind != found.dtype.kind:
        return Difference(" (its type)", str(claimed.dtype), str(found.dtype))
    wrong = np.asarray(claimed != found)
    if found.dtype.kind == "f" and wrong.any():
        with np.errstate(invalid="ignore", over="ignore"):
            near = np.abs(claimed - found) <= _allowed_error(found, tolerance)
        both_nan = np.isnan(claimed) & np.isnan(found)
        wrong = wrong & ~near & ~both_nan
    if not wrong.any():
        return None
    first = np.unravel_index(wrong.argmax(), wrong.shape)
    return Difference("".join(f"[{index}]" for index in first), claimed[first].item(), found[first].item())


def _allowed_error(found: Floats, tolerance: Tolerance) -> Floats:
    """Each number is held to its own size, since one axis may be 1e-9 and the next 1e14.

    A number near zero is also allowed the error of a `typical` one in its place, and the `noise` that is left
    where larger numbers cancel.
    """
    size = np.where(np.isfinite(found), np.abs(found), 0.0)
    if _looks_like_covariance(size):
        std = np.sqrt(np.diagonal(size))
        typical = np.outer(std, std)
        noise = CANCELLATION**2 * min(1.0, tolerance.scale)
    elif size.ndim > 0 and len(size) >= _LONG_COLUMN:
        typical = np.median(size, axis=0)
        noise = CANCELLATION * size.max(axis=0)
    else:
        typical = np.zeros_like(size)
        # Capped, because the few numbers beside it may be in quite different units.
        noise = CANCELLATION * min(1.0, max(tolerance.scale, float(size.max())))
    relative = tolerance.relative
    if found.dtype.itemsize < np.dtype(np.float64).itemsize:
        relative = max(relative, SINGLE_PRECISION)
    return np.asarray(relative * (size + typical) + noise + tolerance.absolute)


def _looks_like_covariance(matrix: Floats) -> bool:
    return matrix.ndim == 2 and matrix.shape[0] == matrix.shape[1] and np.allclose(matrix, matrix.T, atol=0)


def same_text(claimed: str, found: str, tolerance: Tolerance) -> bool:
    """Whether two texts agree but for rounding, and for the folder that a file is said to lie in.

    >>> same_text("x,0.1234567", "x,0.1234568", Tolerance())
    True
    >>> same_text("R-hat 1.02", "R-hat 1.03", Tolerance())
    False
    >>> same_text("a.txt is short", "/moved/a.txt is short", Tolerance(folders=["/moved/"]))
    True
    """
    if claimed == found:
        return True
    for folder in tolerance.folders:
        found = found.replace(folder, _ANY_FOLDER)
    if _ANY_FOLDER in found:
        return _matches_with_gaps(claimed, found.split(_ANY_FOLDER))
    # Splitting on a pattern with one group gives words and numbers in turn.
    claimed_parts, found_parts = _NUMBER.split(claimed), _NUMBER.split(found)
    if claimed_parts[::2] != found_parts[::2]:
        return False
    numbers = zip(claimed_parts[1::2], found_parts[1::2], strict=True)
    return all(_same_printed_number(*pair, tolerance) for pair in numbers)


def _matches_with_gaps(text: str, pieces: list[str]) -> bool:
    """Whether the text is these pieces in order, with anything between them."""
    first, *middle, last = pieces
    if not text.startswith(first):
        return False
    position = len(first)
    for piece in middle:
        start = text.find(piece, position)
        if start < 0:
            return False
        position = start + len(piece)
    return text[position:].endswith(last)


def _same_printed_number(claimed: str, found: str, tolerance: Tolerance) -> bool:
    is_loose = tolerance.relative > DOUBLE_PRECISION
    if not is_loose and found.lstrip("+-").isdigit() and claimed.lstrip("+-").isdigit():
        return claimed == found  # Counts.
    allowed = tolerance.relative * abs(float(found))
    mantissa, _, exponent = found.lower().partition("e")
    significant_digits = len(mantissa.replace(".", "").lstrip("+-0"))
    if significant_digits >= (_MANY_DIGITS_IF_LOOSE if is_loose else _MANY_DIGITS):
        decimals = len(mantissa.partition(".")[2])
        # One unit of the last digit, and 1% more for the rounding of the subtraction below.
        allowed += float(f"1.01e{int(exponent or 0) - decimals}")
    return abs(float(claimed) - float(found)) <= allowed
