"""How a caller wants figures and tables to look. Matplotlib is loaded only to check what it alone knows."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple, TypeVar

from posterior_skills.arrays import to_floats
from posterior_skills.errors import InputError
from posterior_skills.figures import COLOURS
from posterior_skills.posterior.names import AxisLookup, element_indices
from posterior_skills.presentation.labels import latex_text, markdown_text, one_line, safe_maths

Value = TypeVar("Value")

DEFAULT_LEVELS = (0.68, 0.95)
MAX_PLOTTED = 40  # Parameters in one figure. With more, the labels are too small to read.
_MAX_LEVELS, _MAX_LABEL_LENGTH = 6, 200
_DOLLAR = re.compile(r"(?<!\\)\$")
# A command, a group, or a script of one character, as in H_0. A name such as stellar_mass has none.
_LOOKS_LIKE_MATHS = re.compile(r"\\|[_^]\{|^[^_]*[_^][^\W_](?!\w)")


class GivenLabel(NamedTuple):
    r"""A caller's label, as pieces that are text and mathematics in turn.

    >>> GivenLabel.parse(r"$H_0$ [km/s]").latex(), GivenLabel.parse(r"\Omega_m").latex()
    ('$H_0$ {[}km/s{]}', '$\\Omega_m$')
    """

    pieces: tuple[str, ...]

    @classmethod
    def parse(cls, label: str) -> "GivenLabel":
        """Without dollar signs, a label is mathematics if it has a command, subscript or superscript."""
        pieces = _DOLLAR.split(one_line(label))
        if len(pieces) == 1 and _LOOKS_LIKE_MATHS.search(label):
            pieces = ["", pieces[0], ""]
        if len(pieces) % 2 == 0 or not all(safe_maths(each) or can_typeset(each) for each in pieces[1::2]):
            hint = r"Write plain text, or LaTeX between dollar signs, as in '$\Omega_m$ today'."
            raise InputError("invalid_option", f"The label {label!r} cannot be typeset.", hint)
        return cls(tuple(pieces))

    @classmethod
    def of_run(cls, label: str) -> "GivenLabel":
        """A run's label is often a file's name, so only what stands between dollar signs is mathematics."""
        pieces = _DOLLAR.split(one_line(label))
        is_typeset = len(pieces) % 2 and all(safe_maths(each) and can_typeset(each) for each in pieces[1::2])
        return cls(tuple(pieces) if is_typeset else (one_line(label),))

    def followed_by(self, text: str) -> "GivenLabel":
        """The label with more text after it."""
        return GivenLabel((*self.pieces[:-1], self.pieces[-1] + text))

    def latex(self) -> str:
        """For a LaTeX document."""
        return self._joined(map(latex_text, self._texts()), self.pieces[1::2])

    def markdown(self) -> str:
        """For a cell of a Markdown table, which a bar would end."""
        maths = [re.sub(r"\\?\|", r"\\vert ", each) for each in self.pieces[1::2]]
        return self._joined(map(markdown_text, self._texts()), maths)

    def matplotlib(self) -> str:
        """For a figure."""
        if not all(map(can_typeset, self.pieces[1::2])):
            message = f"Matplotlib cannot typeset the label {'$'.join(self.pieces)!r}."
            raise InputError("invalid_option", message, "Use simpler LaTeX, or plain text.")
        return self._joined((text.replace("$", r"\$") for text in self._texts()), self.pieces[1::2])

    def _texts(self) -> list[str]:
        return [text.replace(r"\$", "$") for text in self.pieces[::2]]

    @staticmethod
    def _joined(texts: Iterable[str], maths: Sequence[str]) -> str:
        return "".join(map(str.__add__, texts, [*(f"${each}$" for each in maths), ""]))


def can_typeset(maths: str) -> bool:
    """Whether matplotlib can draw this as mathematics."""
    from posterior_skills.presentation.plots.lettering import text_width

    try:
        text_width(f"${maths}$")
    except (ValueError, RecursionError):
        return False
    return True


@dataclass(frozen=True, kw_only=True, eq=False)
class Appearance:
    """A colour for each posterior, ranges and labels by parameter, and the probabilities of the contours."""

    colours: Sequence[Any] = ()
    ranges: Mapping[str, Sequence[float | None]] = field(default_factory=dict)
    levels: Sequence[float] | None = None
    axis_labels: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for option, value in (("ranges", self.ranges), ("axis_labels", self.axis_labels)):
            if not isinstance(value, Mapping):
                raise InputError(
                    "invalid_option", f"{option} is {value!r:.60}.", "Give a dict, by parameter."
                )
        if self.levels is not None:
            require_levels(self.levels)
        for name, ends in self.ranges.items():
            _require_range(name, ends)
        for name, label in self.axis_labels.items():
            if not isinstance(label, str) or len(label) > _MAX_LABEL_LENGTH:
                hint = f"Give text of at most {_MAX_LABEL_LENGTH} characters."
                raise InputError("invalid_option", f"The label of {name!r} is {label!r:.60}.", hint)
            GivenLabel.parse(label)

    @property
    def shapes_plots(self) -> bool:
        """Whether anything was given that only a figure can show."""
        return bool(len(self.colours) or self.ranges or self.levels is not None)

    def palette(self) -> list[str]:
        """The caller's colours, and then those of the default ones that are not among them."""
        if not len(self.colours):
            return list(COLOURS)
        from matplotlib.colors import is_color_like, to_hex

        for colour in self.colours:
            if not is_color_like(colour):
                hint = "Give a name such as 'crimson' or 'tab:blue', or a code such as '#0072B2'."
                raise InputError("invalid_option", f"{colour!r:.60} is not a colour.", hint)
        given = [to_hex(colour).upper() for colour in self.colours]
        return [*given, *(colour for colour in COLOURS if colour not in given)]

    def require_known(self, keys_of_runs: Sequence[Sequence[str]]) -> None:
        """Refuse a range or a label of a parameter that none of the posteriors has."""
        lookups = [AxisLookup(keys) for keys in keys_of_runs]
        for name in (*self.ranges, *self.axis_labels):
            if not any(lookup.find(name) for lookup in lookups):
                lookups[0].require(name)

    def ranges_of(self, keys: Sequence[str]) -> dict[int, Sequence[float | None]]:
        """The ranges by position among these keys."""
        return {position: ends for position, ends, _ in _by_position(self.ranges, keys)}

    def labels_of(self, keys: Sequence[str]) -> dict[int, GivenLabel]:
        """The labels by position. The elements of a vector share its label, with their indices after it."""
        return {
            position: GivenLabel.parse(label).followed_by(element_indices(keys[position]) if is_group else "")
            for position, label, is_group in _by_position(self.axis_labels, keys)
        }


def _by_position(by_name: Mapping[str, Value], keys: Sequence[str]) -> list[tuple[int, Value, bool]]:
    """What is given for a whole vector comes first, so that what is given for one element prevails."""
    lookup = AxisLookup(keys)
    groups = {name: lookup.is_group(name) for name in by_name}
    found = [(position, by_name[name], groups[name]) for name in by_name for position in lookup.find(name)]
    return sorted(found, key=lambda each: not each[2])


def require_levels(levels: Sequence[float]) -> None:
    """Refuse contour levels that are not a few probabilities."""
    values = to_floats(levels, "The contour levels")
    if values.ndim != 1 or not 0 < len(values) <= _MAX_LEVELS or not ((values > 0) & (values < 1)).all():
        hint = f"Give up to {_MAX_LEVELS} probabilities as fractions, such as 0.68 and 0.95."
        raise InputError("invalid_option", f"The levels are {levels!r:.80}.", hint)


def _require_range(name: str, ends: Any) -> None:
    is_pair = not isinstance(ends, str | Mapping) and hasattr(ends, "__len__") and len(ends) == 2
    if is_pair and all(end is None or (isinstance(end, Real) and math.isfinite(end)) for end in ends):
        low, high = ends
        if low is None or high is None or 0 < high - low < math.inf:
            return
    hint = "Give [low, high], the lower first, with null for an end that may be chosen."
    raise InputError("invalid_option", f"The range of {name!r} is {ends!r:.60}.", hint)
