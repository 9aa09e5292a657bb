"""Whether the runs in a folder fit together: each input is an earlier run's output, or a source."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from posterior_skills.contract.checks import Check, failed, passed
from posterior_skills.contract.receipts import Run
from posterior_skills.io.documents import FILE_NAME
from posterior_skills.io.files import confined
from posterior_skills.io.strict_json import read_strict_json


def check_pipeline(runs: Mapping[Path, Run], top: Path) -> dict[Path, Check]:
    """A check for each of the runs below the folder `top`, under the key that it has in `runs`."""
    writer_of = {path: key for key, run in runs.items() for path in run.outputs}
    output_hashes = {sha256 for run in runs.values() for sha256 in run.outputs.values()}
    depends_on = {
        key: {writer_of[path] for path in run.inputs if path in writer_of} for key, run in runs.items()
    }
    in_cycle = _find_cycle(depends_on)

    def faults(key: Path) -> Iterator[str]:
        if key in in_cycle:
            yield "It takes its input from a run that depends on it."
        for path, sha256 in runs[key].inputs.items():
            if path in writer_of and runs[writer_of[path]].outputs[path] != sha256:
                yield f"The {path.name} that it read is not the one that {writer_of[path]} wrote."
            elif sha256 not in output_hashes and _says_a_run_made_it(path, top):
                yield f"{path} says that a run made it, but no receipt in the folder lists it."

    def check(key: Path) -> Check:
        if fault := next(faults(key), ""):
            return failed("pipeline", fault, "recomputed")
        inputs = runs[key].inputs
        n_linked = sum(sha256 in output_hashes for sha256 in inputs.values())
        detail = f"Inputs from earlier runs: {n_linked}. Sources: {len(inputs) - n_linked}."
        return passed("pipeline", detail, "recomputed")

    return {key: check(key) for key in runs}


def _find_cycle(depends_on: Mapping[Path, set[Path]]) -> list[Path]:
    try:
        TopologicalSorter(depends_on).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def _says_a_run_made_it(path: Path, top: Path) -> bool:
    """Whether it is a posterior document below `top` that records earlier operations."""
    if path.name != FILE_NAME:
        return False
    try:
        with confined([top]):
            return bool(read_strict_json(path).get("receipts"))
    except Exception:  # Whatever is wrong with the file, the check of its hash reports it.
        return False
