"""The fitted posterior: a product of experts that can be conditioned on any observation."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.design import Design
from posterior_skills.approximation.features import Features, View
from posterior_skills.approximation.networks.network import Network
from posterior_skills.approximation.priors import Prior
from posterior_skills.approximation.sampling import SamplerReport, sample_density
from posterior_skills.stats.mixtures import GaussianMixture, blend

Role: TypeAlias = Literal["posterior", "likelihood"]


@dataclass(frozen=True)
class Expert:
    """A network for p(theta | x) or p(x | theta), and the view of x that it was trained on."""

    name: str
    role: Role
    view: View
    network: Network

    def log_density(self, points: Floats, viewed: Floats) -> Floats:
        """Score each row of points (rows, d, m) under its own column of the viewed x."""
        if self.role == "posterior":
            return self.network.mixtures(viewed).log_density(points)
        inputs = points.swapaxes(0, 1).reshape(points.shape[1], -1)
        total = np.zeros(inputs.shape[1])
        for part in viewed.swapaxes(0, 1)[:, :, None] if self.view == "steps" else [viewed]:
            repeated = part.repeat(points.shape[2], axis=-1)
            total += self.network.log_density(*network_rows(self.role, self.view, inputs, repeated))
        return total.reshape(len(points), -1)


def network_rows(role: Role, view: View, theta: Floats, viewed: Floats) -> tuple[Floats, Floats]:
    """A network's inputs and targets for standardised theta (d, n). A series gives a row for each step."""
    if role == "posterior":
        return viewed, theta
    if view != "steps":
        return theta, viewed
    steps = viewed.mT.reshape(len(viewed), -1)
    return np.concatenate([theta.repeat(viewed.shape[1], axis=1), steps[2:]]), steps[:2, None]


@dataclass(frozen=True)
class Draws:
    """Posterior draws (n, d), any normalised log density at each, and how the sampler fared."""

    theta: Floats
    log_density: Floats | None
    report: SamplerReport


@dataclass(frozen=True)
class Estimator:
    """p(theta | x) ∝ prior(theta) ∏ₖ rₖ(theta, x) ^ powerₖ.

    For a likelihood expert r is p(x | theta), and for a posterior expert it is p(theta | x) / design(theta).

    Attributes
    ----------
    design
        The prior, and the density that the simulations were drawn from.
    powers
        One for each expert. A posterior expert of power zero only starts the sampler.
    """

    design: Design
    features: Features
    experts: tuple[Expert, ...]
    powers: Floats

    def start(self, x: Floats) -> GaussianMixture:
        """An even blend of the posterior networks for each row of x: where sampling starts."""
        parts = [
            e.network.mixtures(self.features.view(e.view, x)) for e in self.experts if e.role == "posterior"
        ]
        return blend(parts, [1 / len(parts)] * len(parts))

    def _conditioned(self, observation: Floats) -> Callable[[Floats], Floats]:
        """The unnormalised log density of standardised points (d, n), ignoring the box."""
        used = [(e, float(power)) for e, power in zip(self.experts, self.powers, strict=True) if power > 0]
        views = [self.features.view(expert.view, observation[None]) for expert, _ in used]
        design_power = sum(power for expert, power in used if expert.role == "posterior")

        def log_density(points: Floats) -> Floats:
            total = self.design.log_prior(points, divided=design_power)
            for (expert, power), viewed in zip(used, views, strict=True):
                total += power * expert.log_density(points[None], viewed)[0]
            return total

        return log_density

    @property
    def support(self) -> Prior:
        """The coordinates that the networks work in, cut to the box that draws must lie in."""
        return self.design.support

    def log_density(self, theta: Floats, observation: Floats) -> Floats:
        """The log density of each row of theta (n, d), up to one constant; −∞ outside the support."""
        inside = np.all((theta >= self.support.low) & (theta <= self.support.high), axis=1)
        inside &= np.all(theta[:, self.support.logarithmic] > 0, axis=1)
        density, rows = np.full(len(theta), -np.inf), theta[inside]
        if len(rows):
            points = self.support.standardise(rows)
            density[inside] = self._conditioned(observation)(points) + self.support.log_jacobian(rows)
        return density

    def sample(self, observation: Floats, count: int, rng: np.random.Generator) -> Draws:
        """Draw from the posterior given one observation (dx,)."""
        start = self.start(observation[None])[0]
        points, density, report = sample_density(
            self._conditioned(observation), start, self.support.box, count, rng
        )
        theta = self.support.natural(points)
        return Draws(theta, density + self.support.log_jacobian(theta), report)
