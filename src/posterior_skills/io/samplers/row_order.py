"""The order of a table's rows, and the chains that they belong to, as its step column declares them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Floats, Integers
from posterior_skills.errors import Notice
from posterior_skills.io.samplers.contents import MIN_ROWS_TO_JUDGE, group_numbers
from posterior_skills.io.samplers.counters import counts
from posterior_skills.io.samplers.identification import Columns
from posterior_skills.io.samplers.options import ROLES_HINT
from posterior_skills.io.samplers.roles import WEIGHT_ROLES, Role
from posterior_skills.io.samplers.runs import REORDERED
from posterior_skills.io.tables.table import Table
from posterior_skills.posterior.trust import doubtful
from posterior_skills.stats.weights import are_whole

_MAX_CHAINS = 16  # More series than this, one after another, are taken for the walkers of an ensemble.
_MIN_STRETCH = 5  # Shuffled steps rise for two rows at a time, on average.
_LABELS = "the chains that the steps show"  # The name of the column that is added.


class _Series(NamedTuple):
    """Whether rows are of chains or walkers, and the number of the one that each belongs to."""

    role: Role
    labels: Integers


def label_columns(roles: Mapping[Role, str]) -> list[str]:
    """The columns that together say which chain a row is of. Each ensemble numbers its own walkers."""
    return [roles[role] for role in (Role.CHAIN, Role.WALKER) if role in roles]


def step_column(table: Table, columns: Columns) -> str | None:
    """The column that declares the order of the rows, if any does."""
    if Role.STEP in columns.roles:
        return columns.roles[Role.STEP]
    numeric = [name for name in columns.row_labels if table.columns[name].dtype.kind == "f"]
    counters = [name for name in numeric if counts(table.columns[name])]
    # A number that the rows were given on saving always rises, and says less than any other counter.
    telling = [name for name in counters if not _rises(table.columns[name])]
    labels = [table.columns[name] for name in label_columns(columns.roles)]
    for name in telling:
        repeats = np.bincount(group_numbers([*labels, table.columns[name]], len(table)))
        # The numbers of rows that were resampled repeat here and there, and are no steps.
        if repeats.max() == 1 or np.median(repeats) > 1 or np.diff(table.columns[name]).min() < 0:
            return name
    return None


def _rises(steps: Floats) -> bool:
    return bool((np.diff(steps) > 0).all())


def in_step_order(table: Table, columns: Columns) -> tuple[Table, Columns]:
    """The table with each chain's rows in order, and with a column of chains if only the steps show them."""
    step = step_column(table, columns)
    if step is None or _rises(steps := table.numbers(step)):
        return table, columns
    if not label_columns(columns.roles) and (distinct := len(np.unique(steps))) < len(steps):
        if _are_generations(table, columns, distinct):
            return table, columns
        table, columns = _with_series(table, columns, step)
    chain = group_numbers((table.columns[name] for name in label_columns(columns.roles)), len(table))
    order = np.lexsort((steps, chain))
    is_repeated = (np.diff(steps[order]) == 0) & (np.diff(chain[order]) == 0)
    if is_repeated.any() and label_columns(columns.roles):
        return table, columns  # The counter numbers something other than the draws.
    if np.array_equal(order, np.argsort(chain, kind="stable")):
        return table, columns
    message = f"The rows were not in the order of {step!r}, and were put back in it."
    notice = Notice(REORDERED, message, ROLES_HINT.format(f"{step}=ignore"))
    return table.rows(order), columns._replace(notices=(*columns.notices, notice))


def _are_generations(table: Table, columns: Columns, distinct_steps: int) -> bool:
    """Population samplers number their few sets of weighted draws, which are not the steps of chains."""
    weights = [table.numbers(columns.roles[role]) for role in WEIGHT_ROLES if role in columns.roles]
    is_nested = bool(columns.roles.keys() & {Role.LIVE_POINTS, Role.NESTED_LEVEL})
    return is_nested or (distinct_steps < MIN_ROWS_TO_JUDGE and not all(map(are_whole, weights)))


def _with_series(table: Table, columns: Columns, step: str) -> tuple[Table, Columns]:
    """Label the chains or walkers for which a step repeats."""
    steps = table.numbers(step)
    name = _unnamed_labels(table, columns, steps)
    series = _series(steps)
    if name is None and series is None:
        message = f"Column {step!r} repeats in no order, so the chain or walker of each row is not known."
        hint = "Add a column named chain or walker, or diagnostics are too hopeful."
        return table, columns._replace(doubt=doubtful("no_walkers", message, hint))
    labels = series.labels if series and not name else group_numbers([table.columns[str(name)]], len(table))
    role = series.role if series else _role_by_count(labels.max() + 1)
    source = f"{name!r} labels them" if name else "the order of the rows tells them apart"
    message = f"Column {step!r} repeats for {labels.max() + 1} {role}s, and {source}."
    notice = Notice("column_role", message, ROLES_HINT.format(f"{step}=ignore"))
    return replace(table, columns=table.columns | {_LABELS: labels.astype(np.float64)}), columns._replace(
        roles=columns.roles | {role: _LABELS},
        parameters=[parameter for parameter in columns.parameters if parameter != name],
        notices=(*columns.notices, notice),
    )


def _unnamed_labels(table: Table, columns: Columns, steps: Floats) -> str | None:
    """A column, such as ``run``, that has one value for each repeat of a step."""
    repeats = np.unique(steps, return_counts=True)[1].max()
    for name in (*columns.row_labels, *columns.parameters):
        column = table.columns[name]
        if column.dtype.kind == "f" and not are_whole(column[:MIN_ROWS_TO_JUDGE]):
            continue
        if (
            len(np.unique(column)) == repeats
            and group_numbers([steps, column], len(table)).max() == len(table) - 1
        ):
            return name
    return None


def _series(steps: Floats) -> _Series | None:
    """Walkers if the rows come a step at a time, chains if the count starts again, and otherwise None."""
    changes = np.diff(steps)
    if (changes >= 0).all():
        return _Series(Role.WALKER, np.arange(len(steps)) - np.searchsorted(steps, steps))
    labels = np.concatenate([[0], np.cumsum(changes <= 0)])
    if len(steps) < _MIN_STRETCH * (labels[-1] + 1):
        return None
    return _Series(_role_by_count(labels[-1] + 1), labels)


def _role_by_count(count: int) -> Role:
    return Role.WALKER if count > _MAX_CHAINS else Role.CHAIN
