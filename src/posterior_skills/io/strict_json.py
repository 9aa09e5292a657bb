"""Reading JSON that a stranger wrote: one object of finite numbers, within limits on its size and depth."""

import math
from itertools import chain
from pathlib import Path
from typing import Any

from posterior_skills.aliases import JsonObject
from posterior_skills.errors import InputError
from posterior_skills.io.files import reading
from posterior_skills.io.jsonio import parse_json

# These keep the parsing of one file to seconds. A list or an object costs far more than its two bytes.
MAX_BYTES = 32 * 2**20
MAX_CONTAINERS = 500_000
MAX_DEPTH = 32  # Far below Python's recursion limit, so that code may walk a document recursively.
_USE_ARRAY_FILES = 'Put large arrays in npy files, as {"file": "name.npy"}.'


def require_small(path: Path) -> None:
    """Refuse a JSON file that would take long to parse."""
    if path.is_file() and (size := path.stat().st_size) > MAX_BYTES:
        message = f"{path} has {size / 2**20:.0f} MB, over the limit of {MAX_BYTES // 2**20} MB."
        raise InputError("too_large", message, _USE_ARRAY_FILES)


def read_strict_json(path: Path) -> JsonObject:
    """The object in a JSON file that holds no NaN or infinity, and is within the limits."""
    with reading(path):
        require_small(path)
        text = path.read_bytes()
    if text.count(b"[") + text.count(b"{") > MAX_CONTAINERS:
        raise InputError(
            "too_large", f"{path} has over {MAX_CONTAINERS:,} lists and objects.", _USE_ARRAY_FILES
        )
    document = parse_json(text, str(path))
    if not isinstance(document, dict):
        found = "a list" if isinstance(document, list) else "one value"
        message = f"{path} holds {found}, not a JSON object."
        raise InputError("invalid_document", message, "Write one object with named fields.")
    for field, value in document.items():
        _require_finite_and_shallow(value, field, path)
    return document


def _require_finite_and_shallow(value: Any, field: str, path: Path) -> None:
    """Go through the value breadth first, which takes a long list of numbers in one pass."""
    items = [value]
    for _ in range(MAX_DEPTH):
        if not all(map(math.isfinite, [item for item in items if type(item) is float])):
            message = f"{path} has NaN or infinity in {field!r:.60}."
            raise InputError("not_finite", message, "Repeat the run so that it stays finite.")
        containers = [item for item in items if type(item) in (dict, list)]
        items = list(
            chain.from_iterable(each.values() if type(each) is dict else each for each in containers)
        )
        if not items:
            return
    raise InputError("too_deep", f"{path} is nested over {MAX_DEPTH} deep in {field!r:.60}.", "Flatten it.")
