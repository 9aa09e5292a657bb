"""Simulator pairs, and their division into rows to train on and rows to hold out."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.approximation.priors.stated import StatedPrior
from posterior_skills.errors import InputError
from posterior_skills.posterior.axes import AxisSpec

MAX_MAGNITUDE = 1e150  # Its square must exist.
MIN_HELD_OUT, MAX_HELD_OUT = 10, 4000
FLOAT32_ROUNDING = 2e-7  # Relative.


class Simulations(NamedTuple):
    """Parameters `theta` (n, d), all finite, and outputs `x` (n, dx), NaN where an entry is missing.

    `shape` is that of one output before it was flattened in row-major order, such as (height, width).
    """

    axes: tuple[AxisSpec, ...]
    theta: Floats
    x: Floats
    shape: tuple[int, ...]

    def success_mask(self, allow_gaps: bool = False) -> Booleans:
        """Which simulations did not fail: by an infinity, by only NaN, or by a gap that is not allowed."""
        if allow_gaps:
            return np.asarray(~np.isinf(self.x).any(axis=1) & ~np.isnan(self.x).all(axis=1))
        return np.asarray(np.isfinite(self.x).all(axis=1))

    def succeeded(self, allow_gaps: bool = False) -> "Simulations":
        """The pairs that did not fail."""
        valid = self.success_mask(allow_gaps)
        if not valid.any():
            message = f"All {len(self.x)} simulations have NaN or infinity in x."
            hint = "Drop the columns that always fail. The model 'auto' takes NaN as a missing entry."
            raise InputError("no_valid_simulations", message, hint)
        return self if valid.all() else self._replace(theta=self.theta[valid], x=self.x[valid])


class Split(NamedTuple):
    """The indices of the rows to train on, in random order, and of those held out."""

    training: Integers
    held_out: Integers


def split_rows(count: int, rng: np.random.Generator) -> Split:
    """Hold out a random tenth of the rows, within limits, and never more than half."""
    held_out = min(int(np.clip(count // 10, MIN_HELD_OUT, MAX_HELD_OUT)), count // 2)
    order = rng.permutation(count)
    return Split(order[held_out:], order[:held_out])


class FitStage(IntEnum):
    """Each stage has its own random numbers, so that a check of a stored run can repeat it alone."""

    SPLIT = 1
    PROPOSAL = 2
    TRAINING = 3
    ASSESSMENT = 4

    def rng(self, seed: int) -> np.random.Generator:
        """This stage's generator, from its beginning."""
        return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(int(self),)))


@dataclass(frozen=True)
class TrainingData:
    """All that a fit starts from.

    Attributes
    ----------
    theta, x
        The pairs that succeeded, (n, d) and (n, dx). `split` indexes them.
    shape
        That of one row of x before it was flattened.
    all_theta, succeeded
        Every theta, failed or not, in random order, and which of them succeeded.
    """

    axes: tuple[AxisSpec, ...]
    theta: Floats
    x: Floats
    shape: tuple[int, ...]
    split: Split
    all_theta: Floats
    succeeded: Booleans
    stated_prior: StatedPrior
    seed: int

    @property
    def names(self) -> list[str]:
        """The names of the parameters."""
        return [axis.name for axis in self.axes]

    @property
    def n_failed(self) -> int:
        """How many simulations failed."""
        return len(self.all_theta) - len(self.theta)


def training_data(
    simulations: Simulations, stated_prior: StatedPrior, seed: int, allow_gaps: bool = False
) -> TrainingData:
    """Set the failed simulations apart, and split the others."""
    axes, theta, x, shape = simulations.succeeded(allow_gaps)
    rng = FitStage.SPLIT.rng(seed)
    split = split_rows(len(x), rng)
    order = rng.permutation(len(simulations.x))
    all_theta = simulations.theta[order]
    # A draw that float32 rounded just past a bound is on it.
    for column, low, high in zip(all_theta.T, stated_prior.low, stated_prior.high, strict=True):
        inside = column.clip(low, high)
        np.copyto(column, inside, where=np.abs(column - inside) <= FLOAT32_ROUNDING * np.abs(inside))
    return TrainingData(
        axes,
        theta,
        x,
        shape,
        split,
        all_theta,
        simulations.success_mask(allow_gaps)[order],
        stated_prior,
        seed,
    )
