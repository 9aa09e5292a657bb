"""The test on several axes at once.

Mixtures fitted to each posterior give the density of Δ, and so the contour through Δ = 0. The mass beyond it
is counted among differences of draws, always from the halves that the mixtures did not see: in many
dimensions a fit favours its own draws, which would pass for tension.
"""

from __future__ import annotations  # Naming np.random in a signature would import it.

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.composition.shared.angles import wrapped_log_density
from posterior_skills.composition.shared.draws import BLOCKS, BlockedDraws, Frame, moments
from posterior_skills.composition.shared.mixture_fit import difference_mixture, fit_halves
from posterior_skills.composition.tension.significance import (
    Significance,
    is_within_reach,
    jackknife_error,
    least_error,
    lower_limit,
    measured,
)
from posterior_skills.stats.mixtures import GaussianMixture
from posterior_skills.stats.resampling import resampled_rows
from posterior_skills.stats.significance import sigma_of_log_p

_MAX_COMPONENTS = 16  # Of each side. The difference has their product.
_BLUR = 0.03  # Of Δ's width. Finer structure vanishes in the difference, and would only use up components.
_FIRST_PAIRS, _MAX_PAIRS = 5000, 100_000  # For each of the four pairings of halves.
_MAX_WORK = 2e7  # Pairs × components × axes, for each of them: about a tenth of a second.
_PAIRS_IN_TAIL = 1500  # So many know the tail to 3%.
_NUMBERS_PER_BATCH = 1 << 18
_PAIRS_FOR_LIMIT, _ROUGH_ROWS = 20_000, 10_000


class Side(NamedTuple):
    """One posterior's draws, and whether they are known to be normal."""

    draws: BlockedDraws
    is_normal: bool


class _Pairs(NamedTuple):
    """For differences of draws: the log density less that at Δ = 0, and the block of either draw."""

    scores: Floats
    first_blocks: Integers
    second_blocks: Integers


class _Difference:
    """The difference of two posteriors, in the frame where it has unit covariance."""

    def __init__(
        self, first: Side, second: Side, periods: Floats, rng: np.random.Generator, is_rough: bool
    ) -> None:
        sides, self._periods, self._rng = (first, second), periods, rng
        means, covs = zip(*(moments(side.draws.points, side.draws.weights) for side in sides), strict=True)
        self._frame = Frame.of(means[0] - means[1], covs[0] + covs[1])
        self._std = np.sqrt(np.diagonal(covs[0] + covs[1]))
        self._halves = [[side.draws.half(which) for which in (0, 1)] for side in sides]
        self._fits = [self._fitted(side, mean, is_rough) for side, mean in zip(sides, means, strict=True)]
        self.components = math.prod(len(fits[0].means) for fits in self._fits)
        direction = self._frame.inverse_root.T @ self._frame.inverse_root @ self._frame.centre
        along = np.array([direction @ cov @ direction for cov in covs]) + np.finfo(float).tiny
        self.shares = along / along.sum()  # Of the variance along the line between the means.

    def _fitted(self, side: Side, mean: Floats, is_rough: bool) -> tuple[GaussianMixture, ...]:
        white = self._frame._replace(centre=mean).whitened(side.draws.points)
        if not side.is_normal:
            white += _BLUR * self._rng.standard_normal(white.shape, dtype=np.float32)
        most = 1 if side.is_normal else _MAX_COMPONENTS
        return fit_halves(side.draws._replace(points=white), self._rng, most, is_rough).mixtures

    def pairs(self, count: int) -> list[_Pairs]:
        """So many differences for each pairing of a half of the first with a half of the second."""
        return [self._pairs(ours, theirs, count) for ours, theirs in product((0, 1), repeat=2)]

    def _pairs(self, ours: int, theirs: int, count: int) -> _Pairs:
        mixture = difference_mixture(self._fits[0][1 - ours], self._fits[1][1 - theirs])
        first, second = self._halves[0][ours], self._halves[1][theirs]
        left, right = (
            resampled_rows(half.weights, len(half.weights), count, self._rng) for half in (first, second)
        )
        batches = np.array_split(np.arange(count), 1 + count * mixture.means.size // _NUMBERS_PER_BATCH)
        scores = np.concatenate(
            [
                self._log_density(mixture, first.points[:, left[rows]] - second.points[:, right[rows]])
                for rows in batches
            ]
        )
        at_zero = self._log_density(mixture, np.zeros((len(self._std), 1)))
        return _Pairs(scores - at_zero, first.blocks[left], second.blocks[right])

    def _log_density(self, mixture: GaussianMixture, differences: Floats) -> Floats:
        def on_line(points: Floats) -> Floats:
            return mixture.log_density(self._frame.whitened(points))

        return wrapped_log_density(on_line, differences, self._frame.centre, self._std, self._periods)


def joint_significance(
    first: Side, second: Side, periods: Floats, rng: np.random.Generator, enough: float = math.inf
) -> Significance:
    """The number of sigma over all the axes. Below `enough` sigma, no work is spent on making it precise."""
    if math.isfinite(enough):
        ours, theirs = (side._replace(draws=side.draws.thinned(_ROUGH_ROWS, rng)) for side in (first, second))
        rough = _significance(ours, theirs, periods, rng, is_rough=True)
        if not rough.is_lower_limit and rough.sigma < enough:
            return rough
    return _significance(first, second, periods, rng, is_rough=False)


def _significance(
    first: Side, second: Side, periods: Floats, rng: np.random.Generator, is_rough: bool
) -> Significance:
    difference = _Difference(first, second, periods, rng, is_rough)
    groups = difference.pairs(_FIRST_PAIRS)
    tail = max(_tails(groups).mean(), 1 / _MAX_PAIRS)
    wanted = min(
        _PAIRS_IN_TAIL / len(groups) / tail, _MAX_WORK / difference.components / len(periods), _MAX_PAIRS
    )
    if wanted > 2 * _FIRST_PAIRS and not is_rough:
        groups = difference.pairs(int(wanted))
    pairs = _Pairs(*map(np.concatenate, zip(*groups, strict=True)))
    inflation = max(first.draws.inflation, second.draws.inflation)
    count = int(np.count_nonzero(pairs.scores < 0))
    tails, errors = _growing_tails(pairs, max(count, _PAIRS_FOR_LIMIT), inflation)
    if not count or not is_within_reach(tails[count - 1], errors[count - 1]):
        return lower_limit(tails, errors, count / len(pairs.scores))
    found = measured(float(tails[count - 1]), float(errors[count - 1]))
    sizes = np.array([first.draws.size, second.draws.size])
    of_contour = max(_error_between_halves(groups), least_error(found.sigma, difference.shares, sizes))
    return found._replace(error=math.hypot(found.error, of_contour))


def _tails(groups: list[_Pairs]) -> Floats:
    return np.array([np.mean(group.scores < 0) for group in groups])


def _growing_tails(pairs: _Pairs, most: int, inflation: float) -> tuple[Floats, Floats]:
    """The share of the 1, 2, ... `most` pairs of least density, and its error."""
    total = len(pairs.scores)
    most = min(most, total)
    lowest = np.argpartition(pairs.scores, most - 1)[:most]
    order = lowest[np.argsort(pairs.scores[lowest], kind="stable")]
    replicates = np.empty((BLOCKS, most))
    for block in range(BLOCKS):
        remains = (pairs.first_blocks != block) & (pairs.second_blocks != block)
        replicates[block] = np.cumsum(remains[order]) / max(np.count_nonzero(remains), 1)
    return np.arange(1, most + 1) / total, jackknife_error(replicates, inflation)


def _error_between_halves(groups: list[_Pairs]) -> float:
    """Half of what changing either posterior's half does to the number of sigma."""
    floor = 0.5 / len(groups[0].scores)
    table = np.array([sigma_of_log_p(math.log(max(tail, floor))) for tail in _tails(groups)]).reshape(2, 2)
    return math.hypot(np.ptp(table.mean(axis=0)), np.ptp(table.mean(axis=1))) / 2
