import numpy as np
from scipy import stats

from posterior_skills.composition.join.noise import stratified_noise
from posterior_skills.stats.distances import ks_from_uniform


def test_stratified_numbers_are_given_only_if_they_are_normal(rng):
    """Four axes are about as many as these cells can carry, so most attempts fail."""
    nodes = np.linspace(-4, 4, 81)
    shares = stats.norm.pdf(nodes) / stats.norm.pdf(nodes).sum()
    attempts = [stratified_noise(width, [nodes[:, None]], shares, rng) for width in (1, *[4] * 10)]
    given = [noise for noise in attempts if noise is not None]
    assert 0 < len(given) < len(attempts)
    for column in np.hstack(given).T:
        assert ks_from_uniform(stats.norm.cdf(column), shares) < 0.044
