"""Choosing the groups of statistics that predict theta, by forward selection under a robust regression."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.neural.regression import (
    inlier_weights,
    robust_ridge,
    robust_spreads,
    single_input_residuals,
)

MIN_GAIN = 0.08  # Nats that a group must add.
MAX_STATISTICS, ROWS_PER_STATISTIC = 200, 8
MAX_ROUNDS, TRIED_PER_ROUND = 5, 2
MAX_SQUARED, SQUARES_WEIGHT = 12, 0.3
RIVAL_SPREAD = 0.75
RIDGE, JITTER = 1e-5, 1e-9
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
    return Standardisation(
        centre, statistics.std(axis=1, keepdims=True, dtype=float) + 1e-6 * (1 + np.abs(centre))
    )


class _Fit(NamedTuple):
    """A robust regression's mean negative log likelihood, its simulations' weights and targets' errors."""

    loss: float
    weights: Floats
    spreads: Floats


def select_groups(points: Floats, groups: Mapping[str, Floats]) -> list[str]:
    """The names of the groups (m, n) worth their width, for standardised theta (d, n). There is at least one.

    In each round weighted least squares ranks the groups, and a robust fit decides among the first few.
    """
    waiting = {name: fit_standardisation(group)(group) for name, group in groups.items()}
    room = min(MAX_STATISTICS, points.shape[1] // ROWS_PER_STATISTIC)
    # Squares show a statistic that tells how far theta is from its centre, but not to which side.
    targets = np.vstack([points, points[:MAX_SQUARED] ** 2])
    chosen: dict[str, Floats] = {}
    # Least squares underrates a statistic that is nearly exact but now and then wholly wrong.
    singles = {name: robust_spreads(single_input_residuals(group, points)) for name, group in waiting.items()}
    best = _judged(targets - targets.mean(axis=1, keepdims=True), len(points))._replace(
        weights=np.ones(points.shape[1])
    )
    for _ in range(MAX_ROUNDS):
        used = sum(map(len, chosen.values()))
        waiting = {name: group for name, group in waiting.items() if not chosen or used + len(group) <= room}
        gains = _gains(targets, len(points), list(chosen.values()), waiting, best.weights)
        for name in gains if chosen else ():
            gains[name] = max(gains[name], np.log(best.spreads[: len(points)] / singles[name]).max())
        ranked = sorted(gains, key=gains.__getitem__, reverse=True)[:TRIED_PER_ROUND]
        fits = {
            name: _judged(
                robust_ridge(np.vstack([*chosen.values(), waiting[name]]), targets).residuals, len(points)
            )
            for name in ranked
            if not chosen or gains[name] > MIN_GAIN / 2
        }
        if not fits:
            break
        winner = min(fits, key=lambda name: fits[name].loss)
        useless = [name for name, fit in fits.items() if chosen and fit.loss > best.loss - MIN_GAIN]
        if winner not in useless:
            best, chosen[winner] = fits[winner], waiting.pop(winner)
        waiting = {name: group for name, group in waiting.items() if name not in useless}
    return list(chosen)


def promising_groups(points: Floats, chosen: list[Floats], glimpsed: Mapping[str, Floats]) -> list[str]:
    """Those groups, known for a few simulations only, in which one statistic rivals all the chosen ones."""
    inputs = np.vstack([fit_standardisation(group)(group) for group in chosen])
    spreads = RIVAL_SPREAD * robust_spreads(robust_ridge(inputs, points).residuals)
    return [
        name
        for name, group in glimpsed.items()
        if (robust_spreads(single_input_residuals(group, points[:, : group.shape[1]])) < spreads).any()
    ]


def _log_spreads(covariance: Floats, dimension: int) -> float:
    """Half the log determinant for theta, and a share of the same for its squares given theta."""
    log_spreads = np.log(np.linalg.cholesky(covariance + JITTER * np.eye(len(covariance))).diagonal())
    return float(log_spreads[:dimension].sum() + SQUARES_WEIGHT * log_spreads[dimension:].sum())


def _judged(residuals: Floats, dimension: int) -> _Fit:
    weights = inlier_weights(residuals)
    covariance = (residuals * weights) @ residuals.T / len(weights) + JITTER * np.eye(len(residuals))
    whitened = np.linalg.solve(np.linalg.cholesky(covariance), residuals)
    # A mean of square roots, which a few gross errors sway little.
    typical = np.sqrt(np.abs(whitened)).mean(axis=1) ** 2 + JITTER
    return _Fit(
        _log_spreads(covariance, dimension) + _log_spreads(np.diag(typical**2), dimension),
        weights,
        robust_spreads(residuals),
    )


def _gains(
    targets: Floats, dimension: int, chosen: list[Floats], waiting: Mapping[str, Floats], weights: Floats
) -> dict[str, float]:
    """The nats that each waiting group would gain in weighted least squares, less its overfitting."""
    count, roots = len(weights), np.sqrt(weights).astype(np.float32)
    known = np.vstack([np.ones((1, count), np.float32), *chosen]) * roots
    inverse = np.linalg.inv((known @ known.T).astype(float) / count + RIDGE * np.eye(len(known)))

    def unexplained(variables: Floats) -> Floats:
        variables = variables * roots
        left: Floats = variables - (variables @ known.T / count @ inverse).astype(np.float32) @ known
        return left.astype(float)

    residuals = unexplained(targets)
    covariance, gains = residuals @ residuals.T / count, {}
    for name, group in waiting.items():
        inputs = unexplained(group)
        cross = inputs @ residuals.T / count
        explained = cross.T @ np.linalg.solve(inputs @ inputs.T / count + RIDGE * np.eye(len(inputs)), cross)
        left = (
            (covariance - explained) * (count + len(group)) / max(count - len(group), 1)
        )  # Akaike's correction.
        gains[name] = _log_spreads(covariance, dimension) - _log_spreads(left, dimension)
    return gains
