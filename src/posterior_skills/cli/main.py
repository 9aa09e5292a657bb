"""The ``posterior-skills`` command, and the same commands as each skill's script offers them."""

import functools
import gc
import json
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NoReturn

import click

from posterior_skills.cli.flags import parameters, request_from_flags, usage_error
from posterior_skills.contract.operation import AnyOperation
from posterior_skills.contract.registry import Skill, load, skills
from posterior_skills.contract.reply import OUR_FAULT, Reply, refusal
from posterior_skills.contract.runner import execute
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.jsonio import parse_json, read_json
from posterior_skills.io.schemas import load_schema
from posterior_skills.version import __version__

Commands = Mapping[str, Callable[[], click.Command]]


class _Call:
    """What is known of a call so far, for the reply to it."""

    operation: str | None = None
    flags: frozenset[str] = frozenset()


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
        ctx.ensure_object(_Call).operation = cmd_name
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
            context.ensure_object(_Call).flags |= {str(option.name)}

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
        given = (
            parse_json(sys.stdin.buffer.read(), "The request") if request == "-" else read_json(Path(request))
        )
        return execute(operation, given | flags if isinstance(given, dict) else given, [Path(request)])

    as_json = click.Option(
        ["--request"], metavar="FILE|-", help="The fields as a JSON object; flags override it."
    )
    positional = (field for field in schema["properties"].values() if field.get("x-positional"))
    text = "\n\n".join(
        [schema["description"], *(f"{f['x-metavar']}: {f['description']}" for f in positional)]
    )
    return click.Command(operation.name, params=[*parameters(schema), as_json], callback=invoke, help=text)


def _operations(skill: Skill) -> Commands:
    return {name: functools.partial(_operation_command, place) for name, place in skill.operations.items()}


def _service(name: str, chosen: Sequence[Skill]) -> Callable[[], click.Command]:
    return lambda: load(f"cli.{name}:command")(chosen)


def _root(skill: Skill | None) -> click.Group:
    chosen = [skill] if skill else list(skills().values())
    commands: dict[str, Callable[[], click.Command]] = {}
    for each in chosen:
        if each.group and not skill:
            summary = f"The operations of the {each.name} skill."
            commands[each.group] = functools.partial(_LazyGroup, each.group, _operations(each), summary)
        else:
            commands |= _operations(each)
    for name in ("self-test", "schema", *(() if skill else ("install", "demo"))):
        commands[name] = _service(name.replace("-", "_"), chosen)
    summary = f"The {skill.name} skill." if skill else "Agent skills for Bayesian posteriors."
    group = _LazyGroup(f"{skill.script}.py" if skill else "posterior-skills", commands, summary)
    return click.version_option(__version__, message="%(version)s")(group)


def run(arguments: Sequence[str], skill: str | None = None) -> int:
    """Answer one call on standard output, and return its exit status. `skill` limits it to that skill."""
    call = _Call()
    try:
        root = _root(skills()[skill] if skill else None)
        reply = root.main(arguments, prog_name=root.name, standalone_mode=False, obj=call)
    except click.Abort:
        notice = Notice(
            "interrupted", "The call was interrupted.", "Run it again; earlier outputs are whole."
        )
        reply = Reply(call.operation, OUR_FAULT, errors=(notice,))
    except Exception as error:
        reply = refusal(
            call.operation, usage_error(error) if isinstance(error, click.ClickException) else error
        )
    if not isinstance(reply, Reply):  # --help and --version have printed their text.
        return int(reply)
    if sys.stdout.isatty() and not skill and "json" not in call.flags:
        click.echo(load("cli.terminal:render")(reply.envelope()))
    else:
        click.echo(
            json.dumps(reply.envelope() if "full" in call.flags else reply.brief_envelope(), allow_nan=False)
        )
    return reply.status


def main(skill: str | None = None) -> NoReturn:
    """The entry point of the command and of every skill's script."""
    status = run(sys.argv[1:], skill)
    gc.freeze()  # The process is ending, and need not search its objects for cycles first.
    sys.exit(status)
