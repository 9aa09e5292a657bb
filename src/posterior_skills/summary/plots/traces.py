"""Each parameter against the step, for every chain, with the burn-in shaded."""

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import InputError
from posterior_skills.figures import COLOURS
from posterior_skills.stats.chains import chain_rows
from posterior_skills.summary.plots.corner import MOST_PANELS
from posterior_skills.summary.plots.panels import Panel, Scale, Sheet
from posterior_skills.summary.plots.style import axis_label, mark_verdict
from posterior_skills.summary.result import ResultsSummary
from posterior_skills.summary.sources import DrawsSource

_WIDTH, _HEIGHT, _GAP, _MARGIN = 5.6, 1.0, 0.08, 1.1
_MOST_POINTS = 1200
_TALLEST = 11


def has_traces(summary: ResultsSummary) -> bool:
    """Whether the draws are Markov chains."""
    return isinstance(summary.source, DrawsSource) and summary.source.posterior.chain is not None


def trace_figure(summary: ResultsSummary) -> Figure:
    """The traces of the parameters that vary, and of the log posterior."""
    if not isinstance(summary.source, DrawsSource) or not has_traces(summary):
        raise InputError(
            "no_chains", "The draws are no Markov chain, so they have no trace.", "Plot a corner instead."
        )
    draws = summary.source.posterior
    series = [
        (axis_label(name, axis), draws.whole_run.samples[:, column])
        for name, axis, column, each in zip(
            summary.short_names, summary.axes, summary.columns, summary.marginals, strict=True
        )
        if each.density
    ]
    if len(series) > MOST_PANELS:
        message = f"A trace plot would have {len(series)} parameters."
        raise InputError("parameter_count", message, f"Summarise at most {MOST_PANELS} of them for the plot.")
    series += [] if draws.whole_run.logpost is None else [("log posterior", draws.whole_run.logpost)]
    chains, cut = (
        chain_rows(draws.whole_run.chain, len(draws.whole_run.samples)),
        draws.cut.burn_in.steps if draws.cut else 0,
    )
    steps = Scale.over(0, max(*map(len, chains), 2) - 1, count=8, whole=True)
    across = max(-(-len(series) // _TALLEST), 1)
    down = max(-(-len(series) // across), 1)
    sheet = Sheet(across * (_WIDTH + _MARGIN) + 0.15, down * (_HEIGHT + _GAP) + 0.8)
    for index, (title, values) in enumerate(series):
        column, row = divmod(index, down)
        corner = _MARGIN + column * (_WIDTH + _MARGIN), 0.55 + (down - 1 - row) * (_HEIGHT + _GAP)
        panel = Panel(
            *corner,
            _WIDTH,
            _HEIGHT,
            steps,
            _scale(values, draws.cut.rows if draws.cut else np.arange(len(values))),
        )
        sheet.frame(
            panel, "step" if row == down - 1 or index == len(series) - 1 else None, title, slanted=False
        )
        _draw_chains(sheet, panel, values, chains)
        if cut:
            _shade(sheet, panel, cut, labelled=row == 0)
    mark_verdict(sheet.figure, summary.trust)
    return sheet.finish()


def _scale(values: Floats, kept: Integers) -> Scale:
    """The range of the kept draws, with as much of the burn-in as will not flatten them."""
    (low, high), (least, most) = (
        (part.min(), part.max()) for part in (x[np.isfinite(x)] for x in (values[kept], values))
    )
    span = float(high - low) or abs(float(high)) or 1.0
    return Scale.over(max(least, low - span) - 0.03 * span, min(most, high + span) + 0.03 * span)


def _draw_chains(sheet: Sheet, panel: Panel, values: Floats, chains: list[Integers]) -> None:
    most = _MOST_POINTS if len(chains) <= 16 else 300
    picks = [np.unique(np.linspace(0, len(rows) - 1, most).astype(int)) for rows in chains]
    lines = [panel.place(pick, values[rows[pick]]) for rows, pick in zip(chains, picks, strict=True)]
    few = len(chains) <= len(COLOURS)
    opacity = 0.75 if few else max(0.08, 4 / len(chains))
    sheet.lines(
        lines, colors=COLOURS if few else COLOURS[0], linewidths=0.45, alpha=opacity, rasterized=not few
    )


def _shade(sheet: Sheet, panel: Panel, cut: int, labelled: bool) -> None:
    corners = panel.place([0, cut, cut, 0], [panel.y.low, panel.y.low, panel.y.high, panel.y.high])
    sheet.axes.add_collection(PolyCollection([corners], facecolors="0.5", alpha=0.2, zorder=3), autolim=False)
    if labelled:
        sheet.text(
            panel.left,
            panel.bottom + panel.height + 0.04,
            f"burn-in: {cut} steps",
            8,
            color="0.3",
            va="bottom",
        )
