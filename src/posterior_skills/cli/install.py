"""The ``install`` command: export skills as folders of real files, each with the whole package."""

import json
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

import click

from posterior_skills.bundle import PACKAGE, SCHEMAS, SKILLS
from posterior_skills.contract.registry import Skill
from posterior_skills.contract.reply import DONE, Reply
from posterior_skills.errors import InputError, listing
from posterior_skills.io.files import file_sha256
from posterior_skills.version import __version__

MANIFEST = ".installed.json"  # The SHA-256 of each file that an install wrote into a skill's folder.
_CACHES = ("__pycache__", ".pytest_cache", ".DS_Store")


def command(chosen: Sequence[Skill]) -> click.Command:
    """The command, over these skills."""
    names = [skill.name for skill in chosen]
    return click.Command(
        "install",
        params=[
            click.Argument(["skills"], nargs=-1, type=click.Choice(names), metavar="[SKILL]..."),
            click.Option(["--to"], required=True, metavar="DIR", help="The folder to put them in."),
        ],
        callback=lambda skills, to: _install(list(dict.fromkeys(skills or names)), Path(to)),
        help=f"Export skills as self-contained folders. By default, all of {', '.join(names)}.",
    )


def _install(names: Sequence[str], destination: Path) -> Reply:
    try:
        for name in names:
            _require_replaceable(destination / name)
        destination.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=destination) as scratch:
            for name in names:
                _export(name, Path(scratch, name))
            # Only once every copy is whole does any replace an installed skill.
            for name in names:
                if (destination / name).exists():
                    (destination / name).rename(Path(scratch, f"{name}.replaced"))
                Path(scratch, name).rename(destination / name)
    except OSError as error:
        message = f"Cannot write to {destination}: {error.strerror or error}."
        raise InputError("unwritable_output", message, "Choose a folder that you may write to.") from None
    result = {"version": __version__, "installed": list(names)}
    return Reply("install", DONE, result, {name: destination / name for name in names})


def _export(name: str, folder: Path) -> None:
    # The links to the package and the schemas become copies, without the skills that a wheel bundles.
    ignore = shutil.ignore_patterns(*_CACHES, "bundled", "posterior_skills", "schemas")
    shutil.copytree(SKILLS / name, folder, ignore=ignore)
    shutil.copytree(PACKAGE, folder / "scripts" / "posterior_skills", ignore=ignore)
    shutil.copytree(SCHEMAS, folder / "schemas")
    (folder / MANIFEST).write_text(json.dumps(_file_hashes(folder), indent=1))


def _file_hashes(folder: Path) -> dict[str, str]:
    hashes = {}
    for path in sorted(folder.rglob("*")):
        relative = path.relative_to(folder)
        if path.is_file() and set(relative.parts).isdisjoint({MANIFEST, *_CACHES}):
            hashes[relative.as_posix()] = file_sha256(path)
    return hashes


def _require_replaceable(folder: Path) -> None:
    """Only what an earlier install wrote may be replaced."""
    if not folder.exists() and not folder.is_symlink():
        return
    hint = "Move that folder away, or install elsewhere."
    try:
        written = dict(json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        raise InputError("folder_in_use", f"{folder} exists, and install did not write it.", hint) from None
    if changed := [name for name, sha256 in _file_hashes(folder).items() if written.get(name) != sha256]:
        message = f"{folder} has files that were added or edited: {listing(changed)}."
        raise InputError("folder_in_use", message, hint)
