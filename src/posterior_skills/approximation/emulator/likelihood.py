"""The emulator's likelihood, with any missing outputs integrated out."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.approximation.emulator.expansion import Expansion
from posterior_skills.approximation.emulator.noise import Noise
from posterior_skills.approximation.emulator.transform import OutputTransform

ASSUMED_FREEDOM = 2.5
MIN_SEEN_SHARE = 0.05
JITTER = 1e-9  # Gaps may hide some coordinates of the mean altogether.


class Projections(NamedTuple):
    """n outputs, reduced to what the likelihood needs: χ² = |target − factor · z|² + remainder.

    Attributes
    ----------
    targets
        Shape (n, r).
    factors
        Shape (n, r, r); None, for the identity, if no output has gaps.
    remainders, counts
        The part of χ² that no theta can change, and the number of observed entries; shape (n,).
    """

    targets: Floats
    factors: Floats | None
    remainders: Floats
    counts: Integers

    def estimates(self) -> Floats:
        """The coordinates of the mean that suit each output, (n, r); near zero where gaps hide them."""
        if self.factors is None:
            return self.targets
        # The rows of a factor are orthogonal.
        precisions = (self.factors**2).sum(axis=2)
        precisions = precisions.clip(MIN_SEEN_SHARE * precisions.max(axis=1, keepdims=True), None)
        estimates: Floats = ((self.targets / precisions)[:, None] @ self.factors)[:, 0]
        return estimates

    def residuals(self, means: Floats) -> Floats:
        """For k coordinates of the mean for each output, (n, r, k)."""
        return self.targets[..., None] - (means if self.factors is None else self.factors @ means)


@dataclass(frozen=True)
class Emulator:
    """transform(x) = loadings · mean(u) + exp(log_scale(u)) · noise, where the noise is a multivariate t.

    Attributes
    ----------
    loadings
        Shape (m, r). They are orthonormal once the noise is whitened.
    freedom
        The t distribution's degrees of freedom: few, if some simulations are far noisier than others.
    starts
        Simulated points (d, k), from the best of which the search for a mode begins.
    tolerance
        For each output in use, the noise that is assumed where the simulator has none; else zero.
    worst_misfit
        The greatest of the `misfit_deviates` of any simulation.
    """

    transform: OutputTransform
    mean: Expansion
    loadings: Floats
    log_scale: Expansion
    noise: Noise
    freedom: float
    starts: Floats
    tolerance: Floats
    worst_misfit: float

    @property
    def is_exact(self) -> bool:
        """Whether every output is noiseless, and reproduced."""
        return bool(self.tolerance.any() and self.tolerance.all())

    @cached_property
    def _fixed_columns(self) -> Floats:
        return np.hstack([self.noise.directions.T, self.loadings]).astype(float)

    @cached_property
    def _fixed_products(self) -> Floats:
        return self._fixed_columns.T @ self._fixed_columns

    @property
    def loading_products(self) -> Floats:
        """Shape (r, r). It is the identity if the noise is white."""
        first = len(self.noise.variances)
        return self._fixed_products[first:, first:]

    @cached_property
    def _whitened_loadings(self) -> Floats:
        return self.noise.scaled(self.loadings.astype(float), -0.5)

    @cached_property
    def at_starts(self) -> Floats:
        """The mean at the starts, (r, k)."""
        return self.mean(self.starts)

    def project(self, x: Floats) -> Projections:
        """Reduce rows of x (n, dx), which are NaN where missing."""
        values = self.transform(x)
        gaps = np.isnan(values)
        values[gaps] = 0
        whitened = self.noise.scaled(values, -0.5)
        targets = whitened.T @ self._whitened_loadings
        remainders = np.einsum("ij,ij->j", whitened, whitened) - (targets**2).sum(axis=1)
        factors = None
        if gaps.any():
            factors = np.tile(np.eye(targets.shape[1], dtype=np.float32), (len(x), 1, 1))
            for row in np.flatnonzero(gaps.any(axis=0)):
                factors[row], targets[row], remainders[row] = self._without(gaps[:, row], values[:, row])
        return Projections(targets.astype(np.float32), factors, remainders.clip(0, None), (~gaps).sum(axis=0))

    def _without(self, gaps: Booleans, values: Floats) -> tuple[Floats, Floats, Floats]:
        """One output's factor, target and remainder, from the covariance of its observed entries alone."""
        hidden, cross = self._fixed_columns[gaps], values @ self._fixed_columns
        products = np.empty((len(cross) + 1, len(cross) + 1))
        products[:-1, :-1] = self._fixed_products - hidden.T @ hidden
        products[-1, :-1] = products[:-1, -1] = cross
        products[-1, -1] = values @ values
        # Woodbury's identity turns plain products into those under the inverse covariance.
        k = len(self.noise.variances)
        core = products[:k, :k] + np.diag(1 / (self.noise.variances - 1))
        products = products[k:, k:] - products[k:, :k] @ np.linalg.solve(core, products[:k, k:])
        return reduced(products)

    def blurred(self, x: Floats, rng: np.random.Generator) -> Floats:
        """Rows of x (n, dx), with the assumed noise added to the outputs that have none."""
        if not self.tolerance.any():
            return x
        steps = self.tolerance * rng.standard_normal((len(x), len(self.tolerance)))
        if self.is_exact:  # Heavy tails then allow for an observation that was rounded.
            steps /= np.sqrt(rng.chisquare(ASSUMED_FREEDOM, (len(x), 1)) / ASSUMED_FREEDOM)
        return self.transform.nudged(x, steps)

    def residuals(self, points: Floats, x: Floats) -> tuple[Floats, Floats]:
        """For points (d, n) and rows of x: whitened residuals (m, n), zero at gaps, and the mean (r, n)."""
        means = self.mean(points)
        residuals = self.transform(x).astype(np.float32) - self.loadings.astype(np.float32) @ means
        residuals[np.isnan(residuals)] = 0
        return self.noise.scaled(residuals, -0.5), means

    def mean_squares(self, points: Floats, outputs: Projections) -> Floats:
        """χ² for each observed entry, at k points for each of n outputs: (n, d, k) gives (n, k)."""
        means, log_scales = self.at(points)
        squares = (outputs.residuals(means) ** 2).sum(axis=1) + outputs.remainders[:, None]
        mean_squares: Floats = squares * np.exp(-2.0 * log_scales) / outputs.counts.clip(1, None)[:, None]
        return mean_squares

    def at(self, points: Floats) -> tuple[Floats, Floats]:
        """The mean (n, r, k) and the log scale (n, k) at points (n, d, k)."""
        count, dimension, per_output = points.shape
        flat = points.swapaxes(0, 1).reshape(dimension, -1)
        means = self.mean(flat).reshape(-1, count, per_output).swapaxes(0, 1)
        return means, self.log_scale(flat).reshape(count, per_output)

    def log_likelihood(self, points: Floats, outputs: Projections) -> Floats:
        """Score k points for each of n outputs, up to a constant for each: (n, d, k) gives (n, k)."""
        means, log_scales = self.at(points)
        residuals = outputs.residuals(means)
        return self.score(np.einsum("nrk,nrk->nk", residuals, residuals), log_scales, outputs)

    def score(self, squares: Floats, log_scales: Floats, outputs: Projections) -> Floats:
        """The log likelihood, given the squared residuals (n, k) in the loadings' coordinates."""
        counts, log_scales = outputs.counts[:, None], log_scales.astype(float)
        chi_squares = (squares + outputs.remainders[:, None]) * np.exp(-2 * log_scales)
        scores: Floats = -counts * log_scales - (self.freedom + counts) / 2 * np.log1p(
            chi_squares / self.freedom
        )
        return scores


def reduced(products: Floats) -> tuple[Floats, Floats, Floats]:
    """The factor, target and remainder of `Projections`, from the products of the loadings and x."""
    precisions, vectors = np.linalg.eigh(products[..., :-1, :-1])
    roots = np.sqrt(precisions.clip(JITTER, None))
    targets = (products[..., -1:, :-1] @ vectors)[..., 0, :] / roots
    remainders = products[..., -1, -1] - np.vecdot(targets, targets)
    return roots[..., None] * vectors.mT, targets, np.maximum(remainders, 0)


def misfit_deviates(mean_squares: Floats, counts: Integers) -> Floats:
    """A mean of so many squares, as a normal deviate (Wilson and Hilferty 1931)."""
    deviates: Floats = (np.cbrt(mean_squares) - 1) * np.sqrt(4.5 * counts)
    return deviates
