"""Rows that cannot be used count against the verdict, and rows that are no draws are refused."""

import numpy as np
import pandas as pd
import pytest

from posterior_skills import load_posterior
from posterior_skills.errors import InputError


@pytest.fixture
def x():
    return np.random.default_rng(0).standard_normal(4000)


def reasons(source):
    return [reason.code for reason in load_posterior(source).provenance.trust.reasons]


@pytest.mark.parametrize(("above", "expected"), [(0, ["many_missing"]), (2.5, [])])
def test_rows_without_a_density(x, above, expected):
    assert reasons({"x": x, "log_prob": np.where(x > above, np.nan, -(x**2) / 2)}) == expected


@pytest.mark.parametrize(("places", "expected"), [(3, ["precision_lost"]), (8, [])])
def test_weights_that_were_rounded_to_zero(x, places, expected):
    weights = np.exp(-4 * x**2)
    assert reasons({"x": 3 * x, "weight": (weights / weights.sum()).round(places)}) == expected


def test_a_grid_with_all_its_weight_on_one_node_is_too_coarse():
    nodes = np.linspace(-5, 5, 11)
    assert reasons({"x": nodes, "post": -(((nodes - 0.2) / 0.01) ** 2) / 2}) == ["coarse_grid"]


@pytest.mark.parametrize("statistics", [["sum"], ["mean", "std"], ["count", "mean", "std", "min", "max"]])
def test_statistics_without_a_label_are_refused(x, statistics):
    frame = pd.DataFrame({"a": 50 + x, "b": x[::-1]})
    with pytest.raises(InputError, match="of the rows above it"):
        load_posterior(pd.concat([frame, frame.agg(statistics)], ignore_index=True))


def test_a_last_draw_may_be_far_out(x):
    assert len(load_posterior({"a": np.append(x, 300)}).samples) == 4001
