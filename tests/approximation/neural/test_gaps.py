"""Placeholders, filled values and layouts, on arrays whose structure is known."""

import numpy as np
import pytest

from posterior_skills.approximation.neural.gaps import find_placeholders, fit_gap_patterns, fit_imputer
from posterior_skills.approximation.neural.layout import find_layout


@pytest.mark.parametrize("values", [[-9999.0], [1e30], [float(np.finfo(np.float32).max)]])
@pytest.mark.parametrize("share", [0.01, 0.55])
def test_values_that_repeat_far_from_the_rest_are_missing(values, share, rng):
    x, failed = rng.normal(size=(2000, 3)), rng.random((2000, 3)) < share
    x[failed] = rng.choice(values, failed.sum())
    np.testing.assert_array_equal(np.isnan(find_placeholders(x)(x)), failed)


def test_a_negative_placeholder_is_found_among_outputs_over_twenty_decades(rng):
    x = 10 ** rng.uniform(-5, 15, (2000, 2))
    x[::7, 0] = -9999
    assert find_placeholders(x).values.tolist() == [-9999]


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: rng.poisson(2, (2000, 4)),
        lambda rng: rng.integers(0, 2, (2000, 4)),
        lambda rng: rng.normal(size=(2000, 4)).clip(-1, None),
        lambda rng: rng.standard_cauchy((2000, 4)),
    ],
    ids=["counts", "yes or no", "censored", "heavy tails"],
)
def test_ordinary_values_are_not_placeholders(make, rng):
    assert not len(find_placeholders(make(rng).astype(float)).values)


def test_a_gap_is_filled_from_the_columns_that_go_with_it(rng):
    columns = (rng.normal(size=2000) + 0.1 * rng.normal(size=(10, 2000))).astype(np.float32)
    gaps = rng.random(columns.shape) < 0.2
    with_gaps = np.where(gaps, np.nan, columns)
    filled = fit_imputer(with_gaps)(with_gaps)
    np.testing.assert_array_equal(filled[~gaps], columns[~gaps])
    assert (filled - columns)[gaps].std() < 0.2


def test_only_gaps_like_those_of_the_simulations_are_covered(rng):
    x = rng.normal(size=(1000, 3))
    x[np.arange(600), rng.integers(0, 2, 600)] = np.nan
    gaps = np.array([[0, 0, 0], [1, 0, 0], [0, 0, 1], [1, 1, 0]], bool)
    assert [fit_gap_patterns(x).cover(row) for row in gaps] == [True, True, False, False]


def test_rows_that_fail_whole_do_not_cover_a_single_gap_but_random_gaps_do(rng):
    x, gaps = rng.normal(size=(1000, 20)), np.arange(20) < 3
    assert not fit_gap_patterns(np.where(rng.random((1000, 1)) < 0.3, np.nan, x)).cover(gaps)
    assert fit_gap_patterns(np.where(rng.random(x.shape) < 0.2, np.nan, x)).cover(gaps)


def test_a_placeholder_of_one_column_is_a_real_value_in_others(rng):
    flux = np.where(rng.random(2000) < 0.05, 0, rng.normal(105, 1, 2000))
    x = np.column_stack([flux, rng.integers(0, 2, 2000), rng.poisson(1, 2000)])
    np.testing.assert_array_equal(np.isnan(find_placeholders(x)(x)), (x == 0) & [True, False, False])


def test_codes_for_too_high_and_too_low_stay_apart(rng):
    values = rng.uniform(-1.5, 1.5, (2000, 1))
    x = np.where(np.abs(values) > 1, 99 * np.sign(values), values)
    np.testing.assert_allclose(
        find_placeholders(x)(np.array([[-99], [0.3], [99]]))[:, 0], [-2, 0.3, 2], atol=0.02
    )


def times_and_choices(rng):
    theta = rng.uniform(0.5, 2, (1500, 1))
    return theta, np.stack([rng.exponential(theta, (1500, 30)), rng.random((1500, 30)) < theta / 3], axis=1)


@pytest.mark.parametrize("order", ["blocks", "interleaved", "shaped"])
def test_trials_of_two_numbers_are_found_however_they_are_flattened(order, rng):
    theta, trials = times_and_choices(rng)
    x = (trials if order == "blocks" else trials.mT).reshape(1500, -1)
    layout = find_layout(theta.T, x, (30, 2) if order == "shaped" else (60,))
    assert layout.exchangeable
    np.testing.assert_array_equal(x[:, layout.index], trials)


def test_zeros_that_pad_trials_are_gaps_but_zero_counts_are_not(rng):
    theta, trials = times_and_choices(rng)
    padding = np.arange(30) >= rng.integers(10, 31, (1500, 1))
    padded = np.where(padding, 0, trials[:, 0])
    np.testing.assert_array_equal(np.isnan(find_layout(theta.T, padded, (30,)).unpadded(padded)), padding)
    counts = rng.poisson(theta, (1500, 30)).astype(float)
    assert not np.isnan(find_layout(theta.T, counts, (30,)).unpadded(counts)).any()


def test_a_flat_image_is_given_its_rows_back_but_a_cycle_is_not(rng):
    theta = rng.uniform(2, 10, (1500, 2))
    across, down = (
        np.exp(-0.5 * ((np.arange(side) - theta[:, [axis]]) / 1.5) ** 2) for axis, side in enumerate((20, 12))
    )
    images = (down[:, :, None] * across[:, None]).reshape(1500, -1) + rng.normal(0, 0.1, (1500, 240))
    assert find_layout(theta.T, images, (240,)).index.shape == (1, 12, 20)
    cycles = np.sin(2 * np.pi * np.arange(240) / 20 + theta[:, :1]) + rng.normal(0, 0.1, (1500, 240))
    assert find_layout(theta.T, cycles, (240,)).index.shape == (1, 240)
