"""Fitting a posterior to simulator pairs."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.affine.descent import DEFAULT_STEPS
from posterior_skills.approximation.affine.estimator import AffineEstimator
from posterior_skills.approximation.affine.fitting import AffineSettings, fit_affine
from posterior_skills.approximation.api.layout import OutputLayout
from posterior_skills.approximation.api.model import (
    FittedModel,
    JudgedPosterior,
    build_model,
    draw,
    judge_draws,
    require_room,
)
from posterior_skills.approximation.api.observations import load_observations
from posterior_skills.approximation.api.prior_file import apply_prior
from posterior_skills.approximation.api.requests import FitRequest, ModelName
from posterior_skills.approximation.api.results import ConditionedPosterior, FitResult
from posterior_skills.approximation.api.simulations import load_simulations
from posterior_skills.approximation.diagnostics.assessment import Assessment
from posterior_skills.approximation.diagnostics.networks import assess_ensemble
from posterior_skills.approximation.diagnostics.new_gaps import with_gaps_of
from posterior_skills.approximation.neural.ensemble import train_ensemble
from posterior_skills.approximation.neural.estimator import NeuralEstimator
from posterior_skills.approximation.priors.simulations import TrainingData, training_data
from posterior_skills.approximation.report import draws_json, dropped_data_notices, fit_json, trace_json
from posterior_skills.contract.requests import python_request
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.jsonio import plain
from posterior_skills.parallel import one_blas_thread
from posterior_skills.posterior.trust import trust_to_json

CONVERGENCE_ROWS = 200


def fit_posterior(
    simulations: Any,
    observation: Any = None,
    *,
    parameters: Sequence[str] | None = None,
    outputs: Sequence[str] | None = None,
    prior: Any = None,
    model: ModelName | None = None,
    sample_count: int | None = 10_000,
    seed: int | None = 0,
    learning_rate: float | None = None,
    steps: int | None = None,
    sample_variance: float | None = None,
) -> FitResult:
    """Do what ``fit`` does, but write nothing.

    Parameters
    ----------
    simulations
        A mapping or a file with ``theta`` (n, d) and ``x`` (n, ...), each an array or a table, and optionally
        ``names`` and ``units``, or ``axes``. Or any one table or set of named arrays, with `parameters`.
        Lists of different lengths are padded. An entry of x that is NaN, null or masked is missing.
    observation
        One output, by the names of x's columns, or else in x's shape or flat: an array, a dict, a table or a
        file. Without one, only the model is fitted, and the verdict is that on its training.
    parameters, outputs
        The columns of theta and of x: names, whole vectors or patterns. By default x is every other column of
        numbers that is no index, identifier or seed.
    prior
        The prior that theta was drawn from, or its ``low`` and ``high`` alone: a dict, a list with an
        entry for each axis, or a JSON file. By default the draws stand for it.
    model
        ``"auto"``, the default, learns any shape of posterior. ``"affine"`` is a normal about a line.
    sample_count
        How many draws to make.
    seed
        The seed of all randomness.
    learning_rate, steps
        The optimiser's rate, and the most steps for any one network or the steps of the affine model.
        By default they are chosen for the data. Zero for either freezes the model.
    sample_variance
        The variance of the draws about the affine mean, in place of the residuals'. It implies that model.

    Returns
    -------
    FitResult
        With the `posterior`, its `trust`, the `model` for `sample_posterior`, and the command's `result`.
    """
    request = python_request(
        FitRequest,
        "fit.input",
        simulations=simulations,
        parameters=[parameters] if isinstance(parameters, str) else parameters,
        outputs=[outputs] if isinstance(outputs, str) else outputs,
        observation=observation,
        prior=prior,
        model=model,
        sample_count=sample_count,
        seed=seed,
        learning_rate=learning_rate,
        steps=steps,
        sample_variance=sample_variance,
    )
    return run_fit(load_fit_inputs(request))


def fit_affine_posterior(
    simulations: Any,
    observation: Any,
    learning_rate: float | None = None,
    steps: int | None = None,
    sample_count: int | None = None,
    sample_variance: float | None = None,
    seed: int | None = None,
) -> JsonObject:
    """Fit the affine model and draw from it.

    Parameters
    ----------
    simulations, observation
        The simulator's pairs and the data to condition on, as `fit_posterior` takes them.
    learning_rate, steps
        Of gradient descent. By default the rate suits whitened data, and it runs until it converges.
    sample_count, seed
        How many draws to make, and the seed of all randomness.
    sample_variance
        The variance of each axis about its predicted mean. By default, the residuals' covariance is used.

    Returns
    -------
    dict
        ``schema_version``, ``seed``, ``sample_count``, ``observation``, ``samples`` and ``trace``,
        as plain JSON.
    """
    if observation is None:
        raise InputError("invalid_request", "There is no observation.", "Give one, or call fit_posterior.")
    fitted = fit_posterior(
        simulations,
        observation,
        model="affine",
        learning_rate=learning_rate,
        steps=steps,
        sample_count=sample_count,
        sample_variance=sample_variance,
        seed=seed,
    )
    draws = draws_json(fitted.posterior.samples, fitted.observation, fitted.trace["seed"])
    return dict(plain(draws | {"trace": fitted.trace}))


class FitInputs(NamedTuple):
    """A request, with its files read and checked."""

    request: FitRequest
    data: TrainingData
    layout: OutputLayout
    observation: Floats | None
    notices: tuple[Notice, ...]


@one_blas_thread()
def run_fit(inputs: FitInputs) -> FitResult:
    """Train, draw and judge. The command and the function both call this."""
    request, observation = inputs.request, inputs.observation
    estimator, assessment = train(inputs)
    model, judged = build_model(inputs.data, estimator, assessment, inputs.layout), None
    if observation is not None:
        draws = draw(model, observation, request.sample_count, request.seed)
        judged = judge_draws(model, observation, draws, request.sample_count, "fit")
    return fit_result(inputs, model, assessment, judged)


def load_fit_inputs(request: FitRequest) -> FitInputs:
    """Read the simulations, the prior and any observation."""
    simulations, layout, notices = load_simulations(request.simulations, request.parameters, request.outputs)
    observation = None
    if request.observation is not None:
        found = load_observations(request.observation, layout, request.model_name, single=True)
        observation, notices = found.values[0], notices + found.notices
        require_room(request.sample_count, len(simulations.axes))
    simulations, stated_prior, prior_notices = apply_prior(request.prior, simulations)
    data = training_data(simulations, stated_prior, request.seed, allow_gaps=request.model_name == "auto")
    if observation is not None:
        data = with_gaps_of(observation, data)
    return FitInputs(request, data, layout, observation, notices + prior_notices)


def train(inputs: FitInputs) -> tuple[NeuralEstimator | AffineEstimator, Assessment]:
    """Train and assess the model that the request asks for."""
    request, data = inputs.request, inputs.data
    if request.model_name == "affine":
        steps = DEFAULT_STEPS if request.steps is None else request.steps
        settings = AffineSettings(request.learning_rate, steps, request.sample_variance)
        # Without an observation, the descent must have converged at any that is like the simulations.
        tested = (
            data.x[data.split.training[:CONVERGENCE_ROWS]]
            if inputs.observation is None
            else inputs.observation
        )
        return fit_affine(data, tested, settings)
    ensemble = train_ensemble(data, request.learning_rate, request.steps)
    return ensemble.estimator, assess_ensemble(data, ensemble)


def fit_result(
    inputs: FitInputs, model: FittedModel, assessment: Assessment, judged: JudgedPosterior | None
) -> FitResult:
    """All that follows from a model and its draws. A check of a past run calls this on the stored ones."""
    request, data, _, observation, notices = inputs
    answer = None if judged is None else ConditionedPosterior.of(judged)
    if answer is None:
        trust, report = model.trust, trust_to_json(model.trust)
    else:
        trust, report = answer.trust, answer.report | {"sample_count": request.sample_count}
    return FitResult(
        model=model,
        answer=answer,
        observation=observation,
        assessment=assessment,
        result=fit_json(data, model, assessment, report),
        warnings=trust.reasons + notices + dropped_data_notices(data, model),
        trace=trace_json(model, assessment.training, observation, request.sample_variance, request.seed),
    )
