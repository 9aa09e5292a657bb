"""What the shape of a density says at its ends: a limit, no constraint, or an undeclared bound."""

from itertools import pairwise

import numpy as np

from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.statements.hdi import Intervals
from posterior_skills.posterior.statements.marginal import BinnedDensity, MarginalStatus
from posterior_skills.posterior.statements.sampled import SampledAxis
from posterior_skills.stats.weights import kish_size

# A normal's density at the ends of its 95% interval, relative to its peak: exp(−1.96² / 2). Higher than this
# at a bound, the posterior has no tail on that side.
_MAX_TAIL_HEIGHT = 0.1465

# The rest were chosen empirically.
_MAX_VALLEY_HEIGHT = 0.7  # Of the lower peak beside it. Many draws make even a ripple significant.
_ABRUPT_EDGE_HEIGHT = 0.4  # Of the peak. A density that ends higher is probably cut by a prior.
_MIN_SIZE_FOR_EDGE = 500  # With fewer effective draws, the ends of a density are too noisy to tell.
_EDGE_WIDTH = 0.05  # Of the density's range.
_MIN_DRAWS_AT_EDGE = 15  # Effective ones,
_MIN_EDGE_EFFICIENCY = 0.5  # and this much of the edge's fair share of them.


def status_of(
    density: BinnedDensity, regions: Intervals, axis: AxisSpec, max_gap: float = 0.0
) -> MarginalStatus:
    """Where the posterior runs into a bound, or to within `max_gap` of it, that side has no limit.

    A limit would hide separate modes, so a posterior with those keeps its intervals.
    """
    heights = density.smoothed
    tail_height = _MAX_TAIL_HEIGHT * heights.max()
    lower_bound, upper_bound = axis.bounds
    at_lower_bound = heights[0] > tail_height and density.low - lower_bound <= max_gap
    at_upper_bound = heights[-1] > tail_height and upper_bound - density.high <= max_gap
    if axis.period:
        at_lower_bound = at_upper_bound = density.periodic
    if not (at_lower_bound or at_upper_bound) or _has_deep_valley(density, regions):
        return MarginalStatus.TWO_SIDED
    if at_lower_bound and at_upper_bound:
        return MarginalStatus.UNCONSTRAINED if heights.min() > tail_height else MarginalStatus.TWO_SIDED
    return MarginalStatus.UPPER_LIMIT if at_lower_bound else MarginalStatus.LOWER_LIMIT


def _has_deep_valley(density: BinnedDensity, regions: Intervals) -> bool:
    heights, inner_edges = density.smoothed, density.edges()[1:-1]
    for left, right in pairwise(regions):
        start, left_end, right_start, end = inner_edges.searchsorted([*left, *right])
        lower_peak = min(heights[start : left_end + 1].max(), heights[right_start : end + 1].max())
        if heights[left_end : right_start + 1].min() < _MAX_VALLEY_HEIGHT * lower_peak:
            return True
    return False


def ends_abruptly(sampled: SampledAxis, density: BinnedDensity) -> bool:
    """Whether many draws crowd against an end where no bound is declared.

    An angle has no ends, and a derived parameter has no prior of its own.
    """
    if sampled.axis.period or sampled.axis.derived or sampled.effective_size < _MIN_SIZE_FOR_EDGE:
        return False
    heights, width = density.smoothed, _EDGE_WIDTH * (density.high - density.low)
    ends = zip((density.low, density.high), sampled.axis.bounds, (heights[0], heights[-1]), strict=True)
    return any(
        end != bound
        and height > _ABRUPT_EDGE_HEIGHT * heights.max()
        and _is_well_sampled(sampled, end - width, end + width)
        for end, bound, height in ends
    )


def _is_well_sampled(sampled: SampledAxis, low: float, high: float) -> bool:
    """A few heavy weights also make a density end high, where the draws merely run out."""
    start, stop = sampled.draws.values.searchsorted([low, high])
    weights = np.diff(sampled.draws.cumulative[start : stop + 1])
    fair_share = float(weights.sum()) * sampled.effective_size
    return fair_share > 0 and kish_size(weights) >= max(_MIN_DRAWS_AT_EDGE, _MIN_EDGE_EFFICIENCY * fair_share)
