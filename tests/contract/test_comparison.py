import pytest

from posterior_skills.contract.comparison import Tolerance, document_difference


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
