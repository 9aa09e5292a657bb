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
    """

    name: str
    status: str
    detail: str = ""
    level: str = "consistent"
    claimed: Any = None
    found: Any = None


def holds(name: str, condition: object, otherwise: str, level: str = "consistent") -> Check:
    """Pass if `condition` is true, else fail with the explanation `otherwise`."""
    return Check(name, "passed", "", level) if condition else Check(name, "failed", otherwise, level)


def skipped(name: str, why: str, level: str) -> Check:
    """A check that could not run, which keeps its level from being reached."""
    return Check(name, "skipped", why, level)


def equal(name: str, claimed: object, found: object, level: str = "consistent") -> Check:
    """Compare two small values exactly. True is not 1."""
    same = claimed == found and isinstance(claimed, bool) == isinstance(found, bool)
    check = holds(name, same, f"{name} is {claimed!r:.200}, but should be {found!r:.200}.", level)
    return check._replace(claimed=claimed, found=found)


def close(
    name: str, claimed: Any, found: Any, *, rtol: float = 1e-9, atol: Any = 0.0, level: str = "consistent"
) -> Check:
    """Compare numbers or arrays: |claimed − found| ≤ atol + rtol·|found|. Null and NaN match each other.

    >>> close("mean", [1.0, 2.5], [1.0, 2.0]).detail
    'mean[1] is 2.5, but should be 2.'
    """
    try:
        stated, exact = to_floats(claimed, name), to_floats(found, name)
    except InputError as error:
        return Check(name, "failed", error.message, level)
    if stated.shape != exact.shape:
        return Check(name, "failed", f"{name} has shape {stated.shape}, not {exact.shape}.", level)
    if not stated.size:
        return Check(name, "passed", "", level)
    with np.errstate(invalid="ignore", over="ignore"):
        excess = np.nan_to_num(np.abs(stated - exact) - atol - rtol * np.abs(exact), nan=np.inf)
    excess = np.where((stated == exact) | (np.isnan(stated) & np.isnan(exact)), -np.inf, excess)
    worst = np.unravel_index(excess.argmax(), excess.shape)
    where = name + "".join(f"[{index}]" for index in worst)
    detail = f"{where} is {stated[worst]:.12g}, but should be {exact[worst]:.12g}."
    check = holds(name, excess[worst] <= 0, detail, level)
    return check._replace(claimed=float(stated[worst]), found=float(exact[worst]))
