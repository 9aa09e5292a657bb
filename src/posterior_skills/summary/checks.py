"""Whether the result of a past run says what its own ``summary.json`` or ``catalog.csv`` says.

These checks compute nothing, so they hold whichever release made the run. The validator itself compares the
result with ``posterior.json``, and replays the run.
"""

from collections.abc import Iterator
from pathlib import Path

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check
from posterior_skills.contract.receipts import Run
from posterior_skills.io.jsonio import read_json
from posterior_skills.posterior.statements.marginal import STATUSES_WITHOUT_INTERVALS
from posterior_skills.presentation.agreement import check_result_against
from posterior_skills.presentation.catalog.files import check_counts
from posterior_skills.summary.api.files import SUMMARY_NAME

_SHARED_FIELDS = ("trust", "trust_reasons", "kind", "format", "sampler", "weighting", "burn_in", "n_samples")


def check_run(run: Run) -> Iterator[Check]:
    """Compare the result with the file that it stands for."""
    if run.request.get("each"):
        yield check_counts(run)
    else:
        yield check_result_against(run, "result_summary", SUMMARY_NAME, _summary_figures)


def _summary_figures(path: Path) -> JsonObject:
    """The result that a ``summary.json`` implies."""
    document = read_json(path)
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
        "probabilities": document.get("probabilities"),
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
