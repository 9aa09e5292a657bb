"""An input's density over the shared axes: exact for a Gaussian, and fitted for draws. Points are (d, n)."""

from __future__ import annotations  # Naming np.random in a signature would import it.

import math
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.composition.combine.edges import EVALUATED_CLOSENESS, FITTED_CLOSENESS, Edges
from posterior_skills.composition.shared.angles import nearest_turn, periods_of, wrapped_log_density
from posterior_skills.composition.shared.draws import BlockedDraws, Frame, blocked_draws, moments
from posterior_skills.composition.shared.mixture_fit import fit_halves, mixture_moments, product_mixture
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.logspace import log_sum_exp, softmax
from posterior_skills.stats.mixtures import GaussianMixture, blend
from posterior_skills.stats.quantiles import weighted_quantiles
from posterior_skills.stats.weights import kish_size

_ROWS_PER_BATCH, _ROWS_FOR_EDGES = 4096, 20_000
_OUTERMOST_DRAWS, _MAX_OUTERMOST_SHARE = 5, 0.05  # Beyond the last five effective draws, a fit extrapolates.
_WINDOW_WIDENINGS = (2, 4, 8, 16, 64)  # Of the result's variance.
_MIN_DRAWS_IN_WINDOW = 200
_CHANCE_ERRORS = 3
_RIDGE_VARIANCE = 0.2  # Of a correlation matrix: what a correlation of 0.8 gives.
_RESOLUTION = 1e-13  # Relative. A smaller width is what rounding gives a fixed value.


class DensityQuality(NamedTuple):
    """How well a density is known where the result lies.

    Attributes
    ----------
    error
        What it may have moved a mean by, or changed a width by, in standard deviations of the result.
    extrapolated
        The share of the result that lies beyond the draws.
    size
        The effective number of draws that it allows the result.
    is_resolved
        Whether the fit could follow the shape of the draws.
    """

    error: float = 0.0
    extrapolated: float = 0.0
    size: float = math.inf
    is_resolved: bool = True


class GaussianDensity:
    """That of a Gaussian, with any log-normal axes and angles."""

    def __init__(self, posterior: GaussianPosterior) -> None:
        self._posterior, self._frame = posterior, Frame.of(*posterior.normal)

    def log_density(self, points: Floats) -> Floats:
        """Up to a constant."""
        posterior = self._posterior
        return wrapped_log_density(
            self._on_line, points, posterior.mean, posterior.std, periods_of(posterior.axes)
        )

    def _on_line(self, points: Floats) -> Floats:
        underlying = underlying_values(self._posterior, points)
        is_linked = [axis.link is not None for axis in self._posterior.axes]
        with np.errstate(invalid="ignore"):
            density = -np.square(self._frame.whitened(underlying)).sum(axis=0) / 2
            density -= underlying[is_linked].sum(axis=0)  # The Jacobian of the logarithms.
        return np.where(np.isnan(density), -np.inf, density)

    def quality(self, points: Floats, weights: Floats) -> DensityQuality:
        """It is exact."""
        return DensityQuality()


def underlying_values(posterior: GaussianPosterior, points: Floats) -> Floats:
    """Points as values of a Gaussian's underlying normal; NaN where a log-normal axis cannot be."""
    if not any(axis.link for axis in posterior.axes):
        return points
    rows = zip(posterior.axes, points, strict=True)
    with np.errstate(invalid="ignore", divide="ignore"):
        return np.array([np.log(values - axis.link.offset) if axis.link else values for axis, values in rows])


class FittedDensity:
    """That of draws: the average of mixtures fitted to two halves of them, in the coordinates of some edges.

    Attributes
    ----------
    score
        The mean log density of draws under the half that did not see them.
    """

    def __init__(
        self, draws: BlockedDraws, edges: Sequence[Edges], periods: Floats, rng: np.random.Generator
    ) -> None:
        self._edges, self._periods, self._size = edges, periods, draws.size
        self._spread = Frame.of(*moments(draws.points, draws.weights))
        # An angle's draws lie within one turn, whose seam is where its density is cut.
        self._centre = (draws.points.min(axis=1) + draws.points.max(axis=1)) / 2
        scores, _ = self._scores(draws.points, FITTED_CLOSENESS)
        self._frame = Frame.of(*moments(scores, draws.weights))
        self._fits = fit_halves(draws._replace(points=self._frame.whitened(scores)), rng)
        few = draws.thinned(_ROWS_FOR_EDGES, rng)
        halves, log_jacobian = self._by_half(few.points)
        unseen = np.where(few.blocks % 2 == 0, halves[1], halves[0])
        self.score = float(few.weights @ (unseen + log_jacobian) - np.linalg.slogdet(self._frame.root)[1])
        # Only the outermost draws are below these log densities, of the scores and of the points.
        share = [min(_OUTERMOST_DRAWS / self._size, _MAX_OUTERMOST_SHARE)]
        self._levels = [
            weighted_quantiles(each, few.weights, share)[0] for each in (unseen, unseen + log_jacobian)
        ]

    def _scores(self, points: Floats, closeness: float) -> tuple[Floats, Floats]:
        points = nearest_turn(points, self._centre, self._periods)
        mapped = [edges.scores(values, closeness) for edges, values in zip(self._edges, points, strict=True)]
        return np.array([scores for scores, _ in mapped]), np.sum([slope for _, slope in mapped], axis=0)

    def _by_half(self, points: Floats) -> tuple[Floats, Floats]:
        """Each half's log density of the scores, (2, n), and the log Jacobian that makes it the points'."""
        scores, log_jacobian = self._scores(points, EVALUATED_CLOSENESS)
        batches = np.array_split(
            self._frame.whitened(scores), 1 + len(log_jacobian) // _ROWS_PER_BATCH, axis=1
        )
        halves = [
            np.concatenate([fit.log_density(batch) for batch in batches]) for fit in self._fits.mixtures
        ]
        return np.array(halves), log_jacobian

    def log_density(self, points: Floats) -> Floats:
        """Up to a constant."""
        halves, log_jacobian = self._by_half(points)
        return np.asarray(np.logaddexp(*halves) + log_jacobian)

    def quality(self, points: Floats, weights: Floats) -> DensityQuality:
        """For a result that is these weighted points, and has this density as a factor."""
        halves, log_jacobian = self._by_half(points)
        average = log_sum_exp(halves) - math.log(2)
        # A point beside a hard edge has an extreme score, but as many draws round it as any other.
        is_beyond = (average < self._levels[0]) & (average + log_jacobian < self._levels[1])
        by_half = [softmax(np.log(weights) + half - average).shares for half in halves]
        between_halves = _largest_change(*(moments(points, shares) for shares in by_half)) / 2
        error = max(between_halves, self._misfit(points, weights))
        turned = nearest_turn(points, self._centre, self._periods)
        size = size_at(self._size, self._spread.whitened(turned), weights, is_diluted=True)
        return DensityQuality(error, float(weights @ is_beyond), size, self._fits.is_resolved)

    def _misfit(self, points: Floats, weights: Floats) -> float:
        """How far the fit's moments are from the draws', beyond chance, in a window round the result."""
        mean, cov = moments(self._frame.whitened(self._scores(points, EVALUATED_CLOSENESS)[0]), weights)
        seen = np.concatenate([half.points for half in self._fits.halves], axis=1).astype(float)
        shares = np.concatenate([half.weights for half in self._fits.halves])
        independent = min(self._size / kish_size(shares), 1.0)
        for widening in _WINDOW_WIDENINGS:
            # The least width is for a result that is a point, as when the other input fixes these axes.
            width = widening * (cov + EVALUATED_CLOSENESS * np.eye(len(cov)))
            window = GaussianMixture.from_covariances(np.ones(1), mean[None], width[None])
            inside = softmax(np.log(shares) + window.log_density(seen)).shares
            if (count := kish_size(inside) * independent) >= _MIN_DRAWS_IN_WINDOW:
                mixture = blend(self._fits.mixtures, (0.5, 0.5))
                fitted = mixture_moments(product_mixture(mixture, window, len(mixture.means)))
                return _largest_change(moments(seen, inside), fitted) - _CHANCE_ERRORS / math.sqrt(count)
        return 0.0


def _largest_change(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> float:
    """Between two sets of moments: of any mean or standard deviation, in standard deviations."""
    ours, theirs = np.sqrt(np.diagonal(first[1])), np.sqrt(np.diagonal(second[1]))
    change = np.maximum(np.abs(first[0] - second[0]), np.abs(ours - theirs))
    width = (ours + theirs) / 2
    varies = width > _RESOLUTION * np.abs(first[0])
    return float(np.max(change[varies] / width[varies], initial=0.0))


def size_at(size: float, white: Floats, weights: Floats, is_diluted: bool = False) -> float:
    """What a fit to so many draws is worth at a result, given in the frame of those draws.

    The variance of a fitted slope grows with the squared distance from the draws' centre. Where the result
    is narrower than the draws, the slope of their density moves it less: then `is_diluted`.
    """
    mean, cov = moments(white, weights)
    leverage = 1 + float(mean @ mean)
    if is_diluted:
        leverage = float(np.trace(cov) / len(cov) + mean @ cov @ mean)
    return size / max(leverage, 1.0)


Density: TypeAlias = GaussianDensity | FittedDensity


def density_of(posterior: AnyPosterior, rng: np.random.Generator) -> Density:
    """The density over all of a posterior's axes."""
    if isinstance(posterior, GaussianPosterior):
        return GaussianDensity(posterior)
    draws, periods = blocked_draws(posterior, rng), periods_of(posterior.axes)
    few = draws.thinned(_ROWS_FOR_EDGES, rng)
    edges = [
        Edges.of(some, few.weights, draws.size, axis, np.array([every.min(), every.max()]))
        for some, every, axis in zip(few.points, draws.points, posterior.axes, strict=True)
    ]
    fits = [FittedDensity(draws, edges, periods, rng)]
    # Stretching an edge bends a narrow straight ridge, which few draws may then be unable to follow.
    if any(each.stretches for each in edges) and _has_ridge(posterior):
        fits.append(FittedDensity(draws, [each.unstretched() for each in edges], periods, rng))
    return max(fits, key=lambda fit: fit.score)


def _has_ridge(posterior: AnyPosterior) -> bool:
    return bool(np.linalg.eigvalsh(standardise(posterior.cov)[1])[0] < _RIDGE_VARIANCE)
