"""Axes that only one input has, where a straight line does not describe how they move."""

import numpy as np
import pytest
from scipy import stats

from posterior_skills import combine_posteriors

CORRELATED = [[1, 0.9], [0.9, 1]]


@pytest.mark.parametrize(
    ("own", "at", "mean", "std"),
    [
        pytest.param(lambda x, noise: np.exp(x) * noise, -2, 0, np.exp(-2), id="funnel"),
        pytest.param(lambda x, noise: 5 * (x > 1) + noise / 10, 1.5, 5, 0.1, id="step"),
        pytest.param(lambda x, noise: np.sin(3 * x) + noise / 10, 1.5, np.sin(4.5), 0.1, id="wave"),
        pytest.param(lambda x, noise: x + noise / 2 > 0.5, 1, 0.841, 0.365, id="flag"),
    ],
)
def test_a_narrow_measurement_takes_the_shape_of_the_draws_near_it(own, at, mean, std, draws, gaussian, rng):
    x, noise = rng.standard_normal((2, 8000))
    found = combine_posteriors(draws("xy", np.c_[x, own(x, noise)]), gaussian("x", [at], 1e-5))
    assert found.mean[1] == pytest.approx(mean, abs=0.6 * std)
    assert 0.6 < found.std[1] / std < (1.5 if found.trust == "ok" else 4)


def test_a_width_that_changes_is_followed_among_several_shared_axes(draws, gaussian, rng):
    shared, noise = rng.standard_normal((8000, 3)), rng.standard_normal(8000)
    run = draws("abcy", np.c_[shared, np.exp(shared[:, 0]) * noise])
    found = combine_posteriors(run, gaussian("abc", [-1.5, 0, 0], np.eye(3) / 100))
    assert found.std[3] == pytest.approx(np.exp(-1.475), rel=0.35)


def test_a_gaussians_own_axis_keeps_to_its_bounds(gaussian):
    measured = gaussian("x", [-2.5], 1e-8)
    found = combine_posteriors(
        gaussian(["x", {"name": "y", "bounds": [0, None]}], [0, 2], CORRELATED), measured
    )
    assert found.mean[1] == pytest.approx(
        stats.truncnorm.mean(0.25 / 0.19**0.5, np.inf, -0.25, 0.19**0.5), 0.03
    )
    assert found.axes[1].bounds == (0, np.inf)
    angle = {"name": "y", "bounds": [0, 360], "period": 360}
    assert combine_posteriors(gaussian(["x", angle], [0, 1], CORRELATED), measured).mean[1] == pytest.approx(
        358.75
    )


def test_only_an_axis_that_stays_as_wide_stays_prior_dominated(gaussian):
    axes = ["x", *({"name": name, "prior_dominated": True} for name in "yz")]
    run = gaussian(axes, [0, 0, 0], [[1, 0.9, 0], [0.9, 1, 0], [0, 0, 1]])
    found = combine_posteriors(run, gaussian("x", [0], 0.01))
    assert [axis.prior_dominated for axis in found.axes[1:]] == [None, True]
