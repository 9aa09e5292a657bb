"""The benchmark's problems: sbibm's ten, five with non-Gaussian likelihoods, and those of `simulators`."""

import json
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln
from simulators import TASKS
from unseen_simulators import UNSEEN

from posterior_skills import fit_posterior

CACHE = Path(os.environ.get("POSTERIOR_SKILLS_CACHE", Path(tempfile.gettempdir()) / "posterior-skills-cache"))
DOSES = np.linspace(-1, 1, 10)


class Simulator(NamedTuple):
    """A uniform prior, a simulator and its exact log likelihood (up to a constant)."""

    low: list[float]
    high: list[float]
    simulate: Callable
    log_likelihood: Callable

    def pairs(self, count, rng):
        theta = rng.uniform(self.low, self.high, (count, len(self.low)))
        return theta, self.simulate(*theta.T[..., None], rng).astype(float)

    def exact_posterior(self, x, count, rng):
        """Rejection from the prior, under the largest likelihood among all the proposals."""
        theta, height, peak = np.empty((0, len(self.low))), np.empty(0), -np.inf
        while len(theta) < count:
            proposed = rng.uniform(self.low, self.high, (200_000, len(self.low)))
            log_likelihood = self.log_likelihood(x, *proposed.T[..., None]).sum(axis=1)
            peak = max(peak, log_likelihood.max())
            height = np.append(height, log_likelihood + rng.exponential(size=len(proposed)))
            theta, height = np.vstack([theta, proposed])[height > peak], height[height > peak]
        return theta[:count]


def _counts(level, slope, log_shape, rng):
    shape = np.exp(log_shape)
    return rng.negative_binomial(shape, shape / (shape + np.exp(level + slope * DOSES)))


def _counts_likelihood(x, level, slope, log_shape):
    shape, log_mean = np.exp(log_shape), level + slope * DOSES
    spread = (shape + x) * np.log(shape + np.exp(log_mean))
    return gammaln(x + shape) - gammaln(shape) + shape * log_shape + x * log_mean - spread


def _two_sources(first, second, share, rng):
    shape = (len(first), 6)
    return np.where(rng.random(shape) < share, first, second) + 0.5 * rng.standard_normal(shape)


def _two_sources_likelihood(x, first, second, share):
    return np.logaddexp(np.log(share) - 2 * (x - first) ** 2, np.log1p(-share) - 2 * (x - second) ** 2)


def _volatility(memory, feedback, rng):
    series = [np.zeros_like(memory)]
    for _ in range(12):
        scale = 0.3 + feedback * np.abs(series[-1])
        series.append(memory * series[-1] + scale * rng.laplace(size=memory.shape))
    return np.hstack(series[1:])


def _volatility_likelihood(x, memory, feedback):
    previous = np.append(0, x[:-1])
    scale = 0.3 + feedback * np.abs(previous)
    return -np.abs(x - memory * previous) / scale - np.log(scale)


OWN = {
    "cauchy": Simulator(
        [-3, -1.5],
        [3, 1],
        lambda centre, log_scale, rng: centre + np.exp(log_scale) * rng.standard_cauchy((len(centre), 6)),
        lambda x, centre, log_scale: -log_scale - np.log1p(((x - centre) / np.exp(log_scale)) ** 2),
    ),
    "hard_edges": Simulator(
        [-2, 0.3],
        [2, 2],
        lambda centre, reach, rng: centre + reach * rng.uniform(-1, 1, (len(centre), 4)),
        lambda x, centre, reach: np.where(np.abs(x - centre) <= reach, -np.log(reach), -np.inf),
    ),
    "overdispersed_counts": Simulator([-1, -2, -1], [3, 2, 2], _counts, _counts_likelihood),
    "two_sources": Simulator([-3, -3, 0.2], [3, 3, 0.8], _two_sources, _two_sources_likelihood),
    "volatility": Simulator([-0.9, 0], [0.9, 0.8], _volatility, _volatility_likelihood),
}
REALISTIC = TASKS | UNSEEN

# Lueckmann et al. 2021: C2ST of NPE at 10,000 simulations.
PAPER_NPE = {
    "gaussian_linear": 0.552,
    "gaussian_linear_uniform": 0.553,
    "gaussian_mixture": 0.615,
    "two_moons": 0.606,
    "slcp": 0.901,
    "slcp_distractors": 0.970,
    "bernoulli_glm": 0.678,
    "bernoulli_glm_raw": 0.765,
    "sir": 0.680,
    "lotka_volterra": 0.997,
}


def folder(task):
    """Where a task's simulations.npz, reference.npz and prior.json lie; our own are made on first use."""
    if task in PAPER_NPE:
        return Path(os.environ["POSTERIOR_SKILLS_DATA"]) / "sbi" / task
    place = CACHE / "tasks" / task
    if not (place / "prior.json").exists():
        place.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(0)
        made = _own_task(OWN[task], rng) if task in OWN else _realistic_task(REALISTIC[task], rng)
        (theta, x), observations, samples, prior = made
        np.savez(place / "simulations.npz", theta=theta, x=x)
        np.savez(place / "reference.npz", observations=observations, samples=samples)
        (place / "prior.json").write_text(json.dumps(prior))
    return place


def _own_task(simulator, rng):
    pairs, observations = simulator.pairs(10_000, rng), simulator.pairs(5, rng)[1]
    samples = [simulator.exact_posterior(observation, 10_000, rng) for observation in observations]
    return pairs, observations, samples, {"kind": "uniform", "low": simulator.low, "high": simulator.high}


def _realistic_task(task, rng):
    theta = task.sample_prior(10_000, rng)
    x, observations = task.simulate(theta, rng), [task.observation(index)[1] for index in range(3)]
    samples = [task.reference(observation, 2000, rng) for observation in observations]
    return (theta, x), observations, samples, task.prior


def fit_task(task, simulations, prior=True, seed=0):
    """Fit with default settings to a task's first so many simulations."""
    pairs = {name: rows[:simulations] for name, rows in np.load(folder(task) / "simulations.npz").items()}
    stated = folder(task) / "prior.json" if prior else None
    return fit_posterior(pairs, prior=stated, seed=seed)
