"""The tension between two posteriors whose shared axes have the same names, units and spaces."""

from __future__ import annotations  # Naming np.random in a signature would import it.

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans
from posterior_skills.composition.shared.angles import NARROW_SHARE_OF_TURN, nearest_turn, periods_of
from posterior_skills.composition.shared.bounds import is_cut
from posterior_skills.composition.shared.draws import BLOCKS, BlockedDraws, blocked_draws
from posterior_skills.composition.shared.redundancy import on_axes
from posterior_skills.composition.tension.joint import Side, joint_significance
from posterior_skills.composition.tension.one_axis import axis_significance, normal_nodes
from posterior_skills.composition.tension.significance import Significance, normal_sigma
from posterior_skills.errors import InputError
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.origin import Sampling

MIN_DRAWS = 2 * BLOCKS


class AxisTension(NamedTuple):
    """The tension on one axis. `mean` and `std` hold the first posterior's, then the second's."""

    name: str
    significance: Significance
    gaussian_sigma: float
    mean: tuple[float, float]
    std: tuple[float, float]

    @property
    def sigma(self) -> float:
        """The number of sigma."""
        return self.significance.sigma

    def swapped(self) -> AxisTension:
        """With the second posterior first."""
        return self._replace(mean=self.mean[::-1], std=self.std[::-1])


class Tension(NamedTuple):
    """The tension over some axes together, and on each.

    Attributes
    ----------
    gaussian_sigma
        What normals with the same means and covariances would give.
    joint_axes
        Those of `axes` that the joint test is on.
    """

    significance: Significance
    gaussian_sigma: float
    axes: tuple[AxisTension, ...]
    joint_axes: tuple[str, ...]
    is_exact: bool


def require_enough_draws(posterior: AnyPosterior, which: str) -> None:
    """Refuse draws that are too few to be split into blocks."""
    if isinstance(posterior, GaussianPosterior) or posterior.sampling is Sampling.GRID:
        return
    if len(posterior.samples) < MIN_DRAWS:
        message = f"{which} has only {len(posterior.samples)} draws, and {MIN_DRAWS} are needed."
        raise InputError("too_few_draws", message, "Give more draws; thousands are best.")


def measure_tension(
    first: AnyPosterior,
    second: AnyPosterior,
    names: Sequence[str],
    joint_names: Sequence[str],
    rng: np.random.Generator,
    enough: float = math.inf,
) -> Tension:
    """Test each of `names`, and `joint_names` among them together; precisely only above `enough` sigma."""
    sides = [on_axes(posterior, names) for posterior in (first, second)]
    periods, joint = periods_of(sides[0].axes), [names.index(name) for name in joint_names]
    shift = nearest_turn((sides[0].mean - sides[1].mean)[:, None], np.zeros(len(names)), periods)[:, 0]
    cov = sides[0].cov + sides[1].cov
    is_narrow = np.sqrt(np.diagonal(cov)) < NARROW_SHARE_OF_TURN * periods
    is_exact = _is_normal(sides[0]) & _is_normal(sides[1]) & is_narrow
    draws = [] if is_exact.all() else [blocked_draws(side, rng) for side in sides]
    axes = []
    for index, name in enumerate(names):
        gaussian_sigma = abs(float(shift[index])) / math.sqrt(cov[index, index])
        found = Significance(gaussian_sigma)
        if not is_exact[index]:
            ours, theirs = (_one_axis(side, own, index) for side, own in zip(sides, draws, strict=True))
            found = axis_significance(ours, theirs, float(periods[index]), rng)
        mean = (float(sides[0].mean[index]), float(sides[1].mean[index]))
        std = (float(sides[0].std[index]), float(sides[1].std[index]))
        axes.append(AxisTension(name, found, gaussian_sigma, mean, std))
    gaussian_sigma = normal_sigma(shift[joint], cov[np.ix_(joint, joint)])
    if len(joint) == 1:
        found = axes[joint[0]].significance
    elif is_exact[joint].all():
        found = Significance(gaussian_sigma)
    else:
        left, right = (
            Side(own._replace(points=own.points[joint]), bool(_is_normal(side)[joint].all()))
            for side, own in zip(sides, draws, strict=True)
        )
        found = joint_significance(left, right, periods[joint], rng, enough)
    return Tension(found, gaussian_sigma, tuple(axes), tuple(joint_names), bool(is_exact[joint].all()))


def _is_normal(posterior: AnyPosterior) -> Booleans:
    if not isinstance(posterior, GaussianPosterior):
        return np.zeros(len(posterior.axes), bool)
    each = zip(posterior.mean, posterior.std, posterior.axes, strict=True)
    return np.array([not (axis.link or is_cut(mean, std, axis)) for mean, std, axis in each])


def _one_axis(posterior: AnyPosterior, draws: BlockedDraws, index: int) -> BlockedDraws:
    if isinstance(posterior, GaussianPosterior):
        return normal_nodes(posterior.marginal([index]))
    return draws._replace(points=draws.points[[index]])
