"""The table with a column for each of several runs."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from posterior_skills import summarize_results, tabulate_posteriors


def gaussian(means, unit="", **fields):
    axes = [{"name": name, "unit": unit} for name in means]
    cov = (4 * np.eye(len(means))).tolist()
    return {"kind": "gaussian", "axes": axes, "mean": list(means.values()), "cov": cov, **fields}


def cells(markdown):
    return [line.strip("| ").split(" | ") for line in markdown.splitlines() if line.startswith("|")]


def test_each_run_has_a_column_and_only_statements(cli):
    Path("lcdm.json").write_text(json.dumps(gaussian({"h": 70, "n": 1})))
    Path("wcdm.json").write_text(json.dumps(gaussian({"a--w": -1, "a--h": 60}, trust="unreliable")))
    options = ["--parameters", "w,h", "--hdi-mass", 0.95, "--axis-labels", {"h": "H_0"}, "--table"]
    reply = cli("summarize", "lcdm.json", "--overlay", "wcdm.json", *options, "--out", "run")
    assert cells(Path("run/table.md").read_text()) == [
        ["Parameter", "lcdm", "wcdm **(unreliable)**"],
        ["---", ":---:", ":---:"],
        ["w", "—", "-1.0 ± 3.9"],
        ["$H_0$", "70.0 ± 3.9", "60.0 ± 3.9"],
    ]
    latex = Path("run/table.tex").read_text()
    assert r"$H_0$ & $70.0 \pm 3.9$ & $60.0 \pm 3.9$ \\" in latex
    assert r"wcdm \textbf{(unreliable)}" in latex
    assert r"95\% equal-tailed" in latex
    assert not re.search("ESS|R-hat|^%", latex, re.MULTILINE)
    assert {"overlay_untrusted", "only_in_overlay"} <= set(reply.warning_codes)
    assert not list(Path("run").glob("*.png"))
    assert cli("validate", "run").result["level"] == "replayed"


def test_a_limit_says_so_and_declared_bounds_reach_the_overlays(tmp_path):
    x = -np.log(np.random.default_rng(0).permutation(np.arange(20_000) + 0.5) / 20_000)
    summarize_results(
        {"x": x}, bounds={"x": (0, None)}, overlay=[{"x": 2 * x}], paper_table=True, out=tmp_path
    )
    assert cells((tmp_path / "table.md").read_text())[2] == ["x", "< 3.00 (95% limit)", "< 6.0 (95% limit)"]


def test_the_function_gives_the_worst_verdict_and_escapes_headings():
    table = tabulate_posteriors(
        {"a|b": gaussian({"x": 0}), "50% & c_d": gaussian({"y": 0}, trust="doubtful")}
    )
    assert (table.trust, "nothing_shared" in [notice.code for notice in table.warnings]) == ("doubtful", True)
    assert r"a\|b" in table.markdown
    assert r"50\% \& c\_d" in table.latex
    assert tabulate_posteriors([gaussian({"x": 0})] * 2).warnings == ()


def test_runs_in_different_units_share_no_row():
    with pytest.raises(ValueError, match="'km'"):
        tabulate_posteriors([gaussian({"x": 0}), gaussian({"x": 0}, "m"), gaussian({"x": 0}, "km")])


def test_the_cells_agree_with_getdists_quantiles(shared_data):
    import getdist

    root = shared_data / "chains/getdist/planck18/Planck18TTTEEE"
    peer = getdist.loadMCSamples(str(root), no_cache=True)
    for name, cell in cells(tabulate_posteriors([root], parameters=["H0", "omegam", "sigma8"]).markdown)[2:]:
        low, median, high = peer.confidence(name, np.array([0.16, 0.5, 0.84]))
        centre, above, *below = map(float, re.findall(r"[\d.]+", cell))
        found = [centre - (below or [above])[0], centre, centre + above]
        assert found == pytest.approx([low, median, high], abs=0.03 * (high - low))


def test_a_derived_quantity_has_a_cell_in_each_run_that_has_its_inputs():
    runs = [gaussian({"x": 10, "y": 0}), gaussian({"x": 20, "y": 0}), gaussian({"y": 0})]
    expected = ["twice", "20.0 ± 4.0", "40.0 ± 4.0", "—"]
    assert expected in cells(tabulate_posteriors(runs, derive="twice = 2*x", parameters="y").markdown)
    summary = summarize_results(runs[0], derive="twice = 2*x", parameters=["y"])
    assert expected in cells(tabulate_posteriors([summary, *runs[1:]]).markdown)
    assert summary.plot("2d", overlay=runs[1:2]).axes[0].get_ylabel() == "twice"
