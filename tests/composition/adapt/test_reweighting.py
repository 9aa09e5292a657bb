"""Reweighting and deriving in ``adapt``, and its short ways of naming axes."""

import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from posterior_skills import (
    adapt_posterior,
    join_posteriors,
    load_posterior,
    save_posterior,
    summarize_results,
)

N = 20_000
LIKELIHOOD = "normal_logpdf(x, 1, 0.5)"  # Times N(0, 1), it gives N(0.8, 0.2).
LOG_MEAN = stats.norm.logpdf(1, 0, 1.25**0.5)


def codes(result):
    return [notice.code for notice in result.warnings]


@pytest.fixture
def draws(rng):
    x = rng.standard_normal((N, 2))
    axes = [{"name": name, "prior": {"family": "normal", "mean": 0, "std": 9}} for name in "xy"]
    return {"kind": "samples", "axes": axes, "samples": x, "logpost": stats.norm.logpdf(x).sum(axis=1)}


@pytest.fixture
def counted(draws, rng):
    return draws | {"chain": np.repeat(range(4), N // 4), "weights": rng.geometric(0.6, N)}


def test_the_moments_best_point_and_evidence_follow_the_weight(draws, tmp_path):
    result = adapt_posterior(draws | {"log_z": -3, "log_z_error": 0.001}, reweight=LIKELIHOOD)
    assert (result.trust, codes(result)) == ("ok", ["evidence_reweighted"])
    assert [result.mean[0], result.std[0]] == pytest.approx([0.8, 0.2**0.5], abs=0.02)
    efficiency = math.exp(2 * LOG_MEAN) * math.sqrt(math.pi) / stats.norm.pdf(1, 0, 1.125**0.5)
    assert result.effective_size() == pytest.approx(N * efficiency, rel=0.04)
    assert result.log_z_error == pytest.approx(math.sqrt((1 / efficiency - 1) / N), rel=0.05)
    assert result.log_z == pytest.approx(-3 + LOG_MEAN, abs=4 * result.log_z_error)
    assert [axis.prior is None for axis in result.axes] == [True, False]
    save_posterior(result, tmp_path / "posterior.json")
    summary = summarize_results(tmp_path, estimate_evidence=True)
    assert summary.map == pytest.approx([0.8, 0], abs=0.1)
    assert (summary.evidence.logz, codes(summary)) == (result.log_z, ["evidence_reweighted"])


def test_an_evidence_from_the_draws_follows_too(draws):
    summary = summarize_results(
        adapt_posterior(draws, reweight=LIKELIHOOD), estimate_evidence=True, assume_normalised=True
    )
    assert (summary.evidence.logz, summary.evidence.trust) == (pytest.approx(LOG_MEAN, abs=0.05), "ok")


@pytest.mark.parametrize(
    ("log_weight", "trust", "code"),
    [
        ("normal_logpdf(x, 3.05, 0.3)", "doubtful", "low_ess"),
        ("normal_logpdf(x, 6, 0.3)", "unreliable", "low_ess"),
        ("0.49*(x^2 + y^2)", "unreliable", "heavy_tailed_weights"),
        ("x > 2.15", "doubtful", "low_ess"),
    ],
)
@pytest.mark.parametrize("is_chain", [False, True])
def test_the_size_and_the_tail_of_the_weights_set_the_verdict(
    draws, counted, tmp_path, is_chain, log_weight, trust, code
):
    result = adapt_posterior(counted if is_chain else draws, reweight=log_weight)
    assert (result.trust, code in codes(result)) == (trust, True)
    save_posterior(result, tmp_path / "posterior.json")
    assert summarize_results(tmp_path).trust == trust


def test_multiplicities_are_not_taken_for_importance_weights(counted, tmp_path):
    before = load_posterior(counted)
    save_posterior(adapt_posterior(counted, reweight="-x^2/200"), tmp_path / "posterior.json")
    again = adapt_posterior(tmp_path, reweight="y/100")
    given = load_posterior(
        counted, weights=counted["weights"] * np.exp(-(counted["samples"][:, 0] ** 2) / 200)
    )
    joined = join_posteriors(again, {"kind": "gaussian", "axes": [{"name": "z"}], "mean": [0], "cov": [[1]]})
    for result in (summarize_results(tmp_path).posterior, again, given, joined):
        assert (result.trust, result.pareto_k < 0.5, result.diagnostics.chains) == ("ok", True, 4)
        assert result.diagnostics.ess_bulk[:2] == pytest.approx(before.diagnostics.ess_bulk, rel=0.01)


@pytest.mark.parametrize(
    "cut",
    ["x > 0", "log(x > 0)", "where(x < 0, -inf, 3)", "0 if exp(x) > 1 else -inf", "uniform_logpdf(x, 0, 99)"],
)
def test_a_cut_becomes_a_bound(counted, cut):
    result, is_kept = adapt_posterior(counted, reweight=cut), counted["samples"][:, 0] > 0
    assert [axis.bounds for axis in result.axes] == [(0, math.inf), (-math.inf, math.inf)]
    assert np.array_equal(result.weights, counted["weights"][is_kept])
    summary = summarize_results(result)
    assert (summary.trust, summary.marginals[0].limit) == ("ok", pytest.approx(1.96, abs=0.1))


def test_a_later_summary_finds_the_same_diagnostics(counted, tmp_path):
    result = adapt_posterior(counted, reweight=LIKELIHOOD, derive="r = x*y")
    save_posterior(result, tmp_path / "posterior.json")
    for name, later in vars(summarize_results(tmp_path).diagnostics).items():
        if later is not None:
            assert getattr(result.diagnostics, name) == pytest.approx(later, rel=1e-4, nan_ok=True), name


def test_only_a_cut_along_an_axis_bounds_it(draws):
    result = adapt_posterior(draws, derive="s = x + y", reweight=["s > 0.25", "abs(y) < 1.5", "x + 2*y < 4"])
    assert [axis.bounds for axis in result.axes] == [(-math.inf, math.inf), (-1.5, 1.5), (0.25, math.inf)]


def test_a_weight_may_use_the_log_densities_and_any_scale(rng):
    x = rng.normal(0, 0.5**0.5, N)
    table = {"x": x, "prior": -(x**2) / 2, "post": -(x**2)}
    result = adapt_posterior(table, reweight=["normal_logpdf(x, 0, 0.5) - logprior", "1e6"])
    assert result.std[0] == pytest.approx(0.2**0.5, rel=0.03)


@pytest.mark.parametrize(
    ("log_weight", "code"),
    [
        ("log(x)", "invalid_weights"),
        ("1/max(x, 0)", "invalid_weights"),
        ("x > 9", "no_draws"),
        ("z", "invalid_expression"),
    ],
)
def test_a_weight_without_a_meaning_is_refused(cli, document, log_weight, code):
    path = document("p.json", ["x", "z"], [[-1, 0], [2, 1], [3, 1]])
    assert cli("adapt", path, "--reweight", log_weight, "--out", "out").error["code"] == code
    assert not Path("out/posterior.json").exists()


def test_a_gaussian_is_reweighted_exactly_by_a_quadratic(cli, document):
    path = document("g.json", ["x", "y"], mean=[0, 5], cov=[[1, 1], [1, 4]])
    result = cli("adapt", path, "--reweight", LIKELIHOOD, "--derive", "s = x + y").result
    assert [axis["mean"] for axis in result["axes"]] == pytest.approx([0.8, 5.8, 6.6])
    assert np.array(result["cov"])[:2, :2] == pytest.approx(np.array([[0.2, 0.2], [0.2, 3.2]]))
    assert result["receipts"][0]["log_mean_weight"] == pytest.approx(LOG_MEAN)
    assert cli("adapt", path, "--reweight", "x^2/2").error["code"] == "invalid_weights"
    truncated = cli("adapt", path, "--reweight", "x > 0").result
    assert [axis["mean"] for axis in truncated["axes"]] == pytest.approx([0.798, 5.798], abs=0.03)


def test_a_gaussian_fitted_to_draws_is_not_trusted_beyond_them(draws):
    fitted = adapt_posterior(draws, to_gaussian=True)
    assert adapt_posterior(fitted, reweight=LIKELIHOOD).trust == "ok"
    assert codes(adapt_posterior(fitted, reweight="normal_logpdf(x, 9, 1)")) == ["extrapolated"]


def test_an_unreliable_input_stays_so(draws):
    gaussian = {"kind": "gaussian", "axes": [{"name": "x"}], "mean": [0], "cov": [[1]]}
    for source in (draws, gaussian):
        for options in ({"reweight": LIKELIHOOD}, {"reweight": "x > 0"}, {"derive": "z = x^2", "to": "z"}):
            assert adapt_posterior(source | {"trust": "unreliable"}, **options).trust == "unreliable"


def test_a_grid_is_reweighted_cell_by_cell(grid):
    result = adapt_posterior(grid("x"), reweight=LIKELIHOOD)
    assert (result.trust, result.mean[0]) == ("ok", pytest.approx(0.8))
    assert codes(adapt_posterior(grid("x"), reweight="normal_logpdf(x, 1, 0.04)")) == ["coarse_grid"]


def test_a_cut_through_a_grid_has_the_error_of_its_cells():
    x, y = (each.ravel() for each in np.meshgrid(*[np.linspace(-5, 5, 31)] * 2))
    result = adapt_posterior({"x": x, "y": y, "post": -(x**2 + y**2) / 2}, reweight="x > 0.01")
    (receipt,) = (each for each in result.provenance.receipts if each["operation"] == "reweight")
    assert (
        0.1
        < math.log(stats.norm.sf(0.01)) - receipt["log_mean_weight"]
        < receipt["log_mean_weight_error"]
        < 0.2
    )


@pytest.mark.parametrize(
    ("log_weight", "bounds", "is_doubted"),
    [
        ("uniform_logpdf(m, -5, 50)", [0, 50], True),
        ("uniform_logpdf(m, -5, 50) - uniform_logpdf(m, 0, 50)", [None, None], True),
        ("uniform_logpdf(m, 0, 99) - uniform_logpdf(m, 0, 50)", [0, 50], False),
        ("uniform_logpdf(m, -5, 50) + log(m > 0.5)", [0, 50], False),
    ],
)
def test_a_prior_is_not_widened_where_it_stops_the_draws(rng, log_weight, bounds, is_doubted):
    axis = {"name": "m", "bounds": bounds}
    draws = {"kind": "samples", "axes": [axis], "samples": abs(rng.standard_normal((N, 1)))}
    result = adapt_posterior(draws, reweight=log_weight)
    assert (result.trust, codes(result)) == (("doubtful", ["extrapolated"]) if is_doubted else ("ok", []))


@pytest.mark.parametrize(("log_weight", "is_dominated"), [("x < 100", True), (LIKELIHOOD, None)])
def test_an_axis_is_set_by_its_prior_until_a_weight_narrows_it(draws, log_weight, is_dominated):
    draws["axes"][0]["prior_dominated"] = True
    assert adapt_posterior(draws, reweight=log_weight).axes[0].prior_dominated is is_dominated


@pytest.mark.parametrize(("cut", "is_ignored"), [("a > 0", False), ("a > -1", True)])
def test_a_gaussian_that_is_cut_at_its_bound_no_longer_ignores_it(cut, is_ignored):
    gaussian = {"kind": "gaussian", "axes": [{"name": "a", "bounds": [0, None]}], "mean": [1], "cov": [[1]]}
    assert ("bounds_ignored" in codes(adapt_posterior(gaussian, reweight=cut))) == is_ignored


def test_derived_axes_are_named_declared_and_selected_like_any(draws):
    options = {"rename": {"x": "u"}, "derive": {"h": "x + u", "d": "exp(h)"}}
    assert adapt_posterior(draws, parameters="y", **options).names == ["y", "d"]
    declared = {"source": [{"name": "d", "unit": "km"}], "to": [{"name": "d", "unit": "km", "space": "log"}]}
    assert adapt_posterior(draws, **options, **declared).samples[:, 0] == pytest.approx(
        2 * draws["samples"][:, 0]
    )
    assert codes(adapt_posterior(draws, derive="d = 2*x", to="y")) == ["option_unused"]


@pytest.mark.parametrize("form", ["document", "table", "posterior"])
def test_given_weights_never_leave_a_stale_best_point(draws, form):
    x, y = draws["samples"].T
    table = {"x": x, "y": y, "post": draws["logpost"]}
    source = {"document": draws, "table": table, "posterior": load_posterior(table)}[form]
    for factor in (stats.norm.pdf(x, 1, 0.5), np.exp(x / 10), x**2):
        summary = summarize_results(source, weights=factor[-len(load_posterior(source).samples) :])
        assert (np.isnan(summary.map).all(), "log_density_dropped" in codes(summary)) == (True, True)


def test_weights_that_the_density_holds_already_keep_the_best_point(rng):
    x = rng.normal(0, 2, N)
    table = {"x": x, "post": stats.norm.logpdf(x, 1)}
    summary = summarize_results(table, weights=stats.norm.pdf(x, 1) / stats.norm.pdf(x, 0, 2))
    assert summary.map[0] == pytest.approx(1, abs=0.01)


def test_a_bare_gaussian_takes_its_names_from_the_source_and_a_target_may_be_names(cli):
    Path("bare.json").write_text('{"mean": [1, 2, 3], "cov": [[1, 0, 0], [0, 4, 0], [0, 0, 9]]}')
    source = [{"name": "a", "unit": "km", "space": "log"}, {"name": "Z[1,2]"}, {"name": "c"}]
    reply = cli("adapt", "bare.json", "--source", source, "--to", "Z[1,2], a", "--out", "first")
    found = [(axis["name"], axis["unit"], axis["space"], axis["std"]) for axis in reply.result["axes"]]
    assert (found, reply.warning_codes) == ([("Z[1,2]", "", "linear", 2), ("a", "km", "log", 1)], [])
    assert cli("adapt", "bare.json", "--source", "p,q,r", "--to", ["r"], "--out", "second").result["cov"] == [
        [9]
    ]
    assert [cli("validate", folder).result["n_failed"] for folder in ("first", "second")] == [0, 0]
    assert adapt_posterior({"mean": np.ones(1), "cov": np.eye(1)}, source="a").names == ["a"]
    assert cli("adapt", "bare.json", "--source", "p,q").error["code"] == "wrong_shape"
    unnamed = cli("summarize", "bare.json").result["parameters"]
    assert [(each["name"], each["std"]) for each in unnamed] == [("x0", 1), ("x1", 2), ("x2", 3)]
    assert cli("adapt", "first", "--to", "absent.json").error["code"] == "file_not_found"


@pytest.mark.parametrize(
    ("path", "name", "column", "mean", "std"),
    [
        ("getdist/planck18/Planck18TTTEEE", "H0", 6, 68.5, 1.0),
        ("cosmosis/nautilus_des_lcdm/chain.txt", "omega_m", 0, 0.315, 0.02),
    ],
)
def test_real_chains_agree_with_getdist(shared_data, path, name, column, mean, std):
    getdist, path = pytest.importorskip("getdist"), shared_data / "chains" / path
    if path.suffix:
        table = np.loadtxt(path)
        weights = np.exp(table[:, 3] - table[:, 3].max())
        peer = getdist.MCSamples(samples=table[:, :3], weights=weights, loglikes=-table[:, 5])
    else:
        peer = getdist.loadMCSamples(str(path), no_cache=True)
    peer.reweightAddingLogLikes(((peer.samples[:, column] - mean) / std) ** 2 / 2)
    summary = summarize_results(adapt_posterior(path, reweight=f"normal_logpdf({name}, {mean}, {std})"))
    assert summary.trust == "ok"
    assert [*summary.mean, *summary.std] == pytest.approx([*peer.getMeans(), *np.sqrt(peer.getVars())])
    assert summary.map == pytest.approx(peer.samples[peer.loglikes.argmin()])
