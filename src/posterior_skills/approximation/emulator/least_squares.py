"""Least squares for many outputs with gaps, on a design to which terms are added."""

import numpy as np

from posterior_skills.aliases import Floats, Integers

MIN_SPREAD = 1e-5  # Of a residual, relative to its output. float32 resolves little more.
MIN_ROWS_PER_OUTPUT, COVARIANCE_ROWS, MIN_VARIANCE = 4, 3000, 1e-6  # For whitening them jointly.
STRONG_DIRECTION = 3  # Times the median variance.
RIDGE = 1e-6  # Per simulation. Dependent parameters make some terms redundant.
# A correction for an output with gaps is enlarged by the inverse of its observed share, up to a stable limit.
MAX_RELAXATION, REFINEMENTS_WITH_GAPS = 1.6, 4


class LeastSquares:
    """A regression of standardised outputs (m, n), NaN where missing, on a design (t, n) that may change.

    Each solution corrects the last from its residuals. That skips the gaps, and recovers the digits that
    float32 loses in the normal equations.
    """

    def __init__(self, outputs: Floats) -> None:
        self._outputs, self._gaps = outputs, np.isnan(outputs)
        self._observed = np.maximum(outputs.shape[1] - self._gaps.sum(axis=1), 1)
        self._has_gaps = bool(self._gaps.any())
        self.design = np.empty((0, outputs.shape[1]), np.float32)
        self.coefficients = np.empty((len(outputs), 0), np.float32)
        self._gram = np.empty((0, 0))
        self._whitenings: list[Floats] = []
        self.residuals = np.nan_to_num(outputs)

    @property
    def spreads(self) -> Floats:
        """The root mean square of each output's residuals."""
        squares = np.einsum("ij,ij->i", self.residuals, self.residuals)
        spreads: Floats = np.sqrt(squares / self._observed).clip(MIN_SPREAD, None).astype(np.float32)
        return spreads

    def add(self, design: Floats) -> None:
        """Take in more terms, and solve again."""
        cross = design @ self.design.T
        self._gram = np.block([[self._gram, cross.T], [cross, design @ design.T]])
        self.design = np.concatenate([self.design, design])
        self.coefficients = np.pad(self.coefficients, ((0, 0), (0, len(design))))
        self._solve()

    def keep(self, terms: Integers) -> None:
        """Drop all other terms, and solve again."""
        self.design, self.coefficients = self.design[terms], self.coefficients[:, terms]
        self._gram = self._gram[np.ix_(terms, terms)]
        self._update_residuals()
        self._solve()

    def whitenings(self) -> list[Floats]:
        """Maps (k, m) that give the residuals unit variance, in up to three ways.

        Output by output, which suits residuals that are mostly signal; in every direction, which sees past
        correlated noise; and in the strongest directions alone, which has the most power for a weak term.
        """
        if not self._whitenings:
            (size, count), spreads = self.residuals.shape, self.spreads
            self._whitenings = [np.diag(1 / spreads)]
            if size > 1 and count > MIN_ROWS_PER_OUTPUT * size:
                scaled = self.residuals[:, :COVARIANCE_ROWS] / spreads[:, None].astype(float)
                variances, vectors = np.linalg.eigh(scaled @ scaled.T / scaled.shape[1])
                variances = variances.clip(max(MIN_VARIANCE, float(MIN_SPREAD / spreads.max()) ** 2), None)
                joint = ((vectors / np.sqrt(variances)).T / spreads).astype(np.float32)
                strong = variances > STRONG_DIRECTION * np.median(variances)
                self._whitenings += [joint, joint[strong]] if strong.any() else [joint]
        return self._whitenings

    def log_spread(self) -> float:
        """The mean log spread of the residuals, over outputs and directions alike."""
        log_determinants = [np.linalg.slogdet(each.astype(float)).logabsdet for each in self.whitenings()[:2]]
        return float(-np.mean(log_determinants) / len(self.residuals))

    def chi_squares(self, whitening: Floats) -> Floats:
        """How much each term explains, in units of the residuals' variance and summed over the outputs."""
        chi_squares: Floats = ((whitening @ self.coefficients) ** 2).sum(axis=0) * self._gram.diagonal()
        return chi_squares

    def _solve(self) -> None:
        count = self.design.shape[1]
        system = self._gram + RIDGE * count * np.eye(len(self._gram))
        relaxation = np.minimum(count / self._observed, MAX_RELAXATION)
        for _ in range(REFINEMENTS_WITH_GAPS if self._has_gaps else 1):
            self.coefficients += (np.linalg.solve(system, self.design @ self.residuals.T) * relaxation).T
            self._update_residuals()

    def _update_residuals(self) -> None:
        self._whitenings = []
        np.matmul(self.coefficients, self.design, out=self.residuals)
        np.subtract(self._outputs, self.residuals, out=self.residuals)
        if self._has_gaps:
            self.residuals[self._gaps] = 0
