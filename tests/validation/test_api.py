import inspect

import numpy as np
import pytest

from posterior_skills import SkillError, validate
from posterior_skills.io.schemas import load_schema
from validation.replies import codes, warning_codes


def test_the_function_has_the_options_of_the_command_and_explains_each():
    fields, parameters = load_schema("validate.input")["properties"], inspect.signature(validate).parameters
    assert list(parameters) == list(fields)
    for name in list(fields)[1:]:
        assert parameters[name].default == fields[name].get("default")
        assert f"\n{name}\n" in inspect.getdoc(validate)


def test_the_function_and_the_command_give_one_reply(cli, work):
    flags = ("--max-level", "recomputed", "--require-change", "--root", work, "--out", work / "report")
    reply = validate(
        work / "affine", max_level="recomputed", require_change=True, root=work, out=work / "report"
    )
    assert reply == cli("validate", work / "affine", *flags, "--full").envelope
    assert (reply["ok"], reply["result"]["quality_ok"], warning_codes(reply)) == (
        True,
        True,
        ["only_recomputed"],
    )


def test_an_argument_overrides_the_policy(work):
    policy = {"min_level": "replayed", "require_change": True}
    assert codes(validate(work / "adapt", policy=policy)) == ["quality_change"]
    assert codes(validate(work / "adapt", policy=policy, require_change=False)) == []


@pytest.mark.parametrize(
    ("options", "code"),
    [
        ({"policy": {"require_chnage": True}}, "invalid_document"),
        ({"max_c2st": 0.6}, "invalid_request"),
        ({"reference": np.zeros((9, 2))}, "invalid_request"),
        ({"reference": np.zeros((9, 2)), "max_c2st": 0.6, "out": "report"}, "invalid_option"),
        ({"min_level": "replayed", "max_level": "consistent"}, "invalid_request"),
        ({"min_level": "proven"}, "invalid_request"),
        ({"time_limit": float("nan")}, "invalid_request"),
        ({"root": "absent"}, "file_not_found"),
    ],
)
def test_a_demand_that_cannot_be_applied_is_refused(made, options, code):
    with pytest.raises(SkillError) as raised:
        validate(made / "adapt", **options)
    assert raised.value.code == code
