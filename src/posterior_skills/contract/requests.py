"""A request: checked against its operation's input schema, which also says which fields are paths."""

import math
from collections.abc import Callable
from typing import Any, TypeVar

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputError
from posterior_skills.io.jsonio import plain
from posterior_skills.io.schemas import check_schema, load_schema

Request = TypeVar("Request")


def resolve_request(request: Any, schema: str) -> JsonObject:
    """Check a request against the schema of that name, and fill in its defaults."""
    check_schema(request, schema, "The request", code="invalid_request")
    fields = load_schema(schema)["properties"]
    resolved = {name: field["default"] for name, field in fields.items() if "default" in field}
    resolved.update(request)
    for name, value in resolved.items():
        if isinstance(value, float) and not math.isfinite(value):
            raise InputError("invalid_request", f"The request has {name} = {value}.", "Give a finite number.")
        if fields[name].get("type") == "integer":
            resolved[name] = int(value)
    return resolved


def python_request(request_type: Callable[..., Request], schema: str, **arguments: Any) -> Request:
    """The request that a Python function's arguments make, checked as the command's flags would be.

    An argument that is None takes the schema's default. One whose field has the role ``input`` may be any
    object, since whatever loads it checks it.
    """
    fields = load_schema(schema)["properties"]
    given = {name: value for name, value in arguments.items() if value is not None}
    inputs = {name: value for name, value in given.items() if fields[name].get("x-role") == "input"}
    options = {
        name: value if isinstance(value, float) else plain(value)  # A NaN stays one, to be named as such.
        for name, value in given.items()
        if name not in inputs
    }
    stand_ins = {name: ["path"] if fields[name].get("type") == "array" else "path" for name in inputs}
    return request_type(**resolve_request(options | stand_ins, schema) | inputs)


def output_fields(schema: str) -> set[str]:
    """The fields of a request that say where to write."""
    return {
        name for name, field in load_schema(schema)["properties"].items() if field.get("x-role") == "output"
    }


def map_paths(request: JsonObject, schema: str, change: Callable[[str], str]) -> JsonObject:
    """The request with each path changed. In a field with an ``x-role``, strings are paths."""

    def mapped(value: Any) -> Any:
        if isinstance(value, list):
            return [mapped(item) if isinstance(item, str | dict) else item for item in value]
        if isinstance(value, dict):  # An inline document may refer to array files.
            return {
                key: mapped(item) if key == "file" or isinstance(item, dict) else item
                for key, item in value.items()
            }
        return change(value) if isinstance(value, str) else value

    fields = load_schema(schema)["properties"]
    return {
        name: mapped(value) if "x-role" in fields.get(name, ()) else value for name, value in request.items()
    }
