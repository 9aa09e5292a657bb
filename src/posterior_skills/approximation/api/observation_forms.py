"""The forms that a table of observations comes in, each brought to a row per observation."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from posterior_skills.approximation.api.identifiers import declared_identifiers, has_identifying_name
from posterior_skills.approximation.api.layout import EntryName, OutputLayout
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.containers import aligned_arrays, length
from posterior_skills.io.tables import Column, Table, load_table
from posterior_skills.io.tables.cells import COUNT_MARK, cell_number, is_missing, text_column
from posterior_skills.io.tables.numbers import to_number
from posterior_skills.io.tables.table import stacked
from posterior_skills.stats.weights import are_whole

_SURE_NUMBERED_COLUMNS = 5  # A first row 0, 1, 2, 3, 4 is no observation.


def own_names(table: Table) -> list[str]:
    """The table's columns, without the loader's counts."""
    return [name for name in table.columns if not name.endswith(COUNT_MARK)]


def holds_numbers(column: Column) -> bool:
    """Whether a column is one of numbers, if perhaps with text in some cells."""
    if column.dtype.kind == "f":
        return True
    filled = [cell for cell in column.tolist() if not is_missing(cell)]
    return 2 * sum(cell_number(cell) is not None for cell in filled) >= len(filled)


def tables_in(source: Any, layout: OutputLayout, text: Sequence[str] = ()) -> Iterator[Table]:
    """The source as a row for each observation, and then as each form of a single one that it could be."""
    if isinstance(source, Mapping):
        yield from _mapping_tables(source, layout, text)
        return
    table = _load(_with_index_named(source), text)
    if isinstance(source, Path) and "comments" in table.meta:
        table = _with_true_header(table, layout)
    yield table
    yield from _named_rows(table)
    yield from _long_form(table, layout)


def _load(source: Any, text: Sequence[str] = ()) -> Table:
    return load_table(source, text=text, mixed=True, ragged=True)


def _with_index_named(source: Any) -> Any:
    """A frame's index is carried, unless it only numbers the rows."""
    index = getattr(source, "index", None) if hasattr(source, "iloc") else None
    if index is None or index.nlevels > 1 or index.name is not None or "index" in source.columns:
        return source
    return source if np.array_equal(index, np.arange(len(index))) else source.rename_axis("index")


def _mapping_tables(content: Mapping[Any, Any], layout: OutputLayout, text: Sequence[str]) -> Iterator[Table]:
    """Named arrays have a row for each observation, or are the numbers and arrays of a single one."""
    stems = {EntryName.of(name).stem for name in layout.entry_names}
    lengths = [length(value) for key, value in content.items() if EntryName.of(str(key)).stem in stems]
    rows = next(iter(lengths), None)
    are_rows = len({length(value) for value in aligned_arrays(content, rows).values()} - {None}) == 1
    if are_rows and None not in lengths:
        yield _load(aligned_arrays(content, rows), text)
        if layout.size > 1:
            with suppress(InputError):  # As one row it may be too wide, or hold lists of text.
                yield _load([content], text)
    else:
        yield _load([content], text)


def _named_rows(table: Table) -> Iterator[Table]:
    """A column of names beside one of values, as pandas saves a series."""
    names = own_names(table)
    if len(names) == 2 and not holds_numbers(table.columns[names[0]]):
        labels, values = (table.columns[name] for name in names)
        if len(set(labels.tolist())) == len(labels):
            yield Table({label: values[row : row + 1] for row, label in enumerate(labels.tolist())})


def _long_form(table: Table, layout: OutputLayout) -> Iterator[Table]:
    """A column for each vector of x, and a row for each trial or step."""
    stems = {entry.stem for entry in map(EntryName.of, layout.entry_names) if entry.indices}
    vectors = [name for name in own_names(table) if EntryName.of(name) in {(stem, ()) for stem in stems}]
    if not table.named or not vectors or len(table) > layout.size:
        return
    require_one_subject(table)
    first = min(
        (entry.indices[0] for entry in map(EntryName.of, layout.entry_names) if entry.indices), default=0
    )
    yield Table(
        {
            f"{name}[{first + row}]": table.columns[name][row : row + 1]
            for name in vectors
            for row in range(len(table))
        },
        notices=table.notices,
    )


def require_one_subject(table: Table) -> None:
    """Refuse to take all the rows for one observation if an identifier divides them into several."""
    for name in filter(has_identifying_name, own_names(table)):
        values = np.unique(table.columns[name]).tolist()
        if 1 < len(values) < len(table):
            message = (
                f"The rows would be read as one observation, but {name!r} has the values {listing(values)}."
            )
            hint = f"Give a row for each observation, or drop {name!r} if they are all one."
            raise InputError("wrong_shape", message, hint)


def _with_true_header(table: Table, layout: OutputLayout) -> Table:
    """A text file's header of numbers looks like a row, and its first row like a header if it holds text."""
    names = own_names(table)
    if table.named:
        return _header_as_row(table, names, layout)
    if len(table) < 2 or any(table.columns[name].dtype.kind != "f" for name in names):
        return table
    first = [float(table.columns[name][0]) for name in names]
    by_number = {to_number(name): name for name in layout.names or ()}
    if len(set(first)) == len(first) and by_number.keys() == set(first):
        renamed = table.renamed({name: by_number[number] for name, number in zip(names, first, strict=True)})
        return replace(renamed.rows(slice(1, None)), named=True)
    if first != list(range(len(names))):
        return table
    return _without_numbering(table, names, layout)


def _without_numbering(table: Table, names: Sequence[str], layout: OutputLayout) -> Table:
    """Settle a first row 0, 1, ..., which is the header that pandas writes for columns without names."""
    rest = table.rows(slice(1, None))
    is_header = len(names) > 1 or len(rest) == layout.size > 1
    if layout.size == 1:
        is_header = not are_whole(rest.columns[names[0]])
    elif len(names) == 1 and not is_header:
        return table
    if len(names) >= _SURE_NUMBERED_COLUMNS:
        return rest
    row, taken = ", ".join(map(str, range(len(names)))), "a header" if is_header else "an observation"
    message = (
        f"The first row, {row}, could be an observation or the header of pandas. It was taken for {taken}."
    )
    notice = Notice("ambiguous_header", message, "Put a header of names above the observations.")
    return replace(rest if is_header else table, notices=(*table.notices, notice))


def _header_as_row(table: Table, names: Sequence[str], layout: OutputLayout) -> Table:
    data = [name for name in names if name not in declared_identifiers(table, names)]
    data = [name for name in data if holds_numbers(table.columns[name])]
    numbers = [name for name in data if to_number(name) is not None]
    if not len(data) / 2 <= len(numbers) < len(data) or not set(names).isdisjoint(layout.names or ()):
        return table
    row = Table({name: text_column([name]) for name in names}, named=False)
    return stacked([row, table])
