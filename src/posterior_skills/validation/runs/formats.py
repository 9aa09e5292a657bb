"""Comparing a file that a run wrote with the one that its replay wrote, whatever the format."""

import csv
import zipfile
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.contract.comparison import Difference, Tolerance, difference, document_difference
from posterior_skills.io.jsonio import plain, read_json
from posterior_skills.io.numpy_files import read_numpy

# A claimed file that is far larger than the replay's is not opened: it differs, and could exhaust the memory.
_MAX_SIZE_RATIO = 20
_SIZE_ALLOWANCE = 2**16
_VOLATILE_FITS_CARDS = ("DATE", "CHECKSUM", "DATASUM")
# Rounding shifts a few anti-aliased edges in a picture. Both limits are empirical.
_MAX_COLOUR_CHANGE = 32  # Of 255, in any channel.
_MAX_CHANGED_PIXELS = 0.002


class NotComparableError(Exception):
    """A picture that another program, or another release of it, may draw differently."""


def file_difference(claimed: Path, found: Path, tolerance: Tolerance) -> Difference | None:
    """The first difference between two files, of which `found` is ours and `claimed` is not trusted."""
    suffix = found.suffix.lower()
    if suffix in (".pdf", ".svg"):
        raise NotComparableError
    claimed_size, found_size = _unpacked_size(claimed, suffix), _unpacked_size(found, suffix)
    if claimed_size > _MAX_SIZE_RATIO * found_size + _SIZE_ALLOWANCE:
        return Difference(" (its bytes)", claimed_size, found_size)
    if suffix == ".png":
        return _picture_difference(claimed, found)
    readers = {".json": read_json, ".npy": read_numpy, ".npz": read_numpy, ".fits": _read_fits}
    readers[".nc"] = _read_netcdf
    if suffix not in readers:
        return _text_difference(claimed, found, suffix, tolerance)
    read = readers[suffix]
    return document_difference(_without_hashes(read(claimed)), _without_hashes(read(found)), tolerance)


def _unpacked_size(path: Path, suffix: str) -> int:
    if suffix != ".npz":
        return path.stat().st_size
    with zipfile.ZipFile(path) as archive:
        return sum(member.file_size for member in archive.infolist())


def _without_hashes(value: Any) -> Any:
    """Rounding changes the hash of an array file. The file is compared itself, and its hash on reading."""
    if not isinstance(value, dict):
        return value
    if value.keys() == {"file", "sha256"}:
        return {"file": value["file"]}
    return {key: _without_hashes(item) for key, item in value.items()}


def _text_difference(claimed: Path, found: Path, suffix: str, tolerance: Tolerance) -> Difference | None:
    """A table is compared cell by cell, so that each column has the tolerance that goes with its name."""
    with (
        claimed.open(encoding="utf-8", errors="surrogateescape") as claimed_lines,
        found.open(encoding="utf-8", errors="surrogateescape") as found_lines,
    ):
        by_column: dict[int, Tolerance] = {}
        lines = zip_longest(claimed_lines, found_lines, fillvalue="")
        for number, (claimed_line, found_line) in enumerate(lines, start=1):
            if number == 1:
                by_column = dict(enumerate(tolerance.of(name.strip()) for name in _cells(found_line, suffix)))
            if claimed_line == found_line:
                continue
            cells = zip_longest(_cells(claimed_line, suffix), _cells(found_line, suffix))
            for column, (claimed_cell, found_cell) in enumerate(cells):
                if unequal := difference(claimed_cell, found_cell, by_column.get(column, tolerance)):
                    return unequal.below(f", line {number},")
    return None


def _cells(line: str, suffix: str) -> list[str]:
    if suffix == ".csv":
        return next(csv.reader([line]))
    line = line.rstrip("\n")
    return line.split("|") if suffix == ".md" else [line]


def _read_netcdf(path: Path) -> Any:
    from posterior_skills.io.samplers.hdf5 import content, members, open_hdf5

    def entry(item: Any) -> Any:
        # The attributes in capitals are HDF5's own references between dimensions and variables.
        attributes = {key: plain(value) for key, value in item.attrs.items() if not key.isupper()}
        if not hasattr(item, "dtype"):
            return [attributes, {name: entry(member) for name, member in members(item).items()}]
        values = content(item, path)
        return [attributes, list(map(repr, values)) if values.dtype.kind == "O" else values]

    with open_hdf5(path) as file:
        return entry(file)


def _read_fits(path: Path) -> Any:
    from astropy.io import fits

    with fits.open(path, memmap=False, disable_image_compression=True) as hdus:
        return [{"header": _fits_header(hdu), "data": _fits_data(hdu.data)} for hdu in hdus]


def _fits_header(hdu: Any) -> list[dict[str, Any]]:
    return [
        {card.keyword: card.value} for card in hdu.header.cards if card.keyword not in _VOLATILE_FITS_CARDS
    ]


def _fits_data(data: Any) -> Any:
    """An image as an array, or a table as its columns."""
    if data is None:
        return None
    if data.dtype.names is None:
        return np.array(data)
    return {name: np.array(data[name]) for name in data.dtype.names}


def _picture_difference(claimed: Path, found: Path) -> Difference | None:
    from PIL import Image

    with Image.open(claimed, formats=["PNG"]) as claimed_image, Image.open(found) as found_image:
        software = str(claimed_image.info.get("Software", ""))
        if software.startswith("Matplotlib") and software != found_image.info.get("Software"):
            raise NotComparableError
        if claimed_image.size != found_image.size:
            return Difference(" (its size in pixels)", claimed_image.size, found_image.size)
        claimed_pixels = np.asarray(claimed_image.convert("RGB"), dtype=np.int16)
        found_pixels = np.asarray(found_image.convert("RGB"), dtype=np.int16)
    changed = float((np.abs(claimed_pixels - found_pixels).max(axis=-1) > _MAX_COLOUR_CHANGE).mean())
    if changed > _MAX_CHANGED_PIXELS:
        return Difference(" (its share of changed pixels)", changed, 0.0)
    return None
