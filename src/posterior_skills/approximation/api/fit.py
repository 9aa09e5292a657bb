"""Fitting a posterior to simulator pairs."""

from typing import Any, NamedTuple

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.affine.descent import DEFAULT_STEPS
from posterior_skills.approximation.affine.estimator import AffineEstimator
from posterior_skills.approximation.affine.fitting import AffineSettings, fit_affine
from posterior_skills.approximation.api.model import FittedModel, build_model, draw, judge_draws, require_room
from posterior_skills.approximation.api.prior_file import apply_prior
from posterior_skills.approximation.api.requests import FitRequest, ModelName
from posterior_skills.approximation.api.results import ConditionedPosterior, FitResult
from posterior_skills.approximation.api.simulations import load_observations, load_simulations
from posterior_skills.approximation.diagnostics.assessment import Assessment
from posterior_skills.approximation.diagnostics.networks import assess_ensemble
from posterior_skills.approximation.neural.ensemble import train_ensemble
from posterior_skills.approximation.neural.estimator import NeuralEstimator, PosteriorDraws
from posterior_skills.approximation.priors.simulations import TrainingData, training_data
from posterior_skills.approximation.report import draws_json, dropped_data_notices, fit_json, trace_json
from posterior_skills.contract.requests import python_request
from posterior_skills.errors import Notice
from posterior_skills.io.jsonio import plain
from posterior_skills.parallel import one_blas_thread


def fit_posterior(
    simulations: Any,
    observation: Any,
    *,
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
        A mapping, npz file or JSON file with ``theta`` (n, d) and ``x`` (n, dx), each an array or a table,
        and optionally ``names`` and ``units``, or ``axes``. Or one table with the columns ``theta_0``, ...
        and ``x_0``, ... A table given as ``theta`` names the axes by its columns. A cell of x that is NaN,
        infinite or masked marks a failed simulation.
    observation
        dx numbers in the order of x's columns: a vector, a table of one row, or a file.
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
        observation=observation,
        prior=prior,
        model=model,
        sample_count=sample_count,
        seed=seed,
        learning_rate=learning_rate,
        steps=steps,
        sample_variance=sample_variance,
    )
    return run_fit(request)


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
    observation: Floats
    notices: tuple[Notice, ...]


@one_blas_thread()
def run_fit(request: FitRequest) -> FitResult:
    """Read, train, draw and judge. The command and the function both call this."""
    inputs = load_fit_inputs(request)
    estimator, assessment = train(inputs)
    model = build_model(inputs.data, estimator, assessment)
    draws = draw(model, inputs.observation, request.sample_count, request.seed)
    return fit_result(inputs, model, assessment, draws)


def load_fit_inputs(request: FitRequest) -> FitInputs:
    """Read the simulations, the observation and the prior."""
    simulations, simulation_notices = load_simulations(request.simulations)
    (observation,), notices = load_observations(request.observation, simulations.x.shape[1], single=True)
    require_room(request.sample_count, len(simulations.axes))
    simulations, stated_prior, prior_notices = apply_prior(request.prior, simulations)
    data = training_data(simulations, stated_prior, request.seed)
    return FitInputs(request, data, observation, simulation_notices + notices + prior_notices)


def train(inputs: FitInputs) -> tuple[NeuralEstimator | AffineEstimator, Assessment]:
    """Train and assess the model that the request asks for."""
    request = inputs.request
    if request.model_name == "affine":
        steps = DEFAULT_STEPS if request.steps is None else request.steps
        settings = AffineSettings(request.learning_rate, steps, request.sample_variance)
        return fit_affine(inputs.data, inputs.observation, settings)
    ensemble = train_ensemble(inputs.data, request.learning_rate, request.steps)
    return ensemble.estimator, assess_ensemble(inputs.data, ensemble)


def fit_result(
    inputs: FitInputs, model: FittedModel, assessment: Assessment, draws: PosteriorDraws
) -> FitResult:
    """All that follows from a model and its draws. A check of a past run calls this on the stored ones."""
    request, data, observation, notices = inputs
    judged = judge_draws(model, observation, draws, request.sample_count, "fit")
    conditioned = ConditionedPosterior.of(judged)
    return FitResult(
        model=model,
        conditioned=conditioned,
        observation=observation,
        assessment=assessment,
        result=fit_json(data, model, assessment, conditioned.report, request.sample_count),
        warnings=judged.trust.reasons + notices + dropped_data_notices(data, model),
        trace=trace_json(model, assessment.training, observation, request.sample_variance, request.seed),
    )
