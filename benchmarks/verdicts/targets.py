"""Posteriors whose means, widths and kurtoses are known on paper.

A log density takes points along the last axis, and may be given complex ones: NUTS gets its gradients by
the complex step. The prior is uniform in a box so wide that it cuts off a negligible share of each moment.
"""

from collections.abc import Callable
from dataclasses import dataclass
from string import ascii_lowercase

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Target:
    """Arrays hold one number per parameter. `modes` holds the centres of separate modes of unit width."""

    log_density: Callable
    exact_draws: Callable
    mean: np.ndarray
    std: np.ndarray
    kurtosis: np.ndarray
    low: np.ndarray
    high: np.ndarray
    modes: tuple = ()

    @property
    def size(self):
        return len(self.mean)

    @property
    def names(self):
        return list(ascii_lowercase[: self.size])

    def from_unit_cube(self, cube):
        return self.low + cube * (self.high - self.low)

    def log_posterior(self, points):
        """The log density inside the prior's box, and -inf outside."""
        inside = ((points > self.low) & (points < self.high)).all(axis=-1)
        with np.errstate(all="ignore"):
            return np.where(inside, self.log_density(points), -np.inf)


def normal(mean, std, correlation):
    """A normal whose correlations fall off as `correlation` ** |i - j|."""
    mean, std, index = np.array(mean, float), np.array(std, float), np.arange(len(mean))
    covariance = np.outer(std, std) * correlation ** np.abs(index[:, None] - index)
    whitening = np.linalg.inv(np.linalg.cholesky(covariance)).T
    return Target(
        log_density=lambda x: -0.5 * (((x - mean) @ whitening) ** 2).sum(axis=-1),
        exact_draws=lambda rng, count: rng.multivariate_normal(mean, covariance, count),
        mean=mean,
        std=std,
        kurtosis=np.full(len(mean), 3.0),
        low=mean - 6 * std,
        high=mean + 7 * std,
    )


def gammas(shapes):
    """Independent gamma variables, skewed and bounded at 0. One of shape 1 peaks at the bound."""
    shapes = np.array(shapes, float)
    return Target(
        log_density=lambda x: ((shapes - 1) * np.log(x) - x).sum(axis=-1),
        exact_draws=lambda rng, count: rng.gamma(shapes, size=(count, len(shapes))),
        mean=shapes,
        std=np.sqrt(shapes),
        kurtosis=3 + 6 / shapes,
        low=np.zeros(len(shapes)),
        high=20 + 3 * shapes,
    )


def banana(bend):
    """a ~ N(0, 1) and b ~ N(bend (a² - 1), 1)."""

    def exact_draws(rng, count):
        a, noise = rng.normal(size=(2, count))
        return np.column_stack([a, bend * (a**2 - 1) + noise])

    variance = 1 + 2 * bend**2
    return Target(
        log_density=lambda x: -0.5 * (x[..., 0] ** 2 + (x[..., 1] - bend * (x[..., 0] ** 2 - 1)) ** 2),
        exact_draws=exact_draws,
        mean=np.zeros(2),
        std=np.sqrt([1, variance]),
        kurtosis=np.array([3, 3 + 48 * bend**4 / variance**2]),
        low=np.array([-6.0, -8.0]),
        high=np.array([6.0, 8 + 30 * bend]),
    )


def funnel(scale):
    """Neal's funnel: a ~ N(0, scale²), and b and c are normal with variance exp(a)."""

    def log_density(x):
        a = x[..., 0]
        return -0.5 * (a / scale) ** 2 - a - 0.5 * np.exp(-a) * (x[..., 1] ** 2 + x[..., 2] ** 2)

    def exact_draws(rng, count):
        a = rng.normal(0, scale, (count, 1))
        return np.hstack([a, np.exp(a / 2) * rng.normal(size=(count, 2))])

    width, kurtosis = np.exp(scale**2 / 4), 3 * np.exp(scale**2)
    limit = np.array([6 * scale, 70 * width, 70 * width])
    return Target(
        log_density=log_density,
        exact_draws=exact_draws,
        mean=np.zeros(3),
        std=np.array([scale, width, width]),
        kurtosis=np.array([3, kurtosis, kurtosis]),
        low=-limit,
        high=limit,
    )


def student(freedom, size):
    """A spherical Student t. Above 8 degrees of freedom, even the error of its width has a variance."""

    def exact_draws(rng, count):
        return rng.normal(size=(count, size)) * np.sqrt(freedom / rng.chisquare(freedom, (count, 1)))

    return Target(
        log_density=lambda x: -0.5 * (freedom + size) * np.log(1 + (x**2).sum(axis=-1) / freedom),
        exact_draws=exact_draws,
        mean=np.zeros(size),
        std=np.full(size, np.sqrt(freedom / (freedom - 2))),
        kurtosis=np.full(size, 3 + 6 / (freedom - 4)),
        low=np.full(size, -25.0),
        high=np.full(size, 25.0),
    )


def two_modes(distance, share):
    """Two unit normals in the plane, with `share` of the mass at (distance, 0) and the rest at the origin."""

    def log_density(x):
        a = x[..., 0]
        mixture = (1 - share) * np.exp(-0.5 * a**2) + share * np.exp(-0.5 * (a - distance) ** 2)
        return np.log(mixture) - 0.5 * x[..., 1] ** 2

    def exact_draws(rng, count):
        return rng.normal(size=(count, 2)) + np.outer(rng.random(count) < share, [distance, 0])

    spread = share * (1 - share)
    variance = 1 + spread * distance**2
    return Target(
        log_density=log_density,
        exact_draws=exact_draws,
        mean=np.array([share * distance, 0]),
        std=np.sqrt([variance, 1]),
        kurtosis=np.array([3 + spread * (1 - 6 * spread) * distance**4 / variance**2, 3]),
        low=np.array([-7.0, -7.0]),
        high=np.array([distance + 7, 7.0]),
        modes=((0, 0), (distance, 0)),
    )


TARGETS = {
    "normal": normal([1, -2], [0.3, 0.5], 0.0),
    "correlated": normal([70, 0.3, -0.002], [2, 0.02, 0.0005], 0.95),
    "skewed": gammas([1, 2, 4]),
    "banana": banana(1.0),
    "funnel": funnel(1.5),
    "student": student(10, 3),
    "two_modes": two_modes(8.0, 0.3),
    "ten_dimensions": normal(np.arange(10), np.geomspace(0.1, 10, 10), 0.4),
}
