"""Turning affinities into probabilities with a given perplexity, as t-SNE does."""

import math
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats

_MAX_STEPS = 64
_ENTROPY_TOLERANCE = 1e-5  # Nats, and so the relative error of the perplexity.
_MAX_LOG_BETA = 60.0  # The first bracket, either way. Scaled gaps put the root near log β = 1.
_MAX_NEWTON_STEP = 3.0  # In log β. Far from the root the entropy is flat, and a full step would overshoot.
_MAX_ENERGY = 300.0  # Keeps exp(−energy) clear of subnormal numbers, which are slow.
_MIN_SLOPE = 1e-12


class CalibratedRows(NamedTuple):
    """Probabilities of shape (n, width), and which rows have too many ties for best to be calibrated."""

    probabilities: Floats
    tied: Booleans


def calibrate(scores: Floats, perplexity: float | None) -> CalibratedRows:
    """Rows p_j ∝ exp(β S_j) with the given perplexity, or with β = 1 for None.

    A row with at least `perplexity` landmarks tied for best is uniform over those.

    >>> rows, tied = calibrate(-np.arange(6.0)[None], 2.0)
    >>> round(float(np.exp(-(rows * np.log(rows)).sum())), 4), bool(tied[0])
    (2.0, False)
    """
    gaps = scores.max(axis=1, keepdims=True) - scores
    is_best = gaps == 0
    width, ties = scores.shape[1], is_best.sum(axis=1)
    if perplexity is None or perplexity >= width:
        weights = np.exp(-gaps) if perplexity is None else np.ones_like(gaps)
        return CalibratedRows(weights / weights.sum(axis=1, keepdims=True), (ties == width) & (width > 1))
    probabilities = is_best / ties[:, None]
    solvable = ties < perplexity
    probabilities[solvable] = _solve(gaps[solvable], perplexity)
    return CalibratedRows(probabilities, ties > perplexity)


def _solve(gaps: Floats, perplexity: float) -> Floats:
    """Newton's method on log β, which bisects whenever a step would leave the bracket."""
    count, width = gaps.shape
    rank = min(math.ceil(perplexity), width - 1)
    gaps = gaps / np.partition(gaps, rank, axis=1)[:, [rank]]
    probabilities, active = np.empty_like(gaps), np.arange(count)
    log_beta, low, high = np.ones(count), np.full(count, -_MAX_LOG_BETA), np.full(count, _MAX_LOG_BETA)
    for _ in range(_MAX_STEPS):
        if not len(active):
            break
        energy = np.minimum(gaps * np.exp(log_beta)[:, None], _MAX_ENERGY)
        weights = np.exp(-energy)
        total = weights.sum(axis=1)
        probabilities[active] = weights / total[:, None]

        # The entropy is log(total) + mean energy, and its slope in log β is minus the energy's variance.
        weighted_energy = weights * energy
        mean = weighted_energy.sum(axis=1) / total
        variance = np.einsum("nl,nl->n", weighted_energy, energy) / total - mean**2
        excess_entropy = np.log(total / perplexity) + mean
        low = np.where(excess_entropy > 0, log_beta, low)
        high = np.where(excess_entropy > 0, high, log_beta)
        step = excess_entropy / np.maximum(variance, _MIN_SLOPE)
        proposal = log_beta + np.clip(step, -_MAX_NEWTON_STEP, _MAX_NEWTON_STEP)
        log_beta = np.where((low < proposal) & (proposal < high), proposal, (low + high) / 2)

        unsolved = np.abs(excess_entropy) > _ENTROPY_TOLERANCE
        active, gaps = active[unsolved], gaps[unsolved]
        log_beta, low, high = log_beta[unsolved], low[unsolved], high[unsolved]
    return probabilities
