"""The affine model: theta | x ~ N(W x + b, Σ), with W and b trained by full-batch gradient descent."""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError
from posterior_skills.stats.covariance import square_root
from posterior_skills.stats.moments import mean_and_std
from posterior_skills.stats.training import LossPoint, moved

DEFAULT_STEPS = 120
# In whitened coordinates this rate halves the distance to the optimum with every step.
WHITENED_RATE = 0.25
MAX_LOSS_GROWTH = 1e6  # A descent that ends beyond it is refused; a milder divergence gets a verdict.
HISTORY_POINTS = 200


@dataclass(frozen=True)
class AffineMap:
    """The posterior mean as a function of x: `weights` is (d, dx) and `bias` is (d,)."""

    weights: Floats
    bias: Floats

    @classmethod
    def from_matrix(cls, matrix: Floats) -> "AffineMap":
        """The map whose weights and bias are laid out as in `matrix`."""
        return cls(matrix[:, :-1], matrix[:, -1])

    def __call__(self, x: Floats) -> Floats:
        return x @ self.weights.T + self.bias

    def loss(self, theta: Floats, x: Floats) -> float:
        """The mean squared error over rows and parameters."""
        with np.errstate(over="ignore", invalid="ignore"):
            return float(np.mean((self(x) - theta) ** 2))

    @property
    def matrix(self) -> Floats:
        """The weights with the bias as a last column, (d, dx + 1)."""
        return np.column_stack([self.weights, self.bias])


@dataclass(frozen=True)
class AffineFit:
    """A trained affine model, with the evidence of its training.

    Attributes
    ----------
    before, after
        The map at the start and at the end.
    optimum
        The least-squares map, which the descent is heading for.
    whitened
        Whether the steps were taken on whitened x.
    stable_rate
        The learning rate above which descent on unscaled x diverges.
    residual_cov
        The covariance of theta about `after`, (d, d).
    history
        The loss at up to about `HISTORY_POINTS` steps.
    """

    before: AffineMap
    after: AffineMap
    optimum: AffineMap
    loss_before: float
    loss_after: float
    learning_rate: float
    steps: int
    whitened: bool
    stable_rate: float
    residual_cov: Floats
    history: tuple[LossPoint, ...]

    @property
    def changed(self) -> bool:
        """Whether training moved any parameter."""
        return moved(self.before.matrix, self.after.matrix)


def train_affine(
    theta: Floats, x: Floats, learning_rate: float | None, steps: int, start: AffineMap | None = None
) -> AffineFit:
    """Descend on d times the mean squared error, from `start` or from zero.

    Parameters
    ----------
    theta, x
        Finite pairs, (n, d) and (n, dx).
    learning_rate
        The rate of plain descent on x as it is. If None, x is whitened first, which converges at any scale.
    """
    start = start or AffineMap(np.zeros((theta.shape[1], x.shape[1])), np.zeros(theta.shape[1]))
    ones, whitening = np.ones(len(x)), _whitening(x)
    raw_features = np.column_stack([x, ones])
    white_features = np.column_stack([(x - x.mean(axis=0)) @ whitening[:-1, :-1], ones])
    if learning_rate is None:
        features, to_raw, rate = white_features, whitening, WHITENED_RATE
    else:
        features, to_raw, rate = raw_features, np.eye(len(whitening)), learning_rate
    with np.errstate(over="ignore", invalid="ignore"):
        change, history = _descend(features, theta - start(x), rate, steps)
        after = AffineMap.from_matrix(start.matrix + change @ to_raw.T)
        stable_rate = float(len(x) ** 0.5 / np.linalg.norm(raw_features, 2)) ** 2
    loss_before, loss_after = start.loss(theta, x), after.loss(theta, x)
    _require_no_explosion(loss_before, loss_after, rate, stable_rate)
    residuals = theta - after(x)
    return AffineFit(
        before=start,
        after=after,
        optimum=AffineMap.from_matrix(theta.T @ white_features / len(x) @ whitening.T),
        loss_before=loss_before,
        loss_after=loss_after,
        learning_rate=rate,
        steps=steps,
        whitened=learning_rate is None,
        stable_rate=stable_rate,
        residual_cov=residuals.T @ residuals / max(len(x) - white_features.shape[1], 1),
        history=tuple(history),
    )


def _require_no_explosion(loss_before: float, loss_after: float, rate: float, stable_rate: float) -> None:
    if np.isfinite(loss_before) and loss_after <= MAX_LOSS_GROWTH * max(1.0, loss_before):
        return
    message = f"Gradient descent diverged: at learning rate {rate:g} the loss grew from {loss_before:.3g}."
    raise InputError(
        "diverged", message, f"Leave the learning rate out, or give one under {stable_rate:.3g}."
    )


def _descend(features: Floats, targets: Floats, rate: float, steps: int) -> tuple[Floats, list[LossPoint]]:
    """The coefficients after so many steps from zero, and the learning curve."""
    # The gradient needs the data only through these two products, so a step costs nothing per row.
    gram, cross = features.T @ features / len(features), targets.T @ features / len(features)
    coefficients, initial_loss = np.zeros_like(cross), float(np.mean(targets**2))
    history, interval = [LossPoint(0, initial_loss)], 1 + steps // HISTORY_POINTS
    for step in range(1, steps + 1):
        coefficients -= 2 * rate * (coefficients @ gram - cross)
        if step % interval == 0 or step == steps:
            fall = np.vdot(coefficients, 2 * cross - coefficients @ gram) / len(cross)
            history.append(LossPoint(step, max(initial_loss - float(fall), 0.0)))
    return coefficients, history


def _whitening(x: Floats) -> Floats:
    """A matrix T such that the columns of [x, 1] T are orthonormal; redundant columns drop out."""
    centre = x.mean(axis=0)
    spread = np.where(np.ptp(x, axis=0) > 0, mean_and_std(x, None)[1], np.inf)  # Constants become zero.
    scaled = (x - centre) / spread
    eigenvalues, eigenvectors = np.linalg.eigh(scaled.T @ scaled / len(x))
    kept = eigenvalues > 1e-12  # Smaller ones are rounding error.
    rotation = eigenvectors[:, kept] / np.sqrt(eigenvalues[kept]) / spread[:, None]
    return np.block([[rotation, np.zeros((x.shape[1], 1))], [-centre @ rotation, np.ones(1)]])


def draw_normal(mean: Floats, cov: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Draws from N(mean, cov), (count, d)."""
    return np.asarray(mean + rng.standard_normal((count, len(mean))) @ square_root(cov).T)
