"""Which figures of a summary to draw, and of which parameters."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.posterior.names import select_axes
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.vectors import MAX_UNSORTED, scalars_first, vector_positions
from posterior_skills.presentation.density.build import summarise
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.presentation.plots.appearance import MAX_PLOTTED, Appearance
from posterior_skills.presentation.plots.overlays import CornerContent, Truths, corner_content
from posterior_skills.summary.plots import NO_CHAINS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PLOT_KINDS = ("corner", "traces", "ranks", "forest", "2d", "1d")
PLOT_FORMATS = ("png", "pdf", "svg")
_OF_ONE_RUN = ("traces", "ranks")
_ELEMENTS_OF_LONG_VECTOR = 3  # Enough to show how its elements depend on the scalars.


@dataclass(frozen=True, kw_only=True, eq=False)
class PlotOptions:
    """What to draw, and whether to tabulate the runs. If `kinds` is None, every kind that the summary has."""

    kinds: Sequence[str] | None = None
    format: str = "png"
    overlays: Sequence[Any] = ()
    labels: Sequence[str] = ()
    truths: Truths | None = None
    appearance: Appearance = field(default_factory=Appearance)
    wants_plots: bool = True
    wants_table: bool = False

    def __post_init__(self) -> None:
        if self.kinds is not None and not (self.kinds and set(self.kinds) <= set(PLOT_KINDS)):
            message = f"The kinds of plot are {self.kinds!r}."
            raise InputError("invalid_option", message, f"Give a list of some of {listing(PLOT_KINDS)}.")
        if self.format not in PLOT_FORMATS:
            message = f"The plots' format is {self.format!r}."
            raise InputError("invalid_option", message, f"Use one of {listing(PLOT_FORMATS)}.")
        is_for_plots = self.truths is not None or (not self.wants_table and (self.overlays or self.labels))
        if is_for_plots and self.kinds is not None and set(self.kinds) <= set(_OF_ONE_RUN):
            message = "Traces and rank plots show no overlays, labels or true values."
            raise InputError("invalid_option", message, "Add another kind of plot, or leave them out.")


class PlotPlan(NamedTuple):
    """The kinds of figure, what they show, and any warnings.

    `whole` has every parameter, and `forest` the positions in it of each of the forest plot's panels.
    `corner` has the parameters of all other figures, which may be fewer.
    """

    kinds: list[str]
    notices: tuple[Notice, ...]
    corner: CornerContent | None = None
    whole: CornerContent | None = None
    forest: Sequence[Sequence[int]] = ()


def plan_plots(summary: SummaryData, overlays: Sequence[SummaryData], options: PlotOptions) -> PlotPlan:
    """Settle what will be drawn, so that the warnings are known before anything is."""
    if not summary.varying:
        return PlotPlan(
            [], (Notice("nothing_to_plot", "No parameter has a density.", "Summarise a posterior sample."),)
        )
    forest = _forest_groups(summary, with_scalars="forest" in (options.kinds or ()))
    impossible = _impossible_kinds(summary, forest)
    asked = [impossible[kind] for kind in options.kinds or () if kind in impossible]
    kinds = [kind for kind in options.kinds or PLOT_KINDS if kind not in impossible]
    if set(kinds) <= set(_OF_ONE_RUN):
        overlays, options = (), replace(options, labels=())
    whole = content = corner_content(summary, overlays, options.labels, options.truths, options.appearance)
    notices = [*asked, *whole.notices]
    if set(kinds) - {"forest"} and len(summary.varying) > _most_shown(summary, options):
        content = _of_leading_parameters(whole, overlays, options)
        message = f"The plots show {len(content.first.varying)} of {len(summary.varying)} parameters."
        hint = "Choose which with --parameters. The forest plot shows whole vectors."
        notices.append(Notice("plots_limited", message, hint))
    if "forest" in kinds and len(forest) > MAX_PLOTTED:
        message = f"The forest plot shows {MAX_PLOTTED} of {len(forest)} scalars and vectors."
        notices.append(Notice("plots_limited", message, "Choose which with --parameters."))
    return PlotPlan(kinds, tuple(dict.fromkeys(notices)), content, whole, forest[:MAX_PLOTTED])


def _most_shown(summary: SummaryData, options: PlotOptions) -> int:
    """Where the caller chose both the parameters and the kinds, none is left out."""
    if summary.options.parameters is None:
        return MAX_UNSORTED
    return MAX_PLOTTED if options.kinds is None else len(summary.varying)


def _forest_groups(summary: SummaryData, with_scalars: bool) -> list[list[int]]:
    """Each vector's elements, if they are in one unit; and before them, if wanted, each other parameter."""
    varying, vectors = set(summary.varying), []
    for positions in vector_positions(summary.parameter_keys).values():
        shown = [index for index in positions if index in varying]
        if (
            len(shown) > 1
            and len({(summary.axes[index].unit, summary.axes[index].space) for index in shown}) == 1
        ):
            vectors.append(shown)
    others = varying.difference(*vectors) if with_scalars else ()
    return [*([index] for index in sorted(others)), *vectors]


def _of_leading_parameters(
    whole: CornerContent, overlays: Sequence[SummaryData], options: PlotOptions
) -> CornerContent:
    """The content of the first parameters that vary, and of any that a pair or a true value names alone."""
    summary = whole.first
    keys = _leading_keys([summary.parameter_keys[index] for index in summary.varying])
    keys += [name for pair in summary.options.pairs for name in pair]
    mark = summary.options.section_mark
    if isinstance(options.truths, Mapping):
        named = [name for name in options.truths if len(select_axes(name, summary.parameter_keys, mark)) == 1]
        keys += named if len({*keys, *named}) <= MAX_PLOTTED else []
    fewer = summarise(summary.posterior, replace(summary.options, parameters=keys))
    true_value = dict(zip(summary.columns, whole.truths.tolist(), strict=True))
    truths = [true_value.get(column, np.nan) for column in fewer.columns]
    return corner_content(fewer, overlays, options.labels, truths, options.appearance)


def _leading_keys(keys: Sequence[str]) -> list[str]:
    """The scalars, the vectors that fit whole, and a few elements of each of the others."""
    groups, chosen = scalars_first(keys), list[int]()
    for group in groups:
        is_whole = len(chosen) + len(group) <= MAX_UNSORTED or len(groups) == 1
        chosen += group if is_whole else group[:_ELEMENTS_OF_LONG_VECTOR]
    return [keys[position] for position in chosen[:MAX_UNSORTED]]


def _impossible_kinds(summary: SummaryData, forest: Sequence[Sequence[int]]) -> dict[str, Notice]:
    """The kinds of plot that this summary does not have, each with the warning for whoever asks for it."""
    impossible: dict[str, Notice] = {}
    if not isinstance(summary.posterior, SamplePosterior) or summary.posterior.chain is None:
        impossible |= dict.fromkeys(_OF_ONE_RUN, NO_CHAINS)
    if not summary.pdf_2d:
        impossible["2d"] = Notice("nothing_to_plot", "No pair was given for a 2-D plot.", "Add --pair X,Y.")
    if not forest:
        impossible["forest"] = Notice("nothing_to_plot", "There is no vector.", "Plot a corner instead.")
    return impossible


def planned_figures(plan: PlotPlan) -> Iterator[tuple[str, "Figure"]]:
    """Each figure, after the name of its file without a suffix."""
    from posterior_skills.presentation.plots import corner
    from posterior_skills.summary.plots import densities, forest, ranks, traces

    if plan.corner is None or plan.whole is None:
        return
    for kind, draw in (
        ("corner", corner.corner_figure),
        ("traces", traces.trace_figure),
        ("ranks", ranks.rank_figure),
    ):
        if kind in plan.kinds:
            yield kind, draw(plan.corner)
    if "forest" in plan.kinds:
        yield "forest", forest.forest_figure(plan.whole, plan.forest)
    if "2d" in plan.kinds:
        yield from densities.joint_figures(plan.corner)
    if "1d" in plan.kinds:
        yield from densities.marginal_figures(plan.corner)
