"""The operations ``fit``, ``sample``, ``propose`` and ``compare``, and the files that they write.

Each call is a new process, so what only one operation or only its checks need is imported where it is used.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from posterior_skills.aliases import JsonObject
from posterior_skills.approximation.api.model_file import write_arrays, write_model
from posterior_skills.approximation.api.requests import (
    CompareRequest,
    FitRequest,
    ProposeRequest,
    SampleRequest,
)
from posterior_skills.approximation.api.results import FitResult, SampleResult
from posterior_skills.approximation.report import (
    TRACE_NAME,
    draws_json,
    has_parameter_file,
    parameter_file_arrays,
    posterior_file_name,
)
from posterior_skills.contract.checks import Check
from posterior_skills.contract.operation import Operation, Outcome
from posterior_skills.contract.receipts import Run
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.documents import write_posterior
from posterior_skills.io.files import is_path
from posterior_skills.io.outputs import Outputs

if TYPE_CHECKING:
    from posterior_skills.approximation.api.fit import FitInputs
    from posterior_skills.approximation.api.propose import ProposeResult

StageFiles: TypeAlias = Callable[[Outputs], None]


def _fit(request: FitRequest) -> Outcome[tuple["FitInputs", FitResult]]:
    from posterior_skills.approximation.api.fit import load_fit_inputs, run_fit

    if request.plots and request.out is None:
        raise InputError("invalid_request", "Plots were asked for, but no output folder.", "Add --out DIR.")
    inputs = load_fit_inputs(request)
    fitted = run_fit(inputs)
    resolved: JsonObject = {"model": request.model_name}
    if request.model_name == "affine":
        resolved["steps"] = fitted.assessment.training.steps
    warnings = fitted.warnings
    if request.observation is None and request.out is None:
        message = "There is no observation and no output folder, so the model was judged but not kept."
        warnings += (Notice("model_not_saved", message, "Add --out DIR, and then run `sample DIR`."),)
    return Outcome(fitted.result, (inputs, fitted), warnings, resolved=resolved)


def _write_fit(product: tuple["FitInputs", FitResult], request: FitRequest, outputs: Outputs) -> None:
    inputs, fitted = product
    if outputs.folder:
        if fitted.answer is not None:
            write_posterior(fitted.posterior, outputs)
        _write_trace(fitted, TRACE_NAME, outputs, key="trace")
        write_model(fitted.model, outputs)
    if request.plots:
        from posterior_skills.approximation.api.figures import stage_figures

        stage_figures(inputs, fitted, outputs)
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


def _check_fit(run: Run) -> Iterator[Check]:
    from posterior_skills.approximation.checks.fit import check_fit

    return check_fit(run)


def _sample(request: SampleRequest) -> Outcome[StageFiles]:
    from posterior_skills.approximation.api.sample import run_sample

    if request.catalog:
        return _catalog(request, keep_journal=True)
    answers = run_sample(request)
    return Outcome(answers.result, partial(_stage_posteriors, answers), answers.warnings)


def _replay_sample(request: SampleRequest) -> Outcome[StageFiles]:
    """A replay starts no workers and keeps no journal."""
    return _catalog(replace(request, workers=1), keep_journal=False) if request.catalog else _sample(request)


def _catalog(request: SampleRequest, keep_journal: bool) -> Outcome[StageFiles]:
    from posterior_skills.approximation.api.catalog import run_catalog
    from posterior_skills.presentation.catalog.files import stage_csv

    if request.out is None:
        raise InputError("invalid_request", "--catalog writes a file, but has no folder.", "Add --out DIR.")
    observation = _with_infinities_spelt(request.observation)
    made = run_catalog(replace(request, observation=observation), Path(request.out) if keep_journal else None)
    resolved = {} if is_path(observation) else {"observation": observation}
    return Outcome(made.result, partial(stage_csv, made.catalog), made.warnings, resolved=resolved)


def _with_infinities_spelt(value: Any) -> Any:
    """A receipt would store an inline infinity as null, which is a gap. As text it still fails its row."""
    if isinstance(value, dict):
        return {key: _with_infinities_spelt(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_with_infinities_spelt, value))
    return str(value) if isinstance(value, float) and math.isinf(value) else value


def _stage_posteriors(answers: SampleResult, outputs: Outputs) -> None:
    for index, answer in enumerate(answers):
        write_posterior(answer.posterior, outputs, posterior_file_name(index, len(answers)))


def _write_sample(stage_files: StageFiles, request: SampleRequest, outputs: Outputs) -> None:
    if outputs.folder:
        stage_files(outputs)


def _check_sample(run: Run) -> Iterator[Check]:
    from posterior_skills.approximation.checks.catalog import check_catalog
    from posterior_skills.approximation.checks.sample import check_sample

    return check_catalog(run) if run.request.get("catalog") else check_sample(run)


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
PROPOSE = Operation("propose", ProposeRequest, _propose, _write_propose, _check_propose)
SAMPLE = Operation("sample", SampleRequest, _sample, _write_sample, _check_sample, replay=_replay_sample)
COMPARE = Operation("compare", CompareRequest, _compare, _write_compare, _check_compare)
