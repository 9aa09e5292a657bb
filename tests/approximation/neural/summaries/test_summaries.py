"""Each group of statistics on signals whose features are known, and the choice among the groups."""

import numpy as np
import pytest

from posterior_skills.approximation.neural.summaries import moments, spectra
from posterior_skills.approximation.neural.summaries.histograms import fit_histogram
from posterior_skills.approximation.neural.summaries.neighbours import fit_neighbours
from posterior_skills.approximation.neural.summaries.peaks import ScaleSpace, in_order_of_place
from posterior_skills.approximation.neural.summaries.reduction import fit_reduction
from posterior_skills.approximation.neural.summaries.selection import select_groups

PIXELS = np.arange(400)


def bump(places, width, pixels=PIXELS):
    return np.exp(-0.5 * np.minimum(((pixels - places[:, None]) / width) ** 2, 80))


def found_peaks(signals, sign, count, rng):
    typical = ScaleSpace(rng.normal(size=signals.shape).astype(np.float32)).typical_contrasts()
    return ScaleSpace(signals.astype(np.float32)).peaks(typical, sign, count)


@pytest.mark.parametrize("width", [1.5, 6])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_peak_or_dip_on_a_slope_is_placed_to_a_fraction_of_its_width(sign, width, rng):
    places = rng.uniform(150, 250, 50)
    (peak,) = found_peaks(sign * bump(places, width) + PIXELS / 2000, sign, 1, rng)
    np.testing.assert_allclose(peak.place[:, 0], places, atol=0.1 * width)


def test_two_peaks_keep_their_roles_whichever_is_stronger(rng):
    left, right, height = rng.uniform(50, 150, 50), rng.uniform(250, 350, 50), rng.uniform(0.6, 1.6, (50, 1))
    features = in_order_of_place(found_peaks(height * bump(left, 2) + bump(right, 2), 1, 2, rng))
    np.testing.assert_allclose(
        features[:, [0, features.shape[1] // 2]], np.column_stack([left, right]), atol=0.3
    )


def test_a_source_in_an_image_is_placed_along_both_axes(rng):
    places, side = rng.uniform(8, 24, (30, 2)), np.arange(32)
    images = bump(places[:, 0], 1.5, side)[:, :, None] * bump(places[:, 1], 1.5, side)[:, None]
    np.testing.assert_allclose(found_peaks(images, 1, 1, rng)[0].place, places, atol=0.2)


def test_tones_are_found_in_order_of_strength_with_their_amplitudes(rng):
    cycles = np.column_stack([rng.uniform(20, 60, 40), rng.uniform(90, 150, 40)])
    waves = np.sin(2 * np.pi * cycles[..., None] * PIXELS / 400 + rng.uniform(0, 7, (40, 2, 1)))
    series = (waves * [[2], [1]]).sum(axis=1).astype(np.float32)
    first, second = spectra.tones(series, np.ones(2 * 400 + 1, np.float32), 2)
    np.testing.assert_allclose(np.hstack([first.place, second.place]), cycles, atol=0.05)
    np.testing.assert_allclose(first.features[:, 3], 2, atol=0.05)


@pytest.mark.parametrize("shape", [(500,), (24, 24)])
def test_white_noise_has_the_same_power_in_every_band(shape, rng):
    powers = np.exp(spectra.log_band_powers(rng.normal(size=(3000, *shape)).astype(np.float32))).mean(axis=0)
    np.testing.assert_allclose(powers / np.median(powers), 1, atol=0.15)


def test_order_statistics_ignore_gaps_and_order(rng):
    values = rng.normal(size=(5, 60)).astype(np.float32)
    with_gaps = rng.permuted(np.hstack([values, np.full((5, 25), np.nan, np.float32)]), axis=1)
    np.testing.assert_allclose(
        moments.order_statistics(with_gaps), moments.order_statistics(values), atol=1e-4
    )


def test_joint_moments_hold_the_regression_of_the_complete_trials(rng):
    dose = rng.normal(size=80)
    response = 0.3 * dose + 0.5 + 0.1 * rng.normal(size=80)
    trials = np.stack([dose, np.where(np.arange(80) < 60, response, np.nan)])[None].astype(np.float32)
    slope, intercept = np.polyfit(dose[:60], response[:60], 1)
    coefficient, offset = 3 * np.sinh(moments.joint_moments(trials)[0, -4:-2])
    assert (-coefficient, offset) == pytest.approx((slope, intercept), abs=1e-3)


def test_a_histogram_counts_each_complete_trial_once_and_keeps_choices_apart(rng):
    trials = np.stack([rng.normal(size=(500, 40)), rng.integers(0, 2, (500, 40))], axis=1).astype(np.float32)
    histogram = fit_histogram(trials)
    trials[0, 0, :7] = np.nan
    assert histogram(trials).sum(axis=0).tolist() == [33] + [40] * 499
    left, right = (
        histogram(np.stack([trials[:, 0], np.full((500, 40), choice)], axis=1)) for choice in (0, 1)
    )
    assert left.sum(axis=1) @ right.sum(axis=1) == 0


def test_a_simulation_is_not_its_own_neighbour(rng):
    points, components = rng.normal(size=(2, 1, 300)).astype(np.float32)[0], rng.normal(size=(20, 300))
    components = components.astype(np.float32)
    nearest = fit_neighbours(points, components)(components)[:, 0]
    assert abs(np.corrcoef(nearest, points[0])[0, 1]) < 0.3


def test_an_exact_statistic_with_gross_errors_is_chosen_and_noise_and_copies_are_not(rng):
    theta = rng.uniform(-1.7, 1.7, (2, 2000))
    place = np.where(
        rng.random(2000) < 0.05, rng.uniform(-1.7, 1.7, 2000), theta[0] + rng.normal(0, 0.003, 2000)
    )
    rough = theta + rng.normal(0, 0.1, theta.shape)
    groups = {
        "noise": rng.normal(size=(20, 2000)),
        "rough": rough,
        "place": place[None],
        "copy": 2 * rough[1:],
    }
    chosen = select_groups(theta, groups)
    assert "place" in chosen
    assert len(chosen) == 2
    assert "noise" not in chosen


def test_the_reduction_keeps_the_combination_that_cancels_shared_noise(rng):
    theta, shared = rng.uniform(-1.7, 1.7, (1, 3000)), rng.normal(size=3000)
    statistics = np.vstack([theta + shared + rng.normal(0, 0.01, 3000), shared, rng.normal(size=(40, 3000))])
    reduced = fit_reduction(theta.astype(np.float32), statistics)(statistics)
    assert len(reduced) < 12
    assert abs(np.corrcoef(reduced[0], theta[0])[0, 1]) > 0.999
