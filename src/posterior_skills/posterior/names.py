"""Parameter keys, their short names, and finding the ones that a caller means."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from posterior_skills.errors import InputError, MissingNameError, listing


def split_key(key: str, delimiter: str) -> tuple[str, str]:
    """The section and the name.

    >>> split_key("sfh--tau", "--"), split_key("tau", "--")
    (('sfh', 'tau'), ('', 'tau'))
    """
    section, _, name = key.partition(delimiter) if delimiter else ("", "", key)
    return (section, name) if name else ("", key)


def short_names(keys: Sequence[str], delimiter: str) -> list[str]:
    """Each key without its section, unless that would make two the same.

    >>> short_names(["a--tau", "b--tau", "a--age"], "--")
    ['a--tau', 'b--tau', 'age']
    """
    names = [split_key(key, delimiter)[1] for key in keys]
    taken = Counter(names) + Counter(key for key, name in zip(keys, names, strict=True) if key != name)
    return [name if taken[name] == 1 else key for key, name in zip(keys, names, strict=True)]


def find(wanted: Iterable[str], keys: Sequence[str], delimiter: str) -> list[int]:
    """The positions of parameters named by key or short name, in any letter case if that is not ambiguous."""
    spellings: list[dict[str, list[int]]] = [{}, {}, {}, {}]
    for index, key in enumerate(keys):
        name = split_key(key, delimiter)[1]
        for table, spelling in zip(spellings, (key, name, key.casefold(), name.casefold()), strict=True):
            table.setdefault(spelling, []).append(index)
    positions = []
    for name in wanted:
        tries = zip(spellings, (name, name, name.casefold(), name.casefold()), strict=True)
        found = next((table[spelling] for table, spelling in tries if spelling in table), None)
        if found is None:
            import difflib

            near = difflib.get_close_matches(name, [*spellings[1], *keys], cutoff=0.5)
            message = f"There is no parameter {name!r} among {listing(keys, most=12)}."
            raise MissingNameError(
                "missing_parameter", message, f"Use one of those{f', such as {near[0]!r}' if near else ''}."
            )
        if len(found) > 1:
            message = f"{name!r} could be {listing(keys[index] for index in found)}."
            raise InputError("ambiguous_parameter", message, "Give the whole key.")
        positions.append(found[0])
    return positions


def safe_names(names: Iterable[str], unsafe: str = r"[^\w.+-]", longest: int = 50) -> list[str]:
    """Names fit for files or FITS columns, which stay distinct even where letter case is ignored.

    >>> safe_names(["../a", "b", "B"])
    ['.._a', 'b', 'B_2']
    """
    taken: dict[str, str] = {}
    for name in names:
        stem = candidate = re.sub(unsafe, "_", name)[:longest]
        number = 1
        while candidate.casefold() in taken:
            candidate = f"{stem}_{(number := number + 1)}"
        taken[candidate.casefold()] = candidate
    return list(taken.values())
