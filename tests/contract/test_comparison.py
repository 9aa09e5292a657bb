import numpy as np
import pytest

from posterior_skills.contract.comparison import Tolerance, document_difference
from posterior_skills.validation.harness.normality import worst_departure
from posterior_skills.validation.runs.formats import file_difference


@pytest.mark.parametrize(
    ("claimed", "found", "same"),
    [
        ([2.02e-9, 1e14], [2e-9, 1e14], False),
        ([3e-17, 3.0], [-1e-16, 3.0], True),
        ([[1.01e-30, 0.5], [0.5, 1e30]], [[1e-30, 0.5], [0.5, 1e30]], False),
        ([[1e20, 3.0], [3.0, 1e20]], [[1e20, -2.0], [-2.0, 1e20]], True),
        ([[1.01e-20, 1.0]] * 60, [[1e-20, 1.0]] * 60, False),
        ({"ess_bulk": [1000.01]}, {"ess_bulk": [1000.0]}, True),
        ({"mass": [1000.01]}, {"mass": [1000.0]}, False),
        ({"environment": {"blas": "a"}}, {"environment": {"blas": "b"}}, True),
        ({"hdi": {"environment": [1.0]}}, {"hdi": {"environment": [2.0]}}, False),
        ({"delay_seconds": [1.0]}, {"delay_seconds": [2.0]}, False),
        ([True], [1], False),
        ([True], [1.0], False),
        (["1.0"], [1.0], False),
        ([1.0, None], [1.0, 2.0], False),
        ({"a": 1, "b": 2}, {"a": 1}, False),
        ("old place/a.txt has 3 rows", "/new/a.txt has 3 rows", True),
        ("old place/a.txt has 4 rows", "/new/a.txt has 3 rows", False),
    ],
)
def test_rounding_is_allowed_and_nothing_else(claimed, found, same):
    assert (document_difference(claimed, found, Tolerance(folders=["/new/"])) is None) == same


@pytest.mark.parametrize(
    ("row", "same"),
    [
        ('"a,b",0.1234568,1000.02,1500\n', True),
        ('"a,b",0.1234569,1000.0,1500\n', False),
        ('"a,b",0.1234567,1000.0,1501\n', False),
        ('"a,c",0.1234567,1000.0,1500\n', False),
        ('"a,b",0.1234567,1000.0,1500\n\n1\n', False),
        ("", False),
    ],
)
def test_each_column_of_a_table_has_its_own_tolerance(tmp_path, row, same):
    claimed, found = tmp_path / "claimed.csv", tmp_path / "found.csv"
    claimed.write_text(f"name,x,ess,rows\n{row}")
    found.write_text('name,x,ess,rows\n"a,b",0.1234567,1000.0,1500\n')
    assert (file_difference(claimed, found, Tolerance()) is None) == same


def test_an_archive_that_unpacks_to_far_more_is_not_opened(tmp_path):
    np.savez_compressed(tmp_path / "claimed.npz", a=np.zeros(10**6))
    np.savez(tmp_path / "found.npz", a=np.zeros(10))
    assert "bytes" in file_difference(tmp_path / "claimed.npz", tmp_path / "found.npz", Tolerance()).where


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
