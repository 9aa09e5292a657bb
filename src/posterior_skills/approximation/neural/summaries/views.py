"""Other forms of x, in which what theta sets may be a peak, a step or a tone although it is none in x itself.

A burst of noise shows in the magnitudes, a delay in a correlation function, and a cluster or a pulsation
among events in their density.
"""

import numpy as np

from posterior_skills.aliases import Floats, Integers

MAGNITUDE, AUTOCORRELATION, CROSS_CORRELATION = "magnitude", "autocorrelation", "cross_correlation"
DENSITY, JOINT_DENSITY, PROFILE = "density", "joint_density", "profile"
LINE_BINS, PLANE_BINS = 256, 32


def view_names(shape: tuple[int, ...]) -> list[str]:
    """Those that suit a layout of the shape (channels, ...)."""
    if len(shape) > 2:
        return [MAGNITUDE]
    names = [MAGNITUDE, AUTOCORRELATION, DENSITY]
    return [*names, CROSS_CORRELATION, JOINT_DENSITY, PROFILE] if shape[0] > 1 else names


def of_deviations(name: str, deviations: Floats) -> Floats:
    """A view (n, ...) of the deviations from the mean simulation, (n, channels, ...)."""
    if name == MAGNITUDE:
        magnitudes: Floats = np.abs(deviations).mean(axis=1)
        return magnitudes
    length, pair = deviations.shape[2], deviations[:, : 1 if name == AUTOCORRELATION else 2]
    transforms = np.fft.rfft(pair - pair.mean(axis=2, keepdims=True), 2 * length)
    products = np.fft.irfft(transforms[:, 0].conj() * transforms[:, -1]) / np.float32(length)
    first_lag = 1 if name == AUTOCORRELATION else -(length // 2)
    return products.take(np.arange(first_lag, length // 2), axis=1)


def of_events(name: str, shares: Floats) -> Floats:
    """A view (n, ...) of events (n, channels, length), with values as shares of their channel's range."""
    rows, places = np.nonzero(~np.isnan(shares[:, : 1 if name == DENSITY else 2].sum(axis=1)))
    first, weights = shares[rows, 0, places], None
    if name == JOINT_DENSITY:
        shape: tuple[int, ...] = (PLANE_BINS, PLANE_BINS)
        cells: Integers = _bins(first, PLANE_BINS) * PLANE_BINS + _bins(shares[rows, 1, places], PLANE_BINS)
    else:
        shape, cells = (LINE_BINS,), _bins(first, LINE_BINS)
    if name == PROFILE:  # The second number, less its mean, summed in bins of the first.
        second = shares[rows, 1, places]
        weights = second - (np.bincount(rows, second) / np.bincount(rows).clip(1, None))[rows]
    size = int(np.prod(shape))
    return (
        np.bincount(rows * size + cells, weights, len(shares) * size).reshape(-1, *shape).astype(np.float32)
    )


def _bins(shares: Floats, count: int) -> Integers:
    return (shares * count).clip(0, count - 1).astype(int)
