import json
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def document(tmp_path, monkeypatch):
    """Write a posterior document, a Gaussian unless it has samples, and give its name."""
    monkeypatch.chdir(tmp_path)

    def write(name, axes, samples=None, **fields):
        axes = [{"name": axis} if isinstance(axis, str) else axis for axis in axes]
        body = {"kind": "gaussian"}
        if samples is not None:
            body = {"kind": "samples", "samples": np.reshape(samples, (-1, len(axes)))}
        Path(name).write_text(json.dumps({"axes": axes, **body, **fields}, default=np.ndarray.tolist))
        return name

    return write


@pytest.fixture
def grid(document):
    """Write a grid of 81 cells over a density, by default the standard normal."""

    def write(name, density=lambda x: np.exp(-x * x / 2)):
        nodes = np.linspace(-4, 4, 81)
        return document(f"{name}.json", [name], nodes, weights=density(nodes), sampling="grid")

    return write
