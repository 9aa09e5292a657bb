"""Each verdict on a fit, an observation or the sampler, beside a near-by case that does not get it."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from posterior_skills.approximation.diagnostics.calibration import (
    Calibration,
    TruthRanks,
    marginal_information,
    rank_truths,
)
from posterior_skills.approximation.diagnostics.outliers import fit_outlier_test
from posterior_skills.approximation.diagnostics.verdicts import (
    judge_calibration,
    judge_observation,
    judge_sampler,
)
from posterior_skills.approximation.neural.scaling import fit_scaling, varying_columns
from posterior_skills.stats.logspace import softmax
from posterior_skills.stats.smc import EXACT_SAMPLING


def found(findings):
    return {finding.reasons[0].code: finding.verdict for finding in findings}


def calibration_of(width, shift, rng):
    """Truths are standard normal; the posterior is judged through importance weights on wider draws."""
    points = 3 * rng.normal(size=(4000, 1, 32))
    points[..., 0] /= 3
    density = stats.norm(shift, width).logpdf(points[:, 0])
    weights = softmax(density - stats.norm(0, 3).logpdf(points[:, 0]), axis=1).shares
    return Calibration(rank_truths(points, density, weights, rng), np.ones(4000))


@pytest.mark.parametrize(
    ("width", "shift", "code", "verdict"),
    [
        (1, 0, None, None),
        (0.8, 0, "overconfident", "doubtful"),
        (0.5, 0, "overconfident", "unreliable"),
        (1.5, 0, "underconfident", "doubtful"),
        (1.05, 0.3, "biased_ranks", "doubtful"),
        (1.3, 0.8, "biased_ranks", "unreliable"),
    ],
)
def test_calibration_passes_the_right_posterior_and_names_each_fault(width, shift, code, verdict, rng):
    calibration = calibration_of(width, shift, rng)
    findings = found(judge_calibration(calibration, ["a"]))
    assert findings[code] == verdict if code else not findings
    exact = np.diff(stats.norm.cdf(shift + 1.645 * width * np.array([-1, 1])))[0]
    assert calibration.coverage(0.9) == pytest.approx(exact, abs=0.035 if width > 0.7 else 0.07)


def with_information(held_out, training=None, count=1000):
    """Perfect ranks, and information with a spread of one nat about these means."""
    ranks = (np.arange(count) + 0.5) / count
    scatter = stats.norm.ppf(ranks)
    return Calibration(
        TruthRanks(ranks, ranks[None]), held_out + scatter, None if training is None else training + scatter
    )


@pytest.mark.parametrize(
    ("calibration", "expected"),
    [
        (with_information(0.15), {}),
        (with_information(0.05), {"uninformative": "doubtful"}),
        (with_information(-0.15), {"uninformative": "doubtful"}),
        (with_information(-0.25), {"worse_than_prior": "unreliable"}),
        (with_information(2, training=3), {}),
        (with_information(2, training=3.2), {"simulation_limited": "doubtful"}),
        (with_information(2, count=49), {"few_simulations": "doubtful"}),
        (None, {"few_simulations": "doubtful"}),
    ],
)
def test_the_information_gained_is_judged(calibration, expected):
    assert found(judge_calibration(calibration, ["a"])) == expected


@pytest.mark.parametrize(
    ("observation", "expected"),
    [
        ([0.5, 0.5, 7], {}),
        ([1.0, 0.5, 7], {}),
        ([1.07, 0.5, 7], {"unusual_observation": "doubtful"}),
        ([1.3, 0.5, 7], {"unlike_simulations": "unreliable"}),
        ([1e300, 0.5, 7], {"unlike_simulations": "unreliable"}),
        ([0.5, 0.5, 7.000001], {}),
        ([0.5, 0.5, 7.1], {"constant_column_differs": "doubtful"}),
    ],
)
def test_an_observation_is_judged_by_its_distance_from_the_simulations(observation, expected):
    """They lie on a grid in the unit square, whose corners are 0.049 from their third neighbours."""
    grid = np.linspace(0, 1, 30)
    x = np.column_stack([grid.repeat(30), np.tile(grid, 30), np.full(900, 7.0)])
    test = fit_outlier_test(fit_scaling(x, varying_columns(x)), x, np.arange(900))
    assert found(judge_observation(test.resemblance(np.array(observation)))) == expected


def test_one_column_far_out_of_range_is_found_among_many_that_hide_it(rng):
    x = rng.random((400, 200))
    test = fit_outlier_test(fit_scaling(x, varying_columns(x)), x, np.arange(400))
    resemblance = test.resemblance(np.append(1.6, x[0, 1:]))
    assert resemblance.isolation < 1.1
    assert found(judge_observation(resemblance)) == {"unlike_simulations": "unreliable"}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"move_acceptance": 0.04, "support_acceptance": 0.02}, {}),
        ({"move_acceptance": 0.02}, {"slow_mixing": "doubtful"}),
        ({"move_acceptance": 0.02, "converged": False}, {"sampler_stuck": "unreliable"}),
        ({"support_acceptance": 0.005}, {"mass_outside_prior": "doubtful"}),
    ],
)
def test_the_samplers_report_is_judged(change, expected):
    assert found(judge_sampler(replace(EXACT_SAMPLING, **change))) == expected


def test_marginal_information_is_the_divergence_from_the_prior(rng):
    quantiles = stats.norm.ppf(np.arange(1, 32) / 32)[None].repeat(2, 0)
    information = marginal_information(rng.normal(size=(20_000, 2)) * [1, 0.5], quantiles)
    np.testing.assert_allclose(information, [0, np.log(2) - 0.375], atol=0.02)


@pytest.mark.parametrize(("inner_coverage", "verdict"), [(0.4, "doubtful"), (0.3, "unreliable")])
def test_a_mild_fault_in_one_region_does_not_hide_a_grave_one_in_another(inner_coverage, verdict):
    uniform = (np.arange(1000) + 0.5) / 1000
    joint = np.interp(uniform, [0, inner_coverage, 0.82, 1], [0, 0.5, 0.9, 1])
    calibration = Calibration(TruthRanks(joint, uniform[None]), np.ones(1000))
    assert found(judge_calibration(calibration, ["a"])) == {"overconfident": verdict}
