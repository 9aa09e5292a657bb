"""Choosing the groups of statistics that predict theta, by forward selection under a robust regression."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.neural.regression import ridge, robust_ridge

MIN_GAIN = 0.04  # Nats that a group must add, summed over the parameters.
MAX_STATISTICS, ROWS_PER_STATISTIC = 200, 8
MAX_TRIED = 9
MAX_SCORE = 8.0  # Standard deviations. A statistic is clipped there.


class Standardisation(NamedTuple):
    """The centre and spread of each statistic, (m, 1)."""

    centre: Floats
    spread: Floats

    def __call__(self, statistics: Floats) -> Floats:
        """Standardise statistics (m, n)."""
        return ((statistics - self.centre) / self.spread).clip(-MAX_SCORE, MAX_SCORE).astype(np.float32)


def fit_standardisation(statistics: Floats) -> Standardisation:
    """Fit to statistics (m, n), some of which may be constant."""
    centre = statistics.mean(axis=1, keepdims=True, dtype=float)
    return Standardisation(centre, statistics.std(axis=1, keepdims=True, dtype=float) + 1e-6 * (1 + np.abs(centre)))


def select_groups(points: Floats, groups: Mapping[str, Floats]) -> list[str]:
    """The names of the groups (m, n) worth their width, for standardised theta (d, n). There is at least one."""
    groups = {name: fit_standardisation(group)(group) for name, group in groups.items()}
    room = min(MAX_STATISTICS, points.shape[1] // ROWS_PER_STATISTIC)
    # Squares show a statistic that tells how far theta is from its centre, but not to which side.
    targets = np.vstack([points, points**2])
    alone = {name: _losses(ridge(group, targets).residuals) for name, group in groups.items()}
    baseline = _losses(targets - targets.mean(axis=1, keepdims=True))
    best, chosen = baseline, list[str]()
    waiting = [name for name in groups if _gain(baseline, alone[name]) > MIN_GAIN]
    for _ in range(MAX_TRIED):
        if not waiting:
            break
        # Next is the group that promises most for its width where those chosen do worst.
        name = max(waiting, key=lambda name: _promise(best, baseline, alone[name], len(groups[name])))
        waiting.remove(name)
        inputs = np.vstack([groups[member] for member in [*chosen, name]])
        if chosen and len(inputs) > room:
            continue
        losses = _losses(robust_ridge(inputs, targets).residuals)
        if not chosen or _gain(best, losses) > MIN_GAIN:
            best, chosen = losses, [*chosen, name]
    return chosen or [min(groups, key=lambda name: alone[name].sum())]


def _losses(residuals: Floats) -> Floats:
    """The log of each target's typical error: a mean of square roots, which a few gross errors sway little."""
    losses: Floats = 2 * np.log(np.sqrt(np.abs(residuals)).mean(axis=1) + 1e-6)
    return losses


def _gain(before: Floats, after: Floats) -> float:
    """For each parameter, the mean gain in it and in its square."""
    return float((before - after).sum() / 2)


def _promise(best: Floats, baseline: Floats, alone: Floats, width: int) -> float:
    return _gain(best, np.minimum(best, alone)) + 0.2 * _gain(baseline, alone) - width / 1000
