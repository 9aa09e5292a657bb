"""What the figures share: axis labels that cannot break, and the mark of a bad verdict."""

from matplotlib.figure import Figure

from posterior_skills.errors import InputError
from posterior_skills.figures import WARNING_COLOUR, literal
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.presentation.labels import display_name, safe_maths, unit_suffix
from posterior_skills.presentation.plots.appearance import MAX_PLOTTED, can_typeset


def require_fits_page(count: int, kind: str) -> None:
    """Refuse a figure of too many parameters."""
    if count > MAX_PLOTTED:
        message = f"A {kind} plot would have {count} parameters that vary."
        raise InputError("parameter_count", message, f"Summarise at most {MAX_PLOTTED} of them for the plot.")


def axis_label(name: str, axis: AxisSpec) -> str:
    """The axis's own label if matplotlib can typeset it, else its name."""
    if axis.label and axis.label != name and safe_maths(axis.label) and can_typeset(axis.label):
        return f"${axis.label}$" + literal(unit_suffix(axis))
    return literal(display_name(name, axis))


def mark_verdict(figure: Figure, trust: str) -> None:
    """A figure travels without its reply, so it carries a verdict other than ok itself."""
    if trust != "ok":
        figure.text(0.995, 0.005, f"{trust} run", color=WARNING_COLOUR, size=8, ha="right", va="bottom")


def show_in_window(figure: Figure) -> None:
    """Open a figure that pyplot did not make, by lending it the canvas of one that pyplot did."""
    from matplotlib import pyplot

    manager = pyplot.figure(figsize=tuple(figure.get_size_inches())).canvas.manager
    if manager:
        manager.canvas.figure = figure
        figure.set_canvas(manager.canvas)
    pyplot.show()
