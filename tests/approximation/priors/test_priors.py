"""Telling which prior a set of draws came from."""

import numpy as np
import pytest
from scipy import stats

from posterior_skills.approximation.priors.inference import Known, describes, infer_prior
from posterior_skills.approximation.priors.prior import independent_prior, uniform_axis
from posterior_skills.approximation.priors.simulations import Simulations, split_rows, training_data
from posterior_skills.approximation.priors.stated import StatedPrior
from posterior_skills.posterior.axes import AxisSpec


def test_families_and_sharp_edges_are_read_off_the_draws(rng):
    columns = [
        rng.uniform(2, 3, 5000),
        rng.normal(5, 1, 5000),
        10 ** rng.uniform(-3, 1, 5000),
        rng.lognormal(0, 0.5, 5000),
    ]
    theta = np.column_stack(columns)
    prior = infer_prior(theta, Known.nothing(4), rng).prior
    assert prior.families == ["uniform", "gaussian", "loguniform", "lognormal"]
    np.testing.assert_allclose(
        [prior.low, prior.high], [[2, -np.inf, 1e-3, 0], [3, np.inf, 10, np.inf]], rtol=0.02
    )
    assert describes(prior, theta, rng)
    half_normal = np.abs(rng.normal(size=(5000, 1)))
    assert infer_prior(half_normal, Known.nothing(1), rng).prior.low[0] >= 0


def test_a_prior_is_told_from_another_by_margins_or_by_dependence(rng):
    square, theta = independent_prior([uniform_axis(0, 1)] * 2), rng.random((4000, 2))
    dependent = stats.norm.cdf(rng.multivariate_normal([0, 0], [[1, 0.3], [0.3, 1]], 4000))
    assert describes(square, theta, rng)
    assert not describes(square, theta**1.3, rng)
    assert not describes(square, dependent, rng)


@pytest.mark.parametrize(("count", "held_out"), [(6, 3), (50, 10), (1000, 100), (100_000, 4000)])
def test_a_split_uses_every_row_once(count, held_out, rng):
    split = split_rows(count, rng)
    assert len(split.held_out) == held_out
    np.testing.assert_array_equal(np.sort(np.concatenate(split)), np.arange(count))


def test_failures_are_set_apart_and_rounding_past_a_bound_is_undone():
    theta = np.array([[np.float32(0.1)], [0.05], [0.0], [0.2]], float)
    simulations = Simulations((AxisSpec("a"),), theta, np.array([[1.0], [np.nan], [2.0], [3.0]]), (1,))
    data = training_data(simulations, StatedPrior(np.zeros(1), np.full(1, 0.1)), seed=0)
    assert sorted(data.all_theta[:, 0]) == [0, 0.05, 0.1, 0.2]
    assert (data.n_failed, data.all_theta[~data.succeeded].tolist()) == (1, [[0.05]])
