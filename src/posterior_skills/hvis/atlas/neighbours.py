"""Each record's best landmarks."""

from collections.abc import Sequence

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.hvis.atlas.affinity import Affinity
from posterior_skills.hvis.atlas.balanced import BalancedAffinity
from posterior_skills.hvis.atlas.perplexity import calibrate
from posterior_skills.hvis.atlas.shortlist import ScoredLandmarks
from posterior_skills.hvis.model.mixture import ScoredRecords

MAX_SHORTLIST_ERROR = 0.03
"""The mean total variation distance from the exact probabilities that a shortlist may cause."""
_MAX_SHORTLIST_WIDTHS = 8  # In multiples of the neighbours kept. A longer list saves little time.
_SCORE_RESOLUTION = 2.0**-30  # Far above the rounding of a sum, and far below any difference that matters.


def neighbour_count(perplexity: float | None, available: int) -> int:
    """How many landmarks a record keeps: three times the perplexity, as is usual in t-SNE, and a few more."""
    return available if perplexity is None else min(available, int(3 * perplexity) + 5)


def best_landmarks(
    affinity: Affinity, scored: ScoredRecords, width: int, shortlist: int | None
) -> ScoredLandmarks:
    """The `width` best landmarks of each record, best first. Given a `shortlist`, only so many are scored."""
    if shortlist is not None and isinstance(affinity, BalancedAffinity):
        indices, scores = affinity.shortlist(scored, shortlist)
        candidates = ScoredLandmarks(indices, _rounded(scores))
    else:
        scores = _rounded(affinity.scores(scored))
        indices = np.sort(np.argpartition(-scores, width - 1, axis=1)[:, :width], axis=1)
        candidates = ScoredLandmarks(indices, np.take_along_axis(scores, indices, axis=1))
    return candidates.take(np.argsort(-candidates.scores, axis=1, kind="stable")[:, :width])


def _rounded(scores: Floats) -> Floats:
    """Equal scores must tie whatever the batch, although the BLAS orders its sums by the batch's size."""
    return np.asarray(np.rint(scores / _SCORE_RESOLUTION) * _SCORE_RESOLUTION)


def joined(parts: Sequence[ScoredLandmarks]) -> ScoredLandmarks:
    """The landmarks of successive chunks of records, as one."""
    return ScoredLandmarks(
        np.concatenate([part.indices for part in parts]), np.concatenate([part.scores for part in parts])
    )


def without_self(best: ScoredLandmarks, own_indices: Integers) -> ScoredLandmarks:
    """Drop each landmark from its own neighbours. Where it is not among them, drop the last."""
    self_last = np.argsort(best.indices == own_indices[:, None], axis=1, kind="stable")
    return best.take(self_last[:, :-1])


def shortlist_size(
    affinity: Affinity, probes: ScoredRecords, probe_indices: Integers, perplexity: float | None, count: int
) -> int | None:
    """The shortest list that gives some of `count` landmarks their exact probabilities; None if none does."""
    if not isinstance(affinity, BalancedAffinity) or not affinity.can_shortlist:
        return None
    width = neighbour_count(perplexity, count - 1) + 1

    def probabilities(shortlist: int | None) -> Floats:
        best = without_self(best_landmarks(affinity, probes, width, shortlist), probe_indices)
        dense = np.zeros((len(probe_indices), count))
        np.put_along_axis(dense, best.indices, calibrate(best.scores, perplexity).probabilities, axis=1)
        return dense

    exact, size = probabilities(None), width
    while size <= min(count, _MAX_SHORTLIST_WIDTHS * width):
        total_variation = np.abs(probabilities(size) - exact).sum(axis=1) / 2
        if total_variation.mean() <= MAX_SHORTLIST_ERROR:
            return size
        size += size // 2  # Half as long again.
    return None
