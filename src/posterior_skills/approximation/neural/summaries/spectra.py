"""The power of a series or an image by frequency, and a series' strongest tones."""

from functools import cache

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.neural.summaries.peaks import Peak

MAX_BANDS = 32
LINEAR_SHARE = 0.6  # The bands' edges are this mixture of even in frequency and even in its logarithm.
DIRECTIONS = 4  # Of an image's waves.
TAPERED_SHARE = 0.1  # Of each end. Without a taper, strong frequencies leak into weak ones.
OVERSAMPLING = 4
TONE_OFFSETS = (0.5, 1, 2, 4, 8)  # In cycles: where the amplitude beside a tone is read.
TONE_EXCLUSION = 2  # Cycles between one tone and the next.
BACKGROUND_CYCLES = 2
MIN_POWER = 1e-12


@cache
def _bands(shape: tuple[int, ...]) -> Floats:
    """The weight of each Fourier coefficient in each band, (coefficients, bands)."""
    axes = [np.fft.fftfreq(side) for side in shape[:-1]] + [np.fft.rfftfreq(shape[-1])]
    frequencies = np.stack(np.meshgrid(*axes, indexing="ij")).reshape(len(shape), -1)
    radius = np.linalg.norm(frequencies, axis=0) * max(shape)
    place = LINEAR_SHARE * radius / radius.max() + (1 - LINEAR_SHARE) * np.log1p(radius) / np.log1p(
        radius.max()
    )
    count = MAX_BANDS if len(shape) == 1 else MAX_BANDS // DIRECTIONS
    band = np.minimum(place * count, count - 1).astype(int)
    if len(shape) > 1:
        direction = np.round(np.arctan2(*frequencies) / np.pi * DIRECTIONS).astype(int) % DIRECTIONS
        band = band * DIRECTIONS + direction
    members = np.where(radius > 0, band, -1)[:, None] == np.unique(band[radius > 0])
    weights: Floats = (members / members.sum(axis=0)).astype(np.float32)
    return weights


def _taper(length: int) -> Floats:
    """Tukey's."""
    from_end = np.minimum(np.arange(length), np.arange(length)[::-1]) + 0.5
    return np.sin(np.pi / 2 * np.minimum(from_end / (TAPERED_SHARE * length), 1)).astype(np.float32) ** 2


def log_band_powers(signals: Floats) -> Floats:
    """The log of the mean periodogram of signals (n, ...) in each band of frequencies, (n, bands)."""
    axes = tuple(range(1, signals.ndim))
    tapered = signals - signals.mean(axis=axes, keepdims=True)
    for axis in axes:
        tapered *= _taper(signals.shape[axis]).reshape(-1, *[1] * (signals.ndim - 1 - axis))
    transform = np.fft.rfftn(tapered, axes=axes, norm="ortho").reshape(len(signals), -1)
    logs: Floats = np.log((transform.real**2 + transform.imag**2) @ _bands(signals.shape[1:]) + MIN_POWER)
    return logs


def amplitudes(series: Floats) -> Floats:
    """The Fourier amplitudes of series (n, length), at `OVERSAMPLING` frequencies to a cycle."""
    centred = series - series.mean(axis=1, keepdims=True)
    return np.abs(np.fft.rfft(centred, OVERSAMPLING * series.shape[1], norm="ortho"))


def typical_amplitudes(series: Floats) -> Floats:
    """At each frequency, the amplitude where there is no tone."""
    typical: Floats = np.median(amplitudes(series), axis=0)
    return typical.clip(1e-3 * typical.mean() + 1e-12, None)


def falling_amplitudes(length: int) -> Floats:
    """Typical amplitudes for white noise on a smooth background, whose own fall as the inverse frequency."""
    cycles = np.arange(OVERSAMPLING * length // 2 + 1) / OVERSAMPLING
    return (1 + BACKGROUND_CYCLES / (cycles + 0.5)).astype(np.float32)


def tones(series: Floats, typical: Floats, count: int) -> list[Peak]:
    """The frequencies that most exceed their typical amplitude, each with its amplitude, phase and shape."""
    spectrum, rows = amplitudes(series), np.arange(len(series))[:, None]
    strengths, last = spectrum / typical, len(typical) - 1
    offsets = (OVERSAMPLING * np.array(TONE_OFFSETS)).astype(int)
    excluded = np.arange(-TONE_EXCLUSION * OVERSAMPLING, TONE_EXCLUSION * OVERSAMPLING + 1)
    strengths[:, 0], found = 0, []
    for _ in range(count):
        cell = strengths.argmax(axis=1)[:, None]
        for _ in range(OVERSAMPLING // 2):  # Dividing by the typical amplitude shifts the summit a little.
            near = (cell + np.arange(-1, 2)).clip(0, last)
            cell = np.take_along_axis(near, spectrum[rows, near].argmax(axis=1)[:, None], axis=1)
        before, centre, after = spectrum[rows, (cell + np.arange(-1, 2)).clip(0, last)].T
        shift = ((after - before) / (2 * np.maximum(2 * centre - before - after, 1e-12))).clip(-0.5, 0.5)
        cycles = (cell[:, 0] + shift) / OVERSAMPLING
        beside = spectrum[rows, (cell + np.concatenate([-offsets, offsets])).clip(0, last)]
        place = np.column_stack(
            [cycles, np.log(cycles + 0.5), 1 / (cycles + 0.5)]
        )  # A period is its inverse.
        found.append(Peak(cycles[:, None], np.column_stack([place, *_fitted_wave(series, cycles), beside])))
        strengths[rows, (cell + excluded).clip(0, last)] = 0
    return found


def _fitted_wave(series: Floats, cycles: Floats) -> list[Floats]:
    """The amplitude at each series' frequency, what it leaves, and its phase at the start and the middle."""
    length, centred = series.shape[1], series - series.mean(axis=1, keepdims=True)
    angles = (2 * np.pi * cycles / length).astype(np.float32)[:, None] * np.arange(length, dtype=np.float32)
    cosine, sine = (np.einsum("nt,nt->n", centred, wave(angles)) * (2 / length) for wave in (np.cos, np.sin))
    amplitude, phase = np.hypot(cosine, sine), np.arctan2(sine, cosine)
    left = np.sqrt((centred.var(axis=1) - amplitude**2 / 2).clip(0, None))
    phases = [wave(angle) for angle in (phase, phase - np.pi * cycles) for wave in (np.cos, np.sin)]
    return [amplitude, left, *phases]
