"""A trained affine map as a posterior: its draws within bounds, and its calibration."""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.affine.descent import AffineMap, draw_normal
from posterior_skills.approximation.calibration import Calibration, rank_truths
from posterior_skills.approximation.estimator import Draws
from posterior_skills.approximation.priors import Prior, normal_prior
from posterior_skills.approximation.sampling import SamplerReport, sample_density
from posterior_skills.stats.mixtures import GaussianMixture

RIVALS = 127


@dataclass(frozen=True)
class AffinePosterior:
    """theta | x ~ N(mean(x), cov), cut to the box from `low` to `high`."""

    mean: AffineMap
    cov: Floats
    low: Floats
    high: Floats

    def _normal(self, mean: Floats) -> Prior:
        """The density about a mean, widened just enough to exist."""
        floor = 1e-9 * np.diag(self.cov) + 1e-24 * (1 + mean**2)
        return normal_prior(mean, self.cov + np.diag(floor)).within(self.low, self.high)

    def sample(self, observation: Floats, count: int, rng: np.random.Generator) -> Draws:
        """Draw from the posterior given one observation (dx,)."""
        mean = self.mean(observation)
        theta = draw_normal(mean, self.cov, count, rng)
        if ((theta >= self.low) & (theta <= self.high)).all():
            return Draws(theta, None, SamplerReport(1.0, 1.0, 0, 0, 1.0, True))
        normal = self._normal(mean)
        factor = np.linalg.inv(np.linalg.cholesky(normal.correlation)).astype(np.float32)
        start = GaussianMixture(np.zeros(1, np.float32), np.zeros((1, len(mean)), np.float32), factor[None])
        # Past a thousand standard deviations float32 cannot resolve the tail, and all mass is at the edge.
        box = normal.box - (normal.box[:, :1] - 1e3).clip(0, None) - (normal.box[:, 1:] + 1e3).clip(None, 0)
        points, _, report = sample_density(normal.log_density, start, box, count, rng)
        return Draws(normal.natural(points), None, report)

    def calibrate(self, theta: Floats, x: Floats, prior: Prior, rng: np.random.Generator) -> Calibration:
        """Rank true thetas (n, d) in their posteriors, and measure the gain over a prior."""
        normal, means = self._normal(np.zeros(theta.shape[1])), self.mean(x)
        noise = rng.standard_normal((len(x), theta.shape[1], RIVALS + 1))
        points = np.linalg.cholesky(normal.correlation) @ noise
        points[..., 0] = ((theta - means) / normal.scale).clip(-1e12, 1e12)
        drawn = means[..., None] + points * normal.scale[:, None]
        inside = np.all((drawn >= self.low[:, None]) & (drawn <= self.high[:, None]), axis=1)
        inside[:, 0] = True
        density = normal.log_density(points)
        gain = density[:, 0] + normal.log_jacobian(theta) - np.log(inside.mean(axis=1))
        gain -= prior.log_density(prior.standardise(theta)) + prior.log_jacobian(theta)
        return Calibration(
            *rank_truths(points, density, inside / inside.sum(axis=1, keepdims=True), rng), gain
        )
