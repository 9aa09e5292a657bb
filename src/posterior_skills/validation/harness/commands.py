"""Whether an attempt's command log shows that its experiment succeeded. No command is ever run."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, holds
from posterior_skills.contract.findings import Findings
from posterior_skills.errors import InputError, Notice, listing

_SUCCESS = ("completed", "success", "succeeded")
_FAILURE = ("failed", "failure", "error", "timeout", "timed_out", "killed", "crashed", "cancelled")
_SCRIPT = re.compile(r".+\.(py|sh|r|jl|js|ipynb)", re.IGNORECASE)
_LAUNCHER = re.compile(r"\w+=.*|-.*|[\d.]+[smh]?|python[\d.]*|(ba|z)?sh|env|time|timeout|nohup|nice|uv|run")
_INERT = re.compile(
    r"ls|cat|echo|printf|true|false|:|pwd|cd|mkdir|touch|cp|mv|rm|head|tail|wc|grep|find|test|date|which"
    r"|whoami|sleep|tee|export|source|chmod|stat|exit|git|pip[\d.]*|uname|hostname|nvidia-smi|py_compile"
)
_LONGEST_COMMAND = 10_000


class _Entry(NamedTuple):
    text: str
    programs: frozenset[str]
    succeeded: bool


def programs(command: str) -> frozenset[str]:
    """What a shell line runs, apart from housekeeping. Logs spell paths and arguments in many ways.

    >>> sorted(programs("cd /a && SEED=1 python3 -u tools/run.py --out b.py")), programs("ls run.py")
    (['run.py'], frozenset())
    """
    found = set()
    for part in re.split(r"[;&|\n]+", re.sub(r"\d?>&\d", "", command)):
        words = [word.strip("'\"()") for word in part.split()]
        if {"--help", "--version"} & set(words):
            continue
        names = [word if "=" in word else re.split(r"[/\\]", word)[-1] for word in words]
        names = [name for name in names if name and not _LAUNCHER.fullmatch(name)]
        if names and not _INERT.fullmatch(names[0]):
            found.add(next(filter(_SCRIPT.fullmatch, names), names[0]))
    return frozenset(found)


def command_text(command: Any) -> str:
    """A command that was logged as a line, as a list of words or as a record; "" if it is none of these."""
    command = command.get("command") if isinstance(command, dict) else command
    if isinstance(command, list) and all(isinstance(word, str) for word in command):
        command = " ".join(command)
    return command[:_LONGEST_COMMAND].strip() if isinstance(command, str) else ""


def check_commands(log: JsonObject, claimed: Sequence[str]) -> Findings:
    """Check a command log against the commands that the result says produced it."""
    records = log.get("commands")
    if not isinstance(records, list) or not records:
        raise _refusal("The command log has no non-empty commands list.")
    entries = [_entry(record, f"Logged command {number}") for number, record in enumerate(records, start=1)]
    yield Check("command_log", "passed")
    work = [entry for entry in entries if entry.programs]
    # A later try replaces an earlier one.
    by_text = {entry.text: entry for entry in work}
    by_program = {program: entry for entry in work for program in entry.programs}
    decisive = [
        entry
        for text in claimed
        for entry in ([by_text[text]] if text in by_text else map(by_program.get, programs(text)))
        if entry
    ]
    if work and not decisive:
        message = "The log does not hold the result's commands, so all that it does hold had to succeed."
        yield Notice("commands_not_matched", message, "Log the experiment's own command.")
    decisive = decisive or [
        entry for name, entry in by_program.items() if _SCRIPT.fullmatch(name) or not entry.succeeded
    ]
    failed = [entry.text[:80] for entry in decisive if not entry.succeeded]
    why = (
        f"The experiment did not succeed: {listing(failed, 2)}." if failed else "No experiment is in the log."
    )
    yield holds("experiment_succeeded", decisive and not failed, why)


def _refusal(message: str) -> InputError:
    return InputError("invalid_document", message, "Log each command with its whole-number returncode.")


def _entry(record: Any, name: str) -> _Entry:
    if not isinstance(record, dict) or not (text := command_text(record)):
        raise _refusal(f"{name} is not an object with a command.")
    verdicts = {}
    for key in ("returncode", "exit_code"):
        if (code := record.get(key)) is not None:
            if type(code) is not int:
                raise _refusal(f"{name} has {key} {code!r:.40}, which is not a whole number.")
            verdicts[f"{key} {code!r:.20}"] = code == 0
    if (status := str(record.get("status")).lower()) in (*_SUCCESS, *_FAILURE):
        verdicts[f"status {status}"] = status in _SUCCESS
    if len(set(verdicts.values())) > 1:
        raise _refusal(f"{name} contradicts itself: it has {' and '.join(verdicts)}.")
    return _Entry(text, programs(text), any(verdicts.values()))
