"""Draw from an unnormalised density by tempered sequential Monte Carlo, starting from a mixture near it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.stats.logspace import softmax
from posterior_skills.stats.mixtures import GaussianMixture, blend, weighted_moments

FEWEST_PARTICLES, MOST_PARTICLES = 600, 3000
MOST_ROUNDS, MOST_STAGES, MOST_SWEEPS = 40, 40, 30
DISTINCT = 0.99
REFUGE_SHARE = 0.03
BLOCK = 20_000


@dataclass(frozen=True)
class SamplerReport:
    """How the sampler fared. Every loop has a cap; `converged` is false if one was reached.

    Attributes
    ----------
    support_acceptance
        The share of the starting mixture's draws that lay in the prior's support.
    move_acceptance
        The share of the last independent Metropolis proposals that were accepted.
    distinct
        The share of the draws that are not copies.
    """

    support_acceptance: float
    move_acceptance: float
    stages: int
    sweeps: int
    distinct: float
    converged: bool


def _refit(mixture: GaussianMixture, points: Floats, steps: int) -> GaussianMixture:
    """Move toward the points by EM. Each covariance keeps d + 2 points' worth of its old self."""
    memory = len(points) + 2
    for _ in range(steps):
        shares = softmax(mixture.log_terms(points)).shares.astype(float)
        kept = np.flatnonzero(shares.sum(axis=1) >= min(3, shares.sum(axis=1).max()))
        sizes, means, scatters = weighted_moments(points, shares[kept])
        scatters = scatters + memory * mixture[kept].astype(np.float64).covariances
        covariances = scatters / (sizes + memory)[:, None, None] + 1e-12 * np.eye(len(points))
        mixture = GaussianMixture.from_covariances(sizes / sizes.sum(), means, covariances).astype(np.float32)
    return mixture


class _Swarm:
    """Particles that follow start^(1 − heat) · target^heat inside the support."""

    def __init__(
        self,
        log_target: Callable[[Floats], Floats],
        start: GaussianMixture,
        points: Floats,
        rng: np.random.Generator,
    ) -> None:
        self.log_target, self.start, self.proposal, self.rng = log_target, start, start, rng
        self.points, self.target = points, log_target(points)
        self.heat, self.stride, self.acceptance, self.log_mass = 0.0, 1.5 / len(points) ** 0.5, 1.0, 0.0

    def keep(self, indices: Integers) -> None:
        self.points, self.target = self.points.take(indices, axis=1), self.target[indices]

    def warm(self, last: bool) -> None:
        """Raise the heat as far as leaves half of the particles effective, and resample."""
        gaps, rise = self.target - self.start.log_density(self.points).astype(float), 1 - self.heat
        for _ in range(100):
            weights = softmax(rise * gaps)[1]
            if last or 1 / (weights @ weights) >= 0.5 * len(gaps):
                break
            rise *= 0.7
        self.heat = 1.0 if rise == 1 - self.heat else self.heat + rise
        marks = (np.arange(len(gaps)) + self.rng.random()) / len(gaps)
        self.keep(np.searchsorted(weights.cumsum(), marks).clip(0, len(gaps) - 1))

    def adapt(self, steps: int) -> None:
        """Fit the proposal to the particles."""
        self.proposal = _refit(self.proposal, self.points[:, :MOST_PARTICLES], steps)

    def sweep(self) -> None:
        """One independent Metropolis move, and a random-walk one too if few of those are accepted."""
        count = len(self.target)
        # A wider copy of the proposal lets particles reach and leave the tails.
        wide = blend(
            [self.proposal, replace(self.proposal, precision_factors=self.proposal.precision_factors / 1.6)],
            (0.85, 0.15),
        )
        proposed = wide.sample(count, self.rng)
        forth, target = wide.log_density(proposed), self.log_target(proposed)
        self.acceptance = self._accept(proposed, target, wide.log_density(self.points) - forth)
        self.log_mass = float(softmax(np.append(target - forth, -1e30))[0] - np.log(count))
        if self.acceptance < 0.3:
            steps = replace(self.proposal, means=np.zeros_like(self.proposal.means)).sample(count, self.rng)
            proposed = self.points + self.stride * steps
            self.stride *= float(np.exp(2 * (self._accept(proposed, self.log_target(proposed), 0.0) - 0.35)))

    def _accept(self, proposed: Floats, target: Floats, correction: Floats | float) -> float:
        log_ratio = self.heat * (target - self.target) + correction
        if self.heat < 1:
            log_ratio += (1 - self.heat) * (
                self.start.log_density(proposed) - self.start.log_density(self.points)
            )
        accepted = log_ratio > -self.rng.exponential(size=len(target))
        self.points, self.target = (
            np.where(accepted, proposed, self.points),
            np.where(accepted, target, self.target),
        )
        return float(accepted.mean())

    @property
    def distinct(self) -> float:
        sums = np.sqrt(np.arange(2.0, len(self.points) + 2)) @ self.points
        return len(np.unique(sums)) / len(sums)


def _refuge(box: Floats) -> GaussianMixture:
    """A broad Gaussian that lies mostly in the box, for when the starting mixture does not."""
    sd = np.minimum(1.5, (box[:, 1] - box[:, 0]) / 5)
    mean = np.clip(0, box[:, 0] + 2.5 * sd, box[:, 1] - 2.5 * sd)
    return GaussianMixture(np.zeros(1, np.float32), mean[None], np.diag(1 / sd)[None])


def sample_density(
    log_density: Callable[[Floats], Floats],
    start: GaussianMixture,
    box: Floats,
    count: int,
    rng: np.random.Generator,
) -> tuple[Floats, Floats, SamplerReport]:
    """Draw from a density that is cut to a box (d, 2).

    Returns
    -------
    points
        Shape (d, count).
    log_density
        At each point, normalised by an importance-sampling estimate of its integral.
    report
    """

    def inside(points: Floats) -> Integers:
        return np.flatnonzero(np.all((points >= box[:, :1]) & (points <= box[:, 1:]), axis=0))

    def log_target(points: Floats) -> Floats:
        values, within = np.full(points.shape[1], -np.inf), inside(points)
        for first in range(0, len(within), BLOCK):
            block = within[first : first + BLOCK]
            values[block] = np.nan_to_num(log_density(points.take(block, axis=1)), nan=-1e30, neginf=-1e30)
        return values

    particles = int(np.clip(count, FEWEST_PARTICLES, MOST_PARTICLES))
    support_acceptance = len(inside(start.sample(particles, rng))) / particles
    share = max(REFUGE_SHARE, 0.5 - 5 * support_acceptance)
    start = blend([start, _refuge(box)], (1 - share, share))
    points = start.sample(int(particles * min(MOST_ROUNDS, 1.1 / (support_acceptance + 0.02))), rng)
    swarm = _Swarm(log_target, start, points.take(inside(points)[:particles], axis=1), rng)
    stages = _temper(swarm)
    swarm.keep(np.resize(rng.permutation(len(swarm.target)), max(count, particles)))
    sweeps, jumps = 0, 0.0
    while sweeps < MOST_SWEEPS and (jumps < 1.2 or swarm.distinct < DISTINCT):
        swarm.sweep()
        sweeps, jumps = sweeps + 1, jumps + swarm.acceptance
        if sweeps in (1, 3, 8):
            swarm.adapt(3)
    converged = stages < MOST_STAGES and swarm.distinct >= 0.9 and swarm.acceptance > 0.002
    report = SamplerReport(support_acceptance, swarm.acceptance, stages, sweeps, swarm.distinct, converged)
    return swarm.points[:, :count], swarm.target[:count] - swarm.log_mass, report


def _temper(swarm: _Swarm) -> int:
    """Take the particles from the start to the target; return how many stages that took."""
    stages = 0
    while swarm.heat < 1:
        stages += 1
        swarm.warm(last=stages == MOST_STAGES)
        swarm.adapt(2)
        for _ in range(6 if swarm.heat < 1 else 0):
            swarm.sweep()
            if swarm.distinct > 0.85:
                break
    return stages
