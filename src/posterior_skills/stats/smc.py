"""Draws from an unnormalised density in a box, by tempered sequential Monte Carlo.

The particles move from a starting mixture to the target through start^(1 − β) · target^β. Each stage raises
β, resamples, fits a mixture to the particles, and uses it for Metropolis moves. Points are columns, (d, n),
in coordinates of about unit spread. The tuning constants were chosen empirically.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.stats.logspace import softmax
from posterior_skills.stats.mixtures import GaussianMixture, blend, weighted_moments
from posterior_skills.stats.resampling import systematic_rows
from posterior_skills.stats.weights import kish_size

LogDensity: TypeAlias = Callable[[Floats], Floats]

MIN_PARTICLES, MAX_PARTICLES = 600, 3000  # While tempering. Further draws are copies, moved apart at β = 1.
EVALUATION_BLOCK = 20_000  # Points given to the density at once, which bounds its memory.
NEGLIGIBLE_LOG_DENSITY = -1e30  # In place of NaN and −∞ inside the box, so that differences stay finite.

# A broad "defensive" component (Hesterberg 1995) keeps the start from missing part of the box. Its share is
# largest if none of the start lies in the box, and falls at this slope with the share that does.
MIN_DEFENSIVE_SHARE, MAX_DEFENSIVE_SHARE, DEFENSIVE_SHARE_SLOPE = 0.03, 0.5, 5
MAX_DEFENSIVE_SD = 1.5  # Somewhat wider than the unit spread of the coordinates.
DEFENSIVE_CLEARANCE = 2.5  # Its standard deviations to each wall of the box, at least.
# Starting draws outside the box are thrown away, so more are made: a tenth more than should be needed.
SPARE_DRAWS_FACTOR, MAX_OVERSAMPLING = 1.1, 40
ACCEPTANCE_FLOOR = 0.02  # Added to the share of the start that lies in the box, which may be zero.

MAX_STAGES = 40
MIN_EFFECTIVE_SHARE = 0.5  # β rises as far as leaves this share of the particles effective.
BACKTRACKING, MAX_BACKTRACKS = 0.7, 100  # A rise that is too large shrinks by this factor, so many times.
MAX_SWEEPS_PER_STAGE = 6
DISTINCT_PER_STAGE = 0.85  # A stage ends when this share of the particles are not copies.

MAX_FINAL_SWEEPS = 30
FINAL_DISTINCT = 0.99
FINAL_MOVES = 1.2  # Accepted independent moves per particle, at β = 1.
REFIT_AFTER_SWEEPS = (1, 3, 8)
STAGE_EM_STEPS, FINAL_EM_STEPS = 2, 3  # In a refit of the proposal, which starts from the last one.
CONVERGED_DISTINCT, CONVERGED_ACCEPTANCE = 0.9, 0.002  # Below either, the draws are not to be used.

INTERWOVEN_SWEEPS = 10  # At β = 1, in each of two forms of the points, with a refit before each.

# A wider copy of the proposal lets particles enter and leave the tails.
TAIL_SHARE, TAIL_WIDENING = 0.15, 1.6
RANDOM_WALK_BELOW = 0.3  # The acceptance of independent moves under which random-walk moves are added.
RANDOM_WALK_ACCEPTANCE = 0.35  # What the size of their steps is tuned toward.
FIRST_STEP_SIZE = 1.5  # Over √d, in units of the proposal's spread.
STEP_SIZE_GAIN = 2  # The change in the log step size, per unit of acceptance above that aim.
MIN_COMPONENT_SIZE = 3  # In particles.
COVARIANCE_JITTER = 1e-12  # Keeps a Cholesky factorisation from failing by rounding.


class Reparametrisation(Protocol):
    """A second form of the points. Moves in both mix where either does (Yu and Meng 2011)."""

    def forward(self, points: Floats) -> tuple[Floats, Floats]:
        """The other form of points (d, n), and the log of its Jacobian determinant up to a constant."""

    def inverse(self, mapped: Floats) -> Floats:
        """The points that have this form."""


@dataclass(frozen=True)
class SamplerReport:
    """How the sampler fared. Every loop has a cap; `converged` is false if one cut the work short.

    Attributes
    ----------
    support_acceptance
        The share of the starting mixture's draws that lay in the box.
    move_acceptance
        The share of the last independent Metropolis proposals that were accepted.
    stages, sweeps
        The number of values of β, and of Metropolis sweeps at β = 1.
    distinct
        The share of the draws that are not copies.
    """

    support_acceptance: float
    move_acceptance: float
    stages: int
    sweeps: int
    distinct: float
    converged: bool


EXACT_SAMPLING = SamplerReport(
    support_acceptance=1.0, move_acceptance=1.0, stages=0, sweeps=0, distinct=1.0, converged=True
)


class SmcResult(NamedTuple):
    """Draws (d, n), the log density at each, normalised by importance sampling, and the report."""

    points: Floats
    log_density: Floats
    report: SamplerReport


Sampler: TypeAlias = Callable[
    [LogDensity, GaussianMixture, Floats, int, np.random.Generator, Reparametrisation | None], SmcResult
]


def sample_density(
    log_density: LogDensity,
    start: GaussianMixture,
    box: Floats,
    count: int,
    rng: np.random.Generator,
    second_form: Reparametrisation | None = None,
) -> SmcResult:
    """`count` draws from a density that is cut to a box (d, 2), given a mixture that is roughly like it."""
    size = int(np.clip(count, MIN_PARTICLES, MAX_PARTICLES))
    support_acceptance = len(inside_box(start.sample(size, rng), box)) / size
    defensive_share = max(
        MIN_DEFENSIVE_SHARE, MAX_DEFENSIVE_SHARE - DEFENSIVE_SHARE_SLOPE * support_acceptance
    )
    start = blend([start, defensive_component(box)], (1 - defensive_share, defensive_share))
    oversampling = min(MAX_OVERSAMPLING, SPARE_DRAWS_FACTOR / (support_acceptance + ACCEPTANCE_FLOOR))
    points = start.sample(int(size * oversampling), rng)
    points = points.take(inside_box(points, box)[:size], axis=1)

    particles = _Particles(cut_to_box(log_density, box), start, points, rng)
    stages = _temper(particles)
    if second_form is not None:
        for _ in range(INTERWOVEN_SWEEPS):
            particles.move_in(second_form)
            particles.refit_proposal(1)
            particles.sweep()
    # Shuffled, and repeated in turn if more draws are wanted than there are particles.
    particles.select(np.resize(rng.permutation(particles.count), max(count, size)))
    sweeps = _decorrelate(particles, second_form)

    acceptance, distinct = particles.acceptance, particles.distinct_share()
    converged = stages < MAX_STAGES and distinct >= CONVERGED_DISTINCT and acceptance > CONVERGED_ACCEPTANCE
    return SmcResult(
        particles.points[:, :count],
        particles.log_targets[:count] - particles.log_normaliser,
        SamplerReport(support_acceptance, acceptance, stages, sweeps, distinct, converged),
    )


def inside_box(points: Floats, box: Floats) -> Integers:
    """The indices of the points that lie in the box."""
    return np.flatnonzero(np.all((points >= box[:, :1]) & (points <= box[:, 1:]), axis=0))


def cut_to_box(log_density: LogDensity, box: Floats) -> LogDensity:
    def log_target(points: Floats) -> Floats:
        values, inside = np.full(points.shape[1], -np.inf), inside_box(points, box)
        for first in range(0, len(inside), EVALUATION_BLOCK):
            block = inside[first : first + EVALUATION_BLOCK]
            found = log_density(points.take(block, axis=1))
            values[block] = np.nan_to_num(found, nan=NEGLIGIBLE_LOG_DENSITY, neginf=NEGLIGIBLE_LOG_DENSITY)
        return values

    return log_target


def defensive_component(box: Floats) -> GaussianMixture:
    """A broad Gaussian, as near the origin as keeps it clear of the walls of the box."""
    low, high = box.T
    sd = np.minimum(MAX_DEFENSIVE_SD, (high - low) / (2 * DEFENSIVE_CLEARANCE))
    mean = np.clip(0, low + DEFENSIVE_CLEARANCE * sd, high - DEFENSIVE_CLEARANCE * sd)
    return GaussianMixture(np.zeros(1, np.float32), mean[None], np.diag(1 / sd)[None])


class _Particles:
    """Equally weighted points that follow start^(1 − β) · target^β."""

    def __init__(
        self, log_target: LogDensity, start: GaussianMixture, points: Floats, rng: np.random.Generator
    ) -> None:
        self._log_target, self._start, self._rng = log_target, start, rng
        self._proposal = start
        self._step_size = FIRST_STEP_SIZE / len(points) ** 0.5
        self.points, self.log_targets = points, log_target(points)
        # Copies share a label until they move. In float32, the points of a narrow target may coincide anyway.
        self._labels, self._next_label = np.arange(self.count), self.count
        self.beta = 0.0
        self.acceptance = 1.0
        self.log_normaliser = 0.0

    @property
    def count(self) -> int:
        return len(self.log_targets)

    def distinct_share(self) -> float:
        """The share of the particles that are not copies."""
        return len(np.unique(self._labels)) / self.count

    def select(self, indices: Integers) -> None:
        self.points, self.log_targets = self.points.take(indices, axis=1), self.log_targets[indices]
        self._labels = self._labels[indices]

    def raise_beta(self, to_one: bool) -> None:
        """Raise β as far as leaves enough particles effective, or all the way, and resample."""
        log_ratios = self.log_targets - self._start.log_density(self.points).astype(float)
        remaining = rise = 1 - self.beta
        for _ in range(MAX_BACKTRACKS):
            weights = softmax(rise * log_ratios).shares
            if to_one or kish_size(weights) >= MIN_EFFECTIVE_SHARE * self.count:
                break
            rise *= BACKTRACKING
        self.beta = 1.0 if rise == remaining else self.beta + rise
        self.select(systematic_rows(weights, self.count, self._rng))

    def refit_proposal(self, em_steps: int) -> None:
        for _ in range(em_steps):
            self._proposal = em_step(self._proposal, self.points[:, :MAX_PARTICLES])

    def sweep(self) -> None:
        """One independent Metropolis move, and a random-walk one too if few of those are accepted."""
        self._independent_move()
        if self.acceptance < RANDOM_WALK_BELOW:
            self._random_walk_move()

    def move_in(self, form: Reparametrisation) -> None:
        """One independent Metropolis move, from a Gaussian that is fitted to another form of the points."""
        mapped, log_jacobians = form.forward(self.points)
        dimension = len(mapped)
        cov = np.cov(mapped) + COVARIANCE_JITTER * np.eye(dimension)
        fitted = GaussianMixture.from_covariances(np.ones(1), mapped.mean(axis=1)[None], cov[None])
        proposal = _with_tails(fitted.astype(np.float32))
        drawn = proposal.sample(self.count, self._rng)
        proposed = form.inverse(drawn)
        log_proposals = proposal.log_density(drawn) + form.forward(proposed)[1]
        self._accept(
            proposed, self._log_target(proposed), proposal.log_density(mapped) + log_jacobians - log_proposals
        )

    def _independent_move(self) -> None:
        proposal = _with_tails(self._proposal)
        proposed = proposal.sample(self.count, self._rng)
        log_proposals, log_targets = proposal.log_density(proposed), self._log_target(proposed)
        self.acceptance = self._accept(
            proposed, log_targets, proposal.log_density(self.points) - log_proposals
        )
        # The proposals are also an importance sample. The extra term keeps the sum finite if all are outside.
        log_weights = np.append(log_targets - log_proposals, NEGLIGIBLE_LOG_DENSITY)
        self.log_normaliser = float(softmax(log_weights).log_total - np.log(self.count))

    def _random_walk_move(self) -> None:
        centred = replace(self._proposal, means=np.zeros_like(self._proposal.means))
        proposed = self.points + self._step_size * centred.sample(self.count, self._rng)
        acceptance = self._accept(proposed, self._log_target(proposed), 0.0)
        self._step_size *= float(np.exp(STEP_SIZE_GAIN * (acceptance - RANDOM_WALK_ACCEPTANCE)))

    def _accept(self, proposed: Floats, log_targets: Floats, log_hastings_ratio: Floats | float) -> float:
        """Take the Metropolis decision for each particle, and return the share that moved."""
        log_ratio = self.beta * (log_targets - self.log_targets) + log_hastings_ratio
        if self.beta < 1:
            start_ratio = self._start.log_density(proposed) - self._start.log_density(self.points)
            log_ratio += (1 - self.beta) * start_ratio
        accepted = log_ratio > -self._rng.exponential(size=self.count)  # The log of a uniform number.
        self.points = np.where(accepted, proposed, self.points)
        self.log_targets = np.where(accepted, log_targets, self.log_targets)
        self._labels = np.where(accepted, self._next_label + np.arange(self.count), self._labels)
        self._next_label += self.count
        return float(accepted.mean())


def _with_tails(mixture: GaussianMixture) -> GaussianMixture:
    wider = replace(mixture, precision_factors=mixture.precision_factors / TAIL_WIDENING)
    return blend([mixture, wider], (1 - TAIL_SHARE, TAIL_SHARE))


def em_step(
    mixture: GaussianMixture,
    points: Floats,
    weights: Floats | float = 1.0,
    min_size: float = MIN_COMPONENT_SIZE,
) -> GaussianMixture:
    """Each covariance keeps d + 2 points' worth of its old self, so that copies cannot collapse it."""
    dimension = len(points)
    responsibilities = softmax(mixture.log_terms(points)).shares.astype(float) * weights
    totals = responsibilities.sum(axis=1)
    kept = np.flatnonzero(totals >= min(min_size, totals.max()))
    sizes, means, scatters = weighted_moments(points, responsibilities[kept])
    prior_size = dimension + 2
    scatters = scatters + prior_size * mixture[kept].astype(np.float64).covariances
    covariances = scatters / (sizes + prior_size)[:, None, None] + COVARIANCE_JITTER * np.eye(dimension)
    return GaussianMixture.from_covariances(sizes / sizes.sum(), means, covariances).astype(np.float32)


def _temper(particles: _Particles) -> int:
    """Take the particles from the start to the target, and return the number of stages."""
    stages = 0
    while True:
        stages += 1
        particles.raise_beta(to_one=stages == MAX_STAGES)
        particles.refit_proposal(STAGE_EM_STEPS)
        if particles.beta >= 1:
            return stages
        for _ in range(MAX_SWEEPS_PER_STAGE):
            particles.sweep()
            if particles.distinct_share() > DISTINCT_PER_STAGE:
                break


def _decorrelate(particles: _Particles, second_form: Reparametrisation | None) -> int:
    """Move the particles at β = 1 until hardly any are copies, and return the number of sweeps."""
    moves = 0.0
    for sweeps in range(1, MAX_FINAL_SWEEPS + 1):
        if second_form is not None:
            particles.move_in(second_form)
        particles.sweep()
        moves += particles.acceptance
        if moves >= FINAL_MOVES and particles.distinct_share() >= FINAL_DISTINCT:
            break
        if sweeps in REFIT_AFTER_SWEEPS:
            particles.refit_proposal(FINAL_EM_STEPS)
    return sweeps
