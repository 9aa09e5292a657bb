"""Which figures of a summary to draw, and of which parameters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.presentation.density.build import summarise
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.presentation.plots.overlays import CornerContent, Truths, corner_content

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_KINDS = ("corner", "traces", "2d", "1d")
PLOT_FORMATS = ("png", "pdf", "svg")
_MAX_DEFAULT_PARAMETERS = 20


@dataclass(frozen=True, kw_only=True, eq=False)
class PlotOptions:
    """What to draw. If `kinds` is None, every kind that the summary has."""

    kinds: Sequence[str] | None = None
    format: str = "png"
    overlays: Sequence[object] = ()
    labels: Sequence[str] = ()
    truths: Truths | None = None

    def __post_init__(self) -> None:
        if self.kinds is not None and not (self.kinds and set(self.kinds) <= set(PLOT_KINDS)):
            message = f"The kinds of plot are {self.kinds!r}."
            raise InputError("invalid_option", message, f"Give a list of some of {listing(PLOT_KINDS)}.")
        if self.format not in PLOT_FORMATS:
            message = f"The plots' format is {self.format!r}."
            raise InputError("invalid_option", message, f"Use one of {listing(PLOT_FORMATS)}.")
        marks_corner = len(self.overlays) or len(self.labels) or self.truths is not None
        if marks_corner and self.kinds is not None and "corner" not in self.kinds:
            message = "Overlays, labels and true values are for the corner plot, which was not asked for."
            raise InputError("invalid_option", message, "Add corner to the kinds of plot, or leave them out.")


class PlotPlan(NamedTuple):
    """The summary to draw, the kinds of figure, the corner plot's content if it is one, and any warnings."""

    summary: SummaryData
    kinds: list[str]
    corner: CornerContent | None
    notices: tuple[Notice, ...]


def plan_plots(summary: SummaryData, overlays: Sequence[SummaryData], options: PlotOptions) -> PlotPlan:
    """Settle what will be drawn, so that the warnings are known before anything is."""
    if not summary.varying:
        notice = Notice("nothing_to_plot", "No parameter has a density.", "Summarise a posterior sample.")
        return PlotPlan(summary, [], None, (notice,))
    notices = []
    if len(summary.varying) > _MAX_DEFAULT_PARAMETERS and summary.options.parameters is None:
        message = f"The plots show the first {_MAX_DEFAULT_PARAMETERS} of {len(summary.varying)} parameters."
        notices.append(Notice("plots_limited", message, "Choose which with --parameters."))
        options = _with_named_truths(options, summary)
        summary = _first_parameters(summary, options)
    impossible = _impossible_kinds(summary)
    notices += [notice for kind, notice in impossible.items() if kind in (options.kinds or ())]
    kinds = [kind for kind in options.kinds or PLOT_KINDS if kind not in impossible]
    corner = None
    if "corner" in kinds:
        corner = corner_content(summary, overlays, options.labels, options.truths)
        notices += corner.notices
    return PlotPlan(summary, kinds, corner, tuple(notices))


def _with_named_truths(options: PlotOptions, summary: SummaryData) -> PlotOptions:
    """A list of true values for all the parameters becomes a mapping for the first ones."""
    if options.truths is None or isinstance(options.truths, Mapping):
        return options
    values = corner_content(summary, truths=options.truths).truths
    shown = summary.varying[:_MAX_DEFAULT_PARAMETERS]
    return replace(options, truths={summary.parameter_keys[index]: values[index] for index in shown})


def _first_parameters(summary: SummaryData, options: PlotOptions) -> SummaryData:
    """The summary of the first parameters that vary, and of any that a pair or a true value names."""
    keys = [summary.parameter_keys[index] for index in summary.varying[:_MAX_DEFAULT_PARAMETERS]]
    keys += [name for pair in summary.options.pairs for name in pair]
    if isinstance(options.truths, Mapping):
        keys += list(options.truths)
    return summarise(summary.posterior, replace(summary.options, parameters=keys))


def _impossible_kinds(summary: SummaryData) -> dict[str, Notice]:
    """The kinds of plot that this summary does not have, each with the warning for whoever asks for it."""
    impossible = {}
    if not isinstance(summary.posterior, SamplePosterior) or summary.posterior.chain is None:
        message = "The draws are no Markov chain, so they have no trace."
        impossible["traces"] = Notice("no_chains", message, "Plot a corner instead.")
    if not summary.pdf_2d:
        impossible["2d"] = Notice("nothing_to_plot", "No pair was given for a 2-D plot.", "Add --pair X,Y.")
    return impossible


def planned_figures(plan: PlotPlan) -> Iterator[tuple[str, "Figure"]]:
    """Each figure, after the name of its file without a suffix."""
    from posterior_skills.presentation.plots import corner
    from posterior_skills.summary.plots import densities, traces

    if plan.corner:
        yield "corner", corner.corner_figure(plan.corner)
    if "traces" in plan.kinds:
        yield "traces", traces.trace_figure(plan.summary)
    if "2d" in plan.kinds:
        yield from densities.joint_figures(plan.summary)
    if "1d" in plan.kinds:
        yield from densities.marginal_figures(plan.summary)
