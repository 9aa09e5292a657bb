import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from posterior_skills import StreamingHvis
from posterior_skills.io.schemas import check_schema

QUICK = ("--landmarks", 80, "--max-its", 40)


def read(path):
    return pd.read_csv(path, dtype={"id": str})


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_ids_and_labels_are_carried_and_the_atlas_does_not_move(hvis):
    assert [field["name"] for field in hvis.started.result["fields"]] == ["size", "hits", "colour"]
    atlas, before = read("init/atlas.csv"), snapshot("state/generations")
    assert atlas["id"].tolist() == [f"{row:04d}" for row in atlas["row"]]
    assert hvis("add", "a.csv", "--out", "run").result["n_seen"] == 60
    placed, counters = read("run/placements.csv"), json.loads(Path("run/counters.json").read_text())
    assert placed["id"].tolist() == read("a.csv")["id"].tolist()
    assert set(placed["label"]) == {"'=k$_$"}
    assert snapshot("state/generations") == before
    check_schema(counters, "hvis-counters", "counters.json")
    assert (counters["before"]["n_seen"], counters["after"]["n_seen"]) == (0, 60)


def test_the_saved_stream_is_the_python_one(hvis):
    names = ["size", "hits", "colour"]
    stream = StreamingHvis.from_table(read("table.csv")[names], landmarks=80, max_its=40, estimator=True)
    for name in "ab":
        result = hvis("add", f"{name}.csv", "--out", name).result
        assert stream.add(read(f"{name}.csv")) == pytest.approx(
            read(f"{name}/placements.csv")[["x", "y"]], abs=1e-6
        )
        assert result["drift_score"] == pytest.approx(stream.drift_score())
    assert hvis("refresh").result["n_stream_obs_consumed"] == stream.refresh()["n_stream_obs_consumed"] == 150


def test_columns_are_matched_by_name_in_any_format(hvis):
    frame = read("a.csv")
    frame.loc[0, "size"], frame.loc[1, "colour"] = np.nan, "pink"
    frame.to_csv("a.csv", index=False)
    frame.iloc[:, ::-1].rename(columns=str.upper).assign(x=1).to_csv("turned.csv", index=False, sep=";")
    Path("a.jsonl").write_text("\n".join(json.dumps(row.dropna().to_dict()) for _, row in frame.iterrows()))
    for index, name in enumerate(["a.csv", "turned.csv", "a.jsonl"]):
        assert hvis("add", name, "--out", index).result["batch"]["n_records"] == 60
        assert read(f"{index}/placements.csv").iloc[:, :8].equals(read("0/placements.csv").iloc[:, :8])
    assert read("0/placements.csv")["novel"][1] == 1


def test_a_supplied_model_atlas_and_reference_are_used(hvis, cli):
    coordinates = np.random.default_rng(0).normal(size=(60, 2))
    np.save("xy.npy", coordinates)
    given = "--model", "state/generations/0/model.json", "--atlas", "xy.npy", "--reference", "b.csv"
    assert (
        cli("hvis", "init", "a.csv", "--state", "other", *given, "--out", "run").result["n_reference"] == 90
    )
    assert read("run/atlas.csv")[["x", "y"]].to_numpy() == pytest.approx(coordinates, abs=1e-12)


def test_a_retried_batch_counts_once_and_lands_as_before(hvis):
    hvis("add", "a.csv", "--batch-id", "../a", "--out", "first")
    hvis("add", "b.csv")
    hvis("refresh")
    again = hvis("add", "a.csv", "--batch-id", "../a", "--out", "again")
    assert (again.result["n_seen"], again.result["duplicate"]) == (150, True)
    assert read("again/placements.csv").equals(read("first/placements.csv"))
    assert hvis("add", "b.csv", "--batch-id", "../a").error["code"] == "batch_id_reused"


@pytest.mark.parametrize("survived", range(5))
def test_a_call_that_dies_at_any_write_leaves_the_old_state_or_the_new(hvis, monkeypatch, survived):
    replace, done = Path.replace, []

    def failing(path, target):
        if len(done) >= survived:
            raise OSError(28, "No space left on device")
        done.append(replace(path, target))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", failing)
        assert hvis("add", "a.csv", "--batch-id", "a", "--out", "run").status == 2
    assert hvis("status").result["n_seen"] == (60 if survived == 4 else 0)
    hvis("add", "b.csv")
    assert hvis("add", "a.csv", "--batch-id", "a", "--out", "run").result["n_seen"] == 150


def test_concurrent_calls_lose_no_update(hvis):
    command = [
        sys.executable,
        "-m",
        "posterior_skills",
        "hvis",
        "add",
        "a.csv",
        "--state",
        "state",
        "--batch-id",
    ]
    calls = [subprocess.Popen([*command, name], stdout=subprocess.DEVNULL) for name in "abca"]
    assert [call.wait() for call in calls] == [0] * 4
    assert hvis("status").result["n_seen"] == 180


def test_refusals_name_the_cause_and_change_nothing(hvis, cli):
    hvis("add", "a.csv")
    read("a.csv").drop(columns="hits").to_csv("short.csv", index=False)
    Path("bad.csv").write_text("size,hits,colour\n1,2,red\nbroken,2,red\nbroken,2,red\n")
    before = snapshot("state")
    assert "'hits'" in hvis("add", "short.csv").error["message"]
    assert "broken" in hvis("add", "bad.csv").error["message"]
    assert hvis("init", "table.csv").error["code"] == "state_exists"
    assert hvis("add", "a.csv", "--at-step", 0).error["code"] == "stale_step"
    assert cli("hvis", "add", "a.csv", "--state", "nowhere").error["code"] == "no_state"
    assert snapshot("state") == before
    assert not Path("nowhere").exists()


def test_another_spelling_of_a_category_is_pointed_out(hvis):
    Path("caps.csv").write_text("size,hits,colour\n1,2,Red\n")
    assert "colour=Red" in hvis("add", "caps.csv").envelope["warnings"][0]["message"]


def test_an_empty_batch_is_no_error(hvis):
    Path("empty.csv").write_text("size,hits,colour\n")
    assert hvis("add", "empty.csv", "--out", "run").result["n_seen"] == 0
    assert read("run/placements.csv").empty


def test_a_newer_or_damaged_state_is_refused(hvis):
    np.save("state/generations/0/atlas.npy", np.zeros((80, 2)))
    assert hvis("status").error["code"] == "hash_mismatch"
    Path("state/state.json").write_text('{"schema_version": 2, "step": 0}')
    assert hvis("status").error["code"] == "newer_format"


def test_a_stream_goes_on_without_steps_that_were_deleted_by_hand(hvis):
    for _ in range(3):
        hvis("add", "a.csv")
    for path in Path("state/steps").glob("0000000[012].*"):
        path.unlink()
    assert hvis("add", "a.csv").result["n_seen"] == 240
    assert hvis("refresh").result["n_stream_obs_consumed"] == 120


def test_an_array_whose_first_column_counts_rows_streams(cli, draw):
    np.save("rows.npy", np.column_stack([np.arange(200), draw(200, 0)]))
    assert len(cli("hvis", "init", "rows.npy", "--state", "s", *QUICK).result["fields"]) == 4
    assert cli("hvis", "add", "rows.npy", "--state", "s").result["n_seen"] == 200


def test_one_output_folder_serves_batch_after_batch(hvis):
    for name, seen in ("a", 60), ("a", 60), ("b", 150):
        reply = hvis("add", f"{name}.csv", "--batch-id", name, "--out", "run")
        assert reply.result["n_seen"] == seen
        assert "stale_files" not in reply.warning_codes
