"""Coordinates in which draws that end at a hard edge have tails, so that a Gaussian mixture can fit them.

A uniform between two edges, or a half-normal at one, becomes nearly normal. Each is taken to the logit of
its distribution function, and from there to a normal score by Page's (1977) cubic, which needs no SciPy.
"""

import math
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.stats.quantiles import weighted_quantiles

_LINEAR, _CUBIC = 1.5976, 0.070566  # logit Φ(z) is nearly this times z, plus that times z³.
_HALF_NORMAL_MEDIAN, _HALF_NORMAL_PEAK = 0.6745, 0.8
_HALF_NORMAL_SLOPE = 0.9  # It makes the logit of a half-normal's median zero.
_LEVELS = (0.02, 0.1, 0.5, 0.9, 0.98)
# The outer 2% of the draws span a quarter as much as the next 8% at a hard edge, 0.8 times as much where the
# density falls linearly to zero, and more in a normal's tail.
_ABRUPT = 0.5
_MIN_DRAWS_FOR_EDGE = 200
FITTED_CLOSENESS = 1e-9  # Of the scale. A draw on the edge itself is moved this far in.
EVALUATED_CLOSENESS = 3e-3  # Nearer than this there are too few draws, and the density is held constant.


class Edges(NamedTuple):
    """Where one axis's draws end abruptly, infinite on a side where they do not, and their scale.

    The scale is infinite if there is no edge, or if the coordinate is to be left as it is.
    """

    low: float
    high: float
    scale: float

    @classmethod
    def of(cls, values: Floats, weights: Floats, size: float, axis: AxisSpec, ends: Floats) -> "Edges":
        """The declared bounds that the draws come near, and the edges that only the draws show.

        `values` may be a part of the draws, and `ends` holds the least and the greatest of them all.
        """
        quantiles = weighted_quantiles(values, weights, _LEVELS)
        low, high = axis.bounds if not axis.period else (-math.inf, math.inf)
        low = _edge(low, ends[0], quantiles[0], quantiles[1], size)
        high = -_edge(-high, -ends[1], -quantiles[4], -quantiles[3], size)
        if math.isfinite(low) and math.isfinite(high):
            return cls(low, high, high - low)
        return cls(low, high, min(quantiles[2] - low, high - quantiles[2]) / _HALF_NORMAL_MEDIAN)

    @property
    def stretches(self) -> bool:
        """Whether the coordinate changes."""
        return math.isfinite(self.scale)

    def unstretched(self) -> "Edges":
        """The same edges, at which the density is only cut off."""
        return self._replace(scale=math.inf)

    def scores(self, values: Floats, closeness: float) -> tuple[Floats, Floats]:
        """The values in the new coordinate, and the log of its derivative, which is −∞ beyond an edge."""
        is_beyond = (values < self.low) | (values > self.high)
        if not self.stretches:
            return values, np.where(is_beyond, -np.inf, 0.0)
        above, below = (
            np.maximum(gap / self.scale, closeness) for gap in (values - self.low, self.high - values)
        )
        if math.isfinite(self.low) and math.isfinite(self.high):
            logit, slope = np.log(above / below), 1 / above + 1 / below
        else:
            gap = np.minimum(above, below)
            logit = np.log(_HALF_NORMAL_PEAK * gap) + _HALF_NORMAL_SLOPE * gap + _CUBIC * gap**3
            slope = 1 / gap + _HALF_NORMAL_SLOPE + 3 * _CUBIC * gap**2
        radius = math.sqrt(_LINEAR / (3 * _CUBIC))  # The cubic's real root, in its hyperbolic form.
        scores = 2 * radius * np.sinh(np.arcsinh(1.5 * logit / (_LINEAR * radius)) / 3)
        log_slope = np.log(slope / self.scale / (_LINEAR + 3 * _CUBIC * np.square(scores)))
        return scores, np.where(is_beyond, -np.inf, log_slope)


def _edge(bound: float, least: float, outer: float, inner: float, size: float) -> float:
    """The lower edge, from a declared bound and the draws' minimum and first two quantiles; −∞ if none."""
    if inner <= least:  # A tenth of the draws have one value.
        return -math.inf
    if 0 <= least - bound < outer - least:
        return bound
    if size >= _MIN_DRAWS_FOR_EDGE and outer - least < _ABRUPT * (inner - outer):
        return max(least - (outer - least) / (_LEVELS[0] * size), min(bound, least))  # One draw's gap beyond.
    return bound if 0 <= least - bound < inner - least else -math.inf
