"""What every skill's figures share: colours, labels that cannot break, and how they are drawn into a file."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which the colour-blind can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
WARNING_COLOUR = "#B2182B"
_MAX_LABEL = 44  # Characters. A longer label would run into the next panel.
_MAX_PIXELS = 5000  # Along the longer side.
_UNDATED: dict[str, Any] = {"png": {"Software": None}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}


def new_figure(width: float, height: float) -> "Figure":
    """A figure of this size in inches, which lays out its own panels and opens no window."""
    from matplotlib.figure import Figure

    return Figure((width, height), layout="constrained")


def literal(text: str) -> str:
    """A user's text, on one line and of bounded length, as matplotlib draws it without typesetting."""
    text = "".join(character if character.isprintable() else " " for character in text)
    if len(text) > _MAX_LABEL:
        half = _MAX_LABEL // 2
        text = f"{text[: half - 1]}…{text[-half:]}"
    return text.replace("$", r"\$")


def render(figure: "Figure", path: Path, dpi: int = 200) -> None:
    """Draw a figure into a file of the type that its suffix names, the same bytes every time."""
    from matplotlib import rc_context

    kind = path.suffix.lower().lstrip(".") or "png"
    options: dict[str, Any] = {"pil_kwargs": {"compress_level": 2}} if kind == "png" else {}
    with warnings.catch_warnings(), rc_context({"svg.hashsalt": "0", "pdf.fonttype": 42}):
        warnings.filterwarnings("ignore", "Glyph .* missing")
        resolution = min(dpi, _MAX_PIXELS / max(figure.get_size_inches()))
        figure.savefig(path, format=kind, dpi=resolution, metadata=_UNDATED.get(kind), **options)
