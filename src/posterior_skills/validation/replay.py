"""Running an operation again into a scratch folder, and comparing all that comes of it with the receipt."""

import os
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check, holds
from posterior_skills.contract.comparison import Difference, Tolerance, document_difference
from posterior_skills.contract.operation import AnyOperation
from posterior_skills.contract.receipts import Run
from posterior_skills.contract.requests import map_paths, output_fields, resolve_request
from posterior_skills.errors import Notice, listing
from posterior_skills.io.files import confined, recording
from posterior_skills.io.jsonio import plain
from posterior_skills.io.outputs import Outputs
from posterior_skills.io.schemas import load_schema
from posterior_skills.validation.audit import Findings, Scope
from posterior_skills.validation.formats import NotComparableError, file_difference
from posterior_skills.validation.privacy import WITHHELD, Access

LEVEL = "replayed"


class _Mirror(Outputs):
    """Outputs that land below a scratch folder wherever they are sent, and commit nothing."""

    def __init__(self, scratch: Path, folder: Path) -> None:
        self._scratch = scratch
        super().__init__(self.mirrored(folder))

    def mirrored(self, path: Path) -> Path:
        """The place below the scratch folder that stands for `path`."""
        path = Path(os.path.normpath(path.absolute()))
        return path if path.is_relative_to(self._scratch) else self._scratch.joinpath(*path.parts[1:])

    def _target(self, name: str | Path) -> Path:
        return self.mirrored(super()._target(name))

    def on_commit(self, action: Callable[[], object]) -> None:
        """Drop the action: it is how an operation changes a streaming state."""

    def written(self, anchor: str) -> dict[Path, tuple[Path, str]]:
        """The scratch file and SHA-256 of each output, by the path that it stands for."""
        return {
            Path(anchor, final.relative_to(self._scratch)): (self._temporary[final], sha256)
            for final, sha256 in self.hashes().items()
        }


def replay(operation: AnyOperation, run: Run, scope: Scope, access: Access) -> Findings:
    """Compare a run with its replay. The lock is not taken, since taking it can itself write."""
    with tempfile.TemporaryDirectory(prefix="replay-") as name:
        scratch = Path(name).resolve()
        outputs = _Mirror(scratch, run.folder)
        request = _redirected(run.request, operation.input_schema, outputs)
        with confined([*access.readable, scratch]):
            with recording() as inputs:
                outcome = (operation.replay or operation.compute)(operation.request_type(**request))
            operation.write(outcome.product, operation.request_type(**request | outcome.resolved), outputs)
            places = {str(path.parent) + os.sep for path in (*run.inputs, *run.outputs, *access.named)}
            slack = Tolerance(folders=[str(scratch), *sorted(places - {os.sep}, key=len, reverse=True)])
            settled = {key: run.request.get(key) for key in outcome.resolved}
            claims = {
                "result": (run.result, plain(outcome.result)),
                "warnings": (_notices(run.warnings), _notices(outcome.warnings)),
                "request": (settled, plain(outcome.resolved)),
            }
            for part, (claimed, found) in claims.items():
                yield _verdict(
                    f"replay_{part}", part, document_difference(claimed, found, slack), access.private
                )
            unlisted = set(map(Path.resolve, inputs)) ^ set(map(Path.resolve, run.inputs))
            why = f"The receipt and the replay disagree on whether {_names(unlisted)} was read."
            yield holds("replay_inputs", not unlisted, why, LEVEL)
            yield from _files(run, outputs.written(run.folder.anchor), slack, scope, access.private)


def _redirected(request: JsonObject, schema: str, outputs: _Mirror) -> JsonObject:
    """The request with its outputs in the scratch folder, and without fields that say where to compute."""
    fields, writes = load_schema(schema)["properties"], output_fields(schema)
    mirrored = map_paths(request, schema, lambda path: str(outputs.mirrored(Path(path))))
    kept = {
        name: mirrored[name] if name in writes else value
        for name, value in request.items()
        if fields[name].get("x-replay", True)
    }
    return resolve_request(kept, schema)


def _notices(notices: Sequence[Notice]) -> list[JsonObject]:
    return [notice._asdict() for notice in notices]


def _names(paths: set[Path]) -> str:
    return listing(sorted(path.name for path in paths), most=4)


def _files(
    run: Run, written: Mapping[Path, tuple[Path, str]], slack: Tolerance, scope: Scope, private: bool
) -> Findings:
    odd = written.keys() ^ run.outputs.keys()
    why = f"The receipt and the replay disagree on whether {_names(odd)} was written."
    yield holds("replay_outputs", not odd, why, LEVEL)._replace(claimed=len(run.outputs), found=len(written))
    for path, (copy, sha256) in written.items():
        if path not in run.outputs:
            continue
        try:
            unequal = None if sha256 == run.outputs[path] else file_difference(path, copy, slack)
        except NotComparableError:
            message = f"{path.name} was not compared: pictures vary with the library that draws them."
            yield Notice("plot_not_compared", message, "Rely on the numbers, or draw it again.")
            continue
        if unequal and not scope.holds(path):
            yield Check("replay_file", "failed", f"{path.name} differs from the replay. {WITHHELD}", LEVEL)
        else:
            yield _verdict("replay_file", path.name, unequal, private)


def _verdict(name: str, subject: str, unequal: Difference | None, private: bool) -> Check:
    if unequal is None:
        return Check(name, "passed", f"{subject} matches.", LEVEL)
    start = f"{subject}{unequal.where:.200} is {unequal.claimed!r:.120}, but the replay gives"
    if private:
        return Check(name, "failed", f"{start} something else. {WITHHELD}", LEVEL, unequal.claimed)
    return Check(name, "failed", f"{start} {unequal.found!r:.120}.", LEVEL, unequal.claimed, unequal.found)
