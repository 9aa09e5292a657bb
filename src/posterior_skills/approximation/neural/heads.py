"""Heads: densities whose parameters a network supplies, with their gradients."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.logspace import HALF_LOG_TWO_PI, softmax
from posterior_skills.stats.mixtures import GaussianMixture

MAX_LOG_INVERSE_SCALE = 8.0
MAX_BANDS = 24  # Of a precision factor. Beyond them, only the network's fixed whitening correlates two axes.
MAX_LOGIT = 30  # The logistic function is 0 or 1 in float32 long before it.
SMALL_BIN = 0.02  # Below this width, a series is more exact than 1 − exp(−width) in float32.
# Components start a little apart, since equal ones would get equal gradients and never part.
INITIAL_GAUSSIAN_SPREAD, INITIAL_LOGISTIC_SPACING = 1.2, 0.4
UNIT_VARIANCE_LOGISTIC = 0.6  # The log inverse scale that gives it: log(π / √3).


class Evaluation(NamedTuple):
    """The log density of each target, and a function that gives its gradient in the network's outputs."""

    log_density: Floats
    gradient: Callable[[], Floats]


def _capped(log_inverse_scale: Floats) -> Floats:
    """A smooth cap, so that a deterministic simulator cannot drive a scale to zero."""
    capped: Floats = MAX_LOG_INVERSE_SCALE * np.tanh(log_inverse_scale / MAX_LOG_INVERSE_SCALE)
    return capped


def _cap_derivative(capped: Floats) -> Floats:
    return 1 - (capped / MAX_LOG_INVERSE_SCALE) ** 2


@dataclass(frozen=True)
class GaussianMixtureHead:
    """p(y) = Σₖ wₖ N(y; mₖ, (UₖᵀUₖ)⁻¹), with U = diag(eˢ)(I + N) and N strictly upper triangular.

    Each component's outputs are its logit, its mean m, its log inverse scales s, and the bands of N.
    """

    dimension: int
    components: int

    @property
    def _means(self) -> slice:
        return slice(1, 1 + self.dimension)

    @property
    def _scales(self) -> slice:
        return slice(1 + self.dimension, 1 + 2 * self.dimension)

    @property
    def _bands(self) -> list[tuple[int, slice]]:
        """Each band's distance from the diagonal, and its place among a component's outputs."""
        bands, start = [], self._scales.stop
        for offset in range(1, min(self.dimension, MAX_BANDS + 1)):
            bands.append((offset, slice(start, start + self.dimension - offset)))
            start += self.dimension - offset
        return bands

    @property
    def size(self) -> int:
        """How many outputs the network must have."""
        band_entries = sum(self.dimension - offset for offset, _ in self._bands)
        return self.components * (1 + 2 * self.dimension + band_entries)

    def initial(self, rng: np.random.Generator) -> Floats:
        """Outputs that give about a standard normal."""
        outputs = np.zeros((self.components, self.size // self.components))
        noise = rng.standard_normal((self.components, self.dimension))
        means = noise * INITIAL_GAUSSIAN_SPREAD / self.dimension**0.5
        outputs[:, self._means] = means - means.mean(axis=0)
        return outputs.ravel()

    def evaluate(self, outputs: Floats, targets: Floats) -> Evaluation:
        """Score targets (d, n) under outputs (size, n)."""
        bands = self._bands
        parameters = outputs.reshape(self.components, -1, outputs.shape[-1])
        logits = parameters[:, 0]
        residuals = targets - parameters[:, self._means]
        whitened = residuals.copy()
        for offset, band in bands:
            whitened[:, :-offset] += parameters[:, band] * residuals[:, offset:]
        log_inverse_scales = _capped(parameters[:, self._scales])
        inverse_scales = np.exp(log_inverse_scales)
        whitened *= inverse_scales
        squares = whitened * whitened
        log_normaliser, weights = softmax(logits)
        log_total, responsibilities = softmax(logits + (log_inverse_scales - 0.5 * squares).sum(axis=1))

        def gradient() -> Floats:
            slopes = np.empty_like(parameters)
            slopes[:, 0] = responsibilities - weights
            shares = responsibilities[:, None]
            slopes[:, self._scales] = shares * (1 - squares) * _cap_derivative(log_inverse_scales)
            sheared_slopes = whitened * inverse_scales * -shares  # In (I + N)(y − m).
            mean_slopes = np.negative(sheared_slopes, out=slopes[:, self._means])
            for offset, band in bands:
                np.multiply(sheared_slopes[:, :-offset], residuals[:, offset:], out=slopes[:, band])
                mean_slopes[:, offset:] -= sheared_slopes[:, :-offset] * parameters[:, band]
            return slopes.reshape(outputs.shape)

        return Evaluation(log_total - log_normaliser - self.dimension * HALF_LOG_TWO_PI, gradient)

    def mixtures(self, outputs: Floats) -> GaussianMixture:
        """The stack of n mixtures that outputs (size, n) describe."""
        d, count = self.dimension, outputs.shape[1]
        parameters = outputs.T.reshape(count, self.components, -1)
        factors = np.tile(np.eye(d, dtype=outputs.dtype), (count, self.components, 1, 1))
        for offset, band in self._bands:
            factors[..., np.arange(d - offset), np.arange(offset, d)] = parameters[..., band]
        factors *= np.exp(_capped(parameters[..., self._scales]))[..., None]
        logits = parameters[..., 0]
        log_weights = logits - softmax(logits, axis=1).log_total[:, None]
        return GaussianMixture(log_weights, parameters[..., self._means], factors)


@dataclass(frozen=True)
class BinnedLogisticHead:
    """Independent columns, each a mixture of logistics: P(a < y < b) = Σₖ wₖ [σ(bₖ') − σ(aₖ')].

    Scoring a bin, not a point, serves counts, yes-or-no columns and continuous values alike.
    With primes for standardised edges, σ(b') − σ(a') = σ(b') σ(−a') (1 − exp(a' − b')).
    A head of one dimension scores any number of columns as repeated trials.

    The outputs are all the locations, then the log inverse scales, then the logits if there is a choice.
    """

    dimension: int
    components: int

    @property
    def _groups(self) -> int:
        return 3 if self.components > 1 else 2

    @property
    def size(self) -> int:
        """How many outputs the network must have."""
        return self._groups * self.components * self.dimension

    def initial(self, rng: np.random.Generator) -> Floats:
        """Outputs that give about unit variance."""
        outputs = np.zeros((self._groups, self.components, self.dimension))
        locations, log_inverse_scales = outputs[:2]
        locations[:] = INITIAL_LOGISTIC_SPACING * (
            np.arange(self.components)[:, None] - (self.components - 1) / 2
        )
        log_inverse_scales[:] = UNIT_VARIANCE_LOGISTIC
        return outputs.ravel()

    def evaluate(self, outputs: Floats, targets: Floats) -> Evaluation:
        """Score the bins' lower and upper edges (2, d, n) under outputs (size, n)."""
        parameters = outputs.reshape(self._groups, self.components, self.dimension, -1)
        locations, log_inverse_scales = parameters[0], _capped(parameters[1])
        inverse_scales = np.exp(log_inverse_scales)
        low_edges, high_edges = targets
        low, high = (low_edges - locations) * inverse_scales, (high_edges - locations) * inverse_scales
        width = ((high_edges - low_edges) * inverse_scales).clip(1e-12, MAX_LOGIT)
        width_factor = np.where(width < SMALL_BIN, width * (1 - 0.5 * width), 1 - np.exp(-width))
        # σ(z) = exp(min(z, 0)) / (1 + exp(−|z|)), in which nothing overflows.
        low_divisor, high_divisor = (1 + np.exp(-np.abs(edge).clip(0, MAX_LOGIT)) for edge in (low, high))
        log_masses = (
            np.log(width_factor / (low_divisor * high_divisor)) + high.clip(-np.inf, 0) - low.clip(0, np.inf)
        )
        if self.components > 1:
            logits = parameters[2]
            log_normaliser, weights = softmax(logits)
            log_total, responsibilities = softmax(logits + log_masses)
            by_column = log_total - log_normaliser
        else:
            by_column = log_masses[0]

        def gradient() -> Floats:
            slopes = np.empty((self._groups, *low.shape), low.dtype)
            mass_below = 0.5 + np.copysign(1 / low_divisor - 0.5, low)  # σ(a')
            mass_above = 0.5 - np.copysign(1 / high_divisor - 0.5, high)  # σ(−b')
            slopes[0] = (mass_below - mass_above) * inverse_scales
            slopes[1] = high * mass_above - low * mass_below + width / width_factor - width
            slopes[1] *= _cap_derivative(log_inverse_scales)
            if self.components > 1:
                slopes[:2] *= responsibilities
                slopes[2] = responsibilities - weights
            if slopes.shape != parameters.shape:  # Repeated trials share their parameters.
                slopes = slopes.sum(axis=2)
            return slopes.reshape(outputs.shape)

        return Evaluation(by_column.sum(axis=0), gradient)


@dataclass(frozen=True)
class MultinomialHead:
    """Counts in cells whose probabilities are a softmax: log P = Σ nᵢ log pᵢ, up to a constant."""

    dimension: int
    components: int = 1

    @property
    def size(self) -> int:
        """How many outputs the network must have."""
        return self.dimension

    def initial(self, rng: np.random.Generator) -> Floats:
        """Equal probabilities."""
        return np.zeros(self.dimension)

    def evaluate(self, outputs: Floats, targets: Floats) -> Evaluation:
        """Score counts (cells, n) under logits (cells, n)."""
        log_total, probabilities = softmax(outputs)
        totals = targets.sum(axis=0)
        log_density = np.einsum("cn,cn->n", targets, outputs) - totals * log_total
        return Evaluation(log_density, lambda: targets - totals * probabilities)


@dataclass(frozen=True)
class ClassifierHead:
    """P(y) = σ(y · output), for the labels y = ±1."""

    dimension = 1
    size = 1

    def initial(self, rng: np.random.Generator) -> Floats:
        """Even odds."""
        return np.zeros(1)

    def evaluate(self, outputs: Floats, targets: Floats) -> Evaluation:
        """Score labels (1, n) under log odds (1, n)."""
        margins = outputs * targets

        def gradient() -> Floats:
            slopes: Floats = targets / (1 + np.exp(margins.clip(-MAX_LOGIT, MAX_LOGIT)))
            return slopes

        return Evaluation(-np.logaddexp(0, -margins[0]), gradient)


DensityHead: TypeAlias = GaussianMixtureHead | BinnedLogisticHead | MultinomialHead
Head: TypeAlias = DensityHead | ClassifierHead
