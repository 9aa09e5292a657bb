"""The receipt of a run: what it was asked, read, wrote and answered."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.requests import map_paths
from posterior_skills.errors import Notice, SkillError
from posterior_skills.io.files import anchored
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.schemas import check_schema

RECEIPT_NAME = "receipt.json"
_FIELDS_ADDED_AFTER = {
    "0.1.0": (
        "constraint",
        "probabilities",
        "overlay_trust",
        "infinite_share",
        "scale",
        "pareto_k",
        "interpretation",
        *("parameter_names", "output_shape", "output_names", "carried"),
        "oldest_step",
        "most_novel_fields",
        *("incidents", "alarm_trust", "alarm_doubts", "dependence", "time_column"),
        *("fields", "measure", "direction", "before", "after", "error", "began_at", "began_time"),
    )
}


class Run(NamedTuple):
    """A run as its receipt claims it, with paths that hold wherever its folder now lies.

    Attributes
    ----------
    folder
        Where the receipt is.
    operation, version
        What ran, and the release that ran it.
    request
        The resolved request. Its paths are relative to `folder` until `located` is called.
    inputs, outputs
        The SHA-256 of each file read and written.
    result, warnings
        The whole reply.
    """

    folder: Path
    operation: str
    version: str
    request: JsonObject
    inputs: Mapping[Path, str]
    outputs: Mapping[Path, str]
    result: JsonObject
    warnings: tuple[Notice, ...]

    def located(self, schema: str) -> "Run":
        """The run with absolute paths in its request, given the name of its input schema."""
        request = map_paths(self.request, schema, lambda path: str(_absolute(self.folder, path)))
        return self._replace(request=request)

    def listed_files(self) -> set[Path]:
        """The inputs, the outputs and the receipt itself."""
        return {*self.inputs, *self.outputs, self.folder / RECEIPT_NAME}


def _absolute(folder: Path, relative: str) -> Path:
    return Path(os.path.normpath(folder / relative))


def earlier_outputs(folder: Path) -> list[Path]:
    """The files directly in a folder that its receipt, if it has one, says were written."""
    folder = folder.resolve()
    try:
        paths = [_absolute(folder, entry["path"]) for entry in read_json(folder / RECEIPT_NAME)["outputs"]]
    except (SkillError, KeyError, TypeError):  # There is none, or it is another program's.
        return []
    return [path for path in paths if path.parent == folder]


def read_receipt(folder: Path) -> Run:
    """The run whose receipt lies in `folder`."""
    receipt = read_json(folder / RECEIPT_NAME)
    check_schema(receipt, "receipt", str(folder / RECEIPT_NAME))
    folder = folder.resolve()

    def hashes(entries: list[JsonObject]) -> dict[Path, str]:
        return {_absolute(folder, entry["path"]): entry["sha256"] for entry in entries}

    return Run(
        folder=folder,
        operation=receipt["operation"],
        version=receipt["version"],
        request=receipt["request"],
        inputs=hashes(receipt["inputs"]),
        outputs=hashes(receipt["outputs"]),
        result=receipt["result"],
        warnings=tuple(Notice(**warning) for warning in receipt["warnings"]),
    )


def receipt_json(run: Run, schema: str) -> JsonObject:
    """The receipt of a run that has just ended, given the name of its input schema."""
    folder = run.folder.resolve()

    def relative(path: Path) -> str:
        return os.path.relpath(path, folder).replace(os.sep, "/")

    def files(hashes: Mapping[Path, str]) -> list[JsonObject]:
        return [{"path": relative(path), "sha256": sha256} for path, sha256 in hashes.items()]

    return {
        "schema_version": 1,
        "operation": run.operation,
        "version": run.version,
        "request": map_paths(run.request, schema, lambda path: relative(anchored(path))) | {"out": "."},
        "inputs": files(run.inputs),
        "outputs": files(run.outputs),
        "result": run.result,
        "warnings": [warning._asdict() for warning in run.warnings],
    }


def as_in_release(found: Any, run: Run) -> Any:
    """A recomputed result, in plain JSON, without the fields that the run's release did not yet give."""
    absent = _FIELDS_ADDED_AFTER.get(run.version)
    return _without_fields(found, run.result, absent) if absent else found


def _without_fields(found: Any, claimed: Any, absent: Collection[str]) -> Any:
    if isinstance(found, dict) and isinstance(claimed, dict):
        kept = (key for key in found if key in claimed or key not in absent)
        return {key: _without_fields(found[key], claimed.get(key), absent) for key in kept}
    if isinstance(found, list) and isinstance(claimed, list) and len(found) == len(claimed):
        return [_without_fields(ours, theirs, absent) for ours, theirs in zip(found, claimed, strict=True)]
    return found
