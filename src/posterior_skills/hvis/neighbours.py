"""Each record's best landmarks, and their probabilities at a given perplexity."""

import math

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.affinity import Affinity
from posterior_skills.hvis.balanced import Balanced
from posterior_skills.hvis.mixture import Reading

SHORTLIST_ERROR = 0.03
"""The most probability that a shortlist may misplace in a row, on average over test landmarks."""


def row_width(perplexity: float | None, available: int) -> int:
    """How many landmarks a row keeps."""
    return available if perplexity is None else min(available, int(3 * perplexity) + 5)


def best_landmarks(
    affinity: Affinity, reading: Reading, width: int, shortlist: int
) -> tuple[Integers, Floats]:
    """The ``width`` best landmarks of each record, best first, and their scores.

    With ``shortlist`` above 0, only that many of the nearest landmarks are scored.
    """
    if shortlist and isinstance(affinity, Balanced):
        indices, scores = affinity.shortlist(reading, shortlist)
        scores = _rounded(scores)
    else:
        scores = _rounded(affinity.scores(reading))
        indices = np.sort(np.argpartition(-scores, width - 1, axis=1)[:, :width], axis=1)
        scores = np.take_along_axis(scores, indices, axis=1)
    order = np.argsort(-scores, axis=1, kind="stable")[:, :width]
    return np.take_along_axis(indices, order, axis=1), np.take_along_axis(scores, order, axis=1)


def _rounded(scores: Floats) -> Floats:
    """Equal scores must tie whatever the batch, although BLAS orders its sums by the batch's size."""
    return np.asarray(np.rint(scores * 2.0**30) / 2.0**30)


def shortlist_size(
    affinity: Affinity, probes: Reading, own: Integers, perplexity: float | None, count: int
) -> int:
    """The shortest list that gives the probes (the landmarks ``own``) their exact rows; 0 if none does."""
    width = row_width(perplexity, count - 1) + 1
    if not isinstance(affinity, Balanced) or not affinity.has_shortlist:
        return 0

    def rows(shortlist: int) -> Floats:
        indices, scores = without_own(*best_landmarks(affinity, probes, width, shortlist), own)
        dense = np.zeros((len(own), count))
        np.put_along_axis(dense, indices, calibrate(scores, perplexity)[0], axis=1)
        return dense

    exact, size = rows(0), width
    while size <= min(count, 8 * width):
        if np.abs(rows(size) - exact).sum(axis=1).mean() / 2 <= SHORTLIST_ERROR:
            return size
        size += size // 2
    return 0


def without_own(indices: Integers, scores: Floats, own: Integers) -> tuple[Integers, Floats]:
    """Drop from each landmark's row the landmark itself, or else the last."""
    others = np.argsort(indices == own[:, None], axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(indices, others, axis=1), np.take_along_axis(scores, others, axis=1)


def calibrate(scores: Floats, perplexity: float | None) -> tuple[Floats, Booleans]:
    """Rows p_j ∝ exp(β S_j) with the given perplexity, or with β = 1 for None.

    β is found by Newton's method on log β inside a bracket. Also returns which rows have more than
    ``perplexity`` landmarks tied for best: these are uniform over the tied ones.

    >>> rows, tied = calibrate(-np.arange(6.0)[None], 2.0)
    >>> round(float(np.exp(-(rows * np.log(rows)).sum())), 4), bool(tied[0])
    (2.0, False)
    """
    gaps = scores.max(axis=1, keepdims=True) - scores
    best = gaps == 0
    width, ties = scores.shape[1], best.sum(axis=1)
    if perplexity is None or perplexity >= width:
        rows = np.exp(-gaps) if perplexity is None else np.ones_like(gaps)
        return rows / rows.sum(axis=1, keepdims=True), (ties == width) & (width > 1)
    rows = best / ties[:, None]
    active = np.flatnonzero(ties < perplexity)
    gaps = gaps[active]
    rank = min(math.ceil(perplexity), width - 1)
    gaps /= np.partition(gaps, rank, axis=1)[:, [rank]]
    log_beta, low, high = np.full(len(active), 1.0), np.full(len(active), -60.0), np.full(len(active), 60.0)
    for _ in range(64):
        if not len(active):
            break
        energy = np.minimum(gaps * np.exp(log_beta)[:, None], 300.0)
        shares = np.exp(-energy)
        total = shares.sum(axis=1)
        weighted = shares * energy
        mean = weighted.sum(axis=1) / total
        variance = np.einsum("nl,nl->n", weighted, energy) / total - mean**2
        excess = np.log(total / perplexity) + mean
        rows[active] = shares / total[:, None]
        low, high = np.where(excess > 0, log_beta, low), np.where(excess > 0, high, log_beta)
        proposal = log_beta + np.clip(excess / np.maximum(variance, 1e-12), -3, 3)
        log_beta = np.where((low < proposal) & (proposal < high), proposal, (low + high) / 2)
        going = np.abs(excess) > 1e-5
        active, gaps, log_beta, low, high = (part[going] for part in (active, gaps, log_beta, low, high))
    return rows, ties > perplexity
