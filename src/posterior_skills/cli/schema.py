"""The ``schema`` command."""

from collections.abc import Sequence

import click

from posterior_skills.aliases import JsonObject
from posterior_skills.bundle import SCHEMAS
from posterior_skills.cli.call import Call
from posterior_skills.contract.registry import Skill, load
from posterior_skills.contract.reply import DONE, MAX_REPLY_BYTES, TRUNCATION_WARNING_BYTES, Reply
from posterior_skills.contract.shortening import json_size
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.schemas import load_schema


def command(chosen: Sequence[Skill]) -> click.Command:
    """The command, over these skills."""
    text = (
        "Print JSON Schemas. NAME is an operation, for its request and result, or a schema such as "
        "posterior or fit.input. Without one, print those of every operation."
    )
    name = click.Argument(["name"], required=False)
    return click.Command("schema", params=[name], callback=lambda name: _schemas(chosen, name), help=text)


def _schemas(chosen: Sequence[Skill], name: str | None) -> Reply:
    available = sorted(path.stem for path in SCHEMAS.glob("*.json"))
    places = {command: place for skill in chosen for command, place in skill.operations.items()}
    if name is None or name in places:
        operations = [load(places[command]) for command in (places if name is None else [name])]
        wanted = [each.input_schema for each in operations] + [each.output_schema for each in operations]
    elif name in available:
        wanted = [name]
    else:
        hint = f"Use one of {listing(available, most=len(available))}."
        raise InputError("usage", f"There is no schema {name!r}.", hint)
    # An operation's schemas end in .input and .output.
    documents = [each for each in available if "." not in each]
    result = {"folder": str(SCHEMAS), "operations": list(places), "documents": documents}
    schemas = {each: load_schema(each) for each in wanted}
    if not click.get_current_context().ensure_object(Call).full:
        schemas = _those_that_fit(schemas, MAX_REPLY_BYTES - TRUNCATION_WARNING_BYTES - json_size(result))
    warnings = []
    if left_out := [each for each in wanted if each not in schemas]:
        message = f"To stay under 8 KB, the reply leaves out {listing(left_out)}."
        warnings.append(Notice("truncated", message, "Ask for one by name, or add --full."))
    return Reply("schema", DONE, result | {"schemas": schemas}, warnings=tuple(warnings))


def _those_that_fit(schemas: JsonObject, free_bytes: int) -> JsonObject:
    """Half a schema would be a wrong one, so each is printed whole or not at all."""
    kept = {}
    for name, schema in schemas.items():
        size = json_size({name: schema})
        if size <= free_bytes:
            kept[name] = schema
            free_bytes -= size
    return kept
