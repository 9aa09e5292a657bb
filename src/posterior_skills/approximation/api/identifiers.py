"""Columns of a table that identify or count its rows, and so are no outputs of a simulator."""

import re
from collections.abc import Sequence

import numpy as np

from posterior_skills.approximation.api.layout import places_by_stem
from posterior_skills.io.samplers.counters import counts
from posterior_skills.io.tables import Table
from posterior_skills.stats.weights import are_whole

_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|[\W_]+")
_ROW_KINDS = (
    "run|sim|simulation|row|rep|replicate|replication|batch|job|task|worker|obs|observation|object|obj"
)
# A spectral index or a count of seeds is an output, so `index` and `seed` count only in these places.
_IDENTIFYING_NAME = re.compile(
    rf"(.* )?(id|uid|uuid|seed|random state)( \d+)?|id .*|i?n?de?x|level \d|(rng|random)( .*)?"
    rf"|({_ROW_KINDS}|source|target|sample)( ?(id|idx|index|no|nr|num|number))|{_ROW_KINDS}"
)


def has_identifying_name(name: str) -> bool:
    """Whether a name is one that identifiers, row numbers and seeds are given.

    >>> [has_identifying_name(name) for name in ("sourceID", "rng_seed", "Run", "spectral_index", "fluid")]
    [True, True, True, False, False]
    """
    return "[" not in name and bool(_IDENTIFYING_NAME.fullmatch(_WORD_START.sub(" ", name).strip().lower()))


def declared_identifiers(table: Table, names: Sequence[str]) -> list[str]:
    """Those of these columns that are an index, or have an identifier's name and no fractions."""
    first, found = next(iter(table.columns), None), []
    for name in names:
        is_blank, column = name.startswith("Unnamed: "), table.columns[name]
        is_index = name in table.index_names or (is_blank and name == first)
        is_named_so = is_blank or has_identifying_name(name)
        if is_index or (is_named_so and (column.dtype.kind != "f" or are_whole(column))):
            found.append(name)
    return found


def counters(table: Table, names: Sequence[str]) -> list[str]:
    """Those of these columns that run through whole numbers, whatever their names.

    The element of a vector is never one, unless the table has no names and it comes first.
    """
    if table.named:
        alone = [names[places[0]] for places in places_by_stem(names).values() if len(places) == 1]
    else:
        alone = list(names[:1])
    columns = {name: table.columns[name] for name in alone}
    return [name for name, column in columns.items() if column.dtype == np.float64 and counts(column)]
