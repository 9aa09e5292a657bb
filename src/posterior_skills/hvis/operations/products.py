"""What an operation leaves for writing, and how it is written."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

import numpy as np

from posterior_skills.aliases import Floats, Integers, JsonObject
from posterior_skills.contract.operation import Outcome
from posterior_skills.hvis.model.columns import as_text
from posterior_skills.hvis.operations.folder import StateChange, stage_change
from posterior_skills.hvis.operations.requests import StreamRequest
from posterior_skills.hvis.operations.results import StatusWithAtlas, StreamStatus
from posterior_skills.hvis.report import result_json, status_notices
from posterior_skills.hvis.state.stream import Placements
from posterior_skills.io.outputs import Outputs
from posterior_skills.io.spreadsheet import write_csv
from posterior_skills.io.tables import Column, Table

Result = TypeVar("Result", bound=StreamStatus)
_ROWS_PER_WRITE = 16_384


@dataclass(frozen=True, eq=False)
class StreamProduct(Generic[Result]):
    """A result, and what goes into files.

    Attributes
    ----------
    change
        The next step of the state folder, if there is one.
    tables, documents
        The CSV and JSON files for the output folder, by their names without the suffix.
    """

    result: Result
    change: StateChange | None = None
    tables: Mapping[str, Table] = field(default_factory=dict)
    documents: Mapping[str, JsonObject] = field(default_factory=dict)


def outcome_of(product: StreamProduct[Result], **resolved: int) -> Outcome[StreamProduct[Result]]:
    """Add the warnings that follow from the stream's status, and make the reply's result."""
    result = replace(product.result, warnings=(*product.result.warnings, *status_notices(product.result)))
    return Outcome(result_json(result), replace(product, result=result), result.warnings, resolved=resolved)


def write_product(product: StreamProduct[Result], request: StreamRequest, outputs: Outputs) -> None:
    """Stage the output files, if there is a folder for them, and the change of state."""
    if outputs.folder is not None:
        for name, table in product.tables.items():
            write_csv(outputs.path(f"{name}.csv", name), list(table.columns), _rows(table))
        for name, document in product.documents.items():
            outputs.json(f"{name}.json", document, key=name)
    if product.change is not None:
        stage_change(request.folder, product.change, outputs)


def _rows(table: Table) -> Iterator[tuple[object, ...]]:
    for start in range(0, len(table), _ROWS_PER_WRITE):
        chunk = table.rows(slice(start, start + _ROWS_PER_WRITE))
        yield from zip(*(cells.tolist() for cells in chunk.columns.values()), strict=True)


def axis_names(dimensions: int) -> list[str]:
    """The columns that hold coordinates.

    >>> axis_names(4)
    ['x', 'y', 'z', 'axis4']
    """
    return [*"xyz", *(f"axis{number}" for number in range(4, dimensions + 1))][:dimensions]


def atlas_table(
    result: StatusWithAtlas, rows: Integers | None = None, carried: Mapping[str, Column] | None = None
) -> Table:
    """The content of ``atlas.csv``. Without `rows`, the landmarks are numbered in order."""
    own = {
        "row": np.arange(len(result.atlas)) if rows is None else rows,
        **_axis_columns(result.atlas),
        "component": result.landmark_components,
    }
    return _with_carried(own, carried or {})


def placements_table(placed: Placements, carried: Mapping[str, Column]) -> Table:
    """The content of ``placements.csv``."""
    own = {
        "row": np.arange(len(placed.novel)),
        **_axis_columns(placed.coordinates),
        "component": placed.component,
        "log_density": placed.log_density,
        "p_value": placed.p_value,
        "novel": placed.novel.astype(np.int8),
        "tied": placed.tied.astype(np.int8),
        "novel_field": placed.novel_field,
    }
    return _with_carried(own, carried)


def _axis_columns(coordinates: Floats) -> dict[str, Column]:
    return dict(zip(axis_names(coordinates.shape[1]), coordinates.T, strict=True))


def _with_carried(own: Mapping[str, Column], carried: Mapping[str, Column]) -> Table:
    """Our columns, then the user's. One of theirs with a name of ours gets the prefix ``input_``."""
    columns = dict(own)
    for name, cells in carried.items():
        while name in columns:
            name = f"input_{name}"
        columns[name] = as_text(cells)
    return Table(columns)
