import json

from validation.forgery import entry, rewrite
from validation.replies import codes, with_status

from posterior_skills import validate


def test_a_pipeline_fails_where_an_earlier_run_was_replaced_or_lost_its_receipt(cli, work):
    assert cli("validate", work, "--out", work / "report").result["n_checked"] == 4
    assert cli("validate", work).result["n_checked"] == 4
    (work / "adapt" / "receipt.json").unlink()
    assert codes(validate(work)) == ["pipeline"]
    fit = ["fit", "--simulations", work / "pairs.npz", "--model", "affine", "--observation", [1, 1]]
    cli(*fit, "--out", work / "affine")
    assert validate(work)["result"]["failed"] == [str(work / "join"), str(work / "summary")]


def test_an_input_must_be_what_the_earlier_run_wrote(work):
    assert "Inputs from earlier runs: 2." in json.dumps(validate(work)["result"]["checks"])
    rewrite(work / "join/receipt.json", lambda receipt: receipt["inputs"][0].update(sha256="0" * 64))
    assert "is not the one that" in with_status(validate(work), "failed")["pipeline"]


def test_runs_cannot_depend_on_each_other(work):
    rewrite(
        work / "adapt/receipt.json", lambda each: each["inputs"].append(entry(work / "join/posterior.json"))
    )
    assert "depends on it" in with_status(validate(work, max_level="consistent"), "failed")["pipeline"]
