"""Whether the result of a past run says what its own ``summary.json`` or ``catalog.csv`` says.

These checks compute nothing, so they hold whichever release made the run. The validator itself compares the
result with ``posterior.json``, and replays the run.
"""

import csv
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, failed
from posterior_skills.contract.comparison import Tolerance, agrees
from posterior_skills.contract.receipts import Run
from posterior_skills.io.files import reading
from posterior_skills.io.jsonio import read_json
from posterior_skills.posterior.statements.marginal import STATUSES_WITHOUT_INTERVALS
from posterior_skills.posterior.trust import VERDICTS
from posterior_skills.summary.api.entries import CSV_NAME
from posterior_skills.summary.api.files import SUMMARY_NAME
from posterior_skills.summary.catalog.rows import FAILED

_LEVEL = "consistent"
_SHARED_FIELDS = ("trust", "trust_reasons", "kind", "format", "sampler", "weighting", "burn_in", "n_samples")
_MAX_CELL_LENGTH = 2**24


def check_run(run: Run) -> Iterator[Check]:
    """Compare the result with the file that it stands for."""
    is_catalog = bool(run.request.get("each"))
    name, path = "result_summary", run.folder / SUMMARY_NAME
    if is_catalog:
        name, path = "result_catalog", run.folder / CSV_NAME
    if path not in run.outputs:
        yield failed(name, f"The receipt does not list {path.name}, which the run must have written.", _LEVEL)
        return
    found = _catalog_counts(path) if is_catalog else _summary_figures(read_json(path))
    check = agrees("result", _stated_figures(run.result, found), found, Tolerance(), _LEVEL)
    detail = f"The receipt contradicts {path.name}: {check.detail}" if check.status == "failed" else ""
    yield check._replace(name=name, detail=detail)


def _stated_figures(result: JsonObject, found: JsonObject) -> JsonObject:
    """The result's own values for these fields. What a reply leaves out, a document gives as null."""
    stated = {key: result.get(key) for key in found}
    if "parameters" in found and len(result["parameters"]) == len(found["parameters"]):
        stated["parameters"] = [
            {key: record.get(key) for key in expected}
            for record, expected in zip(result["parameters"], found["parameters"], strict=True)
        ]
    return stated


def _summary_figures(document: JsonObject) -> JsonObject:
    """The result that a ``summary.json`` implies."""
    diagnostics = document["diagnostics"]
    # These two are keyed by short name, in the order of the parameters.
    by_parameter = zip(document["constraints"].values(), document["hdi_intervals"].values(), strict=True)
    return {
        **{key: document[key] for key in _SHARED_FIELDS},
        "n_chains": diagnostics["chains"] or None,
        "effective_sample_size": diagnostics["ess"],
        "divergences": diagnostics["divergences"],
        "pareto_k": diagnostics.get("pareto_k"),
        "map_basis": document["map_basis"],
        "evidence": document["evidence"],
        "interval_mass": document["hdi_mass"],
        "n_parameters": len(document["parameter_keys"]),
        "parameters": [
            _parameter_figures(document, index, constraint, hdi)
            for index, (constraint, hdi) in enumerate(by_parameter)
        ],
    }


def _parameter_figures(document: JsonObject, index: int, constraint: JsonObject, hdi: object) -> JsonObject:
    diagnostics = document["diagnostics"]
    figures = {
        "name": document["parameter_keys"][index],
        "constraint": constraint["text"],
        "mean": document["mean"][index],
        "std": document["std"][index],
        "map": document["map"][index],
        "rhat": diagnostics["rhat"][index],
        "median": constraint["median"],
        "limit": constraint["limit"],
    }
    sizes = [diagnostics["ess_bulk"][index], diagnostics["ess_tail"][index]]
    if None not in sizes:
        figures["ess"] = min(sizes)
    if constraint["status"] not in STATUSES_WITHOUT_INTERVALS:
        figures |= {"equal_tailed": constraint["equal_tailed"], "hdi": hdi}
    return figures


def _catalog_counts(path: Path) -> JsonObject:
    """The counts that a ``catalog.csv`` implies.

    The file is read in the dialect that it was written in. `load_table` would take a row whose file's name
    starts with ``#`` for a comment, and parse every number besides.
    """
    statuses, verdicts, codes = Counter[str](), Counter[str](), Counter[str]()
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_LENGTH))
    with reading(path), path.open(encoding="utf-8", newline="") as stream:
        for row in csv.DictReader(stream):
            statuses[row["status"]] += 1
            verdicts[row["trust"]] += 1
            codes.update(row["codes"].split())
    return {
        "n_posteriors": statuses.total(),
        "n_failed": statuses[FAILED],
        "verdicts": {verdict: verdicts[verdict] for verdict in VERDICTS},
        "rows_by_code": dict(codes),
    }
