"""The sampler, priors, screening and calibration, on cases whose answers are known."""

import numpy as np
import pytest
from scipy import stats

from posterior_skills.approximation.calibration import Calibration, marginal_information, rank_truths
from posterior_skills.approximation.pooling import Lineup, fit_powers
from posterior_skills.approximation.priors import describes, infer_prior, normal_prior, uniform_prior
from posterior_skills.approximation.sampling import sample_density
from posterior_skills.approximation.scaling import fit_scaling
from posterior_skills.approximation.screening import are_repeats, informative_columns
from posterior_skills.approximation.verdicts import judge_calibration
from posterior_skills.stats.logspace import softmax
from posterior_skills.stats.mixtures import GaussianMixture

OPEN = np.array([[-np.inf, np.inf]] * 2, np.float32)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def normals(weights, means, sd):
    factors = np.tile(np.eye(2) / sd, (len(weights), 1, 1))
    return GaussianMixture(*(np.asarray(array, np.float32) for array in (np.log(weights), means, factors)))


def test_the_sampler_finds_narrow_modes_with_their_weights_and_normalises_them(rng):
    target = normals([0.25, 0.75], [[-1, -1], [1, 0.5]], 0.02)
    start = normals([0.5, 0.5], [[-0.5, 0], [0.5, 0]], 1)
    points, density, report = sample_density(lambda u: target.log_density(u) + 7, start, OPEN, 5000, rng)
    right = points[:, points[0] > 0]
    assert right.shape[1] / 5000 == pytest.approx(0.75, abs=0.03)
    np.testing.assert_allclose(right.std(axis=1), 0.02, rtol=0.06)
    np.testing.assert_allclose(density, target.log_density(points), atol=0.05)
    assert report.converged
    assert report.distinct > 0.98


def test_the_sampler_keeps_to_a_box_that_holds_almost_none_of_the_mass(rng):
    target, box = normals([1], [[0, 0]], 1), np.array([[6, 7], [-1, 1]], np.float32)
    points, _, report = sample_density(target.log_density, target, box, 4000, rng)
    assert report.support_acceptance == 0
    assert stats.kstest(points[0], stats.truncnorm(6, 7).cdf).statistic < 0.04
    assert stats.kstest(points[1], stats.truncnorm(-1, 1).cdf).statistic < 0.04


def test_the_sampler_ends_and_owns_up_when_it_cannot_mix(rng):
    def needles(points):
        return 1e6 * np.sin(1e5 * points.astype(float)).sum(axis=0)

    assert not sample_density(needles, normals([1], [[0, 0]], 1), OPEN, 600, rng)[2].converged


def test_families_and_sharp_edges_are_read_off_the_draws(rng):
    draws = [
        rng.uniform(2, 3, 5000),
        rng.normal(5, 1, 5000),
        10 ** rng.uniform(-3, 1, 5000),
        rng.lognormal(0, 0.5, 5000),
    ]
    theta, unbounded = np.column_stack(draws), np.full(4, np.inf)
    prior = infer_prior(theta, -unbounded, unbounded)
    assert prior.families == ["uniform", "gaussian", "loguniform", "lognormal"]
    np.testing.assert_allclose(
        [prior.low, prior.high], [[2, -np.inf, 1e-3, 0], [3, np.inf, 10, np.inf]], rtol=0.01
    )
    assert describes(prior, theta, rng)
    half_normal = np.abs(rng.normal(size=(5000, 1)))
    assert infer_prior(half_normal, -unbounded[:1], unbounded[:1]).low[0] >= 0


def test_a_prior_is_told_from_another_by_margins_or_by_dependence(rng):
    square, theta = uniform_prior(np.zeros(2), np.ones(2)), rng.random((4000, 2))
    assert describes(square, theta, rng)
    assert not describes(square, theta**1.3, rng)
    assert not describes(
        square, stats.norm.cdf(rng.multivariate_normal([0, 0], [[1, 0.3], [0.3, 1]], 4000)), rng
    )


def test_a_lognormal_prior_has_scipys_density():
    prior, theta = (
        normal_prior(np.array([0.3]), np.array([[0.25]]), logarithmic=True),
        np.array([[0.5], [4.0]]),
    )
    found = prior.log_density(prior.standardise(theta)) + prior.log_jacobian(theta)
    np.testing.assert_allclose(found, stats.lognorm(0.5, scale=np.exp(0.3)).logpdf(theta[:, 0]), rtol=1e-5)


def test_screening_keeps_columns_that_inform_only_jointly(rng):
    theta, noise = rng.uniform(-1, 1, (2, 4000)), rng.normal(size=(16, 4000))
    correlated = theta[1] * noise[1] + np.sqrt(1 - theta[1] ** 2) * noise[2]
    x = np.vstack(
        [theta[0] + noise[0], noise[0], noise[1], correlated, np.exp(theta[1]) * noise[3], noise[4:] ** 3]
    )
    assert np.flatnonzero(informative_columns(theta, x)).tolist() == [0, 1, 2, 3, 4]


def test_repeated_trials_are_told_from_columns_that_only_share_margins(rng):
    theta = rng.normal(size=(3, 3000))
    assert are_repeats(theta, theta[0] + np.exp(theta[1]) * rng.standard_cauchy((5, 3000)))
    assert not are_repeats(theta, theta + rng.normal(size=(3, 3000)))


def test_a_few_huge_counts_do_not_flatten_the_rest(rng):
    counts = rng.poisson(20, (2000, 1)).astype(float)
    counts[:3] = 1e9
    scaling = fit_scaling(counts, np.array([0]))
    assert scaling(counts)[0, 3:].std() > 0.25
    assert scaling.step.tolist() == [1]


def test_one_wild_row_does_not_cost_the_best_expert_its_power(rng):
    points = rng.normal(size=(400, 1, 64))
    points[..., 0] *= 0.5
    exact = -1.5 * points[:, 0] ** 2
    exact[0, 0] = -300
    ratios, flat = np.stack([-np.abs(points[:, 0]), exact]), np.zeros((400, 64))
    powers = fit_powers(Lineup(points, flat, flat, ratios - ratios[..., :1]))
    assert powers[1] > 0.7


def calibration_of(width, shift, rng):
    """Truths are standard normal; the posterior is judged through importance weights on wide rivals."""
    points = 3 * rng.normal(size=(4000, 1, 32))
    points[..., 0] /= 3
    density = stats.norm(shift, width).logpdf(points[:, 0])
    shares = softmax(density - stats.norm(0, 3).logpdf(points[:, 0]), axis=1)[1]
    return Calibration(*rank_truths(points, density, shares, rng), np.ones(4000))


@pytest.mark.parametrize(
    ("width", "shift", "code"),
    [(1, 0, None), (0.7, 0, "overconfident"), (1.5, 0, "underconfident"), (1.05, 0.3, "biased_ranks")],
)
def test_calibration_passes_the_right_posterior_and_names_each_fault(width, shift, code, rng):
    calibration = calibration_of(width, shift, rng)
    codes = [trust.reasons[0].code for trust in judge_calibration(calibration, ["a"])]
    assert codes[:1] == ([code] if code else [])
    exact = np.diff(stats.norm.cdf(shift + 1.645 * width * np.array([-1, 1])))[0]
    assert calibration.coverage(0.9) == pytest.approx(exact, abs=0.035)


def test_marginal_information_is_the_divergence_from_the_prior(rng):
    quantiles = stats.norm.ppf(np.arange(1, 32) / 32)[None].repeat(2, 0)
    found = marginal_information(rng.normal(size=(20_000, 2)) * [1, 0.5], quantiles)
    np.testing.assert_allclose(found, [0, np.log(2) - 0.375], atol=0.015)
