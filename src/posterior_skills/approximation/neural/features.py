"""The encodings of x that the networks read."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.neural.network import with_ones
from posterior_skills.approximation.neural.regression import ridge
from posterior_skills.approximation.neural.scaling import Scaling, fit_scaling, varying_columns
from posterior_skills.approximation.neural.screening import are_repeated_trials, informative_columns

MIN_BIN_WIDTH = 2e-3  # In standard deviations: it bounds the likelihood of a value that repeats exactly.
OPEN_EDGE = 300.0  # In standard deviations: as good as infinite.
ROWS_AT_ONCE = 20_000
SERIES_LENGTHS = range(5, 129)
SERIES_TRANSIENT = 8  # The steps for which a series may still remember its start.
ORDER_GROUPS = 10  # Between the extremes, the sorted values are averaged in so many groups.
MAX_LAG = 3
MIN_COLUMNS_FOR_STATISTICS = 3
# The summary statistics are used if the columns leave this share of some parameter's variance unexplained,
POOR_LINEAR_FIT = 0.9
# or if they cut some parameter's residual variance to this share.
USEFUL_REDUCTION = 0.95
MIN_ROW_VARIANCE = 1e-4  # Of one simulation's scaled columns, which may all be equal.
MIN_STATISTIC_SPREAD = 1e-3  # A statistic may be the same in all simulations.
MIN_ESTIMATE_SPREAD = 0.05  # Keeps an estimate that carries no information from being scaled up.


class Encoding(StrEnum):
    """A form of x, with m kept columns and n simulations. The values are stored in ``model.json``."""

    COLUMNS = "columns"  # The scaled columns, (m, n).
    ESTIMATES = "estimates"  # Least-squares estimates of theta, (d, n).
    SUMMARIES = "summaries"  # Those estimates, and the summary statistics if they help.
    BINS = "bins"  # The lower and upper edge of each value's bin, (2, m, n).
    SERIES = "steps"  # The arrays of `SeriesSteps`, stacked: (6, m, n).


class SeriesSteps(NamedTuple):
    """Each step of a series as a target, and the context from which it is predicted."""

    low_edge: Floats
    high_edge: Floats
    previous: Floats
    before_previous: Floats
    position: Floats
    nearness_to_start: Floats


@dataclass(frozen=True)
class Features:
    """How x is presented.

    Attributes
    ----------
    scaling
        Of the informative columns.
    summary_map
        A linear map from the scaled columns, their `summary_statistics` and a one. Its first rows estimate
        theta by least squares; any others pass on the statistics, standardised.
    dimension
        That of theta.
    repeated_trials
        Whether the columns look like repeated trials of one experiment.
    series_scaling
        One scaling for all columns, if they could be the steps of a series.
    """

    scaling: Scaling
    summary_map: Floats
    dimension: int
    repeated_trials: bool
    series_scaling: Scaling | None

    @property
    def uses_statistics(self) -> bool:
        """Whether the summary statistics say more about theta than a linear map of the columns does."""
        return len(self.summary_map) > self.dimension

    def encode(self, encoding: Encoding, x: Floats) -> Floats:
        """Rows of x (n, dx) in this encoding, with the simulations along the last axis."""
        if len(x) > ROWS_AT_ONCE:
            blocks = [
                self.encode(encoding, x[row : row + ROWS_AT_ONCE]) for row in range(0, len(x), ROWS_AT_ONCE)
            ]
            return np.concatenate(blocks, axis=-1)
        if encoding is Encoding.BINS:
            return _bin_edges(self.scaling, x)
        if encoding is Encoding.SERIES:
            return np.stack(_series_steps(self.series_scaling or self.scaling, x), dtype=np.float32)
        columns = self.scaling(x)
        if encoding is Encoding.COLUMNS:
            return columns
        summary_map = (
            self.summary_map if encoding is Encoding.SUMMARIES else self.summary_map[: self.dimension]
        )
        return summary_map @ with_ones(np.concatenate([columns, summary_statistics(columns)]))


def fit_features(points: Floats, x: Floats) -> Features:
    """Fit to training pairs: standardised theta (d, n) and raw x (n, dx), not all constant."""
    varying = varying_columns(x)
    kept = varying[informative_columns(points, x[:, varying].T)]
    repeated_trials = are_repeated_trials(points, x[:, kept].T)
    scaling = fit_scaling(x, kept, shared=repeated_trials)
    summary_map = _fit_summary_map(points, scaling(x))
    # Only where the summary statistics help is there a sign that the columns are of one kind.
    may_be_series = len(summary_map) > len(points) and len(kept) in SERIES_LENGTHS
    series_scaling = fit_scaling(x, kept, shared=True) if may_be_series else None
    return Features(scaling, summary_map, len(points), repeated_trials, series_scaling)


def _bin_edges(scaling: Scaling, x: Floats) -> Floats:
    """The interval that each value stands for. On a grid, the first and last are open."""
    values, half_step, on_grid = x[:, scaling.kept], scaling.grid_step / 2, scaling.grid_step > 0
    low, high = scaling.scale_kept(values - half_step), scaling.scale_kept(values + half_step)
    padding = np.maximum(MIN_BIN_WIDTH - (high - low), 0) / 2
    low, high = low - padding, high + padding
    low[(on_grid & (values <= scaling.minimum)).T] = -OPEN_EDGE
    high[(on_grid & (values >= scaling.maximum)).T] = OPEN_EDGE
    return np.stack([low, high])


def _series_steps(scaling: Scaling, x: Floats) -> SeriesSteps:
    columns = scaling(x)
    low_edge, high_edge = _bin_edges(scaling, x)
    previous, before_previous = np.zeros_like(columns), np.zeros_like(columns)
    previous[1:], before_previous[2:] = columns[:-1], columns[:-2]
    index = np.arange(len(columns))[:, None]
    position = 3 * index / (len(columns) - 1) - 1.5  # About unit spread, like every input.
    # A spike that dies away, by which a network can treat the first steps apart.
    nearness = np.where(index < SERIES_TRANSIENT, 2 / (1 + index) ** 2, 0)
    position, nearness = np.broadcast_to(position, columns.shape), np.broadcast_to(nearness, columns.shape)
    return SeriesSteps(low_edge, high_edge, previous, before_previous, position, nearness)


def summary_statistics(columns: Floats) -> Floats:
    """What a linear map cannot see in a sample or a series: order statistics, spread and autocorrelation."""
    length, ordered = len(columns), np.sort(columns, axis=0)
    if length > ORDER_GROUPS + 2:
        group_means = [group.mean(axis=0) for group in np.array_split(ordered[1:-1], ORDER_GROUPS)]
        ordered = np.stack([ordered[0], *group_means, ordered[-1]])
    centred = columns - columns.mean(axis=0)
    variance = (centred**2).mean(axis=0) + MIN_ROW_VARIANCE
    lags = range(1, min(length // 2, MAX_LAG + 1))
    autocorrelations = [(centred[lag:] * centred[:-lag]).mean(axis=0) / variance for lag in lags]
    # Products of neighbours, bounded and not centred, show memory in a series' level and in its spread.
    bounded = columns / np.sqrt(1 + columns**2)
    magnitude = np.abs(bounded)
    neighbour_products = [(part[1:] * part[:-1]).sum(axis=0) / length for part in (bounded, magnitude)]
    return np.vstack(
        [ordered, np.log(variance), magnitude.mean(axis=0), *autocorrelations, *neighbour_products]
    )


def _fit_summary_map(points: Floats, columns: Floats) -> Floats:
    """Regress theta on the columns, and what that leaves on the summary statistics, if those help."""
    statistics = summary_statistics(columns)
    mean = statistics.mean(axis=1, keepdims=True)
    spread = statistics.std(axis=1, keepdims=True) + MIN_STATISTIC_SPREAD
    on_columns = ridge(columns, points)
    on_statistics = ridge((statistics - mean) / spread, on_columns.residuals)

    # Both maps act on the columns, the statistics and a one.
    slopes, intercepts = on_columns.coefficients[:, :-1], on_columns.coefficients[:, -1:]
    estimates = np.hstack([slopes, np.zeros((len(points), len(statistics))), intercepts])
    standardised = np.hstack(
        [np.zeros((len(statistics), len(columns))), np.diag(1 / spread[:, 0]), -mean / spread]
    )

    def of_unit_spread(estimates: Floats, residuals: Floats) -> Floats:
        scaled: Floats = estimates / ((points - residuals).std(axis=1, keepdims=True) + MIN_ESTIMATE_SPREAD)
        return scaled

    left_by_columns = on_columns.residuals.var(axis=1)
    columns_suffice = (left_by_columns / points.var(axis=1)).max() < POOR_LINEAR_FIT
    statistics_add_little = (on_statistics.residuals.var(axis=1) / left_by_columns).min() > USEFUL_REDUCTION
    if len(columns) < MIN_COLUMNS_FOR_STATISTICS or (columns_suffice and statistics_add_little):
        return of_unit_spread(estimates, on_columns.residuals).astype(np.float32)
    estimates += on_statistics.coefficients[:, :-1] @ standardised
    return np.vstack([of_unit_spread(estimates, on_statistics.residuals), standardised]).astype(np.float32)
