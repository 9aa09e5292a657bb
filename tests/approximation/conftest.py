import numpy as np
import pytest

from posterior_skills.contract.receipts import read_receipt


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def differences():
    """The gradient of a function by central differences."""

    def gradient(function, point, step=1e-6):
        slopes = np.empty_like(point)
        for index in np.ndindex(point.shape):
            nudge = np.zeros_like(point)
            nudge[index] = step
            slopes[index] = (function(point + nudge) - function(point - nudge)) / (2 * step)
        return slopes

    return gradient


@pytest.fixture
def failures():
    """The names of an operation's checks that a run does not pass."""

    def names(operation, folder):
        run = read_receipt(folder).located(operation.input_schema)
        return [check.name for check in operation.checks(run) if check.status != "passed"]

    return names
