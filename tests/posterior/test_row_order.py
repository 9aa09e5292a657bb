"""The order of a table's rows is tested: a run gets the same verdict however it was flattened."""

import numpy as np
import pytest
from processes import autoregressive

from posterior_skills import load_posterior, summarize_results


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def codes(posterior):
    return {notice.code for notice in posterior.warnings}


def ensemble(rng, walkers, steps, memory):
    """(steps, walkers, 2)."""
    return autoregressive(rng, (2, walkers, steps), memory).transpose(2, 1, 0)


FLATTENINGS = {
    "by step": lambda draws: draws.reshape(-1, 2),
    "by walker": lambda draws: draws.swapaxes(0, 1).reshape(-1, 2),
    "as a document": lambda draws: {
        "kind": "samples",
        "axes": [{"name": "a"}, {"name": "b"}],
        "samples": draws.reshape(-1, 2),
    },
    "with equal weights": lambda draws: {
        "samples": draws.reshape(-1, 2),
        "weights": np.full(draws.size // 2, 0.1),
    },
}


@pytest.mark.parametrize("flatten", FLATTENINGS)
@pytest.mark.parametrize(
    ("walkers", "steps", "is_short"), [(32, 300, True), (400, 60, True), (24, 6000, False)]
)
def test_flattened_walkers_are_judged_as_walkers(rng, flatten, walkers, steps, is_short):
    draws = ensemble(rng, walkers, steps, 0.95)
    flat, whole = load_posterior(FLATTENINGS[flatten](draws), burn_in=0), load_posterior(draws, burn_in=0)
    assert (flat.sampling, flat.diagnostics.chains, "walkers_found" in codes(flat)) == (
        "ensemble",
        walkers,
        True,
    )
    assert (flat.trust, flat.ess) == (whole.trust, pytest.approx(whole.ess))
    assert ("ensemble_too_short" in codes(flat), flat.trust == "ok") == (is_short, not is_short)


@pytest.mark.parametrize("flatten", ["by step", "by walker"])
def test_each_flattened_walker_loses_its_own_transient(rng, flatten):
    draws = ensemble(rng, 50, 1000, 0.8)
    draws += 6 * np.exp(-np.arange(1000) / 20)[:, None, None]
    posterior = load_posterior(FLATTENINGS[flatten](draws))
    assert (posterior.mean, posterior.std) == (
        pytest.approx([0, 0], abs=0.07),
        pytest.approx([1, 1], abs=0.05),
    )


def test_each_file_of_a_run_may_be_a_flattened_ensemble(rng):
    runs = [ensemble(rng, 20, 300, 0.9).reshape(-1, 2) for _ in range(2)]
    assert load_posterior(runs).diagnostics.chains == 40


def test_the_steps_of_a_stack_are_the_axis_along_which_draws_are_alike(rng):
    posterior = load_posterior(ensemble(rng, 200, 100, 0.9))
    assert (posterior.diagnostics.chains, "ensemble_too_short" in codes(posterior)) == (200, True)


@pytest.mark.parametrize("memory", [-0.7, 0, 0.5, 0.99])
def test_one_chain_stays_one_chain(rng, memory):
    posterior = load_posterior(autoregressive(rng, (3, 7200), memory).T)
    assert (posterior.diagnostics.chains, "walkers_found" in codes(posterior)) == (1, False)


def test_a_chain_that_repeats_rows_at_regular_steps_stays_one_chain(rng):
    posterior = load_posterior(np.repeat(rng.standard_normal((3000, 2)), 2, axis=0))
    assert (posterior.diagnostics.chains, posterior.trust) == (1, "ok")


def test_weights_do_not_switch_off_the_test_for_dependence(rng):
    x = rng.standard_normal(4000)
    apart = {"x": x + 6 * (np.arange(4000) >= 3000)}
    for weights in (summarize_results(apart, burn_in=0).weights, rng.uniform(0.5, 1.5, 4000)):
        assert "not_converged" in codes(load_posterior(apart, weights=weights, burn_in=0))
        independent = load_posterior({"x": x}, weights=weights)
        assert (independent.sampling, independent.trust) == ("independent", "ok")


def test_a_reweighted_chain_whose_start_has_no_weight_is_no_nested_run(rng):
    x, y = autoregressive(rng, (2, 3000), 0.995)
    weights = np.where(np.arange(3000) < 100, 1e-9, rng.uniform(0.5, 1.5, 3000))
    assert load_posterior({"x": x, "y": y, "log_weight": np.log(weights)}).trust == "unreliable"


def by_likelihood(draws):
    loglike = -np.square(draws).sum(axis=1) / 2
    order = np.argsort(loglike)
    return {"samples": draws[order], "log_likelihood": loglike[order]}


def test_rows_sorted_by_likelihood_are_no_bad_chain(rng):
    draws = rng.standard_normal((800, 3))
    posterior = load_posterior(by_likelihood(draws))
    assert (posterior.trust, posterior.ess, codes(posterior)) == ("ok", 800, {"sorted_rows"})
    assert posterior.mean == pytest.approx(draws.mean(axis=0))


def test_a_sorted_markov_chain_cannot_be_judged(rng):
    posterior = load_posterior(by_likelihood(np.repeat(rng.standard_normal((1500, 3)), 3, axis=0)))
    assert (posterior.trust, codes(posterior)) == ("doubtful", {"order_lost"})


def test_an_optimisers_path_is_no_sample(rng):
    path = np.cumprod(rng.uniform(0.99, 1, (1000, 2)), axis=0) * [3, -2]
    assert load_posterior(by_likelihood(path)).trust == "unreliable"


@pytest.mark.parametrize(("points", "verdict"), [(20, "unreliable"), (200, "doubtful"), (3000, "ok")])
@pytest.mark.parametrize("width", [1, 3])
def test_resampling_adds_no_information(rng, points, verdict, width):
    posterior = load_posterior(rng.standard_normal((points, width))[rng.integers(points, size=5000)])
    assert (posterior.trust, posterior.ess < points) == (verdict, True)
    assert posterior.diagnostics.mcse_mean[0] > posterior.std[0] / np.sqrt(points)


def test_discrete_and_rounded_draws_repeat_by_nature(rng):
    for draws in (rng.poisson(2, (4000, 2)), rng.standard_normal((4000, 1)).round(1)):
        assert load_posterior(draws).ess > 2500


def test_rows_in_order_of_density_need_no_column_of_it(rng):
    for draws, log_density in (
        (normal := rng.standard_normal((1500, 3)), -np.square(normal).sum(axis=1)),
        (exponential := rng.exponential(size=(1500, 3)), -exponential.sum(axis=1)),
    ):
        in_shells = np.argsort(log_density + rng.normal(0, 0.3, 1500))
        posterior = load_posterior(draws[in_shells])
        assert (posterior.trust, posterior.ess, "sorted_rows" in codes(posterior)) == ("ok", 1500, True)


@pytest.mark.parametrize(
    ("shift", "width"),
    [
        (10 * np.geomspace(1, 0.01, 3000), 1),
        (0, np.geomspace(1, 1e-4, 3000)),
        (0, np.repeat([5, 1], [2000, 1000])),
    ],
    ids=["a long transient", "an optimiser's population", "two temperatures"],
)
def test_other_rows_that_close_in_are_not_taken_for_sorted(rng, shift, width):
    posterior = load_posterior((shift + width * rng.standard_normal((2, 3000))).T, burn_in=0)
    assert "not_converged" in codes(posterior)


@pytest.mark.parametrize("position", range(10))
def test_every_column_is_tested(rng, position):
    draws = rng.standard_normal((1000, 4, 10))
    draws[:, 0, position] += 3
    assert load_posterior(draws.reshape(-1, 10)).trust == "unreliable"
    draws = rng.standard_normal((4000, 10))
    draws[:, position] = autoregressive(rng, (4000,), 0.998)
    assert load_posterior(draws, weights=rng.uniform(0.9, 1, 4000)).trust == "unreliable"


def test_a_running_time_does_not_hide_a_weighted_chain(rng):
    table = {"x": autoregressive(rng, (4000,), 0.998), "elapsed": rng.random(4000).cumsum()}
    assert load_posterior(table, weights=rng.uniform(0.9, 1, 4000)).trust == "unreliable"


def test_weighted_draws_may_be_sorted_by_a_parameter(rng):
    x = np.sort(rng.standard_normal(4000))
    table = {"x": x, "y": x + 0.3 * rng.standard_normal(4000)}
    assert load_posterior(table, weights=rng.uniform(0.9, 1, 4000)).trust == "ok"


@pytest.mark.parametrize("keep", [lambda rng, x: rng.random(len(x)) < 0.95, lambda rng, x: x[:, 0] > -1.5])
def test_walkers_with_rows_removed_are_not_ok(rng, keep):
    flat = ensemble(rng, 32, 1500, 0.97).reshape(-1, 2)
    assert "hidden_walkers" in codes(load_posterior(flat[keep(rng, flat)]))


@pytest.mark.parametrize("lengths", [(6000, 6000), (8000, 5000, 6500)])
def test_each_of_a_few_concatenated_chains_loses_its_transient(rng, lengths):
    chains = [autoregressive(rng, (2, size), 0.7) + 50 * 0.9 ** np.arange(size) for size in lengths]
    posterior = load_posterior(np.concatenate(chains, axis=1).T)
    assert (posterior.diagnostics.chains, posterior.trust) == (len(lengths), "ok")
    assert posterior.std == pytest.approx([1, 1], abs=0.06)


def test_a_point_mass_is_not_resampling(rng):
    posterior = load_posterior({"m": (rng.random(4000) < 0.7) * rng.lognormal(size=4000)})
    assert (posterior.trust, posterior.ess > 2500) == ("ok", True)
