"""Making the rows of a catalogue in batches, here or in other processes."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from itertools import islice
from typing import TypeAlias, TypeVar

from posterior_skills.errors import InputError
from posterior_skills.presentation.catalog.rows import CatalogRow

Entry = TypeVar("Entry")
FinishedBatch: TypeAlias = tuple[Sequence[Entry], list[CatalogRow]]

_MAX_BATCH = 32  # Enough to hide the cost of passing a batch, and little to lose in an interruption.
_MIN_BATCHES_PER_WORKER = 8  # So that the workers finish at about the same time.
_MAX_SUBMITTED = 1024  # Waiting for the first of many futures takes time in proportion to their number.


def finished_batches(
    entries: Sequence[Entry], make_row: Callable[[Entry], CatalogRow], executor: Executor | None, workers: int
) -> Iterator[FinishedBatch[Entry]]:
    """Batches of the entries with their rows, in the order in which they finish.

    With an executor, `make_row` and the entries must be picklable.
    """
    size = max(1, min(_MAX_BATCH, len(entries) // (_MIN_BATCHES_PER_WORKER * max(workers, 1))))
    batches = (entries[start : start + size] for start in range(0, len(entries), size))
    if executor is None:
        for batch in batches:
            yield batch, _make_rows(make_row, batch)
        return
    try:
        yield from _from_executor(executor, make_row, batches)
    except BrokenExecutor:
        hint = "It may have run out of memory. Run again with fewer --workers: finished rows are kept."
        raise InputError("worker_died", "A worker process was killed.", hint) from None


def _make_rows(make_row: Callable[[Entry], CatalogRow], batch: Sequence[Entry]) -> list[CatalogRow]:
    return [make_row(entry) for entry in batch]


def _from_executor(
    executor: Executor, make_row: Callable[[Entry], CatalogRow], batches: Iterator[Sequence[Entry]]
) -> Iterator[FinishedBatch[Entry]]:
    submitted: dict[Future[list[CatalogRow]], Sequence[Entry]] = {}
    while True:
        for batch in islice(batches, _MAX_SUBMITTED - len(submitted)):
            submitted[executor.submit(_make_rows, make_row, batch)] = batch
        if not submitted:
            return
        for future in wait(submitted, return_when=FIRST_COMPLETED).done:
            yield submitted.pop(future), future.result()
