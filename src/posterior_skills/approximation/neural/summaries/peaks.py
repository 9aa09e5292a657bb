"""Where a series or an image has its strongest peaks, at any scale, and what it looks like around them.

The scales are those of the undecimated ("à trous") wavelet transform (Holschneider et al. 1989).
"""

import itertools
from functools import cache
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers

MAX_LEVELS = 8
WHITE_NOISE_SIGNALS = 50
BACKGROUND_LEVELS = 3  # A peak is measured against the same data smoothed so many levels further.
EXCLUSION_WIDTHS = 2.5  # A later peak must lie so many of its own or the earlier one's widths away.


class Peak(NamedTuple):
    """One peak of each of n signals: its place (n, axes), and all that describes it, (n, features)."""

    place: Floats
    features: Floats


class ScaleSpace:
    """Signals (n, ...) smoothed over widths that double from level to level."""

    def __init__(self, signals: Floats) -> None:
        self.shape = signals.shape[1:]
        self.levels = int(np.clip(np.log2(min(self.shape)) - 1, 1, MAX_LEVELS))
        smoothed = [signals]
        for level in range(self.levels + BACKGROUND_LEVELS - 1):
            smoothed.append(_smooth(smoothed[-1], 2**level))
        self._smoothed = np.stack(smoothed).reshape(len(smoothed), len(signals), -1)
        self._contrasts = self._smoothed[: self.levels] - self._smoothed[BACKGROUND_LEVELS:]

    def typical_contrasts(self) -> Floats:
        """For each level, the size of a contrast where there is no peak."""
        typical: Floats = np.median(np.abs(self._contrasts).reshape(self.levels, -1), axis=1)
        return typical.clip(0.01 * self._contrasts.std(axis=(1, 2)) + 1e-12, None)

    def peaks(self, typical: Floats, sign: int, count: int) -> list[Peak]:
        """The strongest maxima, or with the sign −1 minima, in units of each level's typical contrast."""
        strengths = self._contrasts * (sign / typical).astype(np.float32)[:, None, None]
        rows, found = np.arange(strengths.shape[1]), []
        for number in range(count):
            cells = strengths.argmax(axis=2)
            best = np.take_along_axis(strengths, cells[..., None], axis=2)[..., 0]
            level = best.argmax(axis=0)
            cell = np.stack(np.unravel_index(cells[level, rows], self.shape), axis=1)
            place = self._refined(cell, level, sign)
            strength = np.arcsinh(best[level, rows].clip(0, None))
            found.append(Peak(place, np.column_stack([place, strength, self._surroundings(place)])))
            if number < count - 1:
                self._exclude(strengths, place, level)
        return found

    def _refined(self, cell: Integers, level: Integers, sign: int) -> Floats:
        """The vertex of a parabola through each peak and its neighbours, along each axis."""
        rows, place = np.arange(len(cell)), cell.astype(float)

        def value(cells: Integers) -> Floats:
            flat = np.ravel_multi_index(tuple(cells.T), self.shape, mode="clip")
            values: Floats = sign * self._contrasts[level, rows, flat]
            return values

        centre = value(cell)
        for axis, step in enumerate(np.eye(len(self.shape), dtype=int)):
            before, after = value(cell - step), value(cell + step)
            bend = np.maximum(2 * centre - before - after, 1e-12)
            place[:, axis] += ((after - before) / (2 * bend)).clip(-0.5, 0.5)
        return place

    def _surroundings(self, place: Floats) -> Floats:
        """Each level's values at the place and one width from it in every direction, interpolated."""
        axes, levels = len(self.shape), np.arange(self.levels + 1)
        stencil = np.array(list(itertools.product((-1, 0, 1), repeat=axes)))
        places = place[:, None, None] + _widths(levels)[:, None, None] * stencil  # (n, levels, stencil, axes)
        lower, rows = np.floor(places).astype(int), np.arange(len(place))[:, None, None]
        fractions, values = places - lower, np.zeros(places.shape[:-1])
        for corner in itertools.product((0, 1), repeat=axes):
            flat = np.ravel_multi_index(tuple(np.moveaxis(lower + corner, -1, 0)), self.shape, mode="clip")
            weights = np.where(corner, fractions, 1 - fractions).prod(axis=-1)
            values += weights * self._smoothed[levels[:, None], rows, flat]
        return values.reshape(len(place), -1)

    def _exclude(self, strengths: Floats, place: Floats, level: Integers) -> None:
        cells = np.indices(self.shape, np.float32).reshape(len(self.shape), -1)
        distances = np.abs(cells - place[..., None].astype(np.float32)).max(axis=1)
        for other, strength in enumerate(strengths):
            reach = EXCLUSION_WIDTHS * _widths(np.maximum(level, other))
            strength[distances <= reach[:, None].astype(np.float32)] = 0


def _widths(levels: Integers) -> Floats:
    """About 1.3 standard deviations of each level's smoothing, and at least one entry."""
    widths: Floats = np.maximum(0.55 * 2.0**levels, 1)
    return widths


def _smooth(signals: Floats, step: int) -> Floats:
    """Convolve each axis but the first with ¼, ½, ¼ at this spacing, reflecting at the ends."""
    for axis in range(1, signals.ndim):
        length = signals.shape[axis]
        shift, signals = min(step, length // 2), signals.swapaxes(axis, -1)
        total = signals + signals
        total[..., shift:] += signals[..., : length - shift]
        total[..., :shift] += signals[..., :shift][..., ::-1]
        total[..., : length - shift] += signals[..., shift:]
        total[..., length - shift :] += signals[..., length - shift :][..., ::-1]
        total *= 0.25
        signals = total.swapaxes(axis, -1)
    return signals


@cache
def white_noise_contrasts(shape: tuple[int, ...]) -> Floats:
    """`ScaleSpace.typical_contrasts` for white noise."""
    noise = np.random.default_rng(0).standard_normal((WHITE_NOISE_SIGNALS, *shape), dtype=np.float32)
    return ScaleSpace(noise).typical_contrasts()


def best_step(series: Floats) -> Floats:
    """Where one change of level best explains each series (n, length): its place, the levels, the gain."""
    length, mean = series.shape[1], series.mean(axis=1)
    before = np.arange(1, length)
    sums = (series - mean[:, None]).cumsum(axis=1)[:, :-1]
    gains = sums**2 * (length / (before * (length - before))).astype(np.float32)
    rows, best = np.arange(len(series)), gains.argmax(axis=1)
    levels = [mean + sums[rows, best] / before[best], mean - sums[rows, best] / (length - before[best])]
    return np.column_stack([before[best], *levels, np.log(gains[rows, best] + 1e-12)])


def in_order_of_place(peaks: list[Peak]) -> Floats:
    """The features of several peaks, from left to right, so that two of like strength do not change roles."""
    order = np.argsort([peak.place[:, -1] for peak in peaks], axis=0)
    features = np.take_along_axis(np.stack([peak.features for peak in peaks]), order[..., None], axis=0)
    return np.hstack(list(features))
