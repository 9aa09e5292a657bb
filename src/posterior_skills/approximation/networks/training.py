"""Train one network: minibatch SOAP, averaged weights, and a stop when held-out loss no longer falls."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.networks.network import Network, loss_gradient, start_classifier
from posterior_skills.approximation.networks.optimiser import Soap

DEFAULT_RATE = 0.016
WARM_UP = 20
PATIENCE = 4  # In checks of the held-out loss.
DECAY = 150.0  # Divided by the number of rows.
MOST_DECAY = 0.1
AVERAGED = 0.2  # The weights are averaged over about this share of the steps so far.
BATCHES = 14


class Split(NamedTuple):
    """The indices of the rows to train on, in random order, and of those held out."""

    training: Integers
    held_out: Integers


def split_rows(count: int, rng: np.random.Generator) -> Split:
    """Hold out a random tenth of the rows, but at least 10 and at most 4,000."""
    order, held = rng.permutation(count), min(int(np.clip(count // 10, 10, 4000)), count // 2)
    return Split(order[held:], order[:held])


def robust_loss(log_density: Floats) -> float:
    """The mean negative log density, with each row's excess capped so that no one row decides."""
    finite = np.nan_to_num(log_density.astype(float), nan=-1e9, neginf=-1e9)
    lower, median = np.sort(finite)[[len(finite) // 4, len(finite) // 2]]
    return -float(finite.clip(lower - 12 - 3 * (median - lower), None).mean())


class Trainer:
    """A run on inputs (m, n) and targets (..., d, n). It can pause, so only promising networks run long.

    Attributes
    ----------
    initial, best
        The network before any step, and the one with the lowest held-out loss since. They are the same
        if every step made matters much worse.
    history
        (step, held-out loss) at each check.
    """

    def __init__(
        self,
        network: Network,
        inputs: Floats,
        targets: Floats,
        split: Split,
        rate: float,
        rng: np.random.Generator,
    ) -> None:
        self.initial = self.best = network
        self._rows, self._training, self._rate, self._rng = (inputs, targets), split.training, rate, rng
        self._held_out = [rows.take(split.held_out, axis=-1) for rows in self._rows]
        self._layers = [layer.copy() for layer in network.layers]
        self._averages = [layer.copy() for layer in network.layers]
        self._optimisers = [Soap(layer) for layer in self._layers]
        self._batch = int(np.clip(len(split.training) // BATCHES, 32, 256))
        self._interval = int(np.clip(len(split.training) // self._batch, 10, 200))
        self._waiting, self._typical_norm = split.training, 0.0
        self.steps = self.best_step = 0
        self.history = [(0, robust_loss(network.log_density(*self._held_out)))]
        self.best_loss = self.history[0][1] + 1

    @property
    def stalled(self) -> bool:
        """Whether the held-out loss has stopped falling."""
        return self.steps - self.best_step >= max(PATIENCE * self._interval, 0.4 * self.best_step)

    def run(self, steps: int, anneal: bool = True) -> int:
        """Take up to so many more steps, and say how many. With `anneal`, the rate falls to nearly zero."""
        first = self.steps
        with np.errstate(
            all="ignore"
        ):  # A step that overflows is skipped, and its weights never win a check.
            while (left := first + steps - self.steps) > 0 and not self.stalled:
                self._step(min(1, 0.02 + 1.2 * left / steps) if anneal else 1)
                if self.steps % self._interval == 0 or left == 1 or self.steps == 3:
                    self._check()
        return self.steps - first

    def _step(self, pace: float) -> None:
        if len(self._waiting) < self._batch:
            self._waiting = self._rng.permutation(self._training)
        batch, self._waiting = self._waiting[: self._batch], self._waiting[self._batch :]
        inputs, targets = (rows.take(batch, axis=-1) for rows in self._rows)
        gradients = loss_gradient(
            self._layers, self.initial.head, inputs, self.initial.residuals(inputs, targets)
        )
        self.steps += 1
        norm = sum(float(np.vdot(gradient, gradient)) for gradient in gradients) ** 0.5
        if not 0 < norm < 1e15:
            return
        allowed = min(norm, 2 * (self._typical_norm or norm))
        self._typical_norm = 0.9 * (self._typical_norm or norm) + 0.1 * allowed
        rate = self._rate * min(pace, self.steps / WARM_UP)
        shrink = 1 - rate * min(DECAY / len(self._training), MOST_DECAY)
        for layer, average, optimiser, gradient in zip(
            self._layers, self._averages, self._optimisers, gradients, strict=True
        ):
            layer[:, :-1] *= shrink
            layer -= rate * optimiser.direction(gradient * (allowed / norm))
            average += (layer - average) / (1 + AVERAGED * self.steps * max(pace, 0.2))

    def _check(self) -> None:
        averaged = replace(self.initial, layers=tuple(layer.copy() for layer in self._averages))
        loss = robust_loss(averaged.log_density(*self._held_out))
        self.history.append((self.steps, loss))
        if loss < self.best_loss:
            self.best, self.best_loss, self.best_step = averaged, loss, self.steps


def train_classifier(
    points: Floats, signs: Floats, split: Split, steps: int, rng: np.random.Generator
) -> Network:
    """A network whose output is the log odds that a point of (d, n) has the sign +1."""
    trainer = Trainer(start_classifier(len(points), rng), points, signs[None], split, DEFAULT_RATE, rng)
    trainer.run(steps)
    return trainer.best
