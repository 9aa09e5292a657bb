"""BESTA's interface, and that every option takes effect or is refused."""

from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from posterior_skills import ResultsSummary, load_posterior, summarize_results, summarize_results_file

PAIR = {"compute_2d": True, "parameter_key_pairs": [("sfh--tau", "dust--av")]}


def test_every_kind_of_table_gives_the_same_summary(table, summary):
    for form in (Table(table), pd.DataFrame(table), Table(table).as_array()):
        assert np.array_equal(summarize_results(form).covariance, summary.covariance)


def test_fields_have_their_documented_shapes(summary):
    assert isinstance(summary, ResultsSummary)
    assert (summary.parameter_sections, summary.parameter_names) == (
        ["sfh", "dust", "dust"],
        ["tau", "tau", "av"],
    )
    assert list(summary.hdi_intervals) == list(summary.pdf_1d) == ["sfh--tau", "dust--tau", "av"]
    assert (summary.samples.shape, summary.weights.shape, summary.logpost.shape) == (
        (3, 3000),
        (3000,),
        (3000,),
    )
    assert summary.percentiles_values.shape == summary.percentiles_logpost.shape == (3, 5)
    assert summary.pdf_2d["sfh--tau", "av"]["enclosed_fraction"].shape == (80, 80)
    assert np.allclose(summary.correlation, np.corrcoef(summary.samples))


def test_options_select_and_switch_off(table):
    summary = summarize_results(table, parameter_keys=["dust--av", "sfh--tau"], kde_1d=False, pdf_bins_1d=30)
    assert summary.parameter_names == ["av", "tau"]
    assert np.allclose(summary.mean, [0, 2], atol=0.06)
    assert {key: len(curve) for key, curve in summary.pdf_1d["tau"].items()} == {"grid": 30, "hist_pdf": 30}
    assert summarize_results(table, compute_1d=False).pdf_1d == {}


@pytest.mark.parametrize(
    ("kind", "dropped", "options"),
    [
        (KeyError, [], {"parameter_keys": ["nothing"]}),
        (KeyError, [], {"parameter_keys": ["sfh--tau"], **PAIR}),
        (ValueError, ["sfh--tau", "dust--tau", "dust--av"], {}),
        (ValueError, [], {"percentiles": [16, 84]}),
        (ValueError, [], {"compute_2d": True}),
        (ValueError, [], {"bounds": {"tau": (0, 9)}}),
    ],
)
def test_mistakes_raise_the_documented_errors(table, kind, dropped, options):
    with pytest.raises(kind):
        summarize_results({key: column for key, column in table.items() if key not in dropped}, **options)


def test_a_table_with_no_finite_row_is_refused():
    with pytest.raises(ValueError, match="finite"):
        summarize_results({"a--x": [1.0, 2.0], "post": [np.nan, np.nan]})


def test_a_file_is_summarised_with_named_columns_and_never_overwritten(table, tmp_path):
    path = tmp_path / "draws.csv"
    pd.DataFrame({"x": table["dust--av"], "score": table["post"], "w": np.exp(table["dust--av"])}).to_csv(
        path, index=False
    )
    summary = summarize_results_file(
        path, posterior_key="score", weights="w", output_fits=tmp_path / "s.fits"
    )
    assert (summary.parameter_keys, summary.mean[0]) == (["x"], pytest.approx(1, abs=0.15))
    assert (tmp_path / "s.fits").exists()
    with pytest.raises(ValueError, match="replace the input"):
        summarize_results_file(path, output_json=path)


def test_an_optimum_has_a_best_point_and_no_intervals(cli):
    Path("best.txt").write_text("#a--x\tpost\n#sampler=maxlike\n#n_varied=1\n1.0\t-3\n2.5\t-1\n")
    result = cli("summarize", "best.txt", "--out", "run").result
    assert (result["trust"], set(result["parameters"][0])) == ("unreliable", {"name", "constraint", "map"})
    assert result["parameters"][0]["map"] == 2.5
    assert not Path("run/posterior.json").exists()
    assert cli("adapt", "best.txt", "--to-gaussian").error["code"] == "no_posterior_sample"


def test_a_summary_stands_for_its_whole_posterior(table):
    part = summarize_results(table, parameters=["av"])
    assert load_posterior(part).names == ["sfh--tau", "dust--tau", "dust--av"]
    assert np.array_equal(summarize_results(part, parameter_keys=["av"]).mean, part.mean)


def test_only_a_name_and_never_a_pattern_makes_a_parameter_of_a_weight():
    columns = {"width": [1.0, 2.0, 4.0], "weight": [0.5, 0.25, 0.25]}
    by_pattern = summarize_results(columns, parameter_keys=["w*"])
    assert (by_pattern.parameter_keys, by_pattern.mean.tolist()) == (["width"], [2])
    named = summarize_results(columns, parameter_keys=["width", "weight"], burn_in=0)
    assert named.mean == pytest.approx([7 / 3, 1 / 3])


def test_a_custom_prefix_gives_short_names_and_bounds_for_any_source(tmp_path):
    columns = {"sfh::tau": np.random.default_rng(0).exponential(size=2000), "other": np.ones(2000)}
    pd.DataFrame(columns).to_csv(tmp_path / "draws.csv", index=False)
    for source in (columns, tmp_path / "draws.csv", load_posterior(columns)):
        summary = summarize_results(
            source, parameter_prefix="::", parameter_keys="tau", bounds={"tau": (0, None)}
        )
        assert (summary.short_names, summary.marginals[0].status) == (["tau"], "upper_limit")


def test_a_setting_asks_for_its_step_unless_the_switch_is_off(table):
    settings = {"parameter_key_pairs": PAIR["parameter_key_pairs"], "evidence_method": "laplace"}
    implied = summarize_results(table, **settings)
    assert (list(implied.pdf_2d), implied.evidence.method) == ([("sfh--tau", "av")], "laplace")
    assert "option_unused" not in [notice.code for notice in implied.warnings]
    off = summarize_results(table, compute_2d=False, estimate_evidence=False, **settings)
    assert (off.pdf_2d, off.evidence) == ({}, None)
    assert [notice.code for notice in off.warnings].count("option_unused") == 2


@pytest.mark.parametrize(
    "options",
    [
        {"format": "getdist"},
        {"delimiter": ","},
        {"fits": True},
        {"truths": {"av": 0}},
        {"truths": {"av": 0}, "plot_kinds": ["traces"], "out": "never"},
        {"parameters": ["av"], "parameter_keys": ["av"]},
    ],
)
def test_an_option_that_could_have_no_effect_is_refused(table, options):
    with pytest.raises(ValueError) as caught:  # noqa: PT011
        summarize_results(table, **options)
    assert caught.value.code == "invalid_option"


def test_the_function_writes_the_files_that_the_command_does(cli, table):
    pd.DataFrame(table).to_csv("draws.csv", index=False)
    flags = ("--fits", "--evidence", "--seed", 3, "--percentiles", "0.1,0.9", "--plot-kinds", "corner")
    result = cli("summarize", "draws.csv", "--out", "command", *flags).result
    options = {"estimate_evidence": True, "seed": 3, "percentiles": [0.1, 0.9], "plot_kinds": ["corner"]}
    summary = summarize_results("draws.csv", out="function", fits=True, **options)
    written = {path.name: path.read_bytes() for path in Path("function").iterdir()}
    Path("command/receipt.json").unlink()
    assert written == {path.name: path.read_bytes() for path in Path("command").iterdir()}
    assert [each["percentiles"] for each in result["parameters"]] == summary.percentiles_values.tolist()


@pytest.mark.parametrize(("low", "codes"), [(-1, ["bounds_ignored"]), (-5, [])])
def test_a_gaussian_that_passes_its_bounds_says_so(cli, low, codes):
    gaussian = {"kind": "gaussian", "axes": [{"name": "x", "bounds": [low, None]}], "mean": [0], "cov": [[1]]}
    assert cli("summarize", gaussian).warning_codes == codes


@pytest.mark.parametrize("cell", [None, 0.5])
def test_missing_values_in_a_document_are_pointed_out(cell):
    samples = [[0.0, cell], *np.random.default_rng(0).standard_normal((50, 2)).tolist()]
    document = {
        "kind": "samples",
        "axes": [{"name": "a"}, {"name": "b", "derived": True}],
        "samples": samples,
    }
    codes = [notice.code for notice in summarize_results(document).warnings]
    assert ("missing_values" in codes) == (cell is None)


@pytest.mark.parametrize(
    "options",
    [
        {"seed": 1},
        {"assume_normalised": True},
        {"pdf_bins_2d": 9},
        {"estimate_evidence": True, "hme_trim_frac": 0.1},
    ],
)
def test_a_setting_of_a_step_that_does_not_run_is_a_warning(table, options):
    assert "option_unused" in [notice.code for notice in summarize_results(table, **options).warnings]
    assert "option_unused" not in [notice.code for notice in summarize_results(table).warnings]


def test_the_command_takes_a_seed_without_the_evidence(cli, tmp_path):
    rng = np.random.default_rng(0)
    np.save(tmp_path / "draws.npy", rng.normal(size=(1000, 2)))
    for flags in ((), ("--each", "--out", tmp_path / "catalog")):
        assert cli("summarize", tmp_path / "draws.npy", "--seed", 7, *flags).result


def test_naming_a_method_does_not_cost_the_summary():
    rng = np.random.default_rng(0)
    summary = summarize_results({"x": rng.normal(size=1000)}, evidence_method="laplace")
    assert summary.evidence is None
    assert "evidence_unsupported" in [each.code for each in summary.warnings]


def test_a_summary_can_be_amended(table):
    summary = summarize_results(table)
    summary.extra_info = {"galaxy": 7}
    assert summary.to_json_dict()["extra_info"] == {"galaxy": 7}


def test_a_custom_prefix_applies_to_a_group_of_a_file(tmp_path):
    with h5py.File(tmp_path / "runs.h5", "w") as file:
        file["first/s::a"], file["second/s::b"] = np.random.default_rng(0).standard_normal((2, 100))
    assert summarize_results(tmp_path / "runs.h5/first", parameter_prefix="::").short_names == ["a"]
