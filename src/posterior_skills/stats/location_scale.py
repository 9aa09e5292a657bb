"""Regression of both the location and the scale of a variable, on a few of many candidate regressors.

Regressors are rows, (m, n), of which the first is all ones. The loss is that of Student's t, so that neither
heavy tails nor a scale that has not been found yet lets a few rows decide.
"""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats

FREEDOM = 10  # Of that t distribution. On normal noise it costs under a tenth of the precision.
MAX_LOG_SCALE = 12.0  # In either direction. A variable that is a function of the others has no scale.
MAX_STEPS, TOLERANCE = 30, 1e-3
MIN_SCORE = 4.5  # Standard errors. Among a thousand useless candidates, chance reaches it once in 150 times.
MAX_TERMS = 16
RIDGE = 1e-9  # Relative. Regressors may be copies of each other.
MIN_NOVELTY = 1e-4  # The share of a candidate's sum of squares that the chosen ones must leave.


class LocationScale(NamedTuple):
    """The coefficients of the location and of the log scale, (m,) each."""

    location: Floats
    log_scale: Floats

    def at(self, regressors: Floats) -> tuple[Floats, Floats]:
        """The location and the log scale at each column of the regressors."""
        return self.location @ regressors, (self.log_scale @ regressors).clip(-MAX_LOG_SCALE, MAX_LOG_SCALE)

    def scores(self, regressors: Floats, values: Floats) -> Floats:
        """The standardised residuals."""
        location, log_scale = self.at(regressors)
        return (values - location) * np.exp(-log_scale)


class _Gradient(NamedTuple):
    """Each row's slope of the log likelihood in the location or the log scale, and its expected curvature."""

    slopes: Floats
    weights: Floats

    def step(self, regressors: Floats) -> Floats:
        """Fisher's scoring step in the coefficients of these regressors."""
        return np.linalg.solve(self._information(regressors), regressors @ self.slopes)

    def _information(self, regressors: Floats) -> Floats:
        information = (regressors * self.weights) @ regressors.T
        return information + RIDGE * np.diag(information.diagonal() + RIDGE)

    def tests(self, candidates: Floats, squares: Floats, chosen: Floats) -> Floats:
        """Rao's score test, in standard errors, for adding each candidate to the chosen regressors."""
        cross = (chosen * self.weights) @ candidates.T
        projections = np.linalg.solve(self._information(chosen), cross)
        total = squares @ self.weights
        novel = total - (cross * projections).sum(axis=0)
        slopes = candidates @ self.slopes - (chosen @ self.slopes) @ projections
        return np.abs(slopes) / np.sqrt(np.where(novel > MIN_NOVELTY * total, novel, np.inf))


def _gradients(fit: LocationScale, regressors: Floats, values: Floats) -> tuple[_Gradient, _Gradient]:
    location, log_scale = fit.at(regressors)
    precision = np.exp(-log_scale)
    scores = (values - location) * precision
    shrinkage = (FREEDOM + 1) / (FREEDOM + scores**2)
    return (
        _Gradient(shrinkage * scores * precision, shrinkage * precision**2),
        _Gradient(shrinkage * scores**2 - 1, np.full(len(values), 2 * FREEDOM / (FREEDOM + 3))),
    )


def refit(fit: LocationScale, regressors: Floats, values: Floats) -> LocationScale:
    """Optimise the intercepts, and those other coefficients that are not zero."""
    return _optimised(fit, [np.union1d(0, np.flatnonzero(each)).tolist() for each in fit], regressors, values)


def _optimised(
    fit: LocationScale, chosen: list[list[int]], regressors: Floats, values: Floats
) -> LocationScale:
    used = np.union1d(*chosen)
    rows, small = regressors[used], LocationScale(fit.location[used], fit.log_scale[used])
    places = [np.searchsorted(used, each) for each in chosen]
    for _ in range(MAX_STEPS):
        gain = 0.0
        for coefficients, place, gradient in zip(small, places, _gradients(small, rows, values), strict=True):
            step = gradient.step(rows[place])
            coefficients[place] += step
            gain += float(step @ rows[place] @ gradient.slopes)
        if gain < TOLERANCE:
            break
    whole = LocationScale(np.zeros(len(regressors)), np.zeros(len(regressors)))
    whole.location[used], whole.log_scale[used] = small
    return whole


def select_location_scale(regressors: Floats, values: Floats) -> LocationScale:
    """Add the most significant regressor to the location or the scale, for as long as there is one.

    The values should have about unit spread. The coefficients of unused regressors are zero.
    """
    chosen, squares = [[0], [0]], regressors**2
    fit = LocationScale(np.zeros(len(regressors)), np.zeros(len(regressors)))
    for _ in range(MAX_TERMS):
        fit = _optimised(fit, chosen, regressors, values)
        parts = zip(_gradients(fit, regressors, values), chosen, strict=True)
        tests = np.array([gradient.tests(regressors, squares, regressors[rows]) for gradient, rows in parts])
        part, candidate = np.unravel_index(tests.argmax(), tests.shape)
        if tests[part, candidate] < MIN_SCORE:
            break
        chosen[part].append(int(candidate))
    return fit
