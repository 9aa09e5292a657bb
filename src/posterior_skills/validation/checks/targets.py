"""Checking all that one target, a file or a folder, holds."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from posterior_skills.contract.checks import skipped
from posterior_skills.contract.findings import Findings, guarded
from posterior_skills.contract.receipts import Run
from posterior_skills.io.files import anchored, confined
from posterior_skills.validation.checks.audit import Audit
from posterior_skills.validation.checks.subjects import Subject
from posterior_skills.validation.runs.pipelines import check_pipeline
from posterior_skills.validation.runs.scope import Scope
from posterior_skills.validation.runs.stages import check_against_receipt, check_run, open_run
from posterior_skills.validation.traces.consistency import examine_trace


def audit_subjects(subjects: Sequence[Subject], scope: Scope) -> list[Audit]:
    """Audit the subjects of one target. If it is a folder of runs, they must also fit together."""
    runs = _open_runs(subjects, scope)
    # A trace that a run wrote elsewhere is checked with that run, and not again on its own.
    outputs = {path for run in runs.values() for path in run.outputs}
    if outputs:
        subjects = [each for each in subjects if each.kind != "trace" or anchored(each.path) not in outputs]
    is_pipeline = any(run.folder != scope.folder for run in runs.values())
    pipeline_checks = check_pipeline(runs, scope.folder) if is_pipeline else {}
    audits = []
    for subject in subjects:
        findings = list(guarded(subject.kind, _check(subject, scope)))
        if subject.path in pipeline_checks:
            findings.append(pipeline_checks[subject.path])
        audits.append(Audit.of(subject, findings))
    return audits


def _open_runs(subjects: Sequence[Subject], scope: Scope) -> dict[Path, Run]:
    """The runs whose receipts may bear on other subjects; none if the target is itself the only subject."""
    if len(subjects) == 1 and subjects[0].kind == "run" and subjects[0].path.resolve() == scope.folder:
        return {}
    runs = {}
    for subject in subjects:
        if subject.kind == "run":
            with suppress(Exception):  # Its own audit reports what is wrong with its receipt.
                runs[subject.path] = open_run(subject.path, scope)
    return runs


def _check(subject: Subject, scope: Scope) -> Findings:
    if subject.kind == "run":
        yield from check_run(subject.path, scope)
    elif subject.kind == "attempt":
        from posterior_skills.validation.harness.attempts import check_attempt

        yield from check_attempt(subject.path, scope)
    else:
        with confined(scope.given):
            examined = examine_trace(subject.path)
        yield from examined.findings
        yield from check_against_receipt(subject.path, scope)
        why = "A trace alone has no data to recompute from; give its run folder or attempt."
        yield skipped("recomputation", why, "recomputed")
