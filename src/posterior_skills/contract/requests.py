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
            resolved[name] = int(value)  # JSON Schema takes 7.0 for an integer.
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
    # The schema sees a path in place of each object, so that it finds the required fields there.
    stand_ins = {name: ["path"] if fields[name].get("type") == "array" else "path" for name in inputs}
    resolved = resolve_request(options | stand_ins, schema)
    return request_type(**(resolved | inputs))


def output_fields(schema: str) -> set[str]:
    """The fields of a request that say where to write."""
    fields = load_schema(schema)["properties"]
    return {name for name, field in fields.items() if field.get("x-role") == "output"}


def map_paths(request: JsonObject, schema: str, change: Callable[[str], str]) -> JsonObject:
    """The request with each path changed. In a field with an ``x-role``, strings are paths."""
    fields = load_schema(schema)["properties"]
    return {
        name: _map_paths_in(value, change) if "x-role" in fields.get(name, ()) else value
        for name, value in request.items()
    }


def _map_paths_in(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, list):  # Of paths or of documents. A list within it is a row of inline data.
        return [item if isinstance(item, list) else _map_paths_in(item, change) for item in value]
    if isinstance(value, dict):  # In an inline document, only {"file": ...} is a path.
        return {
            key: _map_paths_in(item, change) if key == "file" or isinstance(item, dict) else item
            for key, item in value.items()
        }
    return value
