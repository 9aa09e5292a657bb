"""A check that could not run has not passed: gaps, frozen parameters, lost digits, odd densities."""

import numpy as np
import pytest
from processes import autoregressive

from posterior_skills import adapt_posterior, load_posterior, save_posterior, summarize_results


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def codes(posterior):
    return {notice.code for notice in posterior.warnings}


@pytest.mark.parametrize("odd", [np.nan, np.inf])
@pytest.mark.parametrize(("shift", "verdict"), [(5, "unreliable"), (0, "ok")])
def test_one_odd_value_hides_no_disagreement(rng, odd, shift, verdict):
    draws = rng.standard_normal((4, 1000, 2))
    draws[3, :, 1] += shift
    draws[0, 500, 1] = odd
    posterior = load_posterior(draws)
    assert (posterior.trust, posterior.diagnostics.rhat[1] > 1.4) == (verdict, bool(shift))


@pytest.mark.parametrize(("share", "expected"), [(0.01, set()), (0.3, {"many_missing"}), (1, set())])
def test_a_large_missing_share_counts(rng, share, expected):
    x, y = rng.standard_normal((2, 4000))
    posterior = load_posterior({"x": x, "y": np.where(rng.random(4000) < share, np.nan, y)})
    assert {reason.code for reason in posterior.provenance.trust.reasons} == expected


def test_infinite_draws_stay_in_the_posterior(rng, tmp_path):
    slope = rng.standard_normal(2000)
    time = np.where(slope > -0.25, np.inf, -1 / slope)
    posterior = load_posterior({"slope": slope, "time": time})
    assert (posterior.mean[1], posterior.trust, codes(posterior)) == (np.inf, "ok", {"infinite_values"})
    assert posterior.cov[0, 0] == pytest.approx(slope.var())
    save_posterior(posterior, tmp_path / "p.json")
    logged = adapt_posterior(tmp_path / "p.json", to=[{"name": "time", "space": "log"}])
    np.testing.assert_allclose(logged.samples[:, 0], np.log(time))


@pytest.mark.parametrize(
    ("entry", "verdict"), [("{prior: {min: 0, max: 1}}", "unreliable"), ("{derived: true}", "ok")]
)
def test_a_sampled_parameter_that_never_moved_is_not_fixed(rng, tmp_path, entry, verdict):
    a = rng.standard_normal(3000)
    rows = np.column_stack([np.ones(3000), a**2 / 2, a, np.full(3000, 0.137)])
    np.savetxt(tmp_path / "run.1.txt", rows, header="weight minuslogpost a extra")
    (tmp_path / "run.updated.yaml").write_text(
        f"params:\n  a: {{prior: {{min: -9, max: 9}}}}\n  extra: {entry}\n"
    )
    posterior = load_posterior(tmp_path / "run")
    assert (posterior.trust, "never_moved" in codes(posterior)) == (verdict, verdict != "ok")
    assert posterior.axes[1].unresolved == (None if verdict == "ok" else "never_moved")


def test_a_frozen_chain_is_not_saved_by_a_random_quantity(rng):
    table = {"x": np.full(2000, 1.25), "simulated": rng.standard_normal(2000)}
    assert load_posterior(table).trust == "ok"
    assert "never_moved" in codes(load_posterior(table | {"post": np.full(2000, -3.5)}))


def printed(values):
    return np.array([float(f"{value:.6g}") for value in values])


@pytest.mark.parametrize(
    ("store", "centre", "width", "is_lost"),
    [
        (printed, 2459000.53, 0.002, True),
        (printed, 1e6, 1, True),
        (printed, 59000.25, 0.004, True),
        (printed, 3.524749, 1e-7, True),
        (printed, 12345.6, 0.15, False),
        (printed, 0.5, 0, False),
        (printed, 1000, 0, False),
        (np.float32, 1238724736.2, 0.01, True),
        (np.float32, 59000.25, 0.001, True),
        (np.float32, 0.137, 0, False),
        (np.float32, 59000.25, 0.5, False),
        (np.float64, 2459000.53, 0.002, False),
        (np.float64, np.pi, 0, False),
    ],
)
def test_lost_digits_are_not_a_fixed_value(rng, store, centre, width, is_lost):
    other, noise = rng.standard_normal((2, 4000))
    counts = 1890 + rng.binomial(2, 0.1, 4000)
    posterior = load_posterior({"a": store(other), "t": store(centre + width * noise), "year": counts})
    assert [axis.unresolved for axis in posterior.axes] == [None, "precision_lost" if is_lost else None, None]
    assert posterior.trust == ("doubtful" if is_lost else "ok")


def shaped(rng, shape):
    x = rng.standard_normal((3000, 3))
    logpost = -np.square(x).sum(axis=1) / 2
    if shape == "banana":
        x[:, 1] += 3 * x[:, 0] ** 2
    elif shape == "two modes":
        x += rng.choice([-8, 8], (3000, 1))
    elif shape == "funnel":
        x[:, 1:] *= np.exp(1.5 * x[:, :1])
        logpost -= 3 * x[:, 0]
    return x, logpost


@pytest.mark.parametrize("shape", ["normal", "banana", "two modes", "funnel"])
def test_a_log_density_gives_a_best_point_only_if_it_fits_its_rows(rng, shape):
    x, logpost = shaped(rng, shape)
    right, negated, shuffled = (
        summarize_results({"x": x, "post": post}) for post in (logpost, -logpost, rng.permutation(logpost))
    )
    assert right.map.tolist() == negated.map.tolist() == x[logpost.argmax()].tolist()
    assert np.isnan(shuffled.map).all()
    found = [
        {code for code in codes(each) if code.startswith("log_density")}
        for each in (right, negated, shuffled)
    ]
    assert found == [set(), {"log_density_negated"}, {"log_density_dropped"}]


def test_a_log_density_out_of_step_gives_no_evidence(rng):
    x, logpost = shaped(rng, "normal")
    with pytest.raises(ValueError, match="no log posterior"):
        summarize_results({"x": x, "post": logpost[::-1], "prior": 0 * logpost}, estimate_evidence=True)


def test_the_end_of_a_longer_chain_is_examined(rng):
    short, long = rng.standard_normal((1000, 1)), rng.standard_normal((1999, 1))
    assert load_posterior([short, long]).trust == "ok"
    long[-299:] += 10
    assert load_posterior([short, long], burn_in=0).trust == "unreliable"


def test_a_burn_in_that_removes_a_whole_chain_says_so(rng):
    chains = [rng.standard_normal((size, 1)) for size in (2000, 2000, 400)]
    assert (codes(load_posterior(chains, burn_in=500)), codes(load_posterior(chains, burn_in=0.2))) == (
        {"short_chain"},
        set(),
    )


def test_copies_of_a_chain_do_not_agree_with_each_other(rng):
    chains = rng.standard_normal((4, 1000, 2))
    assert load_posterior(chains).trust == "ok"
    assert "duplicate_chain" in codes(load_posterior(chains[[0, 1, 2, 2]]))


def test_many_converged_parameters_raise_no_doubt_but_one_bad_one_does(rng):
    draws = autoregressive(rng, (4, 1000, 1000), 0.65).transpose(0, 2, 1)
    posterior = load_posterior(draws)
    assert posterior.diagnostics.rhat.max() > 1.01
    assert (posterior.trust, len(posterior.samples)) == ("ok", 4000)
    draws[0, :, 7] += 0.7
    assert "not_converged" in codes(load_posterior(draws))
