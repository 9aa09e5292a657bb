"""The ``schema`` command."""

import json
from collections.abc import Sequence

import click

from posterior_skills.bundle import SCHEMAS
from posterior_skills.contract.registry import Skill, load
from posterior_skills.contract.reply import DONE, LARGEST_REPLY, Reply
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
        operations = [load(place) for command, place in places.items() if name in (None, command)]
        wanted = [each.input_schema for each in operations] + [each.output_schema for each in operations]
    elif name in available:
        wanted = [name]
    else:
        raise InputError(
            "usage", f"There is no schema {name!r}.", f"Use one of {listing(available, most=60)}."
        )
    documents = [each for each in available if "." not in each]
    result = {"folder": str(SCHEMAS), "operations": list(places), "documents": documents}
    whole = "full" in click.get_current_context().obj.flags
    room, shown = LARGEST_REPLY - len(json.dumps(result)) - 800, {}
    for each in wanted:
        # Half a schema would be a wrong one, so each is printed whole or not at all.
        if (size := len(json.dumps({each: load_schema(each)}))) <= room or whole:
            room, shown[each] = room - size, load_schema(each)
    left = [each for each in wanted if each not in shown]
    message = f"To stay under 8 KB, the reply leaves out {listing(left)}."
    warnings = (Notice("truncated", message, "Ask for one by name, or add --full."),) if left else ()
    return Reply("schema", DONE, result | {"schemas": shown}, warnings=warnings)
