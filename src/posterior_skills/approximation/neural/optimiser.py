"""SOAP: Adam in the eigenbasis of each layer's gradient covariances (Vyas et al. 2024, arXiv:2409.11321)."""

import numpy as np

from posterior_skills.aliases import Floats

FIRST_MOMENT_DECAY, SECOND_MOMENT_DECAY = 0.85, 0.99  # Adam's β₁ and β₂.
COVARIANCE_DECAY = 0.97
MAX_ROTATED_SIDE = 130  # A longer side is left unrotated: its eigenvectors would cost more than they save.
# The gradients change fastest at first. Later, the covariances take in every second one.
EARLY_STEPS = 20
EARLY_REFRESHES, REFRESH_INTERVAL = (1, 4, 10, 20), 40
ROWS = 0  # A side of a weight matrix is one of its two axes.


class Soap:
    """The optimiser's state for one weight matrix. Both of Adam's moments are kept in the rotated basis."""

    def __init__(self, weights: Floats) -> None:
        self._steps = 0
        self._first_moment, self._second_moment = np.zeros_like(weights), np.zeros_like(weights)
        sizes = {side: size for side, size in enumerate(weights.shape) if size <= MAX_ROTATED_SIDE}
        self._covariances = {side: np.zeros((size, size), weights.dtype) for side, size in sizes.items()}
        self._bases = {side: np.eye(size, dtype=weights.dtype) for side, size in sizes.items()}

    def direction(self, gradient: Floats) -> Floats:
        """Take in a gradient, and return the step to subtract at a learning rate of one."""
        self._steps += 1
        if self._steps < EARLY_STEPS or self._steps % 2 == 1:
            for side, covariance in self._covariances.items():
                covariance *= COVARIANCE_DECAY
                covariance += gradient @ gradient.T if side == ROWS else gradient.T @ gradient
        if self._steps in EARLY_REFRESHES or self._steps % REFRESH_INTERVAL == 0:
            self._refresh_bases()
        for side, basis in self._bases.items():
            gradient = _in_basis(gradient, basis, side)
        self._first_moment += self._gain(FIRST_MOMENT_DECAY) * (gradient - self._first_moment)
        self._second_moment += self._gain(SECOND_MOMENT_DECAY) * (gradient * gradient - self._second_moment)
        step: Floats = self._first_moment / np.sqrt(self._second_moment + 1e-12)
        for side, basis in self._bases.items():
            step = _in_basis(step, basis.T, side)
        return step

    def _gain(self, decay: float) -> float:
        """The weight of the newest term in a running mean, with Adam's correction for its start at zero."""
        return (1 - decay) / (1 - decay**self._steps)

    def _refresh_bases(self) -> None:
        """Find new bases, and carry both moments over to them."""
        for side, covariance in self._covariances.items():
            basis = np.linalg.eigh(covariance).eigenvectors
            change = self._bases[side].T @ basis
            self._first_moment = _in_basis(self._first_moment, change, side)
            self._second_moment = _in_basis(self._second_moment, change**2, side)
            self._bases[side] = basis


def _in_basis(matrix: Floats, basis: Floats, side: int) -> Floats:
    return basis.T @ matrix if side == ROWS else matrix @ basis
