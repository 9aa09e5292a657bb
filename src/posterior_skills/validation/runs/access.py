"""Keeping a forged receipt from making the validator print a file outside the folders that it was given."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from posterior_skills.contract.checks import Check, failed
from posterior_skills.contract.findings import Finding, Findings
from posterior_skills.contract.receipts import Run
from posterior_skills.contract.requests import map_paths
from posterior_skills.errors import InputError, SkillError
from posterior_skills.validation.runs.scope import Scope

WITHHELD = "Values from outside the given folders are withheld; --root shows them."
# A place in the run's own result or trace. Any other may be named after a column of an outside file.
_OWN_PLACE = re.compile(r"(result|trace)[\w.\[\]]*")


class Access(NamedTuple):
    """What checking a run may read.

    Attributes
    ----------
    requested
        The paths in its request.
    readable
        The given folders, and whatever the receipt names beyond them.
    private
        Whether it names anything beyond them, so that no value that was read may be printed.
    """

    requested: tuple[Path, ...]
    readable: tuple[Path, ...]
    private: bool


def access_for(run: Run, schema: str, scope: Scope) -> Access:
    """The access for a run whose request has absolute paths, given the name of its input schema."""
    requested: list[Path] = []

    def collect(path: str) -> str:
        requested.append(Path(path))
        return path

    map_paths(run.request, schema, collect)
    named = dict.fromkeys([*requested, *run.inputs, *run.outputs])
    outside = [path for path in named if not scope.contains(path)]
    if outside and scope.rooted:
        message = f"The receipt names {outside[0]}, which lies outside --root."
        raise InputError("outside_root", message, "Move the file inside, or widen --root.")
    return Access(tuple(requested), (*scope.given, *outside), private=bool(outside))


def with_values_withheld(checks: Iterable[Check], access: Access) -> Iterator[Check]:
    """The checks of code that does not know what is private, with nothing private left in them."""
    for check in checks:
        yield _redacted(check) if access.private else check


def _redacted(check: Check) -> Check:
    compares_numbers = isinstance(check.claimed, int | float) and isinstance(check.found, int | float)
    if check.status != "failed":
        # A number that agrees with the run's claim tells nothing new.
        return check if compares_numbers else check.comparing(None, None)
    if compares_numbers and check.name.endswith(("loss_before", "loss_after")):
        # A mean over a whole file does not show its content.
        detail = f"{check.name} is {check.claimed:.12g}, but should be {check.found:.12g}."
        return check._replace(detail=detail)
    place = check.place if _OWN_PLACE.fullmatch(check.place) else check.name
    return failed(check.name, f"{place} is not what recomputing gives. {WITHHELD}", check.level)


def with_errors_withheld(stage: str, findings: Iterable[Finding], access: Access) -> Findings:
    """The findings of a generator. An error can quote the file that caused it, so only its code is kept."""
    try:
        yield from findings
    except (ModuleNotFoundError, MemoryError):
        raise
    except Exception as error:
        if not access.private:
            raise
        code = error.code if isinstance(error, SkillError) else type(error).__name__
        raise InputError(code, f"The {stage} stopped with the error {code}. {WITHHELD}", "") from None
