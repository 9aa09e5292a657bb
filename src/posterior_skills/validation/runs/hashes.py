"""Whether the files that a receipt lists are those that it hashed."""

from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

from posterior_skills.contract.checks import Check, failed, passed
from posterior_skills.contract.receipts import Run
from posterior_skills.errors import SkillError
from posterior_skills.io.files import reading

LEVEL = "recomputed"
_BYTES_PER_SECOND = 200e6  # A low estimate of the speed of reading and hashing.
_MAX_FILES_NAMED = 3


def check_hashes(run: Run, time_limit: float) -> Iterator[Check]:
    """Check every input and output. Too many bytes are a failure, or padding a file would evade its hash."""
    size = sum(path.stat().st_size for path in (*run.inputs, *run.outputs) if path.is_file())
    if size > _BYTES_PER_SECOND * max(time_limit, 1):
        why = f"The receipt names {size / 1e9:.3g} GB, too much to hash within --time-limit."
        yield failed("hashes", why, LEVEL)
    else:
        yield files_match("input_hashes", run.inputs)
        yield files_match("output_hashes", run.outputs)


def files_match(name: str, hashes: Mapping[Path, str]) -> Check:
    """Check that each file has its SHA-256."""
    faults = list(islice(_faults(hashes), _MAX_FILES_NAMED + 1))
    if not faults:
        return passed(name, f"Files that match: {len(hashes)}.", LEVEL)
    if len(faults) > _MAX_FILES_NAMED:
        faults[-1] = "More files fail too."
    return failed(name, " ".join(faults), LEVEL)


def _faults(hashes: Mapping[Path, str]) -> Iterator[str]:
    for path, sha256 in hashes.items():
        try:
            with reading(path, sha256):
                pass
        except SkillError as error:
            yield error.message
