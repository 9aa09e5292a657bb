"""CosmoSIS's ``section--name`` keys, and the tuples by which ArviZ names a data frame's columns."""

import ast
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from posterior_skills.io.tables.table import Table


def with_cosmosis_names(table: Table) -> Table:
    """The table with its ``section--name`` columns in lower case."""
    return table.renamed(dict(zip(table.columns, cosmosis_names(list(table.columns)), strict=True)))


def cosmosis_names(columns: Sequence[str]) -> list[str]:
    """Parameters in lower case. CosmoSIS writes derived ones in upper case, which may repeat a sampled one.

    >>> cosmosis_names(["a--x", "A--X", "A--Y", "post"])
    ['a--x', 'a--x_derived', 'a--y', 'post']
    """
    names, taken = list[str](), set[str]()
    for name in columns:
        name = name.lower() if "--" in name else name
        while "--" in name and name in taken:
            name += "_derived"
        names.append(name)
        taken.add(name)
    return names


def flattened_name(key: Any) -> Any:
    """The name of a column of `InferenceData.to_dataframe`; None if it is not of the posterior.

    >>> flattened_name(("posterior", "theta[0]", "Choate")), flattened_name(("prior", "mu"))
    ('theta[Choate]', None)
    """
    if not isinstance(key, tuple):
        return key
    if key == ("sample_stats", "diverging"):
        return "diverging"
    if key[0] == "posterior":
        key = key[1:]
    elif "[" not in str(key[0]):
        return None
    name, *coordinates = map(str, key)
    return f"{name.partition('[')[0]}[{', '.join(coordinates)}]" if coordinates else name


def with_arviz_names(table: Table) -> Table:
    """A file's table with only the posterior's columns, if `InferenceData.to_dataframe` made it."""
    is_flattened = table.columns.keys() >= {"chain", "draw"}
    if not is_flattened or not any(name.startswith("('") for name in table.columns):
        return table
    names = {name: flattened_name(_as_tuple(name)) for name in table.columns}
    return replace(table, columns={names[name]: table.columns[name] for name in names if names[name]})


def _as_tuple(name: str) -> Any:
    """The tuple that a header cell spells, or else the cell."""
    try:
        return ast.literal_eval(name) if name.startswith("('") else name
    except (ValueError, SyntaxError):
        return name
