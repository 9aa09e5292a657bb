"""The learned harmonic mean (McEwen and others, 2021).

For any normalised φ, 1/Z = E[φ(θ) / (L(θ) π(θ))] over the posterior. Here φ is a Gaussian mixture with its
tails cut off, so that the ratio stays bounded. It is fitted to one half of the draws and evaluated on the
other, both ways.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.errors import InputError
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.moments import covariance, mean_and_std
from posterior_skills.stats.weights import kish_size
from posterior_skills.summary.evidence.funnels import find_funnels
from posterior_skills.summary.evidence.mixture import fit_mixture, log_sum_exp

_KEPT_MASS = 0.8
_MOST_FITTED = 6000
_MOST_EVALUATED = 50_000
_NORMALISING_DRAWS = 40_000
_BLOCKS = 20


class Estimate(NamedTuple):
    """A log evidence, its error, and how many draws effectively carry it."""

    logz: float
    error: float
    support: float = np.inf


def learned_harmonic_mean(
    axes: Sequence[AxisSpec],
    points: Floats,
    logpost: Floats,
    weights: Floats,
    size: float,
    rng: np.random.Generator,
) -> Estimate:
    """Estimate log Z from draws, (n, d), in an order in which distant rows are independent."""
    points, log_jacobian = _unbounded(axes, points)
    heights = logpost + log_jacobian
    middle = int(np.clip(np.searchsorted(np.cumsum(weights), weights.sum() / 2), 1, len(points) - 1))
    halves: list[Integers] = [np.arange(middle), np.arange(middle, len(points))]
    ratios, shares, noise = [], [], 0.0
    for fitted, tested in (halves, halves[::-1]):
        fitted, tested = _thinned(fitted, _MOST_FITTED), _thinned(tested, _MOST_EVALUATED)
        log_target, variance, _ = _best_target(points[fitted], weights[fitted], points[tested], size / 2, rng)
        ratios.append(log_target - heights[tested])
        shares.append(weights[tested] / weights[tested].sum() / 2)
        noise += variance / 4
    estimate = harmonic_mean(np.concatenate(ratios), np.concatenate(shares))
    return estimate._replace(error=float(np.sqrt(estimate.error**2 + noise)))


def harmonic_mean(log_ratios: Floats, shares: Floats) -> Estimate:
    """−log of the weighted mean of exp(log_ratios). Its error is from blocks, for correlated draws."""
    top = log_ratios.max()
    if not np.isfinite(top):
        message = "The two halves of the draws do not overlap, so they give no evidence."
        raise InputError("evidence_unsupported", message, "Run the sampler until it converges.")
    terms = shares * np.exp(log_ratios - top)
    mean = terms.sum() / shares.sum()
    residuals = np.array([block.sum() for block in np.array_split(terms - mean * shares, _BLOCKS)])
    error = np.sqrt(residuals @ residuals * _BLOCKS / (_BLOCKS - 1)) / terms.sum()
    return Estimate(float(-top - np.log(mean)), float(error), kish_size(terms))


def _thinned(rows: Integers, most: int) -> Integers:
    # Even steps through the rows could keep meeting the same few walkers; those of an irrational size do not.
    if len(rows) <= most:
        return rows
    return rows.take(np.unique((np.arange(most) * 0.6180339887498949 % 1 * len(rows)).astype(int)))


class _Target(NamedTuple):
    """log φ at the tested points, the variance of its log normalisation, and how well it fits."""

    log_density: Floats
    variance: float
    score: float


def _best_target(
    fitted: Floats, weights: Floats, tested: Floats, size: float, rng: np.random.Generator
) -> _Target:
    size = max(min(size, kish_size(weights)), 4)
    plain, straighten = _target(fitted, weights, tested, size, rng), find_funnels(fitted, weights, size)
    if not straighten.steps:
        return plain
    (fitted, own_jacobian), (tested, jacobian) = straighten(fitted), straighten(tested)
    log_density, variance, score = _target(fitted, weights, tested, size, rng)
    score -= float(np.average(own_jacobian, weights=weights))
    return _Target(log_density - jacobian, variance, score) if score > plain.score else plain


def _target(
    fitted: Floats, weights: Floats, tested: Floats, size: float, rng: np.random.Generator
) -> _Target:
    """The mixture is also cut to the box that the draws span, in case of edges that nobody declared."""
    from scipy.special import chdtri

    centre = mean_and_std(fitted, weights)[0]
    factor = cholesky_factor(covariance(fitted, weights, centre))
    inverse, log_volume = np.linalg.inv(factor), float(np.log(np.diagonal(factor)).sum())
    mixture, score = fit_mixture((fitted - centre) @ inverse.T, weights, size, rng)
    radius, low, high = chdtri(len(centre), 1 - _KEPT_MASS), fitted.min(axis=0), fitted.max(axis=0)

    def boxed(points: Floats) -> Booleans:
        return np.asarray(((points >= low) & (points <= high)).all(axis=1))

    trials, squares = mixture.draw(_NORMALISING_DRAWS, rng)
    inside = boxed(centre + trials[squares <= radius] @ factor.T)
    share = max(float(inside.mean()), 1 / len(inside))
    terms, squares = mixture.terms((tested - centre) @ inverse.T)
    log_density = log_sum_exp(np.where((squares <= radius) & boxed(tested), terms, -np.inf))
    log_density -= np.log(_KEPT_MASS * share) + log_volume
    return _Target(log_density, (1 - share) / (share * len(inside)), score - log_volume)


def cholesky_factor(cov: Floats) -> Floats:
    """The lower factor of a covariance, which must have full rank for there to be a density."""
    std, correlation = standardise(cov)
    if np.linalg.eigvalsh(correlation)[0] < 1e-11:
        message = "The draws do not fill their parameter space: they are too few, or some column is derived."
        raise InputError("evidence_unsupported", message, "Leave derived columns out, or make more draws.")
    return np.asarray(np.linalg.cholesky(correlation) * std[:, None])


def _unbounded(axes: Sequence[AxisSpec], points: Floats) -> tuple[Floats, Floats]:
    """Map parameters that press on a bound to the real line, and give log |dθ/du| for each draw."""
    from scipy.special import ndtri

    mapped, log_jacobian = np.array(points), np.zeros(len(points))
    for values, axis in zip(mapped.T, axes, strict=True):
        (low, high), reach = axis.bounds, 0.02 * np.ptp(values)
        at_low, at_high = values.min() - low < reach, high - values.max() < reach
        if axis.period or not (at_low or at_high):
            continue
        if np.isfinite(high - low):
            values[:] = ndtri(np.clip((values - low) / (high - low), 1e-15, 1 - 1e-15))
            log_jacobian += np.log((high - low) / np.sqrt(2 * np.pi)) - values**2 / 2
        else:  # Through an exponential's distribution function, which leaves the far tail light.
            distances = np.abs(values - (low if at_low else high))
            scale = distances.mean()
            values[:] = ndtri(np.clip(np.exp(-distances / scale), 1e-300, 1 - 1e-15))
            log_jacobian += np.log(scale / np.sqrt(2 * np.pi)) + distances / scale - values**2 / 2
    return mapped, log_jacobian
