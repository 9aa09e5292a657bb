"""The product of two posteriors that share some axes, with one prior on each divided out."""

from __future__ import annotations  # Naming np.random in a signature would import it.

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.combine.densities import Density, density_of
from posterior_skills.composition.combine.priors import InputPrior, log_priors
from posterior_skills.composition.shared.angles import is_arc
from posterior_skills.composition.shared.bounds import is_within_bounds
from posterior_skills.composition.shared.redundancy import on_axes
from posterior_skills.errors import InputError
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec
from posterior_skills.posterior.kinds import AnyPosterior


class Product:
    """What every way of combining two posteriors needs. A side is 0 or 1, and points are (d, n).

    Attributes
    ----------
    names, axes
        The shared axes that they are combined on, with the bounds that hold in both.
    removed
        The prior to divide out, for each of those.
    marginals
        Each side on those axes alone.
    """

    def __init__(
        self,
        sides: Sequence[AnyPosterior],
        names: Sequence[str],
        kept: Sequence[InputPrior],
        removed: Sequence[InputPrior],
        rng: np.random.Generator,
    ) -> None:
        self.sides, self.names, self.removed, self.rng = sides, list(names), removed, rng
        self.marginals = [on_axes(side, names) for side in sides]
        self.axes = list(map(_merged_axis, self.marginals[0].axes, self.marginals[1].axes, kept, removed))
        self._densities: dict[int, Density] = {}

    def density(self, side: int) -> Density:
        """One side's density over the shared axes, which is fitted when first needed."""
        if side not in self._densities:
            self._densities[side] = density_of(self.marginals[side], self.rng)
        return self._densities[side]

    def log_factor(self, sides: Sequence[int], points: Floats) -> Floats:
        """The log of these sides' densities over the removed priors; −∞ outside the bounds."""
        with np.errstate(invalid="ignore"):
            total = sum(self.density(side).log_density(points) for side in sides) - log_priors(
                self.removed, points
            )
        is_possible = np.isfinite(total)
        for axis, values in zip(self.axes, points, strict=True):
            is_possible &= is_within_bounds(values, axis)
        return np.where(is_possible, total, -np.inf)

    def own_names(self, side: int, leader: int) -> list[str]:
        """The axes that a side brings. The leader also brings the shared ones that follow from the others."""
        taken = set(self.names if side == leader else self.sides[leader].names)
        return [name for name in self.sides[side].names if name not in taken]


def _merged_axis(first: AxisSpec, second: AxisSpec, kept: InputPrior, removed: InputPrior) -> AxisSpec:
    bounds = _common_bounds(first, [first.bounds, second.bounds, kept.limits(), removed.limits()])
    prior = kept.in_common_coordinate() if kept.form else None
    if prior and not first.period:
        low, high = (limit if math.isfinite(limit) else None for limit in bounds)
        prior = prior._replace(low=low, high=high)
    if prior and prior.family != "normal" and None in (prior.low, prior.high):
        prior = None  # A document can state these families only between two ends.
    flags = {first.prior_dominated, second.prior_dominated}
    return replace(
        first,
        bounds=bounds,
        label=first.label or second.label,
        derived=first.derived and second.derived,
        prior_dominated=False if False in flags else None if None in flags else True,
        prior_limited_by=first.prior_limited_by if second.prior_limited_by else (),
        prior=prior,
        link=None,
    )


def _common_bounds(axis: AxisSpec, ranges: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """Ranges of an angle may be given in different turns, and one of a whole turn excludes nothing."""
    if period := axis.period:
        arcs = [each for each in ranges if is_arc(each, period)]
        if not arcs:
            return next((each for each in ranges if each != UNBOUNDED), UNBOUNDED)
        turns = [period * round((sum(arc) - sum(arcs[0])) / 2 / period) for arc in arcs]
        ranges = [(low - turn, high - turn) for (low, high), turn in zip(arcs, turns, strict=True)]
    low, high = max(low for low, _ in ranges), min(high for _, high in ranges)
    if low >= high:
        raise no_overlap(f"The inputs' bounds on {axis.name!r} have no value in common.")
    return low, high


def no_overlap(message: str) -> InputError:
    """The error for inputs of which one rules out all that the other allows."""
    return InputError("no_overlap", message, "Check that they mean the same quantities, in the same units.")
