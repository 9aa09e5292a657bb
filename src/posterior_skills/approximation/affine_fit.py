"""Fitting and assessing the model ``affine``."""

from collections.abc import Iterator

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.affine.descent import DEFAULT_STEPS, AffineFit, train_affine
from posterior_skills.approximation.affine_posterior import AffinePosterior
from posterior_skills.approximation.api.simulations import LARGEST
from posterior_skills.approximation.calibration import Calibration
from posterior_skills.approximation.priors import REFERENCE_DRAWS, describes, infer_prior
from posterior_skills.approximation.problem import ASSESSING, Problem
from posterior_skills.approximation.scaling import fit_scaling, varying_columns
from posterior_skills.approximation.screening import depends_on
from posterior_skills.approximation.trained import Trained, Training
from posterior_skills.approximation.verdicts import judge_calibration
from posterior_skills.errors import InputError
from posterior_skills.posterior.trust import Trust, doubtful, unreliable

FEWEST_CALIBRATED = 30
BETTER = "Use the model 'auto', and give no sample variance."


def _train(
    problem: Problem, request: JsonObject, rows: slice | np.ndarray
) -> tuple[AffineFit, AffinePosterior]:
    steps, variance = request.get("steps", DEFAULT_STEPS), request.get("sample_variance")
    fit = train_affine(problem.theta[rows], problem.x[rows], request.get("learning_rate"), steps)
    cov = fit.residual_cov if variance is None else variance * np.eye(len(problem.axes))
    return fit, AffinePosterior(fit.after, cov, problem.stated.low, problem.stated.high)


def fit_affine(problem: Problem, request: JsonObject) -> Trained:
    """Train on every pair. Calibration comes from a twin that is trained without the held-out ones."""
    if max(-problem.x.min(), problem.x.max(), np.abs(problem.observation).max()) > LARGEST:
        message = (
            f"x or the observation holds numbers beyond {LARGEST:g}, which the affine model must square."
        )
        raise InputError("too_large", message, "Mark failed simulations with NaN, or use the model 'auto'.")
    fit, posterior = _train(problem, request, slice(None))
    details = {
        "conditioned_mean": fit.after(problem.observation),
        "sample_variance": request.get("sample_variance", np.diagonal(posterior.cov)),
        "sample_covariance": posterior.cov,
    }
    training = Training(
        "whitened_gradient_descent" if fit.whitened else "gradient_descent",
        fit.learning_rate,
        fit.steps,
        fit.loss_before,
        fit.loss_after,
        vars(fit.before),
        vars(fit.after),
        {"affine": list(fit.history)},
        details,
    )
    calibration, names = _calibrate(problem, request), [axis.name for axis in problem.axes]
    findings = [*_judge_descent(fit, problem.observation), *judge_calibration(calibration, names, BETTER)]
    findings += _judge_assumptions(problem, fit) if calibration else ()
    sample = problem.x[np.concatenate(problem.split)[:REFERENCE_DRAWS]]
    scaling = fit_scaling(sample, varying_columns(sample))
    words = (
        "The theta draws stand for the prior. Bounds that were given cut the posterior; nothing else does."
    )
    prior = {"source": "draws", "families": [], "assumption": words}
    draws = problem.drawn[:REFERENCE_DRAWS]
    return Trained(
        posterior, training, posterior.low, posterior.high, scaling, draws, prior, calibration, findings
    )


def _calibrate(problem: Problem, request: JsonObject) -> Calibration | None:
    if len(problem.x) < FEWEST_CALIBRATED or len(varying_columns(problem.theta)) < len(problem.axes):
        return None
    twin, rows = _train(problem, request, problem.split.training[:100_000])[1], problem.split.held_out[:1000]
    unbounded = np.full(len(problem.axes), np.inf)
    prior = infer_prior(problem.drawn, -unbounded, unbounded)
    return twin.calibrate(problem.theta[rows], problem.x[rows], prior, problem.stream(ASSESSING))


def _judge_descent(fit: AffineFit, observation: Floats) -> Iterator[Trust]:
    remaining = np.abs(fit.after(observation) - fit.optimum(observation))
    tolerance = 0.1 * np.sqrt(np.diagonal(fit.residual_cov)) + 1e-12 * np.abs(fit.optimum(observation))
    if fit.changed and fit.learning_rate > fit.stable_rate and not fit.whitened:
        message = (
            f"Gradient descent diverges at rate {fit.learning_rate:g}; it needs under {fit.stable_rate:.3g}."
        )
        yield unreliable("diverged", message, "Lower the learning rate, or leave it out.")
    elif fit.changed and (remaining > tolerance).any():
        hint = "Raise the steps, or leave the learning rate out so that it is chosen for you."
        yield unreliable("not_converged", f"After {fit.steps} steps the mean is still moving.", hint)


def _judge_assumptions(problem: Problem, fit: AffineFit) -> Iterator[Trust]:
    """The model holds if the residuals are one normal whatever x is, and the draws follow the prior."""
    rows = problem.split.training[:5000]
    means, x = fit.after(problem.x[rows]), problem.x[rows][:, :12]
    residuals = problem.theta[rows] - means
    scores = (residuals - residuals.mean(axis=0)) / (residuals.std(axis=0) + 1e-300)
    shape = np.abs([(scores**3).mean(axis=0) / 6**0.5, ((scores**4).mean(axis=0) - 3) / 24**0.5]).max()
    if shape > 6 / len(rows) ** 0.5 or depends_on(scores.T[:30], np.hstack([means[:, :12], x]).T):
        message = (
            "The residuals are not normal, or they depend on x, so the affine model has the wrong shape."
        )
        yield doubtful("affine_misfit", message, BETTER)
    stated = problem.stated.density
    if stated is not None and not describes(stated, problem.drawn, problem.stream(ASSESSING)):
        message = (
            "theta was not drawn from the prior given, and the affine model uses only that prior's bounds."
        )
        yield doubtful(
            "prior_mismatch", message, "Check the prior, or use the model 'auto', which reweights."
        )
