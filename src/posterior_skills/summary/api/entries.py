"""Which posteriors a catalogue holds, and what each is called there."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from posterior_skills.contract.receipts import RECEIPT_NAME
from posterior_skills.errors import InputError, InputTypeError
from posterior_skills.io.documents import is_document
from posterior_skills.io.files import anchored, is_path, read_bytes
from posterior_skills.io.samplers.paths import without_sidecars
from posterior_skills.io.signatures import FITS, is_parquet
from posterior_skills.io.tables import load_table
from posterior_skills.presentation.catalog.files import CSV_NAME

FITS_NAME = "catalog.fits"
_OUR_FILES = (CSV_NAME, FITS_NAME, RECEIPT_NAME)
_PATH_COLUMN = "file"
_HEADER_WITH_PATH_COLUMN = re.compile(rf'(.*[,;\t])?\s*"?{_PATH_COLUMN}"?\s*([,;\t].*)?', re.IGNORECASE)


class CatalogEntry(NamedTuple):
    """One posterior: its row, its name, and what to load. Messages give paths relative to any `folder`."""

    position: int
    name: str
    source: Any
    folder: Path | None

    @property
    def resume_key(self) -> str | None:
        """The path of a file. An object may change unseen, and has none."""
        return str(self.source) if isinstance(self.source, Path) else None


def catalog_entries(sources: Any, list_file: Path | str | None, out: Path | None) -> list[CatalogEntry]:
    """The sources and then the listed files, each file once. A folder given alone stands for its entries."""
    listed = [] if list_file is None else _listed_paths(Path(list_file))
    if isinstance(sources, Mapping) and not is_document(sources):
        names, items = [str(name) for name in sources], list(sources.values())
    else:
        names, items = [], _without_other_files(_as_items(sources), out)
    items = [anchored(item) if is_path(item) else item for item in (*items, *listed)]
    if not items:
        raise InputError(
            "no_inputs", "There is no file to summarise.", "Give files, a folder, or --list FILE."
        )
    # Names are relative to the folder that holds every file, so that they hold wherever it is moved.
    parents = {item.parent for item in items if isinstance(item, Path)}
    folder = Path(os.path.commonpath(parents)) if parents else None
    entries: list[CatalogEntry] = []
    seen: set[Path] = set()
    for index, item in enumerate(items):
        if index < len(names):
            name = names[index]
        elif not isinstance(item, Path) or folder is None:
            name = str(index)
        elif item in seen:
            continue
        else:
            seen.add(item)
            name = item.relative_to(folder).as_posix()
        entries.append(CatalogEntry(len(entries), name, item, folder))
    return entries


def _as_items(sources: Any) -> list[Any]:
    if is_path(sources):
        return [sources]
    if isinstance(sources, list | tuple | Iterator):
        return list(sources)
    message = f"The sources of a catalogue are a {type(sources).__name__}."
    raise InputTypeError(
        "wrong_type", message, "Give a folder, a list of posteriors, or a dict of them by name."
    )


def _without_other_files(items: list[Any], out: Path | None) -> list[Any]:
    """Expand a lone folder, and leave out the files that only describe a chain, such as its names."""
    if not all(map(is_path, items)):
        return items
    paths = list(map(Path, items))
    if len(paths) == 1 and paths[0].is_dir():
        paths = [path for path in sorted(paths[0].iterdir()) if _may_be_posterior(path, out)]
    return without_sidecars(paths)


def _may_be_posterior(path: Path, out: Path | None) -> bool:
    """Hidden files and the outputs of any catalogue are none."""
    if path.name.startswith(".") or path.name in _OUR_FILES:
        return False
    if not path.is_dir():
        return True
    is_output_folder = out is not None and path.resolve() == out.resolve()
    return not is_output_folder and not (path / CSV_NAME).exists()


def _listed_paths(list_file: Path) -> list[Path]:
    """The ``file`` column of a table, or else a path from each line, which may hold any character."""
    content = read_bytes(list_file)
    lines = (line.strip() for line in content.decode("utf-8-sig", "surrogateescape").splitlines())
    names = [line for line in lines if line and not line.startswith("#")]
    is_binary_table = content.startswith(FITS) or is_parquet(content)
    if is_binary_table or (names and _HEADER_WITH_PATH_COLUMN.fullmatch(names[0])):
        table = load_table(list_file, text=[_PATH_COLUMN])
        names = [name for name in table.columns[table.find(_PATH_COLUMN)].tolist() if name]
    if any("\0" in name for name in names):
        hint = "Save it as UTF-8, a path on each line."
        raise InputError("invalid_request", f"{list_file} is not UTF-8 text.", hint)
    return [list_file.parent / name for name in names]
