"""The ``demo`` command: every skill in turn, on the generated examples, each step a plain command line."""

import contextlib
import io
import itertools
import json
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

import click

from posterior_skills.aliases import JsonObject
from posterior_skills.bundle import EXAMPLES, SKILLS
from posterior_skills.cli.main import run
from posterior_skills.contract.registry import Skill
from posterior_skills.contract.reply import DONE, Reply
from posterior_skills.errors import InputError, Notice

_RENAMES = " ".join(f"--rename source--{name}={name}" for name in ("x", "y", "rate"))
_STEPS = {
    "1-chain": "summarize inputs/chain --evidence --plot-kinds corner,traces --truths "
    """'{"x": 120, "y": -45, "rate": 2}'""",
    "2-source": f"adapt 1-chain/posterior.json {_RENAMES} --source inputs/source_axes.json --to "
    "inputs/target_axes.json",
    "3-fit": "fit --simulations inputs/simulations.json --observation inputs/observation.json",
    "4-onset": "summarize 3-fit/posterior.json",
    "5-minutes": """adapt 4-onset/posterior.json --to '[{"name": "onset", "unit": "min"}]' --convert-units""",
    "6-joined": "join 2-source/posterior.json 5-minutes/posterior.json",
    "7-atlas": "hvis init inputs/baseline.csv --state stream --landmarks 300",
    "8-arrivals": "hvis add inputs/tuesday.csv --state stream",
    "": "validate . --min-level recomputed",
}


def command(chosen: Sequence[Skill]) -> click.Command:
    """The command."""
    out = click.Option(["--out"], metavar="DIR", help="A new or empty folder. By default, a new demo-output.")
    return click.Command(
        "demo", params=[out], callback=_demo, help="Run every skill on the bundled examples."
    )


def _demo(out: str | None) -> Reply:
    folder = _with_inputs(Path(out) if out else _new_folder())
    steps: list[JsonObject] = []
    files: dict[str, Path] = {}
    for name, line in _STEPS.items():
        line += f" --out {name}" if name else ""
        if sys.stderr.isatty():
            click.echo(f"Running step {len(steps) + 1} of {len(_STEPS)} ...", err=True)
        with contextlib.chdir(folder), contextlib.redirect_stdout(io.StringIO()) as printed:
            status = run(shlex.split(line))
        reply = json.loads(printed.getvalue())
        if status != DONE:
            return Reply(
                "demo", status, files=files, errors=tuple(Notice(**error) for error in reply["errors"])
            )
        steps.append({"step": reply["operation"], "outcome": _outcome(reply["result"]), "command": line})
        files |= {path: folder / path for key, path in reply["files"].items() if key != "receipt"}
    return Reply("demo", DONE, {"folder": str(folder), "steps": steps}, files)


def _new_folder() -> Path:
    names = itertools.chain(["demo-output"], (f"demo-output-{number}" for number in itertools.count(2)))
    return next(Path(name) for name in names if not Path(name).exists())


def _with_inputs(folder: Path) -> Path:
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(
                "folder_in_use", f"{folder} is not empty.", "Give a new folder, or leave --out out."
            )
        for source in (EXAMPLES, SKILLS / "streaming-hvis" / "examples"):
            shutil.copytree(source, folder / "inputs", dirs_exist_ok=True, copy_function=shutil.copyfile)
    except OSError as error:
        message = f"Cannot write to {folder}: {error.strerror or error}."
        raise InputError("unwritable_output", message, "Give --out a folder that you may write to.") from None
    return folder


def _outcome(result: JsonObject) -> str:
    """A step's result in a few words."""
    words = [
        f"{key} {result[key]}".lower()
        for key in ("trust", "drifted", "level", "n_landmarks")
        if key in result
    ]
    entries = result.get("parameters") or result.get("axes") or ()
    if entry := next((entry for entry in entries if entry["name"].endswith(("rate", "onset"))), None):
        value = f"{entry['mean']:.3g} ± {entry['std']:.2g}"
        if entry.get("space", "linear") == "linear":
            return ", ".join([f"{entry['name']} = {value} {entry.get('unit', '')}".strip(), *words])
        return ", ".join([f"{entry['space']} {entry['name']} = {value}", *words])
    return ", ".join(words)
