"""`compare`, on pairs of posteriors whose difference is known."""

from pathlib import Path

import numpy as np
import pytest

from posterior_skills import compare_posteriors, load_posterior
from posterior_skills.approximation.diagnostics import comparison
from posterior_skills.approximation.operations import COMPARE
from posterior_skills.contract.receipts import read_receipt
from posterior_skills.errors import SkillError
from posterior_skills.io.jsonio import plain

A, B, C = ({"name": name} for name in "abc")


def gaussian(axes, mean, cov, **more):
    return plain({"schema_version": 1, "kind": "gaussian", "axes": axes, "mean": mean, "cov": cov, **more})


def sampled(axes, samples, **more):
    return plain({"schema_version": 1, "kind": "samples", "axes": axes, "samples": samples, **more})


def codes(compared):
    return [warning.code for warning in compared.warnings]


@pytest.fixture
def no_classifier(monkeypatch):
    """For tests of how the inputs are read, to which its training would only add time."""
    monkeypatch.setattr(comparison, "c2st", lambda first, second, rng: 0.5)


def test_axes_are_matched_by_name_and_the_accuracy_is_the_best_possible(rng):
    draws = rng.normal(size=(2000, 3)) + np.array([5, 9, 1])
    compared = compare_posteriors(gaussian([A, B], [0, 5], np.eye(2)), sampled([B, C, A], draws))
    result = compared.result
    assert result["c2st"] == pytest.approx(0.6915, abs=0.035)  # Φ(1/2)
    assert [axis["shift"] for axis in result["axes"]] == pytest.approx([1, 0], abs=0.1)
    assert [axis["ks_distance"] for axis in result["axes"]] == pytest.approx([0.383, 0], abs=0.055)
    assert (result["distinguishable"], result["unmatched_axes"], result["trust"]) == (True, ["c"], "ok")
    assert codes(compared) == ["unmatched_axes"]


def test_weights_and_angles_count(rng):
    wide, angle = 2 * rng.normal(size=3000), {"name": "b", "period": 360}
    turns = rng.normal(0, 10, 3000) % 360
    weighted = sampled([A, angle], np.column_stack([wide, turns]), weights=np.exp(-3 / 8 * wide**2))
    compared = compare_posteriors(sampled([A, B], rng.normal(size=(1500, 2)) * [1, 10]), weighted)
    assert not compared.distinguishable
    assert [axis.std_ratio for axis in compared.axes] == pytest.approx([1, 1], abs=0.1)


def test_an_npz_keeps_its_weights_and_is_like_its_own_summary(cli, rng):
    wide = 3 * rng.normal(size=(2000, 1))
    np.savez("draws.npz", samples=wide, weights=np.exp(-4 / 9 * wide[:, 0] ** 2))
    assert cli("summarize", "draws.npz", "--out", "summary").status == 0
    result = cli("compare", "draws.npz", "summary").result
    assert result["axes"][0]["std"] == pytest.approx([1, 1], abs=0.08)
    assert (result["distinguishable"], result["unmatched_axes"], result["trust"]) == (False, [], "ok")


def test_the_command_and_the_function_agree_and_the_run_passes_its_checks(cli, failures, rng):
    np.save("draws.npy", rng.normal(size=(500, 2)))
    result = cli("compare", "draws.npy", "draws.npy", "--parameters", "x1", "--out", "run").result
    assert result == plain(compare_posteriors("draws.npy", Path("draws.npy"), parameters="x1").result)
    assert result["c2st"] == 0.5
    assert failures(COMPARE, Path("run")) == []
    run = read_receipt(Path("run")).located(COMPARE.input_schema)
    forged = run._replace(result=run.result | {"c2st": 0.7})
    assert next(COMPARE.checks(forged)).status == "failed"


@pytest.mark.usefixtures("no_classifier")
class TestInputs:
    def test_unnamed_axes_match_by_position_with_a_warning_and_take_the_others_names(self, rng):
        bare, named = rng.normal(size=(900, 2)) * [1, 5], gaussian([A, B], [0, 0], np.diag([1, 25]))
        compared = compare_posteriors(bare, named, parameters=["b"])
        assert [(axis.name, round(axis.std_ratio)) for axis in compared.axes] == [("b", 1)]
        assert "matched_by_position" in codes(compared)

    def test_parameters_select_vectors_and_only_wanted_axes_are_missed(self):
        names = ["theta[0]", "theta[1]", "model--mu", "other"]
        first = gaussian([{"name": name} for name in names], np.zeros(4), np.eye(4))
        second = gaussian([{"name": name} for name in ("mu", "theta[0]", "extra")], np.zeros(3), np.eye(3))
        compared = compare_posteriors(first, second, parameters=["mu", "theta"])
        assert [axis.name for axis in compared.axes] == ["model--mu", "theta[0]"]
        assert compared.unmatched_axes == ("theta[1]",)
        assert compare_posteriors(first, second, parameters="mu").warnings == ()

    def test_an_axis_with_missing_values_is_left_out_and_the_loaders_notice_is_passed_on(self, rng):
        columns = {"a": rng.normal(size=900), "b": np.append(rng.normal(size=899), np.nan)}
        compared = compare_posteriors(gaussian([A, B], [0, 0], np.eye(2)), columns)
        assert compared.unmatched_axes == ("b",)
        assert compared.warnings[codes(compared).index("missing_values")].message.startswith("In the second")

    @pytest.mark.parametrize("verdict", ["ok", "doubtful", "unreliable"])
    def test_the_verdict_is_no_better_than_either_inputs(self, verdict):
        good, marked = gaussian([A], [0], [[1]]), gaussian([A], [0], [[1]], trust=verdict)
        assert compare_posteriors(marked, good).trust.verdict == verdict
        result = compare_posteriors(good, marked).result
        assert (result["trust"], result["input_trust"]) == (verdict, ["unknown", verdict])
        assert bool(result["trust_reasons"]) == (verdict != "ok")

    def test_chains_that_disagree_do_not_look_fine(self, rng):
        chains = rng.normal(size=(2, 1000, 1)) + np.array([0, 5])[:, None, None]
        assert compare_posteriors(chains, chains).trust.verdict == "unreliable"

    @pytest.mark.parametrize(("count", "verdict"), [(400, "ok"), (399, "doubtful")])
    def test_few_draws_lower_the_verdict_even_if_marked_ok(self, count, verdict, rng):
        draws = sampled([A], rng.normal(size=(count, 1)), trust="ok")
        compared = compare_posteriors(gaussian([A], [0], [[1]]), draws)
        assert (compared.trust.verdict, "low_ess" in codes(compared)) == (verdict, verdict != "ok")

    def test_a_burn_in_cuts_a_run_but_not_its_summary_or_a_gaussian(self, cli, rng):
        chains = rng.normal(size=(4, 1000, 1))
        np.save("chains.npy", chains)
        kept = pytest.approx(chains[:, 600:].mean(), abs=1e-12)
        assert cli("summarize", "chains.npy", "--burn-in", 600, "--out", "summary").status == 0
        assert (
            cli("compare", "chains.npy", "summary", "--burn-in", 600).result["axes"][0]["mean"] == [kept] * 2
        )
        for run in (chains, load_posterior(chains, burn_in=0)):
            assert compare_posteriors(gaussian([A], [0], [[1]]), run, burn_in=600).axes[0].mean[1] == kept

    @pytest.mark.parametrize(
        ("code", "second", "options"),
        [
            ("no_shared_axes", gaussian([B], [0], [[1]]), {}),
            ("unit_mismatch", gaussian([A | {"space": "log"}], [0], [[1]]), {}),
            ("unit_mismatch", gaussian([A | {"unit": "g"}], [0], [[1]]), {}),
            ("too_few_draws", sampled([A], [[0], [1]]), {}),
            ("missing_parameter", gaussian([A, B], [0, 0], np.eye(2)), {"parameters": "b"}),
            ("burn_in_not_applicable", gaussian([A], [0], [[1]]), {"burn_in": 10}),
            ("invalid_request", gaussian([A], [0], [[1]]), {"seed": -1}),
        ],
    )
    def test_what_cannot_be_compared_is_refused(self, code, second, options):
        with pytest.raises(SkillError) as caught:
            compare_posteriors(gaussian([A | {"unit": "kg"}], [0], [[1]]), second, **options)
        assert caught.value.code == code
