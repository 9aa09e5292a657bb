"""Kernel density estimates of histograms, many at a time, with widths in bins.

Both ends of a histogram are treated as hard edges. Where the posterior has none its density is near zero
there, so the correction does nothing, and a bound need not be declared to be respected.
"""

import functools
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats

MIN_SMOOTHED_MASS = 1e-13  # Above the rounding noise of an FFT, so that it is safe to divide by.
_MIN_EXPONENT = -100  # Lower ones would give subnormal numbers, which are slow.

# The plug-in rule of Botev, Grotowski and Kroese (2010), on the unit interval. The roughness of each
# derivative of the density gives the best kernel for estimating that of the one below, down to the second.
_HIGHEST_DERIVATIVE = 7
_PLUG_IN_ROUNDS = 2
_COSINE_TERMS = 512
_SQUARED_FREQUENCIES = (np.pi * np.arange(1, _COSINE_TERMS + 1)) ** 2
_FREQUENCY_POWERS = _SQUARED_FREQUENCIES ** np.arange(_HIGHEST_DERIVATIVE + 1)[:, None]
_FREQUENCY_CUTOFF = 2.5  # Over the kernel's width. Higher terms are damped by more than exp(−60).
_MIN_ROUGHNESS = 1e-12  # A flat density has none.

# These four were chosen empirically.
_MAX_PLUG_IN_VARIANCE = 0.01
_WIDTH_FACTOR = 0.97
_MIN_WIDTH_IN_BINS = 0.6
_MAX_WIDTH_IN_RANGES = 0.15

_MIN_BINS_PER_WIDTH = 8
_EDGE_CORRECTION_LIMITS = (-2, 3)  # On the ratio of the linear to the constant fit, which is noise in a tail.
# ∫K² of the bias-corrected kernel, to first order 2φ − φ∗φ: 2/√π − 4/√(6π) + 1/√(8π).
_KERNEL_ROUGHNESS = 0.41


def bandwidths(masses: Floats, effective_sizes: Floats, spreads: Floats) -> Floats:
    """The widths for `smooth`.

    Parameters
    ----------
    masses
        A histogram of at least 512 bins in each row.
    effective_sizes, spreads
        For each row, the effective number of draws, and a robust standard deviation in bins.
    """
    bins = masses.shape[1]
    spectrum = np.fft.rfft(masses, 2 * bins)[:, 1 : _COSINE_TERMS + 1]
    power = 2 * np.square((spectrum * _half_bin_shift(bins)).real)
    variances = (np.maximum(spreads, 1) / bins) ** 2 * effective_sizes ** (-2 / 5)  # Normal reference rule.
    for _ in range(_PLUG_IN_ROUNDS):
        variances = _plug_in_variances(power, effective_sizes, variances)
    # Correcting the bias lets the width shrink as n^(−1/9) instead of n^(−1/5).
    widths = np.sqrt(variances) * effective_sizes ** (1 / 5 - 1 / 9) * _WIDTH_FACTOR
    return np.asarray(np.clip(widths, _MIN_WIDTH_IN_BINS / bins, _MAX_WIDTH_IN_RANGES) * bins)


@functools.cache
def _half_bin_shift(bins: int) -> NDArray[np.complex128]:
    """What turns a padded Fourier transform into the cosine transform."""
    return np.exp(-0.5j * np.sqrt(_SQUARED_FREQUENCIES) / bins)


def _plug_in_variances(power: Floats, sizes: Floats, variances: Floats) -> Floats:
    """One step towards the fixed point of the kernel's variance."""
    roughness = _roughness(power, _HIGHEST_DERIVATIVE, variances)
    for derivative in range(_HIGHEST_DERIVATIVE - 1, 1, -1):
        pilot_variances = (_pilot_constant(derivative) / (sizes * roughness)) ** (2 / (3 + 2 * derivative))
        roughness = _roughness(power, derivative, pilot_variances)
    optimal = (2 * math.sqrt(math.pi) * sizes * roughness) ** (-2 / 5)
    return np.asarray(np.minimum(optimal, _MAX_PLUG_IN_VARIANCE))


@functools.cache
def _pilot_constant(derivative: int) -> float:
    odd_factorial = math.prod(range(1, 2 * derivative, 2))
    return float(2 * (1 + 0.5 ** (derivative + 0.5)) / 3 * odd_factorial / math.sqrt(2 * math.pi))


def _roughness(power: Floats, derivative: int, variances: Floats) -> Floats:
    """The integrated square of a derivative of each density, once smoothed with a kernel of that variance."""
    terms = int(_FREQUENCY_CUTOFF / math.sqrt(variances.min())) + 2
    damping = np.exp(np.maximum(variances[:, None] * -_SQUARED_FREQUENCIES[:terms], _MIN_EXPONENT))
    return np.asarray((power[:, :terms] * damping) @ _FREQUENCY_POWERS[derivative, :terms] + _MIN_ROUGHNESS)


def smooth(masses: Floats, widths: Floats, periodic: Sequence[bool]) -> Floats:
    """The smoothed probability of each bin, for a histogram in each row.

    A wide kernel needs few bins, so a row's bins are merged until its kernel spans 8 to 16 of them, and the
    result is interpolated back. Rows that are treated alike are transformed together.
    """
    halvings = np.log2(np.maximum(widths / _MIN_BINS_PER_WIDTH, 1)).astype(int)
    groups: dict[tuple[int, bool], list[int]] = {}
    for row, treatment in enumerate(zip((2**halvings).tolist(), periodic, strict=True)):
        groups.setdefault(treatment, []).append(row)
    smoothed = np.empty_like(masses)
    for (factor, wraps), rows in groups.items():
        merged = masses[rows].reshape(len(rows), -1, factor).sum(axis=2)
        coarse = _bias_corrected(merged, widths[rows] / factor, wraps)
        smoothed[rows] = np.maximum(_interpolated(coarse, factor, wraps), 0)
    totals = smoothed.sum(axis=1)
    return np.asarray(smoothed * (masses.sum(axis=1) / np.where(totals > 0, totals, 1))[:, None])


def _interpolated(coarse: Floats, factor: int, periodic: bool) -> Floats:
    """Each row at the centres of `factor` times as many bins, a power of two; linearly."""
    if factor == 1:
        return coarse
    if periodic:
        before, after = coarse[:, -1:], coarse[:, :1]
    else:
        before, after = 2 * coarse[:, :1] - coarse[:, 1:2], 2 * coarse[:, -1:] - coarse[:, -2:-1]
    padded = np.concatenate([before, coarse, after], axis=1)
    fractions = (np.arange(factor) + 0.5) / factor
    fine = padded[:, :-1, None] + (padded[:, 1:] - padded[:, :-1])[..., None] * fractions
    overhang = factor // 2  # The padding's centres lie half a coarse bin outside the range.
    return np.asarray(fine.reshape(len(coarse), -1)[:, overhang:-overhang])


def _bias_corrected(masses: Floats, widths: Floats, periodic: bool) -> Floats:
    """A Gaussian kernel estimate without its two main biases.

    A locally linear fit removes that at the edges (Jones and Foster, 1996), and a second pass over the ratio
    of data to fit removes the flattening of peaks (Jones, Linton and Nielsen, 1995).
    """
    bins = masses.shape[1]
    length = bins if periodic else 2 * bins  # Padding keeps a convolution from wrapping round.
    offsets = ((np.arange(length) + length // 2) % length - length // 2) / widths[:, None]
    kernel = np.exp(np.maximum(-(offsets**2) / 2, _MIN_EXPONENT))
    # One transform of a stack is quicker than one of each. These are the kernel times offset⁰, ¹ and ².
    kernels = np.fft.rfft([kernel, kernel * offsets, kernel * offsets**2])
    window, data = np.fft.rfft([np.ones(masses.shape), masses], length)
    convolved = np.fft.irfft(np.concatenate([kernels * window, kernels[:2] * data]), length)[..., :bins]
    # The moments of the part of the kernel that lies inside the range, and of the data under the kernel.
    window_0, window_1, window_2, data_0, data_1 = convolved
    constant_fit = np.maximum(data_0 / window_0, MIN_SMOOTHED_MASS)
    linear_fit = (data_0 * window_2 - data_1 * window_1) / (window_0 * window_2 - window_1**2)
    pilot = constant_fit * np.exp(np.clip(linear_fit / constant_fit, *_EDGE_CORRECTION_LIMITS) - 1)
    smoothed_ratio = np.fft.irfft(np.fft.rfft(masses / pilot, length) * kernels[0], length)[:, :bins]
    return np.asarray(pilot * smoothed_ratio / window_0)


def standard_errors(smoothed: Floats, width: float, effective_size: float) -> Floats:
    """The noise in each bin of one row from `smooth`: √(f ∫K² / (n h)), with f raised by one draw."""
    size_times_width = effective_size * width
    return np.asarray(np.sqrt((smoothed + 1 / size_times_width) * (_KERNEL_ROUGHNESS / size_times_width)))
