"""The ``summarize`` operation, of one run or, with ``--each``, of a catalogue."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check
from posterior_skills.contract.operation import Operation, Outcome
from posterior_skills.contract.receipts import Run
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.outputs import Outputs
from posterior_skills.posterior.statements.marginal import LIMIT_LEVEL
from posterior_skills.presentation.density.options import (
    DEFAULT_BINS_1D,
    DEFAULT_PERCENTILES,
    SummaryOptions,
)
from posterior_skills.presentation.evidence import EvidenceOptions
from posterior_skills.summary.api.files import plan_files
from posterior_skills.summary.api.loading import LoadOptions, evidence_of, summary_of
from posterior_skills.summary.api.options import evidence_options, expressions, given, levels
from posterior_skills.summary.api.publishing import appearance_of, plot_options, with_overlays_loaded
from posterior_skills.summary.report import summary_result

StageFiles: TypeAlias = Callable[[Outputs], None]


@dataclass(frozen=True, kw_only=True)
class SummarizeRequest:
    """The fields of ``summarize.input.json``."""

    files: Sequence[str | JsonObject] | None = None
    burn_in: float | str = "auto"
    column_roles: str | Mapping[str, str] | None = None
    parameters: Sequence[str] | None = None
    evidence: bool = False
    evidence_method: str | None = None
    assume_normalised: bool = False
    percentiles: Sequence[float] = DEFAULT_PERCENTILES
    hdi_mass: float | None = None
    limit_level: float | None = None
    derive: str | Sequence[str] | None = None
    probability: str | Sequence[str] | None = None
    bounds: Mapping[str, Sequence[float | None]] | None = None
    periods: Mapping[str, float] | None = None
    pair: Sequence[Sequence[str]] | None = None
    format: str | None = None
    fits: bool = False
    plots: bool = False
    plot_kinds: Sequence[str] | None = None
    plot_format: str = "png"
    overlay: Sequence[str] | None = None
    labels: Sequence[str] | None = None
    truths: Mapping[str, Any] | None = None
    table: bool = False
    colours: Sequence[str] | None = None
    ranges: Mapping[str, Sequence[float | None]] | None = None
    contour_levels: Sequence[float] | None = None
    axis_labels: Mapping[str, str] | None = None
    seed: int = 0
    each: bool = False
    list: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    out: str | None = None


def _compute(request: SummarizeRequest) -> Outcome[StageFiles]:
    _require_compatible(request)
    outcome = _catalog(request, keep_journal=True) if request.each else _one_run(request)
    return replace(outcome, resolved=levels(request.hdi_mass, request.limit_level))


def _replay(request: SummarizeRequest) -> Outcome[StageFiles]:
    """A replay starts no workers, connects to no scheduler that a receipt names, and keeps no journal."""
    _require_compatible(request)
    if request.limit_level is None:  # The receipts that lack it are from when all limits were at that level.
        request = replace(request, limit_level=LIMIT_LEVEL)
    if request.each:
        return _catalog(replace(request, workers=1, scheduler=None), keep_journal=False)
    return _one_run(request)


def _one_run(request: SummarizeRequest) -> Outcome[StageFiles]:
    evidence, unused = _evidence_options(request)
    plots = plot_options(
        request.plots,
        request.plot_kinds,
        request.plot_format,
        request.overlay,
        request.labels,
        request.truths,
        appearance_of(request.colours, request.ranges, request.contour_levels, request.axis_labels),
        request.table,
    )
    plots, options = with_overlays_loaded(plots, _load_options(request), _summary_options(request))
    summary = summary_of(request.files, _load_options(request), options)
    if evidence:
        summary.evidence = evidence_of(summary.posterior, evidence)
    files = plan_files(summary, request.files, request.fits, plots)
    result = summary_result(summary)
    if overlay_trust := files.publication.overlay_trust:
        result["overlay_trust"] = overlay_trust
    return Outcome(result, files.stage, (*summary.warnings, *files.notices, *unused))


def _catalog(request: SummarizeRequest, keep_journal: bool) -> Outcome[StageFiles]:
    from posterior_skills.presentation.catalog.making import make_catalog
    from posterior_skills.summary.api.catalog import RowRecipe, require_some_row, stage_catalog
    from posterior_skills.summary.api.entries import catalog_entries

    out = Path(request.out) if request.out else None
    evidence, unused = _evidence_options(request)
    recipe = RowRecipe(_load_options(request), _summary_options(request), evidence)
    catalog = make_catalog(
        catalog_entries(request.files or (), request.list, out),
        recipe,
        workers=request.workers,
        scheduler=request.scheduler,
        journal_folder=out if keep_journal else None,
    )
    require_some_row(catalog)
    stage = partial(stage_catalog, catalog, request.fits)
    return Outcome(catalog.result(), stage, (*catalog.warnings, *unused))


def _load_options(request: SummarizeRequest) -> LoadOptions:
    return LoadOptions(
        burn_in=request.burn_in,
        bounds=request.bounds,
        periods=request.periods,
        format=request.format,
        column_roles=request.column_roles,
    )


def _summary_options(request: SummarizeRequest) -> SummaryOptions:
    writes_densities = request.out is not None and not request.each
    return SummaryOptions(
        parameters=request.parameters,
        percentiles=request.percentiles,
        bins_1d=DEFAULT_BINS_1D if writes_densities else None,
        pairs=request.pair or (),
        skip_missing=request.each,
        **levels(request.hdi_mass, request.limit_level),
        **expressions(request.derive, request.probability),
    )


def _evidence_options(request: SummarizeRequest) -> tuple[EvidenceOptions | None, tuple[Notice, ...]]:
    return evidence_options(
        request.evidence or None, request.evidence_method, request.assume_normalised, request.seed
    )


def _require_compatible(request: SummarizeRequest) -> None:
    of_one_run = given(
        plots=request.plots,
        plot_kinds=request.plot_kinds,
        plot_format=request.plot_format != "png",
        overlay=request.overlay,
        truths=request.truths,
        labels=request.labels,
        pair=request.pair,
        table=request.table,
        colours=request.colours,
        ranges=request.ranges,
        contour_levels=request.contour_levels,
        axis_labels=request.axis_labels,
    )
    of_catalogs = given(list=request.list, workers=request.workers, scheduler=request.scheduler)
    writing = of_one_run + given(fits=request.fits, each=request.each)
    if writing and request.out is None:
        raise InputError(
            "invalid_request", f"{_flags(writing)} writes files, but has no folder.", "Add --out DIR."
        )
    if of_one_run and request.each:
        message = f"A catalogue has no {_flags(of_one_run)}."
        raise InputError("invalid_request", message, "Plot one posterior at a time.")
    if of_catalogs and not request.each:
        raise InputError("invalid_request", f"{_flags(of_catalogs)} is for catalogues.", "Add --each.")
    if not request.files and not request.list:
        raise InputError(
            "invalid_request", "No file was given.", "Name a chain file or a posterior document."
        )


def _flags(fields: Sequence[str]) -> str:
    return ", ".join(f"--{field.replace('_', '-')}" for field in fields)


def _write(stage_files: StageFiles, request: SummarizeRequest, outputs: Outputs) -> None:
    if outputs.folder:
        stage_files(outputs)


def _checks(run: Run) -> Iterable[Check]:
    from posterior_skills.summary.checks import check_run

    return check_run(run)


SUMMARIZE = Operation("summarize", SummarizeRequest, _compute, _write, checks=_checks, replay=_replay)
