"""Numbers rounded to their uncertainty, the same in replies, tables and plots."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from posterior_skills.summary.marginal import LIMIT_LEVEL, Marginal


class Notation(NamedTuple):
    """The patterns of one kind of text."""

    symmetric: str
    asymmetric: str
    scaled: str
    bare_scaled: str
    union: str
    words: str


TEXT = Notation("{} ± {}", "{} +{} -{}", "({})e{}", "{}e{}", " and ", "{}")
LATEX = Notation(
    r"{} \pm {}",
    "{}^{{+{}}}_{{-{}}}",
    r"({}) \times 10^{{{}}}",
    r"{} \times 10^{{{}}}",
    r" \cup ",
    r"\mathrm{{{}}}",
)


class Precision(NamedTuple):
    """A power of ten to factor out, and the decimal places that remain."""

    exponent: int
    decimals: int

    @classmethod
    def of(cls, size: float, error: float) -> "Precision":
        """Enough to show two digits of `error` on numbers as large as `size`."""
        leading = int(f"{max(abs(size), error):.15e}".partition("e")[2])
        last = max(int(f"{error:.1e}".partition("e")[2]) - 1, leading - 16)
        exponent = leading if leading < -3 or last > 2 else 0
        return cls(exponent, exponent - last)

    def digits(self, value: float) -> str:
        """The value without its power of ten."""
        return f"{round(value / 10.0**self.exponent, self.decimals) + 0.0:.{max(self.decimals, 0)}f}"

    def scaled(self, text: str, pattern: str) -> str:
        """Put the power of ten back."""
        return pattern.format(text, self.exponent) if self.exponent else text


def exact(value: float, notation: Notation = TEXT) -> str:
    """A number that has no uncertainty."""
    digits, _, exponent = f"{value:.10g}".partition("e")
    return notation.bare_scaled.format(digits, int(exponent)) if exponent else digits


def with_error(value: float, error: float, notation: Notation = TEXT) -> str:
    """A value and its standard deviation.

    >>> with_error(2.1e-9, 3e-11), with_error(0.35196, 0.01711), with_error(1234.5, 99.7)
    ('(2.100 ± 0.030)e-9', '0.352 ± 0.017', '1230 ± 100')
    """
    if not 0 < error < math.inf:
        return exact(value, notation)
    precision = Precision.of(value, error)
    return precision.scaled(
        notation.symmetric.format(*map(precision.digits, (value, error))), notation.scaled
    )


def precision_of(marginal: Marginal) -> Precision:
    """The precision of all a marginal's intervals: that of the narrowest feature in any of them."""
    low, high = marginal.interval
    widths = [
        marginal.median - low,
        high - marginal.median,
        *((end - start) / 2 for start, end in marginal.hdi),
    ]
    scale = min((width for width in widths if width > 0), default=1.0)
    return Precision.of(max(abs(low), abs(high), abs(marginal.limit or 0)), scale)


def intervals(regions: Sequence[tuple[float, float]], precision: Precision, notation: Notation = TEXT) -> str:
    """One interval, or several."""
    text = notation.union.join(
        f"[{precision.digits(low)}, {precision.digits(high)}]" for low, high in regions
    )
    return precision.scaled(text, notation.scaled if len(regions) > 1 else notation.bare_scaled)


def constraint(marginal: Marginal, mass: float, notation: Notation = TEXT) -> tuple[str, str]:
    """The one statement to quote for a parameter, and what kind of statement it is."""
    if marginal.status == "fixed":
        return exact(marginal.median, notation), "fixed"
    if marginal.status not in ("two_sided", "upper_limit", "lower_limit"):
        return notation.words.format("unknown" if marginal.density is None else "unconstrained"), ""
    precision = precision_of(marginal)
    if marginal.limit is not None:
        number = precision.scaled(precision.digits(marginal.limit), notation.bare_scaled)
        return f"{'<' if marginal.status == 'upper_limit' else '>'} {number}", f"{percent(LIMIT_LEVEL)} limit"
    if len(marginal.hdi) > 1:
        return intervals(marginal.hdi, precision, notation), f"{percent(mass)} HDI"
    low, high = marginal.interval
    centre, up, down = map(precision.digits, (marginal.median, high - marginal.median, marginal.median - low))
    text = (
        notation.symmetric.format(centre, up) if up == down else notation.asymmetric.format(centre, up, down)
    )
    return precision.scaled(text, notation.scaled), f"median, {percent(mass)} equal-tailed"


def statement(marginal: Marginal, mass: float) -> str:
    """`constraint` as one line of text."""
    text, kind = constraint(marginal, mass)
    return f"{text} ({kind})" if kind else text


def percent(fraction: float) -> str:
    """A probability, such as ``68.3%``."""
    return f"{100 * fraction:.6g}%"
