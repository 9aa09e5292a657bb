"""The figures that a ``summarize`` request asks for."""

from collections.abc import Iterator, Sequence

from posterior_skills.aliases import JsonObject
from posterior_skills.figures import render
from posterior_skills.io.outputs import Outputs
from posterior_skills.summary.plots.style import NamedFigure
from posterior_skills.summary.result import ResultsSummary


def write_plots(
    summaries: Sequence[ResultsSummary], kinds: Sequence[str], request: JsonObject, outputs: Outputs
) -> None:
    """Stage the figures of the first summary; the others are overlaid on its corner plot."""
    for name, figure in _figures(summaries, kinds, request):
        render(figure, outputs.path(f"{name}.{request['plot_format']}", key=name))


def _figures(
    summaries: Sequence[ResultsSummary], kinds: Sequence[str], request: JsonObject
) -> Iterator[NamedFigure]:
    from posterior_skills.summary.plots import corner, densities, traces

    first = summaries[0]
    if "corner" in kinds:
        yield NamedFigure(
            "corner", corner.corner_figure(summaries, request.get("labels", ()), request.get("truths"))
        )
    if "traces" in kinds and traces.has_traces(first):
        yield NamedFigure("traces", traces.trace_figure(first))
    if "2d" in kinds:
        yield from densities.joint_figures(first, (0.68, 0.95))
    if "1d" in kinds:
        yield from densities.marginal_figures(first)
