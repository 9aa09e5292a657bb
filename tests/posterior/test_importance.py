"""Importance weights are judged by their tail as well as by Kish's size."""

import arviz
import numpy as np
import pytest
from processes import autoregressive

from posterior_skills import load_posterior
from posterior_skills.stats.pareto import pareto_shape


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def reweighted(rng, width, size=50_000, dimension=1):
    """Unit normal draws, weighted to a normal of another width. In one dimension, k is 1 − 1/width²."""
    x = rng.standard_normal((size, dimension))
    return {"x": x, "log_weight": np.square(x).sum(axis=1) * (1 - 1 / width**2) / 2}


def reasons(posterior):
    return {reason.code for reason in posterior.provenance.trust.reasons}


@pytest.mark.skipif(arviz.__version__ >= "1", reason="ArviZ 1 has no psislw.")
@pytest.mark.parametrize("width", [0.5, 1.2, 2, 4])
@pytest.mark.parametrize("size", [100, 20_000])
def test_pareto_k_is_arvizs(rng, width, size):
    log_weights = reweighted(rng, width, size)["log_weight"]
    assert pareto_shape(np.exp(log_weights)) == pytest.approx(
        float(arviz.psislw(log_weights.copy())[1]), abs=1e-6
    )


def test_a_proposal_that_is_too_narrow_is_never_ok(rng):
    for _ in range(8):
        posterior = load_posterior(reweighted(rng, 3))
        assert "heavy_tailed_weights" in reasons(posterior)
        assert posterior.diagnostics.pareto_k == pytest.approx(0.8, abs=0.3)


def test_a_tail_too_heavy_only_for_a_width_is_doubtful():
    levels = (np.arange(50_000) + 0.5) / 50_000
    weights = np.random.default_rng(0).permutation(levels) ** -0.55
    posterior = load_posterior({"x": weights**0.25, "importance_weight": weights})
    assert (posterior.trust, reasons(posterior)) == ("doubtful", {"heavy_tailed_weights"})


@pytest.mark.parametrize(
    ("width", "size", "dimension"), [(1.1, 50_000, 1), (0.3, 50_000, 1), (0.3, 200_000, 5)]
)
def test_bounded_or_light_weights_are_ok(rng, width, size, dimension):
    assert load_posterior(reweighted(rng, width, size, dimension)).trust == "ok"


def test_a_reweighted_chain_is_diagnosed_but_multiplicities_are_not(rng):
    x = autoregressive(rng, (50_000,), 0.5)
    assert "heavy_tailed_weights" in reasons(load_posterior({"x": x, "log_weight": 0.46 * x**2}))
    assert load_posterior({"x": x, "multiplicity": rng.geometric(0.3, 50_000)}).diagnostics.pareto_k is None


@pytest.mark.parametrize("dimension", [1, 20])
def test_a_nested_runs_weights_do_not_trip_it(rng, dimension):
    log_volume = -np.cumsum(rng.exponential(1 / 400, 400 * (5 + 3 * dimension)))
    radius = 20 * np.exp(log_volume / dimension)
    directions = rng.standard_normal((len(radius), dimension))
    x = directions * (radius / np.linalg.norm(directions, axis=1))[:, None]
    posterior = load_posterior({"x": x, "loglike": -(radius**2) / 2, "logwt": log_volume - radius**2 / 2})
    assert (posterior.sampling, posterior.trust) == ("nested", "ok")


@pytest.mark.parametrize("kind", ["independent", "chain", "weighted"])
def test_the_error_of_a_width_is_its_scatter(rng, kind):
    def run():
        if kind == "weighted":
            return load_posterior(reweighted(rng, 0.6, 2000))
        return load_posterior(autoregressive(rng, (4000,), 0.8 if kind == "chain" else 0), burn_in=0)

    runs = [run() for _ in range(120)]
    stated = np.mean([each.diagnostics.mcse_std[0] for each in runs])
    assert 0.75 < stated / np.std([each.std[0] for each in runs]) < 1.6
