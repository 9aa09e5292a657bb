"""Reconcile the prior that was stated, the thetas that were drawn and the simulations that succeeded."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.approximation.networks.network import Network
from posterior_skills.approximation.networks.training import split_rows, train_classifier
from posterior_skills.approximation.priors import REFERENCE_DRAWS, Prior, describes, infer_prior
from posterior_skills.errors import InputError

NEGLIGIBLE_FAILURES = 0.002
CORRECTION_STEPS = 600


class Stated(NamedTuple):
    """What the caller said of the prior: its bounds, infinite where open, and perhaps its density."""

    low: Floats
    high: Floats
    density: Prior | None = None


@dataclass(frozen=True)
class Design:
    """The density of the thetas whose simulations succeeded, and the prior if that is something else.

    Attributes
    ----------
    prior
        The simple density that the draws follow, or come closest to. It sets the coordinates.
    support
        The same, cut to the box that the posterior must lie in.
    correction
        Where failures or an unusual prior make the draws differ from `prior`, a classifier between the two.
        Its odds are the ratio of their densities.
    target
        The stated prior, if the draws did not come from it.
    """

    prior: Prior
    support: Prior
    correction: Network | None = None
    target: Prior | None = None

    def log_density(self, points: Floats) -> Floats:
        """The density of successful draws at standardised points (..., d, n), ignoring the box."""
        density = self.prior.log_density(points)
        if self.correction is None:
            return density
        inputs = np.moveaxis(points, -2, 0).reshape(points.shape[-2], -1)
        return density + self.correction.outputs(inputs).reshape(density.shape)

    def log_prior(self, points: Floats, divided: float) -> Floats:
        """log [prior / design ^ divided] at points (d, n), given that the simulation succeeds."""
        density: Floats = ((self.target is None) - divided) * self.log_density(points).astype(float)
        if self.target is not None:
            theta = self.support.natural(points)
            density += self.target.log_density(self.target.standardise(theta))
            density += self.target.log_jacobian(theta) - self.support.log_jacobian(theta)
        return density


def _distinct(theta: Floats) -> Floats:
    """Repeated simulations of one theta are one draw of it."""
    return np.unique(theta[:REFERENCE_DRAWS], axis=0)


def _nearest_prior(theta: Floats, stated: Stated) -> Prior:
    """Stated bounds count only where the draws respect them."""
    low = np.where(theta.min(axis=0) >= stated.low, stated.low, -np.inf)
    return infer_prior(theta, low, np.where(theta.max(axis=0) <= stated.high, stated.high, np.inf))


def _train_correction(prior: Prior, theta: Floats, rng: np.random.Generator) -> Network:
    """Classify the draws against as many fresh points from the prior."""
    draws = prior.standardise(theta[: 5 * REFERENCE_DRAWS])
    rivals = prior.sample(draws.shape[1], rng)[0]
    points = np.concatenate([draws[:, : rivals.shape[1]], rivals], axis=1)
    signs = np.repeat(np.array([1, -1], np.float32), rivals.shape[1])
    return train_classifier(points, signs, split_rows(len(signs), rng), CORRECTION_STEPS, rng)


def fit_design(
    theta: Floats, succeeded: Booleans, stated: Stated, frozen: bool, rng: np.random.Generator
) -> Design:
    """Choose the design for draws (n, d) in random order. A `frozen` fit trains no correction."""
    given, sample = stated.density, _distinct(theta)
    follows = (
        given is not None
        and bool(given.contains(given.standardise(theta)).all())
        and describes(given, sample, rng)
    )
    prior = given if given is not None and follows else _nearest_prior(theta, stated)
    support, target = prior.within(stated.low, stated.high), None if follows else given
    if not (support.low < support.high).all():
        axis = int(np.argmin(support.low < support.high))
        message = (
            f"Column {axis} of theta spans {theta[:, axis].min():.4g} to {theta[:, axis].max():.4g}, "
            f"but its prior runs from {stated.low[axis]:.4g} to {stated.high[axis]:.4g}."
        )
        raise InputError("prior_mismatch", message, "Give the prior that theta was drawn from, or none.")
    failures = 1 - succeeded.mean() > NEGLIGIBLE_FAILURES
    if frozen or ((follows or describes(prior, sample, rng)) and not failures):
        return Design(prior, support, None, target)
    if target is not None and failures and not describes(prior, _distinct(theta[succeeded]), rng):
        message = "theta was not drawn from the prior given, and whether a simulation fails depends on it."
        raise InputError("prior_mismatch", message, "Give the prior that theta was drawn from, or none.")
    return Design(prior, support, _train_correction(prior, theta[succeeded], rng), target)
