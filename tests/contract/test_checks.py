import math

import pytest

from posterior_skills.contract.checks import close, equal
from posterior_skills.contract.comparison import Tolerance, agrees


@pytest.mark.parametrize(
    ("claimed", "found", "status"),
    [
        ([1.0, None], [1 + 1e-10, math.nan], "passed"),
        ([math.inf], [math.inf], "passed"),
        ([], [], "passed"),
        ([1.0], [1 + 1e-8], "failed"),
        ([None], [1.0], "failed"),
        ([1.0], [math.inf], "failed"),
        ([1.0], [1.0, 1.0], "failed"),
        (["1"], [1.0], "failed"),
    ],
)
def test_close_allows_rounding_and_nothing_else(claimed, found, status):
    assert close("x", claimed, found).status == status


def test_true_is_not_one():
    assert (equal("x", 1, 1.0).status, equal("x", True, 1).status) == ("passed", "failed")


@pytest.mark.parametrize(
    ("tolerance", "place"),
    [
        (Tolerance(), "result.rough"),
        (Tolerance(by_field={"rough": 0.1}), "result.message"),
        (Tolerance(by_field={"rough": 0.1}, figures_in_messages=False), "result.machine"),
        (Tolerance(by_field={"rough": 0.1}, figures_in_messages=False, ignored=["machine"]), ""),
    ],
)
def test_each_allowance_excuses_only_its_own_difference(tolerance, place):
    claimed = {"rough": 0.55, "message": "Only 3 rows.", "machine": "a"}
    found = {"rough": 0.5, "message": "Only 4 rows.", "machine": "b"}
    check = agrees("result", claimed, found, tolerance, "recomputed")
    assert (check.status, check.place) == ("failed" if place else "passed", place)
