"""What a reference is like: each field's level and spread, and how much its order leaves it worth."""

from enum import StrEnum
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.hvis.model.mixture import SENTINEL_SDS
from posterior_skills.stats.serial import batch_lengths, mean_variance

BAND = (0.025, 0.975)
"""The quantiles between which a picture shades a field's reference."""

# With under one degree of freedom for its long-run variance, a field cannot be told from a trend or a walk.
_MIN_DEGREES = 1.0
_MAX_KURTOSIS = 6.0  # A Laplace distribution's. Beyond it, a sample's kurtosis is a poor guide to its tail.
_MAX_SENTINEL_SHARE = 0.02
_SD_PER_MAD = 1.4826  # Of a normal.


class RecordOrder(StrEnum):
    """What the order of a reference's records showed."""

    INDEPENDENT = "independent"
    DEPENDENT = "dependent"
    UNKNOWN = "unknown"


class ReferenceSummary(NamedTuple):
    """Of a reference with its cycle taken out. Arrays are by column, unless it says otherwise.

    Attributes
    ----------
    size
        The number of records.
    mean, sd, low, high
        `low` and `high` are the `BAND`. A categorical column has zeros.
    design_effect
        How many records are worth one independent one.
    is_drifting
        Whether the column trends or wanders too slowly for the reference to show its range.
    is_heavy_tailed
        Whether dependent records have tails so heavy that bursts beyond the reference's are to be expected.
    correlations
        Of each pair that has an indicator.
    """

    order: RecordOrder
    size: int
    mean: Floats
    sd: Floats
    low: Floats
    high: Floats
    design_effect: Floats
    is_drifting: Booleans
    is_heavy_tailed: Booleans
    correlations: Floats

    @property
    def effective_sizes(self) -> Floats:
        """How many independent records each column is worth."""
        return self.size / self.design_effect


def summarise(records: Floats, numeric: Integers, order: RecordOrder) -> ReferenceSummary:
    """The summary of the numeric columns, and of no pairs yet."""
    width = records.shape[1]
    mean, sd, low, high = np.zeros((4, width))
    standard = np.zeros_like(records)
    for column in numeric.tolist():
        values = without_strays(records[:, column])
        present = values[~np.isnan(values)]
        if len(present) and np.ptp(present) > 0:
            mean[column], sd[column] = present.mean(), present.std()
            low[column], high[column] = np.quantile(present, BAND)
            standard[:, column] = np.nan_to_num(values - mean[column]) / sd[column]
        elif len(present):
            mean[column] = low[column] = high[column] = present[0]
    design_effect, (is_drifting, is_heavy_tailed) = np.ones(width), np.zeros((2, width), bool)
    if order == RecordOrder.DEPENDENT:
        variance = mean_variance(standard, len(records), batch_lengths(len(records)), np.ones(width))
        design_effect = np.minimum(variance.whole, len(records))
        is_drifting = variance.degrees < _MIN_DEGREES
        is_heavy_tailed = (standard**4).mean(axis=0) > _MAX_KURTOSIS
    return ReferenceSummary(
        order, len(records), mean, sd, low, high, design_effect, is_drifting, is_heavy_tailed, np.empty(0)
    )


def without_strays(values: Floats) -> Floats:
    """Make gaps of a few values far from all the others, such as −9999, which would decide a mean."""
    present = values[~np.isnan(values)]
    if not len(present):
        return values
    distance = np.abs(values - np.median(present))
    limit = SENTINEL_SDS * _SD_PER_MAD * np.median(distance[~np.isnan(values)])
    strays = distance > limit
    are_few = limit > 0 and strays.sum() <= max(_MAX_SENTINEL_SHARE * len(present), 1)
    return np.where(strays, np.nan, values) if are_few else values
