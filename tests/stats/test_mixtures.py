"""Gaussian mixtures against SciPy's densities and NumPy's weighted moments."""

import numpy as np
import pytest
from scipy import stats

from posterior_skills.stats.logspace import softmax
from posterior_skills.stats.mixtures import GaussianMixture, blend, weighted_moments

WEIGHTS = np.array([0.3, 0.7])
MEANS = np.array([[-6.0, 0.0], [6.0, 1.0]])
COVARIANCES = np.array([[[1.0, 0.6], [0.6, 1.0]], [[0.5, -0.2], [-0.2, 2.0]]])
MIXTURE = GaussianMixture.from_covariances(WEIGHTS, MEANS, COVARIANCES)
COUNT = 20_000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_terms_radii_and_density_are_scipys(rng):
    points = 4 * rng.normal(size=(2, 50))
    normals = [stats.multivariate_normal(*moments) for moments in zip(MEANS, COVARIANCES, strict=True)]
    log_densities = np.array([normal.logpdf(points.T) for normal in normals])
    at_the_mean = np.array([[normal.logpdf(normal.mean)] for normal in normals])
    np.testing.assert_allclose(MIXTURE.log_terms(points), np.log(WEIGHTS)[:, None] + log_densities)
    np.testing.assert_allclose(MIXTURE.squared_radii(points), 2 * (at_the_mean - log_densities))
    np.testing.assert_allclose(MIXTURE.log_density(points), np.log(WEIGHTS @ np.exp(log_densities)))
    np.testing.assert_allclose(MIXTURE.covariances, COVARIANCES)
    assert MIXTURE.log_terms(np.empty((2, 0))).shape == (2, 0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_step_of_em_on_its_own_draws_returns_the_mixture(dtype, rng):
    points = MIXTURE.astype(dtype).sample(COUNT, rng)
    assert points.dtype == dtype
    sizes, means, scatters = weighted_moments(points, softmax(MIXTURE.log_terms(points)).shares)
    # Five standard errors of the least certain entry.
    np.testing.assert_allclose(sizes / COUNT, WEIGHTS, atol=0.017)
    np.testing.assert_allclose(means, MEANS, atol=0.065)
    np.testing.assert_allclose(scatters / sizes[:, None, None], COVARIANCES, atol=0.12)


def test_a_stratified_sample_has_exact_shares_and_knows_its_radii(rng):
    points, squared_radii = MIXTURE.stratified_sample(100, rng)
    component = np.repeat([0, 1], [30, 70])
    np.testing.assert_allclose(MIXTURE.squared_radii(points)[component, np.arange(100)], squared_radii)


def test_each_mixture_of_a_stack_keeps_to_itself(rng):
    weights, means = np.stack([WEIGHTS, WEIGHTS[::-1]]), np.stack([MEANS, MEANS + np.array([0, 100])])
    stack = GaussianMixture.from_covariances(weights, means, np.stack([COVARIANCES] * 2))
    points = stack.sample(COUNT, rng)
    np.testing.assert_allclose(points.mean(axis=2), np.einsum("sk,skd->sd", weights, means), atol=0.2)
    np.testing.assert_allclose(stack.log_density(points)[1], stack[1].log_density(points[1]))


def test_moments_are_numpys_also_with_points_for_each_component_or_an_empty_component(rng):
    points, responsibilities = rng.normal(size=(3, 2, 40)), rng.random((3, 40))
    responsibilities[2] = 0
    for given, second in ((points[0], points[0]), (points, points[1])):
        sizes, means, scatters = weighted_moments(given, responsibilities)
        np.testing.assert_allclose(means[1], np.average(second, axis=1, weights=responsibilities[1]))
        np.testing.assert_allclose(
            scatters[1] / sizes[1], np.cov(second, aweights=responsibilities[1], ddof=0)
        )
        assert not scatters[2].any()


def test_a_blend_has_the_weighted_sum_of_the_densities(rng):
    other, points = GaussianMixture.from_covariances(WEIGHTS, -MEANS, COVARIANCES), rng.normal(size=(2, 9))
    expected = 0.2 * np.exp(MIXTURE.log_density(points)) + 0.8 * np.exp(other.log_density(points))
    np.testing.assert_allclose(blend([MIXTURE, other], (0.2, 0.8)).log_density(points), np.log(expected))
