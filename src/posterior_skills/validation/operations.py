"""The ``validate`` operation."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, NamedTuple

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import LEVELS
from posterior_skills.contract.operation import Operation, Outcome
from posterior_skills.errors import InputError
from posterior_skills.io.jsonio import inline_or_file
from posterior_skills.io.outputs import Outputs
from posterior_skills.io.schemas import check_schema
from posterior_skills.io.strict_json import read_strict_json
from posterior_skills.validation.checks.audit import Audit
from posterior_skills.validation.checks.c2st import C2stGate
from posterior_skills.validation.checks.quality import Gates
from posterior_skills.validation.checks.subjects import REPORT_NAME, Subject, find_subjects
from posterior_skills.validation.checks.targets import audit_subjects
from posterior_skills.validation.report import build_report, errors_for, warnings_for
from posterior_skills.validation.runs.scope import Scope

_UNREADABLE_FILE_CODES = ("malformed_json", "too_large", "too_deep", "not_a_file", "unreadable_file")


@dataclass(frozen=True, kw_only=True)
class ValidateRequest:
    """The fields of ``validate.input.json``. A demand that is None is left to the policy."""

    targets: Sequence[str]
    min_level: str | None = None
    max_level: str = "replayed"
    time_limit: float = 120
    root: str | None = None
    require_change: bool | None = None
    require_lower_loss: bool | None = None
    min_trust: str | None = None
    max_c2st: float | None = None
    reference: Any = None
    policy: str | JsonObject | None = None
    out: str | None = None


@dataclass(frozen=True, kw_only=True)
class _Policy:
    """The fields of ``validation-policy.json``, each of which a request can override."""

    min_level: str = "consistent"
    require_change: bool = False
    require_lower_loss: bool = False
    min_trust: str | None = None
    max_c2st: float | None = None
    reference: Any = None


class Validation(NamedTuple):
    """The audit of each subject, and the level that each must reach."""

    audits: list[Audit]
    min_level: str


def audit_targets(
    request: ValidateRequest, subjects_of: Callable[[Path], list[Subject]] = find_subjects
) -> Validation:
    """Check, and judge the quality of, what each target of a request holds."""
    policy = _policy(request)
    if LEVELS.index(policy.min_level) > LEVELS.index(request.max_level):
        message = f"min_level is {policy.min_level}, but max_level is {request.max_level}."
        raise InputError("invalid_request", message, "Lower the first, or leave the second out.")
    if request.root is not None and not Path(request.root).is_dir():
        raise InputError("file_not_found", f"The root {request.root} is not a folder.", "Check the path.")
    gates = _gates(policy)
    audits = []
    for target in map(Path, dict.fromkeys(request.targets)):
        subjects = subjects_of(target)
        scope = _scope(target, request)
        audits += gates.applied(audit_subjects(subjects, scope), scope)
    return Validation(audits, policy.min_level)


def _policy(request: ValidateRequest) -> _Policy:
    """The policy's demands, with the request's own over them."""
    stated: JsonObject = {}
    if request.policy is not None:
        stated, origin = inline_or_file(request.policy, "policy")
        check_schema(stated, "validation-policy", origin)
        if isinstance(request.policy, str) and "reference" in stated:
            stated["reference"] = str(Path(request.policy).parent / stated["reference"])
    demands = {}
    for field in fields(_Policy):
        requested = getattr(request, field.name)
        demands[field.name] = stated.get(field.name, field.default) if requested is None else requested
    return _Policy(**demands)


def _gates(policy: _Policy) -> Gates:
    if (policy.max_c2st is None) != (policy.reference is None):
        hint = "Give both, as in --reference draws.npy --max-c2st 0.6."
        raise InputError("invalid_request", "max_c2st and reference go together.", hint)
    c2st = None if policy.max_c2st is None else C2stGate.of(policy.reference, policy.max_c2st)
    return Gates(policy.require_change, policy.require_lower_loss, policy.min_trust, c2st)


def _scope(target: Path, request: ValidateRequest) -> Scope:
    # A file is named besides its folder, since it may be a link to somewhere else.
    given = [target] if target.is_dir() else [target.parent, target]
    if request.root is not None:
        given.append(Path(request.root))
    return Scope(
        given=tuple(path.resolve() for path in given),
        rooted=request.root is not None,
        max_level=request.max_level,
        time_limit=request.time_limit,
    )


def _compute(request: ValidateRequest) -> Outcome[Validation]:
    validation = audit_targets(request)
    audits, min_level = validation
    if len(request.targets) == 1 and Path(request.targets[0]) == audits[0].path:
        _refuse_unreadable_trace(audits[0])
    return Outcome(
        build_report(audits, min_level), validation, warnings_for(audits), errors_for(audits, min_level)
    )


def _refuse_unreadable_trace(audit: Audit) -> None:
    """If the one file that was named cannot be read, that is bad input and not a failed validation."""
    first = audit.checks[0]
    if first.name == "trace_json" and first.found in _UNREADABLE_FILE_CODES:
        read_strict_json(audit.path)  # It raises the error again.


def _write(validation: Validation, request: ValidateRequest, outputs: Outputs) -> None:
    if outputs.folder:
        report = build_report(validation.audits, validation.min_level, whole=True)
        outputs.json(REPORT_NAME, {"schema_version": 1, **report}, key="report")


VALIDATE = Operation("validate", ValidateRequest, _compute, _write)
