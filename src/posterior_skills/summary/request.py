"""From a ``summarize`` request to a summary."""

from collections.abc import Sequence
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.io.load import load_posterior
from posterior_skills.summary.build import Options, summarise
from posterior_skills.summary.evidence.estimate import Evidence, estimate_evidence
from posterior_skills.summary.result import ResultsSummary
from posterior_skills.summary.sources import as_source


def requested_summary(sources: Sequence[Any], request: JsonObject, densities: bool = True) -> ResultsSummary:
    """The summary of one run, with the request's options but without its evidence."""
    options = Options(
        parameters=request.get("parameters"),
        percentiles=request["percentiles"],
        hdi_mass=request["hdi_mass"],
        bins_1d=Options.bins_1d if densities else None,
        pairs=request.get("pair", ()),
    )
    posterior = load_posterior(
        sources,
        burn_in=request["burn_in"],
        format=request.get("format"),
        bounds=request.get("bounds"),
        periods=request.get("periods"),
        allow_points=True,
    )
    return summarise(as_source(posterior), options)


def requested_evidence(summary: ResultsSummary, request: JsonObject) -> Evidence | None:
    """The evidence, if the request asks for it."""
    if not request["evidence"] and "evidence_method" not in request:
        return None
    method = request.get("evidence_method", "auto")
    return estimate_evidence(summary.source, method, request["assume_normalised"], seed=request["seed"])
