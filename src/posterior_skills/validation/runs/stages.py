"""The stages of checking a run folder. Each runs only if those before it hold."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from posterior_skills.contract.checks import Check, passed, skipped
from posterior_skills.contract.findings import Finding, Findings, any_failed, guarded
from posterior_skills.contract.operation import AnyOperation
from posterior_skills.contract.receipts import RECEIPT_NAME, Run, read_receipt
from posterior_skills.contract.requests import resolve_request
from posterior_skills.errors import InputError, Notice, SkillError, listing
from posterior_skills.io.files import anchored, confined
from posterior_skills.io.schemas import check_schema
from posterior_skills.io.strict_json import read_strict_json
from posterior_skills.validation.runs.access import access_for
from posterior_skills.validation.runs.documents import check_documents
from posterior_skills.validation.runs.hashes import check_hashes, files_match
from posterior_skills.validation.runs.recomputation import operation_of, recompute
from posterior_skills.validation.runs.releases import is_other_release, release_warnings, unreadable
from posterior_skills.validation.runs.scope import Scope


def open_run(folder: Path, scope: Scope) -> Run:
    """The run that a receipt claims."""
    with confined(scope.given):
        read_strict_json(folder / RECEIPT_NAME)  # It refuses a file that would be costly to read.
        return read_receipt(folder)


def check_run(folder: Path, scope: Scope) -> list[Finding]:
    """Every finding about a run folder."""
    deadline = time.monotonic() + scope.time_limit
    run = None
    try:
        run = open_run(folder, scope)
        operation = operation_of(run)
        _require_schemas(run, operation)
        run = run.located(operation.input_schema)
        access = access_for(run, operation.input_schema, scope)
    except Exception as error:
        return [unreadable("receipt", error, run)]
    findings: list[Finding] = [passed("receipt", f"A run of {run.operation}.")]
    with confined(access.readable):
        findings += guarded("hashes", _check_kept_files(run, operation, scope), "recomputed")
    with confined(scope.given):
        findings += guarded("documents", check_documents(run))
    findings += [*release_warnings(run), *_unlisted_files(run)]
    if not any_failed(findings):
        findings += recompute(run, scope, access, deadline)
    return findings


def check_against_receipt(path: Path, scope: Scope) -> Iterator[Check]:
    """Check one file's hash, if a receipt beside it lists it."""
    if not os.path.lexists(path.parent / RECEIPT_NAME):
        return
    try:
        sha256 = open_run(path.parent, scope).outputs.get(anchored(path))
    except SkillError:  # It may be another program's receipt.
        return
    if sha256:
        yield files_match("output_hashes", {path: sha256})


def _check_kept_files(run: Run, operation: AnyOperation, scope: Scope) -> Findings:
    """Check the hashes, apart from those of files that the operation's later runs have pruned."""
    pruned = set(operation.pruned(run))
    inputs = {path: sha256 for path, sha256 in run.inputs.items() if path not in pruned}
    outputs = {path: sha256 for path, sha256 in run.outputs.items() if path not in pruned}
    yield from check_hashes(run._replace(inputs=inputs, outputs=outputs), scope.time_limit)
    if pruned:
        why = f"Later runs have pruned {len(pruned)} of the files that this one read or wrote."
        yield skipped("pruned_files", why, "recomputed")
        hint = "Validate a run while it is recent, or keep more of them with --keep-steps."
        yield Notice("run_pruned", f"{why} It cannot be replayed, which is no sign of forgery.", hint)


def _require_schemas(run: Run, operation: AnyOperation) -> None:
    if resolve_request(run.request, operation.input_schema).get("out") != ".":
        message = "The receipt's request writes to another folder."
        raise InputError("invalid_document", message, "Run it again.")
    if not is_other_release(run):  # The fields of a result change between releases.
        check_schema(run.result, operation.output_schema, "The receipt's result")


def _unlisted_files(run: Run) -> Findings:
    listed = run.listed_files()
    if names := sorted(path.name for path in run.folder.iterdir() if path not in listed and path.is_file()):
        message = f"The receipt does not vouch for {listing(names, most=4)} beside it."
        yield Notice("unlisted_files", message, "Do not take them for results of this run.")
