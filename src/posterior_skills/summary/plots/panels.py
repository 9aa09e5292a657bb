"""A grid of panels drawn on one set of axes, in inches.

Matplotlib spends most of its time making axes and ticks, and a corner plot of 19 parameters has 190 panels.
So frames and ticks are one collection of lines, and each panel's data is mapped to its place by hand.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from posterior_skills.aliases import Floats

_TICK = 0.04


class Scale(NamedTuple):
    """The range of an axis, its ticks and their labels; `note` says what must be done to read the labels."""

    low: float
    high: float
    ticks: Sequence[float] = ()
    labels: Sequence[str] = ()
    note: str = ""

    @classmethod
    def over(cls, low: float, high: float, count: int = 4, whole: bool = False) -> "Scale":
        """A scale with a few round ticks, away from the ends where they would touch a neighbour's."""
        span = high - low
        unit = 10.0 ** np.floor(np.log10(span))
        offset = (
            0.0 if max(abs(low), abs(high)) < 3000 * span else float(np.round(low / unit / 10) * unit * 10)
        )
        size = max(abs(low - offset), abs(high - offset))
        power = 0 if 5e-3 <= size < 1e5 or whole else int(np.floor(np.log10(size)))
        ends = (np.array([low + 0.04 * span, high - 0.04 * span]) - offset) / 10.0**power
        candidates = np.asarray(MaxNLocator(count, steps=[1, 2, 4, 5, 10], integer=whole).tick_values(*ends))
        ticks = candidates[(candidates >= ends[0]) & (candidates <= ends[1])]
        decimals = max(0, -int(np.floor(np.log10(candidates[1] - candidates[0]) + 1e-9)))
        labels = [f"{round(tick, decimals) + 0.0:.{decimals}f}".replace("-", "−") for tick in ticks]
        note = " ".join([f"×1e{power}"] * bool(power) + [f"{offset:+.15g}"] * bool(offset)).replace("-", "−")
        return cls(low, high, (ticks * 10.0**power + offset).tolist(), labels, note)

    def fraction(self, values: Any) -> Floats:
        """How far along the axis values lie."""
        return np.asarray(np.clip((np.asarray(values) - self.low) / (self.high - self.low), 0, 1))


class Panel(NamedTuple):
    """A rectangle on the sheet, and its two scales."""

    left: float
    bottom: float
    width: float
    height: float
    x: Scale
    y: Scale

    def place(self, x: Any, y: Any) -> Floats:
        """Data as points on the sheet, (n, 2)."""
        return np.column_stack(
            [self.left + self.width * self.x.fraction(x), self.bottom + self.height * self.y.fraction(y)]
        )


class Sheet:
    """A figure of panels."""

    def __init__(self, width: float, height: float) -> None:
        self.figure = Figure(figsize=(width, height))
        self.axes = self.figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(0, height))
        self.axes.set_axis_off()
        self._frames: list[Any] = []

    def text(self, x: float, y: float, text: str, size: float, **style: Any) -> None:
        """Write at a place on the sheet."""
        self.axes.text(x, y, text, size=size, **style)

    def lines(self, segments: Sequence[Any], **style: Any) -> None:
        """Draw lines through points on the sheet."""
        self.axes.add_collection(LineCollection(segments, **style), autolim=False)

    def frame(self, panel: Panel, x_title: str | None, y_title: str | None, slanted: bool = True) -> None:
        """Draw a panel's border and ticks. A side that is given a title also gets tick labels."""
        left, bottom, width, height, x, y = panel
        self._frames.append(
            panel.place([x.low, x.high, x.high, x.low, x.low], [y.low, y.low, y.high, y.high, y.low])
        )
        for at, label in zip(left + width * x.fraction(x.ticks), x.labels, strict=True):
            self._frames.append([(at, bottom), (at, bottom + _TICK)])
            if x_title is not None:
                slant = (
                    {"rotation": 45, "rotation_mode": "anchor", "ha": "right"}
                    if slanted
                    else {"ha": "center"}
                )
                self.text(at, bottom - 0.04, label, 8, va="top", **slant)
        for at, label in zip(bottom + height * y.fraction(y.ticks), y.labels, strict=True):
            self._frames.append([(left, at), (left + _TICK, at)])
            if y_title is not None:
                self.text(left - 0.04, at, label, 8, ha="right", va="center")
        if x_title:
            place = left + width / 2, bottom - (0.48 if slanted else 0.24)
            self.text(*place, f"{x_title}\n{x.note}".strip(), fitting(x_title, width), ha="center", va="top")
        if y_title:
            style = {"ha": "right", "va": "center", "rotation": 90, "multialignment": "center"}
            self.text(
                left - 0.56,
                bottom + height / 2,
                f"{y_title}\n{y.note}".strip(),
                fitting(y_title, height),
                **style,
            )

    def finish(self) -> Figure:
        """Draw the frames, over everything else."""
        self.lines(self._frames, colors="0.15", linewidths=0.6, zorder=5, capstyle="projecting")
        return self.figure


def fitting(text: str, inches: float, largest: float = 10) -> float:
    """A font size at which the text fits. Typeset mathematics is about half as long as its source."""
    length = len(text) * (0.45 if text.startswith("$") else 1)
    return float(np.clip(inches * 122 / max(length, 1), 4, largest))
