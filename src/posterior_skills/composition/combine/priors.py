"""Each input's prior on a shared axis. One of them is kept, and the others are divided out."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.adapt.priors import mapped_prior
from posterior_skills.composition.adapt.spaces import AxisMap
from posterior_skills.composition.shared.angles import nearest_turn, periods_of
from posterior_skills.posterior.axes import DeclaredPrior, closed_bounds


class Basis(StrEnum):
    """How a prior is known."""

    DECLARED = "declared"  # The axis states it.
    MEASURED = "measured"  # From the run's log posterior less its log likelihood.
    ASSUMED = "assumed"  # Nothing says, so it is taken to be flat in the input's own coordinate.
    UNKNOWN = "unknown"  # It cannot be taken to be flat, and its form is not known.


class InputPrior(NamedTuple):
    """One input's prior on one axis.

    Attributes
    ----------
    form
        In the input's own coordinate. None if it is flat there, or unknown.
    to_own
        The map from the common coordinate to that one.
    number
        The input's, counted from 1.
    of_draws
        Whether the input is draws. A Gaussian is more often a bare measurement, with no prior meant.
    """

    form: DeclaredPrior | None
    basis: Basis
    to_own: AxisMap
    number: int
    of_draws: bool

    @property
    def family(self) -> str:
        """As in `DeclaredPrior`."""
        return self.form.family if self.form else "uniform"

    def log_density(self, values: Floats) -> Floats:
        """In the common coordinate, up to a constant, and without regard to its limits."""
        own = self.to_own(values)
        with np.errstate(all="ignore"):
            density = np.zeros(len(values)) + self.to_own.log_jacobian(values, own)
            if self.family == "log_uniform":
                return np.asarray(density - np.log(own))
        if self.form and self.form.std:
            mean = np.array([self.form.mean])
            offsets = nearest_turn(own[None], mean, periods_of([self.to_own.target]))[0] - mean
            return np.asarray(density - np.square(offsets / self.form.std) / 2)
        return np.asarray(density)

    def in_common_coordinate(self) -> DeclaredPrior | None:
        """Its form there, if a family expresses it."""
        back = self.to_own.inverse()
        form = self.form or DeclaredPrior("uniform")
        return mapped_prior(form, back.__call__, back.affine(), (back.source.space, back.target.space))

    def limits(self) -> tuple[float, float]:
        """Where it is not zero, in the common coordinate."""
        own = closed_bounds((self.form.low, self.form.high) if self.form else (None, None))
        low, high = self.to_own.inverse()(np.array(own)).tolist()
        return (-math.inf if math.isnan(low) else low, math.inf if math.isnan(high) else high)

    def precedence(self) -> tuple[object, ...]:
        """Of two priors the one with more of this is kept, so the order of the inputs has no say.

        One that is unknown cannot be divided out, and the narrower normal would leave the heavier weights.
        """
        common = self.in_common_coordinate()
        normal = (-common.std, common.mean) if common and common.std else (-math.inf, 0.0)
        space = self.to_own.target.space
        return (
            self.basis is Basis.UNKNOWN,
            self.family == "normal",
            normal,
            self.basis is not Basis.ASSUMED,
            self.of_draws,
            (space == "linear", self.family == "uniform", space),
        )

    def statement(self) -> str:
        """In words, for the reply."""
        space = self.to_own.target.space
        where = "" if space == "linear" else f" in {space} space"
        if self.basis is Basis.UNKNOWN:
            return f"input {self.number}: of unknown form"
        shape = "log-uniform" if self.family == "log_uniform" else "flat"
        if self.form and self.form.std:
            shape = f"normal({self.form.mean:.6g}, {self.form.std:.6g})"
        return f"input {self.number}: {shape}{where} ({self.basis})"


class PriorChoice(NamedTuple):
    """What becomes of the priors on one shared axis."""

    kept: InputPrior
    removed: tuple[InputPrior, ...] = ()

    def merged(self, other: PriorChoice) -> tuple[PriorChoice, InputPrior]:
        """The choice for two posteriors together, and the prior that must now be divided out."""
        kept, removed = sorted((self.kept, other.kept), key=InputPrior.precedence, reverse=True)
        return PriorChoice(kept, (*self.removed, *other.removed, removed)), removed

    def alternatives(self) -> Iterator[InputPrior]:
        """The removed priors that had as good a claim to be kept. A flat one yields to an informative one."""
        for prior in self.removed:
            if self.kept.family == "normal" or self.kept.basis is Basis.UNKNOWN:
                is_rival = prior.family == "normal"
            else:
                is_rival = prior.of_draws or prior.form is not None or prior.to_own.changes_space
                is_rival |= self.kept.to_own.changes_space
            if is_rival:
                yield prior


def log_priors(priors: Sequence[InputPrior], points: Floats) -> Floats:
    """The sum of the priors' log densities at points, (d, n), a row for each."""
    each = [prior.log_density(values) for prior, values in zip(priors, points, strict=True)]
    return np.asarray(np.sum(each, axis=0))
