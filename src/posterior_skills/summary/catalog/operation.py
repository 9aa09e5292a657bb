"""``summarize --each``."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from posterior_skills.aliases import JsonObject
from posterior_skills.contract.operation import Outcome
from posterior_skills.errors import InputError, Notice
from posterior_skills.io.files import add_to_record
from posterior_skills.io.outputs import Outputs
from posterior_skills.io.spreadsheet import write_csv
from posterior_skills.posterior.trust import VERDICTS
from posterior_skills.summary.catalog.entries import CATALOG_STEM, catalog_entries, common_folder
from posterior_skills.summary.catalog.making import all_rows
from posterior_skills.summary.catalog.rows import TEXT_COLUMNS, Row

_MOST_COLUMNS = 100_000
_FAILURES_SHOWN = 10


def compute_catalog(request: JsonObject) -> Outcome[Callable[[Outputs], None]]:
    """Summarise each posterior on its own."""
    paths = catalog_entries(request.get("files", ()), request.get("list"), Path(request["out"]))
    rows, resumed = all_rows(paths, common_folder(paths), request)
    add_to_record({Path(path): sha256 for row in rows for path, sha256 in row.inputs.items()})
    names = list(
        dict.fromkeys(name for header in dict.fromkeys(row.names for row in rows) for name in header)
    )
    if len(names) > _MOST_COLUMNS:
        message = f"The catalogue would have {len(names)} columns, over {_MOST_COLUMNS}."
        raise InputError("parameter_count", message, "Choose the parameters with --parameters.")
    verdicts, failed = Counter(row.text[2] for row in rows), [row.text for row in rows if not row.names]
    result = {
        "n_posteriors": len(rows),
        "n_failed": len(failed),
        "verdicts": {verdict: verdicts[verdict] for verdict in VERDICTS},
        "rows_by_code": dict(Counter(code for row in rows for code in row.text[3].split()).most_common()),
        "failures": [
            {"file": text[0], "code": text[3], "message": text[4]} for text in failed[:_FAILURES_SHOWN]
        ],
        "environment": {"resumed_rows": resumed},
    }

    def write(outputs: Outputs) -> None:
        header = [*TEXT_COLUMNS, *names]
        write_csv(outputs.path(f"{CATALOG_STEM}.csv", key="catalog"), header, _cells(rows, names))
        if request["fits"]:
            from posterior_skills.summary.exports.fits import catalog_fits

            catalog_fits(header, _cells(rows, names)).writeto(
                outputs.path(f"{CATALOG_STEM}.fits", key="fits")
            )

    return Outcome(
        result, write, tuple(_warnings(len(failed), len(rows) - len(failed) - verdicts["ok"], len(rows)))
    )


def _cells(rows: Sequence[Row], names: Sequence[str]) -> Iterator[list[object]]:
    for row in rows:
        numbers = dict(zip(row.names, row.numbers, strict=True))
        yield [*row.text, *(numbers.get(name, math.nan) for name in names)]


def _warnings(failed: int, untrusted: int, total: int) -> Iterator[Notice]:
    if failed:
        message = f"{failed} of {total} files could not be summarised."
        yield Notice("rows_failed", message, "Their rows have status failed, with the cause under messages.")
    if untrusted:
        message = f"{untrusted} of {total} posteriors are doubtful or unreliable."
        yield Notice("rows_untrusted", message, "Filter the catalogue on its trust column.")
