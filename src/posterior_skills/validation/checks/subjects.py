"""Finding the traces, runs and attempts that a path stands for."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple, TypeAlias

from posterior_skills.contract.receipts import RECEIPT_NAME
from posterior_skills.errors import InputError
from posterior_skills.validation.harness.layout import is_attempt
from posterior_skills.validation.traces.trace import TRACE_NAMES

Kind: TypeAlias = Literal["trace", "run", "attempt"]

REPORT_NAME = "validation_report.json"
MAX_ENTRIES = 1_000_000  # Files and folders below one target.


class Subject(NamedTuple):
    """Something to check."""

    path: Path
    kind: Kind


def find_subjects(target: Path) -> list[Subject]:
    """What a file or folder holds. Links to folders are not followed below it."""
    if not os.path.exists(target):  # noqa: PTH110 (Path.exists raises on a name that is too long)
        hint = f"Check the path. A relative one starts from the working directory, {Path.cwd()}."
        raise InputError("file_not_found", f"{target} does not exist.", hint)
    if not target.is_dir():
        return [Subject(target.parent, "run") if target.name == RECEIPT_NAME else Subject(target, "trace")]
    if target.resolve().name == "recovery" and is_attempt(target.resolve().parent):
        return [Subject(target.resolve().parent, "attempt")]
    subjects = list(_walk(target))
    if not subjects:  # With nothing else to go by, this is a folder of traces under any names.
        _, _, files = next(os.walk(target), ("", [], []))
        if not _is_report(files):
            subjects = [Subject(target / name, "trace") for name in _json_names(files)]
    if not subjects:
        message = f"{target} holds no run with a {RECEIPT_NAME}, no attempt and no trace."
        raise InputError("nothing_to_validate", message, "Give the folder that a run wrote with --out.")
    return subjects


def _walk(target: Path) -> Iterator[Subject]:
    n_entries = 0
    for folder_name, subfolders, files in os.walk(target):
        folder = Path(folder_name)
        n_entries += len(subfolders) + len(files)
        if n_entries > MAX_ENTRIES:
            message = f"{target} holds over {MAX_ENTRIES:,} files and folders."
            raise InputError("too_large", message, "Validate it in parts.")
        # Changing the list in place decides where the walk goes next.
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        if "recovery" in subfolders and is_attempt(folder):
            subfolders.clear()
            yield Subject(folder, "attempt")
        elif _is_report(files):
            continue
        elif RECEIPT_NAME in files or RECEIPT_NAME in subfolders:
            yield Subject(folder, "run")
        else:
            for name in _json_names(files):
                if name in TRACE_NAMES or "trace" in name.lower():
                    yield Subject(folder / name, "trace")


def _is_report(files: list[str]) -> bool:
    """Whether a folder holds only an earlier validation report, which is no evidence of anything."""
    return set(files) == {RECEIPT_NAME, REPORT_NAME}


def _json_names(files: list[str]) -> list[str]:
    return sorted(name for name in files if name.lower().endswith(".json"))
