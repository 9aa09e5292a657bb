"""Checking JSON against the bundled JSON Schemas."""

import functools
import json
from typing import Any

from jsonschema import Draft202012Validator, ValidationError
from jsonschema.exceptions import best_match
from referencing import Registry, Resource

from posterior_skills.aliases import JsonObject
from posterior_skills.bundle import SCHEMAS
from posterior_skills.errors import InputError, listing

_LONGEST_VALUE = 80


@functools.cache
def load_schema(name: str) -> JsonObject:
    """The schema in ``schemas/<name>.json``. It is shared, so do not change it."""
    schema: JsonObject = json.loads((SCHEMAS / f"{name}.json").read_bytes())
    return schema


@functools.cache
def _retrieve(uri: str) -> Resource[Any]:
    return Resource.from_contents(load_schema(uri.removesuffix(".json")))


@functools.cache
def _validator(name: str) -> Draft202012Validator:
    return Draft202012Validator(load_schema(name), registry=Registry(retrieve=_retrieve))  # type: ignore[call-arg]


def check_schema(value: Any, name: str, origin: str, code: str = "invalid_document") -> None:
    """Raise an `InputError` that names the field at fault unless `value` fits the schema `name`.

    Parameters
    ----------
    value
        Parsed JSON.
    name
        The schema's file name, without ``.json``.
    origin
        What to call the value in an error, such as its path.
    code
        The error's code.
    """
    _check_version(value, name, origin)
    error = best_match(_validator(name).iter_errors(value))
    if error is not None:
        where = error.json_path.removeprefix("$").removeprefix(".")
        message = f"{origin}{', ' if where else ''}{where}: {_cause(error)}."
        raise InputError(code, message, f"{_fix(error)} `schema {name}` prints the format.".lstrip())


def _check_version(value: Any, name: str, origin: str) -> None:
    known = load_schema(name).get("properties", {}).get("schema_version", {}).get("const")
    found = value.get("schema_version") if isinstance(value, dict) else None
    if known is not None and isinstance(found, int) and found > known:
        message = f"{origin} has schema_version {found}; this release reads up to {known}."
        raise InputError("newer_format", message, "Upgrade posterior-skills.")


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
