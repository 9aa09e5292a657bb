"""Names of parameters where only some characters may stand."""

import re
from collections.abc import Iterable


def safe_names(names: Iterable[str], unsafe: str = r"[^\w.+-]", max_length: int = 50) -> list[str]:
    """Names fit for files or FITS columns, which stay distinct even where letter case is ignored.

    >>> safe_names(["../a", "b", "B"])
    ['.._a', 'b', 'B_2']
    """
    taken: dict[str, str] = {}
    for name in names:
        stem = candidate = re.sub(unsafe, "_", name)[:max_length]
        number = 1
        while candidate.casefold() in taken:
            number += 1
            candidate = f"{stem}_{number}"
        taken[candidate.casefold()] = candidate
    return list(taken.values())
