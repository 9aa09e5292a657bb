"""The coordinate spaces of an axis, and the exact map from one axis's numbers to another's."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.adapt.priors import mapped_prior
from posterior_skills.composition.adapt.units import NO_CONVERSION, Conversion
from posterior_skills.posterior.axes import AxisSpec

LOG_OF_BASE = {"log": 1.0, "log10": math.log(10)}  # The natural logarithm of each log space's base.


class Space(NamedTuple):
    """A coordinate u for a quantity x.

    Attributes
    ----------
    to_quantity, to_coordinate
        x(u) and u(x).
    log_jacobian
        log dx/du, as a function of u.
    domain
        The open range of x that u can express.
    """

    to_quantity: Callable[[Floats], Floats]
    to_coordinate: Callable[[Floats], Floats]
    log_jacobian: Callable[[Floats], Floats]
    domain: tuple[float, float]


_SPACES = {
    "linear": Space(
        to_quantity=lambda u: u,
        to_coordinate=lambda x: x,
        log_jacobian=lambda u: np.zeros(1),
        domain=(-math.inf, math.inf),
    ),
    "log": Space(to_quantity=np.exp, to_coordinate=np.log, log_jacobian=lambda u: u, domain=(0, math.inf)),
    "log10": Space(
        to_quantity=lambda u: 10.0**u,
        to_coordinate=np.log10,
        log_jacobian=lambda u: u * math.log(10) + math.log(math.log(10)),
        domain=(0, math.inf),
    ),
    "logit": Space(
        to_quantity=lambda u: np.exp(-np.logaddexp(0, -u)),
        to_coordinate=lambda x: np.log(x) - np.log1p(-x),
        log_jacobian=lambda u: -np.logaddexp(0, u) - np.logaddexp(0, -u),
        domain=(0, 1),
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
        return self.changes_space or self.units != NO_CONVERSION

    @property
    def domain(self) -> tuple[float, float]:
        """The values, in the target's unit, that the target's space can hold."""
        return _SPACES[self.target.space].domain

    def affine(self) -> Conversion | None:
        """The map as a factor and an offset, if it is that simple."""
        old, new = self.source.space, self.target.space
        if old == new == "linear" or not self.changes_numbers:
            return self.units
        if old in LOG_OF_BASE and new in LOG_OF_BASE:
            shift = math.log(self.units.factor) / LOG_OF_BASE[new]
            return Conversion(LOG_OF_BASE[old] / LOG_OF_BASE[new], shift)
        return None

    def __call__(self, values: Floats) -> Floats:
        """Map values. Those that the target's space cannot hold become NaN or infinite."""
        with np.errstate(all="ignore"):
            if affine := self.affine():
                return values * affine.factor + affine.offset
            quantity = _SPACES[self.source.space].to_quantity(values)
            if self.units != NO_CONVERSION:
                quantity = quantity * self.units.factor + self.units.offset
            return _SPACES[self.target.space].to_coordinate(quantity)

    def log_jacobian(self, values: Floats, mapped: Floats) -> Floats:
        """The log of the map's derivative at `values`, whose images are `mapped`."""
        if affine := self.affine():
            return np.array([math.log(affine.factor)])
        old, new = _SPACES[self.source.space], _SPACES[self.target.space]
        return old.log_jacobian(values) - new.log_jacobian(mapped) + math.log(self.units.factor)

    def inverse(self) -> "AxisMap":
        """The map back."""
        factor, offset = self.units
        return AxisMap(self.column, self.target, self.source, Conversion(1 / factor, -offset / factor))

    def mapped_axis(self) -> AxisSpec:
        """The target's name, unit and space, with all else that the source knew about the axis."""
        source, target = self.source, self.target
        if source == target and not (source.link or target.label):
            return source
        bounds, label, period = source.bounds, source.label, source.period
        if self.changes_numbers:
            bounds = self._mapped_bounds()
            label = None  # It may spell out the old unit or logarithm.
            if period and (affine := self.affine()):
                period *= affine.factor
        return AxisSpec(
            target.name,
            target.unit,
            target.space,
            bounds=bounds,
            label=target.label or label,
            period=period,
            derived=source.derived,
            prior_dominated=source.prior_dominated,
            prior_limited_by=source.prior_limited_by,
            prior=mapped_prior(source.prior, self.__call__, self.affine(), (source.space, target.space)),
            unresolved=source.unresolved,
        )

    def _mapped_bounds(self) -> tuple[float, float]:
        """An axis that leaves log space gains the bound zero; a bound outside the new space is none."""
        low, high = self(np.array(self.source.bounds)).tolist()
        return (-math.inf if math.isnan(low) else low, math.inf if math.isnan(high) else high)
