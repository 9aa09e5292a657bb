"""Derived quantities, probabilities and the level of limits in a summary."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import signal, stats

from posterior_skills import (
    AxisSpec,
    SamplePosterior,
    SkillError,
    adapt_posterior,
    export_posterior,
    load_posterior,
    plot_posterior,
    summarize_catalog,
    summarize_results,
    tabulate_posteriors,
)
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.provenance import Provenance
from posterior_skills.posterior.statements.records import statement_fields

GAUSSIAN = {
    "kind": "gaussian",
    "axes": [{"name": "a"}, {"name": "b"}],
    "mean": [1, 2],
    "cov": [[1, 0.5], [0.5, 2]],
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def codes(summary):
    return [notice.code for notice in summary.warnings]


def statement(summary, name):
    return statement_fields(summary.marginals[summary.parameter_keys.index(name)], summary.hdi_mass)[
        "constraint"
    ]


def markov(rng, shape, memory=0.9):
    noise = rng.standard_normal((shape[0], shape[1] + 100))
    return signal.lfilter([math.sqrt(1 - memory**2)], [1, -memory], noise)[:, 100:]


def test_a_derived_axis_is_what_a_column_of_its_values_would_be(rng, cli):
    slow, fast = markov(rng, (4, 1500)).ravel(), rng.standard_normal(6000)
    slow[::1500] += 50
    table = {
        "chain": np.repeat(range(4), 1500),
        "x": slow + fast / 9,
        "y": slow,
        "weight": rng.integers(1, 4, 6000),
    }
    np.savetxt(
        "run.csv", np.transpose(list(table.values())), delimiter=",", header=",".join(table), comments=""
    )
    flags = [
        "--derive",
        "d = x - y",
        "--derive",
        "q = (9*d)^2",
        "--parameters",
        "y",
        "--plot-kinds",
        "traces",
    ]
    result = cli("summarize", "run.csv", *flags, "--out", "out").result
    assert [each["name"] for each in result["parameters"]] == ["y", "d", "q"]
    y, _, q = result["parameters"]
    stored = summarize_results(table | {"q": fast**2}, burn_in=result["burn_in"]["steps"], parameters="q")
    assert result["burn_in"]["steps"] > 0
    expected = [stored.mean[0], stored.std[0], stored.effective_size_of(0), stored.diagnostics.rhat[0]]
    assert [q["mean"], q["std"], q["ess"], q["rhat"]] == pytest.approx(expected, rel=1e-3)
    assert q["ess"] > 5 * y["ess"]
    assert load_posterior("out").names == ["x", "y", "d", "q"]
    assert cli("validate", "out").result["n_failed"] == 0


def test_chains_that_disagree_only_in_a_derived_quantity_are_unreliable(rng):
    x, noise = rng.standard_normal((2, 4000))
    chain = np.repeat(range(4), 1000)
    table = {"chain": chain, "x": x, "y": x + (noise + chain) / 100}
    assert summarize_results(table).trust == "ok"
    assert summarize_results(table, derive="d = y - x").trust == "unreliable"


def test_an_unreliable_input_stays_so(rng):
    draws = {"kind": "samples", "axes": [{"name": "a"}], "samples": rng.standard_normal((2000, 1))}
    for source in (draws, GAUSSIAN):
        for derive in ("c = 2*a", "c = a^2"):
            summary = summarize_results(source | {"trust": "unreliable"}, derive=derive, probability="c > 1")
            assert (summary.trust, summary.probabilities[0].trust) == ("unreliable", "unreliable")


def test_a_derived_quantity_is_in_the_reply_however_many_parameters_there_are(rng, cli):
    np.save("wide.npy", rng.standard_normal((500, 60)))
    reply = cli("summarize", "wide.npy", "--derive", "s = x0 + x1", "--probability", "s > 0")
    assert "truncated" in reply.warning_codes
    assert (reply.result["parameters"][0]["name"], len(reply.result["probabilities"])) == ("s", 1)


def test_values_that_are_missing_infinite_or_wild_are_reported(rng):
    table = {"x": rng.standard_normal(4000), "y": rng.standard_normal(4000)}
    assert codes(summarize_results(table, derive=["s = exp(x)", "c = 3", "f = x > 0"])) == []
    partial = summarize_results(table, derive="r = sqrt(x)", probability=["r > 1", "x > 0 and r > 1"])
    assert (partial.trust, codes(partial)) == (
        "doubtful",
        ["many_missing", "missing_values", "probability_undefined"],
    )
    among_defined, among_all = partial.probabilities
    assert among_all.probability == pytest.approx(np.mean(table["x"] > 1))
    assert among_defined.probability * (1 - among_defined.undefined_share) == pytest.approx(
        among_all.probability
    )
    assert "infinite_values" in codes(summarize_results(table, derive="r = 1/max(x, 0)"))
    assert "heavy_tails" in codes(summarize_results(table, derive="r = x/y"))
    for options in ({"derive": "r = log(-abs(x))"}, {"probability": "log(-abs(x)) > 0"}):
        with pytest.raises(SkillError, match="in any draw"):
            summarize_results(table, **options)


@pytest.mark.parametrize(
    ("flag", "text", "code"),
    [
        ("--derive", "a + b", "invalid_expression"),
        ("--derive", "a >= b", "invalid_expression"),
        ("--derive", "a = b", "duplicate_axis"),
        ("--derive", "c = c + 1", "missing_parameter"),
        ("--probability", "a + b", "invalid_expression"),
        ("--probability", "e > 0.1", "invalid_expression"),
    ],
)
def test_a_bad_request_is_refused(cli, flag, text, code):
    assert cli("summarize", GAUSSIAN, flag, text).error["code"] == code


def test_a_width_from_a_prior_bound_is_said_to_be_so(rng):
    m, n, flat = rng.exponential(size=4000), rng.exponential(size=4000), rng.uniform(size=4000)
    table = {
        "m": m,
        "n": n,
        "flat": flat,
        "rest": 5 - flat + rng.normal(0, 0.01, 4000),
        "h": rng.normal(2, 0.01, 4000),
    }
    derive = {"scaled": "m/h", "total": "m + n", "sum": "flat + rest", "gap": "flat - rest", "hh": "h^2"}
    bounds = {"m": (0, None), "n": (0, None), "flat": (0, 1)}
    summary = summarize_results(table, bounds=bounds, derive=derive, parameters="h")
    axes = {axis.name: axis for axis in summary.axes}
    assert summary.marginals[1].limit == pytest.approx(stats.expon.ppf(0.95) / 2, rel=0.1)
    limited = {name: set(axes[name].prior_limited_by) - {"rest"} for name in derive}
    assert limited == {
        "scaled": {"m"},
        "total": {"m", "n"},
        "sum": set(),
        "gap": {"flat"},
        "hh": set(),
    }
    assert [name for name in derive if axes[name].prior_dominated] == ["gap"]
    assert "depends on the prior of" in statement(summary, "total")
    assert "prior_bounded" in codes(summarize_results(summary, parameters="total"))
    assert codes(summarize_results(summary, parameters="sum")) == []


def test_spaces_units_angles_and_factors_are_explicit(rng):
    axes = (AxisSpec("rate", "kg/s", "log"), AxisSpec("near", "km"), AxisSpec("far", "km"))
    axes += (AxisSpec("p", period=360), AxisSpec("q", period=360), AxisSpec("w", label="10^{-2}\\omega"))
    samples = rng.normal([0, 1, 3, 2, 358, 2.2], 1, (2000, 6))
    samples[:, 3:5] %= 360
    provenance = Provenance(receipts=({"operation": "read", "sampler": "montepython"},))
    posterior = SamplePosterior(axes, samples, provenance=provenance)
    derive = {"r": "exp(rate)", "d": "far - near", "turn": "p - q", "v": "1*w"}
    summary = summarize_results(posterior, derive=derive, parameters=list(derive))
    assert summary.mean == pytest.approx([math.exp(0.5), 2, 4, 0.022], rel=0.12)
    assert [(axis.unit, axis.period) for axis in summary.axes] == [
        ("", None),
        ("km", None),
        ("", 360),
        ("", None),
    ]
    (notice,) = (each for each in summary.warnings if each.code == "expression_inputs")
    assert "the quantity in kg/s is exp(rate)" in notice.message
    assert "matched_by_case" in codes(summarize_results(posterior, derive="d = FAR"))


def test_a_derived_quantity_takes_bounds_and_reaches_overlays(rng, tmp_path):
    table = {"x": rng.standard_normal(2000)}
    other = {"x": rng.standard_normal(2000)}
    options = {
        "derive": "r = abs(x)",
        "bounds": {"r": (0, None)},
        "parameters": "r",
        "plot_kinds": ["corner"],
    }
    summary = summarize_results(table, overlay=[other], out=tmp_path, **options)
    assert summary.marginals[0].limit == pytest.approx(1.96, abs=0.2)


def test_a_gaussian_is_exact_where_it_can_be():
    conditions = ["s > 23", "2 < a + b < 4 or s > 9", "not b > a", "a > 1 and b > 2"]
    summary = summarize_results(GAUSSIAN, derive="s = a + b", probability=conditions)
    assert (summary.reading["kind"], summary.mean[2], summary.covariance[2].tolist()) == (
        "gaussian",
        3,
        [1.5, 2.5, 4],
    )
    *exact, drawn = summary.probabilities
    expected = [stats.norm.sf(10), 2 * stats.norm.cdf(0.5) - 1 + stats.norm.sf(3), stats.norm.sf(0.5**0.5)]
    assert [each.probability for each in exact] == pytest.approx(expected, rel=1e-9, abs=0)
    assert drawn.probability == pytest.approx(
        0.25 + math.asin(0.125**0.5) / (2 * math.pi), abs=4 * drawn.error
    )
    product = summarize_results(GAUSSIAN, derive="p = a*b")
    assert (product.mean, product.map) == (pytest.approx([1, 2, 2.5]), pytest.approx([1, 2, 2]))
    assert (codes(product), codes(summary)) == (["gaussian_sampled"], [])


def test_a_log_normal_axis_has_exact_probabilities():
    axes = [{"name": "r", "link": {"kind": "lognormal"}}]
    moments = {"mean": [math.exp(0.5)], "cov": [[math.e * (math.e - 1)]]}
    summary = summarize_results(
        {"kind": "gaussian", "axes": axes, **moments}, probability=["r > 3", "3 > r", "r > -1"]
    )
    beyond = stats.norm.sf(math.log(3))
    assert [each.probability for each in summary.probabilities] == pytest.approx([beyond, 1 - beyond, 1])


@pytest.mark.parametrize("kind", ["independent", "weighted", "chains", "multiplicities", "reweighted chains"])
def test_the_error_of_a_probability_is_its_scatter(rng, kind):
    from posterior_skills.posterior.expressions.probability import probabilities
    from posterior_skills.posterior.expressions.scope import NameScope

    found = []
    for _ in range(150):
        is_chain = kind not in ("independent", "weighted")
        x = markov(rng, (4, 1000), 0.9 * is_chain).ravel()
        weights = np.exp(0.7 * x) if "weighted" in kind else None
        if kind == "multiplicities":
            weights = rng.geometric(0.3, 4000).astype(float)
        chain, sampling = (
            (np.repeat(range(4), 1000), Sampling.MCMC) if is_chain else (None, Sampling.INDEPENDENT)
        )
        posterior = SamplePosterior((AxisSpec("x"),), x[:, None], weights, None, chain, sampling)
        (each,), _ = probabilities(posterior, ["x > 1"], NameScope(posterior), 0.95, False, posterior)
        found.append((each.probability - stats.norm.sf(0.3 if "weighted" in kind else 1), each.error))
    misses, errors = np.transpose(found)
    assert np.sqrt(np.mean(misses**2) / np.mean(errors**2)) == pytest.approx(1, abs=0.25)


def test_a_condition_that_no_draw_or_every_draw_satisfies_gets_a_limit(rng):
    x = markov(rng, (4, 5000))
    third_highest = np.sort(x.ravel())[-3]
    conditions = ["x0 > 9", "x0 < 9", f"x0 > {third_highest}", "x0 > 0"]
    summary = summarize_results(x[..., None], probability=conditions, burn_in=0)
    never, always, rare, common = summary.probabilities
    assert (never.probability, always.probability, never.limit + always.limit) == (0, 1, 1)
    assert never.limit == pytest.approx(3 / (x.size / 19), rel=0.35)
    assert (rare.trust, common.trust, common.limit) == ("doubtful", summary.trust, None)
    assert codes(summary).count("probability_imprecise") == 1
    assert "no draw satisfies it" in summary.to_markdown()


@pytest.fixture
def grid():
    x, y = (each.ravel() for each in np.meshgrid(*[np.linspace(-5, 5, 31)] * 2))
    return {"x": x, "y": y, "post": -(x**2 + y**2) / 2}


@pytest.mark.parametrize("is_alone", [False, True])
@pytest.mark.parametrize(
    ("formula", "exact"),
    [("x + y", stats.norm(0, 2**0.5)), ("exp(x)", stats.lognorm(1)), ("hypot(x, y)", stats.rayleigh())],
)
def test_a_function_of_a_grid_is_not_stated_in_its_steps(grid, formula, exact, is_alone):
    source = adapt_posterior(grid, "f" if is_alone else "f,x,y", derive=f"f = {formula}")
    marginal = summarize_results(source).marginals[0]
    assert marginal.steps is None
    assert exact.cdf([marginal.median, *marginal.interval]) == pytest.approx(
        [0.5, 0.16, 0.84], abs=0.03 if is_alone else 0.02
    )


def test_a_function_of_a_grid_that_jumps_stays_discrete(grid):
    assert statement(summarize_results(grid, derive="f = 0.5 * (x > 0.5)"), "f").startswith("P(0) = 69.")


@pytest.mark.parametrize(("kept", "exact"), [("x", stats.norm()), ("s", stats.norm(0, 2**0.5))])
def test_a_marginal_of_a_grid_keeps_the_error_of_its_cells(grid, kept, exact):
    marginal = adapt_posterior(grid, kept, derive="s = x + y")
    (found,) = summarize_results(marginal, probability=f"{kept} > 0.4").probabilities
    assert abs(found.probability - exact.sf(0.4)) < found.error < 0.07


def about_north(rng, kind, bounds):
    """An angle of 0° ± 15°, as draws from 0° to 360° or as a Gaussian at the end of that turn."""
    axes = [{"name": "phi", "period": 360, "bounds": bounds}]
    if kind == "gaussian":
        return {"kind": kind, "axes": axes, "mean": [359.99], "cov": [[225]]}
    return {"kind": kind, "axes": axes, "samples": rng.normal(0, 15, (20_000, 1)) % 360}


@pytest.mark.parametrize("bounds", [[0, 360], [None, None]], ids=["bounded", "unbounded"])
@pytest.mark.parametrize("kind", ["samples", "gaussian"])
def test_an_angle_is_taken_round_the_circle(rng, kind, bounds):
    source, cdf = about_north(rng, kind, bounds), stats.norm(0, 15).cdf
    expected = {
        "phi < 10": cdf(10) - 0.5,
        "phi > 355": 0.5 - cdf(-5),
        "abs(phi - 5) < 10": cdf(15) - cdf(-5),
    }
    found = summarize_results(source, probability=list(expected)).probabilities
    assert [each.probability for each in found] == pytest.approx(list(expected.values()), abs=0.02)
    for log_weight in ("normal_logpdf(phi, 5, 15)", "normal_logpdf(5, phi, 15)", "-((phi - 5)/15)^2 / 2"):
        result = adapt_posterior(source, reweight=log_weight)
        assert [result.mean[0], result.std[0]] == pytest.approx([2.5, 15 / 2**0.5], abs=0.5)
        assert (result.trust, "bounds_ignored" in codes(result)) == ("ok", False)
    for text in ("-10 < phi < 10", "uniform_logpdf(phi, -10, 10)"):
        with pytest.raises(SkillError, match="never reaches -10"):
            adapt_posterior(source, reweight=text)


def test_a_formula_that_needs_draws_leaves_a_gaussians_other_answers_exact():
    summary = summarize_results(
        GAUSSIAN, derive=["q = a*b", "f = 1/(a - 1)"], probability=["a > 7", "a == 1"]
    )
    assert [each.probability for each in summary.probabilities] == pytest.approx([stats.norm.sf(6), 0])
    assert "infinite_values" not in codes(summary)
    result = adapt_posterior(GAUSSIAN, derive="q = a*b", reweight="normal_logpdf(a, 9, 1)")
    assert (result.trust, result.mean[0]) == ("ok", pytest.approx(5))


def test_a_derived_axis_inherits_the_bound_of_a_cut(rng):
    result = adapt_posterior({"x": rng.standard_normal(2000)}, derive="z = 2*x + 1", reweight="x > 0")
    assert result.axes[1].bounds == (1, math.inf)


@pytest.mark.parametrize("other", [{"unit": "km"}, {"unit": "m", "space": "log"}], ids=["unit", "space"])
def test_a_formula_is_not_overlaid_from_inputs_that_mean_different_things(other):
    first, second = (
        GAUSSIAN | {"axes": [{"name": "a", **each}, {"name": "b"}]} for each in ({"unit": "m"}, other)
    )
    summary = summarize_results(first, derive="z = 2*a", parameters="b")
    for call in (
        lambda: tabulate_posteriors([first, second], derive="z = 2*a", parameters="b"),
        lambda: tabulate_posteriors([summary, second]),
        lambda: summary.corner_plot(others=[second]),
    ):
        with pytest.raises(SkillError) as caught:
            call()
        assert caught.value.code == "unit_mismatch"
    assert tabulate_posteriors([first, second], derive="z = 2*b", parameters="b").trust == "ok"


@pytest.mark.parametrize("verdict", ["ok", "unreliable"])
def test_a_gate_of_trust_sees_the_overlays(cli, verdict):
    for name, trust in (("first", "ok"), ("second", verdict)):
        Path(f"{name}.json").write_text(json.dumps(GAUSSIAN | {"trust": trust}))
    result = cli("summarize", "first.json", "--overlay", "second.json", "--table", "--out", "table").result
    assert (result["trust"], result["overlay_trust"]) == ("ok", verdict)
    assert cli("validate", "table", "--min-trust", "ok").envelope["ok"] == (verdict == "ok")


@pytest.mark.parametrize("kind", ["samples", "gaussian"])
def test_an_angle_is_drawn_in_the_turn_of_its_range(rng, kind):
    source = about_north(rng, kind, [0, 360])
    if kind == "samples":
        source["samples"] = (source["samples"] - 1) % 360
    x, y = plot_posterior(source, "1d", ranges={"phi": (-30, 30)}).axes[0].lines[0].get_data()
    assert abs(x[np.argmax(y)]) < 6
    with pytest.warns(UserWarning, match="misses its posterior"):
        plot_posterior(source, "1d", ranges={"phi": (90, 120)})


@pytest.mark.parametrize(("shift", "wraps"), [(0, True), (180, False)])
def test_an_export_says_that_an_angle_wraps(rng, tmp_path, shift, wraps):
    source = about_north(rng, "samples", [0, 360])
    source["samples"] = (source["samples"] + shift) % 360
    assert ("angle_wraps" in codes(export_posterior(source, "csv", tmp_path))) == wraps


def test_eulers_number_is_not_silently_taken_for_a_parameter():
    assert "expression_inputs" in codes(summarize_results(GAUSSIAN, derive="q = a * (1 - e)"))
    assert "expression_inputs" not in codes(summarize_results(GAUSSIAN, derive="q = a * pi"))


@pytest.mark.parametrize(("own", "expected"), [("s = a - b", ["duplicate_axis"]), ("s = a + b", [])])
def test_an_overlay_with_its_own_quantity_of_that_name_says_so(own, expected):
    table = tabulate_posteriors([GAUSSIAN, adapt_posterior(GAUSSIAN, derive=own)], derive="s = a + b")
    assert codes(table) == expected


def test_a_single_panel_may_show_one_of_several_derived_quantities():
    figure = plot_posterior(GAUSSIAN, "1d", parameters="s", derive=["h = a / 2", "s = h + b"])
    assert figure.axes[0].get_xlabel() == "s"


def test_a_grid_gives_the_error_of_its_cells():
    x, y = (each.ravel() for each in np.meshgrid(*[np.linspace(-5, 5, 51)] * 2))
    summary = summarize_results(
        {"x": x, "y": y, "post": -(x**2 + y**2) / 2}, probability=["x > 0", "x + y > 1.1"]
    )
    for found, expected in zip(summary.probabilities, (0.5, stats.norm.sf(1.1 / 2**0.5)), strict=True):
        assert abs(found.probability - expected) < 1.01 * found.error < 0.05


@pytest.mark.parametrize(
    ("flags", "level"),
    [([], 0.95), (["--hdi-mass", 0.9], 0.9), (["--hdi-mass", 0.68], 0.68), (["--limit-level", 0.99], 0.99)],
)
def test_limits_follow_the_probability_in_the_intervals(rng, cli, flags, level):
    np.save("x.npy", draws := rng.exponential(size=(4000, 1)))
    (parameter,) = cli("summarize", "x.npy", "--bounds", {"x0": [0, None]}, *flags, "--out", "out").result[
        "parameters"
    ]
    assert parameter["limit"] == pytest.approx(np.quantile(draws, level), rel=0.01)
    assert f"{level:.0%} limit" in parameter["constraint"]
    assert f"{level:.0%} limit" in Path("out/summary.md").read_text()
    assert json.loads(Path("out/summary.json").read_text())["limit_level"] == level
    assert cli("validate", "out").result["n_failed"] == 0


def test_a_catalogue_has_blanks_for_what_a_file_lacks(rng):
    a, e, z = rng.normal([[1], [2], [3]], 0.1, (3, 1000))
    sources = {"both": {"a": a, "e": e}, "one": {"a": a}, "neither": {"z": z}}
    options = {"derive": "s = a + e", "probability": "a > 1", "bounds": {"e": (0, None)}}
    catalog = summarize_catalog(sources, parameters=["a", "e"], **options)
    assert catalog.columns["status"].tolist() == ["done"] * 3
    for column, values in {
        "a_mean": [a, a],
        "e_mean": [e],
        "s_mean": [a + e],
        "P(a > 1)": [a > 1, a > 1],
    }.items():
        expected = [*map(np.mean, values), math.nan, math.nan][:3]
        assert catalog.numbers(column) == pytest.approx(expected, nan_ok=True)
    assert "missing_parameter" in [notice.code for notice in catalog.notices]
    with pytest.raises(SkillError, match="at character"):
        summarize_catalog(sources, derive="s = (1")


@pytest.mark.parametrize(
    ("path", "formula", "threshold"),
    [
        ("getdist/planck18/Planck18TTTEEE", "sigma8*sqrt(omegam/0.3)", 0.85),
        ("cosmosis/nautilus_des_lcdm/chain.txt", "omega_m*h0^2", 0.17),
    ],
)
def test_real_chains_agree_with_getdist(shared_data, path, formula, threshold):
    getdist, path = pytest.importorskip("getdist"), shared_data / "chains" / path
    if path.suffix:
        table = np.loadtxt(path)
        peer = getdist.MCSamples(samples=table[:, :3], weights=np.exp(table[:, 3] - table[:, 3].max()))
        values = peer.samples[:, 0] * peer.samples[:, 1] ** 2
    else:
        peer = getdist.loadMCSamples(str(path), no_cache=True)
        values = peer["sigma8"] * np.sqrt(peer["omegam"] / 0.3)
    summary = summarize_results(path, derive={"S": formula}, parameters="S", probability=f"S > {threshold}")
    found = [summary.mean[0], summary.std[0], summary.probabilities[0].probability]
    assert found == pytest.approx([peer.mean(values), peer.std(values), peer.mean(values > threshold)])


def test_a_probability_and_its_error_agree_with_arviz(shared_data):
    arviz, path = pytest.importorskip("arviz"), shared_data / "chains/arviz/centered_eight/centered_eight.nc"
    theta = arviz.from_netcdf(path).posterior["theta"]
    is_better = (theta.sel(school="Choate") > theta.sel(school="Deerfield")).to_numpy().astype(float)
    (found,) = summarize_results(path, probability="theta[Choate] > theta[Deerfield]").probabilities
    assert [found.probability, found.error] == pytest.approx(
        [is_better.mean(), arviz.mcse(is_better)], rel=1e-3
    )
