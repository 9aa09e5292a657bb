"""The ``summarize`` operation."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TypeAlias

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.operation import Operation, Outcome
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.documents import write_posterior
from posterior_skills.io.outputs import Outputs
from posterior_skills.summary.build import Options, summarise
from posterior_skills.summary.exports.document import summary_json, summary_result
from posterior_skills.summary.request import requested_evidence, requested_summary
from posterior_skills.summary.result import ResultsSummary
from posterior_skills.summary.sources import DrawsSource

Writer: TypeAlias = Callable[[Outputs], None]

PLOT_KINDS = ("corner", "traces", "2d", "1d")
_MOST_PLOTTED = 20
_PLOT_FIELDS = ("plots", "plot_kinds", "overlay", "truths", "labels")
_OVERLAY_FIELDS = {"percentiles": [], "burn_in": "auto"}


def _compute(request: JsonObject) -> Outcome[Writer]:
    _require_compatible(request)
    if request["each"]:
        from posterior_skills.summary.catalog.operation import compute_catalog

        return compute_catalog(request)
    plots = any(request.get(field) for field in _PLOT_FIELDS)
    summary = requested_summary(request["files"], request, densities="out" in request)
    summary.evidence = requested_evidence(summary, request)
    plotted, notices = _plotted(summary, request) if plots else ([], ())

    def write(outputs: Outputs) -> None:
        _write_summary(summary, request, outputs)
        if plotted:
            from posterior_skills.summary.plots.requested import write_plots

            labels = request.get("labels") or _default_labels(request)
            write_plots(plotted, request.get("plot_kinds", PLOT_KINDS), request | {"labels": labels}, outputs)

    return Outcome(summary_result(summary), write, (*summary.warnings, *notices))


def _require_compatible(request: JsonObject) -> None:
    def given(*fields: str) -> str:
        return ", ".join(f"--{field.replace('_', '-')}" for field in fields if request.get(field))

    if "out" not in request and (flags := given(*_PLOT_FIELDS, "pair", "fits", "each")):
        raise InputError("invalid_request", f"{flags} writes files, but has no folder.", "Add --out DIR.")
    if request["each"] and (flags := given(*_PLOT_FIELDS, "pair")):
        raise InputError("invalid_request", f"A catalogue has no {flags}.", "Plot one posterior at a time.")
    if not request["each"] and (flags := given("list", "workers", "scheduler")):
        raise InputError("invalid_request", f"{flags} is for catalogues.", "Add --each.")
    if not given("files", "list"):
        raise InputError(
            "invalid_request", "No file was given.", "Name a chain file or a posterior document."
        )


def _lock(request: JsonObject) -> AbstractContextManager[None]:
    if not request["each"]:
        return nullcontext()
    from posterior_skills.summary.catalog.making import for_real

    return for_real()


def _plotted(summary: ResultsSummary, request: JsonObject) -> tuple[list[ResultsSummary], tuple[Notice, ...]]:
    """The summaries to plot. Unless the caller chose the parameters, only as many as a page can show."""
    varied = [
        key for key, each in zip(summary.parameter_keys, summary.marginals, strict=True) if each.density
    ]
    if not varied:
        return [], (
            Notice("nothing_to_plot", "No parameter has a density.", "Summarise a posterior sample."),
        )
    notices: tuple[Notice, ...] = ()
    if len(varied) > _MOST_PLOTTED and "parameters" not in request:
        message = f"The plots show the first {_MOST_PLOTTED} of {len(varied)} parameters."
        notices = (Notice("plots_limited", message, "Choose which with --parameters."),)
        pairs = request.get("pair", ())
        keys = [
            *varied[:_MOST_PLOTTED],
            *(name for pair in pairs for name in pair),
            *request.get("truths", ()),
        ]
        summary = summarise(summary.source, Options(keys, hdi_mass=summary.hdi_mass, pairs=pairs))
    options = _OVERLAY_FIELDS | {"hdi_mass": summary.hdi_mass}
    others = [requested_summary([source], options, densities=False) for source in request.get("overlay", ())]
    for source, other in zip(request.get("overlay", ()), others, strict=True):
        notices += tuple(
            reason._replace(message=f"In the overlay {Path(source).name}: {reason.message}")
            for reason in other.trust_reasons
        )
    return [summary, *others], notices


def _default_labels(request: JsonObject) -> list[str]:
    """The files' names, or their folders' where those are the same."""
    if not request.get("overlay"):
        return []
    paths = [
        Path(source if isinstance(source, str) else "posterior").absolute()
        for source in (request["files"][0], *request["overlay"])
    ]
    stems = [path.stem for path in paths]
    return stems if len(set(stems)) == len(stems) else [path.parent.name for path in paths]


def _write_summary(summary: ResultsSummary, request: JsonObject, outputs: Outputs) -> None:
    outputs.json("summary.json", summary_json(summary), key="summary")
    source = summary.source
    if not isinstance(source, DrawsSource) or source.is_sample:
        write_posterior(source.posterior, outputs)
    outputs.write("summary.md", summary.to_markdown().encode(errors="replace"), key="markdown")
    outputs.write("summary.tex", summary.to_latex().encode(errors="replace"), key="latex")
    if request["fits"]:
        summary.to_fits().writeto(outputs.path("summary.fits", key="fits"))


def _write(writer: Writer, request: JsonObject, outputs: Outputs) -> None:
    if outputs.folder:
        writer(outputs)


SUMMARIZE = Operation("summarize", dict, _compute, _write, lock=_lock)
