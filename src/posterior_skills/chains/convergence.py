"""Convergence statistics of Markov chains, for a batch of parameters at once.

R-hat and the effective sample sizes are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021). The
autocorrelation time of an ensemble uses Sokal's window, as emcee does. Every `series` is (parameters, chains,
steps).
"""

import functools
from statistics import NormalDist
from typing import Literal, NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers

FEWEST_STEPS = 4
_TAILS = (0.05, 0.95)
_SHORT_LAGS = (32, 256)


class Convergence(NamedTuple):
    """One number per parameter in each field."""

    rhat: Floats
    ess_bulk: Floats
    ess_tail: Floats
    ess_mean: Floats


def convergence(series: Floats) -> Convergence:
    """Rank-normalised split R-hat, and the effective sizes for the bulk, the tails and the mean."""
    count, chains, steps = series.shape
    half = steps // 2
    halves = np.concatenate([series[..., :half], series[..., -half:]], axis=-1) if steps % 2 else series
    split = halves.reshape(count, 2 * chains, half)
    flat = split.reshape(count, -1)
    order = _flat_order(flat, "quicksort")
    ascending = flat.take(order)
    bulk = _normal_scores(ascending, order).reshape(split.shape)
    # The distances from the median fall and then rise, and a stable sort merges two runs in one pass.
    distances = np.abs(ascending - _quantile(ascending, 0.5))
    refold = _flat_order(distances, "stable")
    folded = _normal_scores(distances.take(refold), order.take(refold)).reshape(split.shape)
    whole = np.sort(series.reshape(count, -1)) if steps % 2 else ascending
    tails = [_ess((split <= _quantile(whole, level)[..., None]).astype(np.float32)) for level in _TAILS]
    spread = ascending[:, -1:] - ascending[:, :1]
    scaled = ((flat - _quantile(ascending, 0.5)) / np.where(spread > 0, spread, 1)).astype(np.float32)
    rhat = np.fmax(_rhat(bulk), _rhat(folded))
    return Convergence(rhat, _ess(bulk), np.minimum(*tails), _ess(scaled.reshape(split.shape)))


def _flat_order(rows: Floats, kind: Literal["quicksort", "stable"]) -> Integers:
    order: Integers = np.argsort(rows, kind=kind)
    order[1:] += np.arange(1, len(rows))[:, None] * rows.shape[1]
    return order


def _quantile(ascending: Floats, level: float) -> Floats:
    below, part = divmod(level * (ascending.shape[1] - 1), 1)
    low, high = ascending[:, int(below), None], ascending[:, int(below) + 1, None]
    return np.asarray(low + part * (high - low))


@functools.lru_cache(maxsize=4)
def _score_table(size: int) -> Floats:
    """Φ⁻¹((rank − 3/8) / (size + 1/4)) for ranks 1, 1.5, ..., size. Interpolating spares SciPy's import."""
    logits = np.linspace(-20, 0, 1001)
    nodes = [NormalDist().inv_cdf(level) for level in (1 / (1 + np.exp(-logits))).tolist()]
    levels = (np.arange(size) / 2 + 5 / 8) / (size + 1 / 4)
    lower = np.interp(np.log(levels / (1 - levels)), logits, nodes).astype(np.float32)
    return np.concatenate([lower, -lower[-2::-1]])


def _normal_scores(ascending: Floats, order: Integers) -> Floats:
    """The normal score of each value's mean rank within its row, back in the order of the chain."""
    size = ascending.shape[1]
    table, scores = _score_table(size), np.empty(ascending.size, dtype=np.float32)
    opens = np.ones(ascending.shape, dtype=bool)
    np.not_equal(ascending[:, 1:], ascending[:, :-1], out=opens[:, 1:])
    starts = np.flatnonzero(opens)
    ties = np.diff(starts, append=ascending.size)
    first = starts % size if len(ascending) > 1 else starts
    scores[order.ravel()] = np.repeat(table[2 * first + ties - 1], ties)
    return scores


def _rhat(series: Floats) -> Floats:
    steps = series.shape[-1]
    means = series.mean(axis=-1)
    within = np.square(series - means[..., None]).mean(axis=(1, 2)).astype(float) * steps / (steps - 1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = means.astype(float).var(axis=1, ddof=1) / np.where(within > 1e-12, within, 0)
    return np.asarray(np.sqrt(ratio + (steps - 1) / steps))


def _autocovariance(centred: Floats, lags: int) -> Floats:
    """The autocovariance at lags below `lags`, averaged over chains: (parameters, lags)."""
    count, chains, steps = centred.shape
    if lags < steps:
        # Laid out in rows of `lags` steps, each product wanted lies within a row or between neighbours, so
        # two small matrix products give them all, several times faster than a transform.
        padded = np.zeros((count, chains, (steps // lags + 2) * lags), dtype=centred.dtype)
        padded[..., :steps] = centred
        rows = padded.reshape(count, -1, lags)
        columns = rows.transpose(0, 2, 1)
        products = np.concatenate([columns @ rows, columns[..., :-1] @ rows[:, 1:]], axis=-1)
        offsets = np.arange(lags)[:, None]
        sums = products[:, offsets, offsets + np.arange(lags)].sum(axis=1, dtype=float)
    else:
        unit = 1 << max((2 * steps).bit_length() - 3, 0)
        length = -(-2 * steps // unit) * unit
        spectrum = np.fft.rfft(centred, length)
        power = (spectrum.real**2 + spectrum.imag**2).sum(axis=1, dtype=float)
        sums = np.fft.irfft(power, length)[:, :steps]
    return np.asarray(sums / (chains * steps))


def _ess(series: Floats) -> Floats:
    """The effective sample size, by Geyer's initial monotone sequence."""
    count, chains, steps = series.shape
    size, means = chains * steps, series.mean(axis=-1, keepdims=True)
    centred, between = series - means, means[..., 0].astype(float).var(axis=1, ddof=1, keepdims=True)
    time, pending = np.ones(count), np.arange(count)
    for lags in (*(lags for lags in _SHORT_LAGS if 8 * lags <= steps), steps):
        autocovariance = _autocovariance(centred if len(pending) == count else centred[pending], lags)
        variance = autocovariance[:, :1] + between[pending]
        gaps = autocovariance[:, :1] * steps / (steps - 1) - autocovariance
        correlation = 1 - gaps / np.where(variance > 0, variance, 1)
        correlation[:, 0] = 1
        times, ended = _geyer_time(correlation)
        time[pending] = np.where(variance[:, 0] > 0, times, 1)
        if not (pending := pending[~ended & (variance[:, 0] > 0)]).size:
            break
    return np.asarray(size / np.maximum(time, 1 / np.log10(size)))


def _geyer_time(correlation: Floats) -> tuple[Floats, Booleans]:
    """The integrated time up to the first pair of lags whose sum is not positive, and whether any is so."""
    last = max((correlation.shape[1] - 3) // 2, 0)
    pairs = correlation[:, 0 : 2 * last + 1 : 2] + correlation[:, 1 : 2 * last + 2 : 2]
    ended = np.asarray((pairs <= 0).any(axis=1))
    end = np.where(ended, (pairs <= 0).argmax(axis=1), last)
    total = np.where(np.arange(last + 1) < end[:, None], np.minimum.accumulate(pairs, axis=1), 0).sum(axis=1)
    return 2 * total - 1 + np.maximum(correlation[np.arange(len(end)), 2 * end], 0), ended


def autocorrelation_time(series: Floats) -> Floats:
    """The integrated autocorrelation time in steps, from the mean autocorrelation of the walkers."""
    centred = series - series.mean(axis=-1, keepdims=True)
    spread = np.where(np.ptp(series, axis=-1, keepdims=True) > 0, centred.std(axis=-1, keepdims=True), np.inf)
    steps = series.shape[-1]
    autocovariance = _autocovariance((centred / spread).astype(np.float32), steps)
    with np.errstate(invalid="ignore"):
        times = 2 * np.cumsum(autocovariance / autocovariance[:, :1], axis=1) - 1
    beyond = np.arange(steps) >= 5 * times
    return np.asarray(
        times[np.arange(len(times)), np.where(beyond.any(axis=1), beyond.argmax(axis=1), steps - 1)]
    )
