"""The operations on whole posteriors. Each imports its own code, so that a call loads only that."""

from collections.abc import Iterable
from dataclasses import replace

from posterior_skills.composition.api.measurement_requests import CombineRequest, TensionRequest
from posterior_skills.composition.api.requests import AdaptRequest, JoinRequest
from posterior_skills.composition.report import describe, describe_combination
from posterior_skills.contract.checks import Check
from posterior_skills.contract.operation import Operation, Outcome
from posterior_skills.contract.receipts import Run
from posterior_skills.io.documents import write_posterior
from posterior_skills.io.outputs import Outputs
from posterior_skills.posterior.kinds import AnyPosterior


def _adapt(request: AdaptRequest) -> Outcome[AnyPosterior]:
    from posterior_skills.composition.api.adapting import run_adapt
    from posterior_skills.composition.api.entries import listed_names

    names = {field: listed_names(getattr(request, field)) for field in ("to", "source")}
    return replace(
        _outcome(run_adapt(request)), resolved={field: each for field, each in names.items() if each}
    )


def _join(request: JoinRequest) -> Outcome[AnyPosterior]:
    from posterior_skills.composition.api.joining import run_join

    return _outcome(run_join(request))


def _combine(request: CombineRequest) -> Outcome[AnyPosterior]:
    from posterior_skills.composition.api.combining import run_combine

    posterior = run_combine(request)
    return Outcome(describe_combination(posterior), posterior, posterior.warnings)


def _tension(request: TensionRequest) -> Outcome[None]:
    from posterior_skills.composition.api.tension import run_tension

    found = run_tension(request)
    return Outcome(found.result, None, found.warnings)


def _write_nothing(product: None, request: object, outputs: Outputs) -> None:
    """The receipt holds the whole result."""


def _tension_checks(run: Run) -> Iterable[Check]:
    from posterior_skills.composition.checks import check_tension

    return check_tension(run)


def _combine_checks(run: Run) -> Iterable[Check]:
    from posterior_skills.composition.checks import check_combination

    return check_combination(run)


def _outcome(posterior: AnyPosterior) -> Outcome[AnyPosterior]:
    return Outcome(describe(posterior), posterior, posterior.warnings)


def _write(posterior: AnyPosterior, request: object, outputs: Outputs) -> None:
    if outputs.folder:
        write_posterior(posterior, outputs)


def _checks(run: Run) -> Iterable[Check]:
    from posterior_skills.composition.checks import check_result

    return check_result(run)


ADAPT = Operation("adapt", AdaptRequest, _adapt, _write, _checks)
JOIN = Operation("join", JoinRequest, _join, _write, _checks)
COMBINE = Operation("combine", CombineRequest, _combine, _write, _combine_checks)
TENSION = Operation("tension", TensionRequest, _tension, _write_nothing, _tension_checks)
