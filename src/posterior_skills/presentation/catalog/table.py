"""The rows of a catalogue as one table."""

import math
from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.tables import Table
from posterior_skills.io.tables.cells import text_column
from posterior_skills.posterior.trust import VERDICTS
from posterior_skills.presentation.catalog.rows import FAILED, CatalogRow, RowText

_MAX_COLUMNS = 100_000  # Files that each name their parameters differently would fill a disk with blanks.
_MAX_FAILURES_SHOWN = 10


class RowStore:
    """Rows by position. Rows share their columns' names and pack their numbers, so that millions fit."""

    def __init__(self) -> None:
        self._rows: dict[int, CatalogRow] = {}
        self._headers: dict[tuple[str, ...], tuple[str, ...]] = {}

    def __contains__(self, position: int) -> bool:
        return position in self._rows

    def add(self, position: int, row: CatalogRow) -> None:
        """Keep a row."""
        columns = self._headers.setdefault(row.columns, row.columns)
        self._rows[position] = row._replace(columns=columns, numbers=array("d", row.numbers))

    def in_order(self) -> list[CatalogRow]:
        """All the rows."""
        return [self._rows[position] for position in sorted(self._rows)]


@dataclass(frozen=True, eq=False)
class Catalog:
    """The rows, and every column of numbers that any of them has.

    Attributes
    ----------
    resumed_rows
        How many an interrupted call had made.
    sources
        What the rows were made from, as a warning calls them.
    carried
        Columns of text that came with the sources, such as identifiers. They stand last.
    """

    rows: list[CatalogRow]
    number_columns: list[str]
    resumed_rows: int
    sources: str = "files"
    carried: Mapping[str, Sequence[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: list[CatalogRow], resumed_rows: int = 0) -> "Catalog":
        """The catalogue of these rows, with its columns in the order in which they first appear."""
        headers = dict.fromkeys(row.columns for row in rows)
        columns = list(dict.fromkeys(column for header in headers for column in header))
        if len(columns) > _MAX_COLUMNS:
            message = f"The catalogue would have {len(columns)} columns, over {_MAX_COLUMNS}."
            raise InputError("parameter_count", message, "Choose the parameters with --parameters.")
        return cls(rows, columns, resumed_rows)

    def carrying(self, columns: Mapping[str, Sequence[str]]) -> "Catalog":
        """The catalogue with these columns too. A name that is taken gets ``input_`` before it."""
        own, carried = set(self.header), dict(self.carried)
        for name, cells in columns.items():
            free = name
            while free in own or free in carried or (free != name and free in columns):
                free = f"input_{free}"
            carried[free] = cells
        return replace(self, carried=carried)

    @property
    def header(self) -> list[str]:
        """The names of all the columns."""
        return [*RowText._fields, *self.number_columns, *self.carried]

    def cells(self) -> Iterator[list[object]]:
        """Each row under `header`, with NaN for the numbers that it lacks."""
        for position, row in enumerate(self.rows):
            numbers = dict(zip(row.columns, row.numbers, strict=True))
            figures = (numbers.get(column, math.nan) for column in self.number_columns)
            yield [*row.text, *figures, *(cells[position] for cells in self.carried.values())]

    def as_table(self) -> Table:
        """The catalogue as Python's callers get it."""
        by_column: dict[str, Any] = dict(zip(self.header, zip(*self.cells(), strict=True), strict=True))
        text = {*RowText._fields, *self.carried}
        columns = {
            name: text_column(cells) if name in text else np.array(cells, dtype=float)
            for name, cells in by_column.items()
        }
        return Table(columns, notices=self.warnings)

    def result(self) -> JsonObject:
        """The counts of the rows and the first failures, as a reply gives them."""
        failures = self.failures
        codes = Counter(code for row in self.rows for code in row.text.codes.split())
        return {
            "n_posteriors": len(self.rows),
            "n_failed": len(failures),
            "verdicts": self.verdict_counts,
            "rows_by_code": dict(codes.most_common()),
            "failures": [
                {"file": row.file, "code": row.codes, "message": row.messages}
                for row in failures[:_MAX_FAILURES_SHOWN]
            ],
            "environment": {"resumed_rows": self.resumed_rows},
        }

    @property
    def failures(self) -> list[RowText]:
        """The rows of the sources that could not be summarised."""
        return [row.text for row in self.rows if row.text.status == FAILED]

    @property
    def verdict_counts(self) -> dict[str, int]:
        """How many rows have each verdict."""
        counts = Counter(row.text.trust for row in self.rows)
        return {verdict: counts[verdict] for verdict in VERDICTS}

    @property
    def warnings(self) -> tuple[Notice, ...]:
        """That some rows are not to be used."""
        total, failed, warnings = len(self.rows), len(self.failures), []
        if failed:
            message = f"{failed} of {total} {self.sources} could not be summarised."
            hint = "Their rows have status failed, with the cause under messages."
            warnings.append(Notice("rows_failed", message, hint))
        if untrusted := total - failed - self.verdict_counts["ok"]:
            message = f"{untrusted} of {total} posteriors are doubtful or unreliable."
            warnings.append(Notice("rows_untrusted", message, "Filter the catalogue on its trust column."))
        done = (row.text for row in self.rows if row.text.status != FAILED)
        if lacking := [row.file for row in done if "missing_parameter" in row.codes.split()]:
            message = (
                f"{len(lacking)} of {total} {self.sources} lack a named parameter: {listing(lacking, 3)}."
            )
            hint = "Its cells are blank there, and messages names it. If all lack it, check its spelling."
            warnings.append(Notice("missing_parameter", message, hint))
        return tuple(warnings)
