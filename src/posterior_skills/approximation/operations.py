"""The operations ``fit``, ``sample``, ``propose`` and ``compare``, and the files that they write.

Each call is a new process, so what only one operation or only its checks need is imported where it is used.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from posterior_skills.aliases import JsonObject
from posterior_skills.approximation.api.model_file import write_arrays, write_model
from posterior_skills.approximation.api.requests import (
    CompareRequest,
    FitRequest,
    ProposeRequest,
    SampleRequest,
)
from posterior_skills.approximation.api.results import FitResult, SampleResult
from posterior_skills.approximation.neural.estimator import NeuralEstimator
from posterior_skills.approximation.report import (
    TRACE_NAME,
    draws_json,
    expert_powers,
    has_parameter_file,
    parameter_file_arrays,
    posterior_file_name,
)
from posterior_skills.contract.checks import Check
from posterior_skills.contract.operation import Operation, Outcome
from posterior_skills.contract.receipts import Run
from posterior_skills.errors import InputError
from posterior_skills.io.documents import write_posterior
from posterior_skills.io.outputs import Outputs

if TYPE_CHECKING:
    from posterior_skills.approximation.api.propose import ProposeResult


def _fit(request: FitRequest) -> Outcome[FitResult]:
    from posterior_skills.approximation.api.fit import run_fit

    if request.plots and request.out is None:
        raise InputError("invalid_request", "Plots were asked for, but no output folder.", "Add --out DIR.")
    fitted = run_fit(request)
    resolved: JsonObject = {"model": request.model_name}
    if request.model_name == "affine":
        resolved["steps"] = fitted.assessment.training.steps
    return Outcome(fitted.result, fitted, fitted.warnings, resolved=resolved)


def _write_fit(fitted: FitResult, request: FitRequest, outputs: Outputs) -> None:
    if outputs.folder:
        write_posterior(fitted.posterior, outputs)
        _write_trace(fitted, TRACE_NAME, outputs, key="trace")
        write_model(fitted.model, outputs)
    if request.plots:
        _write_plots(fitted, outputs)
    if request.samples_output is not None:
        draws = draws_json(fitted.posterior.samples, fitted.observation, request.seed)
        outputs.json(Path(request.samples_output), draws, key="samples_output")
    if request.trace_output is not None:
        path = Path(request.trace_output)
        if outputs.folder and path.resolve() == (outputs.folder / TRACE_NAME).resolve():
            outputs.files["trace_output"] = path  # It is staged already.
        else:
            _write_trace(fitted, path, outputs, key="trace_output")


def _write_trace(fitted: FitResult, name: str | Path, outputs: Outputs, key: str) -> None:
    """Stage the trace, and beside it any large set of parameters. A `str` is a name in the output folder."""
    trace, training = fitted.trace, fitted.assessment.training
    if has_parameter_file(training):
        beside = Path(name).with_suffix(".params.npz")
        reference = write_arrays(
            parameter_file_arrays(training), str(beside) if isinstance(name, str) else beside, outputs
        )
        trace = trace | {"params_file": reference}
    outputs.json(name, trace, key=key)


def _write_plots(fitted: FitResult, outputs: Outputs) -> None:
    from posterior_skills.approximation.affine.fitting import CURVE_NAME
    from posterior_skills.approximation.diagnostics import plots
    from posterior_skills.figures import render

    history, estimator = fitted.assessment.training.history, fitted.model.estimator
    if isinstance(estimator, NeuralEstimator):
        losses = plots.network_loss_figure(history, expert_powers(estimator))
    else:
        losses = plots.affine_loss_figure(history[CURVE_NAME])
    render(losses, outputs.path("loss.png", "loss_plot"), plots.DPI)
    if fitted.assessment.calibration is not None:
        calibration = plots.calibration_figure(fitted.assessment.calibration, fitted.posterior.names)
        render(calibration, outputs.path("calibration.png", "calibration_plot"), plots.DPI)


def _check_fit(run: Run) -> Iterator[Check]:
    from posterior_skills.approximation.checks.fit import check_fit

    return check_fit(run)


def _sample(request: SampleRequest) -> Outcome[SampleResult]:
    from posterior_skills.approximation.api.sample import run_sample

    answers = run_sample(request)
    return Outcome(answers.result, answers, answers.warnings)


def _write_sample(answers: SampleResult, request: SampleRequest, outputs: Outputs) -> None:
    if outputs.folder:
        for index, answer in enumerate(answers):
            write_posterior(answer.posterior, outputs, posterior_file_name(index, len(answers)))


def _check_sample(run: Run) -> Iterator[Check]:
    from posterior_skills.approximation.checks.sample import check_sample

    return check_sample(run)


def _propose(request: ProposeRequest) -> Outcome["ProposeResult"]:
    from posterior_skills.approximation.api.propose import run_propose

    proposed = run_propose(request)
    return Outcome(proposed.result, proposed, proposed.warnings)


def _write_propose(proposed: "ProposeResult", request: ProposeRequest, outputs: Outputs) -> None:
    import numpy as np

    from posterior_skills.approximation.api.propose import PRIOR_NAME, THETA_NAME

    if outputs.folder:
        np.save(outputs.path(THETA_NAME, "theta"), proposed.theta)
        outputs.json(PRIOR_NAME, proposed.prior, key="prior")


def _check_propose(run: Run) -> Iterator[Check]:
    from posterior_skills.approximation.checks.propose import check_propose

    return check_propose(run)


def _compare(request: CompareRequest) -> Outcome[None]:
    from posterior_skills.approximation.api.compare import run_compare

    compared = run_compare(request)
    return Outcome(compared.result, None, compared.warnings)


def _write_compare(product: None, request: CompareRequest, outputs: Outputs) -> None:
    """Its receipt is all that a comparison writes."""


def _check_compare(run: Run) -> Iterator[Check]:
    from posterior_skills.approximation.checks.compare import check_compare

    return check_compare(run)


FIT = Operation("fit", FitRequest, _fit, _write_fit, _check_fit)
SAMPLE = Operation("sample", SampleRequest, _sample, _write_sample, _check_sample)
PROPOSE = Operation("propose", ProposeRequest, _propose, _write_propose, _check_propose)
COMPARE = Operation("compare", CompareRequest, _compare, _write_compare, _check_compare)
