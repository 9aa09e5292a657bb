"""Whether posteriors come from the same source, and so are not independent measurements."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from posterior_skills.composition.join.independence import pairs_with_shared_source
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior

_SAME_DRAW = 1e-3  # Of a standard deviation: what saving as text may do to a draw.


def related_pairs(posteriors: Sequence[AnyPosterior]) -> list[tuple[int, int]]:
    """The pairs, numbered from 1, that share a lineage, or hold the same draws in two formats."""
    numbered = combinations(enumerate(posteriors, start=1), 2)
    copies = {(left, right) for (left, first), (right, second) in numbered if _are_copies(first, second)}
    return sorted({*copies, *pairs_with_shared_source(posteriors)})


def _are_copies(first: AnyPosterior, second: AnyPosterior) -> bool:
    if not (isinstance(first, SamplePosterior) and isinstance(second, SamplePosterior)):
        return False
    theirs = {name: index for index, name in enumerate(second.names)}
    ours = [index for index, name in enumerate(first.names) if name in theirs and first.std[index] > 0]
    # Two grids may well have the same nodes.
    if not ours or len(first.samples) != len(second.samples) or first.sampling is Sampling.GRID:
        return False
    others = [theirs[first.names[index]] for index in ours]
    with np.errstate(invalid="ignore"):
        gaps = np.abs(first.samples[:, ours] - second.samples[:, others]).max(axis=0)
    return bool((gaps < _SAME_DRAW * first.std[ours]).all())
