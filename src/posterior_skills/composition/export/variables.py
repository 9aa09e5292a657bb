"""Axes gathered into ArviZ's variables: ``theta[Choate]``, ``theta[Deerfield]`` are one, with coordinates."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product
from typing import NamedTuple

from posterior_skills.composition.export.plan import distinct_names
from posterior_skills.presentation.labels import one_line

_ELEMENT = re.compile(r"([^\[\]]+)\[(.+)\]")
_RESERVED = ("chain", "draw")


class ExportedVariable(NamedTuple):
    """A scalar or an array: the coordinates of each further dimension, and its axes in row-major order."""

    name: str
    coordinates: dict[str, list[str]]
    columns: list[int]

    def element_names(self) -> list[str]:
        """As ArviZ's summary and our reader name its axes."""
        labels = product(*self.coordinates.values())
        return [f"{self.name}[{', '.join(parts)}]" if parts else self.name for parts in labels]


class _Array(NamedTuple):
    name: str
    levels: list[list[str]]
    columns: list[int]


def gathered_variables(names: Sequence[str]) -> list[ExportedVariable]:
    """The variables, in the order of their first axes.

    >>> [each[1:] for each in gathered_variables(["Z[1,1]", "Z[2,1]", "Z[1,2]", "Z[2,2]", "mu"])]
    [({'Z_dim_0': ['1', '2'], 'Z_dim_1': ['1', '2']}, [0, 2, 1, 3]), ({}, [4])]
    """
    arrays = sorted(_arrays(names), key=lambda array: min(array.columns))
    spelt = _numbered_if_repeated([_allowed_name(array.name) for array in arrays])
    variables, taken = [], {*spelt, *_RESERVED}
    for name, array in zip(spelt, arrays, strict=True):
        dimensions = [f"{name}_dim_{number}" for number in range(len(array.levels))]
        if not taken.isdisjoint(dimensions):
            dimensions = distinct_names(dimensions, str, taken)
        taken.update(dimensions)
        variables.append(
            ExportedVariable(name, dict(zip(dimensions, array.levels, strict=True)), array.columns)
        )
    return variables


def _allowed_name(name: str) -> str:
    """In netCDF a name has no slash, starts with a letter, digit or underscore, and ends in no blank."""
    spelt = one_line(name).strip().replace("/", "_")
    return spelt if re.match(r"\w", spelt) else f"_{spelt}"


def _numbered_if_repeated(names: list[str]) -> list[str]:
    """A scalar and a vector may have the same name, and two names the same spelling."""
    taken, chosen = {*names, *_RESERVED}, dict[str, None]()
    for name in names:
        if name in chosen or name in _RESERVED:
            (name,) = distinct_names([name], str, taken)
            taken.add(name)
        chosen[name] = None
    return list(chosen)


def _arrays(names: Sequence[str]) -> Iterator[_Array]:
    elements: dict[str, dict[str, int]] = defaultdict(dict)
    for column, name in enumerate(names):
        if name.isprintable() and (element := _ELEMENT.fullmatch(name)):
            elements[element[1]][element[2]] = column
        else:
            yield _Array(name, [], [column])
    for name, column_of in elements.items():
        # What does not fill a rectangle, such as one triangle of a matrix, lies along a single dimension.
        yield _rectangle(name, column_of) or _Array(name, [list(column_of)], list(column_of.values()))


def _rectangle(name: str, column_of: dict[str, int]) -> _Array | None:
    cells = {tuple(part.strip() for part in label.split(",")): column for label, column in column_of.items()}
    if len(cells) < len(column_of) or len({len(cell) for cell in cells}) > 1:
        return None
    levels = [list(dict.fromkeys(parts)) for parts in zip(*cells, strict=True)]
    if math.prod(map(len, levels)) != len(cells):
        return None
    return _Array(name, levels, [cells[cell] for cell in product(*levels)])
