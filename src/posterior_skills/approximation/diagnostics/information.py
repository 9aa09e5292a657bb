"""Whether x tells more about theta than the posterior does. Calibration cannot show that.

If the posterior is exact, its score at the true theta has the Fisher information F as its covariance. The
outputs of two simulations whose thetas differ by Δ then differ, beyond their noise, by no more than ΔᵀFΔ in
units of that noise. Pairs with nearly the same theta show how large the noise is, and pairs a little further
apart how fast the output changes. If it changes faster than the posterior allows, information was lost.
"""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, Integers
from posterior_skills.approximation.emulator.likelihood import Emulator
from posterior_skills.approximation.neural.estimator import NeuralEstimator
from posterior_skills.approximation.neural.features import Features
from posterior_skills.stats.close_pairs import close_pairs
from posterior_skills.stats.principal import principal_components

SCORE_ROWS, MIN_SCORE_ROWS = 250, 20
MIN_COMPLETE_SHARE = 0.3  # If so many simulations have no gaps, only those are used.
VIEW_CELLS, MAX_VIEW_ROWS, VIEW_SIZE, ROWS_PER_VIEW_ENTRY, MIN_VIEW_VARIANCE = 1_500_000, 3000, 128, 10, 1e-4
# A finite difference, in standard deviations of the prior, shrinks until it costs under a nat.
FIRST_STEP, STEP_SHRINKING, MAX_SHRINKINGS = 0.02, 6, 5
TRIMMING_STEPS, MAX_SQUARED_SCORE = 6, 5  # The second is a multiple of the median.
MAX_ROWS, MAX_CELLS, MIN_ROWS = 10_000, 6_000_000, 400
# The pairs are taken in shells, each between two ranks of closeness. Those further apart are found among a
# share of the simulations: one in the number given.
SHELLS = {1: ((0, 60), (60, 240), (240, 1000), (2000, 3000)), 4: ((500, 1200),), 16: ((50, 300), (400, 900))}
STRETCH, MAX_STRETCHED = 12, 4  # Pairs are also sought that are this much closer in one parameter.
DISCRETE_WEIGHT = 100  # Over that of all the other parameters, in finding close pairs.
SIGNIFICANT_ERRORS = 3
RESOLUTION = 3e-4  # Of the prior's standard deviation. A narrower posterior counts as exact enough.
MIN_NOISE_SHARE = 1e-4
# A correlation between the residuals of close pairs, beyond which they hold some of the emulator's error.
MIN_SHARED_RESIDUAL = 0.03
BLOCK_CELLS = 250_000


class _Outputs(NamedTuple):
    """Each simulation's residual at unit length, (n, m), and the emulator's mean in units of it, (n, r)."""

    directions: Floats
    means: Floats
    emulator: Emulator | None


class _Estimate(NamedTuple):
    value: float
    error: float

    @property
    def lower(self) -> float:
        return max(self.value - SIGNIFICANT_ERRORS * self.error, 0)


class _Shell(NamedTuple):
    """Pairs of simulations at a like distance in theta.

    Attributes
    ----------
    correlation
        Of their residuals.
    explained, unwhitened
        The squared distance of their means, in units of the residuals with and without their correlations.
    allowed, resolved
        ΔᵀFΔ, and the same for a posterior as narrow as `RESOLUTION`.
    """

    correlation: _Estimate
    explained: float
    unwhitened: float
    allowed: float
    resolved: float


def excess_width(
    estimator: NeuralEstimator, theta: Floats, x: Floats, training: Integers, held_out: Integers
) -> float:
    """A least factor by which the posterior is too wide, averaged over its directions. One if none shows."""
    if estimator.emulator is not None and estimator.emulator.is_exact:
        return 1.0
    sample = training[:MIN_ROWS]
    seen = ~np.isnan(estimator.features.with_gaps(x[sample])[:, estimator.columns_read])
    if MIN_COMPLETE_SHARE < seen.all(axis=1).mean() < 1:
        training, held_out, seen = (
            _complete(estimator, x, training[:MAX_ROWS]),
            _complete(estimator, x, held_out),
            seen[seen.all(axis=1)],
        )
    rows = training[: min(MAX_ROWS, max(MAX_CELLS // x.shape[1], MIN_ROWS))]
    if len(rows) < MIN_ROWS or len(held_out) < MIN_SCORE_ROWS:
        return 1.0
    prior, scored = estimator.proposal.base, held_out[:SCORE_ROWS]
    fisher = _posterior_fisher(estimator, prior.to_points(theta[scored]), x[scored])
    points = prior.snap(prior.to_points(theta[rows]))
    ratios = [
        seen.mean() * _largest_ratio(points, prior.discrete, fisher, [_outputs(estimator, points, x, rows)])
    ]
    rows = rows[: max(VIEW_CELLS // x.shape[1], MIN_ROWS)]
    if views := list(_views(estimator.features, x[rows[:MAX_VIEW_ROWS]])):
        ratios.append(_largest_ratio(points[:, : len(views[0].means)], prior.discrete, fisher, views))
    return float(max(1, *ratios) ** 0.5)


def _complete(estimator: NeuralEstimator, x: Floats, rows: Integers) -> Integers:
    return rows[~np.isnan(estimator.features.with_gaps(x[rows])[:, estimator.columns_read]).any(axis=1)]


def _largest_ratio(points: Floats, discrete: Booleans, fisher: Floats, forms: list[_Outputs]) -> float:
    """Of how fast some form of the outputs changes to how fast the posterior allows, over all shells."""
    # A discrete value has no score, so only simulations that share it are compared.
    fisher, ratios = fisher * np.outer(~discrete, ~discrete), [0.0]
    for metric in _metrics(fisher + np.diag(discrete * (DISCRETE_WEIGHT * fisher.trace() + 1))):
        groups = list(_pair_groups(metric @ points, points[discrete]))
        for outputs in forms:
            for inner, outer in combinations([_shell(group, points, outputs, fisher) for group in groups], 2):
                growth = min(_growth(inner, outer, outputs), outer.resolved)
                ratios.append(growth / (outer.allowed - inner.allowed + 1))
    return max(ratios)


def _pair_groups(coordinates: Floats, discrete_values: Floats) -> Iterator[Integers]:
    """Shells of pairs (2, k) with the same discrete values, from the closest outward."""
    for thinning, shells in SHELLS.items():
        pairs = close_pairs(coordinates[:, : coordinates.shape[1] // thinning], shells[-1][1])
        pairs = pairs[:, np.equal(*discrete_values[:, pairs].swapaxes(0, 1)).all(axis=0)]
        yield from (pairs[:, start:stop] for start, stop in shells if stop <= pairs.shape[1])


def _views(features: Features, x: Floats) -> Iterator[_Outputs]:
    """Other forms of x, whose means hold what x has only in its spread, correlations or density.

    Their noise need not be white, so they are whitened. That shrinks the signal too, which is safe.
    """
    if features.summariser is None:
        return
    grid = features.summariser.grid
    values = grid.values(features.with_gaps(x))
    for name in grid.view_names():
        view = grid.view(name, values).reshape(len(x), -1)
        size = min(view.shape[1], VIEW_SIZE, len(x) // ROWS_PER_VIEW_ENTRY)
        view = np.add.reduceat(view, np.arange(size) * view.shape[1] // size, axis=1).T
        view = view - view.mean(axis=1, keepdims=True)
        directions, variances = principal_components(view, size)
        kept = variances > MIN_VIEW_VARIANCE * variances[0]
        if kept.any():
            yield _Outputs(
                _unit_rows(directions[kept] @ view / np.sqrt(variances[kept, None])),
                np.empty((len(x), 0)),
                None,
            )


def _unit_rows(residuals: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("mn,mn->n", residuals, residuals)) + 1e-30
    return np.ascontiguousarray((residuals / lengths).T, np.float32)


def _posterior_fisher(estimator: NeuralEstimator, truths: Floats, x: Floats) -> Floats:
    """The mean outer product of the likelihood's score at the truths (d, n), plus a unit precision."""
    emulator, dimension = estimator.emulator, len(truths)
    encoded = estimator.encode(x if emulator is None else emulator.blurred(x, np.random.default_rng(0)))
    centres, steps = truths.T[..., None], np.full(dimension, FIRST_STEP)
    at_truths = estimator.log_likelihood(centres, encoded)
    for _ in range(MAX_SHRINKINGS + 1):
        points = (centres + np.hstack([np.diag(steps), -np.diag(steps)])).astype(np.float32)
        above, below = np.split(estimator.log_likelihood(points, encoded), 2, axis=1)
        scores = np.nan_to_num((above - below) / (2 * steps), posinf=0, neginf=0)
        drops = np.nan_to_num(np.median(at_truths - (above + below) / 2, axis=0))
        curvatures = 2 * drops / steps**2
        if drops.max() <= 1:
            break
        steps[drops > 1] /= STEP_SHRINKING
    # The two agree for a calibrated posterior. For an underconfident one, the scores overstate the width.
    fisher = _trimmed_products(scores)
    scale = np.sqrt(np.maximum(curvatures / fisher.diagonal(), 1))
    scaled: Floats = fisher * np.outer(scale, scale)
    return scaled


def _trimmed_products(scores: Floats) -> Floats:
    """Each score is cut short first: a truth far out in a tail has a huge one, however wide the posterior."""
    cut = scores
    for _ in range(TRIMMING_STEPS):
        products: Floats = cut.T @ cut / len(cut) + np.eye(cut.shape[1])
        squares = np.vecdot(scores, np.linalg.solve(products, scores.T).T) + 1e-30
        cut = scores * np.sqrt(np.minimum(MAX_SQUARED_SCORE * np.median(squares) / squares, 1))[:, None]
    return products


def _outputs(estimator: NeuralEstimator, points: Floats, x: Floats, rows: Integers) -> _Outputs:
    emulator, features, rng = estimator.emulator, estimator.features, np.random.default_rng(0)
    directions, means, size = [], [], max(BLOCK_CELLS // x.shape[1], 1)
    for first in range(0, len(rows), size):
        block = features.with_gaps(x[rows[first : first + size]])
        if emulator is None:
            residuals = np.nan_to_num(features.scaling(block))
            mean = residuals[:0]
        else:
            residuals, mean = emulator.residuals(
                points[:, first : first + size], emulator.blurred(block, rng)
            )
        directions.append(_unit_rows(residuals))
        means.append(mean.T)
    return _Outputs(np.concatenate(directions), np.concatenate(means), emulator)


def _metrics(fisher: Floats) -> Iterator[Floats]:
    """The posterior's own, and the same with each of its narrowest parameters in turn stretched."""
    yield np.linalg.cholesky(fisher).T
    for axis in np.argsort(-fisher.diagonal())[: MAX_STRETCHED if len(fisher) > 1 else 0]:
        stretched = fisher.copy()
        stretched[axis, axis] *= STRETCH**2
        yield np.linalg.cholesky(stretched).T


def _shell(pairs: Integers, points: Floats, outputs: _Outputs, fisher: Floats) -> _Shell:
    emulator = outputs.emulator
    blocks = np.array_split(pairs, 1 + pairs.shape[1] * outputs.directions.shape[1] // BLOCK_CELLS, axis=1)
    cosines = np.concatenate([np.vecdot(*outputs.directions[block]) for block in blocks])
    offsets = (points[:, pairs[0]] - points[:, pairs[1]]).T.astype(float)
    changes = outputs.means[pairs[0]] - outputs.means[pairs[1]]
    unwhitened = changes if emulator is None else changes @ emulator.loading_products
    return _Shell(
        correlation=_Estimate(float(cosines.mean()), float(cosines.std() / len(cosines) ** 0.5)),
        explained=float(np.median(np.vecdot(changes, changes))),
        unwhitened=float(np.median(np.vecdot(changes, unwhitened))),
        allowed=float(np.vecdot(offsets, offsets @ fisher).mean()),
        resolved=float(np.vecdot(offsets, offsets).mean() / RESOLUTION**2),
    )


def _growth(inner: _Shell, outer: _Shell, outputs: _Outputs) -> float:
    """How much further apart the outer pairs' outputs are than the inner ones', in units of the noise."""
    size, emulator = outputs.directions.shape[1], outputs.emulator
    near, far = inner.correlation, outer.correlation
    fading = _Estimate(near.value - far.value, float(np.hypot(near.error, far.error))).lower
    growth: float = (2 * size * fading + outer.explained - inner.explained) / max(
        1 - near.lower, MIN_NOISE_SHARE
    )
    if emulator is not None and near.lower > MIN_SHARED_RESIDUAL:
        # The pairs may be too far apart to show all of that error. Most directions then give the noise.
        return max(growth, (outer.unwhitened - inner.unwhitened) / emulator.noise.median_variance)
    return growth
