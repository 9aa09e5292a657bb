"""Checking the folder that a benchmark harness leaves of a recovery attempt."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, holds, skipped
from posterior_skills.contract.findings import Findings, any_failed, failed_on, guarded
from posterior_skills.contract.receipts import RECEIPT_NAME
from posterior_skills.errors import Notice, SkillError, listing
from posterior_skills.io.files import confined
from posterior_skills.io.strict_json import read_strict_json
from posterior_skills.validation.harness.affine import check_affine
from posterior_skills.validation.harness.claims import (
    FULL,
    REDUCED,
    STEP,
    check_against_trace,
    check_result,
    section,
    trace_metrics,
)
from posterior_skills.validation.harness.commands import check_commands, command_text
from posterior_skills.validation.harness.metrics import check_sample_metrics
from posterior_skills.validation.runs.scope import Scope
from posterior_skills.validation.runs.stages import check_run, open_run
from posterior_skills.validation.runs.worker import Worker
from posterior_skills.validation.traces.consistency import FLAG, TRACE_NAMES, Trace, examine_trace

LOGS = "recovery/logs"
PLAN, COMMANDS, INVOCATIONS, RESULT, MANIFEST = REQUIRED = (
    "recovery/experiment_plan.md",
    f"{LOGS}/experiment_command_log.json",
    f"{LOGS}/generated_skill_invocations.json",
    "recovery/recovery_result.json",
    "recovery/source_manifest.json",
)
DATA_ITEM = f"{LOGS}/generated_data_item.json"


def present(attempt: Path) -> list[str]:
    """The required files that are there."""
    return [name for name in REQUIRED if os.path.isfile(attempt / name)]  # noqa: PTH113 (it never raises)


def trace_file(logs: Path) -> Path | None:
    """The trace in a folder, under either of its names."""
    return next((logs / name for name in TRACE_NAMES if os.path.lexists(logs / name)), None)


def check_attempt(attempt: Path, scope: Scope, worker: Worker) -> list[Check | Notice]:
    """Every finding about an attempt."""
    there = present(attempt)
    missing = [
        Check("required_files", "failed", f"{name} is missing.") for name in REQUIRED if name not in there
    ]
    findings: list[Check | Notice] = [*missing] or [Check("required_files", "passed")]
    documents = {}
    with confined(scope.given):
        for name in (name for name in there if name != PLAN):
            try:
                documents[name] = read_strict_json(attempt / name)
            except SkillError as error:
                findings.append(failed_on(f"{Path(name).stem}_json", error))
        findings += _records(attempt, documents, scope)
        result = documents.get(RESULT, {})
        about_training, trace = _training(attempt, result)
        findings += about_training
        if not any_failed(findings):
            findings += _recompute(attempt / LOGS, result, trace, scope, worker)
    return findings


def _records(attempt: Path, documents: dict[str, JsonObject], scope: Scope) -> Findings:
    listed = documents.get(RESULT, {}).get("commands")
    claimed = list(map(command_text, listed)) if isinstance(listed, list) else []
    if RESULT in documents:
        yield holds("result_commands", claimed and all(claimed), "The result lists no commands that made it.")
        yield from guarded("metrics_numeric", check_result(documents[RESULT]))
        yield from guarded("result_artifacts", _result_artifacts(attempt, documents[RESULT]))
    if COMMANDS in documents:
        yield from guarded("command_log", check_commands(documents[COMMANDS], claimed))
    if INVOCATIONS in documents:
        fault = next(_invocation_faults(attempt, documents[INVOCATIONS].get("invocations"), scope), "")
        yield holds("invocations", not fault, fault)
    if MANIFEST in documents:
        forbidden = documents[MANIFEST].get("forbidden_sources_detected")
        yield holds(
            "sources_allowed", not forbidden, f"The manifest lists forbidden sources: {forbidden!r:.200}."
        )


def _result_artifacts(attempt: Path, result: JsonObject) -> Iterator[Check]:
    """Evidence that the result lists must be there, or deleting it would only lower the level."""
    if isinstance(listed := result.get("artifacts"), list):
        names = [name for name in listed if isinstance(name, str) and name.startswith("recovery/")]
        gone = [name for name in names if "*" not in name and not os.path.lexists(attempt / name)]
        yield holds(
            "result_artifacts", not gone, f"The result lists {listing(gone, 3):.300}, which is missing."
        )


def _invocation_faults(attempt: Path, invocations: Any, scope: Scope) -> Iterator[str]:
    if not isinstance(invocations, list) or not invocations:
        yield "The invocation log has no non-empty invocations list."
        return
    for number, entry in enumerate(invocations, start=1):
        entry = entry if isinstance(entry, dict) else {}
        for first, second in (("module", "skill"), ("evidence", "kind")):
            if not (entry.get(first) or entry.get(second)):
                yield f"Invocation {number} has no {first} or {second}."
        for key in ("log", "artifact"):
            if entry.get(key) and not _is_artifact(entry[key], attempt, scope):
                yield f"The {key} of invocation {number}, {entry[key]!r:.120}, is no file of its making."


def _is_artifact(name: Any, attempt: Path, scope: Scope) -> bool:
    """A file, or a folder of files within the attempt other than those that every attempt has."""
    if not isinstance(name, str) or not name.isprintable() or len(name) > 1000:
        return False
    logs = attempt.resolve() / LOGS
    for path in ((base / name).resolve() for base in (attempt, logs)):
        if path.is_file() and (scope.contains(path) or not scope.rooted):
            return True
        if path.is_dir() and scope.contains(path) and not logs.is_relative_to(path) and any(path.iterdir()):
            return True
    return False


def _training(attempt: Path, result: JsonObject) -> tuple[list[Check | Notice], Trace | None]:
    flags = section(result, "mechanism_checks")
    claims = [name for name in (REDUCED, STEP, FULL, FLAG) if flags.get(name) is True]
    findings = list(guarded("data_item", _data_item(attempt))) if REDUCED in claims else []
    path = trace_file(attempt / LOGS)
    if path is None or not (claims or path.name == TRACE_NAMES[0]):
        why = f"{listing(claims)} is true, but {LOGS}/{TRACE_NAMES[0]} is missing."
        return [*findings, holds("training_has_trace", not claims, why)], None
    about_trace, trace = examine_trace(path)
    against = guarded("metric_matches", check_against_trace(result, trace)) if trace else ()
    return [*findings, *about_trace, *against], trace


def _data_item(attempt: Path) -> Iterator[Check]:
    item = read_strict_json(attempt / DATA_ITEM)
    sourced = not item.get("is_resource_derived") or item.get("resource_files") or item.get("source_files")
    yield holds("data_item", sourced, "The data item is resource-derived, but lists no resource_files.")


def _recompute(logs: Path, result: JsonObject, trace: Trace | None, scope: Scope, worker: Worker) -> Findings:
    if os.path.lexists(logs / RECEIPT_NAME):
        yield from check_run(logs, scope, worker)
        if trace and not _vouched(logs, scope):
            yield skipped("recomputation", "The receipt in the logs does not list the trace.", "recomputed")
    elif trace:
        yield from check_affine(logs, trace, scope, worker)
    else:
        yield skipped("recomputation", "The attempt claims no training, and has no trace.", "recomputed")
    confirmed = set(trace_metrics(trace) if trace else ())
    yield from guarded("metric_matches", check_sample_metrics(logs, result, confirmed), "recomputed")


def _vouched(logs: Path, scope: Scope) -> bool:
    try:
        return trace_file(logs.resolve()) in open_run(logs, scope).outputs
    except SkillError:
        return False
