"""The flags of an operation, made from its input schema."""

import re
from typing import Any

import click

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputError
from posterior_skills.io.jsonio import comma_separated, parse_json
from posterior_skills.io.schemas import request_fields

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_SCALARS = {"integer": click.INT, "number": click.FLOAT, "string": click.STRING}


def parameters(schema: JsonObject) -> list[click.Parameter]:
    """An argument or option for each field. None is required here, since ``--request`` may supply it."""
    return [
        _parameter(name, field, name in schema.get("required", ()))
        for name, field in request_fields(schema).items()
    ]


def _parameter(name: str, field: JsonObject, required: bool) -> click.Parameter:
    repeated = _repeated(field)
    if field.get("x-positional"):
        metavar = field.get("x-metavar", name.upper())
        if repeated:
            return click.Argument([name], required=False, nargs=-1, metavar=f"{metavar}...")
        return click.Argument([name], required=False, metavar=metavar)
    flag = name.replace("_", "-")
    if field.get("type") == "boolean":
        switch = f"--{flag}/--no-{flag}" if field.get("default") else f"--{flag}"
        return click.Option([switch, name], is_flag=True, help=_help(field, required))
    kind = field.get("items", {}).get("type") if repeated else field.get("type")
    choices = "|".join(map(str, field["enum"])) if "enum" in field else None
    return click.Option(
        [f"--{flag}", name],
        type=_SCALARS.get(str(kind), click.STRING),  # A list of types is text, for `_value` to read.
        multiple=repeated,
        metavar=field.get("x-metavar", choices),
        help=_help(field, required),
    )


def _help(field: JsonObject, required: bool) -> str:
    text: str = field["description"]
    if required:
        text += "  [required]"
    if "default" in field and field["default"] is not False:
        text += f"  [default: {field['default']}]"
    return text


def _repeated(field: JsonObject) -> bool:
    return bool(field.get("x-repeat") or (field.get("type") == "array" and field.get("x-positional")))


def request_from_flags(context: click.Context, schema: JsonObject) -> JsonObject:
    """The fields that were given on the command line."""
    request = {}
    for name, field in request_fields(schema).items():
        value = context.params[name]
        was_given = context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE
        if not was_given or value is None or value == ():
            continue
        if _repeated(field):
            request[name] = [_value(item, field["items"], name) for item in value]
        else:
            request[name] = _value(value, field, name)
    return request


def _value(text: Any, field: JsonObject, name: str) -> Any:
    """Text in a field that may hold JSON, numbers or a path, as whichever it is."""
    declared = field.get("type", "string")
    kinds = {declared} if isinstance(declared, str) else set(declared)
    if not isinstance(text, str) or kinds == {"string"}:
        return text
    if text.lstrip().startswith(("{", "[")):
        return parse_json(text, f"The value of {name}")
    words = comma_separated(text)
    if all(map(_NUMBER.fullmatch, words)) and field.get("items", {}).get("type") != "string":
        numbers = [int(word) if word.lstrip("+-").isdigit() else float(word) for word in words]
        if len(numbers) == 1 and kinds & {"number", "integer"}:
            return numbers[0]
        if "array" in kinds:
            return numbers
    return words if kinds == {"array"} else text


def usage_error(error: click.ClickException) -> InputError:
    """Click's complaint, as an error of ours."""
    context = getattr(error, "ctx", None)
    hint = f"Run `{context.command_path} --help` for the commands and flags." if context else "Add --help."
    return InputError("usage", error.format_message(), hint)
