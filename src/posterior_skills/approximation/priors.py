"""Priors: stated by the caller or read off the draws, and the standardised coordinates that they give."""

import math
from dataclasses import dataclass, replace

import numpy as np

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.stats.logspace import HALF_LOG_TWO_PI

FAMILIES = ("uniform", "gaussian", "loguniform", "lognormal")
REFERENCE_DRAWS = 20_000
MOST_ROUNDS = 20


@dataclass(frozen=True)
class Prior:
    """Each axis, or its logarithm, is uniform or normal; all are cut to a box.

    The networks work in u = (t − centre) / scale, where t is theta or its logarithm. Points in u are
    columns, shape (..., d, n); theta is rows, shape (n, d).

    Attributes
    ----------
    logarithmic, normal
        Which axes are so.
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
        return [FAMILIES[index] for index in 2 * self.logarithmic + self.normal]

    @property
    def box(self) -> Floats:
        """The support in u, shape (d, 2)."""
        return self.standardise(np.stack([self.low, self.high]))

    def standardise(self, theta: Floats) -> Floats:
        """From theta (n, d) to u (d, n)."""
        return np.ascontiguousarray(
            ((_bent(theta, self.logarithmic) - self.centre) / self.scale).T, np.float32
        )

    def natural(self, points: Floats) -> Floats:
        """From u (d, n) to theta (n, d); rounding never takes it out of the support."""
        theta: Floats = points.T * self.scale + self.centre
        theta[:, self.logarithmic] = np.exp(theta[:, self.logarithmic].clip(-700, 700))
        return theta.clip(self.low, self.high)

    def log_jacobian(self, theta: Floats) -> Floats:
        """log |du / dtheta| at each row."""
        jacobian: Floats = -np.log(self.scale).sum() - np.log(theta[:, self.logarithmic]).sum(axis=1)
        return jacobian

    def contains(self, points: Floats) -> Booleans:
        """Which points lie in the support."""
        box = self.box
        inside: Booleans = np.all((points >= box[:, :1]) & (points <= box[:, 1:]), axis=-2)
        return inside

    def log_density(self, points: Floats) -> Floats:
        """The density of u, as if there were no box."""
        factor = np.linalg.inv(np.linalg.cholesky(self.correlation)).astype(np.float32)
        level = np.log(np.diag(factor)).sum() - len(factor) * HALF_LOG_TWO_PI
        level -= (~self.normal).sum() * math.log(12) / 2
        density: Floats = float(level) - 0.5 * ((factor @ points[..., self.normal, :]) ** 2).sum(axis=-2)
        return density

    def sample(self, count: int, rng: np.random.Generator) -> tuple[Floats, float]:
        """Up to `count` draws of u, and the share of the uncut density that lies in the box."""
        found: list[Floats] = []
        while sum(part.shape[1] for part in found) < count and len(found) < MOST_ROUNDS:
            points = rng.uniform(-(3**0.5), 3**0.5, (len(self.scale), count))
            noise = rng.standard_normal((len(self.correlation), count))
            points[self.normal] = np.linalg.cholesky(self.correlation) @ noise
            found.append(points[:, self.contains(points)].astype(np.float32))
        draws = np.concatenate(found, axis=1)
        return draws[:, :count], draws.shape[1] / (count * len(found))

    def within(self, low: Floats, high: Floats) -> "Prior":
        """The same coordinates and density, cut to a smaller box."""
        return replace(self, low=np.maximum(self.low, low), high=np.minimum(self.high, high))


def _bent(theta: Floats, logarithmic: Booleans) -> Floats:
    bent = theta.astype(float)
    with np.errstate(divide="ignore"):
        bent[:, logarithmic] = np.log(bent[:, logarithmic].clip(0, None))
    return bent


def uniform_prior(low: Floats, high: Floats, logarithmic: bool = False) -> Prior:
    """Uniform on a box, in theta or in its logarithm."""
    flags = np.full(len(low), logarithmic)
    ends = _bent(np.stack([low, high]), flags)
    scale = np.ptp(ends, axis=0) / 12**0.5
    return Prior(flags, np.zeros(len(low), bool), ends.mean(axis=0), scale, low, high, np.empty((0, 0)))


def normal_prior(mean: Floats, covariance: Floats, logarithmic: bool = False) -> Prior:
    """Normal in theta or in its logarithm."""
    scale, flags = np.sqrt(np.diag(covariance)), np.full(len(mean), logarithmic)
    low, high = np.where(flags, 0.0, -np.inf), np.full(len(mean), np.inf)
    return Prior(flags, np.ones(len(mean), bool), mean, scale, low, high, covariance / np.outer(scale, scale))


def _infer_axis(draws: Floats, low: float, high: float) -> tuple[bool, bool, float, float, float, float]:
    """The likeliest family for one axis: (logarithmic, normal, centre, scale, low, high)."""
    count, least, most, fits = len(draws), float(draws.min()), float(draws.max()), []
    for logarithmic in (False, True) if least > 0 else (False,):
        bend = np.log if logarithmic else np.asarray
        values, floor = bend(draws), 0.0 if logarithmic else -np.inf
        cost = values.mean() + 2 / count if logarithmic else 0.0
        # A stated bound is a uniform's edge only if the draws reach it; else their own extreme is.
        reach = 12 * np.ptp(values) / count
        left = low if low > floor and values.min() - bend(low) < reach else least
        right = high if bend(high) - values.max() < reach else most
        width = float(bend(right) - bend(left))
        flat = False, float(bend(left)) + width / 2, width / 12**0.5, left, right
        fits.append((cost + math.log(width), (logarithmic, *flat)))
        # A normal is cut where the draws stop although it expects many more beyond.
        mean, sd = float(values.mean()), float(values.std())
        cut = [
            count * math.erfc(abs(end - mean) / sd / 2**0.5) / 2 > 7 for end in (values.min(), values.max())
        ]
        left = max(low, floor) if left == low or not cut[0] else least
        right = high if right == high or not cut[1] else most
        fits.append((cost + math.log(sd) + HALF_LOG_TWO_PI + 0.5, (logarithmic, True, mean, sd, left, right)))
    return min(fits)[1]


def infer_prior(theta: Floats, low: Floats, high: Floats) -> Prior:
    """The prior that best describes draws (n, d), which all lie between `low` and `high`."""
    axes = [
        _infer_axis(column.astype(float), *ends) for column, *ends in zip(theta.T, low, high, strict=True)
    ]
    logarithmic, normal, centre, scale, left, right = map(np.array, zip(*axes, strict=True))
    scores = ((_bent(theta[:REFERENCE_DRAWS], logarithmic) - centre) / scale)[:, normal]
    correlation, identity = scores.T @ scores / len(scores), np.eye(scores.shape[1])
    if np.abs((correlation - identity) * (1 - identity)).max(initial=0) < 4 / len(scores) ** 0.5:
        correlation = identity
    return Prior(logarithmic, normal, centre, scale, left, right, correlation + 1e-9 * identity)


def describes(prior: Prior, theta: Floats, rng: np.random.Generator) -> bool:
    """Whether draws (n, d) could come from the prior.

    Each margin faces a Kolmogorov-Smirnov test, and each pair a test of its rank moments. The limits
    give about one false alarm in a thousand calls, and pass differences too small to matter.
    """
    reference, draws = prior.sample(REFERENCE_DRAWS, rng)[0], prior.standardise(theta[:REFERENCE_DRAWS])
    if reference.shape[1] < 100 or not prior.contains(draws).all():
        return False
    noise, ordered = (1 / draws.shape[1] + 1 / reference.shape[1]) ** 0.5, np.sort(reference, axis=1)
    levels = np.array([np.searchsorted(*pair) for pair in zip(ordered, np.sort(draws, axis=1), strict=True)])
    distance = np.abs(levels / reference.shape[1] - (np.arange(draws.shape[1]) + 0.5) / draws.shape[1]).max()
    moments = []
    for points in (draws, reference):
        ranks = points.argsort(axis=1).argsort(axis=1) * (2 / (points.shape[1] - 1)) - 1
        terms = np.concatenate([3**0.5 * ranks, 5**0.5 * (1.5 * ranks**2 - 0.5)])
        moments.append(terms @ terms.T / points.shape[1])
    return bool(distance < 2.3 * noise and np.abs(moments[0] - moments[1]).max() < 5.5 * noise)
