"""Deleting the steps and generations that a state folder no longer keeps."""

import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from posterior_skills.errors import SkillError
from posterior_skills.hvis.operations.batches import move_to_ledger
from posterior_skills.hvis.operations.files import step_name
from posterior_skills.io.files import recording
from posterior_skills.io.jsonio import read_json


def prune(folder: Path, oldest_step: int) -> None:
    """Delete what only the steps before `oldest_step` need, apart from init's.

    The call has been counted by now, so a failure here must not fail it. The next pruning catches up.
    """
    with suppress(OSError, SkillError):
        move_to_ledger(folder, oldest_step)
        # A step needs its arrays, its generation and the steps before it. Deleting the documents first, from
        # the latest back, leaves every step that still has one whole, wherever the process is killed.
        documents = sorted(folder.glob("steps/*.json"), reverse=True)
        paths = [*documents, *folder.glob("steps/*.npz"), *folder.glob("generations/*")]
        for path in expired(folder, paths, oldest_step):
            if path.is_dir():
                shutil.rmtree(path)
            else:
                path.unlink()


def expired(folder: Path, paths: Iterable[Path], oldest_step: int) -> list[Path]:
    """Those of `paths` that a state folder does not keep once its oldest step is `oldest_step`."""
    oldest = {"steps": oldest_step, "generations": _generation_of(folder, oldest_step)}
    found = []
    for path in paths:
        parts = path.relative_to(folder).parts if path.is_relative_to(folder) else ()
        if len(parts) < 2 or parts[0] not in oldest:
            continue
        number = parts[1].partition(".")[0]
        if number.isdecimal() and 0 < int(number) < oldest[parts[0]]:
            found.append(path)
    return found


def _generation_of(folder: Path, number: int) -> int:
    """That of a step; or 0, which keeps every generation, if the step was deleted by hand."""
    path = folder / step_name(number, "json")
    with recording():
        return int(read_json(path)["generation"]) if path.is_file() else 0
