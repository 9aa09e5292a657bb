"""Gaussian mixtures with full covariances: density, draws and a few steps of EM."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.logspace import HALF_LOG_TWO_PI, softmax


@dataclass(frozen=True)
class GaussianMixture:
    """A mixture of K Gaussians in d dimensions, or a stack of them along leading axes.

    Points are columns: shape (..., d, n).

    Attributes
    ----------
    log_weights
        Shape (..., K).
    means
        Shape (..., K, d).
    factors
        Triangular, shape (..., K, d, d): a component has the precision ``factor.T @ factor``.
    """

    log_weights: Floats
    means: Floats
    factors: Floats

    def __getitem__(self, index: int) -> "GaussianMixture":
        return GaussianMixture(self.log_weights[index], self.means[index], self.factors[index])

    def _log_terms(self, points: Floats) -> Floats:
        *stack, _, dimension = self.means.shape
        scores = (self.factors.reshape(*stack, -1, dimension) @ points).reshape(*self.means.shape, -1)
        scores -= self.factors @ self.means[..., None]
        volumes = np.log(np.einsum("...ii->...i", self.factors)).sum(axis=-1) - dimension * HALF_LOG_TWO_PI
        squares: Floats = np.einsum("...in,...in->...n", scores, scores)
        levels: Floats = self.log_weights + volumes
        return levels[..., None] - 0.5 * squares

    def log_density(self, points: Floats) -> Floats:
        """The log density at each point."""
        return softmax(self._log_terms(points), axis=-2)[0]

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Independent draws from each mixture."""
        *stack, components, dimension = self.means.shape
        edges = np.exp(self.log_weights.astype(float)).cumsum(axis=-1).reshape(-1, components)
        rows = np.arange(len(edges))[:, None]
        chosen = np.searchsorted(
            (edges / edges[:, -1:] + rows).ravel(), rng.random((len(edges), count)) + rows
        )
        noise = rng.standard_normal((*chosen.shape, dimension), dtype=np.float32)
        points = self.means.reshape(-1, dimension)[chosen]
        for axis, roots in enumerate(
            np.linalg.inv(self.factors).reshape(-1, dimension, dimension).swapaxes(0, 1)
        ):
            points[..., axis] += np.einsum("...i,...i->...", roots.take(chosen, axis=0), noise)
        return np.ascontiguousarray(points.mT).reshape(*stack, dimension, count)

    def refit(self, points: Floats, steps: int) -> "GaussianMixture":
        """Move toward the points by EM. Each covariance keeps d + 2 points' worth of its old self."""
        mixture, memory = self, len(points) + 2
        for _ in range(steps):
            shares = softmax(mixture._log_terms(points))[1].astype(float)
            sizes = shares.sum(axis=1)
            kept = sizes >= min(3, sizes.max())
            shares, sizes = shares[kept], sizes[kept]
            means = shares @ points.T / sizes[:, None]
            offsets = points - means[..., None]
            roots = np.linalg.inv(mixture.factors[kept].astype(float))
            scatter = (offsets * shares[:, None]) @ offsets.mT + memory * roots @ roots.mT
            covariances = scatter / (sizes + memory)[:, None, None] + 1e-12 * np.eye(len(points))
            fitted = np.log(sizes / sizes.sum()), means, np.linalg.inv(np.linalg.cholesky(covariances))
            mixture = GaussianMixture(*(array.astype(np.float32) for array in fitted))
        return mixture


def blend(mixtures: Sequence[GaussianMixture], shares: Iterable[float]) -> GaussianMixture:
    """The mixture of several mixtures, in the given proportions."""
    log_weights = [part.log_weights + math.log(share) for part, share in zip(mixtures, shares, strict=True)]
    return GaussianMixture(
        np.concatenate(log_weights, axis=-1),
        np.concatenate([part.means for part in mixtures], axis=-2),
        np.concatenate([part.factors for part in mixtures], axis=-3),
    )
