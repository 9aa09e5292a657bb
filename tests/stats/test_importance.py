"""Adaptive importance sampling, on densities whose answers are known on paper."""

import numpy as np
import pytest
from scipy import stats

from posterior_skills.stats.importance import ImportanceReport, evenly_spread, importance_sample
from posterior_skills.stats.mixtures import GaussianMixture

OPEN = np.array([[-np.inf, np.inf]] * 2)


def mixture(weights, means, scales):
    covariances = np.square(scales)[:, None, None] * np.eye(2)
    return GaussianMixture.from_covariances(np.array(weights), np.array(means), covariances).astype(
        np.float32
    )


START = mixture([0.5, 0.5], [[-1, 0], [1, 0]], [0.6, 0.6])


@pytest.mark.parametrize("seed", range(5))
def test_narrow_modes_get_their_weights_and_the_density_is_normalised(seed):
    target, count, evaluated = mixture([0.9, 0.1], [[-1.2, 0.2], [1, 0]], [0.2, 0.1]), 5000, []

    def log_density(points):
        evaluated.append(points.shape[1])
        return target.log_density(points) + 7

    points, log_densities, report = importance_sample(
        log_density, START, OPEN, count, np.random.default_rng(seed)
    )
    assert isinstance(report, ImportanceReport)
    assert (points[0] > 0).mean() == pytest.approx(0.1, abs=5 * 0.3 / report.effective_size**0.5)
    assert points[1, points[0] < 0].std() == pytest.approx(0.2, rel=5 / report.effective_size**0.5)
    np.testing.assert_allclose(log_densities, target.log_density(points), atol=0.06)
    assert 0.4 * count < report.effective_size < count
    assert sum(evaluated) < 2 * count


def test_draws_keep_to_the_box():
    target, box = mixture([1.0], [[0, 0]], [0.5]), np.array([[0.3, np.inf], [-np.inf, np.inf]])
    points, log_densities, _ = importance_sample(
        target.log_density, START, box, 5000, np.random.default_rng(0)
    )
    exact = stats.truncnorm(0.6, np.inf, scale=0.5)
    assert stats.kstest(points[0], exact.cdf).statistic < 0.05
    np.testing.assert_allclose(log_densities, target.log_density(points) - stats.norm.logsf(0.6), atol=0.08)


@pytest.mark.parametrize(("scale", "low"), [(1e-4, -np.inf), (0.1, 3.0)], ids=["narrow", "outside"])
def test_a_target_that_the_start_misses_is_left_to_sequential_monte_carlo(scale, low):
    target, box = mixture([1.0], [[3.5, 0]], [scale]), np.array([[low, np.inf], [-np.inf, np.inf]])
    points, _, report = importance_sample(target.log_density, START, box, 1000, np.random.default_rng(0))
    assert not isinstance(report, ImportanceReport)
    assert points[1].std() == pytest.approx(scale, rel=0.15)


@pytest.mark.parametrize("dimension", [1, 3, 12])
def test_evenly_spread_points_have_the_mixtures_moments(dimension):
    rng = np.random.default_rng(0)
    root = np.eye(dimension) + 0.3 * np.tri(dimension, k=-1)
    means, covariance = np.outer([-3, 1], np.ones(dimension)), root @ root.T
    source = GaussianMixture.from_covariances(np.array([0.25, 0.75]), means, np.array([covariance] * 2))
    points = evenly_spread(source, 20_000, rng)
    np.testing.assert_allclose(points.mean(axis=1), 0, atol=0.05)
    np.testing.assert_allclose(np.atleast_2d(np.cov(points)), covariance + 3, atol=0.2)
    # Independent points would be off by 0.014.
    assert abs(points[0].mean()) < 0.003
