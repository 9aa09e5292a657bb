"""BESTA's interface, the exports and the plots."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.io import fits
from astropy.table import Table
from matplotlib.image import imread

from posterior_skills import ResultsSummary, summarize_results, summarize_results_file
from posterior_skills.io.schemas import check_schema
from posterior_skills.summary import rounding
from posterior_skills.summary.plots import corner, densities

PAIR = {"compute_2d": True, "parameter_key_pairs": [("sfh--tau", "dust--av")]}
AWKWARD = [
    "../../up",
    "a$b",
    "x_1^2 & 5%",
    "=cmd()",
    "σ₈ 温度",
    r"\input{x}",
    "[a]|b",
    "line\nbreak",
    "END",
    "end",
]


@pytest.fixture(scope="module")
def table():
    x = np.random.default_rng(0).standard_normal((3, 3000))
    density = -(x**2).sum(axis=0) / 2
    return {
        "sfh--tau": 2 + x[0],
        "dust--tau": x[1] / 10,
        "dust--av": x[2],
        "prior": np.zeros(3000),
        "post": density,
    }


@pytest.fixture(scope="module")
def summary(table):
    info = {"galaxy_id": 7, "galaxy_identifier": "NGC 1275 ☉", "naxis": float("nan")}
    return summarize_results(table, estimate_evidence=True, extra_info=info, **PAIR)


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


def test_json_is_strict_and_holds_no_rows(summary, tmp_path):
    document = json.loads(
        Path(summary.write_json(tmp_path / "s.json")).read_text(), parse_constant=pytest.fail
    )
    check_schema(document, "summary", "the summary")
    assert document == summary.to_json_dict()
    assert document["evidence"]["logz"] == pytest.approx(1.5 * np.log(2 * np.pi) - np.log(10), abs=0.05)
    assert not {"samples", "weights", "logpost"} & set(document)
    assert list(document["pdf_2d"]) == ["sfh--tau__av"]
    with pytest.raises(FileExistsError):
        summary.write_json(tmp_path / "s.json", overwrite=False)


def test_fits_keeps_colliding_names_apart_and_the_grids(summary, tmp_path):
    with fits.open(summary.write_fits(tmp_path / "s.fits")) as units:
        header = units[0].header
        assert (header["LOGZ"], header["GALAXY_I"], header["NAXIS"]) == (
            pytest.approx(summary.evidence.logz),
            7,
            0,
        )
        assert header["GALAXY_2"].startswith("NGC 1275")
        assert np.array_equal(units["COVARIANCE"].data, summary.covariance)
        assert units["COVARIANCE"].header["P001KY"] == "dust--tau"
        assert np.array_equal(units["PERCENTILES"].data["dust__tau_val"], summary.percentiles_values[1])
        assert units["PERCENTILES"].header["AVL0"] == pytest.approx(summary.hdi_intervals["av"][0][0])
        assert np.array_equal(units["PDF1D"].data["av_kde"], summary.pdf_1d["av"]["kde_pdf"])
        assert np.array_equal(units["YGRID_SFH__TAU__AV"].data, summary.pdf_2d["sfh--tau", "av"]["ygrid"])
        assert len(units["HDI"].data) == 3


def test_fits_holds_more_columns_than_one_table_can():
    rows = np.random.default_rng(0).standard_normal((510, 12))
    units = summarize_results(
        {f"x{i}": row for i, row in enumerate(rows)}, posterior_key=None, compute_1d=False
    ).to_fits()
    assert "x509_val" in units["PERCENTILES_2"].columns.names


def test_tables_and_plots_label_the_same_intervals():
    x = -np.log(np.random.default_rng(0).permutation(np.arange(20_000) + 0.5) / 20_000)
    summary = summarize_results({"x": x}, posterior_key=None, bounds={"x": (0, None)})
    assert "| [0.17, 1.83] | [0.00, 1.14] | < 3.00 |" in summary.to_markdown()
    assert "$[0.17, 1.83]$ & $[0.00, 1.14]$ & $< 3.00$" in summary.to_latex()
    legend = next(densities.marginal_figures(summary)).figure.legends[0]
    texts = ["68% HDI [0.00, 1.14]", "68% equal-tailed [0.17, 1.83]", "< 3.00 (95% limit)"]
    assert [text.get_text() for text in legend.get_texts()] == texts
    assert {"$< 3.00$", "95% limit"} <= {
        text.get_text() for text in corner.corner_figure([summary]).axes[0].texts
    }
    assert rounding.statement(summary.marginals[0], 0.68) == texts[2]


def test_plots_are_written_under_their_documented_names(summary, table, tmp_path):
    other = summarize_results({"dust--av": table["dust--av"] + 1, "post": table["post"]})
    paths = [
        *summary.plot_1d_pdfs(tmp_path / "new", dpi=40),
        *summary.plot_2d_pdfs(tmp_path / "new", dpi=40),
        summary.corner_plot(
            tmp_path / "corner.png", dpi=40, others=[other], labels=["a", "b"], truths={"av": 9}
        ),
        other.corner_plot(tmp_path / "one.png", dpi=40),
        summary.plot_traces(tmp_path / "traces.png", dpi=40),
    ]
    names = ["pdf1d_sfh--tau", "pdf1d_dust--tau", "pdf1d_av", "pdf2d_sfh--tau__av", "corner", "one", "traces"]
    assert [Path(path).stem for path in paths] == names
    for image in map(imread, paths):
        assert (image[..., 2] - image[..., 0] > 0.1).mean() > 0.005  # Something blue was drawn.


def test_posteriors_in_different_units_are_not_overlaid(cli):
    for name in ("m", "km"):
        Path(f"{name}.json").write_text(
            json.dumps({"kind": "gaussian", "axes": [{"name": "x", "unit": name}], "mean": [0], "cov": [[1]]})
        )
    assert cli("summarize", "m.json", "--overlay", "km.json", "--out", "run").error["code"] == "unit_mismatch"
    assert not Path("run").exists()


@pytest.fixture
def awkward_run(cli):
    labels = [
        r"\input{/etc/hostname}",
        "a_b_c",
        "{",
        "$x$",
        r"\frac",
        "x^",
        r"\Omega_{\rm m}",
        "%",
        "a^{b}^{c}",
        "&",
    ]
    axes = [{"name": name, "label": label} for name, label in zip(AWKWARD, labels, strict=True)]
    document = {
        "kind": "samples",
        "axes": axes,
        "samples": np.random.default_rng(0).normal(size=(60, 10)).tolist(),
    }
    return lambda *flags: cli("summarize", document, "--out", "deep/run", *flags)


def test_names_stay_text(awkward_run, tmp_path):
    reply = awkward_run("--plot-kinds", "1d", "--plot-format", "svg", "--fits", "--full")
    assert [entry["name"] for entry in reply.result["parameters"]] == AWKWARD
    assert {path.parent for path in tmp_path.rglob("*.*")} == {tmp_path / "deep" / "run"}
    assert len(list(tmp_path.rglob("pdf1d_*.svg"))) == len(AWKWARD)
    latex = Path("deep/run/summary.tex").read_text()
    assert r"\input{" not in latex
    assert r"$\Omega_{\rm m}$" in latex
    rows = [line for line in Path("deep/run/summary.md").read_text().splitlines() if line.startswith("|")]
    assert {row.replace(r"\|", "").count("|") for row in rows} == {6}
    with fits.open("deep/run/summary.fits") as units:
        units.verify("exception")


@pytest.mark.skipif(not shutil.which("latex"), reason="LaTeX is not installed")
def test_the_latex_table_compiles_whatever_the_names(awkward_run):
    assert awkward_run().result
    Path("paper.tex").write_text(
        r"\documentclass{article}\begin{document}\input{deep/run/summary}\end{document}"
    )
    done = subprocess.run(
        ["latex", "-halt-on-error", "paper.tex"], capture_output=True, stdin=subprocess.DEVNULL, check=False
    )
    assert done.returncode == 0, done.stdout.decode()


def test_no_export_names_the_user_or_host(cli, table):
    header = (
        "\t".join(table)
        + "\nsampler=metropolis\nn_varied=3\nusername=secretuser\nhostname=secrethost\nworkdir=/secretdir"
    )
    np.savetxt(
        "chain.txt", np.column_stack(list(table.values()))[:200], delimiter="\t", header=header, comments="#"
    )
    reply = cli("summarize", "chain.txt", "--out", "run", "--fits")
    assert "secret" not in json.dumps(reply.result)
    assert not [path for path in Path("run").iterdir() if b"secret" in path.read_bytes()]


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
