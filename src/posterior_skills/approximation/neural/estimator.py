"""The fitted posterior: a product of experts that can be conditioned on any observation."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.neural.features import Encoding, Features, SeriesSteps
from posterior_skills.approximation.neural.network import Network
from posterior_skills.approximation.neural.proposal import Proposal
from posterior_skills.stats.mixtures import GaussianMixture, blend
from posterior_skills.stats.smc import LogDensity, Sampler, SamplerReport, sample_density


class ExpertRole(StrEnum):
    """Which conditional density a network estimates. The values are stored in ``model.json``."""

    POSTERIOR = "posterior"
    LIKELIHOOD = "likelihood"


class PosteriorDraws(NamedTuple):
    """Draws of theta (n, d), the normalised log density at each if known, and how the sampler fared."""

    theta: Floats
    log_density: Floats | None
    report: SamplerReport


def inputs_and_targets(
    role: ExpertRole, encoding: Encoding, points: Floats, encoded: Floats
) -> tuple[Floats, Floats]:
    """What a network is given and what it scores, for pairs of standardised theta (d, n) and encoded x.

    A series of m steps gives m such examples, one after another.
    """
    if role is ExpertRole.POSTERIOR:
        return encoded, points
    if encoding is not Encoding.SERIES:
        return points, encoded
    length = encoded.shape[1]
    # Each array goes from (m, n) to one row (1, n × m), in which a series' steps are neighbours.
    steps = SeriesSteps(*encoded.mT.reshape(len(encoded), 1, -1))
    context = [steps.previous, steps.before_previous, steps.position, steps.nearness_to_start]
    inputs = np.concatenate([points.repeat(length, axis=1), *context])
    return inputs, np.stack([steps.low_edge, steps.high_edge])


@dataclass(frozen=True)
class Expert:
    """A network for p(theta | x) or p(x | theta), and the encoding of x that it was trained on."""

    name: str
    role: ExpertRole
    encoding: Encoding
    network: Network

    def log_density(self, points: Floats, encoded: Floats) -> Floats:
        """Score k points for each of n encoded xs. The points are (n, d, k), and the result is (n, k)."""
        if self.role is ExpertRole.POSTERIOR:
            return self.network.mixtures(encoded).log_density(points)
        count, dimension, per_x = points.shape
        flat_points = points.swapaxes(0, 1).reshape(dimension, -1)
        factors = [encoded]
        if self.encoding is Encoding.SERIES:  # One step at a time, which bounds the memory.
            factors = [encoded[:, step : step + 1] for step in range(encoded.shape[1])]
        total = np.zeros(count * per_x)
        for factor in factors:
            examples = inputs_and_targets(
                self.role, self.encoding, flat_points, factor.repeat(per_x, axis=-1)
            )
            total += self.network.log_density(*examples)
        return total.reshape(count, per_x)


@dataclass(frozen=True)
class NeuralEstimator:
    """p(theta | x) ∝ prior(theta) ∏ₖ rₖ(theta, x) ^ powerₖ.

    For a likelihood expert r is p(x | theta), and for a posterior one it is p(theta | x) / proposal(theta).

    Attributes
    ----------
    powers
        One for each expert. A posterior expert of power zero only starts the sampler.
    """

    proposal: Proposal
    features: Features
    experts: tuple[Expert, ...]
    powers: Floats

    def starting_mixtures(self, x: Floats) -> GaussianMixture:
        """An even blend of the posterior networks for each row of x: where sampling starts."""
        mixtures = [
            expert.network.mixtures(self.features.encode(expert.encoding, x))
            for expert in self.experts
            if expert.role is ExpertRole.POSTERIOR
        ]
        return blend(mixtures, [1 / len(mixtures)] * len(mixtures))

    def _conditioned_on(self, observation: Floats) -> LogDensity:
        """The unnormalised log density of standardised points (d, n), ignoring the box."""
        factors = [
            (expert, float(power), self.features.encode(expert.encoding, observation[None]))
            for expert, power in zip(self.experts, self.powers, strict=True)
            if power > 0
        ]
        proposal_power = sum(power for expert, power, _ in factors if expert.role is ExpertRole.POSTERIOR)

        def log_density(points: Floats) -> Floats:
            total = self.proposal.log_prior_ratio(points, proposal_power)
            for expert, power, encoded in factors:
                total += power * expert.log_density(points[None], encoded)[0]
            return total

        return log_density

    def log_density(self, theta: Floats, observation: Floats) -> Floats:
        """The log density of each row of theta (n, d), up to one constant; −∞ outside the support."""
        support = self.proposal.support
        inside = np.all((theta >= support.low) & (theta <= support.high), axis=1)
        inside &= np.all(theta[:, support.logarithmic] > 0, axis=1)
        density, rows = np.full(len(theta), -np.inf), theta[inside]
        if len(rows):
            standardised_density = self._conditioned_on(observation)(support.to_points(rows))
            density[inside] = standardised_density + support.log_jacobian(rows)
        return density

    def sample(
        self, observation: Floats, count: int, rng: np.random.Generator, sampler: Sampler = sample_density
    ) -> PosteriorDraws:
        """Draw from the posterior given one observation (dx,)."""
        support, start = self.proposal.support, self.starting_mixtures(observation[None])[0]
        drawn = sampler(self._conditioned_on(observation), start, support.box, count, rng)
        theta = support.to_theta(drawn.points)
        return PosteriorDraws(theta, drawn.log_density + support.log_jacobian(theta), drawn.report)
