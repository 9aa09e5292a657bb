"""Weighing the experts by how well their product picks out the true theta of held-out simulations.

Each true theta is put among contrastive draws from the posterior networks. The probability that the product
gives it is a softmax in the experts' powers, so choosing, averaging and tempering are one logistic
regression (the contrastive bound of van den Oord et al. 2018, arXiv:1807.03748).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.approximation.neural.estimator import NeuralEstimator
from posterior_skills.approximation.neural.experts import ExpertRole
from posterior_skills.stats.logspace import softmax

POINTS_AT_ONCE = 4096
LOG_ZERO = -1e9  # Finite, so that it can be multiplied by a power of zero.
MAX_LOG_RATIO = 300.0  # Nats between a contrastive draw and the truth.
OUTLIER_SHARE = 0.01  # Of the simulations; these may defeat every expert without moving the powers.
# A normal prior on the powers: their sum is 1 ± 0.2, and each is 0 ± 0.5.
SUM_PRECISION, POWER_PRECISION = 25.0, 4.0
MIN_POWER = 0.04  # An expert with less gets none, which saves running it.
STARTING_LEAD = 0.7  # The best single expert starts with this power, and all share the rest.
MAX_CANDIDATES = 128  # For one simulation.
MAX_NEWTON_STEPS, MAX_HALVINGS = 30, 12
NEWTON_TOLERANCE = 0.02  # Nats over all simulations.


@dataclass(frozen=True)
class ContrastiveSets:
    """For each of n simulations, k candidates for its theta: the true one first, then contrastive draws.

    Attributes
    ----------
    points
        Shape (n, d, k).
    log_proposal
        The density that the simulations' thetas follow, (n, k); `LOG_ZERO` outside its support.
    log_sampling
        The density that the contrastive draws came from, (n, k).
    log_ratios
        Each expert's log r, less that at the truth, (experts, n, k).
    """

    points: Floats
    log_proposal: Floats
    log_sampling: Floats
    log_ratios: Floats

    def log_posterior(self, powers: Floats) -> Floats:
        """The product of the experts at every candidate, up to a constant for each simulation."""
        return self.log_proposal + np.tensordot(powers, self.log_ratios, 1)

    def classify(self, powers: Floats) -> tuple[Floats, Floats]:
        """The log probability given to each truth, (n,), and every candidate's probability, (n, k)."""
        log_weights = self.log_posterior(powers) - self.log_sampling
        log_total, probabilities = softmax(log_weights, axis=1)
        return log_weights[:, 0] - log_total, probabilities

    def information(self, powers: Floats) -> Floats:
        """log posterior − log proposal at each truth. The mean is a lower bound, in nats."""
        log_probability, _ = self.classify(powers)
        gain_over_sampling: Floats = log_probability + np.log(self.points.shape[2])
        return gain_over_sampling + self.log_sampling[:, 0] - self.log_proposal[:, 0]


def contrastive_sets(
    estimator: NeuralEstimator,
    theta: Floats,
    x: Floats,
    size: int,
    rng: np.random.Generator,
    all_experts: bool = False,
) -> ContrastiveSets:
    """Put the theta of each pair among `size` candidates, and let the experts that have power score them."""
    scored = (estimator.powers > 0) | all_experts
    truths, rows = estimator.proposal.base.to_points(theta).T, max(1, POINTS_AT_ONCE // size)
    blocks = [
        _score_block(estimator, truths[first : first + rows], x[first : first + rows], size, scored, rng)
        for first in range(0, len(x), rows)
    ]
    return ContrastiveSets(
        np.concatenate([block.points for block in blocks]),
        np.concatenate([block.log_proposal for block in blocks]),
        np.concatenate([block.log_sampling for block in blocks]),
        np.concatenate([block.log_ratios for block in blocks], axis=1),
    )


def _score_block(
    estimator: NeuralEstimator,
    truths: Floats,
    x: Floats,
    size: int,
    scored: Booleans,
    rng: np.random.Generator,
) -> ContrastiveSets:
    if estimator.emulator is not None:
        x = estimator.emulator.blurred(x, rng)
    encoded = estimator.encode(x)
    sampling = estimator.starting_mixtures(encoded)
    points = sampling.sample(size, rng)
    points[..., 0] = truths
    log_proposal = estimator.proposal.log_density(points)
    log_ratios = np.zeros((len(estimator.experts), len(x), size))
    for index in np.flatnonzero(scored):
        expert = estimator.experts[index]
        log_density = estimator.score(expert, points, encoded)
        log_ratios[index] = log_density - log_proposal if expert.role is ExpertRole.POSTERIOR else log_density
    log_ratios = np.nan_to_num(log_ratios, nan=LOG_ZERO, neginf=LOG_ZERO)
    return ContrastiveSets(
        points,
        np.where(estimator.proposal.base.contains(points), log_proposal, LOG_ZERO).astype(float),
        sampling.log_density(points),
        (log_ratios - log_ratios[..., :1]).clip(-MAX_LOG_RATIO, MAX_LOG_RATIO),
    )


class PowerLoss(NamedTuple):
    """The penalised loss, its gradient in the powers, and a positive definite stand-in for its Hessian."""

    value: float
    gradient: Floats
    curvature: Floats


def power_loss(sets: ContrastiveSets, powers: Floats) -> PowerLoss:
    """The negative log probability of the truths, of which a few may be outliers, and of the powers."""
    experts = len(powers)
    log_probability, probabilities = sets.classify(powers)
    log_likelihood = np.logaddexp(log_probability, np.log(OUTLIER_SHARE / probabilities.shape[1]))
    inlier_chance = np.exp(log_probability - log_likelihood)
    # As in any softmax regression, the gradient is the features' mean and the Hessian their covariance.
    weighted = sets.log_ratios * probabilities
    means = weighted.sum(axis=2)
    flat_ratios = sets.log_ratios.reshape(experts, -1)
    products = (weighted * inlier_chance[:, None]).reshape(experts, -1) @ flat_ratios.T
    covariance = products - (means * inlier_chance) @ means.T
    excess = powers.sum() - 1
    penalty = 0.5 * (SUM_PRECISION * excess**2 + POWER_PRECISION * powers @ powers)
    return PowerLoss(
        value=float(penalty - log_likelihood.sum()),
        gradient=means @ inlier_chance + SUM_PRECISION * excess + POWER_PRECISION * powers,
        curvature=covariance + SUM_PRECISION + POWER_PRECISION * np.eye(experts),
    )


def fit_powers(sets: ContrastiveSets) -> Floats:
    """The best non-negative powers."""
    # One wild simulation can hold a power at zero, so the search starts with every power positive.
    experts = len(sets.log_ratios)
    starts = STARTING_LEAD * np.eye(experts) + (1 - STARTING_LEAD) / experts
    start = min(starts, key=lambda powers: power_loss(sets, powers).value)
    powers = _minimise(sets, start, allowed=np.ones(experts, bool))
    allowed = powers >= min(MIN_POWER, powers.max())
    if powers[~allowed].any():
        powers = _minimise(sets, powers * allowed, allowed)
    return powers


def _minimise(sets: ContrastiveSets, powers: Floats, allowed: Booleans) -> Floats:
    """Projected Newton steps in the allowed powers, each halved until the loss falls."""
    loss = power_loss(sets, powers)
    for _ in range(MAX_NEWTON_STEPS):
        step = _newton_step(loss, powers, allowed)
        if -loss.gradient @ step < NEWTON_TOLERANCE:
            break
        for halvings in range(MAX_HALVINGS):
            trial = (powers + 0.5**halvings * step).clip(0, None)
            trial_loss = power_loss(sets, trial)
            if trial_loss.value < loss.value:
                break
        else:
            return powers
        powers, loss = trial, trial_loss
    return powers


def _newton_step(loss: PowerLoss, powers: Floats, allowed: Booleans) -> Floats:
    """Powers at zero that the step would make negative are held there, and the step is found again."""
    free = allowed & ((powers > 0) | (loss.gradient < 0))
    while True:
        step = np.zeros(len(powers))
        step[free] = -np.linalg.solve(loss.curvature[np.ix_(free, free)], loss.gradient[free])
        blocked = (powers <= 0) & (step < 0)
        if not blocked.any():
            return step
        free &= ~blocked
