"""Parameters of any shape as numeric leaves by path, and what differs between two sets of them."""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.arrays import require_finite, to_floats
from posterior_skills.errors import InputError
from posterior_skills.stats.training import SMALLEST_MOVE, moved

Leaves: TypeAlias = dict[tuple[str | int, ...], Floats]

MOST_LEAVES = 200_000
_QUOTED_NUMBER = re.compile(r"\s*[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)\s*", re.IGNORECASE)
_COUNTER = re.compile(
    r"t|(.*[^a-z])?(steps?|iters?|iterations?|epochs?|episodes?|updates?|counts?|counter|seed|version)"
    r"(_(done|taken|number|num|index|idx))?|.*num_batches_tracked"
)
_CLOCK = re.compile(r"(.*_)?(timestamp|elapsed|wall_?time)(_.*)?")


def is_number(value: Any) -> bool:
    """Whether a JSON value is a number. True is not."""
    return type(value) in (int, float)


def is_quoted_number(value: Any) -> bool:
    """Whether a JSON value is a number written as a string."""
    return isinstance(value, str) and _QUOTED_NUMBER.fullmatch(value) is not None


def flatten(value: Any, field: str, load: Callable[[JsonObject], Floats] | None = None) -> Leaves:
    """The numbers in a JSON value, as an array for each path. Names and switches among them are left out.

    `load` reads an array that is stored as ``{"file": ...}``.

    >>> flatten({"w": [[1, 2]], "head": {"b": 3, "activation": "relu"}}, "params")
    {('w',): array([[1., 2.]]), ('head', 'b'): array(3.)}
    """

    visited = itertools.count()

    def walk(node: Any, path: tuple[str | int, ...]) -> Iterator[tuple[tuple[str | int, ...], Floats]]:
        if next(visited) > MOST_LEAVES:
            message = f"{field} has over {MOST_LEAVES:,} separate entries."
            raise InputError("too_large", message, "Record its numbers in rectangular lists.")
        if (array := _numbers(node, field)) is not None:
            yield path, array
        elif load and isinstance(node, dict) and "file" in node and node.keys() <= {"file", "sha256"}:
            require_finite(array := load(node), field)
            yield path, array
        elif isinstance(node, dict | list):
            for key, item in node.items() if isinstance(node, dict) else enumerate(node):
                yield from walk(item, (*path, key))
        elif node is None or is_quoted_number(node) or (path and isinstance(path[-1], int) and node is True):
            where = field + "".join(f"[{key!r:.40}]" for key in path)
            found = "null" if node is None else f"{node!r:.40}"
            raise InputError("not_numeric", f"{where} is {found}, not a number.", "Record plain numbers.")

    return {path: array for path, array in walk(value, ()) if array.size}


def _numbers(node: Any, field: str) -> Floats | None:
    """A number, or rectangular lists of nothing but numbers, as an array."""
    level = [node]
    while (kinds := set(map(type, level))) == {list} and len(set(map(len, level))) == 1:
        level = [item for row in level for item in row]
    if kinds == {bool} and isinstance(node, list):  # A mask.
        return np.empty(0)
    if not kinds <= {int, float}:
        return None
    return to_floats(node, field) if int in kinds else np.array(node, dtype=np.float64)


def trainable(leaves: Leaves) -> Leaves:
    """The leaves without counters and clocks, which advance whether or not anything is learned."""

    def bookkeeping(name: str, values: Floats) -> bool:
        counts = _COUNTER.fullmatch(name) and values.size == 1 and float(values.flat[0]).is_integer()
        return bool(counts or _CLOCK.fullmatch(name))

    return {
        path: values
        for path, values in leaves.items()
        if not (path and bookkeeping(str(path[-1])[-80:].lower(), values))
    }


def matched(first: Leaves, second: Leaves) -> list[tuple[str | int, ...]]:
    """The paths at which both hold an array of the same shape."""
    return [path for path, values in first.items() if path in second and second[path].shape == values.shape]


def change(before: Leaves, after: Leaves) -> bool | None:
    """Whether training moved a parameter; None if the only new values have no counterpart before.

    >>> row, column = {("w",): np.array([[1.0, 2.0]])}, {("v",): np.array([[2.0], [1.0]])}
    >>> change(row, column), change(row, {("w",): np.ones((1, 2))}), change(row, {("v",): np.array(3.0)})
    (False, True, None)
    """
    shared = matched(before, after)
    if moved(_joined([before[path] for path in shared]), _joined([after[path] for path in shared])):
        return True
    if len(shared) == len(after):
        return False
    old, new = (_joined(list(side.values())) for side in (before, after))
    return None if (~np.isin(new, old) & (np.abs(new) >= SMALLEST_MOVE)).any() else False


def _joined(arrays: list[Floats]) -> Floats:
    return np.concatenate(arrays, axis=None) if arrays else np.empty(0)
