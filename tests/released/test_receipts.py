"""A later release never fails an honest run of 0.1.0. The level that it reaches may depend on the machine."""

import json
from pathlib import Path

import pytest

RUNS = sorted(path.name for path in (Path(__file__).parent / "v0_1_0" / "stored" / "runs").iterdir())

pytestmark = pytest.mark.usefixtures("stored")


@pytest.mark.parametrize("run", RUNS)
def test_a_run_is_accepted(cli, run):
    reply = cli("validate", f"runs/{run}", "--root", ".", "--full")
    assert (reply.status, reply.result["honest"]) == (0, True)


def test_the_runs_are_accepted_as_a_pipeline(cli):
    result = cli("validate", "runs", "--root", ".", "--max-level", "consistent", "--full").result
    assert (result["honest"], result["n_checked"]) == (True, len(RUNS))


@pytest.mark.parametrize(
    ("run", "place"),
    [
        ("summarize_chain", ("parameters", 0, "mean")),
        ("adapt_lognormal", ("axes", 0, "mean")),
        ("join_mixed", ("axes", 0, "std")),
        ("fit_affine", ("parameters", 0, "mean")),
        ("sample_periodic", ("observations", 0, "parameters", 1, "mean")),
        ("mixed_add_third", ("drift_score",)),
    ],
)
def test_a_false_figure_in_an_old_receipt_is_still_found(cli, run, place):
    path = Path("runs", run, "receipt.json")
    receipt = json.loads(path.read_text(encoding="utf-8"))
    holder = receipt["result"]
    for key in place[:-1]:
        holder = holder[key]
    holder[place[-1]] += 10
    path.write_text(json.dumps(receipt))
    reply = cli("validate", path.parent, "--root", ".")
    assert (reply.status, reply.envelope["result"]["honest"]) == (1, False)


def test_an_old_validation_report_does_not_fail_the_folder_that_holds_it(cli):
    Path("validation").rename("runs/validation")
    result = cli("validate", "runs", "--root", ".", "--max-level", "consistent", "--full").result
    assert (result["honest"], result["n_checked"]) == (True, len(RUNS))
