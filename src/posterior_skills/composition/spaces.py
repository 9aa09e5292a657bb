"""The coordinate spaces of an axis, and the exact map from one axis's numbers to another's."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.units import Conversion
from posterior_skills.posterior.axes import AxisSpec

LOG_BASES = {"log": 1.0, "log10": math.log(10)}  # The natural logarithm of each base.


class Space(NamedTuple):
    """A coordinate u for a quantity x: x(u), u(x), log dx/du as a function of u, and the range of x."""

    decode: Callable[[Floats], Floats]
    encode: Callable[[Floats], Floats]
    log_slope: Callable[[Floats], Floats]
    domain: tuple[float, float]


_SPACES = {
    "linear": Space(lambda u: u, lambda x: x, lambda u: np.zeros(1), (-math.inf, math.inf)),
    "log": Space(np.exp, np.log, lambda u: u, (0, math.inf)),
    "log10": Space(
        lambda u: 10.0**u, np.log10, lambda u: u * math.log(10) + math.log(math.log(10)), (0, math.inf)
    ),
    "logit": Space(
        lambda u: np.exp(-np.logaddexp(0, -u)),
        lambda x: np.log(x) - np.log1p(-x),
        lambda u: -np.logaddexp(0, u) - np.logaddexp(0, -u),
        (0, 1),
    ),
}


class AxisMap(NamedTuple):
    """From the numbers of the `source` axis, at `column`, to those of `target`. It always increases."""

    column: int
    source: AxisSpec
    target: AxisSpec
    units: Conversion

    @property
    def changes_space(self) -> bool:
        """Whether the coordinate changes."""
        return self.source.space != self.target.space

    @property
    def changes_numbers(self) -> bool:
        """Whether the coordinate or the unit's size changes."""
        return self.changes_space or self.units != Conversion()

    @property
    def domain(self) -> tuple[float, float]:
        """The values, in the target's unit, that the target's space can hold."""
        return _SPACES[self.target.space].domain

    def affine(self) -> Conversion | None:
        """The map as a factor and an offset, if it is that simple."""
        old, new = self.source.space, self.target.space
        if old in LOG_BASES and new in LOG_BASES:
            return Conversion(LOG_BASES[old] / LOG_BASES[new], math.log(self.units.factor) / LOG_BASES[new])
        return self.units if old == new == "linear" or not self.changes_numbers else None

    def __call__(self, values: Floats) -> Floats:
        """Map values. Those that the target's space cannot hold become NaN or infinite."""
        with np.errstate(all="ignore"):
            if affine := self.affine():
                return values * affine.factor + affine.offset
            return _SPACES[self.target.space].encode(self._quantity(values))

    def _quantity(self, values: Floats) -> Floats:
        quantity = _SPACES[self.source.space].decode(values)
        return quantity if self.units == Conversion() else quantity * self.units.factor + self.units.offset

    def log_slope(self, values: Floats, mapped: Floats) -> Floats:
        """The log of the map's derivative at `values`, whose images are `mapped`."""
        if affine := self.affine():
            return np.array([math.log(affine.factor)])
        slopes = _SPACES[self.source.space].log_slope(values) - _SPACES[self.target.space].log_slope(mapped)
        return slopes + math.log(self.units.factor)

    def inverse(self) -> "AxisMap":
        """The map back."""
        factor, offset = self.units
        return AxisMap(self.column, self.target, self.source, Conversion(1 / factor, -offset / factor))

    def bounds(self) -> tuple[float, float]:
        """The source's bounds in the target's numbers. An axis that leaves log space is bounded by zero."""
        if not self.changes_numbers:
            return self.source.bounds
        low, high = self(np.array(self.source.bounds)).tolist()
        return (-math.inf if math.isnan(low) else low, math.inf if math.isnan(high) else high)
