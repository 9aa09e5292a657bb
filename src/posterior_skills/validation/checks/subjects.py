"""Finding the traces, runs and attempts that a path stands for."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from posterior_skills.contract.receipts import RECEIPT_NAME
from posterior_skills.errors import InputError
from posterior_skills.validation.traces.consistency import TRACE_NAMES

REPORT_NAME = "validation_report.json"
MOST_ENTRIES = 1_000_000
_ATTEMPT_FILES = ("experiment_plan.md", "recovery_result.json", "source_manifest.json", "logs")


class Subject(NamedTuple):
    """Something to check: its `kind` is ``"trace"``, ``"run"`` or ``"attempt"``."""

    path: Path
    kind: str


def find_subjects(target: Path) -> list[Subject]:
    """What a file or folder holds. Links to folders are not followed below it."""
    if not os.path.exists(target):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        hint = f"Check the path. A relative one starts from the working directory, {Path.cwd()}."
        raise InputError("file_not_found", f"{target} does not exist.", hint)
    if not target.is_dir():
        return [Subject(target.parent, "run") if target.name == RECEIPT_NAME else Subject(target, "trace")]
    if target.resolve().name == "recovery" and _is_attempt(target):
        return [Subject(target.resolve().parent, "attempt")]
    found = list(_walk(target))
    subjects = [subject for subject in found if subject.kind != "other"]
    # With nothing else to go by, this is a folder of traces under any names.
    subjects = subjects or [Subject(path, "trace") for path, _ in found if path.parent == target]
    if not subjects:
        message = f"{target} holds no run with a {RECEIPT_NAME}, no attempt and no trace."
        raise InputError("nothing_to_validate", message, "Give the folder that a run wrote with --out.")
    return subjects


def _walk(target: Path) -> Iterator[Subject]:
    entries = 0
    for name, folders, files in os.walk(target):
        folder, entries = Path(name), entries + len(folders) + len(files)
        if entries > MOST_ENTRIES:
            message = f"{target} holds over {MOST_ENTRIES:,} files and folders."
            raise InputError("too_large", message, "Validate it in parts.")
        folders[:] = sorted(each for each in folders if not each.startswith("."))
        if "recovery" in folders and _is_attempt(folder / "recovery"):
            folders.clear()
            yield Subject(folder, "attempt")
        elif sorted(files) == [RECEIPT_NAME, REPORT_NAME]:
            continue  # An earlier report is no evidence of anything.
        elif RECEIPT_NAME in files or RECEIPT_NAME in folders:
            yield Subject(folder, "run")
        else:
            for file in sorted(file for file in files if file.lower().endswith(".json")):
                yield Subject(
                    folder / file, "trace" if file in TRACE_NAMES or "trace" in file.lower() else "other"
                )


def _is_attempt(recovery: Path) -> bool:
    return any(os.path.lexists(recovery / name) for name in _ATTEMPT_FILES)
