"""The codes of `adapt` on a Gaussian. Its formulas are tested through the Python API."""

import pytest

MODEL = ("--transformation-model", "joint_log_normal")


@pytest.mark.parametrize(
    ("old", "new", "flags", "code"),
    [
        ({}, {"space": "log"}, (), "model_required"),
        ({}, {"space": "logit"}, MODEL, "needs_draws"),
        ({"link": {"kind": "lognormal", "offset": 0.5}}, {"space": "log"}, MODEL, "needs_draws"),
        ({"unit": "degC"}, {"unit": "degC", "space": "log"}, MODEL, "log_of_offset_unit"),
        ({"unit": "m"}, {"unit": "km"}, (), "unit_mismatch"),
        ({"unit": "1e200 m"}, {"unit": "m"}, ("--convert-units",), "overflow"),
        ({"unit": "m"}, {"unit": "1e200 m"}, ("--convert-units",), "underflow"),
    ],
)
def test_a_change_that_cannot_be_made_is_refused(cli, document, old, new, flags, code):
    document("p.json", [{"name": "a", **old}], mean=[1], cov=[[0.1]])
    assert cli("adapt", "p.json", "--to", [{"name": "a", **new}], *flags).error["code"] == code


@pytest.mark.parametrize(
    ("old", "new", "codes"), [("linear", "log", ["model_unchecked"]), ("log", "linear", [])]
)
def test_a_fitted_log_normal_is_pointed_out(cli, document, old, new, codes):
    document("p.json", [{"name": "a", "space": old}], mean=[1], cov=[[0.1]])
    assert cli("adapt", "p.json", "--to", [{"name": "a", "space": new}], *MODEL).warning_codes == codes


@pytest.mark.parametrize(("lower", "codes"), [(0.500001, ["covariance_repaired"]), (0.5, [])])
def test_a_repair_is_pointed_out(cli, document, lower, codes):
    document("p.json", ["a", "b"], mean=[0, 0], cov=[[1, 0.5], [lower, 1]])
    assert cli("adapt", "p.json", "--parameters", "b,a").warning_codes == codes
