"""The joint density of two parameters, and the probability that each of its contours encloses."""

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.statements.axes import is_grid_axis
from posterior_skills.posterior.statements.distributions import NormalDistribution, cell_edges
from posterior_skills.posterior.statements.marginal import BinnedDensity
from posterior_skills.presentation.density.smoothing import smooth_pair
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.weights import normalised_weights

_EDGE_ROUNDING = 1e-12  # Relative. A draw at the very end of the range belongs to the last bin.
_MAX_WIDTH_FACTOR = 1.3  # No kernel is wider than this times σ n^(−1/10). Chosen empirically.
_MIN_SPREAD = 1e-3  # In bins, for draws that all fall in one.
_MIN_RIDGE_BINS = 4  # Over the number of bins: the least conditional width of a Gaussian, in its σ.


class JointDensity(NamedTuple):
    """Maps of shape (ny, nx) over the bin centres `xgrid` and `ygrid`.

    `enclosed_fraction` is the probability of all that is denser, so its 0.68 contour bounds the 68% region.
    It counts what lies outside the grid too.
    """

    xgrid: Floats
    ygrid: Floats
    pdf: Floats
    enclosed_fraction: Floats

    def contour_height(self, level: float) -> float:
        """The density along the contour that encloses this probability."""
        order = np.argsort(self.enclosed_fraction, axis=None)
        return float(np.interp(level, self.enclosed_fraction.ravel()[order], self.pdf.ravel()[order]))


class JointAxis(NamedTuple):
    """An axis of a posterior, with its own density, whose range the joint density shares."""

    column: int
    density: BinnedDensity
    effective_size: float


def joint_density(
    posterior: AnyPosterior, x: JointAxis, y: JointAxis, bins: int, smooth: bool
) -> JointDensity:
    """The density on `bins` × `bins` cells. That of a grid or a Gaussian is exact, and never smoothed."""
    if isinstance(posterior, GaussianPosterior):
        estimate = _gaussian_masses(posterior, x, y, bins)
        masses = estimate / max(estimate.sum(), 1)
    elif is_grid_axis(posterior, x.column) and is_grid_axis(posterior, y.column):
        masses = estimate = _grid_masses(posterior, x, y, bins)
    else:
        masses = _histogram(posterior, x, y, bins)
        estimate = _smoothed(masses, x, y) if smooth and masses.any() else masses
    pdf = estimate / (x.density.bin_width(bins) * y.density.bin_width(bins))
    return JointDensity(x.density.centres(bins), y.density.centres(bins), pdf, _enclosed(masses, estimate))


def _enclosed(masses: Floats, estimate: Floats) -> Floats:
    """For each cell, the mass of those with a higher estimate and half of its own."""
    order = np.argsort(-estimate, axis=None, kind="stable")
    ranked = masses.ravel()[order]
    enclosed = np.empty(masses.size)
    enclosed[order] = np.clip(np.cumsum(ranked) - ranked / 2, 0, 1)
    enclosed[estimate.ravel() == 0] = 1
    return enclosed.reshape(masses.shape)


def _histogram(posterior: SamplePosterior, x: JointAxis, y: JointAxis, bins: int) -> Floats:
    """The probability in each cell, among the draws that have both values."""
    across, up = (
        (posterior.columns[axis.column] - axis.density.low) / axis.density.bin_width(bins) for axis in (x, y)
    )
    end = bins * (1 + _EDGE_ROUNDING)
    inside = (across >= 0) & (across <= end) & (up >= 0) & (up <= end)
    columns, rows = (np.minimum(places[inside], bins - 1).astype(np.intp) for places in (across, up))
    weights = normalised_weights(posterior.weights, len(inside))
    total = weights[~(np.isnan(across) | np.isnan(up))].sum() or 1.0
    masses = np.bincount(rows * bins + columns, weights[inside], bins * bins)
    return np.asarray(masses.reshape(bins, bins) / total)


def _smoothed(masses: Floats, x: JointAxis, y: JointAxis) -> Floats:
    size = min(x.effective_size, y.effective_size)
    own_widths = np.array([axis.density.bandwidth / axis.density.bin_width(len(masses)) for axis in (y, x)])
    spreads, correlation = _spreads_and_correlation(masses)
    # The best width goes as n^(−1/9) in one dimension, and as n^(−1/10) in two.
    widths = np.minimum(
        own_widths * size ** (1 / 9 - 1 / 10), _MAX_WIDTH_FACTOR * spreads * size ** (-1 / 10)
    )
    return smooth_pair(masses, widths + _MIN_SPREAD, correlation, (y.density.periodic, x.density.periodic))


def _spreads_and_correlation(masses: Floats) -> tuple[Floats, float]:
    """The standard deviations of y and x in bins, and their correlation."""
    shares, cells = masses / masses.sum(), np.arange(len(masses))
    x_shares, y_shares = shares.sum(axis=0), shares.sum(axis=1)
    x_offsets, y_offsets = cells - x_shares @ cells, cells - y_shares @ cells
    spreads = np.sqrt([y_shares @ y_offsets**2, x_shares @ x_offsets**2]) + _MIN_SPREAD
    return spreads, float(y_offsets @ shares @ x_offsets / spreads.prod())


def _grid_masses(posterior: SamplePosterior, x: JointAxis, y: JointAxis, bins: int) -> Floats:
    """The density along two axes of a grid, interpolated between its nodes and normalised to sum to 1."""
    x_nodes, columns = np.unique(posterior.columns[x.column], return_inverse=True)
    y_nodes, rows = np.unique(posterior.columns[y.column], return_inverse=True)
    weights = normalised_weights(posterior.weights, len(rows))
    at_nodes = np.bincount(rows * len(x_nodes) + columns, weights, len(y_nodes) * len(x_nodes))
    across = _interpolation_matrix(x_nodes, x.density.centres(bins))
    up = _interpolation_matrix(y_nodes, y.density.centres(bins))
    masses = up.T @ at_nodes.reshape(len(y_nodes), len(x_nodes)) @ across
    return np.asarray(masses / masses.sum())


def _interpolation_matrix(nodes: Floats, places: Floats) -> Floats:
    """The density at each place that a probability of 1 at each node gives, (nodes, places)."""
    unit_densities = np.diag(1 / np.diff(cell_edges(nodes)))
    return np.array([np.interp(places, nodes, densities) for densities in unit_densities])


def _gaussian_masses(posterior: GaussianPosterior, x: JointAxis, y: JointAxis, bins: int) -> Floats:
    """The exact density at each cell's centre, times the cell's area."""
    pair = [x.column, y.column]
    _, correlations = standardise(posterior.normal.cov[np.ix_(pair, pair)])
    # Narrower than about a bin, the ridge of a tight correlation would fall between the centres.
    tightest = np.sqrt(1 - min(_MIN_RIDGE_BINS / bins, 0.5) ** 2)
    correlation = float(np.clip(correlations[0, 1], -tightest, tightest))
    x_scores, x_widths = _cells_in_scores(posterior, x, bins)
    y_scores, y_widths = _cells_in_scores(posterior, y, bins)
    squares = x_scores**2 - 2 * correlation * np.outer(y_scores, x_scores) + y_scores[:, None] ** 2
    unexplained = 1 - correlation**2
    density = np.exp(-squares / unexplained / 2) / (2 * np.pi * np.sqrt(unexplained))
    return np.asarray(density * np.outer(y_widths, x_widths))


def _cells_in_scores(posterior: GaussianPosterior, axis: JointAxis, bins: int) -> tuple[Floats, Floats]:
    """The centres and the widths of an axis's bins, in standard scores of the underlying normal."""
    normal, centres = NormalDistribution.of_axis(posterior, axis.column), axis.density.centres(bins)
    return normal.scores(centres), axis.density.bin_width(bins) / normal.values_per_score(centres)
