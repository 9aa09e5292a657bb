"""Whether posteriors come from the same source, and so are not independent measurements."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.composition.join.independence import pairs_with_shared_source
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior

_SAME_DRAW = 1e-3  # Of a standard deviation: what saving as text may do to a draw.
_PROBED_ROWS = 200
_COMMON_SHARE = 0.25  # Of the shorter run.
_CHANCE_SHARE = 0.02  # Between thirds of a run. Against a whole run, chance then gives about 0.06.


def related_pairs(posteriors: Sequence[AnyPosterior]) -> list[tuple[int, int]]:
    """The pairs, numbered from 1, that share a lineage, or hold the same draws in whole or in part."""
    numbered = combinations(enumerate(posteriors, start=1), 2)
    copies = {(left, right) for (left, first), (right, second) in numbered if _are_copies(first, second)}
    return sorted({*copies, *pairs_with_shared_source(posteriors)})


def _are_copies(first: AnyPosterior, second: AnyPosterior) -> bool:
    if not (isinstance(first, SamplePosterior) and isinstance(second, SamplePosterior)):
        return False
    theirs = {name: index for index, name in enumerate(second.names)}
    ours = [index for index, name in enumerate(first.names) if name in theirs and first.std[index] > 0]
    # Two grids may well have the same nodes.
    if not ours or Sampling.GRID in (first.sampling, second.sampling):
        return False
    left, right = first.samples[:, ours], second.samples[:, [theirs[first.names[index]] for index in ours]]
    with np.errstate(invalid="ignore"):
        if len(left) == len(right) and (np.abs(left - right) < _SAME_DRAW * first.std[ours]).all():
            return True
    return _have_common_rows(left, right)


def _have_common_rows(first: Floats, second: Floats) -> bool:
    """Whether one holds a good part of the other, as a run does of one chain, or of a thinned copy."""
    shorter, longer = sorted(map(_row_keys, (first, second)), key=len)
    probes = shorter[:: max(len(shorter) // _PROBED_ROWS, 1)]
    ordered = np.sort(longer)
    if np.mean(ordered[ordered.searchsorted(probes).clip(max=len(ordered) - 1)] == probes) < _COMMON_SHARE:
        return False
    # Whole or rounded numbers also recur by chance, and then do so between distant parts of one run.
    early, _, late = np.array_split(longer, 3)
    return bool(np.isin(early, late).mean() < _CHANCE_SHARE)


def _row_keys(rows: Floats) -> Integers:
    """A whole number for each row, the same for equal rows."""
    return np.asarray(np.asarray(rows, np.float64).view(np.int64).sum(axis=1))
