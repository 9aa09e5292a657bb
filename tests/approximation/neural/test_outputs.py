"""The model ``auto`` against exact posteriors, on outputs that are wide, shaped, awkward or incomplete."""

import json
from dataclasses import replace

import numpy as np
import pytest

from posterior_skills import fit_posterior, read_model, sample_catalog, sample_posterior
from posterior_skills.approximation.api.model_format.model import model_arrays, model_from_stored, model_json
from posterior_skills.approximation.diagnostics.information import excess_width
from posterior_skills.approximation.neural.summaries.groups import ScaledGrid
from posterior_skills.approximation.operations import FIT
from posterior_skills.approximation.priors.simulations import split_rows
from posterior_skills.io.jsonio import plain

GRID = np.linspace(0, 1, 20_001)
UNIT = {"kind": "uniform", "low": 0, "high": 1}


def fit(theta, x, observation=None, **options):
    return fit_posterior(
        {"theta": theta, "x": x}, observation, **{"steps": 150, "sample_count": 2000, **options}
    )


def codes(answer):
    return [warning.code for warning in answer.warnings]


def assert_like(answer, mean, sd, axis=0, slack=1.0):
    """Within a standard deviation, and within a factor of 1.6 in width; `slack` loosens both."""
    low, median, high = np.quantile(answer.posterior.samples[:, axis], [0.16, 0.5, 0.84])
    assert median == pytest.approx(mean, abs=slack * sd)
    assert abs(np.log((high - low) / (2 * sd))) < slack * np.log(1.6)


def moments(log_likelihood):
    weights = np.exp(log_likelihood - log_likelihood.max())
    mean = np.average(GRID, weights=weights)
    return mean, np.average((GRID - mean) ** 2, weights=weights) ** 0.5


def line(places, pixels):
    """Two pixels wide, and within the middle four fifths."""
    offsets = (np.arange(pixels) - (0.1 + 0.8 * places) * pixels) / 2
    return np.exp(-0.5 * np.minimum(offsets**2, 80))


@pytest.mark.parametrize(("pixels", "sign"), [(128, 1), (129, -1), (257, 1), (2500, -1)])
def test_a_line_is_placed_as_well_as_it_can_be_at_any_width(pixels, sign, rng):
    theta = rng.random((1500, 1))
    x = sign * line(theta, pixels) + rng.normal(0, 0.1, (1500, pixels))
    fitted = fit(theta, x, sign * line(0.37, pixels) + rng.normal(0, 0.1, pixels), prior=UNIT)
    exact_sd = 0.1 / (0.8 * pixels) / (np.pi**0.5 / 4) ** 0.5  # From the Fisher information.
    low, median, high = np.quantile(fitted.posterior.samples, [0.16, 0.5, 0.84])
    assert median == pytest.approx(0.37, abs=4.5 * exact_sd)
    assert (high - low) / 2 < 2 * exact_sd


@pytest.fixture(scope="module")
def tones():
    """A fit to tones of random phase, and one without noise at the middle of the prior."""
    rng, times = np.random.default_rng(1), np.arange(200) / 200
    theta, phase = rng.random((2, 2000, 1))
    x = np.sin(2 * np.pi * ((10 + 60 * theta) * times + phase)) + rng.normal(0, 0.5, (2000, 200))
    return fit(theta, x, prior=UNIT), np.sin(2 * np.pi * 40 * times + 1)


def test_a_frequency_is_found_although_the_phase_is_random(tones):
    exact_sd = 0.5 * (24 / 200) ** 0.5 / (2 * np.pi) / 60
    assert_like(sample_posterior(*tones, 2000), 0.5, exact_sd, slack=1.5)


def test_a_continuum_that_varies_at_random_does_not_hide_the_rest(rng):
    def curve(theta):
        return (1 + theta[:, :1]) * np.cos((4 + 8 * theta[:, 1:]) * times)

    theta, times = rng.random((1500, 2)), np.linspace(0, 1, 40)
    x = curve(theta) + rng.normal(0, 0.01, (1500, 40)) + rng.normal(0, 0.3, (1500, 1))
    centre = np.full((1, 2), 0.5)
    slopes = np.vstack([(curve(centre + 1e-6 * step) - curve(centre)) / 1e-6 for step in np.eye(2)])
    covariance = np.linalg.inv(slopes @ np.linalg.solve(1e-4 * np.eye(40) + 0.09, slopes.T))
    assert_like(fit(theta, x, curve(centre), prior=UNIT), 0.5, covariance[0, 0] ** 0.5)


def test_a_long_series_gives_its_autocorrelation(rng):
    theta = rng.random((2000, 1))
    x, memory = rng.normal(size=(2001, 600)), 0.8 * np.append(theta, 0.5)
    for step in range(1, 600):
        x[:, step] += memory * x[:, step - 1]
    seen = x[-1]
    exact = moments(-0.5 * ((seen[1:] - 0.8 * GRID[:, None] * seen[:-1]) ** 2).sum(axis=1))
    assert_like(fit(theta, x[:-1], seen, prior=UNIT), *exact)


def test_ragged_trials_of_two_numbers_give_a_width_that_follows_their_count(rng):
    def trials(slope, count):
        dose = rng.normal(size=count)
        return np.column_stack([dose, slope * dose + rng.normal(0, 0.3, count)])

    theta = rng.random((3000, 1))
    fitted = fit(theta, [trials(slope, rng.integers(10, 81)) for slope in theta[:, 0]], prior=UNIT)
    for count in (15, 75):
        dose, response = trials(0.5, count).T
        exact = moments(-0.5 * (((response - GRID[:, None] * dose) / 0.3) ** 2).sum(axis=1))
        assert_like(sample_posterior(fitted, np.column_stack([dose, response]), 2000), *exact)


def test_a_wave_at_each_simulations_own_times_is_fitted_as_a_regression(rng):
    def trials(frequency, count):
        times = np.sort(rng.uniform(0, 10, count))
        return np.column_stack([times, np.sin((1 + 2 * frequency) * times) + rng.normal(0, 0.2, count)])

    theta = rng.random((2000, 1))
    fitted, seen = (
        fit(theta, [trials(each, rng.integers(20, 41)) for each in theta[:, 0]], prior=UNIT),
        trials(0.6, 30),
    )
    exact = moments(
        -0.5 * (((seen[:, 1] - np.sin((1 + 2 * GRID[:, None]) * seen[:, 0])) / 0.2) ** 2).sum(axis=1)
    )
    stored = model_from_stored(plain(model_json(fitted.model)), model_arrays(fitted.model))
    assert_like(sample_posterior(stored, seen, 2000), *exact)


def delayed_copy(share, rng):
    signal = rng.normal(size=(len(share), 128))
    copy = np.fft.irfft(np.fft.rfft(signal) * np.exp(-2j * np.pi * np.fft.rfftfreq(128) * 30 * share))
    return np.stack([signal, copy], axis=2) + rng.normal(0, 0.5, (len(share), 128, 2))


def burst_of_noise(share, rng):
    return rng.normal(size=(len(share), 300)) * np.where(np.arange(300) > 30 + 240 * share, 5, 1)


def pulsed_events(share, rng):
    times = rng.uniform(0, 1, (len(share), 500))
    kept = rng.random(times.shape) < (1 + np.cos(2 * np.pi * (5 + 15 * share) * times)) / 2
    return np.sort(np.take_along_axis(times, np.argsort(~kept, axis=1, kind="stable")[:, :150], axis=1))


def cluster_of_events(share, rng):
    members = 0.2 + 0.6 * share[..., None] + rng.normal(0, 0.02, (len(share), 100, 2))
    return np.where(rng.random((len(share), 100, 1)) < 0.3, members, rng.random(members.shape))


@pytest.mark.parametrize("simulate", [delayed_copy, burst_of_noise, pulsed_events, cluster_of_events])
def test_what_shows_only_in_another_view_of_x_is_found(simulate, rng):
    theta, truths = rng.random((1500, 1)), np.linspace(0.2, 0.8, 7)[:, None]
    answers = sample_posterior(fit(theta, simulate(theta, rng), prior=UNIT), simulate(truths, rng), 500)
    errors = [
        np.median(np.abs(answer.posterior.samples - truth))
        for answer, truth in zip(answers, truths, strict=True)
    ]
    assert np.median(errors) < 0.012


def test_a_view_shows_the_information_that_the_statistics_lost(monkeypatch, rng):
    monkeypatch.setattr(ScaledGrid, "view_group_names", lambda self: [])
    theta = rng.random((3000, 1))
    assert "information_lost" in codes(fit(theta, pulsed_events(theta, rng), prior=UNIT))


def test_outputs_over_twenty_decades_lose_nothing(rng):
    theta, rates = rng.random((1500, 1)), np.linspace(5, 46, 8)
    fitted = fit(
        theta, np.exp(theta * rates + rng.normal(0, 0.1, (1500, 8))), np.exp(0.2 * rates), prior=UNIT
    )
    assert_like(fitted, 0.2, 0.1 / np.linalg.norm(rates), slack=0.5)
    assert fitted.trust.verdict == "ok"


@pytest.mark.parametrize("failing", [0.3, 0.55])
def test_a_placeholder_for_failures_neither_blurs_the_rest_nor_is_thrown_away(failing, rng):
    theta = rng.random((3000, 1))
    fitted = fit(
        theta, np.where(theta < failing, -9999, theta + rng.normal(0, 0.02, theta.shape)), [0.8], prior=UNIT
    )
    assert_like(fitted, 0.8, 0.02, slack=0.4)
    assert "placeholder_values" in codes(fitted)
    assert_like(sample_posterior(fitted, [-9999], 2000), failing / 2, 0.34 * failing, slack=0.5)


@pytest.fixture(scope="module")
def three_readings():
    """theta is a unit normal, and each reading adds unit noise."""
    rng = np.random.default_rng(1)
    theta = rng.normal(size=(3000, 1))
    x = theta + rng.normal(size=(3000, 3))
    return theta, x, fit(theta, x)


@pytest.mark.parametrize("gaps_in", ["simulations", "fit", "sample"])
def test_a_missing_entry_is_used_as_missing(gaps_in, three_readings, rng):
    (theta, x, complete), observation = three_readings, [1, None, 1]
    if gaps_in == "simulations":
        fitted = fit(theta, np.where(rng.random(x.shape) < 0.25, np.nan, x))
        assert fitted.result["n_failed"] < 100  # Those that lost all three.
    else:
        fitted = fit(theta, x, observation) if gaps_in == "fit" else complete
    answer = sample_posterior(fitted, observation, 4000)
    assert_like(answer, 2 / 3, 3**-0.5, slack=0.25)
    assert answer.trust.reasons == ()
    assert_like(sample_posterior(fitted, [1, 1, 1], 4000), 3 / 4, 1 / 2, slack=0.25)


def test_new_gaps_in_one_row_do_not_change_another(three_readings):
    rows = [[1, None, 1], [None, None, 1], [1, 1, 1]]
    alone, together = (
        sample_catalog(replace(three_readings[2].model), each, 500) for each in (rows[:1], rows)
    )
    assert alone.columns["theta_0_mean"][0] == together.columns["theta_0_mean"][0]
    np.testing.assert_allclose(together.columns["theta_0_std"], [3**-0.5, 2**-0.5, 0.5], rtol=0.15)


def test_a_gap_in_the_observation_is_not_taken_for_a_failure(rng):
    theta = rng.uniform(-1, 1, (3000, 1))
    fitted = fit(theta, np.where(theta > 0.6, -9999, theta + rng.normal(0, 0.1, (3000, 3))))
    assert_like(sample_posterior(fitted, [-0.5, None, None], 2000), -0.5, 0.1, slack=0.6)


def test_a_discrete_parameter_that_moves_x_far_loses_no_information(rng):
    kind, slope, times = rng.integers(0, 3, (3000, 1)), rng.random((3000, 1)), np.linspace(0, 3, 20)
    x = (1 + kind) * np.sin(times) + slope * times / 3 + rng.normal(0, 0.1, (3000, 20))
    assert "information_lost" not in codes(fit(np.hstack([kind, slope]), x))


@pytest.mark.parametrize("columns", [1, 50])
def test_one_parameter_without_noise_is_ok(columns, rng):
    theta, slopes = rng.random((1500, 1)), np.linspace(1, 2, columns)
    fitted = fit(theta, theta * slopes, 0.9 * slopes, sample_count=10_000)
    assert fitted.posterior.samples.mean() == pytest.approx(0.9, abs=1e-4)
    assert fitted.trust.reasons == ()


def test_a_missing_sign_leaves_both_modes(rng):
    theta, sign = rng.random((3000, 1)), rng.choice([-1, 1], (3000, 1))
    fitted = fit(
        theta, np.hstack([sign, sign * (theta - 0.5) + rng.normal(0, 0.01, theta.shape)]), prior=UNIT
    )
    answer = sample_posterior(fitted, [None, 0.2], 1000)
    share_below = (answer.posterior.samples < 0.5).mean()
    assert 0.25 < share_below < 0.75 or "untrained_gaps" in codes(answer)
    assert "unlike_simulations" not in codes(answer)


def test_new_gaps_that_only_filled_values_cover_are_doubted(tones):
    observation = np.where(np.arange(200) < 140, np.nan, tones[1])
    assert "untrained_gaps" in codes(sample_posterior(tones[0], observation, 500))


def test_a_noiseless_simulator_gives_the_truth_and_is_ok(rng):
    theta, times = rng.uniform(0.5, 2, (2000, 2)), np.linspace(0, 2, 6)
    fitted = fit(theta, theta[:, :1] * np.exp(-theta[:, 1:] * times), 1.2 * np.exp(-0.9 * times))
    np.testing.assert_allclose(fitted.posterior.samples, [[1.2, 0.9]] * 2000, atol=2e-3)
    assert (fitted.trust.verdict, codes(fitted)) == ("ok", ["noiseless_outputs"])


def test_a_noiseless_product_gives_the_whole_of_its_ridge(rng):
    theta = rng.random((3000, 2))
    fitted = fit(theta, theta.prod(axis=1), [0.25], prior=UNIT)
    np.testing.assert_allclose(fitted.posterior.samples.prod(axis=1), 0.25, atol=0.05)
    # Along the ridge, the logarithm of either factor is uniform.
    np.testing.assert_allclose(
        np.quantile(fitted.posterior.samples[:, 0], [0.25, 0.75]), [0.354, 0.707], atol=0.05
    )
    assert fitted.trust.verdict == "ok"


@pytest.fixture(scope="module")
def decay():
    rng, times = np.random.default_rng(1), np.linspace(0, 3, 20)
    theta = rng.uniform(1, 2, (3000, 2))
    x = theta[:, :1] * np.exp(-theta[:, 1:] * times) + rng.normal(0, 0.01, (3000, 20))
    return theta, x, fit(theta, x), 1.5 * np.exp(-1.5 * times)


@pytest.mark.parametrize(("noise", "expected"), [(0.01, []), (0.1, ["poor_fit"])])
def test_an_observation_much_noisier_than_the_simulations_is_not_ok(noise, expected, decay, rng):
    answer = sample_posterior(decay[2], decay[3] + rng.normal(0, noise, 20), 500)
    assert [code for code in codes(answer) if code == "poor_fit"] == expected


@pytest.mark.parametrize("widening", [1, 3, 10])
def test_the_excess_width_is_that_of_a_posterior_that_was_widened(widening, decay, rng):
    theta, x, fitted, _ = decay
    widened = replace(fitted.model.estimator, powers=fitted.model.estimator.powers / widening**2)
    assert 0.55 < excess_width(widened, theta, x, *split_rows(3000, rng)) / widening < 1.3


def test_a_signal_too_fine_for_the_simulations_is_not_ok(rng):
    """The exact posterior is a thousandth of the prior along both axes, and no fit to 2,000 pairs can be."""
    theta, times = rng.random((2000, 2)), rng.random((2, 60))
    x = np.sin(150 * theta @ times) + rng.normal(0, 0.05, (2000, 60))
    fitted = fit(theta, x, prior=UNIT)
    assert fitted.trust.verdict != "ok"
    (reason,) = [reason for reason in fitted.trust.reasons if reason.code == "information_lost"]
    assert "propose" in reason.hint


@pytest.mark.parametrize("kind", ["image", "padded trials"])
def test_a_wide_model_is_the_same_when_read_back_and_its_run_validates(kind, cli, failures, tmp_path, rng):
    theta = rng.random((600, 1))
    if kind == "image":
        x = line(theta, 12)[:, :, None] * line(0.5, 12) + rng.normal(0, 0.1, (600, 12, 12))
        x[rng.random(x.shape) < 0.05] = -9999
    else:
        x = rng.exponential(0.2 + theta, (600, 40)) * (np.arange(40) < rng.integers(10, 41, (600, 1)))
    np.savez("pairs.npz", theta=theta, x=x)
    reply = cli(
        "fit",
        "--simulations",
        "pairs.npz",
        "--observation",
        json.dumps(x[0].tolist()),
        "--steps",
        30,
        "--out",
        "fit",
    )
    assert reply.result["ignored_columns"] == []
    in_memory = fit_posterior("pairs.npz", steps=30).model.estimator
    np.testing.assert_array_equal(
        *(each.log_density(theta[:9], x[1].ravel()) for each in (in_memory, read_model("fit").estimator))
    )
    assert failures(FIT, tmp_path / "fit") == []
