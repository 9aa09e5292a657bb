"""Checks of a past fit: all that it claims is worked out again from its data and its stored weights."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.approximation.affine_fit import fit_affine
from posterior_skills.approximation.auto_fit import assess_auto, learn_auto
from posterior_skills.approximation.estimator import Estimator
from posterior_skills.approximation.fit_report import Fitted, report_fit
from posterior_skills.approximation.learning import Learned
from posterior_skills.approximation.model_file import model_arrays, model_json, read_model
from posterior_skills.approximation.problem import Problem, model_name, read_problem
from posterior_skills.approximation.run_checks import (
    LEVEL,
    ROUGH,
    agree,
    check_draws,
    check_environment,
    check_posterior,
    check_warnings,
)
from posterior_skills.approximation.trace import TRACE_NAME, is_large, stored_parameters
from posterior_skills.approximation.trained import Training, build_model
from posterior_skills.contract.checks import Check, close, equal, holds
from posterior_skills.contract.receipts import Run
from posterior_skills.io.documents import FILE_NAME, read_posterior
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.numpy_files import read_numpy
from posterior_skills.io.schemas import check_schema
from posterior_skills.parallel import one_blas_thread

LOSSES = ("loss_before", "loss_after")


def _read_parameters(trace: JsonObject, path: Path) -> dict[str, Floats]:
    arrays = read_numpy(path.parent / trace["params_file"]["file"], trace["params_file"]["sha256"])
    return arrays if isinstance(arrays, dict) else {}


def _stored_learning(estimator: Estimator, trace: JsonObject, path: Path) -> Learned:
    arrays, experts = _read_parameters(trace, path), []
    for expert in estimator.experts:
        layers = tuple(arrays[f"before/{expert.name}.{depth}"] for depth in range(len(expert.network.layers)))
        experts.append(replace(expert, network=replace(expert.network, layers=layers)))
    history = {
        name: list(zip(run["step"], run["loss"], strict=True)) for name, run in trace["loss_history"].items()
    }
    return Learned(estimator, replace(estimator, experts=tuple(experts)), history)


def _check_trace(name: str, path: Path, fitted: Fitted) -> Iterator[Check]:
    trace, training = read_json(path), fitted.trained.training
    slack = dict.fromkeys(LOSSES, _loss_slack(fitted))
    for key in LOSSES:
        yield agree(f"{name}.{key}", trace[key], fitted.trace[key], slack)
    yield agree(name, trace, fitted.trace, slack)
    if is_large(training):
        yield _same_arrays(
            f"{name}.params_file", _read_parameters(trace, path), stored_parameters(training), 1e-7
        )


def _same_arrays(name: str, stored: dict[str, Floats], expected: dict[str, Floats], rtol: float) -> Check:
    if stored.keys() != expected.keys():
        return holds(name, False, f"{name} does not hold the arrays that it should.", LEVEL)
    for key, array in expected.items():
        values = array.astype(float)
        scale = np.abs(values[np.isfinite(values)]).max(initial=0)
        check = close(
            f"{name}[{key}]", stored[key].astype(float), values, rtol=0, atol=rtol * scale, level=LEVEL
        )
        if check.status == "failed":
            return check._replace(name=name)
    return holds(name, True, "", LEVEL)


def _check_untrained_parts(stored: Estimator, problem: Problem, request: JsonObject) -> Iterator[Check]:
    """The prior, the features and each network's line follow from the pairs without any training."""
    frozen = learn_auto(problem, request | {"steps": 0}).estimator
    starts = {(expert.role, expert.view): expert.network for expert in frozen.experts}
    # A series' line is fitted to a random choice of its steps.
    experts = [expert for expert in stored.experts if expert.view != "steps"]
    claimed, found = (
        model_arrays((replace(estimator.design, correction=None), estimator.features, tuple(lines)))
        for estimator, lines in (
            (stored, [replace(expert.network, layers=()) for expert in experts]),
            (frozen, [replace(starts[expert.role, expert.view], layers=()) for expert in experts]),
        )
    )
    yield _same_arrays("untrained_parts", claimed, found, 1e-4)
    yield equal("repeats", stored.features.repeats, frozen.features.repeats, LEVEL)


def _loss_slack(fitted: Fitted) -> float:
    """A network's loss is summed in float32, and an affine one can cancel to rounding noise."""
    return 1e-4 if fitted.model.name == "auto" else 1e-12 * min(1, fitted.trained.training.loss_before)


def _check_steps(training: Training, request: JsonObject) -> Check:
    possible = training.steps <= request.get("steps", np.inf) and (
        not training.changed or (training.steps > 0 and training.learning_rate > 0)
    )
    return holds("steps", possible, "The steps and learning rate cannot have given these parameters.", LEVEL)


def check_fit(run: Run) -> Iterator[Check]:
    """Recompute both losses, the calibration, the verdict and the result, and test the draws."""
    request, path = run.request, run.folder / TRACE_NAME
    problem, stored, trace = read_problem(request), read_model(run.folder), read_json(path)
    check_schema(trace, "training-trace", str(path))
    posterior = read_posterior(run.folder / FILE_NAME)
    with one_blas_thread():
        if isinstance(stored.posterior, Estimator):
            untrained = list(_check_untrained_parts(stored.posterior, problem, request))
            trained = assess_auto(problem, request, _stored_learning(stored.posterior, trace, path))
        else:
            untrained, trained = [], fit_affine(problem, request)
        model = build_model(problem, trained)
        draws, checks = check_draws(model, problem.observation, posterior, run.result["sampler"], request)
    fitted = report_fit(problem, trained, model, draws, request["sample_count"])
    yield equal("model", model.name, model_name(request), LEVEL)
    yield from (
        *_check_trace("trace", path, fitted),
        _check_steps(trained.training, request),
        *untrained,
        *checks,
    )
    yield agree("model_file", model_json(stored), model_json(model))
    yield _same_arrays("model_arrays", model_arrays(stored), model_arrays(model), 1e-4)
    yield check_posterior(posterior, fitted.conditioned)
    yield agree("result", run.result, fitted.result, ROUGH | dict.fromkeys(LOSSES, _loss_slack(fitted)))
    yield check_warnings(run.warnings, fitted.warnings)
    if "trace_output" in request:
        yield from _check_trace("trace_output", Path(request["trace_output"]), fitted)
    if "samples_output" in request:
        yield agree("samples_output", read_json(Path(request["samples_output"])), fitted.samples_json())
    if model.name == "auto":
        yield from check_environment(trace["environment"])
