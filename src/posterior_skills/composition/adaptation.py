"""Adapting a posterior of either kind, on the record."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from posterior_skills.composition.adapt_gaussian import adapt_gaussian
from posterior_skills.composition.adapt_samples import adapt_samples
from posterior_skills.composition.matching import match
from posterior_skills.composition.receipt import AdaptationReceipt
from posterior_skills.posterior.axes import AxisSpec
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.samples import SamplePosterior

Kind = TypeVar("Kind", GaussianPosterior, SamplePosterior)


def adapt_posterior(
    posterior: Kind, target: Sequence[AxisSpec], model: str | None, convert_units: bool
) -> tuple[Kind, AdaptationReceipt | None]:
    """Select, reorder and transform axes by name. The receipt is None if no number changed.

    Draws may be transformed in place, so use only the result afterwards.
    """
    maps = match(posterior.axes, target, convert_units)
    if isinstance(posterior, GaussianPosterior):
        adapted, receipt = adapt_gaussian(posterior, maps, model)
    else:
        adapted, receipt = adapt_samples(posterior, maps)
    kept = {axis.name for axis in target}
    dropped = [axis.name for axis in posterior.axes if axis.name not in kept]
    record = {"operation": "adapt", "dropped_axes": dropped, **(vars(receipt) if receipt else {})}
    return replace(adapted, provenance=adapted.provenance.after(record)), receipt
