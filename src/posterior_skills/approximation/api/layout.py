"""How one output is laid out: its shape, the names of its entries, and where it is ragged."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from posterior_skills.aliases import Booleans, Floats, JsonObject

_INDEX = re.compile(r"[0-9]{1,9}")
_DECIMAL = re.compile(r"(?<![\d.])\d+\.\d+(?![\d.])")  # As in flux_400.5, which has no two indices.
_SEPARATORS = re.compile(r"[\[\]_,.\s]+")
_MIN_NUMBERED_AXIS = 8  # Fewer, as in mean_1, mean_2, sd_1, sd_2, are separate quantities and no array.
_ROWS_FOR_RAGGEDNESS = 2000
_MIN_TRAILING_SHARE = 0.5  # Of the gaps. The others may be missing at random.
_MIN_ASYMMETRY = 10  # Gaps at the end, over those at the start.


class EntryName(NamedTuple):
    """A column's name without case, separators and numbers, and those numbers.

    >>> EntryName.of("Image[2][0]"), EntryName.of("image_2_0") == EntryName.of("image[2,0]")
    (EntryName(stem='image', indices=(2, 0)), True)
    """

    stem: str
    indices: tuple[int, ...]

    @classmethod
    def of(cls, name: str) -> "EntryName":
        """Take a name apart."""
        if _DECIMAL.search(name):
            return cls(name.casefold(), ())
        stem = _SEPARATORS.sub("_", _INDEX.sub("", name)).strip("_").casefold()
        return cls(stem, tuple(map(int, _INDEX.findall(name))))


class OutputLayout(NamedTuple):
    """What an observation must look like.

    Attributes
    ----------
    shape
        That of one output. Its entries are stored flat, in row-major order.
    names
        The column of each entry; None if x was a plain array.
    ragged_axes
        Those along which outputs varied in length, so that a shorter observation is one with fewer trials.
    """

    shape: tuple[int, ...]
    names: tuple[str, ...] | None = None
    ragged_axes: tuple[int, ...] = ()

    @classmethod
    def of(cls, x: Floats, shape: tuple[int, ...], names: Sequence[str] | None = None) -> "OutputLayout":
        """The layout of flattened outputs (n, dx)."""
        gaps = np.isnan(x[:: 1 + len(x) // _ROWS_FOR_RAGGEDNESS])
        if names is None or len(shape) > 1:
            ragged_axes = _ragged_axes(gaps.reshape(len(gaps), *shape))
        else:
            vectors = (
                gaps[:, places].reshape(len(gaps), *shape_of([names[place] for place in places]))
                for places in places_by_stem(names).values()
            )
            ragged_axes = (0,) if any(map(_ragged_axes, vectors)) else ()
        return cls(shape, None if names is None else tuple(names), ragged_axes)

    @property
    def size(self) -> int:
        """The number of entries."""
        return math.prod(self.shape)

    @property
    def entry_names(self) -> tuple[str, ...]:
        """The names, or else those that a table would give to the entries of an array ``x``."""
        return self.names or tuple(f"x[{','.join(map(str, index))}]" for index in np.ndindex(self.shape))

    @property
    def is_one_array(self) -> bool:
        """Whether the names say no more than the positions do."""
        return self.names is None or only_number(self.names)

    def to_json(self) -> JsonObject:
        """The layout as ``model.json`` holds it."""
        return {"shape": self.shape, "ragged_axes": self.ragged_axes} | (
            {"names": self.names} if self.names else {}
        )

    @classmethod
    def from_json(cls, stored: JsonObject | None, columns: int) -> "OutputLayout":
        """The layout in a checked ``model.json``. One without any has a plain vector."""
        if stored is None:
            return cls((columns,))
        layout = cls(
            tuple(stored["shape"]), tuple(stored.get("names", ())) or None, tuple(stored["ragged_axes"])
        )
        if layout.size != columns or len(layout.names or range(columns)) != columns:
            raise ValueError(f"the layout does not have {columns} entries")
        return layout


def _ragged_axes(gaps: Booleans) -> tuple[int, ...]:
    """The axes of arrays (n, ...) along which they stop early: most gaps have only gaps after them."""
    found = []
    for axis in range(1, gaps.ndim):
        lines = np.moveaxis(gaps, axis, -1)
        begun = lines[~lines.all(axis=-1)]  # A failed simulation or an absent trial has no end.
        trailing = np.logical_and.accumulate(begun[:, ::-1], axis=1)
        # Random gaps are at the end of a short axis as often as at its start.
        leading = np.logical_and.accumulate(begun, axis=1)
        if (
            trailing.sum() > _MIN_TRAILING_SHARE * begun.sum()
            and trailing.sum() > _MIN_ASYMMETRY * leading.sum()
        ):
            found.append(axis - 1)
    return tuple(found)


def places_by_stem(names: Sequence[str]) -> dict[str, list[int]]:
    """The positions of the names that differ only in their numbers."""
    places = defaultdict(list)
    for place, name in enumerate(names):
        places[EntryName.of(name).stem].append(place)
    return dict(places)


def array_names(names: Sequence[str]) -> list[str]:
    """The names with each array's elements as one.

    >>> array_names(["flux[0]", "flux[1]", "z"])
    ['flux', 'z']
    """
    return list(dict.fromkeys(name.partition("[")[0] or name for name in names))


def only_number(names: Sequence[str]) -> bool:
    """Whether the names are the elements of one array in order, counted from 0 or 1.

    >>> only_number(["x_1", "x_2"]), only_number(["f400", "f500"]), only_number(["x_2", "x_1"])
    (True, False, False)
    """
    entries = list(map(EntryName.of, names))
    first, last = entries[0], entries[-1]
    if not first.indices or max(first.indices) > 1 or len(first.indices) != len(last.indices):
        return False
    ranges = [range(low, high + 1) for low, high in zip(first.indices, last.indices, strict=True)]
    if math.prod(map(len, ranges)) != len(entries):
        return False
    return entries == [EntryName(first.stem, indices) for indices in product(*ranges)]


def shape_of(names: Sequence[str]) -> tuple[int, ...]:
    """The shape of the array whose elements these columns are, in row-major order; else that of a vector.

    Vectors of one length are its rows if they follow each other, and its columns if they alternate.

    >>> shape_of(["t[0]", "c[0]", "t[1]", "c[1]", "t[2]", "c[2]"]), shape_of(["a", "b[0]", "b[1]"])
    ((3, 2), (3,))
    """
    keys = [(stem, *indices) for stem, indices in map(EntryName.of, names)]
    if len(set(map(len, keys))) > 1:
        return (len(names),)
    parts = [part for part in zip(*keys, strict=True) if len(set(part)) > 1]
    parts.sort(key=lambda part: sum(before != after for before, after in pairwise(part)))
    levels = [list(dict.fromkeys(part)) for part in parts]
    shape = tuple(map(len, levels))
    if len(shape) < 2 or math.prod(shape) != len(names):
        return (len(names),)
    is_array = max(shape) >= _MIN_NUMBERED_AXIS or all("[" in name for name in names)
    return shape if is_array and list(zip(*parts, strict=True)) == list(product(*levels)) else (len(names),)
