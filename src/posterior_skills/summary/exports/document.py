"""A summary as ``summary.json``, and as the result in a reply."""

import math

from posterior_skills.aliases import JsonObject
from posterior_skills.posterior.axes import axis_to_json
from posterior_skills.posterior.trust import Trust, trust_to_json
from posterior_skills.summary.marginal import LIMIT_LEVEL
from posterior_skills.summary.result import ResultsSummary
from posterior_skills.summary.rounding import statement

_FIELDS = (
    "parameter_keys",
    "parameter_sections",
    "parameter_names",
    "posterior_key",
    "n_samples",
    "map_index",
    "map_basis",
    "map",
    "mean",
    "std",
    "covariance",
    "correlation",
    "percentiles",
    "percentiles_values",
    "percentiles_logpost",
    "hdi_mass",
    "hdi_intervals",
    "pdf_1d",
    "extra_info",
)


def summary_json(summary: ResultsSummary) -> JsonObject:
    """The whole summary, with its arrays as they are."""
    constraints = {
        name: {
            "status": each.status,
            "text": statement(each, summary.hdi_mass),
            "median": each.median,
            "equal_tailed": each.interval,
            "limit": each.limit,
        }
        for name, each in zip(summary.short_names, summary.marginals, strict=True)
    }
    return {
        "schema_version": 1,
        **_verdict(summary),
        **summary.reading,
        **{name: getattr(summary, name) for name in _FIELDS},
        "axes": [axis_to_json(axis) for axis in summary.axes],
        "limit_level": LIMIT_LEVEL,
        "constraints": constraints,
        "pdf_2d": {f"{x}__{y}": maps for (x, y), maps in summary.pdf_2d.items()},
        "evidence": summary.evidence and summary.evidence.to_json(),
        "diagnostics": vars(summary.diagnostics),
        "warnings": [notice._asdict() for notice in summary.warnings],
    }


def _verdict(summary: ResultsSummary) -> JsonObject:
    return trust_to_json(Trust(summary.trust, summary.trust_reasons))


def summary_result(summary: ResultsSummary) -> JsonObject:
    """What a caller needs in order to answer without opening a file."""
    diagnostics = summary.diagnostics
    optional = {
        "n_chains": diagnostics.chains or None,
        "effective_sample_size": diagnostics.ess,
        "divergences": diagnostics.divergences,
        "map_basis": summary.map_basis,
        "evidence": summary.evidence and summary.evidence.to_json(),
    }
    return {
        **_verdict(summary),
        **summary.reading,
        "n_samples": summary.n_samples,
        **{key: value for key, value in optional.items() if value is not None},
        "interval_mass": summary.hdi_mass,
        "n_parameters": len(summary.columns),
        "parameters": [_parameter(summary, index) for index in range(len(summary.columns))],
    }


def _parameter(summary: ResultsSummary, index: int) -> JsonObject:
    marginal, axis = summary.marginals[index], summary.source.posterior.axes[summary.columns[index]]
    diagnostics = summary.diagnostics
    numbers = {
        "mean": summary.mean[index],
        "std": summary.std[index],
        "map": summary.map[index],
        "rhat": diagnostics.rhat[index],
        "ess": min(diagnostics.ess_bulk[index], diagnostics.ess_tail[index]),
        "median": marginal.median,
        "limit": math.nan if marginal.limit is None else marginal.limit,
    }
    # The label is shown because a file may hold scaled values, with the factor only there.
    meaning = {"unit": axis.unit, "space": axis.space != "linear" and axis.space, "label": axis.label}
    return {
        "name": axis.name,
        "constraint": statement(marginal, summary.hdi_mass),
        **{key: value for key, value in meaning.items() if value and value != axis.name},
        **{key: value for key, value in numbers.items() if not math.isnan(value)},
        **({"equal_tailed": marginal.interval, "hdi": marginal.hdi} if marginal.density else {}),
    }
