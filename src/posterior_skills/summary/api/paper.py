"""A figure or a table for a paper from Python, without writing a summary's files."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.figures import render
from posterior_skills.io.documents import is_document
from posterior_skills.io.outputs import staged
from posterior_skills.posterior.trust import VERDICTS
from posterior_skills.presentation.density.build import summarise
from posterior_skills.presentation.density.options import SummaryOptions
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.presentation.plots.overlays import Truths
from posterior_skills.summary.api.loading import LoadOptions, summary_of
from posterior_skills.summary.api.options import as_list, expressions, levels
from posterior_skills.summary.api.publishing import (
    Publication,
    appearance_of,
    plan_publication,
    plot_options,
    with_overlays_loaded,
)
from posterior_skills.summary.plots.selection import PlotOptions, planned_figures

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PARAMETERS_IN_PANEL = {"1d": 1, "2d": 2}


class PaperTable(NamedTuple):
    """What `tabulate_posteriors` gives: the table in both notations, the worst verdict, and the warnings."""

    latex: str
    markdown: str
    trust: str
    warnings: tuple[Notice, ...]


def plot_posterior(
    posterior: Any,
    kind: str = "corner",
    *,
    parameters: str | Sequence[str] | None = None,
    overlay: Sequence[Any] | None = None,
    labels: Sequence[str] | None = None,
    truths: Truths | None = None,
    colours: Sequence[Any] | None = None,
    ranges: Mapping[str, Sequence[float | None]] | None = None,
    contour_levels: Sequence[float] | None = None,
    axis_labels: Mapping[str, str] | None = None,
    hdi_mass: float | None = None,
    derive: str | Sequence[str] | Mapping[str, str] | None = None,
    out: Path | str | None = None,
) -> Figure:
    """Draw one figure, and return it. It carries any verdict but ok, and its warnings are Python's.

    Parameters
    ----------
    posterior
        Anything that `load_posterior` takes. A summary brings its own parameters and options.
    kind
        ``corner``, ``traces``, ``ranks``, ``forest``, ``1d`` for one parameter, or ``2d`` for two.
    parameters
        Which to draw, in this order: keys, short names, whole vectors or patterns.
    overlay, labels, truths
        Further posteriors, a label for this one and for each of them, and true values by parameter.
    colours
        One for each posterior, in any form that matplotlib takes. Traces and ranks use them for the chains.
    ranges, axis_labels
        By parameter: ``(low, high)``, with None for an end that may be chosen; and text or LaTeX.
    contour_levels
        The probabilities inside the contours, and inside the bars of a forest plot.
    hdi_mass
        The probability in the intervals that titles and legends state.
    derive
        Quantities to add to every posterior, as for `summarize_results`.
    out
        A file to write it to as well, whose suffix gives its type.

    Examples
    --------
    >>> gaussian = {"kind": "gaussian", "axes": [{"name": "x"}], "mean": [0], "cov": [[1]]}
    >>> plot_posterior(gaussian, "1d", ranges={"x": (-2, 2)}).axes[0].get_xbound() == (-2, 2)
    True
    """
    appearance = appearance_of(colours, ranges, contour_levels, axis_labels)
    plots = plot_options(True, [kind], "png", overlay, labels, truths, appearance, table=False)
    summary, publication = _published(posterior, plots, parameters, hdi_mass, derive, kind)
    if not publication.plots or not publication.plots.kinds:
        raise InputError(*publication.notices[0])
    _, figure = next(planned_figures(publication.plots))
    for notice in (*summary.trust_reasons, *publication.notices):
        warnings.warn(f"{notice.message} {notice.hint}", stacklevel=2)
    if out is not None:
        with staged() as outputs:
            render(figure, outputs.path(Path(out)))
    return figure


def tabulate_posteriors(
    posteriors: Sequence[Any] | Mapping[str, Any],
    *,
    labels: Sequence[str] | None = None,
    parameters: str | Sequence[str] | None = None,
    axis_labels: Mapping[str, str] | None = None,
    hdi_mass: float | None = None,
    derive: str | Sequence[str] | Mapping[str, str] | None = None,
) -> PaperTable:
    """A table with a column for each posterior and a statement in each cell, in LaTeX and in Markdown.

    Parameters
    ----------
    posteriors, labels
        A list of anything that `load_posterior` takes, and a heading for each; or a dict by heading.
    parameters
        The rows, in order. The first posterior must have one of them, and some posterior each.
    axis_labels
        What to call them, by parameter: text or LaTeX.
    hdi_mass
        The probability in each interval.
    derive
        Quantities to add to every posterior, as for `summarize_results`.

    Examples
    --------
    >>> run = {"kind": "gaussian", "axes": [{"name": "h"}], "mean": [0.7], "cov": [[1e-4]]}
    >>> print(tabulate_posteriors({"A": run, "B": run | {"trust": "doubtful"}}).markdown[:90])
    | Parameter | A | B **(doubtful)** |
    | --- | :---: | :---: |
    | h | 0.7000 ± 0.0099 | 0.700
    """
    if isinstance(posteriors, Mapping) and not is_document(posteriors):
        labels, posteriors = labels or list(map(str, posteriors)), list(posteriors.values())
    if not isinstance(posteriors, list | tuple) or not posteriors:
        message = f"posteriors is {posteriors!r:.60}."
        raise InputError("invalid_option", message, "Give a list or a dict of posteriors, even of one.")
    appearance = appearance_of(axis_labels=axis_labels)
    plots = plot_options(False, None, "png", posteriors[1:], labels, None, appearance, table=True)
    summary, publication = _published(posteriors[0], plots, parameters, hdi_mass, derive)
    table = publication.table
    assert table is not None  # It was asked for.
    trust = max(table.verdicts, key=VERDICTS.index)
    return PaperTable(table.latex(), table.markdown(), trust, (*summary.warnings, *publication.notices))


def _published(
    source: Any,
    plots: PlotOptions | None,
    parameters: str | Sequence[str] | None,
    hdi_mass: float | None,
    derive: Any,
    kind: str | None = None,
) -> tuple[SummaryData, Publication]:
    options, added = SummaryOptions(**levels(None, None)), expressions(derive, None).get("derive", [])
    if isinstance(source, SummaryData):
        chosen = None if source.options.parameters is None else source.parameter_keys
        options = replace(source.options, parameters=chosen)
    if hdi_mass is not None:
        options = replace(options, **levels(hdi_mass, None))
    options = replace(
        options,
        parameters=options.parameters if parameters is None else as_list(parameters),
        probabilities=(),
        derive=[*options.derive, *added],
        percentiles=(),
        bins_1d=None,
        pairs=(),
    )
    plots, options = with_overlays_loaded(plots, LoadOptions(), options)
    # A summary's own derived quantities are in its posterior already, and only its overlays need them.
    summary = summary_of(source, LoadOptions(), replace(options, derive=added))
    summary = replace(summary, options=options)
    if kind in _PARAMETERS_IN_PANEL and added and parameters is not None:
        summary = summarise(summary.posterior, options)  # Without derived quantities that were not chosen.
    if kind in _PARAMETERS_IN_PANEL and len(summary.columns) != _PARAMETERS_IN_PANEL[kind]:
        message = f"A {kind} plot cannot show {listing(summary.short_names)}."
        raise InputError("parameter_count", message, f"Name {_PARAMETERS_IN_PANEL[kind]} in parameters.")
    if kind == "2d":
        pair = summary.parameter_keys
        summary = summarise(summary.posterior, replace(options, parameters=pair, pairs=[pair]))
    return summary, plan_publication(summary, source, plots)
