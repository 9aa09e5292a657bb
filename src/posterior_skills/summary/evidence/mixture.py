"""A Gaussian mixture fitted to weighted draws, its number of components chosen by BIC."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats

_SIZES = (1, 2, 3, 4, 6, 8, 12, 16)
_MOST_STEPS = 40


class Mixture(NamedTuple):
    """K components in d dimensions: `shares` (K,), `means` (K, d), and Cholesky `factors` (K, d, d)."""

    shares: Floats
    means: Floats
    factors: Floats

    def terms(self, points: Floats) -> tuple[Floats, Floats]:
        """Each component's share times its density, as a logarithm, and squared Mahalanobis radii; (K, n)."""
        white = (points - self.means[:, None]) @ np.linalg.inv(self.factors).transpose(0, 2, 1)
        squares = np.einsum("knd,knd->kn", white, white)
        log_norms = np.log(np.diagonal(self.factors, axis1=1, axis2=2) * np.sqrt(2 * np.pi)).sum(axis=1)
        return (np.log(self.shares) - log_norms)[:, None] - squares / 2, squares

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Draws, and the squared radius of each in its own component."""
        noise = rng.standard_normal((count, self.means.shape[1]))
        parts = np.split(noise, np.round(np.cumsum(self.shares)[:-1] * count).astype(int))
        points = [
            mean + part @ factor.T for mean, factor, part in zip(self.means, self.factors, parts, strict=True)
        ]
        return np.concatenate(points), np.square(noise).sum(axis=1)


def log_sum_exp(terms: Floats) -> Floats:
    """log Σ exp over the first axis."""
    top = np.nan_to_num(terms.max(axis=0), neginf=0.0)
    with np.errstate(divide="ignore"):
        return np.asarray(top + np.log(np.exp(terms - top).sum(axis=0)))


def fit_mixture(
    points: Floats, weights: Floats, size: float, rng: np.random.Generator
) -> tuple[Mixture, float]:
    """The mixture for whitened points worth `size` independent ones, and its penalised mean log density."""
    weights, dimension = weights / weights.sum(), points.shape[1]
    penalty = (dimension + 1) * (dimension + 2) / 4 * np.log(size) / size
    fits: list[tuple[Mixture, float]] = []
    for count in _SIZES:
        mixture, fit = _expectation_maximisation(points, weights, size, _seeded(points, weights, count, rng))
        fits.append((mixture, fit - penalty * len(mixture.shares)))
        best = max(range(len(fits)), key=lambda index: fits[index][1])
        if len(fits) - best > 2:
            break
    return fits[best]


def _seeded(points: Floats, weights: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Responsibilities from centres spread out as in k-means++."""
    distances: list[Floats] = []
    for _ in range(count):
        odds = np.cumsum(weights * (np.min(distances, axis=0) if distances else 1))
        centre = points[np.searchsorted(odds, rng.uniform() * odds[-1])]
        distances.append(np.square(points - centre).sum(axis=1))
    return np.asarray(np.argmin(distances, axis=0) == np.arange(count)[:, None], dtype=float)


def _expectation_maximisation(
    points: Floats, weights: Floats, size: float, members: Floats
) -> tuple[Mixture, float]:
    dimension, fit = points.shape[1], -np.inf
    for _ in range(_MOST_STEPS):
        members = members * weights
        shares = members.sum(axis=1)
        kept = (shares * size > dimension + 2) | (shares == shares.max())
        members, shares = members[kept] / shares[kept, None], shares[kept]
        means = members @ points
        offsets = points - means[:, None]
        covs = (offsets.transpose(0, 2, 1) * members[:, None]) @ offsets
        # A little of each component's own mean variance keeps one that rests on few draws from collapsing.
        ridge = np.trace(covs, axis1=1, axis2=2) / (shares * size) * 0.02 + 1e-10
        mixture = Mixture(
            shares / shares.sum(), means, np.linalg.cholesky(covs + ridge[:, None, None] * np.eye(dimension))
        )
        terms = mixture.terms(points)[0]
        density = log_sum_exp(terms)
        members, earlier, fit = np.exp(terms - density), fit, float(weights @ density)
        if abs(fit - earlier) < 1e-3:
            break
    return mixture, fit
