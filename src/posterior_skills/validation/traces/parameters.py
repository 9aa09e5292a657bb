"""Parameters of any nesting as arrays by path (the leaves of a tree), and whether two sets of them differ."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np

from posterior_skills.aliases import Floats, JsonObject
from posterior_skills.arrays import require_finite, to_floats
from posterior_skills.errors import InputError
from posterior_skills.stats.training import SMALLEST_MOVE, moved

LeafPath: TypeAlias = tuple[str | int, ...]
Leaves: TypeAlias = dict[LeafPath, Floats]

MAX_ENTRIES = 200_000  # Each entry outside a rectangular list costs a Python call.
_MAX_NAME_LENGTH = 80  # Only the end of a name is matched, so that a huge one cannot slow the patterns.
_QUOTED_NUMBER = re.compile(r"\s*[-+]?((\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|nan|inf|infinity)\s*", re.IGNORECASE)
_COUNTER_NAME = re.compile(
    r"t|(.*[^a-z])?(steps?|iters?|iterations?|epochs?|episodes?|updates?|counts?|counter|seed|version)"
    r"(_(done|taken|number|num|index|idx))?|.*num_batches_tracked"
)
_CLOCK_NAME = re.compile(r"(.*_)?(timestamp|elapsed|wall_?time)(_.*)?")


def is_number(value: Any) -> bool:
    """Whether a JSON value is a number. True is not."""
    return type(value) in (int, float)


def is_quoted_number(value: Any) -> bool:
    """Whether a JSON value is a number written as a string."""
    return isinstance(value, str) and _QUOTED_NUMBER.fullmatch(value) is not None


def flatten(value: Any, field: str, load: Callable[[JsonObject], Floats] | None = None) -> Leaves:
    """The numbers in a JSON value, as an array for each path. Text and booleans among them are left out.

    Errors call the value `field`. `load` reads an array that is stored as ``{"file": ...}``.

    >>> flatten({"w": [[1, 2]], "head": {"b": 3, "activation": "relu"}}, "params")
    {('w',): array([[1., 2.]]), ('head', 'b'): array(3.)}
    """
    visited = itertools.count()

    def walk(node: Any, path: LeafPath) -> Iterator[tuple[LeafPath, Floats]]:
        if next(visited) > MAX_ENTRIES:
            message = f"{field} has over {MAX_ENTRIES:,} separate entries."
            raise InputError("too_large", message, "Record its numbers in rectangular lists.")
        if (array := _as_array(node, field)) is not None:
            yield path, array
        elif load and _is_file_reference(node):
            array = load(node)
            require_finite(array, field)
            yield path, array
        elif isinstance(node, dict | list):
            for key, item in node.items() if isinstance(node, dict) else enumerate(node):
                yield from walk(item, (*path, key))
        else:
            _refuse_false_number(node, field, path)

    return {path: array for path, array in walk(value, ()) if array.size}


def _is_file_reference(node: Any) -> bool:
    return isinstance(node, dict) and "file" in node and node.keys() <= {"file", "sha256"}


def _as_array(node: Any, field: str) -> Floats | None:
    """A number, or rectangular lists of nothing but numbers, as an array. A mask gives an empty one."""
    entries = [node]
    while (types := set(map(type, entries))) == {list} and len(set(map(len, entries))) == 1:
        entries = [entry for row in entries for entry in row]
    if types == {bool} and isinstance(node, list):
        return np.empty(0)
    if not types <= {int, float}:
        return None
    # Only an integer can be too large for a float, which `to_floats` explains.
    return to_floats(node, field) if int in types else np.array(node, dtype=np.float64)


def _refuse_false_number(node: Any, field: str, path: LeafPath) -> None:
    """Refuse what stands in for a number: null, a quoted number, or true among the entries of a list."""
    in_list = bool(path) and isinstance(path[-1], int)
    if node is None or is_quoted_number(node) or (in_list and node is True):
        place = field + "".join(f"[{key!r:.40}]" for key in path)
        found = "null" if node is None else f"{node!r:.40}"
        raise InputError("not_numeric", f"{place} is {found}, not a number.", "Record plain numbers.")


def trainable(leaves: Leaves) -> Leaves:
    """The leaves without counters and clocks, which advance whether or not anything is learned."""
    return {path: values for path, values in leaves.items() if not _is_counter_or_clock(path, values)}


def _is_counter_or_clock(path: LeafPath, values: Floats) -> bool:
    if not path:
        return False
    name = str(path[-1])[-_MAX_NAME_LENGTH:].lower()
    if _CLOCK_NAME.fullmatch(name):
        return True
    return bool(_COUNTER_NAME.fullmatch(name)) and values.size == 1 and float(values.flat[0]).is_integer()


def shared_paths(first: Leaves, second: Leaves) -> list[LeafPath]:
    """The paths at which both hold an array of the same shape."""
    return [path for path, values in first.items() if path in second and second[path].shape == values.shape]


def concatenated(leaves: Leaves, paths: Iterable[LeafPath] | None = None) -> Floats:
    """The numbers at these paths, or at all, as one vector."""
    arrays = [leaves[path] for path in (leaves if paths is None else paths)]
    return np.concatenate(arrays, axis=None) if arrays else np.empty(0)


def changed(before: Leaves, after: Leaves) -> bool | None:
    """Whether training moved a parameter; None if the only new values have no counterpart before.

    >>> row, column = {("w",): np.array([[1.0, 2.0]])}, {("v",): np.array([[2.0], [1.0]])}
    >>> changed(row, column), changed(row, {("w",): np.ones((1, 2))}), changed(row, {("v",): np.array(3.0)})
    (False, True, None)
    """
    shared = shared_paths(before, after)
    if moved(concatenated(before, shared), concatenated(after, shared)):
        return True
    if len(shared) == len(after):
        return False
    # Reshaping or renaming keeps the old values, and padding adds zeros.
    old, new = concatenated(before), concatenated(after)
    is_new_value = ~np.isin(new, old) & (np.abs(new) >= SMALLEST_MOVE)
    return None if is_new_value.any() else False
