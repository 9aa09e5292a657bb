"""Plots of one parameter's density, and of a pair's. Each comes with the name of its file, less a suffix."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from posterior_skills.errors import InputError
from posterior_skills.figures import COLOURS
from posterior_skills.posterior.statements.marginal import (
    DENSITY_BINS,
    BinnedDensity,
    Marginal,
    MarginalStatus,
)
from posterior_skills.posterior.statements.rounding import percent
from posterior_skills.posterior.statements.wording import rounding_of, state
from posterior_skills.presentation.density.joint import JointDensity
from posterior_skills.presentation.density.summary import SummaryData
from posterior_skills.presentation.plots.style import axis_label, mark_verdict
from posterior_skills.summary.exports.names import safe_names

_HISTOGRAM_BINS = 48
_BLUE, _RED, _LIGHT_BLUE = COLOURS[0], COLOURS[1], COLOURS[5]


def _figure_with_axes(
    inches: tuple[float, float], box: tuple[float, float, float, float], trust: str
) -> tuple[Figure, Axes]:
    """The axes have a fixed place, as fractions of the figure: automatic layout would draw it twice."""
    figure = Figure(figsize=inches)
    axes = figure.add_axes(box)
    axes.locator_params(nbins=5)
    axes.ticklabel_format(scilimits=(-3, 4))
    axes.tick_params(labelsize=9)
    mark_verdict(figure, trust)
    return figure, axes


def marginal_figures(summary: SummaryData) -> Iterator[tuple[str, Figure]]:
    """A figure for each parameter that varies, with its intervals rounded as in the tables."""
    stems = safe_names(summary.short_names)
    for index, marginal in enumerate(summary.marginals):
        density = marginal.density
        if density is None:
            continue
        figure, axes = _figure_with_axes(inches=(4.6, 3.8), box=(0.15, 0.15, 0.81, 0.6), trust=summary.trust)
        _draw_density(axes, marginal, density, summary.hdi_mass, summary.options.smooth_1d)
        _draw_intervals(axes, marginal, summary.hdi_mass)
        axes.set(xlim=(density.low, density.high), ylim=(0, None))
        axes.set(
            xlabel=axis_label(summary.short_names[index], summary.axes[index]), ylabel="posterior density"
        )
        figure.legend(loc="upper left", bbox_to_anchor=(0.12, 1), frameon=False, fontsize=8.5)
        yield f"pdf1d_{stems[index]}", figure


def _draw_density(axes: Axes, marginal: Marginal, density: BinnedDensity, mass: float, smooth: bool) -> None:
    """The histogram and any smooth curve, with the highest-density region shaded."""
    histogram = density.pdf(_HISTOGRAM_BINS, smoothed=False)
    axes.stairs(histogram, density.edges(_HISTOGRAM_BINS), color="0.7" if smooth else _BLUE, linewidth=0.7)
    x = density.centres()
    if smooth:
        y = density.pdf(DENSITY_BINS, smoothed=True)
        axes.plot(x, y, color=_BLUE, linewidth=1.6)
    else:
        y = histogram[np.arange(DENSITY_BINS) * _HISTOGRAM_BINS // DENSITY_BINS]
    if not marginal.hdi:  # Too many draws are infinite.
        return
    half_bin = density.bin_width() / 2
    inside = np.any([(x >= low - half_bin) & (x <= high) for low, high in marginal.on_line.hdi], axis=0)
    label = f"{percent(mass)} HDI {rounding_of(marginal).intervals(marginal.hdi)}"
    axes.fill_between(x, y, where=inside, color=_BLUE, alpha=0.25, linewidth=0, label=label)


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


def joint_figures(
    summary: SummaryData, levels: Sequence[float] = (0.68, 0.95)
) -> Iterator[tuple[str, Figure]]:
    """A figure for each pair in the summary, with the contours that enclose these probabilities."""
    if not len(levels) or not all(0 < level < 1 for level in levels):
        raise InputError(
            "invalid_option", f"The levels are {levels!r}.", "Give fractions, such as 0.68 and 0.95."
        )
    stems = dict(zip(summary.short_names, safe_names(summary.short_names), strict=True))
    specs = dict(zip(summary.short_names, summary.axes, strict=True))
    for (x, y), maps in summary.pdf_2d.items():
        figure, axes = _figure_with_axes(inches=(5.2, 4.2), box=(0.16, 0.14, 0.63, 0.78), trust=summary.trust)
        _draw_joint(figure, axes, JointDensity(**maps), levels)
        axes.set(xlabel=axis_label(x, specs[x]), ylabel=axis_label(y, specs[y]))
        yield f"pdf2d_{stems[x]}__{stems[y]}", figure


def _draw_joint(figure: Figure, axes: Axes, joint: JointDensity, levels: Sequence[float]) -> None:
    shades = LinearSegmentedColormap.from_list("density", ["white", _LIGHT_BLUE, _BLUE])
    surface = joint.xgrid, joint.ygrid, joint.pdf
    image = axes.pcolormesh(*surface, cmap=shades, vmin=0, shading="gouraud", rasterized=True)
    label_by_height = {joint.contour_height(level): percent(level) for level in levels}
    contours = axes.contour(*surface, sorted(label_by_height), colors="0.15", linewidths=0.9)
    axes.clabel(contours, fmt=label_by_height, fontsize=8)
    bar = figure.colorbar(image, cax=figure.add_axes((0.81, 0.14, 0.03, 0.78)), label="posterior density")
    bar.ax.ticklabel_format(axis="y", scilimits=(-2, 3))
    bar.ax.tick_params(labelsize=9)
