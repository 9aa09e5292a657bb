"""A result against a file of its own run."""

import pytest

from posterior_skills.contract.receipts import Run
from posterior_skills.presentation.agreement import check_result_against


@pytest.mark.parametrize(
    ("listed", "count", "status"), [("a.csv", 3, "passed"), ("a.csv", 4, "failed"), ("b.csv", 3, "failed")]
)
def test_the_file_must_be_listed_and_imply_the_result(listed, count, status, tmp_path):
    run = Run(tmp_path, "any", "0", {}, {}, {tmp_path / listed: ""}, {"count": count, "other": 1}, ())
    assert check_result_against(run, "counts", "a.csv", lambda path: {"count": 3}).status == status
