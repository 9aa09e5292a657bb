"""Densities of one variable as tables, and a smooth estimate of one from draws."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats

KNOTS = 513
FALL_OUTSIDE = 100  # Nats per unit beyond a table's ends. A slope leads a sampler back, as −∞ would not.
DRAWS_PER_BIN, MIN_BINS, MAX_BINS = 20, 12, 80
PENALTIES = np.logspace(6, -1, 8)  # On the change of slope between bins, from nearly a straight line down.
# Nats for each effective parameter. Twice Akaike's, since a false ripple in a prior shows in the posterior.
FREEDOM_COST = 2
MAX_NEWTON_STEPS, MAX_NEWTON_STEP, NEWTON_TOLERANCE = 40, 2.0, 1e-4


class DensityTable(NamedTuple):
    """A normalised log density that is linear between knots. Two equal knots make a step."""

    knots: Floats
    log_heights: Floats

    @classmethod
    def normalised(cls, knots: Floats, log_heights: Floats) -> "DensityTable":
        """The table of a log density that is known up to a constant."""
        table = cls(knots, log_heights - log_heights.max())
        return cls(knots, table.log_heights - np.log(table._masses().sum()))

    def _masses(self) -> Floats:
        heights = np.exp(self.log_heights)
        return np.asarray(np.diff(self.knots) * (heights[1:] + heights[:-1]) / 2)

    def _cumulative(self) -> Floats:
        return np.append(0, self._masses().cumsum())

    def log_density(self, scores: Floats) -> Floats:
        """At any scores."""
        beyond = np.abs(scores - scores.clip(self.knots[0], self.knots[-1]))
        density: Floats = np.interp(scores, self.knots, self.log_heights) - FALL_OUTSIDE * beyond
        return density

    def cdf(self, scores: Floats) -> Floats:
        """The probability below each score."""
        return np.interp(scores, self.knots, self._cumulative())

    def quantiles(self, levels: Floats) -> Floats:
        """The inverse of `cdf`."""
        return np.interp(levels, self._cumulative(), self.knots)

    def moments(self) -> tuple[float, float]:
        """The mean and the standard deviation."""
        masses, middles = self._masses(), (self.knots[1:] + self.knots[:-1]) / 2
        mean = float(masses @ middles)
        return mean, float(masses @ ((middles - mean) ** 2 + np.diff(self.knots) ** 2 / 12)) ** 0.5

    def rescaled(self, centre: float, scale: float) -> "DensityTable":
        """The density of (score − centre) / scale."""
        return DensityTable((self.knots - centre) / scale, self.log_heights + np.log(scale))


def knots_between(low: float, high: float) -> Floats:
    """Chebyshev's points, which crowd at the ends, where a density may fall to zero."""
    knots: Floats = low + (high - low) * (1 - np.cos(np.linspace(0, np.pi, KNOTS))) / 2
    return knots


def fit_table(scores: Floats, low: float, high: float) -> DensityTable:
    """A smooth density of scores between `low` and `high`.

    It is a Poisson regression of a histogram, with a penalty on the roughness of its logarithm (Eilers and
    Marx 1996). The bins are narrower where the scores are dense, and so is the smoothing.
    """
    grid = np.unique(np.append(np.quantile(scores, np.linspace(0, 1, MAX_BINS)), [low, high]))
    grid = grid[(grid >= low) & (grid <= high)]
    # Half of the bins' edges are spread by probability, and half by distance.
    levels = np.searchsorted(np.sort(scores), grid) / len(scores) + (grid - low) / (high - low)
    bins = int(np.clip(len(scores) // DRAWS_PER_BIN, MIN_BINS, MAX_BINS))
    edges = np.unique(np.interp(np.linspace(0, levels[-1], bins + 1), levels, grid))
    middles = (edges[1:] + edges[:-1]) / 2
    log_heights = _smoothed(np.histogram(scores, edges)[0].astype(float), np.diff(edges), middles)
    # The outer half of each end bin continues the slope.
    slopes = np.diff(log_heights) / np.diff(middles)
    ends = log_heights[[0, -1]] + slopes[[0, -1]] * (np.array([low, high]) - middles[[0, -1]])
    knots = np.union1d(knots_between(low, high), middles)
    heights = np.interp(knots, [low, *middles, high], [ends[0], *log_heights, ends[1]])
    return DensityTable.normalised(knots, heights)


def _smoothed(counts: Floats, widths: Floats, middles: Floats) -> Floats:
    """The log density in each bin, under the penalty that an information criterion prefers."""
    slopes = np.diff(np.eye(len(counts)), axis=0) / np.diff(middles)[:, None]
    bends = np.diff(slopes, axis=0) * widths[1:-1, None]
    log_heights, candidates = np.log((counts + 1) / widths), []
    for penalty in PENALTIES:
        roughness = penalty * bends.T @ bends
        for _ in range(MAX_NEWTON_STEPS):
            expected = widths * np.exp(log_heights)
            curvature = np.diag(expected) + roughness
            step = np.linalg.solve(curvature, counts - expected - roughness @ log_heights)
            largest = np.abs(step).max()
            log_heights = log_heights + step * min(1, MAX_NEWTON_STEP / (largest + NEWTON_TOLERANCE))
            if largest < NEWTON_TOLERANCE:
                break
        freedom = np.linalg.inv(curvature).diagonal() @ expected
        candidates.append((expected.sum() - counts @ log_heights + FREEDOM_COST * freedom, log_heights))
    smoothest: Floats = min(candidates, key=lambda candidate: candidate[0])[1]
    return smoothest
