"""Whether the runs in a folder fit together: each input is an earlier run's output, or a source."""

from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from posterior_skills.contract.checks import Check, holds
from posterior_skills.contract.receipts import Run
from posterior_skills.io.documents import FILE_NAME
from posterior_skills.io.files import confined
from posterior_skills.io.strict_json import read_strict_json


def check_links(runs: Mapping[Path, Run], top: Path) -> dict[Path, Check]:
    """A check for each of the runs below `top`, under the key that it has in `runs`."""
    makers = {path: key for key, run in runs.items() for path in run.outputs}
    known = {sha256 for run in runs.values() for sha256 in run.outputs.values()}
    circle = _circle({key: {makers[p] for p in run.inputs if p in makers} for key, run in runs.items()})

    def faults(key: Path) -> Iterator[str]:
        if key in circle:
            yield "It takes its input from a run that depends on it."
        for path, sha256 in runs[key].inputs.items():
            if path in makers and runs[makers[path]].outputs[path] != sha256:
                yield f"The {path.name} that it read is not the one that {makers[path]} wrote."
            elif sha256 not in known and _claims_a_run(path, top):
                yield f"{path} says that a run made it, but no receipt in the folder lists it."

    def check(key: Path) -> Check:
        inputs, fault = runs[key].inputs, next(faults(key), "")
        linked = sum(sha256 in known for sha256 in inputs.values())
        detail = fault or f"Inputs from earlier runs: {linked}. Sources: {len(inputs) - linked}."
        return holds("pipeline", not fault, "", "recomputed")._replace(detail=detail)

    return {key: check(key) for key in runs}


def _circle(earlier: Mapping[Path, set[Path]]) -> list[Path]:
    try:
        TopologicalSorter(earlier).prepare()
    except CycleError as error:
        return list(error.args[1])
    return []


def _claims_a_run(path: Path, top: Path) -> bool:
    try:
        with confined([top]):
            return path.name == FILE_NAME and bool(read_strict_json(path).get("receipts"))
    except Exception:  # Whatever is wrong with the file, the check of its hash reports it.
        return False
