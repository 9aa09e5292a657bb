"""Which files make up a run: root names, numbered chains and sidecar files."""

import os
import re
import time
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, takewhile
from pathlib import Path

from posterior_skills.errors import InputError, listing
from posterior_skills.io.samplers.layouts import coda_chains, coda_index, with_layouts_resolved

_NUMBERED = re.compile(r"(.+)([._-])(\d{1,6})(\.(?:txt|csv|dat|fits))")
_AFTER_ROOT = re.compile(r"([._-]?)(\d{1,6})(\.(?:txt|csv|dat|fits))(?:\.gz)?")
# What may follow the root name in a run's only file, in the order of preference.
_ENDINGS = (
    "_dead-birth.txt", "dead-birth.txt", ".txt", "-.txt", ".csv", "_result.json", ".json", ".nc", ".h5",
    ".hdf5", ".fits", ".parquet", ".npz", ".npy", "post_equal_weights.dat", "_equal_weights.txt",
)  # fmt: skip
_SIDECAR = re.compile(
    r"(.*?)(?:\.(?:paramnames|ranges|properties\.ini|(?:updated|input)\.ya?ml|covmat|progress|checkpoint|logZ"
    r"|bestfit|inputparams|likestats|margestats|log|param|prior_info)|\.?stats(?:\.dat)?|\.?resume(?:\.dat)?"
    r"|_?phys_live(?:-birth\.txt|\.txt|\.points)|live\.points|_config\.json"
    r"|\.export\.json|\.incomplete\.npy)"
)
_SAMPLERS_SIDECARS = ("stats.dat", ".stats", ".paramnames", ".updated.yaml")
_SETTLED_NANOSECONDS = 2e9  # The coarsest file systems stamp times to two seconds.
_DERIVED_FILES = (
    "post_equal_weights.dat", "_equal_weights.txt", "ev.dat", "summary.txt", "_dead.txt", "post_separate.dat",
    "params.json", "stats.json", "IS.iterinfo", "IS.points", "IS.ptprob",
)  # fmt: skip


def unpacked_name(path: Path) -> str:
    """A file's name without ``.gz``."""
    return path.name.removesuffix(".gz")


def roots(path: Path) -> list[str]:
    """The root names that a chain's sidecar files may have, the most specific first."""
    name = unpacked_name(path)
    numbered = _NUMBERED.fullmatch(name)
    if not numbered:
        return [name.rpartition(".")[0] or name]
    # MontePython names chains root__1.txt, and their parameters root_.paramnames.
    return [name.rpartition(".")[0], numbered[1]]


def nested_stems(root: str) -> list[str]:
    """The root names of a nested run's sidecar files. Users end a root with a mark that those may lack."""
    return [root, root.rstrip("_-.")]


def sidecar(path: Path, *endings: str, stems: Sequence[str] | None = None) -> Path | None:
    """The file beside a chain that has its root name and one of these endings. No folder is listed."""
    for stem in roots(path) if stems is None else stems:
        for ending in endings:
            for packed in ("", ".gz") if path.suffix == ".gz" else ("",):
                candidate = path.parent / f"{stem}{ending}{packed}"
                if os.path.isfile(candidate):  # noqa: PTH113 (Path.is_file raises on an overlong name)
                    return candidate
    return None


def other_chain(path: Path) -> Path | None:
    """A chain of the same run with a neighbouring number, if there is one."""
    if index := coda_index(path):
        return next((chain for chain in coda_chains(index) if chain != path), None)
    numbered = _NUMBERED.fullmatch(unpacked_name(path))
    if not numbered or sidecar(path, ".paramnames", stems=roots(path)[:1]):
        return None
    root, mark, digits, ending = numbered.groups()
    numbers = [
        number for number in (int(digits) + 1, int(digits) - 1, 1) if number >= 0 and number != int(digits)
    ]
    width = len(digits) if digits.startswith("0") else 1
    return sidecar(path, ending, stems=[f"{root}{mark}{number:0{width}}" for number in numbers])


def chain_files(paths: Sequence[Path]) -> list[Path]:
    """The chains that these paths stand for, without the sidecar files that a wildcard brings."""
    if not paths:
        raise InputError("no_files", "No file was given.", "Give a run's chain files, or their root name.")
    paths = with_layouts_resolved(paths)
    chains = without_sidecars(paths)
    if not chains:
        # Only sidecar files were given, so the run is the one that they belong to.
        owners = (path.with_name(_SIDECAR.sub(r"\1", path.name, count=1) or path.name) for path in paths)
        chains = [file for root in dict.fromkeys(owners) for file in _of_root(root)] or list(paths)
    files = [file for path in chains for file in _expanded(path)]
    if len(files) > 1:
        _require_distinct_files(files)
    return files


def _require_distinct_files(files: Sequence[Path]) -> None:
    seen: dict[str, Path] = {}
    for file in files:
        if (real := os.path.realpath(file)) in seen:
            message = f"{file} is the same file as {seen[real]}."
            raise InputError("duplicate_file", message, "Give each chain once: a copy would fake agreement.")
        seen[real] = file


def without_sidecars(paths: Sequence[Path]) -> list[Path]:
    """These paths, less the files that only describe or repeat a chain."""
    chains = [path for path in paths if not (_SIDECAR.fullmatch(path.name) and os.path.isfile(path))]  # noqa: PTH113
    names = {str(path).removesuffix(".gz") for path in chains}

    def repeats_another(path: Path) -> bool:
        """Nested samplers write one run in several forms."""
        name = str(path).removesuffix(".gz")
        for ending in (*_DERIVED_FILES, ".txt"):
            if name.endswith(ending):
                root = name.removesuffix(ending)
                better = {root + "_dead-birth.txt", root + "dead-birth.txt", root + ".txt"} - {name}
                return not names.isdisjoint(better)
        return False

    return [path for path in chains if not repeats_another(path)]


def _expanded(path: Path) -> list[Path]:
    if not os.path.exists(path):  # noqa: PTH110
        return _of_root(path) or [path]
    if not path.is_dir():
        return [path]
    if beside := _of_root(path):  # The folder has the root name of a run that lies beside it.
        return beside
    names = [name for name in _names(path) if name.removesuffix(".gz").endswith(_ENDINGS)]
    files = without_sidecars([path / name for name in names if name[0] != "." and name != "receipt.json"])
    # Notes and settings in JSON are no rivals of a chain that has a sampler's sidecar files.
    others = [file for file in files if file.suffix != ".json" or file.name.endswith("_result.json")]
    if others and all(sidecar(file, *_SAMPLERS_SIDECARS) for file in others):
        files = others
    runs = sorted({roots(file)[-1] for file in files})
    if len(runs) != 1:
        content = f"several runs: {listing(runs)}" if runs else "no chain files"
        raise InputError(
            "not_a_file",
            f"{path} is a folder with {content}.",
            "Give the files of one run, or their root name.",
        )
    return files if len(files) == 1 else _of_root(path / runs[0]) or files


def _of_root(root: Path) -> list[Path]:
    """The files of the run with this root name. CosmoSIS users may give it as root.txt."""
    stem = root.name.removesuffix(".txt")
    if not stem:
        return []
    endings = _endings_after(stem, _names(root.parent))
    single = next((each for end in _ENDINGS for each in (end, f"{end}.gz") if each in endings), None)
    series = _numbered_series(stem, endings)
    if single and (not series or "dead-birth" in single):
        return [root.parent / (stem + single)]
    rivals = [chains[0] for chains in series]
    # root.txt is a rival of root_1.txt, but root.json is only something that lies beside it.
    if single and rivals[0].removesuffix(".gz").endswith(single.removesuffix(".gz")):
        rivals.append(single)
    if len(rivals) > 1:
        message = f"The root name {root} fits more than one run: {listing(stem + rival for rival in rivals)}."
        raise InputError("ambiguous_root", message, "Give the files themselves.")
    return [root.parent / (stem + ending) for chains in series for ending in chains]


def _endings_after(stem: str, sorted_names: list[str]) -> list[str]:
    """What follows the stem in each name that starts with it."""
    following = islice(sorted_names, bisect_left(sorted_names, stem), None)
    return [name.removeprefix(stem) for name in takewhile(lambda name: name.startswith(stem), following)]


def _numbered_series(stem: str, endings: list[str]) -> list[list[str]]:
    """The endings that number chains, such as _1.txt and _2.txt, in order; a list for each style."""
    styles: dict[tuple[str, str], dict[int, str]] = {}
    for ending in endings:
        if match := _AFTER_ROOT.fullmatch(ending):
            mark, number, suffix = match.groups()
            # The root run1 must not take in run12.txt, but root_ may be given for root_1.txt.
            if mark or stem.endswith(("_", "-", ".")):
                first = styles.setdefault((mark, suffix), {}).setdefault(int(number), ending)
                if first.removesuffix(".gz") != ending.removesuffix(".gz"):
                    message = f"{stem}{first} and {stem}{ending} are both chain {int(number)} of {stem}."
                    raise InputError("ambiguous_root", message, "Give the files themselves.")
    return [[chains[number] for number in sorted(chains)] for chains in styles.values()]


def _names(folder: Path) -> list[str]:
    """A folder's sorted names, remembered once its time stamp would show any further change."""
    try:
        changed = folder.stat().st_mtime_ns
        if time.time_ns() - changed > _SETTLED_NANOSECONDS:
            return _remembered_names(folder.resolve(), changed)
        return _sorted_names(folder)
    except (OSError, ValueError):
        return []


@lru_cache(maxsize=8)
def _remembered_names(folder: Path, changed: int) -> list[str]:
    return _sorted_names(folder)


def _sorted_names(folder: Path) -> list[str]:
    return sorted(os.listdir(folder))  # noqa: PTH208 (names alone are several times faster)
