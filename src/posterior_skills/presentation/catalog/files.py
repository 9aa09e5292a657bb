"""``catalog.csv``: writing it, and reading it back to check a past run."""

import csv
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.checks import Check
from posterior_skills.contract.receipts import Run
from posterior_skills.io.files import reading
from posterior_skills.io.outputs import Outputs
from posterior_skills.io.spreadsheet import write_csv
from posterior_skills.posterior.trust import VERDICTS
from posterior_skills.presentation.agreement import check_result_against
from posterior_skills.presentation.catalog.journal import discard_journal
from posterior_skills.presentation.catalog.rows import FAILED
from posterior_skills.presentation.catalog.table import Catalog

CSV_NAME = "catalog.csv"
_MAX_CELL_LENGTH = 2**24


def stage_csv(catalog: Catalog, outputs: Outputs) -> None:
    """Write the catalogue, and have its journal discarded if every file is written."""
    write_csv(outputs.path(CSV_NAME, key="catalog"), catalog.header, catalog.cells())
    if folder := outputs.folder:
        outputs.on_commit(lambda: discard_journal(folder))


def stored_rows(path: Path) -> Iterator[dict[str, str]]:
    """The cells of each row of a ``catalog.csv``, by their columns.

    The file is read in the dialect that it was written in. `load_table` would take a row whose file's name
    starts with ``#`` for a comment, and parse every number besides.
    """
    csv.field_size_limit(max(csv.field_size_limit(), _MAX_CELL_LENGTH))
    with reading(path), path.open(encoding="utf-8", newline="") as stream:
        yield from csv.DictReader(stream)


def check_counts(run: Run) -> Check:
    """Whether the counts in a run's result are those of its ``catalog.csv``."""
    return check_result_against(run, "result_catalog", CSV_NAME, _counts)


def _counts(path: Path) -> JsonObject:
    statuses, verdicts, codes = Counter[str](), Counter[str](), Counter[str]()
    for row in stored_rows(path):
        statuses[row["status"]] += 1
        verdicts[row["trust"]] += 1
        codes.update(row["codes"].split())
    return {
        "n_posteriors": statuses.total(),
        "n_failed": statuses[FAILED],
        "verdicts": {verdict: verdicts[verdict] for verdict in VERDICTS},
        "rows_by_code": dict(codes),
    }
