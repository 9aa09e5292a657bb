"""The Python API on Gaussians: formulas against Monte Carlo, laws at any scale, and refusals."""

import dataclasses
import math

import numpy as np
import pytest

from posterior_skills import AxisSpec, PosteriorSchema, SchematizedPosterior, adapt, join_independent

MODEL = {"transformation_model": "joint_log_normal"}


def schema(*spaces, unit="", names="abcdefgh"):
    return PosteriorSchema([AxisSpec(name, unit, space) for name, space in zip(names, spaces, strict=False)])


def random_normal(rng, spaces, decades=30):
    """Moments whose linear values span 10^±decades."""
    factor = rng.standard_normal((len(spaces), len(spaces) + 2))
    correlation = np.corrcoef(factor) * 0.6 + 0.4 * np.eye(len(spaces))
    size = 10.0 ** rng.uniform(-decades, decades, len(spaces))
    logged = np.array([space != "linear" for space in spaces])
    std = rng.uniform(0.05, 0.4, len(spaces)) * np.where(logged, 1, size)
    return np.where(logged, np.log10(size), size), correlation * np.outer(std, std)


def assert_same(posterior, mean, cov, tolerance=1e-9):
    std = np.sqrt(np.diag(cov))
    assert np.abs((posterior.mean - mean) / std).max() < tolerance
    assert np.abs((posterior.cov - cov) / np.outer(std, std)).max() < tolerance


def test_exponentiated_axes_agree_with_monte_carlo():
    rng = np.random.default_rng(0)
    spaces = ("log", "log10", "linear")
    mean, cov = random_normal(rng, spaces, decades=1)
    cov /= 4
    draws = rng.multivariate_normal(mean, cov, 400_000)
    draws[:, 0], draws[:, 1] = np.exp(draws[:, 0]), 10 ** draws[:, 1]
    posterior = adapt(mean, cov, schema(*spaces), schema("linear", "linear", "linear"), **MODEL)
    assert_same(posterior, draws.mean(axis=0), np.cov(draws.T), tolerance=0.015)
    assert np.allclose(posterior.credible_interval(0.8), np.quantile(draws, [0.1, 0.9], axis=0), rtol=0.01)
    own = posterior.samples(400_000, rng)
    assert_same(posterior, own.mean(axis=0), np.cov(own.T), tolerance=0.015)


def test_logarithms_agree_with_monte_carlo_and_directions_mix():
    rng = np.random.default_rng(1)
    logs = rng.multivariate_normal(
        [0.3, -1, 2], [[0.2, 0.1, -0.05], [0.1, 0.15, 0], [-0.05, 0, 0.1]], 400_000
    )
    given, wanted = logs.copy(), logs.copy()
    given[:, 0], wanted[:, 1] = np.exp(logs[:, 0]), np.exp(logs[:, 1])
    source, target = schema("linear", "log", "linear"), schema("log", "linear", "linear")
    posterior = adapt(given.mean(axis=0), np.cov(given.T), source, target, **MODEL)
    assert_same(posterior, wanted.mean(axis=0), np.cov(wanted.T), tolerance=0.015)
    assert posterior.adaptation_receipt.transformed_axes == ("a", "b")
    assert posterior.adaptation_receipt.approximation_error is None


@pytest.mark.parametrize("seed", range(40))
def test_laws_hold_from_1e_minus_30_to_1e30(seed, tmp_path):
    rng = np.random.default_rng(seed)
    first, second = (rng.choice(["linear", "log", "log10"], 5).tolist() for _ in range(2))
    mean, cov = random_normal(rng, first)
    source, order = schema(*first, unit="m"), rng.permutation(5)

    shuffled = adapt(mean, cov, source, PosteriorSchema([source.axes[index] for index in order]))
    assert np.array_equal(shuffled.mean, mean[order])
    assert_same(shuffled, mean[order], cov[np.ix_(order, order)], 1e-15)
    assert shuffled.adaptation_receipt is None

    there = adapt(mean, cov, source, schema(*second, unit="m"), **MODEL)
    assert_same(adapt(there.mean, there.cov, there.schema, source, **MODEL), mean, cov)
    there.save(tmp_path / "there.json")
    assert_same(SchematizedPosterior.load(tmp_path / "there.json").adapt(source, **MODEL), mean, cov)

    in_parsecs = there.adapt(schema(*second, unit="pc"), convert_units=True)
    at_once = adapt(mean, cov, source, in_parsecs.schema, convert_units=True, **MODEL)
    assert_same(at_once, in_parsecs.mean, in_parsecs.cov)
    assert_same(in_parsecs.adapt(source, convert_units=True, **MODEL), mean, cov)

    joined = join_independent(([1.0], [[2.0]], schema("log", names="z")), there)
    marginal = joined.adapt(there.schema)
    assert_same(marginal, there.mean, there.cov, 1e-12)
    assert np.allclose(marginal.credible_interval(0.9), there.credible_interval(0.9), rtol=1e-12, atol=0)
    assert not joined.cov[0, 1:].any()


def test_a_log_normal_axis_is_positive_and_reports_a_real_error():
    posterior = adapt([0], [[1]], schema("log"), schema("linear"), **MODEL)
    assert np.allclose(posterior.credible_interval(0.9), [[0.193041], [5.180252]], rtol=1e-5)
    assert posterior.samples(10_000, np.random.default_rng(0)).min() > 0
    assert posterior.adaptation_receipt.approximation_error == pytest.approx(0.2228, abs=1e-4)
    narrow = adapt([0], [[0.01]], schema("log"), schema("linear"), **MODEL)
    assert narrow.adaptation_receipt.approximation_error < 1e-20


@pytest.mark.parametrize(
    ("mean", "cov", "spaces", "named"),
    [
        ([1, 0], [[1, 0.9], [0.9, 1]], ("log", "linear"), r"'a' and 'b'.* 0\.9,.* -0\.8326 to 0\.8326"),
        ([1, 1], [[1, -0.7], [-0.7, 1]], ("log", "log"), r"-0\.7,.* -0\.5 to 1 "),
        ([1, 1], [[4, -3], [-3, 4]], ("log", "log"), r"-0\.75,.* -0\.2 to 1 "),
        ([1, 1, 1], np.eye(3) * 1.4 - 0.4, ("log",) * 3, "'a', 'b', 'c' are each attainable"),
        ([1, -2], np.eye(2), ("log", "log"), "positive mean.*'b'"),
    ],
)
def test_infeasible_moments_are_explained(mean, cov, spaces, named):
    with pytest.raises(ValueError, match=named):
        adapt(mean, cov, schema(*["linear"] * len(spaces)), schema(*spaces), **MODEL)


@pytest.mark.parametrize(("centre", "word"), [(800, "overflow"), (400, "overflow"), (-400, "underflow")])
def test_a_float_that_cannot_hold_the_moments_is_refused_by_name(centre, word):
    with pytest.raises(ValueError, match=f"'b' would {word}"):
        adapt([0, centre], np.eye(2), schema("log", "log"), schema("linear", "linear"), **MODEL)


def test_a_dropped_axis_need_not_be_feasible():
    assert adapt([1, -5], np.eye(2), schema("linear", "linear"), schema("log"), **MODEL).schema.names == ["a"]


def test_draws_have_the_right_width_when_scales_differ_by_1e16():
    std = np.array([1e-8, 1, 1e8])
    posterior = SchematizedPosterior(
        std * 0, (np.eye(3) + 1) / 2 * np.outer(std, std), schema(*["linear"] * 3)
    )
    assert np.allclose(
        posterior.samples(100_000, np.random.default_rng(0)).std(axis=0), std, rtol=0.01, atol=0
    )


def test_symmetry_is_judged_on_the_correlation_scale():
    pair = schema("linear", "linear")
    rounded = SchematizedPosterior([0, 0], [[1, 0.5], [0.5 + 6e-8, 1]], pair)
    assert rounded.cov[0, 1] == rounded.cov[1, 0]
    assert rounded.receipts[0]["operation"] == "repair"
    with pytest.raises(ValueError, match="not symmetric"):
        pair.validate([0, 0], np.array([[1, 0.5], [-0.5, 1]]) * 1e-30)


@pytest.mark.parametrize("cov", [[[1, 1], [1, 1]], [[0, 0], [0, 1]], [[1, 1.000001], [1.000001, 1]]])
def test_singular_covariances_pass_and_can_be_drawn_from(cov):
    draws = SchematizedPosterior([0, 0], cov, schema("linear", "linear")).samples(
        50_000, np.random.default_rng(0)
    )
    assert np.allclose(np.cov(draws.T), cov, atol=0.03)


@pytest.mark.parametrize(
    ("mean", "cov", "cause"),
    [
        ([0], np.eye(2), "shape"),
        ([0, 0], [[1, 0], [0]], "has 1 entries"),
        ([0, "1"], np.eye(2), "not a number"),
        ([0, True], np.eye(2), "not a number"),
        ([0, math.nan], np.eye(2), "finite"),
        ([0, 0], [[-1, 0], [0, 1]], "negative variance"),
        ([0, 0], [[1, 2], [2, 1]], "correlation of 2"),
        ([0, 0], [[0, 1e-9], [1e-9, 1]], "no variance"),
    ],
)
def test_bad_moments_are_refused(mean, cov, cause):
    with pytest.raises(ValueError, match=cause):
        schema("linear", "linear").validate(mean, cov)


def test_exceptions_have_the_documented_types():
    one, rng = SchematizedPosterior([1], [[1]], schema("linear")), np.random.default_rng(0)
    cases = {
        ValueError: [
            lambda: AxisSpec(" "),
            lambda: AxisSpec("a", space="sqrt"),
            lambda: PosteriorSchema([]),
            lambda: schema("linear", "log", names="aa"),
            lambda: schema("linear").index("z"),
            lambda: one.adapt(schema("log")),
            lambda: one.adapt(schema("log"), transformation_model="delta"),
            lambda: one.adapt(schema("linear", unit="kg")),
            lambda: one.adapt(schema("logit"), **MODEL),
            lambda: one.samples(True, rng),
            lambda: one.credible_interval(1),
            lambda: one.derived_quantity(lambda draws: draws[:1], 5, rng),
            lambda: one.derived_quantity(lambda draws: draws * math.inf, 5, rng),
            join_independent,
            lambda: join_independent(one, one),
        ],
        TypeError: [
            lambda: AxisSpec("a", unit=1),
            lambda: PosteriorSchema(["a"]),
            lambda: SchematizedPosterior([1], [[1]], one.schema, prior_dominated=1),
            lambda: one.samples(1, object()),
            lambda: one.derived_quantity(None, 5, rng),
            lambda: join_independent(([1], [[1]])),
        ],
        KeyError: [lambda: one.adapt(schema("linear", names="z"))],
        RuntimeError: [one.derived_quantity(np.negative, 5, rng).require_prior_dominance],
        dataclasses.FrozenInstanceError: [lambda: setattr(one.schema.axes[0], "name", "b")],
    }
    for kind, calls in cases.items():
        for call in calls:
            with pytest.raises(kind):
                call()


def test_a_model_is_ignored_when_no_space_changes():
    assert (
        adapt([1], [[1]], schema("log"), schema("log"), transformation_model="any").adaptation_receipt is None
    )


def test_inputs_are_copied_and_later_edits_are_honoured():
    mean = np.zeros(1)
    plain = SchematizedPosterior(mean, np.eye(1), schema("log"))
    mean += 5
    assert plain.mean[0] == 0
    posterior = plain.adapt(schema("linear"), **MODEL)
    posterior.mean *= 2
    posterior.cov *= 4
    assert np.allclose(posterior.credible_interval(0.9), [[0.386082], [10.360503]], rtol=1e-5)


def test_prior_dominance_is_kept_for_each_axis():
    vague = SchematizedPosterior([0], [[1]], schema("log"), prior_dominated=True)
    sharp = adapt([0], [[1]], schema("log", names="b"), schema("log", names="b"), prior_dominated=False)
    joined = join_independent(vague, sharp)
    assert [axis.prior_dominated for axis in joined.schema.axes] == [True, False]
    assert joined.prior_dominated is True
    quantity = joined.adapt(sharp.schema).derived_quantity(
        lambda draws: 2 * draws[:, 0], 50_000, np.random.default_rng(0)
    )
    assert quantity.require_prior_dominance() is False
    assert np.allclose(quantity.credible_interval(0.6827), [-2, 2], atol=0.05)


def test_marginals_of_one_posterior_are_not_independent():
    moments = [0, 0], [[1, 0.9], [0.9, 1]], schema("linear", "linear")
    parts = [adapt(*moments, schema("linear", names=name)) for name in "ab"]
    with pytest.raises(ValueError, match="not independent"):
        join_independent(*parts)
    forced = join_independent(*parts, assume_independent=True)
    assert forced.receipts[-1]["assumed_independent_despite_lineage"] == [[1, 2]]
