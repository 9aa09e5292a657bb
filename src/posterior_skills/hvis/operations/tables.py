"""A table's columns, matched to a model's."""

from collections.abc import Collection

import numpy as np

from posterior_skills.errors import Notice, listing
from posterior_skills.hvis.model.columns import ColumnArrays, RecordColumns
from posterior_skills.hvis.model.matching import match_columns, require_all, wrong_width
from posterior_skills.io.tables import Column, Table
from posterior_skills.io.tables.table import folded


def matched_table(
    table: Table, columns: RecordColumns, carried: Collection[str], *, may_omit_keys: bool = False
) -> Table:
    """The modelled columns under the model's names, and then the table's other columns.

    Parameters
    ----------
    carried
        The columns that the stream's first table had besides the modelled ones.
    may_omit_keys
        Whether a column that is absent is all missing, as in JSON records, rather than an error.
    """
    if not len(table):
        modelled = {name: np.empty(0) for name in columns.names}
        return Table(modelled | other_columns(table, columns), notices=table.notices)
    candidates = _names_to_match_by(table, columns, carried)
    match = match_columns(columns.names, list(candidates.values()))
    if not may_omit_keys or not match.positions:
        require_all(match, list(table.columns))

    own_names, unused = list(candidates), dict(table.columns)
    modelled = {name: np.full(len(table), np.nan) for name in match.absent}
    modelled |= {name: unused.pop(own_names[position]) for name, position in match.positions.items()}
    notices = (*table.notices, *match.notices)
    if match.absent:
        message = f"No record has {listing(match.absent)}, so those values are missing."
        notices += (Notice("absent_field", message, "Check the spelling of the keys."),)
    return Table(modelled | other_columns(Table(unused), columns), notices=notices)


def _names_to_match_by(table: Table, columns: RecordColumns, carried: Collection[str]) -> dict[str, str]:
    """For each column that could be a modelled one, its own name or the model's spelling of it."""
    data = table.data_names
    is_like_first_table = set(columns.names) <= set(data) <= {*columns.names, *carried}
    if not table.named and not is_like_first_table:
        if len(data) != len(columns.names):
            raise wrong_width(columns.names, len(data))
        if not set(columns.names).isdisjoint(data):
            # Made-up names mean nothing: this x1 is the second column, whichever the model calls x1.
            return dict(zip(data, columns.names, strict=True))
    present = {folded(name) for name in table.columns}
    respelled = {table.find(name): name for name in columns.names if folded(name) in present}
    return {name: name for name in data} | respelled


def modelled_arrays(matched: Table, columns: RecordColumns) -> ColumnArrays:
    """The modelled columns of a table that has been matched to them."""
    return [matched.columns[name] for name in columns.names]


def other_columns(matched: Table, columns: RecordColumns) -> dict[str, Column]:
    """The rest of its columns."""
    return {name: cells for name, cells in matched.columns.items() if name not in columns.names}
