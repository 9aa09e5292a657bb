"""Kernel density estimates on a regular grid, with widths in bins.

Both ends of the grid are treated as hard edges. Where the posterior has none its density is near zero there,
so the correction does nothing, and a bound need not be declared to be respected.
"""

import math

import numpy as np

from posterior_skills.aliases import Floats

_STAGES = range(6, 1, -1)
_PILOT = {
    order: 2 * (1 + 0.5 ** (order + 0.5)) / 3 * math.prod(range(1, 2 * order, 2)) / math.sqrt(2 * math.pi)
    for order in _STAGES
}
_SQUARES = (np.pi * np.arange(1, 513)) ** 2
_POWERS = _SQUARES ** np.arange(8)[:, None]


def bandwidth(masses: Floats, size: float, spread: float) -> float:
    """The width for `smooth`, by the plug-in rule of Botev, Grotowski and Kroese (2010).

    Parameters
    ----------
    masses
        A histogram of at least 512 bins.
    size, spread
        The effective number of draws, and a robust standard deviation in bins.
    """
    bins = len(masses)
    power = np.abs(np.fft.rfft(np.concatenate([masses, masses[::-1]]))[1 : len(_SQUARES) + 1]) ** 2 / 2
    time = (max(spread, 1) / bins) ** 2 * size**-0.4
    for _ in range(2):
        roughness = _roughness(power, 7, time)
        for order in _STAGES:
            roughness = _roughness(
                power, order, (_PILOT[order] / (size * roughness)) ** (2 / (3 + 2 * order))
            )
        time = min((2 * size * math.sqrt(math.pi) * roughness) ** -0.4, 0.01)
    # Correcting the bias lets the width shrink as size^(−1/9) instead of size^(−1/5).
    return float(np.clip(math.sqrt(time) * size ** (4 / 45) * 0.85, 0.6 / bins, 0.15) * bins)


def _roughness(power: Floats, order: int, time: float) -> float:
    """The integrated square of a derivative of the density, once smoothed with variance `time`."""
    count = min(int(2.5 / math.sqrt(time)) + 2, len(power))
    return float((_POWERS[order, :count] * power[:count]) @ np.exp(-time * _SQUARES[:count])) + 1e-12


def smooth(masses: Floats, width: float, periodic: bool) -> Floats:
    """The smoothed probability of each bin.

    A locally linear fit removes the bias at the edges (Jones and Foster, 1996), and a second pass over the
    ratio of data to fit removes the flattening of peaks (Jones, Linton and Nielsen, 1995).
    """
    if width >= 16:  # A wide kernel needs few bins.
        merged = 1 << int(math.log2(width / 8))
        coarse = smooth(masses.reshape(-1, merged).sum(axis=1), width / merged, periodic)
        ends = coarse[[-1, 0]] if periodic else np.maximum(2 * coarse[[0, -1]] - coarse[[1, -2]], 0)
        places = (np.arange(len(masses)) + 0.5) / merged + 0.5
        return _matching(
            np.interp(places, np.arange(len(coarse) + 2), np.concatenate([ends[:1], coarse, ends[1:]])),
            masses,
        )
    bins = len(masses)
    length = bins if periodic else 2 * bins
    offsets = np.fft.fftfreq(length, 1 / length) / width
    kernel = np.exp(-(offsets**2) / 2)
    kernels = np.fft.rfft([kernel, kernel * offsets, kernel * offsets**2]) / kernel.sum()
    window, data = np.fft.rfft([np.ones(bins), masses], length)
    sums = np.fft.irfft(np.concatenate([kernels * window, kernels[:2] * data]), length)[:, :bins]
    (inside, tilt, bend), (level, slope) = sums[:3], sums[3:]
    flat = np.maximum(level / inside, 1e-13)
    linear = (level * bend - slope * tilt) / (inside * bend - tilt**2)
    first = flat * np.exp(np.clip(linear / flat, -2, 3) - 1)
    ratio = np.fft.irfft(np.fft.rfft(masses / first, length) * kernels[0], length)[:bins] / inside
    return _matching(first * ratio, masses)


def smooth_pair(masses: Floats, widths: Floats, correlation: float, periodic: tuple[bool, bool]) -> Floats:
    """The same in two dimensions, with a kernel that leans as the posterior does."""
    padding = np.where(periodic, 0, np.minimum(np.ceil(4 * widths) + 1, masses.shape))
    shape = tuple(
        int(size if wraps else 16 * math.ceil(size / 16))
        for size, wraps in zip(masses.shape + padding, periodic, strict=True)
    )
    rows, columns = (np.fft.fftfreq(size, 1 / size) for size in shape)
    precision = np.linalg.inv(np.outer(widths, widths) * [[1, correlation], [correlation, 1]] + np.eye(2) / 4)
    squares = precision[0, 0] * rows[:, None] ** 2 + 2 * precision[0, 1] * np.outer(rows, columns)
    kernel = np.fft.rfft2(np.exp(-(squares + precision[1, 1] * columns**2) / 2))

    def blurred(image: Floats) -> Floats:
        return np.fft.irfft2(np.fft.rfft2(image, shape) * kernel, shape)[: len(image), : image.shape[1]]

    inside = blurred(np.ones(masses.shape))
    first = np.maximum(blurred(masses) / inside, 1e-13)
    return _matching(first * blurred(masses / first) / inside, masses)


def _matching(estimate: Floats, masses: Floats) -> Floats:
    estimate = np.maximum(estimate, 0)
    return np.asarray(estimate * (masses.sum() / (estimate.sum() or 1.0)))
