"""CosmoSIS's ``section--name`` keys."""

from collections.abc import Sequence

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
