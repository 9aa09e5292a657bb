"""The sequential Monte Carlo sampler, on densities whose answers are known."""

import numpy as np
import pytest
from scipy import stats

from posterior_skills.stats.mixtures import GaussianMixture
from posterior_skills.stats.smc import sample_density

UNBOUNDED = np.array([[-np.inf, np.inf]] * 2, np.float32)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def normals(weights, means, sd):
    covariances = np.tile(sd**2 * np.eye(2), (len(weights), 1, 1))
    return GaussianMixture.from_covariances(np.array(weights), np.array(means), covariances).astype(
        np.float32
    )


def test_narrow_modes_are_found_with_their_weights_and_normalised(rng):
    target = normals([0.25, 0.75], [[-1, -1], [1, 0.5]], 0.02)
    start = normals([0.5, 0.5], [[-0.5, 0], [0.5, 0]], 1)
    points, density, report = sample_density(lambda u: target.log_density(u) + 7, start, UNBOUNDED, 5000, rng)
    right = points[:, points[0] > 0]
    assert right.shape[1] / 5000 == pytest.approx(0.75, abs=0.035)
    np.testing.assert_allclose(right.std(axis=1), 0.02, rtol=0.06)
    np.testing.assert_allclose(density, target.log_density(points), atol=0.05)
    assert report.converged
    assert report.distinct > 0.98


def test_draws_keep_to_a_box_that_holds_almost_none_of_the_mass(rng):
    target, box = normals([1], [[0, 0]], 1), np.array([[6, 7], [-1, 1]], np.float32)
    points, _, report = sample_density(target.log_density, target, box, 4000, rng)
    assert report.support_acceptance == 0
    assert stats.kstest(points[0], stats.truncnorm(6, 7).cdf).statistic < 0.04
    assert stats.kstest(points[1], stats.truncnorm(-1, 1).cdf).statistic < 0.04


def test_it_ends_and_says_so_when_it_cannot_mix(rng):
    def needles(points):
        return 1e6 * np.sin(1e5 * points.astype(float)).sum(axis=0)

    assert not sample_density(needles, normals([1], [[0, 0]], 1), UNBOUNDED, 600, rng).report.converged
