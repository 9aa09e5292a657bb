import json

import pytest
from validation import forgery, sbi_attempt, scenarios
from validation.forgery import entry, rewrite

from posterior_skills import validate
from posterior_skills.contract.checks import equal

SECRET = "TOPSECRET"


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


def test_a_wrong_loss_is_shown_with_its_true_value_though_the_pairs_lie_outside(work):
    run = work / "affine"
    true = json.loads((run / "training_trace.json").read_bytes())["loss_after"]

    def edit():
        forgery.edit_json(run / "training_trace.json", ["loss_after"])
        forgery.edit_json(run / "receipt.json", ["result", "loss_after"])

    with forgery.forged(run, edit):
        first = validate(run)["result"]["checks"][0]
    assert (first["claimed"], first["found"]) == pytest.approx((1.01 * true, true))


@pytest.mark.parametrize(("place", "shown"), [("result.mean[1]", True), (f"table.csv: {SECRET}", False)])
def test_a_failed_check_names_its_place_only_if_that_is_in_the_run(work, validate_with, place, shown):
    check = equal(place, 1.0, 7.31731, "recomputed")._replace(name="own")
    text = json.dumps(validate_with(work / "adapt", checks=lambda run: [check])["errors"])
    assert (place in text, "7.317" in text) == (shown, False)
