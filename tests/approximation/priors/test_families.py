"""Priors as callers state them, against SciPy's distributions."""

import numpy as np
import pytest
from scipy import stats

from posterior_skills.approximation.api.prior_file import apply_prior
from posterior_skills.approximation.priors.simulations import Simulations
from posterior_skills.errors import InputError
from posterior_skills.posterior.axes import AxisSpec

CONTINUOUS = {
    "uniform": ({"kind": "Uniform", "min": 0.1, "max": 5}, stats.uniform(0.1, 4.9)),
    "loguniform": ({"kind": "log-uniform", "low": 0.1, "high": 5}, stats.loguniform(0.1, 5)),
    "normal": ({"type": "normal", "mu": 0.3, "sigma": 0.5}, stats.norm(0.3, 0.5)),
    "tiny normal": ({"kind": "gaussian", "mean": 0, "std": 1e-170}, stats.norm(0, 1e-170)),
    "far tail": ({"kind": "normal", "mean": 0, "sd": 1, "low": 9}, stats.truncnorm(9, np.inf)),
    "halfnormal": ({"kind": "half_normal", "sd": 2}, stats.halfnorm(0, 2)),
    "lognormal": ({"kind": "lognormal", "mu": 0.3, "sigma": 0.5}, stats.lognorm(0.5, 0, np.exp(0.3))),
    "gamma": ({"kind": "gamma", "shape": 3, "scale": 2}, stats.gamma(3, 0, 2)),
    "singular gamma": ({"kind": "gamma", "alpha": 0.2, "beta": 4}, stats.gamma(0.2, 0, 0.25)),
    "narrow gamma": ({"kind": "gamma", "shape": 1e5, "scale": 1e140}, stats.gamma(1e5, 0, 1e140)),
    "exponential": ({"kind": "exponential", "rate": 2, "high": 1}, stats.truncexpon(2, 0, 0.5)),
    "inverse gamma": ({"kind": "InverseGamma", "shape": 2, "scale": 3}, stats.invgamma(2, 0, 3)),
    "beta": ({"kind": "beta", "a": 2, "b": 5}, stats.beta(2, 5)),
    "singular beta": ({"kind": "beta", "alpha": 0.5, "beta": 0.5}, stats.beta(0.5, 0.5)),
    "cauchy": ({"kind": "cauchy", "loc": 1, "scale": 2}, stats.cauchy(1, 2)),
    "cut cauchy": ({"kind": "cauchy", "scale": 2, "low": 0}, stats.halfcauchy(0, 2)),
    "student": ({"kind": "t", "nu": 3, "scale": 2}, stats.t(3, 0, 2)),
    "laplace": ({"kind": "laplace", "scale": 2}, stats.laplace(0, 2)),
    "periodic": ({"kind": "periodic", "period": 360}, stats.uniform(0, 360)),
    "von mises": ({"kind": "vonmises", "mean": 0, "kappa": 2, "low": -np.pi}, stats.vonmises(2)),
}
DISCRETE = {
    "listed": ({"kind": "categorical", "values": [2.5, 0.1], "p": [3, 1]}, [0.1, 2.5], [0.25, 0.75]),
    "indices": ({"kind": "discrete", "probabilities": [0.5, 0, 0.5]}, [0, 2], [0.5, 0.5]),
    "range": ({"kind": "discrete", "low": 1, "high": 4}, [1, 4], [0.25, 0.25]),
    "long range": ({"kind": "integer", "low": 1, "high": 5000}, [1, 70, 5000], [2e-4] * 3),
    "bernoulli": ({"kind": "bernoulli", "p": 0.2}, [0, 1], [0.8, 0.2]),
    "poisson": ({"kind": "poisson", "lambda": 4}, [0, 4, 9], stats.poisson(4).pmf([0, 4, 9])),
    "spike": ({"kind": "normal", "mean": 0, "sd": 1, "values": [0.5], "p": [0.3]}, [0.5], [0.3]),
    "spike outside": ({"kind": "loguniform", "low": 1, "high": 9, "values": [0], "p": [0.3]}, [0], [0.3]),
}


def read(prior, names=("a",)):
    theta = np.arange(4.0)[:, None].repeat(len(names), axis=1)
    simulations, stated, _ = apply_prior(prior, Simulations(tuple(map(AxisSpec, names)), theta, theta, (1,)))
    return simulations.axes, stated


@pytest.mark.parametrize("name", CONTINUOUS)
def test_a_continuous_family_has_scipys_density_and_draws(name, rng):
    entry, exact = CONTINUOUS[name]
    prior, theta = read([entry])[1].density, exact.ppf([[0.01], [0.3], [0.8], [0.999]])
    np.testing.assert_allclose(prior.log_density_of_theta(theta), exact.logpdf(theta[:, 0]), atol=0.02)
    points = prior.sample(4000, rng).points
    assert stats.kstest(prior.to_theta(points)[:, 0], exact.cdf).statistic < 0.04
    assert points.std() == pytest.approx(1, abs=0.12)


@pytest.mark.parametrize("name", DISCRETE)
def test_a_value_has_its_probability_and_is_drawn_exactly(name, rng):
    entry, values, probabilities = DISCRETE[name]
    prior = read([entry])[1].density
    found = np.exp(prior.log_density_of_theta(np.array(values, float)[:, None]))
    np.testing.assert_allclose(found, probabilities, rtol=1e-3)
    draws = prior.to_theta(prior.sample(10_000, rng).points)
    np.testing.assert_allclose((draws == values).mean(axis=0), probabilities, atol=0.025)
    assert prior.admits(draws).all()


def test_entries_are_matched_by_name_and_may_leave_axes_to_the_draws():
    gamma, angle = {"kind": "gamma", "shape": 2, "rate": 1}, {"kind": "angle", "low": 0, "high": 24}
    for prior in ([angle | {"name": "c"}, gamma | {"name": "a"}], {"c": angle, "a": gamma}):
        axes, stated = read(prior, "abc")
        assert (stated.density, sorted(stated.axes)) == (None, [0, 2])
        assert [axis.period for axis in axes] == [None, None, 24]
    assert read([None, {"low": -1}, gamma], "abc")[1].low.tolist() == [-np.inf, -1, 0]


def test_one_object_gives_every_axis_a_family_with_its_own_numbers():
    prior = read({"kind": "beta", "alpha": [2, 3], "beta": 1}, "ab")[1].density
    assert prior.log_density_of_theta(np.array([[0.5, 0.5]])) == pytest.approx(np.log(0.75), abs=0.01)


@pytest.mark.parametrize(
    ("prior", "code", "words"),
    [
        ([{}, {}], "wrong_shape", "2 entries"),
        ([{"name": "b"}], "invalid_prior", "'b'"),
        ([{"kind": "weibull"}], "invalid_document", "gamma"),
        ([{"kind": "gamma", "shape": 2}], "invalid_document", "'scale'"),
        ([{"kind": "gamma", "shape": 2, "scale": 1, "rate": 1}], "invalid_document", "'rate'"),
        ([{"kind": "gamma", "shape": -1, "scale": 1}], "invalid_prior", "shape = -1"),
        ([{"kind": "lognormal", "mean": 1, "sd": 1}], "invalid_document", "'log_mean'"),
        ([{"kind": "normal", "mean": 0, "sd": 1, "sigma": 1}], "invalid_prior", "twice"),
        ([{"kind": "beta", "a": 1, "b": 1, "low": 2}], "invalid_prior", "from 2 to 1"),
        ([{"kind": "loguniform", "low": 0, "high": 1}], "invalid_prior", "positive"),
        ([{"kind": "periodic"}], "invalid_prior", "no period"),
        ([{"kind": "periodic", "period": 1, "low": 0, "high": 2}], "invalid_prior", "over one period"),
        ([{"kind": "discrete", "values": [1, 2], "p": [1]}], "invalid_prior", "1 probabilities"),
        ([{"kind": "discrete", "values": [1, 2], "high": 1}], "invalid_prior", "fewer than two"),
        ([{"kind": "bernoulli", "p": 2}], "invalid_prior", "fewer than two"),
        ([{"kind": "laplace", "scale": 1, "values": [0]}], "invalid_prior", "point masses"),
        ([3], "invalid_document", "prior[0]"),
    ],
)
def test_a_faulty_prior_is_refused_with_its_cause(prior, code, words):
    with pytest.raises(InputError) as caught:
        read(prior)
    assert caught.value.code == code
    assert words in f"{caught.value} {caught.value.hint}"
