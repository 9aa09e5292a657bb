"""Computing every row of a catalogue, with workers, progress and a journal when it is really being made.

Those exist only inside `for_real`, which the runner enters and a replay does not. So a replay writes no
journal, and connects to no scheduler that a receipt names.
"""

import sys
from array import array
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import click

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputError
from posterior_skills.parallel import usable_cores
from posterior_skills.summary.catalog.journal import Journal
from posterior_skills.summary.catalog.rows import Row, summarise_batch
from posterior_skills.summary.catalog.workers import workers

_LARGEST_BATCH = 32
_MOST_IN_FLIGHT = 1024
_NOT_OPTIONS = ("files", "list", "out", "fits", "workers", "scheduler")


@dataclass
class _Making:
    journal: Journal | None = None


_making: ContextVar[_Making | None] = ContextVar("making", default=None)


@contextmanager
def for_real() -> Iterator[None]:
    """Allow workers and a journal, and discard the journal if the block ends well."""
    token = _making.set(current := _Making())
    try:
        yield
        if current.journal:
            current.journal.discard()
    finally:
        _making.reset(token)


def all_rows(paths: Sequence[Path], folder: Path, request: JsonObject) -> tuple[list[Row], int]:
    """The row of each path, and how many of them an interrupted call had already made."""
    options = {name: value for name, value in request.items() if name not in _NOT_OPTIONS}
    if (current := _making.get()) is None:
        return summarise_batch(paths, folder, options), 0
    journal = current.journal = Journal(Path(request["out"]), options | {"folder": str(folder)})
    headers: dict[Sequence[str], Sequence[str]] = {}

    def compact(row: Row) -> Row:
        return row._replace(names=headers.setdefault(row.names, row.names), numbers=array("d", row.numbers))

    rows = {path: compact(row) for path, row in journal.finished()}
    pending = [path for path in paths if path not in rows]
    count = min(request.get("workers", usable_cores()), len(pending))
    size = max(1, min(_LARGEST_BATCH, len(pending) // (8 * max(count, 1))))
    batches = [pending[start : start + size] for start in range(0, len(pending), size)]
    with ExitStack() as stack:
        executor = stack.enter_context(workers(count, request.get("scheduler")))
        bar = (
            stack.enter_context(click.progressbar(length=len(pending), file=sys.stderr, show_pos=True))
            if sys.stderr.isatty()
            else None
        )
        for batch, made in _as_made(executor, batches, folder, options):
            journal.append(batch, made)
            rows.update(zip(batch, map(compact, made), strict=True))
            if bar:
                bar.update(len(batch))
    return [rows[path] for path in paths], len(paths) - len(pending)


def _as_made(
    executor: Executor | None, batches: list[list[Path]], folder: Path, options: JsonObject
) -> Iterator[tuple[list[Path], list[Row]]]:
    if executor is None:
        yield from ((batch, summarise_batch(batch, folder, options)) for batch in batches)
        return
    waiting, running = iter(batches), dict[Future[list[Row]], list[Path]]()
    try:
        while True:
            for batch in islice(waiting, _MOST_IN_FLIGHT - len(running)):
                running[executor.submit(summarise_batch, batch, folder, options)] = batch
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()
    except BrokenExecutor:
        hint = "It may have run out of memory. Run again with fewer --workers: finished rows are kept."
        raise InputError("worker_died", "A worker process was killed.", hint) from None
