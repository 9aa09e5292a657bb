"""Principal components and close pairs against exhaustive calculations."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from posterior_skills.stats.close_pairs import close_pairs
from posterior_skills.stats.principal import noise_edges, principal_components


@pytest.mark.parametrize("size", [50, 900])
def test_the_leading_components_are_those_of_a_full_decomposition(size):
    rng = np.random.default_rng(0)
    variables = rng.normal(size=(size, 3)) * [3, 2, 1] @ rng.normal(size=(3, 400)) + rng.normal(
        size=(size, 400)
    )
    left, singular_values, _ = np.linalg.svd(variables, full_matrices=False)
    directions, variances = principal_components(variables, 3)
    np.testing.assert_allclose(variances, singular_values[:3] ** 2 / 400, rtol=1e-3)
    np.testing.assert_allclose(np.abs(directions @ left[:, :3]), np.eye(3), atol=0.01)


def test_white_noise_lies_between_the_edges():
    variances = principal_components(np.random.default_rng(0).normal(size=(200, 1000)), 200).variances
    np.testing.assert_allclose([variances.min(), variances.max()], noise_edges(200, 1000), rtol=0.1)


def test_close_pairs_are_nearly_the_closest_of_all():
    points = np.random.default_rng(0).random((3, 2000))
    first, second = close_pairs(points, 200)
    distances = np.linalg.norm(points[:, first] - points[:, second], axis=0)
    assert (np.diff(distances) > -1e-9).all()
    assert distances[-1] < 1.15 * np.sort(pdist(points.T))[199]
