"""Fitting JSON into a number of bytes, by cutting long texts and the ends of the largest lists."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from posterior_skills.aliases import JsonObject

_MAX_TEXT_BYTES = 1000
_MAX_RECORD_FIELDS = 40  # An object with more is taken for a table by name, which may lose entries.


class Shortening(NamedTuple):
    """A list that was shortened, such as ``result.parameters``."""

    place: str
    shown: int
    total: int


class _Collection(NamedTuple):
    place: str
    entries: list[Any] | JsonObject
    size: int


def json_size(value: Any) -> int:
    """The bytes that a value takes when it is printed."""
    return len(json.dumps(value))


def shortened(document: JsonObject, max_bytes: int) -> tuple[JsonObject, list[Shortening]]:
    """A copy within `max_bytes`, as far as cuts can bring it there, and the cuts that were made.

    >>> shortened({"n": 9, "items": list(range(9))}, 35)
    ({'n': 9, 'items': [0, 1, 2, 3, 4]}, [Shortening(place='items', shown=5, total=9)])
    """
    document = _with_texts_cut(document)
    cuts: dict[str, Shortening] = {}
    while (excess := json_size(document) - max_bytes) > 0:
        largest = max(_collections(document, ""), key=lambda collection: collection.size, default=None)
        if largest is None:
            break
        place, entries, size = largest
        total = cuts[place].total if place in cuts else len(entries)
        share_that_fits = 1 - excess / size
        # Where cutting this one is not enough, it is only halved, so that others take their turn.
        _keep_first(entries, max(share_that_fits, min(0.5, max_bytes / size)))
        cuts[place] = Shortening(place, len(entries), total)
    return document, list(cuts.values())


def _with_texts_cut(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_texts_cut(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_texts_cut(item) for item in value]
    if isinstance(value, str) and (size := json_size(value)) > _MAX_TEXT_BYTES:
        return value[: len(value) * _MAX_TEXT_BYTES // size] + "..."  # A character may take several bytes.
    return value


def _collections(value: Any, place: str) -> Iterator[_Collection]:
    """The outermost collections that can lose entries. A list keeps one entry, and a record every field."""
    if isinstance(value, list):
        if len(value) > 1:
            yield _Collection(place, value, json_size(value))
        elif value:
            yield from _collections(value[0], f"{place}[0]")
    elif isinstance(value, dict):
        if len(value) > _MAX_RECORD_FIELDS:
            yield _Collection(place, value, json_size(value))
        else:
            for key, item in value.items():
                yield from _collections(item, f"{place}.{key}" if place else key)


def _keep_first(entries: list[Any] | JsonObject, share: float) -> None:
    """Keep about this share of the entries; at least one stays, and at least one goes."""
    count = max(1, min(int(len(entries) * share), len(entries) - 1))
    if isinstance(entries, list):
        del entries[count:]
    else:
        for key in list(entries)[count:]:
            del entries[key]
