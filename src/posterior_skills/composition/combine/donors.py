"""For each new point, a draw near it whose other values it can take. Points are (d, n), and whitened.

Nearer donors are fewer. Nearer ones are used only if they give another result, beyond chance (Lepski 1991).
"""

from __future__ import annotations  # Naming np.random in a signature would import it.

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.composition.shared.draws import moments, some_rows
from posterior_skills.stats.logspace import softmax
from posterior_skills.stats.resampling import resampled_rows
from posterior_skills.stats.weights import kish_size

_SIZES = (2000, 500, 120, 30)  # Effective donors: plenty, and just enough for ok, doubtful and unreliable.
_ENOUGH_SHARE = 0.7  # Of all the effective draws that there are, which will do if that is fewer.
_CANDIDATES = (1, 2, 4, 8, 16, 32, 64)  # A donor is the nearest of so many draws.
_MAX_COMPARISONS, _MIN_CANDIDATES = 1_000_000, 8  # They limit the work on the first of the sizes.
_POOL_FACTOR = 2  # A window holds so many times the donors wanted, and so many times the points' variance.
_NARROWEST_WINDOW = 1e-8  # Of the draws' variance. It would take ten million draws to fill.
_TESTED_POINTS = 2000
_NEGLIGIBLE = 0.03  # Standard deviations.
_ROUNDING, _TINY = 1e-12, np.finfo(float).tiny


class Donors(NamedTuple):
    """A row of the draws for each point, the effective number of different ones, and the weights used."""

    rows: Integers
    size: float
    window: Floats


class _Outcome(NamedTuple):
    """The mean and the standard deviation of three figures for each axis.

    They are its value, its distance from a centre, and a bounded form of that, which heavy tails do not blur.
    """

    mean: Floats
    std: Floats
    size: float

    @classmethod
    def of(cls, values: Floats, weights: Floats, size: float, centre: Floats, scale: Floats) -> _Outcome:
        distances = np.abs(values - centre[:, None])
        both = np.concatenate([values, distances, distances / (distances + scale[:, None])])
        mean = both @ weights
        return cls(mean, np.sqrt(np.square(both - mean[:, None]) @ weights), size)

    def differs_from(self, nearer: _Outcome) -> bool:
        # One standard error more than the largest of so many comparisons reaches by chance.
        errors = 1 + math.sqrt(2 * math.log(len(self.mean) * len(_SIZES)))
        size = min(nearer.size, _TESTED_POINTS)
        allowed = np.maximum(self.std, nearer.std) * (_NEGLIGIBLE + errors / math.sqrt(size))
        is_apart = np.abs(self.mean - nearer.mean) > allowed
        return bool((is_apart & ~np.isclose(self.mean, nearer.mean, rtol=_ROUNDING, atol=0)).any())


class DonorPool(NamedTuple):
    """The `known` draws, whose `shares` of the weight are worth `size` independent draws."""

    known: Floats
    shares: Floats
    size: float
    rng: np.random.Generator

    def donors(
        self, wanted: Floats, weights: Floats, values_from: Callable[[Donors, Floats], Floats]
    ) -> Donors:
        """The most that will do for weighted points. `values_from` tells what donors give some points."""
        many = self._nearest(self.shares, wanted, weights, _SIZES[0])
        rows, few_weights = some_rows(weights, _TESTED_POINTS, self.rng)
        few, windows = wanted[:, rows], self._windows(*moments(wanted, weights))
        trials = [many._replace(rows=many.rows[rows])]
        trials += [self._nearest(window, few, few_weights, enough) for enough, window in windows.items()]
        values = [np.nan_to_num(values_from(each, few), posinf=0, neginf=0) for each in trials]
        centre = values[-1] @ few_weights
        scale = np.abs(values[-1] - centre[:, None]) @ few_weights + _ROUNDING * np.abs(centre) + _TINY
        outcomes = [
            _Outcome.of(own, few_weights, trial.size, centre, scale)
            for own, trial in zip(values, trials, strict=True)
        ]
        level = 0
        while any(outcomes[level].differs_from(nearer) for nearer in outcomes[level + 1 :]):
            level += 1
        return self._nearest(windows[_SIZES[level]], wanted, weights, _SIZES[level]) if level else many

    def effective(self, counts: Floats) -> float:
        """What the rows are worth with these weights."""
        if math.isinf(self.size):
            return math.inf
        return self.size * min(kish_size(counts) / kish_size(self.shares), 1.0)

    def _windows(self, mean: Floats, cov: Floats) -> dict[int, Floats]:
        """The shares times ever narrower normals round the points, by the donors that each is to give.

        Weights that depend on the shared axes alone do not change how the others depend on those.
        """
        variances, directions = np.linalg.eigh(_POOL_FACTOR * cov)
        squares = np.square(directions.T @ (self.known - mean[:, None]))
        windows, window, margin = {}, self.shares, 1.0
        for enough in _SIZES[1:]:
            while margin > max(variances[0] / _POOL_FACTOR, _NARROWEST_WINDOW):
                narrower = self.shares * softmax(-(1 / (variances + margin)) @ squares / 2).shares
                if self.effective(narrower) < _POOL_FACTOR * enough:
                    break
                window, margin = narrower, margin / _POOL_FACTOR
            windows[enough] = window
            if margin <= variances[0] / _POOL_FACTOR and self.effective(window) > _CANDIDATES[-1] * enough:
                break  # The points are widely spread, and smaller sizes would give the same donors.
        return windows

    def _nearest(self, window: Floats, wanted: Floats, weights: Floats, enough: int) -> Donors:
        """The nearest of as many random rows as leave enough different donors."""
        count, least = len(weights), min(enough, _ENOUGH_SHARE * min(self.size, kish_size(weights)))
        nearest, distances = np.zeros(count, np.int64), np.full(count, np.inf)
        pool = resampled_rows(window, len(window), max(count, len(window)), self.rng)
        chosen = Donors(nearest, 0.0, window)
        for candidates in range(1, _CANDIDATES[-1] + 1):
            rows = pool[self.rng.integers(len(pool), size=count)] if candidates > 1 else pool[:count]
            new = np.square(self.known.take(rows, axis=1) - wanted).sum(axis=0)
            nearest, distances = np.where(new < distances, rows, nearest), np.minimum(new, distances)
            if candidates in _CANDIDATES:
                found = self.effective(np.bincount(nearest, weights).astype(float))
                if chosen.size and found < least:
                    break
                chosen = Donors(nearest, found, window)
                is_costly = candidates >= _MIN_CANDIDATES and 2 * candidates * count > _MAX_COMPARISONS
                if is_costly and enough == _SIZES[0]:
                    break
        return chosen
