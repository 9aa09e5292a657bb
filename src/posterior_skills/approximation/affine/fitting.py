"""Fitting and assessing the model ``affine``."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.approximation.affine.descent import AffineFit, train_affine
from posterior_skills.approximation.affine.estimator import AffineEstimator
from posterior_skills.approximation.diagnostics.assessment import Assessment, Optimiser, TrainingRecord
from posterior_skills.approximation.diagnostics.calibration import Calibration
from posterior_skills.approximation.diagnostics.parameters import judge_discreteness
from posterior_skills.approximation.diagnostics.verdicts import judge_calibration
from posterior_skills.approximation.neural.scaling import fit_scaling, varying_columns
from posterior_skills.approximation.neural.screening import depends_on
from posterior_skills.approximation.priors.inference import follows_stated, nearest_simple_prior
from posterior_skills.approximation.priors.prior import REFERENCE_DRAWS
from posterior_skills.approximation.priors.simulations import MAX_MAGNITUDE, FitStage, TrainingData
from posterior_skills.errors import InputError
from posterior_skills.posterior.trust import Trust, doubtful, unreliable

CURVE_NAME = "affine"  # In the trace's ``loss_history``.
MIN_CALIBRATED_SIMULATIONS = 30
MAX_REFIT_ROWS, MAX_CALIBRATION_ROWS = 100_000, 1000
# The mean's distance from the least-squares one, in posterior standard deviations.
CONVERGENCE_TOLERANCE = 0.1
# How much of the residuals is tested: rows, residual axes, and columns of both x and the mean.
TESTED_ROWS, TESTED_RESIDUALS, TESTED_PREDICTORS = 5000, 30, 12
MAX_SHAPE_Z = 6  # For the residuals' skewness and excess kurtosis.
MAX_PLAIN_EXPONENT = 200  # Of two, which is 1e60. Beyond it, a variance nears the end of doubles.
USE_AUTO = "Use the model 'auto', and give no sample variance."


class AffineSettings(NamedTuple):
    """Without a rate the descent is on whitened x, and without a variance the residuals give the spread."""

    learning_rate: float | None
    steps: int
    sample_variance: float | None


def fit_affine(
    data: TrainingData, observation: Floats, settings: AffineSettings
) -> tuple[AffineEstimator, Assessment]:
    """Train on every pair. The descent must have converged at this observation."""
    _require_suitable(data, observation)
    units = _units(data.theta)
    if units is None or settings.sample_variance is not None:
        return _fit(data, observation, settings)
    stated = data.stated_prior._replace(
        low=data.stated_prior.low / units, high=data.stated_prior.high / units, density=None, axes={}
    )
    rescaled = replace(data, theta=data.theta / units, all_theta=data.all_theta / units, stated_prior=stated)
    estimator, assessment = _fit(rescaled, observation, settings)
    return replace(estimator, units=units), replace(
        assessment,
        low=data.stated_prior.low,
        high=data.stated_prior.high,
        prior_draws=data.all_theta[:REFERENCE_DRAWS],
        findings=(*assessment.findings, *_judge_prior(data)),
    )


def _require_suitable(data: TrainingData, observation: Floats) -> None:
    if max(-data.x.min(), data.x.max(), np.abs(observation).max()) > MAX_MAGNITUDE:
        message = (
            f"x or the observation holds numbers beyond {MAX_MAGNITUDE:g}, "
            "which the affine model must square."
        )
        raise InputError("too_large", message, "Mark failed simulations with NaN, or use the model 'auto'.")
    if len(data.x) > 1 and not len(varying_columns(data.x)):
        message = "x is the same in all simulations."
        raise InputError("constant_output", message, "Give outputs that depend on theta.")
    if data.stated_prior.earlier is not None:
        raise InputError("invalid_request", "The affine model cannot use the prior of a round.", USE_AUTO)


def _units(theta: Floats) -> Floats | None:
    """For each column, a power of two near its size if that is extreme, and else 1. None if all are 1."""
    exponents = np.frexp(np.abs(theta).max(axis=0))[1]
    is_extreme = np.abs(exponents) > MAX_PLAIN_EXPONENT
    return np.ldexp(1.0, np.where(is_extreme, exponents, 0)) if is_extreme.any() else None


def _fit(
    data: TrainingData, observation: Floats, settings: AffineSettings
) -> tuple[AffineEstimator, Assessment]:
    fit, estimator = _train(data, settings, slice(None))
    calibration = _calibrate(data, settings)
    findings = [*_judge_descent(fit, observation), *judge_calibration(calibration, data.names, USE_AUTO)]
    if calibration is not None:
        findings += [*_judge_assumptions(data, fit), *_judge_prior(data)]
    x = data.x[np.concatenate([data.split.training, data.split.held_out])[:REFERENCE_DRAWS]]
    return estimator, Assessment(
        training=_training_record(fit),
        low=estimator.low,
        high=estimator.high,
        scaling=fit_scaling(x, varying_columns(x)),
        columns_read=varying_columns(x),
        prior_draws=data.all_theta[:REFERENCE_DRAWS],
        calibration=calibration,
        findings=tuple(findings),
    )


def _train(
    data: TrainingData, settings: AffineSettings, rows: slice | Integers
) -> tuple[AffineFit, AffineEstimator]:
    fit = train_affine(data.theta[rows], data.x[rows], settings.learning_rate, settings.steps)
    variance = settings.sample_variance
    cov = fit.residual_cov if variance is None else variance * np.eye(len(data.axes))
    return fit, AffineEstimator(fit.after, cov, data.stated_prior.low, data.stated_prior.high)


def _training_record(fit: AffineFit) -> TrainingRecord:
    return TrainingRecord(
        optimiser=Optimiser.WHITENED_GRADIENT_DESCENT if fit.whitened else Optimiser.GRADIENT_DESCENT,
        learning_rate=fit.learning_rate,
        steps=fit.steps,
        loss_before=fit.loss_before,
        loss_after=fit.loss_after,
        before={"weights": fit.before.weights, "bias": fit.before.bias},
        after={"weights": fit.after.weights, "bias": fit.after.bias},
        history={CURVE_NAME: list(fit.history)},
    )


def _calibrate(data: TrainingData, settings: AffineSettings) -> Calibration | None:
    """The calibration of a second fit, made without the held-out pairs."""
    if len(data.x) < MIN_CALIBRATED_SIMULATIONS or len(varying_columns(data.theta)) < len(data.axes):
        return None
    _, refitted = _train(data, settings, data.split.training[:MAX_REFIT_ROWS])
    rows, rng = data.split.held_out[:MAX_CALIBRATION_ROWS], FitStage.ASSESSMENT.rng(data.seed)
    return refitted.calibrate(data.theta[rows], data.x[rows], nearest_simple_prior(data.all_theta), rng)


def _judge_descent(fit: AffineFit, observation: Floats) -> Iterator[Trust]:
    if not fit.changed:
        return
    optimum = fit.optimum(observation)
    tolerance = CONVERGENCE_TOLERANCE * np.sqrt(np.diagonal(fit.residual_cov)) + 1e-12 * np.abs(optimum)
    if fit.learning_rate > fit.stable_rate and not fit.whitened:
        message = (
            f"Gradient descent diverges at rate {fit.learning_rate:g}; it needs under {fit.stable_rate:.3g}."
        )
        yield unreliable("diverged", message, "Lower the learning rate, or leave it out.")
    elif (np.abs(fit.after(observation) - optimum) > tolerance).any():
        hint = "Raise the steps, or leave the learning rate out so that it is chosen for you."
        yield unreliable("not_converged", f"After {fit.steps} steps the mean is still moving.", hint)


def _judge_assumptions(data: TrainingData, fit: AffineFit) -> Iterator[Trust]:
    """The model holds if the residuals are one normal whatever x is."""
    rows = data.split.training[:TESTED_ROWS]
    x = data.x[rows]
    means = fit.after(x)
    residuals = data.theta[rows] - means
    scores = (residuals - residuals.mean(axis=0)) / (residuals.std(axis=0) + 1e-300)
    predictors = np.hstack([means[:, :TESTED_PREDICTORS], x[:, :TESTED_PREDICTORS]])
    if not _look_normal(scores) or depends_on(scores.T[:TESTED_RESIDUALS], predictors.T):
        message = (
            "The residuals are not normal, or they depend on x, so the affine model has the wrong shape."
        )
        yield doubtful("affine_misfit", message, USE_AUTO)
    yield from judge_discreteness(data, frozenset(range(len(data.axes))), USE_AUTO)


def _judge_prior(data: TrainingData) -> Iterator[Trust]:
    if not follows_stated(data.stated_prior, data.all_theta, FitStage.ASSESSMENT.rng(data.seed)):
        message = (
            "theta was not drawn from the prior given, and the affine model uses only that prior's bounds."
        )
        yield doubtful(
            "prior_mismatch", message, "Check the prior, or use the model 'auto', which reweights."
        )


def _look_normal(scores: Floats) -> bool:
    """A normal sample's skewness has the variance 6 / n, and its kurtosis 24 / n."""
    skewness_z = (scores**3).mean(axis=0) / (6 / len(scores)) ** 0.5
    kurtosis_z = ((scores**4).mean(axis=0) - 3) / (24 / len(scores)) ** 0.5
    return bool(np.abs([skewness_z, kurtosis_z]).max() <= MAX_SHAPE_Z)
