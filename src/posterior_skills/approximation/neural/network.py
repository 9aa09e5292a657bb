"""A conditional density p(y | c): a linear regression, corrected by a small perceptron and its head."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.neural.heads import (
    ClassifierHead,
    GaussianMixtureHead,
    Head,
    MultinomialHead,
)
from posterior_skills.approximation.neural.regression import inlier_weights, ridge, robust_ridge
from posterior_skills.stats.mixtures import GaussianMixture

BLOCK = 512  # Simulations scored at once: the activations then stay in the processor's cache.
CLASSIFIER_WIDTHS = (48, 48, 48)
# The spreads of the initial weights, times √(fan-in), and of the hidden biases. The last layer starts near
# zero, so that an untrained network is its linear regression.
HIDDEN_GAIN, OUTPUT_GAIN, BIAS_SPREAD = 0.55, 0.02, 0.3
MIN_CELL_SHARE = 1e-5  # A cell may be empty in all the training simulations.
SHRINKAGE_EXPONENT = 1.5  # Of the ratio of axes to simulations.
MIN_VARIANCE, MIN_SHRINKAGE = 1e-9, 1e-5  # They keep a deterministic simulator's covariance invertible.


def with_ones(inputs: Floats) -> Floats:
    """Append to inputs (m, n) the constant one that carries a bias."""
    return np.concatenate([inputs, np.ones((1, inputs.shape[1]), inputs.dtype)])


class ForwardPass(NamedTuple):
    """The outputs, and what backpropagation needs: each layer's input, and each hidden layer's gate."""

    outputs: Floats
    layer_inputs: list[Floats]
    gates: list[Floats]


def forward(layers: Sequence[Floats], inputs: Floats) -> ForwardPass:
    """Run the perceptron on inputs (m, n).

    Hidden units are h = a (1 + g) with the gate g = a / √(1 + a²): the shape of SiLU at half its cost.
    A skip connection gives the last layer the network's inputs too.
    """
    biased = with_ones(inputs)
    layer_inputs, gates = [biased], []
    for depth, layer in enumerate(layers[:-1]):
        is_last_hidden = depth == len(layers) - 2
        passed_on = biased if is_last_hidden else biased[-1:]
        # The units are computed in place, in the array that the next layer reads.
        next_input = np.empty((len(layer) + len(passed_on), inputs.shape[1]), inputs.dtype)
        next_input[len(layer) :] = passed_on
        units = np.matmul(layer, layer_inputs[-1], out=next_input[: len(layer)])
        gate = units * units
        gate += 1
        np.divide(units, np.sqrt(gate, out=gate), out=gate)
        units += units * gate
        layer_inputs.append(next_input)
        gates.append(gate)
    return ForwardPass(layers[-1] @ layer_inputs[-1], layer_inputs, gates)


def loss_gradient(layers: Sequence[Floats], head: Head, inputs: Floats, targets: Floats) -> list[Floats]:
    """The gradient of the mean negative log density in each layer."""
    outputs, layer_inputs, gates = forward(layers, inputs)
    slope = head.evaluate(outputs, targets).gradient()
    gradients = [slope @ layer_inputs[-1].T]
    for depth in reversed(range(len(gates))):
        gate = gates[depth]
        slope = layers[depth + 1][:, : len(gate)].T @ slope
        slope *= (2 - gate * gate) * gate + 1  # dh / da
        gradients.append(slope @ layer_inputs[depth].T)
    return [gradient * (-1 / inputs.shape[1]) for gradient in reversed(gradients)]


def _blocks(inputs: Floats) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, inputs.shape[1], BLOCK)]


@dataclass(frozen=True)
class Network:
    """The head models the residual ``whitening @ y − regression @ [c, 1]``.

    Attributes
    ----------
    head
        The family of densities.
    layers
        The trained weights; each layer's last column is its bias.
    whitening, regression
        Fitted once by least squares. The whitening is upper triangular for a Gaussian head, else diagonal.
    """

    head: Head
    layers: tuple[Floats, ...]
    whitening: Floats
    regression: Floats

    def residuals(self, inputs: Floats, targets: Floats) -> Floats:
        """What the head sees of the targets."""
        predicted = self.regression @ with_ones(inputs)
        if isinstance(self.head, GaussianMixtureHead):
            return self.whitening @ targets - predicted
        return self.whitening.diagonal()[:, None] * targets - predicted

    def outputs(self, inputs: Floats) -> Floats:
        """What the layers hand to the head, (size, n)."""
        blocks = [forward(self.layers, inputs[:, block]).outputs for block in _blocks(inputs)]
        return np.concatenate(blocks, axis=1)

    def log_density(self, inputs: Floats, targets: Floats) -> Floats:
        """log p(y | c) for inputs (m, n) and targets (..., d, n or 1)."""
        targets = np.broadcast_to(targets, (*targets.shape[:-1], inputs.shape[1]))
        blocks = []
        for block in _blocks(inputs):
            residuals = self.residuals(inputs[:, block], np.ascontiguousarray(targets[..., block]))
            outputs = forward(self.layers, inputs[:, block]).outputs
            blocks.append(self.head.evaluate(outputs, residuals).log_density)
        log_density = np.concatenate(blocks)
        if isinstance(self.head, GaussianMixtureHead):  # The others give probabilities, with no Jacobian.
            log_density += float(np.log(np.diag(self.whitening)).sum())
        return log_density

    def mixtures(self, inputs: Floats) -> GaussianMixture:
        """p(y | c) for each column of inputs, as a stack of mixtures."""
        if not isinstance(self.head, GaussianMixtureHead):
            raise TypeError("This network's head is not a Gaussian mixture.")
        residual = self.head.mixtures(self.outputs(inputs))
        predicted = (self.regression @ with_ones(inputs)).T[:, None]
        means = (residual.means + predicted) @ np.linalg.inv(self.whitening).T
        return GaussianMixture(residual.log_weights, means, residual.precision_factors @ self.whitening)


def _initial_layers(
    head: Head, n_inputs: int, widths: Sequence[int], rng: np.random.Generator
) -> tuple[Floats, ...]:
    layers, fan_in = [], n_inputs
    for width in widths:
        weights = rng.standard_normal((width, fan_in)) * (HIDDEN_GAIN / fan_in**0.5)
        layers.append(np.column_stack([weights, BIAS_SPREAD * rng.standard_normal(width)]))
        fan_in = width
    fan_in += n_inputs
    weights = OUTPUT_GAIN * rng.standard_normal((head.size, fan_in)) / fan_in**0.5
    layers.append(np.column_stack([weights, head.initial(rng)]))
    return tuple(layer.astype(np.float32) for layer in layers)


def initial_network(
    head: Head,
    inputs: Floats,
    values: Floats,
    widths: Sequence[int],
    rng: np.random.Generator,
    robust: bool = False,
) -> Network:
    """An untrained network: close to the linear Gaussian model of values (d, n) given inputs (m, n).

    If `robust`, that model fits most simulations and ignores the rest.
    """
    count = values.shape[1]
    if isinstance(head, MultinomialHead):
        return _initial_multinomial(head, len(inputs), values.mean(axis=1), widths, rng)
    if robust:
        regression, residuals = robust_ridge(inputs, values)
        covariance = (residuals * inlier_weights(residuals)) @ residuals.T / count
    elif head.dimension < len(values):  # Repeated trials: regress their mean, and add their scatter about it.
        regression, residuals = ridge(inputs, values.mean(axis=0, keepdims=True))
        covariance = residuals @ residuals.T / count + values.var(axis=0).mean()
    else:
        regression, residuals = ridge(inputs, values)
        covariance = residuals @ residuals.T / count
    assumed = np.diag(np.diag(covariance) + MIN_VARIANCE)
    if isinstance(head, GaussianMixtureHead):
        # Correlations are shrunk toward zero, wholly so if there are no more simulations than axes.
        shrinkage = min(1.0, (head.dimension / count) ** SHRINKAGE_EXPONENT + MIN_SHRINKAGE)
        assumed = shrinkage * assumed + (1 - shrinkage) * covariance
    whitening = np.linalg.cholesky(np.linalg.inv(assumed)).T
    return Network(
        head,
        _initial_layers(head, len(inputs), widths, rng),
        whitening.astype(np.float32, order="C"),
        (whitening @ regression).astype(np.float32),
    )


def _initial_multinomial(
    head: MultinomialHead, n_inputs: int, mean_counts: Floats, widths: Sequence[int], rng: np.random.Generator
) -> Network:
    """It starts from the cells' mean shares. The counts themselves are neither scaled nor shifted."""
    layers = _initial_layers(head, n_inputs, widths, rng)
    layers[-1][:, -1] = np.log(mean_counts / mean_counts.sum() + MIN_CELL_SHARE)
    return Network(
        head, layers, np.eye(head.size, dtype=np.float32), np.zeros((head.size, n_inputs + 1), np.float32)
    )


def initial_classifier(n_inputs: int, rng: np.random.Generator) -> Network:
    """An untrained classifier, whose one output is the log odds."""
    return Network(
        ClassifierHead(),
        _initial_layers(ClassifierHead(), n_inputs, CLASSIFIER_WIDTHS, rng),
        whitening=np.ones((1, 1), np.float32),
        regression=np.zeros((1, n_inputs + 1), np.float32),
    )
