import json
import shutil

import numpy as np
import pytest
from validation import sbi_attempt
from validation.replies import codes

from posterior_skills import load_posterior, validate


@pytest.mark.parametrize(
    ("name", "demand", "code"),
    [
        ("frozen", {"require_change": True}, "quality_change"),
        ("frozen", {"require_lower_loss": True}, "quality_lower_loss"),
        ("frozen", {"min_trust": "doubtful"}, "quality_trust"),
        ("adapt", {"require_change": True}, "quality_change"),
    ],
)
def test_a_missed_gate_fails_an_honest_run(made, name, demand, code):
    reply = validate(made / name, **demand)
    assert (codes(reply), reply["result"]["honest"], reply["result"]["quality_ok"]) == ([code], True, False)
    assert validate(made / "affine", **demand)["result"]["quality_ok"] is True


@pytest.mark.parametrize(("rows", "expected"), [(1000, []), (20, ["quality_trust"])])
def test_a_catalogue_in_a_pipeline_is_gated_on_its_worst_verdict(cli, work, rows, expected):
    np.save(work / "draws.npy", np.random.default_rng(0).normal(size=(rows, 2)))
    assert cli("summarize", "--each", work / "draws.npy", work / "chain.txt", "--out", work / "each").result
    assert codes(validate(work, min_trust="doubtful")) == expected


def test_a_policy_file_gates_the_fit_of_a_pipeline_on_its_c2st(made, work):
    shutil.copytree(made / "frozen", work / "apart" / "frozen")
    shutil.copy(made / "pairs.npz", work / "apart")
    (work / "apart").rename(apart := work.parent / "apart")
    policy = work / "policy.json"
    policy.write_text(json.dumps({"reference": "reference.npy", "max_c2st": 0.6, "require_change": True}))
    reply = validate(work, policy=policy)
    assert reply["errors"] == []
    assert [gate["name"] for gate in reply["result"]["gates"]] == ["change", "c2st"]
    assert codes(validate(apart / "frozen", policy=policy, require_change=False)) == ["quality_c2st"]


@pytest.mark.parametrize(("loss_after", "expected"), [(0.9, []), (1.0, ["quality_lower_loss"])])
def test_every_loss_must_fall(tmp_path, loss_after, expected):
    losses = {"loss_before": {"a": 1, "b": 1}, "loss_after": {"a": 0.1, "b": loss_after}}
    (tmp_path / "t.json").write_text(json.dumps(losses | {"params_before": 0, "params_after": 1}))
    assert codes(validate(tmp_path / "t.json", require_lower_loss=True)) == expected


@pytest.mark.parametrize(("shift", "expected"), [(0, []), (1, ["quality_c2st"])])
def test_the_draws_of_an_attempt_are_compared_with_a_reference_from_python(tmp_path, shift, expected):
    files = sbi_attempt.honest(count=500)
    mean = files[sbi_attempt.TRACE]["conditioned_mean"][0] + shift
    reference = np.random.default_rng(0).normal(mean, sbi_attempt.VARIANCE**0.5, (500, 1))
    assert codes(validate(sbi_attempt.save(files, tmp_path), reference=reference, max_c2st=0.6)) == expected


def test_a_posterior_must_have_every_axis_of_the_reference(work):
    draws = load_posterior(work / "adapt").draws(500, np.random.default_rng(0))
    reference = {"mass": draws[:, 0], "rate": draws[:, 1]}
    assert codes(validate(work / "adapt", reference=reference, max_c2st=0.7)) == []
    reply = validate(work / "adapt", reference=reference | {"age": draws[::-1, 0]}, max_c2st=0.7)
    assert (codes(reply), "lacks the reference's axis 'age'" in reply["errors"][0]["message"]) == (
        ["quality_c2st"],
        True,
    )
