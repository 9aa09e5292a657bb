"""Weighted moments of draws, some of whose axes may have missing values."""

from collections.abc import Iterator

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.parallel import map_threads
from posterior_skills.stats.weights import normalised_weights

_BLOCK = 1 << 16  # Numbers per block of rows, so that temporaries stay in the cache.
_MIN_ROWS_FOR_PRODUCT = 2048  # With fewer rows in a block, adding up the d × d products would dominate.
_NUMBERS_PER_THREAD = 10**6
_SMALLEST_SAFE_SQUARE = 1e-290  # Below this, squares start to underflow and lose digits.


def _blocks(samples: Floats, weights: Floats, least: int = 1) -> Iterator[tuple[Floats, Floats]]:
    rows = max(_BLOCK // samples.shape[1], least)
    for start in range(0, len(samples), rows):
        yield samples[start : start + rows], weights[start : start + rows]


def mean_and_std(samples: Floats, weights: Floats | None) -> tuple[Floats, Floats]:
    """Each column's mean and population standard deviation, over the rows where it is not NaN."""
    fractions = normalised_weights(weights, len(samples))
    # Measured from a likely draw, sums lose no digits and a fixed column comes out exactly.
    origin = samples[fractions.argmax() if weights is not None else len(samples) // 2]

    def sums(block: tuple[Floats, Floats]) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            rows, shares = block
            offsets = rows - origin
            return np.array([shares @ offsets, shares @ np.square(offsets, out=offsets)])

    with np.errstate(over="ignore", invalid="ignore"):
        first, second = np.sum(
            map_threads(sums, list(_blocks(samples, fractions)), samples.size > _NUMBERS_PER_THREAD), axis=0
        )
        mean, std = origin + first, np.sqrt(np.maximum(second - first**2, 0))
    for index in np.flatnonzero(~((second > _SMALLEST_SAFE_SQUARE) & (second < np.inf))):
        mean[index], std[index] = _careful_moments(samples[:, index], fractions)
    return mean, std


def _careful_moments(values: Floats, fractions: Floats) -> tuple[float, float]:
    """For a column with missing or infinite values, or one whose squares leave the range of floats."""
    present = ~np.isnan(values) & (fractions > 0)
    if not present.any():
        return np.nan, np.nan
    values, shares = values[present], fractions[present] / fractions[present].sum()
    if (infinite := np.unique(values[np.isinf(values)])).size:
        return float(infinite[0]) if infinite.size == 1 else np.nan, np.inf
    scale = np.ldexp(0.5, np.frexp(np.abs(values).max())[1])  # A power of two, so that dividing is exact.
    offsets = values / scale - values[0] / scale
    shift = shares @ offsets
    return float((values[0] / scale + shift) * scale), float(np.sqrt(shares @ (offsets - shift) ** 2) * scale)


def covariance(samples: Floats, weights: Floats | None, mean: Floats) -> Floats:
    """The population covariance about `mean`. A pair with missing values uses the rows that have both."""
    fractions = normalised_weights(weights, len(samples))
    cov = np.zeros((len(mean), len(mean)))
    with np.errstate(over="ignore", invalid="ignore"):
        for rows, shares in _blocks(samples, fractions, least=_MIN_ROWS_FOR_PRODUCT):
            scaled = (rows - mean) * np.sqrt(shares)[:, None]
            cov += scaled.T @ scaled
    if (incomplete := np.flatnonzero(np.isnan(np.diagonal(cov)))).size:
        # Scaling each pair's correlation by the whole columns' widths keeps it within ±1.
        std = mean_and_std(samples, weights)[1]
        std[np.isinf(std)] = np.nan  # An infinite column covaries with nothing that could be stated.
        correlation = _pairwise_correlation(
            samples - np.where(np.isnan(std), np.nan, mean), fractions, incomplete
        )
        cov[incomplete] = correlation * np.outer(std[incomplete], std)
        cov[:, incomplete] = cov[incomplete].T
    return cov


def _pairwise_correlation(offsets: Floats, fractions: Floats, chosen: Integers) -> Floats:
    """The correlation of each chosen column x with every column y, over the rows that have both."""
    has_y, y = (~np.isnan(offsets)).astype(float), np.nan_to_num(offsets)
    has_x, x = has_y[:, chosen], y[:, chosen]
    share = (has_x.T * fractions) @ has_y

    def average(of_x: Floats, of_y: Floats) -> Floats:
        return np.asarray((of_x.T * fractions) @ of_y / share)

    with np.errstate(invalid="ignore", divide="ignore"):
        mean_x, mean_y = average(x, has_y), average(has_x, y)
        spreads = np.sqrt((average(x**2, has_y) - mean_x**2) * (average(has_x, y**2) - mean_y**2))
        correlation = np.where(spreads == 0, 0.0, (average(x, y) - mean_x * mean_y) / spreads)
    return np.asarray(np.clip(correlation, -1, 1))
