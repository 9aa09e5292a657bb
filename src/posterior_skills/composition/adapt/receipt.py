"""The record of what an adaptation assumed and changed."""

from collections.abc import Sequence
from dataclasses import dataclass

from posterior_skills.aliases import JsonObject
from posterior_skills.composition.adapt.spaces import AxisMap
from posterior_skills.composition.adapt.units import NO_CONVERSION


@dataclass(frozen=True)
class AdaptationReceipt:
    """The assumption and numerical status of a change of space or unit.

    Attributes
    ----------
    transformation_model
        The model that the change needed, or None if it is exact without one.
    transformed_axes
        The axes whose space changed, in the target's order.
    approximation_error
        After log → linear, the largest probability that a normal with the new mean and variance would put
        below zero; draws and intervals do not make that error. For draws, the largest round-trip error in
        standard deviations. None if unknown, as when a log-normal is fitted to moments.
    assumption
        What was assumed, and what the error means, in words.
    unit_conversions
        For each converted axis: its name, both units, and the factor and offset.
    """

    transformation_model: str | None
    transformed_axes: tuple[str, ...]
    approximation_error: float | None
    assumption: str
    unit_conversions: tuple[JsonObject, ...] = ()

    def __hash__(self) -> int:
        # The conversions are dicts, which have no hash.
        return hash((self.transformation_model, self.transformed_axes, self.approximation_error))


def make_receipt(
    maps: Sequence[AxisMap], model: str | None, error: float | None, assumption: str
) -> AdaptationReceipt | None:
    """The receipt for these maps, or None if they change no number."""
    transformed = tuple(each.target.name for each in maps if each.changes_space)
    conversions = tuple(
        {"axis": each.target.name, "from": each.source.unit, "to": each.target.unit, **each.units._asdict()}
        for each in maps
        if each.units != NO_CONVERSION
    )
    if not transformed and not conversions:
        return None
    return AdaptationReceipt(model, transformed, error, assumption, conversions)
