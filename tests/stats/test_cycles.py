import numpy as np
import pytest

from posterior_skills.stats.cycles import fit_profile, likeliest_period, profile_at, tracked_phases

PHASES = np.arange(1200) / 97.5


def wave(phases):
    return 5 * np.sin(2 * np.pi * phases) + 2 * np.cos(6 * np.pi * phases)


def test_a_profile_is_fitted_to_a_cycle_and_not_to_noise_or_a_walk():
    noise = np.random.default_rng(0).normal(size=(1200, 3))
    values = np.column_stack([wave(PHASES) + noise[:, 0], noise[:, 1], noise[:, 2].cumsum()])
    values -= values.mean(axis=0)
    fit = fit_profile(PHASES, values, 48)
    assert fit.is_cyclic.tolist() == [True, False, False]
    assert profile_at(PHASES, fit.coefficients)[:, 0] == pytest.approx(wave(PHASES), abs=0.4)
    assert fit.residuals[:, 0].std() == pytest.approx(1, abs=0.08)
    assert likeliest_period(values[:, :2]) == pytest.approx(97.5, rel=0.002)


def test_a_phase_is_followed_across_a_jump():
    coefficients = np.array([[0.0], [0], [5], [0], [0], [2], [0]])
    true = PHASES + np.where(np.arange(1200) < 600, 0.3, 0.8)
    values = wave(true)[:, None] + np.random.default_rng(0).normal(size=(1200, 1))
    errors = (tracked_phases(values, PHASES, coefficients, 25, 4) - true + 0.5) % 1 - 0.5
    assert np.abs(np.delete(errors, np.r_[:50, 600:700])).max() < 0.02
