"""Simulation-based calibration: where true parameters fall in the posteriors of held-out simulations."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.stats.distances import ks_from_uniform

MAX_INFORMATION_DEFICIT = 30  # Nats below the median. Lower values are raised, so that no one truth decides.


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

    The truth keeps its own weight, split at random. The ranks are then exactly uniform under a right
    posterior, however few of the weights matter.
    """
    count, dimension, _ = points.shape
    joint = (weights * (log_density > log_density[:, :1])).sum(axis=1)
    marginal = (weights[:, None] * (points < points[..., :1])).sum(axis=2).T
    own_weight = weights[:, 0]
    return TruthRanks(
        joint + own_weight * rng.random(count), marginal + own_weight * rng.random((dimension, count))
    )


def marginal_information(draws: Floats, prior_quantiles: Floats) -> Floats:
    """For each axis, the divergence in nats of draws (n, d) from the prior, given its inner quantiles (d, k).

    It is at most log(k + 1).
    """
    bins, divergences = prior_quantiles.shape[1] + 1, []
    for column, edges in zip(draws.T, prior_quantiles, strict=True):
        shares = np.bincount(np.searchsorted(edges, column)) / len(column)
        shares = shares[shares > 0]
        bias = (len(shares) - 1) / (2 * len(column))  # Miller and Madow's correction for a finite sample.
        divergences.append(shares @ np.log(shares * bins) - bias)
    return np.array(divergences).clip(0, None)
