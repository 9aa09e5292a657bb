"""Checking JSON against the bundled JSON Schemas.

jsonschema takes a quarter of a small call to import, so a compiled validator passes what is right, and
jsonschema is asked only about the rest.
"""

import functools
import json
from contextlib import suppress
from typing import Any

from jsonschema_rs import Draft202012Validator

from posterior_skills.aliases import JsonObject
from posterior_skills.bundle import SCHEMAS
from posterior_skills.errors import InputError


@functools.cache
def load_schema(name: str) -> JsonObject:
    """The schema in ``schemas/<name>.json``. It is shared, so do not change it."""
    schema: JsonObject = json.loads((SCHEMAS / f"{name}.json").read_bytes())
    return schema


def _retrieve(uri: str) -> JsonObject:
    return load_schema(uri.rpartition("/")[2].removesuffix(".json"))


def request_fields(schema: JsonObject) -> JsonObject:
    """The properties of a request. One that is only a reference into another file's ``$defs`` is fetched."""

    def fetched(reference: str) -> Any:
        uri, _, name = reference.partition("#/$defs/")
        return _retrieve(uri)["$defs"][name]

    fields = schema["properties"].items()
    return {name: fetched(field["$ref"]) if field.keys() == {"$ref"} else field for name, field in fields}


@functools.cache
def _validator(name: str) -> Draft202012Validator:
    return Draft202012Validator(load_schema(name), retriever=_retrieve)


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
    with suppress(ValueError):  # It knows only Python's own types, and not NumPy's numbers.
        if _validator(name).is_valid(value):
            return
    from posterior_skills.io.schema_faults import find_fault

    if fault := find_fault(value, load_schema(name), _retrieve):
        message = f"{origin}{', ' if fault.where else ''}{fault.where}: {fault.cause}."
        raise InputError(code, message, f"{fault.fix} `schema {name}` prints the format.".lstrip())


def _check_version(value: Any, name: str, origin: str) -> None:
    versions = load_schema(name).get("properties", {}).get("schema_version", {})
    known = versions.get("const", versions.get("maximum"))
    found = value.get("schema_version") if isinstance(value, dict) else None
    if known is not None and isinstance(found, int) and found > known:
        message = f"{origin} has schema_version {found}; this release reads up to {known}."
        raise InputError("newer_format", message, "Upgrade posterior-skills.")
