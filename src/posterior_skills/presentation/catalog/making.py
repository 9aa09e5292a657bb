"""Making every row of a catalogue: over the cores, with a journal and a progress bar."""

import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from typing import Any, Protocol, TypeVar

from posterior_skills.errors import InputError
from posterior_skills.io.files import add_to_record
from posterior_skills.parallel import usable_cores
from posterior_skills.presentation.catalog.batches import finished_batches
from posterior_skills.presentation.catalog.journal import Journal
from posterior_skills.presentation.catalog.rows import CatalogRow, RowSource
from posterior_skills.presentation.catalog.table import Catalog, RowStore
from posterior_skills.presentation.catalog.workers import worker_pool

Source = TypeVar("Source", bound=RowSource, contravariant=True)


class RowMaker(Protocol[Source]):
    """How each row is made. It is sent to the workers, so it must be picklable."""

    def make_row(self, entry: Source) -> CatalogRow:
        """The row of one source, failed or not."""

    def settings(self) -> list[Any]:
        """All that a row depends on apart from its source, as JSON."""


def make_catalog(
    entries: Sequence[Source],
    recipe: RowMaker[Source],
    *,
    workers: int | None,
    scheduler: str | None,
    journal_folder: Path | None,
) -> Catalog:
    """Every row. `workers` is by default one for each core, and without a folder no journal is kept."""
    if workers is not None and (not isinstance(workers, Integral) or workers < 1):
        raise InputError("invalid_option", f"workers is {workers!r}.", "Give a whole number from 1.")
    if scheduler and workers is not None:
        message = "workers has no effect with a scheduler."
        raise InputError("invalid_option", message, "Leave it out: the cluster has its own.")
    store, journal = RowStore(), None
    if journal_folder is not None:
        journal = Journal(journal_folder, recipe.settings())
        for finished, row in journal.finished(entries):
            store.add(finished.position, row)
    pending = [entry for entry in entries if entry.position not in store]
    count = min(workers or usable_cores(), len(pending))
    with worker_pool(count, scheduler) as executor, _progress_bar(len(pending)) as advance:
        for batch, rows in finished_batches(pending, recipe.make_row, executor, count):
            if journal:
                journal.append(batch, rows)
            for entry, row in zip(batch, rows, strict=True):
                store.add(entry.position, row)
            advance(len(batch))
    rows = store.in_order()
    add_to_record({Path(path): sha256 for row in rows for path, sha256 in row.inputs.items()})
    return Catalog.of(rows, resumed_rows=len(entries) - len(pending))


@contextmanager
def _progress_bar(total: int) -> Iterator[Callable[[int], None]]:
    """A function that advances a bar, which is drawn only on a terminal."""
    if not sys.stderr.isatty():
        yield lambda steps: None
        return
    import click

    with click.progressbar(length=total, file=sys.stderr, show_pos=True) as bar:
        yield bar.update
