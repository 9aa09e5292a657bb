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


def _axes(axes):
    return [{"name": axis} if isinstance(axis, str) else axis for axis in axes]


@pytest.fixture
def gaussian():
    """A Gaussian document, in memory."""

    def make(axes, mean, cov, **fields):
        moments = {"mean": np.array(mean, float).tolist(), "cov": np.atleast_2d(cov).astype(float).tolist()}
        return {"kind": "gaussian", "axes": _axes(axes), **moments, **fields}

    return make


@pytest.fixture
def draws():
    """A document of draws, in memory."""

    def make(axes, samples, **fields):
        return {
            "kind": "samples",
            "axes": _axes(axes),
            "samples": np.reshape(samples, (len(samples), -1)),
            **fields,
        }

    return make


@pytest.fixture
def normal_draws(draws, rng):
    """A document of draws from a normal, in memory."""

    def make(axes, mean, cov, count=8000, **fields):
        return draws(axes, rng.multivariate_normal(mean, np.atleast_2d(cov), count), **fields)

    return make
