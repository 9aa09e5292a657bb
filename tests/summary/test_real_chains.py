"""Public chain files against what each format's own reader gives."""

import json
from pathlib import Path

import numpy as np
import pytest

from posterior_skills import read_results_file, summarize_results, summarize_results_file

SETS = (
    *(
        f"cosmosis/{name}"
        for name in ("emcee_cluster", "emcee_old_demo5", "grid_old_demo7", "metropolis_run20")
    ),
    *(f"cosmosis/{name}" for name in ("multinest_cluster", "nautilus_des_lcdm")),
    *(f"cosmosis/polychord_des_sn_{name}" for name in ("flcdm", "w0wa_planck")),
    *(f"getdist/{name}" for name in ("planck18", "anesthetic_gd", "montepython")),
    *(
        "cobaya/anesthetic_cb",
        "arviz/centered_eight",
        "cmdstan/logistic",
        "cmdstan/matrix_warmup",
        "polychord/pc",
    ),
    *(
        "multinest/anesthetic_mn",
        "multinest/bayeshazel",
        "emcee/aborted_preallocated",
        "emcee/generated_complete",
    ),
    "bilby/linear_regression",
)


@pytest.fixture(scope="module")
def chains(shared_data):
    return shared_data / "chains"


def our_name(name, folder):
    """The reference numbers Stan's arrays from 0, and names no column of a file without names."""
    if folder.startswith("cmdstan") and "[" in name:
        stem, indices = name[:-1].split("[")
        return f"{stem}[{','.join(str(int(index) + 1) for index in indices.split(','))}]"
    return f"x{name}" if name.isdigit() else name


@pytest.mark.parametrize("folder", SETS)
def test_moments_diagnostics_and_evidence_match(cli, chains, folder):
    expected = json.loads((chains / "expected.json").read_text())[folder]
    files = sorted((chains / folder).glob("*.csv")) or [chains / folder]
    assert cli(
        "summarize", *files, "--burn-in", 0, "--out", "run", *["--evidence"] * ("log_z" in expected)
    ).result
    summary = json.loads(Path("run/summary.json").read_text())
    diagnostics, keys = summary["diagnostics"], summary["parameter_keys"]
    wanted = {
        name: values
        for name, values in expected["params"].items()
        if not name.startswith(("chi2", "minuslog"))
    }
    for name, values in wanted.items():
        index = keys.index(our_name(name, folder))
        source = "_from_txt" if "mean_from_txt" in values else ""
        # bilby's reference is of its resampled rows, and agrees with the weighted points within their noise.
        noise = 3 * values["std"] / diagnostics["kish_ess"] ** 0.5 if folder.startswith("bilby") else 0
        assert summary["mean"][index] == pytest.approx(values["mean" + source], rel=1e-6, abs=noise)
        assert summary["covariance"][index][index] ** 0.5 == pytest.approx(
            values["std" + source], rel=1e-6, abs=noise
        )
        if "rhat_rank" in values:
            assert diagnostics["rhat"][index] == pytest.approx(values["rhat_rank"], abs=1e-4)
        for ours, theirs in (
            ("ess_bulk",) * 2,
            ("ess_tail",) * 2,
            ("mcse_mean",) * 2,
            ("autocorrelation_time", "tau"),
        ):
            if theirs in values:
                assert diagnostics[ours][index] == pytest.approx(values[theirs], rel=2e-3)
    if "kish_ess" in expected:
        assert diagnostics["kish_ess"] == pytest.approx(expected["kish_ess"], rel=1e-3)
    if "log_z" in expected:
        assert summary["evidence"]["logz"] == pytest.approx(expected["log_z"], abs=expected["log_z_error"])
    assert diagnostics["divergences"] == expected.get("divergences")


@pytest.mark.parametrize(
    ("folder", "reason"),
    [
        ("cosmosis/metropolis_run20", "not_converged"),
        ("cosmosis/emcee_cluster", "ensemble_too_short"),
        ("arviz/centered_eight", "divergences"),
        ("emcee/aborted_preallocated", "chain_too_short"),
        ("multinest/bayeshazel", "low_ess"),
        ("cmdstan/edge_cases/variational.csv", "approximate_draws"),
        ("cmdstan/edge_cases/rosenbrock_mle.csv", "no_posterior_sample"),
        ("cosmosis/nautilus_des_lcdm", None),
        ("cosmosis/polychord_des_sn_flcdm", None),
    ],
)
def test_default_verdicts(cli, chains, folder, reason):
    result = cli("summarize", chains / folder).result
    assert (result["trust"] == "ok") == (reason is None)
    assert reason is None or reason in [each["code"] for each in result["trust_reasons"]]


def test_omega_m_is_the_same_by_every_route(cli, chains):
    path = chains / "cosmosis/polychord_des_sn_flcdm/chain.txt"
    cli("summarize", path, "--out", "run")
    routes = (
        summarize_results(read_results_file(path)),
        summarize_results_file(path),
        summarize_results_file("run"),
    )
    for summary in routes:
        assert (round(summary.mean[0], 4), round(summary.std[0], 4)) == (0.3520, 0.0171)
    assert cli("summarize", path, "--burn-in", 100).error["code"] == "burn_in_not_applicable"


def test_burn_in_recovers_a_known_posterior(chains):
    summary = summarize_results_file(chains / "emcee/generated_complete/run.h5")
    assert np.allclose(summary.mean, 1, atol=0.15)
    assert np.allclose(summary.std, [0.5, 1.118, 1], rtol=0.08)


def test_a_short_ensemble_says_how_short(chains):
    summary = summarize_results_file(chains / "cosmosis/emcee_cluster/chain.txt", burn_in=0)
    assert "120 steps, with an autocorrelation time of 12 " in " ".join(
        reason.message for reason in summary.trust_reasons
    )


def test_a_summary_of_a_summary_keeps_the_numbers_and_the_verdict(cli, chains):
    first = cli("summarize", chains / "cosmosis/emcee_cluster", "--out", "run").result
    second = cli("summarize", "run/posterior.json").result
    assert (second["parameters"], second["trust_reasons"]) == (first["parameters"], first["trust_reasons"])


@pytest.mark.parametrize("folder", ["cmdstan/logistic", "getdist/planck18", "emcee/generated_complete"])
def test_no_evidence_is_made_from_a_log_posterior_without_constants(cli, chains, folder):
    assert cli("summarize", chains / folder, "--evidence").error["code"] == "evidence_unsupported"


def test_the_samplers_evidence_is_cross_checked(cli, chains):
    agreeing = cli("summarize", chains / "cosmosis/nautilus_des_lcdm", "--evidence").result["evidence"]
    assert (agreeing["method"], agreeing["trust"]) == ("sampler", "ok")
    assert agreeing["details"]["cross_check"]["logz"] == pytest.approx(agreeing["logz"], abs=0.05)
    result = cli("summarize", chains / "cosmosis/multinest_cluster", "--evidence").result
    assert (result["trust"], result["evidence"]["trust"]) == ("ok", "unreliable")
