"""What checking untrusted files yields: checks and warnings, with an exception counted as a check."""

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from posterior_skills.contract.checks import Check, skipped
from posterior_skills.errors import Notice, SkillError

Finding: TypeAlias = Check | Notice
Findings: TypeAlias = Iterator[Finding]


def checks_among(findings: Iterable[Finding]) -> list[Check]:
    """The checks, without the warnings."""
    return [finding for finding in findings if isinstance(finding, Check)]


def any_failed(findings: Iterable[Finding]) -> bool:
    """Whether a check among these failed."""
    return any(check.status == "failed" for check in checks_among(findings))


def failed_on(name: str, error: Exception, level: str = "consistent") -> Check:
    """The failed check for a file that could not be used. Its `found` is the error's code or type."""
    if isinstance(error, SkillError):
        return Check(name, "failed", error.message, level, found=error.code)
    cause = f"The evidence is malformed ({type(error).__name__}: {error!s:.200})."
    return Check(name, "failed", cause, level, found=type(error).__name__)


def guarded(name: str, findings: Iterable[Finding], level: str = "consistent") -> Findings:
    """The findings of a generator, and a last check called `name` if it raises.

    Forged files can make it raise anything, so an exception is a failure of theirs, unless it shows only
    that this machine lacks something.
    """
    try:
        yield from findings
    except ModuleNotFoundError as error:
        yield skipped(name, f"The Python package {error.name!r} is not installed.", level)
    except MemoryError:
        yield skipped(name, "It needs more memory than this machine has free.", level)
    except Exception as error:
        yield failed_on(name, error, level)
