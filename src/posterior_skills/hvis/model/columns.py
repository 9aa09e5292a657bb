"""Records as one float matrix: numbers as they are, categories as codes, and NaN for a missing value."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from posterior_skills.aliases import Floats
from posterior_skills.errors import InputError

ColumnArrays: TypeAlias = Sequence[NDArray[Any]]
"""One array for each modelled column, in order: floats with NaN for missing, or text with "" for missing."""

MAX_MAGNITUDE = 1e100
"""Larger values and infinities are clipped to this, so that their squares are finite."""
MAX_LEVELS = 255
"""The categories that one field can name. Stored statistics have a slot for each, so this cannot change."""
OTHER_CODE = 0
"""The code that all further categories share. Named ones count from 1."""
TRUTH_VALUES = {"true": 1, "false": 0}
"""In any case, these are the same as the numbers."""

_WHOLE_DECIMAL = re.compile(r"(-?\d+)\.0+")


@dataclass(frozen=True)
class RecordColumns:
    """The modelled columns.

    Attributes
    ----------
    names
        Each column's name, in order.
    levels
        The categories of each categorical column, in the order of their codes.
    """

    names: tuple[str, ...]
    levels: Mapping[str, tuple[str, ...]]

    def encode(self, arrays: ColumnArrays) -> Floats:
        """The records as a matrix of shape (n, columns)."""
        encoded = []
        for name, values in zip(self.names, arrays, strict=True):
            if name in self.levels:
                encoded.append(_category_codes(as_text(values), self.levels[name]))
            else:
                encoded.append(_as_numbers(values, name))
        return np.column_stack(encoded)

    def decode(self, records: Floats) -> ColumnArrays:
        """Undo `encode`. A category without a code of its own comes back as "(other)"."""
        arrays = []
        for name, values in zip(self.names, records.T, strict=True):
            if name in self.levels:
                spellings = np.array(["(other)", *self.levels[name], ""], dtype=object)
                values = spellings[np.nan_to_num(values, nan=len(spellings) - 1).astype(int)]
            arrays.append(values)
        return arrays

    def with_new_levels(self, arrays: ColumnArrays) -> "RecordColumns":
        """Give codes to new categories in order of arrival, while there is room. Existing codes stay."""
        by_name = dict(zip(self.names, arrays, strict=True))
        levels = {}
        for name, known in self.levels.items():
            grown, keys = list(known), set(map(category_key, known))
            for cell in dict.fromkeys(as_text(by_name[name]).tolist()):
                if len(grown) >= MAX_LEVELS:
                    break
                if cell and (key := category_key(cell)) not in keys:
                    grown.append(cell)
                    keys.add(key)
            levels[name] = tuple(grown)
        return RecordColumns(self.names, levels)


def infer_columns(
    names: Sequence[str], arrays: ColumnArrays, categorical: Collection[str] = ()
) -> RecordColumns:
    """Columns that hold text, or are named in `categorical`, get their commonest categories as levels."""
    levels = {}
    for name, values in zip(names, arrays, strict=True):
        if name in categorical or values.dtype.kind != "f":
            levels[name] = tuple(sorted(_commonest_categories(as_text(values))))
    return RecordColumns(tuple(names), levels)


def _commonest_categories(cells: NDArray[Any]) -> list[str]:
    """Each in its commonest spelling."""
    spellings: dict[str, str] = {}
    counts = Counter[str]()
    for cell, count in Counter(cells.tolist()).most_common():
        if cell:
            counts[spellings.setdefault(category_key(cell), cell)] += count
    # Were ties left in order of appearance, the early rows would get the codes, and look like another source.
    return sorted(counts, key=lambda level: (-counts[level], level))[:MAX_LEVELS]


def category_key(cell: str) -> str:
    """What all the spellings of one category share. Case matters, except in a truth value.

    >>> [category_key(cell) for cell in ("TRUE", "true", "1.0", "1.10", "Red")]
    ['1', '1', '1', '1.10', 'Red']
    >>> category_key("cafe\\N{COMBINING ACUTE ACCENT}") == category_key("café")
    True
    """
    cell = unicodedata.normalize("NFKC", cell)
    if whole := _WHOLE_DECIMAL.fullmatch(cell):
        return whole[1]
    return str(TRUTH_VALUES.get(cell.lower(), cell))


def as_text(values: NDArray[Any]) -> NDArray[Any]:
    """Spell each value as a category, so that 3, 3.0 and "3" are the same one.

    >>> as_text(np.array([3.0, 0.5, np.nan])).tolist()
    ['3', '0.5', '']
    """
    if values.dtype.kind in "UT":
        return values
    # Objects stay so, since one long cell would widen every cell of a fixed-width array.
    return np.array(list(map(_spelling, values.tolist())), dtype=object if values.dtype == object else str)


def _spelling(value: Any) -> str:
    if not isinstance(value, float):
        return str(value)
    if math.isnan(value):
        return ""
    return str(int(value)) if value.is_integer() else str(value)


def _as_numbers(values: NDArray[Any], name: str) -> Floats:
    if values.dtype.kind != "f":
        try:
            values = np.array([np.nan if cell == "" else cell for cell in values.tolist()], dtype=float)
        except (TypeError, ValueError) as error:
            hint = "Correct the value, or leave it empty if it is not known."
            raise InputError("not_numeric", f"Column {name!r} is numeric, but: {error}.", hint) from None
    return np.asarray(np.clip(values, -MAX_MAGNITUDE, MAX_MAGNITUDE))


def _category_codes(cells: NDArray[Any], levels: tuple[str, ...]) -> Floats:
    """A level's own spelling comes first: a model from outside may tell two spellings apart."""
    numbered, texts = list(enumerate(levels, start=1)), cells.tolist()
    by_key = {category_key(level): float(code) for code, level in reversed(numbered)}
    codes = {"": np.nan} | {level: float(code) for code, level in numbered}
    codes |= {cell: by_key.get(category_key(cell), OTHER_CODE) for cell in set(texts) - codes.keys()}
    return np.array([codes[cell] for cell in texts], dtype=float)
