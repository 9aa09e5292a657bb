from itertools import permutations

import numpy as np
import pytest
from scipy import stats

from posterior_skills import adapt_posterior, combine_posteriors, fit_posterior, load_posterior
from posterior_skills.errors import SkillError

SLOPED = [[1, 0.6], [0.6, 1]]
ANGLE = {"name": "x", "period": 360, "bounds": [0, 360]}
POSITIVE = {"name": "x", "bounds": [0, None]}


def codes(posterior):
    return {warning.code for warning in posterior.warnings}


def methods(posterior):
    return [step["method"] for step in posterior.provenance.receipts[-1]["steps"]]


def assert_moments(posterior, mean, std, tolerance=0.1):
    assert posterior.trust == "ok", posterior.warnings
    np.testing.assert_allclose((posterior.mean - mean) / std, 0, atol=tolerance)
    np.testing.assert_allclose(posterior.std, std, rtol=tolerance)


def by_precisions(documents, names):
    precision, shift = np.zeros((len(names), len(names))), np.zeros(len(names))
    for document in documents:
        columns = [names.index(axis["name"]) for axis in document["axes"]]
        precision[np.ix_(columns, columns)] += np.linalg.inv(document["cov"])
        shift[columns] += np.linalg.solve(document["cov"], document["mean"])
    return np.linalg.solve(precision, shift), np.linalg.inv(precision)


def test_gaussians_are_exact_in_any_order(gaussian, rng):
    roots = rng.standard_normal((3, 3, 6))
    inputs = [
        gaussian(names, rng.normal(size=3), root @ root.T)
        for names, root in zip(("abu", "cbv", "wca"), roots, strict=True)
    ]
    for order in permutations(inputs):
        found = combine_posteriors(*order)
        mean, cov = by_precisions(inputs, found.names)
        np.testing.assert_allclose(found.mean, mean, atol=1e-10)
        np.testing.assert_allclose(found.cov, cov, atol=1e-10)
        assert (found.names[:3], found.trust) == ([axis["name"] for axis in order[0]["axes"]], "ok")


def test_a_far_narrower_gaussian_keeps_its_digits(gaussian):
    found = combine_posteriors(gaussian("xy", [0, 0], SLOPED), gaussian("x", [1], 1e-24))
    np.testing.assert_allclose(found.std, [1e-12, 0.8])


@pytest.mark.parametrize("width", [1, 1e-3])
@pytest.mark.parametrize("kinds", ["dg", "gd", "dd"])
def test_axes_of_one_input_move_with_their_correlations(kinds, width, gaussian, normal_draws):
    moments = [("xy", [0, 0], SLOPED), ("xz", [1, 0], np.outer([width, 1], [width, 1]) * SLOPED)]
    inputs = [
        (normal_draws if kind == "d" else gaussian)(*each) for kind, each in zip(kinds, moments, strict=True)
    ]
    mean, cov = by_precisions([gaussian(*each) for each in moments], list("xyz"))
    found, std = combine_posteriors(*inputs), np.diag(cov) ** 0.5
    assert_moments(found, mean, std)
    np.testing.assert_allclose(found.cov / np.outer(std, std), cov / np.outer(std, std), atol=0.15)
    np.testing.assert_allclose(combine_posteriors(*inputs[::-1], parameters=list("xyz")).mean, found.mean)


def test_an_axis_keeps_a_curved_dependence_and_a_changing_width(draws, gaussian, rng):
    x, noise, other = rng.standard_normal((3, 40_000))
    found = combine_posteriors(
        draws("xyz", np.c_[x, x**2 + noise, np.exp(x / 2) * other]), gaussian("x", [-1], 1e-6)
    )
    assert_moments(found, [-1, 1, 0], [1e-3, 1, np.exp(-0.5)])


def test_crossing_ridges_need_new_draws(normal_draws):
    ridges = [
        normal_draws("xy", mean, [[1, slope], [slope, 1]])
        for mean, slope in (([0, 0], 0.9999), ([0.5, 0], -0.9999))
    ]
    found = combine_posteriors(*ridges)
    assert_moments(found, [0.25, 0.25], [0.01, 0.01])
    assert methods(found) == ["new_draws"]


def test_two_modes_are_weighted_by_both_inputs(draws, rng):
    inputs = [draws("x", rng.normal(rng.choice([-2, 2], 8000, p=[p, 1 - p]), 0.3)) for p in (0.6, 0.2)]
    found = combine_posteriors(*inputs)
    assert found.weights[found.samples[:, 0] < 0].sum() == pytest.approx(0.12 / 0.44, abs=0.03)


def test_two_bananas_agree_with_a_grid(draws, rng):
    x, noise = rng.standard_normal((2, 2, 12_000))
    curves = x**2 + 0.3 * noise
    found = combine_posteriors(draws("xy", np.c_[x[0], curves[0]]), draws("xy", np.c_[x[1], 2 - curves[1]]))
    x, y = np.mgrid[-3:3:0.02, -1:3:0.02]
    density = np.exp(-(x**2) - ((y - x**2) ** 2 + (2 - y - x**2) ** 2) / 0.18)
    assert_moments(found, [0, 1], [np.average(each**2, weights=density) ** 0.5 for each in (x, y - 1)], 0.15)


def test_bounds_hold_whether_declared_or_not(draws, gaussian, normal_draws, rng):
    mean, std = stats.halfnorm.mean(), stats.halfnorm.std()
    halves = [draws([POSITIVE], abs(rng.normal(0, width, 20_000))) for width in (1, 0.3)]
    assert_moments(combine_posteriors(*halves), mean / 12.11**0.5, std / 12.11**0.5)
    cut = combine_posteriors(draws("x", rng.uniform(size=20_000)), normal_draws("x", [1], 0.01))
    assert_moments(cut, 1 - mean / 10, std / 10)
    assert_moments(
        combine_posteriors(gaussian([POSITIVE], [0], 2), gaussian("x", [1e-3], 2)), mean, std, 0.03
    )


def test_angles_meet_across_the_seam(draws, gaussian, rng):
    exact = combine_posteriors(gaussian([ANGLE], [355], 100), gaussian([ANGLE], [9], 100))
    assert_moments(exact, 2, 50**0.5, 1e-9)
    found = combine_posteriors(
        *(draws([ANGLE], np.degrees(rng.vonmises(mean, 1, 8000)) % 360) for mean in (-1, 1))
    )
    resultant = found.weights @ np.exp(1j * np.radians(found.samples[:, 0]))
    assert resultant == pytest.approx(0.4734, abs=0.05)  # I₁/I₀ of the concentration 2 cos 1.


def test_whole_numbers_stay_whole(draws, rng):
    found = combine_posteriors(
        *(draws("k", rng.choice(3, 8000, p=p)) for p in ([0.2, 0.3, 0.5], [0.6, 0.3, 0.1]))
    )
    np.testing.assert_allclose(
        np.bincount(found.samples[:, 0].astype(int), found.weights), np.array([12, 9, 5]) / 26, atol=0.04
    )


def test_a_grid_stays_exact(grid, gaussian):
    found = combine_posteriors(grid("x"), gaussian("x", [1], 1))
    assert_moments(found, 0.5, 0.5**0.5, 1e-4)


def test_a_fixed_value_conditions_the_other_input(gaussian, normal_draws):
    found = combine_posteriors(normal_draws("xy", [0, 0], SLOPED), gaussian("x", [1], 0), parameters="y")
    assert_moments(found, 0.6, 0.8)


def test_units_and_spaces_are_converted_in_either_order(gaussian):
    logs = gaussian([{"name": "x", "unit": "km", "space": "log"}], [0], 0.04)
    metres = gaussian([{"name": "x", "unit": "m"}], [1200], 200**2)
    x = np.linspace(100, 3000, 3000)
    density = stats.norm.pdf(x, 1200, 200) * stats.norm.pdf(np.log(x / 1000), 0, 0.2)  # Flat in x, once.
    for inputs, values in (((metres, logs), x), ((logs, metres), np.log(x / 1000))):
        mean = np.average(values, weights=density)
        assert_moments(
            combine_posteriors(*inputs), mean, np.average((values - mean) ** 2, weights=density) ** 0.5, 0.03
        )


def test_log_normals_combine_exactly(gaussian):
    logs = [gaussian([{"name": "x", "space": "log"}], [mean], 1) for mean in (0, 1)]
    linear = [
        adapt_posterior(each, [{"name": "x"}], transformation_model="joint_log_normal") for each in logs
    ]
    assert combine_posteriors(*linear).mean[0] == pytest.approx(np.exp(0.5 + 0.25))


def with_prior(std, mean=0):
    return [{"name": "x", "prior": {"family": "normal", "mean": mean, "std": std}}]


def test_a_declared_prior_counts_once(gaussian, normal_draws):
    for make, tolerance in ((gaussian, 1e-9), (normal_draws, 0.1)):
        inputs = [make(with_prior(1), [datum / 2], 0.5) for datum in (1, 2, 0)]
        found = combine_posteriors(*inputs)
        assert_moments(found, 0.75, 0.5, tolerance)
        assert codes(found) == set()
        assert_moments(combine_posteriors(combine_posteriors(*inputs[:2]), inputs[2]), 0.75, 0.5, tolerance)


def run_with_log_prior(values, log_prior):
    logpost = -np.square((values - values.mean()) / values.std()) / 2
    return {"x": values, "logpost": logpost, "loglike": logpost - log_prior(values)}


def test_a_prior_that_the_run_records_is_measured(rng):
    def runs(log_prior):
        return [run_with_log_prior(rng.normal(mean, 0.5**0.5, 8000), log_prior) for mean in (0.5, 1)]

    assert_moments(combine_posteriors(*runs(lambda x: -(x**2) / 2)), 1, 3**-0.5)
    assert codes(combine_posteriors(*runs(lambda x: np.full(len(x), -3.0)))) == set()
    assert "prior_counted_twice" in codes(combine_posteriors(*runs(lambda x: -abs(x))))


def test_assumptions_about_priors_are_stated(gaussian, normal_draws):
    assert codes(combine_posteriors(gaussian("x", [0], 1), gaussian("x", [1], 1))) == {"prior_assumed_flat"}
    assert "possibly_shared_prior" in codes(
        combine_posteriors(*(normal_draws("x", [0], 1) for _ in range(2)))
    )
    estimated = [normal_draws("x", [mean], 1, receipts=[{"operation": "sample"}]) for mean in (0, 1)]
    assert combine_posteriors(*estimated).trust == "doubtful"
    rivals = [
        gaussian(with_prior(std, mean), [1], variance) for std, mean, variance in ((1, 0, 0.5), (2, 5, 1))
    ]
    assert "priors_differ" in codes(combine_posteriors(*rivals))


@pytest.mark.parametrize(("sigma", "verdict"), [(2, "ok"), (4, "doubtful"), (9, "unreliable")])
def test_tension_lowers_the_verdict(sigma, verdict, gaussian, normal_draws):
    for make in (gaussian, normal_draws):
        found = combine_posteriors(make("x", [0], 0.5), make("x", [sigma], 0.5))
        assert (found.trust, "in_tension" in codes(found)) == (verdict, verdict != "ok")


def test_tension_on_one_of_many_axes_is_not_diluted(gaussian):
    names, identity = [f"p{index}" for index in range(40)], np.eye(40)
    found = combine_posteriors(
        gaussian(names, 5 * identity[0], identity / 2), gaussian(names, np.zeros(40), identity / 2)
    )
    assert (found.trust, found.provenance.receipts[-1]["tension_sigma"] < 1) == ("doubtful", True)


def test_a_result_in_the_tail_of_few_draws_is_not_ok(gaussian, normal_draws):
    found = combine_posteriors(normal_draws("xy", [0, 0], SLOPED, 600), gaussian("x", [2.4], 0.01))
    assert (found.trust != "ok", "thin_overlap" in codes(found)) == (True, True)


def test_a_density_that_cannot_be_fitted_is_not_ok(draws, rng):
    def lattice():
        return draws("abcd", rng.normal(rng.integers(3, size=(1500, 4)), 0.05))

    assert "uncertain_density" in codes(combine_posteriors(lattice(), lattice()))


def test_a_chains_multiplicities_are_not_importance_weights(normal_draws, gaussian, rng):
    steps = np.ceil(rng.pareto(2, 8000) + 1e-9).astype(int)
    run = load_posterior(normal_draws("x", [0], 1, weights=steps, chain=np.arange(8000) // 2000), burn_in=0)
    found = combine_posteriors(run, gaussian("x", [0], 4))
    np.testing.assert_array_equal(found.multiplicity, steps)
    assert found.pareto_k < 0


def test_a_fit_declares_the_priors_that_are_factors_of_its_own(rng):
    theta = np.c_[
        rng.uniform(-1, 2, 400),
        np.exp(rng.uniform(0, np.log(50), 400)),
        rng.normal(1, 2, 400),
        stats.truncnorm.rvs(-0.5, np.inf, 1, 2, 400, random_state=rng),
        rng.beta(5, 5, 400),
    ]
    prior = [
        {"kind": "uniform", "low": -1, "high": 2},
        {"kind": "loguniform", "low": 1, "high": 50},
        {"kind": "gaussian", "mean": 1, "sd": 2},
        {"kind": "gaussian", "mean": 1, "sd": 2, "low": 0},
        {"kind": "beta", "alpha": 5, "beta": 5},
    ]

    def declared(x):
        fit = fit_posterior({"theta": theta, "x": x}, x[-1], prior=prior, steps=1, sample_count=50)
        return [axis.prior for axis in fit.posterior.axes]

    x = theta + rng.standard_normal(theta.shape)
    *found, beta = declared(x)
    expected = [
        ("uniform", -1, 2, None, None),
        ("log_uniform", 1, 50, None, None),
        ("normal", None, None, 1, 2),
        ("normal", 0, None, 1, 2),
    ]
    assert (list(map(tuple, found)), beta) == ([pytest.approx(each) for each in expected], None)
    x[0] = np.inf
    assert declared(x) == [None] * 5


def test_a_fits_undeclared_prior_is_not_flat_between_bounds(draws, rng):
    axes, receipts = [{"name": "x", "bounds": [0, 1]}], [{"operation": "fit"}]
    fits = [draws(axes, rng.beta(6, 6, 2000), receipts=receipts) for _ in range(2)]
    assert "prior_counted_twice" in codes(combine_posteriors(*fits))


def test_a_prior_still_counts_once_after_reweighting(gaussian):
    first = adapt_posterior(gaussian(with_prior(1), [0.5], 0.5), reweight="normal_logpdf(x, 2, 1)")
    found = combine_posteriors(first, gaussian(with_prior(1), [1], 0.5))
    assert (found.mean[0], found.std[0]) == pytest.approx((5 / 4, 0.5))


def test_a_shared_prior_does_not_hide_a_conflict(gaussian):
    found = combine_posteriors(*(gaussian(with_prior(1), [mean], 0.9) for mean in (1, -1)))
    assert "in_tension" in codes(found)


def test_a_constraint_that_cannot_be_used_is_not_ok(draws, gaussian, rng):
    samples = rng.standard_normal((2000, 2))
    samples[0, 1] = np.nan
    run = draws(["x", {"name": "y", "derived": True}], samples)
    found = combine_posteriors(run, gaussian("xy", [0, 1], np.eye(2)))
    assert (found.trust, "axis_not_combined" in codes(found)) == ("doubtful", True)


def test_counts_of_many_values_stay_whole(draws, gaussian, rng):
    found = combine_posteriors(draws("k", rng.poisson(200, 8000)), gaussian("k", [205.4], 0.09))
    assert not (found.samples % 1).any()


def test_a_part_of_a_run_is_refused_but_values_that_recur_by_chance_are_not(draws, rng):
    samples = rng.standard_normal((3000, 2))
    for part in (samples[1000:], samples[::5], rng.permutation(samples)):
        with pytest.raises(SkillError, match="descend from the same"):
            combine_posteriors(draws("xy", samples), draws("xy", part))
    assert combine_posteriors(*(draws("x", column.round(2)) for column in samples.T)).trust == "ok"


def test_refusals(gaussian, normal_draws):
    run, one = normal_draws("xy", [0, 0], SLOPED), gaussian("x", [0], 1)
    line = normal_draws("xy", [0, 0], np.ones((2, 2)))
    cases = [
        ("invalid_request", [one]),
        ("shared_lineage", [run, adapt_posterior(run, parameters="x")]),
        ("shared_lineage", [run, {"x": run["samples"][:, 0]}]),
        ("no_shared_axes", [run, one, gaussian("z", [0], 1)]),
        (
            "no_overlap",
            [gaussian([POSITIVE], [1], 1), gaussian([{"name": "x", "bounds": [-5, -1]}], [-2], 1)],
        ),
        ("overflow", [normal_draws("x", [0], 1e305), normal_draws("x", [0], 1e305)]),
        ("no_density", [line, gaussian("xy", [0, 0], [[1, -1], [-1, 1]])]),
    ]
    for code, inputs in cases:
        with pytest.raises(SkillError) as caught:
            combine_posteriors(*inputs)
        assert caught.value.code == code
    assert "shared_lineage" in codes(combine_posteriors(one, one, assume_independent=True))


def test_the_written_posterior_is_the_one_described(cli, document, gaussian, rng):
    run = document(
        "run.json", "xy", rng.multivariate_normal([0, 0], SLOPED, 4000), chain=np.arange(4000) // 1000
    )
    result = cli("combine", run, gaussian("x", [1], 1), "--out", "both").result
    written = load_posterior("both/posterior.json")
    assert (written.trust, written.mean[1]) == (result["trust"], pytest.approx(result["axes"][1]["mean"]))
    assert cli("validate", "both", "--min-level", "replayed").envelope["ok"]
    assert cli("combine", "both", run).error["code"] == "shared_lineage"


def test_planck_with_des_agrees_with_getdist(shared_data):
    getdist = pytest.importorskip("getdist")
    planck = load_posterior(shared_data / "chains/getdist/planck18")
    des = load_posterior(shared_data / "chains/cosmosis/nautilus_des_lcdm/chain.txt")
    ours, theirs = (
        getdist.MCSamples(
            samples=run.samples,
            weights=run.weights.copy(),
            names=run.names,
            loglikes=np.zeros(len(run.samples)),
        )
        for run in (planck, des)
    )
    ours.reweightAddingLogLikes(-np.log(theirs.get1DDensity(0).Prob(ours["omegam"])))
    found = combine_posteriors(planck, des, rename="omega_m=omegam", parameters=planck.names)
    std = np.diag(np.cov(ours.samples.T, aweights=ours.weights)) ** 0.5
    assert_moments(found, np.average(ours.samples, axis=0, weights=ours.weights), std, 0.05)
