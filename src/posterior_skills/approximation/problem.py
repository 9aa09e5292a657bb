"""What a ``fit`` request asks for, read and checked."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, JsonObject
from posterior_skills.approximation.api.simulations import read_observations, read_simulations
from posterior_skills.approximation.design import Stated
from posterior_skills.approximation.model import require_room
from posterior_skills.approximation.networks.training import Split, split_rows
from posterior_skills.approximation.prior_file import read_prior
from posterior_skills.errors import InputError, Notice
from posterior_skills.posterior.axes import AxisSpec

SPLITTING, DESIGNING, TRAINING, ASSESSING = range(1, 5)


class Problem(NamedTuple):
    """The pairs that succeeded, `theta` (n, d) and `x` (n, dx), and all else that a fit starts from.

    Attributes
    ----------
    drawn, succeeded
        Every theta, failed or not, in random order, and which of them succeeded.
    """

    axes: tuple[AxisSpec, ...]
    theta: Floats
    x: Floats
    drawn: Floats
    succeeded: Booleans
    observation: Floats
    stated: Stated
    split: Split
    seed: int
    notices: tuple[Notice, ...]

    def stream(self, purpose: int) -> np.random.Generator:
        """Random numbers for one stage, so that a check can repeat that stage alone."""
        return _stream(self.seed, purpose)


def _stream(seed: int, purpose: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(purpose,)))


def model_name(request: JsonObject) -> str:
    """The model that a request means: a sample variance implies the affine one."""
    name: str = request.get("model", "affine" if "sample_variance" in request else "auto")
    if name == "auto" and "sample_variance" in request:
        message = "A sample variance was given, but the model 'auto' learns the posterior's spread."
        raise InputError("invalid_request", message, "Leave the variance out, or ask for the model 'affine'.")
    return name


def read_problem(request: JsonObject) -> Problem:
    """Read the files of a resolved request."""
    given = read_simulations(request["simulations"])
    (observation,), notices = read_observations(request["observation"], given.x.shape[1], single=True)
    require_room(request["sample_count"], len(given.axes))
    stated = read_prior(request.get("prior"), given.axes)
    axes, theta, x = given.succeeded()
    rng = _stream(request["seed"], SPLITTING)
    split, order = split_rows(len(x), rng), rng.permutation(len(given.x))
    drawn, succeeded = given.theta[order], np.asarray(np.isfinite(given.x).all(axis=1))[order]
    # A draw that float32 rounded just past a bound is on it.
    for column, low, high in zip(drawn.T, stated.low, stated.high, strict=True):
        inside = column.clip(low, high)
        np.copyto(column, inside, where=np.abs(column - inside) <= 2e-7 * np.abs(inside))
    return Problem(axes, theta, x, drawn, succeeded, observation, stated, split, request["seed"], notices)
