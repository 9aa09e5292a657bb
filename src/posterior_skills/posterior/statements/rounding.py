"""Numbers rounded to their uncertainty, as plain text or as LaTeX."""

import math
from collections.abc import Sequence
from typing import NamedTuple

_FLOAT_DIGITS = 16
# A power of ten is factored out of numbers below 0.001, and of those that are rounded to thousands or more.
_MIN_PLAIN_LEADING_PLACE = -3
_MAX_PLAIN_LAST_PLACE = 2


class Notation(NamedTuple):
    """The patterns of one kind of text, for `str.format`."""

    symmetric_error: str
    asymmetric_error: str
    scaled_group: str
    scaled_number: str
    union: str
    word: str


TEXT = Notation(
    symmetric_error="{} ± {}",
    asymmetric_error="{} +{} -{}",
    scaled_group="({})e{}",
    scaled_number="{}e{}",
    union=" and ",
    word="{}",
)
LATEX = Notation(
    symmetric_error=r"{} \pm {}",
    asymmetric_error="{}^{{+{}}}_{{-{}}}",
    scaled_group=r"({}) \times 10^{{{}}}",
    scaled_number=r"{} \times 10^{{{}}}",
    union=r" \cup ",
    word=r"\mathrm{{{}}}",
)


class Rounding(NamedTuple):
    """A power of ten to factor out, and the decimal places that remain."""

    exponent: int
    decimals: int

    @classmethod
    def for_error(cls, size: float, error: float) -> "Rounding":
        """Enough to show two digits of `error` on numbers as large as `size`."""
        leading_place = _leading_place(max(abs(size), error), _FLOAT_DIGITS)
        last_place = max(_leading_place(error, 2) - 1, leading_place - _FLOAT_DIGITS)
        is_plain = leading_place >= _MIN_PLAIN_LEADING_PLACE and last_place <= _MAX_PLAIN_LAST_PLACE
        exponent = 0 if is_plain else leading_place
        return cls(exponent, exponent - last_place)

    def digits(self, value: float) -> str:
        """The value without its power of ten."""
        rounded = round(value / 10.0**self.exponent, self.decimals) + 0.0  # Adding zero turns −0 into 0.
        return f"{rounded:.{max(self.decimals, 0)}f}"

    def number(self, value: float, notation: Notation = TEXT) -> str:
        """One value."""
        return self._scaled(self.digits(value), notation.scaled_number)

    def with_errors(self, value: float, above: float, below: float, notation: Notation = TEXT) -> str:
        """A value and its distance from the ends of an interval, once if both round to the same."""
        centre, up, down = map(self.digits, (value, above, below))
        if up == down:
            return self._scaled(notation.symmetric_error.format(centre, up), notation.scaled_group)
        return self._scaled(notation.asymmetric_error.format(centre, up, down), notation.scaled_group)

    def intervals(self, regions: Sequence[tuple[float, float]], notation: Notation = TEXT) -> str:
        """One interval, or several."""
        text = notation.union.join(f"[{self.digits(low)}, {self.digits(high)}]" for low, high in regions)
        return self._scaled(text, notation.scaled_group if len(regions) > 1 else notation.scaled_number)

    def _scaled(self, text: str, pattern: str) -> str:
        return pattern.format(text, self.exponent) if self.exponent else text


def _leading_place(value: float, digits: int) -> int:
    """The power of ten of a value's first digit, once it is rounded to that many digits."""
    return int(f"{value:.{digits - 1}e}".partition("e")[2])


def exact(value: float, notation: Notation = TEXT) -> str:
    """A number that has no uncertainty."""
    digits, _, exponent = f"{value:.10g}".partition("e")
    return notation.scaled_number.format(digits, int(exponent)) if exponent else digits


def with_error(value: float, error: float, notation: Notation = TEXT) -> str:
    """A value and its standard deviation.

    >>> with_error(2.1e-9, 3e-11), with_error(0.35196, 0.01711), with_error(1234.5, 99.7)
    ('(2.100 ± 0.030)e-9', '0.352 ± 0.017', '1230 ± 100')
    """
    if not 0 < error < math.inf:
        return exact(value, notation)
    return Rounding.for_error(value, error).with_errors(value, error, error, notation)


def percent(fraction: float) -> str:
    """A probability, such as ``68.3%``."""
    return f"{100 * fraction:.6g}%"
