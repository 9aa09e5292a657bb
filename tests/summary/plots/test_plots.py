"""The figures, and the options that choose them."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from posterior_skills import summarize_results
from posterior_skills.presentation.plots import corner
from posterior_skills.presentation.plots.overlays import corner_content
from posterior_skills.summary.plots import densities


def test_tables_and_plots_label_the_same_intervals():
    x = -np.log(np.random.default_rng(0).permutation(np.arange(20_000) + 0.5) / 20_000)
    summary = summarize_results({"x": x}, posterior_key=None, bounds={"x": (0, None)})
    assert "| [0.17, 1.83] | [0.00, 1.14] | < 3.00 |" in summary.to_markdown()
    assert "$[0.17, 1.83]$ & $[0.00, 1.14]$ & $< 3.00$" in summary.to_latex()
    legend = dict(densities.marginal_figures(summary))["pdf1d_x"].legends[0]
    texts = ["68% HDI [0.00, 1.14]", "68% equal-tailed [0.17, 1.83]", "< 3.00 (95% limit)"]
    assert [text.get_text() for text in legend.get_texts()] == texts
    assert {"$< 3.00$", "95% limit"} <= {
        text.get_text() for text in corner.corner_figure(corner_content(summary)).axes[0].texts
    }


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


@pytest.mark.parametrize("option", ["kde_1d", "kde_2d"])
def test_switching_smoothing_off_changes_the_corner_plot(table, tmp_path, option):
    smooth = summarize_results(table).corner_plot(tmp_path / "smooth.png", dpi=30)
    rough = summarize_results(table, **{option: False})
    assert not np.array_equal(imread(smooth), imread(rough.corner_plot(tmp_path / "rough.png", dpi=30)))
    assert len(dict(densities.marginal_figures(rough))) == 3


def test_unnamed_axes_are_overlaid_by_position_with_a_warning(cli, table):
    draws = np.random.default_rng(0).standard_normal((500, 3))
    last = summarize_results(table, parameter_keys=["av"])
    assert corner_content(last, [summarize_results(draws)]).layers[1].positions == {0: 2}
    with pytest.warns(UserWarning, match="by position"):
        last.corner_plot("corner.png", others=[draws], dpi=30)
    np.save("draws.npy", draws)
    pd.DataFrame(table).to_csv("named.csv", index=False)
    reply = cli("summarize", "named.csv", "--overlay", "draws.npy", "--plot-kinds", "corner", "--out", "run")
    assert "matched_by_position" in reply.warning_codes
    assert not corner_content(last, [summarize_results(table)]).notices


def test_a_vector_takes_a_list_of_true_values():
    draws = np.random.default_rng(0).standard_normal((3, 200))
    summary = summarize_results(dict(zip(["a--theta[0]", "a--theta[1]", "a--mu"], draws, strict=True)))
    assert corner_content(summary, truths={"theta": [1, 2], "mu": 3}).truths.tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match="3 entries for 2"):
        corner_content(summary, truths={"theta": [1, 2, 3]})


def test_a_kind_of_plot_that_was_asked_for_and_cannot_be_drawn_is_pointed_out(cli):
    gaussian = {"kind": "gaussian", "axes": [{"name": "x"}], "mean": [0], "cov": [[1]]}
    reply = cli("summarize", gaussian, "--plot-kinds", "traces,2d", "--out", "asked")
    assert reply.warning_codes == ["no_chains", "nothing_to_plot"]
    assert cli("summarize", gaussian, "--plot-format", "svg", "--out", "all").warning_codes == []
    assert Path("all/corner.svg").exists()


@pytest.mark.parametrize(("count", "codes"), [(20, []), (21, ["plots_limited"])])
def test_only_the_first_of_many_parameters_are_plotted(count, codes):
    from posterior_skills.summary.plots.selection import PlotOptions, plan_plots

    summary = summarize_results(np.random.default_rng(0).standard_normal((100, count)))
    plan = plan_plots(summary, [], PlotOptions(truths=range(count)))
    assert ([notice.code for notice in plan.notices], plan.corner.truths.tolist()) == (codes, [*range(20)])


@pytest.mark.parametrize("is_gaussian", [False, True])
def test_an_overlay_and_a_true_value_share_the_turn_of_an_angle(is_gaussian):
    rng = np.random.default_rng(0)
    first = summarize_results({"phi": rng.normal(2, 5, 2000) % 360}, periods={"phi": 360})
    other = {"phi": rng.normal(357, 5, 2000) % 360}
    if is_gaussian:
        other = {"kind": "gaussian", "axes": [{"name": "phi"}], "mean": [357], "cov": [[25]]}
    content = corner_content(first, [summarize_results(other)], truths=[359])
    assert content.layers[1].summary.marginals[0].median == pytest.approx(-3, abs=1)
    assert content.truths.tolist() == [-1]
