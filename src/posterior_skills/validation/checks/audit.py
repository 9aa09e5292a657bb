"""What was found about one trace, run or attempt, and the level that this amounts to."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from posterior_skills.contract.checks import LEVELS, Check
from posterior_skills.contract.findings import any_failed
from posterior_skills.errors import Notice

_OF_VALID_TRACES = ("frozen_run", "unmatched_parameters")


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
