"""The joint density of two parameters, and the probability that each of its contours encloses."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.summary import kde
from posterior_skills.summary.laws import Cells, Normal
from posterior_skills.summary.marginal import Density


class Joint(NamedTuple):
    """Maps of shape (ny, nx) over the bin centres `xgrid` and `ygrid`.

    `enclosed_fraction` is the probability of all that is denser, so its 0.68 contour bounds the 68% region.
    It counts what lies outside the grid too.
    """

    xgrid: Floats
    ygrid: Floats
    pdf: Floats
    enclosed_fraction: Floats

    def height(self, level: float) -> float:
        """The density along the contour that encloses this probability."""
        order = np.argsort(self.enclosed_fraction, axis=None)
        return float(np.interp(level, self.enclosed_fraction.ravel()[order], self.pdf.ravel()[order]))


def of_draws(
    pair: Floats, weights: Floats, ranges: tuple[Density, Density], size: float, bins: int, smooth: bool
) -> Joint:
    """The joint density of draws, (2, n), that are worth `size` independent ones."""
    steps = np.array([(each.high - each.low) / bins for each in ranges])
    places = (pair - np.array([[each.low] for each in ranges])) / steps[:, None]
    inside = ((places >= 0) & (places <= bins * (1 + 1e-12))).all(axis=0)
    x, y = np.minimum(places[:, inside], bins - 1).astype(np.intp)
    total = weights[~np.isnan(places).any(axis=0)].sum() or 1.0
    masses = np.bincount(y * bins + x, weights[inside], bins * bins).reshape(bins, bins) / total
    if not smooth or not masses.any():
        return _joint(ranges, masses, masses)
    # A second dimension thins the draws out, so the kernel widens as size^(1/9 − 1/10).
    widths = np.array([each.bandwidth for each in ranges]) / steps * size ** (1 / 90)
    spreads, correlation = _shape(masses)
    widths = np.minimum(widths, 1.3 * spreads * size**-0.1) + 1e-3
    wraps = (ranges[1].periodic, ranges[0].periodic)
    return _joint(ranges, masses, kde.smooth_pair(masses, widths[::-1], correlation, wraps))


def _shape(masses: Floats) -> tuple[Floats, float]:
    """The standard deviations of x and y in bins, and their correlation."""
    shares = masses / masses.sum()
    of_x, of_y, cells = shares.sum(axis=0), shares.sum(axis=1), np.arange(len(masses))
    x, y = cells - of_x @ cells, cells - of_y @ cells
    spreads = np.sqrt([of_x @ x**2, of_y @ y**2]) + 1e-3
    return spreads, float(y @ shares @ x / spreads.prod())


def of_grid(pair: Floats, weights: Floats, ranges: tuple[Density, Density], bins: int) -> Joint:
    """The joint density along two axes of a grid, interpolated between its nodes."""
    (xs, x), (ys, y) = (np.unique(values, return_inverse=True) for values in pair)
    cells = np.bincount(y * len(xs) + x, weights, len(xs) * len(ys)).reshape(len(ys), len(xs))
    across, down = (
        np.array(
            [np.interp(each.centres(bins), nodes, Cells(nodes, unit).heights) for unit in np.eye(len(nodes))]
        )
        for each, nodes in zip(ranges, (xs, ys), strict=True)
    )
    masses = down.T @ cells @ across
    return _joint(ranges, masses / masses.sum(), masses / masses.sum())


def of_normal(
    laws: tuple[Normal, Normal], correlation: float, ranges: tuple[Density, Density], bins: int
) -> Joint:
    """The exact joint density of two axes whose underlying normals have this correlation."""
    x, y = (law.scores(each.centres(bins)) for law, each in zip(laws, ranges, strict=True))
    # Narrower than a bin, the ridge would fall between the centres.
    tightest = np.sqrt(1 - min(4 / bins, 0.5) ** 2)
    correlation = float(np.clip(correlation, -tightest, tightest))
    squares = (x**2 - 2 * correlation * np.outer(y, x) + y[:, None] ** 2) / (1 - correlation**2)
    across, down = (
        (each.high - each.low)
        / bins
        / law.std
        / (each.centres(bins) - law.link.offset if law.link else np.ones(bins))
        for law, each in zip(laws, ranges, strict=True)
    )
    masses = np.exp(-squares / 2) / (2 * np.pi * np.sqrt(1 - correlation**2)) * np.outer(down, across)
    return _joint(ranges, masses / max(masses.sum(), 1), masses)


def _joint(ranges: tuple[Density, Density], masses: Floats, estimate: Floats) -> Joint:
    bins, order = len(masses), np.argsort(-estimate, axis=None, kind="stable")
    ranked = masses.ravel()[order]
    enclosed = np.empty(masses.size)
    enclosed[order] = np.clip(np.cumsum(ranked) - ranked / 2, 0, 1)
    enclosed[estimate.ravel() == 0] = 1
    x, y = ranges
    area = (x.high - x.low) / bins * (y.high - y.low) / bins
    return Joint(x.centres(bins), y.centres(bins), estimate / area, enclosed.reshape(bins, bins))
