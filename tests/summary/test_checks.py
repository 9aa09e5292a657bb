"""A receipt must say what the run's own summary or catalogue says."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from posterior_skills.contract.receipts import Run
from posterior_skills.summary.checks import check_run


def run_of(folder, result, each=False):
    outputs = dict.fromkeys(Path(folder).iterdir(), "")
    return Run(Path(folder), "summarize", "0.1.0", {"each": each}, {}, outputs, result, ())


def statuses(run):
    return [check.status for check in check_run(run)]


@pytest.mark.parametrize(
    "place",
    [
        ("n_samples",),
        ("effective_sample_size",),
        ("evidence", "logz"),
        ("parameters", 0, "median"),
        ("parameters", 1, "rhat"),
        ("parameters", 2, "hdi", 0, 1),
    ],
)
def test_a_figure_that_the_summary_does_not_hold_is_found(cli, table, place):
    pd.DataFrame(table).to_csv("draws.csv", index=False)
    result = cli("summarize", "draws.csv", "--evidence", "--out", "run").result
    assert statuses(run_of("run", result)) == ["passed"]
    holder = result
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] += 1
    assert statuses(run_of("run", result)) == ["failed"]


def test_fixed_missing_and_partly_missing_parameters_pass(cli):
    Path("odd.csv").write_text(
        "x,fixed,gaps,none\n" + "".join(f"{n**0.5},7,{n % 3 or ''},nan\n" for n in range(60))
    )
    assert statuses(run_of("run", cli("summarize", "odd.csv", "--out", "run").result)) == ["passed"]


def test_a_catalogues_counts_are_those_of_its_rows(cli):
    Path("runs").mkdir()
    np.save("runs/#short.npy", np.random.default_rng(0).standard_normal((20, 2)))
    Path("runs/bad, really.txt").write_text("nothing")
    result = cli("summarize", "--each", "runs", "--out", "run", "--workers", 1).result
    assert statuses(run_of("run", result, each=True)) == ["passed"]
    for forged in (
        {"n_failed": 0},
        {"verdicts": {"ok": 1, "doubtful": 0, "unreliable": 0}},
        {"rows_by_code": {}},
    ):
        assert statuses(run_of("run", result | forged, each=True)) == ["failed"]
    receipt = json.loads(Path("run/receipt.json").read_text())
    receipt["result"]["n_failed"] = 0
    Path("run/receipt.json").write_text(json.dumps(receipt))
    assert cli("validate", "run", "--max-level", "consistent").status == 1
