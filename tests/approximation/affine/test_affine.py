"""The affine model: its descent, and each reason not to trust it beside a case where it can be trusted."""

import numpy as np
import pytest

from posterior_skills import fit_affine_posterior, fit_posterior
from posterior_skills.approximation.affine.descent import AffineMap, train_affine
from posterior_skills.errors import InputError

NORMAL = {"kind": "gaussian", "mean": 0, "sd": 1}


@pytest.fixture
def pairs(rng):
    """The posterior at x is N(x / 2, 1 / 2)."""
    theta, noise = rng.normal(size=(2, 10_000, 2))
    return {"theta": theta, "x": theta + noise}


def fit(pairs, observation=(1, 0), **options):
    return fit_posterior(pairs, observation, model="affine", **options)


def codes(fitted):
    return {reason.code for reason in fitted.trust.reasons}


def test_a_step_follows_the_gradient_of_d_times_the_loss(differences, rng):
    theta, x, start = rng.normal(size=(30, 2)), rng.normal(size=(30, 3)), rng.normal(size=(2, 4))
    found = train_affine(theta, x, 0.01, 1, AffineMap.from_matrix(start))
    expected = differences(lambda matrix: 2 * AffineMap.from_matrix(matrix).loss(theta, x), start)
    np.testing.assert_allclose((start - found.after.matrix) / 0.01, expected, atol=1e-7)
    assert found.history[-1] == (1, pytest.approx(found.loss_after))


def test_the_harness_call_is_plain_gradient_descent(pairs):
    theta, x, weights, bias = pairs["theta"], pairs["x"], np.zeros((2, 2)), np.zeros(2)
    for _ in range(30):
        errors = x @ weights.T + bias - theta
        weights, bias = weights - 0.05 * 2 * errors.T @ x / len(x), bias - 0.05 * 2 * errors.mean(axis=0)
    reply = fit_affine_posterior(
        simulations={"theta": theta.tolist(), "x": x.tolist()},
        observation=[0.4, 0.1],
        learning_rate=0.05,
        steps=30,
        sample_count=2000,
        sample_variance=0.04,
        seed=3,
    )
    assert reply.keys() == {"schema_version", "seed", "sample_count", "observation", "samples", "trace"}
    assert (reply["seed"], reply["sample_count"]) == (3, 2000)
    np.testing.assert_allclose(reply["trace"]["params_after"]["weights"], weights, atol=1e-12)
    np.testing.assert_allclose(reply["trace"]["conditioned_mean"], weights @ [0.4, 0.1] + bias, atol=1e-12)
    np.testing.assert_allclose(np.std(reply["samples"], axis=0), 0.2, rtol=0.07)


@pytest.mark.parametrize(
    ("scale", "options"), [(100, {}), (1, {"learning_rate": 0.2}), (1, {"prior": NORMAL})]
)
def test_a_linear_gaussian_problem_is_right_and_trusted(scale, options, pairs):
    fitted = fit(pairs | {"x": scale * pairs["x"]}, [scale, 0], **options)
    assert (fitted.trust.verdict, fitted.warnings) == ("ok", ())
    np.testing.assert_allclose(fitted.posterior.mean, [0.5, 0], atol=0.06)
    np.testing.assert_allclose(fitted.posterior.std, 0.707, atol=0.04)


@pytest.mark.parametrize(
    ("options", "code", "verdict"),
    [
        ({"learning_rate": 0.01, "steps": 3}, "not_converged", "unreliable"),
        ({"learning_rate": 0.56, "steps": 4}, "diverged", "unreliable"),
        ({"steps": 0}, "not_trained", "unreliable"),
        ({"sample_variance": 0.1}, "overconfident", "unreliable"),
        ({"sample_variance": 1e-3}, "worse_than_prior", "unreliable"),
        ({"prior": NORMAL | {"sd": 2}}, "prior_mismatch", "doubtful"),
    ],
)
def test_a_setting_that_spoils_that_problem_is_named(options, code, verdict, pairs):
    fitted = fit(pairs, **options)
    assert code in codes(fitted)
    assert fitted.trust.verdict == verdict


def test_residuals_that_are_not_normal_or_that_depend_on_x_are_a_misfit(rng):
    x, noise = rng.normal(size=(2, 3000, 2))
    assert "affine_misfit" in codes(fit({"theta": x + rng.exponential(size=x.shape), "x": x}))
    assert "affine_misfit" in codes(fit({"theta": x + 0.3 * np.cos(2 * x) + noise, "x": x}))


def test_a_descent_that_explodes_is_refused_with_a_rate_that_would_do(pairs):
    with pytest.raises(InputError, match=r"diverged.*give one under") as caught:
        fit(pairs | {"x": 100 * pairs["x"]}, learning_rate=0.05)
    assert caught.value.code == "diverged"


def test_an_output_that_never_varies_is_refused(pairs):
    with pytest.raises(InputError) as caught:
        fit(pairs | {"x": np.full_like(pairs["x"], 0.1)})
    assert caught.value.code == "constant_output"
