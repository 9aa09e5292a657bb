"""The product of two Gaussians, which is a Gaussian."""

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.combine.product import Product
from posterior_skills.composition.shared.angles import nearest_turn, periods_of, within_range
from posterior_skills.composition.shared.bounds import is_cut
from posterior_skills.composition.shared.draws import Frame
from posterior_skills.composition.shared.redundancy import on_axes
from posterior_skills.errors import InputError
from posterior_skills.posterior.axes import AxisSpec, DeclaredPrior
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.provenance import Provenance
from posterior_skills.stats.lognormal import Moments

_MIN_LOG_ODDS_OF_TURN = 10  # Against the two meeting the other way round the circle.


def exact_product(product: Product) -> GaussianPosterior | None:
    """None unless both are normal in the shared axes, and no bound, angle or prior gives another shape."""
    first, second = (
        on_axes(side, [*product.names, *product.own_names(number, 0)])
        for number, side in enumerate(product.sides)
    )
    if not (isinstance(first, GaussianPosterior) and isinstance(second, GaussianPosterior)):
        return None
    count, priors = len(product.names), [prior.in_common_coordinate() for prior in product.removed]
    is_linked = any(axis.link for axis in (*first.axes[:count], *second.axes[:count]))
    if is_linked or any(prior is None or prior.family == "log_uniform" for prior in priors):
        return None
    periods = periods_of(product.axes)
    gap = nearest_turn((second.mean[:count] - first.mean[:count])[:, None], np.zeros(count), periods)[:, 0]
    variances = np.square(first.std[:count]) + np.square(second.std[:count])
    if (periods * (periods / 2 - np.abs(gap)) < _MIN_LOG_ODDS_OF_TURN * variances).any():
        return None
    normal = _conditioned(first.normal, second.normal, gap)
    for index, (axis, prior) in enumerate(zip(product.axes, priors, strict=True)):
        if prior and prior.std:
            normal = _without_prior(normal, index, prior, axis)
    axes = [*product.axes, *first.axes[count:], *second.axes[count:]]
    for index, axis in enumerate(axes):
        if axis.link:  # Its bounds are not those of the underlying normal.
            continue
        if is_cut(normal.mean[index], np.sqrt(normal.cov[index, index]), axis):
            return None
        normal.mean[index] = within_range(normal.mean[index], axis)
    return GaussianPosterior.from_normal(axes, normal, Provenance())


def _conditioned(first: Moments, second: Moments, gap: Floats) -> Moments:
    """Both, given that their leading axes are equal; `gap` is the second's mean there less the first's.

    Only the sum of the two covariances is inverted, so either may be singular. The shared rows are products
    and not differences, so they keep their digits however unequal the widths are.
    """
    count, size = len(gap), len(first.mean)
    inverse_root = Frame.of(gap, first.cov[:count, :count] + second.cov[:count, :count]).inverse_root
    ours, theirs = (side.cov[:, :count] @ inverse_root.T for side in (first, second))
    with_gap = np.concatenate([ours, -theirs[count:]])
    mean = np.concatenate([first.mean, second.mean[count:]]) + with_gap @ (inverse_root @ gap)
    cov = -with_gap @ with_gap.T
    cov[:size, :size] += first.cov
    cov[size:, size:] += second.cov[count:, count:]
    shared_rows = np.concatenate([ours @ theirs[:count].T, theirs[count:] @ ours[:count].T])
    cov[:, :count] = shared_rows
    cov[:count, count:] = shared_rows[count:].T
    cov = (cov + cov.T) / 2
    is_fixed = np.diagonal(cov) <= 0  # Rounding may take a variance that vanishes below zero.
    cov[is_fixed], cov[:, is_fixed] = 0, 0
    return Moments(mean, cov)


def _without_prior(normal: Moments, index: int, prior: DeclaredPrior, axis: AxisSpec) -> Moments:
    """Dividing by a normal is an update by a measurement of negative variance."""
    column = normal.cov[:, index]
    excess = (prior.std or 0.0) ** 2 - column[index]
    if excess <= 0:
        message = f"The posterior of {axis.name!r} is wider than the normal prior that is declared for it."
        raise InputError("invalid_axis", message, "Correct the prior: its std is a standard deviation.")
    offset = nearest_turn(np.array([[normal.mean[index] - prior.mean]]), np.zeros(1), periods_of([axis]))[
        0, 0
    ]
    return Moments(normal.mean + column * offset / excess, normal.cov + np.outer(column, column) / excess)
