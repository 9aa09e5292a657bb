"""SOAP: Adam in the eigenbasis of each layer's gradient covariances (Vyas et al. 2024, arXiv:2409.11321)."""

import numpy as np

from posterior_skills.aliases import Floats

MOMENTUM = 0.85
MEMORY = 0.99
WIDEST_ROTATION = 130  # A longer side is left unrotated: its eigenvectors would cost more than they save.


class Soap:
    """The optimiser's state for one weight matrix."""

    def __init__(self, weights: Floats) -> None:
        self.steps = 0
        self.momentum, self.power = np.zeros_like(weights), np.zeros_like(weights)
        sides = [side for side in (0, 1) if weights.shape[side] <= WIDEST_ROTATION]
        self.covariances = {side: np.zeros((weights.shape[side],) * 2, weights.dtype) for side in sides}
        self.bases = {side: np.eye(weights.shape[side], dtype=weights.dtype) for side in sides}

    def direction(self, gradient: Floats) -> Floats:
        """Take in a gradient, and return the step to subtract at a learning rate of one."""
        self.steps += 1
        if self.steps < 20 or self.steps % 2:
            for side, covariance in self.covariances.items():
                covariance *= 0.97
                covariance += gradient.T @ gradient if side else gradient @ gradient.T
        if self.steps in (1, 4, 10, 20) or self.steps % 40 == 0:
            self._refresh()
        rotated = self._rotate(gradient)
        self.momentum += (1 - MOMENTUM) / (1 - MOMENTUM**self.steps) * (rotated - self.momentum)
        self.power += (1 - MEMORY) / (1 - MEMORY**self.steps) * (rotated * rotated - self.power)
        return self._rotate(self.momentum / np.sqrt(self.power + 1e-12), back=True)

    def _rotate(self, matrix: Floats, back: bool = False) -> Floats:
        for side, basis in self.bases.items():
            turn = basis.T if back else basis
            matrix = matrix @ turn if side else turn.T @ matrix
        return matrix

    def _refresh(self) -> None:
        """Find new bases, and carry both running means over to them."""
        for side, covariance in self.covariances.items():
            basis = np.linalg.eigh(covariance)[1]
            change = self.bases[side].T @ basis
            self.momentum = self.momentum @ change if side else change.T @ self.momentum
            self.power = self.power @ change**2 if side else change.T**2 @ self.power
            self.bases[side] = basis
