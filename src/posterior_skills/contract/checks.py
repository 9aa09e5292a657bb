"""One comparison and its outcome, as self-tests and the validator report it."""

from typing import Any, NamedTuple

import numpy as np

from posterior_skills.arrays import to_floats
from posterior_skills.errors import InputError

LEVELS = ("consistent", "recomputed", "replayed")


class Check(NamedTuple):
    """What was checked, and what came of it.

    Attributes
    ----------
    name
        A stable name in snake case.
    status
        ``"passed"``, ``"failed"`` or ``"skipped"``.
    detail
        What is wrong, or why the check could not run.
    level
        The validation level that it belongs to, one of `LEVELS`.
    claimed, found
        The values compared; of arrays, the entries that differ most.
    place
        Where the claimed value is, such as ``result.mean[1]``.
    """

    name: str
    status: str
    detail: str = ""
    level: str = "consistent"
    claimed: Any = None
    found: Any = None
    place: str = ""

    def comparing(self, claimed: Any, found: Any, place: str = "") -> "Check":
        """The check with the values that it compared."""
        return self._replace(claimed=claimed, found=found, place=place)


def passed(name: str, detail: str = "", level: str = "consistent") -> Check:
    """A check that holds."""
    return Check(name, "passed", detail, level)


def failed(name: str, why: str, level: str = "consistent") -> Check:
    """A check that does not hold."""
    return Check(name, "failed", why, level)


def skipped(name: str, why: str, level: str) -> Check:
    """A check that could not run, which keeps its level from being reached."""
    return Check(name, "skipped", why, level)


def holds(name: str, condition: object, otherwise: str, level: str = "consistent") -> Check:
    """Pass if `condition` is true, else fail with the explanation `otherwise`."""
    return passed(name, "", level) if condition else failed(name, otherwise, level)


def identical(claimed: object, found: object) -> bool:
    """Whether two values are equal as JSON has it, where true is not 1."""
    return claimed == found and isinstance(claimed, bool) == isinstance(found, bool)


def equal(name: str, claimed: object, found: object, level: str = "consistent") -> Check:
    """Compare two small values exactly. True is not 1."""
    why = f"{name} is {claimed!r:.200}, but should be {found!r:.200}."
    return holds(name, identical(claimed, found), why, level).comparing(claimed, found, name)


def close(
    name: str, claimed: Any, found: Any, *, rtol: float = 1e-9, atol: Any = 0.0, level: str = "consistent"
) -> Check:
    """Compare numbers or arrays: |claimed − found| ≤ atol + rtol·|found|. Null and NaN match each other.

    >>> close("mean", [1.0, 2.5], [1.0, 2.0]).detail
    'mean[1] is 2.5, but should be 2.'
    """
    try:
        claimed, found = to_floats(claimed, name), to_floats(found, name)
    except InputError as error:
        return failed(name, error.message, level)
    if claimed.shape != found.shape:
        return failed(name, f"{name} has shape {claimed.shape}, not {found.shape}.", level)
    if claimed.size == 0:
        return passed(name, "", level)
    with np.errstate(invalid="ignore", over="ignore"):
        excess = np.nan_to_num(np.abs(claimed - found) - atol - rtol * np.abs(found), nan=np.inf)
    # Equal infinities have no difference to measure, and neither have two NaNs.
    same = (claimed == found) | (np.isnan(claimed) & np.isnan(found))
    excess = np.where(same, -np.inf, excess)
    worst = np.unravel_index(excess.argmax(), excess.shape)
    place = name + "".join(f"[{index}]" for index in worst)
    why = f"{place} is {claimed[worst]:.12g}, but should be {found[worst]:.12g}."
    check = holds(name, excess[worst] <= 0, why, level)
    return check.comparing(float(claimed[worst]), float(found[worst]), place)
