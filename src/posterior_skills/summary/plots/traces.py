"""Each parameter against the step, for every chain, with the burn-in shaded."""

import math

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import InputError
from posterior_skills.figures import COLOURS
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.presentation.plots.panels import AxisScale, Page, Panel
from posterior_skills.presentation.plots.style import axis_label, mark_verdict, require_fits_page
from posterior_skills.stats.chains import chain_rows

# Lengths are in inches. All were chosen by eye.
_WIDTH, _HEIGHT, _GAP = 5.6, 1.0, 0.08
_LEFT_MARGIN, _RIGHT_MARGIN, _BOTTOM_MARGIN, _TOP_MARGIN = 1.1, 0.15, 0.55, 0.25
_MAX_PANELS_PER_COLUMN = 11
_PADDING = 0.03  # Of the range of the kept draws.
_MAX_POINTS = 1200  # Per chain: about one for each pixel.
_MANY_CHAINS, _MAX_POINTS_IF_MANY = 16, 300


def trace_figure(summary: SummaryData) -> Figure:
    """The traces of the parameters that vary, and of the log posterior."""
    posterior = summary.posterior
    if not isinstance(posterior, SamplePosterior) or posterior.chain is None:
        message = "The draws are no Markov chain, so they have no trace."
        raise InputError("no_chains", message, "Plot a corner instead.")
    require_fits_page(len(summary.varying), "trace")
    run = posterior.whole_run
    series = _titled_series(summary, run)
    chains = chain_rows(run.chain, len(run.samples))
    kept_rows = posterior.cut.rows if posterior.cut else np.arange(len(run.samples))
    burn_in = posterior.cut.burn_in.steps if posterior.cut else 0
    steps = AxisScale.with_ticks(0, max(*map(len, chains), 2) - 1, count=8, whole=True)
    columns = max(math.ceil(len(series) / _MAX_PANELS_PER_COLUMN), 1)
    rows = max(math.ceil(len(series) / columns), 1)
    column_width, row_height = _LEFT_MARGIN + _WIDTH, _HEIGHT + _GAP
    page = Page(columns * column_width + _RIGHT_MARGIN, rows * row_height + _BOTTOM_MARGIN + _TOP_MARGIN)
    for index, (title, values) in enumerate(series):
        column, row = divmod(index, rows)
        left, bottom = _LEFT_MARGIN + column * column_width, _BOTTOM_MARGIN + (rows - 1 - row) * row_height
        panel = Panel(left, bottom, _WIDTH, _HEIGHT, steps, _value_scale(values, kept_rows))
        is_lowest = row == rows - 1 or index == len(series) - 1
        page.frame(panel, "step" if is_lowest else None, title, slanted=False)
        _draw_chains(page, panel, values, chains)
        if burn_in:
            _shade_burn_in(page, panel, burn_in, labelled=row == 0)
    mark_verdict(page.figure, summary.trust)
    return page.finish()


def _titled_series(summary: SummaryData, run: SamplePosterior) -> list[tuple[str, Floats]]:
    series = [
        (axis_label(summary.short_names[index], summary.axes[index]), run.samples[:, summary.columns[index]])
        for index in summary.varying
    ]
    if run.logpost is not None:
        series.append(("log posterior", run.logpost))
    return series


def _value_scale(values: Floats, kept_rows: Integers) -> AxisScale:
    """The range of the kept draws, with as much of the burn-in as will not flatten them."""
    kept_low, kept_high = _finite_range(values[kept_rows])
    lowest, highest = _finite_range(values)
    span = kept_high - kept_low or abs(kept_high) or 1.0
    low, high = max(lowest, kept_low - span), min(highest, kept_high + span)
    return AxisScale.with_ticks(low - _PADDING * span, high + _PADDING * span)


def _finite_range(values: Floats) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return float(finite.min()), float(finite.max())


def _draw_chains(page: Page, panel: Panel, values: Floats, chains: list[Integers]) -> None:
    points = _MAX_POINTS if len(chains) <= _MANY_CHAINS else _MAX_POINTS_IF_MANY
    lines = []
    for rows in chains:
        steps = np.unique(np.linspace(0, len(rows) - 1, points).astype(int))
        lines.append(panel.place(steps, values[rows[steps]]))
    if len(chains) <= len(COLOURS):
        page.lines(lines, colors=COLOURS, linewidths=0.45, alpha=0.75)
    else:  # One colour, and faint enough to show where the chains crowd.
        page.lines(
            lines, colors=COLOURS[0], linewidths=0.45, alpha=max(0.08, 4 / len(chains)), rasterized=True
        )


def _shade_burn_in(page: Page, panel: Panel, steps: int, labelled: bool) -> None:
    corners = panel.place([0, steps, steps, 0], [panel.y.low, panel.y.low, panel.y.high, panel.y.high])
    page.shapes(PolyCollection([corners], facecolors="0.5", alpha=0.2, zorder=3))
    if labelled:
        page.text(panel.left, panel.top + 0.04, f"burn-in: {steps} steps", 8, color="0.3", va="bottom")
