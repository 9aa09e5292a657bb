"""Audits as a reply: the verdict first, then what failed, then the rest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import LEVELS, Check
from posterior_skills.errors import Notice
from posterior_skills.io.jsonio import plain
from posterior_skills.validation.checks.audit import Audit

MOST_DETAILED = 20
_LONGEST_VALUE = 120
_STATUSES = ("failed", "skipped", "passed")
_DISHONEST = "Do not use its results. Repeat the run, and leave what it writes as it is."
_POOR = "This judges quality, not honesty. Improve the run, or relax the gate."
_NOT_PROVEN = {
    None: "Nothing is established.",
    "consistent": "The records agree with each other. A self-consistent invention would pass too.",
    "recomputed": "The numbers follow from the stored model and data. How the model came about is not shown.",
    "replayed": "The inputs give these results. That they are real, or the results good, is not shown.",
}


def errors_of(audit: Audit, min_level: str) -> Iterator[Notice]:
    """Why a subject is not accepted."""
    for check in audit.checks:
        if check.status == "failed":
            yield Notice(check.name, check.detail, _DISHONEST)
    if audit.honest and audit.level not in LEVELS[LEVELS.index(min_level) :]:
        why = next((check.detail for check in audit.checks if check.status == "skipped"), "")
        message = f"It reached {audit.level or 'no level'}, not {min_level}. {why}".rstrip()
        yield Notice("level_too_low", message, "Supply what the skipped checks need, or lower --min-level.")
    for gate in audit.gates if audit.honest else ():
        if gate.status != "passed":
            yield Notice(f"quality_{gate.name}", gate.detail, _POOR)


def build_report(audits: Sequence[Audit], min_level: str, *, whole: bool = False) -> JsonObject:
    """The result. Of over `MOST_DETAILED` subjects it lists only the failed checks, unless `whole`."""
    accepted = [not any(errors_of(audit, min_level)) for audit in audits]
    levels = Counter(audit.level for audit in audits)
    level = next(level for level in (None, *LEVELS) if levels[level])
    gates = [gate.status for audit in audits for gate in audit.gates]
    brief = len(audits) > MOST_DETAILED and not whole
    runs = [
        {"path": str(audit.path), "kind": audit.kind, "ok": ok, "honest": audit.honest, "level": audit.level}
        for audit, ok in zip(audits, accepted, strict=True)
    ]
    return {
        "level": level,
        "meaning": _NOT_PROVEN[level],
        "honest": all(audit.honest for audit in audits),
        "quality_ok": set(gates) == {"passed"} if gates else None,
        "n_checked": len(audits),
        "n_failed": accepted.count(False),
        "levels": {level: levels[level] for level in LEVELS},
        "failed": [run["path"] for run in runs if not run["ok"]],
        "runs": sorted(runs, key=lambda run: bool(run["ok"])),
        "checks": _records(audits, "checks", ("failed",) if brief else _STATUSES),
        "gates": _records(audits, "gates", _STATUSES[:2] if brief else _STATUSES),
    }


def _records(audits: Sequence[Audit], part: str, statuses: Sequence[str]) -> list[JsonObject]:
    def record(audit: Audit, check: Check) -> JsonObject:
        fields = {
            "path": str(audit.path) if len(audits) > 1 else None,
            "name": check.name,
            "level": check.level if part == "checks" else None,
            "status": check.status,
            "claimed": _short(check.claimed),
            "found": _short(check.found),
            "detail": check.detail or None,
        }
        return {key: value for key, value in fields.items() if value is not None}

    return [
        record(audit, check)
        for status in statuses
        for audit in audits
        for check in getattr(audit, part)
        if check.status == status
    ]


def _short(value: Any) -> Any:
    value = plain(value)
    return value if len(text := repr(value)) <= _LONGEST_VALUE else text[:_LONGEST_VALUE] + "..."


def errors_for(audits: Sequence[Audit], min_level: str) -> tuple[Notice, ...]:
    """Every error of one subject, or the first of each among several."""
    if len(audits) == 1:
        return tuple(errors_of(audits[0], min_level))
    firsts = ((audit.path, next(errors_of(audit, min_level), None)) for audit in audits)
    return tuple(error._replace(message=f"{path}: {error.message}") for path, error in firsts if error)


def warnings_for(audits: Sequence[Audit]) -> tuple[Notice, ...]:
    """One warning of each code, which says how many subjects it concerns."""
    by_code: dict[str, list[tuple[Audit, Notice]]] = {}
    for audit in audits:
        for warning in (*audit.warnings, *_shortfall(audit)):
            by_code.setdefault(warning.code, []).append((audit, warning))
    warnings = []
    for (audit, warning), *others in by_code.values():
        where = f"{audit.path}{f' and {len(others)} more' if others else ''}: " if len(audits) > 1 else ""
        warnings.append(warning._replace(message=where + warning.message))
    return tuple(warnings)


def _shortfall(audit: Audit) -> Iterator[Notice]:
    if (level := audit.level) in ("consistent", "recomputed"):
        why = next((check.detail for check in audit.checks if check.status == "skipped"), "")
        hint = "Say which level was reached. To insist on a higher one, give --min-level."
        yield Notice(f"only_{level}", f"{_NOT_PROVEN[level]} {why}".rstrip(), hint)
