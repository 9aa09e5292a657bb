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
from posterior_skills.io.samplers.roles import NESTED_ROLES, WEIGHT_ROLES, Role
from posterior_skills.io.samplers.runs import REORDERED
from posterior_skills.io.tables.table import Table
from posterior_skills.posterior.trust import doubtful, worst
from posterior_skills.stats.weights import are_whole

_MAX_CHAINS = 16  # More series than this, one after another, are taken for the walkers of an ensemble.
_MIN_STRETCH = 5  # Shuffled steps rise for two rows at a time, on average.
_PARAMETERS_TO_COMPARE = 8
_MAX_MOVE_RATIO = 0.9  # Independent draws give 1, and an autocorrelation of 0.2 gives this.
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
    for name in sorted(telling, key=lambda name: -len(np.unique(table.columns[name]))):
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
        table, columns, step = _with_series(table, columns, step)
        if step is None:
            return table, columns
        steps = table.numbers(step)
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
    is_nested = bool(columns.roles.keys() & NESTED_ROLES)
    return is_nested or (distinct_steps < MIN_ROWS_TO_JUDGE and not all(map(are_whole, weights)))


def _with_series(table: Table, columns: Columns, counter: str) -> tuple[Table, Columns, str | None]:
    """Label the chains or walkers for which a counter repeats, and give the column of steps, if any."""
    values = table.numbers(counter)
    other, series = _unnamed_labels(table, columns, values), _series(values)
    if other is not None:
        labels = group_numbers([table.columns[other]], len(table))
        series = _Series(series.role if series else _role_by_count(labels.max() + 1), labels)
    if series is None:
        message = f"Column {counter!r} repeats in no order, so the chain or walker of each row is not known."
        hint = "Add a column named chain or walker, or diagnostics are too hopeful."
        doubt = worst([columns.doubt, doubtful("no_walkers", message, hint)])
        return table, columns._replace(doubt=doubt), counter
    step: str | None = counter
    if Role.STEP not in columns.roles and _counts_the_chains(table, columns, values, series.labels):
        labels = group_numbers([values], len(table))
        series, step = _Series(_role_by_count(labels.max() + 1), labels), other
        message = f"Column {counter!r} was taken to number {labels.max() + 1} {series.role}s."
    else:
        source = f"{other!r} labels them" if other else "the order of the rows tells them apart"
        message = f"Column {counter!r} repeats for {series.labels.max() + 1} {series.role}s, and {source}."
    columns = columns._replace(
        roles=columns.roles | {series.role: _LABELS},
        parameters=[name for name in columns.parameters if name != other],
        notices=(*columns.notices, Notice("column_role", message, ROLES_HINT.format(f"{counter}=ignore"))),
    )
    return replace(table, columns=table.columns | {_LABELS: series.labels.astype(np.float64)}), columns, step


def _counts_the_chains(table: Table, columns: Columns, counter: Floats, labels: Integers) -> bool:
    """Whether a counter numbers the walkers and not their steps. Draws move least along their own chain."""
    as_steps, as_chains = np.lexsort((counter, labels)), np.lexsort((labels, counter))
    ratios = []
    for name in columns.parameters[:_PARAMETERS_TO_COMPARE]:
        values = table.numbers(name)
        along, across = (np.nansum(np.abs(np.diff(values[order]))) for order in (as_steps, as_chains))
        if 0 < along < np.inf and not are_whole(values):
            ratios.append(across / along)
    return bool(ratios) and bool(np.median(ratios) < _MAX_MOVE_RATIO)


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
