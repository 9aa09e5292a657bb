"""Whether the documents that all skills share are valid, and say what the result in the receipt says."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, close, equal, passed
from posterior_skills.contract.findings import Findings
from posterior_skills.contract.receipts import Run
from posterior_skills.errors import SkillError
from posterior_skills.io.documents import FILE_NAME, posterior_from_json, read_posterior
from posterior_skills.io.strict_json import read_strict_json
from posterior_skills.posterior.base import Posterior
from posterior_skills.validation.runs.releases import is_other_release, unreadable
from posterior_skills.validation.traces.consistency import examine_trace
from posterior_skills.validation.traces.trace import STATE_CHANGED, TRACE_NAMES

_ALSO_IN_TRACE = ("loss_before", "loss_after", "steps", STATE_CHANGED)
_MOMENT_TOLERANCE = 1e-6  # Of the standard deviation: far above rounding, and far below what could mislead.


def check_documents(run: Run) -> Findings:
    """Check the run's training trace and posterior, as far as it has them."""
    for name in TRACE_NAMES:
        if run.folder / name in run.outputs:
            yield from _check_trace(run, run.folder / name)
    try:
        if run.folder / FILE_NAME in run.outputs:
            yield from _check_posterior(run, run.folder / FILE_NAME)
        if is_other_release(run):  # In a run of this release, the replay compares every figure.
            yield from _check_observations(run)
    except SkillError as error:
        yield unreadable("documents", error, run)


def _check_trace(run: Run, path: Path) -> Findings:
    findings, trace = examine_trace(path)
    yield from findings
    if trace is not None:
        for key in _ALSO_IN_TRACE:
            if key in run.result:
                yield _result_agrees(key, run.result[key], trace.fields.get(key), "the trace")


def _check_posterior(run: Run, path: Path) -> Iterator[Check]:
    document = read_strict_json(path)
    posterior = posterior_from_json(document, str(path), run.folder)
    yield passed("posterior_document")
    if "trust" in run.result and "trust" in document:
        yield _result_agrees("trust", run.result["trust"], document["trust"], FILE_NAME)
    if is_other_release(run):
        yield from _check_moments(run.result, posterior, FILE_NAME)


def _check_observations(run: Run) -> Iterator[Check]:
    """The result of ``sample`` has a report, and names a posterior file, for each observation."""
    for report in _records(run.result.get("observations")):
        path = run.folder / str(report.get("file"))
        if path in run.outputs:
            moments = _check_moments(report, read_posterior(path), path.name)
            yield from (check for check in moments if check.status == "failed")


def _check_moments(report: JsonObject, posterior: Posterior, file_name: str) -> Iterator[Check]:
    """Compare the mean and the standard deviation that a result gives for each axis with the posterior's."""
    mean, std = posterior.mean, posterior.std
    # An angle may be reported by its circular moments.
    columns = {axis.name: index for index, axis in enumerate(posterior.axes) if axis.period is None}
    records = [*_records(report.get("parameters")), *_records(report.get("axes"))]
    records = [record for record in records if str(record.get("name")) in columns]
    for record in records:
        index = columns[record["name"]]
        tolerance = _MOMENT_TOLERANCE * std[index]
        for key, found in (("mean", mean[index]), ("std", std[index])):
            check = close("result_moments", record.get(key, found), found, atol=tolerance)
            if check.status == "failed":
                what = f"the {key} of {record['name']!r:.60}"
                yield check._replace(detail=_contradiction(what, record[key], float(found), file_name))
                return
    if records:
        yield passed("result_moments")


def _records(value: Any) -> list[JsonObject]:
    """The objects in a list. The result of another release need not fit this one's schema."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _result_agrees(key: str, claimed: object, found: object, source: str) -> Check:
    check = equal(f"result_{key}", claimed, found)
    if check.status == "failed":
        return check._replace(detail=_contradiction(key, claimed, found, source))
    return check


def _contradiction(what: str, claimed: object, found: object, source: str) -> str:
    return f"The receipt says that {what} is {claimed!r:.60}, and {source} that it is {found!r:.60}."
