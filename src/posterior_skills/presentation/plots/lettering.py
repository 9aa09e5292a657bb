"""Text that fits the room it is given. It is measured as it will be drawn, so titles cannot overprint."""

import functools
import re
import warnings
from collections.abc import Iterable

from matplotlib.cbook import is_math_text
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

POINTS_PER_INCH = 72
LINE_SPACING = 1.6  # In font sizes, with room for subscripts and exponents.
_MEASURED_SIZE = 100  # Points. Matplotlib lays out its paths at this size.
_HINTING = 1.04  # Letters that are fitted to pixels may be this much wider.
_MAX_LETTER_WIDTH = 1.0  # In font sizes.
_MIN_READABLE = 6.5  # Points. Plain text is put on two lines rather than made smaller.
_BREAKS = re.compile(r"(?<=[ _\-/\[,;])")


@functools.lru_cache(maxsize=4096)
def text_width(text: str) -> float:
    """The width in inches of the longest line, in a font of one point."""
    font, widths = FontProperties(size=_MEASURED_SIZE), [0.0]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for line in filter(None, text.split("\n")):
            widths.append(text_to_path.get_text_width_height_descent(line, font, is_math_text(line))[0])
    return max(widths) * _HINTING / _MEASURED_SIZE / POINTS_PER_INCH


def fitting_font(texts: str | Iterable[str], inches: float, max_size: float = 10) -> float:
    """The largest font size, up to `max_size`, at which each text fits."""
    sizes = [max_size]
    for text in [texts] if isinstance(texts, str) else texts:
        if len(text) * _MAX_LETTER_WIDTH * max_size / POINTS_PER_INCH > inches and (
            width := text_width(text)
        ):
            sizes.append(inches / width)
    return min(sizes)


def fitted(text: str, inches: float, max_size: float = 10) -> tuple[str, float]:
    """The text and its font size. Plain text that would be too small is broken nearest to its middle."""
    size = fitting_font(text, inches, max_size)
    if size >= min(_MIN_READABLE, max_size) or "$" in text or "\n" in text:
        return text, size
    breaks = [found.start() for found in _BREAKS.finditer(text) if found.start() < len(text)]
    place = min(breaks, key=lambda each: abs(each - len(text) / 2), default=len(text) // 2)
    broken = f"{text[:place].rstrip()}\n{text[place:]}"
    return broken, fitting_font(broken, inches, min(_MIN_READABLE + 1, max_size))


def line_height(size: float) -> float:
    """In inches."""
    return size * LINE_SPACING / POINTS_PER_INCH
