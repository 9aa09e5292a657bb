"""Gaussian mixtures fitted to two halves of some draws, with as many components as each half confirms.

Two fits that saw different draws show how well a density is known, and each can be tested on the other's.
"""

from __future__ import annotations  # Naming np.random in a signature would import it.

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.shared.draws import BlockedDraws, moments
from posterior_skills.stats.logspace import log_sum_exp, softmax
from posterior_skills.stats.mixtures import GaussianMixture

MAX_COMPONENTS = 32
_MAX_FITTED_ROWS = 5000  # In a half. The density is then known to a few per cent.
_MIN_DRAWS_PER_PARAMETER = 3
_EM_STEPS = 20
_POLISHED_ROWS, _POLISHING_STEPS = 50_000, 2
_MIN_GAIN = 0.002  # Nats per draw: an error of 6% in the density.
_ROUGH_ROWS, _ROUGH_GAIN = 1000, 0.03  # For a fit that need only show the outline.
_UNRESOLVED_GAIN = 0.1  # A last doubling that gains so much leaves structure that more components would find.
_SHARPNESS = 3.0  # Of a split, per standard deviation.
_JITTER = 1e-9  # Of the variance in the frame, so that rounding cannot make a covariance singular.


class HalfFits(NamedTuple):
    """A mixture for each half of the draws, and whether more components would have added little."""

    mixtures: tuple[GaussianMixture, ...]
    halves: tuple[BlockedDraws, ...]
    is_resolved: bool


def fit_halves(
    draws: BlockedDraws, rng: np.random.Generator, most: int = MAX_COMPONENTS, is_rough: bool = False
) -> HalfFits:
    """Fit whitened draws, doubling the components for as long as that predicts the other half better."""
    whole = [draws.half(which) for which in (0, 1)]
    mixtures = [_single(half) for half in whole]
    rows, min_gain = (_ROUGH_ROWS, _ROUGH_GAIN) if is_rough else (_MAX_FITTED_ROWS, _MIN_GAIN)
    halves = [half.thinned(rows, rng) for half in whole]
    dimension, size = len(draws.points), halves[0].size
    affordable = size / (_MIN_DRAWS_PER_PARAMETER * (dimension + 1) * (dimension + 2) / 2)
    weights = np.concatenate([half.weights for half in reversed(halves)]) / 2
    scores, gain, components = _held_out(mixtures, halves), 0.0, 1
    while (components := 2 * components) <= min(most, affordable):
        richer = [_doubled(mixture, half) for mixture, half in zip(mixtures, halves, strict=True)]
        new_scores = _held_out(richer, halves)
        (gain,), ((variance,),) = moments((new_scores - scores)[None], weights)
        if not gain > max(min_gain, np.sqrt(variance / (2 * size))):
            gain = 0.0
            break
        mixtures, scores = richer, new_scores
    if len(mixtures[0].means) > 1 and whole[0].size > rows and not is_rough:
        mixtures = [
            _polished(fit, half.thinned(_POLISHED_ROWS, rng))
            for fit, half in zip(mixtures, whole, strict=True)
        ]
    return HalfFits(tuple(mixtures), tuple(halves), gain < _UNRESOLVED_GAIN)


def _single(draws: BlockedDraws) -> GaussianMixture:
    mean, cov = moments(draws.points, draws.weights)
    return GaussianMixture.from_covariances(np.ones(1), mean[None], (cov + _JITTER * np.eye(len(cov)))[None])


def _held_out(mixtures: Sequence[GaussianMixture], halves: Sequence[BlockedDraws]) -> Floats:
    """Each mixture's log density at the other half's draws."""
    pairs = zip(mixtures, reversed(halves), strict=True)
    return np.concatenate([mixture.log_density(half.points) for mixture, half in pairs]).astype(float)


def _doubled(mixture: GaussianMixture, draws: BlockedDraws) -> GaussianMixture:
    """Each component split in two where it is least normal, and all refitted."""
    points, counts = draws.points, draws.weights * draws.size
    responsibilities = softmax(mixture.log_terms(points)).shares * counts
    parts = []
    for mean, factor, shares in zip(mixture.means, mixture.precision_factors, responsibilities, strict=True):
        side = (
            1
            + np.tanh(_split_scores(factor @ (points - mean[:, None]), shares / (shares.sum() + _JITTER)) / 2)
        ) / 2
        parts += [shares * side, shares * (1 - side)]
    return _maximised(np.array(parts), points, counts, np.repeat(mixture.covariances, 2, axis=0))


def _polished(mixture: GaussianMixture, draws: BlockedDraws) -> GaussianMixture:
    """After a few steps on more draws than the search used, which give it their moments."""
    counts = draws.weights * draws.size
    shares = softmax(mixture.astype(np.float32).log_terms(draws.points.astype(np.float32))).shares
    return _maximised(shares * counts, draws.points, counts, mixture.covariances, _POLISHING_STEPS)


def _maximised(
    responsibilities: Floats, points: Floats, counts: Floats, parents: Floats, steps: int = _EM_STEPS
) -> GaussianMixture:
    """EM from these responsibilities, (K, n), which are multiplied by the points' counts.

    Both steps are linear in the products of (1, x) with itself, so each is one matrix product. Every
    component keeps d + 2 draws' worth of its last covariance, so that copies of a draw cannot collapse it.
    """
    dimension, covariances = len(points), parents
    rows, columns = np.triu_indices(dimension + 1)
    extended = np.concatenate([np.ones((1, len(counts))), points])
    products, symmetry = extended[rows] * extended[columns], np.where(rows == columns, 1, 2)
    sums = np.empty((len(parents), dimension + 1, dimension + 1))
    for step in range(1, steps + 1):
        sums[:, rows, columns] = sums[:, columns, rows] = responsibilities @ products.T
        sizes = sums[:, 0, 0] + _JITTER
        means = sums[:, 0, 1:] / sizes[:, None]
        scatters = sums[:, 1:, 1:] - means[..., None] * sums[:, :1, 1:] + (dimension + 2) * covariances
        covariances = scatters / (sizes + dimension + 2)[:, None, None] + _JITTER * np.eye(dimension)
        mixture = GaussianMixture.from_covariances(sizes / sizes.sum(), means, covariances)
        if step == steps:
            break
        factors = mixture.precision_factors
        whitening = np.concatenate([-factors @ means[..., None], factors], axis=2)
        coefficients = -(whitening.mT @ whitening)[:, rows, columns] * symmetry / 2
        coefficients[:, 0] += mixture.log_peaks
        responsibilities = softmax((coefficients @ products).astype(np.float32)).shares * counts
    return mixture


def _split_scores(white: Floats, weights: Floats) -> Floats:
    """The log odds of each point for one part of a split.

    Two modes or a flat top show as a direction of low kurtosis, an unequal pair as skewness, and heavy tails
    as high kurtosis, which calls for a core and a halo. Each is measured against its scatter in a normal.
    """
    dimension, radii = len(white), np.square(white).sum(axis=0)
    skewness = white @ (weights * (radii - dimension - 2))
    excess, directions = np.linalg.eigh(
        (white * weights * radii) @ white.T - (dimension + 2) * np.eye(dimension)
    )
    skew = np.linalg.norm(skewness) / np.sqrt(2 * dimension + 4)
    flatness, heaviness = np.array([-excess[0], excess[-1]]) / np.sqrt(4 * dimension + 20)
    if flatness >= max(skew, heaviness):
        return np.asarray(_SHARPNESS * directions[:, 0] @ white)
    if 2 * skew >= heaviness:  # A distant minor mode raises the kurtosis more than the skewness.
        return np.asarray(_SHARPNESS * skewness / max(np.linalg.norm(skewness), _JITTER) @ white)
    return np.asarray(radii - dimension)


def mixture_moments(mixture: GaussianMixture) -> tuple[Floats, Floats]:
    """The mean and the covariance of a whole mixture."""
    mean, between = moments(mixture.means.T, mixture.weights)
    return mean, between + np.tensordot(mixture.weights, mixture.covariances, 1)


def difference_mixture(first: GaussianMixture, second: GaussianMixture) -> GaussianMixture:
    """The distribution of a draw of the first less an independent draw of the second."""
    dimension = first.means.shape[1]
    return GaussianMixture.from_covariances(
        np.outer(first.weights, second.weights).ravel(),
        (first.means[:, None] - second.means).reshape(-1, dimension),
        (first.covariances[:, None] + second.covariances).reshape(-1, dimension, dimension),
    )


def product_mixture(first: GaussianMixture, second: GaussianMixture, most: int) -> GaussianMixture:
    """The `most` heaviest components of the product of two mixtures, normalised."""
    dimension = first.means.shape[1]
    log_weights = difference_mixture(first, second).log_terms(np.zeros((dimension, 1)))[:, 0]
    heaviest = np.argsort(-log_weights, kind="stable")[:most]
    ours, theirs = np.divmod(heaviest, len(second.means))
    own, other = first.covariances[ours], second.covariances[theirs]
    gains = np.linalg.solve(own + other, own).mT
    means = first.means[ours] + (gains @ (second.means[theirs] - first.means[ours])[..., None])[..., 0]
    covariances = gains @ other
    mixture = GaussianMixture.from_covariances(np.ones(len(ours)), means, (covariances + covariances.mT) / 2)
    kept = log_weights[heaviest]
    return GaussianMixture(kept - log_sum_exp(kept), mixture.means, mixture.precision_factors)
