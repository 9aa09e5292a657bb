"""The ``fit`` operation."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.approximation.affine_fit import fit_affine
from posterior_skills.approximation.auto_fit import assess_auto, learn_auto
from posterior_skills.approximation.fit_checks import check_fit
from posterior_skills.approximation.fit_report import Fitted, report_fit
from posterior_skills.approximation.model import draw
from posterior_skills.approximation.model_file import write_model
from posterior_skills.approximation.plots import plot_calibration, plot_losses
from posterior_skills.approximation.problem import model_name, read_problem
from posterior_skills.approximation.trace import TRACE_NAME, write_trace
from posterior_skills.approximation.trained import build_model
from posterior_skills.contract.operation import Operation, Outcome
from posterior_skills.contract.requests import resolve_request
from posterior_skills.errors import InputError
from posterior_skills.io.documents import write_posterior
from posterior_skills.io.jsonio import plain
from posterior_skills.io.outputs import Outputs
from posterior_skills.parallel import one_blas_thread


@one_blas_thread()
def _compute(request: JsonObject) -> Outcome[Fitted]:
    name = model_name(request)
    if request.get("plots") and "out" not in request:
        raise InputError("invalid_request", "Plots were asked for, but no output folder.", "Add --out DIR.")
    problem = read_problem(request)
    if name == "affine":
        trained = fit_affine(problem, request)
    else:
        trained = assess_auto(problem, request, learn_auto(problem, request))
    model, count = build_model(problem, trained), request["sample_count"]
    fitted = report_fit(problem, trained, model, draw(model, problem.observation, count, problem.seed), count)
    resolved = {"model": name} | ({"steps": trained.training.steps} if name == "affine" else {})
    return Outcome(fitted.result, fitted, fitted.warnings, resolved=resolved)


def _write(fitted: Fitted, request: JsonObject, outputs: Outputs) -> None:
    training, calibration = fitted.trained.training, fitted.trained.calibration
    if outputs.folder:
        write_posterior(fitted.conditioned.posterior, outputs)
        write_trace(fitted.trace, training, TRACE_NAME, outputs, "trace")
        write_model(fitted.model, outputs)
    if request.get("plots"):
        plot_losses(training, outputs.path("loss.png", "loss_plot"))
        if calibration:
            names = [axis.name for axis in fitted.model.axes]
            plot_calibration(calibration, names, outputs.path("calibration.png", "calibration_plot"))
    if "samples_output" in request:
        outputs.json(Path(request["samples_output"]), fitted.samples_json(), key="samples_output")
    if "trace_output" in request:
        path = Path(request["trace_output"])
        if outputs.folder and path.resolve() == (outputs.folder / TRACE_NAME).resolve():
            outputs.files["trace_output"] = path
        else:
            write_trace(fitted.trace, training, path, outputs, "trace_output")


FIT = Operation("fit", dict, _compute, _write, check_fit)


def fit_posterior(simulations: Mapping[str, Any] | str, observation: Any, **options: Any) -> Fitted:
    """Do what ``fit`` does, but write nothing. The options are its flags, such as `prior` and `seed`.

    Returns
    -------
    Fitted
        With `result` as ``fit`` prints it, the draws in `conditioned.posterior.samples`, and the `model`
        for `sample_posterior`.
    """
    given = plain({name: value for name, value in options.items() if value is not None})
    # The arrays skip the request's schema, and are checked as they are read.
    request = resolve_request({"simulations": {}, "observation": [], **given}, FIT.input_schema)
    return _compute(request | {"simulations": simulations, "observation": observation}).product


def fit_affine_posterior(
    simulations: Mapping[str, Any],
    observation: Any,
    learning_rate: float | None = None,
    steps: int | None = None,
    sample_count: int | None = None,
    sample_variance: float | None = None,
    seed: int | None = None,
) -> JsonObject:
    """Fit the affine model and draw from it. An argument that is None has its default in ``fit``.

    Returns
    -------
    dict
        ``schema_version``, ``seed``, ``sample_count``, ``observation``, ``samples`` and ``trace``,
        as plain JSON.
    """
    options = {
        "learning_rate": learning_rate,
        "steps": steps,
        "sample_count": sample_count,
        "sample_variance": sample_variance,
        "seed": seed,
    }
    fitted = fit_posterior(simulations, observation, model="affine", **options)
    return dict(plain(fitted.samples_json() | {"trace": fitted.trace}))
