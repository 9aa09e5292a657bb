from pathlib import Path

import numpy as np
import pytest
from validation import forgery, sbi_attempt, scenarios
from validation.forgery import rewrite
from validation.replies import codes, verdict, warning_codes, with_status

from posterior_skills import validate
from posterior_skills.contract.checks import failed, passed, skipped
from posterior_skills.errors import InputError
from posterior_skills.io.files import read_bytes


def test_flipping_the_flag_exits_1_and_shows_both_values(cli, work):
    with forgery.forged(
        work / "affine",
        lambda: forgery.edit_json(work / "affine/training_trace.json", ["optimizer_state_changed"]),
    ):
        reply = cli("validate", work / "affine")
    first = reply.envelope["result"]["checks"][0]
    assert (reply.status, first["name"], first["claimed"], first["found"]) == (
        1,
        "flag_matches_parameters",
        False,
        True,
    )


@pytest.mark.parametrize(
    ("file", "code"), [("pairs.npz", "input_hashes"), ("affine/training_trace.json", "output_hashes")]
)
@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes() + b" ")])
def test_removed_or_altered_evidence_fails_at_any_level(work, file, code, damage):
    damage(work / file)
    reply = validate(work / "affine", max_level="consistent")
    assert (codes(reply)[0], reply["result"]["level"]) == (code, None)


@pytest.mark.parametrize("side", ["inputs", "outputs"])
@pytest.mark.parametrize("name", ["affine", "summary"])
def test_evidence_cannot_be_dropped_from_the_receipt(work, name, side):
    rewrite(work / name / "receipt.json", lambda receipt: receipt[side].pop(0))
    assert not validate(work / name)["ok"]


@pytest.mark.parametrize(
    "fields", [{"operation": "validate"}, {"operation": "os.system"}, {"schema_version": 0}, {"request": {}}]
)
def test_a_receipt_that_is_not_ours_fails(work, fields):
    rewrite(work / "adapt" / "receipt.json", lambda receipt: receipt.update(fields))
    assert codes(validate(work / "adapt")) == ["receipt"]


def test_a_skipped_replay_never_counts(work):
    assert validate(work / "affine", max_level="recomputed")["result"]["level"] == "recomputed"


@pytest.mark.parametrize("name", ["affine", "adapt"])
def test_no_level_is_reached_if_the_time_limit_cuts_off_the_first_checks(work, name):
    reply = validate(work / name, time_limit=1e-9)
    assert (verdict(reply), codes(reply)) == ((True, None), ["level_too_low"])
    assert "--time-limit" in reply["errors"][0]["message"]


@pytest.mark.parametrize(("last_level", "reached"), [("consistent", None), ("recomputed", "consistent")])
def test_checks_that_are_cut_short_earn_only_the_levels_that_they_finished(
    work, validate_with, last_level, reached
):
    def checks(run):
        yield passed("first")
        yield passed("second", "", last_level)
        raise MemoryError

    assert verdict(validate_with(work / "adapt", checks=checks)) == (True, reached)


def test_a_report_never_replaces_the_receipt_that_it_checked(cli, work):
    assert cli("validate", work / "adapt", "--out", work / "adapt").error["code"] == "output_is_input"


def test_a_fit_written_into_an_attempt_is_checked_from_its_receipt(cli, work):
    files = {name: each for name, each in sbi_attempt.honest(steps=1).items() if "posterior" not in name}
    files[sbi_attempt.RESULT]["metrics"] = {"accuracy": 0.9}
    logs = sbi_attempt.save(files, work / "attempt") / "recovery" / "logs"
    cli(
        "fit",
        "--simulations",
        work / "pairs.npz",
        "--observation",
        [0, 0],
        "--model",
        "affine",
        "--out",
        logs,
    )
    assert validate(work / "attempt", min_level="replayed", min_trust="unreliable")["errors"] == []
    (logs / "model.npz").unlink()
    assert codes(validate(work / "attempt")) == ["output_hashes"]


def test_a_stream_is_checked_against_its_state_after_that_has_moved_on(cli, tmp_path):
    work = scenarios.make(tmp_path / "work", 0, ["add"])
    cli("hvis", "add", work / "batch.csv", "--state", work / "state")
    assert validate(work / "add", min_level="replayed")["errors"] == []
    atlas = work / "state" / "generations" / "0" / "atlas.npy"
    np.save(atlas, np.load(atlas) + 0.01)
    assert codes(validate(work / "add")) == ["input_hashes"]


@pytest.mark.parametrize("name", ["adapt/receipt.json", "adapt/posterior.json", "trace.json"])
def test_a_link_to_itself_is_a_failure_not_a_fault(work, name):
    (work / name).unlink(missing_ok=True)
    (work / name).symlink_to(Path(name).name)
    assert validate(work, max_level="consistent")["result"]["honest"] is False


def test_a_trace_named_alone_is_held_to_the_receipt_beside_it(work):
    trace = work / "affine" / "training_trace.json"
    assert validate(trace)["result"]["level"] == "consistent"
    forgery.edit_json(trace, ["loss_after"])
    assert codes(validate(trace)) == ["output_hashes"]


def test_files_too_large_to_hash_in_time_fail(work):
    assert validate(work / "adapt", time_limit=1, max_level="consistent")["ok"]
    with (work / "linear.json").open("ab") as stream:
        stream.truncate(300_000_000)
    assert codes(validate(work / "adapt", time_limit=1)) == ["hashes"]


@pytest.mark.parametrize("key", ["loss_before", "loss_after", "steps", "optimizer_state_changed", "trust"])
def test_a_result_must_say_what_the_documents_of_its_run_say(work, key):
    assert f"result_{key}" in with_status(validate(work / "affine", max_level="consistent"), "passed")
    change = (lambda _: "unreliable") if key == "trust" else forgery.changed
    forgery.edit_json(work / "affine/receipt.json", ["result", key], change)
    assert codes(validate(work / "affine", max_level="consistent")) == [f"result_{key}"]


def test_an_invalid_posterior_fails(work):
    run = work / "adapt"
    assert "posterior_document" in with_status(validate(run), "passed")
    with forgery.forged(run, lambda: rewrite(run / "posterior.json", lambda each: each.pop("mean"))):
        assert codes(validate(run)) == ["documents"]


def test_a_file_that_the_receipt_does_not_list_is_pointed_out(work):
    assert warning_codes(validate(work / "adapt")) == []
    (work / "adapt" / "better.json").write_text("{}")
    assert warning_codes(validate(work / "adapt")) == ["unlisted_files"]


def test_the_checks_of_an_operation_may_rest_only_on_listed_files(work, validate_with):
    def reading(name):
        return lambda run: [passed("size", str(len(read_bytes(run.folder / name))), "recomputed")]

    (work / "adapt" / "notes.txt").write_text("unlisted")
    assert codes(validate_with(work / "adapt", checks=reading("posterior.json"))) == []
    assert codes(validate_with(work / "adapt", checks=reading("notes.txt"))) == ["evidence_listed"]


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        (InputError("not_numeric", "Refused.", ""), (False, None)),
        (KeyError("mean"), (False, None)),
        (MemoryError(), (True, "consistent")),
        (ModuleNotFoundError("No module named 'h5py'", name="h5py"), (True, "consistent")),
    ],
)
@pytest.mark.parametrize(("part", "name"), [("checks", "recomputation"), ("replay", "replay")])
def test_an_error_is_the_fault_of_the_run_unless_the_machine_lacks_something(
    work, validate_with, part, name, error, expected
):
    def raising(_):
        raise error

    reply = validate_with(work / "adapt", **{"checks": lambda run: (), part: raising})
    honest, level = expected
    assert verdict(reply) == (honest, None if part == "checks" else level)
    assert name in with_status(reply, "skipped" if honest else "failed")


def test_the_lowest_level_still_runs_the_checks_that_an_operation_has_at_that_level(work, validate_with):
    def validate_lowest(*checks):
        return validate_with(work / "adapt", {"max_level": "consistent"}, checks=lambda run: checks)

    beyond = failed("beyond", "Wrong.", "recomputed")
    assert verdict(validate_lowest(passed("own"), beyond)) == (True, "consistent")
    assert codes(validate_lowest(failed("own", "Wrong."), beyond)) == ["own"]


@pytest.mark.parametrize(
    ("checks", "level"),
    [
        ([], "replayed"),
        ([skipped("replay", "Another BLAS.", "replayed")], "consistent"),
        ([passed("own", "", "recomputed"), skipped("replay", "Another BLAS.", "replayed")], "recomputed"),
        ([skipped("own", "No data.", "recomputed")], "consistent"),
    ],
)
def test_hashes_alone_never_amount_to_recomputing(work, validate_with, checks, level):
    assert verdict(validate_with(work / "adapt", checks=lambda run: checks)) == (True, level)
