"""`sample --catalog`, and the fitted posterior's log density."""

import csv
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from posterior_skills import (
    fit_posterior,
    load_posterior,
    posterior_log_density,
    sample_catalog,
    sample_posterior,
    summarize_catalog,
)
from posterior_skills.approximation.api import catalog
from posterior_skills.approximation.api.model import draw
from posterior_skills.approximation.checks import catalog as catalog_checks
from posterior_skills.approximation.operations import FIT, SAMPLE
from posterior_skills.contract.selftest import call
from posterior_skills.errors import SkillError
from posterior_skills.stats import importance, smc

RNG = np.random.default_rng(0)
THETA = RNG.uniform(-1, 1, (2500, 2))
X = np.column_stack([THETA[:, 0] ** 2, THETA[:, 1]]) + 0.1 * RNG.normal(size=THETA.shape)
TABLE = {"a": THETA[:, 0], "b": THETA[:, 1], "u": X[:, 0], "v": X[:, 1]}
OBSERVED = """source_id,v,status,u
007,0.1,new,0.4
2,oops,new,0.4
3,inf,old,0.4
4,0.1
=5,40,old,0.4
6,-0.5,old,0.1
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    np.savez(folder / "pairs.npz", **TABLE)
    call(FIT, simulations=folder / "pairs.npz", parameters=["a", "b"], steps=250, out=folder / "model")
    return folder / "model"


@pytest.fixture
def sample(model, cli):
    Path("observed.csv").write_text(OBSERVED)
    flags = ["--observation", "observed.csv", "--catalog", "--sample-count", 1000]
    return lambda out, workers=1: cli("sample", model, *flags, "--workers", workers, "--out", out)


def rows(out):
    with Path(out, "catalog.csv").open(newline="") as stream:
        return list(csv.DictReader(stream))


def test_each_observation_gets_its_row_and_a_bad_one_fails_alone(sample, failures):
    reply, table = sample("out"), rows("out")
    assert [row["source_id"] for row in table] == ["007", "2", "3", "4", "'=5", "6"]
    assert [row["input_status"] for row in table] == ["new", "new", "old", "", "old", "old"]
    assert [row["codes"] for row in table if row["status"] == "failed"] == [
        "not_numeric",
        "not_finite",
        "wrong_shape",
    ]
    assert (table[4]["trust"], "unlike_simulations" in table[4]["codes"]) == ("unreliable", True)
    assert (table[0]["trust"], table[0]["a_hdi_pieces"]) == (reply.result["model_trust"], "2.0")
    assert float(table[5]["b_p50"]) == pytest.approx(-0.5, abs=0.05)
    assert (reply.result["n_posteriors"], reply.result["n_failed"]) == (6, 3)
    assert sorted(path.name for path in Path("out").iterdir()) == ["catalog.csv", "receipt.json"]
    assert failures(SAMPLE, Path("out")) == []


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_workers_and_python_give_the_same_rows(sample, model):
    sample("one"), sample("two", workers=2)
    table = sample_catalog(model, "observed.csv", 1000, out="three")
    assert rows("one") == rows("two") == rows("three")
    assert table.numbers("b_mean")[5] == float(rows("one")[5]["b_mean"])
    assert table.columns["source_id"][0] == "007"


def test_the_columns_and_numbers_are_those_of_summarizing_plain_draws(model):
    observations, count = [[0.4, 0.1], [0.0, -0.9], [0.9, 0.5]], 4000
    answers = sample_posterior(model, observations, count, seed=1)
    ours, theirs = (
        sample_catalog(model, observations, count),
        summarize_catalog([each.posterior for each in answers]),
    )
    assert list(ours.columns) == list(theirs.columns)
    assert ours.columns["trust"].tolist() == theirs.columns["trust"].tolist()
    assert set(ours.columns["sampler"]) == {"importance"}
    error = 5 * (1 / ours.numbers("ess").min() + 2 / count) ** 0.5
    for row, answer in enumerate(answers):
        for name, draws in zip("ab", answer.posterior.samples.T, strict=True):
            assert ours.numbers(f"{name}_mean")[row] == pytest.approx(draws.mean(), abs=error * draws.std())
            for level in (5, 16, 50, 84, 95):
                share = (draws < ours.numbers(f"{name}_p{level:02d}")[row]).mean()
                assert share == pytest.approx(level / 100, abs=error / 2)


def test_a_poor_sample_falls_back_and_then_lowers_the_verdict(model, monkeypatch):
    monkeypatch.setattr(importance, "MAX_POINTS_PER_DRAW", 0)
    assert sample_catalog(model, [0.4, 0.1], 1000).columns["sampler"].tolist() == ["smc"]
    monkeypatch.setattr(smc, "MAX_STAGES", 1)
    table = sample_catalog(model, [0.4, 0.1], 1000)
    assert (table.columns["trust"][0], "sampler_stuck" in table.columns["codes"][0]) == ("unreliable", True)


def raising(error, at):
    def broken(model, observation, count, seed, index, sampler):
        if index == at:
            raise error
        return draw(model, observation, count, seed, index, sampler)

    return broken


def test_a_crash_costs_only_its_row(model, monkeypatch):
    monkeypatch.setattr(catalog, "draw", raising(ZeroDivisionError(), at=1))
    table = sample_catalog(model, [[0.4, 0.1]] * 3, 500)
    assert table.columns["status"].tolist() == ["done", "failed", "done"]
    assert table.columns["codes"][1] == "internal_error"


def test_an_interrupted_catalogue_resumes_and_notices_a_changed_row(sample, monkeypatch, cli, model):
    with monkeypatch.context() as patch:
        patch.setattr(catalog, "draw", raising(KeyboardInterrupt(), at=5))
        assert sample("out").error["code"] == "interrupted"
    Path("observed.csv").write_text(OBSERVED.replace(",40,", ",0.3,"))
    assert sample("out").result["environment"]["resumed_rows"] == 1
    sample("fresh")
    assert rows("out") == rows("fresh")
    assert cli("validate", "out", "--root", model.parents[1]).result["level"] == "replayed"


def test_gaps_fail_alone_under_the_affine_model():
    table = sample_catalog(
        fit_posterior(TABLE, parameters=["a", "b"], model="affine"), [[0.4, None], [0.4, 0.1]], 500
    )
    assert (table.columns["status"].tolist(), table.columns["sampler"][1]) == (["failed", "done"], "direct")
    assert "'auto'" in table.columns["messages"][0]


def test_a_run_with_an_inline_infinity_is_replayed(model, cli):
    flags = [
        "--observation",
        "[[0.4, 0.1], [0.4, Infinity]]",
        "--catalog",
        "--workers",
        1,
        "--sample-count",
        500,
    ]
    assert cli("sample", model, *flags, "--out", "out").result["n_failed"] == 1
    assert cli("validate", "out", "--root", model.parents[1]).result["level"] == "replayed"


def test_a_catalogue_needs_a_folder_and_workers_need_a_catalogue(model, cli):
    for flags in (["--catalog"], ["--workers", 2]):
        assert cli("sample", model, "--observation", [0, 0], *flags).error["code"] == "invalid_request"


@pytest.mark.parametrize(
    ("row", "column", "cell", "check"),
    [
        (5, "b_mean", "-0.4", "redrawn_rows"),
        (5, "b_std", "0.01", "redrawn_rows"),
        (5, "b_p95", "0.0", "redrawn_rows"),
        (0, "source_id", "7", "rows"),
        (0, "file", "1", "rows"),
        (4, "trust", "ok", "result_catalog"),
    ],
)
def test_a_changed_cell_fails_its_check(row, column, cell, check, sample, failures):
    sample("out")
    table, path = rows("out"), Path("out/catalog.csv")
    table[row][column] = cell
    with path.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, table[0])
        writer.writeheader()
        writer.writerows(table)
    assert check in failures(SAMPLE, Path("out"))


def test_checks_allow_another_random_path_and_draw_few_rows_of_many(model, failures, monkeypatch, tmp_path):
    call(
        SAMPLE,
        model=model,
        observation=X[:30].tolist(),
        catalog=True,
        workers=1,
        sample_count=1000,
        out=tmp_path,
    )
    drawn = set()

    def other_path(model, observation, count, seed, index, sampler):
        drawn.add(index)
        return draw(model, observation, count, 99, index, sampler)

    monkeypatch.setattr(catalog, "draw", other_path)
    monkeypatch.setattr(catalog_checks, "MAX_REDRAWN", 12_000)
    monkeypatch.setattr(catalog_checks, "MAX_REPLAYED", 12_000)
    assert failures(SAMPLE, tmp_path) == ["replay"]
    assert len(drawn) == 12


def test_the_log_density_integrates_to_one_and_is_that_of_the_draws(model):
    edges = np.linspace(-1, 1, 201)
    centres = (edges[1:] + edges[:-1]) / 2
    grid = np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2)
    densities = posterior_log_density(model, grid, [[0.4, 0.1], [0.0, 1.0]])
    np.testing.assert_allclose(np.exp(densities).mean(axis=1) * 4, 1, atol=0.03)
    drawn = sample_posterior(model, [0.4, 0.1], 3000).posterior
    by_name = {"b": drawn.samples[:, 1], "a": drawn.samples[:, 0]}
    np.testing.assert_allclose(
        posterior_log_density(model, by_name, {"v": 0.1, "u": 0.4}), drawn.logpost, atol=0.1
    )
    assert posterior_log_density(model, [[1.5, 0], [np.inf, 0]], [0.4, 0.1]).tolist() == [-np.inf] * 2
    for theta in ([0, 0, 0], [0, np.nan], {"a": 0, "c": 0}):
        with pytest.raises(SkillError, match="theta"):
            posterior_log_density(model, theta, [0.4, 0.1])


@pytest.mark.parametrize("low", [-np.inf, 0.8])
def test_the_affine_log_density_is_a_normal_cut_to_the_bounds(low, rng):
    theta, noise = rng.normal(size=(2, 500))
    prior = None if np.isinf(low) else {"low": low}
    fitted = fit_posterior({"theta": theta, "x": theta + noise}, [1.0], prior=prior, sample_variance=0.25)
    (mean,), points = fitted.trace["conditioned_mean"], np.linspace(0, 3, 7)
    exact = stats.truncnorm((low - mean) / 0.5, np.inf, mean, 0.5).logpdf(points)
    np.testing.assert_allclose(
        posterior_log_density(fitted, points, [1.0]), exact, atol=0.06 if prior else 1e-9
    )


def test_a_fit_without_an_observation_has_a_verdict_and_no_posterior():
    fitted = fit_posterior(TABLE, parameters=["a", "b"], model="affine")
    assert fitted.trust == fitted.model.trust
    with pytest.raises(SkillError, match="sample_posterior"):
        load_posterior(fitted)
