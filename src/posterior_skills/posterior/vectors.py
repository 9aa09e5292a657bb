"""Which axes are the elements of a vector, and the order that keeps a long one from hiding the others."""

from collections import defaultdict
from collections.abc import Sequence

from posterior_skills.posterior.names import are_unnamed, element_indices

MAX_UNSORTED = 20  # About so many parameters fit in a reply, or in a corner plot.
# Names such as mass_1 and mass_2, or sigma_8 and sigma_12, are numbered without being a vector's.
_MIN_NUMBERED, _MIN_NUMBERED_TO_SORT = 3, 10


def vector_positions(keys: Sequence[str], min_numbered: int = _MIN_NUMBERED) -> dict[str, list[int]]:
    """The positions of each vector's or matrix's elements, by its name.

    >>> vector_positions(["theta[a]", "mass_1", "theta[b]", "mass_2"])
    {'theta': [0, 2]}
    """
    if are_unnamed(keys):
        return {}
    found: dict[str, list[int]] = defaultdict(list)
    for position, key in enumerate(keys):
        if indices := element_indices(key):
            found[key.removesuffix(indices)].append(position)
    return {
        name: positions
        for name, positions in found.items()
        if len(positions) >= (min_numbered if keys[positions[0]][len(name)] == "_" else 2)
    }


def scalars_first(keys: Sequence[str]) -> list[list[int]]:
    """Positions in groups: each scalar, then each vector from the shortest. A few keep their own order.

    >>> scalars_first([*(f"z[{index}]" for index in range(30)), "b[0]", "b[1]", "mu"])[:2]
    [[32], [30, 31]]
    """
    vectors = vector_positions(keys, _MIN_NUMBERED_TO_SORT).values() if len(keys) > MAX_UNSORTED else []
    in_vectors = {position for positions in vectors for position in positions}
    scalars = [[position] for position in range(len(keys)) if position not in in_vectors]
    return [*scalars, *sorted(vectors, key=len)]


def in_reading_order(keys: Sequence[str]) -> list[int]:
    """The positions of `scalars_first`, in one list."""
    return [position for group in scalars_first(keys) for position in group]
