"""The encodings of x that the experts read."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.neural.bins import bin_edges, continuous_bins, series_steps
from posterior_skills.approximation.neural.gaps import (
    NO_GAPS,
    NO_PLACEHOLDERS,
    GapPatterns,
    Imputer,
    Placeholders,
    fit_gap_patterns,
    fit_imputer,
)
from posterior_skills.approximation.neural.layout import find_layout
from posterior_skills.approximation.neural.linear_summaries import fit_summary_map, summary_statistics
from posterior_skills.approximation.neural.network import with_ones
from posterior_skills.approximation.neural.scaling import Scaling, fit_scaling, varying_columns
from posterior_skills.approximation.neural.screening import are_repeated_trials, informative_columns
from posterior_skills.approximation.neural.summaries.groups import fit_grid
from posterior_skills.approximation.neural.summaries.histograms import Histogram, fit_histogram
from posterior_skills.approximation.neural.summaries.summariser import Summariser, fit_summariser

MAX_JOINT_COLUMNS = 24  # For a density with full covariances over x. A wider x is also summarised.
MAX_RAW_COLUMNS = 128  # A network that reads more is slow, and no better than the emulator and statistics.
MIN_SERIES_LENGTH = 5
SPARE_STATISTICS = 3  # Beyond one for each parameter, in a likelihood of statistics.
CELLS_AT_ONCE = 2_000_000
SCREENING_CELLS, SCALING_CELLS, MIN_SCALING_ROWS = 3_000_000, 1_500_000, 1000


class Encoding(StrEnum):
    """A form of x, with m kept columns and n simulations. The values are stored in ``model.json``."""

    COLUMNS = "columns"  # The scaled columns, with their gaps filled: (m, n).
    MASKED_COLUMNS = "masked_columns"  # Those, and which of them were gaps.
    ESTIMATES = "estimates"  # Least-squares estimates of theta, (d, n).
    SUMMARIES = "summaries"  # Those estimates, and a few statistics if they help.
    STATISTICS = "statistics"  # What the `Summariser` chose.
    LEADING_STATISTICS = "leading_statistics"  # The first of those.
    BINS = "bins"  # The lower and upper edge of each value's bin, (2, m, n).
    SERIES = "steps"  # The arrays of `SeriesSteps`, stacked: (6, m, n).
    SPECTRUM = "spectrum"  # Bins about the log power in each band of frequencies.
    HISTOGRAM = "histogram"  # The number of trials in each cell.
    GAP_CLASS = "gap_class"  # Indicators of the pattern of gaps.
    VALUES = "values"  # x itself, (dx, n).


STATISTICS = (Encoding.STATISTICS, Encoding.LEADING_STATISTICS)
_ON_GRID = (*STATISTICS, Encoding.SPECTRUM, Encoding.HISTOGRAM)


@dataclass(frozen=True)
class Features:
    """How x is presented.

    Attributes
    ----------
    scaling
        Of the informative columns.
    summary_map
        A linear map from the scaled columns, their `summary_statistics` and a one. Its first rows estimate
        theta by least squares; any others pass on the statistics, standardised. Empty for a very wide x.
    dimension
        That of theta.
    repeated_trials
        Whether the columns look like repeated trials of one experiment.
    series_scaling
        One scaling for all columns, if they could be the steps of a series.
    imputer
        Of the scaled columns. A model of version 1 has none.
    summariser, histogram
        For an x that is wide or has a shape, and for one that consists of trials.
    """

    scaling: Scaling
    summary_map: Floats
    dimension: int
    repeated_trials: bool
    series_scaling: Scaling | None
    placeholders: Placeholders = NO_PLACEHOLDERS
    gaps: GapPatterns = NO_GAPS
    imputer: Imputer | None = None
    summariser: Summariser | None = None
    histogram: Histogram | None = None

    @property
    def uses_statistics(self) -> bool:
        """Whether the summary statistics say more about theta than a linear map of the columns does."""
        return len(self.summary_map) > self.dimension

    @property
    def leading_statistics(self) -> int:
        """How many of the summariser's statistics a likelihood network scores."""
        if self.summariser is None:
            return 0
        return min(self.dimension + SPARE_STATISTICS, len(self.summariser.reduction.directions) // 2 + 1)

    def columns_read(self, encoding: Encoding) -> Integers:
        """The columns of x that an encoding rests on; none for `Encoding.VALUES`, whose reader chooses."""
        if encoding is Encoding.VALUES:
            return np.empty(0, int)
        if self.summariser is not None and encoding in _ON_GRID:
            return np.union1d(self.scaling.kept, self.summariser.grid.layout.index)
        if encoding in (Encoding.MASKED_COLUMNS, Encoding.GAP_CLASS):
            return np.union1d(self.scaling.kept, self.gaps.columns)
        return self.scaling.kept

    def with_gaps(self, x: Floats) -> Floats:
        """Rows of x (n, dx) with NaN for every placeholder and for any padding."""
        x = self.placeholders(x)
        return x if self.summariser is None else self.summariser.grid.layout.unpadded(x)

    def filled_columns(self, x: Floats) -> Floats:
        """The scaled columns (m, n) of rows whose gaps are NaN."""
        return self.scaling(x) if self.imputer is None else self.imputer(self.scaling(x))

    def encode(self, encoding: Encoding, x: Floats) -> Floats:
        """Rows of x (n, dx) in this encoding, with the simulations along the last axis."""
        size = max(CELLS_AT_ONCE // x.shape[1], 1)
        blocks = [
            self._encode(encoding, self.with_gaps(x[row : row + size])) for row in range(0, len(x), size)
        ]
        return blocks[0] if len(blocks) == 1 else np.concatenate(blocks, axis=-1)

    def encode_all(self, encodings: Collection[Encoding], x: Floats) -> dict[Encoding, Floats]:
        """Rows of x in each of these encodings. The statistics, which are costly, are computed once."""
        encoded = {each: self.encode(each, x) for each in set(encodings) - {Encoding.LEADING_STATISTICS}}
        if Encoding.LEADING_STATISTICS in encodings:
            if Encoding.STATISTICS not in encoded:
                encoded[Encoding.STATISTICS] = self.encode(Encoding.STATISTICS, x)
            encoded[Encoding.LEADING_STATISTICS] = encoded[Encoding.STATISTICS][: self.leading_statistics]
        return encoded

    def _encode(self, encoding: Encoding, x: Floats) -> Floats:
        match encoding:
            case Encoding.VALUES:
                return x.T
            case Encoding.COLUMNS:
                return self.filled_columns(x)
            case Encoding.MASKED_COLUMNS:
                return np.concatenate([self.filled_columns(x), self.gaps.indicators(x)])
            case Encoding.ESTIMATES | Encoding.SUMMARIES:
                rows = len(self.summary_map) if encoding is Encoding.SUMMARIES else self.dimension
                columns = self.filled_columns(x)
                return self.summary_map[:rows] @ with_ones(
                    np.concatenate([columns, summary_statistics(columns)])
                )
            case Encoding.BINS:
                return bin_edges(self.scaling, x)
            case Encoding.SERIES:
                return np.stack(series_steps(self.series_scaling or self.scaling, x), dtype=np.float32)
            case Encoding.GAP_CLASS:
                return self.gaps.classes(x)
            case Encoding.STATISTICS if self.summariser is not None:
                return self.summariser(x, self.filled_columns)
            case Encoding.LEADING_STATISTICS:
                return self._encode(Encoding.STATISTICS, x)[: self.leading_statistics]
            case Encoding.SPECTRUM if self.summariser is not None:
                return continuous_bins(self.summariser.grid.spectrum(x))
            case Encoding.HISTOGRAM if self.summariser is not None and self.histogram is not None:
                return self.histogram(self.summariser.grid.values(x))
        raise ValueError(f"These features have no encoding {encoding.value!r}.")


def fit_features(
    points: Floats, x: Floats, shape: tuple[int, ...], placeholders: Placeholders = NO_PLACEHOLDERS
) -> tuple[Features, Floats | None]:
    """Fit to training pairs: standardised theta (d, n) and raw x (n, dx), not all constant.

    Any `Encoding.STATISTICS` of these rows are returned too, since they are costly to compute again.
    """
    x, layout = placeholders(x), None
    varying = varying_columns(x)
    if len(varying) > MAX_JOINT_COLUMNS or sum(side > 1 for side in shape) > 1:
        layout = find_layout(points, x, shape)
        x = layout.unpadded(x)
        varying = varying_columns(x)
    features = replace(
        _column_features(points, x, varying), placeholders=placeholders, gaps=fit_gap_patterns(x)
    )
    if layout is None:
        return features, None
    grid = fit_grid(layout, x[: _scaling_rows(x)])
    columns, has_gaps = features.encode(Encoding.COLUMNS, x), len(features.gaps.columns) > 0
    summariser, statistics = fit_summariser(points, x, columns, grid, features.filled_columns, has_gaps)
    are_trials = layout.exchangeable and not summariser.led_by_peaks
    histogram = fit_histogram(grid.values(x[: _scaling_rows(x)])) if are_trials else None
    return replace(features, summariser=summariser, histogram=histogram), statistics


def _scaling_rows(x: Floats) -> int:
    return max(SCALING_CELLS // x.shape[1], MIN_SCALING_ROWS)


def _column_features(points: Floats, x: Floats, varying: Integers) -> Features:
    """All that treats x as a list of columns."""
    screened = slice(max(SCREENING_CELLS // len(varying), MIN_SCALING_ROWS))
    kept = varying[informative_columns(points[:, screened], x[screened].T[varying])]
    if len(kept) > MAX_RAW_COLUMNS:
        # Most of them may matter only together, or only rarely, so none is dropped.
        sample = x[: _scaling_rows(x)]
        scaling = fit_scaling(sample, varying_columns(sample))
        low, high = np.fmin.reduce(x, axis=0)[scaling.kept], np.fmax.reduce(x, axis=0)[scaling.kept]
        scaling = replace(scaling, minimum=low.astype(float), maximum=high.astype(float))
        return Features(
            scaling, np.empty((0, 0)), len(points), False, None, imputer=fit_imputer(scaling(sample))
        )
    repeated_trials = are_repeated_trials(points, x[:, kept].T)
    scaling = fit_scaling(x, kept, shared=repeated_trials)
    columns = scaling(x)
    imputer = fit_imputer(columns)
    summary_map = fit_summary_map(points, imputer(columns))
    # Only where the summary statistics help is there a sign that the columns are of one kind.
    may_be_series = len(summary_map) > len(points) and len(kept) >= MIN_SERIES_LENGTH
    series_scaling = fit_scaling(x, kept, shared=True) if may_be_series else None
    return Features(scaling, summary_map, len(points), repeated_trials, series_scaling, imputer=imputer)
