"""What a bilby result allows beyond its table `posterior`: the weighted points behind it, or its walkers."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.io.tables import Table
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.origin import Sampling
from posterior_skills.posterior.samples import SamplePosterior
from posterior_skills.stats.moments import mean_and_std

# A fair resample of n points has its mean within this many standard errors, and leaves at most this many
# points' share of the weight beyond its extremes. Chance passes either limit less than once in 10,000 times.
_MAX_STANDARD_ERRORS, _MAX_POINTS_BEYOND = 4, 12
_REJECTIONS_TO_LOOK_AT = 2000


def with_nested_points(run: SamplePosterior, nested: Table) -> SamplePosterior:
    """The weighted points that the rows were resampled from, if they give all that the rows do.

    Otherwise the run stays as it is. Derived columns and most priors cannot be computed for the other points,
    and bilby leaves the points in a result whose posterior was cut or reweighted afterwards.
    """
    sampled = [axis for axis in run.axes if not axis.derived]
    names = [axis.name for axis in sampled]
    rows, derived = run.samples[:, : len(names)], run.samples[:, len(names) :]
    if not {*names, "weights", "log_likelihood"} <= set(nested.numeric_names) or run.loglike is None:
        return run
    points, weights = nested.matrix(names), nested.numbers("weights")
    positions = _positions(rows, points)
    if positions is None or (derived != derived[0]).any() or not _is_fair_resample(rows, points, weights):
        return run
    loglike = _extended(run.loglike, nested.numbers("log_likelihood"), positions)
    if loglike is None:
        return run
    logpost = None
    if run.logpost is not None:
        logpost = _extended(run.logpost, loglike + _log_prior_shape(sampled, points), positions)
        if logpost is None:
            return run
    return replace(
        run,
        samples=np.hstack([points, np.tile(derived[0], (len(points), 1))]),
        weights=weights.copy(),
        loglike=loglike,
        logpost=logpost,
        sampling=Sampling.NESTED,
        origin=replace(run.origin, weighting="weights of nested_samples"),
    )


def _positions(rows: Floats, points: Floats) -> Integers | None:
    """Where each row is among the points; None if there are no rows, or one is not."""
    known = {point.tobytes(): index for index, point in enumerate(points)}
    positions = np.array([known.get(row.tobytes(), -1) for row in rows])
    return positions if len(positions) and positions.min() >= 0 else None


def _is_fair_resample(rows: Floats, points: Floats, weights: Floats) -> bool:
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        return False
    shares = weights / weights.sum()
    mean, std = mean_and_std(points, shares)
    beyond = shares @ ((points < rows.min(axis=0)) | (points > rows.max(axis=0)))
    is_centred = np.abs(rows.mean(axis=0) - mean) <= _MAX_STANDARD_ERRORS * std / math.sqrt(len(rows))
    return bool(is_centred.all() and beyond.max() * len(np.unique(rows[:, 0])) <= _MAX_POINTS_BEYOND)


def _extended(known: Floats, shape: Floats, positions: Integers) -> Floats | None:
    """`shape` with the constant that makes it equal `known` at these positions; None if no constant does."""
    offsets = known - shape[positions]
    is_constant = np.isfinite(offsets).all() and np.allclose(offsets, offsets[0], rtol=0, atol=1e-6)
    return shape + offsets[0] if is_constant else None


def _log_prior_shape(axes: Sequence[AxisSpec], points: Floats) -> Floats:
    """The log prior up to a constant, if each prior is flat or of a family that its axis declares."""
    total = np.zeros(len(points))
    for axis, values in zip(axes, points.T, strict=True):
        if axis.prior and axis.prior.family == "log_uniform":
            total -= np.log(values)
        elif axis.prior and axis.prior.mean is not None and axis.prior.std:
            total -= ((values - axis.prior.mean) / axis.prior.std) ** 2 / 2
    return total


def with_emcee_walkers(run: SamplePosterior) -> SamplePosterior:
    """bilby lists emcee's draws walker by walker, but their log densities step by step.

    A rejected proposal repeats both a row and its log density, and only the right number of walkers makes
    those repeats coincide. If none does, as when rows were cut, the log densities are left out.
    """
    density = run.loglike if run.logpost is None else run.logpost
    sampled = run.samples[:, [not axis.derived for axis in run.axes]]
    repeats = np.flatnonzero((sampled[1:] == sampled[:-1]).all(axis=1))[:_REJECTIONS_TO_LOOK_AT]
    if density is None or (density[repeats] == density[repeats + 1]).all():
        return run
    size = len(density)
    for walkers in np.flatnonzero(size % np.arange(1, size // 2 + 1) == 0) + 1:
        by_walker = np.arange(size).reshape(-1, walkers).T.ravel()
        if (density[by_walker[repeats]] == density[by_walker[repeats + 1]]).all():
            return replace(
                run,
                logpost=None if run.logpost is None else run.logpost[by_walker],
                loglike=None if run.loglike is None else run.loglike[by_walker],
                chain=np.repeat(np.arange(walkers), size // walkers),
                sampling=Sampling.ENSEMBLE,
            )
    return replace(run, logpost=None, loglike=None, origin=replace(run.origin, normalised=False))
