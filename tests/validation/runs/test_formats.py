import numpy as np
import pytest

from posterior_skills.contract.comparison import Tolerance
from posterior_skills.validation.runs.formats import file_difference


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
