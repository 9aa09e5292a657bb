"""Whether rows depend on those before them, as a Markov chain's do."""

import math

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.order.scores import (
    MAX_ROWS,
    MIN_ROWS,
    bounded_scores,
    least_correlation,
    mean_square_step,
    row_budget,
)
from posterior_skills.stats.quantiles import chi_square_quantile

_BLOCKS, _FALSE_ALARM = 16, 1e-6  # Of the test that compares the means of long blocks.
_FAR_LAG = 16
_SMOOTH_PATH = 0.5  # The mean squared step over that at the far lag. It is 1 for independent draws.


def is_serially_dependent(columns: Floats) -> bool:
    """Whether neighbouring rows are alike, or the level changes along the table."""
    size = columns.shape[1]
    if size < MIN_ROWS:
        return False
    late = bounded_scores(columns[:, -row_budget(columns) :], most=None)
    correlations = (late[:, 1:] * late[:, :-1]).mean(axis=1)
    if (correlations > least_correlation(late.shape[1])).any():
        return True
    spread = bounded_scores(columns[:, :: math.ceil(size / row_budget(columns))], most=None)
    length = spread.shape[1] // _BLOCKS
    means = spread[:, : length * _BLOCKS].reshape(len(spread), _BLOCKS, length).mean(axis=2)
    statistics = length * np.square(means).sum(axis=1)
    return bool((statistics > chi_square_quantile(1 - _FALSE_ALARM, _BLOCKS - 1)).any())


def is_smooth_path(columns: Floats) -> bool:
    """Whether every column takes small steps, as a Markov chain or an optimiser does.

    A step is compared with the distance gone in several, since a trend alone makes steps small beside the
    whole range.
    """
    scores = bounded_scores(columns[:, -MAX_ROWS:])
    if not len(scores) or scores.shape[1] < MIN_ROWS:
        return False
    return bool((mean_square_step(scores, 1) < _SMOOTH_PATH * mean_square_step(scores, _FAR_LAG)).all())


def repeated_share(columns: Floats) -> float:
    """The share of rows that repeat the one before."""
    late = columns[:, -MAX_ROWS:]
    return float((late[:, 1:] == late[:, :-1]).all(axis=0).mean()) if late.shape[1] > 1 else 0.0
