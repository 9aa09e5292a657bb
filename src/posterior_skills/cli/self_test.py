"""The ``self-test`` command."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from posterior_skills.contract.checks import Check, failed
from posterior_skills.contract.registry import Skill, load
from posterior_skills.contract.reply import DONE, FAILED, Reply, refusal
from posterior_skills.errors import Notice


def command(chosen: Sequence[Skill]) -> click.Command:
    """The command, over these skills."""
    text = "Check known answers and a refusal. Exit 1 if any is wrong."
    return click.Command("self-test", callback=lambda: _self_test(chosen), help=text)


def _self_test(chosen: Sequence[Skill]) -> Reply:
    checks = [(skill.name, check) for skill in chosen for check in _checks(skill)]
    hint = "Do not use this copy's numbers. Install it again, and report the failure if it stays."
    errors = tuple(
        Notice("self_test_failed", f"{skill}, {check.name}: {check.detail}", hint)
        for skill, check in checks
        if check.status != "passed"
    )
    result = {
        "passed": len(checks) - len(errors),
        "failed": len(errors),
        "checks": [{"skill": skill, "name": check.name, "status": check.status} for skill, check in checks],
    }
    return Reply("self-test", FAILED if errors else DONE, result, errors=errors)


def _checks(skill: Skill) -> Iterator[Check]:
    with tempfile.TemporaryDirectory() as folder:
        try:
            yield from load(skill.self_test)(Path(folder))
        except ModuleNotFoundError:  # It is no wrong answer, and has an error code of its own.
            raise
        except Exception as error:
            yield failed("runs_to_the_end", refusal(None, error).errors[0].message)
