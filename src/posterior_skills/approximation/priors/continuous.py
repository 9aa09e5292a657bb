"""The prior of one continuous axis, from its draws: a simple family if one fits, and else a smooth table."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.priors.links import Link, LinkKind
from posterior_skills.approximation.priors.margins import Margin
from posterior_skills.approximation.priors.prior import AxisPrior
from posterior_skills.approximation.priors.region import UNIFORM_WIDTH
from posterior_skills.approximation.priors.tables import fit_table
from posterior_skills.stats.distances import counts_agree
from posterior_skills.stats.logspace import HALF_LOG_TWO_PI
from posterior_skills.stats.moments import mean_and_std

# Uniform draws stop more than k mean spacings short of an edge with probability exp(−k).
MAX_SPACINGS_TO_EDGE = 12
# A normal counts as cut if it expects this many draws beyond the last one; chance does that in exp(−7).
MIN_MISSING_TAIL_DRAWS = 7
LOGARITHM_PENALTY = 2  # Nats over all draws. A narrow range fits alike with or without the logarithm.
# The edges of the bins in which a family is tested, as probabilities. Families differ most in their tails.
TEST_LEVELS = np.array([0.002, 0.01, 0.04, 0.12, 0.25, 0.5, 0.75, 0.88, 0.96, 0.99, 0.998])
HEAVY_TAIL_RATIO = 8  # Of the central 99% to the interquartile range. A normal has 3.8, and t₃ has 7.6.
SKEW_RATIO = 5  # Of the upper tail's length to the lower one's, beyond which a logarithm suits.
# Near an end a density goes as distance^(a − 1), and the nearest 2% of the draws reach 10^(−1/a) as far as
# the nearest 20%. These ratios are those of a = 0.75, which is clearly infinite, and of a = 1.4.
SINGULAR_RATIO, SHARP_RATIO = 0.046, 0.19
NEAR_END, FAR_FROM_END, MAX_NEAR_DRAWS = 0.02, 0.2, 40
TAIL_EXTENSION = 1.5  # A table runs on past the last draw by this many times the depth of the nearest ones.


class _FamilyFit(NamedTuple):
    """One family fitted to one axis. `loss` is the mean negative log likelihood of the draws."""

    loss: float
    prior: AxisPrior


def likeliest_family(draws: Floats, low: float, high: float) -> AxisPrior:
    """The best of uniform, normal and their logarithmic forms, within bounds that the draws respect."""
    fits = uniform_and_normal(draws, low, high, logarithmic=False)
    if draws.min() > 0:
        fits += uniform_and_normal(draws, low, high, logarithmic=True)
    return min(fits, key=lambda fit: fit.loss).prior


def uniform_and_normal(draws: Floats, low: float, high: float, logarithmic: bool) -> list[_FamilyFit]:
    """Both families, fitted to the draws or to their logarithms, within the stated bounds."""
    count, least, most = len(draws), float(draws.min()), float(draws.max())
    transform = np.log if logarithmic else np.asarray
    values, domain_start = transform(draws), 0.0 if logarithmic else -np.inf
    jacobian_loss = values.mean() + LOGARITHM_PENALTY / count if logarithmic else 0.0
    if not np.ptp(values):  # The draws differ by less than their logarithms can show.
        return []

    # A stated bound is the uniform's edge only if the draws reach it; else their own extreme is.
    reach = MAX_SPACINGS_TO_EDGE * np.ptp(values) / count
    reaches_low = low > domain_start and values.min() - transform(low) < reach
    reaches_high = transform(high) - values.max() < reach
    left, right = low if reaches_low else least, high if reaches_high else most
    width = float(transform(right) - transform(left))
    centre = float(transform(left)) + width / 2
    uniform = AxisPrior(left, right, None, logarithmic, False, centre, width / UNIFORM_WIDTH)

    # The normal ends where the uniform does if the draws stop sharply there, and else at the stated bound.
    mean, sd = (float(each[0]) for each in mean_and_std(values[:, None], None))
    if count * NormalDist().cdf((values.min() - mean) / sd) <= MIN_MISSING_TAIL_DRAWS:
        left = max(low, domain_start)
    if count * NormalDist().cdf((mean - values.max()) / sd) <= MIN_MISSING_TAIL_DRAWS:
        right = high
    normal = AxisPrior(left, right, None, logarithmic, True, mean, sd)
    return [
        _FamilyFit(jacobian_loss + math.log(width), uniform),
        _FamilyFit(jacobian_loss + math.log(sd) + HALF_LOG_TWO_PI + 0.5, normal),
    ]


def are_standard(scores: Floats, normal: bool) -> bool:
    """Whether scores pass for standard normal, or for uniform of unit variance."""
    edges = (TEST_LEVELS - 0.5) * UNIFORM_WIDTH
    if normal:
        edges = np.array([NormalDist().inv_cdf(level) for level in TEST_LEVELS])
    counts = np.bincount(np.searchsorted(edges, scores), minlength=len(edges) + 1)
    return counts_agree(counts, np.diff(TEST_LEVELS, prepend=0, append=1))


def continuous_prior(draws: Floats, low: float, high: float) -> AxisPrior:
    """The prior of draws (n,) that lie within these bounds."""
    family = likeliest_family(draws, low, high)
    scores = ((np.log(draws) if family.logarithmic else draws) - family.centre) / family.scale
    if are_standard(scores, family.normal):
        return family
    return smooth_prior(draws, *_natural_bounds(draws, low, high))


def smooth_prior(draws: Floats, low: float, high: float, link: Link | None = None) -> AxisPrior:
    """A table of any shape, in coordinates that tame heavy tails and infinite peaks at the ends."""
    ordered = np.sort(draws)
    link = link or _suitable_link(ordered, low, high)
    scores = link.forward(ordered)
    first, last = link.forward(np.array([low, high]))
    start, is_open_below = _table_end(scores, first)
    end, is_open_above = _table_end(-scores[::-1], -last)
    margin = Margin("empirical", fit_table(scores, start, -end), link).standardised()
    return AxisPrior(low if is_open_below else ordered[0], high if is_open_above else ordered[-1], margin)


def _natural_bounds(draws: Floats, low: float, high: float) -> tuple[float, float]:
    """Draws that come close to zero, or to one, but never cross it are taken to end there."""
    least, lower_quartile, upper_quartile, most = np.quantile(draws, [0, 0.25, 0.75, 1])
    if low < 0 <= least < lower_quartile / 2:
        low = 0.0
    if high > 0 >= most > upper_quartile / 2:
        high = 0.0
    if low >= 0 and high > 1 >= most > (1 + upper_quartile) / 2:
        high = 1.0
    return low, high


def _end_ratio(ordered: Floats, near: float = NEAR_END) -> float:
    """How far from the lowest draw a small share of them reach, over how far ten times as many do."""
    reach, far_reach = np.quantile(ordered, [near, near * FAR_FROM_END / NEAR_END]) - ordered[0]
    return float(reach / far_reach) if far_reach else 0.0


def _suitable_link(ordered: Floats, low: float, high: float) -> Link:
    least, lower_quartile, median, upper_quartile, most = np.quantile(
        ordered, [0.005, 0.25, 0.5, 0.75, 0.995]
    )
    spread = float(upper_quartile - lower_quartile) or float(np.ptp(ordered))
    is_heavy = most - least > HEAVY_TAIL_RATIO * spread
    # A bound counts as an end if the draws come near it.
    has_start, has_end = ordered[0] - low < median - ordered[0], high - ordered[-1] < ordered[-1] - median
    is_singular_below = has_start and _end_ratio(ordered) < SINGULAR_RATIO
    if has_start and has_end and _end_ratio(-ordered[::-1]) < SINGULAR_RATIO:
        return Link(LinkKind.LOGIT, low, high - low)
    is_skewed = has_start and is_heavy and most - median > SKEW_RATIO * (median - least)
    if (is_singular_below or is_skewed) and ordered[0] > low:
        return Link(LinkKind.LOG, low, float(median - low))
    return Link(LinkKind.ASINH if is_heavy else LinkKind.LINEAR, float(median), spread)


def _table_end(ordered: Floats, bound: float) -> tuple[float, bool]:
    """Where the table of ascending scores starts, and whether the stated bound still stands."""
    near = min(NEAR_END, MAX_NEAR_DRAWS / len(ordered))
    depth = float(np.quantile(ordered, near) - ordered[0])
    if _end_ratio(ordered, near) < SHARP_RATIO:
        reaches = ordered[0] - bound <= depth * MAX_SPACINGS_TO_EDGE / (near * len(ordered))
        return (bound, True) if reaches else (float(ordered[0]), False)
    return max(bound, float(ordered[0]) - TAIL_EXTENSION * depth), True
