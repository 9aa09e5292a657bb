import hashlib
import json
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from validation import forgery, sbi_attempt, scenarios

from posterior_skills import SkillError, validate
from posterior_skills.contract.operation import Operation, Outcome
from posterior_skills.validation.runs import recomputation

SECRET = "TOPSECRET"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    return scenarios.make(folder / "made", 3).rename(folder / "moved é here")


@pytest.fixture
def work(tmp_path):
    """A short pipeline, to damage."""
    return scenarios.make(tmp_path / "work", 0, ["join"])


def codes(reply):
    return [error["code"] for error in reply["errors"]]


def rewrite(path, change):
    document = json.loads(path.read_bytes())
    change(document)
    path.write_text(json.dumps(document))


def entry(path):
    return {"path": str(path), "sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


def snapshot(folder):
    return {
        path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")
    }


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


def test_repairing_hashes_alone_changes_no_verdict(made):
    with forgery.forged(made / "join", lambda: rewrite(made / "join" / "posterior.json", lambda _: None)):
        assert validate(made / "join", min_level="replayed")["ok"]


def test_a_network_from_another_blas_is_recomputed_but_not_replayed(made):
    with forgery.forged(made / "neural", lambda: forgery.pretend_foreign(made / "neural")):
        reply = validate(made / "neural", min_level="replayed")
    assert (reply["result"]["level"], codes(reply)) == ("recomputed", ["level_too_low"])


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
    assert validate(work / "affine", time_limit=1e-9)["result"]["level"] == "consistent"
    assert validate(work / "adapt", time_limit=1e-9)["result"]["level"] == "consistent"


def test_a_pipeline_fails_where_an_earlier_run_was_replaced_or_lost_its_receipt(cli, work):
    assert cli("validate", work, "--out", work / "report").result["n_checked"] == 4
    assert cli("validate", work).result["n_checked"] == 4
    (work / "adapt" / "receipt.json").unlink()
    assert codes(validate(work)) == ["pipeline"]
    fit = ["fit", "--simulations", work / "pairs.npz", "--model", "affine", "--observation", [1, 1]]
    cli(*fit, "--out", work / "affine")
    assert validate(work)["result"]["failed"] == [str(work / "join"), str(work / "summary")]


def test_a_report_never_replaces_the_receipt_that_it_checked(cli, work):
    assert cli("validate", work / "adapt", "--out", work / "adapt").error["code"] == "output_is_input"


@pytest.fixture
def stand_in(monkeypatch, work):
    """Validate the run of adapt as if adapt were this code."""

    def call(compute, write=lambda product, request, outputs: None, **options):
        monkeypatch.setattr(
            recomputation, "find_operation", lambda name: Operation("adapt", dict, compute, write)
        )
        return validate(work / "adapt", **options)

    return call


def test_a_replay_commits_nothing_and_writes_only_to_scratch(stand_in, work):
    def write(product, request, outputs):
        outputs.json(work / "state" / "head.json", {})
        outputs.json(Path(request["out"], *[".."] * 40, *work.parts[1:], "escaped.json"), {})
        outputs.on_commit((work / "committed").touch)

    before = snapshot(work)
    assert "replay_outputs" in codes(stand_in(lambda request: Outcome({}, None), write))
    assert snapshot(work) == before


def test_output_paths_in_a_forged_request_are_not_written(work):
    rewrite(work / "affine/receipt.json", lambda r: r["request"].update(trace_output=str(work / "new.json")))
    assert not validate(work / "affine")["ok"]
    assert not (work / "new.json").exists()


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize(
    "content",
    [
        {SECRET: 1},
        {"schema_version": 1, "kind": "gaussian", "axes": [{"name": SECRET}], "mean": [1], "cov": [[1]]},
        {
            "schema_version": 1,
            "kind": "gaussian",
            "axes": scenarios.AXES,
            "mean": [1, 7.31731],
            "cov": [[1, 0], [0, 1]],
        },
    ],
)
def test_a_file_outside_the_given_folders_is_never_printed(work, content, listed):
    (secret := work / "secret.json").write_text(json.dumps(content))

    def point(receipt):
        receipt["request"]["posterior"] = str(secret)
        receipt["inputs"] = [entry(secret), entry(work / "linear.json")][0 if listed else 1 :]

    rewrite(work / "adapt" / "receipt.json", point)
    hidden, shown = (json.dumps(validate(work / "adapt", **options)) for options in ({}, {"root": work}))
    assert '"ok": false' in hidden
    assert SECRET not in hidden
    assert "731" not in hidden.replace(str(work), "")
    assert "withheld" in hidden
    assert "withheld" not in shown


@pytest.mark.parametrize(
    "name", [sbi_attempt.TRACE, sbi_attempt.PAIRS, sbi_attempt.MANIFEST, sbi_attempt.SAMPLES]
)
def test_a_link_out_of_an_attempt_is_not_followed(tmp_path, name):
    attempt = sbi_attempt.save(sbi_attempt.honest(steps=1), tmp_path / "attempt")
    (attempt / "recovery" / name).rename(tmp_path / "outside.json")
    (attempt / "recovery" / name).symlink_to(tmp_path / "outside.json")
    assert "lies outside" in validate(attempt)["errors"][0]["message"]
    assert validate(attempt, root=tmp_path)["ok"]


def test_root_confines_the_inputs(work):
    assert validate(work / "affine", root=work)["ok"]
    assert "outside --root" in validate(work / "affine", root=work / "affine")["errors"][0]["message"]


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


@pytest.mark.parametrize(
    ("name", "demand", "code"),
    [
        ("frozen", {"require_change": True}, "quality_change"),
        ("frozen", {"require_lower_loss": True}, "quality_lower_loss"),
        ("frozen", {"min_trust": "doubtful"}, "quality_trust"),
        ("adapt", {"require_change": True}, "quality_change"),
    ],
)
def test_a_missed_gate_fails_an_honest_run(made, name, demand, code):
    reply = validate(made / name, **demand)
    assert (codes(reply), reply["result"]["honest"], reply["result"]["quality_ok"]) == ([code], True, False)
    assert validate(made / "affine", **demand)["result"]["quality_ok"] is True


def test_a_policy_file_gates_the_fit_of_a_pipeline_on_its_c2st(made, work):
    shutil.copytree(made / "frozen", work / "apart" / "frozen")
    shutil.copy(made / "pairs.npz", work / "apart")
    (work / "apart").rename(apart := work.parent / "apart")
    policy = work / "policy.json"
    policy.write_text(json.dumps({"reference": "reference.npy", "max_c2st": 0.6, "require_change": True}))
    reply = validate(work, policy=policy)
    assert reply["errors"] == []
    assert [gate["name"] for gate in reply["result"]["gates"]] == ["change", "c2st"]
    assert codes(validate(apart / "frozen", policy=policy, require_change=False)) == ["quality_c2st"]


@pytest.mark.parametrize(
    "options",
    [
        {"policy": {"require_chnage": True}},
        {"max_c2st": 0.6},
        {"min_level": "replayed", "max_level": "consistent"},
    ],
)
def test_a_demand_that_cannot_be_applied_is_refused(made, options):
    with pytest.raises(SkillError):
        validate(made / "adapt", **options)


def test_a_stream_is_checked_against_its_state_after_that_has_moved_on(cli, tmp_path):
    work = scenarios.make(tmp_path / "work", 0, ["add"])
    cli("hvis", "add", work / "batch.csv", "--state", work / "state")
    assert validate(work / "add", min_level="replayed")["errors"] == []
    atlas = work / "state" / "generations" / "0" / "atlas.npy"
    np.save(atlas, np.load(atlas) + 0.01)
    assert codes(validate(work / "add")) == ["input_hashes"]


def test_a_wrong_loss_is_shown_with_its_true_value_though_the_pairs_lie_outside(work):
    run = work / "affine"
    true = json.loads((run / "training_trace.json").read_bytes())["loss_after"]

    def edit():
        forgery.edit_json(run / "training_trace.json", ["loss_after"])
        forgery.edit_json(run / "receipt.json", ["result", "loss_after"])

    with forgery.forged(run, edit):
        first = validate(run)["result"]["checks"][0]
    assert (first["claimed"], first["found"]) == pytest.approx((1.01 * true, true))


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
