"""Weigh the experts by how well their product picks out the true theta of held-out simulations.

Each true theta is hidden among draws from the posterior networks. The chance that the pooled posterior
gives it is a softmax in the experts' powers, so choosing, averaging and tempering are one logistic
regression (the contrastive bound of van den Oord et al. 2018, arXiv:1807.03748).
"""

from dataclasses import dataclass

import numpy as np

from posterior_skills.aliases import Booleans, Floats
from posterior_skills.approximation.estimator import Estimator
from posterior_skills.stats.logspace import softmax

POINTS_AT_ONCE = 4096
OUTSIDE = -1e9
WIDEST_GAP = 300.0  # Nats between a rival and the truth.
STRAYS = 0.01  # The share of rows that may defeat every expert without bending the powers.
SUM_STIFFNESS = 25.0  # A prior on the powers: their sum is 1 ± 0.2, and each is small.
STIFFNESS = 4.0
SMALLEST_POWER = 0.04


@dataclass(frozen=True)
class Lineup:
    """For each held-out row, the true theta (first) and m − 1 rivals.

    Attributes
    ----------
    points
        Shape (rows, d, m).
    log_design, log_proposal
        Shape (rows, m). The first is very negative outside the support.
    log_ratios
        Each expert's, less that of the truth; shape (experts, rows, m).
    """

    points: Floats
    log_design: Floats
    log_proposal: Floats
    log_ratios: Floats

    def log_posterior(self, powers: Floats) -> Floats:
        """The pooled density at every point, up to a constant in each row."""
        return self.log_design + np.tensordot(powers, self.log_ratios, 1)

    def chances(self, powers: Floats) -> tuple[Floats, Floats]:
        """The log chance that each row's first point is the true one, and every point's chance."""
        scores = self.log_posterior(powers) - self.log_proposal
        total, shares = softmax(scores, axis=1)
        return scores[:, 0] - total, shares

    def information(self, powers: Floats) -> Floats:
        """For each row, log posterior − log prior at the truth. The mean is a lower bound, in nats."""
        gain: Floats = self.chances(powers)[0] + np.log(self.points.shape[2])
        return gain + self.log_proposal[:, 0] - self.log_design[:, 0]


def line_up(estimator: Estimator, truths: Floats, x: Floats, size: int, rng: np.random.Generator) -> Lineup:
    """Hide each standardised truth (d, rows) among `size` points, and let every expert score them."""
    design, features = estimator.design, estimator.features
    blocks, rows = [], max(1, POINTS_AT_ONCE // size)
    for first in range(0, len(x), rows):
        block = x[first : first + rows]
        proposal = estimator.start(block)
        points = proposal.sample(size, rng)
        points[..., 0] = truths[:, first : first + rows].T
        log_design = design.log_density(points)
        ratios = [
            expert.log_density(points, features.view(expert.view, block))
            - (expert.role == "posterior") * log_design
            for expert in estimator.experts
        ]
        inside = design.prior.contains(points)
        blocks.append(
            (points, np.where(inside, log_design, OUTSIDE), proposal.log_density(points), np.stack(ratios, 1))
        )
    points, log_design, log_proposal, log_ratios = (
        np.concatenate(part) for part in zip(*blocks, strict=True)
    )
    log_ratios = (
        np.nan_to_num(log_ratios, nan=OUTSIDE, neginf=OUTSIDE).swapaxes(0, 1).astype(float, order="C")
    )
    return Lineup(
        points,
        log_design.astype(float),
        log_proposal,
        (log_ratios - log_ratios[..., :1]).clip(-WIDEST_GAP, WIDEST_GAP),
    )


def pooling_loss(lineup: Lineup, powers: Floats) -> tuple[float, Floats, Floats]:
    """The penalised loss, its gradient, and a positive definite stand-in for its Hessian."""
    log_chance, shares = lineup.chances(powers)
    robust = np.logaddexp(log_chance, np.log(STRAYS / shares.shape[1]))
    belief = np.exp(log_chance - robust)
    weighted = lineup.log_ratios * shares
    expected = weighted.sum(axis=2)
    second = (weighted * belief[:, None]).reshape(len(powers), -1) @ lineup.log_ratios.reshape(
        len(powers), -1
    ).T
    excess = powers.sum() - 1
    loss = -robust.sum() + 0.5 * (SUM_STIFFNESS * excess**2 + STIFFNESS * powers @ powers)
    gradient = expected @ belief + SUM_STIFFNESS * excess + STIFFNESS * powers
    curvature = second - (expected * belief) @ expected.T + SUM_STIFFNESS + STIFFNESS * np.eye(len(powers))
    return float(loss), gradient, curvature


def fit_powers(lineup: Lineup) -> Floats:
    """The best non-negative powers; an expert that would barely count gets zero, which saves running it."""
    # One wild row can hold a power at zero, so the search starts near the best expert but with all in play.
    count = len(lineup.log_ratios)
    start = min(0.7 * np.eye(count) + 0.3 / count, key=lambda powers: pooling_loss(lineup, powers)[0])
    powers = _descend(lineup, start, np.ones(count, bool))
    allowed = powers >= min(SMALLEST_POWER, powers.max())
    return _descend(lineup, powers * allowed, allowed) if powers[~allowed].any() else powers


def _descend(lineup: Lineup, powers: Floats, allowed: Booleans) -> Floats:
    """Projected Newton steps, halved until the loss falls."""
    loss, gradient, curvature = pooling_loss(lineup, powers)
    for _ in range(30):
        free = allowed & ((powers > 0) | (gradient < 0))
        step = np.zeros(len(powers))
        for _ in powers:
            step[:] = 0
            step[free] = -np.linalg.solve(curvature[np.ix_(free, free)], gradient[free])
            blocked = free & (powers <= 0) & (step < 0)
            if not blocked.any():
                break
            free &= ~blocked
        if -gradient @ step < 0.02:
            break
        for shrink in 0.5 ** np.arange(12):
            trial = (powers + shrink * step).clip(0, None)
            outcome = pooling_loss(lineup, trial)
            if outcome[0] < loss:
                powers, (loss, gradient, curvature) = trial, outcome
                break
        else:
            break
    return powers
