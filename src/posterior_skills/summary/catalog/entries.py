"""Which posteriors a catalogue holds."""

import os
from collections.abc import Sequence
from pathlib import Path

from posterior_skills.contract.receipts import RECEIPT_NAME
from posterior_skills.errors import InputError
from posterior_skills.io.files import anchored, read_bytes
from posterior_skills.io.samplers.paths import without_sidecars

CATALOG_STEM = "catalog"
_OUR_FILES = {f"{CATALOG_STEM}.csv", f"{CATALOG_STEM}.fits", RECEIPT_NAME}


def catalog_entries(sources: Sequence[object], list_file: str | None, out: Path) -> list[Path]:
    """Each file named or listed, and each file and subfolder of a folder that is given alone; once each."""
    if not all(isinstance(source, str) for source in sources):
        raise InputError(
            "invalid_request", "A catalogue is made of files.", "Save the inline posteriors first."
        )
    paths = [Path(str(source)) for source in sources]
    if len(paths) == 1 and paths[0].is_dir():
        paths = [path for path in sorted(paths[0].iterdir()) if _is_posterior(path, out)]
    paths = without_sidecars(paths) + (_listed(Path(list_file)) if list_file else [])
    if not paths:
        raise InputError(
            "no_inputs", "There is no file to summarise.", "Give files, a folder, or --list FILE."
        )
    return list(dict.fromkeys(map(anchored, paths)))


def _is_posterior(path: Path, out: Path) -> bool:
    if path.name.startswith(".") or path.name in _OUR_FILES:
        return False
    return not path.is_dir() or not (path.resolve() == out.resolve() or any(path.glob(f"{CATALOG_STEM}.csv")))


def _listed(list_file: Path) -> list[Path]:
    lines = (
        line.strip() for line in read_bytes(list_file).decode("utf-8-sig", "surrogateescape").splitlines()
    )
    names = [line for line in lines if line and not line.startswith("#")]
    if any("\0" in name for name in names):
        raise InputError(
            "invalid_request", f"{list_file} is not UTF-8 text.", "Save it as UTF-8, a path on each line."
        )
    return [list_file.parent / name for name in names]


def common_folder(paths: Sequence[Path]) -> Path:
    """The folder that the catalogue's file names are relative to, so that they hold wherever it is moved."""
    return Path(os.path.commonpath({path.parent for path in paths}))
