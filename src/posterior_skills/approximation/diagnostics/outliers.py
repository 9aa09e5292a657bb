"""Whether an observation resembles the simulations: by its nearest neighbours, and by its residuals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.emulator.likelihood import misfit_deviates
from posterior_skills.approximation.neural.estimator import NeuralEstimator
from posterior_skills.approximation.neural.scaling import Scaling

NEIGHBOUR_RANK = 3  # Isolation is the distance to the third nearest simulation.
REFERENCE_CELLS, MIN_REFERENCE_ROWS, MAX_REFERENCE_ROWS = 200_000, 300, 1500  # The part of x that is kept.
MAX_WHITENED_COLUMNS, MIN_ROWS_PER_WHITENED_COLUMN = 128, 5
WHITENING_RIDGE = 1e-4  # Columns may be exact functions of each other.
TIE_MARGIN = 1e-3  # Relative. Discrete outputs give equal distances, which rounding must not tell apart.
ZERO_DISTANCE = 1e-5  # float32 leaves a copy of the observation up to so far from it.
MIN_LARGEST_DISTANCE = 0.1  # Standard deviations. If every simulation has copies, all distances are zero.
MISFIT_DRAWS = 15
CONSTANT_TOLERANCE = 1e-6  # Relative; it allows for float32.


class Resemblance(NamedTuple):
    """How an observation compares with the simulations.

    Attributes
    ----------
    p_value
        The share of simulations that are at least as isolated, counting the observation itself.
    isolation
        Its distance from its neighbours, over the largest such distance of any simulation.
    out_of_range
        The columns in which it lies outside the simulated range by over half of that range.
    changed_constants
        The columns that were constant, and in which it differs.
    """

    p_value: float
    isolation: float
    out_of_range: list[int]
    changed_constants: list[int]


@dataclass(frozen=True)
class OutlierTest:
    """A sample of the simulations, and how isolated each of them is.

    Attributes
    ----------
    whitening
        Applied after the scaling, (m, m); empty if x is too wide for it.
    reference
        The sample, scaled and whitened, (m, n).
    distances
        From each of them to its neighbours, (n,).
    constant_columns, constant_values
        The columns of x that never varied, and their values.
    """

    scaling: Scaling
    whitening: Floats
    reference: Floats
    distances: Floats
    constant_columns: Integers
    constant_values: Floats

    def resemblance(self, observation: Floats) -> Resemblance:
        """Place one observation (dx,) among the simulations."""
        point = self.scaling(observation[None])
        low, high = self.scaling.scale_kept(np.stack([self.scaling.minimum, self.scaling.maximum])).T
        out_of_range = np.abs(point[:, 0] - (low + high) / 2) > high - low
        nearest = np.sort(self._distances(point[:, 0]))[:NEIGHBOUR_RANK]
        distance = max(nearest[-1] * (1 - TIE_MARGIN) - ZERO_DISTANCE, 0)
        observed = observation[self.constant_columns]
        unchanged = np.isclose(observed, self.constant_values, rtol=CONSTANT_TOLERANCE, atol=0)
        unchanged |= np.isnan(observed)
        return Resemblance(
            p_value=float((1 + (self.distances >= distance).sum()) / (1 + len(self.distances))),
            isolation=float(distance / max(self.distances.max(), MIN_LARGEST_DISTANCE)),
            out_of_range=self.scaling.kept[out_of_range].tolist(),
            changed_constants=self.constant_columns[~unchanged].tolist(),
        )

    def _distances(self, point: Floats) -> Floats:
        """To each simulation, with any gaps filled so as to be nearest to it."""
        gaps, point = np.isnan(point), np.nan_to_num(point)[:, None]
        if not self.whitening.size:
            offsets = self.reference - point
            offsets[gaps] = 0
        else:
            offsets = self.reference - self.whitening @ point
            if gaps.any():
                free = np.linalg.qr(self.whitening[:, gaps]).Q
                offsets -= free @ (free.T @ offsets)
        return np.asarray(np.linalg.norm(offsets, axis=0))


def fit_outlier_test(scaling: Scaling, x: Floats, order: Integers) -> OutlierTest:
    """Keep the first rows of x (n, dx) in the given order."""
    columns = len(scaling.kept)
    rows = order[: int(np.clip(REFERENCE_CELLS // max(columns, 1), MIN_REFERENCE_ROWS, MAX_REFERENCE_ROWS))]
    reference, whitening = np.nan_to_num(scaling(x[rows])).astype(float), np.empty((0, 0))
    if 0 < columns <= min(MAX_WHITENED_COLUMNS, len(rows) / MIN_ROWS_PER_WHITENED_COLUMN):
        whitening = np.linalg.inv(np.linalg.cholesky(np.cov(reference) + WHITENING_RIDGE * np.eye(columns)))
        reference = whitening @ reference
    constant = np.flatnonzero(x.min(axis=0) == x.max(axis=0))
    distances = _neighbour_distances(reference)
    return OutlierTest(scaling, whitening, reference.astype(np.float32), distances, constant, x[0, constant])


def _neighbour_distances(points: Floats) -> Floats:
    # |a − b|² = |a|² + |b|² − 2 a·b, whose first term does not affect the order within a row.
    norms = (points**2).sum(axis=0)
    partial_squares = points.T @ points * -2
    partial_squares += norms
    rank = min(NEIGHBOUR_RANK, points.shape[1] - 1)  # The point itself has rank zero.
    partial_squares.partition(rank, axis=1)
    distances: Floats = np.sqrt((partial_squares[:, rank] + norms).clip(0, None))
    return distances


class Misfit(NamedTuple):
    """An observation's residuals from the emulator, at its posterior's draws.

    Attributes
    ----------
    noise_ratio, deviate
        Their root mean square over the noise's, and the same as a normal deviate.
    worst_simulated
        The greatest deviate of any simulation at its true theta.
    """

    noise_ratio: float
    deviate: float
    worst_simulated: float


def measure_misfit(estimator: NeuralEstimator, observation: Floats, theta: Floats) -> Misfit | None:
    """A posterior predictive check of draws (n, d); None without an emulator or anything for it to read."""
    emulator, prior = estimator.emulator, estimator.proposal.base
    if emulator is None:
        return None
    outputs = emulator.project(estimator.features.with_gaps(observation[None]))
    if not outputs.counts[0]:
        return None
    mean_square = np.median(
        emulator.mean_squares(prior.snap(prior.to_points(theta[:MISFIT_DRAWS]))[None], outputs)
    )
    deviate = misfit_deviates(np.array([mean_square]), outputs.counts)[0]
    return Misfit(float(mean_square**0.5), float(deviate), float(emulator.worst_misfit))
