"""The views of x that the networks read."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.networks.network import with_ones
from posterior_skills.approximation.networks.regression import ridge
from posterior_skills.approximation.scaling import Scaling, fit_scaling, varying_columns
from posterior_skills.approximation.screening import are_repeats, informative_columns

View: TypeAlias = Literal["columns", "summaries", "estimates", "bins", "steps"]
NARROWEST_BIN = 2e-3  # In standard deviations: it bounds the likelihood of a value that repeats exactly.
OPEN_EDGE = 300.0
ROWS_AT_ONCE = 20_000
SERIES_LENGTHS = range(5, 129)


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
    series
        One scaling for all columns, if they could be the steps of a series.
    """

    scaling: Scaling
    summary: Floats
    dimension: int
    repeats: bool
    series: Scaling | None

    def view(self, view: View, x: Floats) -> Floats:
        """Rows of x (n, dx) as (features, n), the edges of bins (2, m, n), or steps (6, m, n)."""
        if len(x) > ROWS_AT_ONCE:
            starts = range(0, len(x), ROWS_AT_ONCE)
            return np.concatenate([self.view(view, x[start : start + ROWS_AT_ONCE]) for start in starts], -1)
        if view == "bins":
            return _bins(self.scaling, x[:, self.scaling.kept])
        if view == "steps":
            return _steps(self.series or self.scaling, x)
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


def _steps(scaling: Scaling, x: Floats) -> Floats:
    """For each step, the edges of its bin and then its context: the two values before it, and its place."""
    columns, place = scaling(x), np.arange(len(scaling.kept))[:, None]
    steps = np.zeros((6, *columns.shape), np.float32)
    steps[:2], steps[2, 1:], steps[3, 2:] = _bins(scaling, x[:, scaling.kept]), columns[:-1], columns[:-2]
    steps[4], steps[5] = 3 * place / (len(place) - 1) - 1.5, 2 * (place < 8) / (1 + place) ** 2
    return steps


def row_statistics(columns: Floats) -> Floats:
    """What a line cannot see in a sample or a series: order statistics, spread and autocorrelation."""
    count, ordered = len(columns), np.sort(columns, axis=0)
    if count > 12:
        groups = np.array_split(ordered[1:-1], 10)
        ordered = np.stack([ordered[0], *(group.mean(axis=0) for group in groups), ordered[-1]])
    centred = columns - columns.mean(axis=0)
    variance = (centred**2).mean(axis=0) + 1e-4
    lags = [(centred[lag:] * centred[:-lag]).mean(axis=0) / variance for lag in range(1, min(count // 2, 4))]
    # Neighbours, tamed and not centred, show memory in a series' level and in its spread.
    tamed = columns / np.sqrt(1 + columns**2)
    size = np.abs(tamed)
    memory = [(part[1:] * part[:-1]).sum(axis=0) / count for part in (tamed, size)]
    return np.vstack([ordered, np.log(variance), size.mean(axis=0), *lags, *memory])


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
    summary = _fit_summary(theta, scaling(x))
    # Only where the row statistics help is there a sign that the columns are of one kind.
    series = len(summary) > len(theta) and len(kept) in SERIES_LENGTHS
    return Features(
        scaling, summary, len(theta), repeats, fit_scaling(x, kept, alike=True) if series else None
    )
