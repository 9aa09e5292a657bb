"""Simulation-based calibration: where true parameters fall in the posteriors of held-out simulations."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.stats.distances import ks_from_uniform

MAX_INFORMATION_DEFICIT = 30  # Nats below the median. Lower values are raised, so that no one truth decides.
TIE_NATS = 1e-5  # Log densities that differ by less are equal but for rounding.
TIED_STRIDE = 3  # Only every so many quantiles of a discrete prior bound a bin.


class TruthRanks(NamedTuple):
    """The ranks of n truths, which are uniform if the posteriors are right.

    Attributes
    ----------
    joint
        The mass of the smallest highest-density region that holds each truth, (n,).
    marginal
        The mass below each truth along each axis, (d, n).
    """

    joint: Floats
    marginal: Floats


@dataclass(frozen=True)
class Calibration:
    """What the held-out simulations show.

    Attributes
    ----------
    information
        log posterior − log prior at each truth, in nats.
    training_information
        The same at some simulations that were trained on; None if not measured.
    """

    ranks: TruthRanks
    information: Floats
    training_information: Floats | None = None

    @property
    def count(self) -> int:
        """The number of held-out simulations."""
        return len(self.ranks.joint)

    def coverage(self, level: float) -> float:
        """The share of truths inside the highest-density region of this mass."""
        return float((self.ranks.joint <= level).mean())

    @property
    def rank_distances(self) -> Floats:
        """For each axis, the Kolmogorov-Smirnov distance of its ranks from uniform."""
        return np.array([ks_from_uniform(ranks) for ranks in self.ranks.marginal])


def mean_information(information: Floats) -> tuple[float, float]:
    """The mean gain over the prior, and its standard error."""
    capped = information.clip(np.median(information) - MAX_INFORMATION_DEFICIT, None)
    return float(capped.mean()), float(capped.std() / len(capped) ** 0.5)


def rank_truths(points: Floats, log_density: Floats, weights: Floats, rng: np.random.Generator) -> TruthRanks:
    """Rank the first of each set of points (n, d, k) among the set, under normalised weights (n, k).

    The truth keeps its own weight and that of its equals, split at random. The ranks are then exactly uniform
    under a right posterior, however few of the weights matter, and where it is flat or discrete.
    """
    count, dimension, _ = points.shape
    excess = log_density - log_density[:, :1]
    higher = (weights * (excess > TIE_NATS)).sum(axis=1)
    as_high = (weights * (np.abs(excess) <= TIE_NATS)).sum(axis=1)
    below = (weights[:, None] * (points < points[..., :1])).sum(axis=2).T
    equal = (weights[:, None] * (points == points[..., :1])).sum(axis=2).T
    return TruthRanks(higher + as_high * rng.random(count), below + equal * rng.random((dimension, count)))


def marginal_information(draws: Floats, prior_quantiles: Floats) -> Floats:
    """For each axis, the divergence in nats of draws (n, d) from the prior, given its inner quantiles (d, k).

    It is at most about log(k + 1).
    """
    divergences = []
    for column, quantiles in zip(draws.T, prior_quantiles, strict=True):
        counts, masses = _binned(column, quantiles)
        shares = counts[counts > 0] / len(column)
        bias = (len(shares) - 1) / (2 * len(column))  # Miller and Madow's correction for a finite sample.
        divergences.append(shares @ np.log(shares / masses[counts > 0]) - bias)
    return np.array(divergences).clip(0, None)


def _binned(draws: Floats, quantiles: Floats) -> tuple[Integers, Floats]:
    """How many draws lie in each bin between the prior's quantiles, and the prior's mass there."""
    bins = len(quantiles) + 1
    if not np.isin(quantiles, draws).any() and len(np.unique(quantiles)) == len(quantiles):
        return np.bincount(np.searchsorted(quantiles, draws), minlength=bins), np.full(bins, 1 / bins)
    # Some values have a probability of their own, which ends somewhere between their last quantile and the
    # next: half-way, on average. The bins are made wider, so that this hardly matters.
    edges = np.unique(np.append(quantiles[::TIED_STRIDE], quantiles[-1]))
    is_tied = np.isin(edges, draws) | ((quantiles == edges[:, None]).sum(axis=1) > 1)
    levels = np.searchsorted(quantiles, edges, side="right") + is_tied / 2
    below_first = 0.5 if is_tied[0] else 1.0
    masses = np.diff([0, below_first, *levels, bins]) / bins
    places = np.where(draws < edges[0], 0, 1 + np.searchsorted(edges, draws))
    counts = np.bincount(places, minlength=len(masses))
    # Beyond the first or last quantile lies anything from nothing to one bin's mass. The draws tell which.
    for end, neighbour in ((0, 1), (-1, -2)):
        if is_tied[end] and not counts[end]:
            masses[neighbour] += masses[end]
        masses[end] = 1 / bins
    return counts, masses.clip(1 / bins, None)
