"""Reading a target or a source schema from any of the forms that it may be given in."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any, TypeAlias

from posterior_skills.aliases import JsonObject
from posterior_skills.composition.adapt.declaration import Declaration
from posterior_skills.composition.adapt.matching import TargetEntry
from posterior_skills.errors import InputError, InputTypeError
from posterior_skills.io.jsonio import comma_separated, inline_or_file, parse_json, plain
from posterior_skills.io.schemas import check_schema
from posterior_skills.posterior.axes import AxisSpec, axis_from_json

_Entry: TypeAlias = AxisSpec | JsonObject | str


def as_request_field(schema: Any, field: str) -> Any:
    """A Python argument as a request holds it. Text may be JSON too."""
    if isinstance(schema, os.PathLike):
        return os.fspath(schema)
    is_json = isinstance(schema, str) and schema.lstrip().startswith(("{", "["))
    return parse_json(schema, field) if is_json else schema


def listed_names(schema: Any) -> JsonObject | None:
    """A schema that lists names, such as ``a,b``, in the form in which a receipt takes none for a path."""
    if isinstance(schema, list) and any(isinstance(entry, str) for entry in schema):
        return {"axes": schema}
    # Path.is_file would raise on an overlong name.
    if not isinstance(schema, str) or schema.endswith(".json") or os.path.isfile(schema):  # noqa: PTH113
        return None
    return None if os.sep in schema and "," not in schema else {"axes": comma_separated(schema)}


def read_target(schema: Any) -> list[TargetEntry]:
    """What a target asks for. An entry that states no unit or space asks for none, and linear space."""
    return [axis_from_json(entry) if isinstance(entry, dict) else entry for entry in _entries(schema, "to")]


def read_declarations(schema: Any) -> list[Declaration]:
    """What a source schema states."""
    return [_declaration(entry) for entry in _entries(schema, "source")]


def _declaration(entry: _Entry) -> Declaration:
    if isinstance(entry, str):
        return Declaration(entry, {})
    if isinstance(entry, AxisSpec):
        # An attribute at its default was not stated, except that to ask for linear space is to state it.
        axis = entry
        stated = [each.name for each in fields(axis) if getattr(axis, each.name) != each.default]
        stated.append("space")
    else:
        axis, stated = axis_from_json(entry), list(entry)
    return Declaration(axis.name, {key: getattr(axis, key) for key in stated if key != "name"})


def _entries(schema: Any, field: str) -> list[_Entry]:
    schema = listed_names(schema) or schema
    is_file = isinstance(schema, str)
    schema, origin = inline_or_file(schema, field)
    axes = schema.get("axes") if isinstance(schema, Mapping) else schema
    if isinstance(axes, list) and any(isinstance(entry, str) for entry in axes):
        schema = axes
    elif is_file or isinstance(schema, Mapping):
        # A posterior document will do for a schema, and so will a bare list of axes.
        document = {"axes": schema} if isinstance(schema, list) else schema
        if not is_file and "axes" in document:
            document = {**document, "axes": plain(document["axes"])}
        check_schema(document, "axes", origin)
        return list(document["axes"])
    items = [schema] if isinstance(schema, AxisSpec) else getattr(schema, "axes", schema)
    if not isinstance(items, Iterable):
        hint = "Give a PosteriorSchema, AxisSpecs, names, JSON or a path."
        raise InputTypeError("wrong_type", f"{field} is {schema!r:.60}.", hint)
    entries = [item if isinstance(item, AxisSpec) else plain(item) for item in items]
    if not entries:
        raise InputError("invalid_axis", f"{field} has no axes.", "Give at least one, or leave it out.")
    if as_json := [entry for entry in entries if not isinstance(entry, AxisSpec | str)]:
        check_schema({"axes": as_json}, "axes", origin)
    return entries
