"""Long tables, which have a row for each draw and element: xarray's data frames, and tidy tables."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from posterior_skills.aliases import Integers
from posterior_skills.errors import InputError, Notice, listing
from posterior_skills.io.samplers.contents import group_numbers
from posterior_skills.io.samplers.identification import Columns
from posterior_skills.io.samplers.roles import Role, plain_name
from posterior_skills.io.samplers.row_order import label_columns, step_column
from posterior_skills.io.tables.table import Column, Table, require_size, require_unique

# What pandas, tidyr, tidybayes, ggmcmc and broom call the columns of a tidy table.
_NAME_COLUMNS = ("variable", ".variable", "parameter", "param", "name", "key", "term")
_VALUE_COLUMNS = ("value", ".value")
_HINT = "Give a row for each draw and a column for each parameter, and each run its own chain numbers."


def widened(table: Table, columns: Columns) -> Table | None:
    """A long table with a row for each draw and a column for each element. None if it is not long."""
    tidy = _tidy_names(table, columns)
    labels = label_columns(columns.roles)
    # Steps may be counted afresh after the warm-up.
    phase = [columns.roles[Role.WARMUP]] if Role.WARMUP in columns.roles else []
    step = columns.roles.get(Role.STEP) if tidy else step_column(table, columns)
    if tidy is None and (step is None or (np.diff(table.columns[step]) > 0).all()):
        return None
    steps = table.columns[step] if step else _occurrences(table, [*labels, str(tidy)])
    draw = group_numbers([*(table.columns[name] for name in labels + phase), steps], len(table))
    if draw.max() + 1 == len(table) and tidy is None:
        return None
    others = [name for name in table.columns if name not in (*labels, step)]
    keys = _distinguishing_columns(table, others, draw, tidy)
    if not labels and not tidy and not (keys and _are_elements(table, keys, columns.parameters, draw)):
        return None  # The step repeats for each chain or walker.
    if keys is None and tidy is None and Role.STEP not in columns.roles:
        return None  # The counter numbers something other than the draws.
    if keys is None:
        pairs = listing([name for name in (*labels, step) if name])
        message = f"Rows repeat the same {pairs}, and no other column tells those rows apart."
        raise InputError("repeated_draws", message, _HINT)
    if keys and _has_values(columns) and table.columns[keys[0]].dtype.kind != "f":
        tidy = keys[0]
    values = [name for name in others if name not in (*keys, *columns.row_labels)]
    return _unpacked(table, [name for name in (*labels, step) if name], values, keys, draw, tidy)


def _has_values(columns: Columns) -> bool:
    return any(plain_name(name) in _VALUE_COLUMNS for name in columns.parameters)


def _tidy_names(table: Table, columns: Columns) -> str | None:
    """The column that says which parameter each row's value belongs to."""
    if not _has_values(columns):
        return None
    for name, column in table.columns.items():
        if plain_name(name) in _NAME_COLUMNS and column.dtype.kind != "f":
            return name if 2 * len(np.unique(column)) <= len(column) else None
    return None


def _occurrences(table: Table, names: list[str]) -> Integers:
    """Steps for a tidy table that has none: the first value of every parameter is the first draw."""
    groups = group_numbers((table.columns[name] for name in names), len(table))
    sizes = np.bincount(groups)
    if np.ptp(sizes):
        message = f"The table has no column of draws, and its {names[-1]!r} have unequal numbers of values."
        raise InputError("repeated_draws", message, _HINT)
    occurrences = np.empty(len(table), dtype=np.int64)
    occurrences[np.argsort(groups, kind="stable")] = np.arange(len(table)) % sizes[0]
    return occurrences


def _distinguishing_columns(
    table: Table, names: Sequence[str], draw: Integers, tidy: str | None
) -> list[str] | None:
    """The first of these columns that tell apart the rows of each draw, as coordinates do, or None."""
    keys = [tidy] if tidy else []
    cells = group_numbers([draw, *(table.columns[name] for name in keys)], len(table))
    most = np.bincount(draw).max()
    for name in names:
        if cells.max() + 1 == len(table):
            break
        codes = group_numbers([table.columns[name]], len(table))
        if codes.max() >= most or not _is_same_in_each_draw(codes, draw):
            continue
        finer = group_numbers([cells, codes], len(table))
        if finer.max() > cells.max():
            keys, cells = [*keys, name], finer
    return keys if cells.max() + 1 == len(table) else None


def _is_same_in_each_draw(codes: Integers, draw: Integers) -> bool:
    """Whether each value occurs equally often in every draw that has it. A discrete parameter's do not."""
    pairs, repeats = np.unique(draw * (codes.max() + 1) + codes, return_counts=True)
    values = pairs % (codes.max() + 1)
    return bool(group_numbers([values, repeats], len(pairs)).max() == codes.max())


def _are_elements(table: Table, keys: list[str], parameters: list[str], draw: Integers) -> bool:
    """In a table without chains, whether the rows of one step are a vector's elements rather than chains."""
    varies = [not _is_determined(table.columns[name], draw) for name in parameters if name not in keys]
    moves = [np.ptp(table.columns[name]) > 0 for name in parameters if name not in keys]
    has_scalars = any(
        is_moving and not is_varying for is_moving, is_varying in zip(moves, varies, strict=True)
    )
    if has_scalars or len(keys) > 1 or "_dim_" in keys[0] or plain_name(keys[0]) in _NAME_COLUMNS:
        return True
    if table.columns[keys[0]].dtype.kind != "f":
        message = (
            f"Each step has a row for each {keys[0]!r}, which may be chains or the elements of a vector."
        )
        hint = f"For chains, give the column roles '{keys[0]}=chain'. For elements, add a column named chain."
        raise InputError("repeated_draws", message, hint)
    return False


def _is_determined(column: Column, groups: Integers) -> bool:
    """Whether a column has one value in each group."""
    last = np.empty(groups.max() + 1, dtype=column.dtype)
    last[groups] = column
    return np.array_equal(last[groups], column, equal_nan=column.dtype.kind == "f")


def _unpacked(
    table: Table, draw_names: list[str], names: list[str], keys: list[str], draw: Integers, tidy: str | None
) -> Table:
    first_rows = np.unique(draw, return_index=True)[1]
    pairs = [(name, table.columns[name][first_rows]) for name in draw_names]
    for name in names:
        column = table.columns[name]
        is_tidy_value = tidy is not None and plain_name(name) in _VALUE_COLUMNS
        # Text is no parameter. It stays so that numbers with text around them are still reported.
        if column.dtype.kind != "f" or (not is_tidy_value and _is_determined(column, draw)):
            pairs.append((name, column[first_rows]))
        else:
            own_keys = keys if is_tidy_value else _own_keys(table, column, keys, draw)
            pairs += _elements(table, None if is_tidy_value else name, column, own_keys, draw)
    require_unique((name for name, _ in pairs), "Once it is unpacked, the table")
    message = (
        f"The table has a row for each draw and {listing(keys)}, and was read as {len(first_rows)} draws."
    )
    notice = Notice("long_table", message, "If those rows are separate draws, give them chains of their own.")
    index_names = tuple(name for name in table.index_names if name in draw_names)
    return replace(table, columns=dict(pairs), index_names=index_names, notices=(*table.notices, notice))


def _own_keys(table: Table, column: Column, keys: list[str], draw: Integers) -> list[str]:
    """xarray repeats each variable along the dimensions of the others."""
    own = keys
    for key in keys:
        rest = [name for name in own if name != key]
        if _is_determined(column, group_numbers([draw, *(table.columns[name] for name in rest)], len(table))):
            own = rest
    return own


def _elements(
    table: Table, name: str | None, column: Column, keys: list[str], draw: Integers
) -> Iterator[tuple[str, Column]]:
    """A column for each combination of the keys. Without a `name`, the first key gives it."""
    element = group_numbers((table.columns[key] for key in keys), len(table))
    if name is not None and _is_determined(column, element):
        return  # It is one more coordinate, and no draw.
    require_size(int(draw.max()) + 1, int(element.max()) + 1, "The unpacked table")
    matrix = np.full((element.max() + 1, draw.max() + 1), np.nan)
    matrix[element, draw] = column
    for row in np.sort(np.unique(element, return_index=True)[1]):
        labels = [_label(table.columns[key][row]) for key in keys]
        stem, *indices = labels if name is None else (name, *labels)
        index = ", ".join(filter(None, indices))
        yield f"{stem}[{index}]" if index else stem, matrix[element[row]]


def _label(value: object) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else str(float(value)).removesuffix(".0")
    return str(value)
