"""Known answers for the sample approximation skill."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from posterior_skills.approximation.api.compare import COMPARE
from posterior_skills.approximation.fit import FIT
from posterior_skills.approximation.sample import SAMPLE
from posterior_skills.contract.checks import Check, close, equal
from posterior_skills.contract.selftest import call, refuses
from posterior_skills.io.jsonio import read_json


def self_test(folder: Path) -> Iterator[Check]:
    """Known answers for both models, for a saved model and for a comparison."""
    yield from _affine(folder / "affine")
    yield from _two_modes(folder / "auto")
    normal = {"schema_version": 1, "kind": "gaussian", "axes": [{"name": "a"}], "mean": [2.0], "cov": [[1.0]]}
    draws = {"schema_version": 1, "kind": "samples", "axes": normal["axes"]}
    draws["samples"] = np.random.default_rng(0).standard_normal((600, 1))
    # The best classifier between unit normals two apart is right with probability Φ(1).
    yield close("c2st_of_two_normals", call(COMPARE, first=normal, second=draws)["c2st"], 0.841, atol=0.05)


def _affine(folder: Path) -> Iterator[Check]:
    """With theta ~ N(0, 1) and x = theta + N(0, 1), the posterior at x = 1 is N(1/2, 1/2)."""
    theta, noise = np.random.default_rng(0).standard_normal((2, 4000, 1))
    pairs = {"simulations": {"theta": theta, "x": theta + noise}, "model": "affine"}
    result = call(FIT, **pairs, observation=[1.0])
    yield close("affine_mean", result["parameters"][0]["mean"], 0.5, atol=0.05)
    yield close("affine_std", result["parameters"][0]["std"], 0.5**0.5, atol=0.03)
    yield equal("training_moves_parameters", result["optimizer_state_changed"], True)
    call(FIT, **pairs, observation=[1.0], steps=0, out=folder)
    trace = read_json(folder / "training_trace.json")
    yield equal("frozen_flag", trace["optimizer_state_changed"], False)
    yield equal("frozen_parameters", trace["params_after"], trace["params_before"])
    yield refuses("wrong_shape", FIT, **pairs, observation=[1.0, 2.0])


def _two_modes(folder: Path) -> Iterator[Check]:
    """With theta ~ U(−1, 1) and x = |theta| + N(0, 0.05²), the posterior has equal modes at ±x."""
    rng = np.random.default_rng(0)
    theta = rng.uniform(-1, 1, (600, 1))
    pairs = {"theta": theta, "x": np.abs(theta) + 0.05 * rng.standard_normal((600, 1))}
    fitted = call(FIT, simulations=pairs, observation=[0.5], steps=80, sample_count=1000, out=folder)
    yield close("two_modes_spread", fitted["parameters"][0]["std"], 0.5, atol=0.04)
    yield close("two_modes_balance", fitted["parameters"][0]["mean"], 0, atol=0.15)
    near, far = call(SAMPLE, model=folder, observation=[[0.8], [9.0]], sample_count=1000)["observations"]
    yield close("saved_model_spread", near["parameters"][0]["std"], 0.8, atol=0.05)
    yield equal("strange_observation_is_flagged", far["trust"], "unreliable")
