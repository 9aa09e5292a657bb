"""A kernel density estimate of a 2-D histogram, with widths in bins."""

import math

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.posterior.statements.kde import MIN_SMOOTHED_MASS

_KERNEL_REACH = 4  # Widths. The histogram is padded by this much, so that the kernel does not wrap round.
_FFT_MULTIPLE = 16  # Padded lengths are multiples of this, which transform quickly.
_MIN_KERNEL_VARIANCE = 0.25  # In bins squared, so that the grid resolves a kernel however thin it is.


def smooth_pair(masses: Floats, widths: Floats, correlation: float, periodic: tuple[bool, bool]) -> Floats:
    """The smoothed probability of each cell, with a kernel as correlated as the draws.

    `widths` and `periodic` are in the order of the array's axes. The estimate is divided by the part of the
    kernel that lies inside the range, and then corrected for the flattening of peaks as in one dimension.
    """
    shape = tuple(map(_padded_length, masses.shape, widths.tolist(), periodic))
    rows, columns = (np.fft.fftfreq(length, 1 / length) for length in shape)  # Offsets, wrapped round.
    covariance = np.outer(widths, widths) * [[1, correlation], [correlation, 1]]
    precision = np.linalg.inv(covariance + _MIN_KERNEL_VARIANCE * np.eye(2))
    squared_radii = (
        precision[0, 0] * rows[:, None] ** 2
        + 2 * precision[0, 1] * np.outer(rows, columns)
        + precision[1, 1] * columns**2
    )
    kernel = np.fft.rfft2(np.exp(-squared_radii / 2))

    def convolved(image: Floats) -> Floats:
        return np.fft.irfft2(np.fft.rfft2(image, shape) * kernel, shape)[: len(image), : image.shape[1]]

    kernel_inside = convolved(np.ones(masses.shape))
    pilot = np.maximum(convolved(masses) / kernel_inside, MIN_SMOOTHED_MASS)
    estimate = np.maximum(pilot * convolved(masses / pilot) / kernel_inside, 0)
    return np.asarray(estimate * (masses.sum() / estimate.sum()))


def _padded_length(bins: int, width: float, periodic: bool) -> int:
    if periodic:
        return bins
    padding = min(math.ceil(_KERNEL_REACH * width) + 1, bins)
    return _FFT_MULTIPLE * math.ceil((bins + padding) / _FFT_MULTIPLE)
