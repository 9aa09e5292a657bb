"""bilby's weighted points and walkers, and the priors that bilby and Cobaya declare."""

import json

import numpy as np
import pytest

from posterior_skills.io.load import load_posterior
from posterior_skills.io.samplers.read import read_run
from posterior_skills.posterior.axes import DeclaredPrior, axis_from_json, axis_to_json
from posterior_skills.posterior.origin import Sampling


def frame(columns):
    return {"__dataframe__": True, "content": {name: column.tolist() for name, column in columns.items()}}


def read(folder, posterior, **fields):
    result = {"search_parameter_keys": ["a"], "sampler": "dynesty", "posterior": frame(posterior), **fields}
    (folder / "t_result.json").write_text(json.dumps(result))
    return read_run([folder / "t_result.json"])


def nested(seed):
    rng = np.random.default_rng(seed)
    a = rng.normal(0, 3, 3000)
    weights = np.exp(-(a**2) / 2)
    points = {"a": a, "log_likelihood": -(a**2) / 2}
    kept = rng.random(len(a)) < weights
    posterior = {name: column[kept] for name, column in points.items()} | {"log_prior": -(a[kept] ** 2) / 18}
    fields = {
        "nested_samples": frame(points | {"weights": weights}),
        "priors": {"a": "Gaussian(mu=0, sigma=3)"},
    }
    return posterior, fields, a, weights


@pytest.mark.parametrize("seed", range(20))
def test_the_weighted_points_are_read_with_their_log_posterior(tmp_path, seed):
    posterior, fields, a, weights = nested(seed)
    run = read(tmp_path, posterior, **fields)
    assert run.mean[0] == pytest.approx(np.average(a, weights=weights))
    np.testing.assert_allclose(run.logpost, -(a**2) / 2 - a**2 / 18, atol=1e-9)


@pytest.mark.parametrize("change", ["derived", "cut", "reweighted", "likelihood", "prior"])
def test_the_rows_stay_where_the_points_would_lose_something(tmp_path, change):
    posterior, fields, _, _ = nested(0)
    if change == "derived":
        posterior["square"] = posterior["a"] ** 2
    elif change == "cut":
        posterior = {name: column[np.abs(posterior["a"]) < 1.7] for name, column in posterior.items()}
    elif change == "reweighted":
        fields["meta_data"] = {"reweighted_using_rejection_sampling": True}
    elif change == "likelihood":
        posterior["log_likelihood"] = posterior["log_likelihood"] * 1.1
    else:
        fields["priors"] = {"a": "Cauchy(alpha=0, beta=3)"}
    run = read(tmp_path, posterior, **fields)
    assert run.weights is None
    assert run.samples[:, 0].tolist() == posterior["a"].tolist()
    assert ("square" in run.names) == (change == "derived")


def walkers(seed):
    """(steps, walkers), with half of the proposals rejected."""
    rng = np.random.default_rng(seed)
    steps = rng.normal(size=(60, 12))
    for step in range(1, len(steps)):
        steps[step] = np.where(rng.random(12) < 0.5, steps[step - 1], steps[step])
    return steps


@pytest.mark.parametrize("seed", range(20))
def test_emcees_rows_are_paired_with_their_own_likelihood(tmp_path, seed):
    a = walkers(seed)
    run = read(tmp_path, {"a": a.T.ravel(), "log_likelihood": -(a.ravel() ** 2)}, sampler="emcee")
    assert (run.sampling, run.chain.max()) == (Sampling.ENSEMBLE, 11)
    np.testing.assert_array_equal(run.loglike, -(run.samples[:, 0] ** 2))


def test_a_likelihood_that_fits_stays_and_one_that_cannot_be_paired_goes(tmp_path):
    a = walkers(0)
    aligned = read(tmp_path, {"a": a.T.ravel(), "log_likelihood": -(a.T.ravel() ** 2)}, sampler="emcee")
    np.testing.assert_array_equal(aligned.loglike, -(aligned.samples[:, 0] ** 2))
    cut = read(tmp_path, {"a": a.T.ravel()[7:], "log_likelihood": -(a.ravel()[7:] ** 2)}, sampler="emcee")
    assert cut.loglike is None


@pytest.mark.parametrize(
    ("bilby", "cobaya", "expected"),
    [
        ("Uniform(minimum=1, maximum=4)", "{min: 1, max: 4}", DeclaredPrior("uniform", 1, 4)),
        (
            "LogUniform(minimum=1, maximum=4)",
            "{dist: loguniform, a: 1, b: 4}",
            DeclaredPrior("log_uniform", 1, 4),
        ),
        ("Gaussian(mu=2, sigma=3)", "{dist: norm, loc: 2, scale: 3}", DeclaredPrior("normal", mean=2, std=3)),
        (
            "TruncatedGaussian(mu=2, sigma=1, minimum=1, maximum=4)",
            "{dist: truncnorm, loc: 2, scale: 1, a: -1, b: 2}",
            DeclaredPrior("normal", 1, 4, 2, 1),
        ),
        ("Sine(minimum=1, maximum=3)", "{dist: beta, a: 2, b: 2, min: 1, max: 4}", None),
    ],
)
def test_a_declared_prior_is_kept(tmp_path, bilby, cobaya, expected):
    assert read(tmp_path, {"a": np.array([2.0])}, priors={"a": bilby}).axes[0].prior == expected
    (tmp_path / "c.1.txt").write_text("# weight minuslogpost a\n1 1 2\n")
    (tmp_path / "c.updated.yaml").write_text(f"params:\n  a:\n    prior: {cobaya}\n")
    (axis,) = load_posterior(tmp_path / "c").axes
    assert axis.prior == axis_from_json(axis_to_json(axis)).prior == expected
