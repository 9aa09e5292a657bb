"""`join`, from the command line."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from posterior_skills import load_posterior
from posterior_skills.io.documents import read_posterior

ONSET = {"kind": "gaussian", "axes": [{"name": "onset"}], "mean": [7], "cov": [[4]]}


def test_joining_sorted_weighted_draws_adds_no_correlation(cli, document, rng):
    x = np.sort(rng.uniform(size=6000))
    blocks = (
        document("a.json", ["a"], x, weights=x),
        document("b.json", ["b"], np.sort(rng.normal(size=3000))),
    )
    result = cli("join", *blocks, "--out", "one").result
    joined = read_posterior("one/posterior.json")
    assert abs(np.corrcoef(joined.samples.T)[0, 1]) < 4.5 / np.sqrt(6000)
    assert result["axes"][0]["mean"] == pytest.approx(np.average(x, weights=x), abs=0.005)
    assert result["effective_sample_size"] == 3000
    for name, seed, same in (("two", 0, True), ("three", 1, False)):
        cli("join", *blocks, "--seed", seed, "--out", name)
        assert np.array_equal(read_posterior(f"{name}/posterior.json").samples, joined.samples) == same


def test_joining_a_gaussian_to_draws_keeps_both_exactly(cli, document, rng):
    x, weights = rng.normal(size=2000), rng.uniform(size=2000)
    cov = [[4, 1], [1, 1]]
    draws = document("a.json", ["a"], x, weights=weights, logpost=stats.norm.logpdf(x))
    cli("join", document("g.json", ["b", "c"], mean=[5, 6], cov=cov), draws, "--out", "joined")
    joined = read_posterior("joined/posterior.json")
    assert np.array_equal(joined.samples[:, 2], x)
    moments = np.cov(joined.samples.T, aweights=joined.weights, ddof=0)
    assert np.allclose(moments[:2], np.c_[cov, [0, 0]], atol=1e-12)
    expected = stats.multivariate_normal([5, 6], cov).logpdf(joined.samples[:, :2]) + stats.norm.logpdf(x)
    assert np.allclose(joined.logpost, expected)


def test_a_log_normal_block_is_drawn_as_one(cli, document):
    document("g.json", [{"name": "a", "space": "log"}], mean=[0], cov=[[1]])
    cli(
        "adapt",
        "g.json",
        "--to",
        [{"name": "a"}],
        "--transformation-model",
        "joint_log_normal",
        "--out",
        "linear",
    )
    cli("join", "linear", "--sample-count", 5000, "--out", "drawn")
    drawn = read_posterior("drawn/posterior.json")
    assert stats.kstest(drawn.samples[:, 0], stats.lognorm(1).cdf).statistic < 2.2 / np.sqrt(5000)
    assert np.allclose(drawn.logpost, stats.lognorm(1).logpdf(drawn.samples[:, 0]))


def test_more_rows_do_not_raise_the_effective_size(cli, document, rng):
    result = cli("join", document("a.json", ["a"], rng.normal(size=30)), "--sample-count", 9000).result
    assert (result["effective_sample_size"], result["trust"]) == (30, "unreliable")


def test_doubt_and_lineage_are_passed_on(cli, document):
    document("p.json", ["a", "b"], mean=[0, 0], cov=np.eye(2), trust="doubtful")
    for name in "ab":
        reply = cli("adapt", "p.json", "--to", [{"name": name}], "--out", name)
        assert (reply.result["trust"], reply.warning_codes) == ("doubtful", ["untrusted_input"])
    assert cli("join", "a", "b").error["code"] == "shared_lineage"
    assert "shared_lineage" in cli("join", "a", "b", "--assume-independent").warning_codes
    assert cli("join", "a", document("q.json", ["z"], mean=[0], cov=[[1]])).result["trust"] == "doubtful"


def test_an_edited_log_normal_document_is_refused(cli, document):
    document("g.json", [{"name": "a", "space": "log"}], mean=[0], cov=[[1]])
    cli(
        "adapt",
        "g.json",
        "--to",
        [{"name": "a"}],
        "--transformation-model",
        "joint_log_normal",
        "--out",
        "linear",
    )
    Path("edited.json").write_text(
        json.dumps(json.loads(Path("linear/posterior.json").read_text()) | {"mean": [3]})
    )
    assert cli("join", "edited.json").error["code"] == "inconsistent_link"


def test_one_quantity_in_two_blocks_is_pointed_out(cli, document):
    document("chain.json", ["cosmo--omega", "cosmo--h0"], mean=[0.3, 68], cov=np.eye(2))
    local = document("local.json", ["H0"], mean=[73], cov=[[1]])
    cli("adapt", "chain.json", "--to", [{"name": "cosmo--omega"}], "--out", "dropped")
    for block in ("chain.json", "dropped"):
        assert cli("join", block, local).warning_codes == ["possibly_same_quantity"]
    assert cli("join", "chain.json", document("other.json", ["age"], mean=[1], cov=[[1]])).warning_codes == []


@pytest.mark.parametrize(
    ("rows", "count", "trust", "reasons"),
    [(500, 500, "ok", 0), (500, 300, "doubtful", 1), (300, 5000, "doubtful", 1), (300, 200, "doubtful", 1)],
)
def test_a_small_size_is_a_reason_once(cli, document, rng, rows, count, trust, reasons):
    reply = cli("join", document("a.json", ["a"], rng.normal(size=rows)), ONSET, "--sample-count", count)
    assert (reply.result["trust"], reply.warning_codes) == (trust, ["low_ess"] * reasons)
    assert reply.result["effective_sample_size"] == min(rows, count)


def test_a_grid_has_the_verdict_of_its_summary(cli, grid, document, rng):
    draws = document("d.json", ["d"], rng.normal(size=1000))
    assert cli("summarize", grid("a")).result["trust"] == "ok"
    for others in ([], [grid("b")], [draws], [ONSET], [ONSET, "--sample-count", 1000]):
        assert cli("join", "a.json", *others, "--out", "joined").result["trust"] == "ok"
        assert cli("summarize", "joined").result["trust"] == "ok"
    cut_off = grid("c", lambda x: np.exp(-x * x / 20))
    assert "grid_cut_off" in cli("join", cut_off, ONSET).warning_codes


def test_a_resampled_grid_is_limited_by_the_draws_taken(cli, grid):
    reply = cli("join", grid("a"), "--sample-count", 100)
    assert (reply.result["effective_sample_size"], reply.warning_codes) == (100, ["low_ess"])


def test_a_small_grid_beside_a_gaussian_is_resampled(cli, grid):
    reply = cli("join", grid("a"), ONSET, "--out", "joined")
    assert (reply.result["trust"], reply.result["n_samples"], reply.warning_codes) == ("ok", 10_000, [])
    joined = load_posterior("joined")
    assert joined.trust == "ok"
    np.testing.assert_allclose([joined.mean[1], *joined.cov[1]], [7, 0, 4], atol=1e-9)
    assert stats.kstest(joined.samples[:, 1], stats.norm(7, 2).cdf).statistic < 2.2 / np.sqrt(10_000)
    np.testing.assert_allclose([joined.mean[0], joined.std[0]], [0, 1], atol=4 / np.sqrt(10_000))


def test_a_grid_alone_or_with_many_cells_keeps_its_rows(cli, grid, document):
    assert cli("join", grid("a")).result["n_samples"] == 81
    nodes = np.linspace(-5, 5, 2001)
    fine = document("fine.json", ["a"], nodes, weights=stats.norm.pdf(nodes), sampling="grid")
    result = cli("join", fine, ONSET, "--out", "joined").result
    assert (result["n_samples"], result["trust"], load_posterior("joined").trust) == (2001, "ok", "ok")


def test_parameters_are_chosen_among_all_the_blocks(cli, document):
    first = document("a.json", ["m--a", "chi2"], mean=[1, 2], cov=np.eye(2))
    second = document("b.json", ["z[0]", "z[1]", "chi2"], mean=[3, 4, 5], cov=np.eye(3))
    reply = cli("join", first, second, "--parameters", "z,a")
    assert [(axis["name"], axis["mean"]) for axis in reply.result["axes"]] == [
        ("z[0]", 3),
        ("z[1]", 4),
        ("m--a", 1),
    ]
    assert reply.warning_codes == []
    assert cli("join", first, second, "--parameters", "z").warning_codes == ["unused_input"]
    assert cli("join", first, second, "--parameters", "chi2").error["code"] == "duplicate_axis"
    assert cli("join", first, second, "--parameters", "w").error["code"] == "missing_parameter"


def test_a_burn_in_is_cut_from_the_blocks_that_can_have_one(cli, document, rng):
    chain = document("c.json", ["a"], rng.normal(size=1000), chain=np.zeros(1000))
    assert cli("join", chain, ONSET, "--burn-in", 100).result["n_samples"] == 900
    assert cli("join", ONSET, "--burn-in", 100).error["code"] == "burn_in_not_applicable"


def test_too_large_a_result_is_refused(cli, document, monkeypatch):
    wide = document("g.json", [f"a{index}" for index in range(101)], mean=np.zeros(101), cov=np.eye(101))
    assert cli("join", wide, "--sample-count", 10**7).error["code"] == "too_large"
    monkeypatch.setattr("posterior_skills.composition.join.gaussian.MAX_AXES", 101)
    assert cli("join", wide).result
    assert cli("join", wide, ONSET).error["code"] == "too_large"


def test_missing_values_do_not_spoil_a_gaussian_s_moments(cli, document, rng):
    samples = rng.normal(size=(1000, 2))
    samples[3, 1] = np.nan
    axes = cli("join", document("a.json", ["a", {"name": "b", "derived": True}], samples), ONSET).result[
        "axes"
    ]
    assert (axes[2]["mean"], axes[2]["std"]) == pytest.approx((7, 2))
