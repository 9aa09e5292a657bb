"""Known answers for the sample approximation skill."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from posterior_skills.approximation.fit import FIT
from posterior_skills.contract.checks import Check, close, equal
from posterior_skills.contract.selftest import call, refuses
from posterior_skills.documents.jsonio import read_json


def self_test(folder: Path) -> Iterator[Check]:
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
