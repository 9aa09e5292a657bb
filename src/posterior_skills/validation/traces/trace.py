"""A training trace, and the reading of its losses and parameters."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.errors import InputError
from posterior_skills.io.numpy_files import read_array
from posterior_skills.stats.training import SMALLEST_MOVE
from posterior_skills.validation.traces.parameters import (
    Leaves,
    concatenated,
    flatten,
    shared_paths,
    trainable,
)

TRACE_NAMES = ("training_trace.json", "training_log.json")
STATE_CHANGED = "optimizer_state_changed"
# Of the npy files that the parameters on one side may refer to. They keep reading to seconds.
MAX_ARRAY_BYTES = 512 * 2**20
MAX_ARRAY_FILES = 10_000


class Losses(NamedTuple):
    """The loss before and after training, each (k,); k is 1 unless the trace records several losses."""

    before: Floats
    after: Floats

    def at(self, index: int) -> tuple[float, float]:
        """One of the losses, before and after."""
        return float(self.before[index]), float(self.after[index])


@dataclass(frozen=True)
class Trace:
    """A trace that is well formed.

    Attributes
    ----------
    fields
        The whole document.
    losses
        Those that it records on both sides.
    before, after
        Its parameters, without counters.
    changed
        Whether they moved; None if the only new values have no counterpart before.
    """

    fields: JsonObject
    losses: Losses
    before: Leaves
    after: Leaves
    changed: bool | None

    @property
    def frozen(self) -> bool:
        """Whether it is certain that no parameter moved."""
        return self.changed is False

    def why_unchanged(self) -> str:
        """Why the parameters count as unchanged, to end a sentence with."""
        shared = shared_paths(self.before, self.after)
        if not self.frozen:
            return "no parameter that is recorded on both sides moved"
        if len(shared) < max(len(self.before), len(self.after)):
            return "the same values were only reshaped, renamed or dropped"
        if any((self.before[path] != self.after[path]).any() for path in shared):
            return f"no parameter moved by {SMALLEST_MOVE:g} or more"
        if self._as_recorded("before") == self._as_recorded("after"):
            return "the parameters are identical"
        return "only a counter or a label changed"

    def _as_recorded(self, side: str) -> Any:
        return self.fields[_parameter_fields(self.fields, side)[0]]


def invalid_trace(message: str) -> InputError:
    """The error for a malformed trace."""
    return InputError("invalid_trace", message, "Record both losses and the parameters, as plain numbers.")


def read_losses(fields: JsonObject) -> Losses:
    """The losses that a trace records both before and after training."""
    before, after = _read_loss(fields, "loss_before"), _read_loss(fields, "loss_after")
    if not (shared := shared_paths(before, after)):
        raise invalid_trace("loss_before and loss_after do not record the same losses.")
    return Losses(concatenated(before, shared), concatenated(after, shared))


def _read_loss(fields: JsonObject, name: str) -> Leaves:
    if name not in fields:
        raise invalid_trace(f"The trace has no {name}.")
    if not (leaves := flatten(fields[name], name)):
        raise invalid_trace(f"{name} is {fields[name]!r:.40}, not a number.")
    return leaves


def read_parameters(fields: JsonObject, side: str, folder: Path) -> list[Leaves]:
    """The parameters ``"before"`` or ``"after"``, once for each of the two names that may hold them."""
    names = _parameter_fields(fields, side)
    if not names:
        raise invalid_trace(f"The trace has neither params_{side} nor parameters_{side}.")
    load = _ArrayLoader(f"params_{side}", folder)
    copies = []
    for name in names:
        if not (leaves := trainable(flatten(fields[name], name, load))):
            raise invalid_trace(f"{name} is empty: it holds no number, counters aside.")
        copies.append(leaves)
    return copies


def _parameter_fields(fields: JsonObject, side: str) -> list[str]:
    return [name for name in (f"params_{side}", f"parameters_{side}") if name in fields]


@dataclass
class _ArrayLoader:
    """Reads the npy files that a field refers to, within the limits on their number and total size."""

    field: str
    folder: Path
    n_files: int = 0
    n_bytes: int = 0

    def __call__(self, reference: JsonObject) -> Floats:
        name = reference["file"]
        if not isinstance(name, str) or not name.isprintable():
            raise invalid_trace(f"{self.field} refers to a file by something that is not a name.")
        path = self.folder / name
        self.n_files += 1
        self.n_bytes += path.stat().st_size if path.is_file() else 0
        if path.suffix != ".npy" or self.n_bytes > MAX_ARRAY_BYTES or self.n_files > MAX_ARRAY_FILES:
            limit = f"{MAX_ARRAY_BYTES // 2**20} MB"
            raise invalid_trace(f"{self.field} may refer only to npy files, of {limit} in all.")
        return read_array(reference, self.field, self.folder)
