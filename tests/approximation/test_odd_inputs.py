"""Odd simulations give finite draws that pass their own checks, unless they cannot be fitted at all."""

import numpy as np
import pytest

from posterior_skills.approximation.operations import FIT
from posterior_skills.contract.selftest import call
from posterior_skills.errors import InputError
from posterior_skills.io.documents import read_posterior

# Columns that break naive scalings, made from a normal signal and normal noise.
ODD_COLUMNS = {
    "exact": lambda signal, noise: signal,
    "rounded": lambda signal, noise: np.round(signal + noise),
    "rare yes": lambda signal, noise: (signal + noise > 1.5) * 1.0,
    "sixty decades": lambda signal, noise: np.exp(8 * (signal + noise).clip(-9, 9)),
    "half zeros": lambda signal, noise: np.maximum(signal + noise, 0),
    "huge offset": lambda signal, noise: 1e12 + noise,
    "tiny": lambda signal, noise: 1e-40 * noise,
    "heavy tails": lambda signal, noise: (signal / noise) ** 3,
}


def with_stand_ins(signal, noise):
    return np.where(np.arange(len(signal)) % 40 == 1, 1e300, signal)


@pytest.fixture
def fit(failures, tmp_path):
    def fit_and_check(theta, x, observation, **options):
        options = {"steps": 5, "sample_count": 200} | options
        result = call(
            FIT, simulations={"theta": theta, "x": x}, observation=observation, **options, out=tmp_path
        )
        samples = read_posterior(tmp_path / "posterior.json").samples
        assert len(samples) == options["sample_count"]
        assert np.isfinite(samples).all()
        assert failures(FIT, tmp_path) == []
        return result, samples

    return fit_and_check


@pytest.mark.parametrize("model", ["auto", "affine"])
@pytest.mark.parametrize("kind", ODD_COLUMNS)
def test_an_odd_column_is_fitted_as_a_parameter_and_as_an_output(kind, model, fit, rng):
    signal, *noise = rng.normal(size=(4, 250))
    theta = np.column_stack([signal, ODD_COLUMNS[kind](signal, noise[0])])
    x = np.column_stack([signal + 0.1 * noise[1], ODD_COLUMNS[kind](signal, noise[2])])
    typical = np.abs(signal - 0.5).argmin()
    _, samples = fit(theta, x, x[typical], model=model)
    assert np.median(samples[:, 0]) == pytest.approx(0.5, abs=0.4)


@pytest.mark.parametrize(("model", "count"), [("auto", 30), ("affine", 2), ("affine", 5), ("affine", 50)])
def test_few_wide_simulations_with_failures_a_bound_and_a_far_observation_are_not_trusted(
    model, count, fit, rng
):
    signal = rng.normal(size=count)
    makers = [*ODD_COLUMNS.values(), lambda signal, noise: 0 * signal] * 3
    x = np.column_stack([make(signal, rng.normal(size=count)) for make in makers])
    x[1::3] = np.nan
    low = float(np.quantile(signal, 0.1))
    result, samples = fit(signal, x, -1e3 * x[0], model=model, prior={"low": low}, sample_count=1)
    assert result["trust"] != "ok"
    assert result["n_failed"] == len(x[1::3])
    assert samples.min() >= low


def test_a_stand_in_near_the_largest_float_is_fitted_by_auto(fit, rng):
    signal, noise = rng.normal(size=(2, 250))
    fit(signal, with_stand_ins(signal, noise), [0.5])


@pytest.mark.parametrize(("model", "odd"), [("affine", "x"), ("affine", "theta"), ("auto", "theta")])
def test_it_is_refused_where_it_would_be_squared(model, odd, rng, tmp_path):
    signal, noise = rng.normal(size=(2, 250))
    pairs = {"theta": signal, "x": signal + noise, odd: with_stand_ins(signal, noise)}
    with pytest.raises(InputError) as caught:
        call(FIT, simulations=pairs, observation=[0.5], model=model, out=tmp_path)
    assert caught.value.code == "too_large"
    assert not list(tmp_path.iterdir())
