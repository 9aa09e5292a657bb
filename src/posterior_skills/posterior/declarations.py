"""Bounds and periods that a caller knows and the source does not."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from posterior_skills.arrays import require_shape, to_floats
from posterior_skills.errors import InputTypeError
from posterior_skills.posterior.axes import AxisSpec, closed_bounds
from posterior_skills.posterior.names import SECTION_MARK, select_axes


def declared_axes(
    axes: Sequence[AxisSpec],
    bounds: Mapping[str, Sequence[float | None]],
    periods: Mapping[str, float],
    delimiter: str = SECTION_MARK,
) -> tuple[AxisSpec, ...]:
    """The axes with these bounds and periods in place of their own. A vector's name covers its elements."""
    for option, value in (("bounds", bounds), ("periods", periods)):
        if not isinstance(value, Mapping):
            raise InputTypeError("wrong_type", f"{option} is {value!r:.60}.", "Give a dict, by parameter.")
    declared, keys = list(axes), [axis.name for axis in axes]
    for name, limits in bounds.items():
        field = f"The bounds of {name!r}"
        require_shape(to_floats(limits, field), (2,), field, "Give [low, high].")
        for index in select_axes(name, keys, delimiter):
            declared[index] = replace(declared[index], bounds=closed_bounds(limits))
    for name, period in periods.items():
        field = f"The period of {name!r}"
        require_shape(length := to_floats(period, field), (), field, "Give one number.")
        for index in select_axes(name, keys, delimiter):
            declared[index] = replace(declared[index], period=float(length))
    return tuple(declared)
