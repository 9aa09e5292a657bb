"""A prior, and the standardised coordinates that it gives to the parameters."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.stats.logspace import HALF_LOG_TWO_PI

REFERENCE_DRAWS = 20_000  # Enough to stand for a prior: its distribution functions are then right to 1%.
UNIFORM_WIDTH = 12**0.5  # Of a uniform distribution of unit variance.
MAX_REJECTION_ROUNDS = 20
MAX_EXPONENT = 700  # exp overflows a little beyond it.
FAMILY_NAMES = {  # By (logarithmic, normal).
    (False, False): "uniform",
    (False, True): "gaussian",
    (True, False): "loguniform",
    (True, True): "lognormal",
}


class PriorSample(NamedTuple):
    """Standardised draws (d, n), and the share of the uncut density that lies in the box."""

    points: Floats
    mass_in_box: float


@dataclass(frozen=True)
class Prior:
    """Each axis, or its logarithm, is uniform or normal; all are cut to a box.

    The standardised coordinates are u = (t − centre) / scale, where t is theta or its logarithm. Throughout
    this capability `theta` is in the user's units and in rows, (n, d), and `points` are in u and in columns,
    (..., d, n).

    Attributes
    ----------
    logarithmic, normal
        For each axis, whether t is the logarithm, and whether t is normal and not uniform.
    low, high
        The support in theta, infinite where open.
    correlation
        Among the normal axes.
    """

    logarithmic: Booleans
    normal: Booleans
    centre: Floats
    scale: Floats
    low: Floats
    high: Floats
    correlation: Floats

    @property
    def families(self) -> list[str]:
        """The name of each axis's distribution."""
        return [
            FAMILY_NAMES[bool(log), bool(normal)]
            for log, normal in zip(self.logarithmic, self.normal, strict=True)
        ]

    @property
    def box(self) -> Floats:
        """The support in u, (d, 2)."""
        return self.to_points(np.stack([self.low, self.high]))

    def to_points(self, theta: Floats) -> Floats:
        """From theta (n, d) to u (d, n), in float32."""
        standardised = (log_transformed(theta, self.logarithmic) - self.centre) / self.scale
        return np.ascontiguousarray(standardised.T, np.float32)

    def to_theta(self, points: Floats) -> Floats:
        """From u (d, n) to theta (n, d); rounding never takes it out of the support."""
        theta: Floats = points.T * self.scale + self.centre
        theta[:, self.logarithmic] = np.exp(theta[:, self.logarithmic].clip(-MAX_EXPONENT, MAX_EXPONENT))
        return theta.clip(self.low, self.high)

    def log_jacobian(self, theta: Floats) -> Floats:
        """log |du / dtheta| at each row."""
        jacobian: Floats = -np.log(self.scale).sum() - np.log(theta[:, self.logarithmic]).sum(axis=1)
        return jacobian

    def snap(self, points):
        return points

    def contains(self, points: Floats) -> Booleans:
        """Which points lie in the support."""
        box = self.box
        inside: Booleans = np.all((points >= box[:, :1]) & (points <= box[:, 1:]), axis=-2)
        return inside

    def log_density(self, points: Floats) -> Floats:
        """The density of u, as if there were no box."""
        whitening = np.linalg.inv(np.linalg.cholesky(self.correlation)).astype(np.float32)
        log_peak = np.log(np.diag(whitening)).sum() - len(whitening) * HALF_LOG_TWO_PI
        log_peak -= (~self.normal).sum() * math.log(UNIFORM_WIDTH)
        squared_radii = ((whitening @ points[..., self.normal, :]) ** 2).sum(axis=-2)
        density: Floats = float(log_peak) - 0.5 * squared_radii
        return density

    def log_density_of_theta(self, theta: Floats) -> Floats:
        """The density in the user's units, as if there were no box."""
        return self.log_density(self.to_points(theta)) + self.log_jacobian(theta)

    def sample(self, count: int, rng: np.random.Generator) -> PriorSample:
        """`count` draws by rejection, or fewer if the box holds little of the density."""
        rounds: list[Floats] = []
        accepted = 0
        while accepted < count and len(rounds) < MAX_REJECTION_ROUNDS:
            points = rng.uniform(-UNIFORM_WIDTH / 2, UNIFORM_WIDTH / 2, (len(self.scale), count))
            noise = rng.standard_normal((len(self.correlation), count))
            points[self.normal] = np.linalg.cholesky(self.correlation) @ noise
            rounds.append(points[:, self.contains(points)].astype(np.float32))
            accepted += rounds[-1].shape[1]
        return PriorSample(np.concatenate(rounds, axis=1)[:, :count], accepted / (count * len(rounds)))

    def within(self, low: Floats, high: Floats) -> "Prior":
        """The same coordinates and density, cut to a smaller box."""
        return replace(self, low=np.maximum(self.low, low), high=np.minimum(self.high, high))


class StatedPrior(NamedTuple):
    """What the caller said of the prior: its bounds, infinite where open, and perhaps its density."""

    low: Floats
    high: Floats
    density: Prior | None = None


def log_transformed(theta: Floats, logarithmic: Booleans) -> Floats:
    """A copy of theta (n, d) with the logarithm taken of the marked columns; −∞ where not positive."""
    transformed = theta.astype(float)
    with np.errstate(divide="ignore"):
        transformed[:, logarithmic] = np.log(transformed[:, logarithmic].clip(0, None))
    return transformed


def uniform_prior(low: Floats, high: Floats, logarithmic: bool = False) -> Prior:
    """Uniform on a box, in theta or in its logarithm."""
    flags = np.full(len(low), logarithmic)
    ends = log_transformed(np.stack([low, high]), flags)
    return Prior(
        logarithmic=flags,
        normal=np.zeros(len(low), bool),
        centre=ends.mean(axis=0),
        scale=np.ptp(ends, axis=0) / UNIFORM_WIDTH,
        low=low,
        high=high,
        correlation=np.empty((0, 0)),
    )


def normal_prior(mean: Floats, covariance: Floats, logarithmic: bool = False) -> Prior:
    """Normal in theta or in its logarithm."""
    dimension, scale = len(mean), np.sqrt(np.diag(covariance))
    return Prior(
        logarithmic=np.full(dimension, logarithmic),
        normal=np.ones(dimension, bool),
        centre=mean,
        scale=scale,
        low=np.full(dimension, 0.0 if logarithmic else -np.inf),
        high=np.full(dimension, np.inf),
        correlation=covariance / np.outer(scale, scale),
    )
