import random
from dataclasses import replace
from pathlib import Path

import pytest
from validation import forgery, scenarios
from validation.forgery import entry, rewrite, snapshot
from validation.replies import codes, warning_codes, with_status

from posterior_skills import validate
from posterior_skills.contract.operation import Outcome
from posterior_skills.contract.registry import find_operation

WARNING = {"code": "invented", "message": "A warning.", "hint": "None."}


def test_every_honest_run_replays_after_a_move_and_nothing_is_written(made):
    before, reply = snapshot(made), validate(made, min_level="replayed")
    assert (reply["errors"], reply["result"]["n_checked"]) == ([], len(scenarios.CALLS))
    assert snapshot(made) == before


@pytest.mark.parametrize("name", scenarios.CALLS)
def test_a_changed_claim_fails_even_with_its_hashes_repaired(made, name):
    rng = random.Random(name)
    chosen = rng.sample(
        forgery.mutations(made / name, rng), 2 if name in ("neural", "compare", "plots", "map") else 8
    )
    assert forgery.unnoticed(made / name, chosen, validate) == []


@pytest.mark.parametrize(("name", "file"), [("plots", "corner.png"), ("chain", "summary.fits")])
def test_a_changed_plot_or_fits_file_fails(made, name, file):
    with forgery.forged(made / name, forgery.edits(made / name / file, random.Random(0))[0][1]):
        assert codes(validate(made / name)) == ["replay_file"]


def test_rounding_in_an_exported_netcdf_file_still_replays(made):
    with forgery.forged(made / "arviz", lambda: forgery.edit_netcdf(made / "arviz/posterior.nc", 1e-14)):
        assert validate(made / "arviz", min_level="replayed")["ok"]


def test_repairing_hashes_alone_changes_no_verdict(made):
    with forgery.forged(made / "join", lambda: rewrite(made / "join" / "posterior.json", lambda _: None)):
        assert validate(made / "join", min_level="replayed")["ok"]


def test_a_network_from_another_blas_is_recomputed_but_not_replayed(made):
    with forgery.forged(made / "neural", lambda: forgery.pretend_foreign(made / "neural")):
        reply = validate(made / "neural", min_level="replayed")
    assert (reply["result"]["level"], codes(reply)) == ("recomputed", ["level_too_low"])


def test_output_paths_in_a_forged_request_are_not_written(work):
    rewrite(work / "affine/receipt.json", lambda r: r["request"].update(trace_output=str(work / "new.json")))
    assert not validate(work / "affine")["ok"]
    assert not (work / "new.json").exists()


def test_a_replay_commits_nothing_and_writes_only_to_scratch(work, validate_with):
    def write(product, request, outputs):
        outputs.json(work / "state" / "head.json", {})
        outputs.json(Path(outputs.folder, *[".."] * 40, *work.parts[1:], "escaped.json"), {})
        outputs.on_commit((work / "committed").touch)

    before = snapshot(work)
    assert codes(validate_with(work / "adapt", write=write)) == ["replay_outputs"]
    assert snapshot(work) == before


def test_a_forged_receipt_cannot_send_the_replay_elsewhere(made, validate_with):
    run, requests = made / "catalog", []

    def spy(request):
        requests.append(request)
        return Outcome({}, None)

    def add_scheduler():
        rewrite(run / "receipt.json", lambda receipt: receipt["request"].update(scheduler="elsewhere"))

    with forgery.forged(run, add_scheduler):
        validate_with(run, replay=spy, write=lambda *_: None)
    assert len(requests) == 1
    assert "elsewhere" not in repr(requests[0]).replace(str(made), "")


@pytest.mark.parametrize(
    ("code", "edit"),
    [
        ("replay_result", lambda receipt, work: receipt["result"]["axes"][0].update(mean=1e6)),
        ("replay_warnings", lambda receipt, work: receipt["warnings"].append(dict(WARNING))),
        ("replay_inputs", lambda receipt, work: receipt["inputs"].append(entry(work / "pairs.npz"))),
        ("replay_outputs", lambda receipt, work: receipt["outputs"].append(entry(work / "pairs.npz"))),
    ],
)
def test_each_part_of_a_receipt_is_compared_with_the_replay(work, validate_with, code, edit):
    assert code in with_status(validate_with(work / "adapt", checks=lambda run: ()), "passed")
    rewrite(work / "adapt/receipt.json", lambda receipt: edit(receipt, work))
    assert codes(validate_with(work / "adapt", checks=lambda run: ())) == [code]


@pytest.mark.parametrize(("settled", "expected"), [(0, []), (1, ["replay_request"])])
def test_what_the_computation_settles_must_be_what_the_request_records(
    work, validate_with, settled, expected
):
    def settling(request):
        return replace(find_operation("join").compute(request), resolved={"seed": settled})

    assert codes(validate_with(work / "join", replay=settling)) == expected


def test_a_picture_from_another_matplotlib_is_not_compared(made):
    from PIL import Image, PngImagePlugin

    run, tags = made / "plots", PngImagePlugin.PngInfo()
    tags.add_text("Software", "Matplotlib version1.0")
    assert "plot_not_compared" not in warning_codes(validate(run))
    with forgery.forged(run, lambda: Image.new("RGB", (9, 9)).save(run / "corner.png", pnginfo=tags)):
        reply = validate(run)
    assert (codes(reply), "plot_not_compared" in warning_codes(reply)) == ([], True)
