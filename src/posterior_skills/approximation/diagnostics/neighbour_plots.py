"""The figure of an observation among the simulations that are nearest to it."""

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.diagnostics.neighbours import Neighbours, OutputPart, PartKind
from posterior_skills.approximation.diagnostics.plots import (
    BAND_COLOUR,
    PANELS_IN_ROW,
    is_logarithmic,
    panel_grid,
)
from posterior_skills.figures import COLOURS, literal, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_PANELS, MAX_IMAGE_ROWS, FEW_NEAREST = 24, 4, 5
BAND_LEVELS, RANGE_LEVELS, COLOUR_LEVELS = (0.05, 0.95), (0.005, 0.995), (0.005, 0.999)
BINS, GRID_POINTS, MAX_MARKED_POINTS = 30, 200, 60
MAX_DRAWN_VALUE = 1e300  # Matplotlib cannot lay out an axis whose range overflows.
NEAR, OBSERVED = COLOURS[0], COLOURS[1]


def neighbours_figure(neighbours: Neighbours) -> "Figure":
    """A panel for each number, series or set of trials in x; or for images, a row each."""
    images = [part for part in neighbours.parts if part.kind is PartKind.IMAGE]
    # Vectors come first, since they hold more.
    parts = images[:MAX_IMAGE_ROWS] or sorted(neighbours.parts, key=lambda part: part.kind is PartKind.NUMBER)
    parts = parts[:MAX_PANELS]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A column or a row may be all gaps.
        figure = _image_figure(neighbours, parts) if images else _panel_figure(neighbours, parts)
    left_out = (
        f" ({len(parts)} of {len(neighbours.parts)} parts)" if len(parts) < len(neighbours.parts) else ""
    )
    figure.suptitle(f"The observation among the nearest simulations{left_out}")
    return figure


def _values(neighbours: Neighbours, part: OutputPart) -> tuple[Floats, Floats, Floats]:
    """The part of the observation, of the nearest simulations, and of the sample of all."""
    observed, nearest, background = (
        rows[..., part.columns].clip(-MAX_DRAWN_VALUE, MAX_DRAWN_VALUE)
        for rows in (neighbours.observation, neighbours.nearest, neighbours.background)
    )
    return observed, nearest, background


def _panel_figure(neighbours: Neighbours, parts: list[OutputPart]) -> "Figure":
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    if any(part.kind is PartKind.SERIES for part in parts):
        in_row = 1 if len(parts) <= PANELS_IN_ROW else 2
        figure, panels = panel_grid(len(parts), 10 / in_row, 2.9 if len(parts) > 1 else 4, in_row)
    else:
        figure, panels = panel_grid(len(parts), 3.2, 2.9)
    painters = {PartKind.NUMBER: _draw_number, PartKind.TRIALS: _draw_trials, PartKind.SERIES: _draw_series}
    for panel, part in zip(panels, parts, strict=True):
        observed, nearest, background = _values(neighbours, part)
        gaps = int(np.isnan(observed).sum())
        if np.isfinite(background).any():
            painters[part.kind](panel, observed, nearest, background)
        note = ""
        if gaps == observed.size:
            note = " (not observed)"
        elif gaps:
            note = f" ({observed.size - gaps} of {observed.size} observed)"
        panel.set_title(literal(part.label) + note, fontsize="medium")
    handles = [
        Line2D([], [], color=OBSERVED),
        Line2D([], [], color=NEAR, alpha=0.6),
        Patch(color=BAND_COLOUR),
    ]
    labels = ["Observation", "Nearest simulations", "All simulations (bands: 90%)"]
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False, fontsize="small")
    return figure


def _grid(panel: "Axes", bulk: Floats, observed: Floats, points: int) -> Floats:
    """Points across the bulk of the simulations, on a logarithmic axis if that suits all the values."""
    bulk = bulk[np.isfinite(bulk)]
    low, high = np.quantile(bulk, RANGE_LEVELS)
    if is_logarithmic(bulk) and not (observed <= 0).any():
        panel.set_xscale("log")
        return np.asarray(np.geomspace(low, high, points))
    margin = (high - low) / BINS or abs(low) or 1.0
    return np.asarray(np.linspace(low - margin, high + margin, points))


def _draw_number(panel: "Axes", observed: Floats, nearest: Floats, background: Floats) -> None:
    edges = _grid(panel, background, observed, BINS + 1)
    counts, _ = np.histogram(background[np.isfinite(background)], edges)
    panel.stairs(counts / max(counts.max(), 1), edges, fill=True, color=BAND_COLOUR)
    panel.plot(nearest[:, 0], np.linspace(0.05, 0.6, len(nearest)), "o", color=NEAR, markersize=3, alpha=0.7)
    panel.vlines(observed, 0, 1.05, color=OBSERVED, linewidth=1.8)
    panel.set(yticks=[], ylim=(0, 1.05))


def _draw_trials(panel: "Axes", observed: Floats, nearest: Floats, background: Floats) -> None:
    """Their distribution functions, since their order means nothing."""
    grid = _grid(
        panel, np.concatenate([background.ravel(), np.tile(observed, len(background))]), observed, GRID_POINTS
    )

    def shares(rows: Floats) -> Floats:
        below = np.array([np.sort(row).searchsorted(grid, side="right") for row in rows])
        return np.asarray(below / np.isfinite(rows).sum(axis=1, keepdims=True))

    panel.fill_between(grid, *np.nanquantile(shares(background), BAND_LEVELS, axis=0), color=BAND_COLOUR)
    panel.plot(grid, shares(nearest).T, color=NEAR, linewidth=0.6, alpha=0.5)
    panel.plot(grid, shares(observed[None])[0], color=OBSERVED, linewidth=1.6)
    panel.set_ylabel("Share of trials up to this value")


def _draw_series(panel: "Axes", observed: Floats, nearest: Floats, background: Floats) -> None:
    places, is_short = np.arange(len(observed)), len(observed) <= MAX_MARKED_POINTS
    low, high = np.nanquantile(background, BAND_LEVELS, axis=0)
    panel.fill_between(places, low, high, color=BAND_COLOUR, linewidth=0)
    panel.plot(places, nearest[: None if is_short else FEW_NEAREST].T, color=NEAR, linewidth=0.6, alpha=0.45)
    # A marker shows an entry that has a gap on either side.
    panel.plot(
        places,
        observed,
        ".-",
        color=OBSERVED,
        linewidth=1.4 if is_short else 0.7,
        markersize=6 if is_short else 1.5,
    )
    shown = np.concatenate([low, high, observed])
    if is_logarithmic(shown[np.isfinite(shown)]):
        panel.set_yscale("log")
    panel.set_xlabel("Entry")
    panel.xaxis.get_major_locator().set_params(integer=True)  # type: ignore[call-arg]


def _image_figure(neighbours: Neighbours, parts: list[OutputPart]) -> "Figure":
    from matplotlib import colormaps

    count = 1 + min(FEW_NEAREST, len(neighbours.nearest))
    figure = new_figure(2 * count + 1, 2.1 * len(parts) + 0.7)
    style: dict[str, Any] = {
        "cmap": colormaps["viridis"].with_extremes(bad="white"),
        "interpolation": "nearest",
    }
    for panels, part in zip(figure.subplots(len(parts), count, squeeze=False), parts, strict=True):
        observed, nearest, _ = _values(neighbours, part)
        images = np.array([observed, *nearest[: count - 1]])
        low, high = np.nan_to_num(np.nanquantile(images, COLOUR_LEVELS))
        for rank, (panel, image) in enumerate(zip(panels, images, strict=True)):
            drawn = panel.imshow(image, vmin=low, vmax=high, aspect="auto", **style)
            panel.set(xticks=[], yticks=[])
            panel.set_title(f"Nearest {rank}" if rank else "Observation", fontsize="medium")
        panels[0].set_ylabel(literal(part.label))
        figure.colorbar(drawn, ax=panels, pad=0.01)
    return figure
