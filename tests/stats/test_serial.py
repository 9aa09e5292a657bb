import numpy as np
import pytest
from scipy import signal, stats

from posterior_skills.stats.serial import batch_lengths, dependent_columns, mean_variance, student_neg_log_p


def autoregression(count, rho, columns):
    noise = np.random.default_rng(0).normal(size=(count, columns))
    return signal.lfilter([np.sqrt(1 - rho**2)], [1, -rho], noise, axis=0)


def test_the_student_bound_is_valid_and_tight_in_the_tail():
    t, degrees = np.array([[0.0], [1], [5], [30]]), np.array([0.5, 3, 20, 400])
    exact, bound = -stats.t.logsf(t, degrees), student_neg_log_p(t, degrees)
    assert (bound <= exact).all()
    assert (bound[2:] > exact[2:] - 0.05).all()


@pytest.mark.parametrize("rho", [0, 0.5, 0.9])
@pytest.mark.parametrize("window", [25, 1000])
def test_the_variance_of_a_mean_is_near_the_truth_and_errs_upwards(rho, window):
    found = mean_variance(autoregression(4000, rho, 200), window, batch_lengths(4000), np.zeros(200))
    lags = np.arange(1, window)
    assert 0.95 < np.median(found.window) / (1 + 2 * ((1 - lags / window) * rho**lags).sum()) < 1.5
    assert 0.95 < np.median(found.whole) / ((1 + rho) / (1 - rho)) < 1.5


def test_a_random_walk_has_hardly_any_degrees_of_freedom():
    walks = autoregression(1000, 0, 200).cumsum(axis=0)
    assert np.median(mean_variance(walks, 1000, batch_lengths(1000), np.zeros(200)).degrees) < 1


def test_dependence_is_found_in_level_spread_and_gaps_and_not_in_sparse_counts():
    rng, slow = np.random.default_rng(1), autoregression(1000, 0.95, 2)
    noise = rng.normal(size=1000)
    columns = [
        autoregression(1000, 0.3, 1)[:, 0],
        np.exp(slow[:, 0]) * noise,
        np.where(slow[:, 1] > 1, np.nan, noise),
    ]
    assert dependent_columns(np.column_stack(columns)).all()
    tables = (rng.poisson(np.geomspace(0.002, 5, 30), size=(500, 30)).astype(float) for _ in range(100))
    assert sum(dependent_columns(table).any() for table in tables) <= 5
