"""The model ``auto`` against exact posteriors, and on the inputs that trouble other tools."""

import json

import numpy as np
import pytest
from scipy import stats

from posterior_skills import fit_posterior, sample_posterior
from posterior_skills.approximation.diagnostics.two_sample import c2st
from posterior_skills.approximation.neural.estimator import NeuralEstimator

BOX = {"kind": "uniform", "low": -1, "high": 1}
GRID = np.linspace(-1, 1, 2001)


def fit(theta, x, observation, **options):
    return fit_posterior(
        {"theta": theta, "x": x}, observation, **{"steps": 150, "sample_count": 3000, **options}
    )


def draws(fitted):
    return fitted.posterior.samples


def codes(fitted):
    return [warning.code for warning in fitted.warnings]


def distance(fitted, density, grid=GRID):
    """The Kolmogorov-Smirnov distance of the first axis from a density on a grid."""
    cumulative = np.cumsum(density) / np.sum(density)
    return stats.kstest(draws(fitted)[:, 0], lambda value: np.interp(value, grid, cumulative)).statistic


def noisy(theta, rng, sd=0.3):
    return theta + sd * rng.normal(size=theta.shape)


def test_two_modes_at_a_bound_and_an_axis_that_x_ignores(rng):
    theta = rng.uniform(-1, 1, (3000, 2))
    fitted = fit(theta, noisy(theta[:, :1] ** 2, rng, 0.1), [0.9], prior=BOX)
    assert distance(fitted, stats.norm(GRID**2, 0.1).pdf(0.9)) < 0.08
    assert np.abs(draws(fitted)).max() <= 1
    assert [axis.prior_dominated for axis in fitted.posterior.axes] == [False, True]
    assert fitted.result["trust"] == "ok"


def test_heavy_tailed_trials_among_irrelevant_and_constant_columns(rng):
    theta, seen = rng.uniform(-1, 1, (8000, 1)), np.array([0.2, 0.3, -6, 0.1])
    x = np.hstack(
        [theta + 0.2 * rng.standard_cauchy((8000, 4)), rng.standard_cauchy((8000, 10)), np.ones((8000, 1))]
    )
    fitted = fit(theta, x, [*seen, *[0] * 10, 1])
    assert distance(fitted, stats.cauchy(GRID[:, None], 0.2).pdf(seen).prod(axis=1)) < 0.12
    assert fitted.result["ignored_columns"] == list(range(4, 15))
    assert "constant_columns" in codes(fitted)
    assert fitted.trust == fitted.model.trust  # The observation adds no doubt.
    changed = sample_posterior(fitted.model, [*seen, *[0] * 10, 2], 100)[0]
    assert changed.trust.reasons[-1].code == "constant_column_differs"


def test_a_series_whose_spread_follows_its_past(rng):
    theta, x = rng.uniform(-1, 1, (4000, 1)), rng.laplace(size=(4000, 8))
    for step in range(1, 8):
        x[:, step] *= np.exp(theta[:, 0] * np.tanh(x[:, step - 1] + 0.3))
    seen = np.array([1.0, -1.5, 0.4, 1.2, 2.0, -0.8, 0.3, 1.0])
    fitted = fit(theta, x, seen, prior=BOX, steps=400)
    exact = stats.laplace(0, np.exp(GRID[:, None] * np.tanh(seen[:-1] + 0.3))).pdf(seen[1:]).prod(axis=1)
    assert distance(fitted, exact) < 0.12
    assert fitted.trace["powers"]["series_likelihood"] > 0.3


def test_counts_with_a_few_huge_ones_under_a_lognormal_prior(rng):
    rate, grid = rng.lognormal(1, 1, (3000, 1)), np.linspace(0.001, 30, 5000)
    counts = rng.poisson(rate * [1, 2])
    counts[:5, 0] = 10**9
    fitted = fit(rate, counts, [3, 5], prior={"kind": "lognormal", "log_mean": 1, "log_sd": 1})
    assert distance(fitted, stats.lognorm(1, scale=np.e).pdf(grid) * grid**8 * np.exp(-3 * grid), grid) < 0.08


def test_failures_that_depend_on_theta_are_allowed_for(rng):
    theta = rng.uniform(-1, 1, (8000, 1))
    x = np.where(rng.random(theta.shape) < np.where(theta > 0, 0.8, 0), np.nan, noisy(theta, rng))
    fitted = fit(theta, x, [0.0], prior=BOX)
    assert (
        distance(fitted, stats.norm(0, 0.3).pdf(GRID) * np.where(GRID > 0, 0.2, 1)) < 0.1
    )  # 0.33 if ignored.
    assert fitted.result["n_failed"] == np.isnan(x).sum()
    assert "failed_simulations" in codes(fitted)


def test_without_a_prior_draws_of_an_unusual_shape_stand_for_it(rng):
    theta = 2 * rng.beta(0.8, 3, (4000, 1)) - 1
    fitted = fit(theta, noisy(theta, rng, 0.5), [-0.3])
    assert (
        distance(fitted, (stats.beta(0.8, 3, -1.001, 2).pdf(GRID)) * stats.norm(-0.3, 0.5).pdf(GRID)) < 0.06
    )
    assert draws(fitted).min() >= -1
    assert fitted.result["prior"]["source"] == "draws"


def test_a_prior_that_the_draws_do_not_follow_is_honoured_and_flagged(rng):
    theta = rng.uniform(-1, 1, (3000, 1))
    fitted = fit(theta, noisy(theta, rng), [0.3], prior={"kind": "gaussian", "mean": -0.2, "sd": 0.2})
    assert distance(fitted, stats.norm(-0.2, 0.2).pdf(GRID) * stats.norm(0.3, 0.3).pdf(GRID)) < 0.08
    assert (fitted.result["trust"], codes(fitted)) == ("doubtful", ["prior_mismatch"])


@pytest.mark.parametrize("model", ["auto", "affine"])
def test_draws_keep_to_bounds_that_hold_almost_none_of_the_mass(model, rng):
    theta = rng.normal(size=(1000, 2))
    fitted = fit(
        theta, noisy(theta, rng, 0.1), [-1, 0], prior={"low": [1, None], "high": [1.5, None]}, model=model
    )
    assert draws(fitted)[:, 0].min() >= 1
    assert draws(fitted)[:, 0].max() <= 1.5
    assert fitted.result["sampler"]["support_acceptance"] < 0.01
    assert "mass_outside_prior" in codes(fitted)


@pytest.mark.parametrize("observation", [[1e300, 1e300], [0.8, -0.8]], ids=["far away", "off the ridge"])
def test_an_observation_unlike_any_simulation_is_unreliable(observation, rng):
    theta = rng.uniform(-1, 1, (1000, 1))
    fitted = fit(
        theta, noisy(theta.repeat(2, 1), rng, 0.05), observation, prior=BOX, steps=40, sample_count=500
    )
    assert fitted.result["trust"] == "unreliable"
    assert "unlike_simulations" in codes(fitted)
    assert np.abs(draws(fitted)).max() <= 1


def test_rows_that_are_not_paired_are_called_uninformative(rng):
    fitted = fit(rng.normal(size=(5000, 2)), rng.normal(size=(5000, 3)), [0, 0, 0])
    assert "uninformative" in codes(fitted)
    assert all(parameter["prior_dominated"] for parameter in fitted.result["parameters"])


def test_fifty_pairs_give_a_rough_posterior_that_says_so(rng):
    theta = rng.normal(size=(50, 1))
    fitted = fit(theta, noisy(theta, rng, 0.5), [1.0], steps=None)
    assert draws(fitted).mean() == pytest.approx(0.8, abs=0.3)
    assert draws(fitted).std() == pytest.approx(0.447, rel=0.4)
    assert "few_simulations" in codes(fitted)


def test_units_do_not_matter(rng):
    theta = rng.normal(size=(8000, 1))
    fitted = fit(1e9 + theta, 1e-20 * noisy(theta, rng, 1), [1e-20])
    assert draws(fitted).mean() - 1e9 == pytest.approx(0.5, abs=0.1)
    assert draws(fitted).std() == pytest.approx(0.707, abs=0.07)


def test_a_simulator_without_noise_gives_a_narrow_posterior(rng):
    theta = rng.uniform(-1, 1, (1000, 2))
    fitted = fit(theta, np.hstack([theta, theta.sum(axis=1, keepdims=True)]), [0.2, 0.3, 0.5])
    np.testing.assert_allclose(draws(fitted), np.tile([0.2, 0.3], (3000, 1)), atol=0.01)


def test_a_rate_that_wrecks_the_training_is_not_trusted(rng):
    theta = rng.uniform(-1, 1, (600, 1))
    fitted = fit(theta, noisy(theta**2, rng, 0.1), [0.5], learning_rate=1e6)
    assert fitted.result["trust"] == "unreliable"
    assert np.isfinite(draws(fitted)).all()


@pytest.mark.parametrize(
    ("values", "kind", "flagged"), [(5, "uniform", True), (100, "uniform", False), (5, "discrete", False)]
)
def test_few_values_under_a_continuous_prior_are_called_discrete(values, kind, flagged, rng):
    theta = np.column_stack([rng.integers(values, size=300), rng.normal(size=300)])
    prior = [{"kind": kind, "low": 0, "high": values - 1}, {}]
    fitted = fit(theta, noisy(theta, rng), [2, 0], prior=prior, steps=3, sample_count=1)
    assert ("discrete_parameter" in codes(fitted)) == flagged


def test_experts_that_memorise_their_simulations_are_called_simulation_limited(rng):
    theta = rng.normal(size=(600, 6))
    x = np.tanh(theta @ rng.normal(size=(6, 30))) + 0.01 * rng.normal(size=(600, 30))
    assert "simulation_limited" in codes(fit(theta, x, x[0], steps=20, sample_count=1))


@pytest.mark.parametrize(("height", "expected"), [(0, []), (1e6, ["sampler_stuck"])])
def test_a_density_too_rough_for_the_sampler_lowers_the_verdict(height, expected, monkeypatch, rng):
    def rough(points):
        return height * np.sin(1e5 * points.astype(float)).sum(axis=0) - 0.5 * (points**2).sum(axis=0)

    monkeypatch.setattr(NeuralEstimator, "_conditioned_on", lambda self, observation: rough)
    theta = rng.normal(size=(100, 2))
    fitted = fit(theta, noisy(theta, rng), [0, 0], steps=3, sample_count=1)
    assert [code for code in codes(fitted) if code in ("slow_mixing", "sampler_stuck")] == expected


def test_failures_that_depend_on_theta_are_told_from_a_wrong_prior(rng):
    theta = rng.uniform(-1, 1, (4000, 1))
    x = np.where(rng.random(theta.shape) < np.where(theta > 0, 0.8, 0), np.nan, noisy(theta, rng))
    fitted = fit(theta, x, [0], prior={"kind": "gaussian", "mean": 0.2, "sd": 0.3})
    exact = stats.norm(0.2, 0.3).pdf(GRID) * stats.norm(0, 0.3).pdf(GRID) * np.where(GRID > 0, 0.2, 1)
    assert distance(fitted, exact) < 0.1
    assert "prior_mismatch" in codes(fitted)


def test_two_moons_matches_the_reference_posterior(shared_data):
    folder = shared_data / "sbi" / "two_moons"
    reference, prior = np.load(folder / "reference.npz"), json.loads((folder / "prior.json").read_text())
    fitted = fit_posterior(folder / "simulations.npz", reference["observations"][0], prior=prior, steps=500)
    assert c2st(reference["samples"][0, :3000], draws(fitted), np.random.default_rng(0)) < 0.58
