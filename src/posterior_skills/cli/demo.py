"""The ``demo`` command: every skill in turn, on the generated examples, each step a plain command line."""

import contextlib
import itertools
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from posterior_skills.aliases import JsonObject
from posterior_skills.bundle import EXAMPLES, SKILLS
from posterior_skills.cli.call import Call
from posterior_skills.cli.main import answer
from posterior_skills.contract.registry import Skill
from posterior_skills.contract.reply import DONE, Reply
from posterior_skills.errors import InputError

_RENAMES = " ".join(f"--rename source--{name}={name}" for name in ("x", "y", "rate"))
_STEPS = (
    "summarize inputs/chain --evidence --plot-kinds corner,traces"
    """ --truths '{"x": 120, "y": -45, "rate": 2}' --out 1-chain""",
    f"adapt 1-chain/posterior.json {_RENAMES} --source inputs/source_axes.json"
    " --to inputs/target_axes.json --out 2-source",
    "fit --simulations inputs/simulations.json --observation inputs/observation.json --out 3-fit",
    "summarize 3-fit/posterior.json --out 4-onset",
    """adapt 4-onset/posterior.json --to '[{"name": "onset", "unit": "min"}]'"""
    " --convert-units --out 5-minutes",
    "join 2-source/posterior.json 5-minutes/posterior.json --out 6-joined",
    "hvis init inputs/baseline.csv --state stream --landmarks 300 --out 7-atlas",
    "hvis add inputs/tuesday.csv --state stream --out 8-arrivals",
    "validate . --min-level recomputed",
)
# What the outcome of a step quotes from its result.
_QUOTED_FIELDS = ("trust", "drifted", "level", "n_landmarks")
_QUOTED_PARAMETERS = ("rate", "onset")


def command(chosen: Sequence[Skill]) -> click.Command:
    """The command."""
    out = click.Option(["--out"], metavar="DIR", help="A new or empty folder. By default, a new demo-output.")
    return click.Command(
        "demo", params=[out], callback=_demo, help="Run every skill on the bundled examples."
    )


def _demo(out: str | None) -> Reply:
    folder = Path(out) if out else _new_folder()
    _copy_inputs(folder)
    steps: list[JsonObject] = []
    files: dict[str, Path] = {}
    for number, line in enumerate(_STEPS, start=1):
        if sys.stderr.isatty():
            click.echo(f"Running step {number} of {len(_STEPS)} ...", err=True)
        with contextlib.chdir(folder):
            reply = answer(shlex.split(line), Call())
        assert isinstance(reply, Reply)  # No step asks for --help.
        if reply.status != DONE:
            return Reply("demo", reply.status, files=files, errors=reply.errors)
        steps.append({"step": reply.operation, "outcome": _outcome(reply.result), "command": line})
        files |= {str(path): folder / path for key, path in reply.files.items() if key != "receipt"}
    return Reply("demo", DONE, {"folder": str(folder), "steps": steps}, files)


def _new_folder() -> Path:
    names = itertools.chain(["demo-output"], (f"demo-output-{number}" for number in itertools.count(2)))
    return next(Path(name) for name in names if not Path(name).exists())


def _copy_inputs(folder: Path) -> None:
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InputError("folder_in_use", f"{folder} is not empty.", "Give a new folder, or omit --out.")
        for source in (EXAMPLES, SKILLS / "streaming-hvis" / "examples"):
            shutil.copytree(source, folder / "inputs", dirs_exist_ok=True, copy_function=shutil.copyfile)
    except OSError as error:
        message = f"Cannot write to {folder}: {error.strerror or error}."
        raise InputError("unwritable_output", message, "Give --out a folder that you may write to.") from None


def _outcome(result: Mapping[str, Any]) -> str:
    """A step's result in a few words."""
    parameters = result.get("parameters") or result.get("axes") or ()
    estimates = [_estimate(each) for each in parameters if each["name"].endswith(_QUOTED_PARAMETERS)]
    fields = [f"{key} {result[key]}".lower() for key in _QUOTED_FIELDS if key in result]
    return ", ".join([*estimates[:1], *fields])


def _estimate(parameter: JsonObject) -> str:
    estimate = f"{parameter['name']} = {parameter['mean']:.3g} ± {parameter['std']:.2g}"
    space = parameter.get("space", "linear")
    if space != "linear":  # The unit is that of the quantity, and not of its logarithm.
        return f"{space} {estimate}"
    return f"{estimate} {parameter.get('unit', '')}".strip()
