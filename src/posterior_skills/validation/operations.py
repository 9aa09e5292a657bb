"""The ``validate`` operation."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import LEVELS, Check, skipped
from posterior_skills.contract.findings import guarded
from posterior_skills.contract.operation import Operation, Outcome
from posterior_skills.contract.receipts import Run
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.files import anchored, confined
from posterior_skills.io.jsonio import inline_or_file
from posterior_skills.io.outputs import Outputs
from posterior_skills.io.schemas import check_schema
from posterior_skills.io.strict_json import read_strict_json
from posterior_skills.validation.checks.audit import Audit
from posterior_skills.validation.checks.quality import Gates
from posterior_skills.validation.checks.subjects import REPORT_NAME, Subject, find_subjects
from posterior_skills.validation.harness.attempts import check_attempt
from posterior_skills.validation.report import build_report, errors_for, warnings_for
from posterior_skills.validation.runs.pipelines import check_links
from posterior_skills.validation.runs.scope import Scope
from posterior_skills.validation.runs.stages import check_against_receipt, check_run, open_run
from posterior_skills.validation.runs.worker import Worker
from posterior_skills.validation.traces.consistency import examine_trace

_UNREADABLE = ("malformed_json", "too_large", "too_deep", "not_a_file", "unreadable_file")


def audit_targets(request: JsonObject, kind: str | None = None) -> tuple[list[Audit], str]:
    """The audits for a resolved request, and the level that they must reach. `kind` overrides the search."""
    policy = _policy(request)
    min_level = policy.get("min_level", LEVELS[0])
    if LEVELS.index(min_level) > LEVELS.index(request["max_level"]):
        message = f"min_level is {min_level}, but max_level is {request['max_level']}."
        raise InputError("invalid_request", message, "Lower the first, or leave the second out.")
    gates, roots = Gates.of(policy), _roots(request)
    audits = []
    for target in map(Path, dict.fromkeys(request["targets"])):
        subjects = [Subject(target, kind)] if kind else find_subjects(target)
        home = target if target.is_dir() else target.parent
        given = (home.resolve(), *roots, *(() if home is target else (target.resolve(),)))
        scope = Scope(given, bool(roots), request["max_level"], request["time_limit"])
        with Worker() as worker:
            audits += gates.applied(_audit_together(subjects, scope, worker), scope)
    return audits, min_level


def _roots(request: JsonObject) -> tuple[Path, ...]:
    if "root" in request and not Path(request["root"]).is_dir():
        raise InputError("file_not_found", f"The root {request['root']} is not a folder.", "Check the path.")
    return (Path(request["root"]).resolve(),) if "root" in request else ()


def _policy(request: JsonObject) -> JsonObject:
    """The policy file's demands, with the request's own over them."""
    policy, origin = inline_or_file(request.get("policy", {}), "policy")
    if "policy" in request:
        check_schema(policy, "validation-policy", origin)
    if "reference" in policy and isinstance(request["policy"], str):
        policy["reference"] = str(Path(origin).parent / policy["reference"])
    return dict(policy | request)


def _audit_together(subjects: Sequence[Subject], scope: Scope, worker: Worker) -> list[Audit]:
    """The subjects of one target. If it is a folder of runs, they must also fit together."""
    if len(subjects) == 1 and (subjects[0].kind != "run" or subjects[0].path.resolve() == scope.given[0]):
        return [_audit(subjects[0], scope, worker)]
    runs: dict[Path, Run] = {}
    for path in (path for path, kind in subjects if kind == "run"):
        with suppress(Exception):  # Its own audit reports this.
            runs[path] = open_run(path, scope)
    vouched = {path for run in runs.values() for path in run.outputs}
    subjects = [each for each in subjects if each.kind != "trace" or anchored(each.path) not in vouched]
    alone = [run.folder for run in runs.values()] == [scope.given[0]]
    links = {} if alone else check_links(runs, scope.given[0])
    return [_audit(subject, scope, worker, *filter(None, [links.get(subject.path)])) for subject in subjects]


def _audit(subject: Subject, scope: Scope, worker: Worker, *more: Check) -> Audit:
    def findings() -> Iterator[Check | Notice]:
        check = {"trace": _check_trace, "run": check_run, "attempt": check_attempt}[subject.kind]
        yield from check(subject.path, scope, worker)

    return Audit.of(*subject, [*guarded(subject.kind, findings()), *more])


def _check_trace(path: Path, scope: Scope, worker: Worker) -> list[Check | Notice]:
    with confined(scope.given):
        findings, _ = examine_trace(path)
    why = "A trace alone has no data to recompute from; give its run folder or attempt."
    return [*findings, *check_against_receipt(path, scope), skipped("recomputation", why, "recomputed")]


def _compute(request: JsonObject) -> Outcome[tuple[list[Audit], str]]:
    audits, min_level = audit_targets(request)
    first = audits[0].checks[0]
    named = list(map(Path, request["targets"])) == [audits[0].path]
    if named and first.name == "trace_json" and first.found in _UNREADABLE:
        read_strict_json(audits[0].path)  # The one file that was named is bad input, so this raises.
    return Outcome(
        build_report(audits, min_level),
        (audits, min_level),
        warnings_for(audits),
        errors_for(audits, min_level),
    )


def _write(product: tuple[list[Audit], str], request: JsonObject, outputs: Outputs) -> None:
    if outputs.folder:
        outputs.json(REPORT_NAME, {"schema_version": 1, **build_report(*product, whole=True)}, key="report")


VALIDATE = Operation("validate", dict, _compute, _write)
