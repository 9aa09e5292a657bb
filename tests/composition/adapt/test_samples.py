"""`adapt` on draws, from the command line."""

import numpy as np
import pytest
from scipy import special, stats

from posterior_skills.io.documents import read_posterior


@pytest.mark.parametrize(
    ("space", "transform", "density"),
    [
        ("log", np.log, lambda u: stats.beta(2, 3).logpdf(np.exp(u)) + u),
        ("log10", np.log10, lambda u: stats.beta(2, 3).logpdf(10**u) + np.log(10**u * np.log(10))),
        (
            "logit",
            special.logit,
            lambda u: stats.beta(2, 3).logpdf(special.expit(u)) + stats.logistic.logpdf(u),
        ),
    ],
)
def test_draws_are_transformed_with_their_jacobian_and_come_back(
    cli, document, rng, space, transform, density
):
    x, weights = rng.beta(2, 3, 500), rng.uniform(size=500)
    document(
        "p.json", [{"name": "a", "bounds": [0, 1]}], x, weights=weights, logpost=stats.beta(2, 3).logpdf(x)
    )
    receipt = cli("adapt", "p.json", "--to", [{"name": "a", "space": space}], "--out", "there").result[
        "receipts"
    ][0]
    there = read_posterior("there/posterior.json")
    assert np.allclose(there.samples[:, 0], transform(x))
    assert np.allclose(there.logpost, density(there.samples[:, 0]))
    assert np.array_equal(there.weights, weights)
    assert 0 < receipt["approximation_error"] < 1e-14
    cli("adapt", "there", "--to", [{"name": "a"}], "--out", "back")
    back = read_posterior("back/posterior.json")
    assert np.allclose(back.logpost, stats.beta(2, 3).logpdf(x))
    assert back.axes[0].bounds == (0, 1)
    assert [receipt["operation"] for receipt in back.provenance.receipts] == ["adapt", "adapt"]


def test_logpost_goes_with_a_sampled_axis_but_not_with_a_derived_one(cli, document, rng):
    document(
        "p.json", ["a", "b", {"name": "c", "derived": True}], rng.uniform(1, 2, (9, 3)), logpost=np.zeros(9)
    )
    cli("adapt", "p.json", "--to", [{"name": "a"}], "--out", "one")
    assert read_posterior("one/posterior.json").logpost is None
    for name, more in {"two": [], "three": [{"name": "c", "space": "log"}]}.items():
        cli("adapt", "p.json", "--to", [{"name": "b"}, {"name": "a"}, *more], "--out", name)
        assert np.array_equal(read_posterior(f"{name}/posterior.json").logpost, np.zeros(9))


@pytest.mark.parametrize(
    ("old", "new", "value", "code"),
    [
        ("linear", "log", -1, "outside_space"),
        ("linear", "log10", 0, "outside_space"),
        ("linear", "logit", 1, "outside_space"),
        ("log", "linear", 800, "overflow"),
        ("log", "linear", -800, "underflow"),
    ],
)
def test_a_draw_that_the_space_cannot_hold_is_named(cli, document, old, new, value, code):
    target = ("--to", [{"name": "a", "space": new}])
    error = cli("adapt", document("p.json", [{"name": "a", "space": old}], [0.5, value]), *target).error
    assert (error["code"], "Draw 1 of 'a'" in error["message"]) == (code, True)
    weightless = document("w.json", [{"name": "a", "space": old}], [0.5, value], weights=[1, 0])
    assert cli("adapt", weightless, *target).result["n_samples"] == 1


def test_a_chain_is_declared_renamed_and_converted(cli, rng):
    logs = rng.normal(10, 0.1, 1000)
    np.savetxt(
        "chain.txt",
        np.c_[logs, -50 * (logs - 10) ** 2],
        delimiter="\t",
        header="g--log10_mass\tpost",
        comments="#",
    )
    target = ("--to", [{"name": "mass", "unit": "kg"}])
    missing = cli("adapt", "chain.txt", *target).error
    assert "'mass' is near 'g--log10_mass'" in missing["message"]
    assert "join" in missing["hint"]
    rename = ("--rename", "g--log10_mass=mass")
    assert "--source" in cli("adapt", "chain.txt", *target, *rename).error["hint"]
    for name in ("mass", "g--log10_mass"):
        source = ("--source", [{"name": name, "unit": "Msun", "space": "log10"}])
        result = cli("adapt", "chain.txt", *target, *rename, *source, "--convert-units").result
        assert result["axes"][0]["mean"] == pytest.approx(np.mean(10**logs) * 1.98841e30, rel=1e-6)
        assert [receipt["operation"] for receipt in result["receipts"]] == ["read", "declare", "adapt"]


def test_a_declaration_cannot_relabel_a_known_unit(cli, document):
    document("p.json", [{"name": "a", "unit": "kg"}], [1, 2])
    assert (
        cli("adapt", "p.json", "--source", [{"name": "a", "unit": "g"}]).error["code"]
        == "conflicting_declaration"
    )


@pytest.mark.parametrize(("high", "codes"), [(1.5, ["outside_target_bounds"]), (2, [])])
def test_a_target_s_bounds_are_tested_and_cut_nothing(cli, document, rng, high, codes):
    reply = cli(
        "adapt",
        document("p.json", ["a"], rng.uniform(1, 2, 500)),
        "--to",
        [{"name": "a", "bounds": [1, high]}],
    )
    assert (reply.warning_codes, reply.result["n_samples"]) == (codes, 500)


def test_an_angle_changes_its_unit_and_not_its_space(cli, document):
    document("p.json", [{"name": "a", "unit": "deg", "period": 360}], [10, 350])
    (axis,) = cli("adapt", "p.json", "--to", [{"name": "a", "unit": "rad"}], "--convert-units").result["axes"]
    assert (axis["period"], axis["std"]) == pytest.approx((2 * np.pi, np.radians(10)))
    logged = cli("adapt", "p.json", "--to", [{"name": "a", "unit": "deg", "space": "log"}])
    assert logged.error["code"] == "periodic_axis"


def test_a_fixed_parameter_has_no_jacobian(cli, document):
    document("p.json", ["a", "fixed"], [[1, 5], [2, 5], [4, 5]], logpost=np.zeros(3))
    cli("adapt", "p.json", "--to", [{"name": "*", "space": "log"}], "--out", "run")
    assert np.allclose(read_posterior("run/posterior.json").logpost, np.log([1, 2, 4]))


def test_a_model_is_not_silently_ignored(cli, document, rng):
    call = (
        "adapt",
        document("p.json", ["a"], rng.uniform(1, 2, 500)),
        "--to",
        [{"name": "a", "space": "log"}],
    )
    assert cli(*call).warning_codes == []
    assert cli(*call, "--transformation-model", "joint_log_normal").warning_codes == ["model_not_needed"]
    assert cli(*call, "--transformation-model", "delta").error["code"] == "unknown_model"
