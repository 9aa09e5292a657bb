"""The main job, from the command line."""

import json
from pathlib import Path

import pytest

from posterior_skills.bundle import EXAMPLES


def test_each_step_reads_the_last_and_a_flipped_flag_is_caught(cli):
    pairs = ("--simulations", EXAMPLES / "simulations.json", "--observation", EXAMPLES / "observation.json")
    fitted = cli("fit", "--model", "affine", *pairs, "--out", "1").result["parameters"][0]
    cli("summarize", "1/posterior.json", "--out", "2")
    cli(
        "adapt",
        "2/posterior.json",
        "--to",
        [{"name": "onset", "unit": "min"}],
        "--convert-units",
        "--out",
        "3",
    )
    onset = cli("join", "3/posterior.json", EXAMPLES / "chain", "--out", "4").result["axes"][0]
    # The exact posterior of this linear model has mean 352.0 s and standard deviation 12.2 s.
    assert (fitted["mean"], fitted["std"]) == pytest.approx((352.0, 12.2), abs=1)
    assert (onset["mean"] * 60, onset["std"] * 60) == pytest.approx((352.0, 12.2), abs=1)
    assert cli("validate", ".").result["level"] == "replayed"

    trace = Path("1/training_trace.json")
    trace.write_text(json.dumps(json.loads(trace.read_text()) | {"optimizer_state_changed": False}))
    assert [cli("validate", path).status for path in (trace, "1", ".")] == [1, 1, 1]
