"""Saying what is wrong with JSON that does not fit its schema."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match
from referencing import Registry, Resource

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import listing

_LONGEST_VALUE = 80


class Fault(NamedTuple):
    """The path of the field at fault, which is empty for the whole value, and what to say of it."""

    where: str
    cause: str
    fix: str


def find_fault(value: Any, schema: JsonObject, retrieve: Callable[[str], JsonObject]) -> Fault | None:
    """The fault that best explains a misfit. `retrieve` gives the schemas that this one refers to."""

    @functools.cache
    def resource(uri: str) -> Resource[Any]:
        return Resource.from_contents(retrieve(uri))

    validator = Draft202012Validator(schema, registry=Registry(retrieve=resource))  # type: ignore[call-arg]
    error = best_match(validator.iter_errors(value))
    if error is None:
        return None
    return Fault(error.json_path.removeprefix("$").removeprefix("."), _cause(error), _fix(error))


def _cause(error: ValidationError) -> str:
    shown = repr(error.instance)
    if len(shown) <= _LONGEST_VALUE:
        return error.message
    return error.message.replace(shown, shown[:_LONGEST_VALUE] + "...")


def _fix(error: ValidationError) -> str:
    schema = error.schema if isinstance(error.schema, dict) else {}
    fields = schema.get("properties", {})
    if error.validator == "additionalProperties":
        return f"The fields allowed there are {listing(fields, most=30)}."
    if error.validator == "required" and isinstance(error.instance, dict):
        missing = next(field for field in schema["required"] if field not in error.instance)
        return f"Add {missing!r}. {fields.get(missing, {}).get('description', '')}".rstrip()
    return f"Correct that value. {schema.get('description', '')}".rstrip()
