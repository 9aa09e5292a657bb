"""The correlations of the noise: white, but for some directions that have a variance of their own."""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.principal import noise_edges

EDGE_MARGIN = 1.1  # A direction counts if its variance lies beyond those of white noise by this factor.
MIN_VARIANCE, MIN_VARIANCE_WITH_GAPS = 1e-6, 0.1  # Gaps blur the estimate of a small variance.
# Outputs may be exact functions of each other, which a rounded observation would contradict.
EXACT_VARIANCE, ASSUMED_VARIANCE = 1e-8, 1e-2
MIN_ROWS_PER_DIRECTION = 4  # With fewer, small variances arise by chance.


@dataclass(frozen=True)
class Noise:
    """The covariance I + Vᵀ diag(variances − 1) V, for orthonormal `directions` V (k, m)."""

    directions: Floats
    variances: Floats

    @property
    def median_variance(self) -> float:
        """Over all directions."""
        count, size = self.directions.shape
        return float(np.median(np.append(self.variances, np.ones(size - count))))

    def scaled(self, values: Floats, power: float) -> Floats:
        """The covariance to this power, times values (m, n). A power of −½ whitens them."""
        gains = (self.variances**power - 1).astype(values.dtype)
        directions = self.directions.astype(values.dtype)
        return values + directions.T @ (gains[:, None] * (directions @ values))


def fit_noise(residuals: Floats, gaps: Floats, subspace: Floats) -> tuple[Noise, float]:
    """The noise within a subspace (k, m), and the white variance that it is relative to.

    The residuals (m, n) have unit spread and are zero at the gaps, whose share in each output is `gaps`.
    """
    size, count = residuals.shape
    projected = ((subspace / (1 - gaps)).astype(np.float32) @ residuals).astype(float)
    # So enlarged, the products of two outputs are right on average, but the squares are too large.
    excess = (subspace * (gaps / (1 - gaps))) @ subspace.T
    variances, vectors = np.linalg.eigh(projected @ projected.T / count - excess)
    effective_count = int(count * (1 - gaps.mean()) ** 2) + 1
    least, greatest = noise_edges(size, effective_count)
    white = 1.0
    if len(subspace) < size:
        large = variances > EDGE_MARGIN * greatest
        white = max((size - variances[large].sum()) / max(size - large.sum(), 1), MIN_VARIANCE)
    variances = variances / white
    counts = variances > EDGE_MARGIN * greatest
    if effective_count > MIN_ROWS_PER_DIRECTION * size:
        counts |= variances < least / EDGE_MARGIN
    variances[np.abs(variances) < EXACT_VARIANCE] = ASSUMED_VARIANCE
    variances = variances.clip(MIN_VARIANCE_WITH_GAPS if gaps.any() else MIN_VARIANCE, None)
    return Noise((vectors.T @ subspace)[counts], variances[counts]), white
