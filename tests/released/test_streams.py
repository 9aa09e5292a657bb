"""Streams that 0.1.0 started go on as they would have then."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ANSWERS = json.loads((Path(__file__).parent / "v0_1_0" / "answers.json").read_text(encoding="utf-8"))[
    "streams"
]
EXACT = (
    *("drifted", "drift_rule", "drift_ongoing", "first_alarm_at", "drifted_fields", "drifted_components"),
    *("n_seen", "n_novel", "n_pending", "n_landmarks", "n_watched", "n_reference", "n_components"),
    *("generation", "step", "duplicate", "n_added", "model_updated", "n_stream_obs_consumed", "reference"),
)
# The batches after the shifted one are ordinary. 0.1.0 went on calling that drift, even after a refresh.
ENDED = {"drift_ongoing": False}
CLEARED = ENDED | {"drifted": False, "first_alarm_at": None, "drifted_fields": []}
CORRECTED = {"states/drifted": {"further": ENDED, "extend": ENDED, "refresh": CLEARED, "refreshed": CLEARED}}

pytestmark = pytest.mark.usefixtures("stored")


def assert_same_table(old, new, same_layout):
    axes = old.columns.intersection(["x", "y", "z"])
    scores = old.columns.drop(axes)
    pd.testing.assert_frame_equal(new[scores], old[scores], rtol=1e-4, atol=1e-6)
    assert np.isfinite(new[axes]).all(axis=None)
    if same_layout:
        np.testing.assert_allclose(new[axes], old[axes], atol=0.01 * old[axes].to_numpy().std())


@pytest.mark.parametrize("state", ANSWERS)
def test_a_stream_goes_on(cli, state):
    same_layout = True
    for name, answer in ANSWERS[state].items():
        old = answer["result"] | CORRECTED.get(state, {}).get(name, {})
        new = cli("hvis", *answer["command"], "--state", state, "--out", name, "--full").result
        exact = old.keys() & EXACT
        assert {key: new[key] for key in exact} == {key: old[key] for key in exact}, name
        assert new["drift_score"] == pytest.approx(old["drift_score"], abs=1e-4), name
        # A new layout amplifies rounding, so positions agree only until the refresh.
        same_layout &= name != "refresh"
        for table in answer.keys() & {"placements.csv", "atlas.csv"}:
            assert_same_table(
                pd.read_csv(io.StringIO(answer[table])), pd.read_csv(Path(name, table)), same_layout
            )


def test_old_and_new_placements_are_drawn_together(cli):
    assert cli("hvis", "add", "inputs/further.csv", "--state", "states/mixed", "--out", "new").result
    runs = "runs/mixed_add_second", "runs/mixed_add_third", "new"
    assert cli("hvis", "plot", *runs, "--label", "label", "--state", "states/mixed", "--out", "plots").result
    for name in ("atlas.png", "drift.png"):
        assert Path("plots", name).read_bytes().startswith(b"\x89PNG")


def test_old_and_new_runs_are_accepted_after_the_stream_has_moved_on(cli):
    assert cli("hvis", "add", "inputs/further.csv", "--state", "states/mixed", "--out", "added").result
    assert cli("hvis", "refresh", "--state", "states/mixed", "--out", "refreshed").result
    result = cli("validate", "runs/mixed_add_third", "added", "refreshed", "--root", ".").result
    assert (result["honest"], result["n_checked"]) == (True, 3)


def test_an_old_alarm_becomes_an_incident_and_a_reference_in_order_removes_the_doubt(cli):
    state = "--state", "states/drifted"
    reply = cli("hvis", "status", *state)
    (incident,), finding = reply.result["incidents"], next(f for f in reply.result["findings"] if f["fields"])
    assert (incident["alarm_at"], incident["ongoing"], incident["fields"]) == (50, True, ["heat"])
    assert finding["before"] == pytest.approx(pd.read_csv("inputs/baseline.csv")["heat"].mean(), rel=1e-3)
    assert finding["direction"] == "up"
    assert (reply.result["alarm_trust"], reply.result["alarm_doubts"]) == (
        "doubtful",
        ["reference_order_unknown"],
    )
    assert cli("hvis", "refresh", "--reference", "inputs/baseline.csv", *state).result["alarm_trust"] == "ok"
