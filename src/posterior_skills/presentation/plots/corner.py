"""The corner plot: every parameter's density and every pair's credible regions."""

import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.path import Path

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.statements.distributions import cell_edges
from posterior_skills.posterior.statements.rounding import LATEX
from posterior_skills.posterior.statements.wording import Statement, state
from posterior_skills.presentation.density.joint import JointDensity
from posterior_skills.presentation.density.options import require_bins
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.presentation.plots import marks
from posterior_skills.presentation.plots.lettering import fitted, fitting_font, line_height
from posterior_skills.presentation.plots.overlays import CornerContent, CornerLayer
from posterior_skills.presentation.plots.panels import AxisScale, Page, Panel
from posterior_skills.presentation.plots.style import mark_verdict, require_fits_page
from posterior_skills.stats.resampling import resampled_rows

DEFAULT_BINS = 50
_MAX_BINS = 500
_SHADING_POINTS = 60
# A statement of several modes or of several values may go on a new line here.
_BETWEEN_PARTS = re.compile(r" (?=\\cup )|(?<=,)\\; ")

# Lengths are in inches, and font sizes in points. All were chosen by eye.
_MARGIN, _RIGHT_MARGIN, _TOP_MARGIN, _TITLE_GAP = 1.0, 0.3, 0.2, 0.03
_SIDE_BY_PARAMETER_COUNT, _SMALLEST_SIDE = {1: 2.8, 2: 2.0, 3: 1.6}, 1.25
_PEAK_HEADROOM = 1.08
_TITLE_SHARE = 0.94  # Of a panel's width.
_STATEMENT_FONT, _MIN_STATEMENT_FONT, _MEANING_FONT, _MAX_STATEMENT_LINES = 9, 6, 6, 4
_MIN_LEGEND_FONT, _MAX_LEGEND_FONT = 8, 22
_MIN_COUNT_FOR_LEGEND_IN_CORNER = 4  # With fewer parameters the empty corner is too small, so it goes on top.


class _Pair(NamedTuple):
    """The positions in the first summary of a panel's parameters; the same on the diagonal."""

    x: int
    y: int


class _Title(NamedTuple):
    """A statement, and its lines from the bottom up, each with a font size and a colour."""

    statement: Statement
    lines: list[tuple[str, float, str]]

    @property
    def height(self) -> float:
        return sum(line_height(size) for _, size, _ in self.lines)


def corner_figure(content: CornerContent, bins: int = DEFAULT_BINS, max_points: int | None = None) -> Figure:
    """The parameters that vary in the first posterior. `ResultsSummary.corner_plot` explains the options."""
    shown = content.first.varying
    require_fits_page(len(shown), "corner")
    require_bins(bins, "bins", _MAX_BINS)
    if max_points is not None and (not isinstance(max_points, Integral) or max_points < 0):
        raise InputError("invalid_option", f"max_points is {max_points!r}.", "Give a whole number from 0.")
    side = _SIDE_BY_PARAMETER_COUNT.get(len(shown), _SMALLEST_SIDE)
    titles = {index: _title(content.first, index, side) for index in shown if len(content.layers) == 1}
    page = _page_with_legend(content, side, titles)
    panels = _framed_panels(page, content, side)
    for layer in content.layers:
        for index in layer.positions:
            _draw_marginal(page, panels[_Pair(index, index)], layer, index, titles.get(index))
        joints = _joint_densities(layer, panels, bins)
        for level, fill in marks.region_fills(content, layer):
            paths = [path for pair, joint in joints.items() for path in _outlines(panels[pair], joint, level)]
            page.shapes(PathCollection(paths, facecolors=[fill], edgecolors=layer.colour, linewidths=0.6))
        if max_points and joints:
            _draw_outlying_draws(page, panels, joints, layer, max_points, max(content.levels))
        _draw_divergences(page, panels, content, layer)
    _draw_truths(page, panels, content.truths)
    return page.finish()


def _page_with_legend(content: CornerContent, side: float, titles: Mapping[int, _Title]) -> Page:
    """The legend stands in the upper right quarter, which no panel or title reaches, or else above all."""
    shown, runs = content.first.varying, marks.run_entries(content)
    entries = [*runs, *marks.divergence_entries(content)]
    size = min(max(_MIN_LEGEND_FONT, 7 + len(shown)), _MAX_LEGEND_FONT)
    extent, width = _MARGIN + side * len(shown), side * (len(shown) // 2)
    top = _TOP_MARGIN + max([0.0, *(title.height for title in titles.values())])
    if len(shown) < _MIN_COUNT_FOR_LEGEND_IN_CORNER or marks.legend_height(len(entries), size) > width:
        top, width = top + marks.legend_height(len(entries), size), extent
    page = Page(extent + _RIGHT_MARGIN, extent + top)
    marks.draw_legend(page.figure, entries, width, size, loc="upper right")
    if not runs:
        mark_verdict(page.figure, content.first.trust)
    return page


def _framed_panels(page: Page, content: CornerContent, side: float) -> dict[_Pair, Panel]:
    """A panel for each pair on or below the diagonal."""
    shown, panels = content.first.varying, {}
    scales = {index: AxisScale.with_ticks(*content.extent(index)) for index in shown}
    for row, y in enumerate(shown):
        for column, x in enumerate(shown[: row + 1]):
            left, bottom = _MARGIN + column * side, _MARGIN + (len(shown) - 1 - row) * side
            y_scale = AxisScale(0, _PEAK_HEADROOM) if x == y else scales[y]
            panel = panels[_Pair(x, y)] = Panel(left, bottom, side, side, scales[x], y_scale)
            x_title = content.title(x) if row == len(shown) - 1 else None
            y_title = content.title(y) if column == 0 and row > 0 else None
            page.frame(panel, x_title, y_title)
    return panels


def _title(summary: SummaryData, index: int, side: float) -> _Title:
    """A parameter's statement, no wider than its panel."""
    statement, width = state(summary.marginals[index], summary.hdi_mass, LATEX), side * _TITLE_SHARE
    parts = _BETWEEN_PARTS.split(statement.text)
    for count in range(1, min(len(parts), _MAX_STATEMENT_LINES) + 1):
        maths = [f"${' '.join(group)}$" for group in np.array_split(parts, count)]
        size = fitting_font(maths, width, _STATEMENT_FONT)
        if size >= _MIN_STATEMENT_FONT:
            break
    meaning, meaning_size = fitted(statement.meaning, width, _MEANING_FONT)
    lines = [(line, size, "black") for line in maths]
    lines += [(line, meaning_size, "0.35") for line in meaning.split("\n") if line]
    return _Title(statement, lines[::-1])


def _draw_marginal(page: Page, panel: Panel, layer: CornerLayer, index: int, title: _Title | None) -> None:
    density = layer.density(index)
    if density is None:
        return
    x, y = marks.density_curve(density, layer.summary.options.smooth_1d)
    y /= y.max()
    if x[0] < panel.x.high and x[-1] > panel.x.low:
        inside, ends = panel.x.holds(x), np.clip([panel.x.low, panel.x.high], x[0], x[-1])
        first, last = np.interp(ends, x, y)
        curve = panel.place([ends[0], *x[inside], ends[1]], [first, *y[inside], last])
        page.lines([curve], colors=layer.colour, linewidths=1.3)
    if title:
        _draw_statement(page, panel, title, x, y, layer.colour)


def _draw_statement(page: Page, panel: Panel, title: _Title, x: Floats, y: Floats, colour: str) -> None:
    """Write it above the panel, and shade the ranges that it names under the curve."""
    regions = np.clip(title.statement.regions, panel.x.low, panel.x.high)  # An end may be infinite.
    spans = [np.linspace(low, high, _SHADING_POINTS) for low, high in regions]
    shapes = [panel.place([span[0], *span, span[-1]], [0, *np.interp(span, x, y), 0]) for span in spans]
    page.shapes(PolyCollection(shapes, facecolors=colour, alpha=0.22))
    bottom = panel.top + _TITLE_GAP
    for line, size, shade in title.lines:
        page.text(panel.left + panel.width / 2, bottom, line, size, color=shade, ha="center", va="bottom")
        bottom += line_height(size)


def _joint_densities(
    layer: CornerLayer, panels: Mapping[_Pair, Panel], bins: int
) -> dict[_Pair, JointDensity]:
    smooth = layer.summary.options.smooth_2d
    cells = 2 * bins if smooth else bins  # A smooth density can be traced more finely than a histogram.
    joints = {}
    for pair in panels:
        if pair.x != pair.y and (joint := layer.joint(pair.x, pair.y, cells, smooth)):
            joints[pair] = joint
    return joints


def _outlines(panel: Panel, joint: JointDensity, level: float) -> list[Path]:
    """What lies beyond the panel's range is moved onto its frame."""
    return [Path(panel.place(*points.T), codes) for points, codes in marks.region_outlines(joint, level)]


def _draw_outlying_draws(
    page: Page,
    panels: Mapping[_Pair, Panel],
    joints: Mapping[_Pair, JointDensity],
    layer: CornerLayer,
    max_points: int,
    outer_level: float,
) -> None:
    """Of at most that many draws, mark those that lie outside the outer contour."""
    draws, places = _equally_weighted_draws(layer.summary, max_points), []
    for pair, joint in joints.items():
        panel, x, y = panels[pair], draws[layer.positions[pair.x]], draws[layer.positions[pair.y]]
        columns, rows = cell_edges(joint.xgrid).searchsorted(x), cell_edges(joint.ygrid).searchsorted(y)
        enclosed = np.pad(joint.enclosed_fraction, 1, constant_values=1.0)  # Beyond the grid is outside.
        is_shown = panel.x.holds(x) & panel.y.holds(y) & (enclosed[rows, columns] > outer_level)
        places.append(panel.place(x[is_shown], y[is_shown]))
    style: dict[str, Any] = {"markersize": 1.2, "markeredgewidth": 0, "alpha": 0.5, "rasterized": True}
    page.axes.plot(*np.concatenate(places).T, "o", color=layer.colour, **style)


def _equally_weighted_draws(summary: SummaryData, max_count: int) -> Floats:
    """Shape (D, n), the same each time, and with angles in the turn that their densities are in."""
    posterior, rng = summary.posterior, np.random.default_rng(0)
    if not isinstance(posterior, SamplePosterior):
        return posterior.marginal(summary.columns).draws(max_count, rng).T
    rows = resampled_rows(posterior.weights, summary.n_samples, min(max_count, summary.n_samples), rng)
    return np.array([posterior.columns[column, rows] for column in summary.columns])


def _draw_divergences(
    page: Page, panels: Mapping[_Pair, Panel], content: CornerContent, layer: CornerLayer
) -> None:
    """In each pair's panel, and along the foot of each parameter's own."""
    values, places = {index: marks.divergent_values(layer, index) for index in layer.positions}, []
    for pair, panel in panels.items():
        if pair.x in values and pair.y in values and values[pair.x].size:
            x = values[pair.x]
            y = values[pair.y] if pair.x != pair.y else np.full(len(x), _PEAK_HEADROOM - 1) / 2
            is_shown = panel.x.holds(x) & panel.y.holds(y)
            places.append(panel.place(x[is_shown], y[is_shown]))
    if places:
        page.axes.plot(*np.concatenate(places).T, **marks.divergence_style(content, layer))


def _draw_truths(page: Page, panels: Mapping[_Pair, Panel], truths: Floats) -> None:
    lines = []
    for pair, panel in panels.items():
        x, y = truths[pair.x], truths[pair.y]
        if panel.x.holds(x):
            lines.append(panel.place([x, x], [panel.y.low, panel.y.high]))
        if pair.x != pair.y and panel.y.holds(y):
            lines.append(panel.place([panel.x.low, panel.x.high], [y, y]))
    page.lines(lines, **marks.TRUTH_STYLE)
