"""Kernel density estimates on a regular grid, with widths in bins.

Both ends of the grid are treated as hard edges. Where the posterior has none its density is near zero there,
so the correction does nothing, and a bound need not be declared to be respected.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats

_STAGES = range(6, 1, -1)
_PILOT = {
    order: 2 * (1 + 0.5 ** (order + 0.5)) / 3 * math.prod(range(1, 2 * order, 2)) / math.sqrt(2 * math.pi)
    for order in _STAGES
}
_SQUARES = (np.pi * np.arange(1, 513)) ** 2
_POWERS = _SQUARES ** np.arange(8)[:, None]


def bandwidths(masses: Floats, sizes: Floats, spreads: Floats) -> Floats:
    """The widths for `smooth`, by the plug-in rule of Botev, Grotowski and Kroese (2010).

    Parameters
    ----------
    masses
        A histogram of at least 512 bins in each row.
    sizes, spreads
        For each row, the effective number of draws, and a robust standard deviation in bins.
    """
    bins = masses.shape[1]
    spectrum = np.fft.rfft(masses, 2 * bins)[:, 1 : len(_SQUARES) + 1]
    power = 2 * np.square((spectrum * _half_bin_shift(bins)).real)
    times = (np.maximum(spreads, 1) / bins) ** 2 * sizes**-0.4
    for _ in range(2):
        roughness = _roughness(power, 7, times)
        for order in _STAGES:
            roughness = _roughness(
                power, order, (_PILOT[order] / (sizes * roughness)) ** (2 / (3 + 2 * order))
            )
        times = np.minimum((2 * math.sqrt(math.pi) * sizes * roughness) ** -0.4, 0.01)
    # Correcting the bias lets the width shrink as size^(−1/9) instead of size^(−1/5).
    return np.asarray(np.clip(np.sqrt(times) * sizes ** (4 / 45) * 0.97, 0.6 / bins, 0.15) * bins)


@functools.cache
def _half_bin_shift(bins: int) -> NDArray[np.complex128]:
    """What turns a padded Fourier transform into the cosine transform."""
    return np.exp(-0.5j * np.sqrt(_SQUARES) / bins)


def _roughness(power: Floats, order: int, times: Floats) -> Floats:
    """The integrated square of a derivative of each density, once smoothed with variance `times`."""
    count = int(2.5 / math.sqrt(times.min())) + 2
    damping = np.exp(np.maximum(times[:, None] * -_SQUARES[:count], -100))
    return np.asarray((power[:, :count] * damping) @ _POWERS[order, :count] + 1e-12)


def smooth(masses: Floats, widths: Floats, periodic: Sequence[bool]) -> Floats:
    """The smoothed probability of each bin, for a histogram in each row.

    A wide kernel needs few bins, so rows are merged until theirs spans 8 to 16, and interpolated back.
    """
    bins, smoothed = masses.shape[1], np.empty_like(masses)
    kinds = list(zip((1 << np.log2(np.maximum(widths / 8, 1)).astype(int)).tolist(), periodic, strict=True))
    for merged, wraps in set(kinds):
        rows = [row for row, kind in enumerate(kinds) if kind == (merged, wraps)]
        coarse = _corrected(
            masses[rows].reshape(len(rows), -1, merged).sum(axis=2), widths[rows] / merged, wraps
        )
        ends = coarse[:, [-1, 0]] if wraps else 2 * coarse[:, [0, -1]] - coarse[:, [1, -2]]
        padded = np.concatenate([ends[:, :1], coarse, ends[:, 1:]], axis=1)
        parts = (np.arange(merged) + 0.5 * (merged > 1)) / merged
        fine = (padded[:, :-1, None] + (padded[:, 1:] - padded[:, :-1])[..., None] * parts).reshape(
            len(rows), -1
        )
        smoothed[rows] = np.maximum(fine[:, (merged + 1) // 2 :][:, :bins], 0)
    totals = smoothed.sum(axis=1)
    return np.asarray(smoothed * (masses.sum(axis=1) / np.where(totals > 0, totals, 1))[:, None])


def _corrected(masses: Floats, widths: Floats, periodic: bool) -> Floats:
    """A Gaussian kernel estimate without its two main biases.

    A locally linear fit removes that at the edges (Jones and Foster, 1996), and a second pass over the ratio
    of data to fit removes the flattening of peaks (Jones, Linton and Nielsen, 1995).
    """
    bins = masses.shape[1]
    length = bins if periodic else 2 * bins
    offsets = ((np.arange(length) + length // 2) % length - length // 2) / widths[:, None]
    kernel = np.exp(np.maximum(-(offsets**2) / 2, -100))
    kernels = np.fft.rfft([kernel, kernel * offsets, kernel * offsets**2])
    window, data = np.fft.rfft([np.ones(masses.shape), masses], length)
    sums = np.fft.irfft(np.concatenate([kernels * window, kernels[:2] * data]), length)[..., :bins]
    (inside, tilt, bend), (level, slope) = sums[:3], sums[3:]
    flat = np.maximum(level / inside, 1e-13)
    linear = (level * bend - slope * tilt) / (inside * bend - tilt**2)
    first = flat * np.exp(np.clip(linear / flat, -2, 3) - 1)
    ratios = np.fft.irfft(np.fft.rfft(masses / first, length) * kernels[0], length)[:, :bins]
    return np.asarray(first * ratios / inside)


def smooth_pair(masses: Floats, widths: Floats, correlation: float, periodic: tuple[bool, bool]) -> Floats:
    """The smoothed probability of each cell of one 2-D histogram, with a kernel that leans as it does."""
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
    estimate = np.maximum(first * blurred(masses / first) / inside, 0)
    return np.asarray(estimate * (masses.sum() / estimate.sum()))
