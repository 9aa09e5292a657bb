"""`load_posterior`: its options, and what it does with a posterior that it has loaded before."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy import units

from posterior_skills import AxisSpec, Posterior, SamplePosterior, SkillError, load_posterior, save_posterior
from posterior_skills.io.sources import holds_posterior
from posterior_skills.posterior.origin import Sampling

GAUSSIAN = {
    "kind": "gaussian",
    "axes": [{"name": "a"}, {"name": "b"}],
    "mean": [1, 2],
    "cov": [[4, 1], [1, 9]],
}


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame():
    """Two chains of unit normals, whose first 100 steps come down from far away."""
    a, b = np.random.default_rng(0).standard_normal((2, 2, 2000))
    a[:, :100] += np.linspace(30, 0, 100)
    return pd.DataFrame({"a": a.ravel(), "b": b.ravel(), "chain": np.repeat([0, 1], 2000)})


def refusal(source, **options):
    with pytest.raises(SkillError) as raised:
        load_posterior(source, **options)
    return raised.value.code


def codes(posterior):
    return [notice.code for notice in posterior.warnings]


def test_a_run_loses_its_burn_in_once(frame):
    posterior = load_posterior(frame)
    assert isinstance(posterior, Posterior)
    assert (posterior.trust, posterior.std) == ("ok", pytest.approx([1, 1], abs=0.06))
    assert 100 <= posterior.reading()["burn_in"]["steps"] <= 250
    assert load_posterior(posterior).samples is posterior.samples
    save_posterior(posterior, "saved/posterior.json")
    np.testing.assert_array_equal(load_posterior("saved").samples, posterior.samples)


def test_a_further_cut_adds_to_the_first(frame):
    twice, once = (
        load_posterior(load_posterior(frame, burn_in=150), burn_in=50),
        load_posterior(frame, burn_in=200),
    )
    np.testing.assert_array_equal(twice.samples, once.samples)
    assert twice.reading() == once.reading()
    np.testing.assert_array_equal(twice.whole_run.samples[twice.cut.rows], twice.samples)


def test_no_later_step_improves_a_verdict(frame):
    frame.loc[frame["chain"] == 1, "b"] += 5
    posterior = load_posterior(frame)
    later = [
        posterior.select("a"),
        load_posterior(posterior, burn_in=10),
        load_posterior(frame, parameters=["a"]),
    ]
    assert [each.trust for each in later] == ["unreliable"] * 3


def test_a_document_of_draws_without_a_verdict_gets_one():
    document = {"kind": "samples", "axes": [{"name": "a"}], "samples": [[1], [2], [9]], "weights": [1, 3, 0]}
    posterior = load_posterior(document)
    assert (len(posterior.samples), posterior.mean[0], codes(posterior)) == (2, 1.75, ["low_ess"])
    assert load_posterior(GAUSSIAN).trust is None


def test_a_selection_is_the_marginal():
    marginal = load_posterior(GAUSSIAN, parameters="b")
    assert (marginal.names, marginal.mean.tolist(), marginal.cov.tolist()) == (["b"], [2], [[9]])
    table = {"a": [1.0, 2.5, 4.1], "b": [0.3, 0.1, 0.7], "post": [-1.0, -2.0, -3.0], "weight": [1, 2, 1]}
    assert load_posterior(table, parameters=["b", "a"]).logpost is not None
    assert load_posterior(table, parameters=["b"]).logpost is None


def test_bounds_and_periods_cover_a_whole_vector():
    angles = np.random.default_rng(0).normal(0, 5, (1000, 2)) % 360
    posterior = load_posterior({"phi": angles}, periods={"phi": 360}, bounds={"phi*": (0, 360)})
    assert [(axis.period, axis.bounds) for axis in posterior.axes] == [(360, (0, 360))] * 2
    assert posterior.std == pytest.approx([5, 5], rel=0.15)


def test_given_weights_replace_those_of_any_source():
    Path("c.txt").write_text("1 0 0\n1 0 4\n")
    Path("c.paramnames").write_text("a\n")
    document = {"kind": "samples", "axes": [{"name": "a"}], "samples": [[0], [4]], "weights": [5, 1]}
    for source in (
        "c.txt",
        document,
        {"a": [0.0, 4.0]},
        np.array([0.0, 4.0]),
        [np.zeros((1, 1)), [[4.0]] * np.ones(1)],
    ):
        assert load_posterior(source, weights=[1, 3]).mean[0] == 3
        assert refusal(source, weights=[1, 2, 3]) == "wrong_shape"


def test_new_weights_drop_the_samplers_evidence():
    table = pd.DataFrame({"a": [0.0, 4.0], "weight": [0.5, 0.5]})
    table.attrs = {"sampler": "nautilus", "log_z": -3.0}
    assert (load_posterior(table).log_z, load_posterior(table, weights=[1, 3]).log_z) == (-3, None)


def test_a_delimiter_and_a_format_take_effect():
    Path("odd.txt").write_text("a:b\n1.5:2.5\n3.5:4.5\n")
    assert load_posterior("odd.txt", delimiter=":").mean.tolist() == [2.5, 3.5]
    Path("bare.txt").write_text("0.25 7.5 0\n0.75 8.5 4\n")
    assert load_posterior("bare.txt", format="getdist").mean.tolist() == [3]
    assert len(load_posterior("bare.txt", format="table").names) == 3


def test_columns_can_be_named_for_several_files():
    for number, value in ((1, 0), (2, 4)):
        Path(f"c_{number}.csv").write_text(f"a,w,score\n{value},{value / 2 + 1},-{number}.5\n")
    posterior = load_posterior("c", weights="w", posterior_key="score")
    assert (posterior.names, posterior.mean[0], posterior.logpost.tolist()) == (["a"], 3, [-1.5, -2.5])


@pytest.mark.parametrize(
    ("source", "options"),
    [
        ({"a": [1.0, 2.0]}, {"format": "table"}),
        ({"a": [1.0, 2.0]}, {"delimiter": ","}),
        ("a.npy", {"delimiter": ","}),
        ("c.txt", {"delimiter": ","}),
        ("c.txt", {"posterior_key": "lp"}),
        ("g.json", {"delimiter": ","}),
        ("t.csv", {"delimiter": "::"}),
        (GAUSSIAN, {"loglike_key": "like"}),
        (GAUSSIAN, {"weights": [1, 2]}),
        (GAUSSIAN, {"parameters": []}),
    ],
)
def test_an_option_that_could_have_no_effect_is_refused(source, options):
    np.save("a.npy", np.arange(4.0))
    Path("c.txt").write_text("1 0 0\n1 0 4\n")
    Path("c.paramnames").write_text("a\n")
    Path("g.json").write_text(json.dumps(GAUSSIAN))
    Path("t.csv").write_text("a\n1\n")
    load_posterior(source)
    assert refusal(source, **options) == "invalid_option"


@pytest.mark.parametrize(
    ("source", "code"),
    [
        (3.5, "not_a_table"),
        (None, "not_a_table"),
        ([], "no_files"),
        (np.empty((0, 2)), "no_rows"),
        (np.ones((2, 3, 4, 5, 0)), "no_parameters"),
        ([[1.0, 2.0], [3.0]], "wrong_shape"),
        ({"samples": np.ones((5, 2)), "weights": np.ones(4)}, "wrong_shape"),
        ({"name": ["a", "b"]}, "no_parameters"),
        ({"a": [1.0, 2.0], "post": [np.nan, -np.inf]}, "no_draws"),
        ({"mean": [0, 1], "cov": [[1]]}, "wrong_shape"),
        ([GAUSSIAN, GAUSSIAN], "mixed_inputs"),
        ([np.ones((30, 2)), np.ones((30, 3))], "chains_disagree"),
        ([np.arange(60.0).reshape(30, 2)] * 2, "duplicate_file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_holds_no_posterior_is_refused(source, code):
    assert refusal(source) == code


def test_an_optimisers_points_are_no_posterior():
    Path("best.txt").write_text("#a--x\tpost\n#sampler=maxlike\n#n_varied=1\n4\t-1\n")
    assert refusal("best.txt") == "no_posterior_sample"
    assert codes(load_posterior("best.txt", allow_points=True)) == ["no_posterior_sample"]


def test_what_lies_beside_a_matrix_of_draws_is_mentioned():
    content = {"seed": 0, "observation": [0.5], "samples": [[1.0, 2.0], [3.0, 4.0]], "trace": {"steps": 3}}
    Path("draws.json").write_text(json.dumps(content))
    for source in (content, "draws.json"):
        posterior = load_posterior(source)
        assert (posterior.names, posterior.mean.tolist()) == (["x0", "x1"], [2, 3])
        assert "other_arrays" in codes(posterior)


def test_a_table_may_have_columns_named_as_a_documents_fields():
    assert load_posterior({"mean": [1.0, 3.0], "kind": ["a", "b"], "axes": [2.5, 3.5]}).names == [
        "mean",
        "axes",
    ]


def test_the_callers_arrays_are_not_shared():
    draws = np.asfortranarray(np.random.default_rng(0).standard_normal((500, 2)))
    weights = np.full(500, 0.5)
    for source in (draws, {"samples": draws, "weights": weights}, pd.DataFrame(draws, copy=False)):
        posterior = load_posterior(source)
        assert not np.shares_memory(posterior.samples, draws)
        assert posterior.weights is None or not np.shares_memory(posterior.weights, weights)


RECORDS = {"length": [3.1, 4.2, 3.7], "weight": [3200.0, 4100.0, 3800.0]}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({}, False),
        ({"post": [3, 0, 12]}, False),
        ({"logP": [0.3, 0.5, 0.9]}, False),
        ({"chain": ["a", "b", "a"]}, False),
        ({"post": [-3.2, -1.5, -2.0]}, True),
        ({"log_weight": [-3.2, -1.5, -2.0]}, True),
        ({"stepsize__": [0.1, 0.1, 0.1]}, True),
        ({"chain": [0, 0, 1], "draw": [0, 1, 0]}, True),
    ],
)
def test_only_a_samplers_own_columns_make_a_table_a_posterior(columns, expected):
    table = pd.DataFrame(RECORDS | columns)
    table.to_csv("t.csv", index=False)
    table.to_json("t.jsonl", orient="records", lines=True)
    for source in (table, RECORDS | columns, table.to_dict("records"), "t.csv", "t.jsonl"):
        assert holds_posterior(source) is expected


def test_bare_numbers_are_records_unless_something_says_otherwise():
    counts = np.random.default_rng(0).poisson(3, (50, 1)) + 1 + np.array([0, 0.5, 0.25])
    np.savetxt("feed.txt", counts)
    np.save("feed.npy", counts)
    np.save("chains.npy", counts.reshape(2, 25, 3))
    np.savez("draws.npz", samples=counts)
    assert not any(map(holds_posterior, ["feed.txt", "feed.npy", counts, counts.tolist()]))
    Path("feed.paramnames").write_text("a\n")
    assert all(
        map(holds_posterior, ["feed.txt", "chains.npy", "draws.npz", GAUSSIAN, counts.reshape(2, 25, 3)])
    )


def test_a_document_from_python_may_hold_arrays_and_masks():
    axes = [{"name": "a"}, {"name": "b", "derived": True}]
    samples = np.ma.masked_equal([[1.0, -999], [3, 5]], -999)
    assert load_posterior({"kind": "samples", "axes": axes, "samples": samples}).mean.tolist() == [2, 5]
    assert load_posterior(samples).mean.tolist() == [2, 5]


def test_a_stored_verdict_is_not_taken_at_its_word(frame):
    settled = frame[frame.index % 2000 >= 500]
    document = {
        "kind": "samples",
        "axes": [{"name": "a"}],
        "chain": settled["chain"].to_numpy(),
        "trust": "ok",
    }
    assert load_posterior(document | {"samples": settled[["a"]].to_numpy()}).trust == "ok"
    assert load_posterior(document | {"samples": settled[["a"]].to_numpy(), "ess": 20}).trust == "unreliable"
    apart = settled[["a"]].to_numpy() + 5 * settled[["chain"]].to_numpy()
    assert load_posterior(document | {"samples": apart}).trust == "unreliable"


def test_a_chain_built_by_hand_is_judged_as_one():
    walk = np.random.default_rng(0).standard_normal((2000, 1)).cumsum(axis=0)
    assert (
        load_posterior(SamplePosterior((AxisSpec("a"),), walk, sampling=Sampling.MCMC)).trust == "unreliable"
    )


def test_the_samplers_evidence_is_saved():
    table = pd.DataFrame({"a": [0.0, 4.0], "weight": [0.5, 0.5], "other": [0.1, 0.9]})
    table.attrs = {"sampler": "nautilus", "log_z": -3.0, "log_z_error": 0.1}
    save_posterior(load_posterior(table, weights="weight"), "p.json")
    assert (load_posterior("p.json").log_z, load_posterior("p.json").log_z_error) == (-3, 0.1)
    assert load_posterior(table, weights="other").log_z is None


def test_weights_in_another_order_than_their_frame_are_refused(frame):
    weights = frame["b"].abs().sort_values()
    assert refusal(frame, weights=weights) == refusal({"a": frame["a"], "weight": weights}) == "wrong_shape"


def test_a_list_may_hold_a_dict_or_a_matrix_for_each_chain(frame):
    chains = [rows[["a", "b"]] for _, rows in frame.groupby("chain")]
    dicts = [{name: rows[name].to_numpy() for name in rows} for rows in chains]
    for source in (chains, dicts, (rows.to_numpy() for rows in chains)):
        np.testing.assert_array_equal(load_posterior(source).samples, load_posterior(frame).samples)


def test_each_ensemble_in_a_table_has_walkers_of_its_own():
    step, chain, walker = np.indices((500, 2, 8)).reshape(3, -1)
    x = np.random.default_rng(0).standard_normal(len(step)) + 3 * chain
    posterior = load_posterior({"x": x, "chain": chain, "walker": walker})
    assert (posterior.diagnostics.chains, posterior.trust) == (16, "unreliable")


def test_flags_are_parameters_and_early_gaps_are_no_burn_in():
    x = np.random.default_rng(0).standard_normal(1000)
    posterior = load_posterior(
        {"x": x, "positive": x > 0, "late": np.where(np.arange(1000) < 100, np.nan, x)}
    )
    assert (len(posterior.samples), posterior.mean[1]) == (1000, pytest.approx((x > 0).mean()))


def test_a_matrix_of_quantities_keeps_its_unit():
    draws = np.random.default_rng(0).standard_normal((2, 50, 3)) * units.km
    for source in (draws, draws[0], {"position": draws[0].reshape(-1, 2)}):
        assert {axis.unit for axis in load_posterior(source).axes} == {"km"}
