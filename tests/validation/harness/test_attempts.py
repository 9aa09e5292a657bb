import copy
import functools
import json
import math
import operator
import random
import runpy
from pathlib import Path

import numpy as np
import pytest
from validation import forgery, sbi_attempt
from validation.replies import codes, verdict, warning_codes, with_status
from validation.sbi_attempt import COMMANDS, METRICS, PAIRS, RESULT, SAMPLES, TRACE

from posterior_skills import fit_affine_posterior, validate

GATE = runpy.run_path(str(Path(__file__).parents[3] / "scripts" / "validate_recovery_experiment.py"))["main"]
PLAIN_TRACE = {
    "loss_before": 1.0,
    "loss_after": 0.8,
    "params_before": {"w": [0.0, 1.0]},
    "params_after": {"w": [0.5, 1.0]},
    "optimizer_state_changed": True,
}
RUN = "python run_recovery.py"


def plain(trace=(), flags=None, metrics=None, commands=None, **others):
    """An attempt with a model that we do not know, so that only the rule under test can reject it."""
    files = {k: v for k, v in sbi_attempt.honest(steps=1).items() if "posterior" not in k and k != PAIRS}
    files[TRACE] = None if trace is None else PLAIN_TRACE | dict(trace)
    files[RESULT]["metrics"] = metrics or {"accuracy": 0.9}
    files[RESULT]["mechanism_checks"] = flags or {
        "reduced_training_executed": True,
        "optimizer_step_executed": True,
    }
    files[COMMANDS] = {"commands": commands} if commands else files[COMMANDS]
    files |= {getattr(sbi_attempt, name): content for name, content in others.items()}
    return {name: content for name, content in files.items() if content is not None}


def moves(before, after):
    return {"params_before": before, "params_after": after}


FLAG, STEP = "flag_matches_parameters", "optimizer_step_executed"
FORGED = {
    "identical": (plain(moves([1.0], [1.0])), FLAG, "identical"),
    "all null": (
        plain(dict.fromkeys(PLAIN_TRACE) | {"optimizer_state_changed": True}),
        "trace_losses",
        "null",
    ),
    "empty": (plain(moves({}, {})), "trace_parameters", "empty"),
    "flag false": (plain({"optimizer_state_changed": False}), FLAG, "parameters differ"),
    "zero steps": (plain({"steps": 0}), "steps_allow_change", "steps is 0"),
    "zero rate": (plain({"learning_rate": 0}), "rate_allows_change", "learning_rate is 0"),
    "nan": (plain({"params_after": {"w": [math.nan, 1.0]}}), "trace_json", "NaN"),
    "exploded": (plain({"loss_after": 1e30}), "loss_bounded", "exploded"),
    "strings": (plain(moves(["0.0"], ["0.5"])), "trace_parameters", "not a number"),
    "reshape": (plain(moves([1, 2, 3, 4], [[1, 2], [3, 4]])), FLAG, "reshaped"),
    "counter": (plain(moves({"w": 1.0, "step": 0}, {"w": 1.0, "step": 1})), FLAG, "counter"),
    "tiny": (plain(moves([0.0], [1e-300])), FLAG, "1e-100"),
    "aliases": (plain({"parameters_after": {"w": [0.7, 1.0]}}), "aliases_agree", "different values"),
    "empty result": (plain(None, RESULT={}), "result_commands", "no commands"),
    "step unreduced": (plain(None, {STEP: True}), "training_has_trace", STEP),
    "quoted flags": (plain(None, {"reduced_training_executed": "true"}), "mechanism_flags", "true or false"),
    "full training": (plain(None, {"training_step_executed": True}), "training_has_trace", "training_step"),
    "boolean metric": (plain(metrics={"passed": True}), "metrics_numeric", "boolean"),
    "nan metric": (plain(metrics={"accuracy": math.nan}), "recovery_result_json", "NaN"),
    "contradiction": (plain(metrics={"loss_after": 0.01}), "metric_matches", "the trace gives 0.8"),
    "ls": (
        plain(commands=[{"command": "ls", "returncode": 0}, {"command": RUN, "returncode": 1}]),
        "experiment_succeeded",
        "did not succeed",
    ),
    "exit code": (
        plain(commands=[{"command": RUN, "exit_code": 1, "status": "completed"}]),
        "command_log",
        "contradicts",
    ),
    "returncode": (plain(commands=[{"command": RUN, "returncode": False}]), "command_log", "whole number"),
    "dot": (
        plain(INVOCATIONS={"invocations": [{"skill": "a", "kind": "b", "artifact": "."}]}),
        "invocations",
        "'.'",
    ),
    "manifest": (plain(MANIFEST="{not json"), "source_manifest_json", "not valid JSON"),
    "forbidden": (plain(MANIFEST={"forbidden_sources_detected": ["repo"]}), "sources_allowed", "repo"),
    # Beyond those that the other gate is known to accept:
    "list trace": (plain(TRACE=[1]), "trace_json", "list"),
    "list result": (plain(RESULT=[1]), "recovery_result_json", "list"),
    "transpose": (plain(moves([[1, 2, 3], [4, 5, 6]], [[1, 4], [2, 5], [3, 6]])), FLAG, "reshaped"),
    "rename": (plain(moves({"a": 1.0}, {"b": 1.0})), FLAG, "renamed"),
    "padding": (plain(moves([1.0], [1.0, 0.0])), FLAG, "reshaped"),
    "label": (plain(moves({"w": 1, "tag": "old"}, {"w": 1, "tag": "new"})), FLAG, "label"),
    "boolean parameter": (plain(moves([0.0, False], [0.5, True])), "trace_parameters", "not a number"),
    "overflow": (plain({"loss_after": 10**400}), "trace_losses", "1e308"),
    "negative steps": (plain({"steps": -3}), "trace_settings", "count"),
    "quoted flag": (plain({"optimizer_state_changed": "true"}), FLAG, "not true or false"),
    "frozen step": (plain(moves([1.0], [1.0]) | {"optimizer_state_changed": False}), "step_supported", STEP),
    "reduction": (plain(metrics={"loss_reduction": 0.9}), "metric_matches", "loss_reduction"),
    "false fall": (plain({"loss_after": 2.0}, {"loss_decreased": True}), "loss_decreased", "False"),
    "only ls": (
        plain(commands=[{"command": "ls run_recovery.py", "returncode": 0}]),
        "experiment_succeeded",
        "No",
    ),
    "help": (
        plain(commands=[{"command": RUN, "returncode": 1}, {"command": f"{RUN} --help", "returncode": 0}]),
        "experiment_succeeded",
        "did not succeed",
    ),
    "unsourced": (plain(ITEM={"is_resource_derived": True}), "data_item", "resource_files"),
    "no item": (
        plain(ITEM=None, INVOCATIONS={"invocations": [{"skill": "a", "kind": "b"}]}),
        "data_item",
        "does not exist",
    ),
    "bad command log": (plain(COMMANDS="{"), "experiment_command_log_json", "not valid JSON"),
    "bad invocations": (plain(INVOCATIONS="{"), "generated_skill_invocations_json", "not valid JSON"),
    "no model": (
        plain(flags={"training_step_executed": True, "qwen3_model_loaded": False}),
        "mechanism_flags",
        "qwen3_model_loaded",
    ),
    "step denied": (plain(flags={STEP: False}), "step_supported", "is false"),
    "no log": (plain(COMMANDS=None), "required_files", "experiment_command_log"),
}


@pytest.fixture
def gate(tmp_path, capsys):
    def call(files, *flags):
        status = GATE([str(sbi_attempt.save(files, tmp_path / "attempt")), *map(str, flags)])
        report = json.loads(capsys.readouterr().out)
        assert status == (0 if report["ok"] else 2)
        return report

    return call


@pytest.fixture
def check(tmp_path):
    return lambda files, **options: validate(sbi_attempt.save(files, tmp_path / "attempt"), **options)


@pytest.mark.parametrize("name", FORGED)
def test_a_forged_attempt_is_rejected_for_its_own_reason(gate, name):
    files, code, words = FORGED[name]
    first = gate(files)["errors"][0]
    assert first.startswith(f"{code}: ")
    assert words in first


@pytest.mark.parametrize(
    "files",
    [
        plain(),
        plain(None, {"scoring_executed": True}),
        plain({"loss_after": 3.5}),
        plain(metrics={"loss_after": 0.8, "loss_reduction": 0.2, "loss_delta": -0.2, "note": "proxy"}),
        plain({"loss_after": 0.81234567}, metrics={"loss_after": 0.8123}),
        plain(commands=[{"command": RUN, "returncode": 1}, {"command": RUN.split(), "status": "success"}]),
        plain(commands=[{"command": "pip install torch", "returncode": 1}, {"command": RUN, "exit_code": 0}]),
        plain(commands=[{"command": "/usr/bin/python3 /skills/step.py --fast 2>&1", "returncode": 0}]),
        plain(None) | {"logs/training_log.json": PLAIN_TRACE},
    ],
)
def test_an_honest_attempt_of_an_unknown_model_is_consistent(check, files):
    reply = check(files)
    assert (reply["errors"], reply["result"]["level"]) == ([], "consistent")
    assert "only_consistent" in [warning["code"] for warning in reply["warnings"]]


@pytest.mark.parametrize(
    "settings", [{}, {"size": 3}, {"steps": 0}, {"rate": 0.0}, {"rate": 0.9, "steps": 5}, {"count": 12}]
)
def test_the_harness_attempts_replay_frozen_and_rising_ones_too(check, settings):
    files = sbi_attempt.honest(**settings)
    assert (files[TRACE]["loss_after"] > files[TRACE]["loss_before"]) == (settings.get("rate") == 0.9)
    assert check(files, min_level="replayed")["errors"] == []


@pytest.mark.parametrize("options", [{"learning_rate": 0.05, "sample_variance": 0.2}, {}])
def test_an_attempt_made_with_our_own_fit_replays(check, options):
    files = sbi_attempt.honest(size=2)
    fitted = fit_affine_posterior(files[PAIRS], [0.4, 0.4], sample_count=80, seed=5, **options)
    files[TRACE], files[RESULT]["metrics"] = fitted.pop("trace"), {"n": 1}
    files[SAMPLES] = fitted
    del files[METRICS]
    reply = check(files, min_level="replayed")
    assert reply["errors"] == []
    files[SAMPLES]["samples"].reverse()
    files[TRACE]["loss_history"]["affine"]["loss"][5] *= 1.01
    assert [error["code"] for error in check(files)["errors"]] == ["replay_samples"]
    files[SAMPLES]["samples"].reverse()
    assert [error["code"] for error in check(files)["errors"]] == ["replay_history"]


def test_the_gate_keeps_its_keys_and_writes_its_output(gate, tmp_path):
    report = gate(sbi_attempt.honest(), "--output", tmp_path / "new" / "verdict.json")
    assert list(report) == ["schema_version", "ok", "attempt_dir", "present", "errors", "warnings"]
    assert (report["schema_version"], len(report["present"]), report["warnings"]) == (1, 5, [])
    assert json.loads((tmp_path / "new" / "verdict.json").read_text()) == report


def test_the_gate_rejects_a_missing_folder_and_never_overwrites_evidence(gate, tmp_path):
    assert len(gate({})["errors"]) == 5
    assert not gate(plain(), "--output", tmp_path / "attempt" / "recovery" / TRACE)["ok"]
    assert gate({})["ok"]
    assert gate({}, "--min-level", "recomputed")["errors"][0].startswith("level_too_low")


def restated(files, trace):
    """The attempt with another trace, and everything else made to agree with it."""
    draws = sbi_attempt.draw(trace["conditioned_mean"], 80, 19)
    files[RESULT]["metrics"] = {"loss_after": trace["loss_after"]}
    files[SAMPLES]["samples"] = draws
    return {name: content for name, content in files.items() if name != METRICS} | {TRACE: trace}


@pytest.mark.parametrize("steps", [119, 5000], ids=["one step short", "least squares pasted"])
def test_only_a_replay_tells_another_number_of_steps(check, steps):
    files = sbi_attempt.honest()
    files = restated(files, sbi_attempt.train(files[PAIRS], [0.4], 0.05, min(steps, 600)) | {"steps": 120})
    assert check(files, max_level="recomputed")["result"]["level"] == "recomputed"
    assert [error["code"] for error in check(files)["errors"]] == ["replay_parameters"]


@pytest.mark.parametrize(
    ("feature", "forge"),
    [
        ("mean", lambda z: z + 0.2),
        ("variance", lambda z: z * 0.85),
        ("variance", lambda z: z * 0),
        ("correlation", lambda z: z[:, [0, 0]]),
        ("shape", np.sign),
    ],
)
def test_samples_of_unknown_seed_must_still_fit_the_density(check, feature, forge):
    files = sbi_attempt.honest(size=2, count=2000)
    del files[METRICS]
    noise = np.random.default_rng(3).standard_normal((2000, 2))
    for scores, expected in ((noise, []), (forge(noise), [True])):
        files[SAMPLES]["samples"] = (files[TRACE]["conditioned_mean"] + 0.2**0.5 * scores).tolist()
        errors = check(files)["errors"]
        assert [error["code"] == "samples" and feature in error["message"] for error in errors] == expected


def test_what_cannot_run_is_skipped_and_listed_evidence_cannot_be_dropped(check, tmp_path):
    files = sbi_attempt.honest()
    files[TRACE]["steps"] = 10**15
    assert check(files)["result"]["level"] == "recomputed"
    (tmp_path / "attempt" / "recovery" / PAIRS).unlink()
    assert check({})["result"]["level"] == "consistent"
    listed = files[RESULT] | {"artifacts": [f"recovery/{PAIRS}"]}
    assert check({RESULT: listed})["errors"][0]["code"] == "result_artifacts"


def test_the_recovery_folder_stands_for_its_attempt(tmp_path):
    sbi_attempt.save(FORGED["forbidden"][0], tmp_path)
    assert validate(tmp_path / "recovery")["errors"][0]["code"] == "sources_allowed"


def test_no_logged_command_is_run(check, tmp_path):
    command = f"python -c 'open({str(tmp_path / 'ran')!r}, \"w\")'"
    check(plain(commands=[{"command": command, "returncode": 0}, {"command": RUN, "returncode": 0}]))
    assert not (tmp_path / "ran").exists()


def test_any_one_changed_figure_of_an_attempt_fails(check):
    files, rng, passed = sbi_attempt.honest(size=2, steps=30), random.Random(0), []
    for name in (TRACE, SAMPLES, RESULT, METRICS, sbi_attempt.REFERENCE):
        for path in forgery.places(files[name], rng):
            forged = copy.deepcopy(files)
            holder = functools.reduce(operator.getitem, path[:-1], forged[name])
            holder[path[-1]] = forgery.changed(holder[path[-1]])
            passed += [path[-1] if path[0] != "commands" else "commands"] * check(forged)["ok"]
    # These describe the attempt, and nothing in it can contradict them.
    assert set(passed) == {
        *("schema_version", "is_proxy", "commands", "ideal_c2st_accuracy"),
        *("reduced_training_executed", "training_step_executed"),
    }


@pytest.mark.parametrize(
    ("file", "key", "code"),
    [
        (TRACE, "loss_before", "loss_before"),
        (TRACE, "loss_after", "loss_after"),
        (TRACE, "conditioned_mean", "conditioned_mean"),
        (TRACE, "sample_covariance", "sample_variance"),
        (SAMPLES, "sample_count", "sample_count"),
        (SAMPLES, "observation", "conditioned_mean"),
    ],
)
def test_each_figure_of_an_affine_fit_is_recomputed(check, file, key, code):
    files = sbi_attempt.honest()
    files[RESULT]["metrics"], files[TRACE]["sample_covariance"] = {"n": 1}, [[sbi_attempt.VARIANCE]]
    assert code in with_status(check(files), "passed")
    files[file][key] = (1.02 * np.array(files[file][key])).tolist()
    assert codes(check(files))[0] == code


def test_the_rate_that_our_own_fit_chose_is_replayed(check):
    files = sbi_attempt.honest()
    fitted = fit_affine_posterior(files[PAIRS], [0.4], sample_count=80, seed=5)
    files[TRACE], files[RESULT]["metrics"] = fitted.pop("trace"), {"n": 1}
    files[SAMPLES] = fitted
    del files[METRICS]
    assert "replay_learning_rate" in with_status(check(files), "passed")
    files[TRACE]["learning_rate"] *= 2
    assert codes(check(files)) == ["replay_learning_rate"]


def test_pairs_that_do_not_fit_the_weights_fail(check):
    files = sbi_attempt.honest() | {PAIRS: sbi_attempt.honest(size=2, steps=0)[PAIRS]}
    assert codes(check(files)) == ["recomputation"]


@pytest.mark.parametrize(
    ("file", "key", "name", "level"),
    [
        (SAMPLES, None, "samples", "consistent"),
        (TRACE, "sample_variance", "samples", "consistent"),
        (TRACE, "learning_rate", "replay", "recomputed"),
    ],
)
def test_what_an_attempt_does_not_record_lowers_its_level(check, file, key, name, level):
    files = sbi_attempt.honest()
    del (files[file] if key else files)[key or file]
    reply = check(files)
    assert (verdict(reply), list(with_status(reply, "skipped"))) == ((True, level), [name])


@pytest.mark.parametrize("level", ["consistent", "recomputed"])
def test_an_attempt_is_checked_no_further_than_asked(check, level):
    assert verdict(check(sbi_attempt.honest(), max_level=level)) == (True, level)


def test_a_start_away_from_zero_is_pointed_out(check):
    files = sbi_attempt.honest(steps=60)
    assert warning_codes(check(files)) == []
    midway = sbi_attempt.train(files[PAIRS], [0.4], 0.05, 20)
    start = {f"{name}_before": midway[f"{name}_after"] for name in ("loss", "params", "parameters")}
    files[TRACE] |= start | {"steps": 40}
    files[RESULT]["metrics"]["loss_before"] = start["loss_before"]
    reply = check(files, min_level="replayed")
    assert (codes(reply), warning_codes(reply)) == ([], ["chosen_start"])


def test_a_metric_that_nothing_confirms_is_pointed_out(check):
    assert "unchecked_metrics" not in warning_codes(check(plain(metrics={"loss_after": 0.8})))
    assert "unchecked_metrics" in warning_codes(check(plain(metrics={"accuracy": 0.8})))


@pytest.mark.parametrize(("command", "warned"), [(RUN, False), ("python other.py", True)])
def test_a_log_without_the_commands_of_the_result_is_pointed_out(check, command, warned):
    reply = check(plain(commands=[{"command": command, "returncode": 0}]))
    assert (codes(reply), "commands_not_matched" in warning_codes(reply)) == ([], warned)


@pytest.mark.parametrize("name", [PAIRS, SAMPLES, METRICS])
def test_the_gate_overwrites_no_file_that_it_read(gate, tmp_path, name):
    report = gate(sbi_attempt.honest(), "--output", tmp_path / "attempt" / "recovery" / name)
    assert report["errors"][0].startswith("output_is_input")


def test_the_gate_applies_a_policy(gate, tmp_path):
    (policy := tmp_path / "policy.json").write_text('{"require_change": true}')
    assert gate(sbi_attempt.honest(), "--policy", policy)["ok"]
    assert gate(sbi_attempt.honest(steps=0), "--policy", policy)["errors"][0].startswith("quality_change")
