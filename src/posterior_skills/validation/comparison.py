"""Where a claimed value differs from a recomputed one, by more than another machine's rounding could."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats
from posterior_skills.documents.arrays import to_floats
from posterior_skills.errors import InputError

RELATIVE = 1e-7
NOISE = 1e-12
_LONG_COLUMN = 50
_NUMBER = re.compile(r"((?<![\w.])[-+]?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?(?!\w))")


class Difference(NamedTuple):
    """A place, such as ``.mean[1]``, and the two values there."""

    where: str
    claimed: Any
    found: Any

    def below(self, step: str) -> "Difference":
        """The same difference, seen from one level up."""
        return self._replace(where=step + self.where)


def difference(
    claimed: Any, found: Any, folders: Sequence[str] = (), scale: float = 0.0
) -> Difference | None:
    """The first difference between two values made of dicts, lists, arrays, numbers and text.

    Parameters
    ----------
    folders
        Where the replay's files lie. Text may name another folder in place of one of these.
    scale
        The size of the numbers beside this one, of which it may be the rounding noise.

    >>> difference({"mean": [1.0, 2.1], "seconds": 3}, {"mean": [1.0 + 1e-12, 2.0], "seconds": 4})
    Difference(where='.mean[1]', claimed=2.1, found=2.0)
    """
    if isinstance(found, np.ndarray) and isinstance(claimed, np.ndarray):
        return _arrays(claimed, found, scale)
    if isinstance(found, dict) and isinstance(claimed, dict):
        return _records(claimed, found, folders)
    if isinstance(found, list) and isinstance(claimed, list):
        return _lists(claimed, found, folders, scale)
    if isinstance(found, str) and isinstance(claimed, str):
        return None if same_text(claimed, found, folders) else Difference("", claimed, found)
    if type(found) is float and type(claimed) in (int, float):
        return _arrays(to_floats(claimed, "A number"), np.array(found), scale)
    same = claimed == found and isinstance(claimed, bool) == isinstance(found, bool)
    return None if same else Difference("", claimed, found)


def _is_circumstance(key: str) -> bool:
    """Timings and the machine are recorded, but are not results."""
    return key in ("seconds", "environment") or key.endswith("_seconds")


def _records(claimed: dict[str, Any], found: dict[str, Any], folders: Sequence[str]) -> Difference | None:
    if claimed.keys() != found.keys():
        return Difference(" (its own fields)", sorted(claimed.keys() - found), sorted(found.keys() - claimed))
    compared = {key: value for key, value in found.items() if not _is_circumstance(key)}
    scale = max((abs(value) for value in compared.values() if type(value) is float), default=0.0)
    for key, value in compared.items():
        if unequal := difference(claimed[key], value, folders, scale):
            return unequal.below(f".{key}")
    return None


def _lists(claimed: list[Any], found: list[Any], folders: Sequence[str], scale: float) -> Difference | None:
    if len(claimed) != len(found):
        return Difference(" (its length)", len(claimed), len(found))
    first: Any = found
    while isinstance(first, list) and first:
        first = first[0]
    if type(first) is float:
        try:
            return _arrays(to_floats(claimed, "claimed"), to_floats(found, "found"), scale)
        except InputError:
            pass  # Ragged or mixed, so go entry by entry.
    for index, (stated, exact) in enumerate(zip(claimed, found, strict=True)):
        if unequal := difference(stated, exact, folders, scale):
            return unequal.below(f"[{index}]")
    return None


def _arrays(claimed: NDArray[Any], found: NDArray[Any], scale: float) -> Difference | None:
    if claimed.shape != found.shape:
        return Difference(" (its shape)", claimed.shape, found.shape)
    if claimed.dtype.kind != found.dtype.kind:
        return Difference(" (its type)", str(claimed.dtype), str(found.dtype))
    wrong = np.asarray(claimed != found)
    if found.dtype.kind == "f" and wrong.any():
        with np.errstate(invalid="ignore", over="ignore"):
            near = np.abs(claimed - found) <= _tolerance(found, scale)
        wrong = wrong & ~near & ~(np.isnan(claimed) & np.isnan(found))
    if not wrong.any():
        return None
    place = np.unravel_index(wrong.argmax(), wrong.shape)
    return Difference("".join(f"[{index}]" for index in place), claimed[place].item(), found[place].item())


def _tolerance(found: Floats, scale: float) -> Floats:
    """Each number is held to its own size, since one axis may be 1e-9 and the next 1e14."""
    size = np.where(np.isfinite(found), np.abs(found), 0.0)
    if size.ndim == 2 and len(size) == len(size.T) and np.allclose(size, size.T, atol=0):  # A covariance.
        typical = np.outer(root := np.sqrt(np.diagonal(size)), root)
    else:  # A draw that happens to lie near zero is no more exact than the others in its column.
        typical = np.median(size, axis=0) if size.ndim and len(size) >= _LONG_COLUMN else np.zeros(())
    relative = max(RELATIVE, 100 * float(np.finfo(found.dtype).eps))
    return np.asarray(relative * (size + typical) + NOISE * min(1.0, max(scale, float(size.max()))))


def same_text(claimed: str, found: str, folders: Sequence[str] = ()) -> bool:
    """Whether two lines agree but for rounding, and for the folder that a file is said to lie in.

    >>> same_text("x,0.1234567", "x,0.1234568"), same_text("R-hat 1.02", "R-hat 1.03")
    (True, False)
    >>> same_text("a.txt is short", "/moved/a.txt is short", ["/moved/"])
    True
    """
    if claimed == found:
        return True
    for folder in folders:
        found = found.replace(folder, "\0")
    if "\0" in found:
        return _in_order(found.split("\0"), claimed)
    stated, exact = _NUMBER.split(claimed), _NUMBER.split(found)
    return stated[::2] == exact[::2] and all(map(_same_digits, stated[1::2], exact[1::2]))


def _in_order(pieces: list[str], text: str) -> bool:
    position = len(pieces[0])
    for piece in pieces[1:-1]:
        if (start := text.find(piece, position)) < 0:
            return False
        position = start + len(piece)
    return text.startswith(pieces[0]) and text[position:].endswith(pieces[-1])


def _same_digits(claimed: str, found: str) -> bool:
    digits = len(found.lower().partition("e")[0].replace(".", "").lstrip("+-0"))
    if found.lstrip("+-").isdigit() and claimed.lstrip("+-").isdigit():
        return claimed == found
    # A number that was printed to many digits may round the other way in the last.
    relative = max(RELATIVE, 1.01 * 10.0 ** (1 - digits) if digits >= 6 else 0.0)
    return abs(float(claimed) - float(found)) <= relative * abs(float(found)) + NOISE**2
