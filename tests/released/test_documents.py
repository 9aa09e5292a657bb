"""Posterior documents that 0.1.0 wrote are read with nothing lost."""

import json
from pathlib import Path

import numpy as np
import pytest

from posterior_skills import (
    SchematizedPosterior,
    as_mixture,
    fit_affine_posterior,
    mixture_to_json,
    summarize_results_file,
)

ANSWERS = json.loads((Path(__file__).parent / "v0_1_0" / "answers.json").read_text(encoding="utf-8"))
ARRAYS = ("mean", "cov", "samples", "weights", "logpost", "chain")
VERDICTS = ("ok", "doubtful", "unreliable")
# A later step may add to these.
HISTORY = {"schema_version", "receipts", "trust", "trust_reasons"}
EXTRA = {"kind": "gaussian", "axes": [{"name": "extra"}], "mean": [7.0], "cov": [[4.0]]}

pytestmark = pytest.mark.usefixtures("stored")
each_document = pytest.mark.parametrize("path", ANSWERS["documents"])


def read_json(path):
    return json.loads(Path(path).read_text(encoding="utf-8"))


def read_document(path):
    """A document with its arrays loaded, and its weights summing to one."""
    document = read_json(path)
    for key in document.keys() & ARRAYS:
        value = document[key]
        document[key] = (
            np.load(Path(path).parent / value["file"]) if isinstance(value, dict) else np.array(value, float)
        )
    if "weights" in document:
        document["weights"] = document["weights"] / document["weights"].sum()
    return document


def moments(document):
    """The mean and the standard deviation of each axis of a document of draws."""
    samples, weights = document["samples"], document.get("weights")
    mean = np.average(samples, axis=0, weights=weights)
    return mean, np.sqrt(np.average((samples - mean) ** 2, axis=0, weights=weights))


def assert_kept(old, new, where=""):
    """Every value of `old` is in `new`, which may have gained fields."""
    if isinstance(old, dict):
        assert old.keys() <= new.keys(), where
        for key in old:
            assert_kept(old[key], new[key], f"{where}.{key}")
    elif isinstance(old, list):
        assert len(new) == len(old), where
        for index, pair in enumerate(zip(old, new, strict=True)):
            assert_kept(*pair, f"{where}[{index}]")
    elif isinstance(old, float | np.ndarray):
        np.testing.assert_allclose(new, old, rtol=1e-7, atol=1e-10, err_msg=where)
    else:
        assert new == old, where


def assert_history_kept(old, new):
    receipts = old.get("receipts", [])
    assert new["receipts"][: len(receipts)] == receipts
    assert set(old.get("lineage", [])) <= set(new["lineage"])
    if "trust" in old:
        assert VERDICTS.index(new["trust"]) >= VERDICTS.index(old["trust"])
    assert all(reason in new["trust_reasons"] for reason in old.get("trust_reasons", []))


@each_document
def test_a_summary_gives_the_same_figures(cli, path):
    assert_kept(ANSWERS["documents"][path], cli("summarize", path, "--burn-in", 0, "--full").result)


@each_document
def test_adapting_to_its_own_axes_changes_nothing(cli, path):
    old = read_document(path)
    axes = [{key: axis[key] for key in axis.keys() & {"name", "unit", "space"}} for axis in old["axes"]]
    assert cli("adapt", path, "--to", {"axes": axes}, "--out", "adapted").result
    new = read_document("adapted/posterior.json")
    assert_history_kept(old, new)
    assert_kept({key: old[key] for key in old.keys() - HISTORY}, new)


@each_document
def test_joining_leaves_the_block_as_it_was(cli, path):
    old = read_document(path)
    assert cli("join", path, EXTRA, "--out", "joined").result
    new = read_document("joined/posterior.json")
    assert_history_kept(old, new)
    assert_kept([*old["axes"], *EXTRA["axes"]], new["axes"])
    if old["kind"] == "gaussian":
        assert_kept(old["mean"], new["mean"][:-1])
        assert_kept(old["cov"], new["cov"][:-1, :-1])
    elif old.get("sampling") == "grid":  # A small one is resampled.
        mean, std = moments(old)
        new_mean, new_std = moments(new)
        tolerance = 4 * std / np.sqrt(len(new["samples"]))  # Four standard errors of a mean.
        assert (np.abs(new_mean[:-1] - mean) <= tolerance).all()
        assert (np.abs(new_std[:-1] - std) <= tolerance).all()
        np.testing.assert_allclose([new_mean[-1], new_std[-1]], [7, 2])
    else:
        assert_kept(old["samples"], new["samples"][:, :-1])
        assert_kept(old.get("weights"), new.get("weights"))


@pytest.mark.parametrize("source", ["inputs/nested.json", "runs/adapt_nested", "inputs/gaussian.json"])
def test_a_stored_lineage_still_names_its_source(cli, source):
    name = read_json(source if source.endswith(".json") else f"{source}/posterior.json")["axes"][0]["name"]
    assert cli("adapt", source, "--rename", f"{name}=other", "--to-gaussian", "--out", "renamed").result
    kept = {
        key: value
        for key, value in read_json("renamed/posterior.json")["axes"][0].items()
        if key in ("name", "unit")
    }
    assert cli("adapt", "renamed", "--to", {"axes": [kept]}, "--out", "one").result
    assert cli("join", "runs/join_mixed", "one").error["code"] == "shared_lineage"


def test_a_saved_log_normal_keeps_its_exact_interval():
    interval = SchematizedPosterior.load("python/posterior.json").credible_interval(0.9)
    np.testing.assert_allclose(interval, ANSWERS["python"]["interval_90"], rtol=1e-9)


def test_a_saved_mixture_is_read_and_written_again():
    old = read_json("python/mixture.json")
    assert_kept(old, json.loads(json.dumps(mixture_to_json(as_mixture(old)), default=np.ndarray.tolist)))


def test_a_saved_summary_has_no_field_that_is_gone():
    summarize_results_file("inputs/chain").write_json("summary.json")
    assert read_json("python/summary.json").keys() <= read_json("summary.json").keys()


def test_the_affine_fit_of_the_python_api_repeats():
    old = read_json("python/affine.json")
    assert_kept(
        old, fit_affine_posterior(read_json("inputs/affine_pairs.json"), [0, 1, 0], 0.05, 120, 20, 0.1, 4)
    )
