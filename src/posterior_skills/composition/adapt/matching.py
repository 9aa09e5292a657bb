"""Matching a target's axes to the source's. Nothing is guessed: a mismatch is declared, or refused."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeAlias

from posterior_skills.composition.adapt.naming import missing_axes
from posterior_skills.composition.adapt.spaces import AxisMap
from posterior_skills.composition.adapt.units import NO_CONVERSION, Conversion, conversion, is_offset_unit
from posterior_skills.errors import InputError, listing
from posterior_skills.posterior.axes import AxisSpec, require_distinct
from posterior_skills.posterior.names import AxisLookup

# What a target asks for. A bare name leaves its axes in their own unit and space.
TargetEntry: TypeAlias = AxisSpec | str


def entry_names(target: Sequence[TargetEntry]) -> list[str]:
    """The name in each entry of a target."""
    return [entry if isinstance(entry, str) else entry.name for entry in target]


def unchanged_maps(axes: Sequence[AxisSpec], columns: Sequence[int]) -> list[AxisMap]:
    """The maps that keep the axes at these positions as they are."""
    return [AxisMap(column, axes[column], axes[column], NO_CONVERSION) for column in columns]


def target_maps(
    axes: Sequence[AxisSpec], columns: Sequence[int], target: Sequence[TargetEntry], convert_units: bool
) -> list[AxisMap]:
    """The map that builds each axis of the target, from among the axes at `columns`."""
    matches = list(_matches([axes[column] for column in columns], target))
    require_distinct(axis for _, axis in matches)
    sources = [columns[index] for index, _ in matches]
    if len(set(sources)) < len(sources):
        repeated = [axes[column].name for column, count in Counter(sources).items() if count > 1]
        message = f"The target asks for {listing(repeated)} under more than one name."
        raise InputError("duplicate_axis", message, "Name each axis once.")
    return [
        _checked_map(column, axes[column], axis, convert_units)
        for column, (_, axis) in zip(sources, matches, strict=True)
    ]


def positional_maps(
    axes: Sequence[AxisSpec], columns: Sequence[int], target: Sequence[TargetEntry], convert_units: bool
) -> list[AxisMap]:
    """The maps that make the axes at `columns` into the target's, in order and whatever their names."""
    wanted = [
        _target_axis(entry, name, axes[column])
        for column, entry, name in zip(columns, target, entry_names(target), strict=True)
    ]
    require_distinct(wanted)
    return [
        _checked_map(column, axes[column], axis, convert_units)
        for column, axis in zip(columns, wanted, strict=True)
    ]


def _matches(axes: Sequence[AxisSpec], target: Sequence[TargetEntry]) -> Iterator[tuple[int, AxisSpec]]:
    """The position of each axis that the target asks for, and what it is to become."""
    names, wanted = [axis.name for axis in axes], entry_names(target)
    lookup = AxisLookup(names, ignore_case=False)
    found = [lookup.find(name) for name in wanted]
    if not all(found):
        missing = [name for name, positions in zip(wanted, found, strict=True) if not positions]
        raise missing_axes(missing, names, "for the target")
    for entry, name, positions in zip(target, wanted, found, strict=True):
        if len(positions) > 1 and isinstance(entry, AxisSpec) and entry.label:
            message = f"The target gives one label to the {len(positions)} axes of {name!r}."
            raise InputError("invalid_axis", message, "Leave the label out, or list those axes one by one.")
        is_group = lookup.is_group(name)
        for position in positions:
            yield position, _target_axis(entry, names[position] if is_group else name, axes[position])


def _target_axis(entry: TargetEntry, name: str, source: AxisSpec) -> AxisSpec:
    if isinstance(entry, str):
        return AxisSpec(name, source.unit, source.space)
    return entry if entry.name == name else replace(entry, name=name)


def _checked_map(column: int, source: AxisSpec, target: AxisSpec, convert_units: bool) -> AxisMap:
    units = NO_CONVERSION if source.unit == target.unit else _unit_conversion(source, target, convert_units)
    # Between two spaces that are not linear, an offset betrays such a unit even if its name is unfamiliar.
    moves_zero = units.offset != 0 and "linear" not in (source.space, target.space)
    for axis in (source, target):
        if axis.space != "linear" and (moves_zero or is_offset_unit(axis.unit)):
            message = f"{axis.name!r} is in {axis.space} space, but the zero of {axis.unit!r} is arbitrary."
            raise InputError("log_of_offset_unit", message, "Use an absolute unit, such as K, for that axis.")
    if source.period and source.space != target.space:
        message = f"{source.name!r} is periodic, so it has no meaning in {target.space} space."
        raise InputError("periodic_axis", message, "Leave it in its own space.")
    return AxisMap(column, source, target, units)


def _unit_conversion(source: AxisSpec, target: AxisSpec, convert_units: bool) -> Conversion:
    units = conversion(source.unit, target.unit)
    if units is not None and (convert_units or units == NO_CONVERSION):
        return units
    if units is not None:
        addition = f", then add {units.offset:.10g}" if units.offset else ""
        ending = f" (multiply by {units.factor:.10g}{addition})."
        hint = "Add --convert-units (convert_units=True in Python) to convert it."
    elif not source.unit:
        ending = "."
        example = json.dumps({"axes": [{"name": source.name, "unit": "..."}]})
        hint = f"Say what the source's unit is, as in --source '{example}'."
    else:
        ending = ", which it is not known to convert to."
        hint = f"Check that both mean the same quantity; if so, give the target the unit {source.unit!r}."
    mismatch = f"{source.name!r} has the unit {source.unit!r}, and the target wants {target.unit!r}"
    raise InputError("unit_mismatch", f"Unit mismatch: {mismatch}{ending}", hint)
