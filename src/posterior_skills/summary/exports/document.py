"""A summary as the content of ``summary.json``."""

from posterior_skills.aliases import JsonObject
from posterior_skills.posterior.axes import axis_to_json
from posterior_skills.posterior.statements.marginal import Marginal
from posterior_skills.posterior.statements.records import statement_fields
from posterior_skills.posterior.trust import Trust, trust_to_json
from posterior_skills.presentation.density.summary import SummaryData


def summary_json(summary: SummaryData) -> JsonObject:
    """The whole summary, with its arrays as they are. The keys are those of ``summary.json``'s schema."""
    marginals = dict(zip(summary.short_names, summary.marginals, strict=True))
    return {
        "schema_version": 1,
        **trust_to_json(Trust(summary.trust, summary.trust_reasons)),
        **summary.reading,
        "parameter_keys": summary.parameter_keys,
        "parameter_sections": summary.parameter_sections,
        "parameter_names": summary.parameter_names,
        "posterior_key": summary.posterior_key,
        "n_samples": summary.n_samples,
        "map_index": summary.map_index,
        "map_basis": summary.map_basis,
        "map": summary.map,
        "mean": summary.mean,
        "std": summary.std,
        "covariance": summary.covariance,
        "correlation": summary.correlation,
        "percentiles": summary.percentiles,
        "percentiles_values": summary.percentiles_values,
        "percentiles_logpost": summary.percentiles_logpost,
        "hdi_mass": summary.hdi_mass,
        "hdi_intervals": summary.hdi_intervals,
        "pdf_1d": summary.pdf_1d,
        "extra_info": summary.extra_info,
        "axes": [axis_to_json(axis) for axis in summary.axes],
        "limit_level": summary.options.limit_mass,
        "constraints": {name: _constraint(each, summary.hdi_mass) for name, each in marginals.items()},
        "pdf_2d": {f"{x}__{y}": maps for (x, y), maps in summary.pdf_2d.items()},
        "evidence": summary.evidence.to_json() if summary.evidence else None,
        **(
            {"probabilities": [each.to_json() for each in summary.probabilities]}
            if summary.probabilities
            else {}
        ),
        "diagnostics": _diagnostics(summary),
        "warnings": [notice._asdict() for notice in summary.warnings],
    }


def _constraint(marginal: Marginal, mass: float) -> JsonObject:
    fields = statement_fields(marginal, mass)
    return {
        "status": marginal.status.value,
        "text": fields.pop("constraint"),
        "median": marginal.median,
        "equal_tailed": marginal.interval,
        "limit": marginal.limit,
        **fields,
    }


def _diagnostics(summary: SummaryData) -> JsonObject:
    diagnostics = summary.diagnostics
    return {
        "rhat": diagnostics.rhat,
        "ess_bulk": diagnostics.ess_bulk,
        "ess_tail": diagnostics.ess_tail,
        "mcse_mean": diagnostics.mcse_mean,
        "mcse_std": diagnostics.mcse_std,
        "autocorrelation_time": diagnostics.autocorrelation_time,
        "kish_ess": diagnostics.kish_ess,
        "pareto_k": diagnostics.pareto_k,
        "ess": diagnostics.ess,
        "chains": diagnostics.chains,
        "steps": diagnostics.steps,
        "short_chains": diagnostics.short_chains,
        "divergences": diagnostics.divergences,
    }
