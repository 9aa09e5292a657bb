"""The two-sample statistics, on draws whose difference is known."""

import numpy as np
import pytest

from posterior_skills.approximation.diagnostics.two_sample import c2st, mmd_squared


def test_a_difference_in_correlation_alone_is_found(rng):
    first = rng.multivariate_normal([0, 0], [[1, 0.95], [0.95, 1]], 1500)
    assert c2st(first, rng.normal(size=(1500, 2)), rng) > 0.72


def test_copies_of_draws_are_not_mistaken_for_a_difference(rng):
    copies = rng.permutation(rng.normal(size=(100, 5)).repeat(15, axis=0))
    assert c2st(copies, rng.normal(size=(1500, 5)), rng) < 0.6  # With copies across folds it is over 0.9.


def test_mmd_matches_the_closed_form_for_two_normals(rng):
    first, second = rng.normal(size=(1500, 1)), rng.normal(2, 1, (1500, 1))
    pooled = np.append(first, second)
    length = np.median((pooled[::3, None] - pooled[1::3]) ** 2)
    exact = 2 * (length / (length + 2)) ** 0.5 * (1 - np.exp(-2 / (length + 2)))
    assert mmd_squared(first, second, rng) == pytest.approx(exact, rel=0.14)
    assert abs(mmd_squared(first, second - 2, rng)) < 0.004
