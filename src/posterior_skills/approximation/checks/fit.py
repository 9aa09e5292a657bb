"""Checks of a past fit: all that it claims is worked out again from its data and its stored weights."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from posterior_skills.aliases import JsonObject
from posterior_skills.approximation.api.fit import FitInputs, fit_result, load_fit_inputs, train
from posterior_skills.approximation.api.model import (
    FittedModel,
    JudgedPosterior,
    build_model,
    draw,
    judge_draws,
)
from posterior_skills.approximation.api.model_file import read_arrays, read_model
from posterior_skills.approximation.api.model_format.model import model_arrays, model_json
from posterior_skills.approximation.api.requests import FitRequest
from posterior_skills.approximation.api.results import FitResult
from posterior_skills.approximation.checks.claims import (
    LEVEL,
    ROUGH_FIELDS,
    check_arrays,
    check_environment,
    check_json,
    check_warnings,
)
from posterior_skills.approximation.checks.draws import check_draws, check_posterior
from posterior_skills.approximation.checks.untrained import check_untrained_parts
from posterior_skills.approximation.diagnostics.assessment import Assessment, TrainingRecord
from posterior_skills.approximation.diagnostics.networks import assess_ensemble, parameter_name
from posterior_skills.approximation.neural.ensemble import EnsembleFit
from posterior_skills.approximation.neural.estimator import NeuralEstimator
from posterior_skills.approximation.neural.training import DEFAULT_LEARNING_RATE
from posterior_skills.approximation.report import (
    TRACE_NAME,
    draws_json,
    has_parameter_file,
    parameter_file_arrays,
)
from posterior_skills.contract.checks import Check, equal, holds
from posterior_skills.contract.comparison import CANCELLATION, DOUBLE_PRECISION, SINGLE_PRECISION
from posterior_skills.contract.receipts import Run, as_in_release
from posterior_skills.io.documents import FILE_NAME, read_posterior
from posterior_skills.io.jsonio import plain, read_json
from posterior_skills.io.schemas import check_schema
from posterior_skills.parallel import one_blas_thread
from posterior_skills.stats.training import LossPoint

LOSSES = ("loss_before", "loss_after")


def check_fit(run: Run) -> Iterator[Check]:
    """Recompute both losses, the calibration, the verdict and the result, and test the draws."""
    request, trace_path = FitRequest(**run.request), run.folder / TRACE_NAME
    inputs, stored_model, trace = load_fit_inputs(request), read_model(run.folder), read_json(trace_path)
    check_schema(trace, "training-trace", str(trace_path))
    yield equal("model", stored_model.name, request.model_name, LEVEL)
    with one_blas_thread():
        model, assessment = _rebuilt(inputs, stored_model, trace, run.folder)
        judged, checks = _check_answer(run, inputs, model)
        if isinstance(stored_model.estimator, NeuralEstimator):
            checks += check_untrained_parts(stored_model.estimator, inputs.data)
    found = fit_result(inputs, model, assessment, judged)

    yield from _check_trace("trace", trace_path, found)
    yield _check_steps(assessment.training, request)
    yield from checks
    yield check_json("model_file", model_json(stored_model), model_json(model))
    yield check_arrays("model_arrays", model_arrays(stored_model), model_arrays(model), SINGLE_PRECISION)
    yield check_json(
        "result", run.result, as_in_release(plain(found.result), run), ROUGH_FIELDS | _loss_tolerances(found)
    )
    yield check_warnings(run.warnings, found.warnings)
    if request.trace_output is not None:
        yield from _check_trace("trace_output", Path(request.trace_output), found)
    if request.samples_output is not None:
        expected = draws_json(found.posterior.samples, found.observation, request.seed)
        yield check_json("samples_output", read_json(Path(request.samples_output)), expected)
    if model.name == "auto":
        yield from check_environment(trace["environment"])


def _check_answer(
    run: Run, inputs: FitInputs, model: FittedModel
) -> tuple[JudgedPosterior | None, list[Check]]:
    """The stored draws, judged again, and their checks. A fit without an observation must have none."""
    observation, count, path = inputs.observation, inputs.request.sample_count, run.folder / FILE_NAME
    if observation is None:
        return None, [
            holds("posterior", path not in run.outputs, "There are draws, but no observation.", LEVEL)
        ]
    stored = read_posterior(path)
    fresh = draw(model, observation, count, inputs.request.seed)
    draws, checks = check_draws(model, observation, stored, run.result["sampler"], fresh, count)
    judged = judge_draws(model, observation, draws, count, "fit")
    return judged, [*checks, check_posterior(stored, judged.posterior)]


def _rebuilt(
    inputs: FitInputs, stored: FittedModel, trace: JsonObject, folder: Path
) -> tuple[FittedModel, Assessment]:
    """Networks are assessed again as they were stored. The affine model is cheap enough to train again."""
    if isinstance(stored.estimator, NeuralEstimator):
        ensemble = _stored_ensemble(stored.estimator, inputs.request, trace, folder)
        assessment = assess_ensemble(inputs.data, ensemble)
        return build_model(inputs.data, stored.estimator, assessment, inputs.layout), assessment
    estimator, assessment = train(inputs._replace(request=replace(inputs.request, model="affine")))
    return build_model(inputs.data, estimator, assessment, inputs.layout), assessment


def _stored_ensemble(
    estimator: NeuralEstimator, request: FitRequest, trace: JsonObject, folder: Path
) -> EnsembleFit:
    arrays, initial = read_arrays(trace["params_file"], folder), []
    for expert in estimator.networks:
        depths = range(len(expert.network.layers))
        layers = tuple(arrays[f"before/{parameter_name(expert.name, depth)}"] for depth in depths)
        initial.append(replace(expert, network=replace(expert.network, layers=layers)))
    history = {
        name: [LossPoint(step, loss) for step, loss in zip(curve["step"], curve["loss"], strict=True)]
        for name, curve in trace["loss_history"].items()
    }
    rate = DEFAULT_LEARNING_RATE if request.learning_rate is None else request.learning_rate
    return EnsembleFit(estimator, replace(estimator, experts=tuple(initial)), rate, history)


def _loss_tolerances(found: FitResult) -> dict[str, float]:
    """A network's loss is summed in float32, and an affine one can cancel to rounding noise."""
    if found.model.name == "auto":
        return dict.fromkeys(LOSSES, SINGLE_PRECISION / 2)  # It counts once as absolute and once as relative.
    return dict.fromkeys(LOSSES, CANCELLATION * min(1, found.assessment.training.loss_before))


def _check_trace(name: str, path: Path, found: FitResult) -> Iterator[Check]:
    trace, training, tolerances = read_json(path), found.assessment.training, _loss_tolerances(found)
    for key in LOSSES:
        yield check_json(f"{name}.{key}", {key: trace[key]}, {key: found.trace[key]}, tolerances)
    without_reference = {key: value for key, value in trace.items() if key != "params_file"}
    yield check_json(name, without_reference, found.trace, tolerances)
    if has_parameter_file(training):
        stored = read_arrays(trace["params_file"], path.parent)
        yield check_arrays(f"{name}.params_file", stored, parameter_file_arrays(training), DOUBLE_PRECISION)


def _check_steps(training: TrainingRecord, request: FitRequest) -> Check:
    within_limit = request.steps is None or training.steps <= request.steps
    could_move = training.steps > 0 and training.learning_rate > 0
    possible = within_limit and (could_move or not training.changed)
    return holds("steps", possible, "The steps and learning rate cannot have given these parameters.", LEVEL)
