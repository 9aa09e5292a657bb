"""The gate that benchmark harnesses call, with the arguments, keys and exit statuses that they expect."""

import argparse
import json
import os
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import LEVELS
from posterior_skills.contract.reply import refusal
from posterior_skills.contract.requests import resolve_request
from posterior_skills.errors import SkillError
from posterior_skills.io.files import recording
from posterior_skills.io.outputs import staged
from posterior_skills.validation.harness.attempts import PLAN, present
from posterior_skills.validation.operations import VALIDATE, audit_targets
from posterior_skills.validation.report import errors_of, warnings_for

ACCEPTED, REJECTED = 0, 2


def gate_report(attempt: Path, **options: str) -> JsonObject:
    """The verdict on an attempt. `options` are fields of a ``validate`` request."""
    attempt = Path(os.path.realpath(attempt.expanduser()))
    try:
        request = resolve_request({"targets": [str(attempt)], **options}, VALIDATE.input_schema)
        (audit,), min_level = audit_targets(request, "attempt")
        errors, warnings = tuple(errors_of(audit, min_level)), warnings_for([audit])
    except Exception as error:
        errors, warnings = refusal(None, error).errors, ()
    return {
        "schema_version": 1,
        "ok": not errors,
        "attempt_dir": str(attempt),
        "present": present(attempt),
        "errors": [f"{notice.code}: {notice.message}" for notice in errors],
        "warnings": [f"{notice.code}: {notice.message}" for notice in warnings],
    }


def main(argv: Sequence[str] | None = None) -> int:
    """Print the verdict, and return 0 if the attempt is accepted, else 2."""
    parser = argparse.ArgumentParser(description="Check that a recovery attempt did what it claims.")
    parser.add_argument("attempt_dir", type=Path, help="the folder that holds recovery/")
    parser.add_argument("--output", metavar="FILE", help="also write the verdict to this file")
    parser.add_argument("--min-level", choices=LEVELS, help="reject an attempt that reaches a lower level")
    parser.add_argument("--policy", metavar="FILE", help="a JSON file of quality gates")
    arguments = vars(parser.parse_args(argv))
    attempt, output = arguments.pop("attempt_dir"), arguments.pop("output")
    with recording() if output else nullcontext(dict[Path, str]()) as evidence:
        report = gate_report(attempt, **{name: value for name, value in arguments.items() if value})
    if output:
        try:
            with staged(inputs=[*evidence, attempt / PLAN]) as outputs:
                outputs.write(Path(output).expanduser(), f"{json.dumps(report, indent=2)}\n".encode())
        except SkillError as error:
            report |= {"ok": False, "errors": [*report["errors"], f"{error.code}: {error}"]}
    print(json.dumps(report, indent=2))
    return ACCEPTED if report["ok"] else REJECTED
