"""The fitted posterior: a product of experts that can be conditioned on any observation."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.emulator.likelihood import Emulator
from posterior_skills.approximation.emulator.modes import laplace_mixtures
from posterior_skills.approximation.neural.bins import SeriesSteps
from posterior_skills.approximation.neural.features import Encoding, Features
from posterior_skills.approximation.neural.drawing import around_seams, draw_theta, log_density_of_theta
from posterior_skills.approximation.neural.features import Encoding, Features, SeriesSteps
from posterior_skills.approximation.neural.network import Network
from posterior_skills.approximation.neural.proposal import Proposal
from posterior_skills.stats.mixtures import GaussianMixture, blend
from posterior_skills.stats.smc import LogDensity, SamplerReport

Encoded: TypeAlias = dict[Encoding, Floats]

MAX_LAPLACE_SHARE = 0.7  # Of a starting mixture. The networks cover modes that the search missed.
THOROUGH_MODES = 6  # For a single observation.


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
class EmulatorExpert:
    """The emulator's likelihood, with the interface of an `Expert`."""

    emulator: Emulator
    name: str = "emulator"
    role: ExpertRole = ExpertRole.LIKELIHOOD
    encoding: Encoding = Encoding.VALUES

    def log_density(self, points: Floats, encoded: Floats) -> Floats:
        """Score k points for each of n xs. The points are (n, d, k), and the result is (n, k)."""
        return self.emulator.log_likelihood(points, self.emulator.project(encoded.T))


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
    experts: tuple[Expert | EmulatorExpert, ...]
    powers: Floats

    @property
    def networks(self) -> list[Expert]:
        """The experts that are networks."""
        return [expert for expert in self.experts if isinstance(expert, Expert)]

    @property
    def emulator(self) -> Emulator | None:
        """The emulator, if the mean of x depends on theta. It may have no power."""
        return next((expert.emulator for expert in self.experts if isinstance(expert, EmulatorExpert)), None)

    def encode(self, x: Floats) -> Encoded:
        """Rows of x (n, dx) in every encoding that some expert reads."""
        return self.features.encode_all([expert.encoding for expert in self.experts], x)

    def starting_mixtures(self, x: Floats) -> GaussianMixture:
        return self.starts(self.encode(x))

    def starts(self, encoded: Encoded, modes: int = 1) -> GaussianMixture:
        """Where sampling starts, for each row of x: the posterior networks, and any emulator's best fits.

        Those are sought from the networks' guess, and from twice `modes` simulations.
        """
        mixtures = [
            expert.network.mixtures(encoded[expert.encoding])
            for expert in self.networks
            if expert.role is ExpertRole.POSTERIOR
        ]
        networks = blend(mixtures, [1 / len(mixtures)] * len(mixtures))
        power = sum(power for expert, power in zip(self.experts, self.powers, strict=True) if isinstance(expert, EmulatorExpert))
        if self.emulator is None or power == 0:
            return networks
        guesses = networks.means[np.arange(len(networks.means)), networks.log_peaks.argmax(axis=1)]
        outputs = self.emulator.project(encoded[Encoding.VALUES].T)
        laplace = laplace_mixtures(self.emulator, outputs, guesses, modes, self.proposal.support.box, lambda points: points)
        share = min(power, MAX_LAPLACE_SHARE)
        return blend([networks, laplace], (1 - share, share))

    def log_likelihood(self, points: Floats, encoded: Encoded) -> Floats:
        """log ∏ₖ rₖ ^ powerₖ at k points for each of n xs: (n, d, k) gives (n, k)."""
        total = np.zeros((len(points), points.shape[2]))
        for expert, power in zip(self.experts, self.powers, strict=True):
            if power > 0:
                total += power * expert.log_density(points, encoded[expert.encoding])
        return total - self._posterior_power * self.proposal.log_density(points)

    @property
    def _posterior_power(self) -> float:
        return float(self.powers[[expert.role is ExpertRole.POSTERIOR for expert in self.experts]].sum())

    def score(self, expert: Expert, points: Floats, encoded: Floats) -> Floats:
        """`Expert.log_density` at points (n, d, k), which are first put in the form that the expert reads."""
        if expert.role is ExpertRole.POSTERIOR:
            return around_seams(self.proposal.base, lambda each: expert.log_density(each, encoded), points)
        return expert.log_density(self.proposal.inputs(points), encoded)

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
                total += power * self.score(expert, points[None], encoded)[0]
            return total

        return log_density

    def log_density(self, theta: Floats, observation: Floats) -> Floats:
        """The log density of each row of theta (n, d), up to one constant; −∞ outside the support."""
        return log_density_of_theta(self.proposal.support, self._conditioned_on(observation), theta)

    def sample(
        self, observation: Floats, count: int, rng: np.random.Generator, sampler: Sampler = sample_density
    ) -> PosteriorDraws:
        """Draw from the posterior given one observation (dx,)."""
        support, start = self.proposal.support, self.starting_mixtures(observation[None])[0]
        return PosteriorDraws(*draw_theta(support, self._conditioned_on(observation), start, count, rng))
