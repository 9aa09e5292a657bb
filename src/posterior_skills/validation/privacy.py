"""Keeping a forged receipt from making the validator print a file outside the folders that it was given."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from posterior_skills.contract.checks import Check
from posterior_skills.contract.receipts import Run
from posterior_skills.contract.requests import map_paths
from posterior_skills.errors import InputError, Notice
from posterior_skills.validation.audit import Findings, Scope

WITHHELD = "Values from outside the given folders are withheld; --root shows them."
_COMPARISON = re.compile(r"((?:result|trace)[\w.\[\]]*) is .*, but should be")


class Access(NamedTuple):
    """What checking a run may read.

    Attributes
    ----------
    named
        The paths in its request.
    readable
        The given folders, and whatever the receipt names beyond them.
    private
        Whether there is anything beyond them.
    """

    named: tuple[Path, ...]
    readable: tuple[Path, ...]
    private: bool


def access_for(run: Run, schema: str, scope: Scope) -> Access:
    """The access for a located run, given the name of its input schema."""
    named: list[Path] = []

    def note(path: str) -> str:
        named.append(Path(path))
        return path

    map_paths(run.request, schema, note)
    outside = [path for path in dict.fromkeys((*named, *run.inputs, *run.outputs)) if not scope.holds(path)]
    if outside and scope.rooted:
        message = f"The receipt names {outside[0]}, which lies outside --root."
        raise InputError("outside_root", message, "Move the file inside, or widen --root.")
    return Access(tuple(named), (*scope.given, *outside), bool(outside))


def discreet(findings: Iterable[Check | Notice], private: bool) -> Findings:
    """The findings of code that does not know what is private, with nothing that it read left in them."""
    for finding in findings:
        yield _redacted(finding) if private and isinstance(finding, Check) else finding


def _redacted(check: Check) -> Check:
    numbers = all(isinstance(value, int | float) for value in (check.claimed, check.found))
    if check.status != "failed":  # A number that agrees with the run's claim tells nothing new.
        return check if numbers else check._replace(claimed=None, found=None)
    if numbers and check.name.endswith(
        ("loss_before", "loss_after")
    ):  # A mean over a whole file is not its content.
        detail = f"{check.name} is {check.claimed:.12g}, but should be {check.found:.12g}."
        return check._replace(detail=detail)
    place = compared[1] if (compared := _COMPARISON.match(check.detail)) else check.name
    return Check(check.name, "failed", f"{place} is not what recomputing gives. {WITHHELD}", check.level)
