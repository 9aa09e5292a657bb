"""Runs that are spread over files with fixed names: UltraNest's folder, CODA's files and a Zarr store."""

# Path's own tests raise on an overlong name, where those of os.path say no.
# ruff: noqa: PTH110, PTH112, PTH113, PTH208
import os
import re
from collections.abc import Sequence
from pathlib import Path

from posterior_skills.errors import InputError, listing

ZARR_METADATA = ("zarr.json", ".zgroup")  # What makes a folder a group, in versions 3 and 2.

_ULTRANEST_POSTERIOR = "chains/weighted_post.txt"
_ULTRANEST_FOLDERS = ("chains", "extra", "info", "plots", "results")
_ULTRANEST_TABLES = ("equal_weighted_post.txt", "weighted_post_untransformed.txt", "run.txt")
_ULTRANEST_RUN = re.compile(r"run\d+")
# JAGS and OpenBUGS write CODAindex.txt and CODAchain1.txt, WinBUGS codaIndex.txt and coda1.txt, and the first
# versions of each jags.ind and jags.out.
_CODA_INDEX = re.compile(r"(.*?)(?:[iI]ndex\.txt|\.ind)(?:\.gz)?")
_CODA_CHAIN = re.compile(r"(.*?)(?:(?:chain)?(\d{1,6})\.txt|\.out)(?:\.gz)?")
_CODA_INDEX_ENDINGS = ("index.txt", "Index.txt", ".ind")


def with_layouts_resolved(paths: Sequence[Path]) -> list[Path]:
    """The paths, with the files of draws in place of any that stands for such a run or describes it."""
    given, resolved = set(paths), list[Path]()
    for path in paths:
        files = _zarr_files(path) or _ultranest_files(path, is_alone=len(paths) == 1) or _coda_files(path)
        if not files:
            resolved.append(path)
        elif given.isdisjoint(files):
            resolved += files
            given.update(files)
    return resolved


def split_group(path: Path) -> tuple[Path, str | None]:
    """The file and the group inside it that a path such as ``event.h5/analysis`` names."""
    if not os.path.lexists(path):
        for parent in path.parents:
            if os.path.isfile(parent):
                return parent, path.relative_to(parent).as_posix()
    return path, None


def coda_index(path: Path) -> Path | None:
    """The index beside a file that is named as a CODA chain is."""
    chain = _CODA_CHAIN.fullmatch(path.name)
    return _index_of_stem(path.parent, chain[1]) if chain else None


def coda_chains(index: Path) -> list[Path]:
    """The chains that lie beside an index, in order."""
    stem = _CODA_INDEX.sub(r"\1", index.name, count=1)
    matches = filter(None, map(_CODA_CHAIN.fullmatch, _names(index.parent)))
    chains = sorted((int(found[2] or 0), found[0]) for found in matches if found[1] == stem)
    is_old_style = ".ind" in index.suffixes
    return [index.parent / name for _, name in chains if (".out" in name) == is_old_style]


def _coda_files(path: Path) -> list[Path]:
    """The chains of an index, of a stem, or of the only index in a folder."""
    if os.path.isdir(path):
        indices = [path / name for name in _names(path) if _CODA_INDEX.fullmatch(name)]
        runs = [chains for index in indices if (chains := coda_chains(index))]
        return runs[0] if len(runs) == 1 else []
    if os.path.exists(path):
        return coda_chains(path) if _CODA_INDEX.fullmatch(path.name) else []
    index = _index_of_stem(path.parent, path.name.removesuffix("chain"))
    return coda_chains(index) if index else []


def _index_of_stem(folder: Path, stem: str) -> Path | None:
    return _first_file(folder, [stem + ending for ending in _CODA_INDEX_ENDINGS])


def _zarr_files(path: Path) -> list[Path]:
    metadata = _first_file(path, ZARR_METADATA) if os.path.isdir(path) else None
    return [metadata] if metadata else []


def _ultranest_files(path: Path, is_alone: bool) -> list[Path]:
    """The weighted posterior of the run that a path lies in. A table that is given alone is meant itself."""
    name = path.name.removesuffix(".gz")
    if name in _ULTRANEST_TABLES and not is_alone:
        folders = [path.parent.parent]
    elif name in ("results.json", "post_summary.csv", "points.hdf5", "tree.hdf5"):
        folders = [path.parent.parent] if path.parent.name else [Path("..")]
    elif name == "debug.log":
        folders = [path.parent]
    elif os.path.isdir(path):
        folders = [path, *(path / run for run in _names(path) if _ULTRANEST_RUN.fullmatch(run))]
        if path.absolute().name in _ULTRANEST_FOLDERS:
            folders.append(path.parent if path.name else Path(".."))
    else:
        return []
    files = [file for folder in folders if (file := _first_file(folder, [_ULTRANEST_POSTERIOR]))]
    if len(files) > 1:
        runs = listing(str(file.parent.parent) for file in files)
        raise InputError(
            "ambiguous_root", f"{path} holds several UltraNest runs: {runs}.", "Give one of them."
        )
    return files


def _first_file(folder: Path, names: Sequence[str]) -> Path | None:
    candidates = (folder / f"{name}{packed}" for name in names for packed in ("", ".gz"))
    return next((candidate for candidate in candidates if os.path.isfile(candidate)), None)


def _names(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
