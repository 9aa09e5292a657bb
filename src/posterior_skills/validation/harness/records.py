"""Whether the result, the logs and the manifest of an attempt are well formed, and agree with its files."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, holds
from posterior_skills.contract.findings import Findings, guarded
from posterior_skills.errors import listing
from posterior_skills.io.strict_json import read_strict_json
from posterior_skills.validation.harness.claims import check_result
from posterior_skills.validation.harness.commands import check_commands, command_text
from posterior_skills.validation.harness.layout import (
    COMMAND_LOG,
    DATA_ITEM,
    INVOCATION_LOG,
    LOGS,
    MANIFEST,
    RESULT,
)
from posterior_skills.validation.runs.scope import Scope

_MAX_PATH_LENGTH = 1000


def check_records(attempt: Path, documents: Mapping[str, JsonObject], scope: Scope) -> Findings:
    """Check those of the required documents that could be read, which `documents` holds by file name."""
    listed = documents.get(RESULT, {}).get("commands")
    commands = [command_text(command) for command in listed] if isinstance(listed, list) else []
    if RESULT in documents:
        yield holds(
            "result_commands", commands and all(commands), "The result lists no commands that made it."
        )
        yield from guarded("metrics_numeric", check_result(documents[RESULT]))
        yield from guarded("result_artifacts", _check_result_artifacts(attempt, documents[RESULT]))
    if COMMAND_LOG in documents:
        yield from guarded("command_log", check_commands(documents[COMMAND_LOG], commands))
    if INVOCATION_LOG in documents:
        fault = next(_invocation_faults(attempt, documents[INVOCATION_LOG].get("invocations"), scope), "")
        yield holds("invocations", not fault, fault)
    if MANIFEST in documents:
        forbidden = documents[MANIFEST].get("forbidden_sources_detected")
        why = f"The manifest lists forbidden sources: {forbidden!r:.200}."
        yield holds("sources_allowed", not forbidden, why)


def check_data_item(attempt: Path) -> Iterator[Check]:
    """Check the item of data that a reduced training run must record."""
    item = read_strict_json(attempt / DATA_ITEM)
    names_its_files = item.get("resource_files") or item.get("source_files")
    why = "The data item is resource-derived, but lists no resource_files."
    yield holds("data_item", names_its_files or not item.get("is_resource_derived"), why)


def _check_result_artifacts(attempt: Path, result: JsonObject) -> Iterator[Check]:
    """A file that the result lists must be there, or deleting it would only lower the level."""
    if isinstance(listed := result.get("artifacts"), list):
        names = [name for name in listed if isinstance(name, str) and name.startswith("recovery/")]
        missing = [name for name in names if "*" not in name and not os.path.lexists(attempt / name)]
        why = f"The result lists {listing(missing, 3):.300}, which is missing."
        yield holds("result_artifacts", not missing, why)


def _invocation_faults(attempt: Path, invocations: Any, scope: Scope) -> Iterator[str]:
    if not isinstance(invocations, list) or not invocations:
        yield "The invocation log has no non-empty invocations list."
        return
    for number, invocation in enumerate(invocations, start=1):
        fields = invocation if isinstance(invocation, dict) else {}
        for key, synonym in (("module", "skill"), ("evidence", "kind")):
            if not (fields.get(key) or fields.get(synonym)):
                yield f"Invocation {number} has no {key} or {synonym}."
        for key in ("log", "artifact"):
            if fields.get(key) and not _is_artifact(fields[key], attempt, scope):
                yield f"The {key} of invocation {number}, {fields[key]!r:.120}, is no file that it made."


def _is_artifact(name: Any, attempt: Path, scope: Scope) -> bool:
    """Whether it names a file, or a folder of files in the attempt other than the standard ones."""
    if not isinstance(name, str) or not name.isprintable() or len(name) > _MAX_PATH_LENGTH:
        return False
    logs = attempt.resolve() / LOGS
    for base in (attempt, logs):
        path = (base / name).resolve()
        if path.is_file() and (scope.contains(path) or not scope.rooted):
            return True
        if path.is_dir() and scope.contains(path) and not logs.is_relative_to(path) and any(path.iterdir()):
            return True
    return False
