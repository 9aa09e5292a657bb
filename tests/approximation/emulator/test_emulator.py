"""The emulator against functions and noise that are known."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from posterior_skills.approximation.emulator.basis import fit_basis
from posterior_skills.approximation.emulator.fitting import fit_emulator
from posterior_skills.approximation.emulator.modes import laplace_mixtures
from posterior_skills.approximation.emulator.rotation import principal_functions
from posterior_skills.approximation.emulator.search import fit_expansion
from posterior_skills.approximation.emulator.transform import Scale, fit_transform

EDGE = 3**0.5  # Of a uniform distribution of unit variance.
TIMES = np.linspace(0, 1, 12)


def uniform_points(dimension, count, rng):
    return rng.uniform(-EDGE, EDGE, (dimension, count)).astype(np.float32)


def fitted(points, x):
    return fit_emulator(points, x, np.arange(len(x)), np.arange(x.shape[1]))


def curve(points):
    return points[0, :, None] * TIMES + np.sin(points[1, :, None] * TIMES)


@pytest.mark.parametrize("draw", ["uniform", "normal"])
def test_a_basis_is_orthonormal_and_a_larger_one_extends_it(draw, rng):
    values = getattr(rng, draw)(size=4000)
    small, large = fit_basis(values, 13)(values), fit_basis(values, 52)(values)
    np.testing.assert_allclose(large @ large.T / 4000, np.eye(len(large)), atol=1e-3)
    np.testing.assert_allclose(large[: len(small)], small, atol=1e-3)


def test_a_parameter_with_three_values_has_three_functions(rng):
    assert len(fit_basis(rng.choice([-1.0, 0.0, 2.0], 500), 26)) == 3


def test_the_search_finds_the_terms_of_a_polynomial_and_skips_gaps(rng):
    points = uniform_points(5, 3000, rng)
    exact = np.stack([points[0] * points[3] ** 2, points[1] - points[3]])
    outputs = np.where(rng.random(exact.shape) < 0.2, np.nan, exact + 0.01 * rng.normal(size=exact.shape))
    expansion, _ = fit_expansion(points, outputs.astype(np.float32), max_terms=200)
    np.testing.assert_allclose(expansion(points), exact, atol=0.02)
    assert len(expansion.terms) < 10


def test_a_fast_wave_is_followed(rng):
    def wave(points):
        return np.sin(15 * points[0, :, None] * np.linspace(-1, 1, 60) + np.pi / EDGE * points[1, :, None])

    points = uniform_points(2, 4000, rng)
    emulator = fitted(points, wave(points) + rng.normal(0, 0.2, (4000, 60)))
    fresh = uniform_points(2, 300, rng)
    residuals, _ = emulator.residuals(fresh, wave(fresh))
    assert residuals.std() < 0.25  # In units of the noise.


@pytest.mark.parametrize(("turns", "periodic"), [(1, True), (0.7, False)])
def test_the_principal_function_of_a_whole_turn_has_equal_ends(turns, periodic, rng):
    points = uniform_points(1, 3000, rng)
    wave = np.sin(turns * np.pi / EDGE * points + 1) + rng.normal(0, 0.3, (5, 3000))
    expansion, _ = fit_expansion(points, wave.astype(np.float32), max_terms=50)
    rotation = principal_functions(points, expansion.terms, expansion.coefficients, axis=0)
    low, high = fit_basis(points[0], 13).rotated(rotation)(np.array([-EDGE, EDGE]))[1]
    assert (abs(high - low) < 0.01) == periodic


def test_parameters_that_matter_only_together_are_found(rng):
    points = uniform_points(4, 2000, rng)
    expansion, _ = fit_expansion(points, points[:3].prod(axis=0, keepdims=True), max_terms=50)
    np.testing.assert_allclose(expansion(points)[0], points[:3].prod(axis=0), atol=0.01)


def test_there_is_no_emulator_if_the_mean_does_not_depend_on_theta(rng):
    points = uniform_points(2, 2000, rng)
    assert fitted(points, np.exp(points[:1].T / 3) * rng.normal(size=(2000, 30))) is None


@pytest.mark.parametrize(
    ("noisy", "expected"),
    [
        (lambda mean, rng: 10 + mean + rng.normal(size=mean.shape), Scale.OWN),
        (lambda mean, rng: rng.poisson(5 * mean).astype(float), Scale.ROOT),
        (lambda mean, rng: mean**12 * rng.lognormal(0, 0.3, mean.shape), Scale.LOGARITHM),
    ],
    ids=["additive", "counts", "twenty decades"],
)
def test_the_scale_is_that_on_which_the_noise_is_even(noisy, expected, rng):
    points = uniform_points(1, 2000, rng)
    x = noisy(np.exp(1.2 * points.T + np.linspace(1, 2, 40)), rng)
    assert set(fit_transform(points, x, np.arange(40)).scales) == {expected}


def test_gaps_are_integrated_out_of_correlated_noise(rng):
    points, covariance = (
        uniform_points(2, 4000, rng),
        0.01 * 0.8 ** np.abs(np.subtract.outer(*[range(12)] * 2)),
    )
    emulator = fitted(points, curve(points) + rng.multivariate_normal(np.zeros(12), covariance, 4000))
    emulator = replace(emulator, freedom=1e9)
    observation, seen = curve(np.zeros((2, 1))) + 0.05, np.arange(12) % 3 > 0
    candidates = uniform_points(2, 20, rng) / 10
    found = emulator.log_likelihood(candidates[None], emulator.project(np.where(seen, observation, np.nan)))[
        0
    ]
    errors = (curve(candidates) - observation)[:, seen]
    exact = stats.multivariate_normal(cov=covariance[np.ix_(seen, seen)]).logpdf(errors)
    np.testing.assert_allclose(found - found.mean(), exact - exact.mean(), atol=0.2 * np.ptp(exact))


def test_the_laplace_approximation_has_the_exact_mean_and_spread_of_a_linear_model(rng):
    design, points = np.stack([np.ones(12), TIMES]), uniform_points(2, 3000, rng)
    emulator = fitted(points, points.T @ design + rng.normal(0, 0.01, (3000, 12)))
    truth, box = np.array([[0.5, -1.0]]), np.array([[-EDGE, EDGE]] * 2)
    outputs = emulator.project(truth @ design)
    mixture = laplace_mixtures(emulator, outputs, np.zeros((1, 2)), 1, box, lambda points: points)[0]
    spreads = np.sqrt(np.diag(np.linalg.inv(design @ design.T))) * 0.01
    np.testing.assert_allclose((mixture.means - truth) / spreads, 0, atol=0.6)
    np.testing.assert_allclose(np.sqrt(np.diag(mixture.covariances[0])) / spreads, 1.15, atol=0.1)


def test_a_parameter_that_sets_the_noise_sets_the_scale(rng):
    points = uniform_points(2, 3000, rng)
    emulator = fitted(points, points[:1].T + np.exp(points[1:].T / 2) * rng.normal(size=(3000, 30)))
    low, high = emulator.log_scale(np.array([[0, 0], [-1, 1]], np.float32))[0]
    assert high - low == pytest.approx(1, abs=0.05)
    assert emulator.freedom > 50
