"""Checking a run of any skill from its receipt."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

from posterior_skills.contract.checks import Check, equal, holds, skipped
from posterior_skills.contract.operation import AnyOperation
from posterior_skills.contract.receipts import RECEIPT_NAME, Run, read_receipt
from posterior_skills.contract.registry import find_operation
from posterior_skills.contract.requests import resolve_request
from posterior_skills.errors import InputError, Notice, SkillError, listing
from posterior_skills.io.documents import FILE_NAME, posterior_from_json
from posterior_skills.io.files import anchored, confined, reading, recording
from posterior_skills.io.schemas import check_schema
from posterior_skills.validation.audit import Findings, Scope, any_failed, failure, guarded
from posterior_skills.validation.limits import read_evidence, within
from posterior_skills.validation.privacy import WITHHELD, Access, access_for, discreet
from posterior_skills.validation.replay import replay
from posterior_skills.validation.traces import FLAG, TRACE_NAMES, examine_trace
from posterior_skills.version import __version__

_HASHED_PER_SECOND = 200e6


def open_run(folder: Path, scope: Scope) -> Run:
    """The run that a receipt claims, read within the limits."""
    with confined(scope.given):
        read_evidence(folder / RECEIPT_NAME)
        return read_receipt(folder)


def check_run(folder: Path, scope: Scope) -> list[Check | Notice]:
    """Every finding about a run folder. A stage runs only if those before it hold."""
    deadline = time.monotonic() + scope.seconds
    try:
        operation, run = _declared(open_run(folder, scope))
        access = access_for(run, operation.input_schema, scope)
    except Exception as error:
        return [failure("receipt", error)]
    findings: list[Check | Notice] = [Check("receipt", "passed", f"A run of {run.operation}.")]
    with confined(access.readable):
        findings += guarded("hashes", _hashes(run, scope), "recomputed")
    with confined(scope.given):
        findings += guarded("documents", _documents(run))
    findings += _caveats(run)
    if not any_failed(findings):
        findings += _recompute(operation, run, scope, access, deadline)
    return findings


def check_listed(path: Path, scope: Scope) -> Iterator[Check]:
    """Check one file against the receipt beside it, if there is one that lists it."""
    if not os.path.lexists(path.parent / RECEIPT_NAME):
        return
    try:
        listed = open_run(path.parent, scope).outputs.get(anchored(path))
    except SkillError:  # It may be another program's.
        return
    if listed:
        fault = next(_faults({path: listed}), "")
        yield holds("output_hashes", not fault, fault, "recomputed")


def _declared(run: Run) -> tuple[AnyOperation, Run]:
    operation = find_operation(run.operation) if run.operation != "validate" else None
    if operation is None:
        message = f"The receipt is of {run.operation!r:.60}, which is no operation that can be checked."
        raise InputError("unknown_operation", message, "Validate the runs themselves.")
    if resolve_request(run.request, operation.input_schema).get("out") != ".":
        raise InputError(
            "invalid_document", "The receipt's request writes to another folder.", "Run it again."
        )
    check_schema(run.result, operation.output_schema, "The receipt's result")
    return operation, run.located(operation.input_schema)


def _hashes(run: Run, scope: Scope) -> Iterator[Check]:
    size = sum(path.stat().st_size for path in (*run.inputs, *run.outputs) if path.is_file())
    if size > _HASHED_PER_SECOND * max(scope.seconds, 1):
        why = f"The receipt names {size / 1e9:.3g} GB, too much to hash within --time-limit."
        yield Check("hashes", "failed", why, "recomputed")
        return
    for name, files in (("input_hashes", run.inputs), ("output_hashes", run.outputs)):
        faults = list(islice(_faults(files), 4))
        detail = " ".join(faults[:3]) + " More files fail too." * (len(faults) > 3)
        status = "failed" if faults else "passed"
        yield Check(name, status, detail or f"Files that match: {len(files)}.", "recomputed")


def _faults(files: Mapping[Path, str]) -> Iterator[str]:
    for path, sha256 in files.items():
        try:
            with reading(path, sha256):
                pass
        except SkillError as error:
            yield error.message


def _documents(run: Run) -> Findings:
    """The documents that every skill shares are valid, and say what the result says."""
    for name in TRACE_NAMES:
        if run.folder / name in run.outputs:
            findings, trace = examine_trace(run.folder / name)
            yield from findings
            for key in ("loss_before", "loss_after", "steps", FLAG):
                if trace and key in run.result:
                    yield _same(key, run.result[key], trace.fields.get(key), "the trace")
    if (path := run.folder / FILE_NAME) in run.outputs:
        document = read_evidence(path)
        posterior_from_json(document, str(path), run.folder)
        yield Check("posterior_document", "passed")
        if "trust" in run.result and "trust" in document:
            yield _same("trust", run.result["trust"], document["trust"], FILE_NAME)


def _same(key: str, claimed: object, found: object, holder: str) -> Check:
    check = equal(f"result_{key}", claimed, found)
    why = f"The receipt says that {key} is {claimed!r:.60}, and {holder} that it is {found!r:.60}."
    return check._replace(detail=why) if check.status == "failed" else check


def _caveats(run: Run) -> Iterator[Notice]:
    if run.version != __version__:
        message = f"The run is of release {run.version!r:.40}, and is checked with {__version__}."
        yield Notice("other_version", message, "If a replay differs, validate with that release.")
    listed = {*run.inputs, *run.outputs, run.folder / RECEIPT_NAME}
    if strays := sorted(path.name for path in run.folder.iterdir() if path not in listed and path.is_file()):
        message = f"The receipt does not vouch for {listing(strays, most=4)} beside it."
        yield Notice("unlisted_files", message, "Do not take them for results of this run.")


def _recompute(operation: AnyOperation, run: Run, scope: Scope, access: Access, deadline: float) -> Findings:
    def limited(name: str, level: str, findings: Iterable[Check | Notice]) -> list[Check | Notice]:
        if not scope.tries(level):
            return [skipped(name, f"--max-level is {scope.max_level}.", level)]
        return within(deadline - time.monotonic(), name, level, _contained(name, level, findings, access))

    own = limited("recomputation", "recomputed", _own_checks(operation, run, access))
    yield from own
    checks = [check for check in own if isinstance(check, Check)]
    if any_failed(checks):
        return
    vetoed = any(check.level == "replayed" and check.status == "skipped" for check in checks)
    # Where an operation has no shorter way, recomputing is replaying.
    level = "replayed" if any(check.level == "recomputed" for check in checks) else "recomputed"
    if not vetoed:
        yield from limited("replay", level, replay(operation, run, scope, access))
    elif level == "recomputed":
        yield skipped("recomputation", f"{run.operation} can be checked only by a replay.", level)


def _own_checks(operation: AnyOperation, run: Run, access: Access) -> Findings:
    with confined(access.readable), recording() as read:
        yield from discreet(operation.checks(run), access.private)
    listed = {*run.inputs, *run.outputs, run.folder / RECEIPT_NAME}
    own = [path for path in read if path.parent == run.folder or path in access.named]
    if dropped := [path.name for path in own if path not in listed]:
        why = f"The run rests on {listing(dropped)}, which its receipt does not list."
        yield Check("evidence_listed", "failed", why, "recomputed")


def _contained(name: str, level: str, findings: Iterable[Check | Notice], access: Access) -> Findings:
    """As `guarded`. A reader's complaint can quote the file, so of a private one only its code is told."""

    def unquoted() -> Findings:
        try:
            yield from findings
        except Exception as error:
            if not access.private or isinstance(error, ModuleNotFoundError):
                raise
            code = error.code if isinstance(error, SkillError) else type(error).__name__
            raise InputError(code, f"The {name} stopped with the error {code}. {WITHHELD}", "") from None

    return guarded(name, unquoted(), level)
