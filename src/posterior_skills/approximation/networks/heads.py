"""Densities whose parameters a network supplies, with their gradients.

Rows are the last axis of every array, so that NumPy's inner loops are long.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.logspace import HALF_LOG_TWO_PI, softmax
from posterior_skills.stats.mixtures import GaussianMixture

# The log density of each row, and a function that gives its gradient in the network's outputs.
Evaluation: TypeAlias = tuple[Floats, Callable[[], Floats]]
LOG_SCALE_LIMIT = 8.0
MOST_BANDS = 24  # Beyond them, only the fixed whitening correlates two dimensions.


def _limited(log_precision: Floats) -> Floats:
    """A smooth cap, so that a deterministic simulator cannot drive a scale to zero."""
    capped: Floats = LOG_SCALE_LIMIT * np.tanh(log_precision / LOG_SCALE_LIMIT)
    return capped


def _limit_slope(capped: Floats) -> Floats:
    return 1 - (capped / LOG_SCALE_LIMIT) ** 2


@dataclass(frozen=True)
class JointHead:
    """p(y) = Σₖ wₖ N(y; mₖ, (UₖᵀUₖ)⁻¹), with U = diag(eˢ)(I + N) and N strictly upper triangular.

    Each component's outputs are its logit, m, s and then the bands of N.
    """

    dimension: int
    components: int

    @property
    def _bands(self) -> list[tuple[int, slice]]:
        bands, start = [], 1 + 2 * self.dimension
        for offset in range(1, min(self.dimension, MOST_BANDS + 1)):
            bands.append((offset, slice(start, start + self.dimension - offset)))
            start += self.dimension - offset
        return bands

    @property
    def size(self) -> int:
        """How many outputs the network must have."""
        return self.components * (self._bands[-1][1].stop if self.dimension > 1 else 3)

    def initial(self, rng: np.random.Generator) -> Floats:
        """Outputs that give about a standard normal, with the components a little apart."""
        outputs = np.zeros((self.components, self.size // self.components))
        means = rng.standard_normal((self.components, self.dimension)) * 1.2 / self.dimension**0.5
        outputs[:, 1 : 1 + self.dimension] = means - means.mean(axis=0)
        return outputs.ravel()

    def evaluate(self, outputs: Floats, targets: Floats) -> Evaluation:
        """Score targets (d, n) under outputs (size, n)."""
        d, bands = self.dimension, self._bands
        parts = outputs.reshape(self.components, -1, outputs.shape[-1])
        residuals = targets - parts[:, 1 : 1 + d]
        scores = residuals.copy()
        for offset, band in bands:
            scores[:, :-offset] += parts[:, band] * residuals[:, offset:]
        log_precisions = _limited(parts[:, 1 + d : 1 + 2 * d])
        precisions = np.exp(log_precisions)
        scores *= precisions
        squares = scores * scores
        log_total, weights = softmax(parts[:, 0])
        log_sum, shares = softmax(parts[:, 0] + (log_precisions - 0.5 * squares).sum(axis=1))

        def gradient() -> Floats:
            slopes = np.empty_like(parts)
            slopes[:, 0] = shares - weights
            slopes[:, 1 + d : 1 + 2 * d] = shares[:, None] * (1 - squares) * _limit_slope(log_precisions)
            pull = scores * precisions * -shares[:, None]
            slopes[:, 1 : 1 + d] = -pull
            for offset, band in bands:
                np.multiply(pull[:, :-offset], residuals[:, offset:], out=slopes[:, band])
                slopes[:, 1 + offset : 1 + d] -= pull[:, :-offset] * parts[:, band]
            return slopes.reshape(outputs.shape)

        return log_sum - log_total - d * HALF_LOG_TWO_PI, gradient

    def mixtures(self, outputs: Floats) -> GaussianMixture:
        """The mixture for each row of outputs (size, n), with the rows as a first axis."""
        d = self.dimension
        parts = outputs.T.reshape(outputs.shape[1], self.components, -1)
        factors = np.zeros((*parts.shape[:2], d, d), outputs.dtype) + np.eye(d, dtype=outputs.dtype)
        for offset, band in self._bands:
            factors[..., np.arange(d - offset), np.arange(offset, d)] = parts[..., band]
        factors *= np.exp(_limited(parts[..., 1 + d : 1 + 2 * d]))[..., None]
        log_weights = parts[..., 0] - softmax(parts[..., 0], axis=1)[0][:, None]
        return GaussianMixture(log_weights, parts[..., 1 : 1 + d], factors)


@dataclass(frozen=True)
class ColumnHead:
    """Independent columns, each a mixture of logistics: P(a < y < b) = Σₖ wₖ [σ(bₖ') − σ(aₖ')].

    Scoring a bin, not a point, serves counts, yes-or-no columns and continuous values alike.
    With primes for standardised edges, σ(b') − σ(a') = σ(b') σ(−a') (1 − exp(a' − b')).
    A head of one dimension scores any number of columns as repeated trials.
    """

    dimension: int
    components: int

    @property
    def size(self) -> int:
        """How many outputs the network must have: locations, log precisions and any logits."""
        return (3 if self.components > 1 else 2) * self.components * self.dimension

    def initial(self, rng: np.random.Generator) -> Floats:
        """Outputs that give about unit variance, with the components a little apart."""
        outputs = np.zeros((self.size // (self.components * self.dimension), self.components, self.dimension))
        outputs[0] = 0.4 * (np.arange(self.components)[:, None] - (self.components - 1) / 2)
        outputs[1] = 0.6
        return outputs.ravel()

    def evaluate(self, outputs: Floats, targets: Floats) -> Evaluation:
        """Score the bins' edges (2, d, n) under outputs (size, n)."""
        parts = outputs.reshape(-1, self.components, self.dimension, outputs.shape[-1])
        log_precisions = _limited(parts[1])
        precisions = np.exp(log_precisions)
        low, high = (targets[0] - parts[0]) * precisions, (targets[1] - parts[0]) * precisions
        width = ((targets[1] - targets[0]) * precisions).clip(1e-12, 30)
        low_tail, high_tail = (1 + np.exp(-np.abs(edge).clip(0, 30)) for edge in (low, high))
        gap = np.where(width < 0.02, width * (1 - 0.5 * width), 1 - np.exp(-width))
        terms = np.log(gap / (low_tail * high_tail)) + high.clip(-np.inf, 0) - low.clip(0, np.inf)
        if self.components > 1:
            log_total, weights = softmax(parts[2])
            log_sum, shares = softmax(parts[2] + terms)
            terms = (log_sum - log_total)[None]

        def gradient() -> Floats:
            slopes = np.empty((len(parts), *low.shape), low.dtype)
            below = 0.5 + np.copysign(1 / low_tail - 0.5, low)
            above = 0.5 - np.copysign(1 / high_tail - 0.5, high)
            slopes[0] = (below - above) * precisions
            slopes[1] = (high * above - low * below + width / gap - width) * _limit_slope(log_precisions)
            if self.components > 1:
                slopes[:2] *= shares
                slopes[2] = shares - weights
            return (slopes if slopes.shape == parts.shape else slopes.sum(axis=2)).reshape(outputs.shape)

        return terms[0].sum(axis=0), gradient


@dataclass(frozen=True)
class BinaryHead:
    """A classifier: P(y) = σ(y · output), for y = ±1."""

    dimension: int = 1
    components: int = 1
    size = 1

    def initial(self, rng: np.random.Generator) -> Floats:
        """Even odds."""
        return np.zeros(1)

    def evaluate(self, outputs: Floats, targets: Floats) -> Evaluation:
        """Score signs (1, n) under log odds (1, n)."""
        margins = outputs * targets
        return -np.logaddexp(0, -margins[0]), lambda: targets / (1 + np.exp(margins.clip(-30, 30)))


Head: TypeAlias = JointHead | ColumnHead | BinaryHead
