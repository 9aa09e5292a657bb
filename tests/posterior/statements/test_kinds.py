"""Parameters that are no plain continuum: each gets a true statement, and nothing downstream breaks on it."""

import re
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from posterior_skills import load_posterior, summarize_catalog, summarize_results
from posterior_skills.posterior.axes import AxisSpec, DeclaredPrior
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.statements.axes import describe_axes
from posterior_skills.posterior.statements.records import statement_fields
from posterior_skills.posterior.statements.wording import caveats

N = 4000
SEEDS = range(20)
KINDS = {
    "binary": lambda rng: 1.0 * (rng.random(N) < 0.12),
    "labels": lambda rng: rng.choice([0.1, 0.25, np.pi], N, p=[0.2, 0.5, 0.3]),
    "count": lambda rng: 1.0 * rng.poisson(9, N),
    "even_count": lambda rng: 1.0 * rng.integers(1, 13, N),
    "wide_count": lambda rng: 1.0 * rng.poisson(900, N),
    "mostly_zero": lambda rng: 1.0 * (rng.random(N) < 0.1) * rng.poisson(20, N),
    "spike": lambda rng: (rng.random(N) < 0.7) * rng.normal(3, 1, N),
    "rounded": lambda rng: np.round(rng.normal(12345.6, 0.17, N), 1),
    "finely_rounded": lambda rng: np.round(rng.normal(5, 1.5, N), 1),
    "skewed": lambda rng: rng.beta(0.02, 70, N),
    "mostly_infinite": lambda rng: np.where(rng.random(N) < 0.6, np.inf, rng.lognormal(size=N)),
    "seldom_infinite": lambda rng: np.where(rng.random(N) < 0.02, -np.inf, rng.normal(5, 1, N)),
    "zero_or_infinite": lambda rng: rng.choice([0, np.inf], N),
    "either_infinity": lambda rng: rng.choice([-np.inf, np.inf], N),
    "always_infinite": lambda rng: np.full(N, np.inf),
}
SHARE, NUMBER = r"[\d.]+%", r"-?[\d.]+(e-\d+)?"
STATEMENTS = {
    "binary": r"P\(0\) = 8[6-9]\.\d%, P\(1\) = 1[0-3]\.\d%",
    "labels": rf"P\(0.1\) = {SHARE}, P\(0.25\) = {SHARE}, P\(3.14159\) = {SHARE}",
    "count": rf"\[[567], 1[123]\] \({SHARE} HDI; in steps of 1\)",
    "even_count": rf"\[\d+, \d+\] \({SHARE} HDI; in steps of 1\)",
    "wide_count": r"\d+ (± \d+|\+\d+ -\d+) \(median, 68% equal-tailed\)",
    "mostly_zero": rf"P\(0\) = {SHARE}, .*P\(other\) = {SHARE}",
    "spike": r"P\(0\) = (2[7-9]|3[0-3])\.\d%, otherwise [23]\.\d+ .*",
    "rounded": rf"\[12345\.[45], 12345\.[78]\] \({SHARE} HDI; in steps of 0.1\)",
    "finely_rounded": r"[45]\.\d+ .* \(median, 68% equal-tailed\)",
    "skewed": r"\d(\.\d)?e-\d+ in \[\d(\.\d)?e-\d+, \d(\.\d)?e-\d\] \(median, 68% equal-tailed\)",
    "mostly_infinite": rf"inf in \[{NUMBER}, inf\] \(median, 68% equal-tailed; {SHARE} of draws are inf\)",
    "seldom_infinite": rf"[45]\.\d+ .*; {SHARE} of draws are -inf\)",
    "zero_or_infinite": rf"P\(0\) = {SHARE}, P\(inf\) = {SHARE}",
    "either_infinity": rf"P\(-inf\) = {SHARE}, P\(inf\) = {SHARE}",
    "always_infinite": r"inf \(fixed\)",
}


def stated(values, weights=None, chain=None, **declared):
    """The marginal, its statement and the codes of its warnings."""
    axes = (AxisSpec("x", **declared),)
    (marginal,) = describe_axes(
        SamplePosterior(axes, values[:, None], weights, chain=chain), None, 0.68, [0.05, 0.95]
    )
    codes = [notice.code for notice in caveats(["x"], axes, [marginal])]
    return marginal, statement_fields(marginal)["constraint"], codes


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_has_its_statement_and_no_false_modes(kind):
    for seed in SEEDS:
        _, text, codes = stated(KINDS[kind](np.random.default_rng(seed)))
        assert re.fullmatch(STATEMENTS[kind], text), text
        assert "multimodal" not in codes


@pytest.mark.parametrize("kind", ["count", "rounded"])
def test_an_interval_of_whole_steps_says_how_much_it_holds(kind):
    rng = np.random.default_rng(0)
    values = KINDS[kind](rng)
    marginal, text, _ = stated(values)
    ((low, high),) = marginal.hdi
    stated_percent = float(re.search(r"([\d.]+)% HDI", text)[1])
    assert stated_percent == pytest.approx(100 * np.mean((values >= low) & (values <= high)), abs=0.06)


def test_true_modes_of_a_count_are_kept():
    rng = np.random.default_rng(0)
    marginal, _, codes = stated(1.0 * rng.poisson(rng.choice([3, 30], N)))
    assert (len(marginal.hdi), codes) == (2, ["multimodal"])


def test_a_chain_that_stood_still_has_no_point_mass():
    rng = np.random.default_rng(0)
    values = rng.normal(size=N)
    values[1000:1400] = values[1000]
    assert stated(values, chain=np.zeros(N, int))[0].point_masses == ()
    assert stated(np.repeat(values[:4], 1000), chain=np.repeat(np.arange(4), 1000))[0].point_masses == ()


def test_a_few_draws_beside_a_point_mass_are_not_values_of_their_own():
    values = np.zeros(1000)
    values[::53] = np.random.default_rng(0).normal(size=19)
    assert [mass.value for mass in stated(values)[0].point_masses] == [0]


def test_every_output_takes_every_kind(tmp_path):
    rng = np.random.default_rng(0)
    table = {"y": rng.normal(size=N)} | {kind: draw(rng) for kind, draw in KINDS.items()}
    pairs = [("y", "mostly_infinite"), ("binary", "spike")]
    summary = summarize_results(
        table, parameter_key_pairs=pairs, out=tmp_path, fits=True, plots=True, burn_in=0
    )
    index = summary.parameter_keys.index("mostly_infinite")
    assert np.isnan(summary.mean[index])
    assert summary.marginals[index].interval[1] == np.inf
    assert not re.search(r"\bnan\b|0\.0 ± 0\.0\b", summary.to_markdown() + summary.to_latex())
    summary.plot_2d_pdfs(tmp_path, dpi=30)
    summarize_results(table, parameters=["mostly_infinite", "spike", "count"]).plot_1d_pdfs(tmp_path, dpi=30)
    catalog = summarize_catalog([table], out=tmp_path / "catalog", fits=True)
    assert catalog.numbers("mostly_infinite_infinite_share") == pytest.approx(0.6, abs=0.04)


@pytest.mark.parametrize(
    ("why", "words"), [("never_moved", "never moved"), ("precision_lost", "digits were lost")]
)
def test_an_unresolved_axis_is_not_called_fixed(why, words):
    _, text, _ = stated(np.full(N, 0.137), unresolved=why)
    assert words in text
    assert "0.137" in text
    assert "fixed" not in text


@pytest.mark.parametrize("shape", [(0.5, 0.5), (0.3, 0.6), (0.7, 0.7)])
def test_a_u_shape_is_not_unconstrained(shape):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        marginal, _, codes = stated(rng.beta(*shape, 2 * N), bounds=(0, 1))
        assert (marginal.status, codes) == ("two_sided", ["multimodal"])
        assert stated(rng.random(N), bounds=(0, 1))[1] == "unconstrained"


@pytest.mark.parametrize(
    ("prior", "same", "narrower"),
    [
        (DeclaredPrior("uniform", 2, 5), stats.uniform(2, 3), stats.beta(1.5, 1.5, 2, 3)),
        (DeclaredPrior("log_uniform", 0.01, 10), stats.loguniform(0.01, 10), stats.loguniform(0.01, 3)),
        (DeclaredPrior("normal", mean=1, std=2), stats.norm(1, 2), stats.norm(1, 1.7)),
        (DeclaredPrior("normal", 0, None, 0, 2), stats.halfnorm(0, 2), stats.halfnorm(0, 1.6)),
    ],
)
def test_a_posterior_that_is_its_prior_says_so(prior, same, narrower):
    for seed in SEEDS:
        _, text, codes = stated(same.rvs(N, random_state=seed), prior=prior)
        assert "the same as its" in text
        assert "prior_dominated" in codes
        _, text, codes = stated(narrower.rvs(N, random_state=seed), prior=prior)
        assert "prior" not in text
        assert "prior_dominated" not in codes


def test_heavy_weights_are_not_taken_for_a_bound():
    for seed in SEEDS:
        x = np.random.default_rng(seed).normal(size=50_000)
        assert "undeclared_bound" not in stated(x, np.exp(x**2 * 4 / 9))[2]
        assert "undeclared_bound" in stated(np.abs(x), np.exp(-(x**2)))[2]


@pytest.mark.parametrize(("start", "centre"), [(0, 0), (0, 358), (-180, 180), (10, 12)])
def test_an_angle_stays_inside_its_range(start, centre):
    rng = np.random.default_rng(0)
    values = start + (rng.normal(centre, 5, N) - start) % 360
    marginal, text, codes = stated(values, period=360, bounds=(start, start + 360))
    numbers = np.array([marginal.median, *marginal.interval, *marginal.percentiles, *np.ravel(marginal.hdi)])
    assert ((numbers >= start) & (numbers <= start + 360)).all()
    assert codes == []
    inside = sum(np.mean((values >= low) & (values <= high)) for low, high in marginal.hdi)
    assert inside == pytest.approx(0.68, abs=0.01)
    assert re.match(r"-?[\d.]+ (± |\+)[45]\.\d ", text)


def test_opposite_modes_of_an_angle_are_two():
    rng = np.random.default_rng(0)
    values = rng.normal(rng.choice([90, 270], N, p=[0.55, 0.45]), 10)
    assert np.allclose(stated(values, period=360)[0].hdi, [[80, 100], [260, 280]], atol=3)


def test_montepython_s_factor_is_in_the_statement(tmp_path):
    rng = np.random.default_rng(0)
    rows = np.c_[np.ones(N), np.zeros(N), rng.normal(2.2, 0.05, N)]
    np.savetxt(tmp_path / "run__1.txt", rows)
    (tmp_path / "run_.paramnames").write_text("A_s 10^{-9}A_{s }\n")
    posterior = load_posterior(tmp_path / "run__1.txt")
    fields = statement_fields(describe_axes(posterior)[0])
    assert re.match(r"\(2\.\d+ .*\)e-9 ", fields["constraint"])
    assert fields["scale"] == pytest.approx(1e-9)
    assert r"$A_{s }$ & $(2." in summarize_results(posterior).to_latex()
    elsewhere = replace(posterior, provenance=posterior.provenance._replace(receipts=()))
    assert "scale" not in statement_fields(describe_axes(elsewhere)[0])


def test_a_mode_outside_the_hdi_is_mentioned():
    rng = np.random.default_rng(0)
    marginal, _, codes = stated(np.where(rng.random(N) < 0.22, rng.normal(20, 5, N), rng.normal(size=N)))
    assert (len(marginal.hdi), codes) == (1, ["multimodal"])


def test_midnight_is_hour_zero():
    hours = np.round(np.random.default_rng(0).normal(-0.2, 1.5, N)) % 24
    (marginal,) = summarize_results({"h": hours}, periods={"h": 24}, bounds={"h": (0, 24)}).marginals
    assert (marginal.median, marginal.point_masses[0].value, marginal.point_masses[-1].value) == (0, 0, 23)


def test_degrees_under_a_period_in_radians_are_pointed_out():
    draws = {"p": np.random.default_rng(0).normal(100, 10, N)}
    for period, expected in ((2 * np.pi, ["many_turns"]), (360, [])):
        assert [notice.code for notice in load_posterior(draws, periods={"p": period}).warnings] == expected
