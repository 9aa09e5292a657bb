"""Reducing draws to a Gaussian."""

import numpy as np
import pytest
from scipy import stats


def test_reducing_to_a_gaussian_measures_the_loss(cli, document, rng):
    document("p.json", ["a"], rng.lognormal(size=5000))
    skewed = cli("adapt", "p.json", "--to-gaussian").result
    assert skewed["trust"] == "unreliable"
    assert skewed["receipts"][-1]["approximation_error"] > 0.2
    logged = cli("adapt", "p.json", "--to-gaussian", "--to", [{"name": "a", "space": "log"}]).result
    assert (logged["kind"], logged["trust"]) == ("gaussian", "ok")
    assert logged["cov"][0][0] == pytest.approx(1, abs=4.5 * np.sqrt(2 / 5000))


def test_reducing_sees_a_shape_that_no_axis_shows(cli, document, rng):
    a = rng.standard_normal(4000)
    result = cli(
        "adapt", document("x.json", ["a", "b"], np.c_[a, a * rng.choice([-1, 1], 4000)]), "--to-gaussian"
    ).result
    assert max(entry["distance"] for entry in result["receipts"][-1]["axis_distances"]) < 2.2 / np.sqrt(4000)
    assert result["trust"] != "ok"


@pytest.mark.parametrize(("log_width", "trust"), [(0.05, "ok"), (0.4, "doubtful"), (1.0, "unreliable")])
def test_the_verdict_follows_the_skewness(cli, document, log_width, trust):
    values = stats.lognorm(log_width).ppf((np.arange(4000) + 0.5) / 4000)
    reply = cli("adapt", document("p.json", ["a"], values), "--to-gaussian")
    assert (reply.result["trust"], reply.warning_codes) == (trust, [] if trust == "ok" else ["not_gaussian"])


@pytest.mark.parametrize(("count", "trust"), [(30, "unreliable"), (500, "ok")])
@pytest.mark.parametrize("stored", [{}, {"trust": "ok"}])
def test_few_draws_are_a_reason_once(cli, document, count, trust, stored):
    values = stats.norm.ppf((np.arange(count) + 0.5) / count)
    reply = cli("adapt", document("p.json", ["a"], values, **stored), "--to-gaussian")
    assert (reply.result["trust"], reply.warning_codes) == (trust, [] if trust == "ok" else ["low_ess"])


def test_a_grid_is_judged_by_its_shape_and_not_by_its_weights(cli, grid):
    normal = cli("adapt", grid("a"), "--to-gaussian")
    assert (normal.result["trust"], normal.warning_codes) == ("ok", [])
    two_peaks = grid("b", lambda x: stats.norm.pdf(x, -1, 0.6) + stats.norm.pdf(x, 1, 0.6))
    assert cli("adapt", two_peaks, "--to-gaussian").warning_codes == ["not_gaussian"]


def test_missing_values_must_be_left_out(cli, document):
    document("p.json", ["a", {"name": "b", "derived": True}], [[1, 1], [2, np.nan], [3, 2]])
    assert cli("adapt", "p.json", "--to-gaussian").error["code"] == "missing_values"
    assert cli("adapt", "p.json", "--to-gaussian", "--parameters", "a").result["kind"] == "gaussian"
