import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from posterior_skills.contract.receipts import read_receipt
from posterior_skills.hvis import checks
from posterior_skills.hvis.operations.commands import ADD, EXTEND, INIT, REFRESH, STATUS
from posterior_skills.validation.runs import worker


def failures(operation, folder):
    run = read_receipt(Path(folder)).located(operation.input_schema)
    return {check.name for check in operation.checks(run) if check.status == "failed"}


def test_every_run_replays_after_the_state_has_moved_on_and_moved_house(hvis, cli):
    calls = [("add", "a.csv", "--batch-id", "a"), ("extend", "a.csv"), ("plot", "0", "--label", "label")]
    calls += [("refresh",), ("add", "a.csv", "--batch-id", "a"), ("status",), ("add", "b.csv")]
    for index, arguments in enumerate(calls):
        assert hvis(*arguments, "--out", index).status == 0
    assert Path("2/atlas.png").read_bytes().startswith(b"\x89PNG")
    assert hvis("plot", "0", "--out", "late").error["code"] == "other_atlas"
    names = list(Path().iterdir())
    Path("moved").mkdir()
    for name in names:
        shutil.move(name, "moved")
    for run in ["init", *range(len(calls))]:
        assert cli("validate", f"moved/{run}", "--root", "moved").result["level"] == "replayed"


@pytest.mark.parametrize("column", [None, "x", "novel", "p_value"])
def test_another_machine_still_checks_the_placements(hvis, monkeypatch, column):
    hvis("add", "a.csv", "--out", "run")
    monkeypatch.setattr(checks, "environment_fingerprint", lambda: "another")
    if column:
        frame = pd.read_csv("run/placements.csv", dtype={"id": str})
        frame.loc[3, column] += 1
        frame.to_csv("run/placements.csv", index=False)
    found = {check.status for check in ADD.checks(read_receipt(Path("run")).located("hvis-add.input"))}
    assert found == {"passed", "skipped"} | ({"failed"} if column else set())


def test_honest_runs_from_another_machine_pass_without_a_replay(hvis, cli, monkeypatch):
    hvis("extend", "a.csv", "--out", "extend")
    hvis("add", "a.csv", "--out", "add")
    hvis("refresh", "--out", "refresh")
    monkeypatch.setattr(checks, "environment_fingerprint", lambda: "another")
    monkeypatch.setattr(worker, "run", lambda task, *_: list(task()))  # A child would not see the patch.
    for run in "init", "extend", "add", "refresh":
        assert cli("validate", run, "--root", ".").result["level"] == "recomputed"


def test_a_replay_writes_nothing_and_takes_no_lock(hvis, cli):
    for index, arguments in enumerate(
        [("add", "a.csv", "--batch-id", "a"), ("extend", "a.csv"), ("refresh",)]
    ):
        hvis(*arguments, "--out", index)
    Path("state/lock").unlink(missing_ok=True)
    Path("state/lock").mkdir()  # Nothing can lock a folder.
    before = {path: path.stat().st_mtime_ns for path in Path().rglob("*")}
    for run in "init", 0, 1, 2:
        assert cli("validate", run, "--root", ".").result["level"] == "replayed"
    assert {path: path.stat().st_mtime_ns for path in Path().rglob("*")} == before
    assert hvis("add", "a.csv").error["code"] == "unwritable_output"


@pytest.mark.parametrize(
    ("operation", "arguments", "place", "check"),
    [
        (STATUS, (), ["drifted"], "drifted"),
        (STATUS, (), ["drift_score"], "drift_score"),
        (STATUS, (), ["drifted_fields"], "drifted_fields"),
        (ADD, ("a.csv",), ["batch", "n_records"], "records_placed"),
        (ADD, ("a.csv",), ["batch", "n_novel"], "records_novel"),
        (ADD, ("a.csv",), ["n_seen"], "n_seen"),
        (EXTEND, ("a.csv",), ["n_added"], "landmarks_add_up"),
        (REFRESH, (), ["alignment_residual_rms"], "alignment"),
    ],
)
def test_a_false_figure_in_a_reply_fails_its_check(hvis, operation, arguments, place, check):
    hvis(operation.name, *arguments, "--out", "run")
    assert not failures(operation, "run")
    receipt = json.loads(Path("run/receipt.json").read_text())
    holder = receipt["result"][place[0]] if len(place) > 1 else receipt["result"]
    value = holder[place[-1]]
    holder[place[-1]] = ["size"] if value == [] else not value if isinstance(value, bool) else value + 1
    Path("run/receipt.json").write_text(json.dumps(receipt))
    assert failures(operation, "run") == {check}


@pytest.mark.parametrize(
    ("file", "place", "expected"),
    [
        ("run/counters.json", ["before", "n_seen"], {"counters_before"}),
        ("run/counters.json", ["after", "n_novel"], {"counters_after"}),
        ("state/steps/00000001.json", ["counters", "n_seen"], {"seen_adds_up", "counters_after", "n_seen"}),
        (
            "state/steps/00000001.json",
            ["counters", "n_novel"],
            {"novel_adds_up", "counters_after", "n_novel"},
        ),
    ],
)
def test_a_count_that_does_not_add_up_fails(hvis, file, place, expected):
    hvis("add", "a.csv", "--out", "run")
    document = json.loads(Path(file).read_text())
    document[place[0]][place[1]] += 1
    Path(file).write_text(json.dumps(document))
    assert failures(ADD, "run") - {"n_pending", "n_watched"} == expected


@pytest.mark.parametrize(
    ("operation", "check"), [(ADD, "atlas_unmoved"), (EXTEND, "atlas_unmoved"), (EXTEND, "layout")]
)
def test_a_refresh_does_not_pass_for_a_call_that_moves_nothing(hvis, operation, check):
    shutil.copytree("state", "other")
    hvis(operation.name, "a.csv", "--out", "run")
    shutil.rmtree("state")
    Path("other").rename("state")
    hvis("refresh")
    assert check in failures(operation, "run")


@pytest.mark.parametrize(("operation", "arguments"), [(EXTEND, ("a.csv",)), (REFRESH, ())])
def test_a_new_generation_counts_nothing(hvis, operation, arguments):
    hvis(operation.name, *arguments, "--out", "run")
    step = Path("state/steps/00000001.json")
    step.write_text(step.read_text().replace('"n_seen":0', '"n_seen":5'))
    assert "nothing_counted" in failures(operation, "run")


@pytest.mark.parametrize(
    ("column", "value", "check"), [("x", 99.0, "atlas_file"), ("id", "7", "carried_column")]
)
def test_an_edited_atlas_file_fails(hvis, monkeypatch, column, value, check):
    monkeypatch.setattr(checks, "environment_fingerprint", lambda: "another")
    assert not failures(INIT, "init")
    frame = pd.read_csv("init/atlas.csv", dtype={"id": str})
    frame.loc[3, column] = value
    frame.to_csv("init/atlas.csv", index=False)
    assert failures(INIT, "init") == {check}


def test_another_machine_still_checks_the_stored_arrays_and_the_spline(hvis, monkeypatch):
    hvis("add", "a.csv", "--out", "run")
    monkeypatch.setattr(checks, "environment_fingerprint", lambda: "another")
    arrays = dict(np.load("state/steps/00000001.npz"))
    arrays["recent"][0, 0] += 0.001
    np.savez("state/steps/00000001.npz", **arrays)
    assert failures(ADD, "run") == {"steps/00000001.npz"}
    true_spline = checks.spline_coefficients
    monkeypatch.setattr(checks, "spline_coefficients", lambda *arguments: true_spline(*arguments) + 0.001)
    assert failures(INIT, "init") == {"spline"}
