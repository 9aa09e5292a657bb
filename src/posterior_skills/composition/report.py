"""What ``adapt``, ``join`` and ``combine`` say about the posterior that they made."""

from collections.abc import Iterable, Iterator

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.errors import Notice, listing
from posterior_skills.posterior.axes import axis_to_json
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.provenance import NewReceipt
from posterior_skills.posterior.statements.records import marginals_for_reply, statement_fields
from posterior_skills.posterior.trust import trust_to_json

_MAX_AXES_FOR_COV = 8  # A larger covariance would swamp the reply, and is left to the document.
COMBINATION_FIELDS = ("tension_sigma", "tension_is_lower_limit", "priors", "left_out", "steps")


def describe(posterior: AnyPosterior) -> JsonObject:
    """The result of the call that made this posterior."""
    marginals, quantiles = marginals_for_reply(posterior), quantile_figures(posterior)
    axes = []
    for index, (axis, marginal) in enumerate(zip(posterior.axes, marginals, strict=True)):
        figures = {"mean": marginal.in_range(posterior.mean[index]), "std": posterior.std[index]}
        for name, values in quantiles.items():
            figures[name] = np.vectorize(marginal.in_range)(values[index]) if marginal.turn else values[index]
        axes.append(axis_to_json(axis) | statement_fields(marginal) | figures)
    verdict = trust_to_json(posterior.provenance.trust)
    return {**overall_figures(posterior), **verdict, "axes": axes, "receipts": _new_receipts(posterior)}


def describe_combination(posterior: AnyPosterior) -> JsonObject:
    """The result of ``combine``, which also has what its receipt says of the priors, steps and tension."""
    result = describe(posterior)
    *earlier, own = result.pop("receipts")
    return {**result, **{field: own[field] for field in COMBINATION_FIELDS}, "receipts": earlier}


def overall_figures(posterior: AnyPosterior) -> JsonObject:
    """The posterior's kind, and its covariance or its size."""
    if not isinstance(posterior, GaussianPosterior):
        size = posterior.effective_size()
        return {"kind": "samples", "n_samples": len(posterior.samples), "effective_sample_size": size}
    if len(posterior.axes) > _MAX_AXES_FOR_COV:
        return {"kind": "gaussian"}
    return {"kind": "gaussian", "cov": posterior.cov}


def quantile_figures(posterior: AnyPosterior) -> dict[str, Floats]:
    """Each axis's median and 90% interval, if they are exact."""
    if not isinstance(posterior, GaussianPosterior):
        return {}
    quantiles = posterior.quantiles([0.5, 0.05, 0.95])
    return {"median": quantiles[:, 0], "interval_90": quantiles[:, 1:]}


def with_notices(posterior: AnyPosterior, notices: Iterable[Notice]) -> AnyPosterior:
    """The posterior with its own notices, these, and those that its receipts call for, each once."""
    every = (*posterior.notices, *notices, *_receipt_notices(_new_receipts(posterior)))
    return posterior.annotated(notices=tuple(dict.fromkeys(every)))


def _new_receipts(posterior: AnyPosterior) -> list[JsonObject]:
    return [receipt for receipt in posterior.provenance.receipts if isinstance(receipt, NewReceipt)]


def _receipt_notices(receipts: Iterable[JsonObject]) -> Iterator[Notice]:
    """What in these receipts a caller should not have to look for."""
    for receipt in receipts:
        if receipt["operation"] == "repair":
            change = receipt["largest_correlation_change"]
            message = f"A covariance had been rounded; mending it moved a correlation by {change:.2g}."
            yield Notice("covariance_repaired", message, "Write it with more digits if that matters.")
        if pairs := receipt.get("assumed_independent_despite_lineage"):
            message = f"Inputs {listing(pairs)} share a source, and were treated as if they did not."
            yield Notice("shared_lineage", message, "Any correlation between them is lost; say so.")
        if receipt.get("transformation_model") and receipt["approximation_error"] is None:
            message = (
                "A log-normal was fitted to the moments; whether the posterior has that shape is unknown."
            )
            yield Notice("model_unchecked", message, "Adapt the draws instead, if you have them.")
