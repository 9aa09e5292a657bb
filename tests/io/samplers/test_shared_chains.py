"""Other people's chains, against what each format's own reader gives."""

import json
import re

import numpy as np
import pytest

from posterior_skills.io.objects.read import read_object
from posterior_skills.io.samplers.bilby import run_of_result
from posterior_skills.io.samplers.options import ColumnOptions
from posterior_skills.io.samplers.read import read_results_file, read_run
from posterior_skills.posterior.origin import Sampling

SETS = {
    "arviz/centered_eight": ("arviz", Sampling.MCMC),
    "bilby/linear_regression": ("bilby", Sampling.NESTED),
    "cmdstan/logistic": ("cmdstan", Sampling.MCMC),
    "cmdstan/matrix_warmup": ("cmdstan", Sampling.MCMC),
    "cobaya/anesthetic_cb": ("cobaya", Sampling.MCMC),
    "cosmosis/emcee_cluster": ("cosmosis", Sampling.ENSEMBLE),
    "cosmosis/emcee_old_demo5": ("cosmosis", Sampling.ENSEMBLE),
    "cosmosis/grid_old_demo7": ("cosmosis", Sampling.GRID),
    "cosmosis/metropolis_run20": ("cosmosis", Sampling.MCMC),
    "cosmosis/multinest_cluster": ("cosmosis", Sampling.NESTED),
    "cosmosis/nautilus_des_lcdm": ("cosmosis", Sampling.NESTED),
    "cosmosis/polychord_des_sn_flcdm": ("cosmosis", Sampling.NESTED),
    "cosmosis/polychord_des_sn_w0wa_planck": ("cosmosis", Sampling.NESTED),
    "emcee/aborted_preallocated": ("emcee", Sampling.ENSEMBLE),
    "emcee/generated_complete": ("emcee", Sampling.ENSEMBLE),
    "getdist/anesthetic_gd": ("getdist", Sampling.MCMC),
    "getdist/montepython": ("getdist", Sampling.MCMC),
    "getdist/planck18": ("getdist", Sampling.MCMC),
    "multinest/anesthetic_mn": ("multinest", Sampling.NESTED),
    "multinest/bayeshazel": ("multinest", Sampling.NESTED),
    "polychord/pc": ("polychord", Sampling.NESTED),
}


@pytest.fixture(scope="module")
def chains(shared_data):
    return shared_data / "chains"


@pytest.fixture(scope="module")
def expected(chains):
    return json.loads((chains / "expected.json").read_text())


def our_name(name, format):
    if format == "cmdstan":  # The reference counts from 0.
        return re.sub(r"(?<=[\[ ])\d+", lambda found: str(int(found[0]) + 1), name).replace(" ", "")
    return f"x{name}" if name.isdigit() else name


def test_every_set_is_listed(expected):
    assert set(SETS) == set(expected) - {"_about"}


@pytest.mark.parametrize("name", SETS)
def test_moments_and_evidence_match(chains, expected, name):
    run, reference = read_run(sorted((chains / name).iterdir())), expected[name]
    assert (run.origin.format, run.sampling) == SETS[name]
    if (
        run.origin.format == "bilby"
    ):  # The reference is of the resampled rows, and not of the weighted points.
        (file,) = (chains / name).glob("*.json")
        weighted, run = run, run_of_result(json.loads(file.read_text()), file)
        assert (np.abs(weighted.mean - run.mean) < 3 * run.std / np.sqrt(len(run.samples))).all()
    mean = np.average(run.samples, axis=0, weights=run.weights)
    std = np.sqrt(np.average((run.samples - mean) ** 2, axis=0, weights=run.weights))
    wanted = {our_name(key, run.origin.format): v for key, v in reference["params"].items()}
    if run.origin.format == "cobaya":
        assert np.average(-2 * run.loglike, weights=run.weights) == pytest.approx(wanted["chi2"]["mean"])
        del wanted["chi2"], wanted["chi2__norm"]
    assert {axis.name for axis in run.axes} == set(wanted)
    for index, axis in enumerate(run.axes):
        entry = wanted[axis.name]
        assert mean[index] == pytest.approx(entry.get("mean_from_txt", entry["mean"]), rel=1e-6, abs=0)
        assert std[index] == pytest.approx(entry.get("std_from_txt", entry["std"]), rel=1e-6, abs=0)
        if "bounds" in entry:
            assert [bound if np.isfinite(bound) else None for bound in axis.bounds] == entry["bounds"]
            assert axis.derived == entry["derived"]
    if "log_z" in reference:
        assert run.log_z == pytest.approx(reference["log_z"], abs=reference["log_z_error"] / 4)
        assert run.log_z_error == pytest.approx(reference["log_z_error"], rel=0.1)
    if "max_logpost" in reference:
        assert run.logpost.max() == pytest.approx(reference["max_logpost"])
    if count := reference.get("chains", reference.get("walkers")):
        assert run.chain.max() + 1 == count
    assert run.origin.divergences == reference.get("divergences")


def test_a_folder_whose_files_share_no_root_name_is_refused(chains):
    with pytest.raises(ValueError, match="several runs"):
        read_run([chains / "cmdstan/matrix_warmup"])


@pytest.mark.parametrize("name", [name for name in SETS if name != "cmdstan/matrix_warmup"])
def test_a_folder_or_root_name_gives_the_same_run(chains, expected, name):
    whole = read_run(sorted((chains / name).iterdir()))
    np.testing.assert_array_equal(read_run([chains / name]).samples, whole.samples)
    if root := expected[name].get("root"):
        np.testing.assert_array_equal(read_run([chains / name / root]).samples, whole.samples)


@pytest.mark.parametrize("name", [name for name in SETS if name.startswith("cosmosis")])
def test_the_results_table_gives_the_same_run_and_names_nobody(chains, name):
    path = min((chains / name).iterdir())
    table = read_results_file(path)
    direct, indirect = read_run([path]), read_object(table, ColumnOptions())
    for field in ("samples", "weights", "chain", "logpost", "sampling", "origin"):
        np.testing.assert_array_equal(getattr(direct, field), getattr(indirect, field))
    assert [axis.bounds for axis in direct.axes] == [axis.bounds for axis in indirect.axes]
    assert np.isfinite([axis.bounds for axis in direct.axes]).all()
    assert not re.search(r"user|/|Linux", repr(table.meta))


@pytest.mark.parametrize("name", ["multinest_cluster", "nautilus_des_lcdm", "polychord_des_sn_w0wa_planck"])
def test_a_nested_run_is_recognised_in_getdist_layout(chains, tmp_path, name):
    run = read_run([chains / "cosmosis" / name])
    np.savetxt(tmp_path / "run.txt", np.column_stack([run.weights, -run.logpost, run.samples]))
    (tmp_path / "run.paramnames").write_text("\n".join(axis.name for axis in run.axes))
    assert read_run([tmp_path / "run"]).sampling is Sampling.NESTED


def test_stan_methods_other_than_sampling(chains):
    optimum, variational, simulated = (
        read_run([chains / "cmdstan/edge_cases" / f"{name}.csv"])
        for name in ("rosenbrock_mle", "variational", "no_param_hmc_sample")
    )
    assert (optimum.sampling, optimum.samples.tolist()) == (Sampling.POINTS, [[1.00001, 1.00001]])
    assert (variational.sampling, len(variational.samples)) == (Sampling.INDEPENDENT, 1000)
    assert [run.provenance.trust.reasons[0].code for run in (variational, simulated)] == [
        "approximate_draws",
        "fixed_parameters",
    ]


def test_montepython_marks_adaptation_and_scaled_values(chains):
    run = read_run([chains / "getdist/montepython"])
    assert run.origin.adaptation_rows == (632, 692)
    assert "A_s" in next(notice.message for notice in run.notices if notice.code == "scaled_values")
