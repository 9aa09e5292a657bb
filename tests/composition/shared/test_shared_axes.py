"""Which axes `combine` and `tension` take to be shared, and in what coordinates."""

import numpy as np
import pytest

from posterior_skills import adapt_posterior, combine_posteriors, posterior_tension
from posterior_skills.errors import SkillError

BOTH = pytest.mark.parametrize("operation", [combine_posteriors, posterior_tension])


def codes(found):
    return {warning.code for warning in found.warnings}


def refusal(operation, *inputs, **options):
    with pytest.raises(SkillError) as caught:
        operation(*inputs, **options)
    return caught.value


@BOTH
def test_similar_names_are_pointed_out_and_matched_only_on_request(operation, gaussian):
    first, second = gaussian(["omegam"], [0], 1), gaussian(["cosmo--omega_m"], [1], 1)
    error = refusal(operation, first, second)
    assert (error.code, "omegam and cosmo--omega_m" in error.message) == ("no_shared_axes", True)
    assert operation(first, second, rename={"omega_m": "omegam"}).trust == "ok"
    assert refusal(operation, first, second, rename=["h=H0"]).code == "missing_axis"


@BOTH
def test_units_must_convert_and_a_missing_one_is_assumed_aloud(operation, gaussian):
    def length(unit, mean):
        return gaussian([{"name": "x", "unit": unit}], [mean], 1)

    assert refusal(operation, length("m", 0), length("s", 1)).code == "unit_mismatch"
    assert "unit_assumed" in codes(operation(length("", 0), length("m", 1)))
    assert "unit_assumed" not in codes(operation(length("m", 0), length("m", 1)))


@BOTH
def test_a_handful_of_draws_is_refused(operation, gaussian, normal_draws):
    assert refusal(operation, normal_draws("x", [0], 1, 10), gaussian("x", [0], 1)).code == "too_few_draws"


@BOTH
@pytest.mark.parametrize("verdict", ["doubtful", "unreliable"])
def test_no_verdict_improves(operation, verdict, gaussian, normal_draws):
    for bad in (gaussian("x", [0], 1, trust=verdict), normal_draws("x", [0], 1, trust=verdict)):
        for good in (gaussian("x", [0.5], 1e-4), normal_draws("x", [0.5], 1)):
            assert operation(bad, good).trust == operation(good, bad).trust == verdict


@pytest.mark.parametrize("is_marked", [True, False])
def test_axes_that_follow_from_the_others_count_once(is_marked, draws, rng):
    def run(mean, std):
        a, b = rng.normal(mean, std, (2, 6000))
        derived = [{"name": name, "derived": is_marked} for name in ("s8", "total", "chi2_prior")]
        return draws(["a", "b", *derived], np.c_[a, b, a * np.sqrt(b), a + b, rng.chisquare(50 * mean, 6000)])

    narrow, wide = run(1, 0.05), run(1.2, 0.15)
    found = posterior_tension(narrow, wide)
    reasons = {"chi2_prior": "fit_statistic", "s8": "follows_from_others", "total": "follows_from_others"}
    assert (found.left_out, found.sigma) == (reasons, pytest.approx(1.28, abs=0.15))
    both = combine_posteriors(narrow, wide)
    a, b, s8, _ = both.samples.T
    assert (both.trust, both.mean[0]) == ("ok", pytest.approx(1.02, abs=0.005))
    np.testing.assert_allclose(s8, a * np.sqrt(b))


def test_an_axis_that_is_only_strongly_correlated_counts(normal_draws):
    cov = [[1, -2000], [-2000, 2000**2 + 1]]  # A slope, and an intercept far from the data.
    first, second = (normal_draws(["slope", "intercept"], [0, mean], cov) for mean in (0, 3 * 2**0.5))
    found = posterior_tension(first, second)
    assert (found.left_out, found.sigma) == ({}, pytest.approx(2.54, abs=0.2))


def test_singular_gaussians_have_fewer_dimensions_unless_their_relations_differ(gaussian):
    cov = [[1, 0, 1], [0, 1, 1], [1, 1, 2]]
    first = gaussian("abc", [0, 0, 0], cov)
    assert posterior_tension(first, gaussian("abc", [1, 1, 2], cov)).result["dimensions"] == 2
    assert posterior_tension(first, gaussian("abc", [1, 1, 3], cov)).sigma > 1000
    np.testing.assert_allclose(
        combine_posteriors(first, gaussian("abc", [1, 1, 2], cov)).cov, np.array(cov) / 2, atol=1e-12
    )


def test_a_declared_prior_follows_its_axis_through_adapt(gaussian):
    axis = {"name": "s--x", "unit": "km", "prior": {"family": "normal", "mean": 1, "std": 2}}
    adapted = adapt_posterior(gaussian([axis], [1], 1), [{"name": "x", "unit": "m"}], convert_units=True)
    assert (adapted.axes[0].prior.mean, adapted.axes[0].prior.std) == (1000, 2000)
