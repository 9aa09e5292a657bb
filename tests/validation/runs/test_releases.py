"""Claiming another release excuses a difference from this one, and never earns a level."""

import random
from functools import partial

import pytest
from validation import forgery
from validation.forgery import claim_other_release, rewrite
from validation.replies import codes, verdict, warning_codes, with_status

from posterior_skills import validate
from posterior_skills.contract.checks import equal, failed, passed
from posterior_skills.errors import InputError


def test_a_replay_that_matches_earns_its_level(work):
    assert warning_codes(validate(work / "adapt")) == []
    claim_other_release(work / "adapt")
    reply = validate(work / "adapt", min_level="replayed")
    assert (codes(reply), warning_codes(reply)) == ([], ["other_version"])


@pytest.mark.parametrize("name", ["adapt", "affine"])
def test_other_wording_lowers_the_level_and_the_reply_says_why(work, name):
    run, warning = work / name, {"code": "old", "message": "Since withdrawn.", "hint": "None."}
    rewrite(run / "receipt.json", lambda receipt: receipt["warnings"].append(warning))
    assert verdict(validate(run)) == (False, None)
    claim_other_release(run)
    reply = validate(run)
    assert (reply["ok"], verdict(reply)) == (True, (True, "consistent"))
    assert warning_codes(reply) == ["other_version", "only_consistent"]
    assert "does not reproduce the run of release '0.0.9'" in reply["warnings"][1]["message"]
    for level in ("recomputed", "replayed"):
        assert codes(validate(run, min_level=level)) == ["level_too_low"]


def test_a_result_need_not_fit_the_schema_of_this_release(work):
    rewrite(work / "adapt/receipt.json", lambda receipt: receipt["result"].update(since_removed=1))
    assert codes(validate(work / "adapt")) == ["receipt"]
    claim_other_release(work / "adapt")
    assert verdict(validate(work / "adapt")) == (True, "consistent")


@pytest.mark.parametrize("name", ["affine", "summary", "adapt", "join", "sample", "catalog", "add"])
def test_no_forgery_is_recomputed_by_claiming_another_release(made, name):
    run, rng = made / name, random.Random(name)
    strict = partial(validate, min_level="recomputed")
    with forgery.forged(run, lambda: claim_other_release(run)):
        assert strict(run)["ok"]
        assert forgery.unnoticed(run, rng.sample(forgery.mutations(run, rng), 4), strict) == []


@pytest.mark.parametrize("key", ["mean", "std"])
@pytest.mark.parametrize(
    ("name", "place"),
    [("affine", ["parameters"]), ("join", ["axes"]), ("sample", ["observations", 0, "parameters"])],
)
def test_a_result_that_contradicts_its_own_posterior_fails_in_any_release(made, name, place, key):
    run = made / name
    with forgery.forged(run, lambda: claim_other_release(run)):
        assert validate(run)["ok"]
        forgery.edit_json(run / "receipt.json", ["result", *place, 0, key])
        assert codes(validate(run)) == ["result_moments"]


def test_a_changed_file_fails_in_any_release(work):
    claim_other_release(work / "adapt")
    rewrite(work / "adapt/posterior.json", lambda document: None)
    assert codes(validate(work / "adapt")) == ["output_hashes"]


@pytest.mark.parametrize(
    ("check", "expected"),
    [
        (passed("own", "", "recomputed"), (True, "replayed")),
        (failed("own", "Differs.", "consistent"), (False, None)),
        (failed("own", "Differs.", "recomputed"), (True, "consistent")),
    ],
)
def test_which_checks_of_an_operation_bind_another_release(work, validate_with, check, expected):
    claim_other_release(work / "adapt")
    assert verdict(validate_with(work / "adapt", checks=lambda run: [check])) == expected


def test_a_replay_that_differs_outweighs_checks_that_pass(work, validate_with):
    claim_other_release(work / "adapt")
    rewrite(work / "adapt/receipt.json", lambda receipt: receipt["result"].update(invented=1))
    reply = validate_with(work / "adapt", checks=lambda run: [passed("own", "", "recomputed")])
    assert verdict(reply) == (True, "consistent")


def test_a_refusal_by_this_release_is_no_proof_of_forgery(work, validate_with):
    def refusing(_):
        raise InputError("invalid_option", "No longer accepted.", "")

    claim_other_release(work / "adapt")
    assert verdict(validate_with(work / "adapt", checks=refusing)) == (True, "consistent")
    assert verdict(validate_with(work / "adapt", checks=lambda run: (), replay=refusing)) == (
        True,
        "consistent",
    )


@pytest.mark.parametrize(
    "read",
    [
        lambda result: result["dropped"],
        lambda result: result["axes"].get("a"),
        lambda result: int(result["kind"]),
    ],
)
def test_spoiling_a_field_does_not_evade_the_comparison_with_the_files(work, validate_with, read):
    claim_other_release(work / "adapt")
    reply = validate_with(work / "adapt", checks=lambda run: [equal("own", read(run.result), 1)])
    assert (codes(reply), verdict(reply)) == (["level_too_low"], (True, None))
    assert "result_fields" in with_status(reply, "skipped")


@pytest.mark.parametrize(
    ("file", "edit"),
    [
        ("receipt.json", lambda receipt: receipt.update(schema_version=2)),
        ("receipt.json", lambda receipt: receipt.update(operation="not_yet_invented")),
        ("receipt.json", lambda receipt: receipt["request"].update(not_yet_invented=1)),
        ("posterior.json", lambda document: document.update(not_yet_invented=1)),
    ],
)
def test_what_this_release_cannot_read_reaches_no_level_but_is_not_called_false(work, file, edit):
    run = work / "adapt"
    claim_other_release(run)
    with forgery.forged(run, lambda: rewrite(run / file, edit)):
        reply = validate(run, require_change=True)
    assert (codes(reply)[0], verdict(reply)) == ("level_too_low", (True, None))
    assert "cannot read it" in reply["errors"][0]["message"]
