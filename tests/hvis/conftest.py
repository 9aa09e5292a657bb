import numpy as np
import pandas as pd
import pytest
from scipy import signal

from posterior_skills import StreamingHvis, fit_mixture

CENTRES = np.array([[0.0, 0, 0, 0], [20, 0, 20, 0], [0, 20, 0, 20]])


@pytest.fixture(scope="session")
def draw():
    """Records of three unit-normal components that lie far apart."""

    def records(count, seed, component=None):
        rng = np.random.default_rng(seed)
        which = rng.integers(3, size=count) if component is None else component
        return CENTRES[which] + rng.normal(size=(count, 4))

    return records


@pytest.fixture(scope="session")
def model(draw):
    return fit_mixture(draw(1500, 100))


@pytest.fixture(scope="session")
def atlas(model, draw):
    return StreamingHvis(model, draw(300, 101)).atlas


@pytest.fixture
def make_stream(model, draw, atlas):
    def make(**options):
        return StreamingHvis(
            model, draw(300, 101), **{"atlas": atlas, "reference_data": draw(1000, 102), **options}
        )

    return make


@pytest.fixture(scope="session")
def mixed():
    """A table of two components with a numeric, a count and a categorical field."""

    def table(count, seed):
        rng = np.random.default_rng(seed)
        second = rng.random(count) < 0.4
        colour = np.where(rng.random(count) < 0.9, np.where(second, "red", "blue"), "green")
        return {
            "size": 8 * second + rng.normal(size=count),
            "hits": rng.poisson(1 + 5 * second),
            "colour": colour,
        }

    return table


@pytest.fixture(scope="session")
def autoregression():
    """Independent stationary AR(1) fields of unit variance."""

    def records(count, rho, seed, fields=3):
        noise = np.random.default_rng(seed).normal(size=(count, fields))
        noise[1:] *= np.sqrt(1 - rho**2)
        return signal.lfilter([1], [1, -rho], noise, axis=0)

    return records


@pytest.fixture
def hvis(cli, mixed):
    """Calls on a stream that was started from a table with ids and labels."""
    for name, count, seed in ("table", 300, 0), ("a", 60, 1), ("b", 90, 2):
        frame = pd.DataFrame(
            {"id": [f"{row:04d}" for row in range(count)], **mixed(count, seed), "label": "=k$_$"}
        )
        frame.to_csv(f"{name}.csv", index=False)

    def call(*arguments):
        return cli("hvis", *arguments, "--state", "state")

    call.started = call("init", "table.csv", "--landmarks", 80, "--max-its", 40, "--out", "init")
    return call
