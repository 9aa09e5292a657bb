"""What is no covariance, or the moments of no log-normal, is refused; rounding is mended."""

import numpy as np
import pytest

from posterior_skills import SkillError
from posterior_skills.stats.covariance import check_covariance
from posterior_skills.stats.lognormal import Moments, exponentiate, take_logarithm

NAMES, BOTH = ["a", "b", "c"], np.array([0, 1])


@pytest.mark.parametrize(
    "cov",
    [
        [[-1, 0], [0, 1]],
        [[1, 2], [2, 1]],
        [[1, 0.5], [0, 1]],
        [[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]],
    ],
    ids=["negative", "correlation over 1", "asymmetric", "contradictory"],
)
def test_what_is_no_covariance_is_refused(cov):
    with pytest.raises(SkillError) as raised:
        check_covariance(np.array(cov, dtype=float), NAMES)
    assert raised.value.code == "invalid_covariance"


def test_rounding_is_mended_and_measured():
    checked = check_covariance(np.array([[1, 0.500001], [0.5, 1]]), NAMES)
    assert (checked.cov[0, 1], checked.repair) == (checked.cov[1, 0], pytest.approx(1e-6))


def test_taking_logarithms_undoes_exponentiating_where_it_can():
    normal = Moments(np.array([0.5, -1.0]), np.array([[1.0, -0.3], [-0.3, 0.5]]))
    found = take_logarithm(exponentiate(normal, BOTH, NAMES), BOTH, NAMES)
    assert (found.mean, found.cov) == (pytest.approx(normal.mean), pytest.approx(normal.cov))
    with pytest.raises(SkillError) as raised:
        take_logarithm(Moments(np.ones(2), np.array([[1, -0.9], [-0.9, 1]])), BOTH, NAMES)
    assert raised.value.code == "infeasible_moments"
