"""Whether an attempt's command log shows that its experiment succeeded. No command is ever run."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, failed, passed
from posterior_skills.contract.findings import Findings
from posterior_skills.errors import InputError, Notice, listing

_SUCCESS = ("completed", "success", "succeeded")
_FAILURE = ("failed", "failure", "error", "timeout", "timed_out", "killed", "crashed", "cancelled")
_SCRIPT = re.compile(r".+\.(py|sh|r|jl|js|ipynb)", re.IGNORECASE)
# What comes before a program's name: a variable, a flag, a timeout's duration, an interpreter, a wrapper.
_PREFIX = re.compile(r"\w+=.*|-.*|[\d.]+[smh]?|python[\d.]*|(ba|z)?sh|env|time|timeout|nohup|nice|uv|run")
_HOUSEKEEPING = re.compile(
    r"ls|cat|echo|printf|true|false|:|pwd|cd|mkdir|touch|cp|mv|rm|head|tail|wc|grep|find|test|date|which"
    r"|whoami|sleep|tee|export|source|chmod|stat|exit|git|pip[\d.]*|uname|hostname|nvidia-smi|py_compile"
)
_REDIRECTION = re.compile(r"\d?>&\d")  # Such as 2>&1, whose & separates nothing.
_SEPARATOR = re.compile(r"[;&|\n]+")
_MAX_COMMAND_LENGTH = 10_000  # The rest is not parsed, so that a huge command cannot slow the patterns.


class _LoggedCommand(NamedTuple):
    text: str
    programs: frozenset[str]
    succeeded: bool


def programs(command: str) -> frozenset[str]:
    """What a shell line runs, apart from housekeeping. Logs spell paths and arguments in many ways.

    >>> sorted(programs("cd /a && SEED=1 python3 -u tools/run.py --out b.py")), programs("ls run.py")
    (['run.py'], frozenset())
    """
    simple_commands = _SEPARATOR.split(_REDIRECTION.sub("", command))
    return frozenset(filter(None, map(_program, simple_commands)))


def _program(simple_command: str) -> str | None:
    """The script that it runs, or else its executable; None if it does no work."""
    words = [word.strip("'\"()") for word in simple_command.split()]
    if "--help" in words or "--version" in words:
        return None
    base_names = [word if "=" in word else re.split(r"[/\\]", word)[-1] for word in words]
    names = [name for name in base_names if name and not _PREFIX.fullmatch(name)]
    if not names or _HOUSEKEEPING.fullmatch(names[0]):
        return None
    return next(filter(_SCRIPT.fullmatch, names), names[0])


def command_text(command: Any) -> str:
    """A command that was logged as a line, as a list of words or as a record; "" if it is none of these."""
    if isinstance(command, dict):
        command = command.get("command")
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        command = " ".join(command)
    return command[:_MAX_COMMAND_LENGTH].strip() if isinstance(command, str) else ""


def check_commands(log: JsonObject, claimed: Sequence[str]) -> Findings:
    """Check a command log against the commands that the result says produced it."""
    records = log.get("commands")
    if not isinstance(records, list) or not records:
        raise _invalid_log("The command log has no non-empty commands list.")
    logged = [_parse(record, f"Logged command {number}") for number, record in enumerate(records, start=1)]
    yield passed("command_log")
    # A later try replaces an earlier one.
    last_by_text = {command.text: command for command in logged if command.programs}
    last_by_program = {program: command for command in logged for program in command.programs}
    experiment = []
    for text in claimed:
        if text in last_by_text:
            experiment.append(last_by_text[text])
        else:
            experiment += [
                last_by_program[name] for name in sorted(programs(text)) if name in last_by_program
            ]
    if last_by_program and not experiment:
        message = "The log does not hold the result's commands, so all that it does hold had to succeed."
        yield Notice("commands_not_matched", message, "Log the experiment's own command.")
        experiment = [
            command
            for program, command in last_by_program.items()
            if _SCRIPT.fullmatch(program) or not command.succeeded
        ]
    yield _check_succeeded(experiment)


def _check_succeeded(experiment: Sequence[_LoggedCommand]) -> Check:
    if not experiment:
        return failed("experiment_succeeded", "No experiment is in the log.")
    if unsuccessful := [command.text[:80] for command in experiment if not command.succeeded]:
        return failed("experiment_succeeded", f"The experiment did not succeed: {listing(unsuccessful, 2)}.")
    return passed("experiment_succeeded")


def _invalid_log(message: str) -> InputError:
    return InputError("invalid_document", message, "Log each command with its whole-number returncode.")


def _parse(record: Any, label: str) -> _LoggedCommand:
    if not isinstance(record, dict) or not (text := command_text(record)):
        raise _invalid_log(f"{label} is not an object with a command.")
    success_by_statement = {}
    for key in ("returncode", "exit_code"):
        if (code := record.get(key)) is not None:
            if type(code) is not int:
                raise _invalid_log(f"{label} has {key} {code!r:.40}, which is not a whole number.")
            success_by_statement[f"{key} {code!r:.20}"] = code == 0
    if (status := str(record.get("status")).lower()) in (*_SUCCESS, *_FAILURE):
        success_by_statement[f"status {status}"] = status in _SUCCESS
    if len(set(success_by_statement.values())) > 1:
        raise _invalid_log(f"{label} contradicts itself: it has {' and '.join(success_by_statement)}.")
    return _LoggedCommand(text, programs(text), succeeded=any(success_by_statement.values()))
