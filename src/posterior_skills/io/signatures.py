"""Telling the kind of a file from its first bytes."""

from codecs import BOM_UTF8
from pathlib import Path

from posterior_skills.errors import InputError

HEAD_BYTES = 2**14  # How much of a file these functions look at.
HDF5 = b"\x89HDF"
NUMPY = (b"\x93NUMPY", b"PK\x03\x04")
FITS = b"SIMPLE  ="
CLASSIC_NETCDF = (b"CDF\x01", b"CDF\x02")


_FOREIGN = {
    HDF5: "an HDF5 file",
    **dict.fromkeys((*CLASSIC_NETCDF, b"CDF\x05"), "a classic netCDF file"),
    b"ARROW1": "an Arrow file",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"\x80": "a pickle, which is never loaded because it can run code",
    b"BZh9": "compressed with bzip2",
    b"\xfd7zXZ": "compressed with xz",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xff\xfe": "UTF-16 text",
    b"\xfe\xff": "UTF-16 text",
}


def refuse_foreign(path: Path, head: bytes) -> None:
    """Name a format that is recognised but not read as a table."""
    what = next((what for magic, what in _FOREIGN.items() if head.startswith(magic)), None)
    if head.startswith(b"PK\x03\x04") and b".npy" not in head[:1024]:
        what = "a spreadsheet or a zip archive"
    if what:
        hint = "Save the table as UTF-8 CSV, JSON Lines, Parquet, npy, npz or FITS, plain or gzipped."
        raise InputError("unsupported_format", f"{path} is {what}.", hint)


def is_parquet(head: bytes) -> bool:
    """Whether a file is Parquet. A text file may start with the same letters, as in PAR1,PAR2."""
    # A Thrift structure follows them, which starts with a 32-bit field.
    return head.startswith(b"PAR1\x15")


def is_json(path: Path, head: bytes) -> bool:
    """Whether a file holds JSON or JSON Lines. A CSV header may start with a bracket, as in [Fe/H]."""
    start = b"".join(head[:200].removeprefix(BOM_UTF8).split())
    if start and _has_suffix(path, ".json", ".jsonl", ".ndjson"):
        return True
    return start.startswith((b'{"', b"[{", b"[["))


def is_json_lines(path: Path, head: bytes) -> bool:
    """Whether JSON has a value on each line, rather than one in all."""
    lines = [line.strip() for line in head.removeprefix(BOM_UTF8).splitlines() if line.strip()]
    if len(lines) > 1 and lines[0].endswith((b"}", b"]")) and lines[1].startswith((b"{", b"[")):
        return True
    is_one_list = lines[0] == b"[" or lines[0].startswith(b"[{")
    return _has_suffix(path, ".jsonl", ".ndjson") and not is_one_list


def _has_suffix(path: Path, *suffixes: str) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(suffixes)
