"""A conditional density p(y | c): a least-squares line, corrected by a small network and its head."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.networks.heads import BinaryHead, Head, JointHead
from posterior_skills.approximation.networks.regression import ridge
from posterior_skills.stats.mixtures import GaussianMixture

BLOCK = 512  # Rows scored at once: the activations then stay in the processor's cache.


def _blocks(inputs: Floats) -> list[slice]:
    return [slice(start, start + BLOCK) for start in range(0, inputs.shape[1], BLOCK)]


def with_ones(rows: Floats) -> Floats:
    """Append the constant input that carries a layer's bias."""
    return np.concatenate([rows, np.ones((1, rows.shape[1]), rows.dtype)])


def forward(layers: Sequence[Floats], inputs: Floats) -> tuple[Floats, list[Floats], list[Floats]]:
    """Return the outputs, each layer's input, and each hidden layer's gate.

    Hidden units are h = a (1 + g) with the gate g = a / √(1 + a²): the shape of SiLU at half its cost.
    The last layer also sees the network's inputs.
    """
    seen, gates = [with_ones(inputs)], []
    for depth, layer in enumerate(layers[:-1], start=2):
        carried = seen[0] if depth == len(layers) else seen[0][-1:]
        hidden = np.empty((len(layer) + len(carried), inputs.shape[1]), inputs.dtype)
        hidden[len(layer) :] = carried
        units = np.matmul(layer, seen[-1], out=hidden[: len(layer)])
        gate = units * units
        gate += 1
        np.divide(units, np.sqrt(gate, out=gate), out=gate)
        units += units * gate
        seen.append(hidden)
        gates.append(gate)
    return layers[-1] @ seen[-1], seen, gates


def loss_gradient(layers: Sequence[Floats], head: Head, inputs: Floats, targets: Floats) -> list[Floats]:
    """The gradient of the mean negative log density in each layer."""
    outputs, seen, gates = forward(layers, inputs)
    slope = head.evaluate(outputs, targets)[1]()
    gradients = [slope @ seen[-1].T]
    for depth in reversed(range(len(gates))):
        gate = gates[depth]
        slope = layers[depth + 1][:, : len(gate)].T @ slope
        slope *= (2 - gate * gate) * gate + 1
        gradients.append(slope @ seen[depth].T)
    return [gradient * (-1 / inputs.shape[1]) for gradient in reversed(gradients)]


@dataclass(frozen=True)
class Network:
    """The head models the residual ``whitening @ y − line @ [c, 1]``.

    Attributes
    ----------
    head
        The family of densities.
    layers
        The trained weights; each layer's last column is its bias.
    whitening, line
        Fitted once by least squares. The whitening is upper triangular.
    """

    head: Head
    layers: tuple[Floats, ...]
    whitening: Floats
    line: Floats

    def residuals(self, inputs: Floats, targets: Floats) -> Floats:
        """What the head sees of the targets."""
        if isinstance(self.head, JointHead):
            return self.whitening @ targets - self.line @ with_ones(inputs)
        return self.whitening.diagonal()[:, None] * targets - self.line @ with_ones(inputs)

    def outputs(self, inputs: Floats) -> Floats:
        """What the layers hand to the head, (size, n)."""
        return np.concatenate(
            [forward(self.layers, inputs[:, block])[0] for block in _blocks(inputs)], axis=1
        )

    def log_density(self, inputs: Floats, targets: Floats) -> Floats:
        """log p(y | c) for inputs (m, n) and targets (..., d, n or 1)."""
        volume = float(np.log(np.diag(self.whitening)).sum()) if isinstance(self.head, JointHead) else 0.0
        targets, parts = np.broadcast_to(targets, (*targets.shape[:-1], inputs.shape[1])), []
        for block in _blocks(inputs):
            residuals = self.residuals(inputs[:, block], np.ascontiguousarray(targets[..., block]))
            parts.append(self.head.evaluate(forward(self.layers, inputs[:, block])[0], residuals)[0])
        return np.concatenate(parts) + volume

    def mixtures(self, inputs: Floats) -> GaussianMixture:
        """p(y | c) for each column of inputs, for a joint head."""
        if not isinstance(self.head, JointHead):
            raise TypeError("Only a joint head is a Gaussian mixture.")
        rows = self.head.mixtures(self.outputs(inputs))
        means = (rows.means + (self.line @ with_ones(inputs)).T[:, None]) @ np.linalg.inv(self.whitening).T
        return GaussianMixture(rows.log_weights, means, rows.precision_factors @ self.whitening)


def _start_layers(
    head: Head, inputs: int, widths: Sequence[int], rng: np.random.Generator
) -> tuple[Floats, ...]:
    layers = []
    for fan_in, width in zip((inputs, *widths), widths, strict=False):
        weights = rng.standard_normal((width, fan_in)) * (0.55 / fan_in**0.5)
        layers.append(np.column_stack([weights, 0.3 * rng.standard_normal(width)]))
    last = 0.02 * rng.standard_normal((head.size, widths[-1] + inputs)) / (widths[-1] + inputs) ** 0.5
    layers.append(np.column_stack([last, head.initial(rng)]))
    return tuple(layer.astype(np.float32) for layer in layers)


def start_network(
    head: Head, inputs: Floats, values: Floats, widths: Sequence[int], rng: np.random.Generator
) -> Network:
    """An untrained network: close to the linear Gaussian model of values (d, n) given inputs (m, n)."""
    shared = head.dimension < len(values)
    line, residuals = ridge(inputs, values.mean(axis=0, keepdims=True) if shared else values)
    covariance = residuals @ residuals.T / residuals.shape[1] + (values.var(axis=0).mean() if shared else 0)
    variances = np.diag(np.diag(covariance) + 1e-9)
    if isinstance(head, JointHead):
        shrinkage = min(1.0, (head.dimension / residuals.shape[1]) ** 1.5 + 1e-5)
        variances = shrinkage * variances + (1 - shrinkage) * covariance
    whitening = np.linalg.cholesky(np.linalg.inv(variances)).T
    layers = _start_layers(head, len(inputs), widths, rng)
    return Network(
        head, layers, whitening.astype(np.float32, order="C"), (whitening @ line).astype(np.float32)
    )


def start_classifier(inputs: int, rng: np.random.Generator) -> Network:
    """An untrained classifier, whose one output is the log odds."""
    layers = _start_layers(BinaryHead(), inputs, (48, 48, 48), rng)
    return Network(BinaryHead(), layers, np.ones((1, 1), np.float32), np.zeros((1, inputs + 1), np.float32))
