"""The ``adapt`` and ``join`` operations."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.composition.report import describe, overlap_notices, receipt_notices
from posterior_skills.contract.operation import Operation, Outcome
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.documents import write_posterior
from posterior_skills.io.jsonio import inline_or_file
from posterior_skills.io.load import load_posterior
from posterior_skills.io.outputs import Outputs
from posterior_skills.io.schemas import check_schema
from posterior_skills.posterior.axes import UNBOUNDED, AxisSpec, axis_from_json, outside
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.provenance import NewReceipt


def _adapt(request: JsonObject) -> Outcome[AnyPosterior]:
    from posterior_skills.composition.adaptation import adapt_posterior

    if not any(request.get(field) for field in ("to", "source", "rename", "to_gaussian")):
        hint = """Give the target schema, as in --to '{"axes": [{"name": "rate", "space": "log"}]}'."""
        raise InputError("invalid_request", "The request does not say what to adapt to.", hint)
    given = load_posterior(request["posterior"])
    notices = given.notices
    posterior: Any = _declared(given, request)
    target = tuple(map(axis_from_json, _entries(request["to"], "to"))) if "to" in request else posterior.axes
    posterior, _ = adapt_posterior(
        posterior, target, request.get("transformation_model"), request["convert_units"]
    )
    notices += tuple(_target_notices(posterior, target)) if "to" in request else ()
    return _outcome(_reduced(posterior, request), notices)


def _entries(value: Any, field: str) -> list[JsonObject]:
    """The axes of a schema or of a posterior document. A bare list of them will do."""
    schema, origin = inline_or_file(value, field)
    schema = {"axes": schema} if isinstance(schema, list) else schema
    check_schema(schema, "axes", origin)
    return list(schema["axes"])


def _declared(posterior: AnyPosterior, request: JsonObject) -> AnyPosterior:
    from posterior_skills.composition.matching import declare

    declarations = _entries(request["source"], "source") if "source" in request else []
    renames = dict(pair.split("=", 1) for pair in request.get("rename", ()))
    if len(renames) < len(request.get("rename", ())):
        raise InputError("invalid_request", "One axis is renamed twice.", "Give one --rename for each axis.")
    if not declarations and not renames:
        return posterior
    provenance = posterior.provenance.after(
        {"operation": "declare", "axes": declarations, "renamed": renames}
    )
    posterior = replace(posterior, axes=declare(posterior.axes, declarations, renames), provenance=provenance)
    return posterior if isinstance(posterior, GaussianPosterior) or not declarations else posterior.checked()


def _target_notices(posterior: AnyPosterior, target: Sequence[AxisSpec]) -> Iterator[Notice]:
    bounded = [(index, axis) for index, axis in enumerate(target) if axis.bounds != UNBOUNDED]
    if not bounded:
        return
    values = (
        posterior.quantiles([0.001, 0.999]).T
        if isinstance(posterior, GaussianPosterior)
        else posterior.samples
    )
    if broken := [axis.name for index, axis in bounded if outside(axis, values[:, index]).size]:
        message = f"The posterior of {listing(broken)} reaches beyond the target's bounds, and was not cut."
        yield Notice("outside_target_bounds", message, "Check that the target is meant for this posterior.")


def _join(request: JsonObject) -> Outcome[AnyPosterior]:
    from posterior_skills.composition.joining import join

    loaded = [load_posterior(source) for source in request["posteriors"]]
    blocks = [_reduced(posterior, request) for posterior in loaded]
    joined = join(blocks, request["seed"], request.get("sample_count"), request["assume_independent"])
    notices = [notice for posterior in loaded for notice in posterior.notices]
    return _outcome(joined, [*notices, *overlap_notices(blocks)])


def _reduced(posterior: AnyPosterior, request: JsonObject) -> AnyPosterior:
    if not request["to_gaussian"]:
        return posterior
    from posterior_skills.composition.reduction import to_gaussian

    return to_gaussian(posterior)


def _outcome(posterior: AnyPosterior, notices: Iterable[Notice]) -> Outcome[AnyPosterior]:
    receipts = [receipt for receipt in posterior.provenance.receipts if isinstance(receipt, NewReceipt)]
    trust = posterior.provenance.trust
    warnings = (*(trust.reasons if trust else ()), *notices, *receipt_notices(receipts))
    return Outcome(describe(posterior, receipts), posterior, warnings)


def _write(posterior: AnyPosterior, request: JsonObject, outputs: Outputs) -> None:
    if outputs.folder:
        write_posterior(posterior, outputs)


ADAPT = Operation("adapt", dict, _adapt, _write)
JOIN = Operation("join", dict, _join, _write)
