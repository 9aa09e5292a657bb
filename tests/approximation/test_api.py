"""The Python functions: what they take, and what they return."""

import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from astropy.table import Table

from posterior_skills import (
    compare_posteriors,
    fit_posterior,
    load_posterior,
    sample_catalog,
    sample_posterior,
)
from posterior_skills.errors import SkillError
from posterior_skills.io.jsonio import plain
from posterior_skills.io.schemas import load_schema

THETA, NOISE = np.random.default_rng(0).normal(size=(2, 200, 2))
X = THETA + NOISE
MASK = np.zeros(X.shape, bool)
MASK[:30, 1] = True
MASKED = np.ma.array(np.where(MASK, 1e6, X), mask=MASK)
COLUMNS = {
    "theta_0": THETA[:, 0],
    "theta_1": THETA[:, 1],
    "x_0": X[:, 0],
    "x_1": np.where(MASK, np.nan, X)[:, 1],
}


def fit(simulations=None, observation=(1, 0), **options):
    simulations = {"theta": THETA, "x": X} if simulations is None else simulations
    return fit_posterior(simulations, observation, **{"model": "affine", "sample_count": 500} | options)


def refusal(function, *arguments, **options):
    with pytest.raises(SkillError) as caught:
        function(*arguments, **options)
    return caught.value.code


@pytest.mark.parametrize(
    ("function", "name", "of_command_only"),
    [
        (fit_posterior, "fit", ["plots", "samples_output", "trace_output", "out"]),
        (sample_posterior, "sample", ["catalog", "workers", "scheduler", "out"]),
        (sample_catalog, "sample", ["catalog"]),
        (compare_posteriors, "compare", ["out"]),
    ],
)
def test_a_function_has_its_commands_options_and_defaults(function, name, of_command_only):
    fields = load_schema(f"{name}.input")["properties"]
    options = {key: field for key, field in fields.items() if key not in of_command_only}
    arguments = {
        key.replace("observations", "observation"): each
        for key, each in inspect.signature(function).parameters.items()
    }
    assert arguments.keys() == options.keys()
    assert all(
        arguments[key].default == field["default"] for key, field in options.items() if "default" in field
    )


def test_the_functions_give_the_commands_results(cli):
    np.savez("pairs.npz", theta=THETA, x=X)
    flags = ["--sample-count", 500, "--seed", 4]
    printed = cli(
        "fit",
        "--simulations",
        "pairs.npz",
        "--observation",
        [1, 0],
        "--model",
        "affine",
        *flags,
        "--out",
        "run",
    )
    fitted = fit(Path("pairs.npz"), seed=4)
    assert plain(fitted.result) == printed.result
    printed = cli("sample", "run", "--observation", [[1, 0], [50, 0]], *flags)
    for model in (fitted, fitted.model, "run"):
        answers = sample_posterior(model, [[1, 0], [50, 0]], 500, 4)
        assert plain(answers.result) == printed.result
        assert [warning.code for warning in answers.warnings] == printed.warning_codes


def test_every_result_is_a_posterior_to_the_loader_with_its_verdict():
    fitted = fit()
    answers = sample_posterior(fitted, [1, 0], 500)
    assert isinstance(answers, list)
    for result in (fitted, fitted.conditioned, answers, answers[0]):
        loaded = load_posterior(result)
        np.testing.assert_array_equal(loaded.samples, fitted.posterior.samples)
        assert loaded.trust == result.trust.verdict == "doubtful"
    several = sample_posterior(fitted, [[1, 0], [0, 1]], 5)
    assert refusal(load_posterior, several) == "mixed_inputs"
    assert not hasattr(several, "posterior")


@pytest.mark.parametrize(
    "simulations",
    [
        {"theta": THETA, "x": MASKED},
        {"theta": THETA, "x": list(MASKED)},
        {"theta": THETA, "x": [list(row) for row in MASKED]},
        {"theta": pd.DataFrame(THETA), "x": pd.DataFrame(MASKED).astype("Float64")},
        {"theta": THETA, "x": Table(MASKED)},
        {"theta": THETA, "x": {"u": MASKED[:, 0], "v": MASKED[:, 1]}},
        Table({"theta": THETA, "x": MASKED}),
        pd.DataFrame(COLUMNS),
    ],
    ids=["array", "rows", "cells", "frames", "table", "columns", "one table", "one frame"],
)
def test_a_masked_output_is_a_failed_simulation(simulations):
    fitted, expected = fit(simulations), fit({"theta": THETA, "x": MASKED.filled(np.nan)})
    assert fitted.result["n_failed"] == 30
    np.testing.assert_array_equal(fitted.posterior.samples, expected.posterior.samples)


class Tensor:
    """Like a PyTorch or JAX array: it converts to NumPy's, and is no table."""

    def __init__(self, values):
        self.values = np.array(values)

    def __array__(self, dtype=None, copy=None):
        return self.values


def test_any_array_like_is_taken_as_numbers():
    fitted = fit({"theta": Tensor(THETA), "x": Tensor(X)}, Tensor([1.0, 0.0]))
    np.testing.assert_array_equal(fitted.posterior.samples, fit().posterior.samples)


def test_a_table_in_a_file_is_read_and_its_other_columns_are_named(cli):
    pd.DataFrame(COLUMNS | {"run": np.arange(200)}).to_csv("pairs.csv", index=False)
    reply = cli("fit", "--simulations", "pairs.csv", "--observation", [1, 0], "--model", "affine")
    assert reply.result["n_failed"] == 30
    assert "unused_columns" in reply.warning_codes


@pytest.mark.parametrize(
    "observation",
    [
        MASKED[0],
        MASKED[:1],
        list(MASKED[0]),
        [MASKED[0]],
        Table(MASKED[:1]),
        {"observation": MASKED[0]},
        pd.Series([1, pd.NA], dtype="Float64"),
    ],
    ids=["vector", "matrix", "cells", "rows", "table", "named", "series"],
)
def test_the_affine_model_refuses_a_masked_observation(observation):
    assert refusal(fit, observation=observation) == "not_finite"


@pytest.mark.parametrize(
    ("observation", "by_position"),
    [
        (np.ma.array([1.0, 0.0]), False),
        (pd.Series([1.0, 0.0]), False),
        (pd.DataFrame({"id": ["star"], "u": [1], "v": [0]}), True),
        (Table({"u": [1], "v": [0]}), True),
        ({"u": [1], "v": [0]}, True),
        ([{"u": 1, "v": 0}], True),
    ],
)
def test_an_observation_may_be_any_vector_or_table(observation, by_position):
    answers = sample_posterior(fit(), observation, 500)
    np.testing.assert_array_equal(answers.posterior.samples, fit().posterior.samples)
    assert ("columns_by_position" in [warning.code for warning in answers.warnings]) == by_position


def test_bad_arguments_are_refused():
    assert refusal(fit, {"theta": MASKED, "x": X}) == "not_finite"
    assert refusal(fit, {"theta": THETA, "x": pd.DataFrame({"u": X[:, 0], "v": "text"})}) == "not_numeric"
    assert refusal(fit, {"theta": THETA, "x": "x.csv"}) == "not_numeric"
    assert refusal(fit, pd.DataFrame(X, columns=["u", "v"])) == "invalid_document"
    assert (
        refusal(fit, {"theta": THETA, "x": X, "axes": ["a", "b"], "units": ["m", "s"]}) == "invalid_document"
    )
    assert refusal(fit, learning_rate=np.nan) == "invalid_request"
    assert refusal(sample_posterior, fit(), [1, 0], sample_count=0) == "invalid_request"
    assert refusal(sample_posterior, fit(), np.zeros((9, 2)), sample_count=10**7) == "too_large"
    assert refusal(sample_posterior, X, [1, 0]) == "wrong_type"
    with pytest.raises(TypeError, match="out"):
        fit(out="folder")


def test_a_table_given_as_theta_names_the_axes():
    frame = pd.DataFrame(THETA, columns=["mass", "spin"])
    assert fit({"theta": frame, "x": X}).posterior.names == ["mass", "spin"]
    assert fit({"theta": pd.DataFrame(THETA), "x": X}).posterior.names == ["theta_0", "theta_1"]
    assert fit({"theta": frame, "x": X, "names": ["m", "s"]}).posterior.names == ["m", "s"]
    assert refusal(fit, {"theta": frame, "x": X, "names": ["spin", "mass"]}) == "invalid_document"
    axes = fit({"theta": Table(THETA, names=["mass", "spin"], units=["kg", None]), "x": X}).posterior.axes
    assert [(axis.name, axis.unit) for axis in axes] == [("mass", "kg"), ("spin", "")]


def test_a_frames_index_is_neither_a_parameter_nor_an_output():
    theta, x = (pd.DataFrame(array).rename_axis("simulation") for array in (THETA, X))
    assert np.array_equal(fit({"theta": theta, "x": x}).posterior.samples, fit().posterior.samples)


def test_frames_whose_rows_are_in_different_orders_are_refused():
    assert refusal(fit, {"theta": pd.DataFrame(THETA), "x": pd.DataFrame(X)[::-1]}) == "wrong_shape"
