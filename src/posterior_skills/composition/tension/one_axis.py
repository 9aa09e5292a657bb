"""The test on one axis. Two histograms are convolved, which takes in every pair of draws."""

from __future__ import annotations  # Naming np.random in a signature would import it.

import math
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.shared.draws import BLOCKS, BlockedDraws, allowed_points
from posterior_skills.composition.tension.significance import (
    Significance,
    is_within_reach,
    jackknife_error,
    lower_limit,
    measured,
)
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.trust import DOUBTFUL_ESS
from posterior_skills.stats.quantiles import weighted_quantiles

_NODES = np.linspace(-8.5, 8.5, 4001)  # Of a normal, in standard deviations. Beyond lies 2e-17 of it.
_LEVELS = np.linspace(0.01, 0.99, 50)
_WINDOW, _WINDOW_OF_NORMAL = 10, 0.507  # So many steps of those levels hold a fifth; a normal's is so wide.
_ROWS_FOR_SCALE = 4000
_CELLS_PER_WIDTH, _MIN_CELLS, _MAX_CELLS = 30, 512, 16_384
_REACH_IN_WIDTHS, _MARGIN = 12, 1.5  # How far the grid goes at least, if there are draws so far out.
_BANDWIDTH = 0.6  # Times the width and n^(-1/5). It is below Silverman's, since convolving smooths as well.
_MIN_BANDWIDTH = 2.5  # In cells. With less, a hard edge rings through the whole transform.
_MAX_SIZE = 1e7  # An exact distribution is smoothed as so many draws would be.
_PRECISE_LEVEL, _MAX_DOUBLINGS = 0.03, 3  # The relative error sought in the density at Δ = 0.
_CLEAR_DIFFERENCE, _CLEAR_EXCESS = 3.5, 4.5  # Standard errors: of one density, and of the largest of many.
_MANY_DRAWS = 100
_MIN_CELL_MASS = 1e-15  # Less is the rounding of the Fourier transform.
_KOLMOGOROV_CRITICAL_VALUE = 2.2  # Over √n. Chance exceeds it once in ten thousand times.
_MAX_UNEVENNESS = 0.08  # Of the range, however few the draws. A triangle is off by 0.125.


class _Side(NamedTuple):
    """One posterior's draws as offsets from their median, with the width of their narrowest peak."""

    draws: BlockedDraws
    median: float
    width: float
    bulk: float  # The distance from the median that holds 98% of them, or more.
    quantiles: Floats  # Of the offsets, at `_LEVELS`.


def normal_nodes(gaussian: GaussianPosterior) -> BlockedDraws:
    """A normal or log-normal of one axis as weighted points, which have no Monte Carlo error."""
    points, weights = gaussian.from_standard(_NODES[:, None]).T, np.exp(-np.square(_NODES) / 2)
    is_inside = allowed_points(gaussian, points)
    points, weights = points[:, is_inside], weights[is_inside]
    return BlockedDraws(points, weights / weights.sum(), np.zeros(len(weights), np.int64), math.inf)


def axis_significance(
    first: BlockedDraws, second: BlockedDraws, period: float, rng: np.random.Generator
) -> Significance:
    """The number of sigma between draws of one axis; `period` is infinite unless it is an angle."""
    ours, theirs = _side(first, rng), _side(second, rng)
    if _allows_equally(ours, theirs, period) or _allows_equally(theirs, ours, period):
        return Significance(0.0)
    zero = theirs.median - ours.median  # Where Δ = 0 lies among the differences of the offsets.
    if math.isfinite(period):
        zero = math.remainder(zero, period)
    width = math.hypot(ours.width, theirs.width) or math.hypot(ours.bulk, theirs.bulk) or abs(zero) or 1.0
    reaches = [
        min(
            float(np.abs(side.draws.points).max()),
            max(_REACH_IN_WIDTHS * width, _MARGIN * (side.bulk + abs(zero))),
        )
        for side in (ours, theirs)
    ]
    length = min(2 * (sum(reaches) + width), period)
    cells = int(np.clip(2 ** math.ceil(math.log2(_CELLS_PER_WIDTH * length / width)), _MIN_CELLS, _MAX_CELLS))
    step = length / cells
    spectra = [
        np.fft.rfft(_histograms(side.draws, reach, step, cells))
        for side, reach in zip((ours, theirs), reaches, strict=True)
    ]
    spectrum = np.broadcast_to(spectra[0] * spectra[1].conj(), (1 + BLOCKS, cells // 2 + 1))
    size = min(first.size, second.size, _MAX_SIZE)
    bandwidth, place = max(_BANDWIDTH * width * size**-0.2 / step, _MIN_BANDWIDTH), zero / step + cells // 2
    if length == period:  # The cells close into a ring, and the last has no neighbour above.
        place = min(place, math.nextafter(cells - 1, 0))
    inflation = max(first.inflation, second.inflation)
    density = _smoothed(spectrum, bandwidth, place, inflation)
    return _significance(np.maximum(_convolved(spectrum, 0.0), 0), density, place, inflation, size)


def _allows_equally(side: _Side, other: _Side, period: float) -> bool:
    """Whether one is flat over a range that holds the other. Then no Δ has more density than Δ = 0."""
    low, high = side.draws.points.min(), side.draws.points.max()
    by_chance = _KOLMOGOROV_CRITICAL_VALUE / math.sqrt(min(side.draws.size, _ROWS_FOR_SCALE))
    unevenness = np.abs(side.quantiles - low - _LEVELS * (high - low)).max()
    if side.draws.size < DOUBTFUL_ESS or not unevenness < min(by_chance, _MAX_UNEVENNESS) * (high - low):
        return False
    offsets = other.draws.points[0] + (other.median - side.median) - low
    if math.isfinite(period):
        offsets %= period
    return bool(other.draws.weights @ ((offsets >= 0) & (offsets <= high - low)) > _LEVELS[-1])


def _convolved(spectrum: np.ndarray, bandwidth: float) -> Floats:
    """The cells of Δ, with the two medians' difference in the middle, smoothed over so many cells."""
    frequencies = np.linspace(0, np.pi, spectrum.shape[1])
    return np.fft.fftshift(np.fft.irfft(spectrum * np.exp(-np.square(frequencies * bandwidth) / 2)), axes=-1)


def _smoothed(spectrum: np.ndarray, bandwidth: float, zero: float, inflation: float) -> Floats:
    """The density of Δ. Where few draws lie near Δ = 0 it is smoothed more, unless that changes it there."""
    density = _convolved(spectrum, bandwidth)
    if not 0 <= zero < density.shape[1] - 1:
        return density
    for doubling in range(1, _MAX_DOUBLINGS + 1):
        levels = _at(density, zero)
        error = jackknife_error(levels[1:], inflation)
        if error <= _PRECISE_LEVEL * levels[0]:
            break
        smoother = _convolved(spectrum, bandwidth * 2**doubling)
        if abs(_at(smoother, zero)[0] - levels[0]) > _CLEAR_DIFFERENCE * error:
            break
        density = smoother
    return density


def _side(draws: BlockedDraws, rng: np.random.Generator) -> _Side:
    few = draws.thinned(_ROWS_FOR_SCALE + len(_NODES), rng)
    quantiles = weighted_quantiles(few.points[0], few.weights, _LEVELS)
    median = float(quantiles[len(quantiles) // 2])
    width = float((quantiles[_WINDOW:] - quantiles[:-_WINDOW]).min()) / _WINDOW_OF_NORMAL
    bulk = float(np.abs(quantiles - median).max())
    return _Side(draws._replace(points=draws.points - median), median, width, bulk, quantiles - median)


def _histograms(draws: BlockedDraws, reach: float, step: float, cells: int) -> Floats:
    """The mass in each cell of a ring: of all the draws, and then without each block, (1 + BLOCKS, cells).

    An exact distribution has the first row only. Each draw is shared between its two nearest cells.
    """
    values = draws.points[0]
    # Far draws are spread over the outer quarter of the grid: heaped at its end, they would make a peak.
    if (far := np.flatnonzero(np.abs(values) > reach)).size:
        values = values.copy()
        values[far] = np.sign(values[far]) * reach * np.linspace(0.75, 1, len(far))
    positions = values / step
    below = np.floor(positions)
    upper_share, index = (positions - below) * draws.weights, below.astype(np.int64)
    starts, size = draws.blocks * cells, BLOCKS * cells
    by_block = np.bincount(starts + index % cells, draws.weights - upper_share, size)
    by_block = (by_block + np.bincount(starts + (index + 1) % cells, upper_share, size)).reshape(
        BLOCKS, cells
    )
    whole = by_block.sum(axis=0, keepdims=True)
    if math.isinf(draws.size):
        return np.asarray(whole)
    rows = np.concatenate([whole, whole - by_block])
    return np.asarray(rows / np.maximum(rows.sum(axis=1, keepdims=True), np.finfo(float).tiny))


def _significance(mass: Floats, density: Floats, zero: float, inflation: float, size: float) -> Significance:
    """From the mass and the smoothed density of Δ in each cell, and the place of Δ = 0 among the cells."""
    tails: Floats = np.zeros(len(mass))
    if 0 <= zero < mass.shape[1] - 1 and (levels := _at(density, zero))[0] > _MIN_CELL_MASS:
        below = np.cumsum(mass, axis=1) - mass / 2
        if _has_equal_tails(density - levels[:, None], below[0], zero, inflation):
            lower = _at(below, zero)
            tails = 2 * (lower if lower[0] < 0.5 else 1 - lower)
        else:
            # A cell that the level crosses counts in part.
            slopes = np.maximum(np.abs(np.gradient(density, axis=1)), np.finfo(float).eps)
            tails = (mass * np.clip(0.5 + (levels[:, None] - density) / slopes, 0, 1)).sum(axis=1)
    tail, error = float(tails[0]), float(jackknife_error(tails[1:], inflation))
    # On a flat top a large tail is uncertain too, but not for want of draws in it.
    if is_within_reach(tail, error) or tail * size > _MANY_DRAWS:
        return measured(tail, error)
    growing = np.cumsum(mass[:, np.argsort(density[0], kind="stable")], axis=1)
    return lower_limit(growing[0], jackknife_error(growing[1:], inflation), tail)


def _at(rows: Floats, position: float) -> Floats:
    """Each row, interpolated between two cells."""
    index, share = int(position), position % 1
    return np.asarray(rows[:, index] * (1 - share) + rows[:, index + 1] * share)


def _has_equal_tails(excess: Floats, below: Floats, zero: float, inflation: float) -> bool:
    """Whether the density, less that at Δ = 0, could be positive just between two equal tails.

    Then that interval is used. On a flat top, as where a prior sets the width, noise alone would otherwise
    decide which cells are the denser.
    """
    share = float(_at(below[None], zero)[0])
    is_inside = np.abs(below - 0.5) < abs(share - 0.5)
    contradiction = np.where(is_inside, -excess[0], excess[0])
    return bool((contradiction <= _CLEAR_EXCESS * jackknife_error(excess[1:], inflation)).all())
