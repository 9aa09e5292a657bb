"""Audits as a reply: the verdict first, then what failed, then the rest."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import LEVELS, Check
from posterior_skills.errors import Notice
from posterior_skills.io.jsonio import plain
from posterior_skills.validation.checks.audit import Audit

MAX_DETAILED_SUBJECTS = 20
_MAX_VALUE_LENGTH = 120
_STATUSES = ("failed", "skipped", "passed")  # In the order of the report.
_DISHONEST_HINT = "Do not use its results. Repeat the run, and leave what it writes as it is."
_QUALITY_HINT = "This judges quality, not honesty. Improve the run, or relax the gate."
_MEANINGS = {
    None: "Nothing is established.",
    "consistent": "The records agree with each other. A self-consistent invention would pass too.",
    "recomputed": "The numbers follow from the stored model and data. How the model came about is not shown.",
    "replayed": "The inputs give these results. That they are real, or the results good, is not shown.",
}


def build_report(audits: Sequence[Audit], min_level: str, *, whole: bool = False) -> JsonObject:
    """The result. Unless `whole`, it leaves out what is in order when the subjects are many."""
    counts = Counter(audit.level for audit in audits)
    lowest_level = next(level for level in (None, *LEVELS) if counts[level])
    subjects = [_subject_json(audit, min_level) for audit in audits]
    rejected = [subject for subject in subjects if not subject["ok"]]
    accepted = [subject for subject in subjects if subject["ok"]]
    gates = [(audit.path, gate) for audit in audits for gate in audit.gates]
    checks = [(audit.path, check) for audit in audits for check in audit.checks]
    quality_ok = all(gate.status == "passed" for _, gate in gates) if gates else None
    if len(audits) > MAX_DETAILED_SUBJECTS and not whole:
        checks = [(path, check) for path, check in checks if check.status == "failed"]
        gates = [(path, gate) for path, gate in gates if gate.status != "passed"]
    return {
        "level": lowest_level,
        "meaning": _MEANINGS[lowest_level],
        "honest": all(audit.honest for audit in audits),
        "quality_ok": quality_ok,
        "n_checked": len(audits),
        "n_failed": len(rejected),
        "levels": {level: counts[level] for level in LEVELS},
        "failed": [subject["path"] for subject in rejected],
        "runs": rejected + accepted,
        "checks": _checks_json(checks, with_path=len(audits) > 1, with_level=True),
        "gates": _checks_json(gates, with_path=len(audits) > 1, with_level=False),
    }


def _subject_json(audit: Audit, min_level: str) -> JsonObject:
    return {
        "path": str(audit.path),
        "kind": audit.kind,
        "ok": not list(_errors_of(audit, min_level)),
        "honest": audit.honest,
        "level": audit.level,
    }


def _checks_json(
    checks: Sequence[tuple[Path, Check]], *, with_path: bool, with_level: bool
) -> list[JsonObject]:
    records = []
    for path, check in checks:
        fields = {
            "path": str(path) if with_path else None,
            "name": check.name,
            "level": check.level if with_level else None,
            "status": check.status,
            "claimed": _shortened(check.claimed),
            "found": _shortened(check.found),
            "detail": check.detail or None,
        }
        records.append({key: value for key, value in fields.items() if value is not None})
    return sorted(records, key=lambda record: _STATUSES.index(record["status"]))


def _shortened(value: Any) -> Any:
    value = plain(value)
    text = repr(value)
    return value if len(text) <= _MAX_VALUE_LENGTH else text[:_MAX_VALUE_LENGTH] + "..."


def errors_for(audits: Sequence[Audit], min_level: str) -> tuple[Notice, ...]:
    """Every error of one subject, or the first of each among several."""
    if len(audits) == 1:
        return tuple(_errors_of(audits[0], min_level))
    errors = []
    for audit in audits:
        if error := next(_errors_of(audit, min_level), None):
            errors.append(error._replace(message=f"{audit.path}: {error.message}"))
    return tuple(errors)


def _errors_of(audit: Audit, min_level: str) -> Iterator[Notice]:
    """Why a subject is not accepted."""
    if not audit.honest:
        for check in audit.checks:
            if check.status == "failed":
                yield Notice(check.name, check.detail, _DISHONEST_HINT)
        return
    if not audit.reaches(min_level):
        message = f"It reached {audit.level or 'no level'}, not {min_level}. {audit.why_no_higher()}".rstrip()
        yield Notice("level_too_low", message, "Supply what the skipped checks need, or lower --min-level.")
    for gate in audit.gates:
        if gate.status != "passed":
            yield Notice(f"quality_{gate.name}", gate.detail, _QUALITY_HINT)


def warnings_for(audits: Sequence[Audit]) -> tuple[Notice, ...]:
    """One warning of each code, which among several subjects says how many it concerns."""
    first_of: dict[str, Notice] = {}
    paths_of: dict[str, list[Path]] = defaultdict(list)
    for audit in audits:
        for warning in (*audit.warnings, *_level_warning(audit)):
            first_of.setdefault(warning.code, warning)
            paths_of[warning.code].append(audit.path)
    if len(audits) == 1:
        return tuple(first_of.values())
    return tuple(_concerning(paths_of[code], warning) for code, warning in first_of.items())


def _concerning(paths: Sequence[Path], warning: Notice) -> Notice:
    others = f" and {len(paths) - 1} more" if len(paths) > 1 else ""
    return warning._replace(message=f"{paths[0]}{others}: {warning.message}")


def _level_warning(audit: Audit) -> Iterator[Notice]:
    if audit.level in ("consistent", "recomputed"):
        message = f"{_MEANINGS[audit.level]} {audit.why_no_higher()}".rstrip()
        hint = "Say which level was reached. To insist on a higher one, give --min-level."
        yield Notice(f"only_{audit.level}", message, hint)
