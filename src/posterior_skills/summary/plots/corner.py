"""The corner plot: every parameter's density and every pair's 68% and 95% regions."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from contourpy import contour_generator
from matplotlib.collections import PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.path import Path

from posterior_skills.errors import InputError, listing
from posterior_skills.figures import COLOURS, literal
from posterior_skills.posterior.names import single_axes
from posterior_skills.summary import rounding
from posterior_skills.summary.joint import Joint
from posterior_skills.summary.marginal import Density, Marginal
from posterior_skills.summary.plots.panels import Panel, Scale, Sheet, fitting
from posterior_skills.summary.plots.style import axis_label, mark_verdict
from posterior_skills.summary.result import ResultsSummary

MOST_PANELS = 40
_LEVELS = ((0.95, 0.25), (0.68, 0.55))  # The probability enclosed, and the opacity.
_MARGIN = 1.0
_CURVE_POINTS = 200


def corner_figure(
    summaries: Sequence[ResultsSummary],
    labels: Sequence[str] = (),
    truths: Mapping[str, float] | Sequence[float] | None = None,
    bins: int = 100,
) -> Figure:
    """The parameters that vary in the first summary, with the others overlaid where keys match."""
    first = summaries[0]
    shown = [index for index, marginal in enumerate(first.marginals) if marginal.density]
    _check(summaries, shown, labels, bins)
    positions = [_positions(first, summary, shown) for summary in summaries]
    marks = _truths(first, truths)[shown]
    curves = [
        [
            summary.marginals[own[place]].density if place in own else None
            for summary, own in zip(summaries, positions, strict=True)
        ]
        for place in range(len(shown))
    ]
    scales = [_scale(densities, mark) for densities, mark in zip(curves, marks, strict=True)]
    side = {1: 2.8, 2: 2.0, 3: 1.6}.get(len(shown), 1.25)
    sheet = Sheet(_MARGIN + side * len(shown) + 0.3, _MARGIN + side * len(shown) + 0.55)
    titles = [axis_label(first.short_names[index], first.axes[index]) for index in shown]
    panels = {}
    for row, column in zip(*np.tril_indices(len(shown)), strict=True):
        y = scales[row] if row != column else Scale(0, 1.08)
        panel = Panel(
            _MARGIN + column * side, _MARGIN + (len(shown) - 1 - row) * side, side, side, scales[column], y
        )
        sheet.frame(
            panel,
            titles[column] if row == len(shown) - 1 else None,
            titles[row] if column == 0 < row else None,
        )
        panels[int(row), int(column)] = panel
    for place, index in enumerate(shown):
        alone = first.marginals[index] if len(summaries) == 1 else None
        _draw_diagonal(sheet, panels[place, place], curves[place], alone, first.hdi_mass)
    for summary, own, colour in zip(summaries, positions, COLOURS, strict=False):
        pairs = (
            (panel, summary.joint(own[x], own[y], bins))
            for (y, x), panel in panels.items()
            if x != y and {x, y} <= own.keys()
        )
        _draw_regions(sheet, [(panel, joint) for panel, joint in pairs if joint], colour, len(summaries) > 1)
    _draw_truths(sheet, panels, marks.tolist())
    _draw_legend(sheet.figure, summaries, labels, len(shown))
    return sheet.finish()


def _check(summaries: Sequence[ResultsSummary], shown: list[int], labels: Sequence[str], bins: int) -> None:
    if not 1 <= len(shown) <= MOST_PANELS:
        message = f"A corner plot would have {len(shown)} parameters that vary."
        raise InputError("parameter_count", message, f"Summarise 1 to {MOST_PANELS} of them for the plot.")
    if len(summaries) > len(COLOURS) or len(labels) not in (0, len(summaries)) or not 4 <= bins <= 1000:
        message = (
            f"A corner plot has {len(summaries)} posteriors, {len(labels)} labels and {bins} cells a side."
        )
        hint = f"Give at most {len(COLOURS)} posteriors, with a label each or none, and 2 to 500 bins."
        raise InputError("invalid_option", message, hint)


def _positions(first: ResultsSummary, other: ResultsSummary, shown: list[int]) -> dict[int, int]:
    """Where the other summary has each shown parameter, by its key or else by its short name."""
    places = {
        name: index for names in (other.short_names, other.parameter_keys) for index, name in enumerate(names)
    }
    found = {
        place: places[name]
        for place, index in enumerate(shown)
        for name in (first.short_names[index], first.parameter_keys[index])
        if name in places
    }
    if not found:
        message = f"An overlaid posterior has {listing(other.parameter_keys)}, and none of those plotted."
        raise InputError("missing_parameter", message, "Rename its axes with `adapt --rename`.")
    for place, index in found.items():
        ours, theirs = first.axes[shown[place]], other.axes[index]
        if ours.space != theirs.space or (ours.unit and theirs.unit and ours.unit != theirs.unit):
            message = (
                f"{ours.name!r} is {ours.space} in {ours.unit!r} in one posterior, and {theirs.space} in "
                f"{theirs.unit!r} in another."
            )
            raise InputError(
                "unit_mismatch", message, "Put both in one schema with `adapt` before overlaying them."
            )
    return found


def _truths(summary: ResultsSummary, truths: Mapping[str, float] | Sequence[float] | None) -> Any:
    marks = np.full(len(summary.columns), np.nan)
    if isinstance(truths, Mapping):
        marks[single_axes(truths, summary.parameter_keys, "--")] = list(truths.values())
    elif truths is not None:
        if len(truths) != len(marks):
            message = f"There are {len(truths)} true values for {len(marks)} parameters."
            raise InputError("wrong_shape", message, "Give one for each, or a mapping from names.")
        marks[:] = truths
    return marks


def _scale(densities: Sequence[Density | None], mark: float) -> Scale:
    low, high = min(each.low for each in densities if each), max(each.high for each in densities if each)
    pad = 0.04 * (high - low)
    return Scale.over(
        float(np.fmin(low, mark - pad if mark < low else low)),
        float(np.fmax(high, mark + pad if mark > high else high)),
    )


def _draw_diagonal(
    sheet: Sheet, panel: Panel, densities: Sequence[Density | None], alone: Marginal | None, mass: float
) -> None:
    for density, colour in zip(densities, COLOURS, strict=False):
        if density is None:
            continue
        x, y = density.centres(_CURVE_POINTS), density.pdf(_CURVE_POINTS, smoothed=True)
        y /= y.max()
        sheet.lines([panel.place(x, y)], colors=colour, linewidths=1.3)
        if alone:
            text, kind = rounding.constraint(alone, mass, rounding.LATEX)
            regions = alone.hdi if "HDI" in kind else [alone.interval] if "median" in kind else []
            if alone.limit is not None:
                regions = [
                    (density.low, alone.limit)
                    if alone.status == "upper_limit"
                    else (alone.limit, density.high)
                ]
            spans = [np.linspace(low, high, 60) for low, high in regions]
            shapes = [
                panel.place([span[0], *span, span[-1]], [0, *np.interp(span, x, y), 0]) for span in spans
            ]
            sheet.axes.add_collection(PolyCollection(shapes, facecolors=colour, alpha=0.22), autolim=False)
            centre, top = panel.left + panel.width / 2, panel.bottom + panel.height
            sheet.text(
                centre,
                top + 0.16,
                f"${text}$",
                fitting(f"${text}$", panel.width * 0.8, 9),
                ha="center",
                va="bottom",
            )
            sheet.text(centre, top + 0.03, kind, 6, color="0.35", ha="center", va="bottom")


def _draw_regions(sheet: Sheet, joints: Sequence[tuple[Panel, Joint]], colour: str, overlaid: bool) -> None:
    for level, opacity in _LEVELS:
        paths = [path for panel, joint in joints for path in _region(panel, joint, level)]
        fill = (colour, opacity * (0.6 if overlaid else 1))
        sheet.axes.add_collection(
            PathCollection(paths, facecolors=[fill], edgecolors=colour, linewidths=0.6), autolim=False
        )


def _region(panel: Panel, joint: Joint, level: float) -> list[Path]:
    """The outline of the densest region of probability `level`, out to the grid's very edge."""
    x, y = (np.concatenate([[1.5 * g[0] - 0.5 * g[1]], g, [1.5 * g[-1] - 0.5 * g[-2]]]) for g in joint[:2])
    tracer = contour_generator(x, y, np.pad(joint.pdf, 1, mode="edge"), fill_type="OuterCode")
    outlines: Any = tracer.filled(joint.height(level), np.inf)
    return [Path(panel.place(*points.T), codes) for points, codes in zip(*outlines, strict=True)]


def _draw_truths(sheet: Sheet, panels: Mapping[tuple[int, int], Panel], marks: Sequence[float]) -> None:
    lines = []
    for (row, column), panel in panels.items():
        if np.isfinite(marks[column]):
            lines.append(panel.place([marks[column]] * 2, panel.y[:2]))
        if row != column and np.isfinite(marks[row]):
            lines.append(panel.place(panel.x[:2], [marks[row]] * 2))
    sheet.lines(lines, colors="0.1", linewidths=0.7, linestyles="dashed", zorder=4)


def _draw_legend(
    figure: Figure, summaries: Sequence[ResultsSummary], labels: Sequence[str], count: int
) -> None:
    if len(summaries) == 1 and not labels:
        mark_verdict(figure, summaries[0].trust)
        return
    names = labels or [f"posterior {number + 1}" for number in range(len(summaries))]
    texts = [
        " " + literal(name) + f" ({each.trust})" * (each.trust != "ok")
        for name, each in zip(names, summaries, strict=True)
    ]
    handles = [Line2D([], [], color=colour, linewidth=3) for colour in COLOURS[: len(texts)]]
    size = 8 if count < 3 else min(7 + count, 22)
    figure.legend(
        handles, texts, loc="upper right", frameon=False, fontsize=size, ncols=2 if count == 1 else 1
    )
