"""Screening, scaling and the choice of networks, on columns whose structure is known."""

import numpy as np
import pytest

from posterior_skills.approximation.neural.architectures import suitable_architectures
from posterior_skills.approximation.neural.features import fit_features
from posterior_skills.approximation.neural.scaling import fit_scaling
from posterior_skills.approximation.neural.screening import are_repeated_trials, informative_columns


def test_screening_keeps_columns_that_inform_only_jointly(rng):
    theta, noise = rng.uniform(-1, 1, (2, 4000)), rng.normal(size=(16, 4000))
    correlated = theta[1] * noise[1] + np.sqrt(1 - theta[1] ** 2) * noise[2]
    informative = [theta[0] + noise[0], noise[0], noise[1], correlated, np.exp(theta[1]) * noise[3]]
    kept = informative_columns(theta, np.vstack([*informative, noise[4:] ** 3]))
    assert kept[:5].all()
    assert kept[5:].sum() <= 2  # A false alarm on a product keeps both of its columns.


def test_screening_keeps_all_of_a_spectrum_whose_pixels_each_say_little(rng):
    theta = rng.random((1, 1500))
    spectra = 2 * np.exp(-0.5 * ((np.linspace(0, 1, 600)[:, None] - theta**3) / 0.002) ** 2)
    assert informative_columns(theta, spectra + rng.normal(size=spectra.shape)).all()


def test_a_few_clear_columns_are_still_found_among_many(rng):
    theta, x = rng.random((1, 1500)), rng.normal(size=(600, 1500))
    x[:3] += 5 * theta
    assert informative_columns(theta, x).sum() < 10


def test_repeated_trials_are_told_from_columns_that_only_share_margins(rng):
    theta = rng.normal(size=(3, 3000))
    assert are_repeated_trials(theta, theta[0] + np.exp(theta[1]) * rng.standard_cauchy((5, 3000)))
    assert not are_repeated_trials(theta, theta + rng.normal(size=(3, 3000)))


def test_a_few_huge_counts_do_not_flatten_the_rest(rng):
    counts = rng.poisson(20, (2000, 1)).astype(float)
    counts[:3] = 1e9
    scaling = fit_scaling(counts, np.array([0]))
    assert scaling(counts)[0, 3:].std() > 0.25
    assert scaling.grid_step.tolist() == [1]


@pytest.mark.parametrize(
    ("columns", "slope_spread", "expected"),
    [
        (2, 1, {"posterior", "joint_likelihood", "column_likelihood"}),
        (
            40,
            0,
            {"statistics_posterior", "statistics_likelihood", "trial_likelihood", "histogram_likelihood"},
        ),
        (130, 1, {"statistics_posterior", "statistics_likelihood"}),
    ],
)
def test_the_networks_suit_the_width_and_structure_of_x(columns, slope_spread, expected, rng):
    theta = rng.normal(size=(1, 1000))
    x = theta.T * (1 + slope_spread * np.linspace(0, 3, columns)) + rng.normal(size=(1000, columns))
    features, _ = fit_features(theta.astype(np.float32), x, (columns,))
    names = {found.name for found in suitable_architectures(features, theta, x)}
    assert names - {"spectral_likelihood"} == expected  # That one follows a choice among the statistics.
