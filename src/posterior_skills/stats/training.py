"""Whether an optimiser moved its parameters: one rule, for the traces we write and those we check."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats

SMALLEST_MOVE = 1e-100  # Less is no step of an optimiser, but a change made so that the values differ.


class LossPoint(NamedTuple):
    """A point on a learning curve."""

    step: int
    loss: float


def moved(before: Floats, after: Floats) -> bool:
    """Whether any parameter changed by at least `SMALLEST_MOVE`.

    >>> moved(np.zeros(2), np.array([0.0, 1e-300])), moved(np.zeros(2), np.array([0.0, 1e-9]))
    (False, True)
    """
    with np.errstate(over="ignore"):
        return bool((np.abs(after - before) >= SMALLEST_MOVE).any())
