"""Columns are known by what they hold: counters, everyday words, and the bookkeeping of samplers."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from posterior_skills import SkillError, load_posterior

SIZE = 2000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def series(rng, size=SIZE, correlation=0.3):
    noise = rng.normal(size=size + 500) * np.sqrt(1 - correlation**2)
    return lfilter([1], [1, -correlation], noise)[500:]


def codes(posterior):
    return [notice.code for notice in posterior.warnings]


def refusal(source, **options):
    with pytest.raises(SkillError) as caught:
        load_posterior(source, **options)
    return caught.value


@pytest.mark.parametrize(
    "counter",
    [
        np.arange(SIZE),
        np.arange(SIZE) * 500 + 10_000,
        np.maximum(np.arange(SIZE) * 100, 1),
        np.arange(SIZE)[::-1],
        np.arange(SIZE) * 0.25,
        np.cumsum(np.arange(SIZE) % 7 + 1),
    ],
)
@pytest.mark.parametrize("correlation", [0.3, 0.99])
def test_a_counter_of_any_name_is_no_parameter_and_no_grid(counter, correlation, rng):
    a = series(rng, correlation=correlation)
    posterior = load_posterior({"n": counter, "lnprob": -(a**2) / 2, "a": a}, burn_in=0)
    assert (posterior.names, posterior.weights, posterior.sampling) == (["a"], None, "mcmc")
    assert "column_role" in codes(posterior)


def test_a_counter_beside_a_nested_run_is_no_grid_axis(rng):
    radius = np.exp(-np.arange(SIZE) / 200) * 10
    a, weights = radius * rng.choice([-1, 1], SIZE), radius * np.exp(-(radius**2) / 2)
    assert load_posterior({"it": np.arange(SIZE), "a": a, "weight": weights}).names == ["a"]


@pytest.mark.parametrize(
    ("header", "stride"),
    [("[ID: 12345]\nGen\tLnL\tLnPr", 500), ("# BEAST\nstate\tjoint\tprior", 1000)],
)
def test_the_logs_of_phylogenetic_samplers(header, stride, rng, tmp_path):
    a = series(rng)
    rows = np.column_stack([np.arange(SIZE) * stride, -490 - a**2 / 2, -10 + series(rng) / 10, 1 + a / 10])
    np.savetxt(tmp_path / "run.p", rows, "%.8g", "\t", header=f"{header}\trate", comments="")
    posterior = load_posterior(tmp_path / "run.p", burn_in=0)
    assert (posterior.names, posterior.weights, posterior.logpost) == (["rate"], None, None)
    assert posterior.std[0] == pytest.approx(a.std() / 10)


def test_a_grid_of_whole_numbers_stays_a_grid(rng):
    k = np.arange(100.0)
    post = -(((k - 40) / 5) ** 2) / 2
    i, j = (axis.ravel() for axis in np.meshgrid(k, k[:60]))
    plane = -(((i - 40) / 5) ** 2 + ((j - 30) / 4) ** 2) / 2
    for table in (
        {"k": k, "post": post},
        {"k": k, "root": np.sqrt(k), "post": post},
        {"k": k, "rough": np.sin(k**2), "post": post},
        {"k": k, "is_high": k > 50, "weight": np.exp(post)},
        {"k": k, "root": np.sqrt(k), "weight": np.exp(post)},
        {"k": i, "j": j, "sum": i + j, "post": plane},
        {"k": i, "x": j / 10, "post": plane + rng.normal(0, 1e-3, len(i))},
        {"n": np.arange(len(i)), "k": i, "j": j, "post": plane},
    ):
        posterior = load_posterior(table)
        assert (posterior.names[0], posterior.mean[0]) == ("k", pytest.approx(40, abs=0.01))


@pytest.mark.parametrize("name", ["k", "step"])
def test_a_discrete_parameter_is_no_counter(name, rng):
    walk = np.cumsum(rng.choice([-1, 0, 1], SIZE))
    for values in (rng.integers(0, 100, SIZE), rng.poisson(500, SIZE), walk):
        assert load_posterior({name: values, "a": series(rng)}).names == [name, "a"]


def test_a_measured_weight_is_a_parameter(rng):
    height = rng.normal(170, 8, SIZE)
    weight = 70 * np.exp(0.04 * (height - 170) + 0.1 * rng.normal(size=SIZE))
    for values in (weight, weight.round()):
        posterior = load_posterior({"height": height, "weight": values}, burn_in=0)
        assert posterior.mean == pytest.approx([height.mean(), values.mean()])
        assert "column_role" in codes(posterior)


def test_what_may_be_a_weight_or_a_parameter_is_doubted_until_it_is_declared(rng):
    a = series(rng)
    table = {"a": a, "weight": 0.4 + 0.05 * a + 0.01 * series(rng)}
    assert "ambiguous_column" in codes(load_posterior(table))
    for role, names in (("weight", ["a"]), ("parameter", ["a", "weight"])):
        declared = load_posterior(table, column_roles={"weight": role})
        assert declared.names == names
        assert not {"ambiguous_column", "column_role"} & set(codes(declared))
    assert load_posterior(table | {"lp__": -(a**2)}).names == ["a", "weight"]


def test_a_samplers_weights_are_reported_but_not_doubted(rng):
    a = rng.normal(size=SIZE)
    ratios = np.exp(0.3 * a - 0.045)
    for weights in (ratios, ratios / ratios.sum(), 1e9 * np.exp(-2 * a**2), rng.geometric(0.3, SIZE)):
        posterior = load_posterior({"a": a, "weight": weights})
        assert posterior.names == ["a"]
        assert "column_role" in codes(posterior)
        assert "ambiguous_column" not in codes(posterior)


@pytest.mark.parametrize("name", ["chain", "prior", "walker", "energy", "logz", "state", "diverging"])
def test_a_word_that_its_column_does_not_bear_out_is_a_parameter(name, rng):
    assert load_posterior({"a": series(rng), name: series(rng)}).names == ["a", name]


def test_two_columns_for_one_role_must_agree(rng):
    a, weights = rng.normal(size=SIZE), rng.exponential(size=SIZE)
    table = {"a": a, "weight": weights, "importance_weight": weights[::-1]}
    assert refusal(table).code == "ambiguous_weights"
    assert load_posterior(table | {"importance_weight": 3 * weights}).names == ["a"]
    assert load_posterior(table, column_roles="weight=parameter").names == ["a", "weight"]
    chains = np.arange(SIZE) % 2
    assert refusal({"a": a, "chain": chains, "chain_id": np.sort(chains)}).code == "duplicate_column"
    densities = load_posterior({"a": a, "log_post": -(a**2) / 2, "log_prob": -(a**2)})
    assert any("log_prob" in notice.message for notice in densities.notices)


def test_columns_that_marked_names_push_out_are_mentioned(rng):
    table = {"halo--mass": series(rng), "radius": series(rng)}
    assert "unmarked_columns" in codes(load_posterior(table))
    declared = load_posterior(table, column_roles="radius=parameter")
    assert (declared.names, "unmarked_columns" in codes(declared)) == (list(table), False)


def test_roles_are_declared_in_one_text(rng):
    table = {"weight": series(rng), "w": rng.exponential(size=SIZE), "run": np.arange(SIZE) % 4}
    table |= {"Z[1,2]": series(rng)}
    posterior = load_posterior(table, column_roles="weight=parameter, w=weight,run=chain,Z[1,2]=ignore")
    assert (posterior.names, posterior.origin.weighting, posterior.chain.max()) == (["weight"], "w", 3)
    for roles in ("w", "w=heavy", "w=weight,w=chain", "w=weight,run=weight", ""):
        assert refusal(table, column_roles=roles).code == "invalid_option"
    assert refusal(table, column_roles="v=weight").code == "missing_column"
    assert refusal(posterior, column_roles="w=weight").code == "invalid_option"


BOOKKEEPING = {
    "numerical_error": "iteration chain n_steps is_accept acceptance_rate log_density hamiltonian_energy "
    "tree_depth step_size nom_step_size",
    "divergent__": "iter__ chain__ lp__ accept_stat__ stepsize__ energy__",
    "diverging": "draw chain lp energy tree_depth n_steps step_size acceptance_rate perf_counter_diff",
    "divergent": ".iteration .chain",
}


def sampler_table(flag, rng):
    step, chain, *statistics = BOOKKEEPING[flag].split()
    table = {
        step: np.arange(SIZE) % 500,
        chain: np.arange(SIZE) // 500,
        "a": series(rng),
        flag: np.zeros(SIZE),
    }
    return pd.DataFrame(table | {name: rng.uniform(size=SIZE) for name in statistics})


@pytest.mark.parametrize("flag", BOOKKEEPING)
def test_a_samplers_statistics_are_no_parameters(flag, rng):
    table = sampler_table(flag, rng)
    posterior = load_posterior(table)
    assert (posterior.names, posterior.chain.max(), posterior.logpost) == (["a"], 3, None)
    assert not {"divergences", "stuck_chain", "approximate_draws", "fixed_parameters"} & set(codes(posterior))
    table.loc[7, flag] = 1
    assert "divergences" in codes(load_posterior(table))


def test_the_statistics_in_a_table_count_against_it(rng):
    table = sampler_table("divergent__", rng)
    assert "stuck_chain" in codes(load_posterior(table.assign(lp__=-3.0, accept_stat__=0.0)))
    assert "fixed_parameters" in codes(load_posterior(table.assign(lp__=0.0)))
    for name in ("log_g__", "lp_approx__"):
        assert "approximate_draws" in codes(load_posterior(table.assign(**{name: series(rng)})))


@pytest.mark.parametrize(("row", "cell"), [(0, ""), (5, ""), (0, "NA"), (5, "NA")])
def test_a_flag_with_a_missing_value_is_still_a_parameter(rng, row, cell, tmp_path):
    x = series(rng)
    flag = np.where(x > 0, "TRUE", "FALSE")
    flag[row] = cell
    pd.DataFrame({"x": x, "flag": flag}).to_csv(tmp_path / "draws.csv", index=False)
    posterior = load_posterior(tmp_path / "draws.csv", burn_in=0)
    assert posterior.names == ["x", "flag"]
    assert posterior.mean[1] == pytest.approx(np.delete(x > 0, row).mean())


def test_a_parameter_named_log_vol_does_not_make_a_nested_run_of_a_chain(rng):
    chain = {"mu": series(rng, correlation=0.998), "log_vol": series(rng)}
    for others in ({}, {"weight": rng.integers(1, 4, SIZE)}, {"loglike": -(chain["mu"] ** 2) / 2}):
        posterior = load_posterior(chain | others)
        assert (posterior.names, posterior.trust) == (["mu", "log_vol"], "unreliable")


def test_a_table_of_warm_up_alone_is_refused_as_that(rng):
    x = series(rng)
    assert refusal({"x": x, "lnprob": -(x**2) / 2, "warmup": np.ones(SIZE)}).code == "no_rows"


def test_a_doubt_about_walkers_does_not_replace_one_about_weights(rng):
    x, step = series(rng), rng.permutation(np.arange(SIZE) // 8)
    posterior = load_posterior({"x": x, "weight": 3 + np.tanh(x), "iteration": step})
    assert {"ambiguous_column", "no_walkers"} <= set(codes(posterior))


def test_chi2_beside_chi1_is_a_spin_and_otherwise_is_reported():
    first, second = np.random.default_rng(0).uniform(0, 1, (2, 2000))
    assert load_posterior({"chi1": first, "chi2": second}).names == ["chi1", "chi2"]
    posterior = load_posterior({"mass": first, "chi2": second})
    assert (posterior.names, [notice.code for notice in posterior.warnings]) == (["mass"], ["column_role"])
