"""Selecting axes by name, and matching the axes of two posteriors."""

import pytest

from posterior_skills import SkillError
from posterior_skills.posterior.names import AxisLookup, match_axes, select_axes, single_axes

KEYS = [
    "theta[0]",
    "theta[1]",
    "theta_raw",
    "Z[1, 1]",
    "Z[1, 2]",
    "Z[2, 1]",
    "sfh--tau",
    "dust--tau",
    "dust--Av",
    "[Fe/H]",
]


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ("theta", ["theta[0]", "theta[1]"]),
        ("theta*", ["theta[0]", "theta[1]", "theta_raw"]),
        (["Z[1,1]", "Z.2.1"], ["Z[1, 1]", "Z[2, 1]"]),
        ("Z[1,*]", ["Z[1, 1]", "Z[1, 2]"]),
        (["av", "sfh--tau", "Av"], ["dust--Av", "sfh--tau"]),
        ("dust--*", ["dust--tau", "dust--Av"]),
        ("[Fe/*", ["[Fe/H]"]),
    ],
)
def test_a_name_selects(wanted, expected):
    assert [KEYS[index] for index in select_axes(wanted, KEYS)] == expected


@pytest.mark.parametrize(
    ("wanted", "code"),
    [
        ("tau", "ambiguous_parameter"),
        ("thet", "missing_parameter"),
        ("q*", "missing_parameter"),
        ([0], "wrong_type"),
    ],
)
def test_a_name_that_fits_no_axis_or_several_is_refused(wanted, code):
    with pytest.raises(SkillError) as raised:
        select_axes(wanted, KEYS)
    assert raised.value.code == code


def test_an_exact_name_wins():
    assert select_axes("theta", ["theta_1", "theta"]) == [1]
    assert select_axes(["H0", "h0"], ["h0", "H0"]) == [1, 0]
    assert AxisLookup(["h0"], ignore_case=False).find("H0") == []


def test_one_axis_cannot_be_a_vector():
    assert single_axes(["Z[2,1]"], KEYS) == [5]
    with pytest.raises(SkillError, match="one is needed"):
        single_axes(["Z"], KEYS)


def test_unnamed_axes_answer_to_any_numbering_from_zero():
    assert select_axes("theta_1", ["x0", "x1"]) == [1]
    assert AxisLookup(["x1", "x2"]).find("theta_1") == []


@pytest.mark.parametrize(
    ("first", "second", "pairs", "by_position"),
    [
        (["a", "b", "c"], ["c", "a"], [(0, 1), (2, 0)], False),
        (["cosmo--w", "Z[1,1]"], ["Z[1, 1]", "w"], [(0, 1), (1, 0)], False),
        (["sfh--tau"], ["dust--tau"], [], False),
        (["sfh--tau", "dust--tau"], ["tau"], [], False),
        (["h0"], ["H0"], [], False),
        (["x0", "x1"], ["x1", "x0"], [(0, 1), (1, 0)], False),
        (["x0", "x1", "x2"], ["theta_0", "theta_1"], [(0, 0), (1, 1)], True),
        (["param1", "param2"], ["mass", "age"], [(0, 0), (1, 1)], True),
        (["x0", "x1"], ["mass", "age", "size"], [], False),
        (["x0", "x1"], ["x1", "x2"], [(0, 0), (1, 1)], True),
        (["mu", "t[0]", "t[1]"], ["t[1]", "t[2]", "mu"], [(0, 2), (1, 0), (2, 1)], True),
        (["Z[1,1]", "Z[2,1]"], ["Z[0, 0]", "Z[1, 0]"], [(0, 0), (1, 1)], True),
        (["t[1]", "t[2]"], ["t[2]", "t[3]"], [(1, 0)], False),
        (["x1", "x2"], ["mass", "age"], [], False),
    ],
)
def test_axes_match_by_name_or_else_by_position(first, second, pairs, by_position):
    match = match_axes(first, second)
    assert list(zip(match.first, match.second, strict=True)) == pairs
    assert [notice.code for notice in match.notices] == (["matched_by_position"] if by_position else [])
