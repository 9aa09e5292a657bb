import numpy as np
import pytest

from posterior_skills.validation.harness.normality import worst_departure


@pytest.mark.parametrize("count", [1, 3, 80])
@pytest.mark.parametrize(
    "factor", [[[1e-9, 0], [5e8, 1e9]], [[1, 0], [2, 0]], [[0, 0], [0, 3]], [[0, 0], [0, 0]]]
)
def test_honest_draws_fit_their_density_even_a_singular_one(count, factor):
    rng, factor, mean = np.random.default_rng(count), np.array(factor, float), np.array([1.0, -2.0])
    for _ in range(30):
        draws = mean + rng.standard_normal((count, 2)) @ factor.T
        _, size, limit = worst_departure(draws, mean, factor @ factor.T)
        assert size <= limit
    _, size, limit = worst_departure(draws + np.array([30, 0]), mean, factor @ factor.T)
    assert size > limit
