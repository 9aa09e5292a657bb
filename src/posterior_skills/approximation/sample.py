"""The ``sample`` operation."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.approximation.api.simulations import read_observations
from posterior_skills.approximation.model import Conditioned, Model, condition, draw, require_room
from posterior_skills.approximation.model_file import read_model
from posterior_skills.approximation.run_checks import (
    agree,
    check_draws,
    check_environment,
    check_posterior,
    check_warnings,
)
from posterior_skills.approximation.trace import environment
from posterior_skills.contract.checks import Check
from posterior_skills.contract.operation import Operation, Outcome
from posterior_skills.contract.receipts import Run
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.documents import FILE_NAME, read_posterior, write_posterior
from posterior_skills.io.outputs import Outputs
from posterior_skills.parallel import one_blas_thread
from posterior_skills.posterior.trust import Trust, trust_to_json, worst

MOST_OBSERVATIONS = 100_000


@one_blas_thread()
def sample_posterior(
    model: Model | Path | str, observations: Any, sample_count: int = 10_000, seed: int = 0
) -> list[Conditioned]:
    """Condition a fitted model, or the folder of a fit, on one observation or on rows of them.

    Returns
    -------
    list
        For each observation, its `posterior` (with `samples`), its `trust` and its `report`.
    """
    model = model if isinstance(model, Model) else read_model(model)
    rows = read_observations(observations, model.columns)[0]
    if len(rows) > MOST_OBSERVATIONS or sample_count < 1:
        message = f"{sample_count} draws were asked for each of {len(rows):,} observations."
        raise InputError(
            "too_large", message, f"Ask for one or more, for up to {MOST_OBSERVATIONS:,} observations."
        )
    require_room(sample_count * len(rows), len(model.axes))
    return [
        condition(model, row, draw(model, row, sample_count, seed, index), sample_count, "sample")
        for index, row in enumerate(rows)
    ]


def _file_name(index: int, count: int) -> str:
    return FILE_NAME if count == 1 else f"posterior_{index:0{len(str(count - 1))}d}.json"


def _overall(model: Model, posteriors: Sequence[Conditioned]) -> Trust:
    """The worst verdict, with each kind of reason once and the observations that it concerns."""
    overall = worst(each.trust for each in posteriors)
    if len(posteriors) == 1:
        return overall
    reasons = []
    for reason in {reason.code: reason for reason in reversed(overall.reasons)}.values():
        hit = [
            index
            for index, each in enumerate(posteriors)
            if any(r.code == reason.code for r in each.trust.reasons)
        ]
        where = "" if reason in model.trust.reasons else f"Observations {listing(hit)}. For example: "
        reasons.append(reason._replace(message=where + reason.message))
    return Trust(overall.verdict, tuple(reversed(reasons)))


def _outcome(
    model: Model, posteriors: list[Conditioned], notices: tuple[Notice, ...]
) -> Outcome[list[Conditioned]]:
    trust, count = _overall(model, posteriors), len(posteriors)
    verdicts = Counter(each.trust.verdict for each in posteriors)
    result = {
        "model": model.name,
        **trust_to_json(trust),
        "n_observations": count,
        "n_doubtful": verdicts["doubtful"],
        "n_unreliable": verdicts["unreliable"],
        "sample_count": len(posteriors[0].posterior.samples),
        "observations": [
            {"index": index, "file": _file_name(index, count), **each.report}
            for index, each in enumerate(posteriors)
        ],
        "environment": environment(),
    }
    return Outcome(result, posteriors, trust.reasons + notices)


def _compute(request: JsonObject) -> Outcome[list[Conditioned]]:
    model = read_model(request["model"])
    rows, notices = read_observations(request["observation"], model.columns)
    return _outcome(model, sample_posterior(model, rows, request["sample_count"], request["seed"]), notices)


def _write(posteriors: list[Conditioned], request: JsonObject, outputs: Outputs) -> None:
    if outputs.folder:
        for index, each in enumerate(posteriors):
            write_posterior(each.posterior, outputs, _file_name(index, len(posteriors)))


def _checks(run: Run) -> Iterator[Check]:
    model, count = read_model(run.request["model"]), run.request["sample_count"]
    (rows, notices), posteriors = read_observations(run.request["observation"], model.columns), []
    with one_blas_thread():
        for index, row in enumerate(rows):
            stored = read_posterior(run.folder / _file_name(index, len(rows)))
            claimed = run.result["observations"][index]["sampler"]
            draws, checks = check_draws(model, row, stored, claimed, run.request, index)
            posteriors.append(condition(model, row, draws, count, "sample"))
            yield from (*checks, check_posterior(stored, posteriors[-1]))
    outcome = _outcome(model, posteriors, notices)
    yield agree("result", run.result, outcome.result)
    yield check_warnings(run.warnings, outcome.warnings)
    yield from check_environment(run.result["environment"])


SAMPLE = Operation("sample", dict, _compute, _write, _checks)
