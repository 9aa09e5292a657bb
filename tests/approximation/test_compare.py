"""`compare`, on pairs of posteriors whose difference is known."""

from pathlib import Path

import numpy as np
import pytest

from posterior_skills.approximation.api.compare import COMPARE
from posterior_skills.approximation.two_sample import c2st, mmd_squared
from posterior_skills.contract.receipts import read_receipt
from posterior_skills.contract.selftest import call, refuses


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def gaussian(axes, mean, cov):
    return {"schema_version": 1, "kind": "gaussian", "axes": axes, "mean": mean, "cov": cov}


def sampled(axes, samples, **more):
    return {"schema_version": 1, "kind": "samples", "axes": axes, "samples": samples, **more}


A, B, C = ({"name": name} for name in "abc")


def test_axes_are_matched_by_name_and_the_accuracy_is_the_best_possible(rng):
    draws = rng.normal(size=(2000, 3)) + np.array([5, 9, 1])
    result = call(COMPARE, first=gaussian([A, B], [0, 5], np.eye(2)), second=sampled([B, C, A], draws))
    assert result["c2st"] == pytest.approx(0.6915, abs=0.03)  # Φ(1/2)
    assert [axis["shift"] for axis in result["axes"]] == pytest.approx([1, 0], abs=0.08)
    assert [axis["ks_distance"] for axis in result["axes"]] == pytest.approx([0.383, 0], abs=0.04)
    assert (result["distinguishable"], result["unmatched_axes"]) == (True, ["c"])


def test_a_difference_in_correlation_alone_is_found(rng):
    first = rng.multivariate_normal([0, 0], [[1, 0.95], [0.95, 1]], 1500)
    assert c2st(first, rng.normal(size=(1500, 2)), rng) > 0.72


def test_copies_of_draws_are_not_mistaken_for_a_difference(rng):
    copies = rng.permutation(rng.normal(size=(100, 5)).repeat(15, axis=0))
    assert c2st(copies, rng.normal(size=(1500, 5)), rng) < 0.56


def test_weights_and_angles_count(rng):
    wide, angle = 2 * rng.normal(size=3000), {"name": "b", "period": 360}
    turns = rng.normal(0, 10, 3000) % 360
    weighted = sampled([A, angle], np.column_stack([wide, turns]), weights=np.exp(-3 / 8 * wide**2))
    exact = sampled([A, angle], rng.normal(size=(1500, 2)) * [1, 10])
    result = call(COMPARE, first=exact, second=weighted)
    assert not result["distinguishable"]
    assert [axis["std_ratio"] for axis in result["axes"]] == pytest.approx([1, 1], abs=0.07)


def test_mmd_matches_the_closed_form_for_two_normals(rng):
    first, second = rng.normal(size=(1500, 1)), rng.normal(2, 1, (1500, 1))
    pooled = np.append(first, second)
    length = np.median((pooled - rng.permutation(pooled)) ** 2)
    exact = 2 * (length / (length + 2)) ** 0.5 * (1 - np.exp(-2 / (length + 2)))
    assert mmd_squared(first, second, rng) == pytest.approx(exact, rel=0.12)
    assert abs(mmd_squared(first, second - 2, rng)) < 0.003


def test_bare_draws_against_themselves_and_the_runs_checks(cli, rng):
    np.save("draws.npy", rng.normal(size=(500, 2)))
    assert cli("compare", "draws.npy", "draws.npy", "--out", "run").result["c2st"] == 0.5
    run = read_receipt(Path("run")).located(COMPARE.input_schema)
    assert {check.status for check in COMPARE.checks(run)} == {"passed"}
    forged = run._replace(result=run.result | {"c2st": 0.7})
    assert next(COMPARE.checks(forged)).status == "failed"


@pytest.mark.parametrize(
    ("code", "second"),
    [
        ("no_shared_axes", gaussian([B], [0], [[1]])),
        ("axis_mismatch", gaussian([A | {"space": "log"}], [0], [[1]])),
        ("axis_mismatch", gaussian([A | {"unit": "g"}], [0], [[1]])),
        ("too_few_draws", sampled([A], [[0], [1]])),
    ],
)
def test_what_cannot_be_compared_is_refused(code, second):
    assert (
        refuses(code, COMPARE, first=gaussian([A | {"unit": "kg"}], [0], [[1]]), second=second).status
        == "passed"
    )
