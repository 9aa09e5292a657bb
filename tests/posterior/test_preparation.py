"""Burn-in, and the diagnostics of weighted and unequal chains, on processes whose answers are known."""

import numpy as np
import pytest
from processes import autoregressive

from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.origin import Origin, Sampling
from posterior_skills.posterior.preparation import prepare
from posterior_skills.posterior.samples import SamplePosterior


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def run_of(chains, sampling=Sampling.MCMC, weights=None, logpost=None, **origin):
    x = np.concatenate(chains)
    chain = np.repeat(np.arange(len(chains)), [len(each) for each in chains]) if sampling.is_markov else None
    logpost = -(x**2) / 2 if logpost is None else logpost
    return SamplePosterior(
        (AxisSpec("x"),),
        x[:, None],
        weights,
        logpost,
        chain,
        sampling,
        origin=Origin(format="table", **origin),
    )


def codes(draws):
    return [reason.code for reason in draws.provenance.trust.reasons]


def test_a_given_burn_in_is_cut_from_each_chain():
    draws = prepare(run_of([[100.0, 1, 2, 3]] * 2), burn_in=1)
    assert (draws.mean[0], draws.cut.burn_in) == (2, ("given", 1, 2))


def test_the_callers_fraction_wins_over_the_files():
    draws = prepare(run_of([np.arange(10.0)], adaptation_rows=(3,)), burn_in=0.6)
    assert (len(draws.samples), draws.cut.burn_in) == (4, ("given", 6, 6))
    assert prepare(run_of([np.arange(10.0)], adaptation_rows=(3,))).cut.burn_in.steps == 3


@pytest.mark.parametrize("kind", [Sampling.NESTED, Sampling.GRID, Sampling.PRIOR])
def test_a_run_without_a_start_has_no_burn_in(rng, kind):
    run = run_of([autoregressive(rng, (500,), 0.9, start=50)], kind)
    assert len(prepare(run).samples) == 500
    with pytest.raises(ValueError, match="burn-in of 10 was asked for, but this is"):
        prepare(run, burn_in=10)


@pytest.mark.parametrize("burn_in", [-1, 1.5, 4, True, "half", float("nan")])
def test_a_senseless_burn_in_is_refused(burn_in):
    with pytest.raises(ValueError, match="burn-in"):
        prepare(run_of([[1.0, 2, 3, 4]]), burn_in)


def test_automatic_burn_in_removes_a_transient(rng):
    chains = autoregressive(rng, (4, 5000), 0.9, start=[200, -300, 40, 0])
    draws = prepare(run_of(chains))
    assert 50 < draws.cut.burn_in.steps < 400
    assert (draws.std[0], draws.trust) == (pytest.approx(1, abs=0.05), "ok")
    assert prepare(run_of(chains, warmed_up=True)).cut.burn_in.mode == "none"


def test_automatic_burn_in_leaves_an_equilibrium_alone(rng):
    cuts = [prepare(run_of(autoregressive(rng, (4, 2000), 0.7))).cut.burn_in.steps for _ in range(30)]
    assert np.count_nonzero(cuts) <= 1


def test_a_sorted_table_is_not_cut_and_not_trusted(rng):
    draws = prepare(run_of([np.sort(rng.standard_normal(2000))]))
    assert (len(draws.samples), draws.trust) == (2000, "unreliable")


def test_an_ensemble_started_as_a_ball_is_left_to_spread(rng):
    draws = prepare(
        run_of(autoregressive(rng, (40, 2500), 0.9, start=rng.normal(0, 1e-4, 40)), Sampling.ENSEMBLE)
    )
    assert draws.cut.burn_in.steps >= 10
    assert draws.trust == "ok"


def test_many_walkers_do_not_make_up_for_a_short_run(rng):
    draws = prepare(run_of(autoregressive(rng, (200, 300), 0.85), Sampling.ENSEMBLE))
    assert (codes(draws), draws.diagnostics.ess > 400) == (["ensemble_too_short"], True)


def test_one_stranded_walker_is_found(rng):
    walkers = autoregressive(rng, (150, 1000), 0.5)
    walkers[17] += 30
    draws = prepare(run_of(walkers, Sampling.ENSEMBLE))
    assert draws.trust == "unreliable"
    assert "17" in draws.provenance.trust.reasons[0].message


def test_multiplicities_are_expanded_for_the_diagnostics(rng):
    x, counts = autoregressive(rng, (2000,), 0.5), rng.geometric(0.3, 2000)
    expanded = prepare(run_of([np.repeat(x, counts)]), burn_in=0).diagnostics
    for weights in (counts * 1.0, counts / counts.sum()):
        compact = prepare(run_of([x], weights=weights), burn_in=0).diagnostics
        assert np.allclose([compact.rhat, compact.ess_bulk], [expanded.rhat, expanded.ess_bulk])


def test_importance_weights_lower_a_chains_size(rng):
    draws = prepare(run_of(rng.standard_normal((2, 1000)), weights=rng.lognormal(0, 3, 2000)))
    assert draws.diagnostics.ess <= draws.diagnostics.kish_ess * 1.2 < 200


def test_the_error_of_a_weighted_mean_is_its_scatter(rng):
    runs = [
        prepare(run_of([x], Sampling.INDEPENDENT, weights=np.exp(x)))
        for x in rng.standard_normal((300, 2000))
    ]
    errors = [draws.diagnostics.mcse_mean[0] for draws in runs]
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(
        np.std([draws.mean[0] for draws in runs]), rel=0.2
    )


def test_chains_of_unequal_length_are_all_examined(rng):
    long = np.concatenate([rng.standard_normal(3000), rng.normal(4, 1, 3000)])
    assert prepare(run_of([long, rng.standard_normal(1000)]), burn_in=0).trust == "unreliable"
    assert codes(prepare(run_of([rng.standard_normal(4000), rng.standard_normal(5)]))) == ["short_chain"]


def test_rows_of_zero_probability_are_dropped_and_counted():
    draws = prepare(run_of([[1.0, 50, 3]], logpost=np.array([0, -np.inf, 0])))
    assert (draws.mean[0], [notice.code for notice in draws.notices]) == (2, ["rows_dropped"])


def test_draws_that_are_no_chain_gain_nothing_by_adjacent_repeats(rng):
    rows = np.repeat(rng.standard_normal(30), 100)
    assert prepare(run_of([rows], Sampling.NESTED)).ess == pytest.approx(30)
