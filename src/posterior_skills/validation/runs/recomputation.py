"""The checks that run an operation's own code: first those that it declares, then a replay."""

import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from posterior_skills.contract.checks import Check, failed, passed, skipped
from posterior_skills.contract.findings import Finding, Findings, any_failed, checks_among
from posterior_skills.contract.operation import AnyOperation
from posterior_skills.contract.receipts import Run
from posterior_skills.contract.registry import find_operation
from posterior_skills.errors import InputError, SkillError, listing
from posterior_skills.io.files import confined, recording
from posterior_skills.validation.runs import worker
from posterior_skills.validation.runs.access import Access, with_errors_withheld, with_values_withheld
from posterior_skills.validation.runs.releases import allowing_for_release, is_other_release
from posterior_skills.validation.runs.replay import replay
from posterior_skills.validation.runs.scope import Scope

# The child sends this once the operation's checks at the level ``consistent`` have all run.
_END_OF_CONSISTENT = passed("end_of_consistent_checks")


def operation_of(run: Run) -> AnyOperation:
    """The operation that a receipt names."""
    operation = find_operation(run.operation)
    if operation is None or run.operation == "validate":
        message = f"The receipt is of {run.operation!r:.60}, which is no operation that can be checked."
        raise InputError("unknown_operation", message, "Validate the runs themselves.")
    return operation


def recompute(run: Run, scope: Scope, access: Access, deadline: float) -> Findings:
    """Check a run as far as `scope` allows, until `deadline` on the clock of `time.monotonic`."""
    findings = list(allowing_for_release(run, _run_declared_checks(run, scope, access, deadline)))
    yield from findings
    checks = checks_among(findings)
    skipped_levels = {check.level for check in checks if check.status == "skipped"}
    if any_failed(checks):
        return
    if is_other_release(run) and skipped_levels - {"replayed"}:
        return  # A replay could neither raise its level nor show it to be false.
    # Where an operation has no shorter way to recompute its results, the replay stands for both levels.
    level = "replayed" if any(check.level == "recomputed" for check in checks) else "recomputed"
    if "replayed" in skipped_levels:  # The operation has said that a replay could not match on this machine.
        if level == "recomputed":
            yield skipped("recomputation", f"{run.operation} can be checked only by a replay.", level)
    elif scope.allows(level):
        yield from allowing_for_release(run, _replay(run, scope, access, level, deadline))
    else:
        yield scope.not_wanted("replay", level)


def _run_declared_checks(run: Run, scope: Scope, access: Access, deadline: float) -> list[Finding]:
    """The operation's own checks. If they are cut short within the first level, no level is reached."""
    task = partial(_declared_checks_task, run, scope, access)
    findings = worker.run(task, "recomputation", "recomputed", deadline - time.monotonic())
    checks = checks_among(findings)
    if _END_OF_CONSISTENT in checks:
        findings.remove(_END_OF_CONSISTENT)
    elif checks[-1].status == "skipped":  # It says what cut them short.
        findings[-1] = checks[-1]._replace(level="consistent")
    return findings


def _replay(run: Run, scope: Scope, access: Access, level: str, deadline: float) -> list[Finding]:
    # The folder is this process's to remove, since the worker may be killed.
    with tempfile.TemporaryDirectory(prefix="replay-") as scratch:
        task = partial(_replay_task, run, scope, access, Path(scratch).resolve())
        return worker.run(task, "replay", level, deadline - time.monotonic())


def _replay_task(run: Run, scope: Scope, access: Access, scratch: Path) -> Findings:
    return with_errors_withheld("replay", replay(operation_of(run), run, scope, access, scratch), access)


def _declared_checks_task(run: Run, scope: Scope, access: Access) -> Findings:
    with confined(access.readable), recording() as read:
        checks = with_values_withheld(_declared_checks(run, scope), access)
        yield from with_errors_withheld("recomputation", checks, access)
    own_files = [path for path in read if path.parent == run.folder or path in access.requested]
    listed = run.listed_files()
    if unlisted := [path.name for path in own_files if path not in listed]:
        why = f"The run rests on {listing(unlisted)}, which its receipt does not list."
        yield failed("evidence_listed", why, "recomputed")


def _declared_checks(run: Run, scope: Scope) -> Iterator[Check]:
    """The operation's own checks, of which those at the level ``consistent`` come first."""
    past_consistent = False
    try:
        for check in operation_of(run).checks(run):
            if check.level != "consistent" and not past_consistent:
                past_consistent = True
                yield _END_OF_CONSISTENT
                if not scope.allows("recomputed"):
                    yield scope.not_wanted("recomputation", "recomputed")
                    return
            yield check
        if not past_consistent:
            yield _END_OF_CONSISTENT
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        if isinstance(error, SkillError) or past_consistent or not is_other_release(run):
            raise
        # Or a forger could evade the comparison with the run's files by spoiling a field of the result.
        why = "The result lacks fields that this release needs to compare it with the run's files."
        yield skipped("result_fields", why, "consistent")
