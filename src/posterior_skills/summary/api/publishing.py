"""From the options for a paper to its table and figures, for the command and for the functions alike."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.figures import render
from posterior_skills.io.files import is_path
from posterior_skills.io.load import load_posterior
from posterior_skills.io.outputs import Outputs
from posterior_skills.posterior.axes import UNBOUNDED
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.names import AxisLookup, match_axes
from posterior_skills.posterior.trust import VERDICTS
from posterior_skills.presentation.density.build import summarise
from posterior_skills.presentation.density.options import SummaryOptions
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.presentation.plots.appearance import Appearance
from posterior_skills.presentation.plots.overlays import (
    Truths,
    numbered_labels,
    require_labels,
    require_same_units,
)
from posterior_skills.summary.api.loading import LoadOptions, first_part, load_judged
from posterior_skills.summary.api.options import as_list
from posterior_skills.summary.exports.runs import RunTable
from posterior_skills.summary.plots.selection import PlotOptions, PlotPlan, plan_plots, planned_figures


class Overlay(NamedTuple):
    """A further posterior, and what it was loaded from."""

    posterior: AnyPosterior
    source: Any


class Publication(NamedTuple):
    """The figures and the table of some runs, the warnings about them, and the overlays' worst verdict."""

    plots: PlotPlan | None = None
    plot_format: str = "png"
    table: RunTable | None = None
    notices: tuple[Notice, ...] = ()
    overlay_trust: str | None = None

    def stage(self, outputs: Outputs) -> None:
        """Write them all."""
        if self.table:
            outputs.write("table.md", self.table.markdown().encode(errors="replace"), key="table_markdown")
            outputs.write("table.tex", self.table.latex().encode(errors="replace"), key="table_latex")
        if self.plots:
            for name, figure in planned_figures(self.plots):
                render(figure, outputs.path(f"{name}.{self.plot_format}", key=name))


def appearance_of(
    colours: Sequence[Any] | None = None,
    ranges: Mapping[str, Sequence[float | None]] | None = None,
    contour_levels: Sequence[float] | None = None,
    axis_labels: Mapping[str, str] | None = None,
) -> Appearance:
    """The checked options, of which None leaves each as it is by default."""
    return Appearance(
        colours=as_list(colours) or (),
        ranges=ranges or {},
        levels=contour_levels,
        axis_labels=axis_labels or {},
    )


def plot_options(
    wanted: bool,
    kinds: Sequence[str] | None,
    format: str,
    overlays: Sequence[Any] | None,
    labels: Sequence[str] | None,
    truths: Truths | None,
    appearance: Appearance,
    table: bool,
) -> PlotOptions | None:
    """What to draw and tabulate, or None if nothing.

    Any option of the plots asks for them, unless it serves the table too and that was asked for. Overlays
    always get a table.
    """
    if overlays is not None and not (isinstance(overlays, list | tuple) or is_path(overlays)):
        message = f"overlay is a {type(overlays).__name__}."
        raise InputError("invalid_option", message, "Give a list of posteriors, even of one.")
    overlays, labels = as_list(overlays) or [], as_list(labels) or []
    if truths is not None and not len(truths):
        truths = None
    of_plots = wanted or kinds is not None or format != "png" or truths is not None or appearance.shapes_plots
    of_both = bool(overlays or labels or appearance.axis_labels)
    if not (of_plots or of_both or table):
        return None
    return PlotOptions(
        kinds=as_list(kinds),
        format=format,
        overlays=overlays,
        labels=labels,
        truths=truths,
        appearance=appearance,
        wants_plots=of_plots or not table,
        wants_table=table or bool(overlays),
    )


def with_overlays_loaded(
    plots: PlotOptions | None, loading: LoadOptions, options: SummaryOptions
) -> tuple[PlotOptions | None, SummaryOptions]:
    """The plots with an `Overlay` for each source, and options that let the first run lack their names."""
    if plots is None or not plots.overlays:
        return plots, options
    overlays = [Overlay(_load_overlay(source, loading, options), source) for source in plots.overlays]
    lookups = [AxisLookup(overlay.posterior.names, options.section_mark) for overlay in overlays]
    elsewhere = [name for name in options.parameters or () if any(lookup.find(name) for lookup in lookups)]
    return replace(plots, overlays=overlays), replace(options, in_other_runs=elsewhere)


def _load_overlay(source: Any, loading: LoadOptions, options: SummaryOptions) -> AnyPosterior:
    """It takes the caller's bounds and periods where it has the parameter and declares none of its own."""
    posterior = load_judged(source, LoadOptions())
    if options.derive:
        from posterior_skills.summary.api.expressions import with_derived_axes

        # With a warning, it keeps its own quantity of that name, or goes without one whose inputs it lacks.
        posterior, _ = with_derived_axes(posterior, replace(options, skip_missing=True), {}, {})
    lookup, axes = AxisLookup(posterior.names, ignore_case=False), posterior.axes
    bounds, periods = (
        {axes[index].name: value for name, value in (given or {}).items() for index in lookup.find(name)}
        for given in (loading.bounds, loading.periods)
    )
    bounds = {
        axis.name: bounds[axis.name] for axis in axes if axis.name in bounds and axis.bounds == UNBOUNDED
    }
    periods = {axis.name: periods[axis.name] for axis in axes if axis.name in periods and not axis.period}
    if not bounds and not periods:
        return posterior
    return load_posterior(posterior, bounds=bounds, periods=periods, allow_points=True)  # type: ignore[arg-type]


def plan_publication(summary: SummaryData, source: Any, plots: PlotOptions | None) -> Publication:
    """Settle the figures and the table. `source` is what was summarised, and names it if no label does."""
    if plots is None:
        return Publication()
    overlays: Sequence[Overlay] = plots.overlays
    require_labels(plots.labels, 1 + len(overlays))
    plots.appearance.require_known([summary.posterior.names, *(each.posterior.names for each in overlays)])
    for overlay in overlays:
        require_same_inputs(summary, overlay.posterior)
    labels = plots.labels or _default_labels([source, *(overlay.source for overlay in overlays)])
    others = [
        _summary_beside(summary, each.posterior, label)
        for each, label in zip(overlays, labels[1:], strict=True)
    ]
    plan, table, notices = None, None, list[Notice]()
    if plots.wants_plots:
        plan = plan_plots(summary, others, replace(plots, labels=labels) if overlays else plots)
        notices += plan.notices
    if plots.wants_table:
        table = RunTable([summary, *others], labels, plots.appearance, summary.options.parameters)
        if unmatched := [labels[run] for run in table.unmatched_runs()]:
            message = f"No parameter of {listing(unmatched)} has the same name as another run's."
            notices.append(
                Notice("nothing_shared", message, "Give them the same names with `adapt --rename`.")
            )
    for other, label in zip(others, labels[1:], strict=True):
        notices += _overlay_notices(summary, other, label)
    notices += _lacking(summary)
    overlay_trust = max((other.trust for other in others), key=VERDICTS.index, default=None)
    return Publication(plan, plots.format, table, tuple(dict.fromkeys(notices)), overlay_trust)


def require_same_inputs(first: SummaryData, other: AnyPosterior) -> None:
    """Refuse to show one formula of two posteriors whose inputs to it are in different units or spaces."""
    if not first.options.derive:
        return
    from posterior_skills.summary.api.expressions import shared_inputs

    match = match_axes(first.posterior.names, other.names)
    inputs = shared_inputs(first.posterior, other, first.options)
    for ours, theirs in zip(match.first, match.second, strict=True):
        if ours in inputs:
            require_same_units(first.posterior.axes[ours], other.axes[theirs])


def _summary_beside(first: SummaryData, posterior: AnyPosterior, label: str) -> SummaryData:
    """The summary of a further posterior: of the first's parameters, and of any others that were chosen."""
    options = replace(first.options, percentiles=(), bins_1d=None, pairs=(), in_other_runs=())
    if options.parameters is None:
        return summarise(posterior, options)
    match, shown = match_axes(first.posterior.names, posterior.names), set(first.columns)
    columns = [theirs for ours, theirs in zip(match.first, match.second, strict=True) if ours in shown]
    ours = AxisLookup(first.posterior.names, options.section_mark)
    # Letter case counts for a name that the first run has, since h0 and H0 are different quantities.
    exact, loose = (
        AxisLookup(posterior.names, options.section_mark, ignore_case) for ignore_case in (False, True)
    )
    columns += [
        index for name in options.parameters for index in (exact if ours.find(name) else loose).find(name)
    ]
    if not columns:
        message = f"The overlay {label} has {listing(posterior.names)}, and none of those chosen."
        raise InputError("missing_parameter", message, "Rename its axes with `adapt --rename`.")
    return summarise(posterior, replace(options, parameters=[posterior.names[index] for index in columns]))


def _overlay_notices(first: SummaryData, other: SummaryData, label: str) -> Iterator[Notice]:
    if other.trust != "ok":
        hint = "The result's verdict is that of the first run alone. Report this one with it."
        yield Notice("overlay_untrusted", f"The overlay {label} is {other.trust}.", hint)
    for notice in other.warnings:
        yield notice._replace(message=f"In the overlay {label}: {notice.message}")
    yield from match_axes(first.posterior.names, other.posterior.names).notices


def _lacking(summary: SummaryData) -> Iterator[Notice]:
    lookup = AxisLookup(summary.posterior.names, summary.options.section_mark)
    if names := [name for name in summary.options.in_other_runs if not lookup.find(name)]:
        message = f"The first run has no {listing(names)}, so only the table shows that."
        yield Notice("only_in_overlay", message, "To plot it, give a run that has it first.")


def _default_labels(sources: Sequence[Any]) -> list[str]:
    """The files' names, or their folders', or both: the first of these that tells them apart."""
    firsts = [first_part(source) for source in sources]
    paths = [Path(first if is_path(first) else "posterior").absolute() for first in firsts]
    stems, folders = [path.stem for path in paths], [path.parent.name for path in paths]
    choices = (
        [stems, folders, list(map("{}/{}".format, folders, stems))] if all(map(is_path, firsts)) else [stems]
    )
    return next((each for each in choices if len(set(each)) == len(each)), numbered_labels(len(sources)))
