"""What is particular to nested runs: the error of their weights, and the neck of a funnel."""

import numpy as np
import pytest

from posterior_skills import load_posterior


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def perfect_run(rng, dimension, live):
    """Dead points for the likelihood exp(−Σx), under a prior that is uniform on a simplex."""
    size = live * (4 * dimension + 10)
    totals = 40 * np.exp(np.cumsum(np.log(rng.random(size))) / live / dimension)
    points = rng.dirichlet(np.ones(dimension), size) * totals[:, None]
    return points, -totals, -totals - np.arange(size) / live


def test_the_errors_include_that_of_the_prior_volumes(rng):
    runs = []
    for _ in range(200):
        points, loglike, log_weights = perfect_run(rng, 5, 50)
        columns = {f"x{index}": column for index, column in enumerate(points.T)}
        runs.append(load_posterior(columns | {"total": -loglike, "logwt": log_weights, "logl": loglike}))
    scatter = np.std([run.mean[-1] for run in runs])
    assert np.mean([run.diagnostics.mcse_mean[-1] for run in runs]) == pytest.approx(scatter, rel=0.25)
    assert np.mean([run.std[-1] / np.sqrt(run.ess) for run in runs]) < 0.7 * scatter


def test_a_run_that_closes_in_on_a_corner_is_no_chain(rng):
    points, _, log_weights = perfect_run(rng, 3, 300)
    posterior = load_posterior({"samples": points, "weights": np.exp(log_weights)})
    assert (posterior.sampling, posterior.trust) == ("nested", "ok")


def funnel(rng, log_variance):
    return np.column_stack([log_variance, np.exp(log_variance / 2) * rng.standard_normal(len(log_variance))])


def reasons_when_resampled(rng, draws):
    resampled = draws[rng.integers(len(draws), size=len(draws))]
    return [reason.code for reason in load_posterior(resampled).provenance.trust.reasons]


@pytest.mark.parametrize(
    "scale", [np.positive, np.negative, np.exp], ids=["log", "log precision", "variance"]
)
def test_a_funnel_without_its_neck_is_doubtful(rng, scale):
    half = rng.normal(0, 1.5, 3000)
    whole = funnel(rng, np.r_[half, -half])
    cut = whole[whole[:, 0] > rng.normal(-1, 0.3, 6000)]
    for draws, expected in ((whole, []), (cut, ["funnel_neck"])):
        assert reasons_when_resampled(rng, np.column_stack([scale(draws[:, 0]), draws[:, 1]])) == expected


def test_other_skewed_shapes_are_no_funnel(rng):
    a, b = rng.standard_normal((2, 6000))
    skewed, is_second = rng.gumbel(size=6000), rng.random(6000) < 0.25
    for draws in (
        (a, a**2 + b),
        (skewed, skewed + 0.1 * b),
        (a + 8 * is_second, b * (1 + 3 * is_second)),
        (skewed, rng.standard_t(3, 6000)),
    ):
        assert reasons_when_resampled(rng, np.column_stack(draws)) == []


@pytest.mark.parametrize("has_likelihood", [False, True])
def test_dead_points_without_weights_are_doubtful(rng, has_likelihood):
    squared_radii = 400 * np.exp(-np.arange(3000) / 300)
    angles = rng.uniform(0, 2 * np.pi, 3000)
    table = {"a": np.sqrt(squared_radii) * np.cos(angles), "b": np.sqrt(squared_radii) * np.sin(angles)}
    posterior = load_posterior(table | {"logl": -squared_radii / 2} if has_likelihood else table)
    assert [reason.code for reason in posterior.provenance.trust.reasons] == ["weights_missing"]


@pytest.mark.parametrize("form", [np.exp, np.positive], ids=["weights", "log weights"])
def test_normalised_weights_are_known_under_any_name(rng, form):
    points, _, log_weights = perfect_run(rng, 2, 300)
    log_weights -= np.logaddexp.reduce(log_weights)
    posterior = load_posterior({"a": points[:, 0], "b": points[:, 1], "w": form(log_weights)})
    assert (posterior.names, posterior.std) == (["a", "b"], pytest.approx([1, 1], abs=0.15))
    assert "column_role" in [notice.code for notice in posterior.warnings]
