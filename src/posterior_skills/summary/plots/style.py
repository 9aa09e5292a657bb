"""What the figures share: colours, labels that cannot break, and saving."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from posterior_skills.figures import WARNING_COLOUR, literal, render
from posterior_skills.io.outputs import staged
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.summary.exports.labels import safe_maths
from posterior_skills.summary.exports.tables import display_name

# Okabe and Ito's colours, which the colour-blind can tell apart.


class NamedFigure(NamedTuple):
    """A figure and the name of its file, without a suffix."""

    name: str
    figure: Figure


def axis_label(name: str, axis: AxisSpec) -> str:
    """The axis's own label if matplotlib can typeset it, else its name."""
    if axis.label and axis.label != name and _typesets(axis.label):
        return f"${axis.label}$" + (
            literal(f" [{axis.unit}]") if axis.unit and axis.space == "linear" else ""
        )
    return literal(display_name(name, axis))


@functools.lru_cache(maxsize=1024)
def _typesets(label: str) -> bool:
    from matplotlib.mathtext import MathTextParser

    try:
        return safe_maths(label) is not None and bool(MathTextParser("path").parse(f"${label}$"))
    except ValueError:
        return False


def mark_verdict(figure: Figure, trust: str) -> None:
    """A figure travels without its reply, so it carries a verdict other than ok itself."""
    if trust != "ok":
        figure.text(0.995, 0.005, f"{trust} run", color=WARNING_COLOUR, size=8, ha="right", va="bottom")


def save(figure: Figure, path: Path, dpi: int, show: bool) -> str:
    """Write a figure atomically, and perhaps open it in a window."""
    with staged() as outputs:
        render(figure, outputs.path(path), dpi)
    if show:
        from matplotlib import pyplot

        manager = pyplot.figure(figsize=tuple(figure.get_size_inches())).canvas.manager
        if manager:
            manager.canvas.figure = figure
            figure.set_canvas(manager.canvas)
        pyplot.show()
    return str(path)


def save_all(figures: Iterable[NamedFigure], folder: Path, dpi: int, show: bool) -> list[str]:
    """Write figures into a folder as PNG."""
    return [save(figure, folder / f"{name}.png", dpi, show) for name, figure in figures]
