"""The forest plot: a row for each element of a vector, with its median and equal-tailed intervals."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from posterior_skills.aliases import Floats
from posterior_skills.figures import literal
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.names import element_indices
from posterior_skills.posterior.statements.rounding import percent
from posterior_skills.presentation.plots import marks
from posterior_skills.presentation.plots.appearance import DEFAULT_LEVELS
from posterior_skills.presentation.plots.lettering import fitting_font, line_height
from posterior_skills.presentation.plots.overlays import CornerContent, CornerLayer
from posterior_skills.presentation.plots.panels import AxisScale, Page, Panel
from posterior_skills.presentation.plots.style import axis_label, mark_verdict
from posterior_skills.stats.quantiles import empirical_distributions

# Lengths are in inches, and font sizes and line widths in points. All were chosen by eye.
_WIDTH, _NAMES_WIDTH, _RIGHT_MARGIN, _BELOW_PANEL, _TOP_MARGIN = 3.8, 1.6, 0.3, 0.65, 0.1
_ROW, _ROW_PER_OVERLAY, _MAX_PANEL, _MAX_COLUMN = 0.22, 0.09, 9.0, 11.0
_FONT, _THINNEST, _THICKEST, _DOT = 8, 0.9, 3.0, 4.0
_PADDING = 0.05  # Of the range of the intervals.
_SPREAD = 0.7  # Of a row, over which the posteriors are set apart.


class _Place(NamedTuple):
    """A panel's column, and its top and height, measured from the top of the page."""

    column: int
    top: float
    height: float


def forest_figure(content: CornerContent, groups: Sequence[Sequence[int]]) -> Figure:
    """A panel with a scale of its own for each group of positions in the first summary."""
    levels = content.levels
    if content.appearance.levels is None:
        levels = sorted({content.first.hdi_mass, max(DEFAULT_LEVELS)})
    widths = np.linspace(_THICKEST, _THINNEST, len(levels)).tolist()
    runs = marks.run_entries(content)
    entries = [*runs, *_key(content, levels, widths)]
    places = _places([len(group) for group in groups], len(content.layers))
    column_width = _NAMES_WIDTH + _WIDTH + _RIGHT_MARGIN
    depth = max(place.top + place.height for place in places) + _BELOW_PANEL
    page = Page(column_width * (places[-1].column + 1), depth + marks.legend_height(len(entries), _FONT))
    for group, place in zip(groups, places, strict=True):
        quantiles = [_quantiles(layer, group, levels) for layer in content.layers]
        left, bottom = place.column * column_width + _NAMES_WIDTH, depth - place.top - place.height
        rows = AxisScale(len(group) - 0.5, -0.5)
        panel = Panel(left, bottom, _WIDTH, place.height, _scale(content, group, quantiles), rows)
        page.frame(panel, _panel_title(content, group), None, slanted=False)
        _draw_names(page, panel, content, group)
        _draw_intervals(page, panel, content, quantiles, widths)
        _draw_truths(page, panel, content.truths[list(group)])
    marks.draw_legend(page.figure, entries, column_width, _FONT, loc="upper right")
    if not runs:
        mark_verdict(page.figure, content.first.trust)
    return page.finish()


def _key(content: CornerContent, levels: list[float], widths: list[float]) -> list[tuple[Line2D, str]]:
    colour = content.layers[0].colour if len(content.layers) == 1 else "0.3"
    key = [(Line2D([], [], color=colour, marker="o", linestyle="", markersize=_DOT, mfc="white"), "median")]
    for level, width in zip(levels, widths, strict=True):
        key.append((Line2D([], [], color=colour, linewidth=width), f"{percent(level)} equal-tailed"))
    if np.isfinite(content.truths).any():
        key.append((Line2D([], [], color="0.1", marker="|", linestyle="", markersize=9), "true value"))
    return key


def _places(sizes: Sequence[int], posteriors: int) -> list[_Place]:
    places, column, top = [], 0, _TOP_MARGIN
    for size in sizes:
        height = min(size * (_ROW + _ROW_PER_OVERLAY * (posteriors - 1)), _MAX_PANEL)
        if top + height > _MAX_COLUMN:
            column, top = column + 1, _TOP_MARGIN
        places.append(_Place(column, top, height))
        top += height + _BELOW_PANEL
    return places


def _quantiles(layer: CornerLayer, group: Sequence[int], levels: Sequence[float]) -> Floats:
    """For each element, its median and then the ends of each interval; NaN if this posterior lacks it."""
    wanted = [0.5, *(end for level in levels for end in ((1 - level) / 2, (1 + level) / 2))]
    posterior, values = layer.summary.posterior, np.full((len(group), len(wanted)), np.nan)
    rows = [row for row, index in enumerate(group) if index in layer.positions]
    columns = [layer.summary.columns[layer.positions[group[row]]] for row in rows]
    if rows and isinstance(posterior, GaussianPosterior):
        values[rows] = posterior.quantiles(wanted)[columns]
    elif rows and not isinstance(posterior, GaussianPosterior):
        distributions = empirical_distributions(posterior.columns[columns], posterior.weights)
        for row, distribution in zip(rows, distributions, strict=True):
            if distribution.values.size:
                values[row] = distribution.quantiles(np.array(wanted))
    return values


def _scale(content: CornerContent, group: Sequence[int], quantiles: list[Floats]) -> AxisScale:
    values = np.concatenate([*map(np.ravel, quantiles), content.truths[list(group)]])
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    padding = _PADDING * (high - low or abs(high) or 1.0)
    ends = [content.within_given_range(index, low - padding, high + padding) for index in group]
    return AxisScale.with_ticks(min(end[0] for end in ends), max(end[1] for end in ends), count=6)


def _panel_title(content: CornerContent, group: Sequence[int]) -> str:
    """The vector's name. A scalar's stands beside its row."""
    if len(group) == 1:
        return ""
    first = content.first
    name, axis = first.short_names[group[0]], first.axes[group[0]]
    given = content.appearance.labels_of([name.removesuffix(element_indices(name))])
    if given:
        return given[0].matplotlib()
    return axis_label(name.removesuffix(element_indices(name)), AxisSpec(name, axis.unit, axis.space))


def _draw_names(page: Page, panel: Panel, content: CornerContent, group: Sequence[int]) -> None:
    """Of rows that are closer than a line of text, only some are named."""
    step = math.ceil(line_height(_FONT) * len(group) / panel.height)
    names = {row: _row_name(content, group[row], len(group) > 1) for row in range(0, len(group), step)}
    size = fitting_font(names.values(), _NAMES_WIDTH - 2 * _TOP_MARGIN, _FONT)
    for row, name in names.items():
        x, y = panel.place(panel.x.low, row)[0]
        page.text(x - _TOP_MARGIN / 2, y, name, size, ha="right", va="center")


def _row_name(content: CornerContent, index: int, is_element: bool) -> str:
    first = content.first
    has_label = first.axes[index].label or first.columns[index] in content.axis_labels
    return literal(first.short_names[index]) if is_element and not has_label else content.title(index)


def _draw_intervals(
    page: Page, panel: Panel, content: CornerContent, quantiles: list[Floats], widths: list[float]
) -> None:
    count, size = len(content.layers), len(quantiles[0])
    thinning = min(1.0, panel.height / size / (_ROW + _ROW_PER_OVERLAY * (count - 1)) * 2)
    for number, (layer, values) in enumerate(zip(content.layers, quantiles, strict=True)):
        rows = np.arange(size) + _SPREAD * ((number + 0.5) / count - 0.5)
        for level, width in enumerate(widths):
            low, high = values[:, 1 + 2 * level], values[:, 2 + 2 * level]
            shown = (low <= panel.x.high) & (high >= panel.x.low)
            ends = np.stack([panel.place(end[shown], rows[shown]) for end in (low, high)], axis=1)
            page.lines(list(ends), colors=layer.colour, linewidths=max(width * thinning, width / 6))
        shown = panel.x.holds(values[:, 0])
        face = "white" if thinning == 1 else "black"
        style: dict[str, Any] = {"mfc": face, "mec": layer.colour, "mew": thinning}
        page.axes.plot(
            *panel.place(values[shown, 0], rows[shown]).T, "o", markersize=max(_DOT * thinning, 1), **style
        )


def _draw_truths(page: Page, panel: Panel, truths: Floats) -> None:
    rows = np.flatnonzero(panel.x.holds(truths))
    ticks = [panel.place([truths[row]] * 2, [row - _SPREAD / 2, row + _SPREAD / 2]) for row in rows]
    page.lines(ticks, colors="0.1", linewidths=1.0, zorder=4)
