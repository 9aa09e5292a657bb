import json
import os
import random

import numpy as np
import pytest
from validation.replies import codes, warning_codes

from posterior_skills import validate

TRACE = {"loss_before": 1.0, "loss_after": 0.5, "params_before": [0.0], "params_after": [0.1]}


def write(path, **fields):
    path.write_text(json.dumps(TRACE | {"optimizer_state_changed": True} | fields))
    return path


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (1, 1.5),
        ([0, 0], [0, 1e-12]),
        ([[0, 0], [0, 0]], [[0, 1], [0, 0]]),
        ({"w": 0.0, "b": 1}, {"b": 1, "w": -2}),
        ({"w": [[1], [2, 3]], "activation": "relu"}, {"w": [[1], [2, 4]], "activation": "relu"}),
        ({"s0": {"left": 0, "right": 0}}, {"s0": {"left": 0, "right": 0.5}, "s1": {"left": 0}}),
        ({"theta": 1, "E": [0, 1]}, {"theta": 2, "E_masked": [0, 0]}),
        ([{"w": [1], "mask": [True, False]}], [{"w": [2], "mask": [True, True]}]),
        ({"t": 0.5, "step": 0}, {"t": 0.7, "step": 1}),
    ],
)
def test_the_flag_is_compared_both_ways_in_every_shape(tmp_path, before, after):
    for first, second, truth in ((before, after, True), (after, after, False)):
        for flag in (True, False):
            fields = {"params_before": first, "params_after": second, "optimizer_state_changed": flag}
            assert validate(write(tmp_path / "t.json", **fields))["ok"] == (flag == truth)


@pytest.mark.parametrize(
    "fields",
    [
        {"loss_before": -3, "loss_after": 40},
        {"loss_before": {"generator": 1, "critic": 2}, "loss_after": {"generator": 3, "critic": 1}},
        {"steps": [{"loss": 1}, {"loss": 0.5}], "lr": {"actor": 0.1, "critic": 0}},
        {"steps": None, "learning_rate": "cosine"},
        {"params_before": {"a": 0, "b": 0}, "params_after": {"a": 1, "b": 2}, "parameters_after": {"a": 1}},
    ],
)
def test_traces_from_other_programs_are_consistent(tmp_path, fields):
    assert validate(write(tmp_path / "t.json", **fields))["result"]["level"] == "consistent"


def test_new_entries_alone_are_valid_but_show_no_change(tmp_path):
    path = write(
        tmp_path / "t.json", params_before={"s0": [0, 0]}, params_after={"s0": [0, 0], "s1": [0.3, 0]}
    )
    reply = validate(path)
    assert (reply["ok"], reply["warnings"][0]["code"]) == (True, "unmatched_parameters")
    assert not validate(path, require_change=True)["ok"]


def test_parameters_may_lie_in_npy_files_but_not_in_pickles(tmp_path):
    np.save(tmp_path / "after.npy", [0.25])
    path = write(tmp_path / "t.json", params_after={"file": "after.npy"})
    assert validate(path, require_change=True)["ok"]
    np.save(tmp_path / "after.npy", np.array([{}]), allow_pickle=True)
    assert "plain arrays" in validate(path)["errors"][0]["message"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_trace_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "é.json").write_text(json.dumps(TRACE, indent=1), encoding=encoding, newline="\r\n")
    assert validate(tmp_path / "é.json")["ok"]


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "malformed_json"),
        ('{"loss_before": 1, "loss_before": 2}', "malformed_json"),
        ("[" * 100_000, "malformed_json"),
        ('{"a":' + "[" * 200 + "]" * 200 + "}", "too_deep"),
        ('{"a":[' + "[]," * 600_000 + "[]]}", "too_large"),
    ],
    ids=range(5),
)
def test_an_unreadable_trace_is_bad_input_alone_and_one_failure_among_many(cli, tmp_path, text, code):
    (tmp_path / "bad.json").write_text(text)
    reply = cli("validate", "bad.json")
    assert (reply.status, reply.error["code"]) == (2, code)
    reply = cli("validate", write(tmp_path / "good.json"), "bad.json")
    assert (reply.status, reply.envelope["result"]["failed"]) == (1, ["bad.json"])


def test_a_huge_file_a_pipe_and_an_empty_folder_are_refused_unread(cli, tmp_path):
    assert cli("validate", ".").error["code"] == "nothing_to_validate"
    with (tmp_path / "huge.json").open("wb") as stream:
        stream.truncate(2**32)
    os.mkfifo(tmp_path / "pipe.json")
    assert cli("validate", "huge.json").error["code"] == "too_large"
    assert cli("validate", "pipe.json").error["code"] == "not_a_file"


def test_a_thousand_traces_fit_in_a_reply_that_names_the_failures(cli, tmp_path):
    for number in range(1000):
        write(tmp_path / f"{number}.json", optimizer_state_changed=number % 100 != 77)
    reply = cli("validate", ".", "--out", "report")
    assert len(json.dumps(reply.envelope)) < 8000
    assert reply.envelope["result"]["failed"] == sorted(f"{number}.json" for number in range(77, 1000, 100))
    report = json.loads((tmp_path / "report" / "validation_report.json").read_text())
    assert len({check["path"] for check in report["checks"]}) == report["n_checked"] == 1000


def test_any_json_gets_a_verdict_and_never_a_fault(cli, tmp_path):
    rng = random.Random(0)
    atoms = [0, 1, -2.5, 1e308, -1e308, 10**400, None, True, False, "", "7", "\ud800", "a\0", [], {}]

    def value(depth):
        if depth == 0 or rng.random() < 0.4:
            return rng.choice(atoms)
        if rng.random() < 0.5:
            return [value(depth - 1) for _ in range(rng.randrange(4))]
        return {
            rng.choice(["w", "step", "file", "sha256"]): value(depth - 1) for _ in range(rng.randrange(3))
        }

    fields = [*TRACE, "parameters_after", "steps", "lr", "optimizer_state_changed", "optimizer_step_executed"]
    for number in range(600):
        write(tmp_path / f"{number}.json", **{name: value(3) for name in rng.sample(fields, 2)})
    reply = cli("validate", ".", "--full", "--require-lower-loss", "--out", "report")
    assert reply.status == 1, reply.error
    assert [error for error in reply.envelope["errors"] if "is malformed (" in error["message"]] == []


@pytest.mark.parametrize(
    ("code", "honest", "forged"),
    [
        ("loss_bounded", {"loss_after": 9e5}, {"loss_after": 1.1e6}),
        ("steps_allow_change", {"n_steps": 1}, {"n_steps": 0}),
        ("rate_allows_change", {"lr": [0, 1e-9]}, {"lr": [0, 0]}),
        ("trace_settings", {"steps": 2.0}, {"steps": 2.5}),
        ("trace_settings", {"lr": 1}, {"lr": True}),
        ("trace_losses", {"loss_after": 2}, {"loss_after": {"other": 2}}),
        ("aliases_agree", {"parameters_after": [0.1]}, {"parameters_after": [0.2]}),
    ],
)
def test_each_rule_lies_between_two_traces_that_are_nearly_alike(tmp_path, code, honest, forged):
    assert codes(validate(write(tmp_path / "t.json", **honest))) == []
    assert codes(validate(write(tmp_path / "t.json", **forged))) == [code]


def test_a_frozen_trace_is_valid_and_pointed_out(tmp_path):
    assert warning_codes(validate(write(tmp_path / "t.json"))) == ["only_consistent"]
    reply = validate(write(tmp_path / "t.json", params_after=[0.0], optimizer_state_changed=False))
    assert (codes(reply), warning_codes(reply)) == ([], ["frozen_run", "only_consistent"])
