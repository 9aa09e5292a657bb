"""How serial dependence widens the error of a mean. Every `series` is (steps, columns), in order."""

import math
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers

MIN_STEPS = 50
"""Fewer show too little of their order to tell."""

_TINY = 1e-300
_MAX_CORRELATION = 0.999
_NORMAL_KURTOSIS = 3.0
_MIN_BATCHES = 4
_MAX_SLOWER = 3.0  # Chance gives some twenty independent batches so long a time one time in fifty.
_AGREEMENT = 2.0  # In standard errors.
# Batches of 5 and 25 steps and sixteenths of the series see short, medium and slow dependence.
_BATCH_LENGTHS, _SLOW_BATCHES = (5, 25), 16
_COLUMNS_PER_PASS = 32  # Bounds the memory.
_OUTLYING_SHARE = 0.1
_DEPENDENCE_LEVEL = 0.05  # Chernoff's bound is about ten times the tail, so this is near 0.5% in effect.


class MeanVariance(NamedTuple):
    """The variance of the difference between the mean of a later window and that of a whole series.

    For a window of w steps and a series of n, it is ``window / w + whole / n``, estimated with `degrees`
    degrees of freedom. For independent steps, `window` and `whole` are both the variance of a step.
    """

    window: Floats
    whole: Floats
    degrees: Floats


def batch_lengths(count: int) -> tuple[int, int]:
    """For `mean_variance` of so many steps: a few, and the usual square root."""
    return min(_BATCH_LENGTHS[0], math.isqrt(count)), math.isqrt(count)


def mean_variance(
    series: Floats | Booleans, window: int, batches: tuple[int, int], floor: Floats
) -> MeanVariance:
    """The larger of the estimates from short batches and from long ones. No step varies less than `floor`.

    Short batches give more degrees of freedom, but may miss a slow part. So theirs count only where the long
    batches agree with them within their own error, and are not much more correlated than that would make
    them. This is Lepski's way to choose a scale.
    """
    (fine, fine_size), (coarse, coarse_size) = (
        _from_batches(series, window, each, floor) for each in batches
    )
    agrees = coarse.whole < fine.whole * (1 + _AGREEMENT * np.sqrt(2 / coarse.degrees))
    agrees &= (window <= 2 * batches[1]) | (
        _MAX_SLOWER * coarse_size > np.minimum(fine_size, len(series) / batches[1])
    )
    return MeanVariance(
        np.maximum(fine.window, coarse.window),
        np.maximum(fine.whole, coarse.whole),
        np.where(agrees, np.maximum(fine.degrees, coarse.degrees), np.minimum(fine.degrees, coarse.degrees)),
    )


def _from_batches(
    series: Floats | Booleans, window: int, batch: int, floor: Floats
) -> tuple[MeanVariance, Floats]:
    """From the means of batches no longer than the window, and from what correlation remains between them.

    With m batches of autocorrelation time τ, the variance of a batch's mean has m/τ − 1 degrees of freedom. A
    longer window's depends on τ too, and has half as many. Both are the delta method's results for a
    first-order autoregression. Also returns m/τ.
    """
    if window <= 2 * batch and len(series) >= _MIN_BATCHES * window:
        batch = window  # That gives more degrees of freedom than halving them does.
    means = batch_means(series, batch)
    count, time = len(means), _cautious_time(means)
    effective = count / time
    # Correlated means lie nearer to their own mean than to the true one.
    variance = np.maximum(batch * means.var(axis=0) / (1 - 1 / effective), floor)
    # A series that happened to stay put looks both steadier and longer than it is. So its effective size is
    # lowered by its own standard error, which is its square root.
    degrees = np.maximum(effective - np.sqrt(effective) - 1, 1) / (1 if window == batch else 2)
    # An autoregression's autocorrelation time, as far as a window of so many batches sees it.
    span, correlation = window / batch, (time - 1) / (time + 1)
    in_window = time - (time**2 - 1) * (1 - correlation**span) / (2 * span)
    return MeanVariance(variance * in_window, variance * time, degrees), effective


def batch_means(series: Floats | Booleans, length: int) -> Floats:
    """The means of as many batches of this length as fit, counted from the end."""
    count = len(series) // length
    return np.asarray(series[len(series) - count * length :].reshape(count, length, -1).mean(axis=1))


def autocorrelation(series: Floats) -> Floats:
    """At every lag, in the shape of the series. A constant column has zeros."""
    power = np.abs(np.fft.rfft(series - series.mean(axis=0), 2 * len(series), axis=0)) ** 2
    covariance = np.fft.irfft(power, axis=0)[: len(series)]
    return np.asarray(covariance / np.maximum(covariance[0], _TINY))


def _cautious_time(series: Floats) -> Floats:
    """The autocorrelation time, from 1 to half the length: the larger of two estimates.

    An autoregression's (1 + ρ)/(1 − ρ), with Kendall's correction of ρ's bias, is right when a short series
    hides its long lags. Geyer's initial monotone sequence is right when noise hides a slow part.
    """
    count = len(series)
    correlation = autocorrelation(series)[: count - count % 2]
    first = np.clip(correlation[1] + (1 + 3 * correlation[1]) / count, 0, _MAX_CORRELATION)
    pairs = np.minimum.accumulate(correlation[::2] + correlation[1::2])
    geyer = 2 * np.maximum(pairs, 0).sum(axis=0) - 1
    return np.asarray(np.clip(np.maximum((1 + first) / (1 - first), geyer), 1, count / 2))


def tail_degrees(values: Floats) -> Floats:
    """The degrees of freedom of a t with the same kurtosis, whose excess is 6/(ν − 4). NaN is a gap.

    They hold for a mean of any length too, since its far tail is that of its largest term.
    """
    squares = (values - present_mean(values)) ** 2
    excess = (
        present_mean(squares * squares) / np.maximum(present_mean(squares) ** 2, _TINY) - _NORMAL_KURTOSIS
    )
    excess -= np.sqrt(24 / len(values))  # Its standard error, were the values normal.
    return np.asarray(4 + 6 / np.maximum(excess, _TINY))


def present_mean(values: Floats) -> Floats:
    """Each column's mean without its NaN, or 0 if it has nothing else."""
    return np.asarray(np.nansum(values, axis=0) / np.maximum((~np.isnan(values)).sum(axis=0), 1))


def student_neg_log_p(t: Floats, degrees: Floats) -> Floats:
    """A lower bound on −log P(T > |t|) for Student's T, which is tight in the tail. `degrees` is by column.

    The tail is at most the density times (ν + t²)/(ν t), as in Mills's ratio for the normal.
    """
    log_ratio = np.array([math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) for nu in degrees.tolist()])
    log_constant = log_ratio - 0.5 * np.log(np.pi * degrees)
    size = np.maximum(np.abs(t), _TINY)
    bound = (degrees - 1) / 2 * np.log1p(size * size / degrees) + np.log(size) - log_constant
    return np.asarray(np.maximum(bound, 0))


def dependent_columns(values: Floats) -> Booleans:
    """Which columns have neighbours more alike than chance allows, in level, spread, outliers or gaps.

    It works on ranks, so any distribution will do. NaN is a gap.
    """
    count, width = values.shape
    if count < MIN_STEPS:
        return np.zeros(width, bool)
    parts = np.array_split(values, math.ceil(width / _COLUMNS_PER_PASS), axis=1)
    neg_log_p = np.hstack([_dependence_tests(part) for part in parts])
    return np.asarray((neg_log_p > math.log(neg_log_p.size / _DEPENDENCE_LEVEL)).any(axis=0))


def _dependence_tests(values: Floats) -> Floats:
    """−log p of each test, of shape (tests, columns)."""
    count = len(values)
    ranks = centred_ranks(values)
    is_outlying = np.abs(ranks) > (1 - _OUTLYING_SHARE) * count
    scores = np.hstack([ranks, np.abs(ranks), is_outlying, np.isnan(values)])
    scores -= scores.mean(axis=0)
    scores /= np.maximum(scores.std(axis=0), _TINY)
    squared_skew = (scores * scores * scores).mean(axis=0) ** 2
    tests = [_products_neg_log_p((scores[1:] * scores[:-1]).sum(axis=0), count - 1, squared_skew)]
    for length in (*_BATCH_LENGTHS, count // _SLOW_BATCHES):
        batches = scores[: count // length * length].reshape(-1, length, scores.shape[1])
        products = (batches.sum(axis=1) ** 2 - (batches * batches).sum(axis=1)).sum(axis=0) / 2
        pairs = len(batches) * math.comb(length, 2)
        # Each pair lies in length − 2 triangles, which skew the sum as they do a χ².
        tests.append(_products_neg_log_p(products, pairs, squared_skew + 2 * (length - 2)))
    return np.reshape(tests, (-1, values.shape[1]))


def centred_ranks(values: Floats) -> Floats:
    """Twice each column's mid-ranks about their mean, with a missing value at that mean."""
    return np.column_stack([_centred_ranks(column) for column in values.T])


def _centred_ranks(column: Floats) -> Floats:
    present = ~np.isnan(column)
    ordered = np.sort(column[present])
    twice_rank: Integers = ordered.searchsorted(column, "left") + ordered.searchsorted(column, "right")
    return np.where(present, twice_rank - len(ordered), 0.0)


def _products_neg_log_p(total: Floats, pairs: int, third_cumulant: Floats) -> Floats:
    """Chernoff's bound for a sum of products of standard scores, taken as a gamma with the same skewness."""
    shape = 4 * pairs / np.maximum(third_cumulant, 1) ** 2
    excess = np.maximum(total, 0) / np.sqrt(pairs * shape)
    return np.asarray(shape * (excess - np.log1p(excess)))
