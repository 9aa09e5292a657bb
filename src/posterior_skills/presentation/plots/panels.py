"""A grid of panels drawn on one set of axes, whose coordinates are inches.

Matplotlib spends most of its time making axes and ticks, and a corner plot of 19 parameters has 190 panels.
So frames and ticks are one collection of lines, and each panel's data is mapped to its place by hand.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import Collection, LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.presentation.plots.lettering import fitted, fitting_font

# Lengths are in inches, and font sizes in points. All were chosen by eye.
_TICK_LENGTH = 0.04
_X_TITLE_GAP, _X_TITLE_GAP_IF_SLANTED, _Y_TITLE_GAP = 0.24, 0.48, 0.56
_TICK_FONT = 8
_TITLE_SHARE = 0.94  # Of a panel's side, which leaves a gap between neighbouring titles.
_TICK_INSET = 0.04  # Of the range: a tick nearer to an end would touch the neighbouring panel's.
_MAX_DISTANCE_FROM_ZERO = 3000  # In ranges. Further out, labels are given relative to an offset.
_MIN_PLAIN_LABEL, _MAX_PLAIN_LABEL = 5e-3, 1e5  # Beyond these, a power of ten is factored out.


class AxisScale(NamedTuple):
    """The range of an axis, its ticks and their labels; `note` gives any factor and offset of the labels."""

    low: float
    high: float
    ticks: Sequence[float] = ()
    labels: Sequence[str] = ()
    note: str = ""

    @classmethod
    def with_ticks(cls, low: float, high: float, count: int = 4, whole: bool = False) -> "AxisScale":
        """A scale with up to about `count` round ticks, at whole numbers if `whole`."""
        offset = _label_offset(low, high)
        size = max(abs(low - offset), abs(high - offset))
        is_plain = whole or _MIN_PLAIN_LABEL <= size < _MAX_PLAIN_LABEL
        power = 0 if is_plain else int(np.floor(np.log10(size)))
        inset = _TICK_INSET * (high - low)
        first, last = (np.array([low + inset, high - inset]) - offset) / 10.0**power
        locator = MaxNLocator(count, steps=[1, 2, 4, 5, 10], integer=whole)
        candidates = np.asarray(locator.tick_values(first, last))
        ticks = candidates[(candidates >= first) & (candidates <= last)]
        step = candidates[1] - candidates[0]
        decimals = max(0, -int(np.floor(np.log10(step) + 1e-9)))  # A step of 0.1 may be 0.0999...
        labels = [f"{round(tick, decimals) + 0.0:.{decimals}f}".replace("-", "−") for tick in ticks]
        return cls(low, high, (ticks * 10.0**power + offset).tolist(), labels, _label_note(power, offset))

    def holds(self, values: Any) -> Booleans:
        """Which values lie within the range."""
        return np.asarray((np.asarray(values) >= self.low) & (np.asarray(values) <= self.high))

    def fraction(self, values: Any) -> Floats:
        """How far along the axis values lie, from 0 to 1."""
        return np.asarray(np.clip((np.asarray(values) - self.low) / (self.high - self.low), 0, 1))


def _label_offset(low: float, high: float) -> float:
    if max(abs(low), abs(high)) < _MAX_DISTANCE_FROM_ZERO * (high - low):
        return 0.0
    unit = 10.0 ** np.floor(np.log10(high - low))
    return float(np.round(low / unit / 10) * unit * 10)


def _label_note(power: int, offset: float) -> str:
    parts = []
    if power:
        parts.append(f"×1e{power}")
    if offset:
        parts.append(f"{offset:+.15g}")
    return " ".join(parts).replace("-", "−")


class Panel(NamedTuple):
    """A rectangle on the page, and its two scales."""

    left: float
    bottom: float
    width: float
    height: float
    x: AxisScale
    y: AxisScale

    @property
    def top(self) -> float:
        """Its upper edge."""
        return self.bottom + self.height

    def place(self, x: Any, y: Any) -> Floats:
        """Data as points on the page, (n, 2)."""
        return np.column_stack(
            [self.left + self.width * self.x.fraction(x), self.bottom + self.height * self.y.fraction(y)]
        )


class Page:
    """A figure of panels."""

    def __init__(self, width: float, height: float) -> None:
        self.figure = Figure(figsize=(width, height))
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
        self.axes.set_axis_off()
        self._frame_lines: list[Any] = []

    def text(self, x: float, y: float, text: str, size: float, **style: Any) -> None:
        """Write at a place on the page."""
        self.axes.text(x, y, text, size=size, **style)

    def shapes(self, collection: Collection) -> None:
        """Draw shapes whose coordinates are places on the page."""
        self.axes.add_collection(collection, autolim=False)

    def lines(self, segments: Sequence[Any], **style: Any) -> None:
        """Draw lines through places on the page."""
        self.shapes(LineCollection(segments, **style))

    def frame(self, panel: Panel, x_title: str | None, y_title: str | None, slanted: bool = True) -> None:
        """Draw a panel's border and ticks. A side that is given a title also gets tick labels."""
        x, y = panel.x, panel.y
        border = panel.place([x.low, x.high, x.high, x.low, x.low], [y.low, y.low, y.high, y.high, y.low])
        self._frame_lines.append(border)
        self._draw_x_axis(panel, x_title, slanted)
        self._draw_y_axis(panel, y_title)

    def _draw_x_axis(self, panel: Panel, title: str | None, slanted: bool) -> None:
        places, bottom = panel.left + panel.width * panel.x.fraction(panel.x.ticks), panel.bottom
        self._frame_lines += [[(x, bottom), (x, bottom + _TICK_LENGTH)] for x in places]
        if title is None:
            return
        style = {"rotation": 45, "rotation_mode": "anchor", "ha": "right"} if slanted else {"ha": "center"}
        for x, label in zip(places, panel.x.labels, strict=True):
            self.text(x, bottom - _TICK_LENGTH, label, _TICK_FONT, va="top", **style)
        gap = _X_TITLE_GAP_IF_SLANTED if slanted else _X_TITLE_GAP
        text, size = _title_with_note(title, panel.x.note, panel.width)
        self.text(panel.left + panel.width / 2, bottom - gap, text, size, ha="center", va="top")

    def _draw_y_axis(self, panel: Panel, title: str | None) -> None:
        places, left = panel.bottom + panel.height * panel.y.fraction(panel.y.ticks), panel.left
        self._frame_lines += [[(left, y), (left + _TICK_LENGTH, y)] for y in places]
        if title is None:
            return
        size = fitting_font(panel.y.labels, _Y_TITLE_GAP - _TICK_LENGTH, _TICK_FONT)
        for y, label in zip(places, panel.y.labels, strict=True):
            self.text(left - _TICK_LENGTH, y, label, size, ha="right", va="center")
        style = {"ha": "right", "va": "center", "rotation": 90, "multialignment": "center"}
        text, size = _title_with_note(title, panel.y.note, panel.height)
        self.text(left - _Y_TITLE_GAP, panel.bottom + panel.height / 2, text, size, **style)

    def finish(self) -> Figure:
        """Draw the frames, over everything else."""
        self.lines(self._frame_lines, colors="0.15", linewidths=0.6, zorder=5, capstyle="projecting")
        return self.figure


def _title_with_note(title: str, note: str, side: float) -> tuple[str, float]:
    text, size = fitted(title, side * _TITLE_SHARE)
    return f"{text}\n{note}".strip(), fitting_font(note, side * _TITLE_SHARE, size)
