"""What ``adapt`` and ``join`` say about the posterior that they made."""

from collections.abc import Iterator, Sequence

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import Notice, listing
from posterior_skills.posterior.axes import axis_to_json, unwrapped
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.trust import trust_to_json
from posterior_skills.stats.moments import mean_and_std

_LARGEST_SHOWN_COV = 8


def describe(posterior: AnyPosterior, receipts: Sequence[JsonObject]) -> JsonObject:
    """The result of a call that made this posterior, and added these receipts to it."""
    if isinstance(posterior, GaussianPosterior):
        quantiles = posterior.quantiles([0.05, 0.5, 0.95])
        columns = {
            "mean": posterior.mean,
            "std": np.sqrt(np.diagonal(posterior.cov)),
            "median": quantiles[:, 1],
            "interval_90": quantiles[:, ::2],
        }
        whole: JsonObject = {"kind": "gaussian"}
        whole |= {"cov": posterior.cov} if len(posterior.axes) <= _LARGEST_SHOWN_COV else {}
    else:
        values = unwrapped(posterior.axes, posterior.samples, posterior.weights)
        columns = dict(zip(("mean", "std"), mean_and_std(values, posterior.weights), strict=True))
        size = posterior.effective_size()
        whole = {"kind": "samples", "n_samples": len(values), "effective_sample_size": size}
    axes = [
        axis_to_json(axis) | {name: column[index] for name, column in columns.items()}
        for index, axis in enumerate(posterior.axes)
    ]
    return {**whole, **trust_to_json(posterior.provenance.trust), "axes": axes, "receipts": list(receipts)}


def receipt_notices(receipts: Sequence[JsonObject]) -> Iterator[Notice]:
    """What in these receipts a caller should not have to look for."""
    for receipt in receipts:
        if receipt["operation"] == "repair":
            change = receipt["largest_correlation_change"]
            message = f"A covariance had been rounded; mending it moved a correlation by {change:.2g}."
            yield Notice("covariance_repaired", message, "Write it with more digits if that matters.")
        if pairs := receipt.get("assumed_independent_despite_lineage"):
            message = f"Blocks {listing(pairs)} share a source, and were joined as if they did not."
            yield Notice("shared_lineage", message, "Any correlation between them is lost; say so.")
        if receipt.get("transformation_model") and receipt["approximation_error"] is None:
            message = (
                "A log-normal was fitted to the moments; whether the posterior has that shape is unknown."
            )
            yield Notice("model_unchecked", message, "Adapt the draws instead, if you have them.")


def overlap_notices(blocks: Sequence[AnyPosterior]) -> Iterator[Notice]:
    """Where blocks seem to hold one quantity under two names, or one has dropped what another brings."""
    owners: dict[str, dict[int, str]] = {}
    for number, block in enumerate(blocks):
        records = (receipt.get("dropped_axes") for receipt in block.provenance.receipts)
        dropped = [str(name) for names in records if isinstance(names, list) for name in names]
        for name in (*dropped, *(axis.name for axis in block.axes)):
            owners.setdefault(name.split("--")[-1].casefold(), {})[number] = name
    kept = {axis.name for block in blocks for axis in block.axes}
    groups = [set(names.values()) for names in owners.values() if len(names) > 1]
    if suspects := [" and ".join(sorted(names)) for names in groups if names & kept]:
        message = f"More than one block has or had what may be the same quantity: {listing(suspects)}."
        hint = "If so, this is no combined estimate: joining does not update one block with another."
        yield Notice("possibly_same_quantity", message, hint)
