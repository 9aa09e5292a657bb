"""Tables in Parquet files."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.io.files import decoding, open_bytes
from posterior_skills.io.tables.cells import ColumnTypes
from posterior_skills.io.tables.objects import object_table
from posterior_skills.io.tables.table import Table, require_size, require_unique
from posterior_skills.posterior.names import made_up_names

_CELLS_PER_PIECE = 2**20
_MAX_STREAMED_COLUMNS = 200  # Reading in pieces keeps buffers for every column, which outweigh them.
_UNNAMED_INDEX = "__index_level_"  # How pandas stores an index that has no name.


def iter_parquet(path: Path, types: ColumnTypes) -> Iterator[Table]:
    """Successive pieces of a file. A struct becomes columns such as ``a.b``, and a list such as ``c[0]``."""
    import pyarrow
    import pyarrow.parquet

    with open_bytes(path) as stream, decoding(path, "Parquet"):
        file = pyarrow.parquet.ParquetFile(stream, pre_buffer=False)
        schema = file.schema_arrow
        require_size(1, len(schema), path)
        # A range of row numbers is described there too, but is not stored as a column.
        index = [
            name for name in (schema.pandas_metadata or {}).get("index_columns", ()) if name in schema.names
        ]
        if types.ragged and len(schema) > _MAX_STREAMED_COLUMNS:
            require_size(file.metadata.num_rows, len(schema), path)
            yield _table(file.read(use_threads=False), index, types, str(path))
            return
        rows = max(
            _CELLS_PER_PIECE // (_cells_per_row(file.metadata) if types.ragged else len(schema) or 1), 1
        )
        pieces = (pyarrow.table(batch) for batch in file.iter_batches(rows, use_threads=False))
        for piece in pieces if file.metadata.num_rows else [schema.empty_table()]:
            yield _table(piece, index, types, str(path))


def _cells_per_row(metadata: Any) -> int:
    """Counting each entry of a list, in the first group of rows."""
    if not metadata.num_row_groups:
        return 1
    group = metadata.row_group(0)
    cells = sum(group.column(index).num_values for index in range(group.num_columns))
    return int(max(cells // max(group.num_rows, 1), 1))


def _table(piece: Any, index: list[str], types: ColumnTypes, origin: str) -> Table:
    import pyarrow

    while any(map(pyarrow.types.is_struct, piece.schema.types)):
        piece = piece.flatten()
    require_unique(piece.column_names, origin)
    if (
        types.counts_cells
        and (unnamed := f"{_UNNAMED_INDEX}0__") in index
        and "index" not in piece.column_names
    ):
        piece = piece.rename_columns(["index" if name == unnamed else name for name in piece.column_names])
        index = ["index" if name == unnamed else name for name in index]
    ordered = [*index, *(name for name in piece.column_names if name not in index)]
    names = [name for name in ordered if not name.startswith(_UNNAMED_INDEX)]
    table = object_table({name: _values(piece[name], types.ragged) for name in names}, types, origin)
    table = replace(table, index_names=tuple(name for name in index if name in table.columns))
    # pandas stores the numbers that stand in for absent names as text.
    if list(table.columns) == [str(position) for position in range(len(table.columns))]:
        names = made_up_names(len(table.columns))
        return replace(table.renamed(dict(zip(table.columns, names, strict=True))), named=False)
    return table


def _values(column: Any, ragged: bool) -> Any:
    """An array, or a list, with NaN or None for each null."""
    import pyarrow

    kind = column.type
    if pyarrow.types.is_dictionary(kind):
        return _values(column.cast(kind.value_type), ragged)
    if pyarrow.types.is_decimal(kind):
        return column.cast(pyarrow.float64()).to_numpy()
    if pyarrow.types.is_nested(kind) and not ragged:
        rows = column.to_pylist()
        absent = [None] * len(next((row for row in rows if row is not None), ()))
        return [absent if row is None else row for row in rows]
    if pyarrow.types.is_integer(kind) and column.null_count:  # As floats, long ids would lose digits.
        return np.array(column.to_pylist(), dtype=object)
    return column.to_numpy()
