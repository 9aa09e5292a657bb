"""Posteriors and plain tables as records."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from posterior_skills import add_to_stream, init_stream, load_posterior
from posterior_skills.errors import SkillError

QUICK = ("--landmarks", 40, "--max-its", 10, "--components", 1)


def model_moments(state="s"):
    fields = json.loads(Path(state, "generations/0/model.json").read_text())["fields"]
    return {field["name"]: (field["means"][0], field["variances"][0] ** 0.5) for field in fields}


def weighted_draws(seed=0, count=6000):
    """Draws of width 3, with weights that make them a standard normal in `a`."""
    rng = np.random.default_rng(seed)
    a = rng.normal(scale=3, size=count)
    return pd.DataFrame({"a": a, "b": rng.normal(size=count), "weight": np.exp(-(a**2) / 2 + a**2 / 18)})


def chain(seed=0, count=3000):
    """A standard normal, after 300 rows that come in from far away."""
    draws = np.random.default_rng(seed).normal(size=(count, 2))
    draws[:300] += np.linspace(40, 0, 300)[:, None]
    post = -(draws**2).sum(axis=1) / 2
    return pd.DataFrame({"cosmo--a": draws[:, 0], "cosmo--b": draws[:, 1], "post": post, "stepsize__": 0.1})


def test_a_chain_loses_its_burn_in_and_its_bookkeeping_in_every_operation(cli):
    chain().to_csv("chain.csv", index=False)
    chain(1).to_csv("more.csv", index=False)
    kept = len(load_posterior("more.csv").samples)
    assert 1000 < kept < 2750
    replies = {
        "init": cli(
            "hvis", "init", "chain.csv", "--reference", "more.csv", "--state", "s", *QUICK, "--out", "init"
        ),
        "add": cli("hvis", "add", "more.csv", "--state", "s", "--out", "add"),
        "extend": cli("hvis", "extend", "more.csv", "--state", "s"),
    }
    assert list(model_moments()) == ["cosmo--a", "cosmo--b"]
    assert model_moments()["cosmo--a"] == pytest.approx((0, 1), abs=0.12)
    assert replies["init"].result["n_reference"] == replies["add"].result["n_seen"] == kept
    assert (replies["extend"].result["n_added"], replies["add"].result["drifted"]) == (kept, False)
    replies["refresh"] = cli("hvis", "refresh", "--reference", "more.csv", "--state", "s")
    assert replies["refresh"].result["n_reference"] == kept
    for reply in replies.values():
        assert "posterior_records" in reply.warning_codes
        assert "input_trust" in reply.result
    for run in "init", "add":
        assert cli("validate", run, "--root", ".").result["level"] == "replayed"


@pytest.mark.parametrize(
    ("options", "width", "codes"),
    [
        ((), 3, {"weights_not_applied"}),
        (("--carry", "weight"), 3, {"weights_not_applied"}),
        (("--numeric", "weight"), 3, set()),
        (("--read-as", "records"), 3, set()),
        (("--read-as", "posterior"), 1, {"posterior_records", "resampled_records", "column_role"}),
    ],
)
def test_a_column_called_weight_weighs_the_rows_only_if_the_user_says_so(cli, options, width, codes):
    weighted_draws().to_csv("draws.csv", index=False)
    reply = cli("hvis", "init", "draws.csv", "--state", "s", *QUICK, *options)
    assert set(reply.warning_codes) == codes
    assert model_moments()["a"][1] == pytest.approx(width, rel=0.07)
    assert ("weight" in model_moments()) == (width == 3 and "--carry" not in options)
    assert reply.result.get("input_trust") == ("ok" if width == 1 else None)


def test_a_batch_whose_weights_go_unused_says_so(cli):
    weighted_draws().to_csv("draws.csv", index=False)
    weighted_draws(1).to_csv("more.csv", index=False)
    cli("hvis", "init", "draws.csv", "--state", "s", *QUICK, "--read-as", "posterior")
    declared = cli("hvis", "add", "more.csv", "--state", "s", "--read-as", "posterior", "--out", "run")
    assert abs(declared.result["drift_score"]) < 0.4
    assert "weights_not_applied" not in declared.warning_codes
    assert weighted_draws(1)["a"][pd.read_csv("run/placements.csv")["draw"]].std() == pytest.approx(
        1, abs=0.07
    )
    undeclared = cli("hvis", "add", "more.csv", "--state", "s")
    assert (undeclared.result["drifted"], "weights_not_applied" in undeclared.warning_codes) == (True, True)


def test_a_feed_that_models_its_weights_is_not_asked_again(cli):
    weighted_draws(count=300).to_csv("penguins.csv", index=False)
    cli("hvis", "init", "penguins.csv", "--state", "s", *QUICK)
    assert cli("hvis", "add", "penguins.csv", "--state", "s").warning_codes == []


def test_a_stream_that_models_a_chains_bookkeeping_goes_on_with_its_rows(cli):
    chain().to_csv("chain.csv", index=False)
    cli("hvis", "init", "chain.csv", "--state", "s", *QUICK, "--read-as", "records")
    reply = cli("hvis", "add", "chain.csv", "--state", "s")
    assert (reply.result["n_seen"], "input_trust" in reply.result) == (3000, False)
    assert "read_as_records" in reply.warning_codes
    refused = cli("hvis", "add", "chain.csv", "--state", "s", "--read-as", "posterior")
    assert refused.error["code"] == "missing_column"


@pytest.mark.parametrize(
    ("extra", "count", "codes"),
    [
        ({}, 600, {"posterior_records"}),
        ({"weights": [1, 2] * 300}, 540, {"posterior_records", "resampled_records"}),
        ({"trust": "unreliable"}, 600, {"posterior_records", "untrusted_input"}),
        ({"kind": "gaussian", "mean": [0, 0], "cov": [[1, 0], [0, 1]]}, 2000, {"drawn_records"}),
    ],
)
def test_a_posterior_document_streams_and_passes_its_verdict_on(cli, extra, count, codes):
    # Both names would be taken for bookkeeping in a plain table.
    document = {
        "schema_version": 1,
        "kind": "samples",
        "axes": [{"name": "index"}, {"name": "target"}],
        **extra,
    }
    if "mean" not in extra:
        document["samples"] = np.random.default_rng(0).normal(size=(600, 2)).tolist()
    Path("p.json").write_text(json.dumps(document))
    started = cli("hvis", "init", "p.json", "--state", "s", *QUICK)
    added = cli("hvis", "add", "p.json", "--state", "s")
    assert (started.result["n_records"], added.result["n_seen"]) == (count, count)
    for reply in started, added:
        assert set(reply.warning_codes) == codes
        assert (reply.result.get("input_trust") == "unreliable") == ("trust" in extra)


def test_the_reasons_for_a_bad_verdict_reach_the_reply(cli):
    chain(count=1500).to_csv("chain.csv", index=False)
    cli("hvis", "init", "chain.csv", "--state", "s", *QUICK)
    chain(1).tail(30).to_csv("short.csv", index=False)
    reply = cli("hvis", "add", "short.csv", "--state", "s")
    assert reply.result["input_trust"] == "unreliable"
    assert {"untrusted_input", "low_ess"} <= set(reply.warning_codes)


@pytest.mark.parametrize(
    ("options", "modelled"),
    [
        ({"columns": "theta"}, ["theta[0]", "theta[1]"]),
        ({"columns": ["theta*", "tau"]}, ["theta[0]", "theta[1]", "thetas", "sfh--tau"]),
        ({"columns": "theta*", "carry": "theta"}, ["thetas"]),
        ({"carry": ["the*", "bill_length"]}, ["sfh--tau"]),
    ],
)
def test_options_select_columns_as_every_operation_does(tmp_path, options, modelled):
    names = ["theta[0]", "theta[1]", "thetas", "sfh--tau", "Bill Length"]
    table = dict(zip(names, np.random.default_rng(0).normal(size=(5, 60)), strict=True))
    assert list(init_stream(table, tmp_path, max_its=1, **options).fields) == modelled


def test_a_name_that_selects_nothing_is_refused(tmp_path, mixed):
    with pytest.raises(SkillError, match="'sise'") as refusal:
        init_stream(mixed(50, 0), tmp_path, columns="sise")
    assert refusal.value.code == "missing_parameter"


@pytest.mark.parametrize(
    ("first", "second", "by_position"),
    [
        (["mass", "age"], None, True),
        (["mass", "age"], ["theta_0", "theta_1"], True),
        (None, ["mass", "age"], True),
        (None, None, False),
        (["sfh--mass", "sfh--age"], ["mass", "age"], False),
    ],
)
def test_columns_without_names_match_by_position(tmp_path, first, second, by_position):
    records = np.random.default_rng(0).normal([0, 50], size=(300, 2))
    init_stream(pd.DataFrame(records, columns=first), tmp_path, landmarks=20, max_its=1)
    added = add_to_stream(pd.DataFrame(records, columns=second), tmp_path)
    assert added.n_novel < 15
    assert ("matched_by_position" in [notice.code for notice in added.warnings]) == by_position
    if by_position:
        wider = pd.DataFrame(records[:, [0, 1, 1]], columns=second and [*second, "theta_2"])
        with pytest.raises(SkillError, match="3 values each, for 2 columns"):
            add_to_stream(wider, tmp_path)


def test_masked_cells_of_a_file_are_missing(cli):
    from astropy.table import MaskedColumn, Table

    values = np.random.default_rng(0).normal(size=300)
    hidden = np.arange(300) % 3 == 0
    counts = MaskedColumn(np.where(hidden, -999, 10 + np.arange(300) % 7), mask=hidden, fill_value=-999)
    Table({"a": values, "n": counts}).write("masked.fits")
    cli("hvis", "init", "masked.fits", "--state", "s", "--numeric", "n", *QUICK)
    assert model_moments()["n"] == pytest.approx((13, 2), abs=0.1)


def test_a_key_that_no_json_record_has_is_missing_and_reported(hvis):
    Path("whole.jsonl").write_text('{"size": 1.5, "hits": 2}\n{"size": 0.5, "colour": "red"}\n')
    Path("short.jsonl").write_text('{"size": 1.5, "hits": 2}\n{"size": 0.5, "color": "red"}\n')
    assert "absent_field" not in hvis("add", "whole.jsonl").warning_codes
    assert "absent_field" in hvis("add", "short.jsonl").warning_codes


def test_columns_that_are_no_data_are_carried_each_with_its_reason(tmp_path):
    rng, rows = np.random.default_rng(0), np.arange(60)
    table = {
        "size": rng.normal(size=60),
        "sensorId": rng.normal(size=60),
        "blank": np.full(60, np.nan),
        "note": [f"note {row}" for row in rows],
        "tick": 0.5 * rows,
        "lifetime": rng.normal(size=60),
    }
    started = init_stream(pd.DataFrame(table, pd.Index(rng.normal(size=60), name="key")), tmp_path, max_its=1)
    assert list(started.fields) == ["size", "lifetime"]
    assert list(started.carried) == ["key", "sensorId", "blank", "note", "tick"]
    assert len(set(started.carried.values())) == 5


def test_nested_samples_in_order_of_likelihood_do_not_drift_from_themselves(cli):
    draws = np.random.default_rng(0).normal(size=(600, 2))
    draws = draws[np.argsort(-(draws**2).sum(axis=1))]
    document = {"schema_version": 1, "kind": "samples", "axes": [{"name": "a"}, {"name": "b"}]}
    for sampling, order in ("nested", "independent"), ("unstated", "dependent"):
        stated = {"sampling": sampling} if sampling == "nested" else {}
        Path("p.json").write_text(json.dumps(document | {"samples": draws.tolist()} | stated))
        cli("hvis", "init", "p.json", "--state", sampling, *QUICK)
        added = cli("hvis", "add", "p.json", "--state", sampling).result
        assert (added["n_seen"], added["drifted"], added["dependence"]["order"]) == (600, False, order)


def test_a_posterior_with_all_its_weight_in_one_draw_is_refused_as_such(tmp_path):
    draws = weighted_draws(count=100).assign(weight=[1e9] + [1] * 99)
    with pytest.raises(SkillError, match="effective size of only 1"):
        init_stream(draws, tmp_path, read_as="posterior")


def test_an_id_that_mixes_numbers_and_words_can_be_carried(cli):
    frame = weighted_draws(count=50)[["a", "b"]].assign(code=[*range(49), "spare"])
    frame.to_csv("feed.csv", index=False)
    assert cli("hvis", "init", "feed.csv", "--state", "s", *QUICK).error["code"] == "not_numeric"
    assert (
        cli("hvis", "init", "feed.csv", "--state", "s", "--carry", "code", *QUICK).result["n_records"] == 50
    )
    assert cli("hvis", "add", "feed.csv", "--state", "s").result["n_seen"] == 50
    assert add_to_stream(frame, "s").carried.columns["code"][-1] == "spare"
