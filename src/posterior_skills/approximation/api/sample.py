"""Drawing from a fitted model for new observations."""

from pathlib import Path
from typing import Any

from posterior_skills.approximation.api.model import FittedModel, draw, judge_draws, require_room
from posterior_skills.approximation.api.model_file import read_model
from posterior_skills.approximation.api.requests import SampleRequest
from posterior_skills.approximation.api.results import ConditionedPosterior, FitResult, SampleResult
from posterior_skills.approximation.api.simulations import load_observations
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
        One observation or a row for each of many, in the order of x's columns: an array, a table or a file.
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
    model, count = _model(request.model), request.sample_count
    observations, notices = load_observations(request.observation, model.columns)
    if len(observations) > MAX_OBSERVATIONS:
        message = f"There are {len(observations):,} observations; the limit is {MAX_OBSERVATIONS:,}."
        raise InputError("too_large", message, "Divide them among several calls.")
    require_room(count * len(observations), len(model.axes))
    answers = []
    for index, observation in enumerate(observations):
        draws = draw(model, observation, count, request.seed, index)
        answers.append(ConditionedPosterior.of(judge_draws(model, observation, draws, count, "sample")))
    return SampleResult(answers, model, notices)


def _model(source: Any) -> FittedModel:
    if isinstance(source, FitResult):
        return source.model
    return source if isinstance(source, FittedModel) else read_model(source)
