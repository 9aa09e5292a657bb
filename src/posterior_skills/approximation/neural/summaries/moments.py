"""Statistics that pool over trials or steps, and skip their gaps."""

import numpy as np

from posterior_skills.aliases import Floats

# The sorted values are averaged between these shares of their number, more finely in the tails.
SHARES = np.array([0, 0.02, 0.06, 0.14, 0.26, 0.42, 0.58, 0.74, 0.86, 0.94, 0.98, 1])
MIN_SPREAD = 1e-4  # A simulation's values may all be equal.
MAX_REGRESSED_CHANNELS = 8
SMOOTHED_LAGS = 6  # The recent size of a series' innovations is their mean over so many steps.
JITTER = 1e-6  # Relative. A regressor may be constant, or a copy of another.


def order_statistics(values: Floats) -> Floats:
    """The level, spread and shape of each row's distribution; values (n, length) give (n, features)."""
    ordered, counts = np.sort(values, axis=1), np.full((len(values), 1), values.shape[1])
    if np.isnan(ordered[:, -1]).any():  # The gaps come last.
        counts = np.maximum(counts - np.isnan(ordered).sum(axis=1, keepdims=True), 1)
        ordered = np.nan_to_num(ordered)
    sums = np.zeros((len(values), values.shape[1] + 1))
    np.cumsum(ordered, axis=1, out=sums[:, 1:])
    whole = np.minimum((SHARES * counts).astype(int), counts - 1)
    integrals = np.take_along_axis(sums, whole, 1) + (SHARES * counts - whole) * np.take_along_axis(
        ordered, whole, 1
    )
    means = np.diff(integrals, axis=1) / (np.diff(SHARES) * counts)
    levels = np.hstack([ordered[:, :1], means, np.take_along_axis(ordered, counts - 1, 1)])
    mean = sums[:, -1:] / counts
    centred = (ordered - mean.astype(np.float32)) * (np.arange(values.shape[1]) < counts)
    variance = np.vecdot(centred, centred)[:, None] / counts
    spread = np.sqrt(variance) + MIN_SPREAD
    log_steps = np.log(np.diff(means, axis=1).clip(0, None) + 0.01 * spread)
    return np.hstack([levels, spread, np.log(spread), log_steps])


def _nested_regressions(variables: Floats, responses: int) -> Floats:
    """Regress each of the last few variables (n, v, length) on those before it, where none is missing.

    These auxiliary models (Gouriéroux, Monfort and Renault 1993) give slopes, intercepts and spreads.
    """
    ones = np.ones(variables.shape[2], variables.dtype)  # A product with them is the quickest sum.
    if np.isnan(variables @ ones).any():
        observed = ~np.isnan(variables.sum(axis=1, keepdims=True))
        counts = np.maximum(observed.sum(axis=2, keepdims=True), 1).astype(np.float32)
        variables = np.where(observed, variables, 0)
        means = (variables @ ones)[..., None] / counts
        centred = (variables - means) * observed
    else:
        counts = np.full((len(variables), 1, 1), len(ones), np.float32)
        means = (variables @ ones)[..., None] / counts
        centred = variables - means
    covariance = (np.vecdot(centred[:, :, None], centred[:, None]) / counts).astype(float)
    size = variables.shape[1]
    covariance += np.eye(size) * (JITTER * size * covariance + MIN_SPREAD**2)
    inverse = np.linalg.inv(np.linalg.cholesky(covariance))
    features = []
    for row in range(size - responses, size):
        spread = 1 / inverse[:, row, row : row + 1]
        slopes = inverse[:, row, : row + 1] * spread
        intercept = (slopes * means[:, : row + 1, 0]).sum(axis=1, keepdims=True)
        features += [np.arcsinh(slopes[:, :-1] / 3), np.arcsinh(intercept / 3), spread, np.log(spread)]
    return np.hstack(features)


def joint_moments(trials: Floats) -> Floats:
    """How the channels of trials (n, channels, length) depend on each other."""
    return _nested_regressions(
        trials[:, :MAX_REGRESSED_CHANNELS], min(trials.shape[1], MAX_REGRESSED_CHANNELS)
    )


def cross_moments(trials: Floats) -> Floats:
    """The third and fourth moments of trials (n, channels, length) about each simulation's own mean."""
    trials = trials[:, : MAX_REGRESSED_CHANNELS // 2]
    observed = ~np.isnan(trials.sum(axis=1, keepdims=True))
    counts = np.maximum(observed.sum(axis=2, keepdims=True), 1).astype(np.float32)
    scores = np.where(observed, trials, 0)
    scores = (scores - scores.sum(axis=2, keepdims=True) / counts) * observed
    scores /= np.sqrt((scores**2).sum(axis=2, keepdims=True) / counts) + MIN_SPREAD
    first, second = np.triu_indices(trials.shape[1])
    products = scores[:, first] * scores[:, second]
    third = (products @ scores.mT / counts).reshape(len(trials), -1)
    fourth = (products @ products.mT / counts)[:, *np.triu_indices(len(first))]
    moments: Floats = np.arcsinh(np.hstack([third, fourth]))
    return moments


def autoregression(series: Floats) -> Floats:
    """Each channel of series (n, channels, length) on the past of them all: linearly, and then less so."""
    series = series[:, : MAX_REGRESSED_CHANNELS // 2]
    channels, length = series.shape[1:]
    lags = min(max(4 // channels, 1), length // 4)
    past = [series[..., lags - lag : length - lag] for lag in range(1, lags + 1)]
    linear = _nested_regressions(np.concatenate([*past, series[..., lags:]], axis=1), channels)
    last = series[..., :-1]
    bent = [last, last * last, last * last * last]
    return np.hstack(
        [linear, _nested_regressions(np.concatenate([*bent, series[..., 1:]], axis=1), channels)]
    )


def volatility(series: Floats) -> Floats:
    """How the size of the values of series (n, length), and of their steps, follows its past and level."""
    features = []
    for changes in (series[:, 1:] - series[:, :-1], series[:, 1:]):
        size, length = np.abs(changes), changes.shape[1]
        lags = min(SMOOTHED_LAGS, length // 4 + 2)
        past = [size[:, lags - lag : length - lag] for lag in range(1, lags + 1)]
        variables = [series[:, lags:-1], sum(past[2:]) / lags, past[1], past[0], size[:, lags:]]
        features.append(_nested_regressions(np.stack(variables, axis=1), 1))
    return np.hstack(features)
