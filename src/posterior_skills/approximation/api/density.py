"""The normalised log density of a fitted posterior."""

from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.aliases import Floats
from posterior_skills.approximation.affine.estimator import AffineEstimator
from posterior_skills.approximation.api.layout import OutputLayout
from posterior_skills.approximation.api.model import FittedModel, draw
from posterior_skills.approximation.api.observations import read_rows
from posterior_skills.approximation.api.requests import SampleRequest
from posterior_skills.approximation.api.results import FitResult
from posterior_skills.approximation.api.sample import load_sample_inputs
from posterior_skills.approximation.diagnostics.verdicts import judge_sampler
from posterior_skills.contract.requests import python_request
from posterior_skills.errors import InputError, MissingNameError
from posterior_skills.parallel import one_blas_thread
from posterior_skills.stats.importance import importance_sample
from posterior_skills.stats.mixtures import GaussianMixture

NORMALISING_DRAWS = 20_000  # The constant then has a standard error of under 0.01 nats.
_COMPARED_DRAWS = 200  # Each gives the constant, up to the rounding of float32.
_ROWS_AT_ONCE = 20_000


@one_blas_thread()
def posterior_log_density(
    model: FittedModel | FitResult | Path | str, theta: Any, observation: Any, seed: int = 0
) -> Floats:
    """log p(theta | observation) of a fitted posterior, normalised, and −∞ outside the prior's support.

    It is a density in theta's own units. It has no verdict: take that from `sample_posterior`.

    Parameters
    ----------
    model
        As `sample_posterior` takes it.
    theta
        One point or a row for each of n: an array, or a dict or table with the parameters' names.
    observation
        One observation, or m of them, as `sample_posterior` takes them.
    seed
        For the normalising constant, which is found by importance sampling to about 0.01.

    Returns
    -------
    numpy.ndarray
        Shape (n,) for one observation, and (m, n) for several.
    """
    request = python_request(
        SampleRequest, "sample.input", model=model, observation=observation, seed=seed, sample_count=1
    )
    fitted, found = load_sample_inputs(request)
    points = _points(theta, fitted)
    for column, axis in zip(points.T, fitted.axes, strict=True):
        low, high = axis.bounds
        if axis.period and np.isfinite(low):  # Any turn of an angle stands for the one in its range.
            np.copyto(column, low + (column - low) % axis.period, where=(column < low) | (column > high))
    densities = np.array([_log_density(fitted, points, values, request.seed) for values in found.values])
    return densities[0] if len(densities) == 1 else densities


def _points(theta: Any, model: FittedModel) -> Floats:
    """theta is matched to the parameters as an observation is to the outputs."""
    names = tuple(axis.name for axis in model.axes)
    hint = f"Give finite numbers for {', '.join(names)}: one point, or a row for each of many."
    try:
        found = read_rows(theta, OutputLayout((len(names),), names), is_catalog=True)
        if found.faults:
            raise InputError(*found.faults[min(found.faults)])
    except (InputError, MissingNameError) as error:
        message = error.message.replace("The observation", "theta").replace("a row of x", "a point")
        raise InputError(error.code, message, hint) from None
    if np.isnan(found.values).any():
        raise InputError("not_finite", "theta has NaN or missing entries.", hint)
    return found.values.copy()


def _log_density(model: FittedModel, theta: Floats, observation: Floats, seed: int) -> Floats:
    estimator, density = model.serving(observation).estimator, np.full(len(theta), -np.inf)
    finite = np.flatnonzero(np.isfinite(theta).all(axis=1))
    if isinstance(estimator, AffineEstimator):
        density[finite] = _affine_log_density(estimator, theta[finite], observation, seed)
        return density
    draws = draw(model, observation, NORMALISING_DRAWS, seed, sampler=importance_sample)
    if not draws.report.converged or draws.log_density is None:
        (reason,) = list(judge_sampler(draws.report))[-1].reasons
        raise InputError(reason.code, f"The density cannot be normalised. {reason.message}", reason.hint)
    unnormalised = estimator.log_density(draws.theta[:_COMPARED_DRAWS], observation)
    constant = np.median(draws.log_density[:_COMPARED_DRAWS] - unnormalised)
    for start in range(0, len(finite), _ROWS_AT_ONCE):
        rows = finite[start : start + _ROWS_AT_ONCE]
        with np.errstate(over="ignore", invalid="ignore"):  # float32 ends far out in a tail.
            density[rows] = estimator.log_density(theta[rows], observation) + constant
    return np.where(np.isnan(density), -np.inf, density)


def _affine_log_density(estimator: AffineEstimator, theta: Floats, observation: Floats, seed: int) -> Floats:
    """A normal density, divided by its mass within the bounds."""
    mean, scale = estimator.mean(observation), np.sqrt(np.diag(estimator.cov))
    try:
        with np.errstate(all="raise"):
            correlation = estimator.cov / scale / scale[:, None]
            normal = GaussianMixture.from_covariances(np.ones(1), np.zeros((1, len(mean))), correlation[None])
    except (np.linalg.LinAlgError, FloatingPointError):
        message = "The affine posterior has no spread in some direction, so it has no density."
        raise InputError("no_density", message, "Fit again with a positive sample variance.") from None
    box, log_mass = ((np.stack([estimator.low, estimator.high]) - mean) / scale).T, 0.0
    if np.isfinite(box).any():
        rng, start = np.random.default_rng(seed), normal.astype(np.float32)
        drawn = importance_sample(normal.log_density, start, box, NORMALISING_DRAWS, rng)
        log_mass = float(np.median(normal.log_density(drawn.points) - drawn.log_density))
    inside = ((theta >= estimator.low) & (theta <= estimator.high)).all(axis=1)
    density = normal.log_density(((theta - mean) / scale).T) - np.log(scale).sum() - log_mass
    return np.where(inside, density, -np.inf)
