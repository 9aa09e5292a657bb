"""Training one network: minibatch SOAP, averaged weights, and early stopping on held-out loss."""

from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.neural.network import Network, initial_classifier, loss_gradient
from posterior_skills.approximation.neural.optimiser import Soap
from posterior_skills.approximation.priors.simulations import Split
from posterior_skills.stats.training import LossPoint

DEFAULT_LEARNING_RATE = 0.016
WARM_UP_STEPS = 20
# Annealing holds the rate for about the first sixth of the steps, then lowers it linearly to this share.
FINAL_RATE_SHARE, ANNEALING_SLOPE = 0.02, 1.2
BATCHES_PER_EPOCH, MIN_BATCH, MAX_BATCH = 14, 32, 256
WEIGHT_DECAY_ROWS, MAX_WEIGHT_DECAY = 150.0, 0.1  # The decay is the first over the number of rows.
AVERAGED_SHARE = 0.2  # The weights are averaged over about this share of the steps so far.
MIN_AVERAGING = 0.2  # Annealing shortens that window with the rate, down to this share of it.
CLIPPING_FACTOR = 2  # A gradient is cut to this multiple of the running mean of their norms.
NORM_DECAY, NORM_GAIN = 0.9, 0.1  # The weights of that mean's past, and of the newest norm.
MAX_GRADIENT_NORM = 1e15  # The square of a larger one nears the end of float32.

MIN_CHECK_INTERVAL, MAX_CHECK_INTERVAL = 10, 200  # In steps; between them, one check an epoch.
FIRST_CHECK = 3  # With few simulations, the best weights may come this early.
# Training stops once the best weights are so many checks old, and this share of the steps that found them.
PATIENCE_CHECKS, PATIENCE_SHARE = 4, 0.4
INITIAL_HANDICAP = 1  # Nats. Trained weights are kept unless they are this much worse than the initial ones.
# A log density counts as no further below the lower quartile than so many nats, plus so many times the
# distance from that quartile to the median.
OUTLIER_NATS, OUTLIER_SPREADS = 12, 3


def robust_loss(log_density: Floats) -> float:
    """The mean negative log density, capped far below the lower quartile so that no one row decides."""
    finite = np.nan_to_num(log_density.astype(float), nan=-1e9, neginf=-1e9)
    quartile, median = np.sort(finite)[[len(finite) // 4, len(finite) // 2]]
    floor = quartile - OUTLIER_NATS - OUTLIER_SPREADS * (median - quartile)
    return -float(finite.clip(floor, None).mean())


class Trainer:
    """A run on inputs (m, n) and targets (..., d, n). It can pause, so only promising networks run long.

    Attributes
    ----------
    initial, best
        The network before any step, and the one with the lowest held-out loss since. They are the same
        if every step made matters much worse.
    history
        The held-out loss at each check.
    """

    def __init__(
        self,
        network: Network,
        inputs: Floats,
        targets: Floats,
        split: Split,
        learning_rate: float,
        rng: np.random.Generator,
    ) -> None:
        # With the simulations first, a batch is gathered from whole stretches of memory.
        self._by_row = [np.ascontiguousarray(np.moveaxis(array, -1, 0)) for array in (inputs, targets)]
        self._training_rows = split.training
        self._held_out = inputs.take(split.held_out, axis=-1), targets.take(split.held_out, axis=-1)
        self._learning_rate, self._rng = learning_rate, rng
        self._layers = [layer.copy() for layer in network.layers]
        self._averages = [layer.copy() for layer in network.layers]
        self._optimisers = [Soap(layer) for layer in self._layers]
        rows = len(split.training)
        self._batch_size = int(np.clip(rows // BATCHES_PER_EPOCH, MIN_BATCH, MAX_BATCH))
        self._check_interval = int(np.clip(rows // self._batch_size, MIN_CHECK_INTERVAL, MAX_CHECK_INTERVAL))
        self._rest_of_epoch = split.training
        self._typical_norm = 0.0

        self.initial = self.best = network
        self.steps = self.best_step = 0
        self.initial_loss = robust_loss(network.log_density(*self._held_out))
        self.best_loss = self.initial_loss + INITIAL_HANDICAP
        self.history = [LossPoint(0, self.initial_loss)]

    @property
    def stalled(self) -> bool:
        """Whether the held-out loss has stopped falling."""
        patience = max(PATIENCE_CHECKS * self._check_interval, PATIENCE_SHARE * self.best_step)
        return self.steps - self.best_step >= patience

    def run(self, steps: int, anneal: bool = True) -> int:
        """Take up to so many more steps, and say how many. With `anneal`, the rate falls to nearly zero."""
        first_step = self.steps
        # A step that overflows is skipped, and weights that do never have the lowest loss.
        with np.errstate(all="ignore"):
            for remaining in range(steps, 0, -1):
                if self.stalled:
                    break
                rate_share = min(1, FINAL_RATE_SHARE + ANNEALING_SLOPE * remaining / steps) if anneal else 1
                self._step(rate_share)
                if self.steps % self._check_interval == 0 or self.steps == FIRST_CHECK or remaining == 1:
                    self._check()
        return self.steps - first_step

    def _batch_gradients(self) -> list[Floats]:
        if len(self._rest_of_epoch) < self._batch_size:
            self._rest_of_epoch = self._rng.permutation(self._training_rows)
        batch = self._rest_of_epoch[: self._batch_size]
        self._rest_of_epoch = self._rest_of_epoch[self._batch_size :]
        inputs, targets = (
            rows.take(batch, axis=0).transpose(*range(1, rows.ndim), 0).copy() for rows in self._by_row
        )
        return loss_gradient(self._layers, self.initial.head, inputs, self.initial.residuals(inputs, targets))

    def _clipping(self, norm: float) -> float:
        """The factor that cuts a gradient of this norm down to size."""
        typical = self._typical_norm or norm
        allowed = min(norm, CLIPPING_FACTOR * typical)
        self._typical_norm = NORM_DECAY * typical + NORM_GAIN * allowed
        return allowed / norm

    def _step(self, rate_share: float) -> None:
        gradients = self._batch_gradients()
        self.steps += 1
        norm = sum(float(np.vdot(gradient, gradient)) for gradient in gradients) ** 0.5
        if not 0 < norm < MAX_GRADIENT_NORM:
            return
        clipping = self._clipping(norm)
        rate = self._learning_rate * min(rate_share, self.steps / WARM_UP_STEPS)
        decay = 1 - rate * min(WEIGHT_DECAY_ROWS / len(self._training_rows), MAX_WEIGHT_DECAY)
        window = 1 + AVERAGED_SHARE * self.steps * max(rate_share, MIN_AVERAGING)
        states = zip(self._layers, self._averages, self._optimisers, gradients, strict=True)
        for layer, average, optimiser, gradient in states:
            layer[:, :-1] *= decay  # Not the biases.
            layer -= rate * optimiser.direction(gradient * clipping)
            average += (layer - average) / window

    def _check(self) -> None:
        averaged = replace(self.initial, layers=tuple(layer.copy() for layer in self._averages))
        loss = robust_loss(averaged.log_density(*self._held_out))
        self.history.append(LossPoint(self.steps, loss))
        if loss < self.best_loss:
            self.best, self.best_loss, self.best_step = averaged, loss, self.steps


def train_classifier(
    points: Floats, labels: Floats, split: Split, steps: int, rng: np.random.Generator
) -> Network:
    """A network whose output is the log odds that a point of (d, n) has the label +1 and not −1."""
    network = initial_classifier(len(points), rng)
    trainer = Trainer(network, points, labels[None], split, DEFAULT_LEARNING_RATE, rng)
    trainer.run(steps)
    return trainer.best
