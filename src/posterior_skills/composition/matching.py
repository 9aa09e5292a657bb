"""Matching target axes to source axes by name. Nothing is guessed: a mismatch is declared, or refused."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace

from posterior_skills.aliases import JsonObject
from posterior_skills.composition.spaces import AxisMap
from posterior_skills.composition.units import Conversion, conversion, is_offset_unit
from posterior_skills.errors import InputError, MissingNameError, listing
from posterior_skills.posterior.axes import AxisSpec, axis_from_json, axis_to_json, require_distinct

_DECLARABLE = {"unit": "", "space": "linear"}


def declare(
    axes: Sequence[AxisSpec], declarations: Sequence[JsonObject], renames: Mapping[str, str]
) -> tuple[AxisSpec, ...]:
    """Say what the axes mean and rename them; no number changes.

    A declaration is an entry of ``axes`` that names its axis as the input does, or as it is renamed.
    """
    names = [axis.name for axis in axes]
    _require_present(list(renames), names, "to rename")
    position = {renames.get(name, name): index for index, name in enumerate(names)}
    position |= {name: index for index, name in enumerate(names)}
    _require_present([entry["name"] for entry in declarations], list(position), "to declare")
    declared = list(axes)
    for entry in declarations:
        index = position[entry["name"]]
        declared[index] = _declared(declared[index], entry)
    renamed = tuple(
        replace(axis, name=renames[axis.name]) if axis.name in renames else axis for axis in declared
    )
    require_distinct(renamed, "Rename the other axis of that name too.")
    return renamed


def _declared(axis: AxisSpec, entry: JsonObject) -> AxisSpec:
    for field, unset in _DECLARABLE.items():
        known, stated = getattr(axis, field), entry.get(field, getattr(axis, field))
        agrees = conversion(known, stated) == Conversion() if field == "unit" else known == stated
        if known != unset and not agrees:
            message = (
                f"The input gives {axis.name!r} the {field} {known!r}, and it was declared as {stated!r}."
            )
            hint = f"A declaration changes no numbers. To convert, put the new {field} in the target schema."
            raise InputError("conflicting_declaration", message, hint)
    if "link" in entry:
        message = f"The declaration of {axis.name!r} has a link."
        raise InputError(
            "conflicting_declaration", message, "Remove it: adapting from log space sets the link."
        )
    return axis_from_json(axis_to_json(axis) | entry | {"name": axis.name})


def _require_present(wanted: Sequence[str], names: Sequence[str], purpose: str) -> None:
    present = set(names)
    if not (missing := [name for name in wanted if name not in present]):
        return
    near = [f"{name!r} is near {listing(close, 3)}" for name in missing[:5] if (close := _near(name, names))]
    message = f"The source has no axis {listing(missing, most=20)} {purpose}. It has {listing(names)}."
    hint = (
        "If an axis is there under another name, give --rename OLD=NEW. If it comes from a separate "
        "estimate, append it with `join` (join_independent in Python)."
    )
    raise MissingNameError("missing_axis", " ".join([message, *(f"{line}." for line in near)]), hint)


def _near(name: str, names: Sequence[str]) -> list[str]:
    import difflib

    folded = name.casefold()
    within = [
        other for other in names if folded in other.casefold() or other.casefold() == folded[-len(other) :]
    ]
    return list(dict.fromkeys([*sorted(within, key=len), *difflib.get_close_matches(name, names)]))


def match(source: Sequence[AxisSpec], target: Sequence[AxisSpec], convert_units: bool) -> list[AxisMap]:
    """The map that builds each target axis."""
    require_distinct(target)
    column = {axis.name: index for index, axis in enumerate(source)}
    _require_present([axis.name for axis in target], list(column), "for the target")
    return [_map(column[axis.name], source[column[axis.name]], axis, convert_units) for axis in target]


def _map(column: int, source: AxisSpec, target: AxisSpec, convert_units: bool) -> AxisMap:
    units = Conversion() if source.unit == target.unit else _units(source, target, convert_units)
    for axis in (source, target):
        shifts = units.offset != 0 and source.space != "linear" != target.space
        if axis.space != "linear" and (shifts or is_offset_unit(axis.unit)):
            message = f"{axis.name!r} is in {axis.space} space, but the zero of {axis.unit!r} is arbitrary."
            raise InputError("log_of_offset_unit", message, "Use an absolute unit, such as K, for that axis.")
    if source.period and source.space != target.space:
        message = f"{source.name!r} is periodic, so it has no meaning in {target.space} space."
        raise InputError("periodic_axis", message, "Leave it in its own space.")
    return AxisMap(column, source, target, units)


def _units(source: AxisSpec, target: AxisSpec, convert_units: bool) -> Conversion:
    units = conversion(source.unit, target.unit)
    if units is not None and (convert_units or units == Conversion()):
        return units
    message = (
        f"Unit mismatch: {source.name!r} has the unit {source.unit!r}, and the target wants {target.unit!r}"
    )
    if units is not None:
        message += (
            f" (multiply by {units.factor:.10g}"
            + f", then add {units.offset:.10g}" * bool(units.offset)
            + ")."
        )
        hint = "Add --convert-units (convert_units=True in Python) to convert it."
    elif not source.unit:
        message += "."
        example = json.dumps({"axes": [{"name": source.name, "unit": "..."}]})
        hint = f"Say what the source's unit is, as in --source '{example}'."
    else:
        message += ", which it is not known to convert to."
        hint = f"Check that both mean the same quantity; if so, give the target the unit {source.unit!r}."
    raise InputError("unit_mismatch", message, hint)


def mapped_axis(mapping: AxisMap) -> AxisSpec:
    """The target axis, with what the source knew about it."""
    source, target = mapping.source, mapping.target
    return AxisSpec(
        target.name,
        target.unit,
        target.space,
        bounds=mapping.bounds(),
        # A label may spell out the old unit or logarithm.
        label=target.label or (None if mapping.changes_numbers else source.label),
        period=source.period and source.period * (mapping.affine() or Conversion()).factor,
        derived=source.derived,
        prior_dominated=source.prior_dominated,
    )
