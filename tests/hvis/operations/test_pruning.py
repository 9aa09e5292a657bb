import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from posterior_skills import add_to_stream, init_stream, refresh_stream
from posterior_skills.hvis.operations import batches, folder, pruning
from posterior_skills.hvis.state.stream import MAX_RECENT

RELEASED = Path(__file__).parents[2] / "released" / "v0_1_0" / "stored"


def add_many(mixed, count, state="state", rows=2):
    for seed in range(count):
        result = add_to_stream(mixed(rows, seed), state, batch_id=f"filler {seed}")
    return result


def files(state):
    return [path for path in Path(state).rglob("*") if path.is_file()]


def test_pruning_bounds_the_folder_and_changes_no_refresh(tmp_path, draw):
    records, results = draw(2400, 1), []
    for state, keep_steps in (tmp_path / "small", 2), (tmp_path / "whole", 1000):
        init_stream(draw(150, 0), state, landmarks=40, max_its=30, keep_steps=keep_steps)
        for index, batch in enumerate(np.split(records, 60)):
            add_to_stream(batch + (index > 40), state, batch_id=str(index))
        stream = folder.load_stream(state, None, with_recent=True).stream
        assert (stream.recent.start, stream.recent.stop) == (2400 - MAX_RECENT, 2400)
        shifted = records + (np.arange(2400) >= 41 * 40)[:, None]
        np.testing.assert_array_equal(stream.recent.records, shifted[-MAX_RECENT:])
        results.append(refresh_stream(state))
    small, whole = results
    assert (small.oldest_step, whole.oldest_step) == (48, 0)
    assert (small.atlas_sha256, small.n_reference) == (whole.atlas_sha256, whole.n_reference)
    assert len(files(tmp_path / "small")) < 60 < 180 < len(files(tmp_path / "whole"))


def test_a_pruned_batch_still_counts_once(hvis, mixed, cli):
    hvis("add", "a.csv", "--batch-id", "a", "--keep-steps", 1)
    hvis("add", "b.csv", "--batch-id", "b")
    seen = add_many(mixed, 32).n_seen
    assert not Path("state/steps/00000002.json").exists()
    again = hvis("add", "b.csv", "--batch-id", "b", "--out", "again")
    assert (again.result["n_seen"], again.result["duplicate"]) == (seen, True)
    assert again.result["batch"]["n_records"] == 90
    assert cli("validate", "again", "--root", ".").result["level"] == "replayed"
    assert hvis("add", "a.csv", "--batch-id", "a").result["n_seen"] == seen
    assert hvis("add", "b.csv", "--batch-id", "a").error["code"] == "batch_id_reused"
    assert hvis("status", "--at-step", 3).error["code"] == "step_pruned"
    assert hvis("status", "--at-step", 99).error["code"] == "file_not_found"


def test_the_ledger_keeps_the_latest_batches(hvis, mixed, monkeypatch):
    monkeypatch.setattr(batches, "MAX_LEDGER_BATCHES", 5)
    hvis("add", "a.csv", "--keep-steps", 1)
    add_many(mixed, 17)
    assert np.load("state/batches/earlier.npz")["step"].tolist() == [11, 12, 13, 14, 15]


def test_the_marker_of_a_killed_call_does_not_pass_for_a_counted_batch(hvis, mixed):
    hvis("add", "a.csv", "--keep-steps", 1)
    pointer = Path("state/state.json").read_bytes()
    hvis("add", "b.csv", "--batch-id", "b")
    Path("state/state.json").write_bytes(pointer)
    seen = add_many(mixed, 17).n_seen
    assert hvis("add", "b.csv", "--batch-id", "b").result["n_seen"] == seen + 90


def test_a_failure_to_prune_loses_nothing_and_is_made_up(hvis, mixed, monkeypatch):
    def full_disk(*_):
        raise OSError(28, "No space left on device")

    hvis("add", "a.csv", "--batch-id", "a", "--keep-steps", 1)
    with monkeypatch.context() as patch:
        patch.setattr(batches, "write_whole", full_disk)
        assert add_many(mixed, 17).oldest_step == 16
    seen = hvis("add", "b.csv").result["n_seen"]
    assert not Path("state/steps/00000001.json").exists()
    assert hvis("add", "a.csv", "--batch-id", "a").result["n_seen"] == seen


def test_every_step_that_is_left_is_whole_wherever_pruning_is_interrupted(tmp_path, draw, monkeypatch):
    state = tmp_path / "state"
    init_stream(draw(150, 0), state, landmarks=20, max_its=1, keep_steps=1)
    with monkeypatch.context() as patch:
        patch.setattr(folder, "prune", lambda *_: None)
        for seed in range(1, 18):
            add_to_stream(draw(2, seed), state, batch_id=str(seed))
            if seed in (1, 2):
                refresh_stream(state)
    unlink = Path.unlink

    def unlink_and_read(path):
        unlink(path)
        for number in range(20):
            if path.parent.name == "steps" and folder.has_step(state, number):
                recent = folder.load_stream(state, number, with_recent=True).stream.recent
                assert recent.start == 0

    monkeypatch.setattr(Path, "unlink", unlink_and_read)
    pruning.prune(state, 16)
    assert [number for number in range(17) if folder.has_step(state, number)] == [0, 16]
    monkeypatch.undo()
    assert add_to_stream(draw(2, 5), state, batch_id="5").duplicate


def test_a_pruned_run_is_honest_and_a_kept_one_replays(hvis, mixed, cli):
    calls = [("add", "a.csv", "--batch-id", "a", "--keep-steps", 4), ("extend", "a.csv"), ("refresh",)]
    calls += [("status",), ("plot",), ("add", "a.csv", "--batch-id", "a"), ("refresh",)]
    for index, arguments in enumerate(calls):
        hvis(*arguments, "--out", f"runs/{index}")
    add_many(mixed, 11)
    assert hvis("add", "b.csv", "--out", "runs/checkpoint").result["step"] == 16
    assert cli("validate", "runs/checkpoint", "--root", ".").result["level"] == "replayed"
    for index in range(4):
        assert hvis("add", "b.csv", "--out", f"runs/kept{index}").status == 0
    assert sorted(path.name for path in Path("state/generations").iterdir()) == ["0", "3"]
    for run in *range(len(calls)), "checkpoint":
        reply = cli("validate", f"runs/{run}", "--root", ".")
        assert (reply.result["honest"], reply.result["level"]) == (True, "consistent")
        assert "run_pruned" in reply.warning_codes
    for run in "init", "runs/kept0":
        reply = cli("validate", run, "--root", ".")
        assert reply.result["level"] == "replayed"
        assert "run_pruned" not in reply.warning_codes
    assert cli("validate", "runs", "--root", ".", "--max-level", "consistent").result["honest"]

    receipt = json.loads(Path("runs/0/receipt.json").read_text())
    receipt["result"]["n_seen"] += 1
    Path("runs/0/receipt.json").write_text(json.dumps(receipt))
    Path("state/steps/00000017.npz").unlink()
    for run in "runs/0", "runs/kept0":
        assert cli("validate", run, "--root", ".").status == 1


@pytest.mark.parametrize("added", [20, 50])
def test_a_state_of_the_first_release_is_pruned_without_losing_its_records(tmp_path, added):
    state = shutil.copytree(RELEASED / "states" / "mixed", tmp_path / "state")
    before = folder.load_stream(state, None, with_recent=True).stream
    one_record = dict(
        zip(before.columns.names, before.columns.decode(before.recent.records[:1]), strict=True)
    )
    for _ in range(added):
        add_to_stream(one_record, state)
    assert (state / "steps/00000001.json").exists() == (added == 20)
    recent = folder.load_stream(state, None, with_recent=True).stream.recent
    np.testing.assert_array_equal(recent.records[:-added], before.recent.records)
    names = [
        json.loads(path.read_text()).get("batch_id") for path in RELEASED.glob("states/mixed/steps/*.json")
    ]
    assert all(batches.counted_batch(state, name, 100) for name in names if name)
