"""`fit` and `sample` as callers see them: files, traces, refusals, and the checks of past runs."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from posterior_skills.approximation.api.model import draw
from posterior_skills.approximation.checks import claims
from posterior_skills.approximation.checks import fit as fit_checks
from posterior_skills.approximation.operations import FIT, SAMPLE
from posterior_skills.contract.selftest import call
from posterior_skills.errors import InputError
from posterior_skills.io.documents import read_posterior
from posterior_skills.io.files import file_sha256
from posterior_skills.io.schemas import check_schema

RNG = np.random.default_rng(0)
THETA = RNG.uniform(-1, 1, (600, 2))
X = np.column_stack([THETA[:, 0] ** 2, THETA[:, 1]]) + 0.1 * RNG.normal(size=(600, 2))
QUICK = {"observation": [0.4, 0.1], "steps": 40, "sample_count": 600}


def read(path):
    return json.loads(Path(path).read_text())


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    path = tmp_path_factory.mktemp("pairs") / "pairs.npz"
    np.savez(path, theta=THETA, x=X, names=["$\\bad{", "_mass"], units=["", "kg"])
    return path


@pytest.fixture(scope="module")
def run(pairs):
    call(FIT, simulations=pairs, **QUICK, out=pairs.parent / "run")
    return pairs.parent / "run"


def test_the_trace_digests_the_stored_parameters(run):
    trace = read(run / "training_trace.json")
    check_schema(trace, "training-trace", "trace")
    arrays = np.load(run / trace["params_file"]["file"])
    assert trace["params_before"].keys() == trace["params_after"].keys()
    for side in ("before", "after"):
        for name, digest in trace[f"params_{side}"].items():
            assert digest["norm"] == pytest.approx(np.linalg.norm(arrays[f"{side}/{name}"]), rel=1e-5)
    assert trace["optimizer_state_changed"] is True
    assert trace["loss_after"] < trace["loss_before"]
    assert trace["steps"] == 40


@pytest.mark.parametrize("model", ["auto", "affine"])
@pytest.mark.parametrize("frozen", [{"steps": 0}, {"learning_rate": 0}], ids=str)
def test_zero_steps_or_rate_freezes_any_model(model, frozen, pairs, failures, tmp_path):
    result = call(FIT, simulations=pairs, **QUICK | frozen, model=model, out=tmp_path)
    trace = read(tmp_path / "training_trace.json")
    assert trace["params_before"] == trace["params_after"]
    assert trace["loss_before"] == trace["loss_after"]
    assert trace["optimizer_state_changed"] is False
    assert result["trust_reasons"][0]["code"] == "not_trained"
    assert failures(FIT, tmp_path) == []


def test_the_same_request_gives_the_same_bytes_and_plots_survive_odd_names(run, pairs, tmp_path):
    call(FIT, simulations=pairs, **QUICK | {"observation": [[0.4, 0.1]]}, plots=True, out=tmp_path)
    for name in ("posterior.json", "training_trace.json", "model.json", "model.npz"):
        assert (tmp_path / name).read_bytes() == (run / name).read_bytes()
    for name in ("loss", "calibration", "recovery", "posterior", "observation"):
        assert (tmp_path / f"{name}.png").read_bytes().startswith(b"\x89PNG")


def test_a_saved_model_repeats_the_fits_draws_and_serves_many_observations(run, failures, cli):
    Path("observed.csv").write_text("a;b\r\n0,4;0,1\r\n0,1;-0,5\r\n50;50\r\n")
    result = cli(
        "sample", run, "--observation", "observed.csv", "--sample-count", 600, "--out", "many"
    ).result
    first, second = (read_posterior(f"many/posterior_{index}.json") for index in (0, 1))
    np.testing.assert_array_equal(first.samples, read_posterior(run / "posterior.json").samples)
    assert second.samples[:, 1].mean() == pytest.approx(-0.5, abs=0.08)
    assert (second.axes[1].name, second.axes[1].unit) == ("_mass", "kg")
    assert (result["trust"], result["n_unreliable"]) == ("unreliable", 1)
    assert result["trust_reasons"][0]["message"].startswith("Observations 2.")
    assert read("many/receipt.json")["warnings"][-1]["code"] == "columns_by_position"
    assert failures(SAMPLE, Path("many")) == []


@pytest.mark.parametrize(
    ("change", "code", "words"),
    [
        ({"observation": [0.1, None], "model": "affine"}, "not_finite", "[1]"),
        ({"observation": [[0.1], [0.2]]}, "wrong_shape", "(2, 1), but a row of x has shape (2,)"),
        ({"observation": [[0, 0], [0, 0]]}, "wrong_shape", "sample"),
        ({"model": "auto", "sample_variance": 1}, "invalid_request", "affine"),
        ({"plots": True}, "invalid_request", "--out"),
        ({"prior": {"low": [0, 0, 0]}}, "wrong_shape", "prior.low"),
        ({"prior": {"low": 1, "high": 0}}, "invalid_prior", "from 1 to 0"),
        ({"prior": {"low": 5, "high": 6}}, "prior_mismatch", "from 5 to 6"),
        ({"prior": {"kind": "uniform", "low": 0}}, "invalid_prior", "finite"),
        ({"prior": {"kind": "gaussian", "mean": 0}}, "invalid_document", "'sd'"),
        ({"prior": {"kind": "gaussian", "mean": 0, "sd": [1, 0]}}, "invalid_prior", "no spread"),
        ({"simulations": {"theta": THETA[:9], "x": X[:9]}}, "too_few_simulations", "9"),
        ({"simulations": {"theta": THETA * [1, 0], "x": X}}, "constant_parameter", "theta_1"),
        ({"simulations": {"theta": THETA, "x": X * 0}}, "constant_output", "same"),
        ({"simulations": {"theta": THETA, "x": X * np.nan}}, "no_valid_simulations", "600"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, code, words, pairs):
    with pytest.raises(InputError) as caught:
        call(FIT, **{"simulations": pairs, **QUICK, **change})
    assert caught.value.code == code
    assert words in str(caught.value)


def test_an_honest_run_passes_its_checks_even_if_the_sampler_takes_another_path(run, failures, monkeypatch):
    assert failures(FIT, run) == []
    monkeypatch.setattr(fit_checks, "draw", lambda model, x, count, seed: draw(model, x, count, 99))
    monkeypatch.setattr(claims, "environment", lambda: {"blas": "another"})
    assert failures(FIT, run) == ["replay"]


@pytest.mark.parametrize(
    ("file", "place", "check"),
    [
        ("training_trace.json", ["loss_after"], "trace.loss_after"),
        ("training_trace.json", ["loss_before"], "trace.loss_before"),
        ("training_trace.json", ["params_after", "posterior.0", "sum"], "trace"),
        ("posterior.json", ["samples", 5, 1], "logpost"),
        ("receipt.json", ["result", "parameters", 0, "std"], "result"),
        ("receipt.json", ["result", "calibration", "coverage", "0.5"], "result"),
    ],
)
def test_a_changed_claim_fails_its_check(file, place, check, run, failures):
    copy = Path(shutil.copytree(run, run.with_name("copy"), dirs_exist_ok=True))
    holder = document = read(copy / file)
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] += 0.1
    (copy / file).write_text(json.dumps(document))
    assert check in failures(FIT, copy)


def test_a_changed_prior_in_the_saved_model_fails_its_check(run, failures):
    copy = Path(shutil.copytree(run, run.with_name("shifted")))
    arrays = dict(np.load(copy / "model.npz"))
    arrays["posterior.design.prior.centre"] *= 1.01
    np.savez(copy / "model.npz", **arrays)
    reference = {"file": "model.npz", "sha256": file_sha256(copy / "model.npz")}
    (copy / "model.json").write_text(json.dumps(read(copy / "model.json") | {"arrays": reference}))
    assert "untrained_parts" in failures(FIT, copy)


@pytest.mark.parametrize("model", ["auto", "affine"])
def test_a_fit_needs_no_observation_and_saves_the_same_model(model, pairs, failures, cli):
    flags = ["fit", "--simulations", pairs, "--model", model, "--steps", 40]
    alone = cli(*flags, "--plots", "--out", "alone")
    cli(*flags, "--observation", [0.4, 0.1], "--sample-count", 10, "--out", "observed")
    assert Path("alone/model.json").read_bytes() == Path("observed/model.json").read_bytes()
    assert alone.result["trust"] == read("alone/model.json")["trust"]
    assert not {"parameters", "sampler", "sample_count"} & alone.result.keys()
    plots = {"loss_plot", "calibration_plot", "recovery_plot"}
    assert alone.envelope["files"].keys() == {"trace", "model", "receipt", *plots}
    assert failures(FIT, Path("alone")) == []
    assert cli(*flags, "--samples-output", "draws.json").error["code"] == "invalid_request"


def test_without_an_observation_an_unfinished_descent_is_still_seen(pairs, cli):
    reply = cli("fit", "--simulations", pairs, "--model", "affine", "--steps", 1)
    assert {"not_converged", "model_not_saved"} <= set(reply.warning_codes)


def test_a_saved_model_matches_observations_to_its_tables_names(failures, cli):
    np.savetxt("s.csv", np.c_[X, THETA], delimiter=",", header="u,v,a,b", comments="")
    fitted = cli(
        "fit", "--simulations", "s.csv", "--parameters", "a,b", "--model", "affine", "--out", "fit"
    ).result
    assert (fitted["parameter_names"], fitted["output_names"]) == (["a", "b"], ["u", "v"])
    Path("o.csv").write_text("id,v,u\n007,-0.5,0.2\n")
    (by_name,) = cli("sample", "fit", "--observation", "o.csv", "--out", "named").result["observations"]
    (by_place,) = cli("sample", "fit", "--observation", [0.2, -0.5]).result["observations"]
    assert by_name == by_place | {"carried": {"id": "007"}}
    assert failures(SAMPLE, Path("named")) == []
    assert cli("sample", "fit", "--observation", {"u": 0.2, "w": 1}).error["code"] == "missing_column"


def test_an_affine_fit_writes_further_outputs_and_plots_and_passes_its_checks(failures, pairs, tmp_path):
    outputs = {"out": tmp_path, "trace_output": tmp_path / "t.json", "samples_output": tmp_path / "s.json"}
    result = call(FIT, simulations=pairs, observation=[0.4, 0.1], sample_variance=1e-4, plots=True, **outputs)
    assert (result["model"], result["trust"]) == ("affine", "unreliable")
    assert read(tmp_path / "t.json") == read(tmp_path / "training_trace.json")
    assert (tmp_path / "loss.png").read_bytes().startswith(b"\x89PNG")
    assert failures(FIT, tmp_path) == []
