"""The ``posterior-skills`` command, and the same commands as each skill's script offers them."""

import functools
import gc
import json
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import click

from posterior_skills.cli.call import Call
from posterior_skills.cli.flags import parameters, request_from_flags, usage_error
from posterior_skills.contract.operation import AnyOperation
from posterior_skills.contract.registry import Skill, load, skills
from posterior_skills.contract.reply import OUR_FAULT, Reply, refusal
from posterior_skills.contract.runner import execute
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.jsonio import parse_json, read_json
from posterior_skills.io.schemas import load_schema
from posterior_skills.version import __version__

# Each command by name, as a function that builds it: building one imports its skill.
Commands: TypeAlias = Mapping[str, Callable[[], click.Command]]

_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # Python's 700 has it search again and again during the imports.


class _LazyGroup(click.Group):
    """A group that builds only the command that is called."""

    def __init__(self, name: str, builders: Commands, help: str) -> None:
        super().__init__(name, help=help, invoke_without_command=True, callback=self._require_command)
        self._builders = builders
        self.params += _reply_options()

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._builders)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._builders:
            raise InputError("usage", f"There is no command {cmd_name!r}.", self._choices())
        ctx.ensure_object(Call).operation = cmd_name
        command = self._builders[cmd_name]()
        if not isinstance(command, click.Group):
            command.params += _reply_options()
        return command

    def _require_command(self) -> None:
        if click.get_current_context().invoked_subcommand is None:
            raise InputError("usage", "No command was given.", self._choices())

    def _choices(self) -> str:
        return f"Use one of {listing(self._builders, most=20)}; each takes --help."


def _reply_options() -> list[click.Parameter]:
    def remember(context: click.Context, option: click.Parameter, given: bool) -> None:
        if given:
            setattr(context.ensure_object(Call), str(option.name), True)

    helps = {"--json": "Print JSON, also at a terminal.", "--full": "Print the whole reply, even past 8 KB."}
    return [
        click.Option([flag], is_flag=True, is_eager=True, expose_value=False, callback=remember, help=text)
        for flag, text in helps.items()
    ]


def _operation_command(place: str) -> click.Command:
    operation: AnyOperation = load(place)
    schema = load_schema(operation.input_schema)

    def invoke(request: str | None, **_: object) -> Reply:
        flags = request_from_flags(click.get_current_context(), schema)
        if request is None:
            return execute(operation, flags)
        fields = _read_request(request)
        if isinstance(fields, dict):  # Anything else is for the schema to refuse.
            fields |= flags
        return execute(operation, fields, protected=[Path(request)])

    request_help = "The fields as a JSON object; flags override it."
    options = [*parameters(schema), click.Option(["--request"], metavar="FILE|-", help=request_help)]
    # Click gives arguments no help of their own.
    arguments = [field for field in schema["properties"].values() if field.get("x-positional")]
    paragraphs = [
        schema["description"],
        *(f"{each['x-metavar']}: {each['description']}" for each in arguments),
    ]
    return click.Command(operation.name, params=options, callback=invoke, help="\n\n".join(paragraphs))


def _read_request(source: str) -> Any:
    if source == "-":
        return parse_json(sys.stdin.buffer.read(), "The request")
    return read_json(Path(source))


def _operation_commands(skill: Skill) -> Commands:
    return {name: functools.partial(_operation_command, place) for name, place in skill.operations.items()}


def _utility_commands(names: Sequence[str], chosen: Sequence[Skill]) -> Commands:
    """Commands that are no operation. Each is the function `command` of the module of its name."""

    def build(name: str) -> click.Command:
        command: click.Command = load(f"cli.{name.replace('-', '_')}:command")(chosen)
        return command

    return {name: functools.partial(build, name) for name in names}


def _script_group(skill: Skill) -> click.Group:
    commands = {**_operation_commands(skill), **_utility_commands(("self-test", "schema"), [skill])}
    return _LazyGroup(f"{skill.script}.py", commands, f"The {skill.name} skill.")


def _bundle_group() -> click.Group:
    commands: dict[str, Callable[[], click.Command]] = {}
    for skill in skills().values():
        if skill.group:
            summary = f"The operations of the {skill.name} skill."
            commands[skill.group] = functools.partial(
                _LazyGroup, skill.group, _operation_commands(skill), summary
            )
        else:
            commands |= _operation_commands(skill)
    commands |= _utility_commands(("self-test", "schema", "install", "demo"), list(skills().values()))
    return _LazyGroup("posterior-skills", commands, "Agent skills for Bayesian posteriors.")


def run(arguments: Sequence[str], skill: str | None = None) -> int:
    """Answer one call on standard output, and return its exit status. `skill` limits it to that skill."""
    call = Call()
    reply = answer(arguments, call, skill)
    if not isinstance(reply, Reply):  # --help and --version have printed their text.
        return reply
    # A skill's script is for agents, some of which run it in a terminal.
    if sys.stdout.isatty() and skill is None and not call.json:
        from posterior_skills.cli.terminal import render

        click.echo(render(reply.envelope()))
    else:
        envelope = reply.envelope() if call.full else reply.brief_envelope()
        click.echo(json.dumps(envelope, allow_nan=False))
    return reply.status


def answer(arguments: Sequence[str], call: Call, skill: str | None = None) -> Reply | int:
    """The reply to a command line, whatever goes wrong; or the exit status, if click has answered it."""
    try:
        group = _bundle_group() if skill is None else _script_group(skills()[skill])
        group = click.version_option(__version__, message="%(version)s")(group)
        reply: Reply | int = group.main(arguments, prog_name=group.name, standalone_mode=False, obj=call)
    except click.Abort:
        notice = Notice(
            "interrupted", "The call was interrupted.", "Run it again; earlier outputs are whole."
        )
        return Reply(call.operation, OUR_FAULT, errors=(notice,))
    except click.ClickException as error:
        return refusal(call.operation, usage_error(error))
    except Exception as error:
        return refusal(call.operation, error)
    return reply


def main(skill: str | None = None) -> NoReturn:
    """The entry point of the command and of every skill's script."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = run(sys.argv[1:], skill)
    gc.freeze()  # The process is ending, and need not search its objects for cycles first.
    sys.exit(status)
