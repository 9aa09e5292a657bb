"""The proposal: the density of the thetas that the networks are trained on.

It is the prior, unless theta was drawn from something else or simulations failed for some thetas more than
for others. A posterior network learns the posterior under the proposal, which must then be divided out.
"""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.neural.network import Network
from posterior_skills.approximation.neural.training import train_classifier
from posterior_skills.approximation.priors.inference import describes, infer_prior
from posterior_skills.approximation.priors.prior import REFERENCE_DRAWS, Prior, StatedPrior
from posterior_skills.approximation.priors.simulations import FitStage, TrainingData, split_rows
from posterior_skills.errors import InputError

NEGLIGIBLE_FAILURE_RATE = 0.002
CORRECTION_STEPS, MAX_CORRECTION_DRAWS = 600, 100_000
MISMATCH_HINT = "Give the prior that theta was drawn from, or none."


@dataclass(frozen=True)
class Proposal:
    """The density of the thetas whose simulations succeeded, and the prior if that is something else.

    Attributes
    ----------
    base
        The simple density that the draws follow, or come closest to. It sets the standardised coordinates.
    support
        The same, cut to the box that the posterior must lie in.
    correction
        Where failures or an unusual prior make the draws differ from `base`, a classifier between the two.
        Its odds are the ratio of their densities.
    target_prior
        The stated prior, if the draws did not come from it.
    """

    base: Prior
    support: Prior
    correction: Network | None = None
    target_prior: Prior | None = None

    def log_density(self, points: Floats) -> Floats:
        """At standardised points (..., d, n), ignoring the box."""
        density = self.base.log_density(points)
        if self.correction is None:
            return density
        inputs = np.moveaxis(points, -2, 0).reshape(points.shape[-2], -1)
        return density + self.correction.outputs(inputs).reshape(density.shape)

    def log_prior_ratio(self, points: Floats, power: float) -> Floats:
        """log [prior / proposal ^ power] at points (d, n), given that the simulation succeeds."""
        log_proposal: Floats = self.log_density(points).astype(float)
        if self.target_prior is None:
            return (1 - power) * log_proposal
        theta = self.support.to_theta(points)
        log_prior = self.target_prior.log_density_of_theta(theta) - self.support.log_jacobian(theta)
        return log_prior - power * log_proposal


def fit_proposal(data: TrainingData, train: bool) -> Proposal:
    """Reconcile the stated prior with the draws. Unless `train`, no correction is learned."""
    theta, stated, rng = data.all_theta, data.stated_prior, FitStage.PROPOSAL.rng(data.seed)
    distinct = _distinct(theta)
    if (
        stated.density is not None
        and _all_inside(stated.density, theta)
        and describes(stated.density, distinct, rng)
    ):
        base, target_prior = stated.density, None
    else:
        base, target_prior = _nearest_prior(theta, stated), stated.density
    support = base.within(stated.low, stated.high)
    _require_overlap(support, theta, stated)
    if not train:
        return Proposal(base, support, None, target_prior)

    base_fits = base is stated.density or describes(base, distinct, rng)
    failures_matter = 1 - data.succeeded.mean() > NEGLIGIBLE_FAILURE_RATE
    if base_fits and not failures_matter:
        return Proposal(base, support, None, target_prior)
    successful = theta[data.succeeded]
    if target_prior is not None and failures_matter and not describes(base, _distinct(successful), rng):
        # One classifier cannot tell the chance of failing, which stays, from the proposal, which must go.
        message = "theta was not drawn from the prior given, and whether a simulation fails depends on it."
        raise InputError("prior_mismatch", message, MISMATCH_HINT)
    return Proposal(base, support, _train_correction(base, successful, rng), target_prior)


def _distinct(theta: Floats) -> Floats:
    """Repeated simulations of one theta are one draw of it."""
    return np.unique(theta[:REFERENCE_DRAWS], axis=0)


def _all_inside(prior: Prior, theta: Floats) -> bool:
    return bool(prior.contains(prior.to_points(theta)).all())


def _nearest_prior(theta: Floats, stated: StatedPrior) -> Prior:
    """Stated bounds count only where the draws respect them."""
    low = np.where(theta.min(axis=0) >= stated.low, stated.low, -np.inf)
    high = np.where(theta.max(axis=0) <= stated.high, stated.high, np.inf)
    return infer_prior(theta, low, high)


def _require_overlap(support: Prior, theta: Floats, stated: StatedPrior) -> None:
    if len(empty := np.flatnonzero(support.low >= support.high)):
        axis = empty[0]
        message = (
            f"Column {axis} of theta spans {theta[:, axis].min():.4g} to {theta[:, axis].max():.4g}, "
            f"but its prior runs from {stated.low[axis]:.4g} to {stated.high[axis]:.4g}."
        )
        raise InputError("prior_mismatch", message, MISMATCH_HINT)


def _train_correction(base: Prior, theta: Floats, rng: np.random.Generator) -> Network:
    """Classify the draws against as many fresh points from the base density."""
    drawn = base.to_points(theta[:MAX_CORRECTION_DRAWS])
    fresh = base.sample(drawn.shape[1], rng).points
    count = fresh.shape[1]
    points = np.concatenate([drawn[:, :count], fresh], axis=1)
    labels = np.repeat(np.array([1, -1], np.float32), count)
    return train_classifier(points, labels, split_rows(2 * count, rng), CORRECTION_STEPS, rng)
