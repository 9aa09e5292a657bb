"""Names select as they do in every operation."""

import numpy as np
import pytest

from posterior_skills import AxisSpec, SkillError, adapt_posterior

NAMES = ["cosmo--h0", "a--tau", "b--tau", "theta[0]", "theta[1]", "Z[1, 1]", "sigma_8"]
GAUSSIAN = {
    "kind": "gaussian",
    "axes": [{"name": name} for name in NAMES],
    "mean": list(range(7)),
    "cov": np.eye(7),
}
UNNAMED = np.random.default_rng(0).normal([10, 20], 0.1, (500, 2))


def means(posterior):
    return list(zip(posterior.names, np.round(posterior.mean), strict=True))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"to": ["Z[1,1]", "h0"]}, {"Z[1,1]": 5, "h0": 0}),
        ({"to": "theta"}, {"theta[0]": 3, "theta[1]": 4}),
        ({"to": [AxisSpec("*tau")]}, {"a--tau": 1, "b--tau": 2}),
        ({"to": "sigma"}, {"sigma_8": 6}),
        (
            {"parameters": ["Z[1,1]", "H0", "th*"]},
            {"Z[1, 1]": 5, "cosmo--h0": 0, "theta[0]": 3, "theta[1]": 4},
        ),
        ({"rename": {"h0": "h"}, "parameters": "h"}, {"h": 0}),
        ({"rename": ["h0=h"], "parameters": "h0"}, {"h": 0}),
        ({"rename": {"theta": "beta"}, "to": "beta"}, {"beta[0]": 3, "beta[1]": 4}),
        ({"rename": {"*--tau": "tau_*"}, "to": ["tau_b", "tau_a"]}, {"tau_b": 2, "tau_a": 1}),
        ({"rename": {"a--tau": "b--tau", "b--tau": "a--tau"}, "to": "a--tau"}, {"a--tau": 2}),
        ({"parameters": "b--tau", "to": "tau"}, {"tau": 2}),
    ],
)
def test_names_find_their_axes(options, expected):
    adapted = adapt_posterior(GAUSSIAN, **options)
    assert (means(adapted), adapted.warnings) == (list(expected.items()), ())


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"to": "H0"}, "missing_axis"),
        ({"rename": {"H0": "h"}}, "missing_axis"),
        ({"source": [AxisSpec("H0", "km")]}, "missing_axis"),
        ({"parameters": "w"}, "missing_parameter"),
        ({"to": "tau"}, "ambiguous_parameter"),
        ({"to": ["h0", "cosmo--h0"]}, "duplicate_axis"),
        ({"to": ["theta", "theta[0]"]}, "duplicate_axis"),
        ({"rename": {"theta*": "beta"}}, "duplicate_axis"),
        ({"rename": {"theta*": "*b*"}}, "invalid_request"),
        ({"rename": ["h0=a", "cosmo--h0=b"]}, "invalid_request"),
        ({"to": [AxisSpec("theta", label="x")]}, "invalid_axis"),
        ({"to": []}, "invalid_axis"),
        ({"to": 3}, "wrong_type"),
        ({}, "invalid_request"),
    ],
)
def test_names_that_are_unclear_are_refused(options, code):
    with pytest.raises(SkillError) as refusal:
        adapt_posterior(GAUSSIAN, **options)
    assert refusal.value.code == code


def test_each_element_of_a_vector_gets_the_unit_and_space():
    adapted = adapt_posterior(
        GAUSSIAN,
        [AxisSpec("theta", "m", "log10")],
        source=[AxisSpec("theta", "km", "log10")],
        convert_units=True,
    )
    assert adapted.axes == (AxisSpec("theta[0]", "m", "log10"), AxisSpec("theta[1]", "m", "log10"))
    assert np.allclose(adapted.mean, [6, 7])


def test_a_short_name_in_the_target_is_recorded_as_a_renaming():
    receipt = adapt_posterior(GAUSSIAN, "h0").provenance.receipts[-1]
    assert (receipt["renamed"], receipt["dropped_axes"]) == ({"cosmo--h0": "h0"}, NAMES[1:])


@pytest.mark.parametrize(
    ("options", "expected", "is_by_position"),
    [
        ({"to": ["b", "a"]}, {"b": 10, "a": 20}, True),
        ({"to": ["theta_0", "theta_1"]}, {"theta_0": 10, "theta_1": 20}, True),
        ({"source": ["a", "b"], "to": ["b", "a"]}, {"b": 20, "a": 10}, True),
        ({"source": ["a", "b"], "parameters": "b"}, {"b": 20}, True),
        ({"to": ["x1", "x0"]}, {"x1": 20, "x0": 10}, False),
        ({"rename": {"x1": "a", "x0": "b"}, "source": ["a", "b"]}, {"b": 10, "a": 20}, False),
    ],
)
def test_axes_without_names_match_by_position(options, expected, is_by_position):
    adapted = adapt_posterior(UNNAMED, **options)
    assert means(adapted) == list(expected.items())
    assert [each.code for each in adapted.notices] == (["matched_by_position"] if is_by_position else [])


@pytest.mark.parametrize(
    ("posterior", "to"), [(UNNAMED, ["a"]), (UNNAMED, ["x0", "b"]), ({"a": [1, 2], "b": [3, 5]}, ["c", "d"])]
)
def test_nothing_else_matches_by_position(posterior, to):
    with pytest.raises(KeyError, match="no axis"):
        adapt_posterior(posterior, to)
