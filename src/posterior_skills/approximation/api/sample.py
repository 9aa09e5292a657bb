"""Drawing from a fitted model for new observations."""

from pathlib import Path
from typing import Any

from posterior_skills.approximation.api.model import FittedModel, draw, judge_draws, require_room
from posterior_skills.approximation.api.model_file import read_model
from posterior_skills.approximation.api.observation_arrays import Observations
from posterior_skills.approximation.api.observations import load_catalog_rows, load_observations
from posterior_skills.approximation.api.requests import SampleRequest
from posterior_skills.approximation.api.results import ConditionedPosterior, FitResult, SampleResult
from posterior_skills.contract.requests import python_request
from posterior_skills.errors import InputError
from posterior_skills.parallel import one_blas_thread

MAX_OBSERVATIONS = 100_000


def sample_posterior(
    model: FittedModel | FitResult | Path | str, observations: Any, sample_count: int = 10_000, seed: int = 0
) -> SampleResult:
    """Do what ``sample`` does, but write nothing: condition a fitted model, without training again.

    Parameters
    ----------
    model
        What `fit_posterior` or `read_model` returned, the folder of a fit, or its ``model.json``.
    observations
        One observation or a row for each of many, as `fit_posterior` takes one. A table's other columns,
        such as identifiers, are carried into the reports.
    sample_count
        How many draws to make for each.
    seed
        The seed of all randomness.

    Returns
    -------
    SampleResult
        A list with each observation's `posterior` (with `samples`), `trust` and `report`. The list itself
        has the command's `result` and `warnings`.
    """
    request = python_request(
        SampleRequest,
        "sample.input",
        model=model,
        observation=observations,
        sample_count=sample_count,
        seed=seed,
    )
    return run_sample(request)


@one_blas_thread()
def run_sample(request: SampleRequest) -> SampleResult:
    """Read, draw and judge. The command and the function both call this."""
    (model, found), count = load_sample_inputs(request), request.sample_count
    answers = []
    for index, observation in enumerate(found.values):
        draws = draw(model, observation, count, request.seed, index)
        judged = judge_draws(model, observation, draws, count, "sample")
        answers.append(ConditionedPosterior.of(judged, found.carried_by(index)))
    return SampleResult(answers, model, found.notices)


def load_sample_inputs(request: SampleRequest) -> tuple[FittedModel, Observations]:
    """The model and the observations. Every use of a saved model starts here."""
    model = _model(request.model)
    if request.catalog:
        found = load_catalog_rows(request.observation, model.layout, model.name)
        require_room(request.sample_count, len(model.axes))
    else:
        found = load_observations(request.observation, model.layout, model.name)
        if len(found.values) > MAX_OBSERVATIONS:
            message = f"There are {len(found.values):,} observations; the limit is {MAX_OBSERVATIONS:,}."
            raise InputError("too_large", message, "Add --catalog, which has none.")
        require_room(request.sample_count * len(found.values), len(model.axes))
    return model, found


def _model(source: Any) -> FittedModel:
    if isinstance(source, FitResult):
        return source.model
    return source if isinstance(source, FittedModel) else read_model(source)
