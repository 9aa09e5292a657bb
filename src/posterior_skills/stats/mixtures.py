"""Gaussian mixtures with full covariances, and the two halves of a step of EM.

The E-step is ``softmax(mixture.log_terms(points))``, and the M-step is `weighted_moments`. How the
covariances are regularised, and which components are dropped, is left to the caller.

Points are columns, (d, n), so that NumPy's inner loops are long. Pass ``rows.T`` for points in rows.
"""

from __future__ import annotations  # Naming np.random in a signature would import it.

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.stats.logspace import HALF_LOG_TWO_PI, softmax


@dataclass(frozen=True)
class GaussianMixture:
    """A mixture of K Gaussians in d dimensions, or a stack of such mixtures along leading axes.

    Attributes
    ----------
    log_weights
        Shape (..., K).
    means
        Shape (..., K, d).
    precision_factors
        Triangular, shape (..., K, d, d). A component with the factor F has the precision ``F.T @ F``.

    Examples
    --------
    >>> normal = GaussianMixture.from_covariances(np.ones(1), np.zeros((1, 1)), np.full((1, 1, 1), 4.0))
    >>> normal.squared_radii(np.array([[0.0, 2.0, 4.0]])).tolist()
    [[0.0, 1.0, 4.0]]
    """

    log_weights: Floats
    means: Floats
    precision_factors: Floats

    @classmethod
    def from_covariances(cls, weights: Floats, means: Floats, covariances: Floats) -> GaussianMixture:
        """The mixture with these positive weights, which are used as given and not normalised."""
        return cls(np.log(weights), means, np.linalg.inv(np.linalg.cholesky(covariances)))

    def __getitem__(self, index: int | Integers) -> GaussianMixture:
        """Index the first axis: a mixture of a stack, or some components of a single mixture."""
        return GaussianMixture(self.log_weights[index], self.means[index], self.precision_factors[index])

    def astype(self, dtype: type[np.floating]) -> GaussianMixture:
        """The same mixture in another precision."""
        return GaussianMixture(
            self.log_weights.astype(dtype), self.means.astype(dtype), self.precision_factors.astype(dtype)
        )

    @property
    def weights(self) -> Floats:
        """Shape (..., K)."""
        return np.exp(self.log_weights)

    @property
    def covariances(self) -> Floats:
        """Shape (..., K, d, d)."""
        roots = np.linalg.inv(self.precision_factors)
        return roots @ roots.mT

    @property
    def log_peaks(self) -> Floats:
        """log(weight × density) of each component at its own mean, (..., K)."""
        log_determinants = np.log(np.einsum("...ii->...i", self.precision_factors)).sum(axis=-1)
        log_peaks: Floats = self.log_weights + (log_determinants - self.means.shape[-1] * HALF_LOG_TWO_PI)
        return log_peaks

    def squared_radii(self, points: Floats) -> Floats:
        """The squared Mahalanobis distance of points (..., d, n) from each component, (..., K, n).

        Points and means are whitened before they are subtracted, which takes one matrix product for all
        components. Digits are lost if both lie very many standard deviations from zero: centre such data.
        """
        *stack, components, dimension = self.means.shape
        whitened = self.precision_factors.reshape(*stack, components * dimension, dimension) @ points
        whitened = whitened.reshape(*self.means.shape, points.shape[-1])
        whitened -= self.precision_factors @ self.means[..., None]
        squares: Floats = np.einsum("...in,...in->...n", whitened, whitened)
        return squares

    def log_terms(self, points: Floats) -> Floats:
        """log(weight × density) of each component at points (..., d, n); shape (..., K, n)."""
        return self.log_peaks[..., None] - 0.5 * self.squared_radii(points)

    def log_density(self, points: Floats) -> Floats:
        """The log density at points (..., d, n); shape (..., n)."""
        return softmax(self.log_terms(points), axis=-2).log_total

    def sample(self, count: int, rng: np.random.Generator) -> Floats:
        """Independent draws from each mixture of the stack, (..., d, count)."""
        *stack, _, dimension = self.means.shape
        chosen = self._choose_components(count, rng)
        noise = rng.standard_normal((*chosen.shape, dimension), dtype=np.float32)  # Quicker, and ample.
        roots = np.linalg.inv(self.precision_factors).reshape(-1, dimension, dimension)
        points = self.means.reshape(-1, dimension)[chosen]
        # One axis at a time, so that no draw needs its own copy of a d × d matrix.
        for axis in range(dimension):
            points[..., axis] += np.einsum("...i,...i->...", roots[:, axis].take(chosen, axis=0), noise)
        return np.ascontiguousarray(points.mT).reshape(*stack, dimension, count)

    def _choose_components(self, count: int, rng: np.random.Generator) -> Integers:
        """Shape (mixtures, count). The indices run through the components of the whole stack."""
        cumulative = np.exp(self.log_weights.astype(float)).cumsum(axis=-1).reshape(-1, self.means.shape[-2])
        # Mixture i takes up the interval from i to i + 1, so that one search serves them all.
        offsets = np.arange(len(cumulative))[:, None]
        edges = cumulative / cumulative[:, -1:] + offsets
        return np.searchsorted(edges.ravel(), rng.random((len(edges), count)) + offsets)

    def stratified_sample(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Draws from a single mixture, in which each component has its share to within one draw.

        Returns
        -------
        points
            Shape (d, count), in the order of the components.
        squared_radii
            Each point's squared Mahalanobis distance from the component that it was drawn from.
        """
        noise = rng.standard_normal((count, self.means.shape[1]))
        ends = np.round(np.cumsum(self.weights)[:-1] / self.weights.sum() * count).astype(int)
        components = zip(
            self.means, np.linalg.inv(self.precision_factors), np.split(noise, ends), strict=True
        )
        points = np.concatenate([mean + share @ root.T for mean, root, share in components])
        return points.T, np.square(noise).sum(axis=1)


class ComponentMoments(NamedTuple):
    """What the M-step learns of each of K components.

    Attributes
    ----------
    sizes
        The total responsibility, (K,).
    means
        Shape (K, d); zero for a component of size zero.
    scatters
        The weighted sum of outer products about the mean, (K, d, d): the covariance times the size.
    """

    sizes: Floats
    means: Floats
    scatters: Floats


def weighted_moments(points: Floats, responsibilities: Floats) -> ComponentMoments:
    """The moments of points under each component's responsibilities.

    Parameters
    ----------
    points
        Shape (d, n), or (K, d, n) if each component has imputed missing values in its own way.
    responsibilities
        Shape (K, n), multiplied by any weights that the points have.
    """
    sizes = responsibilities.sum(axis=1)
    if points.ndim == 2:
        sums = responsibilities @ points.T
    else:
        sums = np.einsum("kn,kdn->kd", responsibilities, points)
    means = sums / np.where(sizes > 0, sizes, 1)[:, None]
    offsets = points - means[..., None]
    return ComponentMoments(sizes, means, (offsets * responsibilities[:, None]) @ offsets.mT)


def blend(mixtures: Sequence[GaussianMixture], shares: Iterable[float]) -> GaussianMixture:
    """The mixture of several mixtures, in the given proportions."""
    log_weights = [part.log_weights + math.log(share) for part, share in zip(mixtures, shares, strict=True)]
    return GaussianMixture(
        np.concatenate(log_weights, axis=-1),
        np.concatenate([part.means for part in mixtures], axis=-2),
        np.concatenate([part.precision_factors for part in mixtures], axis=-3),
    )
