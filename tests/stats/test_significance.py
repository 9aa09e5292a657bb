import numpy as np
import pytest
from scipy import special, stats

from posterior_skills.stats.significance import (
    log_p_of_chi_square,
    log_p_of_sigma,
    pooled_sigma,
    sigma_of_log_p,
)


@pytest.mark.parametrize("sigma", [1e-3, 1, 8, 34.9, 35.1, 1e4])
def test_sigma_and_probability_agree_with_scipy_and_invert(sigma):
    assert log_p_of_sigma(sigma) == pytest.approx(np.log(2) + special.log_ndtr(-sigma), rel=1e-10)
    assert sigma_of_log_p(log_p_of_sigma(sigma)) == pytest.approx(sigma, rel=1e-9)


@pytest.mark.parametrize("degrees", [1, 2, 5, 100, 501])
def test_the_tail_of_chi_square_agrees_with_scipy(degrees):
    for value in (0.1, degrees, degrees + 300):
        assert log_p_of_chi_square(value, degrees) == pytest.approx(
            stats.chi2.logsf(value, degrees), abs=1e-9
        )


def test_tests_are_pooled_by_fishers_method():
    pooled = stats.combine_pvalues(2 * stats.norm.sf([1.0, 2.0, 2.5])).pvalue
    assert pooled_sigma([1.0, 2.0, 2.5]) == pytest.approx(stats.norm.isf(pooled / 2))
