"""Weighted moments of draws, some of whose axes may have missing values."""

from collections.abc import Iterator

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.parallel import map_threads
from posterior_skills.stats.weights import normalised_weights

_BLOCK = 1 << 16  # Numbers per block of rows, so that temporaries stay in the cache.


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
            offsets, shares = block[0] - origin, block[1]
            return np.array([shares @ offsets, shares @ np.square(offsets, out=offsets)])

    with np.errstate(over="ignore", invalid="ignore"):
        first, second = np.sum(
            map_threads(sums, list(_blocks(samples, fractions)), samples.size > 10**6), axis=0
        )
        mean, std = origin + first, np.sqrt(np.maximum(second - first**2, 0))
    for index in np.flatnonzero(~((second > 1e-290) & (second < np.inf))):
        mean[index], std[index] = _careful_moments(samples[:, index], fractions)
    return mean, std


def _careful_moments(values: Floats, fractions: Floats) -> tuple[float, float]:
    """For a column with missing values, or so large or small that its squares leave the range of floats."""
    present = ~np.isnan(values) & (fractions > 0)
    if not present.any():
        return np.nan, np.nan
    values, shares = values[present], fractions[present] / fractions[present].sum()
    scale = np.ldexp(0.5, np.frexp(np.abs(values).max())[1])
    offsets = values / scale - values[0] / scale
    shift = shares @ offsets
    return float((values[0] / scale + shift) * scale), float(np.sqrt(shares @ (offsets - shift) ** 2) * scale)


def covariance(samples: Floats, weights: Floats | None, mean: Floats) -> Floats:
    """The population covariance about `mean`. A pair with missing values uses the rows that have both."""
    fractions = normalised_weights(weights, len(samples))
    cov = np.zeros((len(mean), len(mean)))
    with np.errstate(over="ignore", invalid="ignore"):
        for rows, shares in _blocks(samples, fractions, least=2048):
            scaled = (rows - mean) * np.sqrt(shares)[:, None]
            cov += scaled.T @ scaled
    if (gappy := np.flatnonzero(np.isnan(np.diagonal(cov)))).size:
        present = (~np.isnan(samples)).astype(float)
        offsets = np.nan_to_num(samples - mean)
        both, weighted = present[:, gappy].T * fractions, offsets[:, gappy].T * fractions
        with np.errstate(invalid="ignore", divide="ignore"):
            share = both @ present
            own, other = weighted @ present / share, both @ offsets / share
            own_variance = (weighted * offsets[:, gappy].T) @ present / share - own**2
            spreads = np.sqrt(own_variance * (both @ offsets**2 / share - other**2))
            correlation = np.where(spreads == 0, 0.0, (weighted @ offsets / share - own * other) / spreads)
        # Scaling the pair's correlation by the whole columns' widths keeps it within ±1.
        std = mean_and_std(samples, weights)[1]
        cov[gappy] = np.clip(correlation, -1, 1) * np.outer(std[gappy], std)
        cov[:, gappy] = cov[gappy].T
    return cov
