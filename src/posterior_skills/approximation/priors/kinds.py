"""What kind of parameter a column of draws is: continuous, discrete, an angle, or one with point masses."""

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.approximation.priors import families
from posterior_skills.approximation.priors.continuous import are_standard, continuous_prior, smooth_prior
from posterior_skills.approximation.priors.links import Link, LinkKind
from posterior_skills.approximation.priors.margins import MAX_INDICATORS, Margin, scattered
from posterior_skills.approximation.priors.prior import REFERENCE_DRAWS, AxisPrior
from posterior_skills.approximation.priors.tables import fit_table
from posterior_skills.stats.distances import counts_agree

MAX_LISTED_VALUES = 64  # More, unless they are whole numbers, are a continuum that was rounded.
MAX_SINGLE_SHARE = 0.3  # Of a list's values, that may have been drawn only once.
MAX_WHOLE_NUMBER = 2**24  # Every larger float32 is whole.
MIN_DRAWS_PER_VALUE = 10  # On average, for the frequencies of many whole numbers to stand for their odds.
# A point mass has so many times the draws of the values around it, and so many more.
POINT_MASS_RATIO, POINT_MASS_EXCESS, NEIGHBOURS = 3, 6, 3
MIN_POINT_MASS = 0.002
MIN_SLAB_VALUES = 8  # With fewer, the shape of a continuum cannot be told, and the values are listed.
MAX_GAP_IN_TURN = 0.25  # Angles that leave more of a turn empty lie on an arc, which has two ends.
TURN_TOLERANCE = 2e-3  # Relative. A turn in radians may be written 6.28.


def is_whole_turn(low: float, high: float, period: float) -> bool:
    """Whether these bounds are one period apart."""
    return abs(high - low - period) <= TURN_TOLERANCE * period


def turn_start(draws: Floats, low: float, high: float, period: float) -> float:
    """Where the turn starts in which an angle is given: at its bound, or else as the draws suggest."""
    if np.isfinite([low, high]).any():
        return low if np.isfinite(low) else high - period
    return -period / 2 if draws.min() < 0 else 0.0


def _are_whole(values: Floats) -> bool:
    return bool(np.abs(values).max() < MAX_WHOLE_NUMBER and (values % 1 == 0).all())


def _are_listed(counts: Integers) -> bool:
    return len(counts) <= MAX_LISTED_VALUES and bool((counts == 1).mean() <= MAX_SINGLE_SHARE)


def looks_discrete(draws: Floats) -> bool:
    """Whether draws (n,) keep to a few values."""
    return _are_listed(np.unique(draws, return_counts=True)[1])


def _point_masses(counts: Integers) -> Booleans:
    """Which of the ascending values were drawn far more often than those around them."""
    is_common = counts >= max(POINT_MASS_RATIO + POINT_MASS_EXCESS, MIN_POINT_MASS * counts.sum())
    for index in np.flatnonzero(is_common):
        around = np.append(counts[max(index - NEIGHBOURS, 0) : index], counts[index + 1 :][:NEIGHBOURS])
        is_common[index] = counts[index] >= POINT_MASS_RATIO * np.median(around) + POINT_MASS_EXCESS
    return is_common


def independent_draws(theta: Floats) -> Floats:
    """Up to `REFERENCE_DRAWS` rows. Repeated simulations of one continuous theta are one draw of it."""
    theta = theta[:REFERENCE_DRAWS]
    columns = [np.unique(column, return_counts=True) for column in theta.T]
    values, counts = max(columns, key=lambda column: len(column[0]))
    most_listed = MAX_LISTED_VALUES if len(columns) == 1 else MAX_INDICATORS
    if (
        len(values) == len(theta)
        or len(values) <= most_listed
        or _are_whole(values)
        or _point_masses(counts).any()
    ):
        return theta
    first = np.unique(theta, axis=0, return_index=True)[1]
    return theta[np.sort(first)] if len(first) == len(values) else theta


def infer_axis(draws: Floats, low: float, high: float, period: float | None, continuous: bool) -> AxisPrior:
    """The prior of draws (n,) within these bounds. If `continuous`, equal draws are only rounded ones."""
    if continuous:
        return _continuum(draws, low, high, period)
    values, counts = np.unique(draws, return_counts=True)
    is_whole, is_mass = _are_whole(values), _point_masses(counts)
    if (~is_mass).sum() < MIN_SLAB_VALUES or (
        len(values) <= MAX_INDICATORS if is_whole else _are_listed(counts)
    ):
        return frequencies(values, counts)
    slab = draws[~np.isin(draws, values[is_mass])]
    prior = _whole_numbers(slab, low, high) if is_whole else _continuum(slab, low, high, period)
    if is_mass.any():
        prior = families.spike_and_slab(prior, values[is_mass], counts[is_mass] / len(draws))
    if is_whole and len(draws) >= MIN_DRAWS_PER_VALUE * len(values) and not _explains(prior, values, counts):
        return frequencies(values, counts)
    return prior


def frequencies(values: Floats, counts: Integers) -> AxisPrior:
    """The values with the probabilities that they were drawn with; equal ones, if they could have been."""
    equal = np.ones(len(values))
    return families.listed(values, equal if counts_agree(counts, equal) else counts.astype(float))


def _whole_numbers(draws: Floats, low: float, high: float) -> AxisPrior:
    """Smooth probabilities, which also reach the numbers that happened not to be drawn."""
    step = float(np.gcd.reduce(draws.astype(int)))
    if draws.min() >= 0:
        low = max(low, 0)
    # Spread over the numbers that round to them, the draws are a continuum.
    spread = draws + step * (scattered(len(draws)) - 0.5)
    edges = np.array([np.ceil(low / step) - 0.5, np.floor(high / step) + 0.5]) * step
    smooth = smooth_prior(spread, *edges)
    assert smooth.margin is not None
    margin = Margin("discrete", smooth.margin.table, smooth.margin.link, step)
    # Only numbers whose cells lie mostly in the table are kept, and any that was drawn.
    first, last = smooth.margin.to_theta(margin.table.knots[[0, -1]]) / step
    return AxisPrior(min(np.ceil(first) * step, draws.min()), max(np.floor(last) * step, draws.max()), margin)


def _explains(prior: AxisPrior, values: Floats, counts: Integers) -> bool:
    """Whether smooth probabilities agree with the counts, and put little on numbers that were not drawn."""
    assert prior.margin is not None
    masses = np.diff(prior.margin.table.cdf(prior.margin.cell(values)), axis=0)[0]
    # The numbers that were drawn are the luckier ones of the tails, so rare ones are pooled with the rest.
    common = masses * counts.sum() >= MIN_DRAWS_PER_VALUE / 2
    pooled = np.append(counts[common], counts[~common].sum())
    return not common.any() or counts_agree(
        pooled, np.append(masses[common], max(1 - masses[common].sum(), 0))
    )


def _continuum(draws: Floats, low: float, high: float, period: float | None) -> AxisPrior:
    if period is None or (np.isfinite(high - low) and not is_whole_turn(low, high, period)):
        return continuous_prior(draws, low, high)
    if np.isfinite(high - low):  # The bounds may be written with fewer digits than the period.
        period = high - low
    start = turn_start(draws, low, high, period)
    turns = np.sort((draws - start) / period % 1)
    gaps = np.diff(turns, append=turns[0] + 1)
    if gaps.max() > MAX_GAP_IN_TURN and np.ptp(draws) < period * (1 - MAX_GAP_IN_TURN):
        return continuous_prior(draws, low, high)
    whole_turn = families.periodic(start, start + period)
    if are_standard((start + turns * period - whole_turn.centre) / whole_turn.scale, normal=False):
        return whole_turn
    # The seam of the scores goes where the draws are sparsest.
    seam = turns[gaps.argmax()] + gaps.max() / 2
    link = Link(LinkKind.ANGLE, start, period, centre=float(seam + 0.5) % 1)
    scores = link.forward(draws)
    if gaps.max() > MAX_GAP_IN_TURN:
        arc = smooth_prior(scores, -0.5, 0.5, Link()).margin
        assert arc is not None
        assert arc.link is not None
        margin = Margin("periodic", arc.table, link.rescaled(arc.link.centre, arc.link.scale))
        return AxisPrior(whole_turn.low, whole_turn.high, margin)
    margin = Margin("periodic", fit_table(scores, -0.5, 0.5), link).standardised()
    return AxisPrior(whole_turn.low, whole_turn.high, margin, circular=True)
