"""Comparing a file that a run wrote with the one that its replay wrote, whatever the format."""

import csv
import zipfile
from itertools import chain, repeat, zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.contract.comparison import Difference, Tolerance, difference, document_difference
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.numpy_files import read_numpy

_VOLATILE_CARDS = ("DATE", "CHECKSUM", "DATASUM")
_CHANGED_PIXELS = 0.002
_SEPARATORS = {".csv": ",", ".md": "|"}


class NotComparableError(Exception):
    """A picture that another program, or another release of it, may draw differently."""


def file_difference(claimed: Path, found: Path, slack: Tolerance) -> Difference | None:
    """The first difference between two files, of which `found` is ours and `claimed` is not trusted."""
    suffix = found.suffix.lower()
    if suffix in (".pdf", ".svg"):
        raise NotComparableError
    sizes = [_unpacked_size(path) if suffix == ".npz" else path.stat().st_size for path in (claimed, found)]
    if sizes[0] > 20 * sizes[1] + 2**16:
        return Difference(" (its bytes)", *sizes)
    if suffix == ".png":
        return _pictures(claimed, found)
    readers = {".json": read_json, ".npy": read_numpy, ".npz": read_numpy, ".fits": _read_fits}
    if suffix not in readers:
        return _lines(claimed, found, slack)
    stated, exact = (readers[suffix](path) for path in (claimed, found))
    return document_difference(_without_hashes(stated), _without_hashes(exact), slack)


def _unpacked_size(path: Path) -> int:
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _without_hashes(value: Any) -> Any:
    """Rounding changes the hash of an array file. The file is compared itself, and its hash on reading."""
    if not isinstance(value, dict):
        return value
    if value.keys() == {"file", "sha256"}:
        return {"file": value["file"]}
    return {key: _without_hashes(item) for key, item in value.items()}


def _lines(claimed: Path, found: Path, slack: Tolerance) -> Difference | None:
    """Text, cell by cell where it is a table, so that each column has its own slack."""
    separator = _SEPARATORS.get(found.suffix.lower(), "\0")
    with (
        claimed.open(encoding="utf-8", errors="surrogateescape") as stated,
        found.open(encoding="utf-8", errors="surrogateescape") as exact,
    ):
        columns: list[Tolerance] = []
        for number, lines in enumerate(zip_longest(stated, exact, fillvalue=""), start=1):
            columns = columns or [slack.of(name.strip()) for name in _cells(lines[1], separator)]
            if lines[0] != lines[1]:
                cells = zip_longest(*(_cells(line, separator) for line in lines))
                for (first, second), allowed in zip(cells, chain(columns, repeat(slack)), strict=False):
                    if unequal := difference(first, second, allowed):
                        return unequal.below(f", line {number},")
    return None


def _cells(line: str, separator: str) -> list[str]:
    return next(csv.reader([line])) if separator == "," else line.rstrip("\n").split(separator)


def _read_fits(path: Path) -> Any:
    from astropy.io import fits

    def content(unit: Any) -> dict[str, Any]:
        cards = [card for card in unit.header.cards if card.keyword not in _VOLATILE_CARDS]
        columns = unit.data.dtype.names if unit.data is not None else ()
        return {
            "header": [{card.keyword: card.value} for card in cards],
            "data": np.array(unit.data) if columns is None else {n: np.array(unit.data[n]) for n in columns},
        }

    with fits.open(path, memmap=False, disable_image_compression=True) as units:
        return [content(unit) for unit in units]


def _pictures(claimed: Path, found: Path) -> Difference | None:
    from PIL import Image

    with Image.open(claimed, formats=["PNG"]) as stated, Image.open(found) as exact:
        makers = [str(picture.info.get("Software", "")) for picture in (stated, exact)]
        if makers[0] != makers[1] and makers[0].startswith("Matplotlib"):
            raise NotComparableError
        if stated.size != exact.size:
            return Difference(" (its size in pixels)", stated.size, exact.size)
        first, second = (np.asarray(picture.convert("RGB"), dtype=np.int16) for picture in (stated, exact))
    changed = float((np.abs(first - second).max(axis=-1) > 32).mean())
    return Difference(" (its share of changed pixels)", changed, 0.0) if changed > _CHANGED_PIXELS else None
