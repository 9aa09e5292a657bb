"""Parameters that are not plain continuous ones, against exact posteriors."""

import numpy as np
import pytest
from scipy import stats

from posterior_skills import fit_posterior, sample_posterior
from posterior_skills.approximation.diagnostics.calibration import marginal_information, rank_truths
from posterior_skills.approximation.operations import FIT
from posterior_skills.contract.selftest import call
from posterior_skills.io.documents import read_posterior

N = 3000
OPTIONS = {"steps": 300, "sample_count": 3000}


def fit(theta, x, observation, prior=None, **description):
    return fit_posterior({"theta": theta, "x": x, **description}, observation, prior=prior, **OPTIONS)


def codes(fitted):
    return {warning.code for warning in fitted.warnings}


def probabilities(parameter):
    return {entry["value"]: entry["probability"] for entry in parameter["probabilities"]}


def test_a_model_index_has_its_probabilities_and_passes_its_checks(rng, failures, tmp_path):
    values, odds = np.array([0.5, 1.0, 2.5]), np.array([0.6, 0.3, 0.1])
    theta = np.column_stack([rng.choice(values, N, p=odds), rng.choice([0, 1], N, p=[0.8, 0.2])])
    pairs = {"theta": theta, "x": rng.normal(theta[:, :1], 0.5)}
    result = call(FIT, simulations=pairs, observation=[1.2], **OPTIONS, out=tmp_path)
    exact = odds * stats.norm(values, 0.5).pdf(1.2)
    assert probabilities(result["parameters"][0]) == pytest.approx(
        dict(zip(values, exact / exact.sum(), strict=True)), abs=0.07
    )
    assert result["parameters"][1]["prior_dominated"]
    posterior = read_posterior(tmp_path / "posterior.json")
    one_of_each = np.unique(posterior.samples, axis=0, return_index=True)[1]
    assert np.exp(posterior.logpost[one_of_each]).sum() == pytest.approx(1, abs=0.1)
    assert (result["trust"], failures(FIT, tmp_path)) == ("ok", [])


def test_a_certain_value_still_has_its_probability(rng):
    index = rng.integers(2, size=600)
    (parameter,) = fit(index, rng.normal(index, 0.02), [1.0]).result["parameters"]
    assert probabilities(parameter)[1] > 0.99
    assert not parameter["prior_dominated"]


def test_a_point_mass_has_its_probability(rng):
    theta = rng.normal(size=N) * (rng.random(N) < 0.5)
    fitted = fit(theta, rng.normal(theta, 0.5), [1.0])
    spike, slab = stats.norm(0, [0.5, 1.25**0.5]).pdf(1)
    assert probabilities(fitted.result["parameters"][0]) == pytest.approx(
        {0: spike / (spike + slab)}, abs=0.08
    )
    assert fitted.trust.verdict == "ok"


def test_a_parameter_that_only_one_model_has_stays_at_zero_in_the_other(rng):
    index = rng.integers(2, size=N)
    theta = np.column_stack([index, index * rng.normal(size=N)])
    draws = fit(theta, rng.normal(theta[:, 1], 0.5), [1.0]).posterior.samples
    assert (draws[:, 0] == 0).mean() == pytest.approx(0.31, abs=0.08)
    assert ((draws[:, 0] == 0) == (draws[:, 1] == 0)).mean() > 0.99


@pytest.mark.parametrize(
    "declaration",
    [{"axes": [{"name": "phi", "period": 360}]}, {"prior": [{"kind": "periodic", "period": 360}]}],
)
def test_an_angle_is_right_across_its_seam(declaration, rng):
    theta = rng.uniform(0, 360, N)
    x = rng.normal(np.column_stack([np.cos(np.radians(theta)), np.sin(np.radians(theta))]), 0.03)
    fitted = fit(theta, x, [1, 0], **declaration)
    (parameter,), draws = fitted.result["parameters"], fitted.posterior.samples
    assert (draws > 180).mean() == pytest.approx(0.5, abs=0.12)
    assert 0 <= draws.min() < draws.max() <= 360
    assert parameter["std"] == pytest.approx(np.degrees(0.03), rel=0.15)
    assert min(parameter["mean"], 360 - parameter["mean"]) < 0.6


@pytest.mark.parametrize("prior", [None, {"kind": "uniform", "low": 0, "high": 1}], ids=["drawn", "stated"])
def test_a_simplex_gives_dirichlets_posterior(prior, rng, failures, tmp_path):
    theta = rng.dirichlet([1, 1, 1], N)
    pairs, options = {"theta": theta, "x": rng.multinomial(50, theta)}, {"prior": prior} if prior else {}
    result = call(FIT, simulations=pairs, observation=[30, 15, 5], **OPTIONS, **options, out=tmp_path)
    posterior, exact = read_posterior(tmp_path / "posterior.json"), stats.dirichlet([31, 16, 6])
    np.testing.assert_allclose(posterior.samples.sum(axis=1), 1, rtol=1e-12)
    np.testing.assert_allclose(posterior.mean, exact.mean(), atol=0.025)
    np.testing.assert_allclose(posterior.std, exact.var() ** 0.5, rtol=0.2)
    assert (result["trust"], failures(FIT, tmp_path)) == ("ok", [])


def test_a_cauchy_prior_leaves_the_core_resolved(rng):
    theta = rng.standard_cauchy(N)
    (parameter,) = fit(theta, rng.normal(theta, 0.3), [1.0]).result["parameters"]
    assert [parameter[key] for key in ("q05", "median", "q95")] == pytest.approx(
        [0.43, 0.914, 1.41], abs=0.13
    )


@pytest.mark.parametrize(("shape", "expected"), [(3, set()), (6, {"prior_mismatch"})])
def test_a_prior_for_one_axis_is_honoured_and_the_other_is_inferred(shape, expected, rng):
    theta = np.column_stack([rng.beta(2, 2, N), rng.gamma(3, 1, N)])
    x = np.column_stack([rng.binomial(10, theta[:, 0]), rng.poisson(2 * theta[:, 1])])
    fitted = fit(
        theta, x, [9, 3], [{"name": "b", "kind": "gamma", "shape": shape, "scale": 1}], names=["a", "b"]
    )
    np.testing.assert_allclose(fitted.posterior.mean, [11 / 14, (shape + 3) / 3], rtol=0.1)
    assert codes(fitted) == expected


@pytest.mark.parametrize("model", ["auto", "affine"])
@pytest.mark.parametrize("unit", [1e-170, 1e-21, 1e149])
def test_the_units_of_theta_do_not_matter(model, unit, rng, failures, tmp_path):
    theta, noise = rng.normal(size=(2, 2000))
    pairs, prior = {"theta": unit * theta, "x": theta + noise}, {"kind": "normal", "mean": 0, "sd": unit}
    result = call(
        FIT,
        simulations=pairs,
        observation=[1.0],
        prior=prior,
        model=model,
        sample_count=1000,
        steps=100,
        out=tmp_path,
    )
    draws = sample_posterior(tmp_path, [1.0], 2000).posterior.samples / unit
    assert [draws.mean(), draws.std()] == pytest.approx([0.5, 0.707], abs=0.12)
    assert (result["trust"], failures(FIT, tmp_path)) == ("ok", [])


def test_ranks_are_uniform_where_the_posterior_is_flat_and_discrete(rng):
    points = rng.integers(2, size=(2000, 1, 50)).astype(float)
    ranks = rank_truths(points, np.zeros((2000, 50)), np.full((2000, 50), 0.02), rng)
    assert max(stats.kstest(each, "uniform").statistic for each in (ranks.joint, ranks.marginal[0])) < 0.05


@pytest.mark.parametrize("mean", [0.02, 0.7, 5, 100])
def test_a_discrete_prior_is_no_information_but_a_rare_value_is(mean, rng):
    quantiles = np.quantile(rng.poisson(mean, (20_000, 1)), np.arange(1, 32) / 32, axis=0).T
    assert marginal_information(rng.poisson(mean, (20_000, 1)), quantiles) < 0.025
    assert marginal_information(np.full((1000, 1), quantiles.max() + 1), quantiles) > 2
