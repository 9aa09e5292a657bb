"""Shared axes that only repeat others, as H0 does in two chains that share the parameters it follows from.

With them the draws lie on a surface, where there is no density, and a test would count too many dimensions.
A strong correlation is not enough to drop an axis: an intercept far from the data has one, and is free.
"""

from __future__ import annotations  # Naming np.random in a signature would import it.

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.shared.draws import Frame, moments, some_rows
from posterior_skills.composition.shared.polynomials import (
    MAX_TERMS,
    least_squares,
    polynomial_terms,
    term_count,
)
from posterior_skills.errors import InputError
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.precision import rounding_step
from posterior_skills.stats.weights import normalised_weights

# Residuals are in standard deviations of the axis. The first two were chosen by judgement.
_DETERMINED = 0.02  # What the numerical noise of a theory code may leave of a derived axis.
_ROUGHLY_DETERMINED = 0.3  # What a polynomial may leave of a function over a wide posterior.
_EXACT = 3e-7  # What rounding leaves of a singular covariance in double precision.
_ROUNDING_STEPS = 2  # Rounding leaves 0.3 steps of each axis that is involved.
_STILL_FALLING = 0.5  # Another degree shrinks the residual of a smooth function, but not that of noise.
_MAX_DEGREE, _ROWS, _MIN_ROWS_PER_TERM = 4, 1500, 4
_SAME_VALUE = 1e-6  # Relative, for values that two runs hold fixed.
_MAX_WIDTH = 1e150


class Dependence:
    """How far each of some axes follows from the others, in one posterior."""

    def __init__(self, posterior: AnyPosterior, names: Sequence[str], rng: np.random.Generator) -> None:
        self._sampled = {axis.name for axis in posterior.axes if not axis.derived}
        self._rng = rng
        self._fits: dict[tuple[str, ...], list[float]] = {}
        self._positions = {name: index for index, name in enumerate(names)}
        self.posterior = on_axes(posterior, names)
        self._std, self._correlation = standardise(self.posterior.cov)

    def is_fixed(self, name: str) -> bool:
        """Whether the axis does not vary."""
        return not self._std[self._positions[name]]

    def is_derived(self, name: str) -> bool:
        """Whether the source says that the axis was computed from others."""
        return name not in self._sampled

    def determines(self, given: Sequence[str], name: str) -> bool:
        """Whether the axis is a function of the given ones."""
        if self.is_fixed(name):
            return True
        is_linear_fit = isinstance(self.posterior, GaussianPosterior) or term_count(len(given), 2) > MAX_TERMS
        if is_linear_fit and self._is_well_conditioned:
            return False
        residuals = self._residuals(given, name)
        if residuals[-1] >= _DETERMINED:
            return False
        is_smooth = len(residuals) > 2 and residuals[-1] < _STILL_FALLING * residuals[-2]
        return self.is_derived(name) or is_smooth or residuals[-1] < self._rounding([*given, name])

    def may_determine(self, given: Sequence[str], name: str) -> bool:
        """Whether it could be such a function, if one too curved for a polynomial to follow."""
        if self.is_derived(name) and self._sampled and self._sampled <= set(given):
            return True
        is_curved = not isinstance(self.posterior, GaussianPosterior)
        residuals = self._residuals(given, name)
        return residuals[-1] < _ROUGHLY_DETERMINED and (
            self.is_derived(name) or (is_curved and residuals[-1] < _STILL_FALLING * residuals[0])
        )

    def is_linear(self, given: Sequence[str], name: str) -> bool:
        """Whether the axis is a linear function of the given ones, to within rounding."""
        return self._residuals(given, name)[0] < min(self._rounding([*given, name]), _DETERMINED)

    def has_density(self, names: Sequence[str]) -> bool:
        """Whether none of these axes follows from those before it."""
        return not any(self.determines(names[:index], name) for index, name in enumerate(names))

    def _residuals(self, given: Sequence[str], name: str) -> list[float]:
        key = (name, *given)
        if key not in self._fits:
            self._fits[key] = self._fitted_residuals(given, name)
        return self._fits[key]

    def _fitted_residuals(self, given: Sequence[str], name: str) -> list[float]:
        """What polynomials of degree 1, 2, ... leave, for as long as more degrees seem to help."""
        rows = [self._positions[other] for other in given if not self.is_fixed(other)]
        own = self._positions[name]
        residuals = [linear_residual(self._correlation, rows, own)]
        if isinstance(self.posterior, GaussianPosterior) or not rows or residuals[0] < _EXACT:
            return residuals
        count = self._points.shape[1]
        most = min(MAX_TERMS, count // _MIN_ROWS_PER_TERM)
        weights = np.full(count, 1 / count)
        for degree in range(2, _MAX_DEGREE + 1):
            if (size := term_count(len(rows), degree)) > most:
                break
            white = Frame.of(*moments(self._points[rows], weights)).whitened(self._points[rows])
            _, (variance,) = least_squares(polynomial_terms(white, degree), self._points[[own]], weights)
            residuals.append(float(np.sqrt(variance * count / (count - size))))
            if residuals[-1] > _STILL_FALLING:
                break
        return residuals

    @cached_property
    def _is_well_conditioned(self) -> bool:
        """Whether no axis is nearly a linear function of the others, which spares a fit for each."""
        return bool(np.linalg.eigvalsh(self._correlation)[0] > _DETERMINED**2)

    @cached_property
    def _points(self) -> Floats:
        """Some distinct draws, standardised."""
        posterior = self.posterior
        assert not isinstance(posterior, GaussianPosterior)
        rows, _ = some_rows(normalised_weights(posterior.weights, len(posterior.samples)), _ROWS, self._rng)
        scale = np.where(self._std > 0, self._std, 1.0)
        return np.asarray((posterior.columns[:, rows] - posterior.mean[:, None]) / scale[:, None])

    def _rounding(self, names: Sequence[str]) -> float:
        """The residual that the stored digits of these axes would leave of an exact relation."""
        if isinstance(self.posterior, GaussianPosterior):
            return _EXACT
        rows = [self._positions[name] for name in names if not self.is_fixed(name)]
        steps = [rounding_step(self.posterior.samples[:, row]) / self._std[row] for row in rows]
        return max(_EXACT, _ROUNDING_STEPS * max(steps, default=0.0))


def on_axes(posterior: AnyPosterior, names: Sequence[str]) -> AnyPosterior:
    """The posterior of the axes with exactly these names."""
    if posterior.names == list(names):
        return posterior
    positions = {name: index for index, name in enumerate(posterior.names)}
    return posterior.marginal([positions[name] for name in names])


def linear_residual(correlation: Floats, given: Sequence[int], own: int) -> float:
    """The share of an axis's standard deviation that a linear function of the given axes leaves."""
    block, cross = correlation[np.ix_(given, given)], correlation[given, own]
    explained = cross @ np.linalg.solve(block + _EXACT**2 / 10 * np.eye(len(given)), cross) if given else 0.0
    return float(np.sqrt(max(correlation[own, own] - explained, 0.0)))


class SharedAxes(NamedTuple):
    """The axes that two posteriors share, sorted by what they can say.

    Attributes
    ----------
    varying
        Those that are finite, and vary in one posterior at least.
    informative
        Those of them that do not follow from the others in both.
    left_out
        All but the informative ones, each with the reason.
    conflicting
        Those that both hold fixed, at different values.
    dependence
        How they depend on each other in either posterior.
    """

    varying: list[str]
    informative: list[str]
    left_out: dict[str, str]
    conflicting: list[str]
    dependence: tuple[Dependence, ...]


def shared_axes(
    first: AnyPosterior, second: AnyPosterior, names: Sequence[str], rng: np.random.Generator
) -> SharedAxes:
    """Sort the axes of these names, in a way that does not depend on which posterior is the first."""
    places = [{name: index for index, name in enumerate(each.names)} for each in (first, second)]
    # What is derived tends to come late, also where nothing marks it.
    ordered = sorted(names, key=lambda name: (places[0][name] + places[1][name], name))
    varying, conflicting, left_out = [], [], {}
    for name in ordered:
        ours, theirs = places[0][name], places[1][name]
        if not (_is_complete(first, ours) and _is_complete(second, theirs)):
            left_out[name] = "missing_values"
        elif first.std[ours] or second.std[theirs]:
            varying.append(name)
        else:
            left_out[name] = "fixed"
            if not math.isclose(first.mean[ours], second.mean[theirs], rel_tol=_SAME_VALUE):
                conflicting.append(name)
        _require_squares(name, max(first.std[ours], second.std[theirs]))
    if not varying:
        return SharedAxes([], [], left_out, conflicting, ())
    sides = (Dependence(first, varying, rng), Dependence(second, varying, rng))
    informative = _informative(sides, varying)
    left_out |= {name: "follows_from_others" for name in varying if name not in informative}
    return SharedAxes(varying, informative, left_out, conflicting, sides)


def _require_squares(name: str, std: float) -> None:
    if math.isfinite(std) and std and not 1 / _MAX_WIDTH < std < _MAX_WIDTH:
        message = f"{name!r} has a width of {std:.3g}, whose square is beyond the range of a float."
        code = "overflow" if std > 1 else "underflow"
        raise InputError(
            code, message, "Convert it to log space, or to a unit nearer its size, with `adapt`."
        )


def _is_complete(posterior: AnyPosterior, column: int) -> bool:
    if isinstance(posterior, GaussianPosterior) or not posterior.axes[column].derived:
        return True
    return bool(np.isfinite(posterior.samples[:, column]).all())


def _informative(sides: Sequence[Dependence], names: Sequence[str]) -> list[str]:
    """Sampled axes are preferred. One stays if the two posteriors give it different linear relations."""
    first, second = (side.posterior for side in sides)
    difference = first.mean - second.mean
    pooled = standardise(first.cov + second.cov + np.outer(difference, difference))[1]
    positions = {name: index for index, name in enumerate(names)}
    kept: list[str] = []
    for name in sorted(names, key=lambda name: sum(side.is_derived(name) for side in sides)):
        # To fix an axis while others vary is a constraint of its own.
        is_constraint = any(side.is_fixed(name) and not all(map(side.is_fixed, kept)) for side in sides)
        follows = not is_constraint and _follows(sides, kept, name)
        if follows and all(side.is_linear(kept, name) for side in sides):
            given = [positions[other] for other in kept]
            follows = linear_residual(pooled, given, positions[name]) < _DETERMINED
        if not follows:
            kept.append(name)
    return kept


def _follows(sides: Sequence[Dependence], given: Sequence[str], name: str) -> bool:
    """Whether the axis is a function of the given ones in one posterior, and may be in the other."""
    unproven = [side for side in sides if not side.determines(given, name)]
    return len(unproven) < len(sides) and all(side.may_determine(given, name) for side in unproven)
