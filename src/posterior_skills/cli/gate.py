"""The gate that benchmark harnesses call, with the arguments, keys and exit statuses that they expect."""

import argparse
import json
import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import LEVELS
from posterior_skills.contract.reply import refusal
from posterior_skills.errors import Notice, SkillError
from posterior_skills.io.files import recording
from posterior_skills.io.outputs import staged
from posterior_skills.validation.checks.subjects import Subject
from posterior_skills.validation.harness import layout
from posterior_skills.validation.operations import ValidateRequest, audit_targets
from posterior_skills.validation.report import errors_for, warnings_for

ACCEPTED, REJECTED = 0, 2


def main(argv: Sequence[str] | None = None) -> int:
    """Print the verdict, and return 0 if the attempt is accepted, else 2."""
    arguments = _parser().parse_args(argv)
    attempt = Path(os.path.realpath(arguments.attempt_dir.expanduser()))
    if arguments.output is None:
        verdict = _verdict(attempt, arguments.min_level, arguments.policy)
    else:
        with recording() as files_read:
            verdict = _verdict(attempt, arguments.min_level, arguments.policy)
        # No evidence may be overwritten, not even the plan, which is never read, or the pairs and the
        # samples, whose reading goes unrecorded if their check runs out of time.
        logs = attempt / layout.LOGS
        protected = [*files_read, attempt / layout.PLAN, logs / layout.PAIRS, logs / layout.SAMPLES]
        try:
            with staged(inputs=protected) as outputs:
                outputs.write(arguments.output.expanduser(), f"{json.dumps(verdict, indent=2)}\n".encode())
        except SkillError as error:
            verdict["ok"] = False
            verdict["errors"].append(f"{error.code}: {error}")
    print(json.dumps(verdict, indent=2))
    return ACCEPTED if verdict["ok"] else REJECTED


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description="Check that a recovery attempt did what it claims.")
    parser.add_argument("attempt_dir", type=Path, help="the folder that holds recovery/")
    parser.add_argument("--output", type=Path, metavar="FILE", help="also write the verdict to this file")
    parser.add_argument("--min-level", choices=LEVELS, help="reject an attempt that reaches a lower level")
    parser.add_argument("--policy", metavar="FILE", help="a JSON file of quality gates")
    return parser


def _verdict(attempt: Path, min_level: str | None, policy: str | None) -> JsonObject:
    request = ValidateRequest(targets=[str(attempt)], min_level=min_level, policy=policy)
    try:
        # The folder is an attempt whatever it holds, so that an empty one is told which files it lacks.
        validation = audit_targets(request, lambda folder: [Subject(folder, "attempt")])
        errors = errors_for(validation.audits, validation.min_level)
        warnings = warnings_for(validation.audits)
    except Exception as error:
        errors, warnings = refusal(None, error).errors, ()
    return {
        "schema_version": 1,
        "ok": not errors,
        "attempt_dir": str(attempt),
        "present": layout.required_files_present(attempt),
        "errors": _as_lines(errors),
        "warnings": _as_lines(warnings),
    }


def _as_lines(notices: Iterable[Notice]) -> list[str]:
    return [f"{notice.code}: {notice.message}" for notice in notices]
