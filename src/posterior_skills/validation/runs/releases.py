"""What the checks of a run prove when another release made it.

A release may change any figure, warning, wording or random stream. So a difference from what this release
computes is no proof of forgery, and no confirmation either: the check counts as skipped, and its level is not
reached. A run that contradicts its own files is false whichever release made it. Claiming another release can
therefore only lower the level of a run.
"""

from collections.abc import Iterable

from posterior_skills.contract.checks import Check, skipped
from posterior_skills.contract.findings import Finding, Findings, failed_on
from posterior_skills.contract.receipts import Run
from posterior_skills.errors import Notice, SkillError
from posterior_skills.version import __version__

# The errors that a field or an operation gives if this release does not know it.
_UNKNOWN_FORMAT = ("invalid_document", "invalid_request", "newer_format", "unknown_operation")


def is_other_release(run: Run) -> bool:
    """Whether the receipt says that another release made the run."""
    return run.version != __version__


def release_warnings(run: Run) -> Findings:
    """Say how a run of another release is judged."""
    if is_other_release(run):
        message = (
            f"The receipt says that release {run.version!r:.40} made the run, and this is {__version__}. "
            "A figure that this release does not reproduce lowers the level, and is not taken for a forgery."
        )
        hint = "Validate with that release, or give --min-level replayed to reject what is not reproduced."
        yield Notice("other_version", message, hint)


def allowing_for_release(run: Run, findings: Iterable[Finding]) -> Findings:
    """The findings, with each failure that another release could explain turned into a skipped check.

    Even a replay that differs bars the level ``recomputed``, since the figures were not reproduced.
    """
    for finding in findings:
        if is_other_release(run) and isinstance(finding, Check) and _release_could_explain(finding):
            why = f"This release does not reproduce the run of release {run.version!r:.40}: {finding.detail}"
            yield finding._replace(status="skipped", detail=why, level="recomputed")
        else:
            yield finding


def _release_could_explain(check: Check) -> bool:
    return check.status == "failed" and check.level != "consistent"


def unreadable(name: str, error: Exception, run: Run | None) -> Check:
    """The check for a receipt or a document that was refused; `run` is None if the receipt is unread.

    One in the format of another release is not shown to be false, but no level is reached without it.
    """
    if isinstance(error, SkillError):
        if run is None:
            other_format = error.code == "newer_format"
        else:
            other_format = is_other_release(run) and error.code in _UNKNOWN_FORMAT
        if other_format:
            return skipped(name, f"This release cannot read it: {error.message}", "consistent")
    return failed_on(name, error)
