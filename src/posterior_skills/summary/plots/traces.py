"""Each parameter against the step, for every chain, with the burn-in shaded and divergences marked."""

import math

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import InputError
from posterior_skills.figures import WARNING_COLOUR
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.presentation.plots.overlays import CornerContent
from posterior_skills.presentation.plots.panels import AxisScale, Page, Panel
from posterior_skills.presentation.plots.style import mark_verdict, require_fits_page
from posterior_skills.stats.chains import chain_rows
from posterior_skills.summary.plots import NO_CHAINS

# Lengths are in inches. All were chosen by eye.
_WIDTH, _HEIGHT, _GAP = 5.6, 1.0, 0.08
_LEFT_MARGIN, _RIGHT_MARGIN, _BOTTOM_MARGIN, _TOP_MARGIN = 1.1, 0.15, 0.55, 0.25
_MAX_PANELS_PER_COLUMN = 11
_PADDING = 0.03  # Of the range of the kept draws.
_DIVERGENCE_TICK = 0.12
_MAX_POINTS = 1200  # Per chain: about one for each pixel.
_MANY_CHAINS, _MAX_POINTS_IF_MANY = 16, 300


def markov_chains(summary: SummaryData) -> tuple[SamplePosterior, Integers]:
    """The draws and the chain of each, which they must have."""
    posterior = summary.posterior
    if not isinstance(posterior, SamplePosterior) or posterior.chain is None:
        raise InputError(*NO_CHAINS)
    return posterior, posterior.chain


def trace_figure(content: CornerContent) -> Figure:
    """The traces of the parameters that vary, and of the log posterior."""
    summary = content.first
    posterior, _ = markov_chains(summary)
    require_fits_page(len(summary.varying), "trace")
    run = posterior.whole_run
    chains = chain_rows(run.chain, len(run.samples))
    kept_rows = posterior.cut.rows if posterior.cut else np.arange(len(run.samples))
    series = _titled_series(content, run, kept_rows)
    burn_in = posterior.cut.burn_in.steps if posterior.cut else 0
    steps = AxisScale.with_ticks(0, max(*map(len, chains), 2) - 1, count=8, whole=True)
    columns = max(math.ceil(len(series) / _MAX_PANELS_PER_COLUMN), 1)
    rows = max(math.ceil(len(series) / columns), 1)
    column_width, row_height = _LEFT_MARGIN + _WIDTH, _HEIGHT + _GAP
    page = Page(columns * column_width + _RIGHT_MARGIN, rows * row_height + _BOTTOM_MARGIN + _TOP_MARGIN)
    for index, (title, values, scale) in enumerate(series):
        column, row = divmod(index, rows)
        left, bottom = _LEFT_MARGIN + column * column_width, _BOTTOM_MARGIN + (rows - 1 - row) * row_height
        panel = Panel(left, bottom, _WIDTH, _HEIGHT, steps, scale)
        is_lowest = row == rows - 1 or index == len(series) - 1
        page.frame(panel, "step" if is_lowest else None, title, slanted=False)
        _draw_chains(page, panel, values, chains, content.appearance.palette())
        if run.divergent is not None and run.divergent.any():
            _mark_divergences(page, panel, [np.flatnonzero(run.divergent[each]) for each in chains], row == 0)
        if burn_in:
            _shade_burn_in(page, panel, burn_in, labelled=row == 0)
    mark_verdict(page.figure, summary.trust)
    return page.finish()


def _titled_series(
    content: CornerContent, run: SamplePosterior, kept_rows: Integers
) -> list[tuple[str, Floats, AxisScale]]:
    series = []
    for index in content.first.varying:
        values = run.samples[:, content.first.columns[index]]
        ends = content.within_given_range(index, *_value_range(values, kept_rows))
        series.append((content.title(index), values, AxisScale.with_ticks(*ends)))
    if run.logpost is not None:
        series.append(
            ("log posterior", run.logpost, AxisScale.with_ticks(*_value_range(run.logpost, kept_rows)))
        )
    return series


def _value_range(values: Floats, kept_rows: Integers) -> tuple[float, float]:
    """The range of the kept draws, with as much of the burn-in as will not flatten them."""
    kept_low, kept_high = _finite_range(values[kept_rows])
    lowest, highest = _finite_range(values)
    span = kept_high - kept_low or abs(kept_high) or 1.0
    low, high = max(lowest, kept_low - span), min(highest, kept_high + span)
    return low - _PADDING * span, high + _PADDING * span


def _finite_range(values: Floats) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    return float(finite.min()), float(finite.max())


def _draw_chains(
    page: Page, panel: Panel, values: Floats, chains: list[Integers], palette: list[str]
) -> None:
    points = _MAX_POINTS if len(chains) <= _MANY_CHAINS else _MAX_POINTS_IF_MANY
    lines = []
    for rows in chains:
        steps = np.unique(np.linspace(0, len(rows) - 1, points).astype(int))
        lines.append(panel.place(steps, values[rows[steps]]))
    if len(chains) <= len(palette):
        page.lines(lines, colors=palette, linewidths=0.45, alpha=0.75)
    else:  # One colour, and faint enough to show where the chains crowd.
        page.lines(
            lines, colors=palette[0], linewidths=0.45, alpha=max(0.08, 4 / len(chains)), rasterized=True
        )


def _mark_divergences(page: Page, panel: Panel, steps_by_chain: list[Integers], labelled: bool) -> None:
    steps = np.concatenate(steps_by_chain)
    places = panel.left + panel.width * panel.x.fraction(np.unique(steps))
    ticks = [[(x, panel.bottom), (x, panel.bottom + _DIVERGENCE_TICK)] for x in places]
    page.lines(ticks, colors=WARNING_COLOUR, linewidths=0.8, zorder=4)
    if labelled:
        text, right = f"ticks: {len(steps)} divergent", panel.left + panel.width
        page.text(right, panel.top + 0.04, text, 8, color=WARNING_COLOUR, ha="right", va="bottom")


def _shade_burn_in(page: Page, panel: Panel, steps: int, labelled: bool) -> None:
    corners = panel.place([0, steps, steps, 0], [panel.y.low, panel.y.low, panel.y.high, panel.y.high])
    page.shapes(PolyCollection([corners], facecolors="0.5", alpha=0.2, zorder=3))
    if labelled:
        page.text(panel.left, panel.top + 0.04, f"burn-in: {steps} steps", 8, color="0.3", va="bottom")
