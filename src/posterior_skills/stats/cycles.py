"""Periodic profiles: fitting them, finding a period, and following a phase. `values` are (steps, columns)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers

MIN_CYCLES = 2
"""A period must come round this often before it can be told from a change of level."""

_HARMONIC_COUNTS = (1, 2, 3, 5, 8, 12, 20, 32, 48, 84)  # 84 resolves each hour of a week.
_MAX_FOLDS = 5
_MIN_STEPS_PER_COEFFICIENT = 2
_MAX_UNEXPLAINED = 0.9  # A profile must predict a tenth of the variance of cycles that it has not seen.
_RIDGE = 1e-6  # Relative. It settles the coefficients of phases that no step has.
_TINY = 1e-300
_MIN_PERIOD = 3  # Steps. Faster alternation averages out in any window.
_SEARCH_HARMONICS, _SEARCH_POINTS, _SEARCH_ROUNDS = 5, 17, 3
_PHASES = 256
_STEPS_PER_PASS = 2000  # Bounds the memory of `tracked_phases`.


class ProfileFit(NamedTuple):
    """A fitted profile.

    Attributes
    ----------
    coefficients
        For `harmonic_basis`, of shape (1 + 2 × harmonics, columns). A column without the cycle has 0.
    residuals
        What is left of each value under a fit to other cycles, scaled to the error of later values.
    """

    coefficients: Floats
    residuals: Floats

    @property
    def is_cyclic(self) -> Booleans:
        """Which columns have the cycle."""
        return np.asarray(self.coefficients.any(axis=0))


def harmonic_basis(phases: Floats, harmonics: int) -> Floats:
    """1, and then the cosine and sine of each harmonic, at phases that are counted in cycles."""
    turn = np.exp(2j * np.pi * (phases % 1))
    waves = np.cumprod(np.broadcast_to(turn[:, None], (len(phases), harmonics)), axis=1)
    return np.column_stack([np.ones(len(phases)), np.ascontiguousarray(waves).view(float)])


def profile_at(phases: Floats, coefficients: Floats) -> Floats:
    """The profiles' values, of shape (phases, columns)."""
    return harmonic_basis(phases, len(coefficients) // 2) @ coefficients


def fit_profile(phases: Floats, values: Floats, max_harmonics: int) -> ProfileFit:
    """Fit each column in which BIC finds a cycle, and keep the profiles that also predict other cycles.

    AIC chooses the number of harmonics, since a sharp edge that is left over costs more than some noise.
    The likelihood is that of autoregressive errors, so that slow wandering is not taken for a cycle.
    `phases` count cycles without wrapping round, and `values` are centred and have no gaps.
    """
    most = min(max_harmonics, (len(values) // _MIN_STEPS_PER_COEFFICIENT - 1) // 2)
    counts = sorted({min(count, most) for count in _HARMONIC_COUNTS} - {0})
    basis = harmonic_basis(phases, max(counts, default=0))
    sizes = _preferred_sizes(basis, values, [1 + 2 * count for count in counts])
    folds = np.array_split(np.argsort(phases), np.clip(int(np.ptp(phases)), MIN_CYCLES, _MAX_FOLDS))
    coefficients, residuals = np.zeros((max(sizes.max(), 1), values.shape[1])), values.copy()
    for size in np.unique(sizes[sizes > 0]).tolist():
        columns = np.flatnonzero(sizes == size)
        errors = _out_of_fold_errors(basis[:, :size], values[:, columns], folds)
        predicts = (errors**2).mean(axis=0) < _MAX_UNEXPLAINED * values[:, columns].var(axis=0)
        columns = columns[predicts]
        coefficients[:size, columns] = _least_squares(basis[:, :size], values[:, columns])
        residuals[:, columns] = errors[:, predicts]
    return ProfileFit(coefficients, residuals)


def _preferred_sizes(basis: Floats, values: Floats, sizes: list[int]) -> Integers:
    count, counts = len(values), np.array([0, *sizes])
    deviances = [count * _log_innovation_variance(values)]
    for size in sizes:
        residuals = values - basis[:, :size] @ _least_squares(basis[:, :size], values)
        deviances.append(count * _log_innovation_variance(residuals))
    by_bic, by_aic = (np.argmin(deviances + cost * counts[:, None], axis=0) for cost in (np.log(count), 2))
    return np.where(by_bic > 0, counts[by_aic], 0)


def _log_innovation_variance(residuals: Floats) -> Floats:
    earlier, later = residuals[:-1], residuals[1:]
    slope = (earlier * later).sum(axis=0) / np.maximum((earlier * earlier).sum(axis=0), _TINY)
    return np.asarray(np.log(np.maximum(((later - slope * earlier) ** 2).mean(axis=0), _TINY)))


def _least_squares(basis: Floats, values: Floats) -> Floats:
    gram = basis.T @ basis + _RIDGE * len(basis) * np.eye(basis.shape[1])
    return np.asarray(np.linalg.solve(gram, basis.T @ values))


def _out_of_fold_errors(basis: Floats, values: Floats, folds: Sequence[Integers]) -> Floats:
    errors = np.empty_like(values)
    for rows in folds:
        others = _least_squares(np.delete(basis, rows, axis=0), np.delete(values, rows, axis=0))
        errors[rows] = values[rows] - basis[rows] @ others
    # With p coefficients from n steps, a prediction's variance is 1 + p/n times the noise's.
    leverage = basis.shape[1] / len(basis)
    return np.asarray(errors * np.sqrt((1 + leverage) / (1 + leverage * len(folds) / (len(folds) - 1))))


def likeliest_period(values: Floats) -> float:
    """In steps: the highest peak of any column's periodogram, as a share of its variance, refined."""
    count = len(values)
    power = np.abs(np.fft.rfft(values, axis=0)) ** 2
    shares = (power / np.maximum(power.sum(axis=0), _TINY))[MIN_CYCLES : count // _MIN_PERIOD + 1]
    peak, column = np.unravel_index(shares.argmax(), shares.shape)
    cycles, reach = float(MIN_CYCLES + peak), 1.0
    harmonics = int(np.clip(count / cycles // 2 - 1, 1, _SEARCH_HARMONICS))

    def unexplained(cycles: float) -> float:
        basis = harmonic_basis(np.arange(count) * cycles / count, harmonics)
        return float((values[:, column] - basis @ _least_squares(basis, values[:, column])).var())

    for _ in range(_SEARCH_ROUNDS):
        candidates = np.maximum(cycles + np.linspace(-reach, reach, _SEARCH_POINTS), MIN_CYCLES)
        cycles = min(candidates.tolist(), key=unexplained)
        reach *= 2 / (_SEARCH_POINTS - 1)
    return count / cycles


def tracked_phases(values: Floats, nominal: Floats, coefficients: Floats, block: int, memory: int) -> Floats:
    """Correct nominal phases, block by block, by the offset that best fits the latest `memory` blocks.

    `values` fill whole blocks, and may have gaps. They and the profiles are in units of the noise.
    """
    table = profile_at(np.arange(_PHASES) / _PHASES, coefficients)
    shifts = np.round(nominal * _PHASES).astype(int) % _PHASES
    step = _STEPS_PER_PASS // block * block
    by_block = []
    for start in range(0, len(values), step):
        part = values[start : start + step]
        misfit = ~np.isnan(part) @ (table * table).T - 2 * np.nan_to_num(part) @ table.T
        twice_round = np.lib.stride_tricks.sliding_window_view(np.hstack([misfit, misfit]), _PHASES, axis=1)
        by_offset = twice_round[np.arange(len(part)), shifts[start : start + step]]
        by_block.append(by_offset.reshape(-1, block, _PHASES).sum(axis=1))
    totals = np.vstack(by_block).cumsum(axis=0)
    totals[memory:] = totals[memory:] - totals[:-memory]
    return np.asarray(nominal + np.repeat(_circular_minima(totals) / _PHASES, block))


def _circular_minima(rows: Floats) -> Floats:
    """Where each row is least, between its entries: the vertex of a parabola through the lowest three."""
    best = rows.argmin(axis=1)
    left, middle, right = (rows[np.arange(len(rows)), (best + side) % rows.shape[1]] for side in (-1, 0, 1))
    return np.asarray(best + (left - right) / np.maximum(2 * (left + right - 2 * middle), _TINY))
