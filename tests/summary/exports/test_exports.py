"""JSON, FITS, Markdown and LaTeX."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from astropy.io import fits

from posterior_skills import summarize_results
from posterior_skills.io.schemas import check_schema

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


@pytest.mark.parametrize(
    ("unit", "typeset"),
    [
        ("µm", r"$\mu$m"),
        ("°C", r"$^\circ$C"),
        ("m² s⁻¹", "m$^{2}$ s$^{-1}$"),
        ("\u212b", r"\AA{}"),
        ("k\u2126", r"k$\Omega$"),
        ("±σ₈", r"$\pm$$\sigma$$_{8}$"),
        ("M☉", r"M$_\odot$"),
        (r"M_{\odot}", r"$\mathrm{M_{\odot}}$"),
    ],
)
def test_signs_in_units_are_typeset(unit, typeset):
    document = {"kind": "gaussian", "axes": [{"name": "p", "unit": unit}], "mean": [0], "cov": [[1]]}
    assert f"p {{[}}{typeset}{{]}} &" in summarize_results(document).to_latex()
