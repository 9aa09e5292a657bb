"""The learned harmonic mean (McEwen and others, 2021).

For any normalised target density φ, 1/Z = E[φ(θ) / (L(θ) π(θ))] over the posterior. Here φ is a Gaussian
mixture with its tails cut off, so that the ratio stays bounded. It is fitted to one half of the draws and
evaluated on the other, both ways.
"""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.stats.logspace import HALF_LOG_TWO_PI, log_sum_exp
from posterior_skills.stats.moments import covariance, mean_and_std
from posterior_skills.stats.weights import kish_size
from posterior_skills.summary.evidence.averages import LogEvidence, cholesky_factor, from_inverse_evidences
from posterior_skills.summary.evidence.funnels import find_funnels
from posterior_skills.summary.evidence.mixture import fit_mixture

# Chosen empirically, for an error of a few hundredths of a nat in about a second.
_KEPT_MASS = 0.8  # Of each component.
_MAX_FITTED_DRAWS = 6000
_MAX_EVALUATED_DRAWS = 50_000
_NORMALISING_DRAWS = 40_000
_NEAR_BOUND = 0.02  # Of the range of a parameter's draws.

_MIN_FITTED_SIZE = 4  # Keeps BIC's penalty, which goes as log(n) / n, falling with n.
_GOLDEN_FRACTION = (5**0.5 - 1) / 2
_MIN_PROBABILITY, _MIN_TAIL_PROBABILITY = 1e-15, 1e-300  # Keep the normal scores of extreme draws finite.


class _TargetDensity(NamedTuple):
    """log φ at the held-out draws, the variance of its log normalisation, and the score of its fit."""

    log_density: Floats
    normalisation_variance: float
    score: float


def learned_harmonic_mean(
    axes: Sequence[AxisSpec],
    points: Floats,
    logpost: Floats,
    weights: Floats,
    effective_size: float,
    rng: np.random.Generator,
) -> LogEvidence:
    """Estimate log Z from draws, (n, d), in an order in which distant rows are independent."""
    points, log_jacobian = _without_bounds(axes, points)
    logpost = logpost + log_jacobian
    middle = int(np.clip(np.searchsorted(np.cumsum(weights), weights.sum() / 2), 1, len(points) - 1))
    first_half, second_half = np.arange(middle), np.arange(middle, len(points))
    log_ratios, shares, normalisation_variance = [], [], 0.0
    for one, other in ((first_half, second_half), (second_half, first_half)):
        fitted, held_out = _thinned(one, _MAX_FITTED_DRAWS), _thinned(other, _MAX_EVALUATED_DRAWS)
        target = _best_target(points[fitted], weights[fitted], points[held_out], effective_size / 2, rng)
        log_ratios.append(target.log_density - logpost[held_out])
        shares.append(weights[held_out] / weights[held_out].sum() / 2)
        normalisation_variance += target.normalisation_variance / 4  # Each half has the weight 1/2.
    estimate = from_inverse_evidences(np.concatenate(log_ratios), np.concatenate(shares))
    return estimate._replace(error=float(np.sqrt(estimate.error**2 + normalisation_variance)))


def _thinned(rows: Integers, max_count: int) -> Integers:
    # Even steps through the rows could keep meeting the same few walkers; those of an irrational size do not.
    if len(rows) <= max_count:
        return rows
    fractions = np.arange(max_count) * _GOLDEN_FRACTION % 1
    return rows.take(np.unique((fractions * len(rows)).astype(int)))


def _best_target(
    fitted: Floats, weights: Floats, held_out: Floats, effective_size: float, rng: np.random.Generator
) -> _TargetDensity:
    """A mixture over the parameters as they are, or over those with funnels removed if that fits better."""
    effective_size = max(min(effective_size, kish_size(weights)), _MIN_FITTED_SIZE)
    plain = _mixture_target(fitted, weights, held_out, effective_size, rng)
    funnels = find_funnels(fitted, weights, effective_size)
    if not funnels.rescalings:
        return plain
    mapped_fitted, fitted_jacobian = funnels.apply(fitted)
    mapped_held_out, held_out_jacobian = funnels.apply(held_out)
    mapped = _mixture_target(mapped_fitted, weights, mapped_held_out, effective_size, rng)
    score = mapped.score - float(np.average(fitted_jacobian, weights=weights))
    if score > plain.score:
        return mapped._replace(log_density=mapped.log_density - held_out_jacobian, score=score)
    return plain


def _mixture_target(
    fitted: Floats, weights: Floats, held_out: Floats, effective_size: float, rng: np.random.Generator
) -> _TargetDensity:
    """The mixture is also cut to the box that the draws span, in case of edges that nobody declared."""
    from scipy.special import chdtri

    centre, _ = mean_and_std(fitted, weights)
    factor = cholesky_factor(covariance(fitted, weights, centre))
    whitening, log_volume = np.linalg.inv(factor), float(np.log(np.diagonal(factor)).sum())
    mixture, score = fit_mixture((fitted - centre) @ whitening.T, weights, effective_size, rng)
    max_squared_radius = chdtri(len(centre), 1 - _KEPT_MASS)
    low, high = fitted.min(axis=0), fitted.max(axis=0)

    def in_box(points: Floats) -> Booleans:
        return np.asarray(((points >= low) & (points <= high)).all(axis=1))

    # The share of the cut mixture that lies in the box is found by drawing from it.
    trials, trial_radii = mixture.stratified_sample(_NORMALISING_DRAWS, rng)
    hits = in_box(centre + trials.T[trial_radii <= max_squared_radius] @ factor.T)
    share_in_box = max(float(hits.mean()), 1 / len(hits))

    squared_radii = mixture.squared_radii(whitening @ (held_out - centre).T)
    is_kept = (squared_radii <= max_squared_radius) & in_box(held_out)
    log_density = log_sum_exp(np.where(is_kept, mixture.log_peaks[:, None] - squared_radii / 2, -np.inf))
    return _TargetDensity(
        log_density=log_density - np.log(_KEPT_MASS * share_in_box) - log_volume,
        normalisation_variance=(1 - share_in_box) / (share_in_box * len(hits)),
        score=score - log_volume,
    )


def _without_bounds(axes: Sequence[AxisSpec], points: Floats) -> tuple[Floats, Floats]:
    """Map parameters that press on a bound to the real line, and give log |dθ/du| for each draw."""
    from scipy.special import ndtri

    mapped, log_jacobian = np.array(points), np.zeros(len(points))
    for column, axis in enumerate(axes):
        values, (low, high) = points[:, column], axis.bounds
        near = _NEAR_BOUND * np.ptp(values)
        at_low, at_high = values.min() - low < near, high - values.max() < near
        if axis.period or not (at_low or at_high):
            continue
        if np.isfinite(high - low):  # Through the distribution function of a uniform.
            probabilities = np.maximum((values - low) / (high - low), _MIN_PROBABILITY)
            log_jacobian += np.log(high - low)
        else:  # Through that of an exponential, which leaves the far tail light.
            distances = np.abs(values - (low if at_low else high))
            scale = distances.mean()
            probabilities = np.maximum(np.exp(-distances / scale), _MIN_TAIL_PROBABILITY)
            log_jacobian += np.log(scale) + distances / scale
        scores = ndtri(np.minimum(probabilities, 1 - _MIN_PROBABILITY))
        mapped[:, column] = scores
        log_jacobian -= scores**2 / 2 + HALF_LOG_TWO_PI
    return mapped, log_jacobian
