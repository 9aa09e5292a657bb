"""Values for the axes that only one input has, given new values of the shared axes. Points are (d, n)."""

from __future__ import annotations  # Naming np.random in a signature would import it.

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.combine.densities import size_at, underlying_values
from posterior_skills.composition.combine.donors import DonorPool, Donors
from posterior_skills.composition.join.drawn import sampled_axis
from posterior_skills.composition.join.noise import standard_noise
from posterior_skills.composition.shared.angles import nearest_turn, periods_of, within_range
from posterior_skills.composition.shared.draws import Frame, is_discrete, moments, some_rows
from posterior_skills.composition.shared.polynomials import (
    MAX_TERMS,
    least_squares,
    polynomial_terms,
    term_count,
)
from posterior_skills.composition.shared.redundancy import on_axes
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.stats.covariance import square_root
from posterior_skills.stats.weights import normalised_weights

_MAX_DEGREE, _MIN_DRAWS_PER_TERM = 3, 20
_ROWS_PER_BATCH, _MAX_FITTED_ROWS, _LOCAL_ROWS = 20_000, 20_000, 2000
_LEAST_SCATTER = 0.01  # Of the mean residual. It keeps the logarithm of a chance zero finite.
_MAX_LOG_WIDENING = 2  # A straight line is not trusted beyond a factor of seven.
_NEAR_ZERO = 0.25  # Of a standard deviation. Draws that come so close to zero and never cross it cannot.


class DrawnAxes(NamedTuple):
    """Values, (m, n), of some axes, and the effective number of draws that they rest on."""

    axes: tuple[AxisSpec, ...]
    values: Floats
    size: float = math.inf


def conditional(
    posterior: AnyPosterior,
    shared: Sequence[str],
    own: Sequence[str],
    points: Floats,
    weights: Floats,
    rng: np.random.Generator,
) -> DrawnAxes:
    """A draw of the `own` axes for each weighted point, from the posterior given those `shared` values."""
    if not own:
        return DrawnAxes((), np.empty((0, len(weights))))
    given = on_axes(posterior, shared)
    points = nearest_turn(points, given.mean, periods_of(given.axes))
    both = on_axes(posterior, [*shared, *own])
    if isinstance(both, GaussianPosterior):
        return _from_gaussian(both, points, weights, rng)
    return _from_draws(both, points, weights, rng)


def _from_gaussian(
    posterior: GaussianPosterior, points: Floats, weights: Floats, rng: np.random.Generator
) -> DrawnAxes:
    count, cov = len(points), posterior.normal.cov
    given, own = posterior.marginal(range(count)), posterior.marginal(range(count, len(cov)))
    frame = Frame.of(*given.normal)
    slopes = cov[count:, :count] @ frame.inverse_root.T
    remaining = own.normal.cov - slopes @ slopes.T
    is_left = np.diagonal(remaining) > np.finfo(float).eps * np.diagonal(own.normal.cov)
    noise = standard_noise(len(slopes), [points.T], weights, rng)
    underlying = own.normal.mean + noise @ square_root(remaining * np.outer(is_left, is_left)).T
    underlying += (slopes @ frame.whitened(underlying_values(given, points))).T
    values = own.through_links(underlying).T
    return DrawnAxes(tuple(map(sampled_axis, own.axes, values)), values)


def _from_draws(
    posterior: SamplePosterior, points: Floats, weights: Floats, rng: np.random.Generator
) -> DrawnAxes:
    """Each point takes the values of a donor, a draw near it, moved the rest of the way by a regression.

    That is exact for a normal however far the donor is, and for any shape as the donor comes near (Beaumont,
    Zhang and Balding 2002; Blum and François 2010).
    """
    count, shares = len(points), normalised_weights(posterior.weights, len(posterior.samples))
    frame = Frame.of(*moments(posterior.columns[:count], shares))
    known, wanted = frame.whitened(posterior.columns[:count]), frame.whitened(points)
    size = math.inf if posterior.sampling is Sampling.GRID else posterior.effective_size()
    own, axes = posterior.columns[count:], posterior.axes[count:]
    moving = [
        row
        for row, column in enumerate(own)
        if np.isfinite(column).all() and np.ptp(column) > 0 and not is_discrete(column)
    ]
    pool = DonorPool(known, shares, size, rng)

    def fitted(window: Floats, most: int, base: _Trend | None) -> _Trend:
        rows, row_shares = some_rows(window, most, rng)
        worth = min(pool.effective(window), len(rows))
        return _Trend.of(known[:, rows], own[:, rows][moving], row_shares, worth, base)

    overall = fitted(shares, _MAX_FITTED_ROWS, None)

    def values_from(donors: Donors, places: Floats) -> Floats:
        trend = overall if donors.window is shares else fitted(donors.window, _LOCAL_ROWS, overall)
        values = own[:, donors.rows]
        for start in range(0, len(donors.rows), _ROWS_PER_BATCH):
            rows = slice(start, start + _ROWS_PER_BATCH)
            values[moving, rows] = trend.moved(
                values[moving, rows], known[:, donors.rows[rows]], places[:, rows]
            )
        return values

    donors = pool.donors(wanted, weights, values_from)
    values = values_from(donors, wanted)
    for row in moving:
        values[row] = _kept_inside(values[row], own[row], own[row, donors.rows], axes[row])
    return DrawnAxes(axes, values, min(donors.size, size_at(size, wanted, weights)))


class _Trend(NamedTuple):
    """How some axes depend on the shared ones: a polynomial for each mean, and slopes of each log width.

    One that is fitted near the result adds to the means of a `base`, which more draws have fixed.
    """

    centre: Floats
    degree: int
    coefficients: Floats
    slopes: Floats
    base: _Trend | None

    @classmethod
    def of(cls, known: Floats, targets: Floats, weights: Floats, size: float, base: _Trend | None) -> _Trend:
        targets = targets - base.means(known) if base else targets
        centre = targets @ weights
        targets = targets - centre[:, None]
        degree, coefficients = _regression(known, targets, weights, size)
        scatter = np.abs(targets - coefficients @ polynomial_terms(known, degree))
        logs = np.log(scatter + _LEAST_SCATTER * (scatter @ weights)[:, None] + np.finfo(float).tiny)
        logs -= (logs @ weights)[:, None]
        fit, variances = least_squares(polynomial_terms(known, 1), logs, weights)
        is_real = variances * size ** (len(known) / size) < np.square(logs) @ weights  # As in `_regression`.
        return cls(centre, degree, coefficients, fit[:, 1:] * is_real[:, None], base)

    def means(self, points: Floats) -> Floats:
        """Of each axis at each point."""
        own = self.centre[:, None] + self.coefficients @ polynomial_terms(points, self.degree)
        return own + self.base.means(points) if self.base else own

    def moved(self, values: Floats, start: Floats, end: Floats) -> Floats:
        """The values at other points, as many widths from the mean as they were."""
        before, after = self.means(start), self.means(end)
        if not self.slopes.any():
            return np.asarray(after + (values - before))
        widening = np.exp((self.slopes @ (end - start)).clip(-_MAX_LOG_WIDENING, _MAX_LOG_WIDENING))
        return np.asarray(after + (values - before) * widening)


def _regression(known: Floats, targets: Floats, weights: Floats, size: float) -> tuple[int, Floats]:
    """A degree, and coefficients for its terms. The Bayesian criterion picks each target's degree."""
    most = min(MAX_TERMS, size / _MIN_DRAWS_PER_TERM)
    degrees = [
        each for each in range(1, _MAX_DEGREE + 1) if each == 1 or term_count(len(known), each) <= most
    ]
    terms = polynomial_terms(known, degrees[-1])
    coefficients, best = np.zeros((len(targets), len(terms))), np.full(len(targets), np.inf)
    used = 1
    for degree in degrees:
        count = term_count(len(known), degree)
        fit, variances = least_squares(terms[:count], targets, weights)
        criterion = size * np.log(variances + np.finfo(float).tiny) + count * np.log(size)
        if (is_better := criterion < best).any():
            coefficients[is_better, :count], best[is_better], used = (
                fit[is_better],
                criterion[is_better],
                degree,
            )
    return used, coefficients[:, : term_count(len(known), used)]


def _kept_inside(moved: Floats, original: Floats, donated: Floats, axis: AxisSpec) -> Floats:
    """An angle back in its range. Any other value that was moved past a bound stays the donor's."""
    if axis.period:
        return within_range(moved, axis)
    low, high = axis.bounds
    if 0 <= original.min() < _NEAR_ZERO * original.std():
        low = max(low, 0.0)
    return np.where((moved < low) | (moved > high), donated, moved)
