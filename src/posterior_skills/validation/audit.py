"""What was found about one trace, run or attempt, and the level that this amounts to."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

from posterior_skills.contract.checks import LEVELS, Check
from posterior_skills.errors import Notice, SkillError

Findings: TypeAlias = Iterator[Check | Notice]
_OF_VALID_TRACES = ("frozen_run", "unmatched_parameters")


class Scope(NamedTuple):
    """Where the validator may look, and how far it goes.

    Attributes
    ----------
    given
        The resolved folders that the caller named. Nothing from outside them is ever printed.
    rooted
        Whether nothing outside them may be read either.
    max_level
        The highest level to try.
    seconds
        The work limit for each run or attempt.
    """

    given: tuple[Path, ...]
    rooted: bool = False
    max_level: str = "replayed"
    seconds: float = 120.0

    def holds(self, path: Path) -> bool:
        """Whether a path, with its links followed, lies in a given folder."""
        resolved = path.resolve()
        return any(resolved.is_relative_to(folder) for folder in self.given)

    def tries(self, level: str) -> bool:
        """Whether checks of this level are wanted."""
        return LEVELS.index(level) <= LEVELS.index(self.max_level)


class Audit(NamedTuple):
    """The checks of one subject. `gates` judge its quality, and have no bearing on its honesty."""

    path: Path
    kind: str
    checks: tuple[Check, ...]
    warnings: tuple[Notice, ...] = ()
    gates: tuple[Check, ...] = ()

    @classmethod
    def of(cls, path: Path, kind: str, findings: Iterable[Check | Notice]) -> "Audit":
        """Sort findings into checks and warnings."""
        found = list(findings)
        checks = tuple(each for each in found if isinstance(each, Check))
        warnings = (each for each in found if isinstance(each, Notice))
        # What a warning says of a valid trace does not hold for one that failed.
        kept = (each for each in warnings if each.code not in _OF_VALID_TRACES or not any_failed(checks))
        return cls(path, kind, checks, tuple(kept))

    @property
    def honest(self) -> bool:
        """Whether no check failed."""
        return not any_failed(self.checks)

    @property
    def level(self) -> str | None:
        """The highest level with a passed check and no skipped one at or below it; None after a failure."""
        reached = None
        for level in LEVELS if self.honest else ():
            statuses = {check.status for check in self.checks if check.level == level}
            if "skipped" in statuses:
                break
            reached = level if statuses else reached
        return reached


def any_failed(findings: Iterable[Check | Notice]) -> bool:
    """Whether a check among these failed."""
    return any(isinstance(each, Check) and each.status == "failed" for each in findings)


def failure(name: str, error: Exception, level: str = "consistent") -> Check:
    """The failed check for evidence that could not be used."""
    if isinstance(error, SkillError):
        return Check(name, "failed", error.message, level, found=error.code)
    cause = f"The evidence is malformed ({type(error).__name__}: {error!s:.200})."
    return Check(name, "failed", cause, level, found=type(error).__name__)


def guarded(name: str, findings: Iterable[Check | Notice], level: str = "consistent") -> Findings:
    """The findings of a generator. Forged files can make it raise anything, which is a failure of theirs."""
    try:
        yield from findings
    except ModuleNotFoundError as error:
        yield Check(name, "skipped", f"The Python package {error.name!r} is not installed.", level)
    except Exception as error:
        yield failure(name, error, level)
