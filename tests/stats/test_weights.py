"""Weights, resampling, distances and sums of logarithms, against SciPy or an answer known on paper."""

import numpy as np
import pytest
from scipy import special, stats

from posterior_skills.stats.clustering import kmeans_plus_plus
from posterior_skills.stats.distances import ks_distances, ks_from_uniform
from posterior_skills.stats.logspace import log_sum_exp, softmax
from posterior_skills.stats.moments import covariance, mean_and_std
from posterior_skills.stats.resampling import resampled_rows, systematic_rows


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("scale", [1e-300, 1, 1e300])
def test_each_row_is_resampled_within_one_copy_of_its_share(rng, scale):
    weights = rng.exponential(size=200) * (rng.random(200) < 0.7)
    weights[[0, -1]] = 0
    for rows in (
        systematic_rows(weights * scale, 1000, rng),
        resampled_rows(weights * scale, 200, 1000, rng),
    ):
        copies = np.bincount(rows, minlength=200)
        assert np.abs(copies - 1000 * weights / weights.sum()).max() < 1
        assert not copies[weights == 0].any()


def test_resampling_does_not_fall_in_step_with_a_cycle_of_walkers(rng):
    assert set(resampled_rows(np.ones(8000), 8000, 1000, rng) % 8) == set(range(8))
    assert len(set(resampled_rows(None, 100, 100, rng))) == 100
    assert set(np.bincount(resampled_rows(None, 100, 300, rng))) == {3}


def test_kolmogorov_smirnov_distances_are_scipys(rng):
    levels, counts = rng.beta(2, 3, 300), rng.integers(1, 5, 300)
    assert ks_from_uniform(levels) == pytest.approx(stats.kstest(levels, "uniform").statistic)
    repeated = stats.kstest(np.repeat(levels, counts), "uniform").statistic
    assert ks_from_uniform(levels, counts.astype(float)) == pytest.approx(repeated)
    first, second = rng.poisson(3, (200, 2)), rng.poisson(4, (150, 2))
    assert ks_distances(first, second) == pytest.approx(
        stats.ks_2samp(first, second, method="asymp").statistic
    )


@pytest.mark.parametrize("axis", [0, 1])
def test_sums_of_logarithms_are_scipys(rng, axis):
    terms = rng.normal(0, 500, (5, 7))
    terms[0, 0] = -np.inf
    assert log_sum_exp(terms, axis) == pytest.approx(special.logsumexp(terms, axis))
    assert softmax(terms, axis).shares == pytest.approx(special.softmax(terms, axis))
    assert softmax(terms.astype(np.float32), axis).shares.dtype == np.float32


def test_weighted_moments_are_those_of_the_repeated_rows(rng):
    samples, counts = rng.normal([1e9, 0], 1, (500, 2)), rng.integers(1, 5, 500)
    repeated = np.repeat(samples, counts, axis=0)
    mean, std = mean_and_std(samples, counts.astype(float))
    assert std == pytest.approx(repeated.std(axis=0))
    assert covariance(samples, counts.astype(float), mean) == pytest.approx(
        np.cov(repeated.T, ddof=0), abs=1e-6
    )


def test_seeding_gives_each_distant_cluster_a_centre(rng):
    truth = np.repeat(np.arange(4), [500, 50, 50, 5])
    points = 100 * np.eye(4)[truth] + rng.standard_normal((len(truth), 4))
    found = kmeans_plus_plus(points, 4, rng)
    assert len(set(found)) == len(set(zip(truth, found, strict=True))) == 4
