"""The evidence of models with discrete, rounded or unresolved parameters. Each has log Z = 0."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from posterior_skills import load_posterior, summarize_results
from posterior_skills.errors import InputError

N = 4000


def evidence(table, method="auto"):
    return summarize_results(
        table, estimate_evidence=True, evidence_method=method, assume_normalised=True
    ).evidence


@pytest.mark.parametrize(
    "law", [stats.bernoulli(0.3), stats.randint(1, 6), stats.poisson(6), stats.poisson(100)]
)
@pytest.mark.parametrize("seed", range(3))
def test_a_count_is_summed_over(law, seed):
    rng = np.random.default_rng(seed)
    k = law.rvs(N, random_state=rng)
    y = rng.normal(k, 1)
    found = evidence({"k": k, "y": y, "post": law.logpmf(k) + stats.norm.logpdf(y, k)})
    assert abs(found.logz) < 5 * found.logz_err < 0.5
    assert found.trust == "ok"


@pytest.mark.parametrize("method", ["auto", "laplace"])
def test_a_model_may_be_all_discrete(method):
    rng = np.random.default_rng(0)
    k = rng.binomial(3, 0.4, (2, N))
    found = evidence({"a": k[0], "b": k[1], "post": stats.binom.logpmf(k, 3, 0.4).sum(axis=0)}, method)
    assert abs(found.logz) < 5 * found.logz_err < 0.3


@pytest.mark.parametrize(
    ("stored", "cause"),
    [(lambda x: np.round(2 * x) / 2, "rounded"), (lambda x: np.maximum(x, 0), "point mass")],
)
def test_other_equal_draws_are_refused(stored, cause):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, N))
    with pytest.raises(InputError, match=cause):
        evidence({"a": stored(x[0]), "b": x[1], "post": stats.norm.logpdf(x).sum(axis=0)})


def test_fine_rounding_is_harmless_and_lost_digits_are_refused():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(2, N))
    posterior = load_posterior({"a": np.round(x[0], 1), "b": x[1], "post": stats.norm.logpdf(x).sum(axis=0)})
    assert abs(evidence(posterior).logz) < 0.1
    axes = (replace(posterior.axes[0], unresolved="precision_lost"), posterior.axes[1])
    with pytest.raises(InputError, match="spread of"):
        evidence(replace(posterior, axes=axes))


def test_a_density_that_may_not_be_the_draws_own_is_doubtful():
    y = np.random.default_rng(0).standard_normal(N)
    density = stats.norm.logpdf(y)
    reweighted = load_posterior({"y": y, "post": density - y**2}, weights=np.exp(-(y**2)))
    for source in ({"y": y, "post": -2 * density}, reweighted):
        assert [reason.code for reason in evidence(source).trust_reasons] == ["evidence_density_unsure"]
    assert evidence({"y": y, "post": density}).trust == "ok"
