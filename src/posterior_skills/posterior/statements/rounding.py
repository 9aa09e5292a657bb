"""Numbers rounded to their uncertainty, as plain text or as LaTeX."""

import math
from collections.abc import Sequence
from typing import NamedTuple

_FLOAT_DIGITS = 16
_EXACT_DIGITS, _MAX_SEPARATE_DIGITS = 10, 14  # The last digits of a float are noise.
_MAX_PLAIN_DIGITS = 6  # A whole number of up to this many is written out, however few are significant.
_PROBABILITY_ROUNDING = 1e-7  # In per cent: what summing many weights may leave.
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
    within: str
    infinity: str
    percent_sign: str
    comma: str
    otherwise: str


TEXT = Notation(
    symmetric_error="{} ± {}",
    asymmetric_error="{} +{} -{}",
    scaled_group="({})e{}",
    scaled_number="{}e{}",
    union=" and ",
    word="{}",
    within="{} in {}",
    infinity="inf",
    percent_sign="%",
    comma=", ",
    otherwise="otherwise {}",
)
LATEX = Notation(
    symmetric_error=r"{} \pm {}",
    asymmetric_error="{}^{{+{}}}_{{-{}}}",
    scaled_group=r"({}) \times 10^{{{}}}",
    scaled_number=r"{} \times 10^{{{}}}",
    union=r" \cup ",
    word=r"\mathrm{{{}}}",
    within=r"{} \in {}",
    infinity=r"\infty",
    percent_sign=r"\%",
    comma=r",\; ",
    otherwise=r"\mathrm{{otherwise}}\; {}",
)


class Rounding(NamedTuple):
    """A power of ten to factor out, the decimal places that remain, and any further power to show."""

    exponent: int
    decimals: int
    power: int = 0

    @classmethod
    def for_error(cls, size: float, error: float, power: int = 0) -> "Rounding":
        """Enough to show two digits of `error` on numbers as large as `size`."""
        leading_place = _leading_place(max(abs(size), error), _FLOAT_DIGITS)
        last_place = max(_leading_place(error, 2) - 1, leading_place - _FLOAT_DIGITS)
        is_plain = leading_place >= _MIN_PLAIN_LEADING_PLACE and last_place <= _MAX_PLAIN_LAST_PLACE
        exponent = 0 if is_plain else leading_place
        return cls(exponent, exponent - last_place, power)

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
        exponent = self.exponent + self.power
        return pattern.format(text, exponent) if exponent else text


class SeparateRounding(NamedTuple):
    """Each number with a power of ten of its own, and the digits that tell it from the `landmarks`.

    >>> SeparateRounding((8.1234e-18, 1.2377e-6)).intervals([(8.1234e-18, 1.2377e-6)])
    '[8.1e-18, 1.2e-6]'
    """

    landmarks: Sequence[float]
    min_digits: int = 2
    power: int = 0

    def number(self, value: float, notation: Notation = TEXT) -> str:
        """One value."""
        digits = self.min_digits
        distances = [
            abs(value - other) for other in self.landmarks if other != value and math.isfinite(other)
        ]
        if math.isfinite(value) and distances:
            needed = _leading_place(value, _FLOAT_DIGITS) - _leading_place(min(distances), 2) + 2
            digits = max(digits, min(needed, _MAX_SEPARATE_DIGITS))
        return exact(value, notation, self.power, digits)

    def intervals(self, regions: Sequence[tuple[float, float]], notation: Notation = TEXT) -> str:
        """One interval, or several."""
        return notation.union.join(
            f"[{self.number(low, notation)}, {self.number(high, notation)}]" for low, high in regions
        )


def _leading_place(value: float, digits: int) -> int:
    """The power of ten of a value's first digit, once it is rounded to that many digits."""
    return int(f"{value:.{digits - 1}e}".partition("e")[2])


def exact(value: float, notation: Notation = TEXT, power: int = 0, digits: int = _EXACT_DIGITS) -> str:
    """A number without an uncertainty or trailing zeros, times 10 to the `power`."""
    if math.isinf(value):
        return notation.infinity if value > 0 else f"-{notation.infinity}"
    rounded = float(f"{value:.{digits}g}") + 0.0
    mantissa, _, own_exponent = f"{rounded:.{max(digits, _MAX_PLAIN_DIGITS)}g}".partition("e")
    exponent = int(own_exponent or 0) + power
    return notation.scaled_number.format(mantissa, exponent) if exponent and value else mantissa


def with_error(value: float, error: float, notation: Notation = TEXT, power: int = 0) -> str:
    """A value and its standard deviation.

    >>> with_error(2.1e-9, 3e-11), with_error(0.35196, 0.01711), with_error(1234.5, 99.7)
    ('(2.100 ± 0.030)e-9', '0.352 ± 0.017', '1230 ± 100')
    """
    if not 0 < error < math.inf:
        return exact(value, notation, power)
    return Rounding.for_error(value, error, power).with_errors(value, error, error, notation)


def percent(fraction: float) -> str:
    """A probability, such as ``68.3%``."""
    return f"{100 * fraction:.6g}%"


def share(fraction: float, notation: Notation = TEXT) -> str:
    """A probability that was counted from draws, which is never rounded to 0 or 100%.

    >>> share(0.12075), share(0.00025), share(0.99975), share(1.0)
    ('12.1%', '0.025%', '99.975%', '100%')
    """
    distance = 100 * min(fraction, 1 - fraction)
    if distance < _PROBABILITY_ROUNDING:
        return (
            f"{100 * fraction:.2g}{notation.percent_sign}"
            if fraction < 0.5
            else f"100{notation.percent_sign}"
        )
    return f"{100 * fraction:.{max(1, 1 - _leading_place(distance, 2))}f}{notation.percent_sign}"
