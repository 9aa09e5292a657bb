"""The views of x that the networks read."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.networks.network import with_ones
from posterior_skills.approximation.networks.regression import ridge
from posterior_skills.approximation.scaling import Scaling, fit_scaling, varying_columns
from posterior_skills.approximation.screening import are_repeats, informative_columns

View: TypeAlias = Literal["columns", "summaries", "estimates", "bins"]
NARROWEST_BIN = 2e-3  # In standard deviations: it bounds the likelihood of a value that repeats exactly.
OPEN_EDGE = 300.0
ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Features:
    """How x is presented.

    Attributes
    ----------
    scaling
        Of the informative columns.
    summary
        A linear map from the scaled columns, their `row_statistics` and a one. Its first rows estimate theta
        by least squares; any others pass on the statistics, standardised.
    dimension
        That of theta.
    repeats
        Whether the columns look like repeated trials of one experiment.
    """

    scaling: Scaling
    summary: Floats
    dimension: int
    repeats: bool

    def view(self, view: View, x: Floats) -> Floats:
        """Rows of x (n, dx) as (features, n), or as the edges of bins (2, m, n)."""
        if len(x) > ROWS_AT_ONCE:
            starts = range(0, len(x), ROWS_AT_ONCE)
            return np.concatenate([self.view(view, x[start : start + ROWS_AT_ONCE]) for start in starts], -1)
        if view == "bins":
            return _bins(self.scaling, x[:, self.scaling.kept])
        columns = self.scaling(x)
        if view == "columns":
            return columns
        summary = self.summary if view == "summaries" else self.summary[: self.dimension]
        return summary @ with_ones(np.concatenate([columns, row_statistics(columns)]))


def _bins(scaling: Scaling, values: Floats) -> Floats:
    """The interval that each value stands for. On a grid, the first and last are open."""
    low, high = scaling.scaled(values - scaling.step / 2), scaling.scaled(values + scaling.step / 2)
    padding = np.maximum(NARROWEST_BIN - (high - low), 0) / 2
    low, high = low - padding, high + padding
    low[((scaling.step > 0) & (values <= scaling.least)).T] = -OPEN_EDGE
    high[((scaling.step > 0) & (values >= scaling.most)).T] = OPEN_EDGE
    return np.stack([low, high])


def row_statistics(columns: Floats) -> Floats:
    """What a line cannot see in a sample or a series: order statistics, spread and autocorrelation."""
    count, ordered = len(columns), np.sort(columns, axis=0)
    if count > 12:
        groups = np.array_split(ordered[1:-1], 10)
        ordered = np.stack([ordered[0], *(group.mean(axis=0) for group in groups), ordered[-1]])
    centred = columns - columns.mean(axis=0)
    variance = (centred**2).mean(axis=0) + 1e-4
    lags = [(centred[lag:] * centred[:-lag]).mean(axis=0) / variance for lag in range(1, min(count // 2, 4))]
    return np.vstack([ordered, np.log(variance), *lags])


def _fit_summary(theta: Floats, columns: Floats) -> Floats:
    """Use the row statistics only if they improve on the columns in predicting some parameter."""
    statistics = row_statistics(columns)
    line, residuals = ridge(columns, theta)
    centre, spread = statistics.mean(axis=1, keepdims=True), statistics.std(axis=1, keepdims=True) + 1e-3
    standardise = np.hstack(
        [np.zeros((len(spread), len(columns))), np.diag(1 / spread[:, 0]), -centre / spread]
    )
    correction, rest = ridge((statistics - centre) / spread, residuals)
    line = np.hstack([line[:, :-1], np.zeros((len(theta), len(spread))), line[:, -1:]])
    unexplained = residuals.var(axis=1) / theta.var(axis=1)
    if len(columns) < 3 or (
        unexplained.max() < 0.9 and (rest.var(axis=1) / residuals.var(axis=1)).min() > 0.95
    ):
        return np.asarray(line / ((theta - residuals).std(axis=1, keepdims=True) + 0.05), np.float32)
    line += correction[:, :-1] @ standardise
    return np.vstack([line / ((theta - rest).std(axis=1, keepdims=True) + 0.05), standardise]).astype(
        np.float32
    )


def fit_features(theta: Floats, x: Floats) -> Features:
    """Fit to training rows: standardised theta (d, n) and raw x (n, dx), not all constant."""
    varying = varying_columns(x)
    kept = varying[informative_columns(theta, x[:, varying].T)]
    repeats = are_repeats(theta, x[:, kept].T)
    scaling = fit_scaling(x, kept, alike=repeats)
    return Features(scaling, _fit_summary(theta, scaling(x)), len(theta), repeats)
