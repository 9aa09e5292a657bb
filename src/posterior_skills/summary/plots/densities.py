"""Plots of one parameter's density, and of a pair's."""

from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from posterior_skills.errors import InputError
from posterior_skills.figures import COLOURS
from posterior_skills.summary import rounding
from posterior_skills.summary.exports.names import safe_names
from posterior_skills.summary.joint import Joint
from posterior_skills.summary.marginal import BINS, Density, Marginal
from posterior_skills.summary.plots.style import NamedFigure, axis_label, mark_verdict
from posterior_skills.summary.result import ResultsSummary


def _canvas(
    size: tuple[float, float], box: tuple[float, float, float, float], trust: str
) -> tuple[Figure, Axes]:
    figure = Figure(figsize=size)
    axes = figure.add_axes(box)
    axes.locator_params(nbins=5)
    axes.ticklabel_format(scilimits=(-3, 4))
    axes.tick_params(labelsize=9)
    mark_verdict(figure, trust)
    return figure, axes


def marginal_figures(summary: ResultsSummary) -> Iterator[NamedFigure]:
    """A figure for each parameter that varies, with its intervals rounded as in the tables."""
    rows = zip(
        summary.short_names, safe_names(summary.short_names), summary.axes, summary.marginals, strict=True
    )
    for name, stem, axis, marginal in rows:
        if marginal.density:
            figure, axes = _canvas((4.6, 3.8), (0.15, 0.15, 0.81, 0.6), summary.trust)
            _draw_marginal(axes, marginal, marginal.density, summary.hdi_mass)
            axes.set(xlabel=axis_label(name, axis), ylabel="posterior density")
            figure.legend(loc="upper left", bbox_to_anchor=(0.12, 1), frameon=False, fontsize=8.5)
            yield NamedFigure(f"pdf1d_{stem}", figure)


def _draw_marginal(axes: Axes, marginal: Marginal, density: Density, mass: float) -> None:
    x, y = density.centres(), density.pdf(BINS, smoothed=True)
    precision, level = rounding.precision_of(marginal), rounding.percent(mass)
    axes.stairs(density.pdf(48, smoothed=False), density.edges(48), color="0.7", linewidth=0.7)
    axes.plot(x, y, color=COLOURS[0], linewidth=1.6)
    inside = np.any([(x >= low - np.diff(x[:2]) / 2) & (x <= high) for low, high in marginal.hdi], axis=0)
    label = f"{level} HDI {rounding.intervals(marginal.hdi, precision)}"
    axes.fill_between(x, y, where=inside, color=COLOURS[0], alpha=0.25, linewidth=0, label=label)
    label = f"{level} equal-tailed {rounding.intervals([marginal.interval], precision)}"
    for end, text in zip(marginal.interval, (label, None), strict=True):
        axes.axvline(end, color="0.25", linewidth=0.8, linestyle="--", label=text)
    statement = rounding.statement(marginal, mass)
    if marginal.limit is not None:
        axes.axvline(marginal.limit, color=COLOURS[1], linewidth=1.2, label=statement)
    elif marginal.status == "unconstrained":
        axes.plot([], [], " ", label=statement)
    else:
        median = precision.scaled(precision.digits(marginal.median), rounding.TEXT.bare_scaled)
        axes.axvline(marginal.median, color="0.25", linewidth=0.8, label=f"median {median}")
    axes.set(xlim=(density.low, density.high), ylim=(0, None))


def joint_figures(summary: ResultsSummary, levels: Sequence[float]) -> Iterator[NamedFigure]:
    """A figure for each pair in the summary, with the contours that enclose these probabilities."""
    if not len(levels) or not all(0 < level < 1 for level in levels):
        raise InputError(
            "invalid_option", f"The levels are {levels!r}.", "Give fractions, such as 0.68 and 0.95."
        )
    stems = dict(zip(summary.short_names, safe_names(summary.short_names), strict=True))
    known = dict(zip(summary.short_names, summary.axes, strict=True))
    shades = LinearSegmentedColormap.from_list("density", ["white", COLOURS[5], COLOURS[0]])
    for (x, y), maps in summary.pdf_2d.items():
        figure, axes = _canvas((5.2, 4.2), (0.16, 0.14, 0.63, 0.78), summary.trust)
        grid = maps["xgrid"], maps["ygrid"]
        image = axes.pcolormesh(*grid, maps["pdf"], cmap=shades, vmin=0, shading="gouraud", rasterized=True)
        texts = {Joint(**maps).height(level): rounding.percent(level) for level in levels}
        contours = axes.contour(*grid, maps["pdf"], sorted(texts), colors="0.15", linewidths=0.9)
        axes.clabel(contours, fmt=texts, fontsize=8)
        axes.set(xlabel=axis_label(x, known[x]), ylabel=axis_label(y, known[y]))
        scale = figure.colorbar(
            image, cax=figure.add_axes((0.81, 0.14, 0.03, 0.78)), label="posterior density"
        )
        scale.ax.ticklabel_format(axis="y", scilimits=(-2, 3))
        scale.ax.tick_params(labelsize=9)
        yield NamedFigure(f"pdf2d_{stems[x]}__{stems[y]}", figure)
