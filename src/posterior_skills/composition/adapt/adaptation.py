"""Adapting a posterior of either kind, and recording that in its provenance."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from posterior_skills.composition.adapt.gaussian import adapt_gaussian
from posterior_skills.composition.adapt.receipt import AdaptationReceipt
from posterior_skills.composition.adapt.samples import adapt_samples
from posterior_skills.composition.adapt.spaces import AxisMap
from posterior_skills.errors import Notice, listing
from posterior_skills.posterior.axes import UNBOUNDED, outside
from posterior_skills.posterior.gaussian import GaussianPosterior
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.samples import SamplePosterior

PosteriorKind = TypeVar("PosteriorKind", GaussianPosterior, SamplePosterior)

_GAUSSIAN_EXTENT = (0.001, 0.999)  # A Gaussian passes every bound, so these quantiles stand for its ends.


def apply_maps(
    posterior: PosteriorKind, maps: Sequence[AxisMap], model: str | None = None, may_overwrite: bool = False
) -> tuple[PosteriorKind, AdaptationReceipt | None]:
    """The posterior on the maps' target axes, and the receipt if any number changed.

    With `may_overwrite`, draws may be transformed in place, after which `posterior` must not be used.
    """
    if isinstance(posterior, GaussianPosterior):
        adapted, receipt = adapt_gaussian(posterior, maps, model)
    else:
        adapted, receipt = adapt_samples(posterior, maps, may_overwrite)
    kept = {each.column for each in maps}
    dropped = [axis.name for column, axis in enumerate(posterior.axes) if column not in kept]
    record: dict[str, Any] = {"operation": "adapt", "dropped_axes": dropped}
    renamed = {each.source.name: each.target.name for each in maps if each.source.name != each.target.name}
    if renamed:
        record["renamed"] = renamed
    if receipt:
        record |= vars(receipt)
    notices = tuple(notice for notice in posterior.notices if _still_holds(notice, adapted))
    return adapted.annotated(provenance=adapted.provenance.after(record), notices=notices), receipt


def _still_holds(notice: Notice, adapted: AnyPosterior) -> bool:
    if notice.code == "missing_values":
        return any(axis.derived for axis in adapted.axes)  # Only those can have any.
    return notice.code != "outside_target_bounds"  # That was about an earlier target.


def bounds_notices(adapted: AnyPosterior, maps: Sequence[AxisMap]) -> Iterator[Notice]:
    """A warning if the posterior that these maps made reaches beyond their targets' bounds."""
    bounded = [index for index, each in enumerate(maps) if each.target.bounds != UNBOUNDED]
    if not bounded:
        return
    values = (
        adapted.quantiles(_GAUSSIAN_EXTENT).T if isinstance(adapted, GaussianPosterior) else adapted.samples
    )
    broken = [
        adapted.axes[index].name for index in bounded if outside(maps[index].target, values[:, index]).size
    ]
    if broken:
        message = f"The posterior of {listing(broken)} reaches beyond the target's bounds, and was not cut."
        yield Notice("outside_target_bounds", message, "Check that the target is meant for this posterior.")
