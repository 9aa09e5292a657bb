import numpy as np
import pytest
from scipy import stats

from posterior_skills import compare_posteriors, load_posterior, posterior_tension
from posterior_skills.errors import SkillError

ANGLE = {"name": "x", "period": 360, "bounds": [0, 360]}


def sigma_of(p):
    return stats.norm.isf(p / 2)


def codes(found):
    return {warning.code for warning in found.warnings}


def assert_near(found, truth):
    assert not found.is_lower_limit
    assert abs(found.sigma - truth) < 5 * found.error + 0.05
    assert found.error < 0.2


def test_gaussians_are_exact(gaussian, rng):
    roots, shift = rng.standard_normal((2, 4, 6)), 5 * rng.standard_normal(4)
    first, second = roots @ roots.mT
    found = posterior_tension(
        gaussian("abcd", shift, first), gaussian("dcba", np.zeros(4), second[::-1, ::-1])
    )
    p = stats.chi2.sf(shift @ np.linalg.solve(first + second, shift), 4)
    assert (found.sigma, found.result["p_value"], found.error) == pytest.approx((sigma_of(p), p, 0))
    np.testing.assert_allclose(
        [axis.sigma for axis in found.axes], abs(shift) / np.diag(first + second) ** 0.5
    )
    assert (found.trust, found.warnings) == ("ok", ())


@pytest.mark.parametrize(("size", "distance"), [(1, 0.5), (1, 3), (2, 3), (6, 4.5), (40, 7.5)])
def test_normal_draws_agree_with_chi_square(size, distance, normal_draws):
    names, identity = [f"p{index}" for index in range(size)], np.eye(size)
    first, second = (normal_draws(names, mean * identity[0], identity / 2, 4000) for mean in (0, distance))
    assert_near(posterior_tension(first, second), sigma_of(stats.chi2.sf(distance**2, size)))


SHAPES = {
    "skewed": (lambda rng, n: rng.exponential(size=n), 4, np.exp(-4)),
    "heavy tails": (lambda rng, n: rng.standard_cauchy(n), 10, 2 * stats.cauchy.sf(10)),
    "two modes": (lambda rng, n: rng.normal(rng.choice([-9, 9], n)), 7, 2 * stats.norm.sf(2)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_other_shapes_agree_with_their_own_tails(shape, draws, gaussian, rng):
    sample, value, p = SHAPES[shape]
    found = posterior_tension(draws("x", sample(rng, 20_000)), gaussian("x", [value], 1e-4))
    assert_near(found, sigma_of(p))


def test_a_point_inside_the_bend_of_a_banana_is_in_tension_though_near_the_mean(draws, gaussian, rng):
    x, noise = rng.standard_normal((2, 8000))
    found = posterior_tension(
        draws("xy", np.c_[x, x**2 + 0.2 * noise]), gaussian("xy", [0, 0.6], 1e-6 * np.eye(2))
    )
    assert found.sigma == pytest.approx(sigma_of(np.exp(-4.5)), abs=0.5)
    assert found.result["gaussian_sigma"] < 0.2


def test_swapping_the_two_changes_nothing(draws, rng):
    first, second = draws("xy", rng.gamma(3, size=(2000, 2))), draws("yx", rng.normal(6, 1, (3000, 2)))
    forth, back = posterior_tension(first, second), posterior_tension(second, first)
    assert (forth.sigma, forth.axes[0].sigma) == (back.sigma, back.axes[1].sigma)
    assert forth.axes[0].mean == back.axes[1].mean[::-1]


@pytest.mark.parametrize("names", ["x", "xy"])
def test_beyond_the_draws_there_is_a_lower_limit(names, normal_draws):
    first, second = (normal_draws(names, np.full(len(names), mean), np.eye(len(names))) for mean in (0, 12))
    found = posterior_tension(first, second)
    assert (found.is_lower_limit, found.result["error"], found.result["statement"][0]) == (True, None, ">")
    assert 3.5 < found.sigma < 6 < found.result["gaussian_sigma"]
    assert "lower_limit" in codes(found)


def test_the_error_is_the_scatter_between_runs_of_a_correlated_chain(draws, gaussian, rng):
    from scipy.signal import lfilter

    def chain():
        steps = lfilter([0.19**0.5], [1, -0.9], rng.standard_normal(8100))[100:]
        return draws("x", steps, chain=np.zeros(8000, int))

    found = [posterior_tension(chain(), gaussian("x", [2], 0.25)) for _ in range(25)]
    assert 0.5 < np.std([each.sigma for each in found]) / np.mean([each.error for each in found]) < 2


def test_angles_units_and_spaces(draws, gaussian, rng):
    assert_near(
        posterior_tension(draws([ANGLE], rng.normal(355, 6, 8000) % 360), gaussian([ANGLE], [15], 64)), 2
    )
    assert posterior_tension(gaussian([ANGLE], [355], 36), gaussian("x", [15], 64)).sigma == pytest.approx(2)
    logs = gaussian([{"name": "x", "unit": "km", "space": "log"}], [0], 1e-4)
    assert_near(posterior_tension(logs, gaussian([{"name": "x", "unit": "m"}], [1020], 1e-4)), 1.99)


def test_parameters_select_among_the_shared_axes(gaussian):
    first, second = gaussian("abc", [0, 0, 0], np.eye(3)), gaussian("ab", [9, 2], 3 * np.eye(2))
    assert posterior_tension(first, second, parameters="b").sigma == pytest.approx(1)
    with pytest.raises(SkillError, match="Only one"):
        posterior_tension(first, second, parameters="c")


def test_the_difference_in_evidence(normal_draws):
    first = normal_draws("x", [0], 1, log_z=-10.0, log_z_error=0.3)
    for name in "xy":
        result = posterior_tension(first, normal_draws(name, [0], 1, log_z=-12.5, log_z_error=0.4)).result
        assert (result["delta_log_z"], result["delta_log_z_error"]) == pytest.approx((2.5, 0.5))
        assert (result["sigma"] is None) == (name == "y")
    assert "delta_log_z" not in posterior_tension(first, normal_draws("x", [0], 1)).result


def test_what_lowers_the_verdict(gaussian, normal_draws):
    first = gaussian("xw", [0, -1], [[1, 0], [0, 0]])
    assert codes(posterior_tension(first, first)) == {"shared_lineage"}
    assert codes(posterior_tension(first, gaussian("xw", [1, -2], first["cov"]))) == {"fixed_values_differ"}
    assert codes(posterior_tension(first, gaussian("xw", [1, -1], first["cov"]))) == set()
    names = [f"p{index}" for index in range(50)]
    few = [normal_draws(names, np.zeros(50), np.eye(50), 450) for _ in range(2)]
    assert "imprecise_tension" in codes(posterior_tension(*few))


def test_a_shared_normal_prior_is_pointed_out(gaussian):
    axis = {"name": "x", "prior": {"family": "normal", "mean": 0, "std": 2}}
    assert codes(posterior_tension(gaussian([axis], [0], 1), gaussian([axis], [1], 1))) == {"shared_prior"}


def test_compare_points_here(normal_draws):
    result = compare_posteriors(normal_draws("x", [0], 1, 200), normal_draws("x", [1], 1, 200)).result
    assert "`tension`" in result["interpretation"]


# From tensiometer 1.1.0: parameter_diff_chain with boost=20 on the draws as load_posterior gives them,
# and then kde_parameter_shift_1D_fft.
@pytest.mark.parametrize(
    ("run", "reference"), [("nautilus_des_lcdm", 1.277), ("polychord_des_sn_flcdm", 2.333)]
)
def test_planck_against_des_agrees_with_tensiometer(run, reference, shared_data):
    planck = load_posterior(shared_data / "chains/getdist/planck18")
    des = shared_data / "chains/cosmosis" / run / "chain.txt"
    assert posterior_tension(planck, des, rename="omega_m=omegam").sigma == pytest.approx(reference, abs=0.1)


def test_a_flat_posterior_is_in_no_tension_with_what_it_allows(draws, gaussian, rng):
    flat = draws("x", rng.uniform(size=8000))
    assert posterior_tension(flat, gaussian("x", [0.003], 1e-8)).sigma == 0
    assert posterior_tension(flat, gaussian("x", [1.3], 0.01)).sigma > 3


def test_a_gaussian_with_bounds_is_truncated(gaussian):
    half = gaussian([{"name": "x", "bounds": [0, None]}], [0], 1)
    assert posterior_tension(half, gaussian("x", [1], 1e-6)).sigma == pytest.approx(1, abs=0.03)
    outside = posterior_tension(half, gaussian("x", [-1], 1e-4))
    assert (outside.is_lower_limit, outside.sigma > 5) == (True, True)


def test_against_a_point_an_axis_that_repeats_another_does_not_count(gaussian):
    found = posterior_tension(
        gaussian("xy", [0, 0], np.ones((2, 2))), gaussian("xy", [2, 2], np.zeros((2, 2)))
    )
    assert found.sigma == pytest.approx(2)
