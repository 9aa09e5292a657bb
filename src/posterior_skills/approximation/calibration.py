"""How well a posterior is calibrated on simulations that it was not trained on."""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats

LEVELS = (0.5, 0.8, 0.9, 0.95)


@dataclass(frozen=True)
class Calibration:
    """Where held-out true parameters fell in their posteriors. Ranks are uniform if those are right.

    Attributes
    ----------
    joint_ranks
        The mass of the smallest highest-density region that holds each truth, (rows,).
    axis_ranks
        The marginal mass below each truth, (d, rows).
    information
        log posterior − log prior at each truth, in nats.
    training_information
        The same at some rows that were trained on; None if not measured.
    """

    joint_ranks: Floats
    axis_ranks: Floats
    information: Floats
    training_information: Floats | None = None

    def coverage(self, level: float) -> float:
        """The share of truths inside the highest-density region of this mass."""
        return float((self.joint_ranks <= level).mean())

    @property
    def rank_distances(self) -> Floats:
        """For each axis, the Kolmogorov-Smirnov distance of its ranks from uniform."""
        rows = self.axis_ranks.shape[1]
        gaps = np.abs(np.sort(self.axis_ranks, axis=1) - (np.arange(rows) + 0.5) / rows)
        distances: Floats = gaps.max(axis=1) + 0.5 / rows
        return distances


def mean_and_error(values: Floats) -> tuple[float, float]:
    """The mean and its standard error, with the lowest values capped 30 below the median."""
    capped = values.clip(np.median(values) - 30, None)
    return float(capped.mean()), float(capped.std() / len(capped) ** 0.5)


def rank_truths(
    points: Floats, log_density: Floats, shares: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Joint and marginal ranks of the first point of each row of (rows, d, m) among the weighted others.

    The truth keeps its own weight, split at random. The ranks are then exactly uniform under a right
    posterior, however few of the weights matter.
    """
    own = shares[:, 0] * rng.random((points.shape[1] + 1, len(points)))
    joint = (shares * (log_density > log_density[:, :1])).sum(axis=1)
    marginal = (shares[:, None] * (points < points[..., :1])).sum(axis=2).T
    return joint + own[0], marginal + own[1:]


def marginal_information(draws: Floats, prior_quantiles: Floats) -> Floats:
    """For each axis, the divergence in nats of draws (n, d) from the prior, given its inner quantiles (d, k).

    It is at most log(k + 1), and is corrected for the number of draws.
    """
    bins, divergences = prior_quantiles.shape[1] + 1, []
    for column, edges in zip(draws.T, prior_quantiles, strict=True):
        shares = np.bincount(np.searchsorted(edges, column)) / len(column)
        shares = shares[shares > 0]
        divergences.append(shares @ np.log(shares * bins) - (len(shares) - 1) / (2 * len(column)))
    return np.array(divergences).clip(0, None)
