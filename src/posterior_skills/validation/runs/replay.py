"""Running an operation again into a scratch folder, and comparing all that comes of it with the receipt."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, failed, holds, passed
from posterior_skills.contract.comparison import Difference, Tolerance, document_difference
from posterior_skills.contract.findings import Findings
from posterior_skills.contract.operation import AnyOperation, Outcome
from posterior_skills.contract.receipts import Run, as_in_release
from posterior_skills.contract.requests import map_paths, output_fields, resolve_request
from posterior_skills.errors import Notice, listing
from posterior_skills.io.files import confined, recording
from posterior_skills.io.jsonio import plain
from posterior_skills.io.outputs import Outputs
from posterior_skills.io.schemas import load_schema
from posterior_skills.validation.runs.access import WITHHELD, Access
from posterior_skills.validation.runs.formats import NotComparableError, file_difference
from posterior_skills.validation.runs.scope import Scope

LEVEL = "replayed"


class _ScratchFile(NamedTuple):
    path: Path
    sha256: str


class _ScratchOutputs(Outputs):
    """Outputs that land below a scratch folder wherever they are sent, and commit nothing."""

    def __init__(self, scratch: Path, folder: Path) -> None:
        self._scratch = scratch
        self._anchor = folder.anchor
        super().__init__(self.in_scratch(folder))

    def in_scratch(self, path: Path) -> Path:
        """The place below the scratch folder that stands for `path`."""
        path = Path(os.path.normpath(path.absolute()))
        return path if path.is_relative_to(self._scratch) else self._scratch.joinpath(*path.parts[1:])

    def _target(self, name: str | Path) -> Path:
        return self.in_scratch(super()._target(name))

    def on_commit(self, action: Callable[[], object]) -> None:
        """Drop the action: it is how an operation changes a streaming state."""

    def written(self) -> dict[Path, _ScratchFile]:
        """Each staged file, by the path that it stands for."""
        return {
            Path(self._anchor, final.relative_to(self._scratch)): _ScratchFile(self._temporary[final], sha256)
            for final, sha256 in self.hashes().items()
        }


def replay(operation: AnyOperation, run: Run, scope: Scope, access: Access, scratch: Path) -> Findings:
    """Compare a run with its replay. The operation's lock is not taken, since taking it can itself write."""
    outputs = _ScratchOutputs(scratch, run.folder)
    request = _replay_request(run.request, operation.input_schema, outputs)
    compute = operation.replay or operation.compute
    tolerance = Tolerance(folders=[str(scratch), *_folders_named(run, access)])
    with confined([*access.readable, scratch]), recording() as files_read:
        outcome = compute(operation.request_type(**request))
        inputs = list(files_read)
        operation.write(outcome.product, operation.request_type(**(request | outcome.resolved)), outputs)
        yield from _compare_replies(run, outcome, tolerance, access)
        yield _same_files("replay_inputs", "read", _resolved(run.inputs), _resolved(inputs))
        written = outputs.written()
        yield _same_files("replay_outputs", "written", run.outputs, written)
        yield from _compare_files(run, written, tolerance, scope, access)


def _replay_request(request: JsonObject, schema: str, outputs: _ScratchOutputs) -> JsonObject:
    """The request with its outputs in the scratch folder, and without fields that say where to compute."""
    fields = load_schema(schema)["properties"]
    kept = {name: value for name, value in request.items() if fields[name].get("x-replay", True)}
    destinations = {name: kept[name] for name in output_fields(schema) & kept.keys()}
    redirected = map_paths(destinations, schema, lambda path: str(outputs.in_scratch(Path(path))))
    return resolve_request(kept | redirected, schema)


def _folders_named(run: Run, access: Access) -> list[str]:
    """The folders that the replay's messages may name. A run that was moved since names others."""
    paths = (*run.inputs, *run.outputs, *access.requested)
    folders = {f"{path.parent}{os.sep}" for path in paths}
    return sorted(folders, key=len, reverse=True)  # A folder must come before its parent.


def _compare_replies(
    run: Run, outcome: Outcome[Any], tolerance: Tolerance, access: Access
) -> Iterator[Check]:
    def compare(part: str, claimed: Any, found: Any) -> Check:
        return _as_check(f"replay_{part}", part, document_difference(claimed, found, tolerance), access)

    def as_json(notices: Iterable[Notice]) -> list[JsonObject]:
        return [notice._asdict() for notice in notices]

    yield compare("result", run.result, as_in_release(plain(outcome.result), run))
    yield compare("warnings", as_json(run.warnings), as_json(outcome.warnings))
    yield compare("request", {key: run.request.get(key) for key in outcome.resolved}, plain(outcome.resolved))


def _resolved(paths: Iterable[Path]) -> set[Path]:
    return {path.resolve() for path in paths}


def _same_files(name: str, verb: str, claimed: Collection[Path], found: Collection[Path]) -> Check:
    disputed = sorted(path.name for path in set(claimed) ^ set(found))
    why = f"The receipt and the replay disagree on whether {listing(disputed, most=4)} was {verb}."
    return holds(name, not disputed, why, LEVEL).comparing(len(claimed), len(found))


def _compare_files(
    run: Run, written: Mapping[Path, _ScratchFile], tolerance: Tolerance, scope: Scope, access: Access
) -> Findings:
    for path, copy in written.items():
        if path not in run.outputs:
            continue
        try:
            is_identical = copy.sha256 == run.outputs[path]
            difference = None if is_identical else file_difference(path, copy.path, tolerance)
        except NotComparableError:
            message = f"{path.name} was not compared: pictures vary with the library that draws them."
            yield Notice("plot_not_compared", message, "Rely on the numbers, or draw it again.")
            continue
        if difference is not None and not scope.contains(path):  # Here even the claimed value is private.
            yield failed("replay_file", f"{path.name} differs from the replay. {WITHHELD}", LEVEL)
        else:
            yield _as_check("replay_file", path.name, difference, access)


def _as_check(name: str, subject: str, difference: Difference | None, access: Access) -> Check:
    if difference is None:
        return passed(name, f"{subject} matches.", LEVEL)
    claim = f"{subject}{difference.where:.200} is {difference.claimed!r:.120}"
    if access.private:
        why = f"{claim}, but the replay gives something else. {WITHHELD}"
        return failed(name, why, LEVEL).comparing(difference.claimed, None)
    why = f"{claim}, but the replay gives {difference.found!r:.120}."
    return failed(name, why, LEVEL).comparing(difference.claimed, difference.found)
