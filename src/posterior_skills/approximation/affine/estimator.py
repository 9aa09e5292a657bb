"""A trained affine map as a posterior: its draws within bounds, and its calibration."""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.affine.descent import AffineMap, draw_normal
from posterior_skills.approximation.diagnostics.calibration import Calibration, rank_truths
from posterior_skills.approximation.neural.estimator import PosteriorDraws
from posterior_skills.approximation.priors.coordinates import MAX_SCORE
from posterior_skills.approximation.priors.prior import Prior, normal_prior
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.mixtures import GaussianMixture
from posterior_skills.stats.smc import EXACT_SAMPLING, Sampler, sample_density

CANDIDATES = 128  # A truth is ranked among so many points, itself included.
# Standard deviations. Beyond, float32 cannot resolve the tail; all mass is at the edge.
MAX_BOX_DISTANCE = 1e3
# Added to a variance: a share of itself, and a share of the squared values in case it is zero.
RELATIVE_JITTER, ROUNDING_JITTER = 1e-9, 1e-24


@dataclass(frozen=True)
class AffineEstimator:
    """theta | x ~ N(mean(x), cov), cut to the box from `low` to `high`.

    Attributes
    ----------
    units
        If given, all the other attributes are those of theta / units, whose squares are within range.
    """

    mean: AffineMap
    cov: Floats
    low: Floats
    high: Floats
    units: Floats | None = None

    def _normal(self, mean: Floats) -> Prior:
        """The cut normal about a mean, widened just enough to have a density if `cov` is singular."""
        magnitude = mean**2 + self.mean.bias**2 + np.diag(self.cov)
        floor = RELATIVE_JITTER * np.diag(self.cov) + ROUNDING_JITTER * np.where(magnitude > 0, magnitude, 1)
        return normal_prior(mean, *standardise(self.cov + np.diag(floor))).within(self.low, self.high)

    def sample(
        self, observation: Floats, count: int, rng: np.random.Generator, sampler: Sampler = sample_density
    ) -> PosteriorDraws:
        """Draw from the posterior given one observation (dx,): directly, unless the bounds get in the way."""
        draws = self._sample(observation, count, rng, sampler)
        return draws if self.units is None else draws._replace(theta=draws.theta * self.units)

    def _sample(
        self, observation: Floats, count: int, rng: np.random.Generator, sampler: Sampler
    ) -> PosteriorDraws:
        mean = self.mean(observation)
        theta = draw_normal(mean, self.cov, count, rng)
        if ((theta >= self.low) & (theta <= self.high)).all():
            return PosteriorDraws(theta, None, EXACT_SAMPLING)
        normal = self._normal(mean)
        uncut = GaussianMixture.from_covariances(
            np.ones(1), np.zeros((1, len(mean))), normal.correlation[None]
        )
        # A box that is too far away is sampled nearer by; `to_theta` then clips the draws to its edge.
        low, high = normal.box.T
        shift = (low - MAX_BOX_DISTANCE).clip(0, None) + (high + MAX_BOX_DISTANCE).clip(None, 0)
        drawn = sampler(
            normal.log_density, uncut.astype(np.float32), normal.box - shift[:, None], count, rng, None
        )
        return PosteriorDraws(normal.to_theta(drawn.points), None, drawn.report)

    def calibrate(self, theta: Floats, x: Floats, prior: Prior, rng: np.random.Generator) -> Calibration:
        """Rank true thetas (n, d) among draws from their posteriors, and measure the gain over a prior."""
        count, dimension = theta.shape
        normal, means = self._normal(np.zeros(dimension)), self.mean(x)
        points = np.linalg.cholesky(normal.correlation) @ rng.standard_normal((count, dimension, CANDIDATES))
        points[..., 0] = ((theta - means) / normal.scale).clip(-MAX_SCORE, MAX_SCORE)
        candidates = means[..., None] + points * normal.scale[:, None]
        inside = np.all((candidates >= self.low[:, None]) & (candidates <= self.high[:, None]), axis=1)
        inside[:, 0] = True
        log_density = normal.log_density(points)
        # The share of the candidates inside the box estimates the mass by which the cut normal is divided.
        log_posterior = log_density[:, 0] + normal.log_jacobian(theta) - np.log(inside.mean(axis=1))
        ranks = rank_truths(points, log_density, inside / inside.sum(axis=1, keepdims=True), rng)
        return Calibration(ranks, log_posterior - prior.log_density_of_theta(theta))
