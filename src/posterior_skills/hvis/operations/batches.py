"""Which named batches a stream has counted.

While its step is kept, a batch has a marker file that names the step. When the step is pruned, hashes of the
batch's name and content move to one ledger. These files change, so no receipt lists them.
"""

import hashlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from posterior_skills.hvis.operations.files import npz_bytes, step_name, write_whole
from posterior_skills.hvis.state.stored import BatchIdentity, batch_from_stored
from posterior_skills.hvis.state.stored_alarm import NamedArrays
from posterior_skills.io.files import recording
from posterior_skills.io.jsonio import read_json
from posterior_skills.io.numpy_files import read_numpy

MAX_LEDGER_BATCHES = 100_000
"""The ledger remembers this many of the latest batches, in 2.4 MB."""
_LEDGER_FILE = "batches/earlier.npz"
_LEDGER_COLUMNS = ("name", "content", "step")


class CountedBatch(NamedTuple):
    """The step that counted a batch, and a hash of its content unless that step was deleted by hand."""

    step: int
    content: int | None

    def has_content_of(self, batch: BatchIdentity) -> bool:
        """Whether `batch` is the one that was counted, as far as is known."""
        return self.content in (None, _content_hash(batch))


def marker_name(batch_id: str) -> str:
    """The path of a batch's marker, within the folder."""
    return f"batches/{_sha256(batch_id)}.json"


def counted_batch(folder: Path, batch_id: str, current: int) -> CountedBatch | None:
    """The batch of this name, if a step up to `current` has counted it."""
    with recording():
        found = _from_marker(folder, batch_id) or _from_ledger(folder, batch_id)
    return found if found is not None and found.step <= current else None


def _from_marker(folder: Path, batch_id: str) -> CountedBatch | None:
    """A killed call can leave a marker for a step that was never written, or that another call took."""
    marker = folder / marker_name(batch_id)
    if not marker.is_file():
        return None
    number: int = read_json(marker)["step"]
    step_file = folder / step_name(number, "json")
    if not step_file.is_file():  # A marker is written after its step, and pruned before it.
        return CountedBatch(number, None)
    batch = batch_from_stored(read_json(step_file))
    if batch is None or batch.name != batch_id:
        return None
    return CountedBatch(number, _content_hash(batch))


def _from_ledger(folder: Path, batch_id: str) -> CountedBatch | None:
    ledger = _read_ledger(folder)
    rows = np.flatnonzero(ledger["name"] == np.uint64(_short_hash(batch_id)))
    if not len(rows):
        return None
    return CountedBatch(int(ledger["step"][rows[-1]]), int(ledger["content"][rows[-1]]))


def move_to_ledger(folder: Path, oldest_step: int) -> None:
    """Replace the markers of the steps before `oldest_step` by entries in the ledger."""
    entries, markers = [], []
    with recording():
        for marker in (folder / "batches").glob("*.json"):
            number = read_json(marker)["step"]
            step_file = folder / step_name(number, "json")
            if number >= oldest_step or not step_file.is_file():
                continue
            markers.append(marker)
            batch = batch_from_stored(read_json(step_file))
            if batch is not None and folder / marker_name(batch.name) == marker:
                entries.append((_short_hash(batch.name), _content_hash(batch), number))
        ledger = _read_ledger(folder)
    if entries:
        in_order = np.array(sorted(entries, key=lambda entry: entry[-1]), dtype=np.uint64)
        for name, values in zip(_LEDGER_COLUMNS, in_order.T, strict=True):
            ledger[name] = np.append(ledger[name], values)[-MAX_LEDGER_BATCHES:]
        write_whole(folder, _LEDGER_FILE, npz_bytes(ledger))
    for marker in markers:
        marker.unlink()


def _read_ledger(folder: Path) -> NamedArrays:
    if (folder / _LEDGER_FILE).is_file():
        return dict(read_numpy(folder / _LEDGER_FILE))
    return {name: np.empty(0, np.uint64) for name in _LEDGER_COLUMNS}


def _content_hash(batch: BatchIdentity) -> int:
    return _short_hash(" ".join(batch.sha256))


def _short_hash(text: str) -> int:
    """64 bits, on which a new name agrees with one in a full ledger once in 10¹⁴ times."""
    return int(_sha256(text)[:16], 16)


def _sha256(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
