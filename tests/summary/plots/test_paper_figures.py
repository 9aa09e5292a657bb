"""Figures for a paper: their options, overlays in single panels, forests, ranks and divergences."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

from posterior_skills import load_posterior, plot_posterior, save_posterior, summarize_results
from posterior_skills.presentation.plots.appearance import Appearance
from posterior_skills.presentation.plots.overlays import corner_content
from posterior_skills.summary.plots.forest import _quantiles
from posterior_skills.summary.plots.histograms import rank_shares
from posterior_skills.summary.plots.selection import PlotOptions, plan_plots

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def gaussian(names=("x", "y"), mean=0.0, **fields):
    size = len(names)
    axes = [{"name": name} for name in names]
    return {"kind": "gaussian", "axes": axes, "mean": np.full(size, mean), "cov": np.eye(size), **fields}


@pytest.mark.parametrize("level", [0.95, 0.997])
def test_a_contour_has_room_beyond_draws_that_end_at_no_edge(level):
    summary = summarize_results(chains(["x"]))
    density = summary.marginals[0].density
    lifted = density._replace(smoothed=np.maximum(density.smoothed, density.smoothed.max() / 10))
    for has_edge in (False, True):
        marginal = replace(summary.marginals[0], density=lifted, undeclared_edge=has_edge)
        content = corner_content(
            replace(summary, marginals=[marginal]), appearance=Appearance(levels=[level])
        )
        assert (content.extent(0)[1] == density.high) == has_edge


def chains(names=("x", "y"), size=400, **fields):
    samples = np.random.default_rng(0).standard_normal((size, len(names)))
    axes = [{"name": name} for name in names]
    return {
        "kind": "samples",
        "axes": axes,
        "samples": samples,
        "chain": np.arange(size) * 2 // size,
        **fields,
    }


def texts(figure):
    found = [*figure.texts, *(text for legend in figure.legends for text in legend.get_texts())]
    return [*found, *(text for axes in figure.axes for text in axes.texts)]


def words(figure):
    return " | ".join(text.get_text() for text in texts(figure))


def test_contours_enclose_their_levels_in_each_posteriors_colour():
    levels, options = [0.999, 0.393], {"colours": ["crimson", "#224488"], "ranges": {"x": (-5, None)}}
    figure = plot_posterior(gaussian(), "2d", overlay=[gaussian(mean=2)], contour_levels=levels, **options)
    expected = [
        (centre, colour, level) for centre, colour in ((0, "#dc143c"), (2, "#224488")) for level in levels
    ]
    for region, (centre, colour, level) in zip(figure.axes[0].collections, expected, strict=True):
        radii = np.hypot(*(region.get_paths()[0].vertices - centre).T)
        assert radii == pytest.approx(np.sqrt(-2 * np.log(1 - level)), abs=0.05)
        assert to_hex(region.get_edgecolor()[0]) == colour
    assert figure.axes[0].get_xlim()[0] == -5


def test_a_single_panel_states_each_posterior_under_the_given_label():
    options = {"labels": ["_A", r"$\Lambda$CDM"], "axis_labels": {"x": r"$H_0$ [km/s]"}}
    figure = plot_posterior(gaussian(), "1d", parameters="x", overlay=[gaussian(mean=2)], **options)
    assert "_A: 0.00 ± 0.99" in words(figure)
    assert r"$\Lambda$CDM: 2.00 ± 0.99" in words(figure)
    peaks = [line.get_xdata()[line.get_ydata().argmax()] for line in figure.axes[0].lines]
    assert (peaks, figure.axes[0].get_xlabel()) == (pytest.approx([0, 2], abs=0.05), "$H_0$ [km/s]")


@pytest.mark.parametrize("kind", ["corner", "1d", "2d", "forest", "traces", "ranks"])
def test_every_figure_carries_a_bad_verdict(kind):
    parameters, bad = "x" if kind == "1d" else None, chains(trust="unreliable")
    assert "unreliable" in words(plot_posterior(bad, kind, parameters=parameters))
    if kind not in ("traces", "ranks"):
        assert "unreliable" not in words(plot_posterior(gaussian(), kind, parameters=parameters))
        assert "2 (unreliable)" in words(
            plot_posterior(gaussian(), kind, parameters=parameters, overlay=[bad])
        )


@pytest.mark.parametrize("count", [1, 2, 4])
@pytest.mark.parametrize("overlaid", [False, True])
def test_no_text_in_a_corner_plot_meets_another_or_leaves_the_page(count, overlaid):
    rng, size = np.random.default_rng(0), 3000
    columns = {
        "a_very_long_name_for_the_mass_of_the_halo": 1e-9
        * (rng.normal(size=size) + 12 * rng.integers(4, size=size)),
        "W" * 30: 123456 + rng.normal(size=size) / 1000,
        "k": rng.integers(5, size=size),
        "count": rng.poisson(30, size),
    }
    table = dict(list(columns.items())[:count])
    labels = ["A label that is as long as they come, WWWWW"] * (1 + overlaid)
    figure = plot_posterior(table, overlay=[table] * overlaid, labels=labels)
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw(renderer)
    # The boxes of slanted tick labels meet, though their letters do not.
    boxes = {text: text.get_window_extent(renderer) for text in texts(figure) if text.get_rotation() != 45}
    assert [(a, b) for a, b in combinations(boxes, 2) if boxes[a].padded(-1).overlaps(boxes[b])] == []
    assert [text for text, box in boxes.items() if figure.bbox.count_contains(box.corners()) < 4] == []


def test_the_forest_has_each_elements_quantiles():
    names = ["mu", *(f"theta[{school}]" for school in "abc")]
    for source, error in ((gaussian(names), 1e-3), (chains(names, size=20_000), 0.1)):
        plan = plan_plots(summarize_results(source), [], PlotOptions())
        assert ("forest" in plan.kinds, plan.forest) == (True, [[1, 2, 3]])
        found = _quantiles(plan.whole.layers[0], plan.forest[0], [0.95])
        np.testing.assert_allclose(found, [[0, -1.96, 1.96]] * 3, atol=error)
    assert (
        "forest" not in plan_plots(summarize_results(gaussian(["mass_1", "mass_2"])), [], PlotOptions()).kinds
    )
    assert r"$\theta$[b]" in words(
        plot_posterior(gaussian(names), "forest", axis_labels={"theta": r"\theta"})
    )


def test_ranks_count_weights_as_repeats_and_share_ties():
    rng = np.random.default_rng(0)
    values, chain, counts = rng.normal(size=300), np.arange(300) % 3, rng.integers(1, 5, 300)
    repeated = rank_shares(np.repeat(values, counts), None, np.repeat(chain, counts), 10)
    np.testing.assert_allclose(rank_shares(values, counts * 1.0, chain, 10), repeated, atol=1e-12)
    np.testing.assert_allclose(rank_shares(np.arange(300.0) % 2, None, chain, 10), 0.1)


def test_ranks_agree_with_scipys_on_the_eight_schools(shared_data):
    from scipy.stats import rankdata

    run = load_posterior(shared_data / "chains/arviz/centered_eight")
    ranks = rankdata(run.samples[:, 0], "ordinal").reshape(4, 500)
    expected = [np.histogram(each, np.arange(0.5, 2001, 100))[0] / 500 for each in ranks]
    np.testing.assert_allclose(rank_shares(run.samples[:, 0], None, run.chain, 20), expected, atol=0.01)
    assert "48 divergent" in words(plot_posterior(run, parameters=["mu", "tau"]))


def test_divergences_are_marked_at_their_draws_after_a_cut_and_a_save(tmp_path):
    x, y = np.random.default_rng(0).standard_normal((2, 400))
    divergent = np.isin(np.arange(400), [5, 150, 390])
    save_posterior(
        load_posterior({"x": x, "y": y, "divergent__": divergent}, burn_in=100), tmp_path / "p.json"
    )
    (crosses,) = plot_posterior(tmp_path / "p.json", "2d").axes[0].lines
    np.testing.assert_array_equal(crosses.get_xydata(), np.column_stack([x, y])[[150, 390]])
    assert all(
        "2 divergent" in words(plot_posterior(tmp_path / "p.json", kind)) for kind in ("corner", "traces")
    )
    assert "divergent" not in words(plot_posterior({"x": x, "y": y}))


def test_scalars_come_first_among_many_parameters(cli):
    names = [*(f"z[{index}]" for index in range(300)), "b[0]", "b[1]", "mu", "tau"]
    save_posterior(load_posterior(chains(names, size=100)), "run.json")
    shown = [each["name"] for each in cli("summarize", "run.json", "--out", "out").result["parameters"]]
    assert shown[:5] == ["mu", "tau", "b[0]", "b[1]", "z[0]"]
    assert cli("validate", "out").result["level"] == "replayed"
    plan = plan_plots(summarize_results("run.json"), [], PlotOptions(truths={"z": np.arange(300)}))
    assert (plan.corner.first.parameter_keys, plan.corner.truths[4:].tolist()) == (shown[:7], [0, 1, 2])
    assert [len(group) for group in plan.forest] == [300, 2]


def test_a_summary_returns_its_figures():
    summary = summarize_results(gaussian())
    assert isinstance(summary.corner_plot(colours=["red"]), Figure)
    assert "rank" not in words(summary.plot("forest"))
    assert corner_content(summary).levels == [0.68, 0.95]


@pytest.mark.parametrize(
    ("flag", "value", "code"),
    [
        ("--colours", "reddish", "invalid_option"),
        ("--ranges", {"x": [1, 0]}, "invalid_option"),
        ("--ranges", {"x": [99, None]}, "invalid_option"),
        ("--ranges", {"z": [0, 1]}, "missing_parameter"),
        ("--contour-levels", "68,95", "invalid_request"),
        ("--axis-labels", {"x": r"\input{file}"}, "invalid_option"),
        ("--axis-labels", {"x": "$x"}, "invalid_option"),
    ],
    ids=["colour", "order", "beyond", "name", "per-cent", "command", "dollar"],
)
def test_a_bad_option_is_refused_and_nothing_is_written(cli, flag, value, code):
    source = {"kind": "gaussian", "axes": [{"name": "x"}], "mean": [0], "cov": [[1]]}
    assert cli("summarize", source, flag, value, "--out", "run").error["code"] == code
    assert not Path("run").exists()
