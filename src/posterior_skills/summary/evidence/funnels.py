"""Removing funnels, where one parameter sets the width of others. No mixture of normals follows those far.

Each parameter whose width depends on earlier ones is replaced by its standardised residual, as in a
non-centred parameterisation. The map is triangular, so its Jacobian is the product of the widths.
"""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.posterior.statements.distributions import normal_cdf
from posterior_skills.stats.quantiles import empirical_distributions
from posterior_skills.stats.weights import normalised_weights

_KNOT_SCORES = np.linspace(-3, 3, 13)  # Normal scores are interpolated between the quantiles at these.
_LOG_RESIDUAL_STD = 1.11  # That of log |z| for a normal z, π / √8.
_MIN_SIGNIFICANCE = 5.0  # Standard errors. Every pair of parameters is tested.
_FITTING_ROUNDS = 4  # The centre and the width are fitted in turn.
_NEGLIGIBLE = 1e-12  # Keeps the logarithm of a residual of zero finite, and marks a singular design.
_INTERCEPT = -1  # The column of ones in each design matrix.


class _Predictors(NamedTuple):
    """Design matrices, (n, d + 1): the parameters on a common scale, and their normal scores."""

    scaled: Floats
    scores: Floats

    @classmethod
    def of(cls, points: Floats, knots: Floats) -> "_Predictors":
        medians, spans = knots[:, len(_KNOT_SCORES) // 2], knots[:, -1] - knots[:, 0]
        scaled = (points - medians) / np.where(spans > 0, spans, 1)
        scores = [np.interp(values, own, _KNOT_SCORES) for values, own in zip(points.T, knots, strict=True)]
        ones = np.ones(len(points))
        return cls(np.column_stack([scaled, ones]), np.column_stack([*scores, ones]))

    def only(self, columns: Integers) -> "_Predictors":
        return _Predictors(self.scaled[:, columns], self.scores[:, columns])


class _Rescaling(NamedTuple):
    """A parameter's centre is linear in the `earlier` ones, and its log width in their normal scores."""

    column: int
    earlier: Integers
    centre_coefficients: Floats
    log_width_coefficients: Floats


class FunnelMap(NamedTuple):
    """Each parameter's quantiles at the knots, (d, knots), and the parameters that the map changes."""

    knots: Floats
    rescalings: list[_Rescaling]

    def apply(self, points: Floats) -> tuple[Floats, Floats]:
        """The mapped points, and the log of |d old / d new| at each."""
        predictors = _Predictors.of(points, self.knots)
        mapped, log_jacobian = points.copy(), np.zeros(len(points))
        for rescaling in self.rescalings:
            earlier = predictors.only(rescaling.earlier)
            residuals = points[:, rescaling.column] - earlier.scaled @ rescaling.centre_coefficients
            log_widths = earlier.scores @ rescaling.log_width_coefficients
            mapped[:, rescaling.column] = residuals * np.exp(-log_widths)
            log_jacobian += log_widths
        return mapped, log_jacobian


def find_funnels(points: Floats, weights: Floats, effective_size: float) -> FunnelMap:
    """The map for draws, (n, d). It has no rescalings if no width clearly varies."""
    levels = np.array([normal_cdf(score) for score in _KNOT_SCORES])
    knots = np.array([each.quantiles(levels) for each in empirical_distributions(points.T, weights)])
    predictors, weights = _Predictors.of(points, knots), normalised_weights(weights, len(points))
    order = _by_influence_on_widths(predictors, weights)
    rescalings = []
    for rank, column in enumerate(order.tolist()):
        earlier = np.append(order[:rank], _INTERCEPT)
        centre, log_width = _fit(points[:, column], predictors.only(earlier), weights, effective_size)
        if log_width[:_INTERCEPT].any():
            rescalings.append(_Rescaling(column, earlier, centre, log_width))
    return FunnelMap(knots, rescalings)


def _by_influence_on_widths(predictors: _Predictors, weights: Floats) -> Integers:
    """The parameters, those first whose scores go most with the others' distances from their medians."""
    log_distances = np.log(np.abs(predictors.scaled[:, :_INTERCEPT]) + _NEGLIGIBLE)
    covariances = (predictors.scores[:, :_INTERCEPT].T * weights) @ (log_distances - weights @ log_distances)
    np.fill_diagonal(covariances, 0)
    return np.argsort(-np.square(covariances).sum(axis=1), kind="stable")


def _fit(
    values: Floats, earlier: _Predictors, weights: Floats, effective_size: float
) -> tuple[Floats, Floats]:
    """The coefficients of a parameter's centre, and those of its log width that are significant."""
    threshold = _MIN_SIGNIFICANCE * _LOG_RESIDUAL_STD / np.sqrt(effective_size)
    log_width = np.zeros(earlier.scores.shape[1])
    for _ in range(_FITTING_ROUNDS):
        precisions = np.exp(-2 * earlier.scores @ log_width)
        centre = _least_squares(earlier.scaled, values, weights * precisions)
        log_residuals = np.log(np.abs(values - earlier.scaled @ centre) + _NEGLIGIBLE * np.ptp(values))
        is_used = np.abs(_least_squares(earlier.scores, log_residuals, weights)) > threshold
        is_used[_INTERCEPT] = True
        log_width = np.zeros(len(is_used))
        log_width[is_used] = _least_squares(earlier.scores[:, is_used], log_residuals, weights)
        if not is_used[:_INTERCEPT].any():
            break
    return centre, log_width


def _least_squares(design: Floats, values: Floats, weights: Floats) -> Floats:
    weighted = design.T * (weights / weights.sum())
    return np.asarray(np.linalg.lstsq(weighted @ design, weighted @ values, rcond=_NEGLIGIBLE)[0])
