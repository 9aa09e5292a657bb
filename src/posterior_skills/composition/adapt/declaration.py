"""Saying what a posterior's axes mean, and renaming them. No number changes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from posterior_skills.aliases import JsonObject
from posterior_skills.composition.adapt.naming import (
    RenamedLookup,
    Renaming,
    missing_axes,
    positional_match,
    renamed,
)
from posterior_skills.composition.adapt.units import NO_CONVERSION, conversion
from posterior_skills.errors import InputError
from posterior_skills.posterior.axes import AxisSpec, axis_to_json, require_distinct
from posterior_skills.posterior.kinds import AnyPosterior
from posterior_skills.posterior.samples import SamplePosterior


class Declaration(NamedTuple):
    """What is stated about the axes that a name stands for: some attributes of `AxisSpec`, by name."""

    name: str
    attributes: Mapping[str, Any]

    def to_json(self) -> JsonObject:
        """The declaration as a receipt records it."""
        entry = axis_to_json(AxisSpec(self.name, **self.attributes))
        return {key: entry.get(key, self.attributes.get(key)) for key in ("name", *self.attributes)}


def declare(
    posterior: AnyPosterior, declarations: Sequence[Declaration], renamings: Sequence[Renaming]
) -> AnyPosterior:
    """The posterior with its axes declared and renamed. A declaration may use the old name or the new."""
    if not declarations and not renamings:
        return posterior
    old_names = names = posterior.names
    notices = posterior.notices
    declared_names = [declaration.name for declaration in declarations]
    follows_renaming = any(renaming.new in declared_names for renaming in renamings)
    if not follows_renaming and (by_position := positional_match(names, declared_names)):
        names, notices = declared_names, (*notices, by_position)
    new_names = renamed(names, renamings)
    axes = _declared_axes(posterior.axes, declarations, names, new_names)
    receipt = {
        "operation": "declare",
        "axes": [declaration.to_json() for declaration in declarations],
        "renamed": {old: new for old, new in zip(old_names, new_names, strict=True) if old != new},
    }
    declared = replace(posterior, axes=axes, provenance=posterior.provenance.after(receipt), notices=notices)
    if declarations and isinstance(declared, SamplePosterior):
        return declared.checked()  # The draws may contradict what was declared.
    return declared


def _declared_axes(
    axes: Sequence[AxisSpec], declarations: Sequence[Declaration], names: list[str], new_names: list[str]
) -> tuple[AxisSpec, ...]:
    result = [
        axis if axis.name == name else replace(axis, name=name)
        for axis, name in zip(axes, new_names, strict=True)
    ]
    require_distinct(result, "Give each axis a name of its own; to swap two names, rename both.")
    lookup = RenamedLookup(names, new_names, ignore_case=False)
    if missing := [each.name for each in declarations if not lookup.find(each.name)]:
        raise missing_axes(missing, list(dict.fromkeys([*new_names, *names])), "to declare")
    for declaration in declarations:
        for column in lookup.find(declaration.name):
            _require_no_conflict(result[column], declaration.attributes)
            result[column] = replace(result[column], **declaration.attributes)
    return tuple(result)


def _require_no_conflict(axis: AxisSpec, stated: Mapping[str, Any]) -> None:
    """An empty unit and linear space are what an input gets if it says nothing, so only they can be set."""
    if axis.unit and conversion(axis.unit, stated.get("unit", axis.unit)) != NO_CONVERSION:
        raise _conflict(axis.name, "unit", axis.unit, stated["unit"])
    if axis.space not in ("linear", stated.get("space", axis.space)):
        raise _conflict(axis.name, "space", axis.space, stated["space"])
    if "link" in stated:
        message = f"The declaration of {axis.name!r} has a link."
        hint = "Remove it: adapting from log space sets the link."
        raise InputError("conflicting_declaration", message, hint)


def _conflict(name: str, attribute: str, known: str, stated: str) -> InputError:
    message = f"The input gives {name!r} the {attribute} {known!r}, and it was declared as {stated!r}."
    hint = f"A declaration changes no numbers. To convert, put the new {attribute} in the target schema."
    return InputError("conflicting_declaration", message, hint)
