"""The priors of one axis that callers can name, each cut to its bounds."""

import math
from collections.abc import Callable

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.priors.links import Link, LinkKind
from posterior_skills.approximation.priors.margins import Margin, listed_margin, with_point_masses
from posterior_skills.approximation.priors.prior import AxisPrior, uniform_axis
from posterior_skills.approximation.priors.tables import DensityTable, knots_between

NEGLIGIBLE_NATS = 25  # Below the peak. A table ends there, and a cut beyond it changes nothing.
REACH = 60.0  # In a link's units. Every family has fallen by more than that many nats so far out,
SINGULAR_REACH = 690.0  # except toward a bound at which it is infinite. Doubles end just beyond this.
MAX_LOGIT = 30.0  # Nearer the upper end of a range, doubles cannot tell values apart.
NARROWINGS = 3  # Each finds the ends of a table at least a hundred times more exactly.
UNCUT_SDS = 4.0  # A normal that is cut no nearer than this keeps its own coordinates.
MAX_LISTED_NUMBERS = 1000
COUNT_REACH = 10  # Standard deviations, and as many counts again.


def tabulated(
    family: str,
    link: Link,
    log_density: Callable[[Floats], Floats],
    low: float,
    high: float,
    reach: tuple[float, float] = (-REACH, REACH),
) -> AxisPrior:
    """The prior with this log density of theta, which need not be normalised."""
    first, last = link.forward(np.array([low, high]))
    if link.kind is LinkKind.LINEAR:  # The bounds may lie far out in a tail.
        reach = (min(last, 0) + reach[0], max(first, 0) + reach[1])
    first, last = max(first, reach[0]), min(last, reach[1])
    for _ in range(NARROWINGS):
        knots = knots_between(first, last)
        theta = link.inverse(knots).clip(low, high)
        with np.errstate(all="ignore"):
            heights = np.nan_to_num(log_density(theta) - link.log_slope(theta), nan=-np.inf, posinf=-np.inf)
        kept = np.flatnonzero(heights > heights.max() - NEGLIGIBLE_NATS)
        first, last = knots[max(kept[0] - 1, 0)], knots[min(kept[-1] + 1, len(knots) - 1)]
    table = DensityTable.normalised(knots, heights.clip(heights.max() - 2 * NEGLIGIBLE_NATS, None))
    return AxisPrior(low, high, Margin(family, table, link).standardised())


def _power(base: Floats, exponent: float) -> Floats:
    """log(base ^ exponent), where 0 ^ 0 is 1."""
    return exponent * np.log(base) if exponent else np.zeros(base.shape)


def gaussian(low: float, high: float, mean: float, sd: float) -> AxisPrior:
    """The normal distribution."""
    if low <= mean - UNCUT_SDS * sd and high >= mean + UNCUT_SDS * sd:
        return AxisPrior(low, high, normal=True, centre=mean, scale=sd)
    link = Link(LinkKind.LINEAR, mean, sd)
    return tabulated("gaussian", link, lambda theta: -0.5 * link.forward(theta) ** 2, low, high)


def lognormal(low: float, high: float, log_mean: float, log_sd: float) -> AxisPrior:
    """The distribution whose natural logarithm is normal."""
    low, link = max(low, 0), Link(LinkKind.LOG, centre=log_mean, scale=log_sd)
    first, last = link.forward(np.array([low, high]))
    if first <= -UNCUT_SDS and last >= UNCUT_SDS:
        return AxisPrior(low, high, logarithmic=True, normal=True, centre=log_mean, scale=log_sd)
    return tabulated(
        "lognormal", link, lambda theta: -0.5 * link.forward(theta) ** 2 - np.log(theta), low, high
    )


def gamma(low: float, high: float, shape: float, scale: float) -> AxisPrior:
    """∝ theta^(shape − 1) exp(−theta / scale)."""

    def log_density(theta: Floats) -> Floats:
        return _power(theta / scale, shape - 1) - theta / scale

    if shape < 1:
        link = Link(LinkKind.LOG, width=scale)
        return tabulated("gamma", link, log_density, max(low, 0), high, (-SINGULAR_REACH, REACH))
    link = Link(LinkKind.LINEAR, shape * scale, shape**0.5 * scale)
    return tabulated("gamma", link, log_density, max(low, 0), high)


def inverse_gamma(low: float, high: float, shape: float, scale: float) -> AxisPrior:
    """∝ theta^(−shape − 1) exp(−scale / theta)."""

    def log_density(theta: Floats) -> Floats:
        return np.asarray(_power(theta / scale, -shape - 1) - scale / theta)

    link = Link(LinkKind.LOG, width=scale / shape)
    return tabulated("inverse_gamma", link, log_density, max(low, 0), high)


def beta(low: float, high: float, alpha: float, beta: float) -> AxisPrior:
    """∝ theta^(alpha − 1) (1 − theta)^(beta − 1)."""

    def log_density(theta: Floats) -> Floats:
        return _power(theta, alpha - 1) + _power(1 - theta, beta - 1)

    low, high, mean = max(low, 0), min(high, 1), alpha / (alpha + beta)
    if min(alpha, beta) < 1:
        return tabulated("beta", Link(LinkKind.LOGIT), log_density, low, high, (-SINGULAR_REACH, MAX_LOGIT))
    link = Link(LinkKind.LINEAR, mean, (mean * (1 - mean) / (alpha + beta + 1)) ** 0.5)
    return tabulated("beta", link, log_density, low, high)


def student_t(low: float, high: float, df: float, location: float, scale: float) -> AxisPrior:
    """Student's t; with one degree of freedom, Cauchy's distribution."""

    def log_density(theta: Floats) -> Floats:
        return np.asarray(-(df + 1) / 2 * np.log1p(((theta - location) / scale) ** 2 / df))

    link = Link(LinkKind.ASINH, location, scale * df**0.5)
    return tabulated("cauchy" if df == 1 else "student_t", link, log_density, low, high)


def laplace(low: float, high: float, location: float, scale: float) -> AxisPrior:
    """∝ exp(−|theta − location| / scale)."""
    link = Link(LinkKind.LINEAR, location, scale)
    return tabulated("laplace", link, lambda theta: -np.abs(link.forward(theta)), low, high)


def von_mises(low: float, high: float, mean: float, kappa: float) -> AxisPrior:
    """∝ exp(kappa cos(theta − mean)), on the turn from `low` to `high`."""
    period = high - low
    reach = math.acos(max(1 - NEGLIGIBLE_NATS / kappa, -1)) / math.tau  # In turns.
    fills_turn = kappa <= NEGLIGIBLE_NATS / 2
    link = Link(LinkKind.ANGLE, low, period, centre=(mean - low) / period)
    knots = knots_between(-reach, reach)
    table = DensityTable.normalised(knots, kappa * np.cos(math.tau * knots))
    return AxisPrior(low, high, Margin("periodic", table, link).standardised(), circular=fills_turn)


def listed(values: Floats, probabilities: Floats) -> AxisPrior:
    """Ascending values with positive probabilities."""
    return AxisPrior(values[0], values[-1], listed_margin(values, probabilities))


def whole_numbers(low: float, high: float) -> AxisPrior:
    """Each whole number between the bounds is equally likely."""
    first, last = math.ceil(low), math.floor(high)
    if last - first < MAX_LISTED_NUMBERS:
        return listed(np.arange(first, last + 1.0), np.ones(last - first + 1))
    table = DensityTable.normalised(np.array([first - 0.5, last + 0.5]), np.zeros(2))
    return AxisPrior(first, last, Margin("discrete", table, Link(), step=1).standardised())


def poisson_probabilities(mean: float) -> tuple[Floats, Floats]:
    """The counts that have any probability to speak of, and those probabilities up to a factor."""
    reach = COUNT_REACH * (mean**0.5 + 1)
    counts = np.arange(max(math.floor(mean - reach), 0), math.ceil(mean + reach), dtype=float)
    log_terms = np.append(0, np.log(mean / counts[1:]).cumsum())
    kept = log_terms > log_terms.max() - NEGLIGIBLE_NATS
    return counts[kept], np.exp(log_terms[kept] - log_terms.max())


def spike_and_slab(slab: AxisPrior, values: Floats, probabilities: Floats) -> AxisPrior:
    """Point masses at ascending values, and the rest of the probability as `slab` has it."""
    margin = slab.margin
    if margin is None:
        link = Link(
            LinkKind.LOG if slab.logarithmic else LinkKind.LINEAR, centre=slab.centre, scale=slab.scale
        )
        reach = (2 * NEGLIGIBLE_NATS) ** 0.5
        knots = knots_between(*link.forward(np.array([slab.low, slab.high])).clip(-reach, reach))
        margin = Margin(
            "", DensityTable.normalised(knots, -0.5 * knots**2 if slab.normal else 0 * knots), link
        )
    low, high = min(slab.low, values[0]), max(slab.high, values[-1])
    return AxisPrior(low, high, with_point_masses(margin, values, probabilities), circular=slab.circular)


def periodic(low: float, high: float) -> AxisPrior:
    """Uniform on the turn from `low` to `high`."""
    return uniform_axis(low, high)._replace(circular=True)
