"""Least-squares estimates of theta from the scaled columns and a few statistics of them."""

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.neural.regression import ridge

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


def fit_summary_map(points: Floats, columns: Floats) -> Floats:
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
