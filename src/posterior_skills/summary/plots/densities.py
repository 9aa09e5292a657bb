"""Plots of one parameter's density, and of a pair's. Each comes with the name of its file, less a suffix."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.path import Path

from posterior_skills.figures import COLOURS
from posterior_skills.posterior.statements.marginal import DENSITY_BINS, Marginal, MarginalStatus
from posterior_skills.posterior.statements.rounding import percent
from posterior_skills.posterior.statements.wording import rounding_of, state
from posterior_skills.presentation.density.joint import JointDensity
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.presentation.plots import marks
from posterior_skills.presentation.plots.lettering import fitted
from posterior_skills.presentation.plots.overlays import CornerContent, CornerLayer, corner_content
from posterior_skills.presentation.plots.style import mark_verdict
from posterior_skills.summary.exports.names import safe_names

_Entries: TypeAlias = list[tuple[Any, str]]

_HISTOGRAM_BINS = 48
_RED = COLOURS[1]
# Lengths are in inches, and were chosen by eye. The axes have a fixed place: a layout would draw them twice.
_LEFT, _BOTTOM, _TOP, _RIGHT, _BAR_MARGIN, _BAR_GAP, _BAR_WIDTH = 0.85, 0.65, 0.25, 0.25, 1.1, 0.1, 0.15
_MARGINAL_SIZE, _JOINT_SIZE = (3.7, 2.3), (3.3, 3.3)
_LEGEND_FONT = 8.5
_TITLE_SHARE = 0.8  # Of an axis, so that a title keeps clear of the power of ten at its end.
_RUG_HEIGHT = 0.03  # Of the panel.


def _content_of(shown: CornerContent | SummaryData) -> CornerContent | None:
    if isinstance(shown, CornerContent):
        return shown
    return corner_content(shown) if shown.varying else None


def _new_axes() -> tuple[Figure, Axes]:
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1))
    axes.locator_params(nbins=5)
    axes.ticklabel_format(scilimits=(-3, 4))
    axes.tick_params(labelsize=9)
    return figure, axes


def _finish(
    figure: Figure,
    content: CornerContent,
    entries: _Entries,
    size: tuple[float, float],
    titles: Sequence[str],
) -> Figure:
    """Size the figure so that the legend fits above its axes, and any colour bar beside them."""
    axes, *bars = figure.axes
    entries = [*entries, *marks.divergence_entries(content)]
    width = _LEFT + size[0] + (_BAR_MARGIN if bars else _RIGHT)
    height = _BOTTOM + size[1] + _TOP + marks.legend_height(len(entries), _LEGEND_FONT)
    figure.set_size_inches(width, height)
    axes.set_position((_LEFT / width, _BOTTOM / height, size[0] / width, size[1] / height))
    for bar in bars:
        bar.set_position(
            ((_LEFT + size[0] + _BAR_GAP) / width, _BOTTOM / height, _BAR_WIDTH / width, size[1] / height)
        )
    for axis, title, side in zip((axes.xaxis, axes.yaxis), titles, size, strict=True):
        text, font = fitted(title, side * _TITLE_SHARE)
        axis.set_label_text(text, fontsize=font)
    marks.draw_legend(figure, entries, width, _LEGEND_FONT, loc="upper center")
    if len(content.layers) == 1:
        mark_verdict(figure, content.first.trust)
    return figure


def marginal_figures(shown: CornerContent | SummaryData) -> Iterator[tuple[str, Figure]]:
    """A figure for each parameter that varies."""
    if content := _content_of(shown):
        stems = safe_names(content.first.short_names)
        for index in content.first.varying:
            yield f"pdf1d_{stems[index]}", marginal_figure(content, index)


def marginal_figure(content: CornerContent, index: int) -> Figure:
    """One posterior's density with its intervals, or each of several with its statement."""
    figure, axes = _new_axes()
    if len(content.layers) == 1:
        summary = content.first
        _draw_density(axes, content.layers[0], index)
        _draw_intervals(axes, summary.marginals[index], summary.hdi_mass)
        entries: _Entries = [
            *marks.run_entries(content),
            *zip(*axes.get_legend_handles_labels(), strict=True),
        ]
    else:
        entries = _draw_curves(axes, content, index)
    for layer in content.layers:
        if index in layer.positions and (values := marks.divergent_values(layer, index)).size:
            style = marks.divergence_style(content, layer)
            axes.plot(
                values, np.full(len(values), _RUG_HEIGHT), transform=axes.get_xaxis_transform(), **style
            )
    if np.isfinite(truth := content.truths[index]):
        line = axes.vlines(truth, 0, 1, transform=axes.get_xaxis_transform(), **marks.TRUTH_STYLE)
        line.set(linestyle="dotted", linewidth=1.4)  # Dashes mark the interval here.
        entries.append((line, "true value"))
    axes.set(xlim=content.extent(index), ylim=(0, None))
    return _finish(figure, content, entries, _MARGINAL_SIZE, [content.title(index), "posterior density"])


def _draw_curves(axes: Axes, content: CornerContent, index: int) -> _Entries:
    """Each posterior's density, shaded where its statement says that the parameter lies."""
    entries: _Entries = []
    for layer, (handle, label) in zip(content.layers, marks.run_entries(content), strict=True):
        if index not in layer.positions:
            continue
        statement = state(layer.summary.marginals[layer.positions[index]], layer.summary.hdi_mass)
        entries.append((handle, f"{label}: {statement}"))
        if density := layer.density(index):
            x, y = marks.density_curve(density, layer.summary.options.smooth_1d)
            axes.plot(x, y, color=layer.colour, linewidth=1.6)
            for low, high in np.clip(statement.regions, x[0], x[-1]):
                span = np.concatenate([[low], x[(x > low) & (x < high)], [high]])
                axes.fill_between(span, np.interp(span, x, y), color=layer.colour, alpha=0.18, linewidth=0)
    return entries


def _draw_density(axes: Axes, layer: CornerLayer, index: int) -> None:
    """The histogram and any smooth curve, with the highest-density region shaded."""
    marginal, smooth = layer.summary.marginals[index], layer.summary.options.smooth_1d
    if (density := marginal.density) is None:
        return
    histogram = density.pdf(_HISTOGRAM_BINS, smoothed=False)
    axes.stairs(
        histogram, density.edges(_HISTOGRAM_BINS), color="0.7" if smooth else layer.colour, linewidth=0.7
    )
    x = density.centres()
    if smooth:
        y = density.pdf(DENSITY_BINS, smoothed=True)
        axes.plot(x, y, color=layer.colour, linewidth=1.6)
    else:
        y = histogram[np.arange(DENSITY_BINS) * _HISTOGRAM_BINS // DENSITY_BINS]
    if not marginal.hdi:  # Too many draws are infinite.
        return
    half_bin = density.bin_width() / 2
    inside = np.any([(x >= low - half_bin) & (x <= high) for low, high in marginal.on_line.hdi], axis=0)
    label = f"{percent(layer.summary.hdi_mass)} HDI {rounding_of(marginal).intervals(marginal.hdi)}"
    axes.fill_between(x, y, where=inside, color=layer.colour, alpha=0.25, linewidth=0, label=label)


def _draw_intervals(axes: Axes, marginal: Marginal, mass: float) -> None:
    """The equal-tailed interval, and the limit or else the median."""
    rounding, (low, high) = rounding_of(marginal), marginal.on_line.interval
    label = f"{percent(mass)} equal-tailed {rounding.intervals([marginal.interval])}"
    axes.axvline(low, color="0.25", linewidth=0.8, linestyle="--", label=label)
    axes.axvline(high, color="0.25", linewidth=0.8, linestyle="--")
    statement = str(state(marginal, mass))
    if marginal.limit is not None:
        axes.axvline(marginal.limit, color=_RED, linewidth=1.2, label=statement)
    elif (
        marginal.status in (MarginalStatus.UNCONSTRAINED, MarginalStatus.DISCRETE) or marginal.infinite_share
    ):
        axes.plot([], [], " ", label=statement)  # A line of the legend, with nothing drawn.
    else:
        label = f"median {rounding.number(marginal.median)}"
        axes.axvline(marginal.on_line.median, color="0.25", linewidth=0.8, label=label)


def joint_figures(shown: CornerContent | SummaryData) -> Iterator[tuple[str, Figure]]:
    """A figure for each pair in the summary."""
    if content := _content_of(shown):
        names = content.first.short_names
        stems = safe_names(names)
        for pair in content.first.pdf_2d:
            x, y = map(names.index, pair)
            yield f"pdf2d_{stems[x]}__{stems[y]}", _joint_figure(content, x, y)


def _joint_figure(content: CornerContent, x: int, y: int) -> Figure:
    """One posterior's density under its contours, or the regions of each of several."""
    figure, axes = _new_axes()
    options = content.first.options
    joints = [layer.joint(x, y, options.bins_2d, options.smooth_2d) for layer in content.layers]
    for layer, joint in zip(content.layers, joints, strict=True):
        if joint is None:
            continue
        if len(content.layers) == 1:
            _draw_joint(figure, axes, joint, content)
        else:
            _draw_regions(axes, content, layer, joint)
        if (across := marks.divergent_values(layer, x)).size:
            axes.plot(across, marks.divergent_values(layer, y), **marks.divergence_style(content, layer))
    if np.isfinite(content.truths[x]):
        axes.vlines(content.truths[x], 0, 1, transform=axes.get_xaxis_transform(), **marks.TRUTH_STYLE)
    if np.isfinite(content.truths[y]):
        axes.hlines(content.truths[y], 0, 1, transform=axes.get_yaxis_transform(), **marks.TRUTH_STYLE)
    axes.set(xlim=content.extent(x), ylim=content.extent(y))
    entries = [entry for entry, joint in zip(marks.run_entries(content), joints, strict=False) if joint]
    return _finish(figure, content, entries, _JOINT_SIZE, [content.title(x), content.title(y)])


def _draw_regions(axes: Axes, content: CornerContent, layer: CornerLayer, joint: JointDensity) -> None:
    for level, fill in marks.region_fills(content, layer):
        paths = [Path(points, codes) for points, codes in marks.region_outlines(joint, level)]
        axes.add_collection(PathCollection(paths, facecolors=[fill], edgecolors=layer.colour, linewidths=0.8))


def _draw_joint(figure: Figure, axes: Axes, joint: JointDensity, content: CornerContent) -> None:
    shades = LinearSegmentedColormap.from_list("density", ["white", content.layers[0].colour])
    surface = joint.xgrid, joint.ygrid, joint.pdf
    image = axes.pcolormesh(*surface, cmap=shades, vmin=0, shading="gouraud", rasterized=True)
    label_by_height = {joint.contour_height(level): percent(level) for level in content.levels}
    contours = axes.contour(*surface, sorted(label_by_height), colors="0.15", linewidths=0.9)
    axes.clabel(contours, fmt=label_by_height, fontsize=8)
    bar = figure.colorbar(image, cax=figure.add_axes((0, 0, 1, 1)), label="posterior density")
    bar.ax.ticklabel_format(axis="y", scilimits=(-2, 3))
    bar.ax.tick_params(labelsize=9)
