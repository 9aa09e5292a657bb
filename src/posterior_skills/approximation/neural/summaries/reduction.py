"""Reducing many statistics to the few combinations that follow theta most closely.

That is inverse regression (Li 1991; Cook and Forzani 2008): the statistics are regressed on functions of
theta, and the directions with the least residual variance are kept. A network given them all would overfit.
"""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.emulator.search import fit_expansion

DIRECTIONS_PER_PARAMETER, MIN_DIRECTIONS, MAX_EXTRA_DIRECTIONS = 3, 8, 16
MAX_TERMS, ROWS_PER_TERM = 120, 20
# So many simulations, the worst fitted, are left out of a second fit: a peak found in the wrong place would
# hide how exact it usually is.
TRIMMED_SHARE = 0.07
WHITENING_RIDGE, RESIDUAL_RIDGE = 1e-6, 1e-7  # Some statistics are combinations of others.
MAX_SCORE = 8.0


@dataclass(frozen=True)
class Reduction:
    """Linear maps of the statistics, less their centre.

    Attributes
    ----------
    directions
        The combinations that are kept: the best for most simulations, and then a few that are best for all.
    whitening
        The length of the whitened statistics tells a network when a simulation is unusual.
    """

    centre: Floats
    directions: Floats
    whitening: Floats

    def __call__(self, statistics: Floats) -> Floats:
        """From (m, n) to float32 (k + 1, n)."""
        centred = statistics - self.centre
        unusualness = np.log(((self.whitening @ centred) ** 2).mean(axis=0) + 0.1)
        return (
            np.vstack([self.directions @ centred, unusualness]).clip(-MAX_SCORE, MAX_SCORE).astype(np.float32)
        )


def fit_reduction(points: Floats, statistics: Floats) -> Reduction:
    """Fit to standardised theta (d, n) and standardised statistics (m, n)."""
    dimension = len(points)
    count = min(max(DIRECTIONS_PER_PARAMETER * dimension, MIN_DIRECTIONS), dimension + MAX_EXTRA_DIRECTIONS)
    for_all, distances = _inverse_regression(points, statistics)
    usual = distances <= np.quantile(distances, 1 - TRIMMED_SHARE)
    for_most, _ = _inverse_regression(points[:, usual], statistics[:, usual])
    extra = for_all.directions[: min(dimension, MIN_DIRECTIONS)]
    return Reduction(for_most.centre, np.vstack([for_most.directions[:count], extra]), for_most.whitening)


def _inverse_regression(points: Floats, statistics: Floats) -> tuple[Reduction, Floats]:
    """All the directions, best first, and each simulation's squared Mahalanobis distance from the fit."""
    count, centre = points.shape[1], statistics.mean(axis=1, keepdims=True, dtype=float)
    centred = statistics - centre
    variances, vectors = np.linalg.eigh(centred @ centred.T / count)
    varying = variances >= min(WHITENING_RIDGE, variances.max())
    whitening = (vectors / np.sqrt(variances.clip(0, None) + WHITENING_RIDGE)).T[varying]
    max_terms = min(max(MAX_TERMS, 2 * len(points)), count // ROWS_PER_TERM)
    _, fit = fit_expansion(points, (whitening @ centred).astype(np.float32), max_terms)
    residuals = fit.residuals.astype(float)
    variances, vectors = np.linalg.eigh(residuals @ residuals.T / count)
    distances = (1 / (variances + RESIDUAL_RIDGE)) @ (vectors.T @ residuals) ** 2
    return Reduction(centre, vectors.T @ whitening, whitening), distances
