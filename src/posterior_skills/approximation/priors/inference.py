"""Which prior a set of draws came from, and whether they could have come from a given one."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.priors.constraint_search import find_equalities, find_inequalities
from posterior_skills.approximation.priors.constraints import Constraints
from posterior_skills.approximation.priors.continuous import (
    likeliest_family,
    smooth_prior,
    uniform_and_normal,
)
from posterior_skills.approximation.priors.dependence import learn_conditionals
from posterior_skills.approximation.priors.kinds import independent_draws, infer_axis
from posterior_skills.approximation.priors.prior import REFERENCE_DRAWS, AxisPrior, Prior, independent_prior
from posterior_skills.approximation.priors.stated import StatedPrior
from posterior_skills.stats.distances import ks_from_uniform

MIN_CORRELATION_ERRORS = 4  # Standard errors. If no correlation is as large, all are taken to be zero.
# In standard errors. Together they give about one false alarm in a thousand calls.
MAX_KS_DISTANCE, MAX_MOMENT_DIFFERENCE = 2.3, 5.5
MIN_REFERENCE_DRAWS = 100
REGION_DRAWS = 4000  # A region is sampled by Metropolis moves, whose slight errors more draws would show.


class Known(NamedTuple):
    """What is known of the columns of theta, apart from the draws.

    Attributes
    ----------
    low, high
        Bounds that the draws respect.
    periods
        None for a column that is no angle.
    axes
        The priors that are to be taken as they are, by column.
    continuous
        The columns in which equal draws are only rounded ones.
    """

    low: Floats
    high: Floats
    periods: Sequence[float | None]
    axes: Mapping[int, AxisPrior] = MappingProxyType({})
    continuous: frozenset[int] = frozenset()

    @classmethod
    def nothing(cls, size: int) -> "Known":
        """For so many columns."""
        return cls(np.full(size, -np.inf), np.full(size, np.inf), [None] * size)


class InferredPrior(NamedTuple):
    """A prior, and whether it is simple and describes the draws, so that nothing is left to learn."""

    prior: Prior
    suffices: bool


def nearest_simple_prior(theta: Floats) -> Prior:
    """For each column of draws (n, d), the likeliest of uniform, normal and their logarithmic forms."""
    axes = [likeliest_family(column, -np.inf, np.inf) for column in theta.T]
    return _correlated(independent_prior(axes), theta[:REFERENCE_DRAWS])


def infer_prior(theta: Floats, known: Known, rng: np.random.Generator) -> InferredPrior:
    """The simplest prior that describes draws (n, D), or else the one that comes closest.

    It tries independent or jointly normal axes, then a uniform prior with straight edges, then conditionals.
    """
    draws = independent_draws(theta)
    constraints = find_equalities(draws)
    # Every draw must lie in the support, so all are used unless some were repeats.
    rows = theta if len(draws) == min(len(theta), REFERENCE_DRAWS) else np.unique(theta, axis=0)
    axes = _free_axes(rows, known, constraints)
    prior = _correlated(_assembled(axes, rows, known, constraints), draws)
    if describes(prior, draws, rng):
        return InferredPrior(prior, True)

    constraints = constraints or Constraints.none(theta.shape[1])
    is_plain = np.array([_is_continuum(axis) for axis in axes]) & ~constraints.are_shares
    eligible = np.isin(range(theta.shape[1]), constraints.free[is_plain])
    if len(edges := find_inequalities(rows, eligible, rng)):
        constraints = replace(constraints, inequalities=edges)
        prior = replace(prior, constraints=constraints)
        for logarithmic in (False, True):
            flat = _assembled(
                _flattened(axes, rows, known, constraints, logarithmic), rows, known, constraints
            )
            if describes(flat, draws, rng):
                return InferredPrior(flat, True)
    return InferredPrior(_with_conditionals(prior, axes, draws, known), False)


def _is_continuum(axis: AxisPrior) -> bool:
    return axis.margin is None or not (axis.margin.has_cells or axis.margin.family == "periodic")


def _free_axes(theta: Floats, known: Known, constraints: Constraints | None) -> list[AxisPrior]:
    constraints, axes = constraints or Constraints.none(theta.shape[1]), []
    columns = zip(constraints.free.tolist(), constraints.reduce(theta).T, constraints.are_shares, strict=True)
    for column, draws, is_share in columns:
        if is_share:
            axis = infer_axis(draws, 0.0, 1.0, None, continuous=False)
            # Only a margin can hold the range of a share, since the prior's bounds are those of theta.
            axes.append(axis if axis.margin is not None else smooth_prior(draws, 0.0, 1.0))
        elif column in known.axes:
            axes.append(known.axes[column])
        else:
            bounds, period = (known.low[column], known.high[column]), known.periods[column]
            axes.append(infer_axis(draws, *bounds, period, column in known.continuous))
    return axes


def _assembled(axes: list[AxisPrior], theta: Floats, known: Known, constraints: Constraints | None) -> Prior:
    """The independent prior of the free values, with the bounds of every column of theta."""
    prior = independent_prior(axes)
    if constraints is None:
        return prior
    low, high = known.low.copy(), known.high.copy()
    for column, simplex in enumerate(constraints.simplex):
        if simplex >= 0:
            low[column], high[column] = max(low[column], 0), min(high[column], constraints.totals[simplex])
        elif column not in constraints.free:
            low[column], high[column], *_ = likeliest_family(theta[:, column], low[column], high[column])
    own = ~constraints.are_shares
    low[constraints.free[own]], high[constraints.free[own]] = prior.low[own], prior.high[own]
    return replace(prior, low=low, high=high, constraints=constraints)


def _correlated(prior: Prior, theta: Floats) -> Prior:
    scores = prior.scores_of(prior.free_values(theta))[prior.normal]
    correlation, identity = scores @ scores.T / len(theta), np.eye(len(scores))
    if np.abs(correlation[identity == 0]).max(initial=0) < MIN_CORRELATION_ERRORS / len(theta) ** 0.5:
        correlation = identity
    return replace(
        prior, correlation=correlation + 1e-9 * identity
    )  # Positive definite even for near copies.


def _flattened(
    axes: list[AxisPrior], theta: Floats, known: Known, constraints: Constraints, logarithmic: bool
) -> list[AxisPrior]:
    """The axes with uniform or log-uniform priors in place of those that an inequality shapes."""
    flat = list(axes)
    for row, column in enumerate(constraints.free.tolist()):
        draws = theta[:, column]
        if constraints.inequalities[:, column].any() and column not in known.axes:
            bounds = known.low[column], known.high[column]
            flat[row] = uniform_and_normal(draws, *bounds, logarithmic and draws.min() > 0)[0].prior
    return flat


def _with_conditionals(prior: Prior, axes: list[AxisPrior], theta: Floats, known: Known) -> Prior:
    """Conditionals take the place of the correlations, if they explain the draws better."""
    values = prior.free_values(theta)
    alone = np.array([axis.log_density(column) for axis, column in zip(axes, values.T, strict=True)])
    children = [
        row
        for row, axis in enumerate(axes)
        if _is_continuum(axis) and not axis.circular and prior.free[row] not in known.axes
    ]
    conditionals, gain = learn_conditionals(values, prior.scores_of(values), alone, children)
    if gain <= -len(theta) * np.linalg.slogdet(prior.correlation)[1] / 2 or not conditionals:
        return prior
    normal = prior.normal & ~np.isin(range(len(axes)), [each.child.row for each in conditionals])
    return replace(prior, normal=normal, correlation=np.eye(normal.sum()), conditionals=conditionals)


def follows_stated(stated: StatedPrior, theta: Floats, rng: np.random.Generator) -> bool:
    """Whether draws (n, D) could come from the prior that was given, or from those of its axes that were."""
    if stated.density is not None:
        prior, columns = stated.density, list(range(theta.shape[1]))
    elif stated.axes:
        prior, columns = independent_prior(list(stated.axes.values())), list(stated.axes)
    else:
        return True
    return bool(prior.admits(theta[:, columns]).all()) and describes(
        prior, independent_draws(theta)[:, columns], rng
    )


def describes(prior: Prior, theta: Floats, rng: np.random.Generator) -> bool:
    """Whether draws (n, d) could come from the prior.

    Each margin faces a Kolmogorov-Smirnov test, and each pair of axes a test of its rank moments. No more
    than `REFERENCE_DRAWS` are used, so that differences too small to matter pass.
    """
    theta = theta[: REFERENCE_DRAWS if prior.region is None else REGION_DRAWS]
    reference = prior.sample(REFERENCE_DRAWS if prior.region is None else REGION_DRAWS, rng).points
    if reference.shape[1] < MIN_REFERENCE_DRAWS or not prior.admits(theta).all():
        return False
    points = prior.to_points(theta)
    standard_error = (1 / points.shape[1] + 1 / reference.shape[1]) ** 0.5
    for ours, theirs in zip(np.sort(points, axis=1), np.sort(reference, axis=1), strict=True):
        if ks_from_uniform(np.searchsorted(theirs, ours) / len(theirs)) >= MAX_KS_DISTANCE * standard_error:
            return False
    difference = np.abs(_rank_moments(points) - _rank_moments(reference)).max()
    return bool(difference < MAX_MOMENT_DIFFERENCE * standard_error)


def _rank_moments(points: Floats) -> Floats:
    """Correlations among the first two Legendre polynomials of each axis's ranks, (2d, 2d)."""
    count = points.shape[1]
    ranks = points.argsort(axis=1).argsort(axis=1) * (2 / (count - 1)) - 1
    polynomials = np.concatenate([3**0.5 * ranks, 5**0.5 * (1.5 * ranks**2 - 0.5)])
    moments: Floats = polynomials @ polynomials.T / count
    return moments
