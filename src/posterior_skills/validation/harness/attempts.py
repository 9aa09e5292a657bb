"""The stages of checking an attempt: its records, its training trace, and then recomputation."""

import os
from functools import partial
from pathlib import Path

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import failed, holds, passed, skipped
from posterior_skills.contract.findings import Finding, Findings, any_failed, failed_on, guarded
from posterior_skills.contract.receipts import RECEIPT_NAME
from posterior_skills.errors import SkillError, listing
from posterior_skills.io.files import confined
from posterior_skills.io.strict_json import read_strict_json
from posterior_skills.validation.harness import layout
from posterior_skills.validation.harness.claims import (
    check_against_trace,
    metrics_from_trace,
    training_claims,
)
from posterior_skills.validation.harness.metrics import check_sample_metrics
from posterior_skills.validation.harness.recomputation import is_affine, recompute_affine
from posterior_skills.validation.harness.records import check_data_item, check_records
from posterior_skills.validation.runs import worker
from posterior_skills.validation.runs.scope import Scope
from posterior_skills.validation.runs.stages import check_run, open_run
from posterior_skills.validation.traces.consistency import ExaminedTrace, examine_trace
from posterior_skills.validation.traces.trace import TRACE_NAMES, Trace


def check_attempt(attempt: Path, scope: Scope) -> list[Finding]:
    """Every finding about an attempt."""
    with confined(scope.given):
        findings, documents = _read_required_files(attempt)
        findings += check_records(attempt, documents, scope)
        result = documents.get(layout.RESULT, {})
        training = _examine_training(attempt, result)
        findings += training.findings
        if not any_failed(findings):
            logs, trace = attempt / layout.LOGS, training.trace
            findings += _recompute(logs, trace, scope)
            confirmed = set(metrics_from_trace(trace)) if trace else set()
            findings += guarded("metric_matches", check_sample_metrics(logs, result, confirmed), "recomputed")
    return findings


def _read_required_files(attempt: Path) -> tuple[list[Finding], dict[str, JsonObject]]:
    """The findings about them, and the JSON documents among them that could be read, by file name."""
    present = layout.required_files_present(attempt)
    findings: list[Finding] = [
        failed("required_files", f"{name} is missing.")
        for name in layout.REQUIRED_FILES
        if name not in present
    ]
    if not findings:
        findings.append(passed("required_files"))
    documents = {}
    for name in present:
        if name.endswith(".json"):
            try:
                documents[name] = read_strict_json(attempt / name)
            except SkillError as error:
                findings.append(failed_on(f"{Path(name).stem}_json", error))
    return findings, documents


def _examine_training(attempt: Path, result: JsonObject) -> ExaminedTrace:
    claims = training_claims(result)
    findings: list[Finding] = []
    if layout.REDUCED_TRAINING in claims:
        findings += guarded("data_item", check_data_item(attempt))
    path = layout.trace_file(attempt / layout.LOGS)
    # Where no training is claimed, a training_log.json may be any kind of log.
    if path is None or (not claims and path.name != TRACE_NAMES[0]):
        why = f"{listing(claims)} is true, but {layout.LOGS}/{TRACE_NAMES[0]} is missing."
        return ExaminedTrace([*findings, holds("training_has_trace", not claims, why)], None)
    examined = examine_trace(path)
    findings += examined.findings
    if examined.trace:
        findings += guarded("metric_matches", check_against_trace(result, examined.trace))
    return ExaminedTrace(findings, examined.trace)


def _recompute(logs: Path, trace: Trace | None, scope: Scope) -> Findings:
    """The checks of training above the level ``consistent``, or why they cannot run."""
    cannot_recompute = partial(skipped, "recomputation", level="recomputed")
    if os.path.lexists(logs / RECEIPT_NAME):
        yield from check_run(logs, scope)
        if trace and not _receipt_lists_trace(logs, scope):
            yield cannot_recompute("The receipt in the logs does not list the trace.")
    elif trace is None:
        yield cannot_recompute("The attempt claims no training, and has no trace.")
    elif not is_affine(trace):
        yield cannot_recompute("The trace is not of a model that the validator knows.")
    elif not os.path.lexists(logs / layout.PAIRS):
        yield cannot_recompute(f"The attempt has no {layout.PAIRS} to recompute from.")
    elif not scope.allows("recomputed"):
        yield scope.not_wanted("recomputation", "recomputed")
    else:
        task = partial(recompute_affine, logs.absolute(), trace, scope)
        yield from worker.run(task, "recomputation", "recomputed", scope.time_limit)


def _receipt_lists_trace(logs: Path, scope: Scope) -> bool:
    try:
        return layout.trace_file(logs.resolve()) in open_run(logs, scope).outputs
    except SkillError:
        return False
