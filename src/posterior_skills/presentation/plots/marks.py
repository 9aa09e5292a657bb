"""What the corner plot and single panels draw alike: curves, regions, divergences and the legend."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from posterior_skills.aliases import Floats
from posterior_skills.figures import WARNING_COLOUR
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.statements.distributions import cell_edges
from posterior_skills.posterior.statements.marginal import BinnedDensity
from posterior_skills.presentation.density.joint import JointDensity
from posterior_skills.presentation.plots.lettering import fitting_font, line_height
from posterior_skills.presentation.plots.overlays import CornerContent, CornerLayer

TRUTH_STYLE: dict[str, Any] = {"colors": "0.1", "linewidths": 0.7, "linestyles": "dashed", "zorder": 4}
_CURVE_POINTS, _HISTOGRAM_BINS = 200, 50
# These were chosen by eye.
_OUTER_OPACITY, _INNER_OPACITY = 0.25, 0.55
_OVERLAID_OPACITY = 0.6  # Relative to that of a posterior alone.
_LEGEND_HANDLE, _LEGEND_ROW = 4.0, 1.2  # In font sizes and in lines: the room that a legend adds to its text.


def density_curve(density: BinnedDensity, smooth: bool) -> tuple[Floats, Floats]:
    """The points of a smooth curve, or of the steps of a histogram."""
    if smooth:
        return density.centres(_CURVE_POINTS), density.pdf(_CURVE_POINTS, smoothed=True)
    heights = density.pdf(_HISTOGRAM_BINS, smoothed=False)
    return np.repeat(density.edges(_HISTOGRAM_BINS), 2)[1:-1], np.repeat(heights, 2)


def region_fills(content: CornerContent, layer: CornerLayer) -> list[tuple[float, tuple[str, float]]]:
    """Each level, from the outermost, with the colour and opacity that its region is filled in."""
    levels = sorted(content.levels, reverse=True)
    opacities = np.linspace(_INNER_OPACITY, _OUTER_OPACITY, len(levels))[::-1]
    if len(content.layers) > 1:
        opacities = opacities * _OVERLAID_OPACITY
    return [(level, (layer.colour, float(opacity))) for level, opacity in zip(levels, opacities, strict=True)]


def region_outlines(joint: JointDensity, level: float) -> Iterator[tuple[Floats, Any]]:
    """The points and path codes of the densest region of probability `level`, out to the grid's very edge."""
    x, y = _with_outer_edges(joint.xgrid), _with_outer_edges(joint.ygrid)
    tracer = contour_generator(x, y, np.pad(joint.pdf, 1, mode="edge"), fill_type="OuterCode")
    outlines: Any = tracer.filled(joint.contour_height(level), np.inf)
    return zip(*outlines, strict=True)


def _with_outer_edges(centres: Floats) -> Floats:
    edges = cell_edges(centres)
    return np.concatenate([edges[:1], centres, edges[-1:]])


def divergent_values(layer: CornerLayer, index: int) -> Floats:
    """A parameter's values in the draws whose transitions diverged, in the turn of its density."""
    posterior = layer.summary.posterior
    if not isinstance(posterior, SamplePosterior) or posterior.divergent is None:
        return np.empty(0)
    return np.asarray(posterior.columns[layer.summary.columns[layer.positions[index]], posterior.divergent])


def divergence_style(content: CornerContent, layer: CornerLayer) -> dict[str, Any]:
    """Crosses: in the warning colour, or among several posteriors in that of their own."""
    colour = WARNING_COLOUR if len(content.layers) == 1 else layer.colour
    return {"marker": "x", "linestyle": "", "markersize": 3, "markeredgewidth": 0.7, "color": colour}


def divergence_entries(content: CornerContent) -> Iterator[tuple[Line2D, str]]:
    """An entry of the legend for each posterior that has divergences."""
    for layer in content.layers:
        if count := len(divergent_values(layer, next(iter(layer.positions)))):
            style: dict[str, Any] = divergence_style(content, layer) | {"markersize": 5}
            yield Line2D([], [], **style), f"{count} divergent transition{'s' if count > 1 else ''}"


def run_entries(content: CornerContent) -> list[tuple[Line2D, str]]:
    """An entry for each posterior, if there are several or the one has a label."""
    if len(content.layers) == 1 and not content.labels:
        return []
    handles = [Line2D([], [], color=layer.colour, linewidth=3) for layer in content.layers]
    return list(zip(handles, content.legend_texts(), strict=True))


def legend_height(entries: int, size: float) -> float:
    """In inches."""
    return (entries * _LEGEND_ROW + 1) * line_height(size) if entries else 0.0


def draw_legend(
    figure: Figure, entries: Sequence[tuple[Any, str]], inches: float, max_size: float, **place: Any
) -> None:
    """A legend of one column, no wider than `inches`."""
    if not entries:
        return
    handles, texts = zip(*entries, strict=True)
    size = fitting_font(texts, inches - _LEGEND_HANDLE * line_height(max_size), max_size)
    legend = figure.legend(handles, [""] * len(texts), frameon=False, fontsize=size, **place)
    for shown, text in zip(legend.get_texts(), texts, strict=True):  # It would hide one that starts with "_".
        shown.set_text(text)
