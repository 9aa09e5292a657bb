"""Columns on a common scale, and how much of them the tests of order look at."""

import math

import numpy as np

from posterior_skills.aliases import Floats

MIN_ROWS, MAX_ROWS = 32, 2**15
FEW_COLUMNS = 6  # Enough for what shows in every parameter at once.
SINGLE_ROUNDING = 1e-5  # Of a sum of squared scores, which are in single precision.
_MAX_NUMBERS, _FEWEST_ROWS = 100_000, 6000  # Of a wide table, fewer rows are looked at, down to these.
_ROWS_FOR_SCALE = 256
_CLIP = 1.5  # Times the range from the 10th to the 90th percentile, which is 3.8σ of a normal.
_SIGNIFICANCE = 6.0  # Standard errors. Thousands of lags are tried, and a false find changes the diagnostics.
_MIN_CORRELATION = 0.05  # Less than this between neighbours costs under a tenth of the effective size.


def bounded_scores(columns: Floats, most: int | None = FEW_COLUMNS) -> Floats:
    """At `most` so many of the columns that vary, with zero mean, unit variance and no outliers or NaN."""
    centre, span = centres_and_spans(columns)
    varied = np.flatnonzero((span > 0) & np.isfinite(span))
    chosen = varied if most is None else varied[:: math.ceil(len(varied) / most) or 1]
    with np.errstate(invalid="ignore", over="ignore"):
        scaled = (columns[chosen] - centre[chosen]) / span[chosen]
        scores = np.nan_to_num(np.clip(scaled, -_CLIP, _CLIP).astype(np.float32), copy=False)
    scores -= scores.mean(axis=1, keepdims=True)
    return np.asarray(scores / scores.std(axis=1, keepdims=True))


def centres_and_spans(columns: Floats) -> tuple[Floats, Floats]:
    """Roughly the medians, and the ranges from the 10th to the 90th percentile, as (d, 1)."""
    sample = np.sort(columns[:, :: max(columns.shape[1] // _ROWS_FOR_SCALE, 1)], axis=1)
    low, centre, high = (sample[:, int(level * sample.shape[1]), None] for level in (0.1, 0.5, 0.9))
    with np.errstate(invalid="ignore", over="ignore"):
        return centre, high - low


def row_budget(columns: Floats) -> int:
    """How many rows to look at, if every column is."""
    return min(max(_MAX_NUMBERS // len(columns), _FEWEST_ROWS), MAX_ROWS)


def least_correlation(size: int) -> float:
    """The least correlation among so many rows that is both beyond chance and large enough to matter."""
    return float(np.maximum(_SIGNIFICANCE / math.sqrt(size), _MIN_CORRELATION))


def mean_square_step(scores: Floats, lag: int) -> Floats:
    """The mean squared difference of rows that are `lag` apart, for each column."""
    return np.asarray(np.square(scores[:, lag:] - scores[:, :-lag]).mean(axis=1))
