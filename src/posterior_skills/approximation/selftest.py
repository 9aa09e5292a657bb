"""Known answers for the sample approximation skill."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from posterior_skills.approximation.operations import COMPARE, FIT, PROPOSE, SAMPLE
from posterior_skills.approximation.report import TRACE_NAME
from posterior_skills.contract.checks import Check, close, equal
from posterior_skills.contract.selftest import call, refuses
from posterior_skills.io.jsonio import read_json


def self_test(folder: Path, seed: int = 0) -> Iterator[Check]:
    """Known answers for both models, a saved model, a round and a comparison. They hold for any seed."""
    yield from _affine(folder / "affine", seed)
    yield from _two_modes(folder / "auto", seed)
    yield from _round(folder / "auto", folder / "round", seed)
    yield _comparison(seed)


def _simulator_rng(seed: int) -> np.random.Generator:
    """A stream apart from those that the operations make of the same seed."""
    return np.random.default_rng([seed, 1000])


def _affine(folder: Path, seed: int) -> Iterator[Check]:
    """With theta ~ N(0, 1) and x = theta + N(0, 1), the posterior at x = 1 is N(1/2, 1/2)."""
    theta, noise = _simulator_rng(seed).standard_normal((2, 10_000, 1))
    pairs = {"simulations": {"theta": theta, "x": theta + noise}, "model": "affine", "seed": seed}
    result = call(FIT, **pairs, observation=[1.0])
    (found,) = result["parameters"]
    yield close("affine_mean", found["mean"], 0.5, atol=0.06)  # The standard error is 0.011,
    yield close("affine_std", found["std"], 0.5**0.5, atol=0.04)  # and here 0.007.
    yield equal("training_moves_parameters", result["optimizer_state_changed"], True)
    few_pairs = pairs | {"simulations": {"theta": theta[:50], "x": (theta + noise)[:50]}}
    call(FIT, **few_pairs, observation=[1.0], steps=0, sample_count=10, out=folder)
    trace = read_json(folder / TRACE_NAME)
    yield equal("frozen_flag", trace["optimizer_state_changed"], False)
    yield equal("frozen_parameters", trace["params_after"], trace["params_before"])
    yield refuses("wrong_shape", FIT, **few_pairs, observation=[1.0, 2.0])


def _two_modes(folder: Path, seed: int) -> Iterator[Check]:
    """With theta ~ U(−1, 1) and x = |theta| + N(0, 0.05²), the posterior has equal modes at ±x.

    Its standard deviation is therefore √(x² + 0.05²), where the prior's is 0.58.
    """
    rng = _simulator_rng(seed)
    theta = rng.uniform(-1, 1, (3000, 1))
    pairs = {"theta": theta, "x": np.abs(theta) + 0.05 * rng.standard_normal(theta.shape)}
    options = {"sample_count": 2000, "seed": seed}
    (found,) = call(FIT, simulations=pairs, observation=[0.4], steps=200, **options, out=folder)["parameters"]
    yield close("two_modes_spread", found["std"], np.hypot(0.4, 0.05), atol=0.03)
    yield close("two_modes_balance", found["mean"], 0, atol=0.15)  # One mode alone would give ±0.4.
    near, far = call(SAMPLE, model=folder, observation=[[0.75], [9.0]], **options)["observations"]
    yield close("saved_model_spread", near["parameters"][0]["std"], np.hypot(0.75, 0.05), atol=0.03)
    yield equal("strange_observation_is_flagged", far["trust"], "unreliable")


def _round(model: Path, folder: Path, seed: int) -> Iterator[Check]:
    """At x = 0.6 the same posterior has its modes at ±0.6, each 0.05 wide, and nothing between them."""
    call(PROPOSE, model=model, observation=[0.6], count=2000, seed=seed, out=folder)
    theta = np.load(folder / "theta.npy")[:, 0]
    yield close("round_holds_both_modes", (theta > 0).mean(), 0.5, atol=0.2)
    yield close("round_surrounds_them", np.median(np.abs(theta)), 0.6, atol=0.05)
    yield equal("round_leaves_the_rest", bool((np.abs(theta) < 0.1).any()), False)


def _comparison(seed: int) -> Check:
    """The best classifier between unit normals two apart is right with probability Φ(1)."""
    head = {"schema_version": 1, "axes": [{"name": "a"}]}
    normal = head | {"kind": "gaussian", "mean": [2.0], "cov": [[1.0]]}
    draws = head | {"kind": "samples", "samples": _simulator_rng(seed).standard_normal((800, 1))}
    accuracy = call(COMPARE, first=normal, second=draws, seed=seed)["c2st"]
    return close("c2st_of_two_normals", accuracy, 0.841, atol=0.05)  # The standard error is 0.009.
