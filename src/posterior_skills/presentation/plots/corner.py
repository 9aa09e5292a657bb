"""The corner plot: every parameter's density and every pair's 68% and 95% regions."""

from collections.abc import Mapping
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from contourpy import contour_generator
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.path import Path

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError
from posterior_skills.figures import literal
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.statements.distributions import cell_edges
from posterior_skills.posterior.statements.rounding import LATEX
from posterior_skills.posterior.statements.wording import Statement, state
from posterior_skills.presentation.density.joint import JointDensity
from posterior_skills.presentation.density.options import require_bins
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.presentation.plots.overlays import CornerContent, CornerLayer
from posterior_skills.presentation.plots.panels import AxisScale, Page, Panel, fitting_font
from posterior_skills.presentation.plots.style import axis_label, mark_verdict, require_fits_page
from posterior_skills.stats.resampling import resampled_rows

DEFAULT_BINS = 50
_MAX_BINS = 500
_OUTER_LEVEL = 0.95
_OPACITY_BY_LEVEL = {_OUTER_LEVEL: 0.25, 0.68: 0.55}
_OVERLAID_OPACITY = 0.6  # Relative to that of a posterior alone.
_CURVE_POINTS, _SHADING_POINTS = 200, 60

# Lengths are in inches. All were chosen by eye.
_MARGIN, _RIGHT_MARGIN, _TOP_MARGIN = 1.0, 0.3, 0.55
_SIDE_BY_PARAMETER_COUNT, _SMALLEST_SIDE = {1: 2.8, 2: 2.0, 3: 1.6}, 1.25
_PEAK_HEADROOM = 1.08
_TRUTH_MARGIN = 0.04  # Of the range, which is widened to show a true value that lies outside it.


class _Pair(NamedTuple):
    """The positions in the first summary of a panel's parameters; the same on the diagonal."""

    x: int
    y: int


def corner_figure(content: CornerContent, bins: int = DEFAULT_BINS, max_points: int | None = None) -> Figure:
    """The parameters that vary in the first posterior. `ResultsSummary.corner_plot` explains the options."""
    first = content.layers[0].summary
    require_fits_page(len(first.varying), "corner")
    require_bins(bins, "bins", _MAX_BINS)
    if max_points is not None and (not isinstance(max_points, Integral) or max_points < 0):
        raise InputError("invalid_option", f"max_points is {max_points!r}.", "Give a whole number from 0.")
    page, panels = _lay_out(content)
    is_alone = len(content.layers) == 1
    for layer in content.layers:
        for index in layer.positions:
            _draw_marginal(page, panels[_Pair(index, index)], layer, index, with_statement=is_alone)
        joints = _joint_densities(layer, panels, bins)
        _draw_regions(page, panels, joints, layer.colour, opacity=1.0 if is_alone else _OVERLAID_OPACITY)
        if max_points and joints:
            _draw_outlying_draws(page, panels, joints, layer, max_points)
    _draw_truths(page, panels, content.truths)
    if is_alone and not content.labels:
        mark_verdict(page.figure, first.trust)
    else:
        _draw_legend(page.figure, content)
    return page.finish()


def _lay_out(content: CornerContent) -> tuple[Page, dict[_Pair, Panel]]:
    """The page, with a framed panel for each pair on or below the diagonal."""
    first = content.layers[0].summary
    shown = first.varying
    scales = {index: _shared_scale(content, index) for index in shown}
    titles = {index: axis_label(first.short_names[index], first.axes[index]) for index in shown}
    side = _SIDE_BY_PARAMETER_COUNT.get(len(shown), _SMALLEST_SIDE)
    extent = _MARGIN + side * len(shown)
    page, panels = Page(extent + _RIGHT_MARGIN, extent + _TOP_MARGIN), {}
    for row, y in enumerate(shown):
        for column, x in enumerate(shown[: row + 1]):
            left, bottom = _MARGIN + column * side, _MARGIN + (len(shown) - 1 - row) * side
            y_scale = AxisScale(0, _PEAK_HEADROOM) if x == y else scales[y]
            panel = panels[_Pair(x, y)] = Panel(left, bottom, side, side, scales[x], y_scale)
            x_title = titles[x] if row == len(shown) - 1 else None
            y_title = titles[y] if column == 0 and row > 0 else None
            page.frame(panel, x_title, y_title)
    return page, panels


def _shared_scale(content: CornerContent, index: int) -> AxisScale:
    """A range that holds every posterior's density of a parameter, and its true value."""
    densities = [density for layer in content.layers if (density := layer.density(index))]
    low, high = min(density.low for density in densities), max(density.high for density in densities)
    truth, margin = float(content.truths[index]), _TRUTH_MARGIN * (high - low)
    if -np.inf < truth < low:
        low = truth - margin
    if high < truth < np.inf:
        high = truth + margin
    return AxisScale.with_ticks(low, high)


def _draw_marginal(page: Page, panel: Panel, layer: CornerLayer, index: int, with_statement: bool) -> None:
    density, summary = layer.density(index), layer.summary
    if density is None:
        return
    if summary.options.smooth_1d:
        x, y = density.centres(_CURVE_POINTS), density.pdf(_CURVE_POINTS, smoothed=True)
    else:  # The steps of a histogram.
        x = np.repeat(density.edges(DEFAULT_BINS), 2)[1:-1]
        y = np.repeat(density.pdf(DEFAULT_BINS, smoothed=False), 2)
    y /= y.max()
    page.lines([panel.place(x, y)], colors=layer.colour, linewidths=1.3)
    if with_statement:
        statement = state(summary.marginals[index], summary.hdi_mass, LATEX)
        _draw_statement(page, panel, statement, x, y, layer.colour)


def _draw_statement(
    page: Page, panel: Panel, statement: Statement, x: Floats, y: Floats, colour: str
) -> None:
    """Write it above the panel, and shade the ranges that it names under the curve."""
    regions = np.clip(statement.regions, panel.x.low, panel.x.high)  # An end may be infinite.
    spans = [np.linspace(low, high, _SHADING_POINTS) for low, high in regions]
    shapes = [panel.place([span[0], *span, span[-1]], [0, *np.interp(span, x, y), 0]) for span in spans]
    page.shapes(PolyCollection(shapes, facecolors=colour, alpha=0.22))
    centre, maths = panel.left + panel.width / 2, f"${statement.text}$"
    size = fitting_font(maths, panel.width * 0.8, max_size=9)
    page.text(centre, panel.top + 0.16, maths, size, ha="center", va="bottom")
    page.text(centre, panel.top + 0.03, statement.meaning, 6, color="0.35", ha="center", va="bottom")


def _joint_densities(
    layer: CornerLayer, panels: Mapping[_Pair, Panel], bins: int
) -> dict[_Pair, JointDensity]:
    smooth = layer.summary.options.smooth_2d
    cells = 2 * bins if smooth else bins  # A smooth density can be traced more finely than a histogram.
    joints = {}
    for pair in panels:
        if pair.x != pair.y and pair.x in layer.positions and pair.y in layer.positions:
            joint = layer.summary.joint(layer.positions[pair.x], layer.positions[pair.y], cells, smooth)
            if joint:
                joints[pair] = joint
    return joints


def _draw_regions(
    page: Page,
    panels: Mapping[_Pair, Panel],
    joints: Mapping[_Pair, JointDensity],
    colour: str,
    opacity: float,
) -> None:
    for level, level_opacity in _OPACITY_BY_LEVEL.items():
        paths = [path for pair, joint in joints.items() for path in _outlines(panels[pair], joint, level)]
        fill = (colour, opacity * level_opacity)
        page.shapes(PathCollection(paths, facecolors=[fill], edgecolors=colour, linewidths=0.6))


def _outlines(panel: Panel, joint: JointDensity, level: float) -> list[Path]:
    """The outline of the densest region of probability `level`, out to the grid's very edge."""
    x, y = _with_outer_edges(joint.xgrid), _with_outer_edges(joint.ygrid)
    tracer = contour_generator(x, y, np.pad(joint.pdf, 1, mode="edge"), fill_type="OuterCode")
    outlines: Any = tracer.filled(joint.contour_height(level), np.inf)
    return [Path(panel.place(*points.T), codes) for points, codes in zip(*outlines, strict=True)]


def _with_outer_edges(centres: Floats) -> Floats:
    edges = cell_edges(centres)
    return np.concatenate([edges[:1], centres, edges[-1:]])


def _draw_outlying_draws(
    page: Page,
    panels: Mapping[_Pair, Panel],
    joints: Mapping[_Pair, JointDensity],
    layer: CornerLayer,
    max_points: int,
) -> None:
    """Of at most that many draws, mark those that lie outside the outer contour."""
    draws, places = _equally_weighted_draws(layer.summary, max_points), []
    for pair, joint in joints.items():
        panel, x, y = panels[pair], draws[layer.positions[pair.x]], draws[layer.positions[pair.y]]
        in_panel = (x >= panel.x.low) & (x <= panel.x.high) & (y >= panel.y.low) & (y <= panel.y.high)
        columns, rows = cell_edges(joint.xgrid).searchsorted(x), cell_edges(joint.ygrid).searchsorted(y)
        enclosed = np.pad(joint.enclosed_fraction, 1, constant_values=1.0)  # Beyond the grid is outside.
        is_shown = in_panel & (enclosed[rows, columns] > _OUTER_LEVEL)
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


def _draw_truths(page: Page, panels: Mapping[_Pair, Panel], truths: Floats) -> None:
    lines = []
    for pair, panel in panels.items():
        x, y = truths[pair.x], truths[pair.y]
        if np.isfinite(x):
            lines.append(panel.place([x, x], [panel.y.low, panel.y.high]))
        if pair.x != pair.y and np.isfinite(y):
            lines.append(panel.place([panel.x.low, panel.x.high], [y, y]))
    page.lines(lines, colors="0.1", linewidths=0.7, linestyles="dashed", zorder=4)


def _draw_legend(figure: Figure, content: CornerContent) -> None:
    labels = content.labels or [f"posterior {number + 1}" for number in range(len(content.layers))]
    texts = []
    for label, layer in zip(labels, content.layers, strict=True):
        verdict = "" if layer.summary.trust == "ok" else f" ({layer.summary.trust})"
        texts.append(f" {literal(label)}{verdict}")  # Matplotlib hides a label that starts with "_".
    handles = [Line2D([], [], color=layer.colour, linewidth=3) for layer in content.layers]
    count = len(content.layers[0].positions)
    size = 8 if count < 3 else min(7 + count, 22)  # It grows with the empty corner that it stands in.
    figure.legend(
        handles, texts, loc="upper right", frameon=False, fontsize=size, ncols=2 if count == 1 else 1
    )
