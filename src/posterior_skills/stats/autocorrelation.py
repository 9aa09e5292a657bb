"""Autocorrelation times and effective sample sizes. Every `series` is (parameters, chains, steps)."""

import math
from collections.abc import Iterator

import numpy as np

from posterior_skills.aliases import Booleans, Floats

# Lags are found a block at a time, until a Fourier transform would be faster. These were chosen by timing.
_LAGS_PER_BLOCK = 48
_MAX_BLOCKS = 14
_MIN_STEPS_PER_LAG = 8
_SOKAL_WINDOW = 5  # Autocorrelation times; emcee's choice.


def effective_size(series: Floats) -> Floats:
    """The effective sample size over several chains, by Geyer's initial monotone sequence."""
    _, chains, steps = series.shape
    means = series.mean(axis=-1, keepdims=True)
    between = means[..., 0].astype(float).var(axis=1, ddof=1, keepdims=True)
    for autocovariance in _growing_autocovariance(series, means):
        variance = autocovariance[:, :1] + between
        gaps = autocovariance[:, :1] * steps / (steps - 1) - autocovariance
        correlation = 1 - gaps / np.where(variance > 0, variance, 1)
        correlation[:, 0] = 1
        times, ended = _geyer_time(correlation)
        if (ended | (variance[:, 0] == 0)).all():
            break
    times = np.where(variance[:, 0] > 0, times, 1)
    # As in Stan, antithetic chains may count for at most log10 of their length times as many draws.
    return np.asarray(chains * steps / np.maximum(times, 1 / np.log10(chains * steps)))


def _growing_autocovariance(series: Floats, means: Floats) -> Iterator[Floats]:
    """The autocovariance, averaged over chains, at the first lags and at last at all: (parameters, lags).

    With a chain laid out in rows, the products at the next block of lags all come from one small matrix
    product. A chain that mixes needs only a few of those, which is several times faster than a transform.
    """
    count, chains, steps = series.shape
    if blocks := min(steps // (_MIN_STEPS_PER_LAG * _LAGS_PER_BLOCK), _MAX_BLOCKS):
        padded = np.zeros(
            (count, chains, (steps // _LAGS_PER_BLOCK + blocks + 1) * _LAGS_PER_BLOCK), dtype=series.dtype
        )
        np.subtract(series, means, out=padded[..., :steps])
        rows, offsets = padded.reshape(count, -1, _LAGS_PER_BLOCK), np.arange(_LAGS_PER_BLOCK)[:, None]
        columns, found = rows.transpose(0, 2, 1), []
        nearer = columns @ rows
        for shift in range(1, blocks + 1):
            farther = columns[..., :-shift] @ rows[:, shift:]
            # Entry (i, j) sums the products of steps j − i apart, so each diagonal is one lag.
            products = np.concatenate([nearer, farther], axis=-1)
            found.append(
                products[:, offsets, offsets + offsets.T].sum(axis=1, dtype=float) / (chains * steps)
            )
            nearer = farther
            yield np.concatenate(found, axis=1)
    yield _autocovariance(series - means)


def _autocovariance(centred: Floats) -> Floats:
    _, chains, steps = centred.shape
    # Twice the length keeps the ends from wrapping round, and up to 8 times a power of two transforms fast.
    power_of_two = 2 ** max((2 * steps).bit_length() - 3, 0)
    length = math.ceil(2 * steps / power_of_two) * power_of_two
    spectrum = np.fft.rfft(centred, length)
    power = (spectrum.real**2 + spectrum.imag**2).sum(axis=1, dtype=float)
    return np.asarray(np.fft.irfft(power, length)[:, :steps] / (chains * steps))


def _geyer_time(correlation: Floats) -> tuple[Floats, Booleans]:
    """The integrated time up to the first pair of lags whose sum is not positive, and whether any is so."""
    last = max((correlation.shape[1] - 3) // 2, 0)
    pairs = correlation[:, 0 : 2 * last + 1 : 2] + correlation[:, 1 : 2 * last + 2 : 2]
    ended = np.asarray((pairs <= 0).any(axis=1))
    end = np.where(ended, (pairs <= 0).argmax(axis=1), last)
    total = np.where(np.arange(last + 1) < end[:, None], np.minimum.accumulate(pairs, axis=1), 0).sum(axis=1)
    return 2 * total - 1 + np.maximum(correlation[np.arange(len(end)), 2 * end], 0), ended


def autocorrelation_time(series: Floats) -> Floats:
    """The integrated time in steps, from the walkers' mean autocorrelation in Sokal's window."""
    centred = series - series.mean(axis=-1, keepdims=True)
    spread = np.where(np.ptp(series, axis=-1, keepdims=True) > 0, centred.std(axis=-1, keepdims=True), np.inf)
    for autocovariance in _growing_autocovariance(
        (centred / spread).astype(np.float32), np.zeros(1, np.float32)
    ):
        with np.errstate(invalid="ignore"):
            times = 2 * np.cumsum(autocovariance / autocovariance[:, :1], axis=1) - 1
        beyond = np.arange(times.shape[1]) >= _SOKAL_WINDOW * times
        if beyond.any(axis=1).all():
            break
    window = np.where(beyond.any(axis=1), beyond.argmax(axis=1), -1)
    return np.asarray(times[np.arange(len(times)), window])
