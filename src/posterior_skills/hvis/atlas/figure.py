"""The picture of an atlas with its arrivals."""

from collections import Counter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.figures import literal, new_figure
from posterior_skills.hvis.atlas.novel_groups import novel_groups
from posterior_skills.hvis.novelty.scoring import NOVELTY_LEVEL

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_POINTS = 50_000
# Markers' areas, in square points. All arrivals together get a fixed amount of ink, within limits for each.
_TOTAL_AREA, _MIN_AREA, _MAX_AREA = 12_000, 2, 14
_LANDMARK_AREA, _LEGEND_AREA = 22, 40
_GROUP_RADIUS = 0.085  # Of the map's extent. Two circles of the largest area then about touch.
_MIN_CIRCLE_AREA, _MAX_CIRCLE_AREA = 25, 1300
_FULL_CIRCLE_RECORDS = 100  # The largest circle stands for at least this many, so that a few look like few.
# A circle is filled if chance does not explain it: this many records, at ten times the usual rate.
_MIN_EXCESS_RECORDS, _MIN_EXCESS_SHARE = 5, 10 * NOVELTY_LEVEL
_MAX_NUMBERED_CIRCLES = 20
_MAX_BARS, _MIN_BAR_RECORDS = 80, 25
_NOVEL_COLOUR = "#c00018"
_TAB20_REDS_AND_GREYS = (6, 7, 14, 15)


class PlottedArrivals(NamedTuple):
    """n arrivals to draw.

    Attributes
    ----------
    coordinates
        Of shape (n, d).
    novel
        Which are novel.
    groups, grouping
        The text that decides each one's colour, and what that text is, such as "component".
    """

    coordinates: Floats
    novel: Booleans
    groups: NDArray[Any]
    grouping: str


def atlas_figure(atlas: Floats, arrivals: PlottedArrivals, title: str) -> "Figure":
    """Landmarks, arrivals by group and novel records by number, over a strip of when those arrived."""
    figure = new_figure(8.6, 7.6)
    axes, strip = figure.subplots(2, height_ratios=[7, 1])
    entries = [("landmark", _scatter(axes, _in_plane(atlas), s=_LANDMARK_AREA, color="0.85", linewidths=0))]
    entries += _draw_groups(axes, arrivals)
    entries += _draw_novel(axes, atlas, arrivals)
    _draw_novel_shares(strip, arrivals.novel)

    # The labels are set afterwards, since a legend drops any that starts with an underscore.
    handles = [handle for _, handle in entries]
    legend: Any = figure.legend(handles, [" "] * len(handles), loc="outside right upper", frameon=False)
    for (label, _), text, marker in zip(entries, legend.get_texts(), legend.legend_handles, strict=True):
        text.set(text=literal(label), fontsize=9)
        marker.set(sizes=[_LEGEND_AREA])
    axes.set(title=title, xticks=[], yticks=[])
    axes.set_aspect("equal", adjustable="datalim")
    return figure


def _draw_groups(axes: "Axes", arrivals: PlottedArrivals) -> list[tuple[str, Any]]:
    """Give the commonest groups a colour each, and return the legend's labels and handles."""
    stride = 1 + len(arrivals.novel) // _MAX_POINTS
    points, groups = _in_plane(arrivals.coordinates)[::stride], arrivals.groups[::stride]
    area = float(np.clip(_TOTAL_AREA / max(len(points), 1), _MIN_AREA, _MAX_AREA))
    palette = _palette()
    names = [name for name, _ in Counter(groups.tolist()).most_common(len(palette))]
    names.sort(key=lambda name: (len(name), name))  # So that "10" follows "9".
    entries = []
    for name, colour in zip(names, palette, strict=False):
        handle = _scatter(axes, points[groups == name], s=area, color=colour, linewidths=0)
        entries.append((f"{arrivals.grouping} {name or '(missing)'}", handle))
    others = ~np.isin(groups, names)
    if others.any():
        entries.append(("others", _scatter(axes, points[others], s=area, color="0.3", linewidths=0)))
    return entries


def _draw_novel(axes: "Axes", atlas: Floats, arrivals: PlottedArrivals) -> list[tuple[str, Any]]:
    """A circle for each group of novel records, whose area grows with their number."""
    points = _in_plane(arrivals.coordinates)
    extent = float(np.ptp(np.vstack([_in_plane(atlas), points]), axis=0).max()) or 1.0
    groups = novel_groups(points, arrivals.novel, _GROUP_RADIUS * extent)
    centres = np.reshape([group.centre for group in groups], (-1, 2))
    sizes, shares = np.array([group.size for group in groups]), np.array([group.share for group in groups])
    in_excess = (sizes >= _MIN_EXCESS_RECORDS) & (shares >= _MIN_EXCESS_SHARE)
    # The one in a hundred that is novel by chance stays small, however long the stream.
    full_size = max(sizes.max(initial=0), _FULL_CIRCLE_RECORDS, _MIN_EXCESS_SHARE * len(points))
    areas = np.maximum(_MAX_CIRCLE_AREA * sizes / full_size, _MIN_CIRCLE_AREA)
    rings = _scatter(
        axes, centres[~in_excess], s=areas[~in_excess], facecolors="none", edgecolors=_NOVEL_COLOUR
    )
    entries = [(f"novel, scattered ({sizes[~in_excess].sum():,.0f})", rings)]
    if in_excess.any():
        discs = _scatter(axes, centres[in_excess], s=areas[in_excess], color=_NOVEL_COLOUR, alpha=0.45)
        entries.append((f"novel, in groups ({sizes[in_excess].sum():,})", discs))
    numbered = np.flatnonzero(in_excess)[:_MAX_NUMBERED_CIRCLES]
    for centre, size, area in zip(centres[numbered], sizes[numbered], areas[numbered], strict=True):
        above = (0, np.sqrt(area) / 2 + 2)
        axes.annotate(
            f"{size:,}",
            centre,
            above,
            textcoords="offset points",
            ha="center",
            color=_NOVEL_COLOUR,
            weight="bold",
            fontsize=9,
            bbox={"color": "white", "alpha": 0.7, "pad": 0.5},
        )
    axes.margins(_GROUP_RADIUS)
    return entries


def _draw_novel_shares(axes: "Axes", novel: Booleans) -> None:
    """The percentage of novel records in each stretch of the arrivals, against the usual one."""
    if len(novel):
        parts = np.array_split(novel, np.clip(len(novel) // _MIN_BAR_RECORDS, 1, _MAX_BARS))
        edges = np.cumsum([0, *map(len, parts)])
        axes.stairs([100 * part.mean() for part in parts], edges, fill=True, color=_NOVEL_COLOUR, alpha=0.6)
    axes.axhline(100 * NOVELTY_LEVEL, color="0.3", linestyle=":", linewidth=1)
    axes.set(xlim=(0, max(len(novel), 1)), ylim=(0, 100), xlabel="Arrivals shown, in order", ylabel="% novel")


def _palette() -> list[Any]:
    """Twenty colours, one for each component there can be. Strong ones come first. Grey and red are taken."""
    from matplotlib import colormaps

    strong_then_pale = [*range(0, 20, 2), *range(1, 20, 2)]
    colours = [colormaps["tab20"](index) for index in strong_then_pale if index not in _TAB20_REDS_AND_GREYS]
    return [*colours, "navy", "darkgreen", "gold", "indigo"]


def _in_plane(points: Floats) -> Floats:
    """The first two axes. A map of one dimension is drawn along a line."""
    return np.column_stack([points, np.zeros(len(points))])[:, :2]


def _scatter(axes: "Axes", points: Floats, **style: Any) -> Any:
    return axes.scatter(points[:, 0], points[:, 1], **style)
