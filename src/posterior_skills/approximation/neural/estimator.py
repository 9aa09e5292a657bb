"""The fitted posterior: a product of experts that can be conditioned on any observation."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.emulator.likelihood import Emulator
from posterior_skills.approximation.emulator.modes import laplace_mixtures
from posterior_skills.approximation.neural.drawing import around_seams, draw_theta, log_density_of_theta
from posterior_skills.approximation.neural.experts import AnyExpert, EmulatorExpert, Expert, ExpertRole
from posterior_skills.approximation.neural.features import Encoding, Features
from posterior_skills.approximation.neural.proposal import Proposal
from posterior_skills.stats.mixtures import GaussianMixture, blend
from posterior_skills.stats.smc import LogDensity, Sampler, SamplerReport, sample_density

Encoded: TypeAlias = dict[Encoding, Floats]

MAX_LAPLACE_SHARE = 0.7  # Of a starting mixture. The networks cover modes that the search missed.
THOROUGH_SEARCHES = 4  # For an observation. The many held-out simulations get one each.


class PosteriorDraws(NamedTuple):
    """Draws of theta (n, d), the normalised log density at each if known, and how the sampler fared."""

    theta: Floats
    log_density: Floats | None
    report: SamplerReport


@dataclass(frozen=True)
class NeuralEstimator:
    """p(theta | x) ∝ prior(theta) ∏ₖ rₖ(theta, x) ^ powerₖ.

    For a likelihood expert r is p(x | theta), and for a posterior one it is p(theta | x) / proposal(theta).

    Attributes
    ----------
    experts
        Any emulator comes last.
    powers
        One for each expert. A posterior expert of power zero only starts the sampler, and an emulator of
        power zero only helps to judge the fit.
    """

    proposal: Proposal
    features: Features
    experts: tuple[AnyExpert, ...]
    powers: Floats

    @property
    def networks(self) -> list[Expert]:
        """The experts that are networks."""
        return [expert for expert in self.experts if isinstance(expert, Expert)]

    @property
    def emulator(self) -> Emulator | None:
        """The emulator, if the mean of x depends on theta. It may have no power."""
        return next((expert.emulator for expert in self.experts if isinstance(expert, EmulatorExpert)), None)

    @cached_property
    def _factors(self) -> list[tuple[AnyExpert, float]]:
        return [
            (expert, float(power))
            for expert, power in zip(self.experts, self.powers, strict=True)
            if power > 0
        ]

    @property
    def _posterior_power(self) -> float:
        return sum(power for expert, power in self._factors if expert.role is ExpertRole.POSTERIOR)

    @property
    def columns_read(self) -> Integers:
        """The columns of x on which the posterior depends."""
        read = [self.features.columns_read(expert.encoding) for expert, _ in self._factors]
        if self.emulator is not None and self.powers[-1] > 0:
            read.append(self.emulator.transform.columns)
        return np.unique(np.concatenate(read))

    def encode(self, x: Floats) -> Encoded:
        """Rows of x (n, dx) in every encoding that some expert reads."""
        return self.features.encode_all([expert.encoding for expert in self.experts], x)

    def starting_mixtures(self, encoded: Encoded, searches: int = 1) -> GaussianMixture:
        """Where sampling starts, for each x: the posterior networks, and the best fits of any emulator."""
        mixtures = [
            expert.network.mixtures(encoded[expert.encoding])
            for expert in self.networks
            if expert.role is ExpertRole.POSTERIOR
        ]
        networks = blend(mixtures, [1 / len(mixtures)] * len(mixtures))
        if self.emulator is None or self.powers[-1] == 0:
            return networks
        guesses = networks.means[np.arange(len(networks.means)), networks.log_peaks.argmax(axis=1)]
        outputs, prior = self.emulator.project(encoded[Encoding.VALUES].T), self.proposal.base
        laplace = laplace_mixtures(self.emulator, outputs, guesses, searches, prior.box, prior.snap)
        share = min(float(self.powers[-1]), MAX_LAPLACE_SHARE)
        return blend([networks, laplace], (1 - share, share))

    def score(self, expert: AnyExpert, points: Floats, encoded: Encoded) -> Floats:
        """An expert's log density at points (n, d, k), which are first put in the form that it reads."""
        x, prior = encoded[expert.encoding], self.proposal.base
        if isinstance(expert, EmulatorExpert):
            return expert.log_density(prior.snap(points), x)
        if expert.role is ExpertRole.POSTERIOR:
            return around_seams(prior, lambda each: expert.log_density(each, x), points)
        return expert.log_density(self.proposal.inputs(points), x)

    def _log_product(self, points: Floats, encoded: Encoded) -> Floats:
        total = np.zeros((len(points), points.shape[2]))
        for expert, power in self._factors:
            total += power * self.score(expert, points, encoded)
        return total

    def log_likelihood(self, points: Floats, encoded: Encoded) -> Floats:
        """log ∏ₖ rₖ ^ powerₖ at k points for each of n xs: (n, d, k) gives (n, k)."""
        return self._log_product(points, encoded) - self._posterior_power * self.proposal.log_density(points)

    def _conditioned_on(self, encoded: Encoded) -> LogDensity:
        """The unnormalised log density of standardised points (d, n) given one x, ignoring the box."""

        def log_density(points: Floats) -> Floats:
            log_prior = self.proposal.log_prior_ratio(points, self._posterior_power)
            total: Floats = log_prior + self._log_product(points[None], encoded)[0]
            return total

        return log_density

    def log_density(self, theta: Floats, observation: Floats) -> Floats:
        """The log density of each row of theta (n, d), up to one constant; −∞ outside the support."""
        conditioned = self._conditioned_on(self.encode(observation[None]))
        return log_density_of_theta(self.proposal.support, conditioned, theta)

    def sample(
        self, observation: Floats, count: int, rng: np.random.Generator, sampler: Sampler = sample_density
    ) -> PosteriorDraws:
        """Draw from the posterior given one observation (dx,)."""
        encoded = self.encode(observation[None])
        start, conditioned = (
            self.starting_mixtures(encoded, THOROUGH_SEARCHES)[0],
            self._conditioned_on(encoded),
        )
        return PosteriorDraws(*draw_theta(self.proposal.support, conditioned, start, count, rng, sampler))
