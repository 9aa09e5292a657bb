"""The picture of an atlas with its arrivals."""

from collections import Counter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.figures import literal, new_figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MAX_POINTS = 50_000
# Markers' areas, in square points. All arrivals together get a fixed amount of ink, within limits for each.
_TOTAL_AREA, _MIN_AREA, _MAX_AREA = 12_000, 2, 14
_LANDMARK_AREA, _RING_AREA, _LEGEND_AREA = 22, 55, 40
_TAB20_GREYS = (14, 15)


class PlottedArrivals(NamedTuple):
    """n arrivals to draw.

    Attributes
    ----------
    coordinates
        Of shape (n, d).
    novel
        Which to ring.
    groups, grouping
        The text that decides each one's colour, and what that text is, such as "component".
    """

    coordinates: Floats
    novel: Booleans
    groups: NDArray[Any]
    grouping: str


def atlas_figure(atlas: Floats, arrivals: PlottedArrivals, title: str) -> "Figure":
    """Landmarks in grey, arrivals by group, and a ring round each novel one, on the first two axes."""
    figure = new_figure(8.6, 6.6)
    axes = figure.subplots()
    entries = [("landmark", _scatter(axes, _in_plane(atlas), s=_LANDMARK_AREA, color="0.85", linewidths=0))]
    entries += _draw_groups(axes, arrivals)
    novel = _in_plane(arrivals.coordinates)[arrivals.novel][-_MAX_POINTS:]
    rings = _scatter(axes, novel, s=_RING_AREA, facecolors="none", edgecolors="black", linewidths=0.7)
    entries.append((f"novel ({arrivals.novel.sum():,})", rings))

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


def _palette() -> list[Any]:
    """Twenty colours, one for each component there can be. Strong ones come first; grey is the landmarks'."""
    from matplotlib import colormaps

    strong_then_pale = [*range(0, 20, 2), *range(1, 20, 2)]
    colours = [colormaps["tab20"](index) for index in strong_then_pale if index not in _TAB20_GREYS]
    return [*colours, "navy", "darkgreen"]


def _in_plane(points: Floats) -> Floats:
    """The first two axes. A map of one dimension is drawn along a line."""
    return np.column_stack([points, np.zeros(len(points))])[:, :2]


def _scatter(axes: "Axes", points: Floats, **style: Any) -> Any:
    return axes.scatter(points[:, 0], points[:, 1], **style)
