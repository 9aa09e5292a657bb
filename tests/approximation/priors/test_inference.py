"""Priors that are seen only in their draws."""

import numpy as np
import pytest
from scipy import stats

from posterior_skills.approximation.api.model_format.proposal import prior_arrays, stored_prior
from posterior_skills.approximation.neural.drawing import draw_theta
from posterior_skills.approximation.priors.inference import Known, infer_prior
from posterior_skills.approximation.priors.prior import NonCentred
from posterior_skills.stats.distances import ks_distances
from posterior_skills.stats.mixtures import GaussianMixture
from posterior_skills.stats.smc import sample_density

N = 4000


def groups(rng, tau, size):
    """Groups about a mean, which comes after them, as does their spread."""
    mean = rng.normal(0, 2, N)
    return np.column_stack([(mean + tau * rng.normal(size=(size, N))).T, mean, tau])


def with_copies(free):
    return np.column_stack([free, free[:, 0], 2 * free.sum(axis=1) + 1])


def banana(first, rng):
    return np.column_stack([first, first**2 + 0.3 * rng.laplace(size=N)])


# Each has its draws, and the family of its first column.
KINDS = {
    "gamma": (lambda rng: rng.gamma(3, 1, N), "empirical"),
    "singular": (lambda rng: rng.beta(0.5, 0.5, N), "empirical"),
    "cauchy": (lambda rng: 1e-170 * rng.standard_cauchy(N), "empirical"),
    "two humps": (lambda rng: rng.normal(3 * rng.integers(2, size=N), 0.3), "empirical"),
    "listed": (lambda rng: rng.choice([0.1, 0.5, np.pi], N, p=[0.7, 0.2, 0.1]), "discrete"),
    "categories": (lambda rng: rng.choice(20, N, p=rng.dirichlet(np.ones(20))), "discrete"),
    "counts": (lambda rng: rng.poisson(30, N), "discrete"),
    "five decades": (lambda rng: np.floor(10 ** rng.uniform(0, 5, N)), "discrete"),
    "inflated counts": (lambda rng: rng.poisson(60, N) * (rng.random(N) < 0.7), "spike_and_slab"),
    "spike at a bound": (lambda rng: rng.lognormal(size=N) * (rng.random(N) < 0.7), "spike_and_slab"),
    "clipped": (lambda rng: rng.normal(0.5, 0.5, N).clip(0, 1), "spike_and_slab"),
    "rounded": (lambda rng: rng.random(N).round(3), "uniform"),
    "repeats": (lambda rng: rng.random((N // 10, 2)).repeat(10, axis=0), "uniform"),
    "sparse simplex": (lambda rng: rng.dirichlet([0.4] * 6, N), "simplex"),
    "single simplex": (lambda rng: rng.dirichlet([2, 3, 4], N).astype(np.float32), "simplex"),
    "copies": (lambda rng: with_copies(rng.random((N, 2))), "uniform"),
    "ordered": (lambda rng: np.sort(rng.random((N, 3))), "uniform"),
    "banana": (lambda rng: banana(rng.normal(size=N), rng), "gaussian"),
    "schools": (lambda rng: groups(rng, np.abs(rng.standard_cauchy(N)), 5), "conditional"),
}


def infer(theta, rng, period=None):
    known = Known.nothing(theta.shape[1])._replace(periods=[period] * theta.shape[1])
    return infer_prior(theta, known, rng).prior


def drawn(kind, rng):
    return KINDS[kind][0](rng).astype(float).reshape(N, -1)


@pytest.mark.parametrize("kind", KINDS)
def test_the_inferred_prior_draws_like_the_draws_inverts_its_map_and_is_stored_whole(kind, rng):
    theta = drawn(kind, rng)
    prior = infer(theta, rng)
    assert prior.families[0] == KINDS[kind][1]
    assert prior.admits(theta).all()
    assert ks_distances(prior.to_theta(prior.sample(10_000, rng).points), theta).max() < (
        0.1 if kind == "repeats" else 0.04
    )
    points, spread = prior.to_points(theta), np.quantile(np.abs(theta), 0.9)
    np.testing.assert_allclose(prior.to_theta(points), theta, rtol=1e-4, atol=1e-5 * spread)
    np.testing.assert_array_equal(points, prior.to_points(theta))
    again = stored_prior(prior_arrays(prior, "prior"), "prior")
    np.testing.assert_array_equal(again.log_density_of_theta(theta), prior.log_density_of_theta(theta))


def test_the_density_on_a_simplex_is_dirichlets(rng):
    theta = rng.dirichlet([2, 3, 4], N)
    prior = infer(theta, rng)
    errors = prior.log_density_of_theta(theta) - stats.dirichlet([2, 3, 4]).logpdf(theta.T)
    assert (prior.dimension, np.abs(errors).mean() < 0.12) == (2, True)
    np.testing.assert_allclose(prior.to_theta(prior.sample(100, rng).points).sum(axis=1), 1, rtol=1e-12)


def test_an_order_is_never_broken(rng):
    prior = infer(np.sort(rng.normal(size=(N, 2))), rng)
    assert np.diff(prior.to_theta(prior.sample(10_000, rng).points)).min() > -1e-5


def test_a_small_difference_is_no_constraint(rng):
    start = rng.uniform(0, 1e5, N)
    assert infer(np.column_stack([start, start + rng.random(N)]), rng).dimension == 2


@pytest.mark.parametrize(("kappa", "periodic"), [(0, True), (1, True), (400, False)])
def test_an_angle_is_continuous_across_its_seam(kappa, periodic, rng):
    prior = infer(rng.vonmises(0, kappa, (N, 1)) % (2 * np.pi), rng, 2 * np.pi)
    either_side = np.array([[1e-4], [2 * np.pi - 1e-4]])
    assert prior.periodic.tolist() == [periodic]
    assert np.ptp(prior.inputs(prior.to_points(either_side)), axis=1).max() < 0.01
    exact = -np.log(2 * np.pi) if kappa == 0 else stats.vonmises(kappa).logpdf(0)
    np.testing.assert_allclose(prior.log_density_of_theta(either_side), exact, atol=0.2)


def test_a_likelihood_sees_only_the_value_and_a_point_mass_leaves_no_gap(rng):
    theta = np.column_stack(
        [rng.integers(3, size=N), rng.normal(size=N) * (rng.random(N) < 0.5), rng.random(N)]
    )
    prior = infer(theta, rng)
    low, high = prior.to_points(theta, 0.1)[None], prior.to_points(theta, 0.9)[None]
    assert prior.discrete.tolist() == [True, False, False]
    np.testing.assert_allclose(prior.inputs(low), prior.inputs(high), atol=1e-6)
    assert np.corrcoef(prior.snap(low)[0, 1], theta[:, 1])[0, 1] > 0.9999
    np.testing.assert_array_equal(prior.snap(low)[0, 2], low[0, 2])


@pytest.fixture
def funnel(rng):
    theta = groups(rng, np.exp(rng.uniform(-2, 1, N)), 20)
    return theta, infer(theta, rng)


def test_a_funnel_is_learned_to_a_fraction_of_a_nat(funnel, rng):
    fresh, prior = groups(rng, np.exp(rng.uniform(-1.9, 0.9, N)), 20), funnel[1]
    mean, tau = fresh[:, -2:].T
    exact = stats.norm(mean, tau).logpdf(fresh.T[:-2]).sum(axis=0) + stats.norm(0, 2).logpdf(mean)
    assert np.abs(exact - np.log(3 * tau) - prior.log_density_of_theta(fresh)).mean() < 0.25
    points, form = prior.to_points(funnel[0]), NonCentred(prior)
    np.testing.assert_allclose(form.inverse(form.forward(points)[0]), points, atol=1e-4)


def test_the_sampler_enters_the_neck_of_a_funnel(funnel, rng):
    """The groups are measured with variance 0.2, and agree as well as that allows."""
    prior, seen = funnel[1], 0.2**0.5 * stats.norm.ppf(np.arange(0.5, 20) / 20)

    def log_posterior(points):
        return prior.log_density(points) - 2.5 * ((prior.to_theta(points)[:, :-2] - seen) ** 2).sum(axis=1)

    start = GaussianMixture.from_covariances(np.ones(1), np.zeros((1, 22)), np.diag([0.05] * 21 + [1])[None])
    theta, _, report = draw_theta(prior, log_posterior, start.astype(np.float32), 2000, rng, sample_density)
    grid = np.linspace(-2, 1, 601)
    variance = np.exp(2 * grid) + 0.2
    density = variance**-10 * (20 / variance + 0.25) ** -0.5 * np.exp(-seen @ seen / variance / 2)
    levels = np.interp(np.log(theta[:, -1]), grid, density.cumsum() / density.sum())
    assert report.converged
    assert stats.kstest(levels, "uniform").statistic < 0.1
