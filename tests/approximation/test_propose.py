"""Rounds: what ``propose`` writes, and the fits that follow it."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from posterior_skills import fit_posterior, propose_simulations, sample_posterior
from posterior_skills.approximation.operations import FIT, PROPOSE
from posterior_skills.contract.selftest import call
from posterior_skills.errors import InputError

N, NOISE = 2000, 0.01
OPTIONS = {"steps": 250, "sample_count": 2000}
PRIOR = {"kind": "uniform", "low": -1, "high": 1}
SEEN = [0.25]


def simulate(theta, rng):
    """Two narrow modes in the first parameter, and nothing about the second."""
    return rng.normal(theta[:, :1] ** 2, NOISE)


def fit(theta, x, observation, prior=None, **description):
    return fit_posterior({"theta": theta, "x": x, **description}, observation, prior=prior, **OPTIONS)


def codes(answer):
    return [warning.code for warning in answer.warnings]


@pytest.fixture(scope="module")
def first():
    rng = np.random.default_rng(1)
    theta = rng.uniform(-1, 1, (2 * N, 2))
    x = simulate(theta, rng)
    return theta, x, fit_posterior({"theta": theta, "x": x, "names": ["a", "b"]}, SEEN, prior=PRIOR)


@pytest.fixture(scope="module")
def second(first):
    proposed = propose_simulations(first[2], SEEN, N)
    x = simulate(proposed.theta, np.random.default_rng(2))
    return proposed, x, fit(proposed.theta, x, SEEN, proposed.prior)


def assert_exact(fitted):
    draws = fitted.posterior.samples
    assert (draws[:, 0] > 0).mean() == pytest.approx(0.5, abs=0.1)
    assert stats.kstest(np.abs(draws[:, 0]), stats.norm(0.5, NOISE).cdf).statistic < 0.1
    assert stats.kstest(draws[:, 1], stats.uniform(-1, 2).cdf).statistic < 0.1
    assert fitted.trust.verdict == "ok"
    assert [(axis.name, axis.bounds, axis.prior_dominated) for axis in fitted.posterior.axes] == [
        ("a", (-1, 1), False),
        ("b", (-1, 1), True),
    ]


def test_the_region_holds_both_modes_and_not_what_lies_between(second):
    proposed, _, fitted = second
    assert np.quantile(np.abs(proposed.theta[:, 0]), 0.05) > 0.25
    assert proposed.result["posterior_share"] > 0.99
    assert 0.05 < proposed.result["prior_share"] < 0.5
    assert "little_gain" not in codes(proposed)
    assert codes(fitted) == []
    assert_exact(fitted)


def test_a_third_round_takes_all_earlier_simulations(first, second, rng):
    proposed = propose_simulations(second[2], SEEN, N, margin=10)
    theta = np.vstack([first[0], second[0].theta, proposed.theta])
    fitted = fit(theta, np.vstack([first[1], second[1], simulate(proposed.theta, rng)]), SEEN, proposed.prior)
    assert (proposed.result["round"], codes(proposed), codes(fitted)) == (
        3,
        ["little_gain"],
        ["outside_region"],
    )
    assert_exact(fitted)


def test_an_observation_at_the_edge_of_the_region_is_not_ok(second):
    edge = np.abs(second[0].theta[:, 0]).max()
    inside, outside = sample_posterior(second[2], [[0.255], [edge**2]], 1000)
    assert inside.trust.verdict == "ok"
    assert "cut_by_region" in [reason.code for reason in outside.trust.reasons]


def test_the_priors_own_bound_is_no_cut(first, rng):
    proposed = propose_simulations(first[2], [0.99], N)
    assert "cut_by_region" not in codes(
        fit(proposed.theta, simulate(proposed.theta, rng), [0.99], proposed.prior)
    )


def test_an_unreliable_fit_is_reported_and_marks_the_next_one(first, rng):
    untrained = fit_posterior({"theta": first[0], "x": first[1]}, SEEN, steps=0, sample_count=1)
    proposed = propose_simulations(untrained, SEEN, 600)
    assert (proposed.result["trust"], "not_trained" in proposed.prior["doubts"]) == ("unreliable", True)
    assert "untrusted_region" in codes(
        fit(proposed.theta, simulate(proposed.theta, rng), SEEN, proposed.prior)
    )


def test_simulations_that_do_not_follow_the_round_are_reweighted_and_flagged(second, rng):
    proposed, x, _ = second
    kept = (proposed.theta[:, 0] > 0) | (rng.random(N) < 0.3)
    fitted = fit(proposed.theta[kept], x[kept], SEEN, proposed.prior)
    assert "prior_mismatch" in codes(fitted)
    assert (fitted.posterior.samples[:, 0] > 0).mean() == pytest.approx(0.5, abs=0.13)


def test_a_round_follows_a_thin_ridge_under_a_learned_prior(rng):
    """The prior is a ring, and the data give the sum of the parameters."""
    angle, radius = rng.uniform(0, 2 * np.pi, N), rng.normal(1, 0.15, N)
    theta = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    proposed = propose_simulations(fit(theta, rng.normal(theta.sum(axis=1), NOISE), [0]), [0], N)
    assert np.abs(proposed.theta.sum(axis=1)).max() < 20 * NOISE
    fitted = fit(proposed.theta, rng.normal(proposed.theta.sum(axis=1), NOISE), [0], proposed.prior)
    radii = np.hypot(*fitted.posterior.samples.T)
    assert [np.median(radii), stats.iqr(radii)] == pytest.approx([0.98, 0.2], abs=0.08)
    assert fitted.trust.verdict == "ok"


def test_a_round_crosses_a_seam_and_keeps_values_exact(rng):
    def run(theta):
        return rng.normal(
            np.column_stack([np.cos(theta[:, 0]), np.sin(theta[:, 0]), theta[:, 1:]]), [0.02, 0.02, 1, 0.5]
        )

    theta = np.column_stack(
        [rng.uniform(0, 2 * np.pi, N), rng.integers(100, size=N), rng.normal(size=N) * (rng.random(N) < 0.5)]
    )
    seen, prior = (
        [1, 0, 40, 1],
        [{"kind": "periodic", "period": 2 * np.pi}, {"kind": "discrete", "low": 0, "high": 99}, {}],
    )
    proposed = propose_simulations(fit(theta, run(theta), seen, prior), seen, 2 * N)
    angle = proposed.result["parameters"][0]
    assert angle["high"] < 1 < 5 < angle["low"]
    fitted = fit(proposed.theta, run(proposed.theta), seen, proposed.prior)
    draws = fitted.posterior.samples
    assert [
        (draws[:, 0] > np.pi).mean(),
        (draws[:, 1] == 40).mean(),
        (draws[:, 2] == 0).mean(),
    ] == pytest.approx([0.5, 0.4, 0.31], abs=0.12)
    assert fitted.posterior.std[0] == pytest.approx(0.02, rel=0.2)
    assert fitted.trust.verdict == "ok"


@pytest.fixture
def run(first, tmp_path):
    call(
        FIT,
        simulations={"theta": first[0], "x": first[1]},
        observation=SEEN,
        steps=60,
        sample_count=1,
        out=tmp_path / "fit",
    )
    call(PROPOSE, model=tmp_path / "fit", observation=SEEN, count=1000, out=tmp_path / "next")
    return tmp_path / "next"


def test_an_honest_run_and_its_fit_pass_their_checks_and_other_thetas_do_not(run, failures, rng):
    theta = np.load(run / "theta.npy")
    pairs, out = {"theta": theta, "x": simulate(theta, rng)}, run.with_name("again")
    call(
        FIT,
        simulations=pairs,
        observation=SEEN,
        prior=run / "prior.json",
        steps=20,
        sample_count=500,
        out=out,
    )
    assert (failures(PROPOSE, run), failures(FIT, out)) == ([], [])
    np.save(run / "theta.npy", np.abs(theta))
    assert "theta" in failures(PROPOSE, run)
    np.save(run / "theta.npy", 5 * theta)
    assert "region" in failures(PROPOSE, run)


def test_the_command_gives_the_functions_thetas_and_prior(run, cli):
    cli("propose", run.with_name("fit"), "--observation", SEEN, "--count", 7, "--out", "few")
    proposed = propose_simulations(run.with_name("fit"), SEEN, 7)
    np.testing.assert_array_equal(np.load("few/theta.npy"), proposed.theta)
    assert json.loads(Path("few/prior.json").read_text(encoding="utf-8")) == proposed.prior


@pytest.mark.parametrize(
    ("change", "options", "code", "words"),
    [
        ({"arrays": "AAAA"}, {}, "invalid_prior", "damaged"),
        ({"axes": [{"name": "a"}, {"name": "b"}]}, {}, "invalid_prior", "do not agree"),
        ({}, {"names": ["b", "a"]}, "prior_mismatch", "the round is for"),
        ({}, {"theta": np.zeros((N, 2))}, "prior_mismatch", "Only 0 of"),
    ],
)
def test_a_round_that_does_not_suit_the_simulations_is_refused(change, options, code, words, second):
    proposed, x, _ = second
    with pytest.raises(InputError, match=words) as caught:
        fit_posterior({"theta": proposed.theta, "x": x} | options, SEEN, prior=proposed.prior | change)
    assert caught.value.code == code


def test_the_affine_model_has_no_rounds(second):
    pairs = {"theta": second[0].theta, "x": second[1]}
    with pytest.raises(InputError, match="affine"):
        fit_posterior(pairs, SEEN, prior=second[0].prior, model="affine")
    with pytest.raises(InputError, match="affine"):
        propose_simulations(fit_posterior(pairs, SEEN, model="affine"), SEEN)
