"""A Gaussian mixture fitted to weighted draws, its number of components chosen by BIC."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.clustering import kmeans_plus_plus
from posterior_skills.stats.logspace import softmax
from posterior_skills.stats.mixtures import GaussianMixture, weighted_moments
from posterior_skills.stats.weights import normalised_weights

_COMPONENT_COUNTS = (1, 2, 3, 4, 6, 8, 12, 16)
_PATIENCE = 2  # The search ends when this many larger counts in a row are no better.
# The fit need not converge: a rougher target widens the estimate's error bar, and does not bias it.
_MAX_EM_STEPS = 40
_EM_TOLERANCE = 1e-3  # In the mean log density.
# A little of each component's total variance, per draw, keeps one that rests on few draws from collapsing.
_RIDGE = 0.02  # Chosen empirically.
_MIN_VARIANCE = 1e-10


class ScoredMixture(NamedTuple):
    """A mixture, and its mean log density over the draws that it was fitted to, less BIC's penalty."""

    mixture: GaussianMixture
    score: float


def fit_mixture(
    points: Floats, weights: Floats, effective_size: float, rng: np.random.Generator
) -> ScoredMixture:
    """The best mixture for whitened points, (n, d), that are worth `effective_size` independent ones."""
    weights, dimension = normalised_weights(weights, len(points)), points.shape[1]
    columns = np.ascontiguousarray(points.T)
    parameters_per_component = (dimension + 1) * (dimension + 2) / 2
    penalty_per_component = parameters_per_component / 2 * np.log(effective_size) / effective_size
    fits: list[ScoredMixture] = []
    for count in _COMPONENT_COUNTS:
        clusters = kmeans_plus_plus(points, count, rng, weights, trials=1)
        responsibilities = (clusters == np.arange(count)[:, None]).astype(float)
        mixture, mean_log_density = _run_em(columns, weights, effective_size, responsibilities)
        fits.append(ScoredMixture(mixture, mean_log_density - penalty_per_component * len(mixture.means)))
        best = int(np.argmax([fit.score for fit in fits]))
        if len(fits) - 1 - best >= _PATIENCE:
            break
    return fits[best]


def _run_em(
    columns: Floats, weights: Floats, effective_size: float, responsibilities: Floats
) -> tuple[GaussianMixture, float]:
    """The mixture, and its weighted mean log density."""
    previous = -np.inf
    for _ in range(_MAX_EM_STEPS):
        mixture = _maximise(columns, responsibilities * weights, effective_size)
        log_density, responsibilities = softmax(mixture.log_terms(columns))
        mean_log_density = float(weights @ log_density)
        if abs(mean_log_density - previous) < _EM_TOLERANCE:
            break
        previous = mean_log_density
    return mixture, mean_log_density


def _maximise(columns: Floats, responsibilities: Floats, effective_size: float) -> GaussianMixture:
    """The M-step. It drops components with too few draws to have a covariance, but never the largest."""
    dimension, shares = len(columns), responsibilities.sum(axis=1)
    kept = (shares * effective_size > dimension + 2) | (shares == shares.max())
    shares, means, scatters = weighted_moments(columns, responsibilities[kept])
    covariances = scatters / shares[:, None, None]
    ridges = _RIDGE * np.trace(covariances, axis1=1, axis2=2) / (shares * effective_size) + _MIN_VARIANCE
    covariances += ridges[:, None, None] * np.eye(dimension)
    return GaussianMixture.from_covariances(shares / shares.sum(), means, covariances)
