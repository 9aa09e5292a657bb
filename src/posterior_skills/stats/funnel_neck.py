"""Whether draws look like a funnel whose neck is missing.

In a funnel one parameter sets the width of others. Nested samplers enclose their live points in regions that
miss the narrow end, and then meet their own criteria with a biased result. The parameter that sets the width
is left with a short tail on that side, whereas a whole funnel's is at least as long there as on the other.
"""

from typing import Literal, NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.resampling import resampled_rows
from posterior_skills.stats.weights import normalised_weights

_MAX_ROWS, _MIN_ROWS = 4000, 200
_MAX_COLUMNS = 50
_MIN_SKEWNESS = 2.0  # In standard errors, which are √(6/n) for normal draws.
# From the narrowest quarter of the draws to the widest. A mean is so in its σ with under seven data points.
_MIN_WIDENING = 1.8
_MIN_WIDENING_PER_QUARTER = 1.05  # Two modes of different widths differ in one step only.
_MIN_KURTOSIS = 3.5  # A mixture of widths has heavy tails, unlike a curved ridge that spreads into two arms.


class Funnel(NamedTuple):
    """The columns of the parameter that sets a width, and of one whose width it sets."""

    scale: int
    dependent: int


def funnel_without_neck(columns: Floats, weights: Floats | None, effective_size: float) -> Funnel | None:
    """The first such funnel among finite draws, (d, n), none of which is constant."""
    columns, shares = columns[:_MAX_COLUMNS], normalised_weights(weights, columns.shape[1])
    heavy_tailed = np.flatnonzero(_standard_moment(columns, shares, 4) > _MIN_KURTOSIS)
    if effective_size < _MIN_ROWS or not heavy_tailed.size:
        return None
    count = int(min(2 * effective_size, _MAX_ROWS))
    rows = resampled_rows(weights, columns.shape[1], count, np.random.default_rng(0))
    draws = np.unique(columns[:, rows], axis=1)
    if draws.shape[1] < _MIN_ROWS / 2:
        return None
    for scale, values in enumerate(columns):
        skewness = _skewness_of_log_width(values, shares)
        if abs(skewness) < _MIN_SKEWNESS * np.sqrt(6 / effective_size):
            continue
        from_short_tail = np.argsort(draws[scale] * np.sign(skewness))
        for dependent in heavy_tailed[heavy_tailed != scale].tolist():
            if _widens(draws[dependent, from_short_tail]):
                return Funnel(scale, dependent)
    return None


def _standard_moment(values: Floats, shares: Floats, order: Literal[3, 4]) -> Floats:
    deviations = values - (values @ shares)[..., None]
    deviations /= np.abs(deviations).max(axis=-1, keepdims=True)
    squares = np.square(deviations)
    powers = squares * (squares if order == 4 else deviations)
    return np.asarray(powers @ shares / (squares @ shares) ** (order / 2))


def _skewness_of_log_width(values: Floats, shares: Floats) -> float:
    """A positive parameter may be a width or its logarithm, so it must be skewed alike read either way."""
    skewness = float(_standard_moment(values, shares, 3))
    if values.min() <= 0:
        return skewness
    of_logarithm = float(_standard_moment(np.log(values), shares, 3))
    return min(skewness, of_logarithm, key=abs) if skewness * of_logarithm > 0 else 0.0


def _widens(values: Floats) -> bool:
    """Whether their scatter grows all along them. Differences of neighbours are free of any trend."""
    widths = np.array([part.mean() for part in np.array_split(np.abs(np.diff(values)), 4)])
    is_steady = (widths[1:] > _MIN_WIDENING_PER_QUARTER * widths[:-1]).all()
    # Under a tight correlation the differences are those of the other parameter, and grow in its tail.
    is_scatter = widths[-1] > np.median(np.abs(values - np.median(values)))
    return bool(is_steady and is_scatter and widths[-1] > _MIN_WIDENING * widths[0])
