"""Where a claimed value differs from a recomputed one, by more than another machine's rounding could."""

import re
from collections.abc import Collection, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats
from posterior_skills.arrays import to_floats
from posterior_skills.contract.checks import Check
from posterior_skills.errors import InputError

# The relative error that another order of summation leaves after a long calculation in each precision.
DOUBLE_PRECISION = 1e-7
SINGLE_PRECISION = 1e-4
CANCELLATION = 1e-12  # What is left of a difference that should be zero, relative to its terms.
_LONG_COLUMN = 50  # Enough numbers for their median to give the column's scale.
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
        return Check(name, "passed", "", level)
    detail = f"{name}{unequal.where:.200} is {unequal.claimed!r:.120}, but should be {unequal.found!r:.120}."
    return Check(name, "failed", detail, level, unequal.claimed, unequal.found, name + unequal.where)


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
        return _arrays(claimed, found, tolerance)
    if isinstance(found, dict) and isinstance(claimed, dict):
        return _records(claimed, found, tolerance)
    if isinstance(found, list) and isinstance(claimed, list):
        return _lists(claimed, found, tolerance)
    if isinstance(found, str) and isinstance(claimed, str):
        return None if same_text(claimed, found, tolerance) else Difference("", claimed, found)
    if type(found) is float and type(claimed) in (int, float) and claimed != found:
        return _arrays(to_floats(claimed, "A number"), np.array(found), tolerance)
    same = claimed == found and isinstance(claimed, bool) == isinstance(found, bool)
    return None if same else Difference("", claimed, found)


def _records(claimed: dict[str, Any], found: dict[str, Any], tolerance: Tolerance) -> Difference | None:
    if claimed.keys() != found.keys():
        return Difference(" (its own fields)", sorted(claimed.keys() - found), sorted(found.keys() - claimed))
    numbers = {key: value for key, value in found.items() if type(value) is float}
    timings = {key for key in numbers if key.rpartition("_")[2] == "seconds"}
    tolerance = tolerance._replace(scale=max(map(abs, numbers.values()), default=0.0))
    for key, exact in found.items():
        if key in timings or key in tolerance.ignored:
            continue
        stated = claimed[key]
        if key == "message" and not tolerance.figures_in_messages:
            stated, exact = _NUMBER.sub("#", str(stated)), _NUMBER.sub("#", str(exact))
        if unequal := difference(stated, exact, tolerance.of(key)):
            return unequal.below(f".{key}")
    return None


def _lists(claimed: list[Any], found: list[Any], tolerance: Tolerance) -> Difference | None:
    if len(claimed) != len(found):
        return Difference(" (its length)", len(claimed), len(found))
    first: Any = found
    while isinstance(first, list) and first:
        first = first[0]
    if type(first) is float:
        try:
            return _arrays(to_floats(claimed, "claimed"), to_floats(found, "found"), tolerance)
        except InputError:
            pass  # Ragged or mixed, so go entry by entry.
    for index, (stated, exact) in enumerate(zip(claimed, found, strict=True)):
        if unequal := difference(stated, exact, tolerance):
            return unequal.below(f"[{index}]")
    return None


def _arrays(claimed: NDArray[Any], found: NDArray[Any], tolerance: Tolerance) -> Difference | None:
    if claimed.shape != found.shape:
        return Difference(" (its shape)", claimed.shape, found.shape)
    if claimed.dtype.kind != found.dtype.kind:
        return Difference(" (its type)", str(claimed.dtype), str(found.dtype))
    wrong = np.asarray(claimed != found)
    if found.dtype.kind == "f" and wrong.any():
        with np.errstate(invalid="ignore", over="ignore"):
            near = np.abs(claimed - found) <= _allowed_error(found, tolerance)
        wrong = wrong & ~near & ~(np.isnan(claimed) & np.isnan(found))
    if not wrong.any():
        return None
    place = np.unravel_index(wrong.argmax(), wrong.shape)
    return Difference("".join(f"[{index}]" for index in place), claimed[place].item(), found[place].item())


def _allowed_error(found: Floats, tolerance: Tolerance) -> Floats:
    """Each number is held to its own size, since one axis may be 1e-9 and the next 1e14."""
    size = np.where(np.isfinite(found), np.abs(found), 0.0)
    if size.ndim == 2 and len(size) == len(size.T) and np.allclose(size, size.T, atol=0):  # A covariance.
        std = np.sqrt(np.diagonal(size))
        typical, noise = np.outer(std, std), CANCELLATION**2 * min(1.0, tolerance.scale)
    elif size.ndim and len(size) >= _LONG_COLUMN:
        # A draw that happens to lie near zero is no more exact than the others in its column.
        typical, noise = np.median(size, axis=0), CANCELLATION * size.max(axis=0)
    else:
        typical, noise = np.zeros_like(size), CANCELLATION * min(1.0, max(tolerance.scale, float(size.max())))
    relative = tolerance.relative if found.dtype.itemsize >= 8 else max(tolerance.relative, SINGLE_PRECISION)
    return np.asarray(relative * (size + typical) + noise + tolerance.absolute)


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
        found = found.replace(folder, "\0")
    if "\0" in found:
        return _in_order(found.split("\0"), claimed)
    stated, exact = _NUMBER.split(claimed), _NUMBER.split(found)
    pairs = zip(stated[1::2], exact[1::2], strict=True)
    return stated[::2] == exact[::2] and all(_same_digits(*pair, tolerance) for pair in pairs)


def _in_order(pieces: list[str], text: str) -> bool:
    position = len(pieces[0])
    for piece in pieces[1:-1]:
        if (start := text.find(piece, position)) < 0:
            return False
        position = start + len(piece)
    return text.startswith(pieces[0]) and text[position:].endswith(pieces[-1])


def _same_digits(claimed: str, found: str, tolerance: Tolerance) -> bool:
    rough = tolerance.relative > DOUBLE_PRECISION
    if found.lstrip("+-").isdigit() and claimed.lstrip("+-").isdigit() and not rough:
        return claimed == found
    mantissa, _, exponent = found.lower().partition("e")
    digits = len(mantissa.replace(".", "").lstrip("+-0"))
    # A number that was printed to many digits may round the other way in the last.
    unit = float(f"1.01e{int(exponent or 0) - len(mantissa.partition('.')[2])}")
    allowed = tolerance.relative * abs(float(found)) + (unit if digits >= (4 if rough else 6) else 0.0)
    return abs(float(claimed) - float(found)) <= allowed
