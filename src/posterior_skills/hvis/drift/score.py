"""The drift score: by how many nats the latest records fit worse than the reference."""

import math

import numpy as np

from posterior_skills.aliases import Floats, Integers

SCORE_WINDOW = 250
"""The drift score is taken over this many of the latest records."""
_WINSORISE_ONE_IN = 50  # One record in so many is raised; see `winsorised_mean`.
_MIN_WINSORISED_RECORDS = 5


def drift_scores(level: float, log_densities: Floats, ends: Integers) -> Floats:
    """The score after each of several numbers of records, against the reference's `level`."""
    return np.array([level - winsorised_mean(log_densities[:end][-SCORE_WINDOW:]) for end in ends])


def winsorised_mean(values: Floats) -> float:
    """The mean with the lowest 2% raised to the next value, so that a stray sentinel does not decide it."""
    raised = math.ceil(len(values) / _WINSORISE_ONE_IN) if len(values) >= _MIN_WINSORISED_RECORDS else 0
    floor = np.partition(values, raised)[raised]
    return float(np.maximum(values, floor).sum() / len(values))
