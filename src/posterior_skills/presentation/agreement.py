"""Whether the result of a past run says what one of its own files says."""

from collections.abc import Callable
from pathlib import Path

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, failed
from posterior_skills.contract.comparison import Tolerance, agrees
from posterior_skills.contract.receipts import Run

_LEVEL = "consistent"


def check_result_against(run: Run, name: str, file_name: str, implied: Callable[[Path], JsonObject]) -> Check:
    """Compare the result with the figures that are `implied` by a file in the run's folder."""
    path = run.folder / file_name
    if path not in run.outputs:
        return failed(
            name, f"The receipt does not list {file_name}, which the run must have written.", _LEVEL
        )
    found = implied(path)
    check = agrees("result", _stated_figures(run.result, found), found, Tolerance(), _LEVEL)
    detail = f"The receipt contradicts {file_name}: {check.detail}" if check.status == "failed" else ""
    return check._replace(name=name, detail=detail)


def _stated_figures(result: JsonObject, found: JsonObject) -> JsonObject:
    """The result's own values for these fields. What a reply leaves out, a document gives as null."""
    stated = {key: result.get(key) for key in found}
    if "parameters" in found and len(result["parameters"]) == len(found["parameters"]):
        # A result may list scalars before vectors, where its file keeps the posterior's order.
        place = {expected["name"]: index for index, expected in enumerate(found["parameters"])}
        records = sorted(result["parameters"], key=lambda record: place.get(str(record.get("name")), -1))
        stated["parameters"] = [
            {key: record.get(key) for key in expected}
            for record, expected in zip(records, found["parameters"], strict=True)
        ]
    return stated
