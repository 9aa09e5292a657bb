"""Normalised densities that can be drawn from exactly, so that their log evidence is 0.

Each takes the dimension, the number of draws and a generator, and returns draws, log densities and bounds.
"""

import numpy as np
from scipy import special, stats

OPEN = (None, None)


def gaussian(size, count, rng):
    scales = 10.0 ** np.linspace(-3, 3, size)
    law = stats.multivariate_normal(np.zeros(size), 0.7 + 0.3 * np.eye(size))
    x = law.rvs(count, rng)
    return x * scales, law.logpdf(x) - np.log(scales).sum(), OPEN


def banana(size, count, rng):
    z = rng.standard_normal((count, size))
    x = z.copy()
    x[:, 1] = 0.5 * z[:, 1] + z[:, 0] ** 2
    return x, stats.norm.logpdf(z).sum(axis=1) - np.log(0.5), OPEN


def bimodal(size, count, rng):
    centres, widths, shares = np.array([-3, 3]), np.array([0.5, 1]), np.array([0.3, 0.7])
    mode = rng.choice(2, (count, 1), p=shares)
    x = rng.normal(centres[mode], widths[mode], (count, size))
    terms = stats.norm.logpdf(x[..., None], centres, widths).sum(axis=1)
    return x, special.logsumexp(terms, axis=1, b=shares), OPEN


def half_normal(size, count, rng):
    x = np.abs(rng.standard_normal((count, size)))
    return x, stats.halfnorm.logpdf(x).sum(axis=1), (0, None)


def box(size, count, rng):
    return rng.uniform(0, 2, (count, size)), np.full(count, -size * np.log(2)), (0, 2)


def funnel(size, count, rng):
    """Neal's funnel."""
    level = rng.normal(0, 3, (count, 1))
    x = rng.normal(0, np.exp(level / 2), (count, size - 1))
    density = stats.norm.logpdf(level[:, 0], 0, 3) + stats.norm.logpdf(x, 0, np.exp(level / 2)).sum(axis=1)
    return np.hstack([level, x]), density, OPEN


TARGETS = (gaussian, banana, bimodal, half_normal, box, funnel)


def table_of(target, size, count, rng):
    """A table with `post` and `prior` columns, and the bounds of its parameters."""
    x, density, bounds = target(size, count, rng)
    columns = {f"p--x{index}": column for index, column in enumerate(x.T)}
    return columns | {"post": density, "prior": np.full(count, -5.0)}, dict.fromkeys(columns, bounds)
