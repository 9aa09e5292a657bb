"""Intervals, limits and densities, on posteriors whose answers are known on paper."""

import numpy as np
import pytest
from scipy import stats

from posterior_skills import summarize_results
from posterior_skills.posterior.statements.wording import state


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def summarize(columns, **options):
    columns = columns if isinstance(columns, dict) else {"x": columns}
    return summarize_results(columns, posterior_key=None, **options)


def test_mcmc_draws_are_not_weighted_by_their_posterior_again(rng):
    x = rng.standard_normal(5000)
    summary = summarize_results({"a--x": x, "post": -(x**2) / 2})
    assert (summary.n_samples, summary.trust) == (5000, "ok")
    assert summary.covariance[0, 0] == pytest.approx(x.var())
    assert summary.map[0] == x[summary.map_index] == x[np.abs(x).argmin()]
    assert np.allclose(summary.percentiles_logpost, -(summary.percentiles_values**2) / 2, atol=0.01)


def test_the_median_of_one_two_three_is_two():
    assert summarize([1.0, 2, 3], percentiles=[0, 0.5, 1]).percentiles_values.tolist() == [[1, 2, 3]]


def test_a_draw_without_weight_is_no_quantile():
    assert summarize([0.0, 1, 2], weights=[0, 0, 1], percentiles=[0]).percentiles_values[0, 0] == 2


@pytest.mark.parametrize("scale", [1, 1e-250, 1e250])
def test_weights_act_as_repeats_on_any_scale(rng, scale):
    x, counts = rng.normal(size=(2, 300)), rng.integers(1, 5, 300)
    weighted = summarize(dict(zip("ab", x, strict=True)), weights=counts * scale, burn_in=0)
    repeated = summarize(dict(zip("ab", np.repeat(x, counts, axis=1), strict=True)), burn_in=0)
    for field in ("mean", "covariance", "percentiles_values"):
        assert np.allclose(getattr(weighted, field), getattr(repeated, field), rtol=1e-10)


def test_a_constant_is_reported_as_fixed():
    summary = summarize({"x": [1.0, 2, 3, 4], "c": [7.0] * 4})
    assert summary.mean.tolist() == [2.5, 7]
    assert str(state(summary.marginals[1], 0.68)) == "7 (fixed)"
    assert summary.correlation.tolist() == [[1, 0], [0, 1]]


def test_a_missing_value_costs_only_its_own_column():
    summary = summarize({"x": [1.0, 2, 9], "d": [1, np.nan, 3], "none": [np.nan] * 3})
    assert summary.mean[:2].tolist() == [4, 2]
    assert np.allclose(np.diag(summary.covariance)[:2], [np.var([1, 2, 9]), 1])
    assert summary.correlation[0, 1] == pytest.approx(1)
    assert summary.marginals[2].status == "missing"
    assert "missing_values" in [notice.code for notice in summary.warnings]


def test_two_modes_give_two_intervals(rng):
    summary = summarize(rng.normal(rng.choice([-5, 5], 40_000), 0.5))
    assert np.allclose(summary.hdi_intervals["x"], [[-5.497, -4.503], [4.503, 5.497]], atol=0.025)


def test_modes_too_narrow_for_one_grid_are_still_found(rng):
    summary = summarize(rng.normal(rng.choice([-5000, 5000], 40_000), 0.5))
    assert np.allclose(
        summary.hdi_intervals["x"], [[-5000.497, -4999.503], [4999.503, 5000.497]], rtol=0, atol=0.06
    )


@pytest.mark.parametrize(
    "law", [stats.norm(), stats.uniform(), stats.expon(), stats.cauchy(), stats.lognorm(2)]
)
@pytest.mark.parametrize("size", [200, 5000])
def test_noise_does_not_split_one_mode(rng, law, size):
    draws = law.rvs((20, size), random_state=rng)
    summary = summarize({f"x{index}": row for index, row in enumerate(draws)}, burn_in=0)
    # The noise in a flat density does, rarely, make a significant valley.
    assert sum(len(regions) > 1 for regions in summary.hdi_intervals.values()) <= 1
    for row, regions in zip(draws, summary.hdi_intervals.values(), strict=True):
        share = sum(np.mean((low <= row) & (row <= high)) for low, high in regions)
        assert share == pytest.approx(0.68, abs=0.03)


@pytest.mark.parametrize("bounds", [{"x": (0, None)}, None])
def test_an_exponential_keeps_its_edge(rng, bounds):
    summary = summarize(rng.exponential(size=100_000), bounds=bounds)
    pdf, marginal = summary.pdf_1d["x"], summary.marginals[0]
    assert np.abs(pdf["kde_pdf"] - np.exp(-pdf["grid"])).max() < 0.05  # Uncorrected, it is about 0.5.
    assert pdf["hist_pdf"].sum() * np.diff(pdf["grid"])[0] == pytest.approx(1, abs=0.002)
    assert np.allclose([marginal.interval, *marginal.hdi], [[0.174, 1.833], [0, 1.139]], atol=0.02)
    if bounds:
        assert (marginal.status, marginal.limit) == ("upper_limit", pytest.approx(2.996, abs=0.04))
    else:
        assert [notice.code for notice in summary.warnings] == ["undeclared_bound"]


def test_bounds_decide_between_limits_and_intervals(rng):
    columns = {"flat": rng.uniform(size=5000), "high": rng.beta(5, 1, 5000), "inside": rng.beta(9, 9, 5000)}
    summary = summarize(columns, bounds=dict.fromkeys(columns, (0, 1)))
    assert [each.status for each in summary.marginals] == ["unconstrained", "lower_limit", "two_sided"]
    assert summary.marginals[1].limit == pytest.approx(0.05**0.2, abs=0.02)


def test_an_angle_is_centred_across_its_seam():
    summary = summarize([358.0, 359, 1, 2], periods={"x": 360})
    assert np.allclose([summary.mean[0], summary.std[0]], [0, 1.5811], atol=1e-4)
    assert summary.samples.tolist() == [[358, 359, 1, 2]]


def test_a_wide_angle_has_a_density_that_wraps(rng):
    columns = {"x": rng.vonmises(3, 1, 20_000), "flat": rng.uniform(0, 2 * np.pi, 20_000)}
    summary = summarize(columns, periods=dict.fromkeys(columns, 2 * np.pi))
    pdf = summary.pdf_1d["x"]
    assert np.abs(pdf["kde_pdf"] - stats.vonmises(1, 3).pdf(pdf["grid"])).max() < 0.012
    assert summary.marginals[1].status == "unconstrained"


def test_a_count_has_its_likeliest_values(rng):
    assert summarize(rng.poisson(3, 20_000).astype(float)).hdi_intervals["x"] == [(1, 4)]


@pytest.mark.parametrize(
    ("bins", "smooth", "tolerance"), [(80, True, 0.03), (300, True, 0.03), (40, False, 0.06)]
)
def test_contours_of_a_unit_normal_lie_at_the_right_radii(rng, bins, smooth, tolerance):
    options = {"compute_2d": True, "parameter_key_pairs": [("x", "y")], "pdf_bins_2d": bins, "kde_2d": smooth}
    maps = summarize({"x": rng.normal(size=100_000), "y": rng.normal(0, 7, 100_000)}, **options).pdf_2d[
        "x", "y"
    ]
    cell = np.diff(maps["xgrid"])[0] * np.diff(maps["ygrid"])[0] / 7
    for level, radius in ((0.68, 1.510), (0.95, 2.448)):
        assert np.sqrt((maps["enclosed_fraction"] <= level).sum() * cell / np.pi) == pytest.approx(
            radius, abs=tolerance
        )


def test_a_joint_density_is_rows_by_y_and_holds_up_in_a_corner(rng):
    columns = {"x": rng.exponential(size=100_000), "y": rng.uniform(0, 2, 100_000)}
    maps = summarize(columns, compute_2d=True, parameter_key_pairs=[("x", "y")]).pdf_2d["x", "y"]
    assert np.abs(maps["pdf"] - np.exp(-maps["xgrid"]) / 2).max() < 0.06


def test_a_grid_gives_smooth_intervals_and_contours():
    x, y = (axis.ravel() for axis in np.meshgrid(np.linspace(-5, 5, 41), np.linspace(-10, 10, 31)))
    table = {"a--x": x, "a--y": y, "post": -(x**2 + y**2 / 4) / 2}
    summary = summarize_results(table, compute_2d=True, parameter_key_pairs=[("a--x", "a--y")])
    assert summary.trust == "ok"
    assert np.allclose(summary.percentiles_values[0], stats.norm.ppf(summary.percentiles), atol=0.02)
    assert np.allclose(summary.hdi_intervals["y"], [[-1.989, 1.989]], atol=0.05)
    maps = summary.pdf_2d["x", "y"]
    exact = 1 - np.exp(-(maps["xgrid"] ** 2 + maps["ygrid"][:, None] ** 2 / 4) / 2)
    assert np.abs(maps["enclosed_fraction"] - exact).max() < 0.03


@pytest.mark.parametrize(
    ("nodes", "code"), [(np.linspace(-30, 30, 21), "coarse_grid"), (np.linspace(-5, 1, 41), "grid_cut_off")]
)
def test_a_poor_grid_is_not_trusted(nodes, code):
    assert [
        reason.code for reason in summarize_results({"a--x": nodes, "post": -(nodes**2) / 2}).trust_reasons
    ] == [code]


@pytest.mark.parametrize(
    ("centre", "width"), [(2.1e-9, 3e-11), (2459000.5, 1e-4), (1e40, 1e38), (0, 1e-200), (0, 1e200)]
)
def test_scale_and_offset_change_nothing(rng, centre, width):
    x = rng.standard_normal(3000)
    plain, moved = summarize(x), summarize(centre + width * x)
    assert moved.std[0] / width == pytest.approx(plain.std[0], rel=1e-5)
    assert np.allclose(
        (np.array(moved.hdi_intervals["x"]) - centre) / width, plain.hdi_intervals["x"], atol=0.01
    )
    assert moved.diagnostics.ess_bulk == pytest.approx(plain.diagnostics.ess_bulk, rel=1e-3)


def test_a_gaussian_document_is_summarised_exactly(cli, tmp_path):
    axes = [{"name": "a"}, {"name": "b", "link": {"kind": "lognormal"}}, {"name": "c"}]
    document = {
        "kind": "gaussian",
        "axes": axes,
        "mean": [1, np.e**0.5, 7],
        "cov": np.diag([4, np.e**2 - np.e, 0]).tolist(),
    }
    a, b, c = cli("summarize", document, "--out", "run", "--pair", "a,b", "--plot-kinds", "corner").result[
        "parameters"
    ]
    assert np.allclose(a["hdi"], [stats.norm(1, 2).interval(0.68)])
    (ends,) = b["hdi"]
    assert np.diff(stats.lognorm(1).cdf(ends)) == pytest.approx(0.68)
    assert np.diff(stats.lognorm(1).pdf(ends)) == pytest.approx(0, abs=1e-9)
    assert (b["map"], c["constraint"]) == (pytest.approx(1 / np.e), "7 (fixed)")
    assert (tmp_path / "run" / "corner.png").exists()


@pytest.mark.parametrize("seed", range(30))
def test_odd_little_tables_give_whole_summaries(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([1, 2, 3, 5, 9, 41, 300]))
    columns = {
        "tied": rng.integers(0, 3, size) / 7,
        "spike": np.where(rng.uniform(size=size) < 0.99, 0, rng.normal(size=size)),
        "wild": rng.standard_cauchy(size) ** 9,
        "gaps": np.where(rng.uniform(size=size) < 0.5, np.inf, rng.normal(size=size)),
    }
    summary = summarize(columns, weights=rng.lognormal(0, rng.choice([0, 1, 30]), size))
    for name, marginal in zip(summary.short_names, summary.marginals, strict=True):
        assert all(low <= high for low, high in marginal.hdi)
        assert marginal.density is None or np.isfinite(summary.pdf_1d[name]["kde_pdf"]).all()
    assert "nan" not in summary.to_markdown()
