"""`adapt` and `join` on draws, from the command line."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import special, stats

from posterior_skills.io.documents import read_posterior


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def document(name, axes, samples=None, **fields):
    axes = [{"name": axis} if isinstance(axis, str) else axis for axis in axes]
    body = (
        {"kind": "gaussian"}
        if samples is None
        else {"kind": "samples", "samples": np.reshape(samples, (-1, len(axes)))}
    )
    Path(name).write_text(json.dumps({"axes": axes, **body, **fields}, default=np.ndarray.tolist))
    return name


@pytest.mark.parametrize(
    ("space", "transform", "density"),
    [
        ("log", np.log, lambda u: stats.beta(2, 3).logpdf(np.exp(u)) + u),
        ("log10", np.log10, lambda u: stats.beta(2, 3).logpdf(10**u) + np.log(10**u * np.log(10))),
        (
            "logit",
            special.logit,
            lambda u: stats.beta(2, 3).logpdf(special.expit(u)) + stats.logistic.logpdf(u),
        ),
    ],
)
def test_draws_are_transformed_with_their_jacobian_and_come_back(cli, rng, space, transform, density):
    x, weights = rng.beta(2, 3, 500), rng.uniform(size=500)
    document(
        "p.json", [{"name": "a", "bounds": [0, 1]}], x, weights=weights, logpost=stats.beta(2, 3).logpdf(x)
    )
    receipt = cli("adapt", "p.json", "--to", [{"name": "a", "space": space}], "--out", "there").result[
        "receipts"
    ][0]
    there = read_posterior("there/posterior.json")
    assert np.allclose(there.samples[:, 0], transform(x))
    assert np.allclose(there.logpost, density(there.samples[:, 0]))
    assert np.array_equal(there.weights, weights)
    assert 0 < receipt["approximation_error"] < 1e-14
    cli("adapt", "there", "--to", [{"name": "a"}], "--out", "back")
    back = read_posterior("back/posterior.json")
    assert np.allclose(back.logpost, stats.beta(2, 3).logpdf(x))
    assert back.axes[0].bounds == (0, 1)
    assert [receipt["operation"] for receipt in back.provenance.receipts] == ["adapt", "adapt"]


def test_logpost_goes_with_a_sampled_axis_but_not_with_a_derived_one(cli, rng):
    document(
        "p.json", ["a", "b", {"name": "c", "derived": True}], rng.uniform(1, 2, (9, 3)), logpost=np.zeros(9)
    )
    cli("adapt", "p.json", "--to", [{"name": "a"}], "--out", "one")
    assert read_posterior("one/posterior.json").logpost is None
    for name, more in {"two": [], "three": [{"name": "c", "space": "log"}]}.items():
        cli("adapt", "p.json", "--to", [{"name": "b"}, {"name": "a"}, *more], "--out", name)
        assert np.array_equal(read_posterior(f"{name}/posterior.json").logpost, np.zeros(9))


@pytest.mark.parametrize(
    ("old", "new", "value", "code"),
    [
        ("linear", "log", -1, "outside_space"),
        ("linear", "log10", 0, "outside_space"),
        ("linear", "logit", 1, "outside_space"),
        ("log", "linear", 800, "overflow"),
        ("log", "linear", -800, "underflow"),
    ],
)
def test_a_draw_that_the_space_cannot_hold_is_named(cli, old, new, value, code):
    target = ("--to", [{"name": "a", "space": new}])
    error = cli("adapt", document("p.json", [{"name": "a", "space": old}], [0.5, value]), *target).error
    assert (error["code"], "Draw 1 of 'a'" in error["message"]) == (code, True)
    weightless = document("w.json", [{"name": "a", "space": old}], [0.5, value], weights=[1, 0])
    assert cli("adapt", weightless, *target).result["n_samples"] == 1


def test_a_chain_is_declared_renamed_and_converted(cli, rng):
    logs = rng.normal(10, 0.1, 1000)
    np.savetxt(
        "chain.txt",
        np.c_[logs, -50 * (logs - 10) ** 2],
        delimiter="\t",
        header="g--log10_mass\tpost",
        comments="#",
    )
    target = ("--to", [{"name": "mass", "unit": "kg"}])
    missing = cli("adapt", "chain.txt", *target).error
    assert "'mass' is near 'g--log10_mass'" in missing["message"]
    assert "join" in missing["hint"]
    rename = ("--rename", "g--log10_mass=mass")
    assert "--source" in cli("adapt", "chain.txt", *target, *rename).error["hint"]
    for name in ("mass", "g--log10_mass"):
        source = ("--source", [{"name": name, "unit": "Msun", "space": "log10"}])
        result = cli("adapt", "chain.txt", *target, *rename, *source, "--convert-units").result
        assert result["axes"][0]["mean"] == pytest.approx(np.mean(10**logs) * 1.98841e30, rel=1e-6)
        assert [receipt["operation"] for receipt in result["receipts"]] == ["read", "declare", "adapt"]


def test_a_declaration_cannot_relabel_a_known_unit(cli):
    document("p.json", [{"name": "a", "unit": "kg"}], [1, 2])
    assert (
        cli("adapt", "p.json", "--source", [{"name": "a", "unit": "g"}]).error["code"]
        == "conflicting_declaration"
    )


def test_reducing_to_a_gaussian_measures_the_loss(cli, rng):
    document("p.json", ["a"], rng.lognormal(size=5000))
    skewed = cli("adapt", "p.json", "--to-gaussian").result
    assert skewed["trust"] == "unreliable"
    assert skewed["receipts"][-1]["approximation_error"] > 0.2
    logged = cli("adapt", "p.json", "--to-gaussian", "--to", [{"name": "a", "space": "log"}]).result
    assert (logged["kind"], logged["trust"]) == ("gaussian", "ok")
    assert logged["cov"][0][0] == pytest.approx(1, abs=0.06)


def test_reducing_sees_a_shape_that_no_axis_shows(cli, rng):
    a = rng.standard_normal(4000)
    result = cli(
        "adapt", document("x.json", ["a", "b"], np.c_[a, a * rng.choice([-1, 1], 4000)]), "--to-gaussian"
    ).result
    assert max(entry["distance"] for entry in result["receipts"][-1]["axis_distances"]) < 0.03
    assert result["trust"] != "ok"


def test_joining_sorted_weighted_draws_adds_no_correlation(cli, rng):
    x = np.sort(rng.uniform(size=6000))
    blocks = (
        document("a.json", ["a"], x, weights=x),
        document("b.json", ["b"], np.sort(rng.normal(size=3000))),
    )
    result = cli("join", *blocks, "--out", "one").result
    joined = read_posterior("one/posterior.json")
    assert abs(np.corrcoef(joined.samples.T)[0, 1]) < 0.05
    assert result["axes"][0]["mean"] == pytest.approx(np.average(x, weights=x), abs=0.005)
    assert result["effective_sample_size"] == 3000
    for name, seed, same in (("two", 0, True), ("three", 1, False)):
        cli("join", *blocks, "--seed", seed, "--out", name)
        assert np.array_equal(read_posterior(f"{name}/posterior.json").samples, joined.samples) == same


def test_joining_a_gaussian_to_draws_keeps_both_exactly(cli, rng):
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


def test_a_log_normal_block_is_drawn_as_one(cli):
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
    assert stats.kstest(drawn.samples[:, 0], stats.lognorm(1).cdf).statistic < 0.02
    assert np.allclose(drawn.logpost, stats.lognorm(1).logpdf(drawn.samples[:, 0]))


def test_more_rows_do_not_raise_the_effective_size(cli, rng):
    result = cli("join", document("a.json", ["a"], rng.normal(size=30)), "--sample-count", 9000).result
    assert (result["effective_sample_size"], result["trust"]) == (30, "unreliable")


def test_doubt_and_lineage_are_passed_on(cli):
    document("p.json", ["a", "b"], mean=[0, 0], cov=np.eye(2), trust="doubtful")
    for name in "ab":
        reply = cli("adapt", "p.json", "--to", [{"name": name}], "--out", name)
        assert (reply.result["trust"], reply.warning_codes) == ("doubtful", ["untrusted_input"])
    assert cli("join", "a", "b").error["code"] == "shared_lineage"
    assert "shared_lineage" in cli("join", "a", "b", "--assume-independent").warning_codes
    assert cli("join", "a", document("q.json", ["z"], mean=[0], cov=[[1]])).result["trust"] == "doubtful"


def test_an_edited_log_normal_document_is_refused(cli):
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


def test_one_quantity_in_two_blocks_is_pointed_out(cli):
    document("chain.json", ["cosmo--omega", "cosmo--h0"], mean=[0.3, 68], cov=np.eye(2))
    local = document("local.json", ["H0"], mean=[73], cov=[[1]])
    cli("adapt", "chain.json", "--to", [{"name": "cosmo--omega"}], "--out", "dropped")
    for block in ("chain.json", "dropped"):
        assert cli("join", block, local).warning_codes == ["possibly_same_quantity"]
    assert cli("join", "chain.json", document("other.json", ["age"], mean=[1], cov=[[1]])).warning_codes == []
