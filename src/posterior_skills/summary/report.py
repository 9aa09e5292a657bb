"""A summary as the result in a reply."""

import math

from posterior_skills.aliases import JsonObject
from posterior_skills.posterior.statements.records import statement_fields
from posterior_skills.posterior.trust import Trust, trust_to_json
from posterior_skills.posterior.vectors import in_reading_order
from posterior_skills.presentation.density.options import DEFAULT_PERCENTILES
from posterior_skills.presentation.density.summary import SummaryData


def summary_result(summary: SummaryData) -> JsonObject:
    """What a caller needs in order to answer without opening a file."""
    diagnostics = summary.diagnostics
    # The usual percentiles add little to the intervals, and would crowd parameters out of a short reply.
    shows_percentiles = tuple(summary.percentiles) != DEFAULT_PERCENTILES
    optional = {
        "n_chains": diagnostics.chains or None,
        "effective_sample_size": diagnostics.ess,
        "pareto_k": diagnostics.pareto_k,
        "divergences": diagnostics.divergences,
        "map_basis": summary.map_basis,
        "evidence": summary.evidence.to_json() if summary.evidence else None,
        "percentiles": summary.percentiles if shows_percentiles else None,
        "probabilities": [each.to_json() for each in summary.probabilities] or None,
    }
    return {
        **trust_to_json(Trust(summary.trust, summary.trust_reasons)),
        **summary.reading,
        "n_samples": summary.n_samples,
        **{key: value for key, value in optional.items() if value is not None},
        "interval_mass": summary.hdi_mass,
        "n_parameters": len(summary.columns),
        "parameters": [
            _parameter(summary, index, shows_percentiles)
            for index in in_reading_order(summary.parameter_keys)
        ],
    }


def _parameter(summary: SummaryData, index: int, shows_percentiles: bool) -> JsonObject:
    marginal, axis = summary.marginals[index], summary.axes[index]
    record: JsonObject = {"name": axis.name, **statement_fields(marginal, summary.hdi_mass)}
    if axis.unit:
        record["unit"] = axis.unit
    if axis.space != "linear":
        record["space"] = axis.space
    if axis.label and axis.label != axis.name:
        record["label"] = axis.label
    numbers = {
        "mean": summary.mean[index],
        "std": summary.std[index],
        "map": summary.map[index],
        "rhat": summary.diagnostics.rhat[index],
        "ess": summary.effective_size_of(index),
        "median": marginal.median,
        "limit": math.nan if marginal.limit is None else marginal.limit,
    }
    record |= {key: value for key, value in numbers.items() if not math.isnan(value)}
    if marginal.has_intervals:
        record |= {"equal_tailed": marginal.interval, "hdi": marginal.hdi}
    if shows_percentiles:
        record["percentiles"] = marginal.percentiles
    return record
