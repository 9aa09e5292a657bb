"""What was found about one trace, run or attempt, and the level that this amounts to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from posterior_skills.contract.checks import LEVELS, Check
from posterior_skills.contract.findings import Finding, any_failed, checks_among
from posterior_skills.errors import Notice
from posterior_skills.validation.checks.subjects import Kind, Subject

# These warnings call a trace valid, so they are dropped where a check has failed.
_WARNINGS_ON_VALID_TRACES = ("frozen_run", "unmatched_parameters")


@dataclass(frozen=True)
class Audit:
    """The checks of one subject. `gates` judge its quality, and have no bearing on its honesty."""

    path: Path
    kind: Kind
    checks: tuple[Check, ...]
    warnings: tuple[Notice, ...] = ()
    gates: tuple[Check, ...] = ()

    @classmethod
    def of(cls, subject: Subject, findings: Sequence[Finding]) -> "Audit":
        """Sort findings into checks and warnings."""
        warnings = [finding for finding in findings if isinstance(finding, Notice)]
        if any_failed(findings):
            warnings = [warning for warning in warnings if warning.code not in _WARNINGS_ON_VALID_TRACES]
        return cls(subject.path, subject.kind, tuple(checks_among(findings)), tuple(warnings))

    @cached_property
    def honest(self) -> bool:
        """Whether no check failed."""
        return not any_failed(self.checks)

    @cached_property
    def level(self) -> str | None:
        """The highest level with a passed check and no skipped one at or below it; None after a failure."""
        if not self.honest:
            return None
        reached = None
        for level in LEVELS:
            statuses = {check.status for check in self.checks if check.level == level}
            if "skipped" in statuses:
                break
            if "passed" in statuses:
                reached = level
        return reached

    def reaches(self, level: str) -> bool:
        """Whether it reached this level or a higher one."""
        return self.level is not None and LEVELS.index(self.level) >= LEVELS.index(level)

    def why_no_higher(self) -> str:
        """Why the lowest skipped check was skipped; "" if none was."""
        skipped = [check for check in self.checks if check.status == "skipped"]
        return min(skipped, key=lambda check: LEVELS.index(check.level)).detail if skipped else ""
