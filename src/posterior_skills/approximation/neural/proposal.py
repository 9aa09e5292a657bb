"""The proposal: the density of the thetas that the networks are trained on.

It is the prior, unless theta was drawn from something else or simulations failed for some thetas more than
for others. A posterior network learns the posterior under the proposal, which must then be divided out.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.neural.network import Network
from posterior_skills.approximation.neural.training import train_classifier
from posterior_skills.approximation.priors.coordinates import as_columns
from posterior_skills.approximation.priors.inference import (
    InferredPrior,
    Known,
    describes,
    follows_stated,
    infer_prior,
)
from posterior_skills.approximation.priors.kinds import independent_draws
from posterior_skills.approximation.priors.prior import Prior
from posterior_skills.approximation.priors.simulations import FitStage, TrainingData, split_rows
from posterior_skills.approximation.priors.stated import StatedPrior
from posterior_skills.errors import InputError

NEGLIGIBLE_FAILURE_RATE = 0.002
CORRECTION_STEPS, MAX_CORRECTION_DRAWS = 600, 100_000
MIN_CORRECTION_DRAWS = 20
MIN_CORRECTION_ERRORS = 2.5  # By so many standard errors a classifier must beat a coin on held-out rows.
MAX_RATIO_SPREAD = 0.2  # Nats. Two densities whose log ratio varies less over the draws count as the same.
MISMATCH_HINT = "Give the prior that theta was drawn from, or none."


class SuccessModel(NamedTuple):
    """A classifier for the log odds that a simulation succeeds, and the log of the share that did."""

    network: Network
    log_rate: float


@dataclass(frozen=True)
class Proposal:
    """The density of the thetas whose simulations succeeded, and the prior if that is something else.

    Attributes
    ----------
    base
        The density that the draws follow, or come closest to. It sets the standardised coordinates.
    support
        The same, cut to the box that the posterior must lie in.
    correction
        If the draws differ from `base`, a classifier between the two. Its odds are the ratio of their
        densities.
    target_prior
        The stated prior, if the draws did not come from it.
    success
        If more than a few simulations failed.
    """

    base: Prior
    support: Prior
    correction: Network | None = None
    target_prior: Prior | None = None
    success: SuccessModel | None = None

    @property
    def prior(self) -> Prior:
        """The prior that the posterior is under, whether or not a simulation would succeed."""
        if self.target_prior is not None:
            return self.target_prior.within(self.support.low, self.support.high)
        return self.support if self.correction is None else replace(self.support, tilt=self.correction)

    def untrained(self) -> "Proposal":
        """Without its classifiers: what a frozen fit has."""
        return replace(self, correction=None, success=None)

    def inputs(self, points: Floats) -> Floats:
        """What a likelihood network is given of points (..., d, n); (..., m, n)."""
        return self.base.inputs(points)

    def _log_odds(self, network: Network, points: Floats) -> Floats:
        odds = network.outputs(self.inputs(as_columns(points)))
        return odds.reshape(*points.shape[:-2], points.shape[-1])

    def _log_success(self, points: Floats) -> Floats | float:
        if self.success is None:
            return 0.0
        return -np.logaddexp(0, -self._log_odds(self.success.network, points)) - self.success.log_rate

    def log_density(self, points: Floats) -> Floats:
        """At standardised points (..., d, n), ignoring the box."""
        density = self.base.log_density(points) + self._log_success(points)
        return density if self.correction is None else density + self._log_odds(self.correction, points)

    def log_prior_ratio(self, points: Floats, power: float) -> Floats:
        """log [prior / proposal ^ power] at points (d, n), given that the simulation succeeds."""
        log_proposal: Floats = self.log_density(points).astype(float)
        if self.target_prior is None:
            return (1 - power) * log_proposal
        theta = self.support.to_theta(points)
        log_prior = self.target_prior.log_density_of_theta(theta) - self.support.log_jacobian(theta)
        log_prior = np.where(self.target_prior.admits(theta), log_prior, -np.inf)
        return log_prior + self._log_success(points) - power * log_proposal


def fit_proposal(data: TrainingData, train: bool) -> Proposal:
    """Reconcile the stated prior with the draws. Unless `train`, no classifier is learned."""
    theta, stated, rng = data.all_theta, data.stated_prior, FitStage.PROPOSAL.rng(data.seed)
    (base, suffices), target_prior = _reconciled(data, rng)
    support = base.within(stated.low, stated.high)
    _require_overlap(support, theta, stated, target_prior)
    if not train:
        return Proposal(base, support, None, target_prior)
    correction = None if suffices else _train_correction(base, theta, rng)
    failures_matter = 1 - data.succeeded.mean() > NEGLIGIBLE_FAILURE_RATE
    success = _train_success(base, data, rng) if failures_matter else None
    return Proposal(base, support, correction, target_prior, success)


def _reconciled(data: TrainingData, rng: np.random.Generator) -> tuple[InferredPrior, Prior | None]:
    """What the draws follow, and the stated prior if that is something else."""
    theta, stated = data.all_theta, data.stated_prior
    follows, known = follows_stated(stated, theta, rng), _known(data)
    if stated.density is None:
        as_stated = infer_prior(theta, known._replace(axes=stated.axes), rng)
        return (as_stated, None) if follows else (infer_prior(theta, known, rng), as_stated.prior)
    if follows or stated.density.region is not None:
        return InferredPrior(stated.density, follows), None if follows else stated.density
    inferred = infer_prior(theta, known, rng)
    return inferred, None if _agree_on_surface(stated.density, inferred, theta) else stated.density


def _known(data: TrainingData) -> Known:
    """Stated bounds count only where the draws respect them."""
    theta, stated = data.all_theta, data.stated_prior
    low = np.where(theta.min(axis=0) >= stated.low, stated.low, -np.inf)
    high = np.where(theta.max(axis=0) <= stated.high, stated.high, np.inf)
    return Known(low, high, [axis.period for axis in data.axes], continuous=stated.continuous_columns)


def _agree_on_surface(stated: Prior, inferred: InferredPrior, theta: Floats) -> bool:
    """Whether draws that obey an equality follow the stated density there, as in "uniform on a simplex"."""
    if (
        inferred.prior.dimension == stated.dimension
        or not inferred.suffices
        or not stated.admits(theta).all()
    ):
        return False
    log_ratio = stated.log_density_of_theta(theta) - inferred.prior.log_density_of_theta(theta)
    return bool(log_ratio.std() < MAX_RATIO_SPREAD)


def _require_overlap(support: Prior, theta: Floats, stated: StatedPrior, target_prior: Prior | None) -> None:
    if len(empty := np.flatnonzero(support.low >= support.high)):
        axis = empty[0]
        message = (
            f"Column {axis} of theta spans {theta[:, axis].min():.4g} to {theta[:, axis].max():.4g}, "
            f"but its prior runs from {stated.low[axis]:.4g} to {stated.high[axis]:.4g}."
        )
        raise InputError("prior_mismatch", message, MISMATCH_HINT)
    for row, margin in ({} if target_prior is None else target_prior.cell_margins).items():
        if margin.discrete and not margin.admits(theta[:, row]).any():
            message = f"Column {row} of theta never takes a value that its discrete prior allows."
            raise InputError("prior_mismatch", message, MISMATCH_HINT)


def _train_correction(base: Prior, theta: Floats, rng: np.random.Generator) -> Network | None:
    """Classify the draws against as many from the base density; None if nothing tells them apart."""
    drawn = base.to_points(theta[:MAX_CORRECTION_DRAWS])
    fresh = base.sample(drawn.shape[1], rng).points
    if (count := fresh.shape[1]) < MIN_CORRECTION_DRAWS:
        return None
    inputs = base.inputs(np.concatenate([drawn[:, :count], fresh], axis=1))
    labels, split = np.repeat(np.array([1, -1], np.float32), count), split_rows(2 * count, rng)
    network = train_classifier(inputs, labels, split, CORRECTION_STEPS, rng)
    gains = network.log_density(inputs[:, split.held_out], labels[None, split.held_out]) + math.log(2)
    beats_chance = gains.mean() > MIN_CORRECTION_ERRORS * gains.std() / len(gains) ** 0.5
    return network if beats_chance or not describes(base, independent_draws(theta), rng) else None


def _train_success(base: Prior, data: TrainingData, rng: np.random.Generator) -> SuccessModel:
    inputs = base.inputs(base.to_points(data.all_theta[:MAX_CORRECTION_DRAWS]))
    labels = np.where(data.succeeded[:MAX_CORRECTION_DRAWS], 1, -1).astype(np.float32)
    network = train_classifier(inputs, labels, split_rows(len(labels), rng), CORRECTION_STEPS, rng)
    return SuccessModel(network, math.log(data.succeeded.mean()))
