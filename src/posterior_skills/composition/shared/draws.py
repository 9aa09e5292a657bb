"""A posterior's draws of the shared axes, in blocks that are nearly independent of each other."""

from __future__ import annotations  # Naming np.random in a signature would import it.

from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.composition.shared.bounds import is_within_bounds
from posterior_skills.errors import InputError, listing
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.posterior.statements.distributions import cell_edges
from posterior_skills.stats.covariance import standardise
from posterior_skills.stats.resampling import resampled_rows
from posterior_skills.stats.weights import kish_size, normalised_weights

BLOCKS = 16  # Enough to know an error to a fifth, and few enough that a block outlasts a chain's memory.
EXACT_DRAWS = 40_000  # They stand for a Gaussian or a grid, with an error of 0.005 standard deviations.
_MIN_ROWS_PER_LEVEL, _PROBED_ROWS = 10, 2000  # What makes an axis of whole numbers discrete.
_MIN_VARIANCE = 1e-14  # Of a direction of a correlation matrix. Less is rounding.


class BlockedDraws(NamedTuple):
    """Weighted draws of d axes.

    Attributes
    ----------
    points
        (d, n), with each angle laid out as one turn.
    weights
        (n,). They sum to 1.
    blocks
        (n,), from 0 to `BLOCKS`. Stretches of the chains, or else rows chosen at random.
    size
        The number of independent draws that they are worth.
    inflation
        What the variance between blocks must be multiplied by, if they are less independent than they seem.
    """

    points: Floats
    weights: Floats
    blocks: Integers
    size: float
    inflation: float = 1.0

    def half(self, which: int) -> BlockedDraws:
        """The even blocks or the odd ones; all, if so few rows have weight that the half has none."""
        if not (rows := np.flatnonzero((self.blocks % 2 == which) & (self.weights > 0))).size:
            return self
        weights = normalised_weights(self.weights[rows], len(rows))
        return BlockedDraws(
            self.points.take(rows, axis=1), weights, self.blocks[rows], self.size / 2, self.inflation
        )

    def thinned(self, most: int, rng: np.random.Generator) -> BlockedDraws:
        """The same distribution on at most so many rows."""
        if len(self.weights) <= most:
            return self
        rows, weights = some_rows(self.weights, most, rng)
        return BlockedDraws(self.points[:, rows], weights, self.blocks[rows], min(self.size, most))


def some_rows(weights: Floats, most: int, rng: np.random.Generator) -> tuple[Integers, Floats]:
    """At most so many distinct rows, with weights that sum to 1, by stratified resampling.

    Each stratum has a random number of its own, since a fixed stride could fall in step with the walkers.
    """
    cumulative = np.cumsum(weights)
    positions = (np.arange(most) + rng.random(most)) / most * cumulative[-1]
    rows, copies = np.unique(
        cumulative.searchsorted(positions).clip(max=len(weights) - 1), return_counts=True
    )
    return rows, copies / most


class Frame(NamedTuple):
    """Coordinates in which a mean is zero and a covariance is the identity."""

    centre: Floats
    root: Floats
    inverse_root: Floats

    @classmethod
    def of(cls, mean: Floats, cov: Floats) -> Frame:
        """The frame of these moments. A direction without width is given one at the level of rounding."""
        std, correlation = standardise(cov)
        std = np.where(std > 0, std, 1.0)
        variances, directions = np.linalg.eigh(correlation)
        widths = np.sqrt(np.maximum(variances, _MIN_VARIANCE))
        # The symmetric root does not depend on the signs or the order of the eigenvectors.
        root, inverse = (directions * widths) @ directions.T, (directions / widths) @ directions.T
        return cls(mean, std[:, None] * root, inverse / std)

    def whitened(self, points: Floats) -> Floats:
        """Points, (d, n), in this frame."""
        return self.inverse_root @ (points - self.centre[:, None])

    def restored(self, white: Floats) -> Floats:
        """The inverse of `whitened`."""
        return self.root @ white + self.centre[:, None]


def moments(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean and the covariance of points, (d, n), whose weights sum to 1."""
    mean = points @ weights
    offsets = points - mean[:, None]
    return mean, (offsets * weights) @ offsets.T


def blocked_draws(posterior: AnyPosterior, rng: np.random.Generator) -> BlockedDraws:
    """The draws of all its axes. A discrete value is spread over its cell, so that there is a density."""
    if isinstance(posterior, GaussianPosterior):
        points = posterior.draws(EXACT_DRAWS, rng).T
        return _independent(np.ascontiguousarray(points[:, allowed_points(posterior, points)]))
    if posterior.sampling is Sampling.GRID:
        rows = resampled_rows(posterior.weights, len(posterior.samples), EXACT_DRAWS, rng)
        columns = zip(posterior.axes, posterior.columns, strict=True)
        spread = [
            values[rows] if axis.derived else _spread(values[rows], np.unique(values), rng)
            for axis, values in columns
        ]
        return _independent(np.array(spread))
    points = np.array(
        [_spread(values, None, rng) if is_discrete(values) else values for values in posterior.columns]
    )
    weights, size = normalised_weights(posterior.weights, points.shape[1]), posterior.effective_size()
    if posterior.chain is None:
        blocks = rng.permutation(len(weights)) % BLOCKS
        return BlockedDraws(points, weights, blocks, size, kish_size(weights) / size)
    blocks = np.empty(len(weights), np.int64)
    blocks[np.argsort(posterior.chain, kind="stable")] = np.arange(len(weights)) * BLOCKS // len(weights)
    return BlockedDraws(points, weights, blocks, size)


def allowed_points(gaussian: GaussianPosterior, points: Floats) -> Booleans:
    """Which of a Gaussian's points, (d, n), are within its bounds. Some must be."""
    is_inside = np.all(list(map(is_within_bounds, points, gaussian.axes)), axis=0)
    if np.count_nonzero(is_inside) < 2 * BLOCKS:
        message = f"A Gaussian over {listing(gaussian.names)} lies almost wholly outside its own bounds."
        raise InputError("outside_bounds", message, "Correct the bounds, or give draws.")
    return np.asarray(is_inside)


def _independent(points: Floats) -> BlockedDraws:
    count = points.shape[1]
    return BlockedDraws(points, normalised_weights(None, count), np.arange(count) % BLOCKS, count)


def is_discrete(values: Floats) -> bool:
    """Whether draws are whole numbers that take more than one value, and each many times."""
    probe = values[:: max(len(values) // _PROBED_ROWS, 1)]
    if (probe != np.rint(probe)).any():
        return False
    return 1 < len(np.unique(probe)) <= len(probe) / _MIN_ROWS_PER_LEVEL


def _spread(values: Floats, nodes: Floats | None, rng: np.random.Generator) -> Floats:
    """Each value moved at random within the cell round its node; without nodes, round its whole number."""
    if nodes is None:
        return values + rng.uniform(-0.5, 0.5, len(values))
    if len(nodes) < 2:
        return values
    edges, cells = cell_edges(nodes), nodes.searchsorted(values)
    return rng.uniform(edges[cells], edges[cells + 1])


def as_draws(gaussian: GaussianPosterior, rng: np.random.Generator) -> SamplePosterior:
    """A Gaussian as draws, for what it cannot express."""
    from posterior_skills.composition.join.drawn import drawn
    from posterior_skills.composition.join.noise import standard_noise

    noise = standard_noise(len(gaussian.axes), [], normalised_weights(None, EXACT_DRAWS), rng)
    return drawn(gaussian, noise).annotated(provenance=gaussian.provenance, notices=gaussian.notices)
