"""The last line of a file that is still being written."""

from pathlib import Path

from posterior_skills.errors import Notice
from posterior_skills.io.tables.numbers import to_number

_LINES_TO_COMPARE, _MIN_LINES_TO_COMPARE = 21, 3
_MIN_DIGITS = 6  # Shorter numbers vary too much in length for a cut to show.
_TRAILING_ZEROS = 2  # A whole number may be this much shorter than the others, if they were left off.


def is_cut_off(last: str, before: str, width: int, delimiter: str | None) -> bool:
    """Whether a final line with no newline stops short, judged by the whole lines before it.

    A line can have all its cells and still end inside a number, where a lost exponent would do great harm.
    Editors also save whole lines without a newline, so the number must be unlike those above it.
    """
    cells = last.split(delimiter)
    if len(cells) != width:
        return len(cells) < width
    lines = [line.split(delimiter) for line in before.rsplit("\n", _LINES_TO_COMPARE)[-_LINES_TO_COMPARE:]]
    above = [_unsigned(line[-1]) for line in lines if len(line) == width and to_number(line[-1]) is not None]
    ending = _unsigned(cells[-1])
    if len(above) < _MIN_LINES_TO_COMPARE or min(map(len, above)) < _MIN_DIGITS:
        return False
    if to_number(ending) is None:
        return not ending.strip("0123456789.e+-")
    if ending in ("nan", "inf"):
        return False
    if all("e" in cell for cell in above):
        return len(ending.partition("e")[2]) < min(len(cell.partition("e")[2]) for cell in above)
    return len(ending) < min(map(len, above)) - _TRAILING_ZEROS


def _unsigned(cell: str) -> str:
    return cell.strip().lstrip("+-").lower()


def cut_off_notice(path: Path) -> Notice:
    """What to say when the last line is left out."""
    message = f"The last line of {path.name} is cut off, and was left out."
    return Notice("cut_off_line", message, "If the file is still being written, run again once it is whole.")
