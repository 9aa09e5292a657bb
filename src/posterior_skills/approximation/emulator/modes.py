"""Laplace approximations at the emulator's best fits, which start the sampler closer than a network does."""

from collections.abc import Callable

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.emulator.likelihood import Emulator, Projections
from posterior_skills.stats.logspace import softmax
from posterior_skills.stats.mixtures import GaussianMixture

STEPS = 4
NEGLIGIBLE_GAIN = 0.3  # In twice the nats that a step is expected to gain.
DIFFERENCE_STEP = 1e-3  # In standard deviations of the prior.
BACKTRACKING = 0.3  # A step that made the fit worse is tried again at this share of its length.
WIDENING = 1.15  # A sampler's start should err on the wide side.
SPARE_WEIGHT = 0.15  # Shared evenly, since a mode's weight is only a guess.


def laplace_mixtures(
    emulator: Emulator,
    outputs: Projections,
    guesses: Floats,
    searches: int,
    box: Floats,
    snap: Callable[[Floats], Floats],
) -> GaussianMixture:
    """A mixture for each output, by Gauss-Newton steps inside the box (d, 2)

    They begin from a guess (n, d), and from the `searches` best starts by each of two measures.
    A unit normal stands for the prior. `snap` takes points (..., d, k) to the values that they stand for.
    """
    guesses = guesses[:, None].clip(box[:, 0], box[:, 1])
    points = np.concatenate([guesses, _best_starts(emulator, outputs, searches)], axis=1, dtype=float)
    score, gradient, curvature = _expand_about(emulator, outputs, points, snap)
    length = np.ones((*score.shape, 1))
    for _ in range(STEPS):
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        trial = (points + length * step).clip(box[:, 0], box[:, 1])
        if np.vecdot(trial - points, gradient).max() < NEGLIGIBLE_GAIN:
            break
        new_score, new_gradient, new_curvature = _expand_about(emulator, outputs, trial, snap)
        better = new_score > score
        points[better], score[better] = trial[better], new_score[better]
        gradient[better], curvature[better] = new_gradient[better], new_curvature[better]
        length = np.where(better[..., None], 1, length * BACKTRACKING)
    factors = np.linalg.cholesky(curvature).mT
    log_masses = score - np.log(np.einsum("...ii->...i", factors)).sum(axis=-1)
    weights = softmax(log_masses, axis=1).shares + SPARE_WEIGHT / points.shape[1]
    log_weights = np.log(weights / weights.sum(axis=1, keepdims=True))
    return GaussianMixture(log_weights, points, factors / WIDENING).astype(np.float32)


def _best_starts(emulator: Emulator, outputs: Projections, count: int) -> Floats:
    """The starts whose means are nearest to each output, and those that are most correlated with it.

    The second measure gives all coordinates a like spread, so that a continuum cannot hide a line.
    """
    means = emulator.at_starts
    estimates = outputs.estimates()
    weights = 1 / (means.var(axis=1) + means.var(axis=1).mean() ** 0.5 + 1)
    weighted = means * weights[:, None]
    measures = [
        estimates @ means - (means**2).sum(axis=0) / 2,
        estimates @ (weighted / np.sqrt((weighted * means).sum(axis=0) + 1)),
    ]
    best: list[Integers] = []
    for scores in measures:
        for _ in range(count):
            for taken in best:
                scores[np.arange(len(scores)), taken] = -np.inf
            best.append(scores.argmax(axis=1))
    return emulator.starts.T.take(np.transpose(best), axis=0)


def _expand_about(
    emulator: Emulator, outputs: Projections, points: Floats, snap: Callable[[Floats], Floats]
) -> tuple[Floats, Floats, Floats]:
    """The log posterior at points (n, modes, d), its gradient, and Fisher's information plus the prior's."""
    count, modes, dimension = points.shape
    steps = np.where(points > 0, -DIFFERENCE_STEP, DIFFERENCE_STEP)  # Inward, where the emulator is not flat.
    stencil = points[:, :, None] + np.eye(dimension + 1, dimension, -1) * steps[:, :, None]
    means, log_scales = emulator.at(snap(stencil.reshape(count, -1, dimension).mT))
    residuals = outputs.residuals(means).mT.reshape(count, modes, dimension + 1, -1).astype(float)
    log_scales = log_scales.reshape(count, modes, dimension + 1).astype(float)
    residual, log_scale = residuals[:, :, 0], log_scales[:, :, 0]
    mean_slopes = (residuals[:, :, :1] - residuals[:, :, 1:]) / steps[..., None]
    scale_slopes = (log_scales[:, :, 1:] - log_scales[:, :, :1]) / steps

    squares, counts, freedom = (residual**2).sum(axis=-1), outputs.counts[:, None], emulator.freedom
    total = squares + outputs.remainders[:, None]
    precision = (freedom + counts) / (freedom * np.exp(2 * log_scale) + total)
    gradient = precision[..., None] * (mean_slopes @ residual[..., None])[..., 0] - points
    gradient += (precision * total - counts)[..., None] * scale_slopes
    scale_information = 2 * counts * freedom / (counts + freedom + 2)
    curvature = precision[..., None, None] * (mean_slopes @ mean_slopes.mT) + np.eye(dimension)
    curvature += scale_information[..., None, None] * scale_slopes[..., None] * scale_slopes[..., None, :]
    score = emulator.score(squares, log_scale, outputs) - 0.5 * (points**2).sum(axis=-1)
    return score, gradient, curvature
